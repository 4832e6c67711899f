"""Counts from observations, series and frames."""

import datetime
import math
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overallprior import Counts

INF = math.inf
TEXT_CONTAINERS = [
    list,
    iter,
    np.array,
    lambda words: np.array(words, object),
    lambda words: np.array(words, "T"),
    lambda words: np.array(words).astype(">U40")[::-1],
    lambda words: pd.Series(words, dtype=object),
    lambda words: pd.Series(words, dtype="string[python]"),
    lambda words: pd.Series(["cut", *words], dtype="string[pyarrow]")[1:],
    lambda words: pa.chunked_array([words[:1], [], words[1:]], pa.string()),
    pd.Index,
    pd.Categorical,
    pl.Series,
]


def as_dict(counts):
    return counts.to_series().to_dict()


@given(st.lists(st.text("aé", max_size=2) | st.text("ab", min_size=15, max_size=35), min_size=1))
def test_text_in_every_container(words):
    words += words[::2]
    for container in TEXT_CONTAINERS:
        assert as_dict(Counts.from_observations(container(words), INF)) == Counter(words)


def test_many_distinct_strings():
    words = [f"{'long ' * (i % 7)}{i % 30_011}" for i in range(250_000)]
    expected = Counter(words)
    assert as_dict(Counts.from_observations(words, INF)) == expected
    assert (
        as_dict(Counts.from_observations(pd.Series(words, dtype="string[pyarrow]"), INF))
        == expected
    )


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(-128, 128, 100_000).astype("b"),
        lambda rng: rng.integers(0, 10, 256) * 0,
        lambda rng: rng.zipf(1.2, 100_000) - 1,
        lambda rng: rng.zipf(1.2, 100_000) - 3,
        lambda rng: rng.integers(-5000, 5000, 300_000).clip(max=-900),
        lambda rng: np.append(rng.integers(1, 9999, 50_000) << 40, [0, 0]),
        lambda rng: rng.integers(-(2**63), 2**63, 100_000),
        lambda rng: rng.integers(0, 2**64, 3000, np.uint64)[rng.integers(0, 3000, 100_000)],
        lambda rng: np.array([2**64 - 1, 2**64 - 3, 2**64 - 1], ">u8"),
        lambda rng: np.array([-(2**63), 2**63 - 1, 0, 0]),
        lambda rng: np.zeros(0, int),
    ],
)
def test_integers(draw):
    values = draw(np.random.default_rng(0))
    labels, counts = Counts.from_observations(values, INF).listed()
    expected = np.unique(values, return_counts=True)
    assert (labels.tolist(), counts.tolist()) == (expected[0].tolist(), expected[1].tolist())


def test_labels_of_any_kind_stay_apart():
    labels = [7, "7", 2.5, 2**70 + 1, (1, 2), (1,), b"7", datetime.date(2020, 1, 1)]
    counts = Counts({label: i for i, label in enumerate(labels)}, m=20)
    assert [counts.count_of(label) for label in labels] == list(range(8))
    assert counts.listed()[0].tolist() == labels


def test_tuples_in_a_column():
    column = pd.Series([(1, 2), (1, 2), (2, 3)], name="pair")
    assert Counts.from_observations(column, INF).count_of((1, 2)) == 2
    records = Counts.from_observations(column.to_frame().assign(tag=[1, "x", 1]), INF)
    assert (records.count_of(((1, 2), "x")), records.margin("pair").n) == (1, 3)


def test_a_stream_takes_memory_for_its_distinct_labels_only():
    tracemalloc.start()
    counts = Counts.from_observations((f"w{i % 10}" for i in range(100_000)), INF)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (counts.frequencies, peak < 100_000) == ({10_000: 10}, True)


