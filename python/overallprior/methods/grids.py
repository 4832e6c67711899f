"""Fixed product rules for a batch of densities.

The distance integrates the same few hundred posteriors again for every candidate prior, so their
nodes are laid once and kept. Each axis has a trapezoid rule in t, with u = centre + width·g(t).
The nodes are never refined: `Grid.check` refuses a density that they do not resolve.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._limits import require_memory
from .._typing import FloatArray, IntArray
from .inputs import AccuracyError, ImproperError
from .scales import Points, Scale

#: The log of density number `rows` at the parameter values that follow.
LogDensity: TypeAlias = Callable[..., FloatArray]
#: Given the same arguments for one point, the error that names the function at fault there.
Blame: TypeAlias = Callable[..., Exception]

NODES = 75
_REACH = 9.0  # g(9) = 5e12 widths: enough for a Cauchy tail
_SEARCH = np.linspace(-6.0, 6.0, 17)
_SEARCH_ROUNDS = 40
_NEGLIGIBLE = 1e-22  # of the heaviest node; a rule ends at the first search node below this
_BLOCK = 2048  # densities searched at once, to stay in cache
_EDGE_SHARE = 1e-9
# The error of these rules is roughly the square of that of the rule on alternate nodes.
_ROUGHNESS = 1e-4


def _stretch(t: FloatArray) -> FloatArray:
    """g(t): linear near 0, doubly exponential far out."""
    offsets: FloatArray = np.sinh(3 * np.sinh(t / 3))
    return offsets


def _log_cells(t: FloatArray) -> FloatArray:
    step = t[..., 1:2] - t[..., :1]
    cells: FloatArray = np.log(np.cosh(3 * np.sinh(t / 3)) * np.cosh(t / 3) * step)
    return cells


def log_sum(logs: FloatArray) -> FloatArray:
    """log Σ exp over the last axis; several times faster than SciPy's on these shapes."""
    top = logs.max(axis=-1, keepdims=True)
    top[~np.isfinite(top)] = 0.0
    with np.errstate(divide="ignore"):
        total: FloatArray = np.log(np.exp(logs - top).sum(axis=-1)) + top[..., 0]
    return total


def _usable(logs: FloatArray) -> FloatArray:
    return np.where(logs < np.inf, logs, -np.inf)


def _rough_log_mass(
    density: LogDensity, scales: Sequence[Scale], rows: IntArray, given: list[FloatArray]
) -> FloatArray:
    """The density of the coordinates `given`, the remaining ones roughly integrated out."""
    if len(given) < len(scales):
        return np.asarray(_locate(density, scales, rows, given)[0])
    points = Points(scales, given)
    logs = points.gather(density(rows[points.source], *points.values))
    return _usable(logs + sum(s.log_slope(u) for s, u in zip(scales, given, strict=True)))


