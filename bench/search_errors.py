"""A seeded search for each kernel's worst error, printed as the table of docs/accuracy.md.

    python bench/search_errors.py [--cases 100000] [--seed 0] [--worst] [KERNEL ...]

The true values are computed once and compared under every instruction set that this processor has.
"""

import argparse
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from flint import arb

import kernel_peers
import kernel_references
from overallprior import _core, kernels
from overallprior.slow.cases import PAIRINGS, SHAPES, count, log_uniform, prior, two_laws, whole

BOUND = 1e-12
LEAST, MOST = sys.float_info.min, sys.float_info.max
BEYOND = (5e-324, 1e308)
LONGEST_FOR_SCIPY, CASES_FOR_SCIPY = 10_000, 1000


@dataclass(frozen=True)
class Region:
    name: str
    share: float
    draw: Callable
    may_be_nan: bool = False


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def around(rng, value):
    return value * (1 + rng.normal() * log_uniform(rng, 1e-16, 0.1))


def laws_at_switches(rng, size):
    """Ratios at which the number of nodes, the method or the logarithm's branch changes."""
    first = two_laws(rng, size, "apart", pick(rng, SHAPES, (1e-3, 1e3), (0.5, 2)))[0]
    ratios = [around(rng, pick(rng, 1, 0.985, 1.015, 1 / 1.4, 1.4, 0.5, 0.75, 2)) for _ in first]
    return first, first * ratios * pick(rng, 1, 1, 1, log_uniform(rng, 1e-3, 1e3))


def law_regions(size, pack, reach=75):
    def within(shapes, *pairings):
        return lambda rng: pack(*two_laws(rng, size(rng), pick(rng, *pairings), shapes))

    return [
        Region("1e-12 to 1e15, far apart", 0.2, within(SHAPES, "apart")),
        Region("1e-12 to 1e15, close or partly equal", 0.3, within(SHAPES, *PAIRINGS[1:])),
        Region("switches", 0.3, lambda rng: pack(*laws_at_switches(rng, size(rng)))),
        Region(f"1e-{reach} to 1e{reach}", 0.15, within((10.0**-reach, 10.0**reach), *PAIRINGS)),
        Region("beyond the domain", 0.05, within(BEYOND, *PAIRINGS), may_be_nan=True),
    ]


def extreme_prior(rng):
    """m up to 1e300, and a from the subnormals up to where m·a overflows."""
    m = pick(rng, 2.0, 3.0, 1e300, float(whole(rng, 2, 1e300)))
    a = pick(rng, 1e-300, log_uniform(rng, 5e-324, LEAST), log_uniform(rng, 1e-300, 1e308 / m))
    return pick(rng, a, a, 1e300 / m, log_uniform(rng, 1e-3, 1e3) / m), m


def huge_n(rng):
    return pick(rng, 2**53, *[whole(rng, 1e6, 2**53)] * 9)


def tail_near_underflow(rng):
    """A tail there is the exponential of about -700, which must be right to 1e-15."""
    a, m, n = log_uniform(rng, 10, 1e6), float(whole(rng, 2, 300)), whole(rng, 1e3, 1e5)
    above = np.count_nonzero(kernels.tails(a, m, n) > log_uniform(rng, LEAST, 1e-270))
    return min(int(above), n - 1), a, m, n


def cell_regions(general, kind):
    """Regions of (x or j, a, m or b, n). `kind` is "point", "tail" or "tails"."""

    def cell(draw_prior, draw_n, adjust=lambda rng, j, a, n: (j, a)):
        def draw(rng):
            (a, m), n = draw_prior(rng), draw_n(rng)
            b = (m - 1) * a
            if general:
                a, b = pick(rng, (a, b), (b, a), (a, draw_prior(rng)[0]))
            j, a = adjust(rng, count(rng, a, b, n, n - (kind != "point")), a, n)
            return j, a, b if general else m, n

        return draw

    def at_junction(rng, j, a, n):
        edge = pick(rng, 0, 256, 268, 512, 1024) + int(rng.integers(-2, 3))
        return min(max(pick(rng, j, edge, n - edge), 0), n - 1), a

    def with_short_sum(rng, j, a, n):
        return pick(rng, (whole(rng, 0, 299), a), (j, float(whole(rng, 1, 300))))

    def narrow(rng):
        return log_uniform(rng, 1e8, 1e20), float(whole(rng, 2, 1e6))

    def unit_shapes(rng):
        return around(rng, pick(rng, 1, 1, 0.5, 8)), float(whole(rng, 2, 100))

    def sizes(low, high):
        return lambda rng: whole(rng, low, high)

    if kind == "point":
        return [
            Region("n to 1e4", 0.3, cell(prior, sizes(1, 1e4))),
            Region("n to 2^53", 0.4, cell(prior, huge_n)),
            Region("nearly binomial", 0.1, cell(narrow, huge_n)),
            Region("switches", 0.1, cell(unit_shapes, sizes(1, 1e6))),
            Region("extreme shapes", 0.1, cell(extreme_prior, sizes(1, 2**53))),
        ]
    long = (
        [
            Region("n to 1e6", 0.03, cell(prior, sizes(1e4, 1e6))),
            Region("near underflow", 0.2, tail_near_underflow),
        ]
        if kind == "tails"
        else [
            Region("n to 2^53", 0.2, cell(prior, huge_n, with_short_sum)),
            Region("nearly binomial, n to 1e9", 0.03, cell(narrow, sizes(1e3, 1e9))),
        ]
    )
    return [
        Region("n to 1e4", 0.5, cell(prior, sizes(1, 1e4))),
        *long,
        Region("switches", 0.15, cell(unit_shapes, sizes(1000, 1e4), at_junction)),
        Region("extreme shapes", 0.08, cell(extreme_prior, sizes(1, 1e4))),
    ]


