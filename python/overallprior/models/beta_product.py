"""The law of a product of independent beta variables, by Mellin inversion.

The Laplace transform of y = -log(product) is a ratio of gamma functions. It is inverted by the
trapezoid rule on a hyperbola through the saddle point, where the integrand neither oscillates nor
cancels, so the density keeps a relative error near 1e-11 far into both tails.
"""

import math

import numpy as np

from .._core import models as _native
from .._typing import FloatArray
from ..distributions import LOGISTIC, Quadrature

# The arms lean 22.5 degrees to the left: enough for exp(s y) to decay, and not so far that a
# nearly Gaussian transform grows. The rule's error is about exp(-2 pi lean / step).
_STEP = 0.09
_LEAN = math.tan(math.pi / 8)
_T = _STEP * (np.arange(60) + 0.5)
_CONTOUR = 1j * np.sinh(_T) - _LEAN * (np.cosh(_T) - 1)
_WEIGHTS = _STEP * (1j * np.cosh(_T) - _LEAN * np.sinh(_T))
_LOG_RANGE = 300.0


def log_moments(a: FloatArray, b: FloatArray) -> FloatArray:
    """Rows of each beta's log mean and log(1 + variance / mean**2), which add over factors."""
    return np.stack([-np.log1p(b / a), np.log1p(b / (a * (a + b + 1)))])


def mean_and_std(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The moments that sums of `log_moments` stand for."""
    log_mean, log_spread = logs
    return np.exp(log_mean), np.exp(log_mean + log_spread / 2) * np.sqrt(-np.expm1(-log_spread))


def beta_product(a: FloatArray, b: FloatArray) -> Quadrature:
    """The law of the product of Beta(a[i], b[i]), for shapes of at least 1/2."""
    mean, std = map(float, mean_and_std(log_moments(a, b).sum(axis=1)))
    shapes, repeats = np.unique(np.stack([a, b], axis=1), axis=0, return_counts=True)
    least = float(a.min())
    firsts, seconds = shapes.T

    def tilted(gap: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Roughly, y's mean and 1 / deviation when tilted by s = gap - least."""
        gaps = gap[:, None]
        z = firsts - least + gaps
        share = seconds / (z + seconds)
        mean = np.log1p(seconds / (z + 0.5)) + share / z
        variance = (gaps / z) ** 2 * share * (2 - share)
        variance += seconds * (gaps / (z + 0.5)) * (gaps / (z + seconds + 0.5))
        return mean @ repeats, gap / np.sqrt(variance @ repeats)

    # The contour need only pass within a width or so of the saddle, so a table finds it.
    typical, width = map(float, np.ravel(tilted(np.array([least]))))
    step = min(width / least, 1.0)
    reach = math.asinh(_LOG_RANGE / step)
    log_gaps = math.log(least) + step * np.sinh(np.linspace(reach, -reach, 801))
    log_means = np.log(tilted(np.exp(log_gaps))[0])

    def log_density(u: FloatArray) -> FloatArray:
        y = np.logaddexp(0, -u)
        gap = np.exp(np.interp(np.log(y), log_means, log_gaps, left=np.nan, right=np.nan))
        width = tilted(gap)[1]
        path = gap[:, None] + width[:, None] * _CONTOUR
        exponent = _native.log_product_moment(firsts, seconds, repeats, least, path)
        exponent += (path - least) * y[:, None]
        height = exponent[:, :1].real
        integral = np.abs((np.exp(exponent - height) @ _WEIGHTS).imag)
        result = height[:, 0] + np.log(width * integral) - np.logaddexp(0, u)
        return np.where(np.isfinite(result), result, -np.inf)

    return Quadrature(
        log_density,
        LOGISTIC,
        centre=-typical - math.log(-math.expm1(-typical)),
        scale=1 / (width * -math.expm1(-typical)),
        mean=mean,
        std=std,
    )
