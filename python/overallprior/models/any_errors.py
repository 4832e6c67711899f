"""Location-scale models with any continuous error distribution.

Each marginal integrates the other parameter out, on data standardised to about unit spread.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, IntArray
from ..distributions import Affine, Distribution, Quadrature, Transformed, log_marginal
from ..distributions.base import Values
from ..distributions.marginal import LogJoint, Slices
from .condensed import condense
from .data import choose_prior
from .errors import Errors
from .laws import SINH, LogDensity, missing_moments, scaled_exp
from .result import Draws, ModelPosterior, log_density_at

_MOST_ANCHORS = 12
_LONG_SAMPLE = 200  # distinct values, past which condensing pays
_CORNER_DEPTH = 70.0  # e-folds; kinks deeper than this are left for the quadrature to find
# Sigma's density counts as 0 this many e-folds down, where following it would take minutes.
_DEEPEST = 1e4
_LAST_RESOLVED = 9.0  # e-folds beyond the data's range
_BLOCK = 2**16  # errors evaluated in one call
_MOST_GAPS = 2**20  # distances from a point to an observation, held at once


def _continued(log_density: LogDensity, edge: float) -> LogDensity:
    """The same function up to +-edge, and beyond it a power law with two corrections."""
    fits: dict[float, Any] = {}

    def terms(d: FloatArray) -> FloatArray:
        return np.stack([np.ones(len(d)), d, np.exp(-d), np.exp(-2 * d)], axis=1)

    def continued(u: FloatArray) -> FloatArray:
        beyond = np.abs(u) > edge
        result = np.empty(len(u))
        result[~beyond] = log_density(u[~beyond])
        for side in np.unique(np.sign(u[beyond])):
            if side not in fits:
                back = np.array([0.0, -0.5, -1.0, -1.5])
                fits[side] = np.linalg.solve(terms(back), log_density(side * (edge + back)))
            far = side * u > edge
            result[far] = terms(side * u[far] - edge) @ fits[side]
        return result

    return continued


class LocationScalePosterior(ModelPosterior):
    """The result of `location_scale`."""

    model = "location_scale"
    quantities = ("mu", "sigma")

    def __init__(self, x: FloatArray, errors: Errors, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = len(x)
        self._errors = errors
        values, repeats = np.unique(x, return_counts=True)
        errors.require_proper(values, repeats)
        self._values, self._repeats = values, repeats.astype(float)
        self._relative_width = 1 / math.sqrt(self.n)
        lower, self._middle, upper = self._order_statistics(np.array([0.25, 0.5, 0.75])).tolist()
        self._unit = self._guess_sigma((upper - lower or float(np.ptp(values))) / errors.spread)
        self._y = (values - self._middle) / self._unit
        self._anchors = self._find_anchors()
        if len(values) > _LONG_SAMPLE and not errors.kinks:
            self._condense()

    def _order_statistics(self, levels: FloatArray) -> FloatArray:
        return self._values[np.searchsorted(np.cumsum(self._repeats), levels * self.n)]

    def _guess_sigma(self, least: float) -> float:
        """Raises a guess from the quartiles to where the errors' tails can explain the outliers."""
        gaps = self._values - self._middle
        most = math.log(np.ptp(gaps) / self._errors.spread) + 3
        best, best_fit = math.log(least), -math.inf
        for log_sigma in np.arange(best, most, 0.25):
            with np.errstate(all="ignore"):
                z = gaps * np.exp(-log_sigma) + self._errors.median
                fit = self._errors.logpdf(z) @ self._repeats - self.n * log_sigma
            if best_fit < fit < math.inf:
                best, best_fit = log_sigma, fit
            elif -math.inf < fit < best_fit - 1000:
                break
        return math.exp(best)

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

    def _condense(self) -> None:
        """Lets a few weighted points stand for the data, if they give the same likelihood.

        Bins widen in the tails, and narrow toward a cluster or a bound on the errors. They are
        tried with sigma down to a third of its guess, where the log density bends most in each.
        """
        errors, y = self._errors, self._y
        lower, upper = errors.support
        factors = np.minimum([[3.0], [1.7], [1.0], [0.5]], 0.999 * (upper - lower) / np.ptp(y))
        margin = 1e-4 * np.minimum(errors.spread, upper - lower - factors * np.ptp(y))
        shifts = np.clip(
            errors.median, lower + margin - factors * y[0], upper - margin - factors * y[-1]
        )
        with np.errstate(all="ignore"):
            terms = errors.logpdf(factors * y + shifts)
            exact, size = terms @ self._repeats, np.abs(terms) @ self._repeats
            position = np.arcsinh(4 * y / errors.spread)
            for place in self._anchors if len(self._anchors) > 1 else ():
                # Sigma may be as small as a cluster, which a 24th of the values then measures.
                reach = np.clip(place + np.array([-1, 1]) * (len(y) // 48), 0, len(y) - 1)
                position += np.arcsinh((y - y[place]) / np.ptp(y[reach]))
            for end, gap in ((lower, y - y[0]), (upper, y[-1] - y)):
                if math.isfinite(end):
                    position += np.log(np.maximum(gap, 1e-300)) * (1 if end == lower else -1)
        usable = np.isfinite(exact)  # SciPy's densities can underflow
        for width in (0.5, 0.25, 0.125, 0.0625):
            points, weights = condense(y, self._repeats, np.floor(position / width))
            error = errors.logpdf((factors * points + shifts)[usable]) @ weights - exact[usable]
            if usable.sum() > 1 and (np.abs(error) < 1e-9 + 1e-14 * size[usable]).all():
                self._y, self._values, self._repeats = points, self._unit * points, weights
                self._anchors = np.unique(np.abs(points - y[self._anchors, None]).argmin(axis=1))
                return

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

    def _with_far_tails(self, log_density: LogDensity) -> LogDensity:
        """Far out, a pole away from 0 has all the errors within rounding of it."""
        if not self._errors.has_offset_pole:
            return log_density
        return _continued(log_density, _LAST_RESOLVED + math.asinh(np.ptp(self._y)))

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
        if errors.pole is None:
            cells = log_marginal(log_joint, -errors.median, width, (low, high), breaks)
        else:  # a large sigma crowds every observation about the pole
            scale = np.minimum(width, precision * errors.spread)
            centre = np.clip(-errors.pole, low, high)
            breaks = np.hstack([breaks, np.full((len(anchor), 1), -errors.median)])
            cells = log_marginal(log_joint, centre, scale, (low, high), breaks)
        return np.asarray(np.logaddexp.reduce(cells.reshape(len(u), -1), axis=1) + (1 - self.n) * u)

    @cached_property
    def _positions(self) -> FloatArray:
        """The observations on the scale u of mu's quadrature: mu = middle + unit * sinh(u)."""
        return np.asarray(np.arcsinh(self._y))

    @cached_property
    def _corners(self) -> FloatArray:
        """Where the density of mu may have a kink or a pole that matters."""
        positions = self._positions
        if 0 not in self._errors.kinks:
            return positions[self._anchors]
        if len(positions) <= _MOST_ANCHORS or len(self._anchors) > 1:
            return positions
        # The density is sampled between observations, since it may be 0 or infinite at them.
        places = np.arange(0, len(positions) - 1, math.isqrt(len(positions)) // 2)
        with np.errstate(all="ignore"):
            logs = self._log_mu((positions[places] + positions[places + 1]) / 2)
        high = np.flatnonzero(logs >= logs.max() - _CORNER_DEPTH)
        edges = np.concatenate([[0], places, [len(positions)]])
        return positions[edges[high[0]] : edges[high[-1] + 2]]

    def _given_mu(
        self, u: FloatArray
    ) -> tuple[LogJoint, FloatArray, float, tuple[FloatArray, FloatArray], FloatArray]:
        """The joint density in log sigma, with its centre, scale, range and breaks."""
        errors = self._errors
        half = (self._positions - u[:, None]) / 2
        gaps = 2 * np.cosh(u[:, None] + half) * np.sinh(half)  # y - mu, exact beside each y
        if errors.pole == 0:  # mu can round onto an observation
            gaps[gaps == 0] = 1e-20 if errors.support[1] > 0 else -1e-20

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
        return self._in_parts(lambda u: log_marginal(*self._given_mu(u)), u)

    def _draw_log_sigma(self, u: FloatArray, rng: "np.random.Generator") -> FloatArray:
        return self._in_parts(lambda u: Slices(*self._given_mu(u), tolerance=1e-5).draw(rng), u)

    @cached_property
    def _location(self) -> Quadrature:
        errors, positions = self._errors, self._positions
        lower, upper = errors.support
        centre, log_mu = -errors.median, self._with_far_tails(self._log_mu)
        return Quadrature(
            lambda u: log_mu(u) + SINH.log_derivative(u),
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
        whole = self._with_far_tails(partial(self._in_parts, self._log_sigma))
        # So it is near the least sigma, where the range of mu closes.
        near_least = _continued(lambda t: whole(least + np.exp(t)), _LAST_RESOLVED)

        def log_density(u: FloatArray) -> FloatArray:
            closing = errors.has_offset_pole and least > -math.inf
            values = near_least(np.log(u - least)) if closing else whole(u)
            return np.where(values < floor, -np.inf, values)

        law = Quadrature(
            log_density, centre=centre, scale=self._relative_width, bounds=(least, math.inf)
        )
        return Transformed(law, scaled_exp(self._unit), **missing_moments(tail_index))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        u = self._location.rvs(size, rng)
        sigma = self._unit * np.exp(self._draw_log_sigma(u, rng))
        return {"mu": self._middle + self._unit * np.sinh(u), "sigma": sigma}
