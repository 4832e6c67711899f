"""Rousseau's large-sample form of the reference distance."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from .._typing import FloatArray
from .averages import Weights
from .distance import Distance
from .grids import NODES
from .information import Information
from .inputs import (
    AccuracyError,
    Bounds,
    Function,
    ImproperError,
    Named,
    describe,
    parameter_space,
    restrict,
)
from .quantity import Quantity, TruncatedPrior, evaluate, in_order, named_quantities, require_proper
from .scales import derivative, scales_of

_NEGLIGIBLE = 1e-20  # nodes with less prior probability are dropped
_FRINGE = 1e-13  # and those with less than this must add almost nothing


def asymptotic_distance(
    information: Function,
    parameters: Mapping[str, Bounds],
    family: Function,
    quantities: Mapping[str, Function | Quantity],
    *,
    n: float = 1,
    weights: Weights = None,
    compact: Mapping[str, Bounds] | None = None,
    joint: bool = False,
    nodes: int = NODES,
) -> Distance:
    """The reference distance to first order in 1/n, from the Fisher information alone.

    With g the gradient of log(reference prior / candidate) and h that of the quantity, a term
    is the reference prior's average of (hᵀI⁻¹g)² / (2n·hᵀI⁻¹h).

    Parameters
    ----------
    information : function
        Takes one number for each parameter and returns the matrix I of one observation, or
        its diagonal.
    parameters : mapping
        Each parameter's name and range (low, high), in the order of the arguments; at most 3.
    family, weights, compact, nodes
        As for `reference_distance`.
    quantities : mapping
        A parameter's name maps to the log density of its reference prior, and any other name
        to a `Quantity` with a `value`.
    n : float
        The sample size. It scales the distance and does not move the minimum.
    joint : bool
        Average gᵀI⁻¹g / 2n, the divergence between joint posteriors. This is half the formula
        that Rousseau prints, and has the same minimum.
    """
    space = parameter_space(parameters)
    if len(space) > 3:
        raise ValueError(f"asymptotic_distance takes at most three parameters, not {len(space)}")
    if not 0 < n < np.inf:
        raise ValueError(f"n must be positive and finite, not {n}")
    region, candidates = restrict(space, compact), Named("family", family)
    fisher = Information(information, list(space))
    geometries: dict[int, _Geometry] = {}
    terms: dict[str, Function] = {}
    for name, prior, quantity in named_quantities(quantities, space, "value"):
        if id(prior.function) not in geometries:
            truncated = TruncatedPrior.on(prior, space, region, nodes)
            geometries[id(prior.function)] = _Geometry(truncated, fisher, space)
        geometry = geometries[id(prior.function)]
        form = geometry.joint_form() if joint else geometry.marginal_form(name, quantity)
        terms[name] = partial(geometry.term, name, form / np.sqrt(2 * n), candidates)
    return Distance(terms, weights, require_proper=partial(require_proper, candidates, space))


class _Geometry:
    """A reference prior's nodes, with the inverse information and the prior's gradient at each."""

    def __init__(
        self, truncated: TruncatedPrior, fisher: Information, space: dict[str, Bounds]
    ) -> None:
        grid, self.names = truncated.grid, list(space)
        used = truncated.share > _NEGLIGIBLE
        self.share = truncated.share[used]
        self.theta = in_order(self.names, list(grid.scales), tuple(v[used] for v in grid.values()))
        #: Nodes too close to a bound of the parameter space to be evaluated where they lie.
        self.at_bound = np.zeros(self.share.size, dtype=bool)
        for scale, u in zip(grid.scales, grid.coordinates, strict=True):
            low, high = space[scale.name]
            self.at_bound |= (scale.low == low) & (u[used] < scale.limits[0])
            self.at_bound |= (scale.high == high) & (u[used] > scale.limits[1])
        matrices = fisher(np.column_stack(self.theta))
        try:
            #: R with RᵀR = I⁻¹.
            self.root = np.linalg.inv(np.linalg.cholesky(matrices))
        except np.linalg.LinAlgError:
            raise ValueError(
                "information returned a matrix that is not positive definite"
            ) from None
        room = np.array([s.room(x) for s, x in zip(scales_of(space), self.theta, strict=True)])
        self.steps = np.minimum(np.diagonal(matrices, axis1=1, axis2=2).T ** -0.5, room) / 128
        self.reference = self.gradient(truncated.prior)

    def gradient(self, function: Named) -> FloatArray:
        def along(j: int, k: int) -> FloatArray:
            moved = self.theta[j] + k * self.steps[j]
            return evaluate(function, *self.theta[:j], moved, *self.theta[j + 1 :])

        found = np.array([derivative(partial(along, j)) for j in range(len(self.names))])
        slopes, errors = found[:, 0], found[:, 1]
        with np.errstate(invalid="ignore"):
            doubts = self.share * errors.max(axis=0) / (np.abs(slopes).max(axis=0) + 1e-4)
        if not doubts.sum() < 1e-6:
            at = doubts.argmax()  # a NaN, if there is one
            where = describe(self.names, [x[at] for x in self.theta])
            if np.isnan(doubts[at]):
                raise ValueError(f"{function.name} returned NaN or an infinity near {where}")
            raise AccuracyError(f"{function.name} is not smooth enough to differentiate at {where}")
        gradient: FloatArray = (slopes / self.steps).T
        return gradient

    def joint_form(self) -> FloatArray:
        """At each node, the matrix F for which |Fg|² is gᵀI⁻¹g."""
        return self.root

    def marginal_form(self, name: str, quantity: Quantity) -> FloatArray:
        """At each node, the row F for which |Fg|² is (hᵀI⁻¹g)² / hᵀI⁻¹h."""
        if quantity.value is None:
            direction = self.root[:, :, self.names.index(name)]
        else:
            h = self.gradient(Named(f"the value of {name}", quantity.value))
            direction = np.einsum("nij,nj->ni", self.root, h)
        length = np.linalg.norm(direction, axis=1, keepdims=True)
        if self.share[length[:, 0] == 0].sum() > 0.5:
            raise ValueError(f"the value of {name} does not depend on the parameters")
        form: FloatArray = (direction / np.where(length > 0, length, 1.0))[:, None, :] @ self.root
        return form

    def term(self, name: str, form: FloatArray, family: Named, *a: float) -> float:
        candidate = family.given(a)
        g = self.reference - self.gradient(candidate)
        parts = self.share * np.square(np.einsum("nij,nj->ni", form, g)).sum(axis=1)
        fringe = parts[self.share < _FRINGE].sum() + 1e-3 * parts[self.at_bound].sum()
        if fringe > 1e-6 * parts.sum() + 1e-14:
            raise ImproperError(
                f"the asymptotic divergence of {name} under {candidate.name} has no finite "
                "average. Pass compact= to keep away from the edges of the parameter space"
            )
        return float(parts.sum())
