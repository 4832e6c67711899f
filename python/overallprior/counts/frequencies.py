"""Frequencies of frequencies: how many cells hold each count."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._core import counts as _core
from .checks import LARGEST_COUNT, checked_count, is_instance, show
from .frames import is_frame
from .parsed import Parsed


def parse_frequencies(frequencies: Any) -> Parsed:
    if isinstance(frequencies, dict) and (summary := _core.read_frequencies(frequencies)):
        return Parsed(summary, None, summary[3], summary[3], False)
    holding: dict[int, int] = {}
    for count, cells in _pairs(frequencies):
        count = checked_count(count, "among the keys of the frequencies")
        if count in holding:
            raise ValueError(f"the frequencies list the count {count} twice")
        # Empty cells alone may be more than a count can be.
        vast = count == 0 and isinstance(cells, int | float) and LARGEST_COUNT < cells <= 1e300
        holding[count] = int(cells) if vast else checked_count(cells, f"of cells holding {count}")
    empty = holding.pop(0, None)
    summary = _core.read_frequencies({count: cells for count, cells in holding.items() if cells})
    if summary is None:
        total = sum(count * cells for count, cells in holding.items())
        raise ValueError(f"the counts total {show(total)}: more than 2**53, the most that is exact")
    listed = summary[3] + (empty or 0)
    return Parsed(summary, None, listed, listed, empty is not None)


def _pairs(frequencies: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(frequencies, Mapping) or is_instance(frequencies, "pandas", "Series"):
        return list(frequencies.items())
    try:
        rows = frequencies.to_numpy() if is_frame(frequencies) else frequencies
        return [(count, cells) for count, cells in rows]
    except (TypeError, ValueError):
        raise TypeError(
            "frequencies must map each count to the cells holding it, as in {1: 118, 2: 74}, or "
            f"be such pairs, not {show(frequencies)}"
        ) from None
