"""Counting labels and records."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from .._core import counts as _core
from .._typing import IntArray
from .axis import Axis
from .checks import (
    LARGEST_COUNT,
    as_array,
    at_position,
    checked_count,
    is_instance,
    is_missing,
    show,
    whole_counts,
)
from .frames import collected, is_frame, parse_mapping
from .grouping import count_integers
from .levels import columns_of, missing_value, record_cells
from .parsed import Parsed, parse_array, parse_cells
from .sparse import is_sparse
from .strings import count_arrow, count_fixed_width, has_arrow_strings


def parse_observations(values: Any, weights: Any, missing: Hashable) -> Parsed:
    values = collected(values)
    if type(values).__module__.startswith("pyarrow"):
        values = values.to_pandas(integer_object_nulls=True)
    if isinstance(values, Mapping) or is_sparse(values):
        raise TypeError(f"a {type(values).__name__} holds counts, not observations; use Counts()")
    if is_instance(values, "polars", "Series") and hasattr(values.dtype, "fields"):
        values = values.struct.unnest()
    if is_frame(values):
        return _parse_records(values, weights, missing)
    if _is_series(values):
        return _parse_column(values, weights, missing)
    if hasattr(values, "__array__"):
        return _parse_array(values, weights, missing)
    if not isinstance(values, Iterable):
        raise TypeError(f"observations must be an iterable of labels, not {show(values)}")
    return _parse_stream(values, weights, missing)


def _is_series(values: object) -> bool:
    kinds = (("pandas", "Series"), ("polars", "Series"))
    return any(is_instance(values, *kind) for kind in kinds)


def _one_way(labels: Any, counts: IntArray, name: Hashable = None) -> Parsed:
    return parse_array(counts, (Axis(len(counts), labels, name, complete=False),))


def _weights_for(values: Any, weights: Any) -> IntArray | None:
    if weights is None:
        return None
    if is_instance(weights, "pandas", "Series") and not weights.index.equals(
        getattr(values, "index", weights.index)
    ):
        raise ValueError("the weights and the observations have different indexes")
    array = as_array(list(weights) if isinstance(weights, Iterator) else weights)
    if array.shape != (len(values),):
        raise ValueError(f"{len(values):,} observations have weights of shape {array.shape}")
    return whole_counts(array, lambda position: f"at position {position} of the weights")


def _parse_records(frame: Any, weights: Any, missing: Hashable) -> Parsed:
    columns = columns_of(frame)
    if isinstance(weights, str | int | np.integer):
        names = [column.name for column in columns]
        if weights not in names:
            raise ValueError(f"weights={show(weights)} is not among the columns {show(names)}")
        weights = columns.pop(names.index(weights))
    if len(columns) == 1:
        return _parse_column(columns[0], weights, missing)
    return parse_cells(record_cells(columns, _weights_for(frame, weights), missing))


def _parse_column(column: Any, weights: Any, missing: Hashable) -> Parsed:
    if weights is None:
        polars = is_instance(column, "polars", "Series")
        counted = _count_polars(column) if polars else _count_pandas(column, missing)
        if counted is not None:
            return _one_way(*counted, None if polars and not column.name else column.name)
    return parse_cells(record_cells([column], _weights_for(column, weights), missing))


def _count_pandas(column: Any, missing: Hashable) -> tuple[Any, IntArray] | None:
    """Count the commonest types of series directly; None sends the rest the general way."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iu":
        return count_integers(column.to_numpy())
    if has_arrow_strings(column):
        return count_arrow(column, None)
    if dtype.name == "object" or getattr(dtype, "storage", None) == "python":
        return _count_objects(np.asarray(column), missing)
    return None


def _count_polars(column: Any) -> tuple[Any, IntArray] | None:
    import polars as pl

    if column.has_nulls():
        return None
    if column.dtype == pl.String:
        table = column.to_frame("label").group_by("label", maintain_order=True).len()
        return table["label"], table["len"].to_numpy()
    if column.dtype.is_integer() and not str(column.dtype).endswith("128"):
        return count_integers(column.to_numpy())
    return None


def _parse_array(values: Any, weights: Any, missing: Hashable) -> Parsed:
    if is_instance(values, "pandas", "MultiIndex"):
        return _parse_records(values.to_frame(index=False), weights, missing)
    if type(values).__module__.startswith("pandas"):  # an Index or an extension array
        import pandas as pd

        return _parse_column(pd.Series(values), weights, missing)
    array = as_array(values)
    if array.ndim not in (1, 2):
        raise ValueError(f"observations must be a vector or a row each, not of shape {array.shape}")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.ndim == 1 and weights is None:
        if array.dtype.kind in "iu":
            return _one_way(*count_integers(array))
        if array.dtype.kind in "US" and array.itemsize:
            return _one_way(*count_fixed_width(array))
        if array.dtype.kind in "OT":
            return _parse_stream(array, None, missing)
    import pandas as pd

    array = array.astype(np.float32) if array.dtype == np.float16 else array
    if array.ndim == 2 or array.dtype.names:
        return _parse_records(pd.DataFrame(array), weights, missing)
    weights = weights.to_numpy() if _is_series(weights) else weights
    return _parse_column(pd.Series(array), weights, missing)


def _vetted(label: Any, position: int, missing: Hashable) -> Any:
    try:
        hash(label)
    except TypeError:
        raise TypeError(
            f"the observation {show(label)} {at_position(position)} cannot be a label, as it is "
            "not hashable; a record must be a tuple"
        ) from None
    if isinstance(label, tuple):
        if not any(map(is_missing, label)):
            return label
        return tuple(_vetted(part, position, missing) for part in label)
    if not is_missing(label):
        return label
    if missing is None:
        raise missing_value(at_position(position))
    return missing


def _count_objects(values: Iterable[Any], missing: Hashable) -> tuple[list[Hashable], IntArray]:
    return _core.count_objects(values, lambda label, position: _vetted(label, position, missing))


def _parse_stream(values: Iterable[Any], weights: Any, missing: Hashable) -> Parsed:
    if weights is None:
        return _one_way(*_count_objects(values, missing))
    if isinstance(weights, str) or not isinstance(weights, Iterable):
        raise TypeError(f"weights must be one count an observation, not {show(weights)}")
    totals: dict[Hashable, int] = {}
    ended = object()
    for position, (label, weight) in enumerate(zip_longest(values, weights, fillvalue=ended)):
        if label is ended or weight is ended:
            shorter = "observations" if label is ended else "weights"
            raise ValueError(f"the {shorter} end first, after {position:,}; each needs the other")
        if not (isinstance(weight, int | np.integer) and 0 <= weight <= LARGEST_COUNT):
            weight = checked_count(weight, f"at position {position} of the weights")
        label = label if type(label) is str else _vetted(label, position, missing)
        totals[label] = totals.get(label, 0) + int(weight)
    return parse_mapping(totals)