@pytest.mark.parametrize(
    "values",
    [
        ["a", None, "a"],
        [1.0, float("nan"), 1.0],
        ["a", pd.NA, "a"],
        np.array([1.0, np.nan, 1.0]),
        np.array(["2020-01-01", "NaT", "2020-01-01"], "M8[D]"),
        *[pd.Series(["a", None, "a"], dtype=kind) for kind in ("O", "string", "category")],
        pd.Series([1, None, 1], dtype="Int64"),
        pd.Series([True, None, True], dtype="boolean"),
        pd.DataFrame({"x": ["a", None, "a"], "y": 1}),
        *[
            pl.Series(["a", None, "a"], dtype=kind)
            for kind in (pl.String, pl.Categorical, pl.Enum(["a"]))
        ],
        pl.Series([1, None, 1]),
        pl.Series([1.0, float("nan"), 1.0]),
    ],
)
def test_missing_values_are_refused_or_counted(values):
    with pytest.raises(ValueError, match=r"(position|row) 1.* missing"):
        Counts.from_observations(values, INF)
    assert Counts.from_observations(values, INF, missing="?").frequencies == {1: 1, 2: 1}


def test_a_count_given_for_a_missing_label_is_kept():
    counts = Counts(pd.Series(["a", None, None]).value_counts(dropna=False), m=5)
    assert counts.frequencies == {1: 1, 2: 1}
    with pytest.raises(ValueError, match="of 'b' is missing"):
        Counts(pd.Series({"a": 1, "b": None}, dtype="Int64"), m=5)


def test_categorical_types_give_m():
    levels = ["c", "b", "a"]
    series = pd.Series(pd.Categorical(list("aab"), levels))
    enum = pl.Series("x", list("aab"), pl.Enum(levels))
    for counts in (
        Counts.from_observations(series),
        Counts.from_observations(enum),
        Counts(series.value_counts()),
        Counts(enum.value_counts()),
    ):
        assert (counts.m, list(as_dict(counts).items())) == (3, [("c", 0), ("b", 1), ("a", 2)])


def test_weights():
    long = {"word": list("abac"), "n": [1, 2, 3, 0]}
    for values, weights in [
        (pd.DataFrame(long), "n"),
        (pl.DataFrame(long), "n"),
        (iter(long["word"]), iter(long["n"])),
        (np.array(long["word"]), np.array(long["n"], float)),
    ]:
        assert as_dict(Counts.from_observations(values, 9, weights)) == {"a": 4, "b": 2, "c": 0}
    for container in (list, np.array):
        for weights, words in [([1, -2], "-2 at position 1"), ([1], "weights"), ([1, 0.5], "0.5")]:
            with pytest.raises(ValueError, match=words):
                Counts.from_observations(container(["a", "b"]), 9, weights)


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
def test_a_label_listed_twice_is_one_cell(dtype):
    series = pd.Series(np.array([200, 1, 100], np.uint8), pd.Index(list("aba"), dtype=dtype))
    assert as_dict(Counts(series, m=4)) == {"a": 300, "b": 1}


def test_crosstabs():
    frame = pd.DataFrame({"x": list("aabb"), "y": list("uvvv"), "z": list("ppqp")})
    table = pd.crosstab(frame.x, frame.y)
    for data in (table, table.astype(pd.SparseDtype(int, 0)), pl.from_pandas(table.reset_index())):
        counts = Counts(data)
        assert (counts.m, counts.count_of(("b", "v")), counts.count_of(("b", "u"))) == (4, 2, 0)
        assert as_dict(counts.margin("x")) == {"a": 2, "b": 2}
    nested = Counts(pd.crosstab([frame.x, frame.z], frame.y))
    assert nested.count_of(("b", "q", "v")) == nested.count_of((("b", "q"), "v")) == 1
    assert as_dict(nested.margin("z")) == {"p": 3, "q": 1}
    with pytest.raises(ValueError, match="'All', is the total"):
        Counts(pd.crosstab(frame.x, frame.y, margins=True))
    with pytest.raises(ValueError, match="-1 in row 'b', column 'u'"):
        Counts(table - 1)
    with pytest.raises(TypeError, match="from_observations"):
        Counts(frame)


def test_frames_that_list_what_was_seen_need_m():
    seen = pd.Series([5, 5, 8], name="x").value_counts()
    for data in (
        seen,
        seen.to_frame(),
        seen.reset_index(),
        pl.Series("x", [5, 5, 8]).value_counts(),
    ):
        with pytest.raises(ValueError, match="m is needed"):
            Counts(data)
        assert as_dict(Counts(data, m=9)) == {5: 2, 8: 1}


def test_what_is_not_observations():
    for values in ({"a": 3}, 5, [["a"], ["b"]]):
        with pytest.raises(TypeError):
            Counts.from_observations(values, INF)
