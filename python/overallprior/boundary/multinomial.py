"""Categorical draws under a Dirichlet prior, with like cells taken together."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from .._elementary import exp_excess
from .._limits import require_memory
from .._typing import FloatArray, IntArray
from ..counts import Counts
from ..distributions import BetaMixture, Distribution
from ..kernels import gamma_kl
from . import inputs as valid
from .family import Boundary, Family, Verdict, require_posterior
from .posterior import Posterior, Vector
from .special import digamma_gap, log_sum, path_divergences, stirling, trigamma_gap


class _Groups:
    """Cells of equal weight and counts. `columns` has a row for each group, `sizes` its cells."""

    def __init__(self, sizes: FloatArray, *columns: Any) -> None:
        table = np.stack(np.broadcast_arrays(*columns)).astype(float)[:, sizes > 0]
        order = np.lexsort(table)
        table = table[:, order]
        starts = np.flatnonzero(np.r_[True, np.diff(table).any(axis=0)])
        self.sizes, self.columns = (
            np.add.reduceat(sizes[sizes > 0][order], starts),
            table[:, starts],
        )

    def rest(self, alpha: FloatArray) -> FloatArray:
        """The sum of alpha over all other cells, found without subtracting a dominant one."""
        top = np.argmax(alpha)
        rest: FloatArray = self.sizes @ alpha - alpha
        rest[top] = (self.sizes - (np.arange(len(alpha)) == top)) @ alpha
        return rest

    def log_shares(self, alpha: FloatArray) -> FloatArray:
        return -np.logaddexp(0, self._log(self.rest(alpha)) - self._log(alpha))

    @staticmethod
    def _log(values: FloatArray) -> FloatArray:
        with np.errstate(divide="ignore"):
            return np.log(values)

    def log_evidence(self, alpha: FloatArray, counts: FloatArray) -> float:
        """log B(alpha + counts) - log B(alpha), by Chib's identity at the posterior mean."""
        if alpha.min() == 0:
            return -math.inf
        sizes, total, n = self.sizes, self.sizes @ alpha, self.sizes @ counts
        moves = np.log1p(counts / alpha) - np.log1p(n / total)
        cells = counts * self.log_shares(alpha + counts) - alpha * exp_excess(moves)
        cells += stirling(alpha) - stirling(alpha + counts)
        return float(sizes @ cells + (stirling(total + n) - stirling(total)))

    def divergence(self, alpha: FloatArray, other: FloatArray) -> float:
        """KL between Dirichlets: that of independent gammas, less that of their sum."""
        total, other_total = self.sizes @ alpha, self.sizes @ other
        parts = self.sizes @ gamma_kl(alpha, total, other, other_total)
        return float(parts - gamma_kl(total, total, other_total, other_total))


