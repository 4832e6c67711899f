"""Which cell holds which count: a full array, or a list of coordinates."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._typing import IntArray
from .axis import Axis
from .grouping import Codes, collapse, ordering_keys, sum_by_position, unravel

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Cells(ABC):
    """The listed cells of a table. Those of the axes' full cross that are not listed are empty."""

    axes: tuple[Axis, ...]
    values: NDArray[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def cross(self) -> int:
        return math.prod(self.shape)

    @property
    def complete(self) -> bool:
        return all(axis.complete for axis in self.axes)

    def counts(self) -> IntArray:
        """Return a copy of the listed counts, in C order."""
        return self.values.astype(np.int64).reshape(-1)

    @abstractmethod
    def entries(self, seen_only: bool = False) -> tuple[Codes, IntArray]:
        """Return the listed cells' coordinates and counts, in C order."""

    @abstractmethod
    def index(self) -> pd.Index[Any]:
        """Return the listed cells' keys."""

    @abstractmethod
    def at(self, position: Sequence[int]) -> int | None:
        """Return one cell's count, or None if it is not listed."""

    @abstractmethod
    def look_up(self, codes: Codes) -> IntArray:
        """Return these cells' counts, with -1 for those not listed."""

    @abstractmethod
    def margin(self, kept: Sequence[int]) -> Cells:
        """Sum over the other axes, and put the kept ones in the order given."""

    @abstractmethod
    def sliced(self, positions: Mapping[int, int]) -> Cells:
        """Fix some axes at one position each, and drop them."""

    def _axes_without(self, dropped: Mapping[int, int]) -> tuple[Axis, ...]:
        return tuple(axis for i, axis in enumerate(self.axes) if i not in dropped)


@dataclass(frozen=True, eq=False)
class DenseCells(Cells):
    """Every cell is listed; `values` has the axes' shape and any integer type."""

    def entries(self, seen_only: bool = False) -> tuple[Codes, IntArray]:
        flat = self.values.reshape(-1)
        positions = np.flatnonzero(flat) if seen_only else np.arange(flat.size)
        return unravel(positions, self.shape), flat[positions].astype(np.int64)

    def index(self) -> pd.Index[Any]:
        return _index(self.axes, None if len(self.axes) == 1 else self.entries()[0])

    def at(self, position: Sequence[int]) -> int:
        return int(self.values[tuple(position)])

    def look_up(self, codes: Codes) -> IntArray:
        return self.values[codes].astype(np.int64)

    def margin(self, kept: Sequence[int]) -> Cells:
        moved = np.moveaxis(self.values, list(kept), range(len(kept)))
        sums = moved.sum(axis=tuple(range(len(kept), moved.ndim)), dtype=np.int64)
        return DenseCells(tuple(self.axes[i] for i in kept), np.ascontiguousarray(sums))

    def sliced(self, positions: Mapping[int, int]) -> Cells:
        index = tuple(positions.get(i, slice(None)) for i in range(len(self.axes)))
        return DenseCells(self._axes_without(positions), self.values[index].copy())


@dataclass(frozen=True, eq=False)
class SparseCells(Cells):
    """Distinct cells in C order; `values` is int64."""

    codes: Codes

    def entries(self, seen_only: bool = False) -> tuple[Codes, IntArray]:
        if not seen_only or self.values.all():
            return self.codes, self.values
        seen = self.values > 0
        return tuple(code[seen] for code in self.codes), self.values[seen]

    def index(self) -> pd.Index[Any]:
        return _index(self.axes, self.codes)

    def at(self, position: Sequence[int]) -> int | None:
        begin, end = 0, self.values.size
        for code, level in zip(self.codes, position, strict=True):
            run, wanted = code[begin:end], code.dtype.type(level)
            end = begin + int(run.searchsorted(wanted, "right"))
            begin += int(run.searchsorted(wanted))
        return int(self.values[begin]) if begin < end else None

    def look_up(self, codes: Codes) -> IntArray:
        joint = tuple(np.concatenate(pair) for pair in zip(self.codes, codes, strict=True))
        own, wanted = np.split(ordering_keys(joint, self.shape), [self.values.size])
        places = np.searchsorted(own, wanted)
        found = np.append(own, np.int64(-1))[places] == wanted
        return np.where(found, np.append(self.values, np.int64(-1))[places], -1)

    def margin(self, kept: Sequence[int]) -> Cells:
        axes, codes = tuple(self.axes[i] for i in kept), tuple(self.codes[i] for i in kept)
        return summed_cells(axes, codes, self.values)

    def sliced(self, positions: Mapping[int, int]) -> Cells:
        inside = np.ones(self.values.size, bool)
        for i, level in positions.items():
            inside &= self.codes[i] == level
        codes = tuple(code[inside] for i, code in enumerate(self.codes) if i not in positions)
        return summed_cells(self._axes_without(positions), codes, self.values[inside])


def summed_cells(axes: tuple[Axis, ...], codes: Codes, weights: IntArray | None) -> Cells:
    """Return the cells of entries that may repeat. Each label of a one-way table is listed."""
    if len(axes) == 1 and axes[0].levels is not None:
        return DenseCells(axes, sum_by_position(codes[0], axes[0].size, weights))
    codes, sums = collapse(codes, [axis.size for axis in axes], weights)
    # Each type holds any position on its axis, which `at` relies on.
    types = (np.min_scalar_type(-max(axis.size, 1)) for axis in axes)
    return SparseCells(axes, sums, tuple(map(np.asarray, codes, types)))


def _index(axes: tuple[Axis, ...], codes: Codes | None) -> pd.Index[Any]:
    import pandas as pd

    if codes is None or len(axes) == 1:
        return axes[0].index(None if codes is None else codes[0].astype(np.int64))
    levels: list[Any] = []
    level_codes: list[Any] = []
    names: list[Any] = []
    for axis, code in zip(axes, codes, strict=True):
        if axis.labels is None and axis.size > code.size:
            present, code = np.unique(code, return_inverse=True)
            index = axis.index(present.astype(np.int64))
        else:
            index = axis.index()
        nested = index if isinstance(index, pd.MultiIndex) else pd.MultiIndex.from_arrays([index])
        levels += nested.levels
        level_codes += [level_code[code] for level_code in nested.codes]
        names += nested.names
    return pd.MultiIndex(levels, level_codes, names=names, verify_integrity=False)
