"""The one place that imports pyplot, which belongs to an optional extra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def new_figure(**options: Any) -> Figure:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need Matplotlib: pip install matplotlib") from error
    return pyplot.figure(layout="constrained", **options)


def axes_or_new(ax: Axes | None) -> Axes:
    return new_figure().add_subplot() if ax is None else ax
