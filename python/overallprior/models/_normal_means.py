"""Many normal means, each observed once with a known deviation.

In units of that deviation, mu_i ~ N(0, tau2), and B = 1 / (1 + tau2) is the shrinkage. The density
of log tau2 is B**p (1 - B)**q exp(-B |x|**2 / 2), with p and q set by the prior.
"""

import math
import numbers
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._core.models import draw_means
from .._typing import FloatArray, IntArray
from ..distributions import LOGISTIC, Affine, Distribution, Quadrature, Transformed, log_marginal
from ..distributions.base import Values, plain
from .data import as_sample, choose_prior, length
from .laws import missing_moments, scaled_exp
from .result import Draws, ModelPosterior, log_density_at
from .shrunk_means import Shrinkage, ShrunkMeans, UnshrunkMeans
from .special import log_cosh

_LARGEST_NORM = 1e120  # in deviations; its square, and tau2's tail, must not overflow


def normal_means(
    x: ArrayLike, prior: str = "hierarchical", *, sigma: float = 1.0
) -> "NormalMeansPosterior":
    """The posterior of the means of independent normal observations, one for each mean.

    Parameters
    ----------
    x : array_like
        The observations.
    prior : {"hierarchical", "reference", "flat"}
        The overall prior, also named "overall": mu_i ~ N(0, tau2) with the density
        1 / (sigma**2 + tau2). Or the reference prior for the norm, |mu|**(1 - m). Or a constant,
        which is inconsistent for the norm.
    sigma : float
        The known deviation of each observation.

    Returns
    -------
    NormalMeansPosterior
        With the vector `mu`, `tau2`, `squared_norm` and the derived `shrinkage`,
        sigma**2 / (sigma**2 + tau2). A flat prior, which "reference" is for one mean, has only
        `mu` and `squared_norm`.
    """
    if not isinstance(sigma, numbers.Real) or not 1e-150 <= float(sigma) <= 1e150:
        raise ValueError(f"sigma must be a number from 1e-150 to 1e150, not {sigma!r}")
    return NormalMeansPosterior(as_sample(x, "x", 1), prior, float(sigma))


def _log_hierarchical_factor(log_squares: FloatArray, m: int) -> FloatArray:
    """The hierarchical prior times |mu|**(m - 2): the mean of 1 / (chi**2(m) + |mu|**2)."""
    offset = log_squares - math.log(m)

    def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
        return np.asarray(m / 2 * (v - np.expm1(v)) - np.logaddexp(v, offset[row]))

    return log_marginal(log_joint, np.zeros(len(offset)), math.sqrt(2 / m))


def _log_sphere_average(product: FloatArray, m: int) -> FloatArray:
    """log of the mean of exp(product (cos - 1)) over directions, up to a constant; cos = tanh v."""
    if m == 1:
        return np.log1p(np.exp(-2 * product))

    def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
        return np.asarray(-2 * product[row] / (1 + np.exp(2 * v)) - (m - 1) * log_cosh(v))

    return log_marginal(log_joint, np.arcsinh(2 * product / (m - 1)) / 2, 1 / math.sqrt(m - 1))


