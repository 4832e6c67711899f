"""read_counts."""

import gzip
import io
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import overallprior as op
from overallprior.counts.files import delimited, streams
from support import real_table

WORDS = {"the": 1234, "NA": 3, "null": 2, "007": 2, "7": 1, "#tag": 1, "café au lait": 4, "'tis": 1}
BODY = "".join(f"{word},{count}\n" for word, count in WORDS.items())
CLEAN = "word,count\n" + BODY
MATRIX = "site,wren,robin\nnorth,3,0\nsouth,1,500\neast,0,2\n"
RECORDS = "colour,size\n" + "red,S\nblue,M\nred,M\nred,S\nblue,M\nred,M\n"


def read(text, m=math.inf, **options):
    return op.read_counts(
        io.BytesIO(text if isinstance(text, bytes) else text.encode()), m, **options
    )


def cells(text, **options):
    return read(text, **options).to_series().to_dict()


DISGUISES = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "padded": lambda text: text.replace(",", ", "),
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n") + "  \n",
    "empty rows": lambda text: text + ",\n",
    "title": lambda text: "Birds of 2024\n" + text,
    "padded title": lambda text: (
        "Birds of 2024" + "," * text.split("\n")[0].count(",") + "\n" + text
    ),
    "title with commas": lambda text: "Counted by Ann, Bo, Cy, and Di\n\n" + text,
    "title over tabs": lambda text: "Birds, by site\n" + text.replace(",", "\t"),
    "comments": lambda text: "# made by a tool, version 2\n## more\n" + text,
    "excel": lambda text: "sep=;\n" + text.replace(",", ";"),
    "last separator": lambda text: text.replace("\n", ",\n"),
    "quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
}


@pytest.fixture(params=["arrow", "pandas"])
def parser(request, monkeypatch):
    if request.param == "pandas":
        monkeypatch.setattr(delimited, "find_spec", lambda _: None)


