"""Matplotlib pictures. All but `overview` take an Axes, or make one, and return it."""

from .boundary import criteria, divergences
from .table import frequencies, overview, ranks, reference_distance, rows, strength

__all__ = [
    "criteria",
    "divergences",
    "frequencies",
    "overview",
    "ranks",
    "reference_distance",
    "rows",
    "strength",
]