class NormalMeansPosterior(ModelPosterior):
    """The result of `normal_means`."""

    model = "normal_means"

    def __init__(self, x: FloatArray, prior: str, sigma: float) -> None:
        choose_prior(prior, ["hierarchical", "overall", "reference", "flat"])
        self.prior = "hierarchical" if prior == "overall" else prior
        self.n = len(x)
        self._sigma = sigma
        self._norm = length(x) / sigma
        if self._norm > _LARGEST_NORM:
            raise ValueError(
                f"the norm of x is {self._norm:g} times sigma, and the limit is {_LARGEST_NORM:g}; "
                "give the observations' deviation as sigma"
            )
        self._x = x / sigma
        self._flat = prior == "flat" or (prior == "reference" and self.n == 1)
        self.quantities = ("mu", "squared_norm") if self._flat else ("mu", "tau2", "squared_norm")
        self.derived = () if self._flat else ("shrinkage",)

    def log_prior(self, mu: ArrayLike, tau2: ArrayLike | None = None) -> Values:
        """The log prior density of mu, whose last axis holds the means, up to a constant.

        With `tau2`, it is the joint density of the two.
        """
        means = np.asarray(mu, dtype=float) / self._sigma
        if means.shape[-1:] != (self.n,):
            raise ValueError(f"mu must have {self.n} means on its last axis, not {means.shape}")
        squares = np.einsum("...i,...i->...", means, means)
        if tau2 is not None:
            self._known("tau2")

            def joint(squares: FloatArray, tau2: FloatArray) -> FloatArray:
                hyperprior = np.log(tau2) / 2 if self.prior == "reference" else np.log1p(tau2)
                return np.asarray(-(self.n * np.log(tau2) + squares / tau2) / 2 - hyperprior)

            scaled = np.divide(tau2, self._sigma**2)
            return log_density_at(joint, (squares, -1, math.inf), (scaled, 0, math.inf))
        if self._flat:
            return plain(np.zeros(squares.shape))

        def marginal(squares: FloatArray) -> FloatArray:
            if self.prior == "reference":
                return np.asarray((1 - self.n) / 2 * np.log(squares))
            # The density is finite at the origin only for one mean.
            logs = np.log(np.maximum(squares, 1e-300))
            factor = _log_hierarchical_factor(logs.ravel(), self.n).reshape(logs.shape)
            return np.where((squares == 0) & (self.n > 1), np.inf, factor + (1 - self.n / 2) * logs)

        return log_density_at(marginal, (squares, -1, math.inf))

    @cached_property
    def _shrinkage(self) -> Shrinkage:
        p, q = ((self.n - 1) / 2, 0.5) if self.prior == "reference" else (self.n / 2, 1.0)
        return Shrinkage(p, q, self._norm**2)

    def _width(self, name: str) -> float:
        return self.n if name == "mu" else 1

    def _marginal(self, name: str) -> Distribution:
        if name == "squared_norm":
            return self._squared_norm()
        if self._flat:
            return UnshrunkMeans(self._x * self._sigma, self._sigma)
        shrinkage = self._shrinkage
        if name == "mu":
            return ShrunkMeans(self._x, shrinkage, self._sigma)
        if name == "shrinkage":
            return shrinkage.law.transformed(Affine(-math.log(shrinkage.tau2), -1).then(LOGISTIC))
        transform = scaled_exp(shrinkage.tau2 * self._sigma**2)
        return Transformed(shrinkage.law, transform, **missing_moments(shrinkage.p))

    def _squared_norm(self) -> Quadrature:
        """The prior of the norm times the likelihood of |x|, by u = log(|mu| / a guess)."""
        m, kept = self.n, 1.0 if self._flat else self._shrinkage.kept
        guess = math.hypot(math.sqrt(kept * m), kept * self._norm)
        power = {"flat": m, "reference": 1, "hierarchical": 2}[self.prior]

        def log_density(u: FloatArray) -> FloatArray:
            norm = guess * np.exp(u)
            miss = guess - self._norm + guess * np.expm1(u)
            result = _log_sphere_average(norm * self._norm, m) - miss * miss / 2
            if self.prior == "hierarchical":
                result += _log_hierarchical_factor(2 * (math.log(guess) + u), m)
            return np.asarray(result + power * u)

        transform = Affine(0.0, 2.0).then(scaled_exp((guess * self._sigma) ** 2))
        scale = min(1.0, math.hypot(1, math.sqrt(m) / guess) / guess)
        return Quadrature(log_density, transform, scale=scale)

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        draws, kept = {}, np.ones(size)
        if not self._flat:
            tau2 = self._shrinkage.tau2 * np.exp(self._shrinkage.law.rvs(size, rng))
            kept = 1 / (1 + 1 / tau2)
            draws = {"tau2": tau2 * self._sigma**2, "shrinkage": 1 / (1 + tau2)}
        if "mu" in names:
            key = rng.integers(2**64, size=4, dtype=np.uint64).tolist()
            mu = draw_means(self._x, kept, self._sigma, key)
            return draws | {"mu": mu, "squared_norm": np.vecdot(mu, mu)}
        along = np.sqrt(kept) * self._norm + rng.standard_normal(size)
        across = 2 * rng.standard_gamma((self.n - 1) / 2, size)
        return draws | {"squared_norm": kept * self._sigma**2 * (along**2 + across)}
