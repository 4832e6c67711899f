"""Summaries against draws, identities and direct integration."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, special, stats

import overallprior as op
from support import real_table

SMALL = np.array([9, 3, 1, 1, 1, *[0] * 35])
PRIORS = ["hierarchical", "heavy-tailed", 0.3]


def assert_mean(draws, expected):
    assert draws.mean() == approx(expected, abs=4.5 * draws.std() / math.sqrt(len(draws)))


@pytest.mark.parametrize("prior", PRIORS)
def test_draws_follow_every_summary(prior):
    post = op.fit(SMALL, prior=prior)
    draws = post.sample(100_000, rng=1)
    assert draws.sum(axis=1) == approx(1)
    for values, law in [
        (draws[:, 0], post.cell(0)),
        (draws[:, 2], post.cell(2)),
        (draws[:, 7], post.cell(7)),
        (draws[:, 5:].sum(axis=1), post.unseen_mass),
        (special.entr(draws).sum(axis=1), post.entropy()),
    ]:
        assert_mean(values, law.mean())
        assert_mean((values - law.mean()) ** 2, law.var())
    for column in (0, 2, 7):
        below = draws[:, column] < post.cell(column).ppf(0.8)
        if prior == "heavy-tailed" and SMALL[column] == 0:  # a product of betas, approximated
            assert below.mean() == approx(0.8, abs=0.02)
        else:
            assert_mean(below, 0.8)
    for size in (1, 20, 5000):
        assert_mean((1 - (1 - draws[:, 5:]) ** size).sum(axis=1), post.expected_new_cells(size))
    new = np.bincount([0, 0, 2, 9], minlength=40)
    assert_mean(12 * (draws**new).prod(axis=1), math.exp(post.log_predictive(new)))


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
def test_draws_of_singletons_have_no_gaps(prior):
    post = op.fit(op.Counts.from_frequencies({1: 2000}, 10**14), prior=prior)
    unseen = post.sample(3000, rng=2, cells="seen")[:, -1]
    assert stats.kstest(unseen, post.unseen_mass.cdf).pvalue > 1e-3


def test_draws_do_not_depend_on_the_thread_count():
    post, before = op.fit(SMALL, prior="heavy-tailed"), op.get_num_threads()
    draws = []
    for threads in (1, 3, before):
        op.set_num_threads(threads)
        draws.append(post.sample(70_000, rng=5, cells="seen"))
    assert np.array_equal(draws[0], draws[1])


@pytest.mark.parametrize("prior", PRIORS)
def test_the_predictive_sums_to_one(prior):
    post = op.fit([5, 1, 0, 0], prior=prior)
    tables = [new for new in itertools.product(range(4), repeat=4) if sum(new) == 3]
    assert sum(math.exp(post.log_predictive(list(new))) for new in tables) == approx(1, abs=1e-6)


def test_the_predictive_follows_new_counts_far_into_the_posterior_s_tail():
    rng = np.random.default_rng(3)
    old = rng.multinomial(200, rng.dirichlet(np.full(300, 0.02)))
    new = rng.multinomial(50_000, rng.dirichlet(np.full(300, 5.0)))
    post = op.fit(old, prior="hierarchical")
    a = np.geomspace(1e-2, 1e5, 4001)
    joint = post.concentration.logpdf(a) + np.log(a)
    joint += stats.dirichlet_multinomial.logpmf(new, old + a[:, None], new.sum())
    expected = special.logsumexp(joint) + math.log(math.log(a[1] / a[0]))
    assert post.log_predictive(new) == approx(expected, abs=1e-6)


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed", "perks"])
def test_at_infinite_m_a_new_label_is_any_empty_cell(prior):
    post = op.fit({"a": 4, "b": 1}, m=math.inf, prior=prior)
    assert math.exp(post.log_predictive({"z": 1})) == approx(post.unseen_mass.mean(), rel=1e-6)
    assert post.expected_new_cells([0, 1]) == approx([0, post.unseen_mass.mean()], rel=1e-6)


def test_expected_new_cells_in_a_dirichlet_process():
    post = op.fit({"a": 4, "b": 1}, m=math.inf, prior="perks")
    assert post.expected_new_cells(10**12) == approx(special.psi(6 + 10**12) - special.psi(6))


@pytest.mark.parametrize("q", [1e-13, 0.025])
@pytest.mark.parametrize("frequencies", [{1: 3, 6: 1}, {1: 5000}])
def test_far_quantiles(frequencies, q):
    post = op.fit(op.Counts.from_frequencies(frequencies, 10**9), prior="hierarchical")
    n, m = post.counts.n, post.counts.m

    def tail(function, point):
        def integrand(z):
            a = math.exp(z) / m
            return post.strength.pdf(a * m) * a * m * function(1 + a, n - 1 + (m - 1) * a, point)

        pieces = itertools.pairwise(np.arange(-20, 70, 3))
        return sum(integrate.quad(integrand, *ends, epsabs=1e-10 * q)[0] for ends in pieces)

    law = post.given_count(1)
    assert tail(special.betainc, law.ppf(q)) == approx(q, rel=1e-7, abs=0)
    assert tail(special.betaincc, law.isf(q)) == approx(q, rel=1e-7, abs=0)


def test_an_empty_cell_s_quantile_underflows_but_not_its_log():
    post = op.fit([2, 1], m=10**6, prior="perks")
    assert post.given_count(0).ppf(0.5) == 0
    assert post.given_count(0).log_ppf(0.5) == approx(1e6 * math.log(0.5), rel=1e-5)


def test_given_count_takes_an_array():
    post = op.fit(SMALL)
    x = np.array([[0, 9], [1, 1]])
    for ask in (lambda law: law.std(), lambda law: law.interval(0.9)[1], lambda law: law.cdf(0.1)):
        one_by_one = [[ask(post.given_count(each)) for each in row] for row in x]
        assert ask(post.given_count(x)) == approx(np.array(one_by_one), rel=1e-10)


def test_entropy_keeps_its_digits_when_one_cell_holds_nearly_all():
    n = 10**15
    entropy = op.fit([n, 0], prior="laplace").entropy()
    assert entropy.mean() == approx((math.log(n) + np.euler_gamma) / n, rel=1e-10, abs=0)
    assert 0 < entropy.interval(0.999)[0] < entropy.mean()


def test_a_margin_is_a_fit_of_the_collapsed_counts():
    table = np.random.default_rng(0).poisson(0.3, (4, 5, 6))
    post = op.fit(table, prior="approximate")
    assert post.margin(1).to_dict() == op.fit(table.sum((0, 2)), prior="approximate").to_dict()
    assert post.conditional({0: 2}).to_dict() == op.fit(table[2], prior="approximate").to_dict()


def test_the_mushroom_margins_agree_with_their_columns():
    records = pd.read_csv(real_table("agaricus-lepiota.data"), header=None, dtype="category")
    post = op.fit(op.Counts.from_observations(records))
    assert post.counts.m > 1e14
    for column in records:
        shares = records[column].value_counts(normalize=True)
        assert post.margin(column).cell(shares.index[0]).mean() == approx(shares.iloc[0], abs=2e-3)


@pytest.mark.parametrize("m", [1000, 10**30, math.inf])
def test_the_frame_keeps_labels_and_accounts_for_every_cell(m):
    post = op.fit({"<b>": 5, "(unlisted)": 1, "zero": 0}, m=m)
    frame = post.to_frame()
    assert list(frame.index) == ["<b>", "(unlisted)", "zero", "((unlisted))"]
    assert list(frame["count"]) == [5, 1, 0, 0]
    assert tuple(frame.loc["<b>", ["lower", "upper"]]) == approx(post.cell("<b>").interval(0.95))
    assert frame["mean"] @ frame["cells"].replace(math.inf, 1) == approx(1)


def test_the_frame_of_frequencies_has_a_row_for_each_count():
    frame = op.fit(op.Counts.from_frequencies({1: 10**11, 7: 3}, m=10**15)).to_frame(None)
    assert list(frame["count"]) == [1, 7, 0]
    assert list(frame["cells"]) == [10**11, 3, 10**15 - 10**11 - 3]
    assert frame["mean"] @ frame["cells"] == approx(1)


def test_the_frame_of_a_many_way_table():
    frame = op.fit(np.array([[3, 0], [1, 1]]), m=9).to_frame(confidence=None)
    assert list(frame.columns) == ["count", "cells", "mean", "std"]
    assert list(frame["cells"]) == [1, 1, 1, 1, 5]
    assert frame.loc[(0, 0), "count"] == 3


def test_the_summary_names_the_prior_and_its_evidence():
    post = op.fit(SMALL)
    text = post.summary()
    assert "n = 15 in 5 of m = 40 cells" in text
    assert "hierarchical, since the Bayes factor for heavy tails, " in text
    assert f"{post.unseen_mass.mean():.4g}" in text
    assert post._repr_html_().startswith("<pre>")


@pytest.mark.parametrize("size", [50, 3000])
@pytest.mark.parametrize("counts", [[5], [1] * 30 + [2] * 9 + [50]])
def test_expected_new_cells_under_heavy_tails_against_the_whole_sum(counts, size):
    post = op.fit(counts, m=math.inf, prior="heavy-tailed")
    parts, landed = post._mixture.components, np.arange(size + 1)
    expected = 0
    for i in np.flatnonzero(parts.weight > 1e-10):
        u, seen, c = parts.unseen[i], parts.seen_weight(post.counts)[i], parts.spread[:, i, None]
        j = landed[:-1]
        steps = np.log((size - j) * (u + j) / ((j + 1) * (seen + (size - j - 1))))
        chances = special.softmax(np.append(0, steps.cumsum()))
        expected += parts.weight[i] * parts.spread_weight @ (c / (c + j)).cumsum(1) @ chances[1:]
    assert post.expected_new_cells(size) == approx(expected, rel=1e-6)
