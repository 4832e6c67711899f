"""The posterior of one table's cell probabilities, as a mixture of Dirichlet laws."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core import posterior as _native
from .._typing import FloatArray
from .hyperposterior import Hyperposterior

if TYPE_CHECKING:
    from ..counts import Counts


class Components(NamedTuple):
    """The mixture's components, one array element each.

    The seen cells and the unseen total are Dirichlet, with the weights (x + base) + shift and
    `unseen`. The empty cells split that total by a symmetric Dirichlet whose weights sum to
    spread[j], with probability spread_weight[j]. Under the paper's priors base is 0 and the one
    spread equals `unseen`. Under heavy tails base is -1 and shift is 1 - d.
    """

    base: float
    weight: FloatArray
    shift: FloatArray
    unseen: FloatArray
    spread_weight: FloatArray
    spread: FloatArray

    def seen_weight(self, counts: "Counts") -> FloatArray:
        """The weight of all seen cells together."""
        return (counts.n + self.base * counts.seen) + counts.seen * self.shift


class Mixture:
    """A table with the posterior of its hyperparameters, or with a fixed strength."""

    def __init__(
        self,
        counts: "Counts",
        source: Hyperposterior | float,
        tallies: _native.Tallies | None = None,
    ) -> None:
        self.counts, self.source = counts, source
        self.tallies = tallies or tallies_of(counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (self.counts, self.source)

    @property
    def empty(self) -> float:
        """The number of empty cells."""
        return float(self.counts.m - self.counts.seen)

    @cached_property
    def native(self) -> _native.Mixture:
        source = self.source
        origin = source.coarse if isinstance(source, Hyperposterior) else source
        return _native.Mixture(self.tallies, origin)

    @cached_property
    def native_fine(self) -> _native.Mixture:
        """The same mixture by a finer rule, for a hyperprior."""
        assert isinstance(self.source, Hyperposterior)
        return _native.Mixture(self.tallies, self.source.fine)

    @cached_property
    def components(self) -> Components:
        """Few components, for the means of smooth functions."""
        *columns, spread = self.native.components()
        return Components._make([*columns, np.array(spread)])

    def draw_components(
        self, size: int, rng: "np.random.Generator"
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Independent draws of the shift s, the unseen weight u and the spread c."""
        source = self.source
        if isinstance(source, Hyperposterior):
            key = rng.integers(2**64, size=4, dtype=np.uint64).tolist()
            return source.fine.draw_components(self.tallies, size, key)
        fixed = self.components
        unseen = np.full(size, fixed.unseen[0])
        return np.full(size, fixed.shift[0]), unseen, unseen


def tallies_of(counts: "Counts") -> _native.Tallies:
    return _native.Tallies(counts.distinct, counts.multiplicities, float(counts.m))
