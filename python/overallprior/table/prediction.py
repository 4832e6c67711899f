"""What a further sample will hold."""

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
    empty = mixture.empty if mixture.empty <= 1e300 else 1e200  # as good as infinite
    seen = parts.seen_weight(mixture.counts)
    if len(parts.spread) == 1 or empty == 1:
        each = parts.unseen / empty
        return float(empty * (parts.weight @ _hit(each, seen + (empty - 1) * each, size)))

    # The number of observations that land in empty cells is beta-binomial, and the number of cells
    # that they fill is a smooth function of it, the more so the larger the unseen weight.
    empty = min(empty, 1e200)
    expected = 0.0
    for nodes, group in ((8, parts.unseen >= 50), (32, parts.unseen < 50)):
        kept = group & (parts.weight > 1e-11)
        landed, chances = _beta_binomial_rule(parts.unseen[kept], seen[kept], size, nodes)
        each = parts.spread[:, kept, None] / empty
        filled = (chances * _hit(each, (empty - 1) * each, landed)).sum(axis=-1)
        expected += empty * (parts.spread_weight @ filled @ parts.weight[kept])
    return float(expected)


def _hit(a: ArrayLike, b: ArrayLike, draws: ArrayLike) -> FloatArray:
    """The chance that a cell of weight a, against b, is hit."""
    arguments = np.broadcast_arrays(a, b, draws)
    return _native.hit_probabilities(*arguments).reshape(arguments[0].shape)


def _beta_binomial_rule(
    a: FloatArray, b: FloatArray, n: int, nodes: int
) -> tuple[FloatArray, FloatArray]:
    """Gauss nodes and weights for each beta-binomial(n, a, b), from the Hahn polynomials'
    recurrence (DLMF 18.22.2). With n below `nodes` the rule is the law itself."""
    k = np.arange(1.0, min(nodes, n + 1))
    a, b = a[:, None], b[:, None]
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
