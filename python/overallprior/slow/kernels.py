"""The kernels as the papers print them. Equation numbers are those of Berger, Bernardo and Sun."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import mpmath as mp

from .precision import Number, are_positive, exact, formula, is_whole, total, wanted_digits


def _is_table(a: Number, m: Number, n: Number) -> bool:
    return are_positive(a) and is_whole(m, 2) and is_whole(n, 0)


def _is_cell(x: Number, a: Number, m: Number, n: Number) -> bool:
    return is_whole(x) and _is_table(a, m, n)


def _is_beta_binomial(x: Number, a: Number, b: Number, n: Number) -> bool:
    return is_whole(x) and are_positive(a, b) and is_whole(n, 0)


def _other_cells(a: Number, m: Number) -> Number:
    """The shape b = (m - 1)a, unrounded."""
    return mp.fmul(mp.fsub(m, 1, exact=True), a, exact=True)


def _dirichlet_kl_terms(alpha: list[Number], alpha0: list[Number]) -> Iterator[Number]:
    strength, strength0 = mp.fsum(alpha), mp.fsum(alpha0)
    yield from (mp.loggamma(strength), -mp.loggamma(strength0))
    at_strength = mp.digamma(strength)
    for a, a0 in zip(alpha, alpha0, strict=True):
        yield from (mp.loggamma(a0), -mp.loggamma(a))
        yield from ((a - a0) * mp.digamma(a), -(a - a0) * at_strength)


@formula(lambda alpha, alpha0: len(alpha) > 0 and are_positive(*alpha, *alpha0))
def dirichlet_kl(alpha: list[Number], alpha0: list[Number]) -> Number:
    """KL(Dirichlet(alpha) || Dirichlet(alpha0))."""
    if alpha == alpha0 or len(alpha) == len(alpha0) == 1:
        return mp.mpf(0)
    return total(lambda: _dirichlet_kl_terms(alpha, alpha0))


@formula(are_positive)
def beta_kl(a: Number, b: Number, a0: Number, b0: Number) -> Number:
    """KL(Beta(a, b) || Beta(a0, b0)), from section 3.2."""
    return dirichlet_kl([a, b], [a0, b0])


@formula(are_positive)
def gamma_kl(shape: Number, rate: Number, shape0: Number, rate0: Number) -> Number:
    """KL(Gamma(shape, rate) || Gamma(shape0, rate0))."""
    if (shape, rate) == (shape0, rate0):
        return mp.mpf(0)

    def terms() -> Iterator[Number]:
        yield from (mp.loggamma(shape0), -mp.loggamma(shape), (shape - shape0) * mp.digamma(shape))
        yield from (shape0 * mp.log(rate), -shape0 * mp.log(rate0), shape * rate0 / rate, -shape)

    return total(terms)


@formula(_is_beta_binomial)
def beta_binomial_logpmf(x: Number, a: Number, b: Number, n: Number) -> Number:
    """log of C(n, x) B(x + a, n - x + b) / B(a, b)."""
    if n == 0 or not 0 <= x <= n:
        return mp.mpf(0) if x == 0 else -mp.inf

    def terms() -> Iterator[Number]:
        yield from (mp.loggamma(z) for z in (n + 1, x + a, n - x + b, a + b))
        yield from (-mp.loggamma(z) for z in (x + 1, n - x + 1, n + a + b, a, b))

    return total(terms)


@formula(_is_cell)
def cell_logpmf(x: Number, a: Number, m: Number, n: Number) -> Number:
    """The log-probability that one cell's count is x."""
    return beta_binomial_logpmf(x, a, _other_cells(a, m), n)


def _probabilities(a: Number, b: Number, n: int) -> list[Number]:
    """C(n, x) (a)_x (b)_(n - x) / (a + b)_n, for x from 0 to n."""

    def rising_over_factorial(z: Number) -> list[Number]:
        return list(accumulate(range(n), lambda so_far, k: so_far * (z + k) / (k + 1), initial=1))

    of_a, of_b, of_sum = (rising_over_factorial(z) for z in (a, b, a + b))
    return [mp.mpf(of_a[x]) * of_b[n - x] / of_sum[n] for x in range(n + 1)]


def _tails(a: Number, b: Number, n: int) -> list[Number]:
    return list(accumulate(_probabilities(a, b, n)[:0:-1]))[::-1]


