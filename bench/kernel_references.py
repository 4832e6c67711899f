"""True values of the kernels at any n, quickly enough for 1e5 cases each.

Closed forms are evaluated in Arb's ball arithmetic, at a precision raised until 60 bits are
certain. Long sums of positive terms run in 80-bit floats from such an anchor. The longest are
integrals in Arb, with other junctions and panels than the kernels use.
"""

import functools
import math
from itertools import pairwise

import numpy as np
from flint import arb, ctx

LONG = np.longdouble
NODES, WEIGHTS = np.polynomial.legendre.leggauss(14)
NEGLIGIBLE = arb(10) ** -400
GREGORY = (1, 2), (-1, 12), (1, 24), (-19, 720), (3, 160), (-863, 60480), (275, 24192)


def certain(function):
    """Evaluate in Arb until the ball is tight, and return the midpoint."""

    @functools.wraps(function)
    def evaluate(*arguments):
        balls = [list(map(arb, x)) if np.ndim(x) else arb(float(x)) for x in arguments]
        for precision in (128, 256, 1280, 2560, 6400):
            with ctx.workprec(precision):
                value = function(*balls)
                if value.rel_accuracy_bits() >= 60 or abs(value) < NEGLIGIBLE:
                    return value.mid()
        raise ArithmeticError(f"no certain value of {function.__name__}{arguments}")

    return evaluate


def smooth_sum(term, first, end):
    """Σ term(k) from `first`, with no correction at `end`: Gregory, then Gauss panels in log k."""
    total, differences = arb(0), [term(arb(first + j)) for j in range(len(GREGORY))]
    for top, bottom in GREGORY:
        total += differences[0] * top / bottom
        differences = [after - before for before, after in pairwise(differences)]
    top, width = (arb(end) / first).log(), 0.6
    while top > 0:
        step = arb(width) if top > width else top.mid()
        top = (top - step).mid() if top > width else arb(0)
        for node, weight in zip(NODES.tolist(), WEIGHTS.tolist(), strict=True):
            k = first * (top + step * (1 + arb(node)) / 2).exp()
            total += term(k) * k * step * weight / 2
        width = min(width * 1.6, 2.5)
    return total


def _dirichlet_kl(alpha, alpha0):
    total, total0 = sum(alpha), sum(alpha0)
    at_total = total.digamma()
    value = total.lgamma() - total0.lgamma()
    for a, a0 in zip(alpha, alpha0, strict=True):
        value += a0.lgamma() - a.lgamma() + (a - a0) * (a.digamma() - at_total)
    return value


def dirichlet_kl(alpha, alpha0):
    return 0.0 if np.array_equal(alpha, alpha0) else certain(_dirichlet_kl)(alpha, alpha0)


def beta_kl(a, b, a0, b0):
    return dirichlet_kl([a, b], [a0, b0])


@certain
def gamma_kl(shape, rate, shape0, rate0):
    if shape == shape0 and rate == rate0:
        return arb(0)
    shapes = shape0.lgamma() - shape.lgamma() + (shape - shape0) * shape.digamma()
    return shapes + shape0 * (rate / rate0).log() + shape * (rate0 - rate) / rate


def _log_beta(a, b):
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def _logpmf(x, a, b, n):
    log_choose = -_log_beta(x + 1, n - x + 1) - (n + 1).log()
    return log_choose + _log_beta(x + a, n - x + b) - _log_beta(a, b)


beta_binomial_logpmf = certain(_logpmf)


@certain
def cell_logpmf(x, a, m, n):
    return _logpmf(x, a, (m - 1) * a, n)


def _relative_sum(first, a, b, n):
    """log of (p(first) + ... + p(n))/p(first)."""
    total, term, size = LONG(1), LONG(1), 64
    while first < n:
        x = np.arange(first, min(first + size, n)).astype(LONG)
        terms = term * np.cumprod((n - x) * (a + x) / ((x + 1) * (b + (n - x - 1))))
        total, term, first, size = total + terms.sum(), terms[-1], first + size, 2 * size
        if b >= 1 and term <= terms[0] and term * n < 1e-20 * total:
            break
    return float(np.log(total))


def _log_tail(j, a, b, n, logpmf):
    """Sums away from the mean, so n must be moderate or the law narrow."""
    if j + 0.5 < n * (a / (a + b)):
        below = math.exp(float(logpmf(j) + _relative_sum(n - j, b, a, n)))
        if below < 0.9:
            return math.log1p(-below)
    return logpmf(j + 1) + _relative_sum(j + 1, a, b, n)


