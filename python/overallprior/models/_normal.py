"""The normal model, under the priors (2 sigma**2 + mu**2)**-a1 sigma**-a2.

With s**2 the centred sum of squares and dof = n + 2 a1 + a2 - 2, the posterior is that of
sigma = s / chi(dof) and mu = mean + sigma Z / sqrt(n), reweighted by (2 + phi**2)**-a1.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, IntArray
from ..distributions import Distribution, Quadrature, log_marginal
from ..distributions.base import Values
from .data import as_sample, centre, choose_prior, length, require_spread
from .laws import SINH, location_law, log_chi, scale_law
from .result import Draws, ModelPosterior, log_density_at
from .special import log_cosh

_EXPONENTS = {
    "overall": (0.0, 1),
    "jeffreys": (0.0, 2),
    "reference": (1 / 2, 1),
    "geometric-mean": (1 / 6, 1),
}


def normal(x: ArrayLike, prior: str = "overall") -> "NormalPosterior":
    """The posterior of a normal mean `mu`, deviation `sigma` and their ratio `phi` = mu / sigma.

    Parameters
    ----------
    x : array_like
        At least two distinct values.
    prior : {"overall", "jeffreys", "reference", "geometric-mean"}
        1/sigma; 1/sigma**2; the reference prior for phi; or the geometric mean of the three
        quantities' reference priors.

    Returns
    -------
    NormalPosterior
        With `mu`, `sigma` and `phi`.
    """
    values = as_sample(x, "x", 2)
    require_spread(values, "x")
    return NormalPosterior(values, prior)


class NormalPosterior(ModelPosterior):
    """The result of `normal`."""

    model = "normal"
    quantities = ("mu", "sigma", "phi")

    def __init__(self, x: FloatArray, prior: str) -> None:
        self.prior = choose_prior(prior, _EXPONENTS)
        self.n = len(x)
        self._a1, self._a2 = _EXPONENTS[prior]
        self._dof = self.n + 2 * self._a1 + self._a2 - 2
        self._mean, deviations = centre(x)
        self._root = length(deviations)
        self._ratio = self._mean / self._root
        self._stretch = math.hypot(1, math.sqrt(self.n) * self._ratio)  # sqrt(sum of x**2) / s

    def log_prior(self, mu: ArrayLike, sigma: ArrayLike) -> Values:
        """The log prior density of (mu, sigma), up to a constant."""

        def formula(mu: FloatArray, sigma: FloatArray) -> FloatArray:
            log_norm = np.log(np.hypot(math.sqrt(2) * sigma, mu))
            return np.asarray(-2 * self._a1 * log_norm - self._a2 * np.log(sigma))

        return log_density_at(formula, (mu, -math.inf, math.inf), (sigma, 0, math.inf))

    def _log_weight(self, phi: FloatArray) -> FloatArray:
        return np.asarray(-self._a1 * np.log(2 + phi * phi))

    def _marginal(self, name: str) -> Distribution:
        if name == "sigma":
            return scale_law(self._root, self._dof, self._log_sigma if self._a1 else None)
        if name == "mu":
            unit = self._root / math.sqrt(self.n)
            log_density = self._log_mu if self._a1 else None
            return location_law(self._mean, unit, self._dof, log_density, symmetric=not self._a1)
        guess = self._ratio * math.sqrt(self._dof)
        width = math.sqrt(1 / self.n + self._ratio**2 / 2)
        scale = width / math.hypot(1, guess)
        return Quadrature(self._log_phi, SINH, centre=math.asinh(guess), scale=scale)

    def _log_sigma(self, u: FloatArray) -> FloatArray:
        phi = self._ratio * math.sqrt(self._dof) * np.exp(-u)

        def log_joint(z: FloatArray, row: IntArray) -> FloatArray:
            return self._log_weight(phi[row] + z / math.sqrt(self.n)) - z * z / 2

        return log_chi(-u, self._dof) + log_marginal(log_joint, np.zeros(len(u)), 1.0)

    def _log_mu(self, u: FloatArray) -> FloatArray:
        dof = self._dof + 1
        phi = math.sqrt(dof) * (self._ratio / np.cosh(u) + np.tanh(u) / math.sqrt(self.n))

        def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
            return self._log_weight(phi[row] * np.exp(v)) + log_chi(v, dof)

        weight = log_marginal(log_joint, np.zeros(len(u)), 1 / math.sqrt(dof))
        return weight - self._dof * log_cosh(u)

    def _conditional_mode(self, phi: FloatArray) -> FloatArray:
        """Given phi, y = sqrt(sum of x**2) / sigma has this mode on the log scale.

        The density of v = log(y / mode) is exp(-dof (e - v) - (mode e)**2 / 2), e = expm1(v).
        """
        z = self.n * self._ratio / self._stretch * phi
        larger = (np.abs(z) + np.hypot(z, 2 * math.sqrt(self._dof))) / 2
        return np.asarray(np.where(z > 0, larger, self._dof / larger))

    def _log_phi(self, u: FloatArray) -> FloatArray:
        phi, dof = np.sinh(u), self._dof
        mode = self._conditional_mode(phi)
        chi = mode / self._stretch
        # Two forms of phi - mean / sigma at the mode; each cancels where the other does not.
        if self.n * self._ratio**2 > 1:
            residual = (chi - dof / chi) / (self.n * self._ratio)
        else:
            residual = phi - self._ratio * chi
        height = log_chi(np.log(chi / math.sqrt(dof)), dof) - self.n * residual**2 / 2

        def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
            excess = np.expm1(v)
            return np.asarray(dof * (v - excess) - np.square(mode[row] * excess) / 2)

        width = log_marginal(log_joint, 0.0, 1 / np.hypot(mode, math.sqrt(dof)))
        return np.asarray(height + width + self._log_weight(phi) + log_cosh(u))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        if self._a1:
            phi = self["phi"].rvs(size, rng)
            sigma = self._root * (self._stretch / self._draw_given(phi, rng))
            return {"mu": phi * sigma, "sigma": sigma, "phi": phi}
        sigma = self._root / np.sqrt(rng.chisquare(self._dof, size))
        mu = self._mean + sigma * rng.standard_normal(size) / math.sqrt(self.n)
        return {"mu": mu, "sigma": sigma, "phi": mu / sigma}

    def _draw_given(self, phi: FloatArray, rng: "np.random.Generator") -> FloatArray:
        """Draws y, whose density is a gamma's times a normal's, by proposing from the narrower."""
        dof = self._dof
        modes = self._conditional_mode(phi)
        draws = np.empty_like(phi)
        pending = np.arange(len(phi))
        while len(pending):
            mode, count = modes[pending], len(pending)
            from_gamma = mode * mode < dof
            y = np.where(
                from_gamma,
                mode * rng.standard_gamma(dof, count) / dof,
                mode + rng.standard_normal(count),
            )
            relative = y / mode * (dof / (dof - 1))
            log_gamma = (dof - 1) * (np.log(relative) - relative + 1)
            log_acceptance = np.where(from_gamma, -np.square(y - mode) / 2, log_gamma)
            kept = log_acceptance > -rng.standard_exponential(count)
            draws[pending[kept]] = y[kept]
            pending = pending[~kept]
        return draws
