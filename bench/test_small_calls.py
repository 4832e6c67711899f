"""Everyday calls, from scalars up, against the SciPy code that they replace."""

from functools import cache

import numpy as np
import pytest
from scipy import optimize, special, stats

import kernel_peers
import overallprior as op
from test_table import CELLS, documents, script_posterior, words

RNG = np.random.default_rng(0)
CASES = {}


def likelihood(a, table):
    x, f, m, n, a = table.distinct, table.multiplicities, table.m, table.n, np.asarray(a)
    coefficient = special.gammaln(n + 1) - f @ special.gammaln(x + 1)
    cells = special.gammaln(x + a[..., None]) @ f - f.sum() * special.gammaln(a)
    return coefficient + cells + special.gammaln(m * a) - special.gammaln(m * a + n)


def brent_interval(weights, alpha, beta):
    def root(level):
        def excess(log_theta):
            return weights @ special.betainc(alpha, beta, np.exp(log_theta)) - level

        return np.exp(optimize.brentq(excess, -60, 0, xtol=1e-8))

    return root(0.025), root(0.975)


def unseen_interval(counts, m):
    x, f, v, weights = script_posterior(counts, m)
    return brent_interval(weights, v * (1 - f.sum() / m), x @ f + f.sum() * v / m)


@cache
def fitted(prior):
    return op.fit(words(), CELLS, prior)


def add_kernel(label, name, *arguments):
    ours, theirs = getattr(op, name), getattr(kernel_peers, name)
    CASES[f"{name}, {label}"] = lambda: ours(*arguments), lambda: theirs(*arguments)


def add_likelihood(label, a):
    CASES[f"log_marginal_likelihood, {label}"] = (
        lambda: op.log_marginal_likelihood(a, fitted("jeffreys").counts),
        lambda: likelihood(a, fitted("jeffreys").counts),
    )


def add_fixed_prior(label, method, x):
    total = words().sum() + CELLS / 2
    mean = (x + 0.5) / total
    points = {"interval": [0.95], "cdf": [mean], "logpdf": [mean], "rvs": []}[method]
    CASES[f"{method} under Jeffreys' prior, {label}"] = (
        lambda: getattr(fitted("jeffreys").given_count(x), method)(*points),
        lambda: getattr(stats.beta, method)(*points, x + 0.5, total - x - 0.5),
    )


def heavy_intervals():
    post = op.fit(words(), CELLS)
    return post.given_count(post.counts.distinct).interval(0.95)


def heavy_intervals_by_brent():
    """Is handed the fit: the weights, discounts and unseen weights of its components."""
    counts, parts = fitted("auto").counts, fitted("auto")._mixture.components
    total = parts.seen_weight(counts) + parts.unseen
    shapes = counts.distinct[:, None] - 1 + parts.shift
    return [brent_interval(parts.weight, shape, total - shape) for shape in shapes]


def add_rows(prior):
    """The peer has the unseen mass alone, and always under the prior (24)."""
    matrix = documents(rows=200)
    rows = np.split(matrix.data, matrix.indptr[1:-1])
    CASES[f"fit_rows with intervals, 200 rows, {prior}"] = (
        lambda: op.fit_rows(matrix, prior).to_frame(intervals=True),
        lambda: [unseen_interval(row, matrix.shape[1]) for row in rows],
    )


for name in ("beta_kl", "gamma_kl"):
    add_kernel("scalars", name, 1.5, 2.5, 3.5, 4.5)
add_kernel("100", "beta_kl", *RNG.uniform(1, 9, (4, 100)))
add_kernel("1e5 strided integers", "beta_kl", *RNG.integers(1, 99, (10**5, 4)).T)
column, row = RNG.uniform(1, 9, (2, 300, 1)), RNG.uniform(1, 9, (2, 300))
add_kernel("300 × 300 by broadcasting", "beta_kl", *column, *row)
add_kernel("100", "cell_logpmf", np.arange(100), 0.1, 100, 1000)
for name in ("tails", "fisher_information", "reference_distance"):
    add_kernel("n = 100", name, 0.01, 100, 100)
add_likelihood("one a", 0.1)
add_likelihood("1,000 values of a", np.geomspace(1e-3, 10, 1000))
for label, x in (("one cell", 5), ("100 cells", np.arange(100)), ("1e4 cells", np.arange(10**4))):
    for method in ("interval", "cdf", "logpdf", "rvs"):
        add_fixed_prior(label, method, x)
CASES["95 % intervals for every distinct count, auto"] = heavy_intervals, heavy_intervals_by_brent
add_rows("hierarchical")
add_rows("auto")


@pytest.mark.benchmark(max_time=0.1, min_rounds=3)
@pytest.mark.parametrize("peer", [None, "SciPy"])
@pytest.mark.parametrize("case", CASES)
def test_call(race, case, peer):
    race(case, CASES[case][peer is not None], peer=peer, target=1)
