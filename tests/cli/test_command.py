"""The overallprior command."""

import csv
import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

import overallprior as op
from overallprior.cli import commands, main

WORDS = {"the": 9, "=1+1": 2, "-x": 1, "'@y": 1, "007": 1, "a;=2": 1}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.csv").write_text(
        "=word,count\n" + "".join(f"{w},{x}\n" for w, x in WORDS.items())
    )
    (tmp_path / "birds.csv").write_text("site,wren,robin,tit\n\x1b[2Jn,3,0,1\ns,0,0,0\n")
    (tmp_path / "bad.csv").write_text("word,count\na,1\nb,-2\n")


@pytest.fixture
def run(capsys):
    def command(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_report(run):
    status, out, err = run("fit words.csv --cells 1e3 --prior hierarchical")
    assert (status, err) == (0, "")
    assert str(op.fit(WORDS, 1000, "hierarchical").summary()) in out
    assert "header on line 1" in out


@pytest.mark.parametrize(
    ("cells", "m"), [("inf", "inf"), ("listed", 6), (str(10**30 + 1), 10**30 + 1)]
)
def test_json_is_strict(run, cells, m):
    facts = strict(run(f"fit words.csv --cells {cells} --prior hierarchical --json")[1])
    assert [facts[key] for key in ("m", "n", "seen", "prior")] == [m, 15, 6, "hierarchical"]


def test_labels_stay_text_in_a_spreadsheet(run, tmp_path):
    assert run("fit words.csv --cells 100 --prior 0.5 --output cells.csv")[0] == 0
    text = (tmp_path / "cells.csv").read_text()
    header, *rows = csv.reader(text.splitlines())
    assert header[:2] == ["'=word", "count"]
    assert [row[0] for row in rows] == ["the", "'=1+1", "'-x", "''@y", "007", "a;=2", "(unlisted)"]
    assert '"a;=2"' in text
    assert run("fit words.csv --cells 100 --prior 0.5 --output -")[1] == text
    assert float(rows[0][header.index("mean")]) == pytest.approx(9.5 / 65)


def test_a_matrix(run, tmp_path):
    table = np.array([[3, 0, 1], [0, 0, 0]])
    for line, matrix in (("row", table), ("column", table.T)):
        facts = strict(run(f"fit birds.csv --each {line} --json --output each.csv")[1])
        assert (facts["m"], facts["prior"]) == (matrix.shape[1], "hierarchical")
        assert [row["entropy"] for row in facts["rows"]] == op.fit_rows(
            matrix
        ).to_frame().entropy.tolist()
        assert len((tmp_path / "each.csv").read_text().splitlines()) == len(matrix) + 1
    assert strict(run("fit birds.csv --margin column --json")[1])["m"] == 3
    status, out, err = run("fit birds.csv --json")
    assert (status, strict(out)["m"], "--each row or --each column" in err) == (0, 6, True)
    out = run("fit birds.csv --each row --intervals --shared --cells 9")[1]
    assert "\x1b" not in out
    assert "entropy_upper" in out


@pytest.mark.parametrize("line", ["words.csv --cells inf", "birds.csv --each column"])
def test_a_plot(run, tmp_path, line):
    assert run(f"fit {line} --plot fit.png")[0] == 0
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "required"),
        ("fit nowhere.csv", "nowhere.csv: No such file"),
        ("fit .", "10x"),
        ("fit bad.csv --cells 9", "bad.csv: the count -2 (line 3, column 'count') is negative"),
        ("fit words.csv", "--cells"),
        ("fit words.csv --cells 3", "words.csv: m is 3"),
        ("fit birds.csv --cells 3", "--each row or --each column"),
        ("fit words.csv --cells 2.5", "'2.5'"),
        ("fit words.csv --cells nan", "'nan'"),
        ("fit words.csv --cells 1e999999999", "1e300"),
        ("fit words.csv --cells 9 --prior flat", "unknown prior 'flat'"),
        ("fit words.csv --cells inf --prior laplace", "words.csv: "),
        ("fit words.csv --cells 9 --each row", "needs a matrix"),
        ("fit words.csv --cells 9 --encoding klingon", "'klingon'"),
        ("fit words.csv --cells 9 --columns z", "no column 'z'"),
        ("fit words.csv --cells 9 --output no/cells.csv", "no/cells.csv: No such file"),
        ("fit words.csv --cells 9 --output ./words.csv", "different files"),
        ("fit words.csv --cells 9 --plot fit.doc", "png"),
        ("validate --cases 0", "cases"),
    ],
)
def test_bad_input_exits_2_with_one_line(run, line, words):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err


@pytest.mark.parametrize(("failure", "status"), [(OSError("full"), 2), (KeyboardInterrupt(), 130)])
def test_outputs_are_whole_or_untouched(run, tmp_path, monkeypatch, failure, status):
    def fail(*_):
        raise failure

    (tmp_path / "cells.csv").write_text("old")
    before = set(tmp_path.iterdir())
    monkeypatch.setattr(commands, "_draw", fail)
    assert run("fit words.csv --cells 9 --output cells.csv --plot fit.png")[0] == status
    assert (set(tmp_path.iterdir()), (tmp_path / "cells.csv").read_text()) == (before, "old")


def test_standard_input_in_a_real_process():
    command = [sys.executable, "-m", "overallprior", "fit", "-", "--cells", "9", "--json"]
    result = subprocess.run(command, input=gzip.compress(b"a\nb\na\n"), capture_output=True)
    assert (result.returncode, result.stderr, strict(result.stdout)["n"]) == (0, b"", 3)


def test_validate(run):
    status, out, _ = run("validate --cases 1")
    assert (status, "within tolerance" in out) == (0, True)
