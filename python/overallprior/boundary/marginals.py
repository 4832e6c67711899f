"""One coordinate of a user's model, with the other integrated out."""

import math

import numpy as np

from .._typing import FloatArray, IntArray
from ..distributions import Distribution, Quadrature, log_marginal
from .coordinates import Space, quietly
from .modes import LogDensity, Modes


def log_slices(
    f: LogDensity, j: int, centres: FloatArray, widths: FloatArray, limits: tuple[float, float]
) -> FloatArray:
    """The log of the integral of exp f along coordinate j, through each row of `centres`."""

    def joint(v: FloatArray, row: IntArray) -> FloatArray:
        points = np.stack(np.broadcast_arrays(v, centres[row, 1 - j])[:: 1 - 2 * j], -1)
        return f(points.reshape(-1, 2)).reshape(v.shape)

    return log_marginal(joint, centres[:, j], widths, limits)


def marginal(space: Space, density: LogDensity, modes: Modes, j: int) -> Distribution:
    """The law of parameter j."""
    root, centre = modes.root, modes.points[0]
    covariance = root @ root.T

    @quietly
    def known(u: FloatArray) -> FloatArray:
        return np.nan_to_num(density(u), nan=-np.inf, neginf=-np.inf)

    def log_density(v: FloatArray) -> FloatArray:
        if len(centre) == 1:
            return known(v[:, None])

        middles = centre[1 - j] + covariance[0, 1] / covariance[j, j] * (v - centre[j])
        width = abs(np.linalg.det(root)) / math.sqrt(covariance[j, j])
        points, limits = np.stack([v, middles][:: 1 - 2 * j], 1), space.axes[1 - j].limits
        return log_slices(known, 1 - j, points, np.full(len(v), width), limits)

    axis = space.axes[j]
    scale = min(math.sqrt(covariance[j, j]), 1 if any(axis.finite) else math.inf)
    return Quadrature(
        log_density, axis.transform, centre=centre[j], scale=scale, breaks=modes.points[1:, j]
    )
