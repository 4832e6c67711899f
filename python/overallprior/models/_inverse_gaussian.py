"""The inverse Gaussian model."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._elementary import exp_excess
from .._typing import FloatArray
from ..distributions import Affine, Distribution, Quadrature, Transformed
from ..distributions.base import Values
from .data import as_sample, choose_prior, require_spread
from .laws import missing_moments, scaled_exp
from .result import Draws, ModelPosterior, log_density_at


def inverse_gaussian(x: ArrayLike, prior: str = "overall") -> "InverseGaussianPosterior":
    """The posterior of an inverse Gaussian distribution with shape `alpha` and mean 1/`psi`.

    Parameters
    ----------
    x : array_like
        Positive values, at least two of them distinct.
    prior : {"overall"}
        1 / (alpha sqrt(psi)), the reference prior for either parameter.

    Returns
    -------
    InverseGaussianPosterior
        With `alpha`, `psi` and `mean`. The posterior mean of `mean` is always infinite.
    """
    values = as_sample(x, "x", 2, positive=True)
    require_spread(values, "x")
    return InverseGaussianPosterior(values, prior)


def _log_bessel_sum(z: FloatArray) -> FloatArray:
    """log of exp(-z) (I(-1/4, z) + I(1/4, z)). SciPy gives NaN past 1e9, hence the series."""
    series = np.log1p(3 / (32 * z)) + np.log(2 / (np.pi * z)) / 2
    return np.where(z > 1e8, series, np.log(special.ive(-0.25, z) + special.ive(0.25, z)))


class InverseGaussianPosterior(ModelPosterior):
    """The result of `inverse_gaussian`."""

    model = "inverse_gaussian"
    quantities = ("alpha", "psi", "mean")

    def __init__(self, x: FloatArray, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = len(x)
        self._mean = float(x.mean())
        # mean(x) mean(1/x) - 1, as a sum of positive terms, less the effect of the mean's rounding.
        deviations = x - self._mean
        with np.errstate(over="ignore"):
            relative = deviations / self._mean
            deviations /= x
            self._spread = float(relative @ deviations / self.n - relative.mean() ** 2)
        if not self._spread < 1e250:
            raise ValueError(f"x runs from {x.min()} to {x.max()}: over 250 orders of magnitude")

    def log_prior(self, alpha: ArrayLike, psi: ArrayLike) -> Values:
        """The log prior density of (alpha, psi), up to a constant."""
        return log_density_at(
            lambda alpha, psi: -np.log(alpha) - np.log(psi) / 2,
            (alpha, 0, math.inf),
            (psi, 0, math.inf),
        )

    @cached_property
    def _log_psi(self) -> Quadrature:
        """The law of log(psi * mean of x)."""
        root = math.sqrt(self._spread)
        width = root / math.sqrt(self.n)
        return Quadrature(
            lambda u: u / 2 - self.n / 2 * np.log1p(np.square(np.expm1(u) / root)),
            centre=math.log1p(width),
            scale=min(width, 1.0),
        )

    def _marginal(self, name: str) -> Distribution:
        if name == "psi":
            std = missing_moments(self.n - 0.5).get("std")
            return Transformed(self._log_psi, scaled_exp(1 / self._mean), std=std)
        if name == "mean":
            reciprocal = Affine(0.0, -1.0).then(scaled_exp(self._mean))
            return Transformed(self._log_psi, reciprocal, mean=math.inf, std=math.inf)

        def log_density(u: FloatArray) -> FloatArray:
            z = self.n / (4 * self._spread) * np.exp(u)
            return np.asarray(_log_bessel_sum(z) - self.n / 2 * exp_excess(u))

        transform = scaled_exp(self._mean / self._spread)
        return Quadrature(log_density, transform, scale=math.sqrt(2 / self.n))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        u = self._log_psi.rvs(size, rng)
        squares = self.n * (np.square(np.expm1(u)) + self._spread)
        alpha = self._mean * rng.chisquare(self.n, size) / squares
        mean = self._mean * np.exp(-u)
        return {"alpha": alpha, "psi": 1 / mean, "mean": mean}
