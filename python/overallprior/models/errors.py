"""What a location-scale model needs to know of its error distribution, read from its density."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import FloatArray, IntArray
from ..distributions import Quadrature

_TOLERANCE = 1e-4  # on exponents, which are estimated


class Errors:
    """A continuous SciPy distribution, frozen or not, in the old or the new interface."""

    def __init__(self, law: Any) -> None:
        from scipy import stats

        if isinstance(law, stats.rv_continuous):
            if law.shapes:
                raise TypeError(f"errors needs its shapes: pass {law.name}({law.shapes})")
            law = law()
        quantile = getattr(law, "ppf", None) or getattr(law, "icdf", None)
        if isinstance(law, type) or quantile is None or not hasattr(law, "logpdf"):
            raise TypeError(
                f"errors must be a continuous SciPy distribution, such as stats.t(4), not {law!r}"
            )
        if np.ndim(quantile(0.5)):
            raise ValueError("errors must be one distribution, but its parameters are arrays")
        lower, self.median, upper = map(float, quantile(np.array([0.25, 0.5, 0.75])))
        if hasattr(law, "pmf") and law.pmf(self.median) > 0:
            raise TypeError(f"errors must be continuous, but {law!r} is discrete")
        if not 0 < upper - lower < math.inf:
            raise ValueError(f"errors has invalid parameters: its quartiles are {lower}, {upper}")
        self._law = law
        self.spread = upper - lower
        self.support = tuple(map(float, law.support()))

    def logpdf(self, z: FloatArray) -> FloatArray:
        """The log density."""
        with np.errstate(all="ignore"):
            return np.asarray(self._law.logpdf(z))

    @cached_property
    def kinks(self) -> list[float]:
        """The first of 0, the median and the mode at which the log density is not smooth, if any.

        A kink elsewhere is found by the quadrature, which takes longer.
        """
        lower, upper = self.support
        steps = self.spread * np.array([[1e-3], [1e-4]]) * [-1, 0, 1]
        law = Quadrature(self.logpdf, centre=self.median, scale=self.spread, bounds=(lower, upper))
        for guess in (0.0, self.median, None):
            point = law.mode() if guess is None else guess
            if lower < point - steps[0, 2] and point + steps[0, 2] < upper:
                with np.errstate(invalid="ignore"):
                    wide, narrow = np.abs(self.logpdf(point + steps) @ [1, -2, 1])
                if not narrow < wide / 80 + 1e-12:  # smooth, it would shrink a hundredfold
                    return [point]
        return []

    @cached_property
    def power_form(self) -> tuple[float, float, float] | None:
        """(power, rate below 0, rate above), if the log density falls as (rate |z|)**power."""
        if self.support != (-math.inf, math.inf):
            return None
        z = self.spread * np.outer([-1, 1], [0.01, 0.1, 0.3, 0.6, 1, 3, 10, 30])
        with np.errstate(all="ignore"):
            falls = self.logpdf(np.zeros(1)) - self.logpdf(z)
            power = float(np.log(falls[:, -1] / falls[:, -3]).mean() / math.log(10))
            power = round(power, 13)  # so that 1 and 2 are exact
            if not 0 < power < math.inf:
                return None
            rates = falls[:, -1:] ** (1 / power) / np.abs(z[:, -1:])
            fits = np.allclose(np.abs(rates * z) ** power, falls, rtol=1e-11, atol=1e-14)
        return (power, float(rates[0, 0]), float(rates[1, 0])) if fits else None

    def _exponent(self, origin: float, distances: FloatArray) -> float:
        """The k for which the density goes as distance**k, or NaN if it follows no power."""
        points = origin + self.spread * distances
        with np.errstate(all="ignore"):
            first, last = np.diff(self.logpdf(points)) / np.diff(np.log(np.abs(points - origin)))
            return float(last) if abs(last - first) < 0.01 * abs(last) else math.nan

    def _tail_index(self, side: int) -> float:
        """The nu for which the lower (-1) or upper (1) tail's probability goes as |z|**-nu."""
        exponent = self._exponent(self.median, side * np.array([1e6, 1e8, 1e10]))
        return math.inf if math.isnan(exponent) else -exponent - 1

    def _pole(self, point: float, side: int) -> float:
        """The k for which the density goes as distance**-k beside a point; 0 if it is bounded."""
        exponent = self._exponent(point, side * np.array([1e-7, 1e-9, 1e-11]))
        return -exponent if exponent < -_TOLERANCE else 0.0

    @cached_property
    def _poles(self) -> tuple[float, float, float]:
        """The orders of the poles at the lower end, at the kinks and at the upper end."""
        inner = max((self._pole(kink, side) for kink in self.kinks for side in (-1, 1)), default=0)
        return self._pole(self.support[0], 1), inner, self._pole(self.support[1], -1)

    @property
    def _pole_places(self) -> tuple[float, float, float]:
        return self.support[0], self.kinks[0] if self.kinks else math.nan, self.support[1]

    @property
    def pole(self) -> float | None:
        """The place of the density's strongest pole, if it has one."""
        return self._pole_places[int(np.argmax(self._poles))] if any(self._poles) else None

    @property
    def has_offset_pole(self) -> bool:
        """Whether a pole lies away from 0, where floats cannot come as close to it."""
        return any(k and z for k, z in zip(self._poles, self._pole_places, strict=True))

    def require_proper(self, values: FloatArray, repeats: IntArray) -> None:
        """Refuse ties that let the likelihood outgrow the prior; `values` are sorted."""
        if repeats.max() == 1:
            return
        below = np.cumsum(repeats) - repeats
        above = repeats.sum() - below - repeats
        with np.errstate(invalid="ignore"):
            pull = np.where(below, self._tail_index(-1) * below, 0)
            pull += np.where(above, self._tail_index(1) * above, 0)
        collapses = (repeats > 1) & (pull <= (repeats - 1) * (1 + _TOLERANCE))
        orders = np.full(len(values), self._poles[1], dtype=float)
        orders[[0, -1]] = np.maximum(self._poles[::2], self._poles[1])
        for faulty, condition in (
            (collapses, "tails of index nu need nu (n - j) > j - 1"),
            (orders * repeats >= 1 - _TOLERANCE, "a pole of order k needs j k < 1"),
        ):
            if faulty.any():
                place = faulty.argmax()
                raise ValueError(
                    f"ties make the posterior improper: j = {repeats[place]} of the "
                    f"n = {repeats.sum()} values of x equal {values[place]}, and errors with "
                    f"{condition}"
                )

    def posterior_tail_index(self, n: int) -> float:
        """The order from which the posterior moments of mu and sigma cease to exist."""
        return min(n - 1, n * (1 - max(self._poles)) * (1 - _TOLERANCE * any(self._poles)))

    def log_scale_range(self, least: FloatArray, most: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The range of log sigma that puts least / sigma and most / sigma in the support."""
        lower, upper = self.support
        low, high = np.zeros(len(least)), np.full(len(least), np.inf)
        for gap, end in ((-least, -lower), (most, upper)):  # each asks that gap <= sigma * end
            if end > 0:
                low = np.maximum(low, gap / end)
            elif end < 0:
                high = np.minimum(high, np.maximum(gap / end, 0))
        return np.log(low), np.log(high)
