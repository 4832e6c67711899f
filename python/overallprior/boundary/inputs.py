"""Validation of data and settings."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, IntArray

_RULES: dict[str, Any] = {
    "finite": np.isfinite,
    "positive and finite": lambda v: (v > 0) & (v < np.inf),
    "finite and at least 0": lambda v: (v >= 0) & (v < np.inf),
    "a whole number from 0 to 2**53": lambda v: (v >= 0) & (v <= 2**53) & (v == np.floor(v)),
}
FINITE, POSITIVE, NONNEGATIVE, WHOLE = _RULES


def array(name: str, values: Any, rule: str = FINITE, ndim: tuple[int, ...] = (1,)) -> FloatArray:
    """A float copy of `values`, each of which must obey the rule."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; drop them first")
    try:
        given = np.asarray(values)
        if values is None or given.dtype.kind not in "biufO":
            raise TypeError(f"got {values!r:.60}")
        result = np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers: {error}") from None
    if result.ndim not in ndim:
        wanted = " or ".join(("a number", "a vector", "a matrix")[d] for d in ndim)
        raise ValueError(f"{name} must be {wanted}, not of shape {result.shape}")
    if result.size == 0:
        raise ValueError(f"{name} is empty")
    if not (good := _RULES[rule](result)).all():
        place = np.argwhere(~good)[0].tolist()
        raise ValueError(f"{name}{place or ''} is {result[tuple(place)]}; it must be {rule}")
    return result


def measurements(name: str, values: Any, ndim: int = 1) -> FloatArray:
    """Finite values, in units that leave room for the squares of each column and its residuals."""
    result = array(name, values, ndim=(ndim,))
    for size in np.atleast_1d(np.maximum(result.max(axis=0), -result.min(axis=0))):
        if size and not 1e-120 <= size <= 1e120:
            raise ValueError(
                f"{name} has values of size {size:.3g}; change the units to bring that within "
                "1e-120 to 1e120"
            )
    return result


def number(name: str, value: Any, rule: str = FINITE) -> float:
    return float(array(name, value, rule, (0,)))


def strength(g: float) -> float:
    return number("g", g, NONNEGATIVE)


def each(name: str, values: Any, size: int, rule: str = FINITE) -> FloatArray:
    """One value for all, or `size` of them."""
    result = array(name, values, rule, (0, 1))
    if result.ndim and result.size != size:
        raise ValueError(f"{name} has {result.size} values where {size} are needed")
    return np.broadcast_to(result, size)


def indices(name: str, values: ArrayLike, size: float, ndim: tuple[int, ...] = (1,)) -> Any:
    result = array(name, values, WHOLE, ndim)
    if result.max() >= size:
        place = np.argwhere(result >= size)[0].tolist()
        raise ValueError(
            f"{name}{place or ''} is {result[tuple(place)]:.0f}; it must be below {size}"
        )
    return result.astype(np.int64)


def select(x: FloatArray, rows: ArrayLike | None) -> FloatArray:
    return x if rows is None else np.asarray(x[indices("rows", rows, len(x))])


def digest(rows: IntArray) -> bytes:
    """A short key under which to remember what was found for some rows."""
    return hashlib.sha1(rows.data, usedforsecurity=False).digest()


def is_m_mixture(mixture: str) -> bool:
    if mixture not in ("m", "e"):
        raise ValueError(f'mixture must be "m" or "e", not {mixture!r}')
    return mixture == "m"
