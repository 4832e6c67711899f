"""One axis of a table: its levels, and the way from a key to a position."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._typing import IntArray
from .checks import NoSuchCellError, is_instance, show

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Axis:
    size: int
    # A list, an array, a Polars series or a pandas Index that nobody else changes; None if the
    # levels have only numbers. It becomes an Index on first use.
    levels: Any = None
    name: Hashable = None
    # Whether these are all the levels there are, as opposed to those that happened to be seen.
    complete: bool = True

    @classmethod
    def of_index(cls, index: pd.Index[Any], complete: bool = True) -> Axis:
        return cls(len(index), index.copy(deep=True), index.name, complete)

    @cached_property
    def labels(self) -> pd.Index[Any] | None:
        if self.levels is None:
            return None
        index = as_index(self.levels)
        return index if self.name is None or index.nlevels > 1 else index.rename(self.name)

    def index(self, positions: IntArray | None = None) -> pd.Index[Any]:
        """Return the labels, or failing them the numbers, of these levels or of all."""
        import pandas as pd

        if self.labels is not None:
            return self.labels.copy() if positions is None else self.labels.take(positions)
        return pd.Index(range(self.size) if positions is None else positions, name=self.name)

    def position(self, key: Any) -> int:
        if self.labels is None:
            return position_in(self.size, key)
        hash(key)  # pandas would take a list or a slice for many keys
        position = int(_positions_among(self.labels, as_index([key]))[0])
        if position < 0:
            raise unlisted(key)
        return position

    def positions(self, other: Axis, levels: IntArray) -> IntArray:
        """Return where these levels of `other` stand on this axis, or -1."""
        if other.labels is None:
            if self.labels is not None:
                _require_plain_order(self.labels, other.size)
            return np.where(levels < self.size, levels, -1)
        if self.labels is not None:
            if self.labels.equals(other.labels):
                return levels
            return _positions_among(self.labels, other.labels)[levels]
        numbers = np.asarray(other.labels)[levels]
        if numbers.size and numbers.dtype.kind not in "iu":
            raise ValueError(f"the table has indices, not labels such as {show(numbers[0])}")
        if (numbers < 0).any():
            raise ValueError(f"the index {numbers.min()} is negative")
        return np.where(numbers < self.size, numbers.astype(np.int64), -1)

    def union(self, other: Axis) -> Axis:
        """Return this axis followed by the levels that only `other` has."""
        name = self.name if self.name == other.name else None
        complete = self.complete and other.complete
        if self.labels is None or other.labels is None:
            if self.size != other.size or self.labels is not other.labels:
                raise ValueError("counts add only if both have labels or both have the same shape")
            return Axis(self.size, None, name, complete)
        labels = self.labels
        fresh = other.labels[self.positions(other, np.arange(other.size)) < 0]
        if fresh.has_duplicates:
            raise _ambiguous(fresh[fresh.duplicated()][0])
        if len(fresh) and labels.dtype == fresh.dtype and labels.nlevels == fresh.nlevels:
            labels = labels.append(fresh)
        elif len(fresh):
            labels = as_index([*labels, *fresh])
        return Axis(len(labels), labels, name, complete)


def _require_plain_order(labels: pd.Index[Any], size: int) -> None:
    """Refuse to match `size` unlabelled levels to labels, unless that can mean only one thing."""
    if size != len(labels):
        raise ValueError(f"an axis of {size:,} levels does not match one of {len(labels):,}")
    numbers = np.asarray(labels)
    if numbers.dtype.kind not in "iuf":
        return
    indices = np.arange(size)
    if (np.sort(numbers) != numbers).any() and np.isin(numbers, indices).any():
        raise ValueError(
            f"the table's labels are numbers out of order, {show(numbers[:7].tolist())}, so an "
            "array could follow their order or their values; give a mapping or a series instead"
        )


def as_index(levels: Any) -> pd.Index[Any]:
    """Return a pandas Index that holds the labels unchanged; tuples of one length get levels."""
    import pandas as pd

    if isinstance(levels, pd.Index):
        return levels
    if is_instance(levels, "polars", "Series"):
        levels = levels.to_list()
    if isinstance(levels, np.ndarray) and levels.dtype.kind in "biufMm":
        return pd.Index(levels)
    labels = levels.tolist() if isinstance(levels, np.ndarray) else list(levels)
    types = set(map(type, labels))
    if labels and all(issubclass(kind, tuple) for kind in types):
        lengths = set(map(len, labels))
        if len(lengths) == 1 and min(lengths) > 1:
            return pd.MultiIndex.from_tuples(labels)
    mixed = len(types) != 1 or types == {np.float16}
    return pd.Index(labels, dtype=object if mixed else None, tupleize_cols=False)


def position_in(size: int | float, key: Any) -> int:
    """Return an index into `size` levels, counting back from the end if it is negative."""
    try:
        index = operator.index(key)
    except TypeError:
        raise NoSuchCellError(f"the table has indices, not labels such as {show(key)}") from None
    if index < 0 and isinstance(size, int) and index >= -size:
        return index + size
    if not 0 <= index < size:
        raise NoSuchCellError(f"index {show(index)} is outside an axis of {show(size)} levels")
    return index


def unlisted(key: object) -> NoSuchCellError:
    return NoSuchCellError(
        f"no cell is listed as {show(key)}; for a cell that was never seen, use given_count(0)"
    )


def _ambiguous(label: object) -> NoSuchCellError:
    return NoSuchCellError(f"the label {show(label)} belongs to more than one cell")


def _positions_among(labels: pd.Index[Any], wanted: pd.Index[Any]) -> IntArray:
    import pandas as pd

    if labels.nlevels != wanted.nlevels:
        labels, wanted = labels.to_flat_index(), wanted.to_flat_index()
    if isinstance(labels, pd.IntervalIndex) and labels.is_overlapping:
        labels = labels.astype(object)
    if labels.is_unique:
        return np.asarray(labels.get_indexer(wanted), np.int64)
    single = ~labels.duplicated(keep=False)
    if (clash := wanted.isin(labels[~single])).any():
        raise _ambiguous(wanted[clash][0])
    return np.append(np.flatnonzero(single), -1)[labels[single].get_indexer(wanted)]
