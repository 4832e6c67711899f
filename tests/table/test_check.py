"""`Posterior.check`: quiet under the models, loud on misfit."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import overallprior as op
from calibration.model import dirichlet_tables, pitman_yor_counts
from support import real_table


def zipf_counts(n):
    weights = 1 / np.arange(1, 50_001)
    return np.random.default_rng(0).multinomial(n, weights / weights.sum())


def test_a_fixed_prior_predicts_beta_binomial_frequencies():
    check = op.fit([1, 1, 1, 2, 7, 28], m=50, prior=0.3).check()
    expected = 50 * stats.betabinom.pmf(np.arange(1, 41), 40, 0.3, 49 * 0.3)
    frame = check.to_frame()
    assert frame.index.tolist() == ["1", "2", "3", "4", "5-8", "9-16", "17-32", "33-40"]
    assert frame["observed"].tolist() == [3, 1, 0, 0, 1, 0, 1, 0]
    sums = np.add.reduceat(expected, [0, 1, 2, 3, 4, 8, 16, 32])
    np.testing.assert_allclose(frame["predicted"], sums, rtol=1e-10)
    assert check.good_turing == 3 / 40
    assert check.unseen_mass == pytest.approx(44 * 0.3 / 55)


@pytest.mark.parametrize(("m", "n"), [(3, 5), (20, 50), (1000, 100), (1000, 5000), (50, 10**5)])
def test_false_alarms_under_the_dirichlet_model(m, n):
    tables = dirichlet_tables(m, n, 200, np.random.default_rng(0))
    assert sum(op.fit(counts).check().alarm for *_, counts in tables) <= 4


@pytest.mark.parametrize(("n", "room"), [(10, math.inf), (300, math.inf), (300, 0), (2000, 10**6)])
def test_false_alarms_under_heavy_tails(n, room):
    rng, alarms = np.random.default_rng(0), 0
    for d, root in rng.random((100, 2)):
        counts = pitman_yor_counts(d, n * root**2 / (1 - root**2), n, rng)
        alarms += op.fit(counts, max(len(counts) + room, 2), "heavy-tailed").check().alarm
    assert alarms <= 2


@pytest.mark.parametrize("prior", ["hierarchical", "laplace", "perks"])
def test_a_dirichlet_fit_of_a_power_law_raises_the_alarm(prior):
    post = op.fit(zipf_counts(5000), prior=prior)
    assert post.check().alarm
    assert "ALARM" in str(post.check())
    assert "ALARM" in post.summary()


def test_the_default_fit_of_a_power_law_does_not():
    post = op.fit(zipf_counts(2000))
    assert not post.check().alarm
    assert "ALARM" not in post.summary()
    assert post.check().unseen_mass == pytest.approx(post.unseen_mass.mean())


@pytest.mark.parametrize("prior", ["auto", "heavy-tailed"])
@pytest.mark.parametrize("mean", [8, 1000])
def test_structural_zeros_raise_the_alarm(prior, mean):
    assert op.fit(np.random.default_rng(0).poisson(mean, 300), 10**6, prior).check().alarm


def test_word_pairs_under_the_papers_prior_raise_the_alarm():
    words = real_table("alice_11-0.txt").read_text("utf-8").lower().split()
    pairs = op.Counts.from_observations(map(" ".join, pairwise(words)), m=len(set(words)) ** 2)
    assert op.fit(pairs, prior="hierarchical").check().alarm


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed", "perks"])
@pytest.mark.parametrize("m", [1e30, 1e300, math.inf])
@pytest.mark.parametrize(
    "frequencies", [{}, {1: 1}, {2: 1}, {1: 2}, {1: 10**12}, {10**15: 3}, {1: 10**9, 10**12: 5}]
)
def test_every_table_has_a_check(prior, m, frequencies):
    check = op.fit(op.Counts.from_frequencies(frequencies, m=m), prior=prior).check()
    assert ((check.p_values >= 0) & (check.p_values <= 1)).all()
    assert (np.isfinite(check.predicted) & (check.predicted >= 0)).all()
    assert str(pickle.loads(pickle.dumps(check))) == str(check)
    if prior != "perks" and len(frequencies) < 2:
        assert not check.alarm
