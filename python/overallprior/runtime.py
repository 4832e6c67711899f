"""The thread limit and the instruction set of the C++ kernels."""

import os

from ._arguments import whole_number
from ._core import runtime as _runtime

_MOST_THREADS = 4096


def instruction_set() -> str:
    """The set in use: "avx512", "avx2", "neon" or "baseline". OVERALLPRIOR_SIMD lowers it."""
    return _runtime.instruction_set()


def get_num_threads() -> int:
    """The most threads that one call may use."""
    return _runtime.thread_limit()


def set_num_threads(limit: int) -> None:
    """Limit the threads that one call may use. Results do not depend on the limit."""
    _runtime.set_thread_limit(whole_number(limit, "the number of threads", 1, _MOST_THREADS))


def _default_threads() -> int:
    setting = os.environ.get("OVERALLPRIOR_NUM_THREADS", "").strip()
    if not setting:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"OVERALLPRIOR_NUM_THREADS must be a positive integer, not {setting!r}")
    return int(setting)


set_num_threads(min(_default_threads(), _MOST_THREADS))
