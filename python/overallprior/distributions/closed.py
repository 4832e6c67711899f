"""Distributions that need no quadrature."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from .base import Distribution, Values, plain
from .quadrature import Quadrature


class PointMass(Distribution):
    """A quantity known to equal x, which may be an array. Its density there is inf."""

    def __init__(self, x: ArrayLike) -> None:
        self._x = np.array(x, dtype=float)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._x.shape

    def mean(self) -> Values:
        return plain(self._x.copy())

    def std(self) -> Values:
        return plain(np.zeros(self.shape))

    def mode(self) -> Values:
        return self.mean()

    def support(self) -> tuple[Values, Values]:
        return self.mean(), self.mean()

    def _logpdf(self, x: FloatArray) -> FloatArray:
        return np.where(np.isnan(x), np.nan, np.where(x == self._x, np.inf, -np.inf))

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return np.where(np.isnan(x), np.nan, np.where((x < self._x) == upper, 0.0, -np.inf))

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return np.where((q >= 0) & (q <= 1), self._x, np.nan)

    def __repr__(self) -> str:
        return f"PointMass({self.mean()})"


class ClosedForm(Distribution):
    """A frozen continuous `scipy.stats` distribution, with a mode.

    Parameters
    ----------
    frozen : frozen scipy.stats distribution
        Its parameters may be arrays.
    mode : array_like, optional
        The mode. For a scalar distribution it is otherwise found numerically.
    mean, std : array_like, optional
        Replacements for SciPy's moments.
    """

    def __init__(
        self,
        frozen: Any,
        mode: ArrayLike | None = None,
        *,
        mean: ArrayLike | None = None,
        std: ArrayLike | None = None,
    ) -> None:
        self.frozen = frozen
        self._mode, self._mean, self._std = mode, mean, std

    @property
    def shape(self) -> tuple[int, ...]:
        parameters = (*self.frozen.args, *self.frozen.kwds.values())
        return np.broadcast_shapes(*map(np.shape, parameters))

    def mean(self) -> Values:
        with np.errstate(all="ignore"):
            return plain(self.frozen.mean() if self._mean is None else self._mean)

    def std(self) -> Values:
        with np.errstate(all="ignore"):
            return plain(self.frozen.std() if self._std is None else self._std)

    def mode(self) -> Values:
        if self._mode is not None:
            return plain(self._mode)
        if self.shape:
            raise ValueError(f"no mode was given for this distribution of shape {self.shape}")
        return Quadrature.of(self).mode()

    def support(self) -> tuple[Values, Values]:
        lower, upper = self.frozen.support()
        return plain(lower), plain(upper)

    def _logpdf(self, x: FloatArray) -> Values:
        return self.frozen.logpdf(x)

    def _log_tail(self, x: FloatArray, upper: bool) -> Values:
        return self.frozen.logsf(x) if upper else self.frozen.logcdf(x)

    def _quantile(self, q: FloatArray, upper: bool) -> Values:
        return self.frozen.isf(q) if upper else self.frozen.ppf(q)

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> Values:
        return self.frozen.rvs(size=size, random_state=rng)
