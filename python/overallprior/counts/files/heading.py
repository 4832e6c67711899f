"""Where a text table starts, whether it has a header, and which of its columns hold numbers."""

import math
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from ..checks import show
from ..names import is_tally, leading_identifiers, name_frequencies, names_counts, names_labels
from .dialect import Dialect, sniff_dialect
from .layout import Roles, assign_roles, chosen_columns
from .options import Options, ambiguous

# Anything written like a number, so that a faulty count is refused and not taken for a label.
_NUMBER_LIKE = re.compile(r"\s*[-+−(]?[.,]?\d[\d.,'_\s]*([eE][-+]?\d+)?[)%]?\s*")
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(0|[1-9]\d*)([.,]\d{3})*([.,]\d+)?([eE][-+]?\d+)?\s*")
_NO_VALUE = re.compile(
    r"(?i)\s*(|\?|-+|\.|#?n/?a|nan|null|none|[-+]?inf(inity)?|true|false|#[A-Z/0]+[!?])\s*"
)
_DIGIT = re.compile(r"\d")
_COMMENT = re.compile(r"#([\s#]|$)|sep=")  # the second is how Excel is told the separator
_SAMPLE_BYTES, _LEAST_LINES, _MOST_LINES, _TYPED_FIELDS = 1 << 16, 40, 2000, 20_000

Row = list[str]


class Plan(NamedTuple):
    dialect: Dialect
    width: int  # fields a line, unused ones too
    used: list[int]  # the fields that are not empty throughout; the rest refers to these
    roles: Roles
    names: list[str] | None
    title_lines: int
    first_line: int  # the number of lines above the data


def plan_reading(block: bytes, options: Options) -> Plan:
    """Work out from a file's first block how to read the whole."""
    skip = options.skip or 0
    count = min(max(block.count(b"\n", 0, _SAMPLE_BYTES), _LEAST_LINES), _MOST_LINES)
    lines = [f"{line.decode()}\n" for line in block.split(b"\n", skip + count)[skip : skip + count]]
    dialect = sniff_dialect(lines, options.sep)
    numbered = [(above + skip, row) for above, row in dialect.split(lines)]
    filled = [row for _, row in numbered if _filled(row)]
    if not filled:
        raise ValueError("there is no data")
    width = max(Counter(map(len, filled[-1000:])).items(), key=lambda item: item[::-1])[0]
    used = [j for j in range(width) if any(j < len(row) and row[j].strip() for row in filled)]
    rows = [row for _, row in numbered]
    if len(used) < width:
        rows = [[row[j] for j in used if j < len(row)] + row[width:] for row in rows]
    numeric = _numeric_columns(rows, len(used))
    start = 0 if options.skip is not None else _title_length(rows, numeric)
    start = next(i for i in range(start, len(rows)) if _filled(rows[i]))
    first, body = rows[start], [row for row in rows[start + 1 :] if _filled(row)]
    header = options.header
    if header is None:
        header = _has_header(first, body, numeric, block, options)
    names = _names(first, len(used), numbered[start][0]) if header else None
    body = body if header else [first, *body]
    if not body:
        raise ValueError("there is a header but no data")
    if dialect.separator == "," and len(first if header else "") != len(used):
        _refuse_split_thousands(body, options)
    roles = _roles(names, body, numeric, options)
    _refuse_dotted_thousands(body, roles, options)
    first_line = [*(above for above, _ in numbered), skip + len(lines)][start + header]
    return Plan(dialect, width, used, roles, names, numbered[start][0], first_line)


def _filled(row: Row) -> int:
    return sum(1 for field in row if field.strip()) if len(row) != 1 else bool(row[0].strip())


