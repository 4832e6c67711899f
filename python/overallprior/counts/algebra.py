"""Operations that relate the cells of tables: margins, slices, sums and alignment."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._typing import IntArray
from .axis import Axis, position_in
from .cells import Cells, DenseCells, summed_cells
from .checks import LARGEST_COUNT, show
from .grouping import Codes
from .levels import KEEP, factorize, index_columns


def _is_nested(axis: Axis) -> bool:
    return axis.labels is not None and axis.labels.nlevels > 1


def unnested(cells: Cells) -> Cells:
    """Give each part of a tuple label, such as a pair of words, an axis of its own."""
    if not any(map(_is_nested, cells.axes)):
        return cells
    codes, counts = cells.entries()
    axes, new_codes = [], []
    for axis, code in zip(cells.axes, codes, strict=True):
        if not _is_nested(axis):
            axes.append(axis)
            new_codes.append(code)
            continue
        for column in index_columns(axis.labels):
            part, part_code = factorize(column, KEEP)
            axes.append(replace(part, complete=column.dtype.name == "category"))
            new_codes.append(part_code[code])
    return summed_cells(tuple(axes), tuple(new_codes), counts)


def axis_numbers(cells: Cells, wanted: Sequence[Any]) -> list[int]:
    """Return the number of each axis. A name wins over a number."""
    names = [axis.name for axis in cells.axes]
    numbers = []
    for key in wanted:
        if key is not None and names.count(key) == 1:
            numbers.append(names.index(key))
        elif isinstance(key, int | np.integer) and -len(names) <= key < len(names):
            numbers.append(position_in(len(names), key))
        else:
            named = ", ".join(show(name) for name in names if name is not None)
            raise ValueError(
                f"{show(key)} names no single axis: the axes are numbered 0 to {len(names) - 1}"
                + f", and named {named}" * bool(named)
            )
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"an axis is given twice in {show(list(wanted))}")
    return numbers


def cell_count_over(cells: Cells, m: int | float, kept: Sequence[int], part: Cells) -> int | float:
    """Return the m of `part`, a margin or slice on the kept axes of a table with m cells."""
    if m == cells.cross:
        return part.cross
    if m == cells.values.size:  # the cells of the cross that are not listed do not exist
        return part.cross if len(kept) == 1 else part.values.size
    every = set(range(len(cells.axes)))
    may_grow = {i for i in every if not cells.axes[i].complete} or every
    if may_grow.isdisjoint(kept):
        return part.cross
    if not isinstance(m, int):
        return m
    dropped = math.prod(cells.axes[i].size for i in every.difference(kept))
    if may_grow.issubset(kept) and m % dropped == 0 and m >= cells.cross:
        return m // dropped
    raise ValueError(
        f"m is {show(m)} but the levels listed cross to {show(cells.cross)} cells, so the number "
        f"of cells on these axes is unknown ({show(part.cross)} are listed); pass it as m=, or "
        "give each column a categorical type with all its levels"
    )


def _comparable(left: Cells, right: Cells) -> tuple[Cells, Cells]:
    """Return both tables with the same number of axes, in the same order."""
    if len(left.axes) != len(right.axes):
        left, right = unnested(left), unnested(right)
    if len(left.axes) != len(right.axes):
        raise ValueError(f"a table of shape {right.shape} does not match one of shape {left.shape}")
    names, other_names = ([axis.name for axis in cells.axes] for cells in (left, right))
    if names != other_names and set(names) == set(other_names) and len(set(names)) == len(names):
        right = right.margin([other_names.index(name) for name in names])
    return left, right


def _recoded(axes: Sequence[Axis], cells: Cells, codes: Codes) -> Codes:
    return tuple(
        axis.positions(own, code.astype(np.int64))
        for axis, own, code in zip(axes, cells.axes, codes, strict=True)
    )


def added(left: Cells, right: Cells) -> Cells:
    left, right = _comparable(left, right)
    axes = tuple(one.union(other) for one, other in zip(left.axes, right.axes, strict=True))
    both_dense = isinstance(left, DenseCells) and isinstance(right, DenseCells)
    left_codes, left_counts = left.entries(seen_only=both_dense)
    right_codes, right_counts = right.entries(seen_only=both_dense)
    if (total := int(left_counts.sum()) + int(right_counts.sum())) > LARGEST_COUNT:
        raise ValueError(f"the counts total {total}: more than 2**53, the most that is exact")
    right_codes = _recoded(axes, right, right_codes)
    shape = [axis.size for axis in axes]
    # Crosstabs with few labels in common stay sparse.
    if both_dense and math.prod(shape) <= 4 * (left.cross + right.cross):
        sums = np.zeros(shape, np.int64)
        sums[left_codes] = left_counts
        np.add.at(sums, right_codes, right_counts)
        return DenseCells(axes, sums)
    codes = tuple(np.concatenate(pair) for pair in zip(left_codes, right_codes, strict=True))
    return summed_cells(axes, codes, np.concatenate([left_counts, right_counts]))


def aligned(cells: Cells, m: int | float, new: Cells) -> tuple[IntArray, IntArray]:
    """Return the old and the new count of each cell that `new` has seen."""
    unlabelled = all(axis.levels is None for axis in new.axes)
    if unlabelled and new.shape != cells.shape:
        lengthened = len(cells.axes) == 1 and cells.axes[0].levels is None and new.shape == (m,)
        if not lengthened:
            raise ValueError(f"the new counts have shape {new.shape}, not {cells.shape}")
    if not new.values.any():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    cells, new = _comparable(cells, new)
    new_codes, fresh = new.entries(seen_only=True)
    codes = _recoded(cells.axes, new, new_codes)
    on_axes = np.logical_and.reduce([code >= 0 for code in codes])
    old = np.full(fresh.size, -1)
    old[on_axes] = cells.look_up(tuple(code[on_axes] for code in codes))
    whole_cross = m >= cells.cross
    strangers = np.flatnonzero(~on_axes if whole_cross else old < 0)
    room = m if m == math.inf else m - (cells.cross if whole_cross else cells.values.size)
    if strangers.size > room:
        first = strangers[0]
        key = tuple(
            axis.index(code[first : first + 1].astype(np.int64))[0]
            for axis, code in zip(new.axes, new_codes, strict=True)
        )
        raise ValueError(
            f"the new counts have {strangers.size:,} cells that the table does not list, such as "
            f"{show(key[0] if len(key) == 1 else key)}, but m leaves room for {room:,}"
        )
    return np.maximum(old, 0), fresh
