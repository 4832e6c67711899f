"""Expectations over a tabulated density, with a check that they exist."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from .._core import distributions as _core
from .._typing import FloatArray
from .gauss import gauss_legendre
from .tabulated import SEARCH_DEPTHS, Tabulated

# Takes each cell's lower end and the nodes' distances from it, which keeps a spike's digits.
Integrand = Callable[[FloatArray, FloatArray], FloatArray]

_TOLERANCE = 1e-12
_MOST_HALVINGS = 120
_MOST_CELLS = 4000


@cache
def _roughness_matrix() -> FloatArray:
    """Takes a cell's weighted terms to the two highest Legendre coefficients of its integrand."""
    return 15 * np.polynomial.legendre.legvander(gauss_legendre(16)[0], 15)[:, 14:]


def _cell_sums(
    table: _core.Table, depth: float, integrand: Integrand, power: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each cell's lower end, log mass and integral, halving the cells that do not resolve it."""
    cells = table.cells(depth)
    done = []
    settled_size = 0.0
    for halvings in range(_MOST_HALVINGS + 1):
        distances, log_weights = table.rule(cells)
        values = integrand(cells[:, :1], distances)
        terms = np.sign(values) ** power * np.exp(log_weights + power * np.log(np.abs(values)))
        log_mass = log_weights.max(axis=1)
        sizes = np.abs(terms).sum(axis=1)
        size = settled_size + sizes[np.isfinite(sizes)].sum()
        roughness = np.abs(terms @ _roughness_matrix()).sum(axis=1)
        middle = cells[:, 0] + (cells[:, 1] - cells[:, 0]) / 2
        rough = roughness > 1e-8 * sizes + _TOLERANCE * size
        sums = terms.sum(axis=1)
        stuck = (middle == cells[:, 0]) | (middle == cells[:, 1]) | (halvings == _MOST_HALVINGS)
        sums[rough & stuck & (roughness > 1e-7 * size)] *= np.inf  # a pole of the integrand
        rough &= ~stuck & (len(cells) < _MOST_CELLS)
        done.append(np.stack([cells[:, 0], log_mass, sums])[:, ~rough])
        if not rough.any():
            break
        settled_size += sizes[~rough & np.isfinite(sizes)].sum()
        cells = np.stack([cells[:, 0], middle, middle, cells[:, 1]], axis=1)[rough].reshape(-1, 2)
    found = np.concatenate(done, axis=1)
    lower, log_mass, sums = found[:, np.argsort(found[0])]
    return lower, log_mass, sums


def expectation(law: Tabulated, integrand: Integrand, power: int = 1) -> float:
    """The mean of integrand ** power; infinite or NaN unless both tails are seen to die away."""
    depths = [_core.DEPTH, _core.DEPTH]
    while True:
        table = law.table(*depths)
        lower, log_mass, sums = _cell_sums(table, max(depths), integrand, power)
        # Overflow far out says nothing; what the terms were doing before it decides.
        usable = np.isfinite(sums) | (log_mass > _core.DEPTH_MARGIN - _core.DEPTH)
        lower, log_mass, sums = lower[usable], log_mass[usable], sums[usable]
        if not np.isfinite(sums).all():
            return float(sums.sum())
        size = np.abs(sums).sum()
        remainders = [0.0, 0.0]
        for side, half in enumerate((lower < table.peak, lower >= table.peak)):
            if not half.any():
                continue
            # The outer fifth, in e-folds, of what this tail reached.
            reached = max(log_mass[half].min(), -depths[side])
            if reached < _core.DEPTH_MARGIN - _core.DEPTH:
                outer = sums[half & (log_mass < 0.8 * reached)]
                if np.abs(outer).sum() > _TOLERANCE * size:
                    remainders[side] = math.copysign(math.inf, outer.sum())
        open_sides = [s for s in (0, 1) if remainders[s] and depths[s] < SEARCH_DEPTHS[-1]]
        if not open_sides:
            return float(sums.sum()) + sum(remainders)
        for side in open_sides:
            depths[side] *= 4
