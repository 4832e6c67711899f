"""A log density of one hyperparameter, followed outward until it can no longer be computed.

Far out, a user's formula drowns in its own rounding: a difference of log-gammas at a = 1e15 is
noise, yet a likelihood that tends to a constant gives that region weight. So the density is read
only as far as it is smooth, and is continued from there as a power law, provided that the bend at
that point shows the continuation to be harmless.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from .._typing import FloatArray
from ..distributions import Quadrature, Transform
from .inputs import AccuracyError, ImproperError
from .scales import Asymptote, Scale

#: Log values at coordinates u, and for each the reason why it is missing, or "".
Part: TypeAlias = Callable[[FloatArray], tuple[FloatArray, list[str]]]

_UNIT = 8  # points in each unit of u
_BLOCK = 2 * _UNIT
_ORDER = 7  # of the spline, whose error is about 1e-3 of the eighth difference
_FLAT = 1e-3  # a tail that falls more slowly than this in u counts as level
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Tail:
    """The continuation of a log density beyond the coordinate `end`."""

    end: float
    line: Asymptote
    bend: float  # what the continuation leaves unexplained, as a second derivative
    reason: str  # what stopped the march, if anything did

    @classmethod
    def after(cls, u: FloatArray, logs: FloatArray, reason: str) -> "Tail":
        """From points that run outward."""
        stride = min(_UNIT, (u.size - 1) // 3)
        (edge, near, far, last), step = logs[::-stride][:4], stride / _UNIT
        bend = edge - 2 * near + far
        if abs(bend) > 0.3 * step**2:  # no power law yet
            line = Asymptote(edge, (edge - near) / step, np.zeros(()))
            return cls(u[-1], line, abs(bend) / step**2, reason)
        left = bend - (near - 2 * far + last) * math.exp(-step)
        line = Asymptote.through(edge, near, far, step)
        # Exponents are mostly multiples of ½; one that is so to within rounding must not drift.
        if abs(line.slope - np.round(2 * line.slope) / 2) < 1e-5:
            line = replace(line, slope=np.round(2 * line.slope) / 2)
        return cls(u[-1], line, abs(left) / step**2, reason)

    @property
    def value(self) -> float:
        return float(self.line.value)

    @property
    def slope(self) -> float:
        """Going outward."""
        return float(self.line.slope)

    @property
    def straight(self) -> bool:
        return self.bend < _FLAT

    def at(self, u: FloatArray) -> FloatArray:
        return self.line.at(np.abs(u - self.end))

    def has_moment(self, power: int) -> bool:
        """Whether exp(power·|u|) is integrable in this tail."""
        return self.slope + power < -_FLAT - 3 * min(self.bend, 0.01)


def _first_fault(
    logs: FloatArray, faults: list[str], scale: Scale, u: FloatArray
) -> tuple[int, str]:
    for at in np.flatnonzero(~np.isfinite(logs))[:1]:
        return int(at), faults[at] or f"it is {logs[at]} at a={scale.value(u[at]):.6g}"
    return logs.size, ""


def _noisy(direct: Part, u: FloatArray) -> bool:
    """Whether rounding shows in a fourth difference too short for any true bend to."""
    logs = direct(u[-1] + 1e-5 * np.arange(5))[0]
    return bool(abs(np.diff(logs, 4)[0]) > 10 * _TOLERANCE + 1e-12 * abs(logs[0]))


def _march(
    costly: Part, direct: Part | None, scale: Scale, start: float, direction: int
) -> tuple[FloatArray, str]:
    """Rows of u, the costly part and the total, outward from `start`; and why they end."""
    table, limit = np.empty((3, 0)), scale.limits[direction > 0]
    while True:
        u = start + direction * (table.shape[1] + np.arange(_BLOCK)) / _UNIT
        smooth, faults = costly(u)
        total = smooth
        if direct:
            extra, more = direct(u)
            total, faults = smooth + extra, [a or b for a, b in zip(more, faults, strict=True)]
        good, reason = _first_fault(total, faults, scale, u)
        if direct and not reason and _noisy(direct, u):
            good, reason = 0, f"the likelihood is lost in rounding near a={scale.value(u[-1]):.6g}"
        table = np.hstack([table, np.array([u, smooth, total])[:, :good]])
        if reason or direction * (u[-1] - limit) > -2:
            return table, reason
        tail = Tail.after(table[0], table[2], "")
        depth = table[2].max() - tail.value
        if tail.slope < 0 and depth > (60 if tail.straight else 750):
            return table, ""


class Profile:
    """The log density `costly` + `direct` of the coordinate u of a hyperparameter.

    `costly` is called on a grid and interpolated. `direct` is called wherever it is needed, as a
    likelihood must be, whose peak can be far narrower than the grid.
    """

    def __init__(
        self, what: str, scale: Scale, start: float, costly: Part, direct: Part | None = None
    ) -> None:
        self._what, self._scale, self._direct = what, scale, direct
        with np.errstate(all="ignore"):
            below, low_reason = _march(costly, direct, scale, start - 1 / _UNIT, -1)
            above, high_reason = _march(costly, direct, scale, start, 1)
        self._u, self._smooth, self._total = np.hstack([below[:, ::-1], above])
        if self._u.size <= _UNIT:
            raise AccuracyError(
                f"{what} cannot be computed: {high_reason or low_reason}. If a is typically far "
                "from there, say where with around="
            )
        self.tails = (
            Tail.after(self._u[::-1], self._total[::-1], low_reason),
            Tail.after(self._u, self._total, high_reason),
        )

    @cached_property
    def _spline(self) -> Callable[[FloatArray], FloatArray]:
        from scipy.interpolate import make_interp_spline

        return make_interp_spline(self._u, self._smooth, k=_ORDER)

    def __call__(self, u: FloatArray) -> FloatArray:
        low, high = self.tails
        logs = np.where(u < low.end, low.at(u), high.at(u))
        inside = (u >= low.end) & (u <= high.end)
        if inside.any():
            logs[inside] = self._spline(u[inside])
            if self._direct:
                extra, faults = self._direct(u[inside])
                if any(faults):
                    raise ValueError(next(filter(None, faults)))
                logs[inside] += extra
        return logs

    def _check(self) -> None:
        top = self._total.max()
        share = np.exp(self._total - top)
        mass = share.sum() / _UNIT
        for tail, bound in zip(self.tails, (self._scale.low, self._scale.high), strict=True):
            cause = f" (beyond a={self._scale.value(np.asarray(tail.end)):.3g}, {tail.reason})"
            beyond = math.exp(tail.value - top) / mass / max(-tail.slope, _FLAT)
            if not tail.has_moment(0) and (tail.straight or not tail.reason):
                raise ImproperError(
                    f"{self._what} is improper: its mass does not die away as a tends to "
                    f"{bound:g}{cause if tail.reason else ''}"
                )
            doubt = min(1.0, tail.bend / max(tail.slope**2, _FLAT))
            if (
                not tail.has_moment(0)
                or beyond * doubt > _TOLERANCE
                or (tail.reason and beyond > 0.01)
            ):
                raise AccuracyError(f"{self._what} has mass where it cannot be computed{cause}")
        half = (_ORDER + 1) // 2
        errors = 1e-3 * np.abs(np.diff(self._smooth, _ORDER + 1)) * share[half:-half]
        if errors.sum() > _TOLERANCE * share.sum():
            where = self._scale.value(self._u[half + errors.argmax()])
            raise AccuracyError(f"{self._what} is not smooth enough near a={where:.3g}")

    def _missing_moment(self, power: int) -> float | None:
        """inf, -inf or NaN for a moment that does not exist, and None for one that does."""
        ends = zip(self.tails, (self._scale.low, self._scale.high), strict=True)
        infinite = [b**power for tail, b in ends if math.isinf(b) and not tail.has_moment(power)]
        return sum(infinite) if infinite else None

    def distribution(self) -> Quadrature:
        """The law of the hyperparameter, or an error if it is improper or out of reach."""
        self._check()
        total, scale = self._total, self._scale
        peak = int(np.clip(total.argmax(), 1, total.size - 2))
        curvature = (2 * total[peak] - total[peak - 1] - total[peak + 1]) * _UNIT**2
        peaks = (total[1:-1] > total[:-2]) & (total[1:-1] >= total[2:])
        peaks &= total[1:-1] > total.max() - 40
        mean, std = self._missing_moment(1), self._missing_moment(2)
        return Quadrature(
            self,
            Transform(scale.value, scale.coordinate, scale.log_slope),
            centre=self._u[peak],
            scale=max(curvature, 1.0) ** -0.5,
            breaks=[*self._u[1:-1][peaks], *(tail.end for tail in self.tails if tail.reason)],
            mean=mean,
            std=std if mean is None else abs(mean),
        )