@pytest.mark.usefixtures("parser")
@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguises_change_nothing(disguise):
    change = DISGUISES[disguise]
    assert cells(change(CLEAN)) == WORDS
    if disguise != "padded title":  # which, right above the data, is a label without its count
        assert cells(change(BODY)) == WORDS
    assert cells(change(MATRIX)) == pd.read_csv(io.StringIO(MATRIX), index_col=0).stack().to_dict()
    assert cells(change(RECORDS)) == {("blue", "M"): 2, ("red", "M"): 2, ("red", "S"): 2}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,15.0\nb,1e3\na,1\n", {}, {"a": 16, "b": 1000}),
        ("NA,1\nnull,2\n007,3\n7,4\n", {}, {"NA": 1, "null": 2, "007": 3, "7": 4}),
        ("007,3\n7,4\n", {}, {"007": 3, "7": 4}),
        ("NA\nnull\n007\n7\nNA\n", {}, {"NA": 2, "null": 1, "007": 1, "7": 1}),
        ("10.0.0.1,3\n10.0.0.2,4\n", {}, {"10.0.0.1": 3, "10.0.0.2": 4}),
        ("k;p,3\nk;q,4\n", {}, {"k;p": 3, "k;q": 4}),
        ("oh,\nno,\noh,\n", {"sep": ""}, {"oh,": 2, "no,": 1}),
        ("#a,1\n#b,2\n", {}, {"#a": 1, "#b": 2}),
        (",count\na,1\nb,2\n", {}, {"a": 1, "b": 2}),
        ('"a,b",1\n"c\nd",2\n"e""",3\n', {}, {"a,b": 1, "c\nd": 2, 'e"': 3}),
        ('"hi\t1\nyou\t2\nthere"\t3\n', {}, {'"hi': 1, "you": 2, 'there"': 3}),
        ('"a\tb"\t1\nc\t2\n', {}, {"a\tb": 1, "c": 2}),
        ('a,"1,234"\nb,5\n', {"thousands": ","}, {"a": 1234, "b": 5}),
        ("a;2.000\nb;5\n", {"thousands": "."}, {"a": 2000, "b": 5}),
        ("     12 the\n      3 cat\n", {"layout": "counts"}, {"the": 12, "cat": 3}),
        ("5,1\n6,2\n", {"layout": "counts"}, {"5": 1, "6": 2}),
        ("5\n6\n5\n", {"layout": "records"}, {"5": 2, "6": 1}),
        ("5\n6\n5\n", {"layout": "counts"}, {0: 5, 1: 6, 2: 5}),
        ("the\nNA\n\nthe\nNew York\n", {}, {"the": 2, "NA": 1, "New York": 1}),
        ("word\nthe\ncat\nthe\n", {}, {"the": 2, "cat": 1}),
        ('word\n"a,b"\ncat\ncat\n', {}, {"a,b": 1, "cat": 2}),
        ("x,y,count\na,u,2\nb,u,1\n", {}, {("a", "u"): 2, ("b", "u"): 1}),
        ("a,u\na,\nb,u\n", {"missing": "?"}, {("a", "?"): 1, ("a", "u"): 1, ("b", "u"): 1}),
        ("w,n,note\na,2,x\nb,1,y\n", {"columns": ["w", 1]}, {"a": 2, "b": 1}),
        ("x,1\ny,2\na,3\nb,4\n", {"skip": 2}, {"a": 3, "b": 4}),
        ("é,1\nb,2\n".encode("utf-16"), {"encoding": "utf-16"}, {"é": 1, "b": 2}),
        (
            "u\tv\na\t1\t2\n" + "b\t0\t0\n",
            {},
            {("a", "u"): 1, ("a", "v"): 2, ("b", "u"): 0, ("b", "v"): 0},
        ),
        (
            "# From biom\n#OTU ID\t1\t2\ttaxonomy\n11\t15.0\t0.0\tk__A; p__B\n",
            {},
            {("11", "1"): 15, ("11", "2"): 0},
        ),
        ("     12 the end\n      3 a,b\n      1 7\n", {}, {"the end": 12, "a,b": 3, "7": 1}),
        ("n,x,y\n2,a,u\n1,b,u\n", {}, {("a", "u"): 2, ("b", "u"): 1}),
        ("Site 1\nSite 2\nSite 1\n", {}, {"Site 1": 2, "Site 2": 1}),
        ("1.0e+00 2.0e+00 0.0e+00\n", {}, {(0, 0): 1, (0, 1): 2, (0, 2): 0}),
        ("x,a_count,b_count\nu,4,5\n", {}, {("u", "a_count"): 4, ("u", "b_count"): 5}),
        ("gene,a site,b site\n7,4,5\n", {}, {("7", "a site"): 4, ("7", "b site"): 5}),
        ("id,count\n1,5\n2,7\n", {}, {"1": 5, "2": 7}),
        ("x,year,n\n1,2019,3\n1,2020,4\n", {}, {("1", "2019"): 3, ("1", "2020"): 4}),
        (",word,count\n1,a,5\n0,b,2\n", {}, {"a": 5, "b": 2}),
        ('"word" "count"\n"1" "a" 5\n"2" "b" 2\n"3" "c" 1\n', {}, {"a": 5, "b": 2, "c": 1}),
        (",word\n0,a\n1,b\n2,a\n", {}, {"a": 2, "b": 1}),
        ("GeneID,u,v\n7157,4,5\n", {}, {("7157", "u"): 4, ("7157", "v"): 5}),
        ("x,year,u,v\na,2019,4,5\n", {}, {("a", "2019", "u"): 4, ("a", "2019", "v"): 5}),
        ("x,a site,b site\nu,4,5\n", {}, {("u", "a site"): 4, ("u", "b site"): 5}),
        ("OTU,u,v,taxonomy\na,1,2,k\n", {}, {("a", "u"): 1, ("a", "v"): 2}),
        ("Survey, 2024\nword,count\na,5\nb,2\n", {}, {"a": 5, "b": 2}),
        ("a,1\nb,1\nall,2\n", {}, {"a": 1, "b": 1, "all": 2}),
        (",0,1\n0,5,6\n", {}, {("0", "0"): 5, ("0", "1"): 6}),
    ],
)
def test_layouts(text, options, expected):
    assert cells(text, **options) == expected


