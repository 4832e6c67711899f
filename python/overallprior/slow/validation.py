"""`validate`: the fast kernels against the printed formulas, on this machine."""

import math
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import overallprior

from .. import kernels as fast
from .._progress import progress
from .._typing import Seed
from . import cases as draw
from . import kernels as slow

Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class KernelResult:
    """One kernel's worst error, and the arguments at which it fell."""

    kernel: str
    error: float
    tolerance: float
    arguments: Arguments

    @property
    def ok(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True, repr=False)
class Validation:
    """The report of `validate`. Print it, or read `ok` and `results`."""

    results: tuple[KernelResult, ...]
    cases: int
    instruction_set: str

    @property
    def ok(self) -> bool:
        """Whether every kernel kept within its tolerance."""
        return all(result.ok for result in self.results)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [
            f"Fast kernels ({self.instruction_set}) against mpmath, {self.cases:,} cases each",
            f"{'kernel':<24}{'worst error':>12}{'tolerance':>11}          at",
        ]
        lines += [
            f"{result.kernel:<24}{result.error:>12.1e}{result.tolerance:>11.0e}  "
            f"{'ok' if result.ok else 'FAILED':<8}({', '.join(map(_show, result.arguments))})"
            for result in self.results
        ]
        failed = [result.kernel for result in self.results if not result.ok]
        verdict = f"FAILED: {', '.join(failed)}" if failed else "All kernels are within tolerance."
        return "\n".join([*lines, verdict])


def _show(argument: Any) -> str:
    if isinstance(argument, overallprior.Counts):
        return f"Counts.from_frequencies({argument.frequencies}, m={argument.m})"
    return repr(argument)


def _two_laws(rng: np.random.Generator, size: int) -> tuple[list[float], list[float]]:
    first, second = draw.two_laws(rng, size, str(rng.choice(draw.PAIRINGS)))
    return first.tolist(), second.tolist()


def _four_parameters(rng: np.random.Generator) -> Arguments:
    first, second = _two_laws(rng, 2)
    return (*first, *second)


def _sample_size(rng: np.random.Generator, long: draw.Range) -> int:
    """Mostly short, since the printed sums cost n; 1 in 50 is long enough for the integrals."""
    if rng.random() < 0.02:
        return draw.whole(rng, *long)
    return draw.whole(rng, 1, min(long[0] / 4, 500))


def _table(long: draw.Range) -> Callable[[np.random.Generator], Arguments]:
    return lambda rng: (*draw.prior(rng), _sample_size(rng, long))


def _cell(rng: np.random.Generator, n: int, last: int, general: bool) -> Arguments:
    a, m = draw.prior(rng)
    b = draw.log_uniform(rng, *draw.SHAPES) if general else (m - 1) * a
    return draw.count(rng, a, b, n, last), a, b if general else m, n


def _point(general: bool) -> Callable[[np.random.Generator], Arguments]:
    return lambda rng: _cell(rng, n := draw.whole(rng, 1, 1e12), n, general)


def _tail(general: bool) -> Callable[[np.random.Generator], Arguments]:
    return lambda rng: _cell(rng, n := _sample_size(rng, (2000, 10000)), n - 1, general)


def _likelihood(rng: np.random.Generator) -> Arguments:
    a, m = draw.prior(rng)
    counts = {draw.whole(rng, 1, 1e8) for _ in range(min(int(m), 4))}
    frequencies = {x: draw.whole(rng, 1, min(m // len(counts), 1000)) for x in sorted(counts)}
    return a, overallprior.Counts.from_frequencies(frequencies, m=int(m))


@dataclass(frozen=True)
class _Check:
    kernel: str
    arguments: Callable[[np.random.Generator], Arguments]
    tolerance: float = 1e-12

    def error(self, arguments: Arguments) -> float:
        """Relative to the true value; for a logarithm, to at least 1."""
        home = fast if hasattr(fast, self.kernel) else overallprior
        found = np.asarray(getattr(home, self.kernel)(*arguments))
        true = np.array(getattr(slow, self.kernel)(*arguments), dtype=float)
        least = 1.0 if "log" in self.kernel else sys.float_info.min
        with np.errstate(all="ignore"):
            errors = np.where(found == true, 0, abs(found - true) / np.maximum(abs(true), least))
        return math.inf if np.isnan(errors).any() else float(errors.max())


_CHECKS = (
    _Check("beta_kl", _four_parameters),
    _Check("gamma_kl", _four_parameters),
    _Check("dirichlet_kl", lambda rng: _two_laws(rng, draw.whole(rng, 2, 6))),
    _Check("cell_logpmf", _point(general=False)),
    _Check("tail", _tail(general=False)),
    _Check("log_tail", _tail(general=False)),
    _Check("tails", _table((2000, 10000))),
    _Check("beta_binomial_logpmf", _point(general=True)),
    _Check("beta_binomial_log_tail", _tail(general=True)),
    _Check("fisher_information", _table((45000, 50000))),
    _Check("log_fisher_information", _table((1000, 3000))),
    _Check("reference_distance", _table((200, 400))),
    _Check("optimal_concentration", lambda rng: _table((200, 1000))(rng)[1:]),
    _Check("log_marginal_likelihood", _likelihood, 1e-11),
)


def validate(cases: int = 200, rng: Seed = 0) -> Validation:
    """Compare each fast kernel with its printed formula in mpmath, on random arguments.

    Parameters
    ----------
    cases : int
        The number of cases for each kernel.
    rng : int or numpy.random.Generator, optional
        The seed of the cases.

    Returns
    -------
    Validation
        Each kernel's worst error and where it fell. Its `ok` is true if all are within tolerance.
    """
    if operator.index(cases) < 1:
        raise ValueError(f"cases must be at least 1, not {cases}")
    generator = np.random.default_rng(rng)
    results = []
    with progress(cases * len(_CHECKS), "Validating", "case") as bar:
        for check in _CHECKS:
            worst = KernelResult(check.kernel, -1.0, check.tolerance, ())
            for _ in range(cases):
                arguments = check.arguments(generator)
                if (error := check.error(arguments)) > worst.error:
                    worst = KernelResult(check.kernel, error, check.tolerance, arguments)
                bar.update()
            results.append(worst)
    return Validation(tuple(results), cases, overallprior.instruction_set())
