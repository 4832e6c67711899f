"""The posterior of the entropy."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from ..distributions import Affine, BetaMixture, Distribution, Transformed
from ..distributions.base import Values, plain
from .deferred import Deferred

# A beta law stretched this far is, to rounding, the gamma law with the same two moments.
_ENDLESS = 1e20


class Entropy(Deferred):
    """The entropy of the cell probabilities, in nats.

    The mean and the deviation are exact. Everything else comes from the beta law on [0, log m]
    with those two moments; at m=inf that is a gamma law.
    """

    def __init__(self, mean: ArrayLike, variance: ArrayLike, m: float) -> None:
        self._mean, self._variance = np.asarray(mean, float), np.asarray(variance, float)
        self._greatest = math.log(m)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._mean.shape

    def mean(self) -> Values:
        return plain(np.minimum(self._mean, self._greatest))

    def std(self) -> Values:
        return plain(np.sqrt(self._variance))

    def support(self) -> tuple[Values, Values]:
        return plain(np.zeros(self.shape)), plain(np.full(self.shape, self._greatest))

    @cached_property
    def _law(self) -> Distribution:
        width = min(self._greatest, _ENDLESS)
        # The bounds act only where rounding has put the moments outside the beta family.
        below = np.clip(self._mean, 1e-250, math.nextafter(width, 0))
        above = width - below
        variance = np.maximum(self._variance, np.maximum((1e-16 * below) ** 2, 1e-280))
        total = np.maximum(below * above / variance - 1, 1e-15)
        matched = BetaMixture.single(total * (below / width), total * (above / width))
        return Transformed(matched, Affine(0.0, width))

    def _ask(self, method: str, *arguments: Any) -> Values:
        return getattr(self._law, method)(*arguments)

    def _quantile(self, q: FloatArray, upper: bool) -> Values:
        return np.where(q == (0 if upper else 1), self._greatest, self._law._quantile(q, upper))

    def _interval(self, tail: FloatArray) -> Values:
        lower, upper = self._law._interval(tail)
        return lower, np.where(tail == 0, self._greatest, upper)

    def _log_quantile(self, q: FloatArray) -> Values:
        return np.where(q == 1, math.log(self._greatest), self._law._log_quantile(q))
