"""Counts from arrays, sparse matrices, mappings and frequencies."""

import math
import os
import pickle
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import overallprior as op
from overallprior import Counts
from overallprior._core import runtime

FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]
TABLE = np.array([[3, 0, 1], [300, 1, 0]])


def frequencies_of(values):
    return dict(sorted(Counter(int(x) for x in np.ravel(values) if x).items()))


@given(st.lists(st.integers(0, 300) | st.integers(0, 2**44), min_size=2, max_size=300))
def test_an_array_is_tallied_and_kept(values):
    counts = Counts(values)
    assert (counts.m, counts.n) == (len(values), sum(values))
    assert list(counts.frequencies.items()) == list(frequencies_of(values).items())
    assert counts.listed()[1].tolist() == values
    assert counts.seen_counts().tolist() == [x for x in values if x]


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdgO", ">i4", ">f8"])
def test_every_number_type(dtype):
    most = {"?": 1, "b": 127, "B": 255}.get(dtype, 2000)
    values = np.minimum(np.random.default_rng(0).zipf(1.3, 5003) - 1, most)
    assert Counts(values.astype(dtype)).frequencies == frequencies_of(values)


@pytest.mark.parametrize("instruction_set", runtime.supported_instruction_sets())
def test_every_instruction_set_and_no_heavy_import(instruction_set):
    script = """
import sys, numpy as np, overallprior as op
values = np.arange(7001) % 1000
for kind in "hiIlfd":
    counts = op.Counts(values.astype(kind))
    assert counts.frequencies == dict.fromkeys(range(1, 1000), 7), kind
assert counts.count_of(999) == 999 and op.Counts.from_frequencies({1: 2}, m=5).n == 2
assert not {"pandas", "scipy"} & set(sys.modules)
from scipy.sparse import csc_array
rows = op.counts.CountRows(csc_array(values[1:].reshape(100, 70)))
assert rows.row(14).listed()[1].tolist() == [x for x in values[981:1051] if x]
"""
    environment = os.environ | {"OVERALLPRIOR_SIMD": instruction_set}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0


def test_awkward_memory_layouts():
    values = np.arange(600.0)
    misaligned = np.frombuffer(b"\0" + values.tobytes(), float, offset=1)
    assert (misaligned.flags.aligned, misaligned.flags.writeable) == (False, False)
    for array in (misaligned, values[::-1], values.reshape(20, 30).T, np.repeat(values, 2)[::2]):
        assert Counts(array).listed()[1].tolist() == array.ravel().tolist()


def test_a_table_of_several_chunks_is_the_same_on_any_threads():
    values = np.random.default_rng(1).zipf(1.5, 2_500_000) % 10**6
    before = op.get_num_threads()
    try:
        for threads in (1, 3):
            op.set_num_threads(threads)
            counts = Counts(values)
            assert np.array_equal(counts.seen_counts(), values[values > 0])
            assert np.array_equal(counts.distinct, np.unique(values[values > 0]))
    finally:
        op.set_num_threads(before)


def test_empty_input():
    for empty in ([], np.empty((0, 3)), {}, sparse.csr_array((0, 4))):
        counts = Counts(empty, m=5)
        assert (counts.m, counts.n, counts.seen, counts.frequencies) == (5, 0, 0, {})


@pytest.mark.parametrize("place", [0, 70, 2999])
@pytest.mark.parametrize(
    ("value", "dtype", "words"),
    [
        (-1, "b", "-1 .* negative"),
        (-300, "l", "-300 .* negative"),
        (2.5, "f", "2.5 .* not a whole"),
        (300.5, "d", "300.5 .* not a whole"),
        (1e-320, "d", "not a whole"),
        (np.nan, "d", "nan .* missing"),
        (np.inf, "e", "inf .* above 2"),
        (2**53 + 1, "l", "9007199254740993 .* above 2"),
        (2**64 - 1, "L", "above 2"),
        (10**400, "O", r"1.000e\+400 .* above 2"),
        (None, "O", "None .* missing"),
        (Decimal("1.5"), "O", "not a whole"),
    ],
)
def test_a_bad_count_is_named_with_its_place(value, dtype, words, place):
    values = np.ones(3000, dtype)
    values[place] = value
    with pytest.raises(ValueError, match=words) as caught:
        Counts(values.reshape(100, 30))
    assert f"at index {divmod(place, 30)}" in str(caught.value)


def test_the_total_is_limited():
    assert Counts([2**52, 2**52]).n == 2**53
    for values in ([2**53, 1], [2**53] * 2048):
        with pytest.raises(ValueError, match=r"total more than 2\*\*53.* at index 1"):
            Counts(values)
    with pytest.raises(ValueError, match="total"):
        Counts.from_frequencies({2**40: 2**40}, m=math.inf)


@pytest.mark.parametrize(
    "data", [5, "words.csv", None, {1, 2}, ["a", "b"], [1, "2"], [1j, 2], {"a": "1"}, {"a": [1, 2]}]
)
def test_what_is_not_counts_is_a_type_error(data):
    with pytest.raises(TypeError):
        Counts(data, m=10)


