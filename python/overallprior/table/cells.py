"""The laws of single cells' probabilities and of the unseen mass."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .._core.distributions import Query
from .._typing import FloatArray
from ..distributions import LOGISTIC, BetaMixture, Distribution, MixingPanels, PointMass
from ..distributions.base import Values, plain
from .deferred import Deferred
from .hyperposterior import Hyperposterior
from .mixture import Mixture

# More probabilities than this repay the making of a table for each law.
_FEW_QUANTILES = 8


class Probability(Deferred):
    """The posterior probability of a cell seen `x` times, or with x=None of all empty cells.

    Moments and draws come from the mixture's components, and so do a few quantiles where they can.
    The rest comes from a `BetaMixture` over the hyperposterior's panels, built when needed.
    """

    def __init__(self, mixture: Mixture, x: FloatArray | None) -> None:
        self._mixture, self._x = mixture, x

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self._x is None else self._x.shape

    @cached_property
    def _moments(self) -> tuple[FloatArray, FloatArray]:
        mixture, x = self._mixture, self._x
        if x is None:
            return _unseen_moments(mixture)
        mean, std = _seen_moments(mixture, np.maximum(x, 1)) if mixture.counts.seen else (x, x)
        if x.all():
            return mean, std
        empty_mean, empty_std = _empty_cell_moments(mixture)
        return np.where(x > 0, mean, empty_mean), np.where(x > 0, std, empty_std)

    def mean(self) -> Values:
        return plain(self._moments[0].copy())

    def std(self) -> Values:
        return plain(self._moments[1].copy())

    def support(self) -> tuple[Values, Values]:
        return plain(np.zeros(self.shape)), plain(np.ones(self.shape))

    def _quantile(self, q: FloatArray, upper: bool) -> Values:
        found = self._direct(Query.quantile_above if upper else Query.quantile_below, q)
        return super()._quantile(q, upper) if found is None else LOGISTIC.forward(found[0])

    def _log_quantile(self, q: FloatArray) -> Values:
        found = self._direct(Query.quantile_below, q)
        return super()._log_quantile(q) if found is None else LOGISTIC.log(found[0])

    def _interval(self, tail: FloatArray) -> Values:
        found = self._direct(Query.interval, tail)
        return super()._interval(tail) if found is None else tuple(LOGISTIC.forward(found))

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> Values:
        mixture, x = self._mixture, self._x
        counts, heavy = mixture.counts, mixture.components.base < 0
        drawn = mixture.draw_components(math.prod(size), rng)
        shift, unseen, spread = (part.reshape(size) for part in drawn)
        seen = counts.n + counts.seen * shift
        if x is None:
            return _draw_beta(rng, unseen, seen)
        result = _draw_beta(rng, x + shift, (counts.n - x) + (counts.seen - 1) * shift + unseen)
        if heavy and not x.all():
            each = spread / mixture.empty
            share = _draw_beta(rng, each, spread - each)
            return np.where(x > 0, result, share * _draw_beta(rng, unseen, seen))
        return result

    def _direct(self, query: Query, q: FloatArray) -> FloatArray | None:
        """A few quantiles as log odds, after an axis for interval ends. None for many."""
        mixture, x = self._mixture, self._x
        mixed = isinstance(mixture.source, Hyperposterior)
        if not (mixed and 0 < q.size <= _FEW_QUANTILES) or 0 in self.shape:
            return None
        distinct = np.empty(0) if x is None else np.unique(x)
        found = mixture.native.quantiles(mixture.native_fine, distinct, query, q)
        unsettled = np.asarray(np.isnan(found).any(axis=(1, 2)))
        if unsettled.all():
            return None
        if unsettled.any():
            if distinct[0] == 0 and mixture.components.base < 0:
                found[0], unsettled[0] = _empty_cell_law(mixture)._answer(query, q.ravel()), False
            if unsettled.any():
                law = _count_law(mixture, distinct[unsettled, None])
                found[unsettled] = law._answer(query, q.ravel()).swapaxes(0, 1)
        rows = 0 if x is None else distinct.searchsorted(x)
        return found.swapaxes(0, 1)[:, rows, np.arange(q.size).reshape(q.shape)]

    @cached_property
    def _laws(self) -> tuple[Distribution, ...]:
        """One law; or under heavy tails, where `x` has both, those of seen and of empty cells."""
        mixture, x = self._mixture, self._x
        if x is None:
            return (_unseen_law(mixture),)
        if mixture.components.base == 0 or x.all():
            return (_count_law(mixture, x),)
        if not x.shape:
            return (_empty_cell_law(mixture),)
        seen = _count_law(mixture, np.maximum(x, 1)) if x.any() else PointMass(x)
        return seen, _empty_cell_law(mixture)

    def _ask(self, method: str, *arguments: Any) -> Any:
        answers = [getattr(law, method)(*arguments) for law in self._laws]
        if len(answers) == 1 or self._x is None:
            return answers[0]
        if method == "_interval":
            return tuple(np.where(self._x > 0, *ends) for ends in zip(*answers, strict=True))
        return np.where(self._x > 0, *answers)


def _draw_beta(rng: "np.random.Generator", a: FloatArray, b: FloatArray) -> FloatArray:
    """Beta draws, where a shape may be 0 or have been rounded to it."""
    return rng.beta(np.maximum(a, 1e-307), np.maximum(b, 1e-307))


def _seen_moments(mixture: Mixture, x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """In a component the mean is (y + shift)/total, with y = x + base: linear in y. So the
    variance is a quadratic in y, here in a form whose terms do not cancel."""
    parts, counts = mixture.components, mixture.counts
    total = parts.seen_weight(counts) + parts.unseen
    slope, intercept = 1 / total, parts.shift / total
    y = x + parts.base
    mean = y * (parts.weight @ slope) + parts.weight @ intercept

    # Within components: (y + shift)(left + rest)/(total² (total + 1)). The last factor is scaled,
    # or the largest fixed strengths would underflow it.
    left = counts.n + parts.base * counts.seen - y
    rest = ((counts.seen - 1) * parts.shift + parts.unseen) * slope
    share = parts.weight * (total[0] + 1) / (total + 1)
    within = y * (left * (share @ slope**2) + share @ (slope * rest))
    within += left * (share @ (intercept * slope)) + share @ (intercept * rest)
    std = np.sqrt(within) / math.sqrt(total[0] + 1)
    if len(total) == 1:
        return mean, std

    # Between components: the part of the intercept that follows the slope, and what is left.
    slope = slope - parts.weight @ slope
    intercept = intercept - parts.weight @ intercept
    slope_variance = parts.weight @ slope**2
    follows = parts.weight @ (slope * intercept) / slope_variance if slope_variance else 0.0
    between = (y + follows) ** 2 * slope_variance
    between += parts.weight @ (intercept - follows * slope) ** 2
    return mean, np.hypot(std, np.sqrt(between))


def _unseen_moments(mixture: Mixture) -> tuple[FloatArray, FloatArray]:
    parts = mixture.components
    seen = parts.seen_weight(mixture.counts)
    total = seen + parts.unseen
    unseen_mass, seen_mass = parts.unseen / total, seen / total
    mean = min(float(parts.weight @ unseen_mass), 1.0)
    smaller = unseen_mass if mean < 0.5 else seen_mass
    within = np.sqrt(unseen_mass * seen_mass) / np.sqrt(total + 1)
    between = smaller - parts.weight @ smaller
    return np.array(mean), np.array(_root_mean_square(parts.weight, np.hypot(within, between)))


def _empty_cell_moments(mixture: Mixture) -> tuple[FloatArray, FloatArray]:
    """The cell takes a share of the unseen mass U with mean 1/M and variance (M-1)/(M² (c+1))."""
    parts, empty = mixture.components, mixture.empty
    mean, std = _unseen_moments(mixture)
    total = parts.seen_weight(mixture.counts) + parts.unseen
    size = np.sqrt(parts.unseen / total) * np.sqrt((parts.unseen + 1) / (total + 1))
    share = np.sqrt(parts.spread_weight @ ((empty - 1) / (parts.spread + 1)))
    return mean / empty, np.hypot(std, _root_mean_square(parts.weight, size * share)) / empty


def _root_mean_square(weight: FloatArray, values: FloatArray) -> float:
    scale = values.max()
    return float(scale * np.sqrt(weight @ (values / scale) ** 2)) if scale else 0.0


def _panels(mixture: Mixture, source: Hyperposterior) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The panel table, and on each panel the shift and unseen weight as affine functions."""
    table = source.fine.panel_table(mixture.tallies)
    return table, table[:, 2:4], table[:, 4:6]


