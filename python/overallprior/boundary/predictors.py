"""The e-mixture predictor of a user's model, by quadrature over parameters and outcomes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import FloatArray
from .coordinates import Space
from .lattice import ROUGH, Sums, integrate
from .modes import find_modes
from .special import log_sum


@dataclass(frozen=True)
class Mixing:
    """A posterior on its lattice, and the model's log density of outcomes at blocks of nodes."""

    sums: Sums
    log_density: Callable[[FloatArray, FloatArray], FloatArray]
    pointwise: Callable[[FloatArray, FloatArray], Iterator[tuple[slice, FloatArray]]]

    @cached_property
    def nodes(self) -> tuple[FloatArray, FloatArray]:
        """The points that hold weight, and their weights."""
        terms = self.sums.terms[0]
        held = terms > terms.max() - 45
        return self.sums.lattice.nodes[0][held], np.exp(terms[held] - self.sums.totals[0])

    def mean_log_density(self, y: FloatArray) -> FloatArray:
        u, weights = self.nodes
        return np.asarray(sum(weights[part] @ values for part, values in self.pointwise(u, y)))

    def outcome_terms(self, y: FloatArray) -> FloatArray:
        """For each y, the logs of exp L and of E p (log p - L) ≥ 0, where L = E log p(y | θ)."""
        (u, weights), means = self.nodes, np.zeros((3, len(y)))
        for part, values in self.pointwise(u, y):
            density = np.exp(values)
            product = density * np.maximum(values, -1e300)
            means += [weights[part] @ term for term in (values, density, product)]
        spread = np.where(means[1] > 0, means[2] - means[1] * means[0], 0)
        return np.array([means[0], np.log(np.maximum(spread, 0))])

    def halved(self, j: int) -> "Mixing":
        axes = list(self.sums.lattice.axes)
        axes[j] = replace(axes[j], step=axes[j].step / 2)
        lattice = replace(self.sums.lattice, axes=tuple(axes))
        terms = np.nan_to_num(self.log_density(*lattice.nodes), nan=-np.inf)[None]
        return replace(self, sums=Sums(lattice, terms, log_sum(terms, 1)))


def e_mixture(mixing: Mixing, outcomes: Space | FloatArray, x: FloatArray) -> tuple[float, float]:
    """log c, and E KL(p_θ ‖ p_e) = ∫ E p (log p - L) dy + log c, for one observation."""
    if isinstance(outcomes, Space):
        y, volumes = _outcome_rule(mixing, outcomes, x)
    else:
        y, volumes = outcomes, np.zeros(len(outcomes))

    if len(mixing.nodes[0]) * len(y) > 3e7 and isinstance(outcomes, Space):
        return math.nan, math.nan  # the posterior itself was at the limit on nodes

    def sums(mixing: Mixing) -> Any:
        log_c, log_spread = log_sum(mixing.outcome_terms(y) + volumes, 1)
        return np.array([log_c, np.exp(log_spread) + log_c])

    # Far from the mode the nodes are sparse beside the width of p(y | θ), so halve each step.
    result, errors = sums(mixing), np.zeros(2)
    for j in range(len(mixing.sums.lattice.axes)):
        change = np.full(2, np.inf)
        while change.max() > 1e-8 and (change[0] == np.inf or len(mixing.nodes[0]) * len(y) < 1e7):
            finer = mixing.halved(j)
            before, after = result, sums(finer)
            change = np.abs(after - before) / np.abs(after).max()
            if change.max() > 1e-11:
                mixing, result = finer, after
        errors = np.maximum(errors, change)
    log_c, divergence = np.where(errors < ROUGH, result, np.nan)
    return float(log_c), float(divergence)


def _outcome_rule(mixing: Mixing, space: Space, x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Outcomes and log volumes: a rule that settles for c, taken further out and twice as fine."""

    def log_density(v: FloatArray, volume: Any = 0) -> Any:
        return mixing.mean_log_density(space.parameters(v)[0]) + space.log_jacobian(v) + volume

    coordinate = space.axes[0]
    start = np.nan_to_num(
        coordinate.transform.inverse(np.median(x).reshape(1, 1)), posinf=0, neginf=0
    )
    lattice = integrate(space, log_density, [find_modes(log_density, start, np.eye(1))]).lattice
    axis = lattice.axes[0]
    least, most = axis.place(coordinate.usable)
    axis = replace(
        axis,
        low=max(axis.low - 8, least),
        high=min(axis.high + 8, most),
        step=min(axis.step / 2, 1 / 16),
    )
    v, volumes = replace(lattice, axes=(axis,)).nodes
    return space.parameters(v)[0], volumes + space.log_jacobian(v)
