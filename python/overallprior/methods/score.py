"""The Fisher information of one hyperparameter, as the variance of a numerical score."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from .._typing import FloatArray, IntArray
from ..distributions import Quadrature
from .grids import Grid, LogDensity
from .inputs import TUPLE_IS_A_RANGE, Bounds, Named, describe
from .scales import Points, Scale, derivative

# Steps in u, tried in turn. The long one outruns rounding; the short serve a location far from 0.
_STEPS = (2.0**-6, 2.0**-3, 2.0**-11, 2.0**-16)
_SCORE_ERROR = 1e-7  # relative, in root mean square
_MASS_ERROR = 1e-9
BATCH = 2**16  # points in one call of the user's function


class ScoreVariance:
    """log I(u), summed over the covariates; NaN, with the reason, where it fails its checks."""

    def __init__(
        self,
        marginal: Named,
        scale: Scale,
        outcomes: Bounds | FloatArray,
        covariates: FloatArray | None,
        nodes: int,
    ) -> None:
        self._marginal, self._scale, self._outcomes, self._nodes = marginal, scale, outcomes, nodes
        self._covariates, self._counts = list[FloatArray](), np.ones(1, dtype=np.int64)
        if covariates is not None:
            distinct, self._counts = np.unique(covariates, axis=-1, return_counts=True)
            self._covariates = [distinct]

    def __call__(self, u: FloatArray) -> tuple[FloatArray, list[str]]:
        size = self._nodes if isinstance(self._outcomes, tuple) else self._outcomes.shape[-1]
        total, faults = np.zeros(u.size), [""] * u.size
        pairs, block = u.size * self._counts.size, max(1, BATCH // size)
        for start in range(0, pairs, block):
            at, unit = np.divmod(np.arange(start, min(start + block, pairs)), self._counts.size)
            variances, reasons = self._variances(u[at], [c[..., unit] for c in self._covariates])
            np.add.at(total, at, variances * self._counts[unit])
            for row, reason in reasons.items():
                faults[at[row]] = reason
        return np.log(total), faults

    def _variances(
        self, u: FloatArray, covariates: list[FloatArray]
    ) -> tuple[FloatArray, dict[int, str]]:
        """For each row, one observation's information; and the reasons of rows that fail."""
        outcomes = self._outcomes

        def log_density(rows: IntArray, x: FloatArray, shift: float = 0.0) -> FloatArray:
            a = self._scale.value(u + shift)[rows]
            return self._marginal(rows.shape, x, a, *(c[..., rows] for c in covariates))

        if not isinstance(outcomes, tuple):
            rows, x = np.repeat(np.arange(u.size), outcomes.shape[-1]), np.tile(outcomes, u.size)
            rule = _Rule(rows, x, lambda logs: logs.reshape(u.size, -1), np.zeros(()))
            return self._on(rule, log_density, u)
        grid = Grid.under(log_density, [Scale("x", *outcomes)], u.size, [2 * self._nodes])
        rule = _Rule(grid.arguments[0], grid.points.values[0], grid.gather, grid.log_measure)
        variances, reasons = self._on(rule, log_density, u)
        # Kinks and very heavy tails defeat the fixed rule, and get an adaptive one each.
        for row in [row for row, reason in reasons.items() if "total probability" in reason]:
            with suppress(ValueError):
                rule = _adaptive_rule(log_density, row, outcomes, grid.values()[0][row])
                found, failed = self._on(rule, log_density, u[row : row + 1])
                if not failed:
                    variances[row] = found[0]
                    del reasons[row]
        return variances, reasons

    def _on(
        self, rule: "_Rule", log_density: LogDensity, u: FloatArray
    ) -> tuple[FloatArray, dict[int, str]]:
        def shifted(step: float, k: int) -> FloatArray:
            return rule.gather(log_density(rule.rows, rule.x, k * step))

        mass = np.exp(shifted(0.0, 0) + rule.log_measure)
        broken = np.isnan(mass)
        mass[broken] = 0.0
        missing = ~(np.abs(mass.sum(axis=1) - 1) < _MASS_ERROR)
        variances, least = np.full(u.size, np.nan), np.full(u.size, _SCORE_ERROR)
        for step in _STEPS:
            if (least[~missing] < _SCORE_ERROR * (1e-3 if step > _STEPS[0] else 1)).all():
                break
            score, error = derivative(partial(shifted, step))
            used = (mass > 1e-30) | (np.isfinite(score) & (mass > 0))
            mean, square, doubt = (
                np.where(used, mass * values, 0.0).sum(axis=1)
                for values in (score, score**2, error**2)
            )
            doubt = np.sqrt(doubt / square)
            # A score whose mean is not 0 has lost outcomes, or has a support that moves with a.
            better = (doubt < least) & (mean**2 <= 1e-10 * square) & ~missing
            variances[better], least[better] = square[better] / step**2, doubt[better]

        reasons, size = {}, mass.shape[1]
        for row in np.flatnonzero(np.isnan(variances)).tolist():
            where = f"a={self._scale.value(u[row]):.6g}"
            if missing[row] and broken[row].any():
                places = np.flatnonzero(broken[row])
                at = row * size + places[np.abs(places - mass[row].argmax()).argmin()]
                reason = f"returned NaN at {describe(['x'], [rule.x[..., at]])},"
            elif missing[row]:
                reason = f"gives the outcomes total probability {mass[row].sum():.12g} at"
            else:
                reason = "does not change smoothly with a, above rounding, at"
            reasons[row] = f"log_marginal {reason} {where}"
            if "total probability" in reason:
                continuous = isinstance(self._outcomes, tuple)
                advice = TUPLE_IS_A_RANGE if continuous else "if the list is cut short, lengthen it"
                reasons[row] += f"; it must keep its constants, and {advice}"
        return variances, reasons


class _Rule(NamedTuple):
    """Points at which to call the marginal, and how to turn its values into masses by row."""

    rows: IntArray
    x: FloatArray
    gather: Callable[[FloatArray], FloatArray]
    log_measure: FloatArray


def _adaptive_rule(log_density: LogDensity, row: int, bounds: Bounds, nodes: FloatArray) -> _Rule:
    scale = Scale("x", *bounds, compress=True)

    def rule_at(v: FloatArray) -> _Rule:
        points = Points([scale], [v])
        rows = np.full(points.source.size, row)
        return _Rule(rows, points.values[0], lambda logs: points.gather(logs)[None], np.zeros(()))

    def in_coordinate(v: FloatArray) -> FloatArray:
        rule = rule_at(v)
        return np.asarray(rule.gather(log_density(rule.rows, rule.x))[0] + scale.log_slope(v))

    low, centre, high = scale.coordinate(np.quantile(nodes, [0.45, 0.5, 0.55]))
    law = Quadrature(in_coordinate, centre=centre, scale=high - low)
    v, weights = law.nodes
    log_cells = np.log(weights) + law.log_normaliser - in_coordinate(v) + scale.log_slope(v)
    return rule_at(v)._replace(log_measure=log_cells)
