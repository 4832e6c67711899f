"""The marginal laws of normal means: N(C x, C), mixed over the part C = 1 - B of x that is kept."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike
from scipy import special

from .._typing import FloatArray, IntArray
from ..distributions import ClosedForm, Distribution, Quadrature, log_marginal
from ..distributions.base import Values, plain

_DEGREE = 32
_INTERPOLATION_TOLERANCE = 1e-10  # in posterior deviations
_BLOCK = 2**13


class Shrinkage:
    """The law of u = log(tau2 / its mode), whose density is B**p C**q exp(-B squares / 2)."""

    def __init__(self, p: float, q: float, squares: float) -> None:
        self.p, self._q, self._squares = p, q, squares
        linear = squares / 2 + q - p
        root = math.hypot(linear, 2 * math.sqrt(p * q))
        self.tau2 = (linear + root) / (2 * p) if linear > 0 else 2 * q / (root - linear)
        self.kept, self.lost = self.tau2 / (1 + self.tau2), 1 / (1 + self.tau2)
        self.scale = 1 / math.sqrt(q + p * self.kept**2)
        self.law = Quadrature(lambda u: self.terms(u)[0], scale=self.scale)

    def __reduce__(self) -> tuple[type, tuple[float, float, float]]:
        return Shrinkage, (self.p, self._q, self._squares)

    def terms(self, u: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The log density, C less its value at the mode, and log C."""
        log_kept = -math.log1p(1 / self.tau2)
        log_ratio = -np.logaddexp(-math.log1p(self.tau2), log_kept + u)  # of B to its value there
        gain = -self.lost * np.expm1(log_ratio)
        log_density = (self.p + self._q) * log_ratio + self._q * u + self._squares / 2 * gain
        return log_density, gain, log_kept + u + log_ratio

    @cached_property
    def gain_moments(self) -> tuple[float, float]:
        """The mean and deviation of C less its value at the mode."""
        u, weights = self.law.nodes
        gain = self.terms(u)[1] / self.lost
        mean = float(weights @ gain)
        return self.lost * mean, self.lost * math.sqrt(weights @ (gain - mean) ** 2)

    def log_average(
        self, log_kernel: Callable[..., FloatArray], offset: FloatArray, x: FloatArray
    ) -> FloatArray:
        """The log of the mean of a kernel of (standardised mu, log C), at mu = kept x + offset."""
        offset, x = np.broadcast_arrays(offset, x)
        offsets, observed = offset.ravel(), x.ravel()

        def log_joint(u: FloatArray, row: IntArray) -> FloatArray:
            log_density, gain, log_kept = self.terms(u)
            z = (offsets[row] - gain * observed[row]) * np.exp(-log_kept / 2)
            return log_density + log_kernel(z, log_kept)

        total = log_marginal(log_joint, np.zeros(x.size), self.scale).reshape(x.shape)
        return np.where(np.isnan(offset), np.nan, total - self.law.log_normaliser)

    def log_below(self, offset: FloatArray, x: FloatArray) -> FloatArray:
        """log P(mu <= kept x + offset)."""
        return np.minimum(self.log_average(_log_normal_cdf, offset, x), 0)


