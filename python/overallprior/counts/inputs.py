"""The choice of parser for each kind of input."""

from collections.abc import Hashable, Iterator, Mapping, ValuesView
from typing import Any

import numpy as np

from .axis import Axis
from .checks import as_array, is_instance, show
from .frames import is_frame, parse_frame, parse_mapping, parse_series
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
    if is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    if is_frame(data):
        return parse_frame(data)
    if _is_dask(data):
        from .partitioned import parse_partitioned_counts

        return parse_partitioned_counts(data)
    array = as_array(list(data) if isinstance(data, Iterator | ValuesView) else data)
    if array.ndim == 0:
        raise TypeError(
            f"counts must be an array, a sparse matrix, a mapping, a series or a frame, not "
            f"{show(data)}" + "; to read a file, use read_counts" * _is_path(data)
        )
    if is_instance(data, "xarray", "DataArray"):
        axes = tuple(Axis(size, data.indexes.get(name), name) for name, size in data.sizes.items())
        return parse_array(array, axes, at_key(axes))
    return parse_array(array)


def _is_path(data: object) -> bool:
    return isinstance(data, str) or hasattr(data, "__fspath__")


def parse_labels(values: Any, weights: Any, missing: Hashable) -> Parsed:
    if _is_dask(values):
        from .partitioned import parse_partitioned_observations

        return parse_partitioned_observations(values, weights, missing)
    return parse_observations(values, weights, missing)
