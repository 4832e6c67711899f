"""The law of a product of independent beta variables, by Mellin inversion.

The Laplace transform of y = -log(product) is a ratio of gamma functions. It is inverted by the
trapezoid rule on a hyperbola through the saddle point, where the integrand neither oscillates nor
cancels, so the density keeps a relative error near 1e-11 far into both tails.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._typing import FloatArray
from ..distributions import LOGISTIC, Quadrature
from ._special import stirling_remainder

# The arms lean 22.5 degrees to the left: enough for exp(s y) to decay, and not so far that a
# nearly Gaussian transform grows. The rule's error is about exp(-2 pi lean / step).
_STEP = 0.09
_LEAN = math.tan(math.pi / 8)
_T = _STEP * (np.arange(60) + 0.5)
_CONTOUR = 1j * np.sinh(_T) - _LEAN * (np.cosh(_T) - 1)
_WEIGHTS = _STEP * (1j * np.cosh(_T) - _LEAN * np.sinh(_T))
_LOG_RANGE = 600.0


def _log_moment(a: Any, b: float, s: NDArray[Any], shifted: NDArray[Any]) -> NDArray[Any]:
    """log E[X**s] for X ~ Beta(a, b), less terms free of s; `shifted` is a + s to full precision.

    Stirling's formula is arranged so that no term is much larger than the lesser of b and s.
    """
    total = shifted + b
    cross = (b / (a + b)) * (s / shifted)
    log_cross = np.where(
        np.abs(cross) < 0.5, special.log1p(-cross), np.log(total / shifted * (a / (a + b)))
    )
    growth = s / (a + b)
    log_growth = np.where(growth.real > -0.5, special.log1p(growth), np.log(total / (a + b)))
    leading = (0.5 - a) * log_cross - b * log_growth - s * special.log1p(b / shifted)
    return np.asarray(leading + stirling_remainder(shifted) - stirling_remainder(total))


def product_moments(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each beta's log mean, and log(1 + its squared coefficient of variation): both add up."""
    return -np.log1p(b / a), np.log1p(b / (a * (a + b + 1)))


def beta_product(a: FloatArray, b: FloatArray) -> Quadrature:
    """The law of the product of Beta(a[i], b[i]), for shapes of at least 1/2."""
    log_mean, log_spread = (float(terms.sum()) for terms in product_moments(a, b))
    shapes, repeats = np.unique(np.stack([a, b], axis=1), axis=0, return_counts=True)
    least = float(a.min())
    factors = [(first, second, k) for (first, second), k in zip(shapes, repeats, strict=True)]

    def tilted(gap: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Roughly, y's mean and 1 / deviation when tilted by s = gap - least, right of the poles."""
        mean, variance = np.zeros_like(gap), np.zeros_like(gap)
        for first, second, k in factors:
            z = first - least + gap
            share = second / (z + second)
            mean += k * (np.log1p(second / (z + 0.5)) + share / z)
            variance += k * (gap / z) ** 2 * share * (2 - share)
            variance += k * second * (gap / (z + 0.5)) * (gap / (z + second + 0.5))
        return mean, gap / np.sqrt(variance)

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
        s = path - least
        exponent = s * y[:, None]
        for first, second, k in factors:
            exponent += k * _log_moment(first, second, s, first - least + path)
        height = exponent[:, :1].real
        integral = np.abs((np.exp(exponent - height) @ _WEIGHTS).imag)
        result = height[:, 0] + np.log(width * integral) - np.logaddexp(0, u)
        return np.where(np.isfinite(result), result, -np.inf)

    return Quadrature(
        log_density,
        LOGISTIC,
        centre=-typical - math.log(-math.expm1(-typical)),
        scale=1 / (width * -math.expm1(-typical)),
        mean=math.exp(log_mean),
        std=math.exp(log_mean + log_spread / 2) * math.sqrt(-math.expm1(-log_spread)),
    )
