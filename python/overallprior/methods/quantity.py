"""Quantities of interest and their reference priors."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import permutations

import numpy as np

from .._typing import FloatArray, IntArray
from .grids import NODES, Grid, log_sum, weighted
from .inputs import AccuracyError, Bounds, Function, ImproperError, Named, describe
from .scales import Scale

ONE = np.ones(1)


@dataclass(frozen=True)
class Quantity:
    """A quantity of interest that is a function of a model's parameters.

    Parameters
    ----------
    log_prior : function
        Its reference prior, as a log density of the model's own parameters.
    value : function, optional
        The quantity, from the model's parameters. `asymptotic_distance` needs it.
    inverse : function, optional
        The parameter `replaces`, from the model's parameters with the quantity in its place.
        `reference_distance` needs it. It must be monotone in the quantity.
    replaces : str, optional
        The first parameter by default.
    bounds : (float, float)
        The quantity's range.
    """

    log_prior: Function
    _: KW_ONLY
    value: Function | None = None
    inverse: Function | None = None
    replaces: str | None = None
    bounds: Bounds = (-math.inf, math.inf)


def named_quantities(
    quantities: Mapping[str, Function | Quantity], space: dict[str, Bounds], needs: str
) -> Iterator[tuple[str, Named, Quantity]]:
    """Each name with its reference prior; one that is no parameter must have the field `needs`."""
    if not isinstance(quantities, Mapping):
        raise TypeError(f"quantities must map names to reference priors, not {quantities!r}")
    for name, given in quantities.items():
        quantity = given if isinstance(given, Quantity) else Quantity(given)
        if (name in space) != (getattr(quantity, needs) is None):
            raise ValueError(
                f"a quantity is either one of the parameters {list(space)} or has another name "
                f"and is given as Quantity(log_prior, {needs}=...); {name!r} is neither"
            )
        yield name, Named(f"the reference prior of {name}", quantity.log_prior), quantity


def evaluate(function: Named, *arguments: FloatArray) -> FloatArray:
    """`function` at flat arrays of points."""
    return function(arguments[-1].shape, *arguments)


def blame(names: list[str], point: list[FloatArray], *calls: tuple[Named, float]) -> ValueError:
    """The error for the first function whose value at `point` is NaN or +inf."""
    where = describe(names, [value[..., 0] for value in point])
    for function, value in calls:
        if not value < np.inf:
            return function.fault(value, where)
    suspects = " or ".join(function.name for function, _ in calls)
    return ValueError(f"{suspects} returned NaN or overflowed near {where}")


@dataclass(frozen=True)
class TruncatedPrior:
    """A reference prior on a region where it is proper, and a grid that resolves it there."""

    prior: Named
    names: list[str]
    grid: Grid
    share: FloatArray
    log_total: float

    @classmethod
    def on(
        cls, prior: Named, space: dict[str, Bounds], region: dict[str, Bounds], nodes: int = NODES
    ) -> "TruncatedPrior":
        # A location's features shrink with the scale, so locations are best integrated first.
        preferred = sorted(space, key=lambda name: space[name] == (-math.inf, math.inf))
        failures = []
        for order in permutations(preferred):
            try:
                return cls._nested(prior, list(space), [Scale(n, *region[n]) for n in order], nodes)
            except AccuracyError as error:
                failures.append(error)
        raise failures[0]

    @classmethod
    def _nested(
        cls, prior: Named, names: list[str], scales: list[Scale], nodes: int
    ) -> "TruncatedPrior":
        def density(rows: IntArray, *values: FloatArray) -> FloatArray:
            return evaluate(prior, *in_order(names, scales, values))

        def fault(rows: IntArray, *values: FloatArray) -> ValueError:
            point = in_order(names, scales, values)
            return blame(names, point, (prior, evaluate(prior, *point)[0]))

        grid = Grid.under(density, scales, 1, 2 * nodes if len(scales) == 2 else nodes)
        logs = grid.log_masses(density, fault, ONE)
        share = weighted(logs, ONE)
        grid.check(share, prior.name, ". Pass compact= to average over a compact set")
        return cls(prior, names, grid, share, float(log_sum(logs.ravel())))


def in_order(
    names: list[str], scales: "list[Scale] | tuple[Scale, ...]", values: tuple[FloatArray, ...]
) -> list[FloatArray]:
    """`values`, which follow `scales`, in the order of `names`."""
    by_name = {scale.name: value for scale, value in zip(scales, values, strict=True)}
    return [by_name[name] for name in names]


def require_proper(family: Named, space: dict[str, Bounds], a: float) -> None:
    """Refuse a member of `family` that is no probability density."""
    try:
        TruncatedPrior.on(family.given((a,)), space, space)
    except (ImproperError, AccuracyError):
        raise ImproperError(
            f"family is not a proper density at a={a:.6g}, so a mixture over a would depend on "
            "arbitrary constants and units"
        ) from None