def test_frequencies():
    assert read("1,118\n2,74\n", layout="frequencies").frequencies == {1: 118, 2: 74}
    assert read("count,cells\n1,118\n2,74\n").frequencies == {1: 118, 2: 74}
    assert read("j n_j\n1 118\n2 74\n").frequencies == {1: 118, 2: 74}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no data"),
        ("word,count\n", "no data"),
        ("1,118\n2,74\n", "--layout frequencies or --layout counts"),
        ("5\n6\n", "--layout counts or --layout records"),
        ("a,1,x\nb,2,y\n", "--columns"),
        ("land,2019,2020\na,1,2\nb,3,4\n", "--header or --no-header"),
        ("era,a,b\n2019,1,2\n2020,1,5\n2021,0,2\n", "--row-labels"),
        (CLEAN + 'x,"1,234"\n', "line 10, column 'count' has '1,234'.*--thousands ','"),
        ("a;1,234\nb;5,678\n", "line 1, field 2 has '1,234'"),
        ("x,1,234\n" + BODY, "line 1, 'x,1,234', has 3 fields"),
        (CLEAN + "\nx,1,234\n", "line 11, 'x,1,234', has 3 fields"),
        ("a;2.000\nb;5\n", "'2.000'.*--thousands"),
        (CLEAN + "x,-1\n", r"-1 \(line 10, column 'count'\) is negative"),
        (CLEAN + "x,2.5\n", r"2.5 \(line 10"),
        (CLEAN + "x,99999999999999999999999\n", "line 10.*above 2"),
        (CLEAN + "x\n", "line 10, column 'count' has no count"),
        ("word,count\nx,\n" + BODY, "line 2, column 'count' has no count"),
        ("word,count\nx,many\n" + BODY, "line 2, column 'count' has 'many'"),
        ("x,?\n" + BODY, r"line 1, field 2 has '\?'"),
        ("x,about 5\n" + BODY, "'about 5'.*--no-header"),
        ('"a\nb",1\n' + BODY + "x,y\n", "line 11, field 2 has 'y'"),
        (CLEAN + '"x,1\ny,2\n', "line 10 has an unclosed quote"),
        (CLEAN + '"x,1\ny",2\n', "line 10.* unclosed quote"),
        ("Total,3\na,1\nb,2\n", "first row, 'Total', is the total"),
        ("a,1\nb,2\n,3\n", "last row, '', is the total"),
        ("j,n_j\n1,118\n2,74\nn/a,9\n", "line 4, column 'j' has 'n/a'"),
        ("1,118\n2,74\n25+,9\n", "--layout frequencies"),
        ("site,bird,count\nfen,owl,1\n,tit,2\n,wren,1\n", "line 3, column 'site' is empty"),
        ("taxon,Day,Night,Dusk\na,1,2,3\nb,0,3,1\n", "--layout matrix"),
        ("the\ncat\n,\nthe\n.\n,\n", "line 3.*--sep none"),
        (CLEAN + "x,0x10\n", "line 10, column 'count' has '0x10'"),
        ("word,2024\na,1\nb,2\n", "--header or --no-header"),
        ("word,count,rank\na,5,1\nb,3,2\n", "--columns"),
        ("word,count,freq\na,5,50\nb,5,50\n", "--columns"),
        ("sex,coat,weight\nf,red,31\nm,tan,40\n", "--layout counts or --layout records"),
        ("value,count\n1,118\n2,74\n", "--layout frequencies"),
        ("word,count\na,<5\nb,<5\nc,12\n", "line 2, column 'count' has '<5'"),
        ("a,1,234\nb,2,345\n", "'a,1,234' may hold a count with a thousands"),
        ("the 12\ncat 3\nNew York 1\n", "line 3, 'New York 1', has 3 fields"),
        (f"a,{2**53 + 1}\nb,0.0\n", r"line 1.*above 2\*\*53"),
        ('{"a": 5, "b": 2}\n', "JSON is not read"),
        ("a,1\nb,2\nTotal,3\n", "'Total', is the total"),
        ('word\n"a"\n""\n"a"\n', "empty label.*--missing"),
        (RECORDS + "red,\n", "line 8, column 'size' is empty.*--missing"),
        (CLEAN.encode("cp1252"), "line 8 has the byte 0xe9.*--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "gzip data is damaged"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 1.5\n", "1.5 at index"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 3 1\n", "Line 3"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 2 1\n", "[Tt]runcated"),
        (f"%%MatrixMarket matrix coordinate integer general\n2 2 {10**15}\n", "would need"),
    ],
)
def test_refusals_name_the_place_and_the_cause(text, words):
    with pytest.raises(ValueError, match=f"^the stream: .*{words}"):
        read(text)


