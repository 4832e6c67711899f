"""The numerical kernels: divergences, one cell's law, Fisher information, reference distance.

All but `tails` are NumPy ufuncs of float64. They broadcast, accept ``out=`` and the other ufunc
options, and keep pandas, xarray and Dask types. Outside its domain a kernel gives NaN and NumPy's
invalid-value warning. Throughout, `m` is a whole number of cells from 2 up, `n` a whole sample
size from 0 to 2**53, and `a` the positive parameter of the symmetric Dirichlet prior, with
``m * a`` finite.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ._core import kernels as _kernels
from ._limits import require_memory
from ._typing import FloatArray

_Declaration = TypeVar("_Declaration", bound=Callable[..., Any])


def _ufunc(declaration: _Declaration) -> _Declaration:
    """Replace a declaration by the C++ ufunc of its name, with its parameters and docstring."""
    code = declaration.__code__
    parameters = code.co_varnames[: code.co_argcount]
    ufunc = _kernels.ufunc(declaration.__name__, inspect.getdoc(declaration) or "", parameters)
    with contextlib.suppress(AttributeError):  # Ufuncs take attributes from NumPy 2.2 on.
        ufunc.__module__ = __name__
        vars(ufunc)["__signature__"] = inspect.signature(declaration)
    return cast(_Declaration, ufunc)


@_ufunc
def beta_kl(a: ArrayLike, b: ArrayLike, a0: ArrayLike, b0: ArrayLike, **options: Any) -> Any:
    """The Kullback-Leibler divergence KL(Beta(a, b) || Beta(a0, b0)).

    Parameters
    ----------
    a, b : array_like
        Positive shapes of the law that the expectation is taken under.
    a0, b0 : array_like
        Positive shapes of the other law.

    Returns
    -------
    float or ndarray
        In nats, never negative, and within a relative 1e-12 however close the laws are.
    """


@_ufunc
def gamma_kl(
    shape: ArrayLike, rate: ArrayLike, shape0: ArrayLike, rate0: ArrayLike, **options: Any
) -> Any:
    """The Kullback-Leibler divergence KL(Gamma(shape, rate) || Gamma(shape0, rate0)).

    Parameters
    ----------
    shape, rate : array_like
        Positive parameters of the law that the expectation is taken under. Its mean is shape/rate.
    shape0, rate0 : array_like
        Positive parameters of the other law.

    Returns
    -------
    float or ndarray
        In nats, never negative, and within a relative 1e-12 however close the laws are.
    """


@_ufunc
def dirichlet_kl(alpha: ArrayLike, alpha0: ArrayLike, **options: Any) -> Any:
    """The Kullback-Leibler divergence KL(Dirichlet(alpha) || Dirichlet(alpha0)).

    Parameters
    ----------
    alpha, alpha0 : array_like, shape (..., k)
        Positive parameters along the last axis, or along ``axis=``. The other axes broadcast.

    Returns
    -------
    float or ndarray, shape (...)
        In nats, never negative, and within a relative 1e-12 however close the laws are.
    """


@_ufunc
def cell_logpmf(x: ArrayLike, a: ArrayLike, m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The log-probability that a given cell holds the count x, before the data are seen.

    The count is beta-binomial, with n trials and shapes a and (m - 1)a.

    Parameters
    ----------
    x : array_like
        Whole numbers.
    a, m, n : array_like
        The concentration, the number of cells and the sample size.

    Returns
    -------
    float or ndarray
        Within 1e-12 of max(1, abs(value)); -inf for x below 0 or above n.
    """


