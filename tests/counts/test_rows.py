"""A matrix as one table a row."""

import pickle
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import overallprior as op
from overallprior.counts import CountRows, Counts


def shuffled_with_duplicates(dense):
    rows, columns = np.nonzero(dense)
    halves = dense[rows, columns] // 2
    order = np.random.default_rng(0).permutation(2 * rows.size)
    data = np.concatenate([halves, dense[rows, columns] - halves])[order]
    return sparse.coo_array(
        (data, (np.tile(rows, 2)[order], np.tile(columns, 2)[order])), dense.shape
    )


def unsorted_csr(dense):
    entries = shuffled_with_duplicates(dense)
    order = np.argsort(entries.row, kind="stable")
    pointers = np.searchsorted(entries.row[order], np.arange(len(dense) + 1))
    return sparse.csr_array((entries.data[order], entries.col[order], pointers), dense.shape)


FORMS = {
    "dense": np.array,
    "transposed": lambda dense: np.asfortranarray(dense, ">f8"),
    "csr": sparse.csr_array,
    "csc": lambda dense: sparse.csr_matrix(dense.T.astype(np.float32)).T,
    "bsr": sparse.bsr_array,
    "coo": shuffled_with_duplicates,
    "unsorted": unsorted_csr,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
}


@pytest.fixture(scope="module")
def dense():
    matrix = (np.random.default_rng(0).zipf(1.6, (700, 900)) - 1) % 10**5
    matrix[[0, 350, 699]] = 0
    return matrix


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("form", FORMS)
def test_tallies_match_each_row(dense, form, threads):
    rows, before = CountRows(FORMS[form](dense)), op.get_num_threads()
    op.set_num_threads(threads)
    try:
        blocks = list(rows.tallies())
    finally:
        op.set_num_threads(before)
    found = [
        (i, block.distinct[a:b].tolist(), block.multiplicities[a:b].tolist())
        for block in blocks
        for i, (a, b) in enumerate(pairwise(block.offsets), block.start)
    ]
    unique = (np.unique(row[row > 0], return_counts=True) for row in dense)
    assert len(blocks) > 1
    assert found == [(i, x.tolist(), k.tolist()) for i, (x, k) in enumerate(unique)]
    matrix = rows.to_csr()
    assert matrix.has_canonical_format
    assert matrix.nnz == np.count_nonzero(dense)
    assert np.array_equal(matrix.toarray(), dense)
    row = pickle.loads(pickle.dumps(rows)).row(-2)
    assert np.array_equal(row.seen_positions(), np.flatnonzero(dense[-2]))


@pytest.mark.parametrize("form", ["dense", "transposed", "csr", "csc", "pandas"])
def test_an_error_names_row_and_column(dense, form):
    faulty = dense.copy()
    faulty[601, 17] = -4
    with pytest.raises(ValueError, match=r"-4(.0)? in row 601, column 17 is negative"):
        list(CountRows(FORMS[form](faulty)).tallies())


def test_labels():
    frame = pd.DataFrame({"u": [1, 0], "v": [2, 3]}, index=["a", "b"])
    for matrix in (frame, Counts(frame), pl.from_pandas(frame.reset_index())):
        rows = CountRows(matrix, m=10)
        assert (rows.row_labels.tolist(), rows.row(0).to_series().index.tolist()) == (
            ["a", "b"],
            ["u", "v"],
        )
        assert rows.row(1) == Counts({"v": 3}, m=10)
    with pytest.raises(TypeError, match="'x' in row 'b', column 'v'"):
        list(CountRows(frame.assign(v=[2, "x"])).tallies())


def test_shapes_at_the_edge():
    for empty in (np.zeros((0, 3)), sparse.csr_array((0, 3)), sparse.csc_array((0, 3))):
        assert (list(CountRows(empty).tallies()), CountRows(empty).to_csr().shape) == ([], (0, 3))
    wide = CountRows(
        sparse.coo_array((np.uint8([255, 1]), ([1, 1], [10**15, 10**15])), (2, 10**16))
    )
    assert next(wide.tallies()).distinct.tolist() == [256]
    assert wide.row(1).count_of(10**15) == 256
    with pytest.raises(ValueError, match="2 axes"):
        CountRows([1, 2])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_no_whole_copy_is_made(form):
    rows, length = 4000, 1000
    parts = np.ones(rows * length, np.float32), np.tile(np.arange(length, dtype=np.int32), rows)
    matrix = sparse.csr_matrix((*parts, np.arange(rows + 1) * length)).asformat(form)
    tracemalloc.start()
    total = sum(block.multiplicities.sum() for block in CountRows(matrix).tallies())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == rows * length
    assert peak < sum(part.nbytes for part in parts) / 6