def test_a_layout_does_not_let_totals_through():
    with pytest.raises(ValueError, match="last column, 'Total', is the total"):
        read("s,a,b,Total\nx,4,5,9\ny,1,0,1\n", layout="matrix")


def test_a_listing_needs_m_and_a_matrix_does_not():
    assert read(MATRIX, None).m == 6
    with pytest.raises(ValueError, match=r"--cells.*unknown and large"):
        read(CLEAN, None)


@pytest.mark.usefixtures("parser")
@pytest.mark.parametrize("threads", [1, 2])
def test_files_of_many_blocks(monkeypatch, threads):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(delimited, "get_num_threads", lambda: threads)
    words = [f"{x:03}" if x % 9 else f"a\n{x}" for x in np.random.default_rng(0).zipf(1.5, 4000)]
    text = "word,count\n" + "".join(f'"{word}",2\n' for word in words)
    assert cells(text) == Counter(words * 2)
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1}, column 'count'"):
        read(text + "x,y\n")
    lines = "\n".join(words).split()
    assert cells("\n".join(lines), layout="records", header=False) == Counter(lines)


def test_a_long_line_at_the_start_of_a_block_is_refused(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 5000)
    with pytest.raises(ValueError, match="line 1252, 'b,1,2', has 3 fields"):
        read("a,1\n" * 1251 + "b,1,2\n" + "a,1\n" * 50)


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    series = pd.Series(WORDS, name="count")
    for frame in (series.to_frame(), series.reset_index().iloc[::-1]):
        frame.to_parquet(path)
        assert op.read_counts(path, 50) == op.Counts(WORDS, 50)
    pd.read_csv(io.StringIO(MATRIX), index_col=0).to_parquet(path)
    assert op.read_counts(path) == read(MATRIX, None)
    pd.read_csv(io.StringIO(RECORDS), dtype="category").to_parquet(path)
    assert op.read_counts(path) == read(RECORDS, "listed")
    with pytest.raises(ValueError, match="the stream"):
        read(path.read_bytes()[:-30])


def test_matrix_market_and_10x(tmp_path):
    table = np.array([[1, 0], [0, 300], [2, 2]])
    mmwrite(tmp_path / "dense.mtx", table)
    mmwrite(tmp_path / "matrix.mtx", sparse.coo_array(table))
    for name in ("dense.mtx", "matrix.mtx"):
        assert op.read_counts(tmp_path / name) == op.Counts(table)
    with pytest.raises(ValueError, match=r"no features\.tsv"):
        op.read_counts(tmp_path)
    (tmp_path / "features.tsv.gz").write_bytes(gzip.compress(b"E1\tNA\tx\nE2\tA\tx\nE3\tA\tx\n"))
    (tmp_path / "barcodes.tsv").write_text("AC\nGT\n")
    counts = op.read_counts(tmp_path)
    assert (counts.m, counts.count_of(("NA", "AC"))) == (6, 1)
    assert counts.margin("feature").to_series().index.tolist() == ["NA", "A", "A"]
    (tmp_path / "barcodes.tsv").write_text("AC\n")
    with pytest.raises(ValueError, match=r"barcodes\.tsv has 1 lines"):
        op.read_counts(tmp_path)


@pytest.mark.parametrize(
    ("name", "m", "expected"),
    [
        ("FisherButterfly.txt.gz", 1000, (1000, 6281, 620)),
        ("88soils_otu_table.tsv.gz", None, (7396 * 89, 85_282, 34_356)),
        ("mouse_nuclei_10x", None, (501 * 1200, 94_124, 28_090)),
        ("agaricus-lepiota.data", "listed", (243_799_621_632_000, 8124, 8124)),
    ],
)
def test_real_tables(name, m, expected):
    counts = op.read_counts(real_table(name), m)
    assert (counts.m, counts.n, counts.seen) == expected


def test_large_integer_labels_beside_a_null_stay_apart(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table({"kmer": [2**60, 2**60 + 1, None]}), tmp_path / "kmers.parquet")
    counts = op.read_counts(tmp_path / "kmers.parquet", m=100, layout="records", missing="?")
    assert counts.frequencies == {1: 3}
