"""Location-scale models with any continuous error distribution.

Each marginal integrates the other parameter out, on data standardised to about unit spread.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._typing import FloatArray, IntArray
from ..distributions import Affine, Distribution, Quadrature, Transformed, log_marginal
from ..distributions.base import Values
from ..distributions.marginal import LogJoint, Slices
from .data import as_sample, choose_prior, require_spread
from .errors import Errors
from .laws import SINH, missing_moments, scaled_exp
from .result import Draws, ModelPosterior, log_density_at

_MOST_ANCHORS = 12
# Sigma's density counts as 0 this many e-folds down, where following it would take minutes.
_DEEPEST = 1e4
_BLOCK = 2**16  # errors evaluated in one call
_MOST_GAPS = 2**20  # distances from a point to an observation, held at once


def location_scale(x: ArrayLike, errors: Any, prior: str = "overall") -> "LocationScalePosterior":
    """The posterior of `mu` and `sigma` where x = mu + sigma * error.

    Parameters
    ----------
    x : array_like
        At least two distinct values.
    errors : continuous scipy.stats distribution
        The law of the errors, such as ``stats.cauchy``, ``stats.t(4)`` or ``stats.Logistic()``.
    prior : {"overall"}
        1/sigma, the reference prior for either parameter.

    Returns
    -------
    LocationScalePosterior
        With `mu` and `sigma`.
    """
    values = as_sample(x, "x", 2)
    require_spread(values, "x")
    law = Errors(errors)
    return (LaplacePosterior if law.laplace_rates else LocationScalePosterior)(values, law, prior)


class LocationScalePosterior(ModelPosterior):
    """The result of `location_scale`."""

    model = "location_scale"
    quantities = ("mu", "sigma")

    def __init__(self, x: FloatArray, errors: Errors, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = len(x)
        self._errors = errors
        values, self._repeats = np.unique(x, return_counts=True)
        errors.require_proper(values, self._repeats)
        self._values = values
        self._relative_width = 1 / math.sqrt(self.n)
        lower, self._middle, upper = self._order_statistics(np.array([0.25, 0.5, 0.75])).tolist()
        self._unit = self._guess_sigma((upper - lower or float(np.ptp(values))) / errors.spread)
        self._y = (values - self._middle) / self._unit
        self._anchors = self._find_anchors()

    def _order_statistics(self, levels: FloatArray) -> FloatArray:
        return self._values[np.searchsorted(np.cumsum(self._repeats), levels * self.n)]

    def _guess_sigma(self, least: float) -> float:
        """Raises a guess from the quartiles to where the errors' tails can explain the outliers."""
        gaps = self._values[None] - self._middle
        most = math.log(np.ptp(gaps) / self._errors.spread) + 3
        logs = np.arange(math.log(least), most, 0.25)[:, None]
        with np.errstate(all="ignore"):
            rows = np.zeros(logs.shape, dtype=int)
            fit = self._log_likelihood(gaps, rows, np.exp(-logs), -self._errors.median)
        return math.exp(logs.flat[np.where(fit < np.inf, fit - self.n * logs, -np.inf).argmax()])

    def _find_anchors(self) -> IntArray:
        """The observations about which mu may gather in a spike when sigma is small.

        In a small sample any may. In a large one, only the median and tight clusters away from it.
        """
        if len(self._values) <= _MOST_ANCHORS:
            return np.arange(len(self._values))
        points = self._order_statistics(np.linspace(0, 1, 2 * _MOST_ANCHORS + 1))
        anchors = [self._middle]
        for point, width in zip(points[1:-1], points[2:] - points[:-2], strict=True):
            if min(abs(point - anchor) for anchor in anchors) > 10 * width:
                anchors.append(point)
        return np.searchsorted(self._values, np.sort(anchors))

    def log_prior(self, mu: ArrayLike, sigma: ArrayLike) -> Values:
        """The log prior density of (mu, sigma), up to a constant."""
        return log_density_at(
            lambda _, sigma: -np.log(sigma), (mu, -math.inf, math.inf), (sigma, 0, math.inf)
        )

    def _log_likelihood(
        self, gaps: FloatArray, row: IntArray, factor: ArrayLike, shift: ArrayLike
    ) -> FloatArray:
        """The sum of the errors' log densities at gaps[row] * factor - shift."""
        rows, factors, shifts = np.broadcast_arrays(row, factor, shift)
        result = np.empty(rows.shape)
        step = 1 + _BLOCK // (gaps.shape[1] * rows.shape[1])
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            z = gaps[row[part]] * factors[part, :, None] - shifts[part, :, None]
            result[part] = self._errors.logpdf(z) @ self._repeats
        return result

    def _in_parts(self, function: Callable[[FloatArray], FloatArray], u: FloatArray) -> FloatArray:
        """Applies a function that needs memory for every pair of a point and an observation."""
        parts = 1 + len(u) * max(len(self._y), 1024) // _MOST_GAPS
        results = [function(part) for part in np.array_split(u, parts) if len(part)]
        return np.concatenate([np.empty(0), *results])

    def _log_sigma(self, u: FloatArray) -> FloatArray:
        """Integrates over d = (mu - anchor) / sigma, in the stretch of line nearest each anchor."""
        errors, anchors = self._errors, self._values[self._anchors]
        edges = np.concatenate([[-np.inf], np.diff(anchors) / 2, [np.inf]]) / self._unit
        gaps = (self._values - anchors[:, None]) / self._unit
        anchor = np.tile(np.arange(len(anchors)), len(u))
        precision = np.repeat(np.exp(-u), len(anchors))
        below = np.where(anchor == 0, edges[0], -edges[anchor])
        low = np.maximum(below * precision, gaps[anchor, -1] * precision - errors.support[1])
        high = np.minimum(
            edges[anchor + 1] * precision, gaps[anchor, 0] * precision - errors.support[0]
        )

        def log_joint(d: FloatArray, row: IntArray) -> FloatArray:
            return self._log_likelihood(gaps, anchor[row], precision[row], d)

        width = errors.spread * self._relative_width
        kinks = [gaps[anchor] * precision[:, None] - kink for kink in errors.kinks]
        breaks = np.hstack([np.empty((len(anchor), 0)), *kinks])
        breaks = np.clip(breaks, -errors.median - 20 * width, -errors.median + 20 * width)
        cells = log_marginal(log_joint, -errors.median, width, (low, high), breaks)
        return np.asarray(np.logaddexp.reduce(cells.reshape(len(u), -1), axis=1) + (1 - self.n) * u)

    @cached_property
    def _positions(self) -> FloatArray:
        """The observations on the scale u of mu's quadrature: mu = middle + unit * sinh(u)."""
        return np.asarray(np.arcsinh(self._y))

    @property
    def _corners(self) -> FloatArray:
        """Where the density of mu may have a kink or a pole."""
        return self._positions if 0 in self._errors.kinks else self._positions[self._anchors]

    def _given_mu(
        self, u: FloatArray
    ) -> tuple[LogJoint, FloatArray, float, tuple[FloatArray, FloatArray], FloatArray]:
        """The joint density in log sigma, with its centre, scale, range and breaks."""
        errors = self._errors
        half = (self._positions - u[:, None]) / 2
        gaps = 2 * np.cosh(u[:, None] + half) * np.sinh(half)  # y - mu, exact beside each y

        def log_joint(v: FloatArray, row: IntArray) -> FloatArray:
            return self._log_likelihood(gaps, row, np.exp(-v), 0.0) - self.n * v

        low, high = errors.log_scale_range(gaps[:, 0], gaps[:, -1])
        typical = math.hypot(errors.median, errors.spread / 2)
        centre = np.log(np.hypot(errors.spread / 2, np.sinh(u)) / typical)
        kinks = [np.log(gaps / kink) for kink in errors.kinks if kink]
        nearest = np.log(np.abs(gaps[:, self._anchors]).min(axis=1, keepdims=True) / typical)
        breaks = np.hstack([*kinks, nearest if len(self._anchors) > 1 else centre[:, None]])
        breaks = np.where(np.isfinite(breaks), breaks, centre[:, None])
        return log_joint, centre, self._relative_width, (low, high), breaks

    def _log_mu(self, u: FloatArray) -> FloatArray:
        return log_marginal(*self._given_mu(u))

    def _draw_log_sigma(self, u: FloatArray, rng: "np.random.Generator") -> FloatArray:
        return self._in_parts(lambda u: Slices(*self._given_mu(u), tolerance=1e-5).draw(rng), u)

    @cached_property
    def _location(self) -> Quadrature:
        errors, positions = self._errors, self._positions
        lower, upper = errors.support
        centre = -errors.median
        return Quadrature(
            lambda u: self._in_parts(self._log_mu, u) + SINH.log_derivative(u),
            centre=math.asinh(centre),
            scale=self._relative_width * math.hypot(errors.spread, centre) / math.hypot(1, centre),
            bounds=(
                positions[-1] if upper <= 0 else -math.inf,
                positions[0] if lower >= 0 else math.inf,
            ),
            breaks=self._corners,
        )

    def _marginal(self, name: str) -> Distribution:
        errors = self._errors
        tail_index = errors.posterior_tail_index(self.n)
        if name == "mu":
            lower, upper = errors.support
            absent = -math.inf if lower >= 0 else math.inf if upper <= 0 else math.nan
            transform = SINH.then(Affine(self._middle, self._unit))
            return Transformed(self._location, transform, **missing_moments(tail_index, absent))
        least = np.log((self._y[-1] - self._y[0]) / (errors.support[1] - errors.support[0]))
        centre = float(np.logaddexp(0, least))
        floor = self._log_sigma(np.array([centre]))[0] - _DEEPEST

        def log_density(u: FloatArray) -> FloatArray:
            values = self._in_parts(self._log_sigma, u)
            return np.where(values < floor, -np.inf, values)

        law = Quadrature(
            log_density, centre=centre, scale=self._relative_width, bounds=(least, math.inf)
        )
        return Transformed(law, scaled_exp(self._unit), **missing_moments(tail_index))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        u = self._location.rvs(size, rng)
        sigma = self._unit * np.exp(self._draw_log_sigma(u, rng))
        return {"mu": self._middle + self._unit * np.sinh(u), "sigma": sigma}


