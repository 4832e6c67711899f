"""Divergences and model criteria along a path of priors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .canvas import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..boundary import Family

_PATH = np.logspace(-6, 0, 19)
_LABEL = "g (smaller is vaguer)"


def divergences(
    family: Family, g: ArrayLike = _PATH, *, tol: float = 0.01, ax: Axes | None = None
) -> Axes:
    """Draw both divergences from the boundary posterior against g, with `tol` and g_max."""
    from ..boundary import check

    result, ax = check(family, np.atleast_1d(g), tol=tol), axes_or_new(ax)
    for name, style in (("kl_g0", "-"), ("kl_0g", "--")):
        values = getattr(result, name)
        label = f"{name} (infinite)" if np.isinf(values).all() else name
        ax.plot(result.g, np.where(np.isfinite(values), values, np.nan), style, label=label)
    ax.plot(result.g, np.full(len(result.g), tol), ":", color="grey", label=f"tol = {tol:g}")
    if result.g_max is not None and 0 < result.g_max < np.inf:
        ax.plot(result.g_max, tol, "ko", label=f"g_max = {result.g_max:.3g}")
    title = f"{result.verdict}{'' if result.proved else ' (numerical)'}"
    ax.set(xscale="log", yscale="log", xlabel=_LABEL, ylabel="divergence (nats)", title=title)
    ax.legend()
    return ax


def criteria(
    family: Family,
    g: ArrayLike = _PATH,
    *,
    fields: Sequence[str] = ("mlc", "mlc1", "cvc", "pbf", "dic", "udic"),
    split: int = 1,
    ax: Axes | None = None,
) -> Axes:
    """Draw model criteria against g: solid if finite at g=0, else dashed."""
    from ..boundary import assessment

    if unknown := [name for name in fields if name not in assessment.FIELDS]:
        raise ValueError(f"{unknown[0]!r} is not among {', '.join(assessment.FIELDS)}")
    result, ax = assessment.criteria(family, g, split=split), axes_or_new(ax)
    for name in fields:
        if (values := getattr(result, name)) is not None:
            ax.plot(result.g, values, "-" if name in result.stable else "--", label=name)
    if result.point_mass is not None and np.isfinite(level := result.point_mass["mlc"]):
        ax.axhline(level, color="grey", linestyle=":", label="point mass")
    title = "dashed: not finite at g = 0"
    ax.set(xscale="log", xlabel=_LABEL, ylabel="criterion (lower is better)", title=title)
    ax.legend()
    return ax
