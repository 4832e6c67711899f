"""Shifted beta-binomial laws, on the compiled tail kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import kernels
from .._typing import FloatArray, IntArray
from ..distributions import Distribution
from ..distributions.base import Values, plain

# The kernels' error, by which a probability that equals q exactly might seem to fall short of it.
_TIE = 1e-12


class BetaBinomial(Distribution):
    """The law of seen + BetaBinomial(trials, a, b), for each element of an array.

    It is discrete: `pdf` is `pmf`, and `ppf(q)` is the least total with `cdf` of at least q.
    Elements share laws: `index` gives each one's place in `seen`, `a` and `b`. A shape may be 0.
    """

    def __init__(
        self, seen: ArrayLike, a: FloatArray, b: FloatArray, trials: ArrayLike, index: IntArray
    ) -> None:
        certain = (a == 0) | (b == 0)
        self._seen = np.add(seen, np.where(b == 0, trials, 0), dtype=float)
        self._trials = np.where(certain, 0.0, trials)
        self._a, self._b = np.where(certain, 1.0, a), np.where(certain, 1.0, b)
        self._index = np.asarray(index)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._index.shape

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, index: Any) -> "BetaBinomial":
        return BetaBinomial(self._seen, self._a, self._b, self._trials, self._index[index])

    def mean(self) -> Values:
        return plain((self._seen + self._trials * (self._a / (self._a + self._b)))[self._index])

    def std(self) -> Values:
        total = self._a + self._b
        inflation = self._trials * (total + self._trials) / (total + 1)
        return plain((np.sqrt(inflation * self._b) * np.sqrt(self._a) / total)[self._index])

    def mode(self) -> Values:
        a, b, trials = self._a, self._b, self._trials
        # The probabilities rise while k + 1 <= (trials + 1) (a - 1) / (a + b - 2).
        with np.errstate(all="ignore"):
            inner = np.floor((trials + 1) * (a - 1) / (a + b - 2))
        mode = np.where((a > 1) & (b > 1), np.minimum(inner, trials), np.where(a > b, trials, 0))
        return plain((self._seen + mode)[self._index])

    def support(self) -> tuple[Values, Values]:
        return plain(self._seen[self._index]), plain((self._seen + self._trials)[self._index])

    def logpmf(self, x: ArrayLike) -> Values:
        """The log of P(X = x)."""
        return self.logpdf(x)

    def pmf(self, x: ArrayLike) -> Values:
        """P(X = x)."""
        return self.pdf(x)

    def _each(self, answer: Callable[..., FloatArray], x: FloatArray) -> FloatArray:
        """answer(x, seen, a, b, trials), computed once for each law where elements share x."""
        laws = (self._seen, self._a, self._b, self._trials)
        shape = np.broadcast_shapes(x.shape, self.shape)
        if x.size * len(self._a) >= np.prod(shape):
            result = answer(*np.broadcast_arrays(x, *(values[self._index] for values in laws)))
        else:
            table = answer(*np.broadcast_arrays(x.reshape(-1, 1), *laws))
            result = table[np.arange(x.size).reshape(x.shape), self._index]
        return np.where(np.isnan(x), np.nan, result)

    def _logpdf(self, x: FloatArray) -> FloatArray:
        def answer(x: FloatArray, seen: FloatArray, *law: FloatArray) -> FloatArray:
            whole = np.where(x % 1 == 0, np.clip(x - seen, -1, 2 * law[-1] + 1), -1)
            return np.asarray(kernels.beta_binomial_logpmf(whole, *law))

        return self._each(answer, x)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return self._each(lambda x, seen, *law: _log_tail(np.floor(x) - seen, upper, *law), x)

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        def answer(q: FloatArray, seen: FloatArray, *law: FloatArray) -> FloatArray:
            # Whole numbers are bisected on the smaller tail. `low` never reaches q; `high` does.
            above = (q > 0.5) != upper
            log_q = np.log(np.minimum(q, 1 - q))
            low, high = np.full(q.shape, -1.0), law[-1]
            while (high - low > 1).any():
                middle = high - np.floor((high - low) / 2)
                excess = _log_tail(middle, above, *law) - log_q
                reached = np.where(above, excess <= _TIE, excess >= -_TIE) | (middle == high)
                low, high = np.where(reached, low, middle), np.where(reached, middle, high)
            return np.where((q >= 0) & (q <= 1), seen + high, np.nan)

        return self._each(answer, q)

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> FloatArray:
        index = self._index
        shares = rng.beta(self._a[index], self._b[index], size)
        return np.asarray(self._seen[index] + rng.binomial(self._trials[index].astype(int), shares))


def _log_tail(
    k: FloatArray, upper: ArrayLike, a: FloatArray, b: FloatArray, trials: FloatArray
) -> FloatArray:
    """log P(X > k) where `upper`, else log P(X <= k), which is the mirror image's upper tail."""
    k = np.clip(k, -1, trials)
    mirrored = (np.where(upper, k, trials - k - 1), np.where(upper, a, b), np.where(upper, b, a))
    return np.asarray(kernels.beta_binomial_log_tail(*mirrored, trials))
