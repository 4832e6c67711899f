"""A few weighted points that stand for a long sample in sums of smooth functions."""

import numpy as np

from .._typing import FloatArray

_ORDER = 8


def condense(y: FloatArray, weights: FloatArray, bins: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Replace each run of ascending `y` with equal `bins` by its own Gauss rule.

    Sums of polynomials below degree 16 are unchanged within each run. The new points ascend and
    have positive weights. The first and last points stay as they are.
    """
    starts = np.union1d(np.flatnonzero(np.diff(bins)) + 1, [1, len(y) - 1])
    rules = map(_gauss_rule, np.split(y, starts), np.split(weights, starts))
    points, masses = zip(*rules, strict=True)
    return np.concatenate(points), np.concatenate(masses)


def _gauss_rule(y: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """By Lanczos's recurrence and the eigenvectors of its matrix (Golub and Welsch, 1969)."""
    if len(y) <= _ORDER or y[0] == y[-1]:
        return y, weights
    total, width = weights.sum(), y[-1] - y[0]
    t = (y - y[0]) / width
    basis = np.empty((_ORDER, len(y)))
    basis[0] = np.sqrt(weights / total)
    for k in range(1, _ORDER):
        vector = t * basis[k - 1]
        for _ in range(2):  # once is not enough where the points form tight clusters
            vector -= (basis[:k] @ vector) @ basis[:k]
        norm = np.linalg.norm(vector)
        if norm < 1e-10:  # to rounding, there are only k points
            basis = basis[:k]
            break
        basis[k] = vector / norm
    nodes, vectors = np.linalg.eigh(basis * t @ basis.T)
    return y[0] + width * nodes, total * vectors[0] ** 2
