"""Posterior means for the rows of a matrix, a block of rows at a time, in threaded C++."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core import posterior as _native
from .._typing import FloatArray
from ..counts import RowTallies
from .hyperposterior import Hyperposterior
from .priors import ESTIMATED, HYPERPRIORS, Prior, check_estimate, preset_strength

# What the rows share: the posterior of their hyperparameters, one strength, or nothing.
Common: TypeAlias = Hyperposterior | float | None

# Fitted between two updates of the progress bar.
_ROWS_A_STEP = 4096


class RowMeans(NamedTuple):
    """One element a row. A seen cell's mean is (x + base)·per_count + per_cell."""

    n: FloatArray
    seen: FloatArray
    base: FloatArray
    unseen_mass: FloatArray
    per_count: FloatArray
    per_cell: FloatArray
    entropy: FloatArray


def pool(blocks: Iterable[RowTallies], m: float, prior: Prior) -> Common:
    """What the rows say together of the hyperparameters that they share."""
    # These grow in place, where concatenating would hold everything twice.
    buffers = array("q", [0]), array("q"), array("q")
    for block in blocks:
        ends = block.offsets[1:] + buffers[0][-1]
        for buffer, part in zip(buffers, (ends, block.distinct, block.multiplicities), strict=True):
            buffer.frombytes(part.tobytes())
    offsets, distinct, multiplicities = (np.asarray(buffer, np.int64) for buffer in buffers)
    arrays = offsets, distinct, multiplicities
    if prior.name in HYPERPRIORS:
        return Hyperposterior(arrays, m, prior.name)
    tallies = _native.Tallies(*arrays, m)
    if prior.name in ESTIMATED:
        estimate = _native.best_strength(tallies, prior.name == "posterior-mode")
        return check_estimate(prior, estimate, "these rows")
    mean_size = np.ceil(tallies.sizes()[0].mean(keepdims=True))
    return float(preset_strength(prior, m, mean_size)[0])


def row_means(
    blocks: Iterable[RowTallies],
    m: float,
    prior: Prior,
    common: Common,
    advance: Callable[[int], object] = int,
    tail: float | None = None,
) -> FloatArray:
    """The fields of `RowMeans`, stacked. `advance` hears of each few thousand rows done.

    Given a tail probability, the entropy's variance follows, and then the log odds of the ends of
    the unseen mass's interval: NaN where those take the row's full law.
    """
    fields = len(RowMeans._fields) + (0 if tail is None else 3)
    parts = [np.empty((fields, 0))]
    for block in blocks:
        for start, tallies in _steps(block, m):
            n, seen = tallies.sizes()
            found = _summarise(tallies, m, prior, common, start, tail)
            parts.append(np.vstack([n, seen, found.T[: fields - 2]]))
            advance(len(n))
    return np.hstack(parts)


def _steps(block: RowTallies, m: float) -> Iterator[tuple[int, _native.Tallies]]:
    for first in range(0, len(block.offsets) - 1, _ROWS_A_STEP):
        offsets = block.offsets[first : first + _ROWS_A_STEP + 1]
        entries = slice(offsets[0], offsets[-1])
        arrays = offsets - offsets[0], block.distinct[entries], block.multiplicities[entries]
        yield block.start + first, _native.Tallies(*arrays, m)


def _summarise(
    tallies: _native.Tallies, m: float, prior: Prior, common: Common, start: int, tail: float | None
) -> FloatArray:
    if isinstance(common, Hyperposterior):
        fine = common.coarse if tail is None else common.fine
        return _native.summarise_shared(tallies, common.coarse, fine, tail)
    if prior.name in HYPERPRIORS:
        return _native.summarise_separately(tallies, HYPERPRIORS.index(prior.name), tail)
    n = tallies.sizes()[0]
    if common is not None:
        strengths = np.full_like(n, common)
    elif prior.name in ESTIMATED:
        strengths = _native.best_strength_of_each(tallies, prior.name == "posterior-mode")
        for i in np.flatnonzero((strengths == 0) | (strengths == math.inf)):
            check_estimate(prior, strengths[i], f"row {start + i}")
    else:
        strengths = preset_strength(prior, m, n)
    return _native.summarise_fixed(tallies, strengths, tail)
