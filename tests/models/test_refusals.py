"""Bad input, and data that would make a posterior improper."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import overallprior as op
from overallprior import models

X = [0.8, 1.3, 2.1]
POSITIVE = [models.gamma, models.inverse_gamma, models.inverse_gaussian]
ONE_SAMPLE = [*POSITIVE, models.normal, lambda x: models.location_scale(x, stats.cauchy)]


@pytest.mark.parametrize("model", ONE_SAMPLE)
@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([], ValueError, "too few points.* at least 2 in x, not 0"),
        ([1.0], ValueError, "too few points"),
        ([0.1] * 7, ValueError, r"all equal \(to 0.1\).* improper"),
        ([1, math.nan, 2], ValueError, r"x\[1\] is nan"),
        ([1, 2, math.inf], ValueError, r"x\[2\] is inf"),
        ([1, 1e300], ValueError, "change the units"),
        ([[1, 2], [3, 4]], ValueError, "one-dimensional"),
        (np.ma.masked_equal([1, 2, 9], 9), ValueError, "masked"),
        ([1, None, 2], TypeError, r"x\[1\] is None"),
        (["1", "2"], TypeError, "real numbers"),
        ({1, 2}, TypeError, "list or array, not of type set"),
        ([1, 10**400], ValueError, r"x\[1\] is beyond"),
        ([1j, 2], TypeError, "real numbers"),
    ],
)
def test_bad_samples(model, x, error, message):
    with pytest.raises(error, match=message):
        model(x)


@pytest.mark.parametrize("model", [*POSITIVE, lambda x: models.stress_strength(X, x)])
@pytest.mark.parametrize("value", [0, -1])
def test_values_outside_the_support(model, value):
    with pytest.raises(ValueError, match=r"\[1\] is .*outside the support.*positive"):
        model([1, value, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.normal(X, "flat"), "prior must be one of 'overall'.*not 'flat'"),
        (lambda: models.stress_strength([], X), "too few points.* 1 in stress"),
        (lambda: models.normal_means([]), "too few points"),
        (lambda: models.normal_means(X, sigma=0), "sigma must be"),
        (lambda: models.normal_means([1e200]), "limit"),
        (lambda: models.bivariate_normal(X[:2], X[:2]), "at least 3"),
        (lambda: models.bivariate_normal(X, [*X, 1]), "same length"),
        (lambda: models.bivariate_normal(X, [1, 1, 1]), "x2 are all equal"),
        (lambda: models.bivariate_normal(X, 1e6 - 0.1 * np.array(X)), r"on a line.*\|r\| < 1"),
        (lambda: models.bivariate_normal(X, [1, 3, 2], angle=1), "angle applies"),
        (lambda: models.bivariate_binomial(5, 2, 3), "s <= r <= n"),
        (lambda: models.bivariate_binomial(5, 2.5, 1), "r must be a whole number.*2.5"),
        (lambda: models.bivariate_binomial(math.nan, 2, 1), "n must be a whole number"),
        (lambda: models.ordered_multinomial([[1, 2], [3, 4]]), "one axis"),
        (lambda: models.ordered_multinomial([1, -2]), "-2"),
        (lambda: models.hypergeometric([3, 4], 6), "at least as large as the sample"),
        (lambda: models.hypergeometric([3, 4], 9).given_count(8), "at most the sample size"),
        (lambda: models.hypergeometric([3, 4], 9, m=10**30, cells="all")["totals"], "GB"),
        (lambda: models.location_scale([1, 1, 2], stats.cauchy), "ties.*j = 2 of the n = 3"),
        (lambda: models.location_scale([1] * 7 + [0, 2], stats.t(3)), "ties"),
        (lambda: models.location_scale([1, 1, 2, 3], stats.gamma(0.5)), "ties.*pole"),
        (lambda: models.location_scale(X, stats.t(-1)), "invalid parameters"),
        (lambda: models.location_scale(X, stats.t([1, 2])), "one distribution"),
    ],
)
def test_conditions_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("errors", [stats.t, stats.poisson(3), "cauchy", stats.Normal])
def test_errors_must_be_one_continuous_distribution(errors):
    with pytest.raises(TypeError, match="errors"):
        models.location_scale(X, errors)


@pytest.mark.parametrize(
    ("x", "errors"),
    [([1, 1, 2, 3], stats.cauchy), ([1] * 6 + [0, 2], stats.t(3)), ([1] * 9 + [2], stats.norm)],
)
def test_ties_short_of_the_limit_are_accepted(x, errors):
    result = models.location_scale(x, errors)
    for name, draws in result.sample(500, 0).items():
        assert stats.kstest(draws, result[name].cdf).pvalue > 0.005


def test_usual_containers():
    expected = models.gamma([200.0, 100.0, 250.0])["alpha"].mean()
    for x in (np.array([200, 100, 250], np.uint8), pd.Series([200, 100, 250], dtype="Int64")):
        assert models.gamma(x)["alpha"].mean() == expected
    expected = models.ordered_multinomial([3, 9, 0])["theta"].mean()
    for counts in ({"low": 3, "mid": 9, "high": 0}, op.Counts([3, 9], m=3)):
        np.testing.assert_equal(models.ordered_multinomial(counts)["theta"].mean(), expected)
