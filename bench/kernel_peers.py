"""The textbook formulas of the kernels, in SciPy. Each is what a careful user would write."""

import numpy as np
from scipy import optimize, special, stats


def beta_kl(a, b, a0, b0):
    return (
        special.betaln(a0, b0)
        - special.betaln(a, b)
        + (a - a0) * special.psi(a)
        + (b - b0) * special.psi(b)
        + (a0 - a + b0 - b) * special.psi(a + b)
    )


def gamma_kl(shape, rate, shape0, rate0):
    return (
        (shape - shape0) * special.psi(shape)
        - special.gammaln(shape)
        + special.gammaln(shape0)
        + shape0 * np.log(rate / rate0)
        + shape * (rate0 - rate) / rate
    )


def dirichlet_kl(alpha, alpha0):
    total, total0 = alpha.sum(-1), alpha0.sum(-1)
    each = special.gammaln(alpha0) - special.gammaln(alpha) + (alpha - alpha0) * special.psi(alpha)
    whole = special.gammaln(total) - special.gammaln(total0) + (total0 - total) * special.psi(total)
    return each.sum(-1) + whole


def beta_binomial_logpmf(x, a, b, n):
    return stats.betabinom._logpmf(x, n, a, b)  # without the argument checks, which cost more


def cell_logpmf(x, a, m, n):
    return beta_binomial_logpmf(x, a, (m - 1) * a, n)


def beta_binomial_log_tail(j, a, b, n):
    terms = beta_binomial_logpmf(np.arange(j + 1, n + 1), a, b, n)
    return terms.max() + np.log(np.exp(terms - terms.max()).sum())


def log_tail(j, a, m, n):
    return beta_binomial_log_tail(j, a, (m - 1) * a, n)


def tails(a, m, n):
    return np.cumsum(np.exp(cell_logpmf(np.arange(n, 0, -1), a, m, n)))[::-1]


def fisher_information(a, m, n):
    j = np.arange(n)
    return m * np.sum(tails(a, m, n) / (a + j) ** 2 - m / (m * a + j) ** 2)


def reference_distance(a, m, n):
    x = np.arange(n + 1)
    weights = np.exp(beta_binomial_logpmf(x, 0.5, 0.5, n))
    return weights @ beta_kl(x + 0.5, n - x + 0.5, x + a, n - x + (m - 1) * a)


def optimal_concentration(m, n):
    x = np.arange(n + 1)
    weights = np.exp(beta_binomial_logpmf(x, 0.5, 0.5, n))
    reference = weights @ special.psi(x + 0.5) - special.psi(n + 1)

    def slope(v):
        own, others = special.psi(x + v / m), special.psi(n - x + v - v / m)
        return weights @ (own / m + others * (1 - 1 / m)) - special.psi(n + v) - reference

    return optimize.brentq(slope, 0.5, 1.5, xtol=1e-15) / m
