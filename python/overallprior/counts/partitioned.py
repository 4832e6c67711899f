"""Dask collections, reduced on the workers: only frequencies of frequencies reach the client."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from itertools import accumulate, product
from typing import Any

import numpy as np

from .checks import as_array, check_counts, is_instance, show, whole_counts
from .frames import may_number_rows, repeated_row_numbers
from .frequencies import parse_frequencies
from .levels import KEEP, columns_of, factorize, index_columns, is_categorical
from .parsed import Parsed, Summary, parse_array
from .sparse import is_sparse, parse_sparse

_FAN_IN = 16


def parse_partitioned_counts(data: Any) -> Parsed:
    """Reduce an array of counts, or a series of them whose index holds the labels."""
    from dask.delayed import delayed

    if is_instance(data, "dask.dataframe", "Series"):
        frame = data.map_partitions(_long_form, meta=_long_form(data._meta))
        parsed = _parse_records(frame, "count", None if is_categorical(data._meta.index) else KEEP)
        if may_number_rows(data._meta.index) and parsed.listed < len(data):  # as after read_csv
            raise repeated_row_numbers()
        return parsed
    if not is_instance(data, "dask.array", "Array") or data.ndim == 0:
        raise TypeError(
            f"Dask counts must be an array or a series, not {type(data).__name__}; "
            "to count records, use Counts.from_observations"
        )
    corners = product(*(accumulate(sizes[:-1], initial=0) for sizes in data.chunks))
    blocks = data.to_delayed().reshape(-1)
    parts = [delayed(_reduce_block)(*pair) for pair in zip(blocks, corners, strict=True)]
    summary, size = _total(parts)
    return Parsed(summary, None, size, size, True)


def parse_partitioned_observations(
    values: Any, weights: Any, missing: Hashable, crossed: bool
) -> Parsed:
    """Reduce labels or records. Equal ones meet on one worker, by a shuffle of their counts.

    Each column's levels take a further shuffle, so they are counted only if `crossed`.
    """
    import dask.dataframe as dd

    if is_instance(values, "dask.bag", "Bag"):
        values = values.map(lambda label: (label,)).to_dataframe({"label": object})
    elif is_instance(values, "dask.array", "Array"):
        values = dd.from_dask_array(values)
    if not isinstance(values, dd.Series | dd.DataFrame):
        raise TypeError(f"Dask observations cannot be a {type(values).__name__}")
    frame = values.to_frame() if isinstance(values, dd.Series) else values
    if isinstance(weights, dd.Series):
        frame, weights = frame.assign(_weights=weights), "_weights"
    if weights is not None and not (isinstance(weights, Hashable) and weights in frame.columns):
        raise ValueError(f"weights must be a column or a Dask series, not {show(weights)}")
    return _parse_records(frame, weights, missing, crossed)


def _parse_records(
    frame: Any, weights: Hashable, missing: Hashable, crossed: bool = False
) -> Parsed:
    from dask.dataframe.utils import UNKNOWN_CATEGORIES
    from dask.delayed import delayed

    labels = [
        column for column in columns_of(frame._meta) if weights is None or column.name != weights
    ]
    declared = [
        is_categorical(column) and UNKNOWN_CATEGORIES not in getattr(column.dtype, "categories", ())
        for column in labels
    ]
    keys = [f"level{i}" for i in range(len(labels))]
    meta = _count_partition(frame._meta, weights, missing)
    counted = frame.map_partitions(
        _count_partition, weights, missing, meta=meta, enforce_metadata=False
    )
    # The task shuffle needs neither shared disk nor pyarrow types for the labels.
    met = counted.shuffle(keys, ignore_index=True, shuffle_method="tasks")
    summary, listed = _total([delayed(_reduce_labels)(part, keys) for part in met.to_delayed()])
    # A label for what is missing may add a level.
    complete = all(declared) and missing is None
    if not (complete or crossed):
        return Parsed(summary, None, listed, listed, False)
    cross = 1
    for key, column, known in zip(keys, labels, declared, strict=True):
        levels = factorize(column)[0].size if known else counted[key].nunique().compute()
        cross *= int(levels) + (missing is not None and bool(counted[key].isna().any().compute()))
    return Parsed(summary, None, cross if complete else listed, cross, complete)


def _long_form(series: Any) -> Any:
    import pandas as pd

    levels = {f"level{i}": column for i, column in enumerate(index_columns(series.index))}
    counts = whole_counts(series.to_numpy(), lambda position: f"of {show(series.index[position])}")
    return pd.DataFrame({**levels, "count": counts})


def _count_partition(frame: Any, weights: Hashable, missing: Hashable) -> Any:
    """Return a partition's distinct records and their counts."""
    import pandas as pd

    counts = np.ones(len(frame), np.int64)
    if weights is not None:
        place = f"column {show(weights)}"
        counts = whole_counts(
            frame[weights].to_numpy(), lambda i: f"in row {show(frame.index[i])}, {place}"
        )
        frame = frame.drop(columns=[weights])
    levels = {}
    for i, column in enumerate(columns_of(frame)):
        if missing is None and column.hasnans:
            factorize(column)  # raises, naming the place
        elif missing is not None and not (
            isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub"
        ):
            # Labels are not kept, so NaN can stand for `missing`: all partitions keep one type.
            column = column.mask(column.isin([missing]))
        levels[f"level{i}"] = column.array
    table = pd.DataFrame({**levels, "count": counts})
    return _summed(table, list(levels)).reset_index()


def _summed(table: Any, keys: list[str]) -> Any:
    return table.groupby(keys, sort=False, dropna=False, observed=True)["count"].sum()


# A part is the frequencies of some cells, and the number of those cells.
_Part = tuple[Counter[int], int]


def _reduce_block(block: Any, corner: tuple[float, ...]) -> _Part:
    try:
        return _part(parse_sparse(block) if is_sparse(block) else parse_array(as_array(block)))
    except (TypeError, ValueError) as error:
        raise type(error)(f"{error}, in the block that starts at index {show(corner)}") from None


def _reduce_labels(table: Any, keys: list[str]) -> _Part:
    check_counts(table["count"].to_numpy(), lambda _: "from another partition")
    return _part(parse_array(_summed(table, keys).to_numpy()))


def _part(parsed: Parsed) -> _Part:
    distinct, multiplicities = (array.tolist() for array in parsed.summary[:2])
    return Counter(dict(zip(distinct, multiplicities, strict=True))), parsed.listed


def _merge(*parts: _Part) -> _Part:
    frequencies: Counter[int] = Counter()
    for part, _ in parts:
        frequencies.update(part)
    return frequencies, sum(cells for _, cells in parts)


def _total(parts: list[Any]) -> tuple[Summary, int]:
    from dask.delayed import delayed

    while len(parts) > 1:
        parts = [delayed(_merge)(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    frequencies, cells = parts[0].compute()
    return parse_frequencies(frequencies).summary, cells
