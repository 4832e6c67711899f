"""Output that is whole, strict and inert: files, JSON, CSV and text for a terminal."""

from __future__ import annotations

import csv
import json
import math
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from .._progress import progress

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run. Leading apostrophes count too, so that the escape can be undone.
_FORMULA = r"^'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"
STANDARD_OUTPUT = ("-", "/dev/stdout")
_ROWS_AT_A_TIME = 1 << 16


def printable(text: str) -> str:
    """Return text on one line, with control characters spelled out and not sent to a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    """Print, escaping whatever the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def whole_file(name: str) -> Iterator[IO[bytes]]:
    """Yield a file that takes the place of `name` only if the block ends without an error."""
    if name in STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    if os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device cannot be replaced
        with open(name, "wb") as stream:
            yield stream
        return
    target = Path(name).resolve()
    draft = target.with_name(f".overallprior-{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = name
        raise
    finally:
        draft.unlink(missing_ok=True)


def strict_json(value: Any) -> str:
    """Return JSON in which an infinity is the string "inf" and NaN is null."""
    return json.dumps(_finite(value), allow_nan=False, default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value.item() if hasattr(value, "item") else value


def write_csv(frame: pd.DataFrame, key_names: list[str], stream: IO[bytes]) -> None:
    """Write a frame, its index first, with an apostrophe before text that looks like a formula."""
    table = frame.reset_index(drop=True)
    for level in range(frame.index.nlevels):
        keys = frame.index.get_level_values(level)
        table.insert(level, level, keys if keys.dtype.kind in "biufMm" else _inert(keys))
    names = ["'" * bool(re.match(_FORMULA, name)) + name for name in key_names]
    header = [*names, *frame.columns]
    with progress(len(table), "Writing", "row") as bar:
        for start in range(0, max(len(table), 1), _ROWS_AT_A_TIME):
            part = table.iloc[start : start + _ROWS_AT_A_TIME]
            # Text is always quoted, so a spreadsheet that splits at semicolons finds no formula.
            text = part.to_csv(
                index=False,
                header=start == 0 and header,
                quoting=csv.QUOTE_NONNUMERIC,
                lineterminator="\n",
            )
            stream.write(text.encode())
            bar.update(len(part))


def _inert(labels: pd.Index[Any]) -> pd.Index[Any]:
    text = labels.astype(str)
    return text.where(~text.str.contains(_FORMULA, na=False), "'" + text)
