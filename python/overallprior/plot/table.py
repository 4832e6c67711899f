"""Pictures of a table's fit. Their cost grows with the distinct counts, and not with m or n."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import kernels
from ..distributions import Distribution
from ..table import Posterior, RowFits
from ..table.report import number, sizes
from .canvas import axes_or_new, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS = 300
_MOST_STEPS = 2000
_RANKS_PAST_SEEN = 1e4  # empty cells are drawn up to this multiple of the seen ones


def strength(post: Posterior, ax: Axes | None = None) -> Axes:
    """Draw the prior and the posterior of the strength, as densities of its logarithm.

    Each is scaled to a peak of 1, since a large table's posterior is far narrower than the prior.
    A prior with one value of a is a vertical line.
    """
    ax = axes_or_new(ax)
    prior, posterior = post.strength_prior, post.strength
    ax.set_xscale("log")
    if prior is None:
        value = float(posterior.mean())
        ax.plot([value, value], [0, 1], color="C0", label=f"{post.prior}: {value:.4g}")
        ax.set_xlim(value / 100, value * 100)
    else:
        both = np.unique(np.concatenate([_span(prior, 0.01), _span(posterior, 1e-3)]))
        points = np.union1d(both, np.geomspace(both[0], both[-1], _POINTS))
        ax.plot(points, _relative_density(prior, points), "--", color="0.45", label="prior")
        height = _relative_density(posterior, points)
        ax.plot(points, height, color="C0", label="posterior")
        ax.fill_between(points, height, color="C0", alpha=0.2, linewidth=0)
    ax.set_xlabel("strength w" if post.prior == "heavy-tailed" else "strength v = m·a")
    ax.set_ylabel("relative density of its logarithm")
    ax.set_ylim(0, 1.25)
    ax.set_yticks([0, 0.5, 1])
    ax.legend(loc="upper center", ncols=2, frameon=False)
    return ax


def _span(law: Distribution, tail: float) -> Any:
    ends = np.clip([law.ppf(tail), law.isf(tail)], 1e-100, 1e100)
    return np.geomspace(ends[0], ends[1], _POINTS)


def _relative_density(law: Distribution, points: Any) -> Any:
    logs = law.logpdf(points) + np.log(points)
    return np.exp(logs - logs.max())


def ranks(post: Posterior, ax: Axes | None = None, confidence: float = 0.95) -> Axes:
    """Draw each cell's probability, with its interval, against the rank of its count.

    Cells with one count share a step. Empty cells come last, where m is finite.
    """
    ax = axes_or_new(ax)
    counts = post.counts
    values = counts.distinct[::-1]
    ends = np.cumsum(counts.multiplicities[::-1], dtype=float)
    if values.size > _MOST_STEPS:  # more than can be seen: keep steps evenly spaced in log rank
        kept = np.unique(np.searchsorted(ends, np.geomspace(1, ends[-1], _MOST_STEPS)))
        values, ends = values[kept], ends[kept]
    if counts.seen < counts.m < math.inf:
        last = min(float(counts.m), _RANKS_PAST_SEEN * max(counts.seen, 1))
        values, ends = np.append(values, 0), np.append(ends, last)
    ax.set(xscale="log", yscale="log", xlabel="rank", ylabel="probability of a cell")
    if values.size == 0:
        ax.text(0.5, 0.5, "no cell was seen", ha="center", transform=ax.transAxes)
        return ax

    law = post.given_count(values)
    mean, (lower, upper) = np.asarray(law.mean()), law.interval(confidence)
    edges = np.append(1, ends + 1)
    # An empty cell's interval can reach down hundreds of decades.
    floor = max(min(mean.min(), 1 / max(counts.n, 1)) / 100, 1e-305)
    band = np.maximum(upper, floor)
    label = f"{100 * confidence:g} % interval"
    ax.stairs(
        band,
        edges,
        baseline=np.maximum(lower, floor),
        fill=True,
        color="C0",
        alpha=0.25,
        label=label,
    )
    ax.stairs(mean, edges, baseline=None, color="C0", linewidth=1.5, label="posterior mean")
    if counts.n:
        seen = values[values > 0] / counts.n
        style: dict[str, Any] = {"color": "C1", "linestyle": ":", "linewidth": 1.5}
        ax.stairs(seen, edges[: seen.size + 1], baseline=None, label="count / n", **style)
    ax.set_xlim(1, edges[-1])
    top = max(band.max(), mean.max(), values[0] / max(counts.n, 1))
    ax.set_ylim(max(floor, min(np.min(lower), mean.min()) / 2), 2 * top)
    ax.legend(loc="lower left", frameon=False)
    return ax


def frequencies(post: Posterior, ax: Axes | None = None) -> Axes:
    """Draw how many cells hold each small count, beside how many the fitted model predicts."""
    ax = axes_or_new(ax)
    check = post.check()
    places = np.arange(len(check.classes))
    ax.bar(places, check.observed, color="C0", alpha=0.45, label="observed")
    ax.plot(places, check.predicted, "D", color="C3" if check.alarm else "k", label="predicted")
    ax.set_xticks(places, check.classes)
    ax.tick_params("x", labelsize="small")
    ax.set_ylim(0, 1.2 * max(check.observed.max(), check.predicted.max(), 1))
    ax.set(xlabel="count", ylabel="cells")
    ax.legend(loc="upper center", ncols=2, frameon=False)
    return ax


def reference_distance(m: float, n: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the reference distance d(a | m, n) against a, and mark its minimum a*.

    `n` is a sample size, or several for a curve each.
    """
    samples = np.atleast_1d(np.asarray(n, float))
    if not 2 <= m <= 1e300 or m != math.floor(m):
        raise ValueError(f"m must be a whole number from 2 to 1e300, not {m}")
    if samples.ndim > 1 or not np.all(
        (samples >= 1) & (samples <= 2**53) & (samples == np.floor(samples))
    ):
        raise ValueError(f"n must be whole numbers from 1 to 2**53, not {n!r}")
    ax = axes_or_new(ax)
    a = np.linspace(0.05, 3, _POINTS) / m
    for size in samples:
        best = kernels.optimal_concentration(m, size)
        label = f"n = {number(int(size))}, a* = {best:.3g}"
        (curve,) = ax.plot(a, kernels.reference_distance(a, m, size), label=label)
        ax.plot(
            best,
            kernels.reference_distance(best, m, size),
            "o",
            color=curve.get_color(),
            markersize=4,
        )
    ax.set(xlabel="concentration a", ylabel="reference distance (nats)", title=f"m = {number(m)}")
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    ax.legend(frameon=False, fontsize="small")
    return ax


