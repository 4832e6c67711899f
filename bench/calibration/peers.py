"""Published estimators that the posteriors are compared with."""

import math

import numpy as np
from scipy.special import gammaln, polygamma, softmax

from overallprior.slow.table import entropy_moments


def simple_good_turing(x, cells, m):
    """Gale and Sampson's (1995) probability for each distinct count x, and the unseen mass.

    The singletons are kept between 1/2 and n - 1/2, which spares the method an infinite loss.
    """
    n = x @ cells
    singletons = np.clip(cells[0] * (x[0] == 1), 0.5, n - 0.5)
    unseen = singletons / n if m > cells.sum() else 0.0
    adjusted = x.astype(float)
    if len(x) > 1:
        neighbours = np.concatenate([[0], x, [2 * x[-1] - x[-2]]])
        density = 2 * cells / (neighbours[2:] - neighbours[:-2])
        slope = np.polyfit(np.log(x), np.log(density), 1)[0]
        adjusted = x * (1 + 1 / x) ** (slope + 1)
        # Turing's own estimates serve for as long as they differ significantly from the line's.
        for i in range(len(x) - 1):
            ratio = cells[i + 1] / cells[i]
            turing = (x[i] + 1) * ratio
            error = (x[i] + 1) * math.sqrt(ratio / cells[i] * (1 + ratio))
            if x[i + 1] != x[i] + 1 or abs(turing - adjusted[i]) <= 1.96 * error:
                break
            adjusted[i] = turing
    return (1 - unseen) * adjusted / (cells @ adjusted), unseen


def chao_shen(x, cells):
    """Chao and Shen's (2003) coverage-adjusted estimate of the entropy."""
    n = x @ cells
    p = (1 - min(cells[0] * (x[0] == 1), n - 1) / n) * x / n
    return -cells @ (p * np.log(p) / (1 - (1 - p) ** n))


def nsb(x, cells, m):
    """The entropy's mean and deviation by Nemenman, Shafee and Bialek (2002).

    The prior is flat in the expected entropy. It is cut at v = 1e4 n², where the likelihood has
    levelled off; a table with no repeat at m=inf would otherwise have no answer.
    """
    n, seen = x @ cells, cells.sum()
    log_v = np.linspace(-8, math.log(1e4 * float(n) ** 2), 200)
    for _ in range(2):
        v = np.exp(log_v)
        a = v / m
        slope = polygamma(1, v + 1) - polygamma(1, a + 1) / m
        repeats = cells @ (gammaln(x[:, None] + a) - gammaln(1 + a))
        log_density = np.log(np.maximum(v * slope, 1e-300)) + seen * log_v + repeats
        log_density -= _log_rising(v, n)
        held = np.flatnonzero(log_density > log_density.max() - 20)
        log_v = np.linspace(log_v[max(held[0] - 1, 0)], log_v[min(held[-1] + 1, len(v) - 1)], 100)
    weight, unseen = softmax(log_density), v * (1 - seen / m)
    means, variances = entropy_moments(x, cells, a, unseen, [(1.0, unseen)], m - seen)
    mean = weight @ means
    return mean, math.sqrt(weight @ (variances + (means - mean) ** 2))


def _log_rising(v, n):
    """log Γ(v + n) - log Γ(v), by Stirling's series where the difference would cancel."""
    large = n * (np.log(v + n) - 1) + (v - 0.5) * np.log1p(n / v)
    return np.where(v > 1e6, large, gammaln(v + n) - gammaln(v))
