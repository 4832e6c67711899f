"""What a table's columns mean, and the counts that follow from it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ..axis import Axis
from ..checks import show
from ..frames import parse_series
from ..frequencies import parse_frequencies
from ..levels import KEEP, record_cells
from ..names import (
    FEW_COLUMNS,
    is_tally,
    leading_identifiers,
    may_name_counts,
    may_name_identifiers,
    name_frequencies,
    names_counts,
    names_taxonomy,
)
from ..observations import parse_observations
from ..parsed import Parsed, at_key, parse_array, parse_cells
from ..totals import refuse_totals
from .options import Layout, Options, ambiguous


class Roles(NamedTuple):
    """The layout, and the positions of its columns of labels and of numbers."""

    layout: Layout
    labels: list[int]
    numbers: list[int]


def chosen_columns(names: Sequence[Hashable] | None, width: int, options: Options) -> list[int]:
    """Return the positions of the columns to read, each given by name or else by number."""
    if options.columns is None:
        return list(range(width))
    chosen = []
    for column in options.columns:
        if names is not None and isinstance(column, str) and column in names:
            chosen.append(names.index(column))
        elif str(column).isdecimal() and int(column) < width:
            chosen.append(int(column))
        else:
            known = f", and named {show(list(names))}" if names else ""
            raise ValueError(
                f"there is no column {show(column)}: they are numbered 0 to {width - 1}{known}"
            )
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"columns must be distinct and at least one, not {show(options.columns)}")
    return chosen


def assign_roles(
    chosen: list[int], numeric: Sequence[bool], names: Sequence[Hashable] | None, options: Options
) -> Roles:
    """Decide the layout from the chosen columns' names, and from which of them hold numbers.

    BIOM ends each row with its taxonomy, which is left out.
    """
    if names and options.columns is None and len(chosen) > 2 and not numeric[-1] and numeric[-2]:
        biom = str(names[chosen[0]]).startswith("#") or names_taxonomy(names[-1])
        chosen = chosen[:-1] if biom and options.layout != "records" else chosen
    kinds = [numeric[i] for i in chosen]
    if names and len(chosen) > 2 and options.row_labels is not False:
        leading = leading_identifiers([names[j] for j in chosen], labelled=not kinds[0])
        kinds[:leading] = [False] * leading
    layout = options.layout or _recognise(kinds, names and [names[i] for i in chosen], options)
    if layout == "records":
        return Roles(layout, chosen, [])
    if layout == "counts":
        count = chosen[0] if _count_leads(kinds) else chosen[-1]
        return Roles(layout, [i for i in chosen if i != count], [count])
    if layout == "frequencies":
        if len(chosen) != 2:
            raise ValueError(f"frequencies take 2 columns, count and cells, not {len(chosen)}")
        return Roles(layout, [], chosen)
    leading = kinds.index(True) if True in kinds else 1
    if options.row_labels is not None:
        leading = max(leading, 1) if options.row_labels else 0
    if leading == len(chosen):
        raise ValueError("a matrix needs a column of counts beside its labels")
    return Roles(layout, chosen[:leading], chosen[leading:])


def _count_leads(kinds: list[bool]) -> bool:
    return len(kinds) > 1 and kinds[0] and not any(kinds[1:])


def _recognise(kinds: list[bool], names: Sequence[Hashable] | None, options: Options) -> Layout:
    if options.row_labels is not None:
        return "matrix" if len(kinds) > 2 or not options.row_labels else "counts"
    if True not in kinds:
        return "records"
    if kinds == [False, True]:
        return "counts"
    if names and (layout := _named_layout(kinds, names)):
        return layout
    if kinds == [True]:
        question = "one column of numbers may be counts or observed labels"
        raise ambiguous(question, "--layout counts", "--layout records")
    if kinds == [True, True]:
        question = "two columns of numbers may be frequencies, label and count, or a matrix"
        raise ambiguous(question, "--layout frequencies", "--layout counts", "--layout matrix")
    matrix = kinds.count(True) > 1 and kinds == sorted(kinds)
    if matrix and not (names and _are_doubtful(names[kinds.index(True) :])):
        return "matrix"
    question = "some columns hold numbers, which may be counts or not"
    layouts = ["counts"] * (kinds[-1] or _count_leads(kinds)) + ["matrix"] * matrix + ["records"]
    raise ambiguous(question, *(f"--layout {layout}" for layout in layouts), "--columns A,B")


def _named_layout(kinds: list[bool], names: Sequence[Hashable]) -> Layout | None:
    if kinds == [True, True]:
        if name_frequencies(*names):
            return "frequencies"
        # A histogram, "value, count", is as often one of counts as one of labels.
        binned = str(names[0]).lower() in ("value", "class", "index")
        labelled = leading_identifiers(names) and not binned and names_counts(names[1])
        return "counts" if labelled else None
    if _count_leads(kinds):
        return "counts" if names_counts(names[0]) else None
    alone = kinds.count(True) == 1 or is_tally(names)
    return "counts" if kinds[-1] and names_counts(names[-1]) and alone else None


def _are_doubtful(names: Sequence[Hashable]) -> bool:
    """Whether columns of numbers are named like "count, rank" or "day, wren", not like a matrix."""
    if all(names_counts(name) and "_" in str(name) for name in names):  # "a_count, b_count"
        return False
    candidates = names if len(names) <= FEW_COLUMNS else names[-1:]
    return may_name_identifiers(names[0]) or any(map(may_name_counts, candidates))


def parse_columns(
    layout: Layout, labels: list[Any], numbers: Any, names: list[Any] | None, options: Options
) -> Parsed:
    """Parse pandas series of labels, and a checked array of counts with column `names`."""
    import pandas as pd

    if layout == "frequencies":
        return parse_frequencies(numbers.tolist())
    if layout == "records":
        frame = labels[0] if len(labels) == 1 else pd.concat(labels, axis=1, keys=_names(labels))
        return parse_observations(frame, None, options.missing)
    if layout == "counts" and len(labels) > 1:
        return parse_cells(record_cells(labels, numbers[:, 0].astype("int64"), KEEP))
    if not labels:
        rows = Axis(len(numbers))
    else:
        rows = Axis.of_index(
            pd.Index(labels[0]) if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)
        )
    if layout == "counts":
        counts = numbers[:, 0]
        return (
            parse_series(pd.Series(counts, rows.labels, copy=False))
            if labels
            else parse_array(counts)
        )
    columns = Axis(numbers.shape[1], names)
    refuse_totals((rows, columns), lambda: numbers)
    return parse_array(numbers, (rows, columns), at_key((rows, columns)))


def _names(labels: list[Any]) -> Any:
    import pandas as pd

    return pd.Index([column.name for column in labels], dtype=object)
