"""Poisson counts under a gamma prior."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from .._elementary import exp_excess
from .._typing import FloatArray
from ..kernels import gamma_kl
from . import inputs as valid
from .family import Boundary, Family, Verdict, require_posterior
from .posterior import Posterior, gamma_law, single
from .special import (
    digamma_gap,
    gamma_divergences,
    stirling,
)


def _log_gamma_of_log(shape: Any, mean: Any) -> Any:
    """Log density at log `mean` of log X, X ~ Gamma(shape, 1), in Loader's saddle-point form."""
    return stirling(shape) - shape * exp_excess(np.log(mean / shape))


def _log_poisson(x: Any, mean: Any) -> Any:
    positive = np.maximum(x, 1)
    with np.errstate(divide="ignore"):
        return np.where(x > 0, _log_gamma_of_log(positive, mean) - np.log(positive), -mean)


def _log_evidence(x: FloatArray, shape: Any, rate: float) -> float:
    """Σ over rows of x of the log marginal under Gamma(shape, rate), by Chib's identity."""
    total = shape + x.sum(axis=1)
    mean = total / (rate + x.shape[1])
    ratio = _log_gamma_of_log(shape, rate * mean) - stirling(total)
    return float(_log_poisson(x, mean[:, None]).sum() + ratio.sum())


class Poisson(Family):
    """x ~ Poisson(λ), λ ~ Gamma(a + g·shape, g·rate). The boundary prior is λ^(a-1).

    Parameters
    ----------
    x : array_like
        The counts.
    a, shape, rate : float
        The defaults give Gamma(g, g). For a power prior, `shape` and `rate` are the total and
        the number of the historical counts.
    """

    def __init__(self, x: ArrayLike, a: float = 0, shape: float = 1, rate: float = 1) -> None:
        self.x = valid.array("x", x, valid.WHOLE)
        self.a = valid.number("a", a, valid.NONNEGATIVE)
        self.shape = valid.number("shape", shape, valid.NONNEGATIVE)
        self.rate = valid.number("rate", rate, valid.POSITIVE)
        if self.a + self.shape == 0:
            raise ValueError("a and shape are both 0, so no prior on the path is proper")
        self.n, self._total = len(self.x), float(self.x.sum())

    def _prior(self, g: float) -> tuple[float, float]:
        return self.a + valid.strength(g) * self.shape, g * self.rate

    def _parameters(self, g: float) -> tuple[float, float]:
        shape, rate = self._prior(require_posterior(self, g))
        return shape + self._total, rate + self.n

    def boundary(self) -> Boundary:
        if self.a + self._total > 0:
            return Boundary(Verdict.PERMISSIBLE, "a + Σx > 0, so the posterior is a proper gamma")
        return Boundary(
            Verdict.DEGENERATE, "every count is 0 and a = 0, so the posterior collapses onto λ = 0"
        )

    def divergences(self, g: float) -> tuple[float, float]:
        g, shape = valid.strength(g), self.a + self._total
        if shape == 0:
            return math.inf, math.inf
        return gamma_divergences(shape, self.n, g * self.shape, g * self.rate)

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        (shape, rate), x = self._prior(g), valid.select(self.x, rows)
        if (total := shape + x.sum()) == 0:
            return math.inf
        mean = total / (rate + len(x))
        at_mean = _log_poisson(x, mean).sum() + shape * math.log(mean) - rate * mean
        return float(at_mean - stirling(total))

    def log_k(self, g: float) -> float:
        shape, rate = self._prior(g)
        return float(shape * math.log(rate) - gammaln(shape)) if g else -math.inf

    def deviance(self, g: float) -> tuple[float, float, float]:
        shape, rate = self._parameters(g)
        gap = float(digamma_gap(shape))
        p_d = -2 * self.n * shape / rate * math.expm1(-gap)
        d_hat = -2 * _log_poisson(self.x, shape / rate).sum() + 2 * self._total * gap - p_d
        return float(d_hat), p_d, 2 * self.n / rate - p_d

    def log_predictive(self, g: float, y: float, mixture: str = "m") -> float:
        (shape, rate), y = self._parameters(g), valid.number("y", y, valid.WHOLE)
        if valid.is_m_mixture(mixture):
            return _log_evidence(np.array([[y]]), shape, rate)
        gap = float(digamma_gap(shape))
        return float(_log_poisson(y, shape / rate) - y * gap - shape / rate * math.expm1(-gap))

    def log_marginal(self, g: float, first: int | None = None) -> float:
        shape, rate = self._prior(g)
        return _log_evidence(self.x[None, :first], shape, rate) if g else -math.inf

    def mlc1(self, g: float, split: int) -> float:
        shape, rate = self._prior(g)
        if (shape := shape + self.x[:split].sum()) == 0:
            return math.inf
        later = self.x[None, split:]
        return -2 * _log_evidence(later, shape, rate + split) if later.size else 0.0

    def pbf(self, g: float) -> float:
        return -2 * _log_evidence(self.x[None], *self._parameters(g))

    def cvc(self, g: float) -> float:
        shape, rate = self._prior(require_posterior(self, g))
        shapes, rate = shape + (self._total - self.x), rate + (self.n - 1)
        if rate == 0 or shapes.min() == 0:
            return math.inf
        return -2 * _log_evidence(self.x[:, None], shapes, rate)

    def info(self, g: float) -> float:
        return float(gamma_kl(*self._parameters(g), *self._prior(g))) if g else math.inf

    def max_log_likelihood(self) -> float:
        return float(_log_poisson(self.x, self._total / self.n).sum())

    def describe_prior(self, g: float) -> str:
        return "λ ~ Gamma({:.3g}, {:.3g})".format(*self._prior(g))

    def posterior(self, g: float) -> Posterior:
        """The posterior of "lambda"."""
        return single("lambda", gamma_law(*self._parameters(g)))
