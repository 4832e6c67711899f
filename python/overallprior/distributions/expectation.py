"""Expectations over a tabulated density, with a check that they exist."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from .._core import distributions as _core
from .._typing import FloatArray
from .gauss import gauss_legendre
from .tabulated import Tabulated

# Takes each cell's lower end and the nodes' distances from it, which keeps a spike's digits.
Integrand = Callable[[FloatArray, FloatArray], FloatArray]

_TOLERANCE = 1e-12
_MOST_HALVINGS = 120
_MOST_CELLS = 4000
_TRUSTED = _core.DEPTH_MARGIN - _core.DEPTH  # the log of the least tail that a first table resolves
_DEEPEST = 16 * _core.DEPTH


@cache
def _roughness_matrix() -> FloatArray:
    """Takes a cell's weighted terms to the two highest Legendre coefficients of its integrand."""
    values = np.polynomial.legendre.legvander(gauss_legendre(16)[0], 15)
    return np.asarray(15 * values[:, 14:], dtype=float)


def _cell_sums(
    table: _core.Table, depth: float, integrand: Integrand, power: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each cell's ends, log mass and integral, halving the cells that do not resolve it."""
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
        done.append(np.column_stack([cells, log_mass, sums])[~rough])
        if not rough.any():
            break
        settled_size += sizes[~rough & np.isfinite(sizes)].sum()
        cells = np.stack([cells[:, 0], middle, middle, cells[:, 1]], axis=1)[rough].reshape(-1, 2)
    found = np.concatenate(done)
    return found[:, :2], found[:, 2], found[:, 3]


def _power_tail(
    law: Tabulated, integrand: Integrand, power: int, edges: FloatArray, upper: bool
) -> float:
    """The integral beyond the last of three edges, if the integrand is a power of the tail mass."""
    values = integrand(edges[:, None], np.zeros((3, 1)))[:, 0]
    log_values, log_tails = power * np.log(np.abs(values)), law.log_tail(edges, upper)
    inner, outer = 1 + np.diff(log_values) / np.diff(log_tails)
    sign = float(np.sign(values[-1]) ** power)
    if not outer > 1e-6:
        return sign * math.inf
    if abs(inner - outer) > 1e-6 * outer:
        return math.nan
    return float(sign * np.exp(log_values[-1] + log_tails[-1]) / outer)


def expectation(law: Tabulated, integrand: Integrand, power: int = 1) -> float:
    """The mean of integrand ** power; infinite or NaN unless both tails are seen to die away."""
    depths = [_core.DEPTH, _core.DEPTH]
    table = law.table()
    while True:
        cells, log_mass, sums = _cell_sums(table, max(depths), integrand, power)
        # Overflow far out says nothing; what the terms were doing before it decides.
        usable = np.isfinite(sums) | (log_mass > _TRUSTED)
        cells, log_mass, sums = cells[usable], log_mass[usable], sums[usable]
        if not np.isfinite(sums).all():
            return float(sums.sum())
        size = np.abs(sums).sum()
        open_tails = {}
        for side, half in enumerate((cells[:, 0] < table.peak, cells[:, 0] >= table.peak)):
            if law.bounds[side] in cells[:, side]:
                continue
            if math.isinf(law.bounds[side]):  # Slivers are light without being far out.
                half &= cells[:, 1] - cells[:, 0] > 1e-4 * np.abs(cells[:, 0] - table.peak)
            reached = max(log_mass[half].min(initial=0), -depths[side])
            # The outer fifth, in e-folds, of what this tail reached. A shallow end is where the
            # density stops, unless the size of the terms shows that it overflowed.
            outer = half & (log_mass < 0.8 * reached)
            ordinary = _TOLERANCE + 1e3 * np.exp(log_mass[outer]).sum()
            if (reached < _TRUSTED or size > 1e200) and np.abs(sums[outer]).sum() > min(
                ordinary, 1e-3
            ) * size:
                open_tails[side] = [
                    half & (log_mass < share * reached) for share in (0.4, 0.6, 0.8)
                ]
        if not open_tails:
            return float(sums.sum())
        deeper = [
            min(4 * depths[side], _DEEPEST) if side in open_tails else depths[side]
            for side in (0, 1)
        ]
        found = law.deepened(*deeper) if deeper != depths else None
        if found is None:
            break
        table, depths = found, deeper
    total = 0.0
    for side, beyond in open_tails.items():
        edges = np.array(
            [cells[part, 0].min() if side else cells[part, 1].max() for part in beyond]
        )
        total += _power_tail(law, integrand, power, edges, bool(side))
        sums[cells[:, 0] >= edges[-1] if side else cells[:, 1] <= edges[-1]] = 0
    return total + float(sums.sum())
