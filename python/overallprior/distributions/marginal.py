"""Integrates one variable out of a joint density, for many values of the other at once.

A `Quadrature` describes one density fully. Its log density is often itself an integral, wanted
at hundreds of points and for its value alone; `log_marginal` gives those.

Method: v = centre + scale * sinh(t), with Gauss-Legendre panels in t. A panel is halved while
its last Legendre coefficients matter to its row's total, and the range grows while its ends do.
A narrow panel that ends at a pole is integrated as a power law, which rounding would hide.
All rows' panels go to the integrand together, and all sums are taken in logs.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, IntArray
from .gauss import gauss_legendre

LogJoint: TypeAlias = Callable[[FloatArray, IntArray], FloatArray]

_ORDER = 24
_POINTS, _WEIGHTS = gauss_legendre(_ORDER)
_LAST_COEFFICIENTS = (
    np.polynomial.legendre.legvander(_POINTS, _ORDER - 1)[:, -2:] * _WEIGHTS[:, None] * _ORDER
)
_FIRST_EDGES = np.array([-3.0, -1.5, 0.0, 1.5, 3.0])
_GROWTH = 1.5  # an added panel ends this many times as far out as it starts
_GROWN_EDGES = np.outer(_FIRST_EDGES[[0, -1]], _GROWTH ** np.arange(1, 14)).ravel()
_FARTHEST = 700.0  # sinh overflows soon after
_LOG_NEGLIGIBLE = -32.0
_ROUNDS = 60
_BATCH = 512  # rows
_ROUNDING = 1e-14  # the relative error assumed of a computed log density
_MOST_PANELS = 400  # a row, on average: past this the integrand is noise, and halving stops
_ENVELOPE = np.log(1.5)  # a resolved panel's density stays below 1.5 times that at its best point
_NARROW = 2.0**-12  # half the width, in t, of a panel that may be taken for a power law
_FROM_EDGE = (1 + _POINTS) / 2
_POWER_TERMS = np.stack([np.ones(_ORDER), np.log(_FROM_EDGE), _FROM_EDGE], axis=1)
_POWER_FIT = np.linalg.pinv(_POWER_TERMS)


def _power_law(log_f: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The log of each panel's mean as c s**k (1 + b s), s running from one edge; and the misfit."""
    values = np.where(log_f[:, :1] > log_f[:, -1:], log_f, log_f[:, ::-1])
    fitted = values @ _POWER_FIT.T
    log_c, k, b = fitted.T
    residual = np.abs(fitted @ _POWER_TERMS.T - values).max(axis=1)
    # A residual far above the neglected b**2 is rounding, which halving would only make worse.
    misfit = np.where((residual > 10 * b * b) & (residual < 1e-4), 0, residual) + b * b
    return log_c + np.log(1 / (1 + k) + b / (2 + k)), np.where(k > -1, misfit / (1 + k), np.inf)


class _Panels(NamedTuple):
    row: IntArray
    low: FloatArray
    high: FloatArray
    log_mass: FloatArray
    log_peak: FloatArray


