"""Remainders of familiar functions, from which log densities are built without cancellation."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from .._typing import FloatArray

_EXP_TAYLOR = [1 / math.factorial(k) for k in range(2, 9)]


def exp_excess(u: ArrayLike) -> FloatArray:
    """exp(u) - 1 - u, to a relative error of 1e-14."""
    u = np.asarray(u, dtype=float)
    result = np.asarray(np.expm1(u) - u)
    small = np.abs(u) < 0.03
    near = u[small]
    result[small] = near * near * polyval(near, _EXP_TAYLOR)
    return result


def log_cosh(u: ArrayLike) -> FloatArray:
    """log cosh u, to an absolute error of a few roundings of u."""
    size = np.abs(u)
    return np.asarray(size + np.log1p(np.expm1(-2 * size) / 2))
