"""Where a density of one or two variables is concentrated, found without derivatives or units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter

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


def _climb(
    f: LogDensity, u: FloatArray, direction: FloatArray, width: float
) -> tuple[FloatArray, float]:
    """The top along a line, and the distance from it at which the density has dropped by 1/2."""
    for _ in range(100):
        values = f(u + width * _LADDER[:, None] * direction)
        best = np.argmax(values >= values.max() - 1e-3)
        dropped = np.flatnonzero(values < values[0] - 0.5)
        if np.abs(u).max() > 1e55 or width < 1e-150:
            break
        if best:
            u = u + width * _LADDER[best] * direction
            width *= abs(_LADDER[best])
        elif dropped.size == 0:
            if (width := width * 1e3) > 1e50:
                return u, 1.0
        else:
            width *= abs(_LADDER[dropped[0]])
            if dropped[0] > 2 or width < 1e-15 * np.abs(u * direction).max():
                break
    return u, width


def _ascend(
    f: LogDensity, u: FloatArray, frame: FloatArray, shear: bool
) -> tuple[FloatArray, FloatArray, FloatArray, bool]:
    """Climb along each direction in turn, shearing the second until the two are uncorrelated."""
    frame, widths = frame.copy(), np.ones(len(u))
    for _ in range(30):
        before = u
        for j in range(len(u)):
            u, widths[j] = _climb(f, u, frame[:, j], widths[j])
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


def find_modes(
    log_density: LogDensity, starts: FloatArray, frame: FloatArray, shear: bool = True
) -> Modes:
    """Climb from each start, and from the peaks of a wide scan; keep the tops that hold mass."""

    def f(u: FloatArray) -> FloatArray:
        values = log_density(u)
        return np.where(np.isnan(values), -np.inf, values)

    tops = [_ascend(f, start, frame, shear) for start in starts]
    u, widths, sheared, settled = max(tops, key=lambda top: f(top[0][None])[0])
    if not np.isfinite(height := f(u[None])[0]):
        raise ValueError(f"the log density is {height} wherever it was tried; give a better start")
    if not np.array_equal(sheared, frame):  # keep only the shear that the top itself needs
        u, widths, frame, settled = _ascend(f, u, frame, shear)
    line = np.sinh(np.arange(-16, 16.1, 0.25 if len(u) == 1 else 1))
    scan = u + np.stack(np.meshgrid(*np.outer(widths, line), indexing="ij"), -1) @ frame.T
    values = f(scan.reshape(-1, len(u))).reshape(scan.shape[:-1])
    peaks = (values == maximum_filter(values, 3, mode="constant", cval=np.inf)) & (values > -np.inf)
    others = scan[peaks][np.argsort(-values[peaks])[: 8 if len(u) == 1 else 3]]
    points, scales = [u], [widths]
    for start in [*(top[0] for top in tops), *others]:
        if is_known(start, points, scales, frame):
            continue
        point, scale, _, found = _ascend(f, start, frame, False)
        mass = f(point[None])[0] + np.log(scale / widths).sum()
        if found and mass > height - 60 and not is_known(point, points, scales, frame):
            points.append(point)
            scales.append(scale)
    return Modes(frame, np.array(points), np.array(scales), settled)


def is_known(
    u: FloatArray, points: list[FloatArray], widths: list[FloatArray], frame: FloatArray
) -> bool:
    gaps = np.linalg.solve(frame, (np.array(points) - u).T).T
    return bool((np.abs(gaps) < np.array(widths)).all(axis=1).any())
