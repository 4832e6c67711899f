"""Delimited text, parsed a block of lines at a time, on as many threads as allowed.

Arrow, if installed, parses a plain block in half of pandas' time. pandas parses any other, and
parses a faulty one again to find the line.
"""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._typing import IntArray
from ...runtime import get_num_threads
from ..checks import show
from ..levels import record_cells
from ..parsed import Parsed, parse_cells, tally, unpack
from .heading import Plan
from .layout import parse_columns
from .lines import distinct_lines
from .options import MISSING_ADVICE, Options
from .streams import count_line_ends

_BYTES_A_COLUMN = 1 << 11  # in a block, so that pandas' cost for each column stays small


class _Rows(NamedTuple):
    labels: list[Any]
    numbers: NDArray[Any]  # of records, how often each occurs
    empty_lines: int


def parse_delimited(blocks: Iterator[bytes], plan: Plan, options: Options) -> tuple[Parsed, int]:
    """Return the counts in the lines of data, and the number of empty lines among them."""
    parts = _parse_blocks(_regrouped(blocks, plan), plan, options)
    names = plan.names or [""] * len(plan.used)
    labels = [
        pd.concat([part.labels[i] for part in parts], ignore_index=True).rename(names[j] or None)
        for i, j in enumerate(plan.roles.labels)
    ]
    numbers = np.concatenate([part.numbers for part in parts])
    columns = plan.names and [plan.names[j] for j in plan.roles.numbers]
    if plan.roles.layout == "records":
        parsed = parse_cells(record_cells(labels, numbers[:, 0].astype(np.int64), None))
    else:
        parsed = parse_columns(plan.roles.layout, labels, numbers, columns, options)
    return parsed, sum(part.empty_lines for part in parts)


def _regrouped(blocks: Iterator[bytes], plan: Plan) -> Iterator[bytes]:
    """Join blocks so that none ends inside quotes or is small for the table's width."""
    pending: list[bytes] = []
    size = quotes = 0
    for block in blocks:
        pending.append(block)
        size += len(block)
        quotes += block.count(b'"') if plan.dialect.quoted and b'"' in block else 0
        if quotes % 2 == 0 and size >= _BYTES_A_COLUMN * plan.width:
            yield b"".join(pending)
            pending, size = [], 0
    if pending:
        yield b"".join(pending)


