"""Refusal of requests that cannot fit in memory, before any of the work is done."""

import math
import os
import sys
from decimal import Decimal

# Below this a request is left to the allocator, which spares small calls two system calls.
_ALWAYS_FITS = 1 << 24


class TooLargeError(ValueError, MemoryError):
    """A request whose result or working space exceeds the memory this process can have."""


def memory_limit() -> float:
    """Return the lesser of physical memory and the address-space limit, in bytes."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return physical if address_space == resource.RLIM_INFINITY else min(physical, address_space)


def require_memory(nbytes: float, what: str) -> None:
    """Raise `TooLargeError` unless `nbytes` can fit; `what` is the subject of its message.

    `nbytes` may be an int of any size, or infinite.
    """
    if nbytes <= _ALWAYS_FITS or nbytes <= (limit := memory_limit()):
        return
    raise TooLargeError(
        f"{what} would need {_in_gigabytes(nbytes)} memory, "
        f"and this process can have {limit / 1e9:.3g} GB"
    )


def _in_gigabytes(nbytes: float) -> str:
    if nbytes == math.inf:
        return "infinite"
    return f"{Decimal(int(nbytes)).scaleb(-9):.3g} GB of"  # may be past the largest float
