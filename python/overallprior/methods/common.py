"""The reference prior that all parameters share (Theorem 2.1)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from .information import Information
from .inputs import Bounds, Function, describe, parameter_space
from .scales import Scale, scales_of

# Each probe is this far, at most, from the typical point on the real-line scale.
_SPREADS = np.repeat([0.5, 2.0, 4.0, 8.0], 16)
_TOLERANCE = 1e-6


class NoCommonPriorError(ValueError):
    """The information matrix is not of the form that Theorem 2.1 needs."""


@dataclass(frozen=True)
class _CommonPrior:
    information: Information
    scales: list[Scale]
    anchor: FloatArray

    def log_factor(self, i: int, values: FloatArray) -> FloatArray:
        """log f_i: entry i of the diagonal with only parameter i moved from the anchor."""
        points = np.tile(self.anchor, (values.size + 1, 1))
        points[1:, i] = values
        logs = np.log(self.information(points)[:, i, i])
        factor: FloatArray = logs[1:] - logs[0]
        return factor

    def __call__(self, *parameters: ArrayLike, **named: ArrayLike) -> FloatArray:
        names = self.information.names
        if len(parameters) > len(names) or set(named) != set(names[len(parameters) :]):
            raise TypeError(f"expected the values of {list(names)}")
        parameters += tuple(named[name] for name in names[len(parameters) :])
        total = np.zeros(())
        for i, (scale, given) in enumerate(zip(self.scales, parameters, strict=True)):
            values, place = np.unique(np.asarray(given, dtype=float), return_inverse=True)
            inside = scale.room(values) > 0 if any(scale.finite) else np.isfinite(values)
            logs = np.where(np.isnan(values), np.nan, -np.inf)
            logs[inside] = self.log_factor(i, values[inside]) / 2
            total = total + logs[place]
        return total


def common_prior(
    information: Function,
    parameters: Mapping[str, Bounds],
    *,
    around: Mapping[str, float] | None = None,
) -> Function:
    """The log density of the reference prior shared by all of a model's parameters.

    Theorem 2.1 of Berger, Bernardo and Sun (2015): if the Fisher information is diagonal, and
    entry i is f_i(θ_i) times a function of the other parameters, the prior is ∏ √f_i(θ_i).
    Both conditions are tested at 64 points, to 1e-6. Passing is evidence and not proof.

    Parameters
    ----------
    information : function
        Takes one number for each parameter and returns the matrix, or only its diagonal.
    parameters : mapping
        Each parameter's name and range (low, high), in the order of the arguments.
    around : mapping, optional
        Typical values, about which the conditions are tested. The default is 0 on the real
        line, 1 from a single bound, and midway between two.

    Returns
    -------
    function
        Takes the parameters, in order or by name, and broadcasts. It is 0 at the typical point
        and -inf out of range.

    Raises
    ------
    NoCommonPriorError
        Naming the entry and the point at which a condition fails.
    """
    scales, around = scales_of(parameter_space(parameters)), dict(around or {})
    names = [scale.name for scale in scales]
    if not set(around) <= set(names):
        raise ValueError(f"around names {list(around)}, but the parameters are {names}")
    centre = np.array([scale.typical(around.get(scale.name)) for scale in scales])
    unit = np.where([any(scale.finite) for scale in scales], 1.0, np.maximum(np.abs(centre), 1.0))
    offsets = np.random.default_rng(0).uniform(-1, 1, (_SPREADS.size, len(scales)))
    coordinates = np.vstack([centre, centre + unit * _SPREADS[:, None] * offsets])
    points = np.column_stack([s.value(u) for s, u in zip(scales, coordinates.T, strict=True)])
    prior = _CommonPrior(Information(information, names), scales, points[0])
    matrices = prior.information(points)
    _require_diagonal(matrices, points, names)
    for i in range(len(names)):
        _require_product(prior, i, matrices[:, i, i], points)
    return prior


def _require_diagonal(matrices: FloatArray, points: FloatArray, names: list[str]) -> None:
    roots = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
    correlations = matrices / roots[:, :, None] / roots[:, None, :] - np.eye(len(names))
    for at, i, j in np.argwhere(np.abs(correlations) > _TOLERANCE)[:1]:
        raise NoCommonPriorError(
            f"the information is not diagonal: its ({names[i]}, {names[j]}) entry is "
            f"{matrices[at, i, j]:.3g} at {describe(names, points[at])}. "
            "Try orthogonal parameters, or reference_distance"
        )


def _require_product(prior: _CommonPrior, i: int, entries: FloatArray, points: FloatArray) -> None:
    names, others = prior.information.names, points.copy()
    others[:, i] = prior.anchor[i]
    product = prior.log_factor(i, points[:, i]) + np.log(prior.information(others)[:, i, i])
    gaps = np.log(entries) - product
    for at in np.flatnonzero(np.abs(gaps) > _TOLERANCE)[:1]:
        raise NoCommonPriorError(
            f"the information for {names[i]} does not factor into a function of {names[i]} and "
            f"one of the other parameters: at {describe(names, points[at])} it is "
            f"{np.exp(gaps[at]):.7g} times such a product. Try reference_distance"
        )
