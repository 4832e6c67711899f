"""Redraws Figures 1 and 4 of Berger, Bernardo and Sun (2015), "Overall objective priors".

Usage: python examples/paper_figures.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import overallprior as op


def reference_distances() -> Figure:
    """Figure 1: whatever m and n are, the loss is least near a = 0.8/m."""
    figure = Figure(figsize=(9, 7), layout="constrained")
    panels = figure.subplots(2, 2, sharey=True)
    for ax, m in zip(panels.flat, (10, 100, 200, 1000), strict=True):
        op.plot.reference_distance(m, [5, 10, 25, 100, 500], ax)
    panels[0, 0].set_ylim(0, 4.5)
    return figure


def reference_priors() -> Figure:
    """Figure 4: the reference prior (22) of a, and its approximation (24)."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    ax = figure.add_subplot()
    a = np.linspace(0.001, 0.5, 500)
    for color, (m, n) in zip(("C0", "C1"), ((150, 10), (500, 10)), strict=True):
        exact, approximate = op.reference_prior(m, n), op.reference_prior(m, n, approximate=True)
        ax.plot(a, exact.pdf(a), color=color, label=f"m = {m}, n = {n}: exact")
        ax.plot(a, approximate.pdf(a), ":", color=color, label="approximate")
    ax.set(xlim=(0, 0.5), ylim=(0, 6), xlabel="concentration a", ylabel="prior density")
    ax.legend(frameon=False)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in (("figure1.png", reference_distances), ("figure4.png", reference_priors)):
        draw().savefig(folder / name, dpi=120)
        print(folder / name)
