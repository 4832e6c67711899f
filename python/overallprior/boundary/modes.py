"""Where a density of one or two variables is concentrated, found without derivatives or units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.optimize import minimize

from .._typing import FloatArray

LogDensity = Callable[[FloatArray], FloatArray]
_RUNGS = 2.0 ** np.arange(-10, 11)
_LADDER = np.r_[0, np.c_[_RUNGS, -_RUNGS].ravel()]  # in order of distance


@dataclass(frozen=True)
class Modes:
    """Points u, one a row, and the density's width at each along the columns of `frame`."""

    frame: FloatArray
    points: FloatArray
    widths: FloatArray
    bounded: bool = True  # False if the density seems to rise for ever

    @classmethod
    def unbounded(cls, start: FloatArray) -> "Modes":
        return cls(np.eye(len(start)), start[None], np.ones((1, len(start))), False)

    @property
    def root(self) -> FloatArray:
        """A square root of the rough covariance of u at the highest mode."""
        return np.asarray(self.frame * self.widths[0])


def _values(f: LogDensity, points: FloatArray) -> FloatArray:
    """f on an array of points with any leading axes, counting an unknown value as no density."""
    values = f(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])
    return np.where(np.isnan(values), -np.inf, values)


def roughness(f: LogDensity, u: FloatArray) -> Any:
    """The rounding noise in f at each row of u; not finite where f is not."""
    nudges = 1e-11 * np.arange(-3, 4)[:, None] * np.sqrt([1, 2])[: u.shape[1]]
    return np.abs(np.diff(_values(f, u[:, None] * (1 + nudges)), 3)).max(axis=1)


def _before_valleys(values: FloatArray) -> FloatArray:
    """Ladders of values, with -inf past the first fall on each side."""
    kept = values.copy()
    for first in (1, 2):
        side = np.c_[values[:, 0], values[:, first::2]]
        falls = side[:, 1:] < side[:, :-1] - 1e-3 - 1e-10 * np.abs(side[:, :-1])
        kept[:, first::2][np.logical_or.accumulate(falls, axis=1)] = -np.inf
    return kept


def climb(
    f: LogDensity, u: FloatArray, direction: FloatArray, widths: FloatArray
) -> tuple[FloatArray, FloatArray, Any]:
    """From each row of u: the nearest top along a line, its width, and whether both were found.

    The width is the distance at which f has dropped by 1/2.
    """
    u, widths = u.copy(), widths.copy()
    found, rows = np.zeros(len(u), bool), np.arange(len(u))
    for _ in range(100):
        rows = rows[(np.abs(u[rows]).max(axis=1) < 1e61) & (widths[rows] > 1e-150)]
        if not rows.size:
            break
        values = _values(f, u[rows, None] + (widths[rows, None] * _LADDER)[..., None] * direction)
        near = _before_valleys(values)
        top = near.max(axis=1, keepdims=True)
        noise = 1e-10 * np.abs(np.nan_to_num(top))
        best = np.argmax(near >= top - 1e-3 - noise, axis=1)
        dropped = np.argmax(values < values[:, :1] - 0.5 - noise, axis=1)
        u[rows] += (widths[rows] * _LADDER[best])[:, None] * direction
        rung = np.where(best, best, dropped)
        widths[rows] *= np.where(rung, np.abs(_LADDER[rung]), 1e3)
        narrow = widths[rows] < 1e-15 * np.abs(u[rows] * direction).max(axis=1)
        found[rows] = (best == 0) & (dropped > 0) & ((dropped > 2) | narrow)
        flat = (rung == 0) & (widths[rows] > 1e50)
        widths[rows[flat]] = 1
        rows = rows[~found[rows] & ~flat]
    return u, widths, found


