"""The gamma and inverse gamma models."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._core.models import scaled_trigamma_excess, stirling_remainder
from .._elementary import exp_excess
from .._typing import FloatArray, IntArray
from ..distributions import EXP, Affine, Distribution, Quadrature, Transformed, log_marginal
from ..distributions.base import Values
from .data import as_sample, choose_prior, require_spread
from .laws import SINH, missing_moments, scaled_exp
from .result import Draws, ModelPosterior, log_density_at


def gamma(x: ArrayLike, prior: str = "overall") -> "GammaPosterior":
    """The posterior of a gamma distribution's shape `alpha` and mean `mu`.

    Parameters
    ----------
    x : array_like
        Positive values, at least two of them distinct.
    prior : {"overall"}
        sqrt(trigamma(alpha) - 1/alpha) / mu, the reference prior for either parameter.

    Returns
    -------
    GammaPosterior
        With `alpha`, `mu`, and the derived `log_mu`. The mean of `mu` is always infinite.
    """
    values = as_sample(x, "x", 2, positive=True)
    require_spread(values, "x")
    return GammaPosterior(values, prior)


def inverse_gamma(x: ArrayLike, prior: str = "overall") -> "InverseGammaPosterior":
    """The posterior of an inverse gamma distribution: that of `gamma` for 1/x.

    Parameters
    ----------
    x : array_like
        Positive values, at least two of them distinct.
    prior : {"overall"}

    Returns
    -------
    InverseGammaPosterior
        With `alpha`, `mu`, which is the mean of 1/X, and the derived `log_mu`.
    """
    values = as_sample(x, "x", 2, positive=True)
    require_spread(values, "x")
    reciprocals = 1 / values
    require_spread(reciprocals, "1/x")
    return InverseGammaPosterior(reciprocals, prior)


def _log_mean_ratio(x: FloatArray, mean: float) -> float:
    """The log of the arithmetic over the geometric mean."""
    logs = np.log(x)
    ratio = math.log(mean) - float(logs.mean())
    if ratio > 0.01:
        return ratio
    # Close values: sum positive terms, and remove the effect of the mean's rounding.
    relative = (x - mean) / mean
    with np.errstate(divide="ignore"):
        logs = np.where(relative > -0.5, np.log1p(relative), logs - math.log(mean))
    return float(exp_excess(logs).mean() - relative.mean() ** 2 / 2)


def _remainder(z: FloatArray, log_z: FloatArray) -> FloatArray:
    """Stirling's remainder for log gamma(z). It goes as -log(z) / 2 where z underflows."""
    return stirling_remainder(np.maximum(z, 1e-300)) - np.minimum(log_z - math.log(1e-300), 0) / 2


def _likeliest_shape(ratio: ArrayLike) -> FloatArray:
    """Solves log(alpha) - digamma(alpha) = ratio to 1.5 %."""
    ratio = np.asarray(ratio)
    root = np.hypot(ratio - 3, np.sqrt(24 * ratio))
    with np.errstate(all="ignore"):
        return np.asarray(
            np.where(ratio < 3, (3 - ratio + root) / (12 * ratio), 2 / (ratio - 3 + root))
        )


class GammaPosterior(ModelPosterior):
    """The result of `gamma`."""

    model = "gamma"
    quantities = ("alpha", "mu")
    derived = ("log_mu",)

    def __init__(self, x: FloatArray, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = len(x)
        self._mean = float(x.mean())
        self._ratio = _log_mean_ratio(x, self._mean)
        self._shape = float(_likeliest_shape(self._ratio))

    def log_prior(self, alpha: ArrayLike, mu: ArrayLike) -> Values:
        """The log prior density of (alpha, mu), up to a constant."""
        return log_density_at(
            lambda alpha, mu: (
                np.log(scaled_trigamma_excess(alpha)) / 2 - np.log(alpha) - np.log(mu)
            ),
            (alpha, 0, math.inf),
            (mu, 0, math.inf),
        )

    def _log_joint(self, u: FloatArray, ratio: FloatArray | float) -> FloatArray:
        """The log density of u = log(alpha / its guess) and log mu, which enters by `ratio`."""
        alpha = self._shape * np.exp(u)
        remainder = _remainder(alpha, u + math.log(self._shape))
        log_prior = np.log(scaled_trigamma_excess(alpha)) / 2
        return np.asarray(log_prior + self.n * (u / 2 - remainder - ratio * alpha))

    @cached_property
    def _log_shape(self) -> Quadrature:
        total = self.n * self._shape

        def log_density(u: FloatArray) -> FloatArray:
            remainder = _remainder(total * np.exp(u), u + math.log(total))
            return np.asarray(self._log_joint(u, self._ratio) - u / 2 + remainder)

        return Quadrature(log_density, scale=math.sqrt(2 / self.n))

    @cached_property
    def _log_relative_mean(self) -> Quadrature:
        """The law of log(mu / mean of x), whose upper tail falls only as a power."""
        width = 1 / math.sqrt(self.n * self._shape)

        def log_density(u: FloatArray) -> FloatArray:
            ratio = self._ratio + exp_excess(-width * np.sinh(u))

            def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
                return self._log_joint(v, ratio[row])

            centre = np.log(_likeliest_shape(ratio) / self._shape)
            return log_marginal(log_joint, centre, math.sqrt(2 / self.n)) + SINH.log_derivative(u)

        moments = missing_moments(self.n - 1)
        transform = SINH.then(Affine(0.0, width))
        return Quadrature(log_density, transform, mean=moments.get("mean"), std=moments.get("std"))

    def _marginal(self, name: str) -> Distribution:
        if name == "alpha":
            return self._log_shape.transformed(scaled_exp(self._shape))
        log_mu = Affine(math.log(self._mean))
        if name == "log_mu":
            return Transformed(self._log_relative_mean, log_mu)
        # Where the law is wide, mu / mean can overflow although mu does not.
        wide = self.n * self._shape < 100
        transform = log_mu.then(EXP) if wide else scaled_exp(self._mean)
        return Transformed(self._log_relative_mean, transform, mean=math.inf, std=math.inf)

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        alpha = self._shape * np.exp(self._log_shape.rvs(size, rng))
        total = self.n * alpha
        # Gamma(a) = Gamma(a + 1) U**(1/a), whose log cannot underflow.
        relative = np.log(total / rng.standard_gamma(total + 1))
        relative += rng.standard_exponential(size) / total
        log_mu = math.log(self._mean) + relative
        mu = np.where(relative < 700, self._mean * np.exp(relative), np.exp(log_mu))
        return {"alpha": alpha, "mu": mu, "log_mu": log_mu}


class InverseGammaPosterior(GammaPosterior):
    """The result of `inverse_gamma`."""

    model = "inverse_gamma"
