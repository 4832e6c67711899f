"""A distribution whose moments are cheap, and whose full law is built only when asked for."""

from abc import abstractmethod
from typing import Any

import numpy as np

from .._typing import FloatArray
from ..distributions import Distribution
from ..distributions.base import Values


class Deferred(Distribution):
    """A subclass supplies `mean`, `std` and `support`, and answers the rest through `_ask`."""

    @abstractmethod
    def _ask(self, method: str, *arguments: Any) -> Values:
        """The full law's answer."""

    def mode(self) -> Values:
        return self._ask("mode")

    def _logpdf(self, x: FloatArray) -> Values:
        return self._ask("_logpdf", x)

    def _log_tail(self, x: FloatArray, upper: bool) -> Values:
        return self._ask("_log_tail", x, upper)

    def _quantile(self, q: FloatArray, upper: bool) -> Values:
        return self._ask("_quantile", q, upper)

    def _log_quantile(self, q: FloatArray) -> Values:
        return self._ask("_log_quantile", q)

    def _interval(self, tail: FloatArray) -> Values:
        return self._ask("_interval", tail)

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> Values:
        return self._ask("_draw", size, rng)
