"""A table of named distributions, one line for each quantity."""

import html
from collections.abc import Mapping

import numpy as np

from .base import Distribution, telling_digits


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def summarise(
    quantities: Mapping[str, Distribution],
    confidence: float = 0.95,
    *,
    title: str = "",
    most_elements: int = 10,
) -> Summary:
    """The mean, deviation, median and equal-tailed interval of each quantity.

    Parameters
    ----------
    quantities : mapping from names to distributions
    confidence : float
        The probability within the intervals.
    title : str
        A heading.
    most_elements : int
        How many elements of a vector quantity are listed.
    """
    tail = 50 * (1 - confidence)
    rows = [["", "mean", "sd", "median", f"{tail:.6g}%", f"{100 - tail:.6g}%"]]
    for name, law in quantities.items():
        columns = np.broadcast_arrays(
            law.mean(), law.std(), law.median(), *law.interval(confidence)
        )
        size = columns[0].size
        for flat in range(min(size, most_elements)):
            index = np.unravel_index(flat, columns[0].shape)
            mean, std, median, lower, upper = (float(column[index]) for column in columns)
            digits = telling_digits(lower, upper)
            label = f"{name}[{', '.join(map(str, index))}]" if index else name
            points = (f"{value:.{digits}g}" for value in (median, lower, upper))
            rows.append([label, f"{mean:.{digits}g}", f"{std:.3g}", *points])
        if size > most_elements:
            rows.append([f"({size - most_elements:,} more)", *[""] * 5])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    return Summary("\n".join([title, *lines] if title else lines))
