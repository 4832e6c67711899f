"""Each method for location-scale models, against closed forms and against the others."""

import math

import numpy as np
import pytest
from scipy import special, stats

from overallprior import models
from overallprior.models import any_errors
from overallprior.models.errors import Errors

X = np.array([0.75, 1.25, 2.125, 0.5, 3.75, 1.125])
LEVELS = np.array([0.025, 0.5, 0.975])


def features(law):
    return np.append(law.ppf(LEVELS), [law.mean(), law.std()])


def by_quadrature(x, errors):
    """The general method, even where the errors allow a closed form."""
    return any_errors.LocationScalePosterior(np.asarray(x), Errors(errors), "overall")


@pytest.mark.parametrize("fit", [models.location_scale, by_quadrature])
@pytest.mark.parametrize("n", [3, 40, 50_000])
def test_normal_errors_give_the_normal_model(fit, n):
    x = stats.t(2).rvs(n, random_state=1)
    general, closed = fit(x, stats.norm), models.normal(x)
    for name in general:
        assert features(general[name]) == pytest.approx(features(closed[name]), 1e-9)


@pytest.mark.parametrize("n", [3, 40, 1000])
def test_errors_with_bounded_support(n):
    x = np.random.default_rng(0).random(n)
    sigma = models.location_scale(x, stats.uniform)["sigma"]
    assert sigma.ppf(LEVELS) == pytest.approx(np.ptp(x) / stats.beta(n - 1, 2).isf(LEVELS), 1e-9)
    result, total = models.location_scale(x, stats.expon), (x - x.min()).sum()
    assert result["sigma"].ppf(LEVELS) == pytest.approx(stats.invgamma.ppf(LEVELS, n - 1) * total)
    expected = x.min() - total / n * (LEVELS ** (-1 / (n - 1)) - 1)
    assert result["mu"].ppf(LEVELS) == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize(
    "errors", [stats.laplace_asymmetric(2), stats.gennorm(1.5), stats.gennorm(7, scale=3)]
)
def test_closed_forms_match_the_general_quadrature(errors):
    x = [*X, X[0]]
    closed, general = models.location_scale(x, errors), by_quadrature(x, errors)
    assert type(closed) is not type(general)
    for name in closed:
        assert features(closed[name]) == pytest.approx(features(general[name]), 1e-8)


@pytest.mark.parametrize("width", [1e-3, 1e-9])
def test_two_tight_clusters_both_count_under_heavy_tails(width):
    cluster = width * np.linspace(1, 2, 8)
    result = models.location_scale([*(cluster - 1), *(1 - cluster)], stats.cauchy)
    assert result["mu"].cdf(0) == pytest.approx(0.5, abs=1e-6)
    sigma = result.sample(4000, 0)["sigma"]
    assert stats.kstest(sigma, result["sigma"].cdf).pvalue > 0.005


@pytest.mark.parametrize("fit", [models.location_scale, by_quadrature])
def test_a_hopeless_sigma_has_no_probability(fit):
    law = fit(X, stats.norm)["sigma"]
    points = np.array([1e-30, 1e-9, 0.1, 1.0])
    expected = models.normal(X)["sigma"].cdf(points)
    assert law.cdf(points) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("errors", "gap"),
    [(stats.cauchy(), 0), (stats.cauchy(), 300), (stats.gumbel_r(), 0), (stats.gamma(4), 0)],
)
def test_condensing_a_long_sample_changes_nothing(errors, gap, monkeypatch):
    x = 1e6 + errors.rvs(300, random_state=0) + gap * (np.arange(300) % 3 == 0)
    condensed = models.location_scale(x, errors)
    monkeypatch.setattr(any_errors, "_LONG_SAMPLE", math.inf)
    whole = models.location_scale(x, errors)
    assert len(condensed._y) < len(whole._y)
    levels = np.array([1e-9, 0.1, 0.5, 1 - 1e-9])
    at_mu = np.arcsinh((condensed["mu"].ppf(levels) - whole._middle) / whole._unit)
    at_sigma = np.log(condensed["sigma"].ppf(levels) / whole._unit)
    with np.errstate(all="ignore"):
        assert condensed._log_mu(at_mu) == pytest.approx(whole._log_mu(at_mu), abs=1e-8)
        assert condensed._log_sigma(at_sigma) == pytest.approx(whole._log_sigma(at_sigma), abs=1e-8)


@pytest.mark.parametrize("errors", [stats.gennorm(0.6), stats.gennorm(1.5), stats.laplace()])
def test_kinks_in_a_long_sample(errors):
    result = models.location_scale(errors.rvs(150, random_state=0), errors)
    for name, draws in result.sample(20_000, 0).items():
        assert stats.kstest(draws, result[name].cdf).pvalue > 0.005


@pytest.mark.parametrize("shape", [0.15, 0.5])
def test_errors_with_a_pole(shape):
    """Given mu = min(x) - exp(v), sigma is inverse gamma."""
    result, gaps = models.location_scale(X, stats.gamma(shape)), np.sort(X)[1:] - X.min()
    v = np.linspace(-400, 200, 6001)
    total = gaps.sum() + X.size * np.exp(v)
    logs = shape * v + (shape - 1) * np.log(gaps[:, None] + np.exp(v)).sum(axis=0)
    weights = special.softmax(logs - X.size * shape * np.log(total))
    below = special.gammaincc(X.size * shape, total / result["sigma"].ppf(LEVELS)[:, None])
    assert below @ weights == pytest.approx(LEVELS, abs=1e-9)
    assert stats.kstest(result.sample(1000, 0)["sigma"], result["sigma"].cdf).pvalue > 0.005


@pytest.mark.parametrize("shape", [0.3, 0.8])
def test_errors_with_a_pole_at_each_end(shape):
    """With two points, sigma is their distance over that of two errors."""
    result, errors = (
        models.location_scale([0, 1], stats.beta(shape, shape)),
        stats.beta(shape, shape),
    )
    first, second = errors.rvs((2, 10**6), random_state=0)
    below = (np.abs(first - second) > 1 / result["sigma"].ppf(LEVELS)[:, None]).mean(axis=1)
    assert below == pytest.approx(LEVELS, abs=2e-3)
