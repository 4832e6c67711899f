"""Matplotlib pictures. All but `overview` take an Axes, or make one, and return it."""

from .table import frequencies, overview, ranks, reference_distance, rows, strength

__all__ = ["frequencies", "overview", "ranks", "reference_distance", "rows", "strength"]
