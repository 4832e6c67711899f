"""The distribution of a monotone function of a variable whose log density is known."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from .base import Distribution
from .expectation import expectation
from .tabulated import LogDensity, Tabulated
from .transforms import IDENTITY, Transform

_NODE_DEPTH = 45.0


class Quadrature(Distribution):
    """The law of x = transform(u), from the log density of u by adaptive quadrature.

    Nothing is computed until it is asked for. Errors are about 1e-11, or the rounding noise of
    `log_density` if that is larger.

    Parameters
    ----------
    log_density : callable
        The log density of u up to a constant, from a 1-D array to a 1-D array.
    transform : Transform
        The monotone map from u to x.
    centre, scale : float
        Rough guesses at the place and spread of u. A second mode beyond a deep valley is found
        if it lies within 16 scales of the centre, or at a break.
    bounds : pair of floats
        The range of u.
    breaks : iterable of floats
        Values of u at which the density has a kink, a jump, a pole or a remote mode.
    mean, std : float, optional
        The moments of x, where they are known, or known not to exist (inf or NaN).
    """

    def __init__(
        self,
        log_density: LogDensity,
        transform: Transform = IDENTITY,
        *,
        centre: float = 0.0,
        scale: float = 1.0,
        bounds: tuple[float, float] = (-math.inf, math.inf),
        breaks: Iterable[float] = (),
        mean: float | None = None,
        std: float | None = None,
    ) -> None:
        lower, upper = map(float, bounds)
        if not callable(log_density):
            raise TypeError(f"log_density must be callable, not {log_density!r}")
        if not lower < upper:
            raise ValueError(f"bounds must be in increasing order, not {bounds}")
        if not (math.isfinite(centre) and 0 < scale < math.inf):
            raise ValueError(f"centre must be finite and scale positive, not {centre} and {scale}")
        inside = tuple(sorted({float(point) for point in breaks if lower < point < upper}))
        self.transform = transform
        self._law = Tabulated(log_density, float(centre), float(scale), (lower, upper), inside)
        self._mean, self._std = mean, std

    @classmethod
    def of(cls, law: Distribution) -> "Quadrature":
        """The quadrature of a scalar distribution's own density."""
        lower, centre, upper = law.ppf([0.16, 0.5, 0.84])
        return cls(law.logpdf, centre=centre, scale=(upper - lower) / 2, bounds=law.support())

    def transformed(self, outer: Transform) -> "Quadrature":
        """The law of outer(x), which shares this one's tables."""
        result = Quadrature(self._law.log_density, self.transform.then(outer))
        result._law = self._law
        return result

    @property
    def log_normaliser(self) -> float:
        """The log of the integral of exp(log_density)."""
        table = self._law.table()
        return table.height + table.log_mass

    @cached_property
    def nodes(self) -> tuple[FloatArray, FloatArray]:
        """Ascending points u and weights that sum to 1, for mixing smooth functions over u."""
        table = self._law.table()
        cells = table.cells(_NODE_DEPTH)
        distances, log_weights = table.rule(cells)
        weights = np.exp(log_weights).ravel()
        return (cells[:, :1] + distances).ravel(), weights / weights.sum()

    def expect(self, f: Callable[[FloatArray], ArrayLike]) -> float:
        """The mean of f(u), for f from a 1-D array to a 1-D array; inf or NaN if there is none."""

        def integrand(start: FloatArray, distances: FloatArray) -> FloatArray:
            u = (start + distances).ravel()
            return np.broadcast_to(np.asarray(f(u), float), u.shape).reshape(distances.shape)

        with np.errstate(all="ignore"):
            return expectation(self._law, integrand)

    @cached_property
    def _middle(self) -> tuple[FloatArray, float]:
        """The median of u, and a rough spread of x about it."""
        u = self._law.quantile(np.array([0.5, 0.1, 0.9]), False)
        spread = float(np.abs(self.transform.change(u[:1], u[1:] - u[0])).max())
        return u[:1], spread if 1e-150 < spread < math.inf else 1e-150 if spread < 1 else 1.0

    def _moment(self, power: int, about: float = 0.0) -> float:
        """A moment of x less its median, in units of the spread."""
        median, spread = self._middle

        def integrand(start: FloatArray, distances: FloatArray) -> FloatArray:
            return self.transform.change(median, start - median + distances) / spread - about

        return expectation(self._law, integrand, power)

    @cached_property
    def _mean_offset(self) -> float:
        return self._moment(1)

    def mean(self) -> float:
        if self._mean is None:
            with np.errstate(all="ignore"):
                median, spread = self._middle
                self._mean = self.transform.forward(median)[0] + spread * self._mean_offset
        return float(self._mean)

    def std(self) -> float:
        if self._std is None:
            with np.errstate(all="ignore"):
                self._std = abs(self.mean())
                if math.isfinite(self._std):
                    self._std = self._middle[1] * math.sqrt(self._moment(2, self._mean_offset))
        return float(self._std)

    def mode(self) -> float:
        with np.errstate(all="ignore"):
            highest = self._law.highest(self.transform.log_derivative)
            return float(self.transform.forward(np.array(highest)))

    def support(self) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            lower, upper = np.sort(self.transform.forward(np.array(self._law.bounds)))
        return float(lower), float(upper)

    def _inverse(self, x: FloatArray) -> FloatArray:
        """u, with points at or beyond the ends of the support sent to the bounds."""
        least, most = self.support()
        first, last = self._law.bounds[:: 1 if self.transform.increasing else -1]
        return np.where(x <= least, first, np.where(x >= most, last, self.transform.inverse(x)))

    def _logpdf(self, x: FloatArray) -> FloatArray:
        least, most = self.support()
        u = self._inverse(x)
        result = np.asarray(self._law.logpdf(u) - self.transform.log_derivative(u))
        result[(x < least) | (x > most) | np.isinf(u)] = -np.inf
        edge = np.isinf(u) & np.isfinite(x) & (x >= least) & (x <= most)
        if edge.any():
            result[edge] = np.where(u[edge] > 0, self._edge_logpdf(True), self._edge_logpdf(False))
        return result

    def _edge_logpdf(self, upper: bool) -> float:
        """The limit of the log density of x as u runs to one end, from its trend far out."""
        u = self._law.quantile(np.array([1e-11, 1e-13]), upper)
        near, far = self._law.logpdf(u) - self.transform.log_derivative(u)
        return float(far) if abs(far - near) < 1e-4 else math.copysign(math.inf, far - near)

    def _log_tail(self, x: FloatArray, upper: bool) -> FloatArray:
        return self._law.log_tail(self._inverse(x), upper == self.transform.increasing)

    def _quantile(self, q: FloatArray, upper: bool) -> FloatArray:
        return self.transform.forward(self._law.quantile(q, upper == self.transform.increasing))

    def _log_quantile(self, q: FloatArray) -> FloatArray:
        return self.transform.log(self._law.quantile(q, not self.transform.increasing))
