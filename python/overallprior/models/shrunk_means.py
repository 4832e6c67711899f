"""The marginal laws of normal means: N(C x, C), mixed over the part C = 1 - B of x that is kept."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._typing import FloatArray, IntArray
from ..distributions import ClosedForm, Distribution, Quadrature, log_marginal
from ..distributions.base import Values, plain
from .interpolation import DEGREE, interpolate

_MODE_SEARCH = np.linspace(-4, 4, 17)  # in posterior deviations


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
        with np.errstate(all="ignore"):
            offset = interpolate(self._mode_offset, np.abs(self._x), self._deviation)
        mode = self._shrinkage.kept * np.abs(self._x) + offset
        at_origin = mode < 1e-8 * self._deviation(self._x)
        return plain(np.where(at_origin, 0.0, self._unit * np.copysign(mode, self._x)))

    def _mode_offset(self, x: FloatArray) -> FloatArray:
        """For x >= 0, the higher of the bulk's peak and the cusp that small C puts at mu = 0."""
        from scipy.optimize.elementwise import find_root

        shrinkage, x = self._shrinkage, x[:, None]
        origin, deviation = -shrinkage.kept * x, self._deviation(x)
        log_density = partial(shrinkage.log_average, _log_normal)

        def highest(offsets: FloatArray) -> FloatArray:
            return np.take_along_axis(offsets, log_density(offsets, x).argmax(1, keepdims=True), 1)

        def slope(offset: FloatArray, x: FloatArray) -> FloatArray:
            step = np.minimum(self._deviation(x), shrinkage.kept * x + offset) / 512
            logs = log_density(offset[..., None] + step[..., None] * [-2, -1, 1, 2], x[..., None])
            return np.asarray(logs @ [1, -8, 8, -1] / step)

        least = origin + 1e-4 * deviation
        near = highest(np.maximum(shrinkage.gain_moments[0] * x + deviation * _MODE_SEARCH, least))
        bracket = np.maximum(near - deviation / 2, least), near + deviation / 2
        tolerances: Any = {"xatol": 1e-13, "fatol": 1e-10}
        found = find_root(slope, bracket, args=(x,), tolerances=tolerances)
        return highest(np.hstack([origin, np.where(found.success, found.x, origin)]))[:, 0]

    def _at(
        self, function: Callable[[FloatArray, FloatArray], FloatArray], mu: FloatArray
    ) -> FloatArray:
        """function(offset, x) at the points mu."""
        kept = self._shrinkage.kept
        return self._each(lambda mu, x: function(mu / self._unit - kept * x, x), mu)

    def _each(
        self,
        function: Callable[[FloatArray, FloatArray], FloatArray],
        points: FloatArray,
        unit: Callable[[FloatArray], FloatArray] = np.ones_like,
    ) -> FloatArray:
        """function(point, x), interpolated in x where many x share a point."""
        shape = np.broadcast_shapes(points.shape, self.shape)
        if not 0 < points.size * DEGREE < math.prod(shape):
            return function(*np.broadcast_arrays(points, self._x))

        def along(point: FloatArray, x: FloatArray) -> FloatArray:
            return interpolate(lambda x: function(np.full(x.shape, point), x), x, unit)

        if points.size == 1:
            return along(points.ravel(), self._x).reshape(shape)
        result, x = np.full(shape, np.nan), np.broadcast_to(self._x, shape)
        for point in np.unique(points[~np.isnan(points)]):
            shared = np.broadcast_to(points == point, shape)
            result[shared] = along(point, x[shared])
        return result

    def _logpdf(self, x: FloatArray) -> FloatArray:
        return self._at(partial(self._shrinkage.log_average, _log_normal), x) - math.log(self._unit)

    def _probit(self, offset: FloatArray, x: FloatArray) -> FloatArray:
        """The normal quantile of the distribution function, which is nearly linear."""
        # The smaller tail is integrated; the upper one is the lower one of the mirror image.
        sign = np.where(offset > self._shrinkage.gain_moments[0] * x, -1.0, 1.0)
        log_tail = self._shrinkage.log_average(_log_normal_cdf, sign * offset, sign * x)
        return np.asarray(sign * special.ndtri_exp(np.minimum(log_tail, 0)))

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        z = self._at(self._probit, x)
        return np.asarray(special.log_ndtr(-z if upper else z))

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        def offsets(z: FloatArray, x: FloatArray) -> FloatArray:
            result, finite = z.copy(), np.isfinite(z)
            if finite.any():
                result[finite] = self._solve(x[finite], z[finite])
            return result

        z = np.asarray(special.ndtri(q) * (-1 if upper else 1))
        offset = self._each(offsets, z, self._deviation)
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
            return np.asarray(np.clip(self._probit(mean + deviation * t, x), -1e3, 1e3) - z)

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
