"""Remainders of familiar functions, from which log densities are built without cancellation."""

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray


def log_cosh(u: ArrayLike) -> FloatArray:
    """log cosh u, to an absolute error of a few roundings of u."""
    size = np.abs(u)
    return np.asarray(size + np.log1p(np.expm1(-2 * size) / 2))
