"""One unquoted label a line. With nothing to parse, it is counted as it streams past."""

from collections.abc import Iterator

import numpy as np

from ..._core import counts as _core
from ..axis import Axis
from ..parsed import Parsed, parse_array


def count_lines(blocks: Iterator[bytes], name: str | None) -> tuple[Parsed, int]:
    """Return the counts of the lines, and the number of empty lines left out of them."""
    counter = _core.StringCounter()
    for block in blocks:
        text = np.frombuffer(block, np.uint8)
        starts = np.flatnonzero(np.append(True, text == ord("\n")))
        counter.add(starts, text, None, None)
    _, counts = counter.result()
    labels = counter.joined().decode().split("\n")[:-1]
    kept = np.fromiter(map(bool, map(str.strip, labels)), bool, len(labels))
    if not kept.all():
        labels = [label for label in labels if label.strip()]
    axes = (Axis(len(labels), labels, name, complete=False),)
    return parse_array(counts[kept], axes), int(counts[~kept].sum())
