"""Counts from files. Libraries do the parsing; this package decides what the columns mean."""

from .reading import Reading, read_counts, read_file

__all__ = ["Reading", "read_counts", "read_file"]
