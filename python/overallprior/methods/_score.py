"""The Fisher information of one hyperparameter, as the variance of a numerical score."""

from functools import partial

import numpy as np

from .._typing import FloatArray, IntArray
from ._grids import Grid
from ._inputs import Bounds, Named, describe
from ._scales import Scale, derivative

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
        outcomes, a = self._outcomes, self._scale.value(u)

        def log_density(rows: IntArray, x: FloatArray, a: FloatArray = a) -> FloatArray:
            return self._marginal(rows.shape, x, a[rows], *(c[..., rows] for c in covariates))

        if isinstance(outcomes, tuple):
            grid = Grid.under(log_density, [Scale("x", *outcomes)], u.size, self._nodes)
            rows, x = grid.arguments
            gather, log_measure = grid.gather, grid.log_measure
        else:
            rows, x = np.repeat(np.arange(u.size), outcomes.shape[-1]), np.tile(outcomes, u.size)
            gather, log_measure = (lambda logs: logs.reshape(u.size, -1)), np.zeros(())
        mass = np.exp(gather(log_density(rows, x)) + log_measure)
        broken = np.isnan(mass)
        mass[broken] = 0.0
        missing = ~(np.abs(mass.sum(axis=1) - 1) < _MASS_ERROR)

        def shifted(step: float, k: int) -> FloatArray:
            return gather(log_density(rows, x, self._scale.value(u + k * step)))

        variances, least = np.full(u.size, np.nan), np.full(u.size, _SCORE_ERROR)
        for step in _STEPS:
            score, error = derivative(partial(shifted, step))
            used = (mass > 1e-30) | (np.isfinite(score) & (mass > 0))
            mean, square, doubt = (
                np.where(used, mass * values, 0.0).sum(axis=1)
                for values in (score, score**2, error**2)
            )
            # A score whose mean is not 0 has lost outcomes, or has a support that moves with a.
            better = (np.sqrt(doubt / square) < least) & (mean**2 <= 1e-10 * square) & ~missing
            variances[better] = square[better] / step**2
            least[better] = np.sqrt(doubt / square)[better]
            if (least[~missing] < 1e-3 * _SCORE_ERROR).all():
                break

        reasons = {}
        for row in np.flatnonzero(np.isnan(variances)):
            where = describe(["a"], [a[row]])
            if missing[row] and broken[row].any():
                at = row * mass.shape[1] + np.argmin(
                    np.where(
                        broken[row], np.abs(np.arange(mass.shape[1]) - mass[row].argmax()), np.inf
                    )
                )
                reasons[row] = (
                    f"log_marginal returned NaN at {describe(['x'], [x[..., at]])}, {where}"
                )
            elif missing[row]:
                reasons[row] = (
                    f"log_marginal gives the outcomes total probability {mass[row].sum():.12g} at {where}"
                )
            else:
                reasons[row] = (
                    f"log_marginal does not change smoothly with a, above rounding, at {where}"
                )
        return variances, reasons
