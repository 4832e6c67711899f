"""A vector quantity whose elements' laws are built one at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._typing import FloatArray, IntArray
from ..distributions import Distribution
from ..distributions.base import Values


class Stacked(Distribution):
    """The laws of a vector of probabilities. Indexing gives an element's law, or a shorter vector.

    Parameters
    ----------
    build : callable
        The law of the element at a place. It is called only when more than moments are wanted.
    mean, std : ndarray
        Every element's moments.
    places : ndarray, optional
        The elements that this vector holds; all by default.
    """

    def __init__(
        self,
        build: Callable[[int], Distribution],
        mean: FloatArray,
        std: FloatArray,
        places: IntArray | None = None,
    ) -> None:
        self._build, self._mean, self._std = build, mean, std
        self._places = np.arange(len(mean)) if places is None else places
        self._built: dict[int, Distribution] = {}

    @property
    def shape(self) -> tuple[int, ...]:
        return self._places.shape

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Distribution:
        places = self._places[index]
        if np.ndim(places):
            return Stacked(self._element, self._mean, self._std, places)
        return self._element(int(places))

    def _element(self, place: int) -> Distribution:
        if place not in self._built:
            self._built[place] = self._build(place)
        return self._built[place]

    def _each(self, answer: Callable[[Distribution, FloatArray], Values], x: FloatArray) -> Values:
        shape = np.broadcast_shapes(x.shape, self.shape)
        if self._places.size == 1:
            return answer(self._element(self._places.item()), np.broadcast_to(x, shape))
        result = np.empty(shape)
        for index, place in np.ndenumerate(self._places):
            column = (..., *index)
            result[column] = answer(self._element(int(place)), np.broadcast_to(x, shape)[column])
        return result

    def mean(self) -> Values:
        return self._mean[self._places]

    def std(self) -> Values:
        return self._std[self._places]

    def mode(self) -> Values:
        return self._each(lambda law, _: law.mode(), np.array(math.nan))

    def support(self) -> tuple[Values, Values]:
        return np.zeros(self.shape), np.ones(self.shape)

    def _logpdf(self, x: FloatArray) -> Values:
        return self._each(lambda law, x: law.logpdf(x), x)

    def _log_tail(self, x: FloatArray, upper: bool) -> Values:
        return self._each(lambda law, x: law.logsf(x) if upper else law.logcdf(x), x)

    def _quantile(self, q: FloatArray, upper: bool) -> Values:
        return self._each(lambda law, q: law.isf(q) if upper else law.ppf(q), q)

    def _log_quantile(self, q: FloatArray) -> Values:
        return self._each(lambda law, q: law.log_ppf(q), q)
