"""From a column of labels to an axis and each entry's position on it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._typing import IntArray
from .axis import Axis
from .cells import Cells, summed_cells
from .checks import is_instance, show
from .strings import factorize_arrow, has_arrow_strings

# As `missing`, keeps NaN as a label: where its count was given, it was listed on purpose.
KEEP = float("nan")


def missing_value(where: str) -> ValueError:
    return ValueError(
        f"the observation {where} is missing; drop such values, or pass missing= with a label "
        "under which to count them"
    )


def is_categorical(column: Any) -> bool:
    """Whether a pandas or Polars column's type says what its levels are."""
    if is_instance(column, "polars", "Series"):
        return column.dtype.base_type().__name__ in ("Enum", "Categorical", "Boolean")
    return bool(column.dtype.name == "category" or column.dtype.kind == "b")


def factorize(column: Any, missing: Hashable = None) -> tuple[Axis, NDArray[Any]]:
    """Return the axis of a pandas or Polars series, in sorted or declared order, and its codes."""
    polars = is_instance(column, "polars", "Series")
    levels, codes = _polars_levels(column) if polars else _pandas_levels(column)
    name = None if polars and column.name == "" else column.name
    if codes.size and codes.min() < 0:
        if missing is None:
            position = int(np.argmin(codes))
            row = position if polars else column.index[position]
            raise missing_value(
                f"in row {show(row)}" + f", column {show(name)}" * (name is not None)
            )
        levels = list(levels)
        if missing not in levels:
            levels.append(missing)
        codes = np.where(codes < 0, levels.index(missing), codes.astype(np.int64))
    return Axis(len(levels), levels, name, is_categorical(column)), codes


def _pandas_levels(column: Any) -> tuple[Any, NDArray[Any]]:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.categories, column.array.codes
    if column.dtype.kind == "b":
        return [False, True], column.astype("Int8").to_numpy(np.int8, na_value=-1)
    if has_arrow_strings(column):
        return factorize_arrow(column)
    try:
        codes, levels = pd.factorize(column, sort=True)
    except TypeError:  # labels that have no order among themselves
        codes, levels = pd.factorize(column)
    return levels.to_flat_index().infer_objects(), codes


def _polars_levels(column: Any) -> tuple[Any, NDArray[Any]]:
    import polars as pl

    levels: Any
    if column.dtype == pl.Boolean:
        levels, codes = [False, True], column
    elif column.dtype == pl.Enum:
        levels, codes = column.dtype.categories, column.to_physical()
    elif column.dtype in (pl.String, pl.Categorical):
        # The whole process shares a Categorical's categories: only those present are its own.
        text = column.cast(pl.String)
        levels = text.drop_nulls().unique().sort()
        codes = text.cast(pl.Enum(levels)).to_physical()
    else:
        present = column.fill_nan(None) if column.dtype.is_float() else column
        levels, codes = present.drop_nulls().unique().sort(), present.rank("dense") - 1
    return levels, codes.cast(pl.Int64).fill_null(-1).to_numpy()


def columns_of(frame: Any) -> list[Any]:
    if is_instance(frame, "polars", "DataFrame"):
        return list(frame.get_columns())
    return [column for _, column in frame.items()]


def record_cells(columns: Sequence[Any], weights: IntArray | None, missing: Hashable) -> Cells:
    """Return the table with an axis for each column."""
    if not columns:
        raise ValueError("records need at least one column of labels")
    axes, codes = zip(*(factorize(column, missing) for column in columns), strict=True)
    return summed_cells(axes, codes, weights)


def index_columns(index: Any) -> list[Any]:
    """Return each level of a pandas Index as a series."""
    import pandas as pd

    return [pd.Series(index.get_level_values(i)) for i in range(index.nlevels)]
