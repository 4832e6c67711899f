"""The interface that every distribution shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._pickling import HoldsClosures
from .._typing import FloatArray

# A float for scalar input to a scalar distribution, else an array.
Values: TypeAlias = Any
Size: TypeAlias = int | Sequence[int] | None
RandomState: TypeAlias = (
    "int | np.random.SeedSequence | np.random.Generator | np.random.RandomState | None"
)


def plain(values: ArrayLike) -> Values:
    """A float for one value with no axes, else an array."""
    array = np.asarray(values, dtype=float)
    return array if array.ndim else float(array)


def _apply(function: Callable[[FloatArray], ArrayLike], points: ArrayLike) -> Values:
    with np.errstate(all="ignore"):
        return plain(function(np.asarray(points, dtype=float)))


def equal_tails(confidence: ArrayLike) -> FloatArray:
    """The probability on each side of an interval."""
    level = np.asarray(confidence, dtype=float)
    if ((level < 0) | (level > 1)).any():
        raise ValueError(f"confidence must be between 0 and 1, not {level}")
    return np.asarray((1 - level) / 2)


class Distribution(HoldsClosures, ABC):
    """The law of a real quantity, or of each element of an array of them.

    The methods are those of a frozen `scipy.stats` distribution, with `mode` and `log_ppf`. They
    broadcast their argument against `shape`, and give NaN for a probability outside [0, 1].

    A subclass supplies `mean`, `std`, `mode`, `support`, `_logpdf`, `_log_tail` and `_quantile`.
    The last three get float arrays, and run with NumPy's floating-point warnings off.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the quantity: () for a scalar."""
        return ()

    @abstractmethod
    def mean(self) -> Values:
        """The mean: inf or NaN where it does not exist."""

    @abstractmethod
    def std(self) -> Values:
        """The standard deviation: inf or NaN where it does not exist."""

    @abstractmethod
    def mode(self) -> Values:
        """The highest point of the density on the quantity's own scale, which may be an edge."""

    @abstractmethod
    def support(self) -> tuple[Values, Values]:
        """The least and greatest possible values."""

    @abstractmethod
    def _logpdf(self, x: FloatArray) -> ArrayLike:
        """The log density."""

    @abstractmethod
    def _log_tail(self, x: FloatArray, upper: bool) -> ArrayLike:
        """Log of P(X > x) if `upper`, else of P(X <= x)."""

    @abstractmethod
    def _quantile(self, q: FloatArray, upper: bool) -> ArrayLike:
        """The point with probability q above it if `upper`, else below it."""

    def _log_quantile(self, q: FloatArray) -> ArrayLike:
        return np.log(self._quantile(q, False))

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> ArrayLike:
        # The floor keeps a uniform of exactly 0 from becoming an infinite draw.
        return self._quantile(np.maximum(rng.random(size), 2.0**-54), False)

    def var(self) -> Values:
        """The variance."""
        return _apply(np.square, self.std())

    def median(self) -> Values:
        """The median."""
        return self.ppf(0.5)

    def logpdf(self, x: ArrayLike) -> Values:
        """The log of the density at x."""
        return _apply(self._logpdf, x)

    def pdf(self, x: ArrayLike) -> Values:
        """The density at x."""
        return _apply(np.exp, self.logpdf(x))

    def logcdf(self, x: ArrayLike) -> Values:
        """The log of P(X <= x)."""
        return _apply(lambda x: self._log_tail(x, False), x)

    def logsf(self, x: ArrayLike) -> Values:
        """The log of P(X > x)."""
        return _apply(lambda x: self._log_tail(x, True), x)

    def cdf(self, x: ArrayLike) -> Values:
        """P(X <= x)."""
        return _apply(np.exp, self.logcdf(x))

    def sf(self, x: ArrayLike) -> Values:
        """P(X > x), accurate where 1 - cdf is not."""
        return _apply(np.exp, self.logsf(x))

    def ppf(self, q: ArrayLike) -> Values:
        """The point with probability q below it."""
        return _apply(lambda q: self._quantile(q, False), q)

    def isf(self, q: ArrayLike) -> Values:
        """The point with probability q above it."""
        return _apply(lambda q: self._quantile(q, True), q)

    def log_ppf(self, q: ArrayLike) -> Values:
        """The log of `ppf` for a positive quantity, right where `ppf` underflows to 0."""
        return _apply(self._log_quantile, q)

    def interval(self, confidence: ArrayLike = 0.95) -> tuple[Values, Values]:
        """The ends of the interval that holds `confidence` and leaves equal tails."""
        tail = equal_tails(confidence)
        with np.errstate(all="ignore"):
            lower, upper = self._interval(tail)
        return plain(lower), plain(upper)

    def _interval(self, tail: FloatArray) -> tuple[ArrayLike, ArrayLike]:
        return self._quantile(tail, False), self._quantile(tail, True)

    def rvs(self, size: Size = None, random_state: RandomState = None) -> Values:
        """Independent draws.

        Parameters
        ----------
        size : int or tuple of ints, optional
            The shape of the result, to which `shape` must broadcast. By default, `shape`.
        random_state : int, Generator or RandomState, optional
            The seed or source of random numbers.
        """
        full = self.shape if size is None else np.broadcast_shapes(size)
        trailing = zip(self.shape[::-1], full[::-1], strict=False)
        if len(full) < len(self.shape) or any(own not in (1, asked) for own, asked in trailing):
            raise ValueError(f"size {size} must end with the distribution's shape, {self.shape}")
        seed: Any = random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**32, size=4, dtype=np.uint32)
        with np.errstate(all="ignore"):
            return plain(self._draw(full, np.random.default_rng(seed)))

    def __repr__(self) -> str:
        name = type(self).__name__
        if self.shape:
            return f"<{name} of shape {self.shape}>"
        lower, upper = self.interval(0.95)
        digits = telling_digits(lower, upper)
        return (
            f"<{name}: mean {self.mean():.{digits}g}, sd {self.std():.3g}, "
            f"median {self.median():.{digits}g}, "
            f"95% in [{lower:.{digits}g}, {upper:.{digits}g}]>"
        )


def telling_digits(lower: float, upper: float) -> int:
    """Significant digits enough to tell the ends of an interval apart: at least 4."""
    if not 0 < upper - lower < np.inf:
        return 4
    return int(np.clip(np.log10(max(abs(lower), abs(upper)) / (upper - lower)) + 3, 4, 16))
