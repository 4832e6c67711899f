"""Remainders of familiar functions, from which log densities are built without cancellation."""

import math
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray
from scipy import special

from .._typing import FloatArray

_ASYMPTOTIC = 12.0  # from here, the series below are within 1e-15
_BERNOULLI = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6])
_STIRLING = _BERNOULLI / [2 * k * (2 * k - 1) for k in range(1, 8)]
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


def stirling_remainder(z: NDArray[Any], log_z: NDArray[Any] | None = None) -> NDArray[Any]:
    """log gamma(z) - (z - 1/2) log z + z - log(2 pi) / 2, for real z >= 0 or complex z.

    Given, log z keeps it right where z underflows. A complex z of modulus 12 or more must
    be at least 6 from the negative real axis.
    """
    result = np.empty_like(z)
    small = np.abs(z) < _ASYMPTOTIC
    inverse = 1 / z[~small]
    result[~small] = inverse * polyval(inverse * inverse, _STIRLING)
    near = z[small]
    log_gamma = special.loggamma(near + 1) if np.iscomplexobj(z) else special.gammaln(near + 1)
    log_near = np.log(near) if log_z is None else log_z[small]
    result[small] = log_gamma - (near + 0.5) * log_near + near - math.log(2 * math.pi) / 2
    return result


def scaled_trigamma_excess(z: FloatArray) -> FloatArray:
    """z**2 (trigamma(z) - 1/z), which falls from 1 at z = 0 to 1/2."""
    z = np.asarray(z)
    result = np.empty_like(z)
    small = z < _ASYMPTOTIC
    result[~small] = _trigamma_series(z[~small])
    near = z[small]
    # The recurrence takes z past the series' threshold; SciPy's trigamma is ten times slower.
    far = near + _ASYMPTOTIC
    rest = (_trigamma_series(far) / far + 1) / far
    for step in range(1, int(_ASYMPTOTIC)):
        rest += 1 / np.square(near + step)
    result[small] = 1 - near + near * near * rest
    return result


def _trigamma_series(z: FloatArray) -> FloatArray:
    inverse = 1 / z
    return np.asarray(0.5 + inverse * polyval(inverse * inverse, _BERNOULLI))
