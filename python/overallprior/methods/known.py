"""A term of the reference distance from posteriors known in closed form."""

from typing import Any

import numpy as np

from .._typing import FloatArray, IntArray
from .grids import NODES, Grid, weighted
from .inputs import Function, ImproperError, Named, describe
from .quantity import ONE
from .scales import Scale

_TAIL = 1e-15
_MOST_OUTCOMES = 100_000


def expected_divergence(
    reference: Function, candidate: Function, predictive: Any, *, nodes: int = NODES
) -> Function:
    """One quantity's term for `Distance`, from its two marginal posteriors.

    The model may have any number of other parameters, as they are already integrated out.

    Parameters
    ----------
    reference : function
        ``reference(x)``: the quantity's reference posterior, as a frozen continuous SciPy
        distribution whose support does not depend on x. It is called with an array.
    candidate : function
        ``candidate(x, *a)``: its posterior under a member of the family, likewise.
    predictive : frozen SciPy distribution
        The law of the scalar x under the reference prior, continuous or on the integers.
    nodes : int
        Quadrature nodes for each posterior.

    Returns
    -------
    function
        Of the family's parameters: the mean of KL(reference ‖ candidate) over x.
    """
    x, probability = _outcomes(predictive, nodes)
    low, high = np.ravel(reference(x).support()[0]), np.ravel(reference(x).support()[1])
    for at in np.flatnonzero(np.isnan(low))[:1]:
        raise ValueError(f"reference returned a distribution of NaN at x={x[at]:.6g}")
    if (low != low[0]).any() or (high != high[0]).any():
        raise ValueError("the support of reference(x) must not depend on x")
    scale = Scale("the quantity", float(low[0]), float(high[0]))
    first = Named("reference", lambda rows, theta: reference(x[rows]).logpdf(theta))
    second = Named("candidate", lambda rows, theta, *a: candidate(x[rows], *a).logpdf(theta))

    def density(rows: IntArray, theta: FloatArray) -> FloatArray:
        return first(theta.shape, rows, theta)

    def fault(function: Named, rows: IntArray, theta: FloatArray) -> ValueError:
        return function.fault(np.nan, describe(["x", "value"], [x[rows[0]], theta[0]]))

    grid = Grid.under(density, [scale], x.size, nodes)
    share = weighted(
        grid.log_masses(density, lambda *at: fault(first, *at), probability), probability
    )
    grid.check(share, "reference")
    used = share > 1e-20
    log_p = grid.gather(density(*grid.arguments))[used]

    def term(*a: float) -> float:
        member = second.given(a)
        log_q = grid.gather(member(grid.arguments[0].shape, *grid.arguments))
        if np.isnan(log_q).all():  # how SciPy answers for shapes outside their range
            raise ImproperError(f"{member.name} returned NaN: it is no proper distribution")
        for at in np.flatnonzero(np.isnan(log_q) & used)[:1]:
            raise fault(member, grid.arguments[0][at:], grid.points.values[0][at:])
        return max(float(share[used] @ (log_p - log_q[used])), 0.0)

    return term


def _outcomes(predictive: Any, nodes: int) -> tuple[FloatArray, FloatArray]:
    if not hasattr(predictive, "support"):
        raise TypeError(f"predictive must be a frozen SciPy distribution, not {predictive!r}")
    low, high = map(float, predictive.support())
    if not low <= high:
        raise ValueError("predictive returned NaN: it is no proper distribution")
    if not hasattr(predictive, "pdf"):
        if high - low > _MOST_OUTCOMES:
            low, high = predictive.ppf(_TAIL), predictive.isf(_TAIL)
        if not high - low <= _MOST_OUTCOMES:
            raise ValueError(f"predictive spreads over more than {_MOST_OUTCOMES:,} outcomes")
        x = np.arange(low, high + 1)
        probability = predictive.pmf(x)
    else:
        law = Named("predictive", predictive.logpdf)

        def density(rows: IntArray, x: FloatArray) -> FloatArray:
            return law(x.shape, x)

        grid = Grid.under(density, [Scale("x", low, high)], 1, nodes)
        logs = grid.log_masses(density, lambda _, x: law.fault(np.nan, f"x={x[0]:.6g}"), ONE)
        grid.check(weighted(logs, ONE), "predictive")
        x, probability = grid.values()[0][0], np.exp(logs[0])
    if not abs(probability.sum() - 1) < 1e-7:
        raise ValueError(f"predictive has total probability {probability.sum():.9g}")
    return x[probability > 1e-17], probability[probability > 1e-17]