def fisher_switch(rng):
    """Where the recurrence gives way to the integral."""
    m = float(whole(rng, 2, 1e6))
    a = pick(rng, around(rng, 8), log_uniform(rng, 1e-3, 1e6) / m)
    n = 1200 * (m * a + 1200) / 36 * pick(rng, around(rng, 1), log_uniform(rng, 1, 10))
    return a, m, int(n)


def distance_switch(rng):
    m = float(whole(rng, 2, 4))
    return around(rng, pick(rng, 0.5, 0.75, 1 / 3)), m, pick(rng, 0, 1, 2, 5, 119, 120, 121, 122)


def extreme_distance(rng):
    a, m = extreme_prior(rng)
    return min(max(a, 1e-300), 1e280 / m), m, whole(rng, 0, 6)


def optimal_regions():
    def sized(draw_n, most_cells=1e20):
        return lambda rng: (float(whole(rng, 2, most_cells)), draw_n(rng))

    return [
        Region("n to 12", 0.9, sized(lambda rng: whole(rng, 0, 12))),
        Region("n to 1,000", 0.02, sized(lambda rng: whole(rng, 12, 1000))),
        Region("n to 2^53", 0.004, sized(huge_n)),
        Region("switches", 0.01, lambda rng: distance_switch(rng)[1:]),
        Region("m to 1e300", 0.07, sized(lambda rng: whole(rng, 0, 12), 1e300)),
    ]


REGIONS = {
    "beta_kl": law_regions(lambda rng: 2, lambda first, second: (*first, *second), reach=150),
    "gamma_kl": law_regions(lambda rng: 2, lambda first, second: (*first, *second)),
    "dirichlet_kl": law_regions(
        lambda rng: whole(rng, 60, 200) if rng.random() < 0.02 else whole(rng, 2, 6),
        lambda *laws: laws,
    ),
    "cell_logpmf": cell_regions(False, "point"),
    "beta_binomial_logpmf": cell_regions(True, "point"),
    "log_tail": cell_regions(False, "tail"),
    "beta_binomial_log_tail": cell_regions(True, "tail"),
    "tails": cell_regions(False, "tails"),
    "fisher_information": [
        Region("n to 1e4", 0.6, lambda rng: (*prior(rng), whole(rng, 2, 1e4))),
        Region("n to 2^53", 0.15, lambda rng: (*prior(rng), huge_n(rng))),
        Region("switches", 0.1, fisher_switch),
        Region("extreme a and m", 0.15, lambda rng: (*extreme_prior(rng), whole(rng, 2, 2**53))),
    ],
    "reference_distance": [
        Region("n to 12", 0.9, lambda rng: (*prior(rng), whole(rng, 0, 12))),
        Region("n to 1,000", 0.02, lambda rng: (*prior(rng), whole(rng, 12, 1000))),
        Region("n to 2^53", 0.004, lambda rng: (*prior(rng), huge_n(rng))),
        Region("switches", 0.02, distance_switch),
        Region("extreme a and m", 0.015, extreme_distance),
        Region(
            "beyond the domain",
            0.005,
            lambda rng: (*extreme_prior(rng), whole(rng, 0, 6)),
            may_be_nan=True,
        ),
    ],
    "optimal_concentration": optimal_regions(),
}


