"""The way from a path or a stream to the parser of its format."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from ..checks import CellCount, MissingCellCountError, show
from ..counts import Counts
from ..parsed import Parsed
from . import matrix_market, parquet
from .dialect import ONE_COLUMN
from .heading import plan_reading
from .lines import count_lines, is_from_uniq, parse_uniq
from .options import Layout, Options
from .streams import count_line_ends, decompressed, line_blocks

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes] | IO[str]"

_MEANINGS = {
    "counts": "labels with counts",
    "matrix": "a matrix",
    "records": "one observation a row",
    "frequencies": "frequencies of frequencies",
}


class Reading(NamedTuple):
    """A file's content before its m is settled, and an account of how it was read."""

    name: str
    parsed: Parsed
    layout: Layout
    notes: tuple[str, ...] = ()

    @property
    def account(self) -> str:
        return ", ".join([_MEANINGS[self.layout], *self.notes])

    def counts(self, m: CellCount) -> Counts:
        with self.naming():
            return Counts._of(self.parsed, m)

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Put the file's name on errors that arise after it has been read."""
        try:
            yield
        except MissingCellCountError as error:
            raise ValueError(
                f"{self.name}: read as {_MEANINGS[self.layout]}, it lists only what was seen, so "
                "the number of possible cells is needed: pass --cells M (m= in Python), where inf "
                f'(m=math.inf) means "unknown and large" and "listed" means just these '
                f"{error.listed:,}"
            ) from None
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None


def read_counts(
    path: Source,
    m: CellCount = None,
    *,
    layout: Layout | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    row_labels: bool | None = None,
    sep: str | None = None,
    skip: int | None = None,
    encoding: str = "utf-8",
    thousands: str | None = None,
    missing: str | None = None,
) -> Counts:
    """Read counts from delimited text, Parquet, Matrix Market or a 10x folder.

    What is not given is recognised from the file. Where that is ambiguous, the error names the
    option that settles it. Labels in text stay text. A matrix becomes a two-way table, which
    `fit_rows` takes as it is, or as ``.T`` for a fit of each column.

    Parameters
    ----------
    path : path, "-" or file object
        "-" is standard input. Any of them may hold gzip data.
    m : int, math.inf or "listed", optional
        As for `Counts`: needed unless the file holds a matrix, or categorical columns.
    layout : {"counts", "matrix", "records", "frequencies"}, optional
        Labels then a count; a matrix; one observation a line; a count then the cells holding it.
    columns : sequence, optional
        The columns to read, in this order, by name or by number from 0.
    header, row_labels : bool, optional
        Whether the first line names the columns, and whether a matrix's first column its rows.
    sep : str, optional
        The separator; a space stands for any run of white space, and "" for none.
    skip : int, optional
        The number of lines above the header, or above the data if there is none.
    encoding : str, optional
    thousands : str, optional
        The sign that groups digits, as "," does in "1,234".
    missing : str, optional
        The label under which to count a record's empty fields. Without it they are an error.

    Raises
    ------
    ValueError
        Naming the file, the place and the cause.
    """
    options = Options(layout, columns, header, row_labels, sep, skip, encoding, thousands, missing)
    return read_file(path, options).counts(m)


def read_file(source: Source, options: Options) -> Reading:
    stream: IO[Any] | None = None
    if isinstance(source, str) and source == "-":
        name, stream = "standard input", getattr(sys.stdin, "buffer", sys.stdin)
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    elif hasattr(source, "read"):
        name, stream = str(getattr(source, "name", "the stream")), source
    else:
        raise TypeError(f"a path or an open file is needed, not {show(source)}")
    try:
        if stream is not None:
            return _read_stream(name, stream, None, options)
        if (path := Path(name).expanduser()).is_dir():
            return Reading(name, matrix_market.parse_folder(path, options.encoding), "matrix")
        with path.open("rb") as stream:
            return _read_stream(name, stream, path.stat().st_size or None, options)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None


def _read_stream(name: str, stream: IO[Any], size: int | None, options: Options) -> Reading:
    encoding = "utf-8" if isinstance(stream, io.TextIOBase) else options.encoding
    with decompressed(stream, size) as content:
        start = content.peek()
        if start.startswith(parquet.MAGIC) and b"\0" in start:
            return Reading(name, *parquet.parse_parquet(io.BytesIO(content.read()), options))
        if start[:20].lower().startswith(matrix_market.BANNER):
            matrix = matrix_market.read_matrix(content)
            return Reading(name, matrix_market.parse_matrix(matrix), "matrix")
        if start.startswith((b"PK\x03\x04", b"\x89HDF")):
            raise ValueError("spreadsheets, zip archives and HDF5 are not read; save it as text")
        if re.match(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:', start) and options.sep is None:
            raise ValueError("JSON is not read; save it as delimited text")
        return _read_text(name, line_blocks(content, encoding), options)


def _read_text(name: str, blocks: Iterator[bytes], options: Options) -> Reading:
    head = next(blocks, b"")
    while count_line_ends(head) < (options.skip or 0) + 8 and (more := next(blocks, b"")):
        head += more
    plain = Options(encoding=options.encoding)
    if options in (plain, replace(plain, layout="counts")) and is_from_uniq(head):
        return Reading(name, parse_uniq(chain([head], blocks)), "counts", ("as uniq -c writes",))
    plan = plan_reading(head, options)
    data = chain(head.split(b"\n", plan.first_line)[plan.first_line :], blocks)
    if plan.dialect.separator == ONE_COLUMN and plan.roles.layout == "records":
        parsed, empty_lines = count_lines(data, plan, options.missing)
    else:
        from .delimited import parse_delimited

        parsed, empty_lines = parse_delimited(data, plan, options)
    notes = [f"header on line {plan.title_lines + 1}" if plan.names else "no header"]
    if plan.title_lines and not plan.names:
        notes.append(f"data from line {plan.title_lines + 1}")
    if empty_lines:
        notes.append(f"empty lines skipped: {empty_lines:,}")
    return Reading(name, parsed, plan.roles.layout, tuple(notes))
