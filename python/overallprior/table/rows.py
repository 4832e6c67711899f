"""`fit_rows`: one posterior for each row of a matrix."""

import html
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from .._core import posterior as _native
from .._progress import progress
from .._typing import FloatArray, IntArray
from ..counts import CountRows
from . import report
from .hyperposterior import Hyperposterior
from .mixture import Mixture
from .posterior import Posterior, _fit
from .priors import ESTIMATED, HYPERPRIORS, Prior, check_estimate, parse_prior, preset_strength

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

# Fitted between two updates of the progress bar.
_ROWS_A_STEP = 4096


class Smoothed(NamedTuple):
    """Posterior mean probabilities, without a dense matrix.

    Attributes
    ----------
    seen : scipy.sparse.csr_array
        The means of the cells with a positive count.
    empty : ndarray
        For each row, the mean of each of its empty cells: 0 if it has none, or at m = inf.
    """

    seen: "csr_array"
    empty: FloatArray


class _Summaries(NamedTuple):
    """One element a row: its sizes, then the fields of the C++ RowSummary."""

    n: FloatArray
    seen: FloatArray
    base: FloatArray
    unseen_mass: FloatArray
    per_count: FloatArray
    per_cell: FloatArray
    entropy: FloatArray


def fit_rows(
    matrix: Any, prior: str | float = "auto", *, m: float | None = None, shared: bool = False
) -> "RowFits":
    """Fit each row of a matrix of counts as its own table. Pass `matrix.T` for the columns.

    Parameters
    ----------
    matrix
        A 2-D array, a SciPy sparse matrix, a frame, or a Dask array, which is fitted block by
        block on its workers. It is not copied: leave it unchanged while you use the result.
    prior
        As for `fit`. "auto" chooses for each row.
    m
        The number of cells in a row, if more than the matrix has columns.
    shared
        Whether all rows have one a (or one discount and strength), learnt from them together.
    """
    chosen = parse_prior(prior)
    rows = CountRows(matrix, m)
    cells = float(rows.m)
    blocks: Iterable[Any] = rows.tallies()
    common = None
    if shared and len(rows):
        blocks = list(blocks)
        common = _pool(blocks, cells, chosen)
    columns = np.empty((len(_Summaries._fields), len(rows)))
    with progress(len(rows), "Fitting", "row") as bar:
        for block in blocks:
            for start, tallies in _steps(block, cells):
                n, seen = tallies.sizes()
                means = _summarise(tallies, cells, chosen, common, start)
                columns[:, start : start + len(n)] = [n, seen, *means.T]
                bar.update(len(n))
    return RowFits(rows, chosen, common, _Summaries(*columns))


def _steps(block: Any, m: float) -> Iterator[tuple[int, _native.Tallies]]:
    for first in range(0, len(block.offsets) - 1, _ROWS_A_STEP):
        offsets = block.offsets[first : first + _ROWS_A_STEP + 1]
        entries = slice(offsets[0], offsets[-1])
        arrays = offsets - offsets[0], block.distinct[entries], block.multiplicities[entries]
        yield block.start + first, _native.Tallies(*arrays, m)


def _pool(blocks: Sequence[Any], m: float, prior: Prior) -> Hyperposterior | float:
    """The posterior of the shared hyperparameters, or the one strength."""
    lengths = np.concatenate([[0], *(np.diff(block.offsets) for block in blocks)])
    arrays: tuple[IntArray, IntArray, IntArray] = (
        np.cumsum(lengths),
        np.concatenate([block.distinct for block in blocks]),
        np.concatenate([block.multiplicities for block in blocks]),
    )
    if prior.name in HYPERPRIORS:
        return Hyperposterior(arrays, m, prior.name)
    tallies = _native.Tallies(*arrays, m)
    if prior.name in ESTIMATED:
        estimate = _native.best_strength(tallies, prior.name == "posterior-mode")
        return check_estimate(prior, estimate, "these rows")
    return float(preset_strength(prior, m, np.ceil(tallies.sizes()[0].mean(keepdims=True)))[0])


def _summarise(
    tallies: _native.Tallies,
    m: float,
    prior: Prior,
    common: Hyperposterior | float | None,
    start: int,
) -> FloatArray:
    if isinstance(common, Hyperposterior):
        return _native.summarise_shared(tallies, common.coarse)
    if prior.name in HYPERPRIORS:
        return _native.summarise_separately(tallies, HYPERPRIORS.index(prior.name))
    n = tallies.sizes()[0]
    if common is not None:
        strengths = np.full_like(n, common)
    elif prior.name in ESTIMATED:
        strengths = _native.best_strength_of_each(tallies, prior.name == "posterior-mode")
        for i in np.flatnonzero((strengths == 0) | (strengths == math.inf)):
            check_estimate(prior, strengths[i], f"row {start + i}")
    else:
        strengths = preset_strength(prior, m, n)
    return _native.summarise_fixed(tallies, strengths)


