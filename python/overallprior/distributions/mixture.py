"""Beta laws mixed over a continuous hyperparameter."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core import distributions as _core
from .._typing import FloatArray, IntArray
from .base import Distribution, Values, plain
from .transforms import LOGISTIC

_Query = _core.Query


class MixingPanels(NamedTuple):
    """A law of z on P intervals, with its log density at each one's 16 Gauss-Legendre nodes.

    Intervals may overlap: the law is the sum of the panels.
    """

    lower: FloatArray
    upper: FloatArray
    log_density: FloatArray


# One flat panel on [0, 1] that adds nothing to the shapes.
_ONE_PANEL = np.eye(1, 38, 1)


class BetaMixture(Distribution):
    """Beta(dx + alpha(z), dy + beta(z)) mixed over z, for each element of (dx, dy).

    Parameters
    ----------
    panels : MixingPanels
        The law of z.
    alpha, beta : arrays of shape (P, 2)
        On panel p, alpha(z) = alpha[p, 0] + alpha[p, 1] * exp(z), and likewise beta.
    offsets : pair of array_like
        dx and dy, which broadcast to the distribution's shape. Repeated pairs cost nothing.
    spread : array of shape (P, 16), optional
        c at the nodes. The quantity is then the beta variable times an independent share,
        Beta(c / cells, c - c / cells). Its mean and deviation are exact; for everything else each
        product is replaced by a beta with the same mean.
    cells : float
        The number of shares, at least 2 if `spread` is given.
    """

    def __init__(
        self,
        panels: MixingPanels,
        alpha: ArrayLike,
        beta: ArrayLike,
        offsets: tuple[ArrayLike, ArrayLike] = (0.0, 0.0),
        *,
        spread: ArrayLike | None = None,
        cells: float = 1.0,
    ) -> None:
        if not (cells == 1 if spread is None else 2 <= cells < math.inf):
            raise ValueError(f"cells must be 1 with no spread, else finite and 2 or more: {cells}")
        table = np.zeros((len(panels.lower), 38))
        table[:, 0], table[:, 1], table[:, 6:22] = panels
        table[:, 2:4], table[:, 4:6] = alpha, beta
        if spread is not None:
            with np.errstate(all="ignore"):
                table[:, 22:] = np.log(spread)
        usable = np.isfinite(table).all(axis=1) & (table[:, 0] < table[:, 1])
        if not usable.all():
            raise ValueError(f"panel {usable.argmin()} is empty, or has a value that is not finite")
        dx, dy = np.broadcast_arrays(*(np.array(offset, dtype=float) for offset in offsets))
        for name, offset, line in (("alpha", dx, table[:, 2:4]), ("beta", dy, table[:, 4:6])):
            _check_shape(name, offset, line, np.exp(table[:, :2]))
        self._table, self._cells, self._offsets = table, float(cells), (dx, dy)

    @staticmethod
    def single(alpha: ArrayLike, beta: ArrayLike) -> "BetaMixture":
        """Beta(alpha, beta), for shapes from 1e-300 to 1e300 that broadcast together."""
        return _Beta(alpha, beta)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._offsets[0].shape

    @cached_property
    def _distinct(self) -> tuple[_core.Marginals, IntArray]:
        """The distinct mixtures, and which of them each element is."""
        marginals, numbers = _core.marginals(self._table, self._cells, *self._offsets)
        return marginals, numbers.reshape(self.shape)

    def _answer(self, query: _core.Query, points: FloatArray) -> FloatArray:
        """Answers for elements and points broadcast together, after an axis for interval ends."""
        marginals, numbers = self._distinct
        count, ends = len(marginals), 2 if query == _Query.interval else 1
        shape = np.broadcast_shapes(self.shape, points.shape)
        if count * points.size <= math.prod(shape):
            starts = np.arange(count + 1) * points.size
            grid = marginals.answer(query, starts, np.tile(points.ravel(), count))
            grid = grid.reshape(count, ends, points.size).transpose(1, 0, 2)
            if count == 1 and shape == points.shape:
                return grid.reshape(ends, *shape)
            return grid[:, numbers, np.arange(points.size).reshape(points.shape)]
        if ends == 2:
            sides = (_Query.quantile_below, _Query.quantile_above)
            return np.concatenate([self._answer(side, points) for side in sides])
        owners = np.broadcast_to(numbers, shape).ravel()
        order = owners.astype(np.min_scalar_type(count)).argsort(kind="stable")
        starts = np.concatenate([[0], np.bincount(owners, minlength=count).cumsum()])
        result = np.empty(owners.size)
        result[order] = marginals.answer(
            query, starts, np.broadcast_to(points, shape).ravel()[order]
        )
        return result.reshape(1, *shape)

    @cached_property
    def _moments(self) -> FloatArray:
        return self._distinct[0].moments()

    def mean(self) -> Values:
        return plain(self._moments[0, self._distinct[1]])

    def std(self) -> Values:
        return plain(self._moments[1, self._distinct[1]])

    def mode(self) -> Values:
        marginals, numbers = self._distinct
        with np.errstate(under="ignore"):
            return plain(LOGISTIC.forward(marginals.modes()[0])[numbers])

    def support(self) -> tuple[Values, Values]:
        return plain(np.zeros(self.shape)), plain(np.ones(self.shape))

    def _logpdf(self, x: FloatArray) -> Values:
        return self._answer(_Query.log_density, x)[0]

    def _log_tail(self, x: FloatArray, upper: bool) -> Values:
        return self._answer(_Query.log_above if upper else _Query.log_below, x)[0]

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        query = _Query.quantile_above if upper else _Query.quantile_below
        return LOGISTIC.forward(self._answer(query, q)[0])

    def _log_quantile(self, q: FloatArray) -> FloatArray:
        return LOGISTIC.log(self._answer(_Query.quantile_below, q)[0])

    def _interval(self, tail: FloatArray) -> tuple[ArrayLike, ArrayLike]:
        lower, upper = LOGISTIC.forward(self._answer(_Query.interval, tail))
        return lower, upper

    def __reduce__(self) -> tuple[object, ...]:
        state = {"_table": self._table, "_cells": self._cells, "_offsets": self._offsets}
        return _restore, (state,)


class _Beta(BetaMixture):
    """With nothing mixed, formulas serve for most answers."""

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        a, b = np.broadcast_arrays(np.array(alpha, dtype=float), np.array(beta, dtype=float))
        if not ((np.minimum(a, b) > 0) & (np.maximum(a, b) < math.inf)).all():
            for name, shape in (("alpha", a), ("beta", b)):
                _check_shape(name, shape, np.zeros((1, 2)), np.ones((1, 2)))
        self._table, self._cells, self._offsets = _ONE_PANEL, 1.0, (a, b)

    def _answer(self, query: _core.Query, points: FloatArray) -> FloatArray:
        if query == _Query.interval:
            sides = (_Query.quantile_below, _Query.quantile_above)
            return np.concatenate([self._answer(side, points) for side in sides])
        inverse = query in (_Query.quantile_below, _Query.quantile_above)
        if inverse and not self.shape and points.size > 2000:  # These repay a fitted inverse.
            return super()._answer(query, points)
        a, b, x = np.broadcast_arrays(*self._offsets, points)
        found = _core.answer_betas(query, a, b, x)
        rest = np.isnan(found)
        if rest.any():
            law = _Beta(a[rest], b[rest]) if self.shape else self
            found[rest] = BetaMixture._answer(law, query, x[rest])[0]
        return found[None]

    def mode(self) -> Values:
        a, b = self._offsets
        with np.errstate(all="ignore"):
            return plain(np.where(np.minimum(a, b) > 1, (a - 1) / ((a - 1) + (b - 1)), a > b))

    def _draw(self, size: tuple[int, ...], rng: "np.random.Generator") -> ArrayLike:
        return rng.beta(*self._offsets, size)

    def __reduce__(self) -> tuple[object, ...]:
        return _Beta, self._offsets


def _restore(state: dict[str, object]) -> BetaMixture:
    law = BetaMixture.__new__(BetaMixture)
    vars(law).update(state)
    return law


def _check_shape(name: str, offset: FloatArray, line: FloatArray, ends: FloatArray) -> None:
    """Refuses an element whose shape is not finite, or is not positive along every panel."""
    own = line[:, :1] + line[:, 1:] * ends
    least = float(own.min())
    # A shape that grows with z may underflow, or cancel, to 0 at the very end of a panel.
    touches = (offset + least == 0) & bool(line[:, 1].any())
    valid = np.isfinite(offset) & ((offset + least > 0) | touches)
    if not valid.all():
        index = np.unravel_index(valid.argmin(), offset.shape)
        place = f" at index {', '.join(map(str, index))}" if index else ""
        raise ValueError(f"{name} must be positive and finite, not {offset[index] + least}{place}")