def _ascend(
    f: LogDensity, u: FloatArray, frame: FloatArray, shear: bool
) -> tuple[FloatArray, FloatArray, FloatArray, bool]:
    """Climb along each direction in turn, shearing the second until the two are uncorrelated."""
    frame, widths = frame.copy(), np.ones(len(u))
    for _ in range(30):
        before = u
        for j in range(len(u)):
            (u,), (widths[j],), _ = climb(f, u[None], frame[:, j], widths[j : j + 1])
        if shear and len(u) == 2:
            offsets = np.array([[i, j] for i in (-1, 0, 1) for j in (-1, 0, 1)]) * widths / 4
            v = f(u + offsets @ frame.T).reshape(3, 3)
            first, second = np.diff(v[:, 1], 2)[0], np.diff(v[1], 2)[0]
            cross = (v[2, 2] + v[0, 0] - v[0, 2] - v[2, 0]) / 4
            slope = cross / first * widths[0] / widths[1]
            quadratic = -10 < first < -1e-6 and -10 < second < 0 and np.isfinite(slope)
            if quadratic and 0.3 < cross**2 / (first * second) < 2:
                frame[:, 1] -= frame[:, 0] * slope
                continue
        if np.abs(u).max() > 1e55:
            break
        if np.array_equal(before, u):
            return u, widths, frame, True
    return u, widths, frame, False


def nearest_mode(log_density: LogDensity, start: FloatArray, frame: FloatArray) -> Modes:
    """The top that is reached by climbing from `start`, or else `start` itself."""
    u, widths, sheared, settled = _ascend(partial(_values, log_density), start, frame, True)
    if settled and np.abs(u).max() < 1e50:
        return Modes(sheared, u[None], widths[None])
    return Modes.unbounded(start)


def find_modes(
    log_density: LogDensity, starts: FloatArray, frame: FloatArray, shear: bool = True
) -> Modes:
    """Climb from each start, and from the peaks of a wide scan; keep the tops that hold mass."""
    f = partial(_values, log_density)
    tops = [_ascend(f, start, frame, shear) for start in starts]
    u, widths, sheared, settled = max(tops, key=lambda top: f(top[0][None])[0])
    if not np.isfinite(height := f(u[None])[0]):
        raise ValueError(f"the log density is {height} wherever it was tried; give a better start")
    if not np.array_equal(sheared, frame):  # keep only the shear that the top itself needs
        u, widths, frame, settled = _ascend(f, u, frame, shear)
    line = np.sinh(np.arange(-16, 16.1, 0.25 if len(u) == 1 else 1))
    scan = u + np.stack(np.meshgrid(*np.outer(widths, line), indexing="ij"), -1) @ frame.T
    values = f(scan)
    peaks = (values == maximum_filter(values, 3, mode="constant", cval=np.inf)) & (values > -np.inf)
    others = scan[peaks][np.argsort(-values[peaks])[: 8 if len(u) == 1 else 3]]
    points, scales = [u], [widths]
    for start in [*(top[0] for top in tops), *others]:
        if _is_known(start, points, scales, frame):
            continue
        point, scale, _, found = _ascend(f, start, frame, False)
        mass = f(point[None])[0] + np.log(scale / widths).sum()
        if found and mass > height - 60 and not _is_known(point, points, scales, frame):
            points.append(point)
            scales.append(scale)
    return Modes(frame, np.array(points), np.array(scales), settled)


def _is_known(
    u: FloatArray, points: list[FloatArray], widths: list[FloatArray], frame: FloatArray
) -> bool:
    gaps = np.linalg.solve(frame, (np.array(points) - u).T).T
    return bool((np.abs(gaps) < np.array(widths)).all(axis=1).any())


def highest(f: LogDensity, modes: Modes) -> float:
    """The greatest value of f, by polishing each of its modes."""

    def loss(v: FloatArray, u: FloatArray, widths: FloatArray) -> float:
        return -float(f((u + modes.frame @ (v * widths))[None])[0])

    size = len(modes.frame)
    options: Any = {
        "initial_simplex": np.eye(size + 1, size) / 4,
        "xatol": 1e-6,
        "fatol": 1e-11,
    }
    tops = zip(modes.points, modes.widths, strict=True)
    return -min(
        float(minimize(loss, np.zeros(size), top, "Nelder-Mead", options=options).fun)
        for top in tops
    )
