"""Checks of scalar arguments."""

import math
import numbers
from typing import Any


def whole_number(value: Any, name: str, least: int = 0, most: float = 2**53) -> int:
    """`value` as an int. A whole float will do."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number:
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    value = value.item() if hasattr(value, "item") else value  # NumPy's narrow types overflow
    if not least <= value <= most or value != math.floor(value):
        raise ValueError(f"{name} must be a whole number from {least} to {most:.16g}, not {value}")
    return int(value)
