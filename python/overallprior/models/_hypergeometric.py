"""Sampling without replacement from a finite population."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._arguments import whole_number
from .._typing import FloatArray, IntArray
from ..counts import Counts, as_counts
from ..counts.checks import CellCount
from ..distributions import Distribution
from ..distributions.base import Values, plain
from .beta_binomial import BetaBinomial
from .data import choose_prior, every_count
from .result import Draws, ModelPosterior

_MOST_CELLS_BY_DEFAULT = 10**7


def hypergeometric(
    counts: Any,
    population: int,
    prior: str = "overall",
    *,
    m: CellCount = None,
    cells: str | None = None,
) -> "HypergeometricPosterior":
    """The posterior of each cell's total in a finite population, sampled without replacement.

    Parameters
    ----------
    counts : Counts, or anything that Counts takes
        The sample.
    population : int
        The size of the population, including the sample; at most 2**53.
    prior : {"overall"}
        The Dirichlet-multinomial with 1/m on each of the m cells.
    m : int or math.inf, optional
        The number of cells, as for `Counts`.
    cells : {"all", "seen"}, optional
        Whether `totals` has an element for every cell, in C order, or one for each seen cell and
        a last for all the others together. The default is "all" for up to 1e7 cells.

    Returns
    -------
    HypergeometricPosterior
        With the vector `totals`, and the derived `unseen_total` of the cells with no count.
    """
    table = as_counts(counts, m)
    size = whole_number(population, "population")
    if size < table.n:
        raise ValueError(
            f"a sample of {table.n} is outside the support for a population of {size}: "
            "the population must be at least as large as the sample"
        )
    if cells not in (None, "all", "seen"):
        raise ValueError(f"cells must be 'all' or 'seen', not {cells!r}")
    default = "all" if table.m <= _MOST_CELLS_BY_DEFAULT else "seen"
    return HypergeometricPosterior(table, size, prior, cells or default)


class HypergeometricPosterior(ModelPosterior):
    """The result of `hypergeometric`.

    Attributes
    ----------
    counts : Counts
    population : int
    cells : {"all", "seen"}
        The layout of `totals`.
    """

    model = "hypergeometric"
    quantities = ("totals",)
    derived = ("unseen_total",)

    def __init__(self, counts: Counts, population: int, prior: str, cells: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = counts.n
        self.counts, self.population, self.cells = counts, population, cells
        m = counts.m
        self._unseen_shape = 1.0 if m == math.inf else (m - counts.seen) / m

    def log_prior(self, totals: ArrayLike) -> Values:
        """The log prior probability of single cells' totals, on the last axis; others are 0."""
        values = np.atleast_1d(np.asarray(totals, dtype=float))
        if not values.shape[-1] <= self.counts.m < math.inf:
            raise ValueError(
                f"totals of {values.shape[-1]} cells have no prior when m is {self.counts.m}"
            )
        with np.errstate(all="ignore"):
            terms = -special.betaln(values, 1 / self.counts.m) - np.log(values)
            possible = ((values >= 0) & (values % 1 == 0)).all(axis=-1)
        possible &= values.sum(axis=-1) == self.population
        return plain(np.where(possible, np.where(values > 0, terms, 0).sum(axis=-1), -np.inf))

    def given_count(self, x: ArrayLike) -> Distribution:
        """The law of the total of a cell seen x times; x may be an array."""
        levels, index = np.unique(x, return_inverse=True)
        if max((whole_number(level, "x") for level in levels.tolist()), default=0) > self.n:
            raise ValueError(f"x must be at most the sample size, {self.n}, not {levels[-1]}")
        return BetaBinomial(*self._shapes(levels), self.population - self.n, index)

    def cell(self, key: Any) -> Distribution:
        """The law of the total of the cell with this label, or else index."""
        return self.given_count(self.counts.count_of(key))

    def _shapes(self, x: IntArray) -> tuple[IntArray, FloatArray, FloatArray]:
        """Counts, with the beta shapes of a cell that holds each and of the other cells."""
        share = 1 / self.counts.m
        return x, np.add(x, share), np.add(self.n - x, 1 - share)

    def _laws(self, x: IntArray) -> BetaBinomial:
        """The laws of cells with these counts and, for a count of -1, of the unseen total."""
        levels = np.concatenate([[-1, 0], self.counts.distinct])
        seen, own, others = self._shapes(np.maximum(levels, 0))
        own[0], others[0] = self._unseen_shape, self.n + self.counts.seen / self.counts.m
        return BetaBinomial(seen, own, others, self.population - self.n, np.searchsorted(levels, x))

    def _layout(self, cells: str) -> IntArray:
        if cells == "all":
            return every_count(self.counts)
        return np.append(self.counts.seen_counts(), -1)

    def _width(self, name: str) -> float:
        every = name == "totals" and self.cells == "all"
        return 2 * (self.counts.m if every else self.counts.seen + 1)

    def _marginal(self, name: str) -> Distribution:
        return self._laws(self._layout(self.cells) if name == "totals" else np.array(-1))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        x = self._layout(self.cells if "totals" in names else "seen")
        shapes = np.where(x < 0, self._unseen_shape, x + 1 / self.counts.m)
        shares = rng.standard_gamma(shapes, (size, len(x)))
        shares /= shares.sum(axis=1, keepdims=True)
        # The multinomial gives its last cell the rounding error, so that one must be large.
        swap = [int(shapes.argmax()), len(x) - 1]
        shares[:, swap] = shares[:, swap[::-1]]
        totals = rng.multinomial(self.population - self.n, shares)
        totals[:, swap] = totals[:, swap[::-1]]
        totals += np.maximum(x, 0)
        return {"totals": totals, "unseen_total": totals.sum(axis=1, where=x <= 0)}
