"""Checks on the models' input, and the summaries of it that need care."""

import math
import numbers
import sys
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from .._limits import require_memory
from .._typing import FloatArray, IntArray
from ..counts import Counts

# Leaves room to add up a sample, and to take reciprocals, without overflow.
_LARGEST_VALUE = 1e290


def as_sample(values: ArrayLike, name: str, least: int, *, positive: bool = False) -> FloatArray:
    """Return `values` as a vector of at least `least` finite floats; it may be the caller's own."""
    if "numpy.ma" in sys.modules and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; drop them first, with {name}.compressed()")
    x = np.asarray(values)
    if x.dtype.kind == "O":
        if not x.ndim:
            raise TypeError(f"{name} must be a list or array, not of type {type(values).__name__}")
        for place, value in enumerate(x.flat):
            if not isinstance(value, numbers.Number):
                raise TypeError(f"{name}[{place}] is {value!r}, which is not a number")
            if isinstance(value, int) and abs(value) > _LARGEST_VALUE:
                raise ValueError(f"{name}[{place}] is beyond {_LARGEST_VALUE:g}; change the units")
    elif x.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not values of type {x.dtype}")
    if x.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {x.shape}")
    if len(x) < least:
        raise ValueError(
            f"too few points: a proper posterior needs at least {least} in {name}, not {len(x)}"
        )
    x = x.astype(float, copy=False)
    smallest = 1 / _LARGEST_VALUE if positive else -_LARGEST_VALUE
    if not smallest <= x.min() <= x.max() <= _LARGEST_VALUE:
        place = int(np.argmin((x >= smallest) & (x <= _LARGEST_VALUE)))
        if not math.isfinite(x[place]):
            rule = "values must be finite"
        elif positive and x[place] <= 0:
            rule = "that is outside the support: values must be positive"
        else:
            rule = f"values must be from {smallest:g} to {_LARGEST_VALUE:g}; change the units"
        raise ValueError(f"{name}[{place}] is {x[place]}, but {rule}")
    return x


def require_spread(x: FloatArray, name: str) -> None:
    """Refuse a sample whose values are all tied."""
    if x[0] == x[-1] and (x == x[0]).all():
        raise ValueError(
            f"the values of {name} are all equal (to {x[0]}), so the posterior is improper: "
            "it needs at least 2 distinct values"
        )


def every_count(counts: Counts) -> IntArray:
    """The counts of all m cells, in C order."""
    require_memory(8 * counts.m, "a vector with an element for every cell")
    dense = np.zeros(int(counts.m), dtype=np.int64)
    dense[counts.seen_positions()] = counts.seen_counts()
    return dense


def choose_prior(prior: str, known: Collection[str]) -> str:
    """Return the prior's name if it is one of those known."""
    if not isinstance(prior, str) or prior not in known:
        raise ValueError(f"prior must be one of {', '.join(map(repr, known))}, not {prior!r}")
    return prior


def centre(x: FloatArray) -> tuple[float, FloatArray]:
    """The mean and the deviations from it. A second pass removes the mean's rounding error."""
    mean = x.mean()
    deviations = x - mean
    correction = deviations.mean()
    deviations -= correction
    return float(mean + correction), deviations


def length(x: FloatArray) -> float:
    """The Euclidean norm, whatever the units."""
    with np.errstate(over="ignore", under="ignore"):
        squares = float(x @ x)
        if 1e-280 < squares < math.inf or not x.any():
            return math.sqrt(squares)
        largest = float(np.abs(x).max())
        return largest * length(x / largest)
