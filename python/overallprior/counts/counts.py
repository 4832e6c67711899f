"""The table of counts that everything else takes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._limits import require_memory
from .._typing import IntArray
from . import algebra
from .axis import position_in, unlisted
from .cells import Cells, DenseCells
from .checks import CellCount, NoSuchCellError, settle_cell_count, show
from .frequencies import parse_frequencies
from .grouping import ordering_keys
from .inputs import parse_counts, parse_labels
from .parsed import Parsed, parse_cells

if TYPE_CHECKING:
    import pandas as pd


class Counts:
    """An immutable table of m cells, of which only those listed take any memory.

    Parameters
    ----------
    data : array_like, sparse array, mapping, Series, DataFrame, Dask array or Counts
        Always counts: whole numbers that total at most 2**53. To count labels or records, use
        `from_observations`. Duplicate entries of a sparse matrix, and repeated labels of a series,
        are summed.
    m : int, math.inf or "listed", optional
        The number of cells, from 2 to 1e300; ``math.inf`` means unknown and large, and "listed"
        that there are no others. Arrays, sparse matrices and crosstabs know their m, and a larger
        one adds empty cells. A mapping or a pandas series needs it, unless its index is
        categorical.

    Examples
    --------
    >>> Counts({"the": 5, "cat": 1, "sat": 1}, m=1000).frequencies
    {1: 2, 5: 1}
    """

    __slots__ = ("_cells", "_m", "_summary", "_unnested")
    __array_ufunc__ = None  # so that ``array + counts`` is a TypeError, not an array of objects

    def __init__(self, data: Any, m: CellCount = None) -> None:
        self._adopt(data._parsed() if isinstance(data, Counts) else parse_counts(data), m)

    def _adopt(self, parsed: Parsed, m: CellCount) -> None:
        self._summary, self._cells, least, listed, complete = parsed
        self._m = settle_cell_count(m, least, listed, complete)
        self._unnested: Cells | None = None

    @classmethod
    def _of(cls, parsed: Parsed, m: CellCount) -> Self:
        counts = cls.__new__(cls)
        counts._adopt(parsed, m)
        return counts

    def _parsed(self) -> Parsed:
        """Return the table as input to another, whose m may be any that its cells allow."""
        m: Any = self._m  # the default, even if infinite
        if self._cells is None:
            return Parsed(self._summary, None, self.seen, m, True)
        cells = self._keyed()
        least = cells.cross if cells.complete else cells.values.size
        return Parsed(self._summary, cells, min(least, m), m, True)

    @classmethod
    def from_observations(
        cls, values: Any, m: CellCount = None, weights: Any = None, *, missing: Hashable = None
    ) -> Self:
        """Count labels, or records with an axis for each column.

        Parameters
        ----------
        values : iterable, array, Series or DataFrame
            From pandas, Polars or Dask, or any iterable, which is read once in memory proportional
            to its distinct labels. Integers are labels like any other.
        m : int, math.inf or "listed", optional
            Needed unless every column is categorical. For records, "listed" means the full cross
            of the levels seen.
        weights : array_like or column name, optional
            How many times each observation occurred.
        missing : hashable, optional
            The label under which to count None, NaN and null. Without it they are an error.
        """
        return cls._of(parse_labels(values, weights, missing, m), m)

    @classmethod
    def from_frequencies(cls, frequencies: Any, m: CellCount = None) -> Self:
        """Make a table, without keys, from frequencies of frequencies.

        Parameters
        ----------
        frequencies : mapping, Series or pairs
            Each count, and the number of cells that hold it.
        m : int, math.inf or "listed", optional
            Needed unless the count 0 is among the frequencies.
        """
        return cls._of(parse_frequencies(frequencies), m)

    @property
    def m(self) -> int | float:
        """The number of cells: an int, or ``math.inf``."""
        return self._m

    @property
    def n(self) -> int:
        """The total count."""
        return self._summary[2]

    @property
    def seen(self) -> int:
        """The number of cells with a positive count."""
        return self._summary[3]

    @property
    def distinct(self) -> IntArray:
        """The positive counts that occur, ascending."""
        return self._summary[0]

    @property
    def multiplicities(self) -> IntArray:
        """The number of cells that hold each of `distinct`."""
        return self._summary[1]

    @property
    def frequencies(self) -> dict[int, int]:
        """Each positive count, ascending, and the number of cells that hold it."""
        return dict(zip(self.distinct.tolist(), self.multiplicities.tolist(), strict=True))

    @property
    def has_keys(self) -> bool:
        """Whether cells can be told apart; those made from frequencies or on Dask cannot."""
        return self._cells is not None

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of levels listed on each axis."""
        return self._by_axis("shape").shape

    @property
    def axis_names(self) -> tuple[Hashable, ...]:
        """The name of each axis, or None."""
        return tuple(axis.name for axis in self._by_axis("axis_names").axes)

    @property
    def T(self) -> Counts:
        """The table with its axes in reverse order."""
        cells = self._keyed("T")
        return Counts._of(parse_cells(cells.margin(range(len(cells.axes))[::-1])), self._m)

    def _keyed(self, use: str = "this") -> Cells:
        cells = self._cells
        if cells is None:
            raise ValueError(
                f"these counts were made from frequencies of frequencies, so their cells have no "
                f"keys, which {use} needs; given_count(x) describes any cell seen x times"
            )
        if not isinstance(cells, Cells):
            self._cells = cells = cells()
        return cells

    def _by_axis(self, use: str) -> Cells:
        if self._unnested is None:
            self._unnested = algebra.unnested(self._keyed(use))
        return self._unnested

    def count_of(self, key: Any) -> int:
        """Return the count of the cell with this label, or else index; a tuple for several axes.

        A label that is not listed is a KeyError, so that a typing error is not an empty cell.
        """
        cells = self._keyed("a look-up of one cell")
        if len(cells.axes) == 1 and cells.axes[0].levels is None:
            index = position_in(self._m, key[0] if type(key) is tuple and len(key) == 1 else key)
            return (cells.at([index]) or 0) if index < cells.cross else 0
        if len(cells.axes) == 1:
            return cells.at([cells.axes[0].position(key)]) or 0
        if isinstance(key, tuple) and len(key) > len(cells.axes):
            cells = self._by_axis("a look-up of one cell")
        if not isinstance(key, tuple) or len(key) != len(cells.axes):
            raise NoSuchCellError(f"a key is a tuple of {len(cells.axes)} parts, not {show(key)}")
        count = cells.at([axis.position(part) for axis, part in zip(cells.axes, key, strict=True)])
        if count is None and self._m < cells.cross:
            raise unlisted(key)
        return count or 0

    def margin(self, axes: Any, m: CellCount = None) -> Counts:
        """Return the counts on some axes, summed over the others.

        Parameters
        ----------
        axes : axis number or name, or a sequence of them
            The axes to keep, in the order wanted.
        m : int, math.inf or "listed", optional
            The result's number of cells. Needed only where the table's m does not settle it.
        """
        cells = self._by_axis("a margin")
        several = isinstance(axes, list | tuple | range) or np.ndim(axes) == 1
        kept = algebra.axis_numbers(cells, list(axes) if several else [axes])
        if not kept:
            raise ValueError("a margin needs at least one axis to keep")
        return self._part(cells, kept, cells.margin(kept), m)

    def conditional(self, levels: Mapping[Any, Any], m: CellCount = None) -> Counts:
        """Return the counts on the other axes where each given axis has the given level.

        Parameters
        ----------
        levels : mapping
            From axis number or name to label, or else index.
        m : int, math.inf or "listed", optional
            As for `margin`.
        """
        cells = self._by_axis("a conditional")
        if not isinstance(levels, Mapping):
            raise TypeError(f"a conditional takes {{axis: level}}, not {show(levels)}")
        fixed = zip(algebra.axis_numbers(cells, list(levels)), levels.values(), strict=True)
        positions = {i: cells.axes[i].position(level) for i, level in fixed}
        kept = [i for i in range(len(cells.axes)) if i not in positions]
        if not kept:
            raise ValueError("a conditional must leave at least one axis free")
        return self._part(cells, kept, cells.sliced(positions), m)

    def _part(self, cells: Cells, kept: list[int], part: Cells, m: CellCount) -> Counts:
        m = algebra.cell_count_over(cells, self._m, kept, part) if m is None else m
        parsed = parse_cells(part)
        if part.cross == 1 and m in (1, "listed"):  # a column with one level is still a margin
            return _restore(parsed.summary, part, 1)
        return Counts._of(parsed, m)

    def seen_counts(self) -> IntArray:
        """Return the positive counts in C order, or ascending if the cells have no keys."""
        if self._cells is None:
            require_memory(8 * self.seen, f"a list of {self.seen:,} seen cells")
            return np.repeat(self.distinct, self.multiplicities)
        values = self._keyed().values
        return values[values > 0].astype(np.int64, copy=False)

    def seen_positions(self) -> IntArray:
        """Return the flat position of each of `seen_counts`; unlisted cells come last."""
        if self._cells is None:
            require_memory(8 * self.seen, f"a list of {self.seen:,} seen cells")
            return np.arange(self.seen)
        cells = self._keyed()
        if isinstance(cells, DenseCells) or self._m < cells.cross:
            return np.flatnonzero(cells.values)
        if cells.cross >= 2**63:
            raise ValueError(f"positions among {show(cells.cross)} cells do not fit 64 bits")
        return ordering_keys(cells.entries(seen_only=True)[0], cells.shape)

    def listed(self) -> tuple[pd.Index[Any] | None, IntArray]:
        """Return the keys (None if there are none) and counts of the listed cells, in C order.

        All other cells are empty. An array lists every cell; sparse input lists those seen.
        """
        if self._cells is None:
            return None, self.seen_counts()
        cells = self._keyed()
        return cells.index(), cells.counts()

    def to_series(self) -> pd.Series[int]:
        """Return the listed cells' counts as a pandas series."""
        import pandas as pd

        index, counts = self.listed()
        return pd.Series(counts, index, name="count")

    def align(self, new: Any) -> tuple[IntArray, IntArray]:
        """Return this table's count and the new count in each cell where `new` has a positive one.

        `new` is like the original input, and needs no m. A label that this table does not list is
        one of its unlisted empty cells.
        """
        cells = self._keyed("matching new counts to them")
        new = new if isinstance(new, Counts) else Counts(new, math.inf)
        return algebra.aligned(cells, self._m, new._keyed("matching them to a table"))

    def __add__(self, other: Counts) -> Counts:
        """Add two samples of one table, matching cells by label, or else by index."""
        if not isinstance(other, Counts):
            return NotImplemented
        left, right = self._keyed("+"), other._keyed("+")
        if all(t.complete and m == t.cross for t, m in ((left, self._m), (right, other._m))):
            return Counts._of(parse_cells(algebra.added(left, right)), "listed")
        if self._m != other._m:
            raise ValueError(f"counts with m={show(self._m)} and m={show(other._m)} do not add")
        return Counts._of(parse_cells(algebra.added(left, right)), self._m)

    def __radd__(self, other: int) -> Counts:
        return self if type(other) is int and other == 0 else NotImplemented  # as sum() starts

    def __eq__(self, other: object) -> bool:
        """Whether m and the count under each key agree, or for tables without keys, frequencies."""
        if not isinstance(other, Counts):
            return NotImplemented
        if (self._m, self.has_keys, self.frequencies) != (
            other._m,
            other.has_keys,
            other.frequencies,
        ):
            return False
        try:
            return not self.has_keys or np.array_equal(*self.align(other))
        except (ValueError, KeyError):
            return False

    def __hash__(self) -> int:
        return hash((self._m, self.n, self.seen))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._summary, self._cells, self._m)

    def __repr__(self) -> str:
        return f"Counts(m={show(self._m)}, n={self.n}, seen={self.seen})"


def _restore(summary: Any, cells: Any, m: int | float) -> Counts:
    summary[0].flags.writeable = summary[1].flags.writeable = False
    counts = Counts.__new__(Counts)
    counts._summary, counts._cells, counts._m, counts._unnested = summary, cells, m, None
    return counts


def as_counts(data: Any, m: CellCount = None) -> Counts:
    """Return `data` as Counts; one that already is passes through unless `m` adds cells."""
    return data if m is None and isinstance(data, Counts) else Counts(data, m)
