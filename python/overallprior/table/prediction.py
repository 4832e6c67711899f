"""What a further sample will hold."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import posterior as _native
from .._typing import FloatArray
from .hyperposterior import Hyperposterior
from .mixture import Mixture


def log_predictive(mixture: Mixture, new: Any) -> float:
    """The log probability of the counts `new`, multinomial coefficient included."""
    old, fresh = mixture.counts.align(new)
    if not len(fresh):
        return 0.0
    # Cells alike in both counts are summed once.
    order = np.lexsort((fresh, old))
    old, fresh = old[order], fresh[order]
    firsts = np.flatnonzero(np.diff(old, prepend=-1) | np.diff(fresh, prepend=-1))
    groups = old[firsts], fresh[firsts], np.diff(firsts, append=len(old))
    source = mixture.source
    if isinstance(source, Hyperposterior):
        return min(source.coarse.log_predictive(mixture.tallies, *groups), 0.0)
    return min(_native.fixed_log_predictive(mixture.tallies, source, *groups), 0.0)


def expected_new_cells(mixture: Mixture, size: int) -> float:
    """The expected number of cells, empty so far, that `size` more observations will fill."""
    if size == 0 or mixture.empty == 0:
        return 0.0
    parts = mixture.components
    seen, unseen = parts.seen_weight(mixture.counts), parts.unseen
    if len(parts.spread) == 1 or mixture.empty == 1:
        return float(parts.weight @ _filled(mixture.empty, unseen, seen, size))

    # The number of observations that land in empty cells is beta-binomial, and the number of cells
    # that they fill is a smooth function of it.
    expected = 0.0
    peaked = (unseen >= 20) | (seen == 0)
    for rule, group in ((_gauss_rule, peaked), (_graded_rule, ~peaked)):
        kept = group & (parts.weight > 1e-11)
        landed, chances = rule(unseen[kept, None], seen[kept, None], size)
        chances *= parts.weight[kept, None]
        rows, columns = np.nonzero(chances * landed > 1e-13 * (chances * landed).sum())
        filled = _filled(mixture.empty, parts.spread[:, kept][:, rows], 0.0, landed[rows, columns])
        expected += float(parts.spread_weight @ filled @ chances[rows, columns])
    return expected


def _log_miss(a: ArrayLike, b: ArrayLike, draws: ArrayLike) -> FloatArray:
    arguments = np.broadcast_arrays(a, b, draws)
    return _native.log_misses(*arguments).reshape(arguments[0].shape)


def _filled(cells: float, weight: FloatArray, rest: ArrayLike, draws: ArrayLike) -> FloatArray:
    """How many of the cells that share `weight`, against `rest`, the draws are expected to hit."""
    enough = np.minimum(cells, 1e30 * np.minimum(weight + 1, 1e275))  # more are as good as infinite
    each = weight / enough
    filled: FloatArray = -enough * np.expm1(_log_miss(each, (enough - 1) * each + rest, draws))
    return filled


def _graded_rule(a: FloatArray, b: FloatArray, n: int) -> tuple[FloatArray, FloatArray]:
    """Points and probabilities for beta-binomial(n, a, b) laws that are wide on a log scale.

    Near either end the points are the whole numbers. A smooth window hands the rest of the sum
    over to an integral, taken by the trapezoid rule in the logit.
    """
    from scipy.special import expit, ndtr, softmax

    def window(x: FloatArray, y: FloatArray) -> FloatArray:
        inside: FloatArray = ndtr((x - 9) / 1.2) * ndtr((y - 9) / 1.2)
        return inside

    if n <= 64:
        x = np.arange(n + 1.0)
        y, widths = n - x, np.ones(n + 1)
    else:
        step, ends = 0.12, np.arange(16.0)
        logits = np.arange(-math.log(n / 2), math.log(n / 2), step)
        inner = n * expit(logits), n * expit(-logits)
        x, y = np.r_[ends, inner[0], n - ends], np.r_[n - ends, inner[1], ends]
        at_ends = 1 - window(ends, n - ends)
        widths = np.r_[at_ends, window(*inner) * step * inner[0] * inner[1] / n, at_ends]
    log_pmf = _log_miss(1 - a, a, x) + _log_miss(np.maximum(b, 1e-9) - 1, y + 1, x)
    return np.broadcast_to(x, log_pmf.shape), softmax(log_pmf + np.log(widths), axis=1)


def _gauss_rule(a: FloatArray, b: FloatArray, n: int) -> tuple[FloatArray, FloatArray]:
    """Gauss nodes and weights for each beta-binomial(n, a, b), from the Hahn polynomials'
    recurrence (DLMF 18.22.2). For small n the rule is the law itself."""
    nodes = 12
    k = np.arange(1.0, min(nodes, n + 1))
    total = a + b
    rising = (k - 1 + total) / (2 * k - 1 + total) * (k + a) / (2 * k + total) * (n - k)
    rising = np.hstack([n * a / total, rising])
    falling = k * (k - 1 + total + n) / (2 * k - 1 + total) * (k - 1 + b) / (2 * k - 2 + total)
    steps = np.arange(len(k) + 1)
    jacobi = np.zeros((len(a), len(steps), len(steps)))
    jacobi[:, steps, steps] = rising + np.pad(falling, ((0, 0), (1, 0)))
    jacobi[:, steps[1:], steps[:-1]] = np.sqrt(rising[:, :-1] * falling)
    points, vectors = np.linalg.eigh(jacobi)
    points = np.clip(points, 0, n)
    return points.round() if n < nodes else points, vectors[:, 0] ** 2
