"""The marginal posteriors of the bivariate normal model, each a single integral."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._typing import FloatArray, IntArray
from ..distributions import TANH, Affine, Quadrature, log_marginal
from .laws import location_law, log_chi, scale_law
from .special import log_cosh


@dataclass(frozen=True)
class Coordinate:
    """One coordinate's posterior: sigma**2 = S (1 + share * t) / chi**2(dof), with t random.

    Each prior is the independence Jeffreys prior times a power of a quadratic form in Sigma's
    Bartlett factor. Writing that power as a Laplace integral over t makes the rest Gaussian, and
    leaves t with the density (1 + t)**(-n/2) under a right Haar prior, where `share` is the part
    of the coordinate's sum of squares that the prior's direction does not explain. The overall
    prior gives (t (1 + share t))**(-1/2) (1 + t)**(-dof/2), with share = 1 - r**2.

    `weights` are the probabilities that t is 0 and that it has this density.
    """

    dof: int
    share: float = 0.0
    weights: tuple[float, float] = (0.0, 1.0)
    overall: bool = False

    @property
    def _tail_index(self) -> float:
        return self.dof - 1 if self.share and not self.overall else self.dof

    def deviation(self, root: float) -> Quadrature:
        """The law of sigma, where `root` is the square root of S."""

        def log_density(u: FloatArray) -> FloatArray:
            return self._mix(lambda stretch, row: log_chi(stretch - u[row], self.dof), u)

        return scale_law(root, self.dof, log_density if self.share else None, self._tail_index)

    def mean(self, centre: float, unit: float) -> Quadrature:
        """The law of mu = centre + sigma Z / sqrt(n), where `unit` is sqrt(S / n)."""

        def log_density(u: FloatArray) -> FloatArray:
            distance, inverse = np.unique(np.abs(u), return_inverse=True)
            student = np.sinh(distance)

            def log_kernel(stretch: FloatArray, row: IntArray) -> FloatArray:
                squares = np.square(student[row] * np.exp(-stretch))
                return np.asarray(-stretch - (self.dof + 1) / 2 * np.log1p(squares))

            return self._mix(log_kernel, distance)[inverse] + log_cosh(u)

        mixed = log_density if self.share else None
        return location_law(centre, unit, self.dof, mixed, self._tail_index)

    def _mix(
        self, log_kernel: Callable[[FloatArray, IntArray], FloatArray], reach: FloatArray
    ) -> FloatArray:
        """Averages a kernel over stretch = log(1 + share t) / 2; it peaks near stretch = reach."""

        def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
            t = np.exp(v)
            stretch = np.log1p(self.share * t) / 2
            if self.overall:
                return log_kernel(stretch, row) + v / 2 - stretch - self.dof / 2 * np.log1p(t)
            return log_kernel(stretch, row) + v - (self.dof + 1) / 2 * np.log1p(t)

        usual = math.log(2 / self.dof)
        peak = np.log(np.expm1(2 * np.clip(reach, 0, 300))) - math.log(self.share)
        peak = np.where(reach * math.sqrt(self.dof) > 2, peak, usual)
        mixed = log_marginal(log_joint, np.full(len(reach), usual), 2.0, breaks=peak[:, None])
        fixed = log_kernel(np.zeros(len(reach)), np.arange(len(reach)))
        log_fixed, log_mixed = np.log(self.weights)
        log_mixed += math.log((self.dof - 1) / 2)  # normalises the right Haar density of t
        return np.asarray(np.logaddexp(log_fixed + fixed, log_mixed + mixed))


def correlation_law(
    prior: str, n: int, r: float, residual: float, cos: float, sin: float
) -> Quadrature:
    """The law of rho, by u = atanh(rho) - atanh(r); `residual` is sqrt(1 - r**2).

    The product sigma1 sigma2 integrates out in closed form, which leaves an integral over
    v = log(sigma2 / sigma1). A right Haar prior has the direction (cos, sin).
    """
    power = n if prior == "jeffreys" else n - 1
    fisher = math.asinh(r / residual)
    # The two unrotated right Haar priors differ only in the sign of v.
    tilt = float(prior != "overall" and not prior.endswith("jeffreys"))

    def log_density(u: FloatArray) -> FloatArray:
        z = fisher + u
        gap = np.exp(log_cosh(u) - log_cosh(z)) * residual  # 1 - rho r
        width = np.sqrt(gap / power)

        def log_likelihood(v: FloatArray, row: IntArray) -> FloatArray:
            return np.asarray(-power * np.log1p(2 * np.square(np.sinh(v / 2)) / gap[row]))

        if cos and sin:
            integral = _rotated_integral(log_likelihood, width, z, cos, sin)
        else:
            integral = log_marginal(lambda v, row: log_likelihood(v, row) + tilt * v, 0.0, width)
        return integral - power * log_cosh(u) + prior.endswith("jeffreys") * log_cosh(z)

    return Quadrature(log_density, Affine(fisher).then(TANH), scale=1 / math.sqrt(n))


def _rotated_integral(
    log_likelihood: Callable[[FloatArray, IntArray], FloatArray],
    width: FloatArray,
    z: FloatArray,
    cos: float,
    sin: float,
) -> FloatArray:
    """Integrates the likelihood against 1 / (cosh(v - spike) -+ rho), the rotated prior.

    The spike narrows without limit as |rho| nears 1, so each half of the line is integrated
    about its own peak. The likelihood is even in v, which lets the spike be taken positive.
    """
    spike = abs(math.log(abs(cos)) - math.log(abs(sin)))
    log_floor = math.log(2) - np.logaddexp(0, 2 * z if (cos > 0) == (sin > 0) else -2 * z)

    def log_joint(v: FloatArray, offset: FloatArray, row: IntArray) -> FloatArray:
        log_rise = np.abs(offset) + 2 * np.log(-np.expm1(-np.abs(offset))) - math.log(2)
        return np.asarray(log_likelihood(v, row) - np.logaddexp(log_rise, log_floor[row]))

    narrowest = np.clip(np.exp(log_floor / 2), 1e-300, width)
    near = log_marginal(
        lambda v, row: log_joint(v, v - spike, row),
        0.0,
        np.clip(spike, narrowest, width),
        (-math.inf, spike / 2),
    )
    far = log_marginal(
        lambda offset, row: log_joint(spike + offset, offset, row),
        0.0,
        narrowest,
        (-spike / 2, math.inf),
        np.stack([-width, width], axis=1),
    )
    return np.asarray(np.logaddexp(near, far))
