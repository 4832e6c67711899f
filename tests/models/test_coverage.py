"""Frequentist behaviour: where coverage is exact, the posterior CDF at the truth is uniform."""

import math

import numpy as np
import pytest
from scipy import stats

from overallprior import models


def p_values(repeats, levels):
    """Kolmogorov-Smirnov p-values of the uniformity of each level that `levels(rng)` gives."""
    rng = np.random.default_rng(2015)
    table = np.array([levels(rng) for _ in range(repeats)])
    return np.array([stats.kstest(column, "uniform").pvalue for column in table.T])


def cdfs(result, **truth):
    return [result[name].cdf(value) for name, value in truth.items()]


def rank(draws, value, rng):
    """Exactly uniform if the value is exchangeable with the draws."""
    return ((draws < value).sum() + rng.random()) / (len(draws) + 1)


def test_normal_is_exact_for_all_three_quantities():
    def levels(rng):
        return cdfs(models.normal(rng.normal(3, 2, 3)), mu=3, sigma=2, phi=1.5)

    assert p_values(600, levels).min() > 0.005


def test_the_test_detects_a_prior_that_is_not_exact():
    def levels(rng):
        return cdfs(models.normal(rng.normal(3, 2, 3), "jeffreys"), sigma=2)

    assert p_values(600, levels).max() < 1e-6


@pytest.mark.parametrize("x", [[0.959, 1.341], [-1.0, 0.3, 0.2, -2.2, 0.1]])
def test_phi_is_the_noncentral_t_tail(x):
    n, phi = len(x), np.array([-1.0, 0.1, 2.0])
    expected = stats.nct.sf(stats.ttest_1samp(x, 0).statistic, n - 1, phi * math.sqrt(n))
    assert models.normal(x)["phi"].cdf(phi) == pytest.approx(expected, rel=1e-9, abs=1e-14)


def test_stress_strength_is_exact():
    def levels(rng):
        result = models.stress_strength(rng.exponential(2, 1), rng.exponential(6, 3))
        return cdfs(result, theta=0.75, eta1=2, eta2=6)

    assert p_values(800, levels).min() > 0.005


@pytest.mark.parametrize(
    ("errors", "repeats"), [(stats.logistic(), 60), (stats.expon(), 100), (stats.laplace(), 400)]
)
def test_location_scale_is_exact_for_parameters_quantiles_and_prediction(errors, repeats):
    def levels(rng):
        *x, new = 5 + 2 * errors.rvs(5, random_state=rng)
        result = models.location_scale(x, errors)
        mu, sigma = result.sample(20, rng).values()
        predicted = mu + sigma * errors.rvs(20, random_state=rng)
        ranks = [rank(mu + 1.5 * sigma, 8, rng), rank(predicted, new, rng)]
        return cdfs(result, mu=5, sigma=2) + ranks

    assert p_values(repeats, levels).min() > 0.005


def test_right_haar_is_exact_except_for_the_second_deviation():
    rho, sigma1, sigma2 = 0.3, 2.0, 3.0
    covariance = [[sigma1**2, rho * sigma1 * sigma2], [rho * sigma1 * sigma2, sigma2**2]]

    def levels(rng):
        result = models.bivariate_normal(
            *rng.multivariate_normal([1, -1], covariance, 4).T, "right-haar"
        )
        draws = result.sample(200, rng)
        slope = draws["rho"] * draws["sigma2"] / draws["sigma1"]
        variance = draws["sigma2"] ** 2 * (1 - draws["rho"] ** 2)
        return [
            *cdfs(result, mu1=1, sigma1=sigma1, rho=rho),
            rank(slope, rho * sigma2 / sigma1, rng),
            rank(variance, sigma2**2 * (1 - rho**2), rng),
            rank(draws["sigma2"], sigma2, rng),
        ]

    *exact, inexact = p_values(500, levels)
    assert min(exact) > 0.005
    assert inexact < 1e-4


def test_the_flat_prior_is_exact_for_each_mean():
    rng = np.random.default_rng(0)
    mu = rng.normal(0, 3, 5000)
    levels = models.normal_means(rng.normal(mu), "flat")["mu"].cdf(mu)
    assert stats.kstest(levels, "uniform").pvalue > 0.005


@pytest.mark.parametrize("m", [10**3, 10**6])
def test_the_flat_prior_misses_the_norm_by_two_and_the_others_do_not(m):
    """Example 1.3 of Berger, Bernardo and Sun (2015)."""
    rng = np.random.default_rng(13)
    mu = rng.choice([-1.0, 1.0], m)
    x, slack = rng.normal(mu), 10 / math.sqrt(m)
    flat = models.normal_means(x, "flat")["squared_norm"]
    assert flat.mean() / m == pytest.approx(3, abs=slack)
    assert flat.logcdf(m) < -m / 10
    for prior in ("hierarchical", "reference"):
        law = models.normal_means(x, prior)["squared_norm"]
        assert law.mean() / m == pytest.approx(1, abs=slack)
        assert 0.005 < law.cdf(m) < 0.995