class Slices:
    """The densities of v in each row of a joint density; see `log_marginal` for the arguments."""

    def __init__(
        self,
        log_joint: LogJoint,
        centre: ArrayLike,
        scale: ArrayLike,
        bounds: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf),
        breaks: ArrayLike = (),
        tolerance: float = 1e-8,
    ) -> None:
        self._log_joint = log_joint
        centre, self._scale, low, high = np.broadcast_arrays(
            *(np.atleast_1d(np.asarray(a, dtype=float)) for a in (centre, scale, *bounds))
        )
        with np.errstate(all="ignore"):
            self._centre = np.clip(centre, low, high)
            limits = self._to_t(np.stack([low, np.maximum(low, high)], axis=1))
            first = np.broadcast_to(_FIRST_EDGES, (len(limits), len(_FIRST_EDGES)))
            edges = np.hstack([first, self._to_t(np.asarray(breaks, dtype=float))])
            if np.size(breaks):  # the way out to a far break is divided as if it had been grown
                ends = edges.min(axis=1, keepdims=True), edges.max(axis=1, keepdims=True)
                edges = np.hstack([edges, np.clip(_GROWN_EDGES, *ends)])
            edges = np.sort(np.clip(edges, limits[:, :1], limits[:, 1:]), axis=1)
            self.log_totals = np.full(len(limits), -np.inf)
            self._panels = self._refine(edges, limits, tolerance)

    def _to_t(self, v: FloatArray) -> FloatArray:
        t = np.arcsinh((v - self._centre[:, None]) / self._scale[:, None])
        return np.asarray(np.clip(t, -_FARTHEST, _FARTHEST))

    def _to_v(self, t: FloatArray, row: IntArray) -> FloatArray:
        return np.asarray(self._centre[row] + self._scale[row] * np.sinh(t))

    def _log_density(self, t: FloatArray, row: IntArray) -> FloatArray:
        value = self._log_joint(self._to_v(t, row), row) + np.log(self._scale[row] * np.cosh(t))
        value[~(value < np.inf)] = -np.inf
        return np.asarray(value)

    def _refine(self, edges: FloatArray, limits: FloatArray, tolerance: float) -> list[_Panels]:
        row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
        low, high = edges[row, column], edges[row, column + 1]
        reach = edges[:, [0, -1]]
        budget = len(row) + _MOST_PANELS * len(edges)
        accepted = []
        for rounds_left in reversed(range(_ROUNDS)):
            if not len(row):
                break
            half = (high - low) / 2
            middle = low + half
            log_f = self._log_density(middle[:, None] + half[:, None] * _POINTS, row[:, None])
            peak = log_f.max(axis=1)
            f = np.exp(log_f - np.where(peak > -np.inf, peak, 0.0)[:, None])
            log_mass = peak + np.log(half * (f @ _WEIGHTS))
            log_error = peak + np.log(half * np.abs(f @ _LAST_COEFFICIENTS).sum(axis=1))
            # A steep rise toward an edge may hide mass beyond the last point, a quarter step away.
            rise = log_f[:, [0, -1]] - log_f[:, [1, -2]]
            hidden = np.where((rise > 4) & (rise < np.inf), log_f[:, [0, -1]] + rise / 4, -np.inf)
            log_error = np.maximum(log_error, hidden.max(axis=1) + np.log(half))
            if (narrow := np.flatnonzero(half < _NARROW)).size:
                log_mean, misfit = _power_law(log_f[narrow])
                mass = log_mean + np.log(2 * half[narrow])
                better = mass + np.log(misfit) < log_error[narrow]
                better &= np.ptp(log_f[narrow], axis=1) > 0.1
                poles = narrow[better]
                log_mass[poles], log_error[poles] = mass[better], (mass + np.log(misfit))[better]
                peak[poles] = -np.inf  # a draw may fall anywhere in so narrow a panel
            totals = self.log_totals.copy()
            np.logaddexp.at(totals, row, log_mass)
            total = totals[row]

            budget -= len(row)
            noise = _ROUNDING * np.abs(total)  # in the logs, so it can be far above 1
            rough = log_error > total + np.log(tolerance + noise) + noise
            rough &= rounds_left > 0 and budget > 0
            done = _Panels._make(a[~rough] for a in (row, low, high, log_mass, peak))
            np.logaddexp.at(self.log_totals, done.row, done.log_mass)
            accepted.append(done)

            pending = [(row[rough], low[rough], middle[rough])]
            pending.append((row[rough], middle[rough], high[rough]))
            for side, end in ((0, low), (-1, high)):
                outermost = (end == reach[row, side]) & (end != limits[row, side])
                grown = row[outermost & (log_f[:, side] >= total + _LOG_NEGLIGIBLE)]
                old = reach[grown, side]
                new = reach[grown, side] = np.clip(old * _GROWTH, *limits[grown].T)
                pending.append((grown, np.minimum(old, new), np.maximum(old, new)))
            row, low, high = (np.concatenate(part) for part in zip(*pending, strict=True))
        return accepted

    def draw(self, rng: np.random.Generator) -> FloatArray:
        """Draw one v in each row: a panel by its mass, then a point in it by rejection."""
        panels = _Panels._make(np.concatenate(part) for part in zip(*self._panels, strict=True))
        # The largest of log mass plus Gumbel noise picks a panel in proportion to its mass.
        order = np.lexsort((panels.log_mass + rng.gumbel(size=len(panels.row)), panels.row))
        chosen = order[np.diff(panels.row[order], append=-1) != 0]
        chosen = chosen[panels.log_mass[chosen] > -np.inf]
        draws = np.full(len(self.log_totals), np.nan)
        while len(chosen):
            row, t = panels.row[chosen], rng.uniform(panels.low[chosen], panels.high[chosen])
            with np.errstate(all="ignore"):
                log_f = self._log_density(t[:, None], row[:, None])[:, 0]
            kept = log_f - panels.log_peak[chosen] - _ENVELOPE > -rng.exponential(size=len(t))
            draws[row[kept]] = self._to_v(t[kept], row[kept])
            chosen = chosen[~kept]
        return draws


def log_marginal(
    log_joint: LogJoint,
    centre: ArrayLike,
    scale: ArrayLike,
    bounds: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf),
    breaks: ArrayLike = (),
) -> FloatArray:
    """Return the log of the integral of ``exp(log_joint(v, row))`` over v, for each row.

    Parameters
    ----------
    log_joint : callable
        Takes points v of shape (panels, points) and their row numbers, of shape (panels, 1).
        NaN counts as no density.
    centre, scale : array_like, shape (rows,)
        Rough guesses at where each row's mass lies.
    bounds : pair of array_like, shape (rows,)
        The limits of integration.
    breaks : array_like, shape (k,) or (rows, k)
        Kinks, and peaks away from the centre. An isolated peak narrower than a thousandth of its
        distance from the centre can still be missed, and needs an integral of its own.

    Returns
    -------
    ndarray, shape (rows,)
        Within about 1e-12 where the integrand is smooth between breaks, and 1e-8 at a kink that
        is not among them.
    """
    columns = np.broadcast_arrays(*map(np.atleast_1d, (centre, scale, *bounds)))
    points = np.atleast_2d(breaks)
    points = np.broadcast_to(points, (len(columns[0]), points.shape[1]))
    result = np.empty(len(points))
    for start in range(0, len(result), _BATCH):
        rows = slice(start, start + _BATCH)
        middle, width, low, high = (column[rows] for column in columns)

        def part(v: FloatArray, row: IntArray, start: int = start) -> FloatArray:
            return log_joint(v, row + start)

        result[rows] = Slices(part, middle, width, (low, high), points[rows]).log_totals
    return result
