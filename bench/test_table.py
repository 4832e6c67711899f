"""The table fit against the NumPy script that a careful user would write.

The script tallies frequencies of frequencies, and makes two passes of a 64-point grid in log v
under the cheaper prior (24). Errors are against a converged fit under the same prior.
"""

from functools import cache

import numpy as np
import pytest
from scipy import optimize, sparse, special

import overallprior as op

CELLS = 10**6


def script_posterior(counts, m):
    """The distinct counts and their frequencies, and a grid of v with its weights."""
    frequencies = np.bincount(counts)
    x = np.flatnonzero(frequencies[1:]) + 1
    f = frequencies[x]
    n = x @ f
    lower, upper = -12.0, np.log(n) + 12
    for _ in range(2):
        z = np.linspace(lower, upper, 64)
        v = np.exp(z)
        a = v / m
        log_density = special.gammaln(x + a[:, None]) @ f - f.sum() * special.gammaln(a)
        log_density += special.gammaln(v) - special.gammaln(v + n) + 0.5 * z - 1.5 * np.log(v + n)
        log_density -= log_density.max()
        kept = np.flatnonzero(log_density > -30)
        lower, upper = z[max(kept[0] - 1, 0)], z[min(kept[-1] + 1, 63)]
    weights = np.exp(log_density)
    return x, f, v, weights / weights.sum()


def script_entropy(counts, m):
    x, f, v, weights = script_posterior(counts, m)
    a, total = v / m, v + x @ f
    shapes = x + a[:, None]
    inner = (shapes * special.psi(shapes + 1)) @ f + (m - f.sum()) * a * special.psi(a + 1)
    return weights @ (special.psi(total + 1) - inner / total)


def script_intervals(counts, m):
    x, f, v, weights = script_posterior(counts, m)
    n, a = x @ f, v / m
    ends = []
    for count in x:
        alpha, beta = count + a, n - count + v - a
        mean = weights @ (alpha / (n + v))
        reach = 6 / np.sqrt(count)

        def root(level, low, high, alpha=alpha, beta=beta):
            return optimize.brentq(
                lambda t: weights @ special.betainc(alpha, beta, t) - level,
                low,
                high,
                xtol=1e-300,
                rtol=1e-9,
            )

        ends.append(
            [root(0.025, mean * np.exp(-reach), mean), root(0.975, mean, mean * (1 + reach))]
        )
    return np.transpose(ends)


@cache
def words(seen=40_000, exponent=2.0):
    """The counts of the seen cells, with a power-law tail."""
    return np.minimum(np.random.default_rng(0).zipf(exponent, seen), 20_000)


@cache
def documents(rows=2000, entries=1000, columns=30_000):
    rng = np.random.default_rng(1)
    lengths = rng.integers(0.8 * entries, 1.2 * entries, rows)
    indices = np.concatenate([np.sort(rng.choice(columns, size, False)) for size in lengths])
    data = np.minimum(rng.zipf(2.2, len(indices)), 2000)
    return sparse.csr_array((data, indices, np.append(0, lengths.cumsum())), (rows, columns))


def fit_and_entropy(data, prior, m=CELLS):
    return op.fit(data, m, prior).entropy().mean()


def entropy_error(counts, m):
    return abs(script_entropy(counts, m) / fit_and_entropy(counts, "approximate", m) - 1)


@pytest.mark.parametrize("peer", [None, "NumPy"])
@pytest.mark.parametrize(("seen", "target"), [(100, 2), (40_000, 4), (10**6, 2)])
def test_fit_and_entropy(race, seen, target, peer):
    case, counts, m = f"fit and entropy, {seen:,} seen cells", words(seen), 25 * seen
    if peer:
        race(case, lambda: script_entropy(counts, m), peer=peer, error=entropy_error(counts, m))
    else:
        race(case, lambda: fit_and_entropy(counts, "hierarchical", m), target=target)


@pytest.mark.parametrize("prior", ["auto", "hierarchical"])
@pytest.mark.parametrize("seen", [100, 40_000])
def test_auto_against_hierarchical(race, seen, prior):
    counts = words(seen)
    options = {"target": 1 / 5} if prior == "auto" else {"peer": prior}
    race(f'prior="auto", {seen:,} seen cells', lambda: op.fit(counts, CELLS, prior), **options)


@pytest.mark.parametrize("m", [10**18, 10**3])
@pytest.mark.parametrize("prior", ["hierarchical", "auto"])
def test_cost_in_m(race, prior, m):
    frequencies = {1: 118, 2: 74, 3: 44, 4: 24, 5: 29, 9: 20, 24: 3}
    race(
        f"fit from frequencies at m=1e18, {prior}",
        lambda: op.fit(op.Counts.from_frequencies(frequencies, m), prior=prior),
        peer="m=1e3" if m == 10**3 else None,
    )


@pytest.mark.parametrize("scale", [10**8, 1])
def test_cost_in_n(race, scale):
    counts = op.Counts.from_frequencies({x * scale: 2 for x in range(1, 100)}, CELLS)
    race(
        "fit of 99 distinct counts at n=1e12",
        lambda: op.fit(counts, prior="hierarchical"),
        peer="n=1e4" if scale == 1 else None,
    )


@pytest.mark.parametrize("peer", [None, "NumPy"])
@pytest.mark.parametrize(("prior", "target"), [("hierarchical", 8), ("auto", None)])
def test_rows(race, prior, target, peer):
    case, matrix = f"fit_rows and to_frame, 2,000 rows of 1,000 entries, {prior}", documents()
    if peer:
        rows = np.split(matrix.data, matrix.indptr[1:-1])
        race(case, lambda: [script_entropy(row, matrix.shape[1]) for row in rows], peer=peer)
    else:
        race(case, lambda: op.fit_rows(matrix, prior).to_frame(), target=target)


@pytest.mark.parametrize("peer", [None, "Brent"])
def test_intervals(race, peer):
    case, counts = "95 % intervals for every distinct count", words()

    def ours(prior="hierarchical"):
        post = op.fit(counts, CELLS, prior)
        return post.given_count(post.counts.distinct).interval(0.95)

    if peer:
        error = np.abs(script_intervals(counts, CELLS) / ours("approximate") - 1).max()
        race(case, lambda: script_intervals(counts, CELLS), peer=peer, error=error, rounds=3)
    else:
        race(case, ours, target=10)