def _parse_blocks(texts: Iterator[bytes], plan: Plan, options: Options) -> list[_Rows]:
    def blocks() -> Iterator[_Block]:
        above = plan.first_line
        for text in texts:
            yield _Block(text, above, plan, options)
            above += count_line_ends(text)

    if (threads := get_num_threads()) == 1:
        return [block.parse() for block in blocks()]
    parts: list[_Rows] = []
    running: deque[Future[_Rows]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks():
            if len(running) > threads:  # so that reading does not run ahead of parsing
                parts.append(running.popleft().result())
            running.append(pool.submit(block.parse))
        return parts + [future.result() for future in running]


def _label_type() -> Any:
    """Return a type for text that makes no Python object of a label, if pyarrow allows one."""
    if find_spec("pyarrow") is None:
        return object
    import pyarrow as pa

    return pd.ArrowDtype(pa.string())


class _Block(NamedTuple):
    text: bytes
    above: int  # lines of the file
    plan: Plan
    options: Options

    def parse(self) -> _Rows:
        plan = self.plan
        block, repeats = self, None
        if not (plan.dialect.quoted and b'"' in self.text):
            if plan.roles.layout == "records":  # they repeat, and counting is quicker than parsing
                text, repeats = distinct_lines([self.text])
                block = self._replace(text=text)
            plain = not (plan.dialect.padded or self.options.thousands or _label_type() is object)
            with suppress(ValueError):
                return block._rows(block._read_by_arrow() if plain else block._read(), repeats)
        return self._rows(self._read(), None)

    def _in_line(self, columns: list[int]) -> list[int]:
        return [self.plan.used[j] for j in columns]

    def _rows(self, frame: pd.DataFrame, repeats: IntArray | None) -> _Rows:
        plan = self.plan
        label_fields, number_fields = map(self._in_line, plan.roles[1:])
        for field in set(range(plan.width)).difference(plan.used):
            if not (blank := _blank(frame[field])).all():
                raise self._error(
                    frame, int(np.argmin(blank)), None, "has a value in an empty column"
                )
        repeats = np.ones(len(frame), np.uint8) if repeats is None else repeats
        before, frame = (
            len(frame),
            _without_empty_rows(frame, [*reversed(number_fields), *label_fields]),
        )
        kept = repeats if len(frame) == before else repeats[frame.index]
        labels = [self._labels(frame, field) for field in label_fields]
        numbers = self._numbers(frame, number_fields) if number_fields else kept[:, None]
        return _Rows(labels, numbers, 0 if kept is repeats else int(repeats.sum() - kept.sum()))

    def _read_by_arrow(self) -> pd.DataFrame:
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        names = list(map(str, range(self.plan.width)))
        # As integers, "15.0" would be refused and "0x10" accepted.
        types = dict.fromkeys(names, pa.string())
        types |= {names[field]: pa.float64() for field in self._in_line(self.plan.roles.numbers)}
        table = arrow_csv.read_csv(
            pa.py_buffer(self.text),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(self.text) + 1, column_names=names
            ),
            arrow_csv.ParseOptions(
                delimiter=self.plan.dialect.separator, quote_char=False, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
            ),
            pa.system_memory_pool(),  # Arrow's own spends longer faulting pages in
        )
        columns = (
            pd.arrays.ArrowExtensionArray(column)
            if column.type == pa.string()
            else column.to_numpy()
            for column in table.columns
        )
        return pd.DataFrame(dict(enumerate(columns)), copy=False)

    def _read(self) -> pd.DataFrame:
        dialect, width, thousands = self.plan.dialect, self.plan.width, self.options.thousands
        # pandas lets a first line be too long, so it is given one of the right width to discard.
        numbering = dialect.separator.join(map(str, range(width))).encode() + b"\n"
        first_line = self.text[: self.text.find(b"\n") + 1 or None].decode()
        first = dialect.split([first_line])[0][1] if first_line else []
        if len(first) > width:
            raise ValueError(self._too_long(1, len(first)))
        try:
            return pd.read_csv(
                io.BytesIO(numbering + self.text),
                sep=r"\s+" if dialect.separator == " " else dialect.separator,
                quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
                skipinitialspace=dialect.padded,
                header=0,
                names=range(width),
                dtype=dict.fromkeys(self._in_line(self.plan.roles.labels), _label_type()),
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                thousands=thousands or None,
                decimal="," if thousands == "." else ".",
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                raise ValueError(self._too_long(int(found[1]) - 1, int(found[2]))) from None
            if found := re.search(r"inside string starting at row (\d+)", str(error)):
                raise ValueError(
                    f"line {self.above + int(found[1])} has an unclosed quote"
                ) from None
            raise

    def _too_long(self, line: int, fields: int) -> str:
        text = self.text.split(b"\n", line)[line - 1].decode()
        fault = (
            f"line {self.above + line}, {show(text)}, has {fields} fields, not {self.plan.width}"
        )
        if self.options.sep is None and (
            self.plan.dialect.separator == " " or self.plan.width == 1
        ):
            fault += '; quote the label, or pass --sep none (sep="") if each line is one label'
        return fault

    def _place(self, frame: pd.DataFrame, row: int, field: int | None) -> str:
        line = frame.index[row]
        if self.plan.dialect.quoted and b'"' in self.text:  # a row may take several lines
            lines = io.StringIO(self.text.decode()).readlines()
            line = self.plan.dialect.split(lines)[line][0]
        if field is None or self.plan.width == 1:
            return f"line {self.above + line + 1}"
        names = self.plan.names
        name = show(names[self.plan.used.index(field)]) if names else f"field {field + 1}"
        return f"line {self.above + line + 1}, {'column ' * bool(names)}{name}"

    def _error(self, frame: pd.DataFrame, row: int, field: int | None, fault: str) -> ValueError:
        return ValueError(f"{self._place(frame, row, field)} {fault}")

    def _labels(self, frame: pd.DataFrame, field: int) -> Any:
        column, missing, dialect = frame[field], self.options.missing, self.plan.dialect
        if column.hasnans:
            # One empty label may be a cell. Several are what a spreadsheet's merged cells leave.
            allowed = {"records": 0, "counts": 1}.get(self.plan.roles.layout, len(column))
            if missing is None and column.isna().sum() > allowed:
                raise self._error(
                    frame, int(column.isna().argmax()), field, f"is empty; {MISSING_ADVICE}"
                )
            column = column.fillna(missing or "")
        if dialect.quoted and b'"' in self.text:
            swallowed = column.str.contains(f"{re.escape(dialect.separator)}[^\n]*\n")
            if swallowed.any():
                fault = "has an unclosed quote, which takes in the lines that follow"
                raise self._error(frame, int(swallowed.argmax()), field, fault)
        return column

    def _numbers(self, frame: pd.DataFrame, fields: list[int]) -> NDArray[Any]:
        """Return the checked counts in the narrowest type that holds them."""
        numbers = frame.take(fields, axis=1)
        for field, dtype in zip(fields, numbers.dtypes, strict=True):
            if dtype.kind not in "iuf":
                numbers[field] = self._from_text(frame, field)
        values = numbers.to_numpy()
        if values.dtype.kind == "f" and np.isnan(values).any():
            row, column = np.argwhere(np.isnan(values))[0]
            raise self._error(frame, row, fields[column], "has no count")

        def place(position: int) -> str:
            row, column = divmod(position, len(fields))
            return f"({self._place(frame, row, fields[column])})"

        _, packed, large = tally(values, place)
        return unpack(packed, large)

    def _from_text(self, frame: pd.DataFrame, field: int) -> Any:
        """Convert a column that pandas left as text: only an empty line may have caused that."""
        column = frame[field]
        numbers = pd.to_numeric(column.astype(str), errors="coerce")
        if (faulty := (numbers.isna() & column.notna()).to_numpy()).any():
            row = int(np.argmax(faulty))
            text = str(column.iloc[row])
            grouped = re.fullmatch(r"\s*\d+([ ,.'_])\d{3}(\1\d{3})*\s*", text)
            advice = f"; if it has thousands, pass --thousands {grouped[1]!r}" if grouped else ""
            raise self._error(frame, row, field, f"has {show(text)}, which is not a count{advice}")
        return numbers


def _blank(column: Any) -> NDArray[np.bool_]:
    blank = column.isna()
    if column.dtype.kind not in "biuf" and not blank.all():
        blank |= column.astype(str).str.strip() == ""
    return np.asarray(blank, bool)


def _without_empty_rows(frame: pd.DataFrame, fields: list[int]) -> pd.DataFrame:
    """Drop the rows with nothing in them but white space."""
    last = frame[frame.columns[-1]]
    if not last.hasnans:
        return frame
    suspects = frame[last.isna()]
    for field in [*fields, *frame.columns.difference(fields)]:
        if suspects.empty:
            return frame
        suspects = suspects[_blank(suspects[field])]
    return frame.drop(suspects.index)
