"""Minimisation of a smooth function to nearly full precision, with SciPy's solvers."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy import optimize

from .._typing import FloatArray
from .inputs import AccuracyError, ImproperError, describe
from .scales import Scale, derivative

_STEP = 1 / 128
_NOISE = 1e-12  # relative changes below this are rounding


def _or_infinity(function: Callable[..., float], *a: float) -> float:
    try:
        return function(*a)
    except (ImproperError, AccuracyError):
        return math.inf


def minimise(function: Callable[..., float], scales: list[Scale], start: FloatArray) -> list[float]:
    """A local minimum, inside the bounds or on them.

    Comparing values finds only half the digits of a minimum, so a simplex search, which can
    step back from improper candidates, is followed by a root of the gradient.
    """
    if not scales:
        return []
    function = cache(function)
    names, limits = [s.name for s in scales], np.array([s.limits for s in scales])

    def values(u: FloatArray) -> list[float]:
        held = np.clip(u, *limits.T)
        return [float(scale.value(x)) for scale, x in zip(scales, held, strict=True)]

    def gradient(u: FloatArray) -> FloatArray:
        def along(direction: FloatArray, k: int) -> FloatArray:
            return np.asarray(function(*values(u + k * _STEP * direction)))

        return np.array([derivative(partial(along, e))[0] for e in np.eye(u.size)]) / _STEP

    first = np.array([scale.typical(x) for scale, x in zip(scales, start, strict=True)])
    if function(*start) == math.inf:
        raise ValueError(f"the distance is infinite at the start, {describe(names, start)}")
    simplex = first + np.vstack([np.zeros(first.size), np.eye(first.size) / 4])
    search = optimize.minimize(  # type: ignore[call-overload]
        lambda u: _or_infinity(function, *values(u)),
        first,
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "xatol": 1e-3, "fatol": math.inf},
    )
    near, ceiling = values(search.x), search.fun + _NOISE * abs(search.fun)

    for i, scale in enumerate(scales):
        side = int(search.x[i] > first[i])
        bound = (scale.low, scale.high)[side]
        beyond = search.x + (2 * side - 1) * np.eye(first.size)[i]
        if _or_infinity(function, *values(beyond)) > ceiling + 1e-9 * abs(ceiling):
            continue
        if search.fun == function(*start) == _or_infinity(function, *values(beyond)):
            raise ValueError(f"the distance has no minimum: it does not depend on {scale.name}")
        pinned = partial(_pinned, function, i, bound)
        others = np.delete(near, i)
        if math.isinf(bound) or _or_infinity(pinned, *others) > ceiling + 1e-6 * abs(ceiling):
            raise ValueError(
                f"the distance has no minimum: it does not rise as {scale.name} tends to {bound:g}"
            )
        rest = minimise(pinned, scales[:i] + scales[i + 1 :], others)
        return [*rest[:i], bound, *rest[i:]]

    # SciPy's tolerances are relative, so the unknowns are put near 1.
    shift: FloatArray = search.x - 1

    def shifted(v: FloatArray) -> FloatArray:
        return gradient(shift + v)

    root = optimize.root(shifted, np.ones(shift.size), options={"xtol": 1e-9, "eps": 1e-8})
    best = values(shift + root.x)
    if function(*best) > ceiling + 1e-14:
        raise AccuracyError(f"the distance is not smooth near its minimum, {describe(names, near)}")
    return best


def _pinned(function: Callable[..., float], i: int, value: float, *others: float) -> float:
    return function(*others[:i], value, *others[i:])
