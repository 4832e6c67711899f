"""Coordinates on the real line for bounded parameters, and derivatives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._typing import FloatArray

# A bound of 0 is approached to e^-300, whose square is still a float. Any other is approached
# until the gap keeps half its digits.
_FAR = 300.0
_HALF_DIGITS = 2.0**-27


@dataclass(frozen=True)
class Scale:
    """Maps u on the real line onto (low, high) by a logistic, an exponential or the identity.

    With `compress`, the whole line is mapped by sinh, so that steps in u are relative.
    """

    name: str
    low: float
    high: float
    compress: bool = False

    def __post_init__(self) -> None:
        if all(self.finite) and min(-self.limits[0], self.limits[1]) < 3:
            raise ValueError(
                f"the range of {self.name}, {self.low, self.high}, is too narrow for its distance "
                "from 0: shift the parameter"
            )

    @property
    def finite(self) -> tuple[bool, bool]:
        return math.isfinite(self.low), math.isfinite(self.high)

    def value(self, u: FloatArray) -> FloatArray:
        match self.finite:
            case True, True:
                odds = np.exp(-np.abs(u))
                gap = (self.high - self.low) * odds / (1 + odds)
                return np.asarray(np.where(u < 0, self.low + gap, self.high - gap))
            case True, False:
                return self.low + np.exp(u)
            case False, True:
                return self.high - np.exp(-u)
        return np.sinh(u) if self.compress else u

    def coordinate(self, x: FloatArray) -> FloatArray:
        if not any(self.finite):
            return np.arcsinh(x) if self.compress else x
        above = np.log(x - self.low) if self.finite[0] else np.zeros_like(x)
        return above - np.log(self.high - x) if self.finite[1] else above

    def log_slope(self, u: FloatArray) -> FloatArray:
        """log d value / du."""
        match self.finite:
            case True, True:
                size = np.abs(u)
                return np.asarray(
                    math.log(self.high - self.low) - 2 * np.log1p(np.exp(-size)) - size
                )
            case True, False:
                return u
            case False, True:
                return -u
        return np.logaddexp(u, -u) - math.log(2) if self.compress else np.zeros_like(u)

    @property
    def limits(self) -> tuple[float, float]:
        """The range of u in which `value` is far enough from the bounds to be passed on."""
        if not any(self.finite) and not self.compress:
            return -math.inf, math.inf
        width = self.high - self.low if all(self.finite) else 1.0
        low, high = (
            math.log(width / (abs(bound) * _HALF_DIGITS)) if 0 < abs(bound) < math.inf else _FAR
            for bound in (self.low, self.high)
        )
        return -low, high

    def typical(self, x: float | None) -> float:
        """The coordinate of a value the user calls typical; 0 if there is none."""
        if x is None:
            return 0.0
        if not self.low < x < self.high:
            raise ValueError(f"{self.name}={x} is not strictly inside {self.low, self.high}")
        return float(self.coordinate(np.asarray(x, dtype=float)))

    def room(self, x: FloatArray) -> FloatArray:
        """The distance to the nearer bound."""
        return np.minimum(x - self.low, self.high - x)


def scales_of(space: dict[str, tuple[float, float]]) -> list[Scale]:
    return [Scale(name, *bounds) for name, bounds in space.items()]


@dataclass(frozen=True)
class Asymptote:
    """value + slope·d + excess·(exp(−d) − 1) at a distance d further out.

    This is the log of a power law with its first correction, in the coordinate u.
    """

    value: FloatArray
    slope: FloatArray
    excess: FloatArray

    @classmethod
    def through(
        cls, edge: FloatArray, near: FloatArray, far: FloatArray, step: FloatArray | float
    ) -> "Asymptote":
        """From the values at the edge, and one and two steps inside it."""
        excess = (edge - 2 * near + far) / np.expm1(step) ** 2
        return cls(edge, (edge - near + excess * np.expm1(step)) / step, excess)

    def at(self, distance: FloatArray) -> FloatArray:
        return self.value + self.slope * distance + self.excess * np.expm1(-distance)


class Points:
    """Where to call a log density so as to know it at given coordinates.

    Floats cannot follow a parameter all the way to a bound, yet a density such as θ^(a−1) with
    small a keeps much of its mass there. Beyond a scale's limits the density is therefore
    continued as a power law. If it is not one at the limit, it is taken to vanish.
    """

    def __init__(self, scales: Sequence[Scale], coordinates: Sequence[FloatArray]) -> None:
        held = [np.clip(u, *scale.limits) for scale, u in zip(scales, coordinates, strict=True)]
        self._size = held[0].size
        self._continued = []
        sources, columns = [np.arange(self._size)], [[u] for u in held]
        for axis, u in enumerate(coordinates):
            at = np.flatnonzero(u != held[axis])
            if not at.size:
                continue
            beyond = u[at] - held[axis][at]
            step = np.where(np.abs(held[axis][at]) == _FAR, 16.0, 1.0)  # long, against rounding
            self._continued.append((at, np.abs(beyond), step))
            for k in (1, 2):
                sources.append(at)
                for j, column in enumerate(columns):
                    column.append(held[j][at] - (j == axis) * k * step * np.sign(beyond))
        #: For each point called, the coordinate that it serves.
        self.source = np.concatenate(sources)
        self.values = [s.value(np.concatenate(c)) for s, c in zip(scales, columns, strict=True)]

    def gather(self, logs: FloatArray) -> FloatArray:
        """The log density at the coordinates, from its values at `values`."""
        if logs.size == self._size:
            return logs
        result, start = logs[: self._size].copy(), self._size
        with np.errstate(all="ignore"):
            for at, distance, step in self._continued:
                edge, (near, far) = logs[at], logs[start : start + 2 * at.size].reshape(2, -1)
                bend = np.abs(edge - 2 * near + far) + 1e-13 * np.abs(edge)
                straight = bend < 1e-3 * (1 + np.abs(edge - near) / step)
                change = Asymptote.through(edge, near, far, step).at(distance) - edge
                result[at] += np.where(straight, change, -np.inf)
                start += 2 * at.size
        return result


def derivative(shifted: Callable[[int], FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The derivative of `shifted` at 0 by central differences at whole steps, and an error bound.

    The rule has order 8; the bound is its distance from the rule of order 6. Callers take steps
    of about 1/50 of the scale on which the function bends, for an error near 1e-13.
    """
    with np.errstate(all="ignore"):
        d1, d2, d3, d4 = (shifted(step) - shifted(-step) for step in (1, 2, 3, 4))
        slope = (672 * d1 - 168 * d2 + 32 * d3 - 3 * d4) / 840
        return slope, np.abs(slope - (45 * d1 - 9 * d2 + d3) / 60)
