"""Gauss-Legendre rules."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray


@cache
def gauss_legendre(order: int = 16) -> tuple[FloatArray, FloatArray]:
    """Ascending nodes on [-1, 1] and their weights, read-only."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    nodes.flags.writeable = weights.flags.writeable = False
    return nodes, weights


def gauss_panels(edges: ArrayLike, order: int = 16) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights of a rule on each interval between edges, joined along the last axis."""
    ends = np.asarray(edges, dtype=float)
    nodes, weights = gauss_legendre(order)
    half = np.diff(ends)[..., None] / 2
    shape = (*ends.shape[:-1], -1)
    return (ends[..., :-1, None] + half * (1 + nodes)).reshape(shape), (half * weights).reshape(
        shape
    )
