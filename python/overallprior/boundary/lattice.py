"""The trapezoid rule on sinh-spaced nodes, widened and halved until its sums settle."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter

from .._typing import FloatArray
from .coordinates import Coordinate, Space
from .modes import Modes
from .special import log_sum

# From points u and the log of the volume that each stands for, to log terms: a row for each sum.
Integrand = Callable[[FloatArray, FloatArray], Any]
SETTLED = 3e-8  # the change on doubling the step; a smooth integrand's error is far smaller
ROUGH = 1e-5  # accepted at the limit on nodes, since a kink converges only like the step squared
_CUT_OFF = 1e-7  # the share of a sum that may lie at the edge of what can be computed
_NEGLIGIBLE = 1e-16
_MOST_NODES = (1 << 16, 1 << 20)


@dataclass(frozen=True)
class Axis:
    """Nodes v equally spaced in t = Σ asinh((v - centre) / scale): dense at every centre."""

    centres: FloatArray
    scales: FloatArray
    low: float
    high: float
    step: float

    def place(self, v: Any) -> Any:
        return np.arcsinh((np.asarray(v)[..., None] - self.centres) / self.scales).sum(axis=-1)

    def density(self, v: FloatArray) -> Any:
        return (1 / np.hypot(v[:, None] - self.centres, self.scales)).sum(axis=1)

    def at(self, t: FloatArray) -> Any:
        if len(self.centres) == 1:
            return self.centres[0] + self.scales[0] * np.sinh(t)
        table = np.unique(self.centres + self.scales * np.sinh(np.arange(-170, 170, 0.1))[:, None])
        v = np.interp(t, self.place(table), table)
        for _ in range(4):
            v = v - (self.place(v) - t) / self.density(v)
        return v

    @property
    def size(self) -> int:
        return math.floor(self.high / self.step) - math.ceil(self.low / self.step) + 1

    @cached_property
    def t(self) -> FloatArray:
        return np.asarray(self.step * (math.ceil(self.low / self.step) + np.arange(self.size)))


@dataclass(frozen=True)
class Lattice:
    """The product of the axes, in the directions of the columns of `frame`."""

    frame: FloatArray
    axes: tuple[Axis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    def locate(self, places: Sequence[FloatArray], product: bool) -> tuple[FloatArray, FloatArray]:
        """Points u and the log volumes of their cells, from t on each axis."""
        v = [axis.at(t) for axis, t in zip(self.axes, places, strict=True)]
        logs = [np.log(axis.step / axis.density(c)) for axis, c in zip(self.axes, v, strict=True)]
        if product:
            v, logs = (list(np.meshgrid(*each, indexing="ij")) for each in (v, logs))
        volume = np.sum(logs, axis=0).ravel() + np.linalg.slogdet(self.frame)[1]
        return np.stack(v, -1).reshape(-1, len(v)) @ self.frame.T, volume

    @cached_property
    def nodes(self) -> tuple[FloatArray, FloatArray]:
        return self.locate([axis.t for axis in self.axes], True)

    @cached_property
    def probes(self) -> FloatArray:
        """Rows that take terms to their sum, their change on each doubled step, and the edges'."""
        index = np.indices(self.shape).reshape(len(self.axes), -1)
        edge = ((index == 0) | (index == np.array(self.shape)[:, None] - 1)).any(axis=0)
        return np.array([np.ones(edge.size), *(1 - 2 * (index % 2)), edge * 1e6])


@dataclass(frozen=True)
class Sums:
    """Each sum's log: NaN if it does not settle."""

    lattice: Lattice
    terms: FloatArray
    totals: FloatArray
    unknown: FloatArray | None = None  # a point that matters, at which the integrand is NaN


def _owners(space: Space, frame: FloatArray) -> list[Coordinate]:
    """The coordinate that each direction of the frame runs along."""
    return space.axes[::-1] if frame[0, 0] == 0 else space.axes


def _start(space: Space, modes: Sequence[Modes]) -> tuple[Lattice, list[tuple[float, float]]]:
    frame, axes, limits = modes[0].frame, [], []
    points = np.linalg.solve(frame, np.concatenate([m.points for m in modes]).T)
    widths = np.concatenate([m.widths for m in modes]).T
    for j, coordinate in enumerate(_owners(space, frame)):
        scales = np.minimum(widths[j], 1 if any(coordinate.finite) else np.inf)
        kept: list[int] = []
        for i in np.argsort(scales):
            if (np.abs(points[j, kept] - points[j, i]) > 4 * scales[i]).all():
                kept.append(i)
        axis = Axis(points[j, kept], scales[kept], 0, 0, 0.125)
        least, most = axis.place(coordinate.limits)
        low = max(axis.place(points[j] - 16 * scales).min(), least)
        axes.append(
            replace(axis, low=low, high=min(axis.place(points[j] + 16 * scales).max(), most))
        )
        limits.append((least, most))
    return Lattice(frame, tuple(axes)), limits


