"""The data that a reference prior predicts."""

from functools import partial

import numpy as np

from .._typing import FloatArray, IntArray
from .grids import Grid, log_sum, weighted
from .inputs import TUPLE_IS_A_RANGE, Bounds, Named
from .quantity import TruncatedPrior, blame, evaluate, in_order
from .scales import Scale

_BLOCK = 32  # outcomes integrated at once
_NEGLIGIBLE = 1e-17


def predictive(
    sampling: Named, outcomes: Bounds | FloatArray, truncated: TruncatedPrior, nodes: int
) -> tuple[FloatArray, FloatArray]:
    """The outcomes that matter, or nodes for continuous ones, and their probabilities."""
    names, scales, prior = truncated.names, list(truncated.grid.scales), truncated.prior
    what = f"the joint law of x and the parameters under {prior.name}"

    def joint(x: FloatArray, *values: FloatArray) -> FloatArray:
        theta = in_order(names, scales, values)
        return evaluate(sampling, x, *theta) + evaluate(prior, *theta)

    def density(x: FloatArray, rows: IntArray, *values: FloatArray) -> FloatArray:
        return joint(x[..., rows], *values)

    def fault(x: FloatArray, rows: IntArray, *values: FloatArray) -> ValueError:
        at = [x[..., rows], *in_order(names, scales, values)]
        return blame(["x", *names], at, (sampling, evaluate(sampling, *at)[0]))

    line = None
    if isinstance(outcomes, tuple):
        everything = [Scale("x", *outcomes), *scales]
        line = Grid.under(lambda _, *at: joint(*at), everything, 1, [4 * nodes])
        x, log_cells = line.values()[0][0], line.log_measure[0]
    else:
        x, log_cells = outcomes, np.zeros(outcomes.shape[-1])

    # The edge of a compact set cuts the outer parameter's density off far from its centre.
    sizes = [2 * nodes, nodes] if len(scales) == 2 else [4 * nodes]
    probability = np.empty(log_cells.size)
    for start in range(0, probability.size, _BLOCK):
        part = slice(start, start + _BLOCK)
        some, count = x[..., part], log_cells[part].size
        grid = Grid.under(partial(density, some), scales, count, sizes)
        with np.errstate(all="ignore"):
            logs = grid.gather(density(some, *grid.arguments)) + grid.log_measure
            log_mass = log_sum(np.where(logs < np.inf, logs, -np.inf).reshape(count, -1))
            probability[part] = np.exp(log_mass + log_cells[part] - truncated.log_total)
        importance = np.minimum(probability[part], 1.0)
        if line is None:  # a listed outcome at which every node is NaN must not pass as impossible
            importance = np.maximum(importance, 1e-300)
        logs = grid.screen(logs, partial(fault, some), importance)
        if importance.sum() > _NEGLIGIBLE:
            grid.check(weighted(logs, importance), what)

    total = probability.sum()
    if line is not None:
        if total == 0:
            error = fault(
                x, np.zeros(1, np.int64), *(v.ravel()[:1] for v in truncated.grid.values())
            )
            raise ValueError(f"no x has any density ({TUPLE_IS_A_RANGE}); {error}")
        line.check(probability[None] / total, what)
    if not abs(total - 1) < 1e-7:
        raise ValueError(
            f"the outcomes have total probability {total:.9g} under {prior.name}. They must all "
            f"be there, once each, and {sampling.name} must keep its constants and not be NaN; "
            "a small gap can also mean too few nodes"
        )
    used = probability > _NEGLIGIBLE
    return x[..., used], probability[used] / total