class RowFits(Sequence[Posterior]):
    """The posteriors of a matrix's rows. `fit_rows` makes one.

    `rows[i]` is the posterior of row i, and `rows[label]` that of a labelled row. A whole number
    is always a position.
    """

    def __init__(
        self,
        rows: CountRows,
        requested: Prior,
        common: Hyperposterior | float | None,
        summaries: _Summaries,
    ) -> None:
        self._rows, self._requested, self._common = rows, requested, common
        self._summaries = summaries

    @property
    def m(self) -> float:
        """The number of cells in each row."""
        return self._rows.m

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, key: int | str) -> Posterior: ...
    @overload
    def __getitem__(self, key: slice) -> list[Posterior]: ...
    def __getitem__(self, key: Any) -> Posterior | list[Posterior]:
        if isinstance(key, slice):
            return [self[i] for i in range(len(self))[key]]
        position = self._position(key)
        counts = self._rows.row(position)
        if (counts.n, counts.seen) != (self._summaries.n[position], self._summaries.seen[position]):
            raise ValueError(f"row {position} of the matrix has changed since it was fitted")
        if self._common is None:
            return _fit(counts, self._requested)
        return Posterior(Mixture(counts, self._common), self._requested)

    def _position(self, key: Any) -> int:
        if hasattr(key, "__index__"):
            if not -len(self) <= key < len(self):
                raise IndexError(f"row {key} is out of range for {len(self)} rows")
            return operator.index(key) % len(self)
        labels = self._rows.row_labels
        if labels is None:
            raise TypeError(f"these rows have no labels, so {key!r} must be a whole number")
        position = labels.get_loc(key)
        if not isinstance(position, int | np.integer):
            raise KeyError(f"several rows have the label {key!r}; give a position")
        return int(position)

    def _prior_names(self) -> Any:
        if self._requested.name != "auto":
            return self._requested.name
        return np.array(["hierarchical", "heavy-tailed"], object)[-self._summaries.base.astype(int)]

    def to_frame(self, intervals: bool = False, confidence: float = 0.95) -> "pd.DataFrame":
        """A row each: `n`, `seen`, `prior`, and the means `unseen_mass` and `entropy`.

        With intervals=True, both also get the columns `_lower` and `_upper`.
        """
        import pandas as pd

        summaries = self._summaries
        columns = {
            "n": summaries.n.astype(np.int64),
            "seen": summaries.seen.astype(np.int64),
            "prior": self._prior_names(),
            "unseen_mass": summaries.unseen_mass,
            "entropy": summaries.entropy,
        }
        if intervals:
            names = ("unseen_mass_lower", "unseen_mass_upper", "entropy_lower", "entropy_upper")
            columns.update(zip(names, self._intervals(confidence).T, strict=True))
        return pd.DataFrame(columns, index=self._rows.row_labels)

    def _intervals(self, confidence: float) -> FloatArray:
        ends = np.empty((len(self), 4))
        known: dict[bytes, tuple[float, ...]] = {}
        with progress(len(self), "Intervals", "row") as bar:
            for block in self._rows.tallies():
                for i, (first, last) in enumerate(pairwise(block.offsets), block.start):
                    entries = slice(first, last)
                    key = (
                        block.distinct[entries].tobytes() + block.multiplicities[entries].tobytes()
                    )
                    found = known.get(key)
                    if found is None:
                        post = self[i]
                        found = post.unseen_mass.interval(confidence)
                        found += post.entropy().interval(confidence)
                        if last - first <= 4:  # Only small rows repeat.
                            known[key] = found
                    ends[i] = found
                    bar.update(1)
        return ends

    def probabilities(self) -> Smoothed:
        """The smoothed probabilities: sparse means of the seen cells, and one mean a row for its
        empty cells. `seen.toarray()`, with its zeros replaced by `empty`, is the dense matrix."""
        from scipy.sparse import csr_array

        summaries = self._summaries
        counts = self._rows.to_csr()
        lengths = np.diff(counts.indptr)
        if not np.array_equal(lengths, summaries.seen):
            raise ValueError("the matrix has changed since it was fitted")
        means = np.repeat(summaries.base, lengths)
        means += counts.data
        means *= np.repeat(summaries.per_count, lengths)
        means += np.repeat(summaries.per_cell, lengths)
        seen = csr_array((means, counts.indices.copy(), counts.indptr.copy()), shape=counts.shape)
        return Smoothed(seen, summaries.unseen_mass / np.maximum(float(self.m) - summaries.seen, 1))

    def __repr__(self) -> str:
        return f"<RowFits: {len(self):,} rows of m = {report.number(self.m)} cells>"

    def __str__(self) -> str:
        return f"{self!r}\n{self.to_frame()}"

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=12, escape=True)
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{table}"
