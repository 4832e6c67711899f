"""Lines of totals, as spreadsheets and crosstab(margins=True) add. They would double each count."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .axis import Axis
from .checks import show

_TOTALS = ("all", "total", "totals", "sum", "grand total")


def refuse_totals(axes: Sequence[Axis], values: Callable[[], Any]) -> None:
    """Refuse a first or last line that is named as a total and is one.

    `values` gives the vector or the matrix, dense or sparse, and is called only on suspicion.
    """
    for axis, line in zip(axes, ("row", "column"), strict=False):
        if axis.levels is None or axis.size < 3:
            continue
        for end, position in (("last", axis.size - 1), ("first", 0)):
            label = axis.levels[position]
            word = label[0] if isinstance(label, tuple) and label else label
            if not isinstance(word, str):
                continue
            if len(axes) == 1 and word in ("all", "sum"):  # in a list of words, two like any other
                continue
            named = word.strip().lower() in _TOTALS or (end == "last" and label == "")
            if named and _is_total(values() if line == "row" else values().T, position):
                raise ValueError(
                    f"the {end} {line}, {show(label)}, is the total of the others; remove it, or "
                    "rename it if it holds counts of its own"
                )


def _is_total(values: Any, row: int) -> bool:
    chosen = (np.arange(values.shape[0]) == row).astype(np.int64)
    try:
        with np.errstate(all="ignore"):
            own, others = chosen @ values, (1 - chosen) @ values
        return bool(np.any(own) and np.array_equal(own, others))
    except TypeError:  # not numbers, which the check of the counts reports with their place
        return False
