"""What a table's columns mean, and the counts that follow from it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ..axis import Axis
from ..checks import show
from ..frames import parse_series, refuse_totals
from ..frequencies import parse_frequencies
from ..levels import KEEP, record_cells
from ..observations import parse_observations
from ..parsed import Parsed, at_key, parse_array, parse_cells
from .options import Layout, Options, ambiguous

_COUNT_NAME = re.compile(r"(?i)(.*[ _])?(counts?|n|freq(uency)?|len|weight|abundance|reads|total)")
_LABEL_NAME = re.compile(
    r"(?i)#.*|(.*[ _.-])?(id|name|label|key|index|word|token|term|item|value|category|class|type"
    r"|species|taxon|otu|gene|feature|sample|site|document|doc|observation|obs)s?"
)


def names_counts(name: Hashable) -> bool:
    return bool(_COUNT_NAME.fullmatch(str(name).strip()))


def names_labels(name: Hashable) -> bool:
    return bool(_LABEL_NAME.fullmatch(str(name).strip()))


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
    """Decide the layout from which of the chosen columns hold numbers."""
    kinds = [numeric[i] for i in chosen]
    layout = options.layout or _recognise(kinds, names and [names[i] for i in chosen], options)
    if layout == "records":
        return Roles(layout, chosen, [])
    if layout == "counts":
        count = chosen[0] if kinds == [True, False] else chosen[-1]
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


def _recognise(kinds: list[bool], names: Sequence[Hashable] | None, options: Options) -> Layout:
    counted = bool(names and names_counts(names[-1]))
    if options.row_labels is not None:
        return "matrix" if len(kinds) > 2 or not options.row_labels else "counts"
    if kinds == [False, True] or (kinds[-1] and counted and kinds.count(True) == 1):
        return "counts"
    if kinds == [True]:
        question = "one column of numbers may be counts or observed labels"
        raise ambiguous(question, "--layout counts", "--layout records")
    if kinds == [True, True]:
        if names and re.fullmatch(rf"[nfNF]_?\(?{re.escape(str(names[0]))}\)?", str(names[1])):
            return "frequencies"  # the usual notation: j and n_j, or k and f(k)
        question = "two columns of numbers may be frequencies, label and count, or a matrix"
        raise ambiguous(question, "--layout frequencies", "--layout counts", "--layout matrix")
    if kinds == [True, False] and names and names_counts(names[0]):
        return "counts"
    if True not in kinds:
        return "records"
    if kinds.count(True) > 1 and kinds == sorted(kinds) and not counted:
        return "matrix"
    question = "some columns hold numbers, which may be counts or labels like the rest"
    layouts = ["counts"] if kinds[-1] or len(kinds) == 2 else []
    layouts += ["matrix"] * (kinds.count(True) > 1 and kinds == sorted(kinds)) + ["records"]
    question += " (--columns leaves columns out)"
    raise ambiguous(question, *(f"--layout {layout}" for layout in layouts))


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
    if options.layout is None:
        refuse_totals(numbers, rows, "row")
    if layout == "counts":
        counts = numbers[:, 0]
        return (
            parse_series(pd.Series(counts, rows.labels, copy=False))
            if labels
            else parse_array(counts)
        )
    columns = Axis(numbers.shape[1], names)
    if options.layout is None:
        refuse_totals(numbers.T, columns, "column")
    return parse_array(numbers, (rows, columns), at_key((rows, columns)))


def _names(labels: list[Any]) -> Any:
    import pandas as pd

    return pd.Index([column.name for column in labels], dtype=object)