def _numeric_columns(rows: list[Row], width: int) -> list[bool]:
    whole = [row for row in rows if len(row) >= width and _filled(row) >= min(width, 2)]
    typed = (whole[1:] or whole)[: max(min(_TYPED_FIELDS // width, 500), 5)]
    numeric: list[bool] = []
    for j in range(width):
        values = [row[j] for row in typed if not _NO_VALUE.fullmatch(row[j])]
        numbers = sum(bool(_NUMBER_LIKE.fullmatch(value)) for value in values)
        if not values and whole:  # "a,1" above "b,NA"
            numeric.append(bool(_NUMBER_LIKE.fullmatch(whole[0][j])) or (j > 0 and numeric[-1]))
        else:
            numeric.append(2 * numbers >= max(len(values), 1))
    return numeric


def _is_heading(row: Row, numeric: list[bool]) -> bool:
    """Whether a row has words above the columns of numbers. R writes no name above row labels."""
    if len(row) < len(numeric) - 1 or len(row) < min(len(numeric), 2) or any(row[len(numeric) :]):
        return False
    row = [""] * (len(numeric) - len(row)) + row
    above = [field for field, holds in zip(row, numeric, strict=False) if holds]
    above = above[1:] if numeric[0] and len(above) > 1 else above  # the first may be a label
    words = sum(not _NUMBER_LIKE.fullmatch(f) and not _NO_VALUE.fullmatch(f) for f in above)
    return 2 * words > len(above) if above else _filled(row) == len(numeric)


def _title_length(rows: list[Row], numeric: list[bool]) -> int:
    """Return the number of rows above the table. One that might be faulty data is not skipped."""
    width, counted = len(numeric), any(numeric)
    for i, row in enumerate(rows):
        if not _filled(row):
            continue
        following = next((other for other in rows[i + 1 :] if _filled(other)), None)
        if following is None:
            return i
        spaced, headed = not _filled(rows[i + 1]), _is_heading(following, numeric)
        lone, phrase = _filled(row) == 1 and bool(row[0].strip()), " " in row[0].strip()
        if _COMMENT.match(row[0]):
            above_data = counted and not headed and not _COMMENT.match(following[0])
            is_title = width == 1 or not (above_data and _is_heading(row, numeric))
        elif width == 1:
            is_title = phrase and (spaced or names_labels(following[0]) or (counted and headed))
        elif lone:
            beside_title = _filled(following) == 1 and bool(following[0].strip())
            is_title = len(row) == 1 or spaced or beside_title or (headed and (counted or phrase))
        elif counted and headed and not _NUMBER_LIKE.fullmatch(row[-1]):
            is_title = spaced or len(row) != width or (phrase and names_counts(following[-1]))
        elif counted and headed and names_counts(following[-1]):  # "Survey, 2024"
            is_title = spaced or row[-1].startswith(" ")
        else:
            is_title = spaced and phrase and len(row) != width
        if not is_title:
            return i
    return 0


def _has_header(
    first: Row, body: list[Row], numeric: list[bool], block: bytes, options: Options
) -> bool:
    named_count = len(first) > 1 and first[-1].strip().lower() in ("count", "counts")
    if named_count and not any(row[-1] == first[-1] for row in body):
        return True
    if not any(numeric):
        return _heads_records(first, body, block)
    if numeric[0] and not any(numeric[1:]) and not first[0] and _filled(first) == len(numeric) - 1:
        return True  # no name above the row numbers
    if _is_heading(first, numeric):
        # "about 12" or "12x" above the only column of counts may be a faulty count.
        if (
            len(first) == 2
            and re.search(r"(^|[\s~<>=])\d", first[1])
            and first[0]
            and not names_labels(first[0])
        ):
            raise _header_question(first, "a faulty count")
        return True
    if (
        len(first) > 2
        and first[0].startswith("#")
        and not any(row[0].startswith("#") for row in body)
    ):
        return True
    if len(first) < 2 or not _is_numbered(first[1:]):
        return False
    # Numbers can name columns too.
    if not first[0].strip() or (
        len(first) > 2 and not first[0].startswith("#") and _tops(first, body)
    ):
        return True
    numbers = [int(field) for field in first[1:] if field.strip().isdecimal()]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    rising = min(steps) > 0 if steps else bool(numbers) and names_labels(first[0])
    years = rising and numbers[0] >= 1800 and numbers[-1] <= 2200
    if options.layout != "records" and (years or (len(numbers) > 4 and steps == {1})):
        raise _header_question(first, "counts")
    return False


def _is_numbered(fields: Row) -> bool:
    return len(set(fields)) == len(fields) and all(map(_NUMBER_LIKE.fullmatch, fields))


def _tops(first: Row, body: list[Row]) -> bool:
    """Whether the first field is a name such as "gene" above labels that are not such names."""
    return names_labels(first[0]) and not any(names_labels(row[0]) for row in body[:100])


def _header_question(first: Row, otherwise: str) -> ValueError:
    question = f"the first line, {show(first)}, may be names or {otherwise}"
    return ambiguous(question, "--header", "--no-header")


def _heads_records(first: Row, body: list[Row], block: bytes) -> bool:
    """Text above text is a header if no record would be so unlike the others."""
    chance = _chance_of_stranger(first, body)
    if chance is None or (len(first) == 1 and _recurs(first[0], block)):
        return False
    if len(first) > 1 and body and (_chance_of_stranger(body[0], body[1:]) or 1) < 0.001:
        raise ambiguous(
            f"there seems to be a second header, {show(body[0])}", "--skip N", "--header"
        )
    if any(names_labels(field) and not field.startswith("#") for field in first):
        return True
    for j, field in enumerate(first):
        if len(body) > 1 and all(j < len(row) and _DIGIT.search(row[j]) for row in body):
            return not _DIGIT.search(field)
    if chance < (0.01 if len(first) == 1 else 0.25):
        return True
    if chance >= 0.5 and (len(first) == 1 or not body):
        return False
    raise _header_question(first, "a record")


def _chance_of_stranger(row: Row, others: list[Row]) -> float | None:
    """Return how likely a record is to share no label with the others; None if this one does.

    By Good and Turing's estimate, a label is new with about the share of labels seen once.
    """
    columns = [Counter(other[j] for other in others if j < len(other)) for j in range(len(row))]
    if any(field in column for field, column in zip(row, columns, strict=True)):
        return None
    return math.prod((list(c.values()).count(1) + 1) / (len(others) + 1) for c in columns)


def _recurs(line: str, block: bytes) -> bool:
    return (b"\n" + block).count(f"\n{line}\n".encode()) > 1


def _names(first: Row, width: int, above: int) -> Row:
    if len(first) < width - 1 or any(first[width:]):
        raise ValueError(f"line {above + 1} has {len(first)} names for {width} columns")
    return [name.strip() for name in [""] * (width - len(first)) + first[:width]]


def _roles(names: Row | None, body: list[Row], numeric: list[bool], options: Options) -> Roles:
    chosen = chosen_columns(names, len(numeric), options)
    if names and options.columns is None and _numbers_rows(names, body, numeric):
        chosen.pop(0)
    if names and names_counts(names[last := chosen[-1]]) and not numeric[last]:
        # However many of its values are faulty, a column so named holds counts.
        faulty = any(_DIGIT.search(row[last]) for row in body if last < len(row))
        numeric = [*numeric[:last], faulty and not any(numeric), *numeric[last + 1 :]]
    lead = chosen[0]
    if numeric[lead]:
        values = [row[lead] for row in body[:1000] if lead < len(row)]
        if len(chosen) == 1:  # "007" makes it a column of labels, but "NA" may be a faulty count
            values = list(filter(_NUMBER_LIKE.fullmatch, values))
        texts = sum(not _PLAIN_NUMBER.fullmatch(value) for value in values)
        name = None if names is None else names[lead]
        if len(chosen) == 2 and _are_frequencies(names and [names[j] for j in chosen], values):
            texts = 0  # so that a faulty count is refused, and does not make labels of the rest
        wide = len(chosen) > 2  # where one text may be a slip
        if (name is not None and name[:1] in ("", "#")) or texts > wide:
            numeric = [holds and j != lead for j, holds in enumerate(numeric)]
        elif names and wide and all(numeric[j] for j in chosen):
            named = leading_identifiers([names[j] for j in chosen]) or is_tally(names)
            open_question = options.row_labels is None and options.layout in (None, "matrix")
            if open_question and not named and _are_identifiers(values):
                question = f"the first column, {show(name)}, may be row labels or counts"
                raise ambiguous(question, "--row-labels", "--no-row-labels")
    return assign_roles(chosen, numeric, names, options)


def _numbers_rows(names: Row, body: list[Row], numeric: list[bool]) -> bool:
    """Whether the first column is the row numbers that pandas and R write beside the labels."""
    if len(names) < 2 or names[0] or not names[1]:
        return False
    values = [row[0].strip() for row in body]
    numbered = len(set(values)) == len(values) and all(map(str.isdecimal, values))
    return numbered and (not numeric[1] or is_tally(names[1:]))


def _are_frequencies(names: Row | None, values: Row) -> bool:
    """Whether two columns are named like frequencies, or end in an open class such as "25+"."""
    open_ended = bool(re.fullmatch(r"\s*([>≥]=?\s*\d+|\d+\+)\s*", values[-1]))
    plain = all(map(_PLAIN_NUMBER.fullmatch, values[:-1]))
    return bool(names and name_frequencies(*names)) or (open_ended and plain)


def _are_identifiers(values: Row) -> bool:
    if len(set(values)) < len(values) or not all(value.strip().isdecimal() for value in values):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(values)}
    return len(values) >= 10 or (len(values) >= 3 and steps == {1})


def _refuse_split_thousands(body: list[Row], options: Options) -> None:
    """Without a name for each column, "a,1,234" on every line may be one count and not two."""
    split = re.compile(r"[^,]*[^\d,][^,]*,[1-9]\d{0,2},\d{3}")
    if options.layout is None and all(split.fullmatch(",".join(row)) for row in body):
        question = f"{show(','.join(body[0]))} may hold a count with a thousands separator"
        raise ambiguous(
            f"{question}, which needs quotes; if it holds two counts", "--layout matrix"
        )


def _refuse_dotted_thousands(body: list[Row], roles: Roles, options: Options) -> None:
    """Among counts written without decimals, "2.000" is more likely two thousand than two."""
    rows = body[: _TYPED_FIELDS // (len(roles.numbers) + 1) + 1]
    fields = [row[j].strip() for row in rows for j in roles.numbers if j < len(row)]
    dotted = [field for field in fields if field.endswith(".000") and len(field) <= 7]
    if options.thousands is None and dotted and any(field.isdecimal() for field in fields):
        question = f"the count {show(dotted[0])} may have a decimal point or a thousands separator"
        raise ambiguous(question, "--thousands .", "--thousands ,")
