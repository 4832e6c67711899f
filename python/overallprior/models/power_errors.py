"""Location-scale models whose errors have the log density -(rate |z|)**power on each side of 0.

The likelihood is sigma**-n exp(-loss(mu) / sigma**power), so sigma integrates out in closed form,
and one table of the loss serves every sigma.
"""

from functools import cached_property

import numpy as np
from scipy import special

from .._typing import FloatArray, IntArray
from ..distributions import log_marginal
from .any_errors import LocationScalePosterior
from .errors import Errors


class PowerPosterior(LocationScalePosterior):
    """The result of `location_scale` for normal and exponential-power errors."""

    def __init__(self, x: FloatArray, errors: Errors, prior: str) -> None:
        assert errors.power_form
        self._power, self._below, self._above = errors.power_form
        super().__init__(x, errors, prior)

    def _log_loss(self, mu: FloatArray) -> FloatArray:
        def part(mu: FloatArray) -> FloatArray:
            gaps = self._y - mu[:, None]
            sizes = np.maximum(self._above * gaps, -self._below * gaps)
            largest = sizes[:, [0, -1]].max(axis=1)
            sizes /= largest[:, None]
            total = sizes**self._power @ self._repeats
            return np.asarray(self._power * np.log(largest) + np.log(total))

        return self._in_parts(part, mu)

    def _log_mu(self, u: FloatArray) -> FloatArray:
        return -self.n / self._power * self._log_loss(np.sinh(u))

    @cached_property
    def _bulk(self) -> tuple[float, float]:
        """The centre and width of mu."""
        lower, centre, upper = np.sinh(self._location.ppf([0.16, 0.5, 0.84]))
        return centre, (upper - lower) / 2

    def _log_sigma(self, u: FloatArray) -> FloatArray:
        def log_joint(mu: FloatArray, row: IntArray) -> FloatArray:
            # Rows start from the same panels and halve them alike, so few are distinct.
            ends = mu[:, 0] + 1j * mu[:, -1]
            _, first, same = np.unique(ends, return_index=True, return_inverse=True)
            log_loss = self._log_loss(mu[first].ravel()).reshape(len(first), -1)
            return np.asarray(-np.exp(log_loss[same] - self._power * u[row]))

        centre, width = self._bulk
        kinks = np.sinh(self._corners) if self._errors.kinks else ()
        return log_marginal(log_joint, np.full(len(u), centre), width, breaks=kinks) - self.n * u

    def _draw_log_sigma(self, u: FloatArray, rng: "np.random.Generator") -> FloatArray:
        # Gamma(a) = Gamma(a + 1) U**(1/a), whose log cannot underflow.
        shape = self.n / self._power
        log_gamma = np.log(rng.standard_gamma(shape + 1, len(u)))
        log_gamma -= rng.standard_exponential(len(u)) / shape
        return (self._log_loss(np.sinh(u)) - log_gamma) / self._power


class LaplacePosterior(PowerPosterior):
    """The result of `location_scale` for Laplace errors, symmetric or not.

    The loss is linear between observations, so mu integrates out in closed form too.
    """

    def __init__(self, x: FloatArray, errors: Errors, prior: str) -> None:
        super().__init__(x, errors, prior)
        below, above = self._below, self._above
        passed = np.append(0, np.cumsum(self._repeats))
        self._slopes = below * passed - above * (self.n - passed)
        # Summed outward from its minimum, the loss beyond the least one keeps its digits.
        self._best = best = int(np.argmax(self._slopes >= 0)) - 1
        steps = np.abs(self._slopes[1:-1]) * np.diff(self._y)
        self._excess = np.concatenate(
            [steps[:best][::-1].cumsum()[::-1], [0], steps[best:].cumsum()]
        )
        gaps = self._y - self._y[best]
        self._least = float(np.maximum(above * gaps, -below * gaps) @ self._repeats)

    def _log_relative_loss(self, mu: FloatArray) -> FloatArray:
        segment = np.searchsorted(self._y, mu)
        nearer = np.where(segment > self._best, segment - 1, segment)
        excess = self._excess[nearer] + self._slopes[segment] * (mu - self._y[nearer])
        return np.asarray(np.log1p(excess / self._least))

    def _log_loss(self, mu: FloatArray) -> FloatArray:
        return np.asarray(np.log(self._least) + self._log_relative_loss(mu))

    def _log_mu(self, u: FloatArray) -> FloatArray:
        return -self.n * self._log_relative_loss(np.sinh(u))

    def _log_sigma(self, u: FloatArray) -> FloatArray:
        precision, excess = np.exp(-u)[:, None], self._excess
        lowest = np.minimum(excess[:-1], excess[1:])
        used = lowest * precision.min() < 750
        heights = np.exp(-precision * lowest[used])
        heights *= special.exprel(-precision * np.abs(np.diff(excess)[used]))
        between = heights @ np.diff(self._y)[used]
        beyond = np.exp(-precision * excess[[0, -1]]) / precision @ (1 / abs(self._slopes[[0, -1]]))
        return np.asarray(np.log(between + beyond) - self._least * np.expm1(-u) - self.n * u)
