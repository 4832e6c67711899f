"""Making Counts from arrays, observations and files."""

import functools
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import overallprior as op
from overallprior.counts import CountRows

OBSERVATIONS = 10**7


def ours_and(*peers):
    return pytest.mark.parametrize("peer", [None, *peers])


@functools.lru_cache(1)
def integers(kind):
    rng = np.random.default_rng(0)
    if kind == "Zipf":
        return rng.zipf(1.3, OBSERVATIONS)
    if kind == "1e5 hashes":
        return rng.integers(0, 2**63, 10**5)[rng.integers(0, 10**5, OBSERVATIONS)]
    return rng.integers(0, {"uniform below 1e6": 10**6, "all distinct": 2**62}[kind], OBSERVATIONS)


def words(numbers):
    return "w" + pd.Series(numbers).astype("int64[pyarrow]").astype("string[pyarrow]")


@functools.lru_cache(1)
def strings(dtype):
    vocabulary = words(np.arange(10**6)).astype(dtype)
    return vocabulary.take(integers("Zipf") % 10**6).reset_index(drop=True)


@ours_and("np.unique")
@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_array(race, dtype, peer):
    counts = np.random.default_rng(0).zipf(2, 40_000).astype(dtype)
    call = (lambda: np.unique(counts, return_counts=True)) if peer else lambda: op.Counts(counts)
    race(f"Counts, {dtype} array of 40,000", call, peer=peer, target=2)


@ours_and("np.fromiter")
def test_frequencies(race, peer):
    table = {count: 1 + 10**6 // count**2 for count in range(1, 301)}

    def unchecked():
        return np.fromiter(table, np.int64, 300), np.fromiter(table.values(), np.int64, 300)

    call = unchecked if peer else lambda: op.Counts.from_frequencies(table, m=10**18)
    race("Counts, 300 frequencies", call, peer=peer)


@ours_and("np.unique twice")
@pytest.mark.parametrize("kind", ["Zipf", "uniform below 1e6", "1e5 hashes", "all distinct"])
def test_integer_observations(race, kind, peer):
    values = integers(kind)

    def twice():
        return np.unique(np.unique(values, return_counts=True)[1], return_counts=True)

    call = twice if peer else lambda: op.Counts.from_observations(values, m=np.inf)
    race(f"Counts, 1e7 integers, {kind}", call, peer=peer, target=1, rounds=3)


@ours_and("value_counts")
@pytest.mark.parametrize("dtype", ["string[pyarrow]", "object"])
def test_string_observations(race, dtype, peer):
    values = strings(dtype)
    ours = functools.partial(op.Counts.from_observations, values, m=np.inf)
    call = functools.partial(values.value_counts, sort=False) if peer else ours
    race(f"Counts, 1e7 strings, {dtype}", call, peer=peer, target=1, rounds=3)


@ours_and("np.unique a row")
@pytest.mark.parametrize("form", ["csr", "csc"])
def test_row_tallies(race, form, peer):
    rng = np.random.default_rng(0)
    dense = rng.zipf(2, (2000, 5000)) * (rng.random((2000, 5000)) < 0.2)
    matrix = sparse.csr_array(dense).asformat(form)

    def loop():
        rows = matrix.tocsr()
        return [
            np.unique(row, return_counts=True) for row in np.split(rows.data, rows.indptr[1:-1])
        ]

    call = loop if peer else lambda: list(CountRows(matrix).tallies())
    race(f"Tallies, 2,000 rows of 1,000, {form.upper()}", call, peer=peer, target=2, rounds=5)


@pytest.fixture(scope="module", params=["labels", "distinct labels with counts", "records"])
def long_file(request, tmp_path_factory):
    from pyarrow import Table, csv

    rng = np.random.default_rng(0)
    if request.param == "labels":
        columns = {"word": words(integers("Zipf") % 10**6)}
    elif request.param == "records":
        columns = {name: words(rng.integers(0, 20, OBSERVATIONS)) for name in ("x", "y", "z")}
    else:
        columns = {"word": words(rng.permutation(OBSERVATIONS)), "count": rng.zipf(2, OBSERVATIONS)}
    path = tmp_path_factory.mktemp("files") / "long.csv"
    csv.write_csv(Table.from_pydict(columns), path, csv.WriteOptions(quoting_style="none"))
    yield request.param, path
    path.unlink()


def run_python(*arguments):
    # Byte code is cached, as it is once installed.
    environment = os.environ | {"OVERALLPRIOR_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)


@ours_and("pandas.read_csv")
def test_command_line(race, long_file, peer):
    """Whole processes, on one thread. The peer only reads; the command also counts and fits."""
    kind, path = long_file
    one_thread = "'max_threads' in dir(pd.options.mode) and pd.set_option('mode.max_threads', 1)"
    reading = ("-c", f"import pandas as pd; {one_thread}; pd.read_csv({str(path)!r})")
    arguments = reading if peer else ("-m", "overallprior", "fit", path, "--cells", "inf")
    case = f"Command line, 1e7 lines of {kind}"
    race(case, lambda: run_python(*arguments), peer=peer, target=1 / 1.3, rounds=3)


@ours_and("import numpy")
def test_import(race, peer):
    statement = "import numpy" if peer else "import numpy, overallprior"
    race("Starting Python and importing", lambda: run_python("-c", statement), peer=peer, rounds=10)
