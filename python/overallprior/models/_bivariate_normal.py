"""The bivariate normal model: its input, priors and draws."""

import math
import numbers
import sys
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._typing import FloatArray
from ..distributions import Distribution
from ..distributions.base import Values
from .bivariate_marginals import Coordinate, correlation_law
from .data import as_sample, centre, choose_prior, length, require_spread
from .laws import draw_until
from .result import Draws, ModelPosterior, log_density_at

# Sigma's Bartlett factor has chi variates with n minus these degrees of freedom.
_LOST_DOF = {
    "overall": (1, 2),
    "right-haar": (1, 2),
    "right-haar-2": (1, 2),
    "arithmetic-mean": (1, 2),
    "independence-jeffreys": (2, 1),
    "jeffreys": (1, 0),
}


def bivariate_normal(
    x1: ArrayLike, x2: ArrayLike, prior: str = "overall", *, angle: float | None = None
) -> "BivariateNormalPosterior":
    """The posterior of a bivariate normal distribution's means, deviations and correlation.

    Parameters
    ----------
    x1, x2 : array_like
        At least three pairs, not all on a line.
    prior : str
        "overall", 1 / (sigma1 sigma2 (1 - rho**2)); "right-haar", 1 / (sigma1**2 (1 - rho**2));
        "right-haar-2", the same with sigma2; "arithmetic-mean" of those two;
        "independence-jeffreys"; or "jeffreys".
    angle : float, optional
        With "right-haar", takes that prior for the data rotated by this many radians: sigma1 is
        replaced by the deviation of x1 cos(angle) - x2 sin(angle).

    Returns
    -------
    BivariateNormalPosterior
        With `mu1`, `mu2`, `sigma1`, `sigma2` and `rho`.
    """
    first, second = as_sample(x1, "x1", 3), as_sample(x2, "x2", 3)
    if len(first) != len(second):
        raise ValueError(f"x1 and x2 must have the same length, not {len(first)} and {len(second)}")
    require_spread(first, "x1")
    require_spread(second, "x2")
    return BivariateNormalPosterior(first, second, prior, angle)


def _direction(prior: str, angle: float | None) -> tuple[float, float]:
    """The cosine and sine that define a right Haar prior."""
    if angle is None:
        return (0.0, 1.0) if prior == "right-haar-2" else (1.0, 0.0)
    if prior != "right-haar":
        raise ValueError(f"angle applies to prior='right-haar', not to {prior!r}")
    if not isinstance(angle, numbers.Real) or not math.isfinite(angle):
        raise ValueError(f"angle must be a finite number of radians, not {angle!r}")
    # The float nearest a right angle means a right angle.
    rounding = abs(angle) * sys.float_info.epsilon
    cos, sin = math.cos(angle), math.sin(angle)
    return cos if abs(cos) > rounding else 0.0, sin if abs(sin) > rounding else 0.0


