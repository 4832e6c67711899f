"""The separator and the quoting of delimited text, from its first lines."""

import csv
import re
from typing import NamedTuple

_SEPARATORS = "\t;,|"  # in order of preference: "a;1,234" has a count with a comma in it
ONE_COLUMN = "\x1f"
_QUOTED = re.compile(r'"[^"]*"')
_TEXT = "\ufffc"  # stands for what was in quotes
_DIGITS = re.compile(r"[\d., ]+")
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
_SNIFFED_LINES = 12


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quoted: bool
    padded: bool  # whether spaces follow each separator

    def split(self, lines: list[str]) -> list[tuple[int, list[str]]]:
        """Return each row's fields, after the number of lines above it."""
        if self.separator == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
        )
        rows, above = [], 0
        try:
            for row in reader:
                rows.append((above, row))
                above = reader.line_num
        except csv.Error as error:
            raise ValueError(
                f"line {above + 1} has an unclosed quote or is too long: {error}"
            ) from None
        return rows


def sniff_dialect(lines: list[str], separator: str | None) -> Dialect:
    text = "".join(lines)
    bare = [line for line in _QUOTED.sub(_TEXT, text).split("\n") if line.strip()]
    separator = ONE_COLUMN if separator == "" else separator or _sniff_separator(bare)
    quoted = separator not in ("\t", " ", ONE_COLUMN) or _is_quoted(lines, separator)
    tail = "\n".join(bare[len(bare) // 2 :])
    padded = separator == " " or 0 < tail.count(separator) == tail.count(separator + " ")
    return Dialect(separator, quoted, padded)


def _is_quoted(lines: list[str], separator: str) -> bool:
    """Files split at white space are often unquoted, and a word may well start with a quote."""
    if not any('"' in line for line in lines):
        return False
    try:
        rows = list(csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return False
    broken = (field for row in rows for field in row if "\n" in field)
    return not any(separator == ONE_COLUMN or separator in field for field in broken)


def _sniff_separator(lines: list[str]) -> str:
    # The sniffer wants lines that agree. It gets the last few, which are clear of any title, and
    # then fewer of them, so that a faulty line is reported as such and does not hide the separator.
    divided = [line[:2000] for line in lines[:1000] if any(s in line for s in _SEPARATORS)]
    divided = [line.replace("'", "").replace('"', "") for line in divided[-_SNIFFED_LINES:]]
    sniffer, last = csv.Sniffer(), "".join(divided[-1:])
    sniffer.preferred = sorted(_SEPARATORS, key=lambda s: not _DIGITS.fullmatch(last.split(s)[-1]))
    for start in range(len(divided)):
        try:
            found = sniffer.sniff("\n".join(divided[start:]), _SEPARATORS).delimiter
        except csv.Error:
            continue
        if 2 * sum(found in line for line in lines) >= len(lines) - min(len(lines) // 2, 4):
            return found
    return (
        " "
        if _is_spaced([line.split() for line in lines[len(lines) // 4 :][:1000]])
        else ONE_COLUMN
    )


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether most lines start or end with a number, and are not labels such as "Site 1"."""
    starts = {row[0] for row in rows}
    if len(rows) > 2 and len(starts) == 1 and starts.pop().isalpha():
        return False
    rows = rows[1:] or rows  # the first may be a header
    return any(
        2 * sum(len(row) > 1 and bool(_NUMBER.fullmatch(row[end])) for row in rows) > len(rows)
        for end in (0, -1)
    )
