"""The posterior that a family gives at one g."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._arguments import whole_number
from .._limits import require_memory
from .._pickling import HoldsClosures
from .._typing import FloatArray, Seed
from ..distributions import ClosedForm, Distribution, Quadrature
from .special import log_normal, log_sum

Draws = dict[str, FloatArray]


class Vector(HoldsClosures):
    """A vector of unknowns: ``vector[i]`` is the `Distribution` of one, made when asked for."""

    def __init__(
        self,
        size: int,
        mean: Callable[[], FloatArray],
        element: Callable[[int], Distribution],
        labelled: Callable[[Any], Distribution] | None = None,
    ) -> None:
        self.size, self._mean, self._element, self._labelled = size, mean, element, labelled

    def mean(self) -> FloatArray:
        """The mean of each element."""
        return self._mean()

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Distribution:
        if self._labelled and not hasattr(index, "__index__"):
            return self._labelled(index)
        if not -self.size <= operator.index(index) < self.size:
            raise IndexError(f"index {index} is outside a vector of {self.size}")
        return self._element(operator.index(index) % self.size)

    def __repr__(self) -> str:
        return f"<Vector of {self.size}>"


class Posterior(HoldsClosures, Mapping[str, Any]):
    """The `Distribution` or `Vector` of each parameter, by name, and joint draws."""

    def __init__(self, draw: Callable[[int, np.random.Generator], Draws], /, **laws: Any) -> None:
        self._draw, self._laws = draw, laws

    def sample(self, size: int, rng: Seed = None) -> Draws:
        """Independent joint draws: an array for each parameter, with `size` rows."""
        size = whole_number(size, "size")
        width = sum(getattr(law, "size", 1) for law in self._laws.values())
        require_memory(24 * size * width, f"{size:,} draws")
        return self._draw(size, np.random.default_rng(rng))

    def __getitem__(self, name: str) -> Any:
        if name not in self._laws:
            raise KeyError(f"{name!r} is not among the parameters: {', '.join(self._laws)}")
        return self._laws[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._laws)

    def __len__(self) -> int:
        return len(self._laws)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {law!r}" for name, law in self._laws.items())


def single(name: str, law: Distribution) -> Posterior:
    return Posterior(lambda size, rng: {name: law.rvs(size, rng)}, **{name: law})


def normal_mixture(logs: FloatArray, means: FloatArray, variances: FloatArray) -> Distribution:
    """Normal laws mixed with weights exp(logs), which sum to 1."""
    weights, top = np.exp(logs), np.argmax(logs)
    return Quadrature(
        lambda v: log_sum(logs + log_normal(v[:, None] - means, 1 / variances), 1),
        centre=means[top],
        scale=math.sqrt(variances[top]),
        breaks=means[weights > 1e-30][[0, -1]],
        mean=float(weights @ means),
    )


def gamma_law(shape: float, rate: float) -> Distribution:
    from scipy import stats

    return ClosedForm(stats.gamma(shape, scale=1 / rate), max(shape - 1, 0) / rate)


def student_law(freedom: float, centre: float, scale: float) -> Distribution:
    """Student's t, which is normal for infinite `freedom`."""
    from scipy import stats

    frozen = stats.norm(centre, scale) if freedom == math.inf else stats.t(freedom, centre, scale)
    return ClosedForm(frozen, centre, mean=centre if freedom > 1 else math.nan)
