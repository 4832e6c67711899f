"""Parquet files, whose column types say which columns are labels."""

from typing import Any

from ..checks import show, whole_counts
from ..levels import columns_of
from ..parsed import Parsed
from .layout import assign_roles, chosen_columns, parse_columns
from .options import Layout, Options

MAGIC = b"PAR1"


def parse_parquet(source: Any, options: Options) -> tuple[Parsed, Layout]:
    import pandas as pd

    try:
        # Nullable types, or integer labels beside a null would be rounded to floats.
        frame = pd.read_parquet(source, engine="pyarrow", dtype_backend="numpy_nullable")
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install pyarrow") from None
    except OSError as error:  # pyarrow's word for a damaged file
        raise ValueError(str(error)) from None
    # An unnamed index of integers only numbers the rows, as after a filter.
    index = frame.index
    levels = index.nlevels if any(index.names) or index.dtype.kind not in "iu" else 0
    columns = [pd.Series(index.get_level_values(i)) for i in range(levels)]
    columns += columns_of(frame.reset_index(drop=True))
    names = [column.name for column in columns]
    numeric = [i >= levels and column.dtype.kind in "iuf" for i, column in enumerate(columns)]
    roles = assign_roles(chosen_columns(names, len(names), options), numeric, names, options)
    headings = [names[j] for j in roles.numbers]

    def place(position: int) -> str:
        row, column = divmod(position, len(headings))
        return f"in row {row}, column {show(headings[column])}"

    numbers = pd.DataFrame({j: columns[j] for j in roles.numbers}).to_numpy()
    labels = [columns[j] for j in roles.labels]
    parsed = parse_columns(roles.layout, labels, whole_counts(numbers, place), headings, options)
    return parsed, roles.layout
