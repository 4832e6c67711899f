"""Draws of the cell probabilities, given one mixture component a draw."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._core import draws as _native
from .._limits import require_memory
from .._typing import FloatArray
from .report import number

if TYPE_CHECKING:
    from ..counts import Counts

_TINIEST = math.ulp(0.0)


def require_room(counts: "Counts", size: int, cells: str) -> None:
    """Refuse a request for `size` draws that has no meaning or cannot fit in memory."""
    if cells not in ("all", "seen"):
        raise ValueError(f'cells must be "all" or "seen", not {cells!r}')
    if cells == "all" and counts.m == math.inf:
        raise ValueError('at m=inf the cells cannot all be listed; use cells="seen"')
    width = counts.m if cells == "all" else counts.seen + 1
    request = f"{number(size)} draws of {number(width)} cells"
    if cells == "all" and width > counts.seen + 1:
        request += ' (cells="seen" pools the empty ones)'
    # Beside the result: one row of counts, and each draw's component.
    require_memory(8 * ((size + 1) * width + 4 * size), request)


def draw_cells(
    counts: "Counts",
    shift: FloatArray,
    unseen_weight: FloatArray,
    spread: FloatArray,
    rng: "np.random.Generator",
    *,
    log: bool,
    cells: str,
) -> FloatArray:
    """One row of probabilities, or of their logs, for each component in the three arrays.

    The seen cells and the unseen total are Dirichlet(count + shift, unseen_weight). With
    cells="seen" those are the columns. With "all", a symmetric Dirichlet of total concentration
    `spread` splits the unseen total, and the columns are all m cells in C order.
    """
    require_room(counts, len(shift), cells)
    empty_shape, split_weight = unseen_weight, unseen_weight[:0]
    if cells == "seen":
        row = np.append(counts.seen_counts(), 0.0)
    else:
        row = np.zeros(int(counts.m))
        row[counts.seen_positions()] = counts.seen_counts()
        if (empty := counts.m - counts.seen) > 1:
            empty_shape = np.maximum(spread / empty, _TINIEST)
            if spread is not unseen_weight and not np.array_equal(spread, unseen_weight):
                split_weight = unseen_weight
    needs_logs = log or split_weight.size > 0 or counts.seen == 0 or shift.min(initial=0) < -0.5
    key = rng.integers(2**64, size=4, dtype=np.uint64).tolist()
    return _native.dirichlet(row, shift, split_weight, empty_shape, key, log, bool(needs_logs))