def _mixing(table: FloatArray) -> MixingPanels:
    return MixingPanels(table[:, 0], table[:, 1], table[:, 6:])


def _count_law(mixture: Mixture, x: FloatArray) -> BetaMixture:
    """Under heavy tails the counts must be positive."""
    counts, parts = mixture.counts, mixture.components
    own = x + parts.base
    left = counts.n + parts.base * counts.seen - own
    if not isinstance(mixture.source, Hyperposterior):
        shift, unseen = parts.shift[0], parts.unseen[0]
        return BetaMixture.single(own + shift, left + (counts.seen - 1) * shift + unseen)
    table, shifts, unseens = _panels(mixture, mixture.source)
    return BetaMixture(_mixing(table), shifts, (counts.seen - 1) * shifts + unseens, (own, left))


def _unseen_law(mixture: Mixture) -> BetaMixture:
    counts, parts = mixture.counts, mixture.components
    if not isinstance(mixture.source, Hyperposterior):
        return BetaMixture.single(parts.unseen[0], parts.seen_weight(counts)[0])
    table, shift, unseen = _panels(mixture, mixture.source)
    left = counts.n + parts.base * counts.seen
    return BetaMixture(_mixing(table), unseen, counts.seen * shift, (0.0, left))


def _empty_cell_law(mixture: Mixture) -> BetaMixture:
    """Under heavy tails: the unseen mass times a share of it. The panels come once a spread."""
    counts, source = mixture.counts, mixture.source
    if mixture.empty == 1:
        return _unseen_law(mixture)
    assert isinstance(source, Hyperposterior)
    table, shift, unseen = _panels(mixture, source)
    *_, chances, spreads = mixture.native_fine.components()
    copies = len(chances)
    mixing = MixingPanels(
        np.tile(table[:, 0], copies),
        np.tile(table[:, 1], copies),
        np.vstack([table[:, 6:] + math.log(chance) for chance in chances]),
    )
    return BetaMixture(
        mixing,
        np.tile(unseen, (copies, 1)),
        np.tile(counts.seen * shift, (copies, 1)),
        # With nothing seen the unseen mass is 1, as it is to rounding in Beta(1e30, 1).
        (0.0, counts.n - counts.seen) if counts.seen else (1e30, 1.0),
        spread=np.reshape(spreads, mixing.log_density.shape),
        cells=mixture.empty,
    )
