"""One label a line, counted as it streams past, or already counted by `uniq -c`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from ..._core import counts as _core
from ..._typing import IntArray
from ..axis import Axis
from ..checks import show
from ..frames import parse_mapping
from ..parsed import Parsed, parse_array
from .heading import Plan
from .options import MISSING_ADVICE

_TALLIED = re.compile(r" *(\d+) (.*)")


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


def is_from_uniq(head: bytes) -> bool:
    """Whether the lines are as `uniq -c` writes them: a count set to the right, then any text."""
    sample = head[: 1 << 16].decode(errors="ignore").split("\n")[:-1]
    found = [_TALLIED.fullmatch(line) for line in sample if line.strip()]
    lines = [line for line in found if line]
    if len(lines) < len(found) or not any(line[0].startswith(" ") for line in lines):
        return False
    if not any(all(line.end(1) == max(width, len(line[1])) for line in lines) for width in (4, 7)):
        return False
    return 2 * sum(bool(re.fullmatch(r"[\d\s.]+", line[2])) for line in lines) <= len(lines)


def parse_uniq(blocks: Iterable[bytes]) -> Parsed:
    totals: Counter[str] = Counter()
    lines = (line for block in blocks for line in block.decode().split("\n")[:-1])
    for number, line in enumerate(lines, 1):
        if found := _TALLIED.fullmatch(line):
            totals[found[2]] += int(found[1])
        elif line.strip():
            raise ValueError(f"line {number}, {show(line)}, is not a count and a label")
    return parse_mapping(totals)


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
