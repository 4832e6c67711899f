"""Maps from the real line to bounded parameters, and users' functions seen through them."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .._typing import FloatArray
from ..distributions import EXP, IDENTITY, LOGISTIC, Affine

_P = ParamSpec("_P")
_R = TypeVar("_R")
_FAR = 1e60  # the largest parameter tried: its fourth power is still a float
_SLOPE_SPAN = 2.5


def quietly(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Far tails overflow as a matter of course. Unlike a shared `errstate`, this can be pickled."""

    @wraps(function)
    def quiet(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return quiet


class Coordinate:
    """One parameter as a function of u on the real line.

    `limits` is the range of u that quadrature may use, and `usable` the part of it in which the
    parameter can be told from its bounds.
    """

    def __init__(self, lower: float, upper: float) -> None:
        self.finite = (math.isfinite(lower), math.isfinite(upper))
        self.transform, self.limits, self.usable = IDENTITY, (-_FAR, _FAR), (-_FAR, _FAR)

        def nearest(bound: float, width: float = 1) -> float:
            return math.log(max(abs(bound) * 2.0**-48 / width, 1e-200))

        if all(self.finite):
            self.transform = LOGISTIC.then(Affine(lower, upper - lower))
            self.usable = (
                nearest(lower, upper - lower),
                -nearest(max(abs(upper), upper - lower), upper - lower),
            )
            self.limits = (-1e12, 1e12)
        elif any(self.finite):
            bound, sign = (lower, 1) if self.finite[0] else (upper, -1)
            self.transform, self.finite = EXP.then(Affine(bound, sign)), (True, False)
            self.usable, self.limits = (nearest(bound), math.log(_FAR)), (-1e12, math.log(_FAR))


class Space:
    """One or two named coordinates."""

    def __init__(self, bounds: Any, names: Sequence[str] | None = None) -> None:
        ends = np.atleast_2d(np.asarray(bounds, dtype=float))
        if ends.shape not in ((1, 2), (2, 2)) or not (ends[:, 0] < ends[:, 1]).all():
            raise ValueError(f"bounds must be one or two increasing (lower, upper), not {bounds}")
        self.axes = [Coordinate(*pair) for pair in ends.tolist()]
        default = ["theta"] if len(ends) == 1 else ["theta1", "theta2"]
        self.names = (
            default if names is None else [names] if isinstance(names, str) else list(names)
        )
        if len(set(self.names)) != len(ends) or len(self.names) != len(ends):
            raise ValueError(f"names must be {len(ends)} different names, not {names}")

    @property
    def frame(self) -> FloatArray:
        """Unit directions. The first is sheared along, so it is one with no bounds if possible."""
        swap = any(self.axes[0].finite) and not any(self.axes[-1].finite)
        return np.eye(len(self.axes))[:: -1 if swap else 1]

    def log_jacobian(self, u: FloatArray) -> Any:
        return sum(axis.transform.log_derivative(u[:, j]) for j, axis in enumerate(self.axes))

    def _call(self, name: str, function: Callable[..., Any], theta: Any, width: int) -> FloatArray:
        flags: list[str] = []
        try:
            with np.errstate(all="call", call=lambda kind, _: flags.append(kind)):
                returned = function(*(column[:, None] for column in theta))
        except (TypeError, ValueError) as error:
            error.add_note(f"in {name}, which gets each parameter as an array of shape (points, 1)")
            raise
        if returned is None:
            raise TypeError(f"{name} returned None")
        result = np.asarray(returned, dtype=float)
        shape = (len(theta[0]), width)
        if result.shape != shape and (width > 1 or result.size > 1):
            raise ValueError(f"{name} returned shape {result.shape} where {shape} is needed")
        result = np.broadcast_to(result, shape)
        # A NaN that follows an overflow or log(0) marks a value as unknown, which may not matter.
        if not {"overflow", "divide by zero"} & set(flags) and np.isnan(result).any():
            raise self.nan_error(name, [c[np.isnan(result).any(axis=1)][0] for c in theta])
        # An infinite density is a pole or the log of an underflow; neither gives a usable value.
        return result if name == "penalty" else np.where(result == np.inf, np.nan, result)

    def nan_error(self, name: str, theta: Any) -> ValueError:
        place = ", ".join(f"{n}={value:.6g}" for n, value in zip(self.names, theta, strict=True))
        return ValueError(f"{name} returned NaN at {place}")

    def parameters(self, u: FloatArray) -> list[FloatArray]:
        return [a.transform.forward(np.clip(u[:, j], *a.usable)) for j, a in enumerate(self.axes)]

    def evaluate(
        self, name: str, function: Callable[..., Any], u: FloatArray, width: int = 1
    ) -> FloatArray:
        """The function at each row of u, or NaN where it cannot be known.

        Gamma(1e-6, ·) has its mass at log θ = -1e6, and no float is that near a bound. Where the
        function is linear in u at the last floats, as for any power law, the line is continued.
        """
        theta = self.parameters(u)
        values = self._call(name, function, theta, width)
        for j, axis in enumerate(self.axes):
            if not any(axis.finite):
                continue
            actual = axis.transform.inverse(theta[j])
            short = u[:, j] - actual
            if not (off := np.flatnonzero(np.abs(short) > 1e-11)).size:
                continue
            anchors, levels = (
                [actual[off]],
                [self._call(name, function, [c[off] for c in theta], width)],
            )
            for span in (_SLOPE_SPAN, 2 * _SLOPE_SPAN):
                moved = [column[off] for column in theta]
                moved[j] = axis.transform.forward(actual[off] - span * np.sign(actual[off]))
                anchors.append(axis.transform.inverse(moved[j]))
                levels.append(self._call(name, function, moved, width))
            slope, inner = np.diff(levels, axis=0) / np.diff(anchors, axis=0)[..., None]
            bent = (np.abs(slope - inner) > 1e-9 * (1 + np.abs(slope))) & (
                np.abs(short[off, None]) > 0.1
            )
            if name != "penalty":  # whose slope is rightly as small as g
                power = np.round(slope * 1024) / 1024
                slope = np.where(np.abs(slope - power) < 1e-10, power, slope)
            values = values.copy()
            change = np.where(bent, np.nan, slope * short[off, None])
            values[off] += np.where(np.isinf(values[off]), 0, change)
        return values
