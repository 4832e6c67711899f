"""What counts as a count and as a number of cells, and the words for what does not."""

import math
import numbers
import reprlib
import struct
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._typing import IntArray

LARGEST_COUNT = 2**53
LARGEST_M = int(1e300)
BLOCK = 1 << 20  # entries converted or inspected at a time

CellCount: TypeAlias = int | float | Literal["listed"] | None
# Describes the entry at a position in C order, as in "at index 3".
Place: TypeAlias = Callable[[int], str]

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60


class NoSuchCellError(KeyError, IndexError):
    """A label or an index that names no cell."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


class MissingCellCountError(ValueError):
    """The input does not say how many cells there are."""

    def __init__(self, listed: int) -> None:
        super().__init__(listed)
        self.listed = listed

    def __str__(self) -> str:
        return (
            "m is needed: this input lists only what was seen, not how many cells are empty. Pass "
            'm=, the number of possible cells; m=math.inf means "unknown and large", and '
            f'm="listed" means that there are just these {self.listed:,}'
        )


def is_instance(value: object, module: str, name: str) -> bool:
    """Like isinstance, but imports nothing: no value has a type from a module not yet loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def show(value: object) -> str:
    """Return a short repr on one line, free of NumPy's type names."""
    if isinstance(value, np.number | np.bool_):
        return str(value)
    if isinstance(value, tuple) and len(value) > 1:
        return f"({', '.join(map(show, value))})"
    if isinstance(value, int) and abs(value) >= 10**30:
        return f"{Decimal(value):.3e}"
    return _SHORT.repr(str(value) if isinstance(value, str) else value).replace("\n", " ")


def at_position(position: int) -> str:
    return f"at position {position}"


def settle_cell_count(m: CellCount, least: int, listed: int, complete: bool) -> int | float:
    """Return the checked m of an input that holds `least` cells and names `listed`."""
    if type(m) is int and least <= m <= LARGEST_M and m >= 2:
        return m
    if m is None and not complete:
        raise MissingCellCountError(listed)
    if m is None or (isinstance(m, str) and m == "listed"):
        m = listed
    if isinstance(m, bool) or not isinstance(m, numbers.Real | Decimal):
        raise TypeError(f"m must be a whole number or math.inf, not {show(m)}")
    if m == math.inf:
        return math.inf
    if m != m or m == -math.inf or m != (whole := int(m)):
        raise ValueError(f"m must be a whole number or math.inf, not {show(m)}")
    if whole < 2:
        raise ValueError(f"a table needs at least 2 cells, but m is {show(whole)}")
    if whole > LARGEST_M:
        raise ValueError(f"m is {show(whole)}, above the limit of 1e300; pass m=math.inf")
    if whole < least:
        raise ValueError(f"m is {show(whole)}, fewer than the {show(least)} cells given")
    return whole


def as_array(data: Any, place: Place | None = None) -> NDArray[Any]:
    """Return `data` as an ndarray that has lost no masked entry and turned no number to text."""
    if is_instance(data, "numpy.ma", "MaskedArray") and np.ma.is_masked(data):
        position = int(np.argmax(np.ma.getmaskarray(data)))
        raise ValueError(f"the value {(place or at_index(data.shape))(position)} is masked")
    if type(data) is list and data and type(data[0]) is int:
        with suppress(struct.error, TypeError):  # twice as quick as NumPy, and as strict
            return np.frombuffer(struct.pack(f"{len(data)}q", *data), np.int64)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            "counts must form a rectangular array; the rows differ in length"
        ) from error
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)
    return array


def at_index(shape: tuple[int, ...]) -> Place:
    def place(position: int) -> str:
        index = np.unravel_index(position, shape)
        return f"at index {show(index[0] if len(index) == 1 else index)}"

    return place


def is_plain(values: NDArray[Any]) -> bool:
    return values.dtype.char in "?bBhHiIlLqQfd"


def readable(values: NDArray[Any], place: Place) -> NDArray[Any]:
    """Return the values in a form that the C++ reads, converting only if it must."""
    if is_plain(values):
        return np.require(values, values.dtype.newbyteorder("="), ["C", "A"])
    return whole_counts(values, place)


def whole_counts(values: NDArray[Any], place: Place) -> IntArray:
    """Return the values as int64, or raise on the first that is no count, or on their total."""
    check_counts(values, place)
    return np.require(values, np.int64, ["C", "A"])


def check_counts(values: NDArray[Any], place: Place) -> None:
    flat = values.reshape(-1)
    total = 0
    for start in range(0, flat.size, BLOCK):
        block = flat[start : start + BLOCK]
        if block.dtype.kind in "biuf":
            wide = block.astype(np.float64) if block.itemsize < 8 else block
            valid = (wide >= 0) & (wide <= LARGEST_COUNT)
            if block.dtype.kind == "f":
                valid &= (np.floor(wide) == wide) & (wide < LARGEST_COUNT)
        else:
            valid = np.fromiter((_fault(value) is None for value in block), bool, block.size)
        if not valid.all():
            offset = int(np.argmin(valid))
            checked_count(block[offset], place(start + offset))
        # The running total passes 2**53 before it can wrap.
        running = np.cumsum(block.astype(np.int64))
        if (over := running > LARGEST_COUNT - total).any():
            offset = int(np.argmax(over))
            raise ValueError(
                f"the counts total more than 2**53, the most that is exact, on adding "
                f"{show(block[offset])} {place(start + offset)}"
            )
        total += int(running[-1])


def is_missing(value: object) -> bool:
    if value is None or is_instance(value, "pandas.api.typing", "NAType"):
        return True
    return bool(value != value)


def _is_number(value: object) -> bool:
    numeric = isinstance(value, numbers.Real | Decimal | np.bool_)
    return numeric and not isinstance(value, np.timedelta64)


def _fault(value: Any) -> str | None:
    if not _is_number(value):
        return "missing" if isinstance(value, Hashable) and is_missing(value) else "not a number"
    if value != value:
        return "missing"
    if value < 0:
        return "negative"
    if value == math.inf or int(value) > LARGEST_COUNT:
        return "above 2**53, the most that is exact"
    if isinstance(value, float | np.floating) and int(value) == LARGEST_COUNT:
        return "a float, and so may have been rounded from above 2**53"
    return None if value == int(value) else "not a whole number"


def count_or_negative(value: Any) -> int:
    return -1 if _fault(value) else int(value)


def checked_count(value: Any, where: str) -> int:
    """Return one value as a count, or raise the error that says why it is none."""
    if (fault := _fault(value)) is None:
        return int(value)
    message = f"the count {show(value)} {where} is {fault}"
    if fault == "not a number":
        raise TypeError(f"{message}; to count labels, use Counts.from_observations")
    raise ValueError(message)