class BivariateNormalPosterior(ModelPosterior):
    """The result of `bivariate_normal`. It works in units that make each sum of squares 1."""

    model = "bivariate_normal"
    quantities = ("mu1", "mu2", "sigma1", "sigma2", "rho")

    def __init__(self, x1: FloatArray, x2: FloatArray, prior: str, angle: float | None) -> None:
        self.prior = choose_prior(prior, _LOST_DOF)
        self._direction = _direction(prior, angle)
        self.n = len(x1)
        (mean1, first), (mean2, second) = centre(x1), centre(x2)
        root1, root2 = length(first), length(second)
        self._means, self._roots = (mean1, mean2), (root1, root2)
        first /= root1
        second /= root2
        self._r = float(first @ second)
        first *= self._r
        second -= first
        self._residual = length(second)  # sqrt(1 - r**2), with its digits when r is near 1
        offsets = math.sqrt(self.n) * (abs(mean1) / root1 + abs(mean2) / root2)
        if self._residual <= sys.float_info.epsilon * (offsets + 8 + math.sqrt(self.n)):
            raise ValueError(
                "the points (x1, x2) lie on a line, to within rounding, so the posterior is "
                "improper: it needs a sample correlation with |r| < 1"
            )
        cos, sin = self._direction[0] * root1, self._direction[1] * root2
        self._cos, self._sin = cos / math.hypot(cos, sin), sin / math.hypot(cos, sin)
        # The arithmetic mean's posterior weights on its two right Haar priors.
        self._haar_weights = [(root / math.hypot(root1, root2)) ** 2 for root in (root2, root1)]

    def log_prior(
        self, mu1: ArrayLike, mu2: ArrayLike, sigma1: ArrayLike, sigma2: ArrayLike, rho: ArrayLike
    ) -> Values:
        """The log prior density of the five parameters, up to a constant."""

        def formula(*point: FloatArray) -> FloatArray:
            sigma1, sigma2, rho = point[2:]
            log1, log2, unexplained = np.log(sigma1), np.log(sigma2), np.log1p(-rho) + np.log1p(rho)
            if self.prior == "overall":
                scales = -log1 - log2
            elif self.prior == "independence-jeffreys":
                scales = -log1 - log2 - unexplained / 2
            elif self.prior == "jeffreys":
                scales = -2 * (log1 + log2) - unexplained
            elif self.prior == "arithmetic-mean":
                scales = np.logaddexp(-2 * log1, -2 * log2)
            else:
                along, across = self._direction[0] * sigma1, self._direction[1] * sigma2
                spread = np.hypot(along - rho * across, across * np.exp(unexplained / 2))
                scales = -2 * np.log(spread)
            return np.asarray(scales - unexplained)

        means = ((mu, -math.inf, math.inf) for mu in (mu1, mu2))
        deviations = ((sigma, 0, math.inf) for sigma in (sigma1, sigma2))
        return log_density_at(formula, *means, *deviations, (rho, -1, 1))

    @property
    def _basis(self) -> FloatArray:
        """Takes the rotated first coordinate and its residual, each of length 1, to (x1, x2)."""
        cos, sin, r, residual = self._cos, self._sin, self._r, self._residual
        rows = np.array([[cos - sin * r, sin * residual], [cos * r - sin, cos * residual]])
        return np.asarray(rows / math.hypot(*rows[0]))

    def _marginal(self, name: str) -> Distribution:
        if name == "rho":
            return correlation_law(
                self.prior, self.n, self._r, self._residual, self._cos, self._sin
            )
        axis = int(name[-1]) - 1
        if self.prior == "overall":
            coordinate = Coordinate(self.n - 1, self._residual**2, overall=True)
        elif self.prior == "arithmetic-mean":
            weights = (self._haar_weights[axis], self._haar_weights[1 - axis])
            coordinate = Coordinate(self.n - 1, self._residual**2, weights)
        elif self.prior.startswith("right-haar"):
            coordinate = Coordinate(self.n - 1, self._basis[axis, 1] ** 2)
        else:
            coordinate = Coordinate(self.n - _LOST_DOF[self.prior][0])
        if name.startswith("sigma"):
            return coordinate.deviation(self._roots[axis])
        return coordinate.mean(self._means[axis], self._roots[axis] / math.sqrt(self.n))

    def _draw_factors(self, size: int, rng: "np.random.Generator") -> FloatArray:
        """Matrices F, of shape (2, 2, size), with Sigma = F F'."""
        first, second = (
            1 / np.sqrt(rng.chisquare(self.n - lost, size)) for lost in _LOST_DOF[self.prior]
        )
        slope = rng.standard_normal(size) * first * second
        along, across = self._basis.T[:, :, None]
        return np.stack([along * first + across * slope, across * second], axis=1)

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        def propose(count: int) -> tuple[FloatArray, NDArray[np.bool]]:
            """The geometric mean of the right Haar priors, as a thinning of their average."""
            factors = self._draw_factors(count, rng)
            first, second = np.einsum("ijk,ijk->ik", factors, factors)
            return factors, rng.random(count) * (first + second) < 2 * np.sqrt(first * second)

        overall = self.prior == "overall"
        factors = draw_until(size, propose) if overall else self._draw_factors(size, rng)
        if overall or self.prior == "arithmetic-mean":
            swapped = rng.random(size) < (0.5 if overall else self._haar_weights[1])
            factors = np.where(swapped, factors[::-1], factors)
        sigma = np.sqrt(np.einsum("ijk,ijk->ik", factors, factors))
        rho = np.einsum("jk,jk->k", *factors) / (sigma[0] * sigma[1])
        errors = np.einsum("ijk,jk->ik", factors, rng.standard_normal((2, size)))
        draws = {"rho": np.clip(rho, -1, 1)}
        for axis, (mean, root) in enumerate(zip(self._means, self._roots, strict=True)):
            draws[f"mu{axis + 1}"] = mean + root / math.sqrt(self.n) * errors[axis]
            draws[f"sigma{axis + 1}"] = root * sigma[axis]
        return draws
