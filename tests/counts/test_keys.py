"""Cells by key: look-up, margins, slices, sums and alignment."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from overallprior import Counts

INF = math.inf
CUBE = np.random.default_rng(0).poisson(0.7, (3, 4, 5)) * 100


def seen(counts):
    return {key: count for key, count in counts.to_series().items() if count}


def test_keys():
    words = Counts({"wren": 2, "robin": 0}, m=10)
    assert (words.count_of("wren"), words.count_of("robin")) == (2, 0)
    for typo in ("wern", 0, ("wren", 1)):
        with pytest.raises(KeyError, match=r"given_count\(0\)"):
            words.count_of(typo)
    array = Counts([4, 5], m=10)
    assert [array.count_of(i) for i in (1, 9, -10)] == [5, 0, 4]
    for key in (10, -11, "a", 1.0):
        with pytest.raises(LookupError):
            array.count_of(key)
    with pytest.raises(KeyError, match="tuple of 3"):
        Counts(CUBE).count_of((0, 0))


def test_a_repeated_row_label_is_no_key():
    counts = Counts(pd.DataFrame([[1, 2], [3, 4], [5, 6]], index=list("aab")))
    assert (counts.m, counts.count_of(("b", 1)), (counts + counts).n) == (6, 6, 42)
    with pytest.raises(KeyError, match="more than one"):
        counts.count_of(("a", 0))


@pytest.mark.parametrize("make", [np.array, sparse.coo_array])
def test_margins_and_slices_match_numpy(make):
    counts = Counts(make(CUBE))
    assert counts.margin(-1) == Counts(CUBE.sum((0, 1)))
    assert counts.margin([2, 0]) == Counts(CUBE.sum(1).T)
    assert counts.conditional({1: 2}) == Counts(CUBE[:, 2])
    assert counts.conditional({2: 0, 0: 1}) == Counts(CUBE[1, :, 0])
    assert Counts(CUBE.T) == counts.T
    for axes in (3, "x", [0, 0], []):
        with pytest.raises(ValueError, match="axis"):
            counts.margin(axes)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("width", [3, 14, 80])
def test_records_whose_cross_is_beyond_int64(width, library):
    rng = np.random.default_rng(width)
    codes = rng.integers(0, 10, (300, width))[rng.integers(0, 300, 1000)]
    frame = library.DataFrame({f"c{j}": codes[:, j] for j in range(width)})
    counts = Counts.from_observations(frame, "listed")
    records = Counter(map(tuple, codes.tolist()))
    assert counts.m == 10**width
    assert list(seen(counts).items()) == sorted(records.items())
    assert counts.count_of(tuple(codes[0])) == records[tuple(codes[0])]
    assert seen(counts.margin("c2")) == Counter(codes[:, 2].tolist())
    sliced = counts.conditional({"c0": 3})
    assert (sliced.m, sliced.n) == (10 ** (width - 1), (codes[:, 0] == 3).sum())
    old, fresh = counts.align(counts + counts)
    assert np.array_equal(2 * old, fresh)


def test_the_m_of_a_margin():
    frame = pd.DataFrame(
        {"x": pd.Categorical(list("aab"), list("abc")), "y": list("uvv"), "z": True}
    )
    frame["z"] = pd.Categorical(["only"] * 3)
    finite, endless = (Counts.from_observations(frame, m) for m in (300, INF))
    assert [finite.margin(name).m for name in "xyz"] == [3, 100, 1]
    assert [endless.margin(name).m for name in "xyz"] == [3, INF, 1]
    pairs = Counts({("a", "b"): 2, ("b", "c"): 1}, m=100)
    with pytest.raises(ValueError, match="pass it as m="):
        pairs.margin(0)
    assert pairs.margin(0, m=10) == Counts({"a": 2, "b": 1}, m=10)
    with pytest.raises(KeyError):
        pairs.count_of(("a", "c"))


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "c", 1, 2]), max_size=9), min_size=1, max_size=4)
)
def test_shards_add(shards):
    whole = [label for shard in shards for label in shard]
    total = sum(Counts.from_observations(shard, m=5) for shard in shards)
    assert (total.m, seen(total)) == (5, Counter(whole))


def test_tables_add_by_label_and_by_axis_name():
    left = pd.DataFrame({"x": list("ab"), "y": list("uu")})
    right = pd.DataFrame({"y": list("uv"), "x": list("ac")})
    expected = {("a", "u"): 2, ("b", "u"): 1, ("c", "v"): 1}
    assert (
        seen(Counts.from_observations(left, INF) + Counts.from_observations(right, INF)) == expected
    )
    pairs = Counts.from_observations([("a", "u"), ("c", "v")], INF)
    assert seen(Counts.from_observations(left, INF) + pairs) == expected
    tables = Counts(pd.DataFrame(1, list("ab"), list("uv"))) + Counts(
        pd.DataFrame(2, list("cb"), list("vu"))
    )
    assert (tables.m, tables.n, tables.count_of(("b", "u"))) == (6, 12, 3)
    assert Counts(CUBE) + Counts(sparse.coo_array(CUBE)) == Counts(2 * CUBE)


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        (Counts({"a": 1}, m=5), Counts({"a": 1}, m=6), "do not add"),
        (Counts({"a": 1, "b": 1}, m=2), Counts({"c": 1}, m=2), "fewer than the 3"),
        (Counts([1, 2]), Counts([1, 2, 3]), "same shape"),
        (Counts([1, 2]), Counts({"a": 1}, m=2), "labels"),
        (Counts([2**53, 0]), Counts([0, 1]), "total"),
    ],
)
def test_what_does_not_add(left, right, words):
    with pytest.raises(ValueError, match=words):
        left + right


def test_alignment():
    def pairs(counts, new):
        return sorted(zip(*(array.tolist() for array in counts.align(new)), strict=True))

    words = Counts({"a": 5, "b": 0, "c": 2}, m=4)
    for new in ({"c": 1, "z": 3, "y": 0}, pd.Series({"z": 3, "c": 1})):
        assert pairs(words, new) == [(0, 3), (2, 1)]
    assert pairs(words, {}) == []
    with pytest.raises(ValueError, match="such as 'y', but m leaves room for 1"):
        words.align({"y": 1, "z": 1})
    table = np.array([[3, 0], [0, 1]])
    for old in (table, sparse.csr_array(table)):
        for new in ([[1, 2], [0, 0]], sparse.csc_array([[1, 2], [0, 0]]), {(0, 0): 1, (0, 1): 2}):
            assert pairs(Counts(old), new) == [(0, 2), (3, 1)]
    with pytest.raises(ValueError, match="shape"):
        Counts(table).align([1, 2, 3, 4])
    assert pairs(Counts([1, 2], m=3), [0, 1, 7]) == [(0, 7), (2, 1)]
