"""The common form to which each kind of input is reduced, and the reduction of an array."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import counts as _core
from .._limits import require_memory
from .._typing import IntArray
from .axis import Axis
from .cells import Cells, DenseCells
from .checks import Place, at_index, check_counts, readable, show

# The distinct positive counts, the cells holding each, n, and the cells seen.
Summary: TypeAlias = tuple[IntArray, IntArray, int, int]

_ESCAPE_BYTE = 255


class Parsed(NamedTuple):
    summary: Summary
    # The cells, a picklable way to make them if they are ever needed, or None if they have no keys.
    cells: Cells | Callable[[], Cells] | None
    least: int  # the least m that the input allows
    listed: int  # m if there are no other cells
    complete: bool  # whether there are none unless m says so


def tally(values: NDArray[Any], place: Place | None) -> tuple[Summary, NDArray[np.uint8], IntArray]:
    """Check and tally counts, and copy them as a byte each plus a list of those from 255 up."""
    if values.size > 1 << 24:  # a broadcast or memory-mapped array can exceed memory
        copied = not (values.flags.c_contiguous and values.flags.aligned and values.dtype.isnative)
        require_memory(values.size + copied * values.nbytes, f"a table of shape {values.shape}")
    result = _core.tally(values)
    if result is None:
        place = place or at_index(values.shape)
        values = readable(values, place)
        if (result := _core.tally(values)) is None:
            check_counts(values, place)
            raise ValueError("the counts were changed while they were being read")
    return result


def unpack(packed: NDArray[np.uint8], large: IntArray) -> NDArray[Any]:
    """Undo `tally`'s copy, into the narrowest type that holds it."""
    if large.size == 0:
        return packed
    values = packed.astype(np.min_scalar_type(-int(large.max()) - 1))
    values[packed == _ESCAPE_BYTE] = large
    return values


def _dense_cells(
    axes: tuple[Axis, ...] | None, packed: NDArray[np.uint8], large: IntArray
) -> Cells:
    return DenseCells(axes or tuple(map(Axis, packed.shape)), unpack(packed, large))


def parse_array(
    values: NDArray[Any], axes: tuple[Axis, ...] | None = None, place: Place | None = None
) -> Parsed:
    summary, packed, large = tally(values, place)
    complete = axes is None or all(axis.complete for axis in axes)
    size = values.size
    return Parsed(summary, partial(_dense_cells, axes, packed, large), size, size, complete)


def parse_cells(cells: Cells) -> Parsed:
    summary, cross, complete = tally(cells.values, None)[0], cells.cross, cells.complete
    return Parsed(summary, cells, cross if complete else cells.values.size, cross, complete)


def at_key(axes: tuple[Axis, ...]) -> Place:
    """Describe a position in a labelled array."""

    def place(position: int) -> str:
        index = np.unravel_index(position, [axis.size for axis in axes])
        keys = [show(axis.index()[int(i)]) for axis, i in zip(axes, index, strict=True)]
        if len(keys) == 2:
            return f"in row {keys[0]}, column {keys[1]}"
        return f"of {', '.join(keys)}"

    return place
