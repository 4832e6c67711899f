"""Runs each benchmark on one thread, and prints the comparison table at the end.

A benchmark times our call and its peers' with the `race` fixture, under one case name:

    race("beta_kl, 1e6", ours, target=5)        # at least 5 times the fastest peer
    race("beta_kl, 1e6", textbook, peer="Numba", error=2e-3)
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

import overallprior as op


@dataclass(frozen=True)
class Entry:
    peer: str | None
    seconds: float
    error: float | None
    target: float | None


RACES: dict[str, list[Entry]] = defaultdict(list)


@pytest.fixture(autouse=True)
def one_thread() -> Iterator[None]:
    before = op.get_num_threads()
    op.set_num_threads(1)
    yield
    op.set_num_threads(before)


@pytest.fixture
def race(benchmark: Any) -> Callable[..., Any]:
    """Times `call` (once a test). Give `rounds` for calls too slow to calibrate."""

    def run(
        case: str,
        call: Callable[[], Any],
        *,
        peer: str | None = None,
        error: float | None = None,
        target: float | None = None,
        rounds: int | None = None,
    ) -> Any:
        benchmark.group = case
        result = benchmark.pedantic(call, rounds=rounds) if rounds else benchmark(call)
        if benchmark.stats is not None:
            RACES[case].append(Entry(peer, benchmark.stats.stats.min, error, target))
        return result

    return run


def _describe(entry: Entry) -> str:
    scale, unit = next(
        pair
        for pair in ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
        if entry.seconds >= pair[0] or pair[1] == "ns"
    )
    name = f"{entry.peer} " if entry.peer else ""
    error = "" if entry.error is None else f" (error {entry.error:.0e})"
    return f"{name}{entry.seconds / scale:.3g} {unit}{error}"


def pytest_terminal_summary(terminalreporter: Any) -> None:
    if not RACES:
        return
    write = terminalreporter.write_line
    terminalreporter.section(f"least times, {op.instruction_set()}")
    write("| Case | overallprior | Peers | Fastest peer ÷ ours | Target |")
    write("|---|---|---|---|---|")
    for case, entries in RACES.items():
        peers = [entry for entry in entries if entry.peer]
        for ours in (entry for entry in entries if not entry.peer):
            ratio = min((peer.seconds / ours.seconds for peer in peers), default=None)
            shown = "" if ratio is None else f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
            target = "" if ours.target is None else f"{ours.target:.3g}"
            if ratio is not None and ours.target is not None and ratio < ours.target:
                target += ", missed"
            others = "; ".join(map(_describe, peers))
            write(f"| {case} | {_describe(ours)} | {others} | {shown} | {target} |")