def _measure(lattice: Lattice, integrand: Integrand) -> tuple[Any, Any, Any, Any]:
    terms = np.array(integrand(*lattice.nodes), ndmin=2)
    unknown = np.isnan(terms)
    terms[unknown] = -np.inf
    totals = log_sum(terms, 1)
    shares = np.nan_to_num(np.exp(terms - totals[:, None]))
    return terms, totals, shares.reshape(-1, *lattice.shape), unknown.reshape(-1, *lattice.shape)


def _profile(shares: FloatArray, j: int) -> Any:
    return np.moveaxis(shares, j + 1, 1).reshape(len(shares), shares.shape[j + 1], -1).sum(axis=2)


def integrate(
    space: Space,
    integrand: Integrand,
    modes: Sequence[Modes],
    survey: bool = False,
    most_nodes: int | None = None,
) -> Sums:
    """Sum each row of the integrand. `survey` first looks over the whole space for remote mass."""
    lattice, limits = _start(space, modes)
    room = _MOST_NODES[len(limits) - 1]
    if survey:
        wide = [
            replace(a, low=lo, high=hi, step=2.0)
            for a, (lo, hi) in zip(lattice.axes, limits, strict=True)
        ]
        shares, axes = _measure(replace(lattice, axes=tuple(wide)), integrand)[2], []
        for j, axis in enumerate(lattice.axes):
            held = np.r_[
                wide[j].t[_profile(shares, j).max(axis=0) > _NEGLIGIBLE], axis.low, axis.high
            ]
            axes.append(replace(axis, low=held.min(), high=held.max(), step=0.5))
        lattice = replace(lattice, axes=tuple(axes))
    while True:
        terms, totals, shares, unknown = _measure(lattice, integrand)
        wider, finer, errors, edges = [], [], np.zeros(len(totals)), np.zeros(len(totals))
        for j, (axis, (least, most)) in enumerate(zip(lattice.axes, limits, strict=True)):
            profile = _profile(shares, j)
            ends = profile[:, [0, -1]] / axis.step
            down, up = (ends.max(axis=0) > _NEGLIGIBLE) * max(1, (axis.high - axis.low) / 4)
            wider.append(
                replace(axis, low=max(axis.low - down, least), high=min(axis.high + up, most))
            )
            error = np.abs(profile[:, ::2].sum(axis=1) - profile[:, 1::2].sum(axis=1))
            errors, edges = np.maximum(errors, error), np.maximum(edges, ends.max(axis=1))
            held = np.r_[axis.t[profile.max(axis=0) > 1e-6 * _NEGLIGIBLE], axis.place(axis.centres)]
            low, high = (
                max(axis.low, held.min() - 2 * axis.step),
                min(axis.high, held.max() + 2 * axis.step),
            )
            finer.append(
                replace(
                    axis, low=low, high=high, step=axis.step / (2 if error.max() > SETTLED else 1)
                )
            )
        widened = replace(lattice, axes=tuple(wider))
        if widened.shape != lattice.shape and math.prod(widened.shape) <= 2 * room:
            lattice = widened
            continue
        blocked = None
        if unknown.any():
            beside = shares * maximum_filter(unknown, (1,) + (3,) * len(limits))
            edges = np.maximum(edges, beside.reshape(len(totals), -1).sum(axis=1))
            if beside.max() > 1e-3 * _CUT_OFF:
                nearby = maximum_filter(shares.max(axis=0), 3) * unknown.any(axis=0)
                blocked = lattice.nodes[0][np.argmax(nearby)]
        truncated = edges > _CUT_OFF
        refined = replace(lattice, axes=tuple(finer))
        if not (errors > SETTLED).any() or math.prod(refined.shape) > (most_nodes or room):
            totals = np.where(truncated | (errors > ROUGH), np.nan, totals)
            return Sums(lattice, terms, totals, blocked)
        lattice = refined


def draw(sums: Sums, integrand: Integrand, size: int, rng: np.random.Generator) -> FloatArray:
    """Points from the first row's density, by rejection under the largest term near each cell."""
    lattice, kept = sums.lattice, [np.empty((0, len(sums.lattice.axes)))]
    roof = maximum_filter(sums.terms[0].reshape(lattice.shape), 3).ravel() + 0.1
    chances = np.exp(roof - log_sum(roof))
    while (wanted := size - sum(map(len, kept))) > 0:
        cells = rng.choice(len(roof), 2 * wanted + 16, p=chances)
        index = zip(lattice.axes, np.unravel_index(cells, lattice.shape), strict=True)
        places = [a.t[i] + a.step * (rng.random(len(cells)) - 0.5) for a, i in index]
        u, volumes = lattice.locate(places, False)
        kept.append(u[integrand(u, volumes) > roof[cells] - rng.exponential(size=len(cells))])
    return np.concatenate(kept)[:size]
