"""The marginal likelihood (3) of a table."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import posterior as _native
from ..counts import as_counts
from .mixture import tallies_of


def log_marginal_likelihood(a: ArrayLike, counts: Any, m: float | None = None) -> Any:
    """The log probability of the counts under a symmetric Dirichlet(a) prior: the log of (3).

    Parameters
    ----------
    a
        Concentrations, of any shape. Unless 0 < a < inf, the result is NaN with NumPy's
        invalid-value warning.
    counts, m
        The table, as for `fit`. m must be finite.

    Notes
    -----
    The multinomial coefficient is included. No terms of size n log n cancel, so the error is
    about 1e-15 of the result plus 1e-14 for each seen cell.
    """
    table = as_counts(counts, m)
    if table.m == math.inf:
        raise ValueError("at m=inf any one table has probability 0, so (3) does not exist")
    shapes = np.asarray(a, dtype=np.float64)
    valid = (shapes > 0) & (shapes < math.inf)
    tallies = tallies_of(table)
    values = _native.log_marginal_likelihood(tallies, np.where(valid, shapes, 1.0))
    # 0 inside the domain; outside it, NaN with the warning that the other kernels give.
    flag = np.sqrt(np.where(valid, 0.0, np.where(np.isnan(shapes), np.nan, -1.0)))
    result = values.reshape(shapes.shape) + flag
    # A ufunc of `a` gives the result its labels, where it is a pandas or xarray object.
    return np.isnan(a) * 0.0 + result if hasattr(a, "__array_ufunc__") else result