def _short_log_tail(j, a, b, n):
    """A sum of j + 1 terms, or of a terms if that is a whole number, whatever n is."""
    if j < 300:
        term = below = _logpmf(arb(0), a, b, n).exp()
        for x in range(int(j.unique_fmpz())):
            term *= (n - x) * (a + x) / ((x + 1) * (b + (n - x - 1)))
            below += term
        return (-below).log1p()
    # P(X > j) = E[P(θ > U)] with U ~ Beta(j + 1, n - j), and P(θ > u) is a negative binomial sum.
    term = total = arb(1)
    for i in range(int(a.unique_fmpz()) - 1):
        term *= (b + i) * (j + 1 + i) / ((i + 1) * (n + 1 + b + i))
        total += term
    return total.log() + _log_beta(j + 1, n - j + b) - _log_beta(j + 1, n - j)


def _has_short_tail(j, a, b, n):
    return n > 2000 and (b < n if j < 300 else a <= 300 and a == int(a))


def beta_binomial_log_tail(j, a, b, n):
    if _has_short_tail(j, a, b, n):
        return certain(_short_log_tail)(j, a, b, n)
    return _log_tail(j, LONG(a), LONG(b), n, lambda x: beta_binomial_logpmf(x, a, b, n))


def log_tail(j, a, m, n):
    if _has_short_tail(j, a, (m - 1) * a, n):
        return certain(lambda j, a, m, n: _short_log_tail(j, a, (m - 1) * a, n))(j, a, m, n)
    return _log_tail(j, LONG(a), (LONG(m) - 1) * a, n, lambda x: cell_logpmf(x, a, m, n))


def _fisher_series(a, m, n, last):
    """Terms 2 to `last` of the series; the alternating part is cut off by repeated averaging."""
    a, m, k = LONG(a), LONG(m), np.arange(1, last).astype(LONG)
    b, v = (m - 1) * a, m * a
    ratios = k * (n - k) * (b + k) / ((v + n + k) * (a + k) * (v + k))
    u = (m - 1) * n / (v * (v + n)) * np.cumprod(ratios)
    smooth = m * u / (k + 1) * (v + 2 * k + 1) / (v + k)
    alternating = -np.cumsum(smooth * np.cumprod(-(a + k) / (b + k)))
    if last < n:
        alternating = alternating[-6:]
        while alternating.size > 1:
            alternating = (alternating[1:] + alternating[:-1]) / 2
    return smooth, smooth.sum() + alternating[-1]


def fisher_information(a, m, n):
    v = m * a
    needed = int(min(n, 30 + 90 * n / (v + math.hypot(v, math.sqrt(180 * n)))))
    junction = 2000
    smooth, head = _fisher_series(a, m, n, needed if needed < 10 * junction else junction)
    mantissa, exponent = np.frexp(head)
    value = arb(float(mantissa)) * arb(2) ** int(exponent)
    if needed < 10 * junction or smooth[-1] * n < 1e-20 * head:
        return value
    with ctx.workprec(128):
        a, m, n = arb(a), arb(m), arb(n)
        b, v = (m - 1) * a, m * a

        def log_term(k):
            above = k.lgamma() + (b + k).lgamma() + ((v + 2 * k - 1) / (k * (v + k - 1))).log()
            return above - sum(z.lgamma() for z in (n - k + 1, v + n + k, a + k, v + k))

        anchor = log_term(arb(junction))
        rest = smooth_sum(lambda k: (log_term(k) - anchor).exp(), junction + 1, needed)
        return value * (1 + rest * float(smooth[-1] / head))


def _predictive_mean(function, n):
    """The mean of function(x, n - x) under the predictive law of Jeffreys' prior."""
    half, size, junction = arb(0.5), int(n.unique_fmpz()), 400

    def mass(x):
        ratios = ((z + half).lgamma() - (z + 1).lgamma() for z in (x, n - x))
        return sum(ratios).exp() / arb.pi()

    def both(x):
        return mass(x) * (function(x, n - x) + function(n - x, x))

    if size <= 4 * junction:
        return sum(mass(arb(x)) * function(arb(x), n - x) for x in range(size + 1))
    return sum(both(arb(x)) for x in range(junction)) + smooth_sum(both, junction, n / 2)


@certain
def reference_distance(a, m, n):
    if a == 0.5 and m == 2:
        return arb(0)
    b = (m - 1) * a
    return _predictive_mean(lambda x, y: _dirichlet_kl([x + 0.5, y + 0.5], [x + a, y + b]), n)


def optimal_concentration(m, n, guess):
    """One secant step on the slope of the distance, from a guess that is right to many digits."""
    with ctx.workprec(128):
        m, n = arb(m), arb(n)

        def slope(a):
            def rise(x, y):
                return (x + a).digamma() / m + (y + (m - 1) * a).digamma() * (1 - 1 / m)

            return _predictive_mean(lambda x, y: rise(x, y) - (x + 0.5).digamma(), n) - (
                (n + m * a).digamma() - (n + 1).digamma()
            )

        here, there = arb(guess), arb(guess * (1 + 1e-6))
        at_guess = slope(here)
        return here - at_guess * (there - here) / (slope(there) - at_guess)