@_ufunc
def tail(j: ArrayLike, a: ArrayLike, m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The probability Q(j) that a given cell's count exceeds j, at a cost logarithmic in n.

    Parameters
    ----------
    j : array_like
        Whole numbers.
    a, m, n : array_like
        The concentration, the number of cells and the sample size.

    Returns
    -------
    float or ndarray
        Within a relative 1e-12 above underflow; 1 for j below 0, and 0 from n on.

    See Also
    --------
    log_tail, tails
    """


@_ufunc
def log_tail(j: ArrayLike, a: ArrayLike, m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The logarithm of `tail`, which stays finite where that underflows.

    Parameters
    ----------
    j : array_like
        Whole numbers.
    a, m, n : array_like
        The concentration, the number of cells and the sample size.

    Returns
    -------
    float or ndarray
        Within 1e-12 of max(1, abs(value)).
    """


def tails(a: float, m: float, n: float) -> FloatArray:
    """All the tails Q(0), ..., Q(n - 1) of one cell's count.

    Parameters
    ----------
    a, m, n : number
        The concentration, the number of cells and the sample size.

    Returns
    -------
    ndarray, shape (n,)
        Never rising, and within a relative 1e-12 above underflow. All NaN if a or m is outside
        the domain.

    Raises
    ------
    ValueError
        If n is not a whole number from 0 up, or the result would not fit in memory.
    """
    for name, value in (("a", a), ("m", m), ("n", n)):
        if np.ndim(value) or isinstance(value, str | bytes):
            raise TypeError(f"{name} must be one number, not {value!r}; tail() takes arrays")
    if not (0 <= n < np.inf and n % 1 == 0):
        raise ValueError(f"n must be a whole number from 0 up, not {n!r}")
    require_memory(8 * int(n), f"all {int(n):,} tails (tail() gives chosen ones)")
    out = np.empty(int(n))
    if not _kernels.fill_tails(float(a), float(m), out):
        out.fill(tail(0, a, m, n))
    return out


@_ufunc
def beta_binomial_logpmf(
    x: ArrayLike, a: ArrayLike, b: ArrayLike, n: ArrayLike, **options: Any
) -> Any:
    """log P(X = x) for a beta-binomial X with any shapes.

    Parameters
    ----------
    x : array_like
        Whole numbers.
    a, b, n : array_like
        The positive shapes and the number of trials.

    Returns
    -------
    float or ndarray
        Within 1e-12 of max(1, abs(value)); -inf for x below 0 or above n.
    """


@_ufunc
def beta_binomial_log_tail(
    j: ArrayLike, a: ArrayLike, b: ArrayLike, n: ArrayLike, **options: Any
) -> Any:
    """log P(X > j) for a beta-binomial X with any shapes, at a cost logarithmic in n.

    For log P(X <= j), call it with (n - j - 1, b, a, n).

    Parameters
    ----------
    j : array_like
        Whole numbers.
    a, b, n : array_like
        The positive shapes and the number of trials.

    Returns
    -------
    float or ndarray
        Within 1e-12 of max(1, abs(value)).
    """


@_ufunc
def fisher_information(a: ArrayLike, m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The Fisher information I(a) of a table about a, at a cost logarithmic in n.

    Its square root is the reference prior, (22) in Berger, Bernardo and Sun (2015).

    Parameters
    ----------
    a, m, n : array_like
        The concentration, the number of cells and the sample size.

    Returns
    -------
    float or ndarray
        Within a relative 1e-12; 0 for n below 2. It grows like m**2, and is inf where it overflows.

    See Also
    --------
    log_fisher_information
    """


@_ufunc
def log_fisher_information(a: ArrayLike, m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The logarithm of `fisher_information`, which neither overflows nor underflows.

    Parameters
    ----------
    a, m, n : array_like
        The concentration, the number of cells and the sample size.

    Returns
    -------
    float or ndarray
        Within 1e-12 of max(1, abs(value)); -inf for n below 2.
    """


@_ufunc
def reference_distance(a: ArrayLike, m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The expected loss d(a | m, n) from using Dirichlet(a, ..., a) for one cell's probability.

    The loss is the divergence from that cell's own reference posterior, as in section 3.2 of
    Berger, Bernardo and Sun (2015). The cost is logarithmic in n.

    Parameters
    ----------
    a, m, n : array_like
        The concentration, the number of cells and the sample size.

    Returns
    -------
    float or ndarray
        In nats, within a relative 1e-12.
    """


@_ufunc
def optimal_concentration(m: ArrayLike, n: ArrayLike, **options: Any) -> Any:
    """The concentration a* that minimises `reference_distance`, at a cost logarithmic in n.

    Parameters
    ----------
    m, n : array_like
        The number of cells and the sample size.

    Returns
    -------
    float or ndarray
        Within a relative 1e-12. It is 1/2 for two cells, and near 0.77/m for many.
    """