@formula(_is_beta_binomial)
def beta_binomial_log_tail(j: Number, a: Number, b: Number, n: Number) -> Number:
    """log P(X > j) for a beta-binomial X."""
    if not 0 <= j < n:
        return mp.mpf(0) if j < 0 else -mp.inf
    with mp.workdps(wanted_digits() + 15):
        p = _probabilities(a, b, int(n))
        below, above = mp.fsum(p[: int(j) + 1]), mp.fsum(p[int(j) + 1 :])
        return mp.log(above) if above < below else mp.log1p(-below)


@formula(_is_cell)
def log_tail(j: Number, a: Number, m: Number, n: Number) -> Number:
    """log Q(j), the log-probability that one cell's count exceeds j."""
    return beta_binomial_log_tail(j, a, _other_cells(a, m), n)


def tail(j: Number, a: Number, m: Number, n: Number) -> Number:
    """Q(j), the probability that one cell's count exceeds j."""
    with mp.workdps(wanted_digits() + 15):
        return mp.exp(log_tail(j, a, m, n))


@formula(_is_table)
def tails(a: Number, m: Number, n: Number) -> list[Number]:
    """The list Q(0), ..., Q(n - 1)."""
    with mp.workdps(wanted_digits() + 15):
        return _tails(a, _other_cells(a, m), int(n))


@formula(_is_table)
def fisher_information(a: Number, m: Number, n: Number) -> Number:
    """m times the sum in (22)."""

    def terms() -> Iterator[Number]:
        for j, q in enumerate(_tails(a, _other_cells(a, m), int(n))):
            yield from (m * q / (a + j) ** 2, -m * m / (m * a + j) ** 2)

    return total(terms, least_size=0) if n >= 2 else mp.mpf(0)


def log_fisher_information(a: Number, m: Number, n: Number) -> Number:
    """The logarithm of `fisher_information`."""
    with mp.workdps(wanted_digits() + 5):
        return mp.log(fisher_information(a, m, n))


@formula(_is_table)
def reference_distance(a: Number, m: Number, n: Number) -> Number:
    """d(a | m, n) of section 3.2: the divergence from the reference posterior, averaged over x."""
    half, b = mp.mpf(0.5), _other_cells(a, m)

    def terms() -> Iterator[Number]:
        for x, p in enumerate(_probabilities(half, half, int(n))):
            for term in _dirichlet_kl_terms([x + half, n - x + half], [x + a, n - x + b]):
                yield p * term

    return mp.mpf(0) if a == b == half else total(terms)


@formula(lambda m, n: _is_table(1, m, n))
def optimal_concentration(m: Number, n: Number) -> Number:
    """a*, where the slope of `reference_distance` is zero."""
    half = mp.mpf(0.5)

    def digammas(z: Number) -> list[Number]:
        """ψ(z), ψ(z + 1), ..., ψ(z + n)."""
        return list(accumulate((1 / (z + k) for k in range(int(n))), initial=mp.digamma(z)))

    def slope(v: Number) -> Number:
        """The slope in v = m·a."""
        own = mp.fdot(p, digammas(v / m)) - reference
        others = mp.fdot(p, digammas(v - v / m)[::-1]) - reference
        return own / m + others * (1 - 1 / m) - mp.digamma(n + v) + mp.digamma(n + 1)

    with mp.workdps(wanted_digits() + 15):
        p = _probabilities(half, half, int(n))
        reference = mp.fdot(p, digammas(half))
        return mp.findroot(slope, (0.75, 0.8)) / m


def log_marginal_likelihood(a: Number, counts: Any) -> Number:
    """The logarithm of (3). `counts` is a `Counts`, or anything that makes one."""
    from ..counts import Counts

    table = counts if isinstance(counts, Counts) else Counts(counts)
    a, m, n = exact(a), exact(table.m), table.n
    if not _is_table(a, m, n):
        return mp.nan

    def terms() -> Iterator[Number]:
        yield from (mp.loggamma(n + 1), mp.loggamma(m * a), -mp.loggamma(n + m * a))
        for x, cells in table.frequencies.items():
            yield from (cells * mp.loggamma(x + a), -cells * mp.loggamma(a))
            yield -cells * mp.loggamma(x + 1)

    return total(terms) if n > 0 else mp.mpf(0)
