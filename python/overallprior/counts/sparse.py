"""SciPy's sparse formats. SciPy trusts their indices, so they are checked here first."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import counts as _core
from .._typing import IntArray
from .axis import Axis
from .cells import Cells, summed_cells
from .checks import Place, is_instance, show
from .grouping import Codes, ordering_keys
from .parsed import Parsed, parse_cells, tally, unpack


def is_sparse(data: object) -> bool:
    return any(is_instance(data, "scipy.sparse", kind) for kind in ("sparray", "spmatrix"))


def corrupt(fault: str) -> ValueError:
    return ValueError(f"the sparse matrix is corrupt: {fault}")


def in_plain_format(matrix: Any) -> Any:
    """Return the matrix as CSR, CSC or COO, with no duplicates summed in its own narrow type."""
    if matrix.format == "bsr":
        check_pointers(matrix.indptr, matrix.shape[0] // matrix.blocksize[0], len(matrix.indices))
    if matrix.format == "lil":
        if list(map(len, matrix.rows)) != list(map(len, matrix.data)):
            raise corrupt("its rows and its data differ in length")
        return matrix.tocsr()
    return matrix if matrix.format in ("csr", "csc", "coo") else matrix.tocoo()


def index_arrays(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """Return the arrays as contiguous int32 if all are int32, and else as int64."""
    if any(array.ndim != 1 or array.dtype.kind not in "iu" for array in arrays):
        raise corrupt("its indices are not vectors of integers")
    kind = np.int32 if all(array.dtype == np.int32 for array in arrays) else np.int64
    return [
        array if array.dtype == kind and array.flags.carray else np.require(array, kind, ["C", "A"])
        for array in arrays
    ]


def check_pointers(pointers: NDArray[Any], lines: int, stored: int) -> None:
    if pointers.size != lines + 1 or pointers[0] != 0 or pointers[-1] > stored:
        raise corrupt(f"indptr must have {lines + 1:,} entries, from 0 to at most {stored:,}")
    if (falls := pointers[1:] < pointers[:-1]).any():
        position = int(np.argmax(falls)) + 1
        raise corrupt(f"indptr falls to {pointers[position]} at position {position}")


def check_indices(indices: NDArray[Any], size: int) -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= size):
        index = indices.min() if indices.min() < 0 else indices.max()
        raise corrupt(f"index {index} is outside an axis of {size:,}")


def compressed_parts(matrix: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return the checked pointers, and the indices and data in use, of a CSR or CSC matrix."""
    pointers, indices = index_arrays(matrix.indptr, matrix.indices)
    lines = 1 if matrix.ndim == 1 else matrix.shape[matrix.format == "csc"]
    if matrix.data.shape != indices.shape:
        raise corrupt("its indices and its data differ in length")
    check_pointers(pointers, lines, indices.size)
    stored = pointers[-1]
    return pointers, indices[:stored], matrix.data[:stored]


def coordinate_parts(matrix: Any) -> tuple[Codes, NDArray[Any]]:
    codes = tuple(index_arrays(*matrix.coords))
    if any(code.shape != matrix.data.shape for code in codes):
        raise corrupt("its indices and its data differ in length")
    return codes, matrix.data


def parse_sparse(matrix: Any, axes: tuple[Axis, ...] | None = None) -> Parsed:
    matrix = in_plain_format(matrix)
    shape = tuple(map(int, matrix.shape))
    axes = axes or tuple(map(Axis, shape))
    if matrix.format == "coo":
        codes, data = coordinate_parts(matrix)
        for code, size in zip(codes, shape, strict=True):
            check_indices(code, size)
        distinct = _all_distinct(ordering_keys(codes, shape))
        get_codes: partial[Codes] = partial(tuple, [code.copy() for code in codes])
    else:
        pointers, indices, data = compressed_parts(matrix)
        by_column = matrix.format == "csc"
        width = shape[0 if by_column else -1]
        distinct = _core.is_canonical(pointers, indices, width)
        if not distinct:
            check_indices(indices, width)
        get_codes = partial(_expand, pointers.copy(), indices.copy(), len(shape), by_column)
    summary, packed, large = tally(data, _at_coordinates(get_codes))
    cells = partial(_sparse_cells, axes, get_codes, packed, large)
    if not distinct:
        return parse_cells(cells())
    size = math.prod(shape)
    return Parsed(summary, cells, size, size, True)


def _all_distinct(keys: IntArray) -> bool:
    if (keys[1:] > keys[:-1]).all():
        return True
    keys.sort()
    return bool((keys[1:] > keys[:-1]).all())


def _expand(pointers: NDArray[Any], indices: NDArray[Any], ndim: int, by_column: bool) -> Codes:
    if ndim == 1:
        return (indices,)
    lines = np.repeat(np.arange(pointers.size - 1, dtype=pointers.dtype), np.diff(pointers))
    return (indices, lines) if by_column else (lines, indices)


def _at_coordinates(get_codes: partial[Codes]) -> Place:
    def place(position: int) -> str:
        index = tuple(code[position] for code in get_codes())
        return f"at index {show(index[0] if len(index) == 1 else index)}"

    return place


def _sparse_cells(
    axes: tuple[Axis, ...], get_codes: partial[Codes], packed: NDArray[np.uint8], large: IntArray
) -> Cells:
    codes, values = get_codes(), unpack(packed, large).astype(np.int64)
    if not values.all():
        codes, values = tuple(code[values > 0] for code in codes), values[values > 0]
    return summed_cells(axes, codes, values)
