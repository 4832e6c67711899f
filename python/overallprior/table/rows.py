"""`fit_rows`: one posterior for each row of a matrix."""

import html
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from .._progress import progress
from .._typing import FloatArray
from ..counts import CountRows
from ..counts.checks import is_instance
from ..distributions import LOGISTIC
from ..distributions.base import equal_tails
from . import report
from .dask_rows import DaskRows
from .entropy import Entropy
from .mixture import Mixture
from .posterior import Posterior, _fit
from .priors import Prior, parse_prior
from .row_means import Common, RowMeans, pool, row_means

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array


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
    rows = (DaskRows if is_instance(matrix, "dask.array", "Array") else CountRows)(matrix, m)
    common = pool(rows.tallies(), float(rows.m), chosen) if shared and len(rows) else None
    if isinstance(rows, DaskRows):
        return RowFits(rows, chosen, common, RowMeans(*rows.means(chosen, common)))
    with progress(len(rows), "Fitting", "row") as bar:
        means = row_means(rows.tallies(), float(rows.m), chosen, common, bar.update)
    return RowFits(rows, chosen, common, RowMeans(*means))


class RowFits(Sequence[Posterior]):
    """The posteriors of a matrix's rows. `fit_rows` makes one.

    `rows[i]` is the posterior of row i, and `rows[label]` that of a labelled row. A whole number
    is always a position.
    """

    def __init__(
        self,
        rows: CountRows | DaskRows,
        requested: Prior,
        common: Common,
        summaries: RowMeans,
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
        if isinstance(key, list | np.ndarray):
            raise TypeError("give one row or a slice; for several, loop, or index to_frame()")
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

    def to_frame(self, *, intervals: bool = False, confidence: float = 0.95) -> "pd.DataFrame":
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
        tail, m = float(equal_tails(confidence)), float(self.m)
        with progress(len(self), "Intervals", "row") as bar:
            arguments = m, self._requested, self._common, bar.update, tail
            found = row_means(self._rows.tallies(), *arguments)
        means, (variance, *log_odds) = RowMeans(*found[:-3]), found[-3:]
        self._require_unchanged(means.n, means.seen)
        with np.errstate(all="ignore"):
            unseen = LOGISTIC.forward(np.array(log_odds))
        ends = np.column_stack([*unseen, *Entropy(means.entropy, variance, m).interval(confidence)])

        # The rest need their full laws. Rows alike in all their moments are done once.
        rest = np.flatnonzero(np.isnan(ends).any(axis=1) | (means.seen <= 1))
        _, firsts, kinds = np.unique(found[:-2, rest], True, True, axis=1)
        with progress(len(firsts), "Small rows", "row") as bar:
            for i in rest[firsts]:
                post = self[i]
                ends[i] = post.unseen_mass.interval(confidence) + post.entropy().interval(
                    confidence
                )
                bar.update(1)
        ends[rest] = ends[rest[firsts]][kinds.ravel()]
        return ends

    def _require_unchanged(self, n: FloatArray, seen: FloatArray) -> None:
        if not np.array_equal([n, seen], [self._summaries.n, self._summaries.seen]):
            raise ValueError("the matrix has changed since it was fitted")

    def probabilities(self) -> Smoothed:
        """The smoothed probabilities: sparse means of the seen cells, and one mean a row for its
        empty cells. `seen.toarray()`, with its zeros replaced by `empty`, is the dense matrix."""
        from scipy.sparse import csr_array

        summaries = self._summaries
        counts = self._rows.to_csr()
        lengths = np.diff(counts.indptr)
        self._require_unchanged(counts.sum(axis=1), lengths)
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
