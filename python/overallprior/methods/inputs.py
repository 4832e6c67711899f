"""Calls to the user's functions, and checks of the user's arguments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray

Function: TypeAlias = Callable[..., Any]
Bounds: TypeAlias = tuple[float, float]

TUPLE_IS_A_RANGE = "a tuple of outcomes is the range of a continuous x: list discrete ones"


class ImproperError(ValueError):
    """A density that a method needs has no finite integral."""


class AccuracyError(ValueError):
    """An integral or derivative failed its check, so no value is returned."""


def describe(names: Iterable[str], values: Iterable[Any]) -> str:
    """A point as messages show it: ``mu=0, sigma=1``."""
    return ", ".join(f"{name}={_show(value)}" for name, value in zip(names, values, strict=True))


def _show(value: Any) -> str:
    if np.ndim(value):
        return f"({', '.join(map(_show, value))})"
    return f"{float(value):.6g}"


@dataclass(frozen=True)
class Named:
    """A user's vectorised function, with the name under which its faults are reported.

    Calls are silent about overflow, because rules probe far into the tails on purpose.
    """

    name: str
    function: Function
    extra: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"{self.name} must be a function, not {self.function!r}")

    def __call__(self, shape: tuple[int, ...], *arguments: Any) -> FloatArray:
        try:
            with np.errstate(all="ignore"):
                result = self.function(*arguments, *self.extra)
        except (TypeError, ValueError) as error:
            error.add_note(f"in {self.name}, which is called with NumPy arrays")
            raise
        if result is None:
            raise TypeError(f"{self.name} returned None")
        values = np.asarray(result, dtype=float)
        if values.ndim and values.shape != shape:
            raise ValueError(f"{self.name} returned shape {values.shape} for points of {shape}")
        return values if values.shape == shape else np.full(shape, values)

    def given(self, a: tuple[float, ...]) -> "Named":
        """The member of a family that has parameters `a`."""
        return Named(f"{self.name} with a={_show(a if len(a) > 1 else a[0])}", self.function, a)

    def fault(self, value: float, where: str) -> ValueError:
        return ValueError(f"{self.name} returned {'NaN' if np.isnan(value) else value} at {where}")


def interval(bounds: Bounds, name: str) -> Bounds:
    """`bounds` as two increasing floats."""
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise TypeError(f"the bounds of {name} must be (low, high), not {bounds!r}") from None
    if not low < high:
        raise ValueError(f"the bounds of {name} must increase, not {bounds!r}")
    return low, high


def parameter_space(parameters: Mapping[str, Bounds]) -> dict[str, Bounds]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise TypeError(f"parameters must map each name to (low, high), not {parameters!r}")
    return {name: interval(bounds, name) for name, bounds in parameters.items()}


def restrict(space: dict[str, Bounds], compact: Mapping[str, Bounds] | None) -> dict[str, Bounds]:
    """The parameter space with some of its ranges narrowed."""
    region = dict(space)
    for name, (low, high) in (parameter_space(compact) if compact else {}).items():
        if name not in space:
            raise ValueError(f"compact names {name!r}, but the parameters are {list(space)}")
        if low < space[name][0] or high > space[name][1]:
            raise ValueError(f"compact gives {name} the range {low, high}, outside {space[name]}")
        region[name] = low, high
    return region


def shares(
    weights: Mapping[str, float] | ArrayLike | None, names: Sequence[str], what: str = "weights"
) -> FloatArray:
    """One non-negative number for each name, in order and not all zero; ones by default."""
    if weights is None:
        return np.ones(len(names))
    if isinstance(weights, Mapping):
        if set(weights) != set(names):
            raise ValueError(f"{what} must name exactly {list(names)}, not {list(weights)}")
        weights = [weights[name] for name in names]
    values = np.asarray(weights, dtype=float)
    if values.shape != (len(names),):
        raise ValueError(f"{what} must hold {len(names)} numbers, not {weights!r}")
    if not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise ValueError(f"{what} must be finite, non-negative and not all 0, not {weights!r}")
    return values


def data_rows(data: ArrayLike, name: str) -> FloatArray:
    """Numbers, or rows of numbers, transposed so that ``r, s = x`` unpacks a row's fields."""
    values = np.asarray(data, dtype=float)
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"{name} must list numbers or rows of numbers, not shape {values.shape}")
    if not np.isfinite(values).all():
        place = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"{name}{place.tolist()} is {values[tuple(place)]}")
    return values.T


def sample_space(outcomes: Bounds | ArrayLike) -> Bounds | FloatArray:
    """A tuple is the range of a continuous outcome; anything else lists discrete ones."""
    if isinstance(outcomes, tuple):
        return interval(outcomes, "outcomes (list discrete outcomes in a list or array)")
    return data_rows(outcomes, "outcomes")
