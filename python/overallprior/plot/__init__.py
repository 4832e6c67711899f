"""Matplotlib pictures. Each but `overview` draws on the Axes given, or a new one, and returns it."""

from .table import frequencies, overview, ranks, reference_distance, rows, strength

__all__ = ["frequencies", "overview", "ranks", "reference_distance", "rows", "strength"]