def _locate(
    density: LogDensity, scales: Sequence[Scale], rows: IntArray, given: list[FloatArray]
) -> FloatArray:
    """The next coordinate's rough log mass, centre, width and range of t, for each row.

    A coarse rule is moved to its own median until it stays there. Its width is that of the normal
    law with the same quartiles, or with the same peak if that is narrower.
    """
    found = np.zeros((5, rows.size))
    log_mass, centre, width, first, last = found
    middle = _SEARCH.size // 2
    outside = np.concatenate([[-_REACH], _SEARCH, [_REACH]])
    width[:] = 1.0
    offsets, cells, step = _stretch(_SEARCH), _log_cells(_SEARCH), _SEARCH[1] - _SEARCH[0]
    for active in np.array_split(np.arange(rows.size), rows.size // _BLOCK + 1):
        for left_over in reversed(range(_SEARCH_ROUNDS)):
            if not active.size:
                break
            c, w, each = centre[active], width[active], np.repeat(active, _SEARCH.size)
            u = (c[:, None] + w[:, None] * offsets).ravel()
            logs = _rough_log_mass(density, scales, rows[each], [*(g[each] for g in given), u])
            logs = logs.reshape(active.size, -1) + cells
            top = logs.max(axis=1)
            mass = np.exp(logs - top[:, None])
            below = mass.cumsum(axis=1)
            log_mass[active] = _usable(top + np.log(below[:, -1] * w))
            wanted = np.multiply.outer([0.25, 0.5, 0.75], below[:, -1])
            cell = (below < wanted[..., None]).sum(axis=-1)
            at = np.arange(active.size), cell
            q1, q2, q3 = _stretch(_SEARCH[cell] + step * (0.5 - (below[at] - wanted) / mass[at]))
            peak = (mass * np.exp(-cells)).max(axis=1)
            ratio = np.minimum((q3 - q1) / 1.35, below[:, -1] / peak / 2.5)
            # A spike far narrower than the rule, and right at its centre, is closed in on quickly.
            left, right = (logs[:, middle] - logs[:, middle + side] for side in (-1, 1))
            ratio[(left > 30) & (np.abs(left - right) < 1e-4 * left)] = 1e-4
            # Where rounding hides the shape, or there is no mass, there is nothing to find.
            lost = ~np.isfinite(top) | (w * ratio < 1e-14 * np.abs(c))
            lost |= (np.abs(top) > 1e14) & (below[:, -1] > 2.5)
            settled = (np.abs(q2) < 0.25) & (ratio > 0.8) & (ratio < 1.5)
            done = lost | settled | (left_over == 0)
            first[active] = outside[(mass > _NEGLIGIBLE).argmax(axis=1)]
            last[active] = outside[-1 - (mass[:, ::-1] > _NEGLIGIBLE).argmax(axis=1)]
            active = active[~done]
            centre[active], width[active] = (c + w * q2)[~done], (w * ratio)[~done]
    return found


@dataclass(frozen=True)
class Grid:
    """Nodes of shape (rows, nodes, ..., nodes); each axis is placed given the ones before."""

    scales: Sequence[Scale]
    coordinates: list[FloatArray]
    log_measure: FloatArray
    #: The rows whose first axis no margin could widen.
    widest: NDArray[np.bool]

    @classmethod
    def under(
        cls,
        density: LogDensity,
        scales: Sequence[Scale],
        count: int,
        nodes: int | Sequence[int],
        *,
        margin: float = 0.0,
    ) -> "Grid":
        """A grid suited to each of `count` densities; a `margin` in t admits heavier tails.

        `nodes` gives the size of each axis; scales beyond its end are integrated out and get no
        axis. One number serves for all, but four times over for a lone axis, which is cheap.
        """
        if np.min(nodes) < 9:
            raise ValueError(f"nodes must be at least 9, not {np.min(nodes)}")
        if not isinstance(nodes, Sequence):
            nodes = [nodes] * len(scales) if len(scales) > 1 else [4 * nodes]
        # Odd, or a symmetric density would always pass the check on alternate nodes.
        sizes = [size | 1 for size in nodes]
        shape = (count, *sizes)
        require_memory(150 * math.prod(shape), f"a grid of shape {shape}")
        rows, given, log_measure = np.arange(count), list[FloatArray](), np.zeros(count)
        with np.errstate(all="ignore"):
            for scale, size in zip(scales, sizes, strict=False):
                _, centre, width, first, last = _locate(density, scales, rows, given)[..., None]
                low, high = np.maximum(first - margin, -_REACH), np.minimum(last + margin, _REACH)
                # A rule that spans the whole reach has long steps, so its centre is made finer.
                width = np.where(high - low > max(2 * _REACH - 0.1, 0.15 * size), width / 2, width)
                if not given:
                    widest = (high - low == 2 * _REACH)[:, 0]
                t = low + (high - low) * np.linspace(0, 1, size)
                u = centre + width * _stretch(t)
                cells = np.log(width) + _log_cells(t) + scale.log_slope(u)
                log_measure = (log_measure[:, None] + cells).ravel()
                rows = np.repeat(rows, size)
                given = [*(np.repeat(earlier, size) for earlier in given), u.ravel()]
        coordinates = [u.reshape(shape) for u in given]
        return cls(scales[: len(sizes)], coordinates, log_measure.reshape(shape), widest)

    @cached_property
    def points(self) -> Points:
        return Points(self.scales, [u.ravel() for u in self.coordinates])

    @cached_property
    def arguments(self) -> tuple[IntArray, *tuple[FloatArray, ...]]:
        """What a `LogDensity` is called with."""
        return self.points.source // self.log_measure[0].size, *self.points.values

    def values(self) -> list[FloatArray]:
        """The parameters at the nodes, held inside their limits."""
        return [
            v[: self.log_measure.size].reshape(self.log_measure.shape) for v in self.points.values
        ]

    def gather(self, logs: FloatArray) -> FloatArray:
        """A log density at the nodes, from its values at `arguments`."""
        return self.points.gather(logs).reshape(self.log_measure.shape)

    def log_masses(self, density: LogDensity, blame: Blame, importance: FloatArray) -> FloatArray:
        """The log mass that `density` gives each node."""
        with np.errstate(all="ignore"):
            logs = self.gather(density(*self.arguments)) + self.log_measure
        return self.screen(logs, blame, importance)

    def screen(self, logs: FloatArray, blame: Blame, importance: FloatArray) -> FloatArray:
        """Drop NaN and +inf where the mass has already died away; elsewhere raise `blame`.

        Correct formulas overflow at the outermost nodes, so those alone prove nothing.
        `importance` weighs each row.
        """
        if logs.max() < np.inf:
            return logs
        bad = ~(logs < np.inf)
        logs = np.where(bad, -np.inf, logs)
        share = weighted(logs, importance)
        near = np.zeros_like(share)
        for axis in range(1, logs.ndim):
            near = near + np.roll(share, 1, axis) + np.roll(share, -1, axis)
        empty = (logs.reshape(len(logs), -1).max(axis=1) == -np.inf) & (importance > 0)
        near[(empty, *[size // 2 for size in logs.shape[1:]])] = 1.0
        worst = np.where(bad, near, 0.0).argmax()
        if bad.flat[worst] and near.flat[worst] > _EDGE_SHARE:
            raise blame(*(argument[worst : worst + 1] for argument in self.arguments))
        return logs

    def check(
        self, share: FloatArray, what: str, if_improper: str = "", if_rough: str = ""
    ) -> None:
        """Refuse `share`, the nodes' probabilities, unless the grid contains and resolves it."""
        if not share.sum() > 0:
            raise ImproperError(f"{what} has no mass")
        for axis, scale in enumerate(self.scales, start=1):
            for end, bound in ((0, scale.low), (-1, scale.high)):
                if share.take(end, axis).sum() > _EDGE_SHARE:
                    raise ImproperError(
                        f"{what} is improper, or nearly: its mass does not die away as "
                        f"{scale.name} tends to {bound:g}{if_improper}"
                    )
        for axis, scale in enumerate(self.scales, start=1):
            outer = share.sum(axis=tuple(range(axis + 1, share.ndim)))
            if np.abs(outer[..., ::2].sum(-1) - outer[..., 1::2].sum(-1)).sum() > _ROUGHNESS:
                raise AccuracyError(
                    f"{what} is not resolved along {scale.name}: it must be proper and smooth, "
                    f"and it may need more nodes{if_rough}"
                )


def weighted(logs: FloatArray, importance: FloatArray) -> FloatArray:
    """Probabilities from log masses, each row summing to its `importance`, or to 0 if empty."""
    flat = logs.reshape(len(logs), -1)
    top = flat.max(axis=1, keepdims=True)
    mass = flat - np.where(top > -np.inf, top, 0.0)
    np.exp(mass, out=mass)
    mass *= (importance / np.maximum(mass.sum(axis=1), 1.0))[:, None]
    return mass.reshape(logs.shape)
