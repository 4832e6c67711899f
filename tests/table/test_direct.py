"""The direct methods against the tabulated laws, SciPy and draws."""

import math
import signal
import time

import numpy as np
import pytest
from scipy import stats

import overallprior as op
from overallprior.distributions import BetaMixture

LEVELS = np.array([1e-4, 0.025, 0.5, 0.995])


def random_counts(rng):
    seen = int(10 ** rng.uniform(0.5, 4))
    if rng.random() < 0.5:
        return np.minimum(rng.zipf(rng.uniform(1.4, 3), seen), 10**6)
    return 1 + rng.poisson(10 ** rng.uniform(-0.5, 2), seen)


@pytest.mark.parametrize(("prior", "tolerance"), [("hierarchical", 1e-8), ("heavy-tailed", 1e-6)])
@pytest.mark.parametrize("seed", range(25))
def test_few_quantiles_agree_with_many(prior, tolerance, seed):
    rng = np.random.default_rng(seed)
    counts = random_counts(rng)
    post = op.fit(counts, [2 * len(counts), 10**7, 10**18][seed % 3], prior)
    for law in (post.unseen_mass, post.given_count([[counts.max()], [0], [counts.min()]])):
        tabulated = law.log_ppf(np.tile(LEVELS, 3))[..., :4]
        np.testing.assert_allclose(law.log_ppf(LEVELS), tabulated, rtol=1e-12, atol=tolerance)


@pytest.mark.parametrize("q", [1e-40, 1e-5, 0.025, 0.5, 0.9])
def test_plain_betas_agree_with_their_tables(q):
    a, b = 10 ** np.random.default_rng(0).uniform(-2, 6, (2, 1000))
    b[:200] *= 1e15
    direct = BetaMixture.single(a, b)
    flat = op.distributions.MixingPanels(np.zeros(1), np.ones(1), np.zeros((1, 16)))
    tabulated = BetaMixture(flat, 0.0, 0.0, (a, b))
    for method in ("ppf", "isf"):
        x = getattr(tabulated, method)(q)
        np.testing.assert_allclose(getattr(direct, method)(q), x, rtol=1e-10, atol=1e-300)
        for other in ("logpdf", "logcdf", "logsf"):
            expected = getattr(tabulated, other)(x)
            np.testing.assert_allclose(getattr(direct, other)(x), expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("prior", ["auto", "heavy-tailed", "approximate", "perks"])
def test_row_intervals_are_each_rows_own(prior, shared):
    rng = np.random.default_rng(0)
    shares = np.array([0, 0, 0.01, 0.1, 0.5, 1, 0, 0])[:, None]
    matrix = np.minimum(rng.zipf(2, (8, 400)), 999) * (rng.random((8, 400)) < shares)
    matrix[[1, 6, 7], 0] = 5, 2, 5
    rows = op.fit_rows(matrix, prior, shared=shared)
    expected = [post.unseen_mass.interval(0.9) + post.entropy().interval(0.9) for post in rows]
    np.testing.assert_allclose(
        rows.to_frame(intervals=True, confidence=0.9).iloc[:, -4:], expected, rtol=1e-8
    )


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed", "jeffreys"])
def test_draws_follow_the_law(prior):
    post = op.fit(np.random.default_rng(0).zipf(2, 200), 600, prior)
    for law in (post.unseen_mass, post.given_count([0, 1, 3])):
        shares = law.cdf(law.rvs((4000, *law.shape), random_state=1))
        assert np.min(stats.kstest(shares, "uniform").pvalue) > 1e-3


@pytest.mark.parametrize("counts", [[2, 1, 1, 1], [3, 1, 1, 1], [1, 1, 1, 1]])
def test_a_far_tail_of_strengths_is_not_the_mode(counts):
    law = op.fit(counts, m=10**6).cell(0)
    highest = law.logpdf(np.geomspace(1e-12, 0.999, 5000)).max()
    assert law.logpdf(law.mode()) >= highest - 1e-8


@pytest.mark.parametrize("m", [3, 10**6])
def test_heavy_tails_with_nothing_seen(m):
    post = op.fit([0, 0, 0], m, "heavy-tailed")
    assert "an empty cell" in post.summary()
    law = post.given_count(0)
    assert np.mean(law.rvs(20_000, 0) > law.isf(1 / m)) == pytest.approx(1 / m, abs=0.01)


def test_entropy_with_one_cell_seen_under_heavy_tails():
    post = op.fit([6, 0, 0, 0, 0], prior="heavy-tailed")
    draws = stats.entropy(post.sample(20_000, 0), axis=1)
    lower, upper = post.entropy().interval(0.95)
    assert np.mean(draws < lower) < 0.03
    assert np.mean(draws > upper) == pytest.approx(0.025, abs=0.005)
    # The matched betas are an approximation: 54 % of the draws lie below their median.
    assert np.mean(draws < post.entropy().median()) == pytest.approx(0.5, abs=0.05)


def test_a_refusal_to_draw_is_short():
    with pytest.raises(MemoryError, match=r"^1 draws of 1e\+300 cells"):
        op.fit([2, 1], 10**300).sample(1)


def long_calls():
    many = np.arange(1, 300_000)
    table = op.Counts(many[:20_000], 10**6)
    post = op.fit(np.random.default_rng(0).zipf(2, 10**6), math.inf, "heavy-tailed")
    rows = op.fit_rows(np.random.default_rng(0).zipf(2, (20_000, 30)), "heavy-tailed", m=100)
    return {
        "intervals": lambda: post.given_count(many).interval(),
        "tails": lambda: post.given_count(many).cdf(0.1),
        "rows": lambda: rows.to_frame(intervals=True),
        "likelihood": lambda: op.log_marginal_likelihood(many / 7, table),
    }


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_long_calls_stop_on_ctrl_c():
    calls = long_calls()
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for name, call in calls.items():
            start = time.process_time()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            with pytest.raises(KeyboardInterrupt):
                call()
            assert time.process_time() - start < 2, name  # Each would take many seconds.
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
