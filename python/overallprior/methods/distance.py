"""A weighted sum of expected divergences: its minimum, and a prior built on it."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from ..distributions import Distribution
from ..distributions.base import Values, plain
from .averages import Weights
from .inputs import (
    Bounds,
    Function,
    Named,
    describe,
    interval,
    shares,
)
from .minimum import minimise
from .profile import Profile
from .scales import Scale


@dataclass(frozen=True)
class Optimum:
    """The best member of a family: its parameters `a`, its `distance`, and the unweighted `terms`.

    `a` is a float or a tuple, as the start was.
    """

    a: float | tuple[float, ...]
    distance: float
    terms: dict[str, float]


def _at_each(function: Function, a: tuple[Any, ...]) -> Values:
    points = np.broadcast(*(a[0] if len(a) == 1 and isinstance(a[0], tuple) else a))
    return plain(np.reshape([function(*point) for point in points], points.shape))


class Distance:
    """d(a) = Σ wᵢ dᵢ(a), called with the family's parameters.

    `reference_distance` and `asymptotic_distance` return one. Build one directly from terms
    known in closed form or made by `expected_divergence`.

    Parameters
    ----------
    terms : mapping
        Each quantity's name and its dᵢ, a function of the family's parameters as floats.
    weights : mapping or sequence, optional
        Non-negative, and scaled to sum to 1. Equal by default.
    require_proper : function, optional
        Raises `ImproperError` if the candidate with a given `a` is improper; used by `prior`.
    """

    def __init__(
        self,
        terms: Mapping[str, Function],
        weights: Weights = None,
        *,
        require_proper: Callable[[float], None] | None = None,
    ) -> None:
        if not isinstance(terms, Mapping) or not terms:
            raise ValueError(f"a distance needs at least one named quantity, not {terms!r}")
        self._terms = {name: Named(f"the term of {name}", term) for name, term in terms.items()}
        given = shares(weights, list(terms))
        self.weights = dict(zip(terms, (given / given.sum()).tolist(), strict=True))
        self._require_proper = require_proper

    def __repr__(self) -> str:
        return f"<Distance with weights {self.weights}>"

    def _term(self, name: str, a: Sequence[float]) -> float:
        term = self._terms[name]
        value = float(term.function(*map(float, a)))
        if not value > -math.inf:
            raise term.fault(value, describe(["a"], [a if len(a) > 1 else a[0]]))
        return value

    def _total(self, *a: float) -> float:
        return sum(weight * self._term(name, a) for name, weight in self.weights.items() if weight)

    def __call__(self, *a: ArrayLike) -> Values:
        """d at the family's parameters, which broadcast. One tuple stands for all of them."""
        return _at_each(self._total, a)

    def terms(self, *a: ArrayLike) -> dict[str, Values]:
        """Each quantity's expected divergence, unweighted."""
        return {name: _at_each(lambda *a, n=name: self._term(n, a), a) for name in self._terms}

    def minimise(
        self, start: float | Sequence[float], bounds: Bounds | Sequence[Bounds] | None = None
    ) -> Optimum:
        """The local minimum reached from `start`.

        Parameters
        ----------
        start : float or sequence of float
            One value for each of the family's parameters, strictly inside its bounds.
        bounds : (float, float) or a sequence of them, optional
            One range for all parameters, or one for each. The minimum may lie on a bound.
            Give a positive parameter (0, inf), so that it is searched on a log scale.
        """
        first = np.atleast_1d(np.asarray(start, dtype=float))
        ranges = np.asarray((-math.inf, math.inf) if bounds is None else bounds, dtype=float)
        if first.ndim != 1 or ranges.shape not in ((2,), (first.size, 2)):
            raise ValueError(f"start {start!r} and bounds {bounds!r} do not match")
        names = ["a"] if first.size == 1 else [f"a[{i}]" for i in range(first.size)]
        scales = [
            Scale(name, *interval(tuple(pair), name), compress=True)
            for name, pair in zip(
                names, np.broadcast_to(ranges, (first.size, 2)).tolist(), strict=True
            )
        ]
        try:
            best = minimise(self._total, scales, first)
        except ValueError as error:
            if bounds is None:
                error.add_note("minimise searches every real a unless it is given bounds")
            raise
        return Optimum(tuple(best) if np.ndim(start) else best[0], self(*best), self.terms(*best))

    def prior(
        self,
        rates: float | Mapping[str, float] | ArrayLike,
        bounds: Bounds,
        *,
        log_base: Function | None = None,
        around: float | None = None,
    ) -> Distribution:
        """Rousseau's prior for a scalar a: the density ∝ base(a)·exp(−Σ λᵢ dᵢ(a)).

        The candidates must be proper, or mixing over them has no meaning. That is checked when
        the distance came from a family's density.

        Parameters
        ----------
        rates : float, mapping or sequence
            The λᵢ. They take the place of the distance's weights.
        bounds : (float, float)
            The range of a.
        log_base : function, optional
            The log density of the base measure, which is flat in a by default.
        around : float, optional
            A typical a, if it is many orders of magnitude from 1.
        """
        names = list(self._terms)
        every = isinstance(rates, numbers.Real)
        lambdas = shares(np.full(len(names), rates) if every else rates, names, "rates")
        base = Named("log_base", log_base or (lambda a: 0.0))
        scale = Scale("a", *interval(bounds, "a"), compress=True)

        def log_density(u: FloatArray) -> tuple[FloatArray, list[str]]:
            a = scale.value(u)
            logs, faults = base(a.shape, a) + scale.log_slope(u), [""] * a.size
            for i, value in enumerate(a):
                try:
                    if np.isnan(logs[i]):
                        raise base.fault(np.nan, f"a={value:.6g}")
                    logs[i] -= sum(
                        r * self._term(n, [value]) for n, r in zip(names, lambdas, strict=True) if r
                    )
                except ValueError as error:
                    logs[i], faults[i] = np.nan, str(error)
            return logs, faults

        start = scale.typical(around)
        law = Profile("the prior on a", scale, start, log_density).distribution()
        if self._require_proper:
            for a in law.ppf(np.array([0.05, 0.5, 0.95])):
                self._require_proper(float(a))
        return law
