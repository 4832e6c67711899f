"""A matrix seen as one table a row, read in place a block of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._typing import IntArray
from .axis import Axis, position_in
from .cells import SparseCells
from .checks import CellCount, as_array, settle_cell_count, show, whole_counts
from .counts import Counts
from .frames import collected, is_frame, matrix_of
from .grouping import collapse
from .parsed import Parsed, parse_array, parse_cells
from .row_sources import Block, DenseRows, RowSource, sparse_rows
from .sparse import check_indices, is_sparse

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array


class RowTallies(NamedTuple):
    """Frequencies of frequencies: row ``start + i`` has entries offsets[i] to offsets[i + 1]."""

    start: int
    offsets: IntArray
    distinct: IntArray
    multiplicities: IntArray


class CountRows:
    """The rows of a matrix of counts, which is not copied and so must not change while in use.

    Parameters
    ----------
    matrix : 2-D array_like, sparse array, DataFrame or two-way Counts
        A frame's leading columns of text label its rows.
    m : int or math.inf, optional
        The cells of each row, if more than the columns.
    """

    def __init__(self, matrix: Any, m: CellCount = None) -> None:
        self._rows, self._columns, self._source = _open(matrix)
        self.shape = (self._rows.size, self._columns.size)
        self.m = settle_cell_count(m, self.shape[1], self.shape[1], self._columns.complete)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def row_labels(self) -> pd.Index[Any] | None:
        return None if self._rows.levels is None else self._rows.index()

    def row(self, i: int) -> Counts:
        """Return the row at position `i`, with the columns' labels."""
        i = position_in(len(self), i)
        return Counts._of(self._parse_row(self._source.block(i, i + 1), i), self.m)

    def _parse_row(self, block: Block, i: int) -> Parsed:
        indices, values = block.row(i)

        def place(position: int) -> str:
            column = position if indices is None else indices[position]
            return f"in row {_key(self._rows, i)}, column {_key(self._columns, column)}"

        if indices is None:
            return parse_array(values, (self._columns,), place)
        check_indices(indices, self._columns.size)
        counts = whole_counts(values, place)
        seen = indices[counts > 0].astype(np.int64)
        codes, sums = collapse((seen,), [self._columns.size], counts[counts > 0])
        return parse_cells(SparseCells((self._columns,), sums, codes))

    def _checked_blocks(self) -> Iterator[tuple[Block, RowTallies]]:
        for block in self._source.blocks():
            result = block.tally(self._columns.size)
            if isinstance(result, int):
                self._parse_row(block, block.start + result)  # raises, naming the entry
                raise ValueError("the matrix was changed while it was being read")
            yield block, RowTallies(block.start, *result)

    def tallies(self) -> Iterator[RowTallies]:
        """Check and tally the rows in order, in blocks of bounded size."""
        return (tallies for _, tallies in self._checked_blocks())

    def to_csr(self) -> csr_array[np.int64]:
        """Return a new int64 matrix with sorted indices, no duplicates and no stored zeros."""
        from scipy import sparse

        parts = [block.to_csr(self.shape[1]) for block, _ in self._checked_blocks()]
        if not parts:
            return sparse.csr_array(self.shape, dtype=np.int64)
        whole: csr_array[np.int64] = parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr")
        return whole


def _key(axis: Axis, position: int) -> str:
    return show(position if axis.labels is None else axis.labels[position])


def _open(matrix: Any) -> tuple[Axis, Axis, RowSource]:
    axes = None
    matrix = collected(matrix)
    if isinstance(matrix, Counts):
        axes, matrix = _matrix_in(matrix)
    elif is_frame(matrix):
        rows, columns, numbers = matrix_of(matrix)
        return rows, columns, DenseRows(numbers) if is_frame(numbers) else sparse_rows(numbers)
    elif not is_sparse(matrix):
        matrix = as_array(matrix)
    if matrix.ndim != 2:
        raise ValueError(f"a matrix of counts has 2 axes, but this has shape {matrix.shape}")
    rows, columns = axes or (Axis(int(size)) for size in matrix.shape)
    return rows, columns, sparse_rows(matrix) if is_sparse(matrix) else DenseRows(matrix)


def _matrix_in(counts: Counts) -> tuple[tuple[Axis, ...], Any]:
    cells = counts._keyed("a fit of each row")
    cells = cells if len(cells.axes) == 2 else counts._by_axis("a fit of each row")
    if len(cells.axes) != 2:
        raise ValueError(f"a matrix of counts has 2 axes, but this has shape {cells.shape}")
    rows, columns = cells.axes
    axes = rows, replace(columns, complete=columns.complete or counts.m == cells.cross)
    if not isinstance(cells, SparseCells):
        return axes, cells.values
    from scipy import sparse

    row_codes, column_codes = cells.codes
    return axes, sparse.coo_array((cells.values, (row_codes, column_codes)), shape=cells.shape)