class Multinomial(Family):
    """Categorical draws, p ~ Dirichlet(a + g·m). The boundary prior is Haldane's if a = 0.

    Parameters
    ----------
    x : array_like or Counts
        The category, from 0, of each draw. The draws of a Counts are taken in the order of its
        cells, which matters only to `mlc1` and `mlc2`.
    a : float
        The boundary prior's parameter in each cell.
    m : array_like
        A weight for each cell; for a power prior, the historical counts. With a Counts it may be
        one weight for all, by default 1 / cells, and the cost does not depend on their number.
    """

    def __init__(self, x: ArrayLike | Counts, a: float = 0, m: ArrayLike | None = None) -> None:
        self.a = valid.number("a", a, valid.NONNEGATIVE)
        self._draws: Any = None
        if isinstance(x, Counts):
            if x.m == math.inf or x.n == 0:
                raise ValueError(f"x needs a finite number of cells and some draws, not {x!r}")
            self.cells = int(x.m)
            m = 1 / x.m if m is None else m
        elif m is None or np.ndim(m) == 0:
            raise ValueError(
                f"m is {m!r}, but must list a weight for each cell, to show the empty ones; "
                "or give x as a Counts"
            )
        self.m = valid.array("m", m, valid.NONNEGATIVE if self.a else valid.POSITIVE, (0, 1))
        if not isinstance(x, Counts):
            if self.m.size < 2:
                raise ValueError("m has one weight; there must be at least two cells")
            self.cells = self.m.size
            self._draws = valid.indices("x", x, self.cells)
            x = Counts(np.bincount(self._draws, minlength=self.cells))
        self.counts, self.n = x, x.n
        if self.m.ndim:
            valid.each("m", self.m, self.cells)
            if not x.has_keys:
                raise ValueError(
                    "m must be one weight for all: counts from frequencies have no keys"
                )
            self._groups = self._grouped(x.seen_counts())
        else:
            sizes = np.r_[x.multiplicities, float(self.cells - x.seen)]
            self._groups = _Groups(sizes, self.m, np.r_[x.distinct, 0])
        self._weights, self._counts = self._groups.columns

    def _spread(self, seen: Any) -> FloatArray:
        """Values of the seen cells, placed among all cells."""
        require_memory(8 * self.cells, f"a vector of {self.cells:.3g} cells")
        result = np.zeros(self.cells)
        result[self.counts.seen_positions()] = seen
        return result

    def _grouped(self, *seen: Any) -> _Groups:
        if self.m.ndim:
            return _Groups(np.ones(self.cells), self.m, *map(self._spread, seen))
        sizes = np.r_[np.ones(self.counts.seen), float(self.cells - self.counts.seen)]
        return _Groups(sizes, self.m, *(np.r_[column, 0] for column in seen))

    def _tally(self, rows: IntArray) -> Any:
        """The count in each seen cell among some rows."""
        if self._draws is not None:
            return np.bincount(self._draws[rows], minlength=self.cells)[
                self.counts.seen_positions()
            ]
        ends = self.counts.seen_counts().cumsum()
        return np.bincount(np.searchsorted(ends, rows, "right"), minlength=len(ends))

    def _split(self, first: int) -> _Groups:
        """Groups whose columns are the weight, the count among the first draws, and the count."""
        if self._draws is not None:
            return self._grouped(self._tally(np.arange(first)), self.counts.seen_counts())
        # Runs of cells with one count: each cell alone, unless only frequencies are known.
        count, cells = self.counts.distinct, self.counts.multiplicities
        if self.counts.has_keys:
            count, cells = self.counts.seen_counts(), np.ones(self.counts.seen, np.int64)
        totals = count * cells
        taken = np.clip(first - (totals.cumsum() - totals), 0, totals)
        if self.m.ndim:
            return self._grouped(taken, count)
        full, part = np.divmod(taken, count)
        sizes = np.r_[
            full, part > 0, cells - full - (part > 0), float(self.cells - self.counts.seen)
        ]
        return _Groups(sizes, self.m, np.r_[count, part, 0 * count, 0], np.r_[np.tile(count, 3), 0])

    def _prior(self, g: float, groups: _Groups | None = None) -> FloatArray:
        return np.asarray(self.a + valid.strength(g) * (groups or self._groups).columns[0])

    def _alpha(self, g: float) -> FloatArray:
        return np.asarray(self._prior(require_posterior(self, g)) + self._counts)

    def boundary(self) -> Boundary:
        if self.a > 0 or self.counts.seen == self.cells:
            why = "a > 0" if self.a else "no cell is empty"
            return Boundary(Verdict.PERMISSIBLE, f"{why}, so the posterior is a proper Dirichlet")
        return Boundary(
            Verdict.DEGENERATE,
            f"a = 0 with {self.cells - self.counts.seen:.15g} of {self.cells:.15g} cells empty, "
            "so the posterior collapses onto probability 0 for them",
        )

    def divergences(self, g: float) -> tuple[float, float]:
        groups, step = self._groups, valid.strength(g) * self._weights
        if not self.boundary().proper:
            return math.inf, math.inf
        alpha = self._alpha(0)
        if (step / alpha).max() > 0.5:
            return groups.divergence(alpha + step, alpha), groups.divergence(alpha, alpha + step)

        def variance(s: FloatArray) -> Any:
            cells = alpha + s[:, None] * step
            total = cells @ groups.sizes
            rates, rate = step / cells, groups.sizes @ step / total
            parts = cells * (rates - rate[:, None]) ** 2 + rates**2 * trigamma_gap(cells)
            return parts @ groups.sizes - rate**2 * trigamma_gap(total)

        return path_divergences(variance)

    def _log_beta(self, g: float, groups: _Groups, counts: Any) -> float:
        alpha = self._prior(g, groups) + counts
        if alpha.min() == 0:
            return math.inf
        return float(groups.sizes @ gammaln(alpha) - gammaln(groups.sizes @ alpha))

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        groups = self._groups
        if rows is not None:
            groups = self._grouped(self._tally(valid.indices("rows", rows, self.n)))
        return self._log_beta(g, groups, groups.columns[1])

    def log_k(self, g: float) -> float:
        return -self._log_beta(g, self._groups, 0)

    def log_marginal(self, g: float, first: int | None = None) -> float:
        groups = self._groups if first is None else self._split(first)
        return groups.log_evidence(self._prior(g, groups), groups.columns[1])

    def mlc1(self, g: float, split: int) -> float:
        groups = self._split(split)
        _, first, whole = groups.columns
        return -2 * groups.log_evidence(self._prior(g, groups) + first, whole - first)

    def pbf(self, g: float) -> float:
        return -2 * self._groups.log_evidence(self._alpha(g), self._counts)

    def cvc(self, g: float) -> float:
        seen, rest = self._counts > 0, self._groups.rest(self._alpha(g))
        left = (self._prior(g) + (self._counts - 1))[seen]
        if left.min() == 0:
            return math.inf
        return float(2 * (self._groups.sizes * self._counts)[seen] @ np.log1p(rest[seen] / left))

    def info(self, g: float) -> float:
        prior = self._prior(g)
        return self._groups.divergence(self._alpha(g), prior) if prior.min() else math.inf

    def _geometric(self, alpha: FloatArray) -> tuple[FloatArray, float]:
        """ψ(α) - log Σα, and the log of the sum of its exponentials."""
        sizes, shares, gaps = self._groups.sizes, self._groups.log_shares(alpha), digamma_gap(alpha)
        lost = (sizes * alpha) @ np.expm1(-gaps) / (sizes @ alpha)
        total = np.log1p(lost) if lost > -0.5 else log_sum(shares - gaps + np.log(sizes))
        return shares - gaps, float(total)

    def deviance(self, g: float) -> tuple[float, float, float]:
        alpha, sizes = self._alpha(g), self._groups.sizes
        (logs, log_total), total = self._geometric(alpha), float(sizes @ alpha)
        p_d = -2 * self.n * float(log_total + digamma_gap(total))
        d_hat = -2 * float((sizes * self._counts) @ (logs - log_total))
        return d_hat, p_d, 2 * self.n * ((self.cells - 1) / total) - p_d

    def _group_at(self, cell: int) -> int:
        count = self.counts.seen_counts()[self.counts.seen_positions() == cell].sum()
        weight = self.m[cell] if self.m.ndim else self.m
        return int(np.argmax((self._counts == count) & (self._weights == weight)))

    def _group_of(self, key: Any) -> int:
        if self.m.ndim:
            return self._group_at(int(valid.indices("y", key, self.cells, (0,))))
        try:
            matches = self._counts == (0 if key is None else self.counts.count_of(key))
        except KeyError:
            raise KeyError(f"no cell is listed as {key!r}; None stands for an empty one") from None
        if not matches.any():
            raise KeyError("None stands for an empty cell, but no cell is empty")
        return int(np.argmax(matches))

    def log_predictive(self, g: float, y: Any, mixture: str = "m") -> float:
        """Log probability of category y.

        If m is one weight, y is a key of the Counts, or None for an empty cell; else an index.
        """
        group = self._group_of(y)
        if valid.is_m_mixture(mixture):
            return float(self._groups.log_shares(self._alpha(g))[group])
        logs, log_total = self._geometric(self._alpha(g))
        return float(logs[group] - log_total)

    def max_log_likelihood(self) -> float:
        seen = self._counts > 0
        shares = self._groups.log_shares(self._counts)[seen]
        return float((self._groups.sizes * self._counts)[seen] @ shares)

    def describe_prior(self, g: float) -> str:
        low, high = self._prior(g).min(), self._prior(g).max()
        values = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
        return f"p ~ Dirichlet({values} in each of {self.cells:.15g} cells)"

    def posterior(self, g: float) -> Posterior:
        """The posterior of "p", a `Vector` indexed by flat position or by any other key."""
        alpha = self._alpha(g)
        rest = self._groups.rest(alpha)

        def dense() -> FloatArray:
            return self.a + g * self.m + self._spread(self.counts.seen_counts())

        def law(group: int) -> Distribution:
            return BetaMixture.single(alpha[group], rest[group])

        p = Vector(
            self.cells,
            lambda: dense() / (self._groups.sizes @ alpha),
            lambda cell: law(self._group_at(cell)),
            lambda key: law(self._group_of(key)),
        )
        return Posterior(lambda size, rng: {"p": rng.dirichlet(dense(), size)}, p=p)
