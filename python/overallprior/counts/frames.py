"""Counts held in mappings, series and frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axis import Axis
from .checks import as_array, is_instance, show, whole_counts
from .levels import KEEP, columns_of, index_columns, record_cells
from .parsed import Parsed, at_key, parse_array, parse_cells
from .sparse import parse_sparse
from .strings import count_arrow, has_arrow_strings, surely_distinct

_TOTAL_LABELS = ("all", "total", "totals", "sum", "grand total")
_COUNT_COLUMNS = ("count", "len")  # as value_counts and group_by name theirs


def is_frame(data: object) -> bool:
    return is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame")


def parse_mapping(mapping: Mapping[Any, Any]) -> Parsed:
    labels, values = list(mapping), list(mapping.values())
    try:
        array = as_array(values)
    except ValueError:
        array = None
    if array is None or array.ndim != 1:  # some value is a sequence, and will be refused by name
        array = np.fromiter(values, object, len(values))
    axes = (Axis(len(labels), labels, complete=False),)
    return parse_array(array, axes, lambda position: f"of {show(labels[position])}")


def parse_series(series: Any) -> Parsed:
    """Parse a pandas series of counts. A label listed twice is one cell."""
    index, values = series.index, series.to_numpy()

    def place(position: int) -> str:
        return f"of {show(index[position])}"

    declared = all(level.dtype.name == "category" for level in getattr(index, "levels", [index]))
    if declared:
        return parse_cells(record_cells(index_columns(index), whole_counts(values, place), KEEP))
    if has_arrow_strings(index):
        if not surely_distinct(index):
            index, values = count_arrow(index, whole_counts(values, place))
    elif not index.is_unique:
        checked = type(series)(whole_counts(values, place), index)
        levels = list(range(index.nlevels)) if index.nlevels > 1 else 0
        summed = checked.groupby(level=levels, sort=False, dropna=False, observed=True).sum()
        index, values = summed.index, summed.to_numpy()
    return parse_array(values, (Axis.of_index(index, complete=False),), place)


def split_labels(frame: Any) -> tuple[list[Any], Any]:
    """Return a frame's leading columns of labels, and a frame of the rest."""
    polars = is_instance(frame, "polars", "DataFrame")
    leading = 0
    for dtype in frame.dtypes:
        if _holds_labels(dtype) if polars else _pandas_holds_labels(frame.iloc[:, leading]):
            leading += 1
        else:
            break
    if leading in (0, frame.shape[1]):
        return [], frame
    by_position = frame if polars else frame.iloc
    return columns_of(by_position[:, :leading]), by_position[:, leading:]


def _holds_labels(polars_dtype: Any) -> bool:
    return not polars_dtype.is_numeric() and polars_dtype.base_type().__name__ != "Boolean"


def _pandas_holds_labels(column: Any) -> bool:
    if column.dtype == object:
        return all(isinstance(value, str) for value in column)
    return column.dtype.kind not in "biuf"


def matrix_of(frame: Any) -> tuple[Axis, Axis, Any]:
    """Return the row axis, the column axis and the numeric part of a frame of counts."""
    labels, numbers = split_labels(frame)
    polars = is_instance(frame, "polars", "DataFrame")
    if len(labels) == 1:
        rows = Axis(len(frame), labels[0].to_list(), labels[0].name)
    elif labels:
        import pandas as pd

        names = [column.name for column in labels]
        rows = Axis.of_index(pd.MultiIndex.from_arrays([c.to_list() for c in labels], names=names))
    else:
        rows = Axis(len(frame)) if polars else Axis.of_index(frame.index)
    columns = Axis(numbers.width, numbers.columns) if polars else Axis.of_index(numbers.columns)
    return rows, columns, numbers


def frame_values(numbers: Any) -> NDArray[Any]:
    if is_instance(numbers, "polars", "DataFrame") and any(map(_holds_labels, numbers.dtypes)):
        return np.array(numbers.rows(), object).reshape(numbers.shape)
    return np.asarray(numbers.to_numpy())


def sparse_values(numbers: Any) -> Any:
    """Return a pandas frame of sparse columns as a SciPy matrix, and any other frame as None."""
    if not is_instance(numbers, "pandas", "DataFrame") or 0 in numbers.shape:
        return None
    for dtype in numbers.dtypes:
        if not is_instance(dtype, "pandas", "SparseDtype") or dtype.fill_value != 0:
            return None
    return numbers.sparse.to_coo()


def parse_frame(frame: Any) -> Parsed:
    """Parse a crosstab, or a long frame with labels and one column of counts."""
    labels, numbers = split_labels(frame)
    if frame.shape[1] == 2 and frame.columns[1] in _COUNT_COLUMNS and _is_unlabelled(frame):
        return _parse_long(columns_of(frame)[:1], columns_of(frame)[1])
    if numbers.shape[1] == 1 and labels:
        return _parse_long(labels, columns_of(numbers)[0])
    if numbers.shape[1] == 1 and not _is_unlabelled(frame):
        return parse_series(frame.iloc[:, 0])
    rows, columns, numbers = matrix_of(frame)
    if (matrix := sparse_values(numbers)) is not None:
        return parse_sparse(matrix, (rows, columns))
    values = frame_values(numbers)
    parsed = parse_array(values, (rows, columns), at_key((rows, columns)))
    refuse_totals(values, rows, "row")
    refuse_totals(values.T, columns, "column")
    return parsed


def _is_unlabelled(frame: Any) -> bool:
    return not hasattr(frame, "index") or is_instance(frame.index, "pandas", "RangeIndex")


def _parse_long(labels: Sequence[Any], counts: Any) -> Parsed:
    def place(position: int) -> str:
        return f"in row {position}, column {show(counts.name)}"

    return parse_cells(record_cells(labels, whole_counts(counts.to_numpy(), place), KEEP))


def refuse_totals(values: NDArray[Any], axis: Axis, line: str) -> None:
    """Refuse a last line of totals, as crosstab(margins=True) adds: it would double each count."""
    if axis.levels is None or axis.size < 3:
        return
    label = axis.levels[axis.size - 1]
    word = label[0] if isinstance(label, tuple) and label else label
    if not (isinstance(word, str) and word.strip().lower() in _TOTAL_LABELS):
        return
    if values[-1:].any() and np.array_equal(values[-1], values[:-1].sum(axis=0)):
        raise ValueError(f"the last {line}, {show(label)}, is the total of the others; remove it")