def rows(fits: RowFits, ax: Axes | None = None, quantity: str = "unseen_mass") -> Axes:
    """Draw each row's mean "unseen_mass" or "entropy" against its total count."""
    if quantity not in ("unseen_mass", "entropy"):
        raise ValueError(f'quantity must be "unseen_mass" or "entropy", not {quantity!r}')
    ax = axes_or_new(ax)
    frame = fits.to_frame()
    for prior, part in frame.groupby("prior"):
        color = "C1" if prior == "heavy-tailed" else "C0"
        style: dict[str, Any] = {"markersize": 4, "alpha": 0.5, "rasterized": len(frame) > 10_000}
        ax.plot(part["n"], part[quantity], ".", color=color, label=str(prior), **style)
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)  # empty rows are drawn too
    ax.autoscale_view()
    ax.set(xlabel="n", ylabel="unseen mass" if quantity == "unseen_mass" else "entropy (nats)")
    ax.legend(title="prior", frameon=False, markerscale=2)
    return ax


def overview(
    fit: Posterior | RowFits, confidence: float = 0.95, figure: Figure | None = None
) -> Figure:
    """Fill a figure with a posterior's `strength`, `ranks` and `frequencies`, or with `rows`."""
    figure = new_figure() if figure is None else figure
    if isinstance(fit, RowFits):
        figure.set_size_inches(9, 4)
        rows(fit, figure.add_subplot(1, 2, 1), "unseen_mass")
        rows(fit, figure.add_subplot(1, 2, 2), "entropy")
        figure.suptitle(f"{len(fit):,} tables of m = {number(fit.m)} cells")
        return figure
    figure.set_size_inches(13, 4)
    strength(fit, figure.add_subplot(1, 3, 1))
    ranks(fit, figure.add_subplot(1, 3, 2), confidence)
    frequencies(fit, figure.add_subplot(1, 3, 3))
    figure.suptitle(f"{sizes(fit.counts)}, {fit.prior} prior")
    return figure
