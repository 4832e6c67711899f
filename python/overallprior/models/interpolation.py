"""A costly function of one variable, at many points."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from .._typing import FloatArray

DEGREE = 32
_TOLERANCE = 1e-10
_ROUNDING = 1e-14
_BLOCK = 2**13


def interpolate(
    function: Callable[[FloatArray], FloatArray],
    x: FloatArray,
    unit: Callable[[FloatArray], FloatArray] = np.ones_like,
) -> FloatArray:
    """function(x), as a Chebyshev series on ranges that are halved until it converges.

    The error is about 1e-10 of the least `unit(x)` in a range. Few points are computed directly.
    """
    if x.size <= 2 * DEGREE:
        return function(x.ravel()).reshape(x.shape)
    least, most = x.min(), x.max()
    if least == most:
        return np.full(x.shape, function(np.array([least])))
    half = (most - least) / 2
    middle = least + half
    t = chebyshev.chebpts2(DEGREE + 1)  # with the ends, so that no jump hides beyond the nodes
    values, result = function(middle + half * t), np.empty(x.shape)
    if len(np.unique(values)) == 1:  # infinite or NaN throughout, as a rule
        return np.full(x.shape, values[0])
    if np.isfinite(values).all():
        floor = _TOLERANCE * unit(middle + half * t).min() + _ROUNDING * np.abs(values).min()
        series = chebyshev.chebtrim(chebyshev.chebfit(t, values, DEGREE), floor)
        if len(series) < DEGREE - 2:
            points, out = x.ravel(), result.ravel()
            for start in range(0, x.size, _BLOCK):
                block = slice(start, start + _BLOCK)
                out[block] = chebyshev.chebval((points[block] - middle) / half, series)
            return result
    lower = x < middle if middle > least else x == least
    for side in (lower, ~lower):
        result[side] = interpolate(function, x[side], unit)
    return result
