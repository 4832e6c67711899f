"""What `fit` and `validate` do."""

from __future__ import annotations

import math
import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from .. import table
from ..counts import Counts
from ..counts.checks import MissingCellCountError
from ..counts.files import Options, Reading, read_file
from .output import STANDARD_OUTPUT, printable, say, strict_json, whole_file, write_csv

if TYPE_CHECKING:
    import pandas as pd

_PICTURE_FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "eps")
_ROWS_SHOWN = 100


def validate(arguments: Namespace) -> int:
    from .. import slow

    report = slow.validate(arguments.cases, arguments.seed)
    say(str(report))
    return 0 if report.ok else 1


def fit(arguments: Namespace) -> int:
    _check_options(arguments)
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written fails before a long read.
        sheet, picture = (
            stack.enter_context(whole_file(name)) if name else None
            for name in (arguments.output, arguments.plot)
        )
        reading = read_file(arguments.file, options)
        fitter = _fit_each if arguments.each else _fit_whole
        report = fitter(reading, arguments, sheet, picture)
    if reading.layout == "matrix" and not (arguments.each or arguments.margin):
        print(
            "overallprior: the matrix was fitted as one two-way table; if its rows or its columns "
            "are separate samples, pass --each row or --each column",
            file=sys.stderr,
        )
    if not arguments.json:
        report = f"File: {printable(reading.name)}, read as {reading.account}\n{report}"
    if arguments.output not in STANDARD_OUTPUT:
        say(report)
    return 0


def _check_options(arguments: Namespace) -> None:
    for option in ("shared", "intervals"):
        if getattr(arguments, option) and not arguments.each:
            raise ValueError(f"--{option} needs --each row or --each column")
    if arguments.plot:
        if _format_of(arguments.plot) not in _PICTURE_FORMATS:
            raise ValueError(
                f"{arguments.plot}: a plot's name ends in {', '.join(_PICTURE_FORMATS)}"
            )
        if find_spec("matplotlib") is None:
            raise ValueError("--plot needs Matplotlib: pip install matplotlib")
    if arguments.json and arguments.output in STANDARD_OUTPUT:
        raise ValueError("--json and --output cannot both use standard output")
    names = (arguments.file, arguments.output, arguments.plot)
    paths = [name for name in names if name and name != "-"]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise ValueError(f"{paths[-1]}: the input, --output and --plot must be different files")


def _format_of(name: str) -> str:
    return Path(name).suffix.lower().removeprefix(".")


def _two_way(reading: Reading, option: str, line: str) -> Counts:
    """Return the file's table with the chosen kind of line as its rows."""
    counts = reading.counts(None if reading.parsed.complete else math.inf)
    if not counts.has_keys or len(counts.shape) != 2:
        raise ValueError(
            f"{reading.name}: {option} needs a matrix or two columns of labels, but the file was "
            f"read as {reading.account}; see --layout"
        )
    return counts if line == "row" else counts.T


def _fit_whole(
    reading: Reading, arguments: Namespace, sheet: IO[bytes] | None, picture: IO[bytes] | None
) -> str:
    cells = arguments.cells
    if arguments.margin:
        two_way = _two_way(reading, "--margin", arguments.margin)
        with reading.naming():
            if cells is None and not reading.parsed.complete:
                raise MissingCellCountError(two_way.shape[0])
            counts = two_way.margin(0, cells)
    elif reading.layout == "matrix" and type(cells) is int and cells < reading.parsed.least:
        raise ValueError(
            f"{reading.name}: --cells {cells} is fewer than the matrix's {reading.parsed.least:,}; "
            "to fit its samples pass --each row or --each column, and to pool them --margin row or "
            "--margin column"
        )
    else:
        counts = reading.counts(cells)
    with reading.naming():
        post = table.fit(counts, prior=arguments.prior)
    if sheet:
        frame = post.to_frame(arguments.confidence)
        write_csv(frame, _key_names(frame, "label", reading), sheet)
    if picture:
        _draw(post, arguments, picture)
    if arguments.json:
        return strict_json(post.to_dict(arguments.confidence) | {"layout": reading.layout})
    return str(post.summary(arguments.confidence))


def _fit_each(
    reading: Reading, arguments: Namespace, sheet: IO[bytes] | None, picture: IO[bytes] | None
) -> str:
    line = arguments.each
    counts = _two_way(reading, "--each", line)
    with reading.naming():
        rows = table.fit_rows(counts, arguments.prior, m=arguments.cells, shared=arguments.shared)
        frame = rows.to_frame(intervals=arguments.intervals, confidence=arguments.confidence)
    if sheet:
        write_csv(frame, _key_names(frame, line, reading), sheet)
    if picture:
        _draw(rows, arguments, picture)
    if arguments.json:
        records = zip(frame.index, frame.to_dict("records"), strict=True)
        tables: list[Any] = [{"label": label, **record} for label, record in records]
        used = frame["prior"].unique()
        prior = used[0] if len(used) == 1 else "mixed"
        facts = {"m": rows.m, "n": counts.n, "seen": counts.seen, "prior": prior}
        return strict_json(facts | {"layout": reading.layout, "each": line, "rows": tables})
    shown = frame.head(_ROWS_SHOWN).rename(index=lambda label: printable(str(label)))
    shown.index.names = [None] * shown.index.nlevels
    title = f"{len(frame):,} {line}s of m = {rows.m:,} cells; posterior means, entropy in nats"
    more = f"\n... and {len(frame) - len(shown):,} more; --output and --json give all"
    return f"{title}\n{shown.to_string(float_format='{:.4g}'.format)}" + more * (
        len(shown) < len(frame)
    )


def _draw(fit: table.Posterior | table.RowFits, arguments: Namespace, picture: IO[bytes]) -> None:
    from matplotlib.figure import Figure  # not pyplot, which might start a window system

    from ..plot import overview

    figure = overview(fit, arguments.confidence, Figure(layout="constrained"))
    figure.savefig(picture, format=_format_of(arguments.plot), dpi=150)


def _key_names(frame: pd.DataFrame, default: str, reading: Reading) -> list[str]:
    """Return a heading for each level of the index, unlike the others and the frame's columns."""
    names = frame.index.names
    defaults = [default] if len(names) == 1 else [f"{default}{i}" for i in range(len(names))]
    if len(names) == 2 and reading.layout == "matrix" and default == "label":
        defaults = ["row", "column"]
    headings: list[str] = []
    for name, fallback in zip(names, defaults, strict=True):
        heading = fallback if name is None else str(name)
        while heading in headings or heading in frame.columns:
            heading += "_"
        headings.append(heading)
    return headings
