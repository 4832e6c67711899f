"""Strings that Arrow or NumPy holds in one buffer, counted without a Python object for each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._core import counts as _core
from .._typing import IntArray

if TYPE_CHECKING:
    import pandas as pd

_OFFSET_TYPES = {"string": np.int32, "large_string": np.int64}
_PIECE = 1 << 20  # strings a call, between which Python can answer Ctrl-C


def has_arrow_strings(column: Any) -> bool:
    """Whether a pandas Series or Index holds Arrow strings, none of them missing."""
    if getattr(column.dtype, "storage", None) != "pyarrow":
        return False
    strings = column.array.__arrow_array__()
    return str(strings.type) in _OFFSET_TYPES and strings.null_count == 0


def _pieces(column: Any) -> Iterator[tuple[slice, NDArray[Any], NDArray[np.uint8]]]:
    """Yield consecutive pieces of a column: their rows, offsets and text."""
    start = 0
    for chunk in column.array.__arrow_array__().chunks:
        _, offsets, text = chunk.buffers()
        kind = np.dtype(_OFFSET_TYPES[str(chunk.type)])
        for begin in range(0, len(chunk), _PIECE):
            size = min(_PIECE, len(chunk) - begin)
            piece = np.frombuffer(offsets, kind, size + 1, (chunk.offset + begin) * kind.itemsize)
            yield slice(start, start + size), piece, np.frombuffer(text or b"", np.uint8)
            start += size


def _count(
    column: Any, weights: IntArray | None, codes: NDArray[np.int32] | None
) -> tuple[pd.Index[Any], IntArray]:
    import pandas as pd
    import pyarrow as pa

    counter = _core.StringCounter()
    for rows, offsets, text in _pieces(column):
        counter.add(
            offsets,
            text,
            None if weights is None else weights[rows],
            None if codes is None else codes[rows],
        )
    firsts, counts = counter.result()
    # Chunk by chunk, since Arrow's take would first join the chunks in a copy.
    strings, taken, start = column.array.__arrow_array__(), [], 0
    for chunk in strings.chunks:
        begin, end = np.searchsorted(firsts, [start, start + len(chunk)])
        taken.append(chunk.take(firsts[begin:end] - start))
        start += len(chunk)
    labels = column.dtype.__from_arrow__(pa.chunked_array(taken, strings.type))
    return pd.Index(labels, name=column.name), counts


def count_arrow(column: Any, weights: IntArray | None) -> tuple[pd.Index[Any], IntArray]:
    """Return the distinct strings in order of first appearance, and their counts."""
    return _count(column, weights, None)


def factorize_arrow(column: Any) -> tuple[pd.Index[Any], NDArray[Any]]:
    """Return the distinct strings in sorted order, and each entry's position among them."""
    codes = np.empty(len(column), np.int32)
    levels, _ = _count(column, None, codes)
    order = levels.argsort()
    ranks = np.empty(order.size, np.min_scalar_type(-max(order.size, 1)))
    ranks[order] = np.arange(order.size)
    return levels.take(order), ranks[codes]


def surely_distinct(column: Any) -> bool:
    """Whether the strings' hashes all differ. Sorting them is far quicker than a large table."""
    hashes = np.empty(len(column), np.uint64)
    for rows, offsets, text in _pieces(column):
        _core.hash_strings(offsets, text, hashes[rows])
        if rows.start == 0 and _has_repeats(hashes[rows][: 1 << 16]):
            return False
    return not _has_repeats(hashes)


def _has_repeats(hashes: NDArray[np.uint64]) -> bool:
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


def count_fixed_width(array: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    """Return a NumPy array's distinct strings in order of first appearance, and their counts."""
    counter = _core.StringCounter()
    for start in range(0, array.size, _PIECE):
        piece = np.ascontiguousarray(array[start : start + _PIECE])
        counter.add_fixed(piece.view(np.uint8), array.itemsize)
    firsts, counts = counter.result()
    return array[firsts], counts
