"""A log density with its C++ tables, which are built on first use and deepened on demand."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .._core import distributions as _core
from .._typing import FloatArray

LogDensity = Callable[[FloatArray], ArrayLike]

# How far down, in e-folds of tail mass, a moment or a mode is pursued.
SEARCH_DEPTHS = (_core.DEPTH, 4 * _core.DEPTH, 16 * _core.DEPTH, 64 * _core.DEPTH)


@dataclass
class Tabulated:
    """The law of u. Methods take float arrays, and expect floating-point warnings to be off."""

    log_density: LogDensity
    centre: float
    scale: float
    bounds: tuple[float, float]
    breaks: tuple[float, ...]
    _tables: dict[tuple[float, float], _core.Table] = field(default_factory=dict, init=False)

    def table(self, lower: float = _core.DEPTH, upper: float = _core.DEPTH) -> _core.Table:
        """The table that follows the two tails this many e-folds down."""
        depths = (lower, upper)
        if depths not in self._tables:
            with np.errstate(all="ignore"):
                self._tables[depths] = _core.Table(
                    self.log_density, self.centre, self.scale, self.bounds, self.breaks, depths
                )
        return self._tables[depths]

    def _deep_table(self, log_tail: float, upper: bool) -> _core.Table:
        """A table that is accurate where one tail is as small as this."""
        needed = min(_core.DEPTH_MARGIN - log_tail, 1e299) / _core.DEPTH
        depth = _core.DEPTH * 4.0 ** max(math.ceil(math.log(needed, 4)), 0)
        return self.table(upper=depth) if upper else self.table(lower=depth)

    def logpdf(self, u: FloatArray) -> FloatArray:
        """The normalised log density, by the formula itself."""
        result = np.where(np.isnan(u), np.nan, -np.inf)
        inside = (u >= self.bounds[0]) & (u <= self.bounds[1]) & np.isfinite(u)
        if inside.any():
            table = self.table()
            values = np.asarray(self.log_density(u[inside])) - table.height - table.log_mass
            result[inside] = np.where(np.isnan(values), -np.inf, values)
        return result

    def log_tail(self, u: FloatArray, upper: bool) -> FloatArray:
        """Log of the probability above u if `upper`, else below it."""
        result = self.table().log_tail(u, upper)
        trusted = _core.DEPTH_MARGIN - _core.DEPTH
        # A log near 0 is minus the other tail, and needs that tail's digits.
        for side, far in ((upper, result < trusted), (not upper, result > -math.exp(trusted))):
            if not far.any():
                continue
            far = far & (u > self.bounds[0]) & (u < self.bounds[1])
            points = u[far]
            guess = self._log_tail_guess(points)
            if side != upper:
                guess = guess[guess > -800]
            if guess.size:
                result[far] = self._deep_table(1.1 * guess.min() - 10, side).log_tail(points, upper)
        return result

    def _log_tail_guess(self, u: FloatArray) -> FloatArray:
        """The density times the distance to the peak or a nearer bound, where that is not 0."""
        room = np.minimum(u - self.bounds[0], self.bounds[1] - u)
        guess = self.logpdf(u) + np.log(np.minimum(np.abs(u - self.table().peak), room))
        return np.minimum(guess[np.isfinite(guess)], 0)

    def quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        """The point with probability q above it if `upper`, else below it."""
        result = self.table().quantiles(q, upper)
        trusted = math.exp(_core.DEPTH_MARGIN - _core.DEPTH)
        for side, tail in ((upper, q), (not upper, 1 - q)):
            far = (tail < trusted) & (tail > 0)
            if far.any():
                tails = np.asarray(tail)[far]
                result[far] = self._deep_table(math.log(tails.min()), side).quantiles(tails, side)
        return result

    def highest(self, log_derivative: Callable[[FloatArray], FloatArray]) -> float:
        """The u at which the log density less `log_derivative` is greatest; it may be a bound."""

        def height(u: FloatArray) -> FloatArray:
            return np.asarray(self.log_density(u)) - log_derivative(u)

        depths = [_core.DEPTH, _core.DEPTH]
        for depth in SEARCH_DEPTHS[:3]:
            table = self.table(*depths)
            cells = table.cells(depth)
            u = (cells[:, :1] + table.rule(cells)[0]).ravel()
            values = height(u)
            u, values = u[np.isfinite(values)], values[np.isfinite(values)]
            best = int(values.argmax())
            # A density that levels off toward an end has its mode there, whatever rounding says.
            level = values[best] - 1e-10 - 1e-14 * abs(values[best])
            if max(values[0], values[-1]) < level:
                break
            side = int(values[-1] > values[0])
            if math.isfinite(self.bounds[side]) and cells[-side, side] == self.bounds[side]:
                break
            if depth == SEARCH_DEPTHS[2]:
                return self.bounds[side]
            depths[side] = 4 * depth
        lower = u[best - 6] if best >= 6 else cells[0, 0]
        upper = u[best + 6] if best + 6 < u.size else cells[-1, 1]
        found = _core.maximise(height, lower, upper)
        corners = (*self.bounds, *self.breaks)
        return next((x for x in corners if abs(x - found) < 1e-9 * (upper - lower)), found)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tabulated, (self.log_density, self.centre, self.scale, self.bounds, self.breaks)
