"""Sorting and summing cells by their coordinates, in a cross of any size."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import counts as _core
from .._typing import IntArray

# One integer array an axis: the position of each entry along it.
Codes: TypeAlias = tuple[NDArray[Any], ...]

_KEY_LIMIT = 2**63


def count_integers(values: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    """Return the distinct integers, ascending, and how often each occurs."""
    values = np.require(values, values.dtype.newbyteorder("="), ["C", "A"])
    wide = np.uint64 if values.dtype == np.uint64 else np.int64
    found, counts, rest = _core.count_integers(values)
    labels = found.view(wide)
    if not (labels[1:] > labels[:-1]).all():
        order = np.argsort(labels)
        labels, counts = labels[order], counts[order]
    if rest.size == 0:
        return labels, counts
    rest.view(wide).sort()
    rest_counts = _core.squeeze_runs(rest)
    rest_labels = rest[: rest_counts.size].view(wide)
    if labels.size == 0:
        mostly_spare = 2 * rest_labels.size < rest.size
        return rest_labels.copy() if mostly_spare else rest_labels, rest_counts
    if labels[-1] < rest_labels[0]:
        return np.concatenate([labels, rest_labels]), np.concatenate([counts, rest_counts])
    places = np.searchsorted(rest_labels, labels)
    return np.insert(rest_labels, places, labels), np.insert(rest_counts, places, counts)


def ordering_keys(codes: Codes, sizes: Sequence[int]) -> IntArray:
    """Return int64 keys that sort entries into C order and are equal only within a cell.

    They are the flat positions if the cross fits int64. Beyond that, the leading axes are replaced
    by their rank among the combinations present whenever the next axis would overflow.
    """
    keys, span = codes[0].astype(np.int64), sizes[0]
    for code, size in zip(codes[1:], sizes[1:], strict=True):
        if span * size >= _KEY_LIMIT:
            keys, span = _ranks(keys)
        if span * size >= _KEY_LIMIT:
            code, size = _ranks(code)
        keys *= size
        keys += code
        span *= size
    return keys


def _ranks(keys: NDArray[Any]) -> tuple[IntArray, int]:
    distinct, ranks = np.unique(keys, return_inverse=True)
    return ranks.astype(np.int64, copy=False), max(distinct.size, 1)


def collapse(
    codes: Codes, sizes: Sequence[int], weights: IntArray | None
) -> tuple[Codes, IntArray]:
    """Return each cell present once, in C order, with the sum of its weights (by default 1)."""
    keys = ordering_keys(codes, sizes)
    if keys.size == 0:
        return tuple(keys for _ in codes), keys
    span = math.prod(sizes)
    if span < _KEY_LIMIT and (weights is None or span <= keys.size):
        present, sums = count_integers(keys)
        if weights is not None:
            sums = sum_by_position(keys, span, weights)[present]
        return unravel(present, sizes), sums
    order = np.argsort(keys)
    lengths = _core.squeeze_runs(keys[order])
    starts = np.cumsum(lengths) - lengths
    sums = lengths if weights is None else np.add.reduceat(weights[order], starts)
    return tuple(code[order[starts]] for code in codes), sums


def sum_by_position(positions: NDArray[Any], size: int, weights: IntArray | None) -> IntArray:
    # bincount sums in doubles, which is exact because a total is at most 2**53.
    return np.bincount(positions, weights, minlength=size).astype(np.int64, copy=False)


def unravel(positions: IntArray, sizes: Sequence[int]) -> Codes:
    """Like np.unravel_index, with any number of axes and codes of the narrowest type."""
    codes = []
    for size in reversed(sizes[1:]):
        positions, code = np.divmod(positions, size)
        codes.append(code.astype(np.min_scalar_type(-size)))
    return (positions, *reversed(codes))
