"""What every model returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import whole_number
from .._limits import require_memory
from .._typing import FloatArray, Seed
from ..distributions import Distribution, Summary, summarise
from ..distributions.base import Values, plain

Draws: TypeAlias = dict[str, NDArray[Any]]

_LISTED_ELEMENTS = 10


class ModelPosterior(ABC):
    """The posterior of a model: ``result[name]`` is the marginal Distribution of one quantity.

    A marginal is computed when it is first used.

    Attributes
    ----------
    prior : str
        The name of the prior.
    n : int
        The number of observations.
    quantities : tuple of str
        The names that iteration, `sample` and `summary` cover.
    derived : tuple of str
        Further names, available on request.
    """

    model: ClassVar[str]
    quantities: tuple[str, ...]
    derived: tuple[str, ...] = ()
    prior: str
    n: int

    @abstractmethod
    def _marginal(self, name: str) -> Distribution:
        """The law of one quantity."""

    @abstractmethod
    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        """Joint draws of at least the named quantities, with floating-point warnings off."""

    def _width(self, name: str) -> float:
        """How many numbers one draw of a quantity holds."""
        return 1

    @cached_property
    def _marginals(self) -> dict[str, Distribution]:
        return {}

    def _known(self, name: str) -> str:
        if name not in self:
            known = ", ".join(map(repr, self.quantities + self.derived))
            raise KeyError(f"{self.model} with the {self.prior} prior has {known}, not {name!r}")
        return name

    def __getitem__(self, name: str) -> Distribution:
        if self._known(name) not in self._marginals:
            with np.errstate(all="ignore"):
                self._marginals[name] = self._marginal(name)
        return self._marginals[name]

    def __contains__(self, name: object) -> bool:
        return name in self.quantities + self.derived

    def __iter__(self) -> Iterator[str]:
        return iter(self.quantities)

    def __len__(self) -> int:
        return len(self.quantities)

    def keys(self) -> tuple[str, ...]:
        """The names of the quantities."""
        return self.quantities

    def values(self) -> list[Distribution]:
        """The marginal of each quantity."""
        return [self[name] for name in self]

    def items(self) -> list[tuple[str, Distribution]]:
        """Each quantity's name and marginal."""
        return [(name, self[name]) for name in self]

    def sample(
        self,
        size: int | Sequence[int],
        rng: Seed = None,
        *,
        quantities: str | Iterable[str] | None = None,
    ) -> Draws:
        """Independent draws from the joint posterior.

        Parameters
        ----------
        size : int or tuple of ints
            The leading shape of each array. ArviZ expects ``(chains, draws)``.
        rng : int, SeedSequence or Generator, optional
            The seed or source of random numbers.
        quantities : str or iterable of str, optional
            The names to draw, which may include derived ones.

        Returns
        -------
        dict
            An array for each name. A vector's elements are on the last axis.
        """
        asked = self.quantities if quantities is None else quantities
        names = [self._known(name) for name in ([asked] if isinstance(asked, str) else asked)]
        shape = tuple(whole_number(extent, "size") for extent in np.ravel(size).tolist())
        count = math.prod(shape)
        require_memory(
            8 * max(count, 1) * sum(map(self._width, names)), f"{count} draws of {names}"
        )
        with np.errstate(all="ignore"):
            draws = self._draw(count, np.random.default_rng(rng), names)
        return {name: draws[name].reshape(shape + draws[name].shape[1:]) for name in names}

    def summary(self, confidence: float = 0.95) -> Summary:
        """A table of each quantity's mean, deviation, median and equal-tailed interval.

        Of a vector, the first ten elements are listed.
        """
        title = f"{self.model}, {self.prior} prior, n = {self.n:,}"
        laws: dict[str, Any] = dict(self.items())
        for name, law in laws.items():
            if law.shape and law.shape[0] > _LISTED_ELEMENTS:
                title += f"\n{name}: the first {_LISTED_ELEMENTS} of {law.shape[0]:,}"
                laws[name] = law[:_LISTED_ELEMENTS]
        return summarise(laws, confidence, title=title)

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the cached properties, which hold closures and are cheap to rebuild."""
        return {name: value for name, value in vars(self).items() if not self._is_cached(name)}

    @classmethod
    def _is_cached(cls, name: str) -> bool:
        return isinstance(getattr(cls, name, None), cached_property)

    def __repr__(self) -> str:
        return f"<{self.model} posterior, {self.prior} prior, n = {self.n:,}: {', '.join(self)}>"


def log_density_at(
    formula: Callable[..., FloatArray], *points: tuple[ArrayLike, float, float]
) -> Values:
    """A prior's formula at the points (value, lower, upper): -inf outside those open ranges."""
    values = np.broadcast_arrays(*(np.asarray(value, dtype=float) for value, _, _ in points))
    outside = np.zeros(values[0].shape, dtype=bool)
    for value, (_, lower, upper) in zip(values, points, strict=True):
        outside |= (value <= lower) | (value >= upper)
    with np.errstate(all="ignore"):
        return plain(np.where(outside, -np.inf, formula(*values)))
