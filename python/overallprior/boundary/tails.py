"""Whether a density's mass dies away towards each end of each coordinate.

A sum sees only what is near its largest term. But a likelihood that levels off a thousand nats
below its peak, as that of a variance component does, makes the integral as infinite as any other.
So each tail is also followed on its own, in logs, for as long as the density can be computed.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._typing import FloatArray
from .coordinates import Space
from .marginals import log_slices
from .modes import LogDensity, Modes, climb, roughness

# Logs of the distance out. The early ones cannot step over the range, from 1e12 to 1e16, in which
# a formula that cancels is visibly noisy; past it the formula is smooth again, and wrong.
_RUNGS = np.array([0, 1.5, 3, 6, 10, 15, 21, 27, 33, 40, 50, 70, 100, 140, 200, 300, 1e3, 1e6])
_NEAR = 6  # up to this rung, roughness is the shape of the peak and not noise
_REACH = 30  # growth counts only if it lasts to this rung
_STEEP = -0.3  # a slope that an error of a factor of 2 in a slice's width cannot account for


@dataclass(frozen=True)
class Tail:
    """One end of a coordinate, at which the mass grows steadily or else is in doubt."""

    name: str
    end: float
    grows: bool

    def __str__(self) -> str:
        return f"as {self.name} tends to {self.end:g}"


class _Ray(NamedTuple):
    """Points ever further along a coordinate, each at the top of the slice across it."""

    rungs: FloatArray
    points: FloatArray
    widths: FloatArray  # of the slices
    tops: FloatArray
    noise: FloatArray
    resolved: Any

    @property
    def noisy(self) -> Any:
        return self.resolved & (self.noise > 0.01 + 1e-6 * np.abs(self.tops))


def _straight(space: Space, modes: Modes, j: int, side: int) -> tuple[FloatArray, FloatArray]:
    """Rungs and their points. A coordinate with a finite bound is a logarithm already."""
    axis, u, width = space.axes[j], modes.points[0], np.hypot.reduce(modes.root[j], initial=0)
    room = min(abs(axis.limits[side > 0] - u[j]), 1e10 if any(axis.finite) else np.inf)
    last = room if any(axis.finite) else np.log(room / width)
    rungs = np.r_[_RUNGS[last * 0.8 > _RUNGS], last]
    points = np.tile(u, (len(rungs), 1))
    points[:, j] += side * (rungs if any(axis.finite) else width * np.exp(rungs))
    return rungs, points


def _ray(space: Space, f: LogDensity, modes: Modes, j: int, side: int) -> _Ray:
    rungs, points = _straight(space, modes, j, side)
    widths, resolved = np.ones(len(rungs)), np.ones(len(rungs), bool)
    if len(space.axes) == 2:
        widths *= np.hypot.reduce(modes.root[1 - j])
        ridge, spreads, found = climb(f, points, np.eye(2)[1 - j], widths)
        if found[0]:  # else slices have no top, as under a flat prior with no data
            points, widths, resolved = (
                ridge,
                spreads,
                found & (spreads > 1e-11 * abs(ridge[:, 1 - j])),
            )
    tops, noise = f(points), np.where(rungs > _NEAR, roughness(f, points), 0)
    return _Ray(rungs, points, widths, tops, noise, resolved & np.isfinite(tops + noise))


def _grows(space: Space, f: LogDensity, ray: _Ray, j: int) -> bool | None:
    """True if the mass of the last known slices grows steadily, False if it dies away."""
    known = (ray.tops == -np.inf) | (ray.resolved & ~ray.noisy)
    count = int(np.argmin(np.r_[known, False]))
    if count < 3 or ray.tops[count - 1] == -np.inf:
        return False
    rungs, points, widths, tops, noise, _ = (field[count - 3 : count] for field in ray)

    def slopes(logs: FloatArray) -> FloatArray:
        return np.diff(logs) / np.diff(rungs) + (not any(space.axes[j].finite))

    early, late = slopes(tops + np.log(widths))
    if len(space.axes) == 2 and late > _STEEP:
        early, late = slopes(log_slices(f, 1 - j, points, widths, space.axes[1 - j].limits))
    error = 1e-10 + (noise.max() + 1e-14 * abs(tops[-1])) / np.diff(rungs).min()
    falls_fast = late < -min(0.1, 2.5 / rungs[-1]) - error
    if falls_fast or late < min(early * (1 - 1e-3), -10 * error):
        return False
    steady = early > -error and late > early / 2 - error and error < 1e-6
    return True if steady and rungs[-1] > _REACH else None


def _ends(space: Space) -> list[tuple[int, int]]:
    return [(j, side) for j in range(len(space.axes)) for side in (1, -1)]


def open_tails(space: Space, f: LogDensity, modes: Modes) -> list[Tail]:
    """The tails of exp f that do not die away: first those that grow, and those at infinity."""
    tails = []
    for j, side in _ends(space):
        if (grows := _grows(space, f, _ray(space, f, modes, j, side), j)) is not False:
            end = float(space.axes[j].transform.forward(np.array(side * np.inf)))
            tails.append(Tail(space.names[j], end, bool(grows)))
    return sorted(tails, key=lambda tail: (not tail.grows, np.isfinite(tail.end)))


def trusted_box(space: Space, f: LogDensity, modes: Modes) -> FloatArray:
    """The least and greatest u, as two rows, within which rounding has not taken over f."""
    box = np.outer([-np.inf, np.inf], np.ones(len(space.axes)))
    for j, side in _ends(space):
        ray = _ray(space, f, modes, j, side)
        if ray.noisy.any():
            box[int(side > 0), j] = ray.points[np.argmax(ray.noisy), j]
    return box


def overflows(space: Space, f: LogDensity, factor: LogDensity, modes: Modes) -> bool:
    """Whether `factor` is infinite somewhere that exp f is not small enough to make up for it."""
    points = np.concatenate([_straight(space, modes, j, side)[1] for j, side in _ends(space)])
    return bool(((factor(points) == np.inf) & (f(points) > -1e100)).any())