def evaluate(module, name, cases):
    """The values of one implementation; SciPy's sums are None where they would take too long."""
    function = getattr(module, name)
    is_sum = not name.endswith(("_kl", "_logpmf"))
    values = []
    for case in cases:
        if module is kernel_peers and is_sum and case[-1] > LONGEST_FOR_SCIPY:
            values.append(None)
            continue
        numbers = [x if np.ndim(x) else np.float64(x) for x in case]
        with np.errstate(all="ignore"):
            values.append(
                function(*numbers[1:])[case[0]] if name == "tails" else function(*numbers)
            )
    return values


def evaluate_under(instruction_set, name, cases):
    if instruction_set == _core.runtime.instruction_set():
        return evaluate(kernels, name, cases)
    child = subprocess.run(
        [sys.executable, __file__, "--serve", name],
        input=pickle.dumps(cases),
        stdout=subprocess.PIPE,
        env={**os.environ, "OVERALLPRIOR_SIMD": instruction_set},
        check=True,
    )
    return pickle.loads(child.stdout)


def true_value(name, case):
    if name == "tails":
        return float(arb(kernel_references.log_tail(*case)).exp())
    if name == "optimal_concentration":
        case = (*case, float(kernels.optimal_concentration(*case)))
    return float(getattr(kernel_references, name)(*case))


def errors(name, found, true):
    """Relative errors; for a logarithm, relative to at least 1. NaN where the answer is NaN."""
    found, true = np.array(found, dtype=float), np.array(true)
    with np.errstate(all="ignore"):
        scale = np.clip(np.abs(true), 1 if "log" in name else LEAST, MOST)
        return np.where(found == true, 0, np.abs(found - true) / scale)


@dataclass(frozen=True)
class Finding:
    region: Region
    cases: int
    peak: float
    worst: tuple
    nan_share: float
    scipy_peak: float | None

    @property
    def ok(self):
        return self.peak <= BOUND and (self.region.may_be_nan or self.nan_share == 0)


def draw_cases(name, region, how_many, rng):
    drawn = []
    while len(drawn) < how_many:
        with np.errstate(over="ignore"):
            case = region.draw(rng)
        if not name.endswith("_kl") or all(np.all((x > 0) & (x < math.inf)) for x in case):
            drawn.append(case)
    return drawn


def search(name, cases, seed=0, instruction_sets=None):
    """Yields a `Finding` for each region of one kernel."""
    sets = instruction_sets or [_core.runtime.instruction_set()]
    all_shares = sum(region.share for region in REGIONS[name])
    rng = np.random.default_rng(seed)
    samples = [draw_cases(name, r, cases * r.share / all_shares, rng) for r in REGIONS[name]]
    every_case = [case for drawn in samples for case in drawn]
    values = np.array([evaluate_under(each, name, every_case) for each in sets])
    by_region = np.split(values, np.cumsum([len(drawn) for drawn in samples[:-1]]), axis=1)
    for region, drawn, found in zip(REGIONS[name], samples, by_region, strict=True):
        true = [true_value(name, case) for case in drawn]
        ours = errors(name, found, true)
        missing = np.isnan(ours).any(axis=0)
        peaks = np.nan_to_num(ours, nan=0 if region.may_be_nan else math.inf).max(axis=0)

        textbook = evaluate(kernel_peers, name, drawn[:CASES_FOR_SCIPY])
        tried = [value is not None for value in textbook]
        theirs = np.nan_to_num(errors(name, textbook, true[:CASES_FOR_SCIPY])[tried], nan=math.inf)
        scipy_peak = theirs.max() if theirs.size else None
        worst = tuple(np.asarray(x).tolist() for x in drawn[peaks.argmax()])
        yield Finding(region, len(drawn), peaks.max(), worst, missing.mean(), scipy_peak)


def show(error):
    return "" if error is None else "no digits" if error >= 1 else f"{error:.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="KERNEL", default=list(REGIONS))
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worst", action="store_true", help="show where each peak fell")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        values = evaluate(kernels, options.serve, pickle.load(sys.stdin.buffer))
        return pickle.dump(np.array(values), sys.stdout.buffer)

    print("| Kernel | Region | Cases | Peak error | SciPy's |\n|---|---|---|---|---|")
    sets, failures = _core.runtime.supported_instruction_sets(), 0
    for name in options.names:
        for found in search(name, options.cases, options.seed, sets):
            nans = f", NaN in {found.nan_share:.1%}" if found.nan_share else ""
            cells = f"{found.cases:,}", show(found.peak) + nans, show(found.scipy_peak)
            print(f"| `{name}` | {found.region.name} | {' | '.join(cells)} |", flush=True)
            failures += not found.ok
            if options.worst or not found.ok:
                print(f"  at {found.worst}", file=sys.stderr)
    return f"{failures} regions are out of bounds" if failures else None


if __name__ == "__main__":
    sys.exit(main())
