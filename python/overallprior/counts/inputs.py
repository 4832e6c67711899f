"""The choice of parser for each kind of input."""

from collections.abc import Hashable, ItemsView, Iterator, Mapping, ValuesView
from typing import Any

import numpy as np

from .axis import Axis
from .checks import CellCount, as_array, is_instance, show
from .frames import collected, is_frame, parse_frame, parse_mapping, parse_series
from .observations import parse_observations
from .parsed import Parsed, at_key, parse_array
from .sparse import is_sparse, parse_sparse


def _is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and not is_instance(data, "xarray", "DataArray")


def parse_counts(data: Any) -> Parsed:
    if type(data) is np.ndarray and data.ndim:
        return parse_array(data)
    if is_sparse(data):  # before Mapping: a DOK matrix is a dict
        return parse_sparse(data)
    if isinstance(data, Mapping):
        return parse_mapping(data)
    if is_instance(data, "pandas", "Series"):
        return parse_series(data)
    if is_frame(data := collected(data)):
        return parse_frame(data)
    if _is_dask(data):
        from .partitioned import parse_partitioned_counts

        return parse_partitioned_counts(data)
    if isinstance(data, Iterator | ValuesView | ItemsView):
        data = list(data)
    if _is_labelled_pairs(data):
        return parse_observations([label for label, _ in data], [x for _, x in data], None)
    array = as_array(data)
    if array.ndim == 0:
        raise TypeError(
            f"counts must be an array, a sparse matrix, a mapping, a series or a frame, not "
            f"{show(data)}" + "; to read a file, use read_counts" * _is_path(data)
        )
    if is_instance(data, "xarray", "DataArray"):
        axes = tuple(Axis(size, data.indexes.get(name), name) for name, size in data.sizes.items())
        return parse_array(array, axes, at_key(axes))
    return parse_array(array)


def _is_labelled_pairs(data: object) -> bool:
    """Whether it is like Counter.most_common(). Pairs of numbers are a matrix."""
    if not (isinstance(data, list) and data and isinstance(data[0], tuple)):
        return False
    return (
        all(
            isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str | bytes | tuple)
            for pair in data
        )
        and np.ndim(data[0][1]) == 0
    )


def _is_path(data: object) -> bool:
    return isinstance(data, str) or hasattr(data, "__fspath__")


def parse_labels(values: Any, weights: Any, missing: Hashable, m: CellCount) -> Parsed:
    if _is_dask(values):
        from .partitioned import parse_partitioned_observations

        return parse_partitioned_observations(values, weights, missing, crossed=m == "listed")
    return parse_observations(values, weights, missing)
