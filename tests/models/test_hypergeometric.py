import math

import numpy as np
import pytest
from scipy import stats

import overallprior as op
from overallprior.models import hypergeometric


def test_totals_are_shifted_beta_binomials():
    counts = np.array([6, 0, 3, 1, 0])
    law = hypergeometric(counts, 200)["totals"]
    expected = stats.betabinom(190, counts + 0.2, 10.8 - counts, loc=counts)
    points = np.array([[-1], [0], [3], [6.5], [90], [193], [1000]])
    for method in ("pmf", "cdf", "sf"):
        assert getattr(law, method)(points) == pytest.approx(
            getattr(expected, method)(np.floor(points) if method != "pmf" else points), abs=1e-12
        )
    levels = np.array([[0.01], [0.5], [0.99]])
    np.testing.assert_equal(law.ppf(levels), expected.ppf(levels))
    np.testing.assert_equal(law.isf(levels), expected.isf(levels))
    np.testing.assert_equal(law.ppf([[0], [1]]), law.support())
    np.testing.assert_equal(law.mode(), expected.pmf(np.arange(201)[:, None]).argmax(axis=0))
    assert law.std() == pytest.approx(expected.std())
    assert law.rvs((20_000, 5), 0).mean(axis=0) == pytest.approx(law.mean(), rel=0.06)
    assert np.isnan([law.cdf(math.nan), law.pmf(math.nan), law.ppf(2), law.ppf(math.nan)]).all()


def test_a_median_on_a_tie_is_the_lower_value():
    assert hypergeometric([2, 2], 9)["totals"].median().tolist() == [4, 4]


def test_prior_is_dirichlet_multinomial():
    result = hypergeometric([1, 0, 2], 9)
    expected = stats.dirichlet_multinomial.logpmf([4, 0, 5], [1 / 3] * 3, 9)
    assert result.log_prior([[4, 0, 5], [4, 0, 4]]) == pytest.approx([expected, -math.inf])


@pytest.mark.parametrize("m", [10**12, 10**300, math.inf])
def test_a_huge_table_lists_the_seen_cells_and_the_rest_together(m):
    population = 10**15
    result = hypergeometric(op.Counts({"a": 5, "b": 1}, m=m), population)
    assert result.cells == "seen"
    assert result["totals"].mean() / population == pytest.approx([5 / 7, 1 / 7, 1 / 7])
    assert result.cell("a").ppf(0.1) / population == pytest.approx(stats.beta(5, 2).ppf(0.1))
    assert result["unseen_total"].isf(0.1) / population == pytest.approx(stats.beta(1, 6).isf(0.1))
    harmonic = math.log(population) + np.euler_gamma - sum(1 / k for k in range(1, 7))
    assert result.given_count(0).sf(0) == pytest.approx(harmonic / m, rel=1e-9, abs=0)
    assert (result.sample(50, 0)["totals"].sum(axis=1) == population).all()


def test_draws_keep_the_sample_and_fill_the_population():
    result = hypergeometric([4, 0, 1], 10**15, m=1000)
    draws = result.sample(200, 0, quantities=["totals", "unseen_total"])
    totals = draws["totals"]
    assert (totals.sum(axis=1) == 10**15).all()
    assert (totals[:, [0, 2]] >= [4, 1]).all()
    assert (draws["unseen_total"] == 10**15 - totals[:, 0] - totals[:, 2]).all()
    assert (totals[:, -1] > 0).mean() < 0.1


def test_certain_totals():
    census = hypergeometric([3, 0, 2], 5)["totals"]
    np.testing.assert_equal(census.interval(0.99), [[3, 0, 2]] * 2)
    assert hypergeometric([3, 2], 50)["unseen_total"].interval(0.99) == (0, 0)
    assert hypergeometric([0, 0], 50)["unseen_total"].interval(0.99) == (50, 50)
