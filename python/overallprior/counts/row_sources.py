"""Blocks of consecutive rows from each way of storing a matrix, in bounded memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import counts as _core
from .._limits import require_memory
from .._typing import IntArray
from .checks import at_position, count_or_negative, is_instance, is_plain, readable
from .frames import frame_values, is_frame
from .sparse import check_indices, compressed_parts, coordinate_parts, in_plain_format

# A block has about a twenty-fourth of the entries, within these limits. Where a block is a copy,
# that keeps it small beside the matrix.
_SHARES = 24
_LEAST_ENTRIES, _MOST_ENTRIES = 1 << 17, 1 << 22
_MOST_ROWS = 1 << 14


class Block(NamedTuple):
    """Rows from `start` on: compressed, or without indices a two-dimensional array."""

    start: int
    values: NDArray[Any]
    pointers: NDArray[Any] | None = None
    indices: NDArray[Any] | None = None

    def row(self, i: int) -> tuple[NDArray[Any] | None, NDArray[Any]]:
        """Return the column indices and the values of the matrix's row `i`."""
        if self.pointers is None or self.indices is None:
            return None, self.values[i - self.start]
        begin, end = self.pointers[i - self.start : i - self.start + 2]
        return self.indices[begin:end], self.values[begin:end]

    def tally(self, columns: int) -> tuple[IntArray, IntArray, IntArray] | int:
        """Return the rows' tallies, or the offset of the first row that is not a table."""
        values = _numbers(self.values)
        if self.pointers is None or self.indices is None:
            return _core.tally_dense_rows(values)
        return _core.tally_sparse_rows(self.pointers, self.indices, values, columns)

    def to_csr(self, columns: int) -> Any:
        from scipy.sparse import csr_array

        if self.pointers is None or self.indices is None:
            return csr_array(_numbers(self.values)).astype(np.int64)
        parts: Any = (self.values.astype(np.int64), self.indices.copy(), self.pointers.copy())
        matrix = csr_array(parts, shape=(self.pointers.size - 1, columns))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix


def _numbers(values: NDArray[Any]) -> NDArray[Any]:
    """Return the values in a form that the C++ reads, with -1 for any that it cannot hold."""
    if is_plain(values):
        return readable(values, at_position)
    if values.dtype == np.float16:
        return values.astype(np.float32, order="C")
    return np.fromiter(map(count_or_negative, values.flat), np.int64).reshape(values.shape)


class RowSource(ABC):
    @abstractmethod
    def block(self, begin: int, end: int) -> Block: ...

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...


def _block_entries(total: int) -> int:
    return min(max(total // _SHARES, _LEAST_ENTRIES), _MOST_ENTRIES)


def _ranges(pointers: NDArray[Any], entries: int, rows: int) -> Iterator[tuple[int, int]]:
    """Split rows into runs with at most so many entries and rows, or else of a single row."""
    begin, last = 0, pointers.size - 1
    while begin < last:
        limit = pointers.dtype.type(min(int(pointers[begin]) + entries, int(pointers[-1])))
        end = int(pointers.searchsorted(limit, "right")) - 1
        end = min(max(end, begin + 1), begin + rows)
        yield begin, end
        begin = end


class DenseRows(RowSource):
    """An array in any order, or a frame."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def block(self, begin: int, end: int) -> Block:
        matrix = self._matrix
        part = (matrix.iloc if is_instance(matrix, "pandas", "DataFrame") else matrix)[begin:end]
        return Block(begin, frame_values(part) if is_frame(part) else part)

    def blocks(self) -> Iterator[Block]:
        rows, columns = self._matrix.shape
        height = min(_block_entries(rows * columns) // max(columns, 1) + 1, _MOST_ROWS)
        return (self.block(*pair) for pair in pairwise([*range(0, rows, height), rows]))


class CompressedRows(RowSource):
    """Compressed sparse rows, numbered from `start`."""

    def __init__(
        self, pointers: NDArray[Any], indices: NDArray[Any], values: NDArray[Any], start: int = 0
    ) -> None:
        self._pointers, self._indices, self._values, self._start = pointers, indices, values, start

    def block(self, begin: int, end: int) -> Block:
        pointers = self._pointers[begin : end + 1]
        part = slice(pointers[0], pointers[-1])
        return Block(
            self._start + begin, self._values[part], pointers - pointers[0], self._indices[part]
        )

    def blocks(self) -> Iterator[Block]:
        entries = _block_entries(self._values.size)
        return (self.block(*pair) for pair in _ranges(self._pointers, entries, _MOST_ROWS))


class ScatteredRows(RowSource):
    """Entries in any order, or by column: each band of rows is gathered from the whole."""

    def __init__(
        self,
        height: int,
        rows: NDArray[Any],
        columns: NDArray[Any],
        compressed: bool,
        values: NDArray[Any],
    ) -> None:
        require_memory(8 * height, f"a fit of each of {height:,} rows")
        self._pointers = np.zeros(height + 1, np.int64)
        zones = _core.survey_rows(rows, self._pointers[1:])
        if zones is None:
            check_indices(rows, height)
        np.cumsum(self._pointers, out=self._pointers)
        values = readable(values, lambda position: f"in row {rows[position]}")
        self._index_type = rows.dtype
        self._gather = partial(_gather, rows, columns, compressed, values, zones)

    def _band(self, begin: int, end: int) -> CompressedRows:
        pointers = self._pointers[begin : end + 1] - self._pointers[begin]
        pointers = pointers.astype(self._index_type)
        return CompressedRows(pointers, *self._gather(begin, pointers), begin)

    def block(self, begin: int, end: int) -> Block:
        return self._band(begin, end).block(0, end - begin)

    def blocks(self) -> Iterator[Block]:
        # Each band may scan every entry, so their number is bounded rather than their size.
        entries = min(max(int(self._pointers[-1]) // _SHARES, _LEAST_ENTRIES), 2**31 - 1)
        for begin, end in _ranges(self._pointers, entries, self._pointers.size):
            yield from self._band(begin, end).blocks()


def _gather(*arguments: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    return _core.gather_band(*arguments)  # wrapped so that it pickles by name


def sparse_rows(matrix: Any) -> RowSource:
    matrix = in_plain_format(matrix)
    if matrix.format == "csr":
        return CompressedRows(*compressed_parts(matrix))
    if matrix.format == "csc":
        pointers, rows, values = compressed_parts(matrix)
        return ScatteredRows(matrix.shape[0], rows, pointers, True, values)
    (rows, columns), values = coordinate_parts(matrix)
    return ScatteredRows(matrix.shape[0], rows, columns, False, values)
