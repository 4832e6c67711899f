"""A log density with its C++ tables, which are built on first use and deepened on demand."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._core import distributions as _core
from .._typing import FloatArray

LogDensity = Callable[[FloatArray], ArrayLike]


@dataclass
class Tabulated:
    """The law of u. Methods take float arrays, and expect floating-point warnings to be off."""

    log_density: LogDensity
    centre: float
    scale: float
    bounds: tuple[float, float]
    breaks: tuple[float, ...]

    def __post_init__(self) -> None:
        self._law = _core.Law(self.centre, self.scale, *self.bounds, self.breaks)

    def table(self) -> _core.Table:
        """The table of the bulk."""
        with np.errstate(all="ignore"):
            return self._law.table(self.log_density)

    def deepened(self, lower: float, upper: float) -> _core.Table | None:
        """The table that follows the tails this many e-folds down, if the formula holds there."""
        return self._law.deepened(self.log_density, lower, upper)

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
        return self._law.log_tails(self.log_density, u, upper)

    def quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        """The point with probability q above it if `upper`, else below it."""
        return self._law.quantiles(self.log_density, q, upper)

    def highest(self, log_derivative: Callable[[FloatArray], FloatArray]) -> float:
        """The u at which the log density less `log_derivative` is greatest; it may be a bound."""

        def height(u: FloatArray) -> FloatArray:
            values: FloatArray = np.asarray(self.log_density(u), dtype=float)
            return values - log_derivative(u)

        depths = [_core.DEPTH, _core.DEPTH]
        found = self.table().highest(height, _core.DEPTH)
        for depth in (4 * _core.DEPTH, 16 * _core.DEPTH):
            if np.isfinite(found):
                break
            depths[found > 0] = depth
            if table := self.deepened(*depths):
                found = table.highest(height, depth)
        return float(np.clip(found, *self.bounds))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tabulated, (self.log_density, self.centre, self.scale, self.bounds, self.breaks)
