"""A monotone function of any distribution."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from .base import Distribution, Values, plain
from .closed import PointMass
from .quadrature import Quadrature
from .transforms import Affine, Transform


class Transformed(Distribution):
    """The law of transform(X), where X has the given distribution.

    Quantiles, probabilities and draws are mapped exactly, as are the moments and mode under an
    `Affine` map. Other moments and modes come from quadrature, unless `mean` and `std` are given.
    """

    def __init__(
        self,
        distribution: Distribution,
        transform: Transform,
        *,
        mean: ArrayLike | None = None,
        std: ArrayLike | None = None,
    ) -> None:
        self.distribution = distribution
        self.transform = transform
        self._mean, self._std = mean, std

    @property
    def shape(self) -> tuple[int, ...]:
        return self.distribution.shape

    def _forward(self, values: ArrayLike) -> Values:
        with np.errstate(all="ignore"):
            return plain(self.transform.forward(np.asarray(values, dtype=float)))

    @cached_property
    def _integrated(self) -> Distribution:
        inner = self.distribution
        if isinstance(inner, PointMass):
            return PointMass(self._forward(inner.mean()))
        if isinstance(inner, Transformed):
            return Transformed(inner.distribution, inner.transform.then(self.transform))._integrated
        if isinstance(inner, Quadrature):
            return inner.transformed(self.transform)
        if self.shape:
            raise ValueError(
                f"moments and modes of a nonlinear map need a scalar law, not shape {self.shape}"
            )
        return Quadrature.of(inner).transformed(self.transform)

    @cached_property
    def _exact(self) -> Distribution:
        """The law that answers for tails: a quadrature's own, in which x never underflows."""
        return self._integrated if isinstance(self.distribution, Quadrature) else self

    def mean(self) -> Values:
        if self._mean is not None:
            return plain(self._mean)
        if isinstance(self.transform, Affine):
            return self._forward(self.distribution.mean())
        return self._integrated.mean()

    def std(self) -> Values:
        if self._std is not None:
            return plain(self._std)
        if isinstance(self.transform, Affine):
            return abs(self.transform.factor) * self.distribution.std()
        return self._integrated.std()

    def mode(self) -> Values:
        if isinstance(self.transform, Affine):
            return self._forward(self.distribution.mode())
        return self._integrated.mode()

    def support(self) -> tuple[Values, Values]:
        first, last = map(self._forward, self.distribution.support())
        return (first, last) if self.transform.increasing else (last, first)

    def _logpdf(self, x: FloatArray) -> ArrayLike:
        if self._exact is not self:
            return self._exact._logpdf(x)
        least, most = self.support()
        u = self.transform.inverse(x)
        inner = self.distribution.logpdf(u)
        nothing = (x < least) | (x > most) | (inner == -np.inf)
        return np.where(nothing, -np.inf, inner - self.transform.log_derivative(u))

    def _log_tail(self, x: FloatArray, upper: bool) -> ArrayLike:
        least, most = self.support()
        far = np.inf if self.transform.increasing else -np.inf
        u = np.where(x >= most, far, np.where(x <= least, -far, self.transform.inverse(x)))
        return self.distribution._log_tail(u, upper == self.transform.increasing)

    def _quantile(self, q: FloatArray, upper: bool) -> ArrayLike:
        inner = self.distribution._quantile(q, upper == self.transform.increasing)
        return self.transform.forward(np.asarray(inner))

    def _log_quantile(self, q: FloatArray) -> ArrayLike:
        if self._exact is not self:
            return self._exact._log_quantile(q)
        if isinstance(self.transform, Affine) and self.transform.is_scaling:
            return np.add(self.distribution._log_quantile(q), np.log(self.transform.factor))
        inner = self.distribution._quantile(q, not self.transform.increasing)
        return self.transform.log(np.asarray(inner))

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> ArrayLike:
        return self.transform.forward(np.asarray(self.distribution._draw(size, rng)))
