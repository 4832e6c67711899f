"""Differences of nearly equal terms, in forms that do not cancel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from .._elementary import exp_excess
from .._typing import FloatArray
from ..distributions import gauss_panels
from ..kernels import gamma_kl

LOG_2PI = math.log(2 * math.pi)
# B2, B4, ..., B14 leave a relative error below 1e-15 from 15 up (DLMF 5.11.1, 5.11.2, 5.15.8).
_BERNOULLI = special.bernoulli(14)[2::2]
_ORDERS = np.arange(2.0, 15, 2)
_ASYMPTOTIC = 15.0


def stirling(a: Any) -> Any:
    """a log a - a - log Γ(a): the greatest log density of log X, for X ~ Gamma(a)."""
    big = np.maximum(a, _ASYMPTOTIC)
    series = polyval(big**-2.0, _BERNOULLI / (_ORDERS * (_ORDERS - 1))) / big
    small = np.minimum(a, _ASYMPTOTIC)
    direct = special.xlogy(small, small) - small - special.gammaln(small)
    return np.where(a < _ASYMPTOTIC, direct, (np.log(big) - LOG_2PI) / 2 - series)


def digamma_gap(a: Any) -> Any:
    """log a - ψ(a)."""
    big = np.maximum(a, _ASYMPTOTIC)
    series = 0.5 / big + polyval(big**-2.0, _BERNOULLI / _ORDERS) * big**-2.0
    return np.where(a < _ASYMPTOTIC, np.log(a) - special.digamma(a), series)


def trigamma_gap(a: Any) -> Any:
    """a² ψ'(a) - a, which falls from 1 to 1/2."""
    big, small = np.maximum(a, _ASYMPTOTIC), np.minimum(a, _ASYMPTOTIC)
    direct = 1 + small * (small * special.zeta(2, small + 1) - 1)
    return np.where(a < _ASYMPTOTIC, direct, 0.5 + polyval(big**-2.0, _BERNOULLI) / big)


def log_sum(logs: Any, axis: int | None = None) -> Any:
    """log Σ exp, without the overhead of SciPy's."""
    top = np.max(logs, axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(np.exp(logs - top).sum(axis=axis)) + np.squeeze(top, axis)


def path_divergences(variance: Callable[[FloatArray], Any]) -> tuple[float, float]:
    """∫ s V and ∫ (1 - s) V over [0, 1], for V with no pole nearer to 0 than 2."""
    s, weights = gauss_panels([0, 1], 12)
    values = weights * variance(s)
    return float(values @ s), float(values @ (1 - s))


def gamma_divergences(a: float, b: float, da: float, db: float) -> tuple[float, float]:
    """Both divergences between Gamma(a + da, b + db) and Gamma(a, b).

    Small increments are never added to a or b, since rounding the sum would lose them.
    """
    if max(da / a, db / b) > 0.5:
        return float(gamma_kl(a + da, b + db, a, b)), float(gamma_kl(a, b, a + da, b + db))

    def variance(s: FloatArray) -> Any:
        shape = a + s * da
        return shape * (db / (b + s * db) - da / shape) ** 2 + (da / shape) ** 2 * trigamma_gap(
            shape
        )

    return path_divergences(variance)


def tilt_terms(log_base: FloatArray, penalty: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each node's share of KL(q ‖ p) and KL(p ‖ q), for p ∝ exp(log_base), q ∝ p exp(-penalty).

    With z = log(q / p) the shares are q h(-z) and p h(z), where h is `excess`. None is negative,
    and an error in the normaliser of q enters their sums only squared.
    """
    with np.errstate(all="ignore"):
        log_p = log_base - log_sum(log_base)
        p = np.exp(log_p)
        z = np.where(log_p > -np.inf, penalty.flat[np.argmax(log_p - penalty)] - penalty, 0)
        shift = log_sum(log_p + z)
        if abs(shift) < 1e-6:
            shift = np.log1p(np.where(z < 1, p * np.expm1(z), np.exp(log_p + z) - p).sum())
        z = z - shift
        q = np.exp(log_p + z)
        forward = np.where(z > -1, q * exp_excess(-z), p - np.where(q > 0, q * (1 - z), 0))
        backward = np.where(z < 1, np.where(p > 0, p * exp_excess(z), 0), q - p * (1 + z))
    return forward, backward


def log_student(gap: Any, spread: Any, shape: float) -> Any:
    """Log density at `gap` of N(0, spread / (2τ)), mixed over τ ~ Gamma(shape, 1)."""
    constant = np.log(special.poch(shape, 0.5)) - np.log(np.pi * spread) / 2
    return constant - (shape + 0.5) * np.log1p(gap * gap / spread)


def log_normal(gap: Any, precision: Any) -> Any:
    return (np.log(precision) - LOG_2PI - precision * gap * gap) / 2


def deviation(x: FloatArray, y: Any) -> Any:
    """y less the mean of x, free of the mean's rounding, which a large offset makes large."""
    return (y - x[0]) - (x - x[0]).mean()


def mean_and_squares(x: FloatArray) -> tuple[float, float]:
    """The mean, and the sum of squares about it, which is exactly 0 for equal values."""
    offsets = x - x[0]
    mean = offsets.mean()
    return float(x[0] + mean), float(np.square(offsets - mean).sum())
