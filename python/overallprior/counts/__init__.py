"""Every input becomes `Counts` here, and nowhere else."""

from .counts import Counts, as_counts
from .files import read_counts
from .rows import CountRows, RowTallies

__all__ = ["CountRows", "Counts", "RowTallies", "as_counts", "read_counts"]
