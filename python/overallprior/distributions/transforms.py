"""Monotone maps from the scale on which a density is integrated to the one on which it is read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from .._typing import FloatArray

Map: TypeAlias = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class Transform:
    """A strictly monotone map x = forward(u).

    Parameters
    ----------
    forward, inverse : callable
        The map and its inverse, vectorised. `forward` must give its limits at infinite bounds.
    log_derivative : callable
        log |dx/du| as a function of u.
    increasing : bool
        False if x falls as u rises.
    log_forward : callable, optional
        log x as a function of u, for `log_ppf` where x underflows.
    difference : callable, optional
        forward(u + step) - forward(u) from (u, step), free of cancellation, for the deviation of
        a narrow density.
    """

    forward: Map
    inverse: Map
    log_derivative: Map
    increasing: bool = True
    log_forward: Map | None = None
    difference: Callable[[FloatArray, FloatArray], FloatArray] | None = None

    def log(self, u: FloatArray) -> FloatArray:
        """log x."""
        return self.log_forward(u) if self.log_forward else np.log(self.forward(u))

    def change(self, u: FloatArray, step: FloatArray) -> FloatArray:
        """forward(u + step) - forward(u)."""
        if self.difference:
            return self.difference(u, step)
        return self.forward(u + step) - self.forward(u)

    def then(self, outer: "Transform") -> "Transform":
        """The map that applies this one and then `outer`."""
        return Transform(
            lambda u: outer.forward(self.forward(u)),
            lambda x: self.inverse(outer.inverse(x)),
            lambda u: self.log_derivative(u) + outer.log_derivative(self.forward(u)),
            self.increasing == outer.increasing,
            partial(outer._log_after, self),
            lambda u, step: outer.change(self.forward(u), self.change(u, step)),
        )

    def _log_after(self, inner: "Transform", u: FloatArray) -> FloatArray:
        return self.log(inner.forward(u))


class Affine(Transform):
    """The map x = shift + factor * u."""

    shift: float
    factor: float

    def __init__(self, shift: float = 0.0, factor: float = 1.0) -> None:
        if not (math.isfinite(shift) and math.isfinite(factor) and factor != 0):
            raise ValueError(
                f"the shift must be finite and the factor finite and nonzero, not {shift}, {factor}"
            )
        super().__init__(
            lambda u: shift + factor * u,
            lambda x: (x - shift) / factor,
            lambda u: np.full(np.shape(u), math.log(abs(factor))),
            bool(factor > 0),
            difference=lambda _, step: factor * step,
        )
        vars(self).update(shift=shift, factor=factor)

    @property
    def is_scaling(self) -> bool:
        """Whether the map only adds a constant to log x."""
        return self.shift == 0 and self.factor > 0

    def _log_after(self, inner: Transform, u: FloatArray) -> FloatArray:
        if self.is_scaling:
            return math.log(self.factor) + inner.log(u)
        return super()._log_after(inner, u)

    def __reduce__(self) -> tuple[type, tuple[float, float]]:
        return Affine, (self.shift, self.factor)

    def __repr__(self) -> str:
        return f"Affine({self.shift}, {self.factor})"


def _same(u: FloatArray) -> FloatArray:
    return u


def _exp_difference(u: FloatArray, step: FloatArray) -> FloatArray:
    return np.where(step < 1, np.exp(u) * np.expm1(step), np.exp(u + step) - np.exp(u))


def _log_logistic(u: FloatArray) -> FloatArray:
    return -np.logaddexp(0, -u)


def _logistic(u: FloatArray) -> FloatArray:
    small = np.exp(-np.abs(u))
    return np.asarray(np.where(u < 0, small, 1) / (1 + small))


def _logit(x: FloatArray) -> FloatArray:
    return np.where(x < 0.25, np.log(x) - np.log1p(-x), 2 * np.arctanh(2 * x - 1))


def _logistic_log_derivative(u: FloatArray) -> FloatArray:
    return _log_logistic(u) + _log_logistic(-u)


def _logistic_difference(u: FloatArray, step: FloatArray) -> FloatArray:
    lower, upper = np.minimum(u, u + step), np.maximum(u, u + step)
    size: FloatArray = -np.expm1(-np.abs(step)) * _logistic(upper) * _logistic(-lower)
    return np.copysign(size, step)


def _tanh_log_derivative(u: FloatArray) -> FloatArray:
    return math.log(4) + _logistic_log_derivative(2 * u)


def _tanh_difference(u: FloatArray, step: FloatArray) -> FloatArray:
    return 2 * _logistic_difference(2 * u, 2 * step)


IDENTITY: Transform = Affine()
EXP = Transform(np.exp, np.log, _same, True, _same, _exp_difference)
LOGISTIC = Transform(
    _logistic, _logit, _logistic_log_derivative, True, _log_logistic, _logistic_difference
)
TANH = Transform(np.tanh, np.arctanh, _tanh_log_derivative, difference=_tanh_difference)
