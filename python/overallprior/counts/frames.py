"""Counts held in mappings, series and frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axis import Axis
from .checks import as_array, is_instance, show, whole_counts
from .levels import KEEP, columns_of, index_columns, record_cells
from .names import is_tally
from .parsed import Parsed, at_key, parse_array, parse_cells
from .sparse import parse_sparse
from .strings import count_arrow, has_arrow_strings, surely_distinct
from .totals import refuse_totals


def is_frame(data: object) -> bool:
    return is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame")


def collected(data: Any) -> Any:
    """Return a lazy Polars frame, or an Arrow table, as a frame."""
    if is_instance(data, "polars", "LazyFrame"):
        return data.collect()
    if is_instance(data, "pyarrow", "Table") or is_instance(data, "pyarrow", "RecordBatch"):
        return data.to_pandas(integer_object_nulls=True)  # as floats, long integers would merge
    return data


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
        if may_number_rows(index) and _restarts(index.to_numpy()):
            raise repeated_row_numbers()
        checked = type(series)(whole_counts(values, place), index)
        levels = list(range(index.nlevels)) if index.nlevels > 1 else 0
        summed = checked.groupby(level=levels, sort=False, dropna=False, observed=True).sum()
        index, values = summed.index, summed.to_numpy()
    axes = (Axis.of_index(index, complete=False),)
    refuse_totals(axes, lambda: values)
    return parse_array(values, axes, place)


def may_number_rows(index: Any) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def _restarts(numbers: NDArray[Any]) -> bool:
    """Whether the numbers count up from 0 and then start again, as those of joined frames do."""
    following = (numbers[1:] == numbers[:-1] + 1) | (numbers[1:] == 0)
    return bool(numbers[0] == 0 and numbers.any() and following.all())


def repeated_row_numbers() -> ValueError:
    return ValueError(
        "the index repeats, and may only number the rows of each part: if each row is a cell, pass "
        "the values as an array; if equal numbers are one cell, name the index with rename_axis"
    )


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
    """Return the row axis, the column axis and the numeric part of a frame of counts.

    That part is a SciPy matrix if its columns are sparse, and else a frame.
    """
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
    matrix = _sparse_values(numbers)
    refuse_totals((rows, columns), lambda: frame_values(numbers) if matrix is None else matrix)
    return rows, columns, numbers if matrix is None else matrix


def frame_values(numbers: Any) -> NDArray[Any]:
    if is_instance(numbers, "polars", "DataFrame") and any(map(_holds_labels, numbers.dtypes)):
        return np.array(numbers.rows(), object).reshape(numbers.shape)
    return np.asarray(numbers.to_numpy())


def _sparse_values(numbers: Any) -> Any:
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
    if _is_tally(frame) or (numbers.shape[1] == 1 and labels):
        *labels, counts = columns_of(frame)
        return _parse_long(labels, counts)
    if numbers.shape[1] == 1 and not _is_unlabelled(frame):
        return parse_series(frame.iloc[:, 0])
    rows, columns, numbers = matrix_of(frame)
    if not is_frame(numbers):
        return parse_sparse(numbers, (rows, columns))
    return parse_array(frame_values(numbers), (rows, columns), at_key((rows, columns)))


def _is_tally(frame: Any) -> bool:
    """Whether a frame is like value_counts().reset_index(), perhaps sorted or filtered since."""
    unlabelled = not hasattr(frame, "index") or may_number_rows(frame.index)
    return unlabelled and is_tally(frame.columns)


def _is_unlabelled(frame: Any) -> bool:
    return not hasattr(frame, "index") or is_instance(frame.index, "pandas", "RangeIndex")


def _parse_long(labels: Sequence[Any], counts: Any) -> Parsed:
    def place(position: int) -> str:
        return f"in row {position}, column {show(counts.name)}"

    values = whole_counts(counts.to_numpy(), place)
    if len(labels) == 1:
        refuse_totals([Axis(len(values), getattr(labels[0], "array", labels[0]))], lambda: values)
    return parse_cells(record_cells(labels, values, KEEP))
