"""Runs a printed formula at whatever precision its cancellation calls for."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import mpmath as mp
import numpy as np

Number: TypeAlias = Any  # an int, a float or an mpmath.mpf

_LEAST_DIGITS = 20
_GUARD_DIGITS = 10
# A sum that cancels to more digits than this is zero: no double needs half as many.
_MOST_LOST_DIGITS = 3000


def wanted_digits() -> int:
    """The digits that a result must have right: mpmath's setting, and at least 20."""
    return max(int(mp.mp.dps), _LEAST_DIGITS)


def exact(value: Number) -> Number:
    """The value as an mpf, with none of its digits lost."""
    return mp.mpmathify(value.item() if isinstance(value, np.generic | np.ndarray) else value)


def is_whole(value: Number, least: float = -math.inf) -> bool:
    return bool(mp.isint(value) and value >= least)


def are_positive(*values: Number) -> bool:
    return all(0 < value < mp.inf for value in values)


def total(terms: Callable[[], Iterable[Number]], least_size: int = 1) -> Number:
    """The sum of `terms()`, recomputed at higher precision until the wanted digits survive.

    A term is trusted relative to its own size or `least_size`, whichever is more: a logarithm
    near zero still carries the rounding of its argument.
    """
    wanted = wanted_digits() + _GUARD_DIGITS
    spare = 25
    while spare < 2 * _MOST_LOST_DIGITS:
        with mp.workdps(wanted + spare):
            values = list(terms())
            result = mp.fsum(values)
            if abs(result) * 10**spare >= mp.fsum(values, absolute=True) + least_size:
                return result
        spare *= 3
    return mp.mpf(0)


def formula(domain: Callable[..., bool]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Hand a function its arguments as exact mpf values, or give NaN outside `domain`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            values = [
                [exact(item) for item in value] if np.ndim(value) else exact(value)
                for value in signature.bind(*args, **kwargs).args
            ]
            return function(*values) if domain(*values) else mp.nan

        return checked

    return decorate