def test_masked_ragged_and_impossible_arrays():
    with pytest.raises(ValueError, match="index 1 is masked"):
        Counts(np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(ValueError, match="rectangular"):
        Counts([[1, 2], [3]])
    with pytest.raises(MemoryError, match="would need"):
        Counts(np.broadcast_to(1, 10**15))


@pytest.mark.parametrize("m", [3, 3.0, np.int8(3), 1e18, 10**300, 1e300, math.inf])
def test_good_m(m):
    counts = Counts([1, 2, 0], m)
    assert counts.m == m
    assert type(counts.m) is (float if m == math.inf else int)


@pytest.mark.parametrize("m", [2, 1, -4, 3.5, math.nan, -math.inf, 10**301, True, "10"])
def test_bad_m(m):
    with pytest.raises(TypeError if isinstance(m, bool | str) else ValueError, match="m "):
        Counts([1, 2, 0], m)


def test_listings_need_m():
    for make, data in [
        (Counts, {"a": 1, "b": 2}),
        (Counts.from_frequencies, {1: 2}),
        (Counts.from_observations, ["a", "b"]),
    ]:
        with pytest.raises(ValueError, match=r'm=math.inf means "unknown and large"'):
            make(data)
        assert make(data, m="listed").m == 2


@pytest.mark.parametrize("make", [np.array, sparse.csr_array, sparse.csc_array, sparse.coo_array])
def test_counts_are_immutable_and_pickle(make):
    data = make(TABLE)
    counts = Counts(data)
    if sparse.issparse(data):
        data.data[:] = 7
        (data.col if data.format == "coo" else data.indices)[:] = 0
    else:
        data[:] = 7
    for each in (pickle.loads(pickle.dumps(counts)), counts):
        each.listed()[1][:] = 9
        each.seen_counts()[:] = 9
        assert each == Counts(TABLE)
        assert not any(array.flags.writeable for array in (each.distinct, each.multiplicities))
    with pytest.raises(AttributeError):
        counts.m = 7


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_every_sparse_format(kind, form):
    counts = Counts(kind(TABLE).asformat(form))
    assert counts == Counts(TABLE)
    assert counts.seen_positions().tolist() == [0, 2, 3, 4]
    assert counts.listed()[0].tolist() == [(0, 0), (0, 2), (1, 0), (1, 1)]


def test_sparse_duplicates_are_summed_without_overflow():
    data = np.array([255, 0, 1], np.uint8)
    for matrix in (
        sparse.coo_array((data, ([0, 0, 0], [1, 0, 1])), shape=(2, 2)),
        sparse.csr_array((data, [1, 0, 1], [0, 3, 3]), shape=(2, 2)),
        sparse.csc_array((data, [0, 1, 0], [0, 0, 3]), shape=(2, 2)),
        sparse.bsr_array((data.reshape(3, 1, 1), [1, 0, 1], [0, 3, 3]), shape=(2, 2)),
    ):
        counts = Counts(matrix)
        assert (counts.frequencies, counts.count_of((0, 1))) == ({256: 1}, 256)
        assert matrix.data.size == 3


def test_a_vast_sparse_table_takes_no_room():
    side = 2**62
    matrix = sparse.coo_array(([1, 2, 4], ([side - 1, 5, side - 1], [7, 7, 7])), shape=(side, side))
    counts = Counts(matrix)
    assert (counts.m, counts.frequencies) == (side**2, {2: 1, 5: 1})
    assert (counts.count_of((-1, 7)), counts.count_of((6, 7))) == (5, 0)
    assert counts.margin(1).to_series().to_dict() == {7: 7}
    assert counts.conditional({1: 7}).m == side
    assert counts.listed()[0].tolist() == [(5, 7), (side - 1, 7)]


def corruptions():
    for form, part, position, value in [
        *[(form, "indices", 1, bad) for form in ("csr", "csc") for bad in (-1, 3, 2**31 - 1)],
        *[
            (form, "indptr", i, bad)
            for form in ("csr", "csc", "bsr")
            for i, bad in [(1, 99), (-1, 99), (0, -2)]
        ],
        *[("coo", part, 2, bad) for part in ("row", "col") for bad in (-1, 10**6)],
    ]:
        matrix = sparse.coo_array(TABLE).asformat(form)
        getattr(matrix, part)[position] = value
        yield matrix
    short = sparse.csr_array(TABLE)
    short.data = short.data[:2]
    yield short


@pytest.mark.parametrize("matrix", list(corruptions()))
def test_corrupt_indices_are_refused(matrix):
    with pytest.raises(ValueError, match="corrupt"):
        Counts(matrix)
    with pytest.raises(ValueError, match="corrupt"):
        list(op.counts.CountRows(matrix).tallies())


def test_a_negative_duplicate_is_not_summed_away():
    with pytest.raises(ValueError, match=r"-1 at index \(1, 0\)"):
        Counts(sparse.coo_array(([2, -1], ([1, 1], [0, 0])), shape=(2, 2)))


def test_frequencies():
    expected = {1: 118, 2: 74}
    for given_as in ({2: 74, 1: 118}, {1.0: 118, 2: 74.0, 9: 0}, np.array([[1, 118], [2, 74]])):
        counts = Counts.from_frequencies(given_as, m=1000)
        assert (list(counts.frequencies.items()), counts.n) == (list(expected.items()), 266)
    assert Counts.from_frequencies({0: 10**20, 3: 1}).m == 10**20 + 1
    for bad in ({-1: 2}, {1.5: 2}, {1: -2}, {1: math.nan}, [(1, 2), (1, 3)], {1: 2000}):
        with pytest.raises(ValueError, match=r"count|cells"):
            Counts.from_frequencies(bad, m=1000)


def test_frequencies_have_no_keys():
    counts = Counts.from_frequencies({1: 10**14}, m=math.inf)
    for use in (lambda: counts.count_of(0), lambda: counts.margin(0), lambda: counts + counts):
        with pytest.raises(ValueError, match="no keys"):
            use()
    with pytest.raises(MemoryError):
        counts.seen_counts()
