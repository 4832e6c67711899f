"""The posterior of the strength and discount, from one table or from rows that share them."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .._core import posterior as _native
from .._typing import FloatArray, IntArray
from ..distributions import EXP, Distribution, Quadrature, Transform
from .priors import HYPERPRIORS, strength_prior

# The C++ enumeration Detail.
_MOMENTS, _TAILS, _STRENGTH_MARGIN = range(3)


class Hyperposterior:
    """Integrates over the hyperparameters in C++, each part when it is first needed.

    `arrays` are the tables' frequencies as `Tallies` takes them: distinct counts and their
    multiplicities, after offsets if there are several tables.
    """

    def __init__(self, arrays: tuple[IntArray, ...], m: float, requested: str) -> None:
        self._arrays, self._m, self.requested = arrays, m, requested
        self.tallies = _native.Tallies(*arrays, m)  # type: ignore[call-overload]
        self.coarse = self._tabulate(requested, _MOMENTS)
        self.prior = HYPERPRIORS[self.coarse.prior]

    def __reduce__(self) -> tuple[Any, ...]:
        return Hyperposterior, (self._arrays, self._m, self.requested)

    def _tabulate(self, prior: str, detail: int) -> _native.Tabulation:
        return _native.Tabulation(self.tallies, HYPERPRIORS.index(prior), detail)

    @cached_property
    def fine(self) -> _native.Tabulation:
        """Panels that reach far into the tails, for quantiles."""
        return self._tabulate(self.prior, _TAILS)

    @cached_property
    def log_bayes_factor(self) -> float:
        """In favour of heavy tails, against the paper's prior."""
        heavy, paper = (
            (self.coarse if self.prior == name else self._tabulate(name, _MOMENTS)).log_evidence()
            for name in ("heavy-tailed", "hierarchical")
        )
        return heavy - paper

    @cached_property
    def _for_strength(self) -> _native.Tabulation:
        heavy = self.prior == "heavy-tailed"
        return self._tabulate(self.prior, _STRENGTH_MARGIN) if heavy else self.fine

    def _log_strength_density(self, z: FloatArray) -> FloatArray:
        return self._for_strength.log_strength_density(z)

    def _log_heaviness_density(self, heaviness: FloatArray) -> FloatArray:
        return self.coarse.log_gap_density(-heaviness)

    @cached_property
    def strength(self) -> Distribution:
        n, seen = self.tallies.sizes()
        # The density falls like strength^-decay. With finite m a Dirichlet's likelihood levels off.
        decay = 1.5 if self.prior == "hierarchical" and self._m == math.inf else 2.0
        if self.prior == "heavy-tailed" or self._m == math.inf:
            decay += float((n - seen).sum())
        lower, upper = self.coarse.panel_table(self.tallies)[0, :2]
        return Quadrature(
            self._log_strength_density,
            EXP,
            centre=lower,
            scale=(upper - lower) / 4,
            mean=None if decay > 2 else math.inf,
            std=None if decay > 3 else math.inf,
        )

    @cached_property
    def discount(self) -> Distribution | None:
        if self.prior != "heavy-tailed":
            return None
        _, weight, gap, *_ = _native.Mixture(self.tallies, self.coarse).components()
        heaviness = -np.log(gap)
        centre = float(weight @ heaviness)
        return Quadrature(
            self._log_heaviness_density,
            Transform(
                lambda u: -np.expm1(-u),
                lambda d: -np.log1p(-d),
                np.negative,
                difference=lambda u, step: -np.exp(-u) * np.expm1(-step),
            ),
            centre=centre,
            scale=math.sqrt(weight @ (heaviness - centre) ** 2),
            bounds=(0.0, math.inf),
            mean=float(weight @ (1 - gap)),
            std=math.sqrt(weight @ (gap - weight @ gap) ** 2),
        )

    @cached_property
    def strength_prior(self) -> Distribution:
        return strength_prior(self._m, self.tallies.sizes()[0], exact=self.prior == "hierarchical")
