"""The posterior of the entropy."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from ..distributions import Affine, BetaMixture, Distribution, MixingPanels, Transformed
from ..distributions.base import Values, plain
from .deferred import Deferred
from .hyperposterior import Hyperposterior
from .mixture import Mixture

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
        return Transformed(self._share(width), Affine(0.0, width))

    def _share(self, width: float) -> Distribution:
        """The law of the entropy divided by `width`."""
        return BetaMixture.single(*_beta_shapes(self._mean, self._variance, width))

    def _ask(self, method: str, *arguments: Any) -> Values:
        return getattr(self._law, method)(*arguments)

    def _quantile(self, q: FloatArray, upper: bool) -> Values:
        return np.where(q == (0 if upper else 1), self._greatest, self._law._quantile(q, upper))

    def _interval(self, tail: FloatArray) -> Values:
        lower, upper = self._law._interval(tail)
        return lower, np.where(tail == 0, self._greatest, upper)

    def _log_quantile(self, q: FloatArray) -> Values:
        return np.where(q == 1, math.log(self._greatest), self._law._log_quantile(q))


class EntropyByComponent(Entropy):
    """The entropy with one matched beta law for each component of the mixture.

    With at most one cell seen the unseen weight u may be tiny, and the entropy is then of the order
    exp(-1/u). No single beta law reaches so far towards 0.
    """

    def __init__(self, mixture: Mixture) -> None:
        super().__init__(*mixture.native.entropy(), mixture.counts.m)
        self._mixture = mixture

    def _share(self, width: float) -> Distribution:
        weight = self._mixture.components.weight
        kept = weight > 1e-15
        moments = self._mixture.native.entropy_of_each()[kept]
        # A panel for each component, with a flat density and constant shapes.
        zeros, log_weights = np.zeros(len(moments)), np.log(weight[kept])
        panels = MixingPanels(zeros, zeros + 1, np.repeat(log_weights[:, None], 16, axis=1))
        alpha, beta = _beta_shapes(moments[:, 0], moments[:, 1], width)
        return BetaMixture(panels, np.column_stack([alpha, zeros]), np.column_stack([beta, zeros]))


def entropy_of(mixture: Mixture) -> Entropy:
    if isinstance(mixture.source, Hyperposterior) and mixture.counts.seen <= 1:
        return EntropyByComponent(mixture)
    return Entropy(*mixture.native.entropy(), mixture.counts.m)


def _beta_shapes(
    mean: FloatArray, variance: FloatArray, width: float
) -> tuple[FloatArray, FloatArray]:
    """The shapes of the beta law on [0, width] with these moments."""
    # The bounds act only where rounding has put the moments outside the beta family.
    below = np.clip(mean, 1e-250, math.nextafter(width, 0))
    above = width - below
    variance = np.maximum(variance, np.maximum((1e-16 * below) ** 2, 1e-280))
    total = np.maximum(below * above / variance - 1, 1e-15)
    return total * (below / width), total * (above / width)
