"""Counts from files. Libraries do the parsing; this package decides what the columns mean."""

from .options import Options
from .reading import Reading, read_counts, read_file

__all__ = ["Options", "Reading", "read_counts", "read_file"]
