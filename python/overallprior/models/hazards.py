"""Models whose parameters are conditional probabilities, each with a Beta(1/2, 1/2) prior."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import whole_number
from .._typing import FloatArray, IntArray
from ..counts import Counts, as_counts
from ..distributions import BetaMixture, Distribution
from ..distributions.base import Values, plain
from .beta_product import beta_product, log_moments, mean_and_std
from .data import choose_prior, every_count
from .result import Draws, ModelPosterior, log_density_at
from .stacked import Stacked


def bivariate_binomial(
    n: int, r: int, s: int, prior: str = "overall"
) -> "BivariateBinomialPosterior":
    """The posterior for r ~ Binomial(n, theta1) followed by s ~ Binomial(r, theta2).

    Parameters
    ----------
    n, r, s : int
        The trials, the first stage's successes, and the second stage's: 0 <= s <= r <= n.
    prior : {"overall"}
        Independent Beta(1/2, 1/2), the reference prior for either parameter.

    Returns
    -------
    BivariateBinomialPosterior
        With `theta1`, `theta2`, and their derived `product`.
    """
    n, r, s = whole_number(n, "n"), whole_number(r, "r"), whole_number(s, "s")
    if not s <= r <= n:
        raise ValueError(f"n={n}, r={r}, s={s} is outside the support, which needs s <= r <= n")
    return BivariateBinomialPosterior(n, r, s, prior)


def ordered_multinomial(counts: Any, prior: str = "overall") -> "OrderedMultinomialPosterior":
    """The posterior of the probabilities of ordered cells, such as grades or survival times.

    Parameters
    ----------
    counts : array_like, mapping, Series or Counts
        The count in every cell, in order. The prior mean of cell j is 2**-j, so reversing the
        cells changes the answer.
    prior : {"overall"}
        Independent Beta(1/2, 1/2) on the hazards, the reference prior for any of them.

    Returns
    -------
    OrderedMultinomialPosterior
        With the vectors `theta`, the m probabilities, and `xi`, the m - 1 hazards
        theta[j] / sum(theta[j:]).
    """
    table = as_counts(counts, None if isinstance(counts, Counts) else "listed")
    if not table.has_keys or len(table.shape) != 1:
        raise ValueError("counts must list the cells in order along one axis")
    return OrderedMultinomialPosterior(every_count(table), prior)


def _log_jeffreys(p: FloatArray) -> FloatArray:
    return np.asarray(-(np.log(p) + np.log1p(-p)) / 2 - math.log(math.pi))


def _law_of_product(a: FloatArray, b: FloatArray) -> Distribution:
    return beta_product(a, b) if len(a) > 1 else BetaMixture.single(a[0], b[0])


class BivariateBinomialPosterior(ModelPosterior):
    """The result of `bivariate_binomial`."""

    model = "bivariate_binomial"
    quantities = ("theta1", "theta2")
    derived = ("product",)

    def __init__(self, n: int, r: int, s: int, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = n
        self._a, self._b = np.array([[r, s], [n - r, r - s]]) + 0.5

    def log_prior(self, theta1: ArrayLike, theta2: ArrayLike) -> Values:
        """The log prior density of (theta1, theta2)."""
        return log_density_at(
            lambda first, second: _log_jeffreys(first) + _log_jeffreys(second),
            (theta1, 0, 1),
            (theta2, 0, 1),
        )

    def _marginal(self, name: str) -> Distribution:
        stages = {"theta1": [0], "theta2": [1], "product": [0, 1]}[name]
        return _law_of_product(self._a[stages], self._b[stages])

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        theta1, theta2 = (rng.beta(a, b, size) for a, b in zip(self._a, self._b, strict=True))
        return {"theta1": theta1, "theta2": theta2, "product": theta1 * theta2}


class OrderedMultinomialPosterior(ModelPosterior):
    """The result of `ordered_multinomial`."""

    model = "ordered_multinomial"
    quantities = ("theta", "xi")

    def __init__(self, counts: IntArray, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = int(counts.sum())
        # The shapes of each hazard: the count in its cell, and the count beyond it.
        self._here: FloatArray = np.add(counts[:-1], 0.5)
        self._beyond: FloatArray = np.add(self.n - np.cumsum(counts[:-1]), 0.5)

    def log_prior(self, xi: ArrayLike) -> Values:
        """The log prior density of the hazards, which lie on the last axis."""
        if np.shape(xi)[-1:] != self._here.shape:
            raise ValueError(
                f"xi must have {len(self._here)} hazards on its last axis, not {np.shape(xi)}"
            )
        return plain(log_density_at(_log_jeffreys, (xi, 0, 1)).sum(axis=-1))

    def _width(self, name: str) -> float:
        return 2 * (len(self._here) + 1)

    def _marginal(self, name: str) -> Distribution:
        here, beyond = self._here, self._beyond
        stopping = log_moments(here, beyond)
        if name == "xi":
            return Stacked(
                lambda j: _law_of_product(here[[j]], beyond[[j]]), *mean_and_std(stopping)
            )

        def probability(j: int) -> Distribution:
            """theta[j] passes each earlier cell and, unless it is the last, stops at this one."""
            return _law_of_product(
                np.append(beyond[:j], here[j : j + 1]), np.append(here[:j], beyond[j : j + 1])
            )

        moments = np.pad(stopping, ((0, 0), (0, 1)))
        moments[:, 1:] += np.cumsum(log_moments(beyond, here), axis=1)
        return Stacked(probability, *mean_and_std(moments))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        # Two gammas give 1 - xi its own digits where xi rounds to 1.
        shape = (size, len(self._here))
        xi, passing = (rng.standard_gamma(a, shape) for a in (self._here, self._beyond))
        total = xi + passing
        xi /= total
        passing /= total
        theta = np.ones((size, shape[1] + 1))
        np.cumprod(passing, axis=1, out=theta[:, 1:])
        theta[:, :-1] *= xi
        return {"theta": theta, "xi": xi}
