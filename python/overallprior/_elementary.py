"""Elementary functions in forms that do not cancel."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from ._typing import FloatArray

_EXP_TAYLOR = [1 / math.factorial(k) for k in range(2, 10)]


def exp_excess(u: ArrayLike) -> FloatArray:
    """exp(u) - 1 - u, to a relative error of 1e-14."""
    u = np.asarray(u, dtype=float)
    with np.errstate(over="ignore"):
        result = np.asarray(np.expm1(u) - np.minimum(u, 1e3))
    small = np.abs(u) < 0.05
    near = u[small]
    result[small] = near * near * polyval(near, _EXP_TAYLOR)
    return result
