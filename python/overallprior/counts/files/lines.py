"""One label a line, counted as it streams past. Only the distinct lines need parsing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from ..._core import counts as _core
from ..._typing import IntArray
from ..axis import Axis
from ..parsed import Parsed, parse_array
from .heading import Plan
from .options import MISSING_ADVICE


def distinct_lines(blocks: Iterable[bytes]) -> tuple[bytes, IntArray]:
    """Return the text with each line once, and how often each occurs."""
    counter = _core.StringCounter()
    for block in blocks:
        raw = np.frombuffer(block, np.uint8)
        starts = np.flatnonzero(np.append(True, raw == ord("\n")))
        counter.add(starts, raw, None, None)
    return counter.joined(), counter.result()[1]


def count_lines(blocks: Iterator[bytes], plan: Plan, missing: str | None) -> tuple[Parsed, int]:
    """Return the counts of the lines, and the number of empty lines left out of them."""
    joined, counts = distinct_lines(blocks)
    text = joined.decode()
    labels = text.split("\n")[:-1]
    kept = np.fromiter(map(bool, map(str.strip, labels)), bool, len(labels))
    empty_lines, counts = int(counts[~kept].sum()), counts[kept]
    if empty_lines:
        labels = list(compress(labels, kept.tolist()))
    if plan.dialect.quoted and '"' in text:
        labels, counts = _unquoted(labels, counts, missing)
    axes = (Axis(len(labels), labels, plan.names[0] if plan.names else None, complete=False),)
    return parse_array(counts, axes), empty_lines


def _unquoted(
    lines: list[str], counts: IntArray, missing: str | None
) -> tuple[list[str], IntArray]:
    totals: Counter[str] = Counter()
    for line, count in zip(lines, counts.tolist(), strict=True):
        label = (
            line[1:-1].replace('""', '"') if len(line) > 1 and line[0] == line[-1] == '"' else line
        )
        if not label and missing is None:
            raise ValueError(f'{count:,} lines hold the empty label ""; {MISSING_ADVICE}')
        totals[label or missing or ""] += count
    return list(totals), np.fromiter(totals.values(), np.int64, len(totals))