class LaplacePosterior(LocationScalePosterior):
    """The result of `location_scale` for Laplace errors, symmetric or not.

    The likelihood is sigma**-n exp(-loss(mu) / sigma), and the loss is linear between observations.
    Closed forms then spare the quadrature a kink at each of them.
    """

    def __init__(self, x: FloatArray, errors: Errors, prior: str) -> None:
        super().__init__(x, errors, prior)
        assert errors.laplace_rates
        below, above = errors.laplace_rates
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

    def _excess_loss(self, u: FloatArray) -> FloatArray:
        mu = np.sinh(u)
        segment = np.searchsorted(self._y, mu)
        nearer = np.where(segment > self._best, segment - 1, segment)
        return np.asarray(self._excess[nearer] + self._slopes[segment] * (mu - self._y[nearer]))

    @property
    def _corners(self) -> FloatArray:
        return np.asarray(self._positions[self.n * np.log1p(self._excess / self._least) < 100])

    def _log_mu(self, u: FloatArray) -> FloatArray:
        return np.asarray(-self.n * np.log1p(self._excess_loss(u) / self._least))

    def _log_sigma(self, u: FloatArray) -> FloatArray:
        precision, excess = np.exp(-u)[:, None], self._excess
        heights = np.exp(-precision * np.minimum(excess[:-1], excess[1:]))
        between = heights * special.exprel(-precision * np.abs(np.diff(excess))) @ np.diff(self._y)
        beyond = np.exp(-precision * excess[[0, -1]]) / precision @ (1 / abs(self._slopes[[0, -1]]))
        return np.asarray(np.log(between + beyond) - self._least * np.expm1(-u) - self.n * u)

    def _draw_log_sigma(self, u: FloatArray, rng: "np.random.Generator") -> FloatArray:
        return np.log((self._least + self._excess_loss(u)) / rng.standard_gamma(self.n, len(u)))