class ShrunkMeans(Distribution):
    """The law of each mean, given observations x in units of their deviation `unit`."""

    def __init__(self, x: FloatArray, shrinkage: Shrinkage, unit: float) -> None:
        self._x, self._shrinkage, self._unit = np.asarray(x), shrinkage, unit

    @property
    def shape(self) -> tuple[int, ...]:
        return self._x.shape

    def __len__(self) -> int:
        return len(self._x)

    def __getitem__(self, index: Any) -> "ShrunkMeans":
        return ShrunkMeans(self._x[index], self._shrinkage, self._unit)

    def _deviation(self, x: FloatArray) -> FloatArray:
        gain, spread = self._shrinkage.gain_moments
        return np.asarray(np.sqrt(self._shrinkage.kept + gain + np.square(spread * x)))

    def mean(self) -> Values:
        kept = self._shrinkage.kept + self._shrinkage.gain_moments[0]
        return plain(self._unit * kept * self._x)

    def std(self) -> Values:
        return plain(self._unit * self._deviation(self._x))

    def support(self) -> tuple[Values, Values]:
        return plain(np.full(self.shape, -np.inf)), plain(np.full(self.shape, np.inf))

    def mode(self) -> Values:
        return plain(self._unit * np.vectorize(self._mode, otypes=[float])(self._x))

    def _mode(self, x: float) -> float:
        """Mass near C = 0 puts a cusp at mu = 0, or a pole, which counts only within the bulk."""
        shrinkage, observed = self._shrinkage, np.array(x)
        origin, deviation = -shrinkage.kept * x, float(self._deviation(observed))
        law = Quadrature(
            lambda offset: shrinkage.log_average(_log_normal, offset, observed),
            scale=deviation,
            breaks=[origin] if abs(origin) < 8 * deviation else [],
        )
        return law.mode() - origin

    def _offset(self, mu: FloatArray) -> FloatArray:
        return mu / self._unit - self._shrinkage.kept * self._x

    def _logpdf(self, x: FloatArray) -> FloatArray:
        log_density = self._shrinkage.log_average(_log_normal, self._offset(x), self._x)
        return log_density - math.log(self._unit)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        # The smaller tail is integrated; the upper one is the lower one of the mirror image.
        offset = self._offset(x)
        above = offset > self._shrinkage.gain_moments[0] * self._x
        sign = np.where(above, -1.0, 1.0)
        smaller = self._shrinkage.log_below(sign * offset, sign * self._x)
        return np.where(above == upper, smaller, np.log1p(-np.exp(smaller)))

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        z = special.ndtri(q) * (-1 if upper else 1)
        if z.size == 1 and np.isfinite(z):
            shape = np.broadcast_shapes(z.shape, self.shape)
            offset = self._interpolate(self._x.ravel(), z.item()).reshape(shape)
        else:
            z, x = np.broadcast_arrays(z, self._x)
            offset = z.copy()
            finite = np.isfinite(z)
            if q.size * _DEGREE < z.size:
                for level in np.unique(z[finite]):
                    offset[z == level] = self._interpolate(x[z == level], level)
            elif finite.any():
                offset[finite] = self._solve(x[finite], z[finite])
        offset += self._shrinkage.kept * self._x
        return self._unit * offset

    def _solve(self, x: FloatArray, z: ArrayLike) -> FloatArray:
        """The offsets at which the distribution functions equal the normal's at z."""
        from scipy.optimize.elementwise import find_root

        sign = np.where(np.greater(z, 0), -1.0, 1.0)
        x, z = sign * x, sign * z
        mean, deviation = self._shrinkage.gain_moments[0] * x, self._deviation(x)

        def miss(t: FloatArray, *row: FloatArray) -> FloatArray:
            x, z, mean, deviation = row
            log_below = self._shrinkage.log_below(mean + deviation * t, x)
            return np.asarray(special.ndtri_exp(np.clip(log_below, -1e6, -1e-300)) - z)

        # Cantelli's inequality brackets the root, and so does the range of C.
        cantelli = np.exp(-special.log_ndtr(z) / 2)
        lowest = np.maximum(-cantelli, (z - np.abs(x) - 1) / deviation)
        tolerances: Any = {"xatol": 1e-13, "xrtol": 1e-13, "fatol": 1e-12}
        found = find_root(
            miss,
            (lowest, np.full(len(x), 1.1)),
            args=(x, z, mean, deviation),
            tolerances=tolerances,
        )
        return np.asarray(sign * (mean + deviation * found.x))

    def _interpolate(self, x: FloatArray, z: float) -> FloatArray:
        """`_solve` for many x, as a Chebyshev series in x on ranges halved until it converges."""
        if len(x) <= 2 * _DEGREE:
            return self._solve(x, z)
        least, most = x.min(), x.max()
        if least == most:
            return np.full(len(x), self._solve(x[:1], z))
        half = (most - least) / 2
        middle = least + half
        t = chebyshev.chebpts1(_DEGREE + 1)
        series = chebyshev.chebfit(t, self._solve(middle + half * t, z), _DEGREE)
        floor = _INTERPOLATION_TOLERANCE * float(self._deviation(np.clip(0, least, most)))
        series = chebyshev.chebtrim(series, floor * max(1, abs(z)))
        result = np.empty(len(x))
        if len(series) < _DEGREE - 2:
            for start in range(0, len(x), _BLOCK):
                block = slice(start, start + _BLOCK)
                result[block] = chebyshev.chebval((x[block] - middle) / half, series)
            return result
        lower = x < middle if middle > least else x == least
        for side in (lower, ~lower):
            result[side] = self._interpolate(x[side], z)
        return result

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> FloatArray:
        kept = np.exp(self._shrinkage.terms(np.asarray(self._shrinkage.law.rvs(size, rng)))[2])
        return np.asarray(self._unit * rng.normal(kept * self._x, np.sqrt(kept), size))


def _log_normal_cdf(z: FloatArray, _: FloatArray) -> FloatArray:
    return np.asarray(special.log_ndtr(z))


def _log_normal(z: FloatArray, log_variance: FloatArray) -> FloatArray:
    return -(z * z + log_variance + math.log(2 * math.pi)) / 2


class UnshrunkMeans(ClosedForm):
    """The law of each mean under a flat prior."""

    def __init__(self, x: FloatArray, sigma: float) -> None:
        from scipy.stats import norm

        super().__init__(norm(x, sigma))
        self._x, self._sigma = x, sigma

    def mode(self) -> Values:
        return plain(np.copy(self._x))

    def __len__(self) -> int:
        return len(self._x)

    def __getitem__(self, index: Any) -> "UnshrunkMeans":
        return UnshrunkMeans(self._x[index], self._sigma)
