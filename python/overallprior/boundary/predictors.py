"""The e-mixture predictor of a user's model, by quadrature over parameters and outcomes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._typing import FloatArray
from .coordinates import Space
from .lattice import ROUGH, Axis, Lattice, Sums, integrate
from .modes import Modes, find_modes
from .special import log_sum

_FEW_NODES = 8000
_MOST_PAIRS = 1e7  # nodes × outcomes


class NoiseRule(NamedTuple):
    """A rule over the noise e of a model in which y is a function of the parameters and e.

    `outcomes` takes the nodes u, and gives for each a row of y and the mean of log p(y | u).
    """

    weights: FloatArray
    outcomes: Callable[[FloatArray], tuple[FloatArray, Any]]


@dataclass(frozen=True)
class Mixing:
    """A posterior on its lattice, and the model's log density of outcomes at blocks of nodes."""

    sums: Sums
    log_density: Callable[[FloatArray, FloatArray], FloatArray]
    pointwise: Callable[[FloatArray, FloatArray], Iterator[tuple[slice, FloatArray]]]
    noise: NoiseRule | None
    cusp: Modes | None  # an outcome at which the predictors are not smooth

    @cached_property
    def nodes(self) -> tuple[FloatArray, FloatArray]:
        """The points that hold weight, and their weights."""
        terms = self.sums.terms[0]
        held = terms > terms.max() - (30 if self.noise or self.cusp else 45)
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

    def sums_by_noise(self, noise: NoiseRule, axis: Axis, volumes: FloatArray) -> Any:
        """log c and E KL(p_θ ‖ p_e), with L interpolated between the outcomes on `axis`.

        Under a heavy-tailed posterior, p(y | θ) of a remote θ falls between those outcomes.
        """
        from scipy.interpolate import make_interp_spline

        means, (u, weights) = self.mean_log_density(axis.at(axis.t)), self.nodes
        spline, gain = make_interp_spline(axis.t, means, 5), 0.0
        for part in np.array_split(np.arange(len(u)), 1 + len(u) // 1024):
            y, own = noise.outcomes(u[part])
            places = np.clip(axis.place(y), axis.t[0], axis.t[-1])
            gain += weights[part] @ (own - spline(places) @ noise.weights)
        return log_sum(means + volumes) + np.array([0, gain])

    def respaced(self, j: int, factor: float) -> "Mixing":
        axes = list(self.sums.lattice.axes)
        axes[j] = replace(axes[j], step=axes[j].step * factor)
        lattice = replace(self.sums.lattice, axes=tuple(axes))
        terms = np.nan_to_num(self.log_density(*lattice.nodes), nan=-np.inf)[None]
        return replace(self, sums=Sums(lattice, terms, log_sum(terms, 1)))


def e_mixture(mixing: Mixing, outcomes: Space | FloatArray, x: FloatArray) -> tuple[float, float]:
    """log c, and E KL(p_θ ‖ p_e) = ∫ E p (log p - L) dy + log c, for one observation."""
    coarse = mixing
    while len(coarse.nodes[0]) > _FEW_NODES:
        coarse = coarse.respaced(int(np.argmax(coarse.sums.lattice.shape)), 2)
    errors = np.zeros(2)
    if isinstance(outcomes, Space):
        rule = _outcome_rule(coarse, outcomes, x)
        y = outcomes.parameters(rule.nodes[0])[0]
        volumes = rule.nodes[1] + outcomes.log_jacobian(rule.nodes[0])
    else:
        y, volumes = outcomes, np.zeros(len(outcomes))
    if len(mixing.nodes[0]) * len(y) > _MOST_PAIRS:
        mixing = coarse

    def sums(mixing: Mixing) -> Any:
        if mixing.noise is not None:
            return mixing.sums_by_noise(mixing.noise, rule.axes[0], volumes)
        log_c, log_spread = log_sum(mixing.outcome_terms(y) + volumes, 1)
        return np.array([log_c, np.exp(log_spread) + log_c])

    # Far from the mode the nodes are sparse beside the width of p(y | θ), so halve each step.
    result, changes = sums(mixing), np.full((len(mixing.sums.lattice.axes), 2), np.inf)
    while (worst := changes.max()) > 1e-8:
        if worst < np.inf and len(mixing.nodes[0]) * len(y) > _MOST_PAIRS * (1 + (worst > ROUGH)):
            break
        j = int(np.argmax(changes.max(axis=1)))
        finer = mixing.respaced(j, 0.5)
        after = sums(finer)
        changes[j] = np.abs(after - result) / np.abs(after).max()
        if changes[j].max() > 1e-11:
            mixing, result = finer, after
    if isinstance(outcomes, Space):  # the error in c from the outcomes' own step
        masses = np.exp(mixing.mean_log_density(y) + volumes - result[0])
        errors += abs(masses[::2].sum() - masses[1::2].sum())
    log_c, divergence = np.where(np.maximum(errors, changes.max(axis=0)) < ROUGH, result, np.nan)
    return float(log_c), float(divergence)


def _outcome_rule(mixing: Mixing, space: Space, x: FloatArray) -> Lattice:
    """A rule that settles for c, taken further out and twice as fine."""

    def log_density(v: FloatArray, volume: Any = 0) -> Any:
        return mixing.mean_log_density(space.parameters(v)[0]) + space.log_jacobian(v) + volume

    coordinate = space.axes[0]
    start = np.nan_to_num(
        coordinate.transform.inverse(np.median(x).reshape(1, 1)), posinf=0, neginf=0
    )
    # A finer rule would only chase the spike that each remote node of the posterior puts in L.
    modes = [find_modes(log_density, start, np.eye(1))]
    modes += [mixing.cusp] if mixing.cusp else []
    heavy = mixing.noise or mixing.cusp
    lattice = integrate(space, log_density, modes, most_nodes=400 if heavy else 1500).lattice
    axis = lattice.axes[0]
    least, most = axis.place(coordinate.usable)
    margin = 2 if mixing.noise else 8
    axis = replace(
        axis,
        low=max(axis.low - margin, least),
        high=min(axis.high + margin, most),
        step=1 / 8 if mixing.cusp else min(axis.step / 2, 1 / 16),
    )
    return replace(lattice, axes=(axis,))
