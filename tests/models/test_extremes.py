"""Changes of units and origin, large samples, and moments that do not exist."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from overallprior import models

X = np.array([0.75, 1.25, 2.125, 0.5, 3.75, 1.125])  # exact after adding 1e9
Y = np.array([2.25, 1.125, 4.75, 0.875, 7.5, 3.875])
LEVELS = np.array([0.025, 0.5, 0.975])
BIVARIATE = {"mu1": 1, "sigma1": 1, "mu2": -1, "sigma2": -1, "rho": 0}


def features(law):
    quantiles = law.ppf(LEVELS.reshape(-1, *[1] * len(law.shape)))
    return np.concatenate([quantiles, [law.mean(), law.std()]])


@pytest.mark.parametrize("unit", [1e100, 1e-100])
@pytest.mark.parametrize(
    ("fit", "powers"),
    [
        (lambda k: models.gamma(k * X), {"alpha": 0, "mu": 1}),
        (lambda k: models.inverse_gamma(k * X), {"alpha": 0, "mu": -1}),
        (lambda k: models.inverse_gaussian(k * X), {"alpha": 1, "psi": -1, "mean": 1}),
        (lambda k: models.stress_strength(k * X, k * Y), {"theta": 0, "eta1": 1, "eta2": 1}),
        (lambda k: models.normal(k * X), {"mu": 1, "sigma": 1, "phi": 0}),
        (lambda k: models.normal(k * X, "reference"), {"mu": 1, "sigma": 1, "phi": 0}),
        (lambda k: models.location_scale(k * X, stats.logistic), {"mu": 1, "sigma": 1}),
        (lambda k: models.location_scale(k * X, stats.laplace), {"mu": 1, "sigma": 1}),
        (lambda k: models.normal_means(k * X, sigma=k), {"mu": 1, "tau2": 2, "squared_norm": 2}),
        (lambda k: models.bivariate_normal(k * X, Y / k), BIVARIATE),
        (lambda k: models.bivariate_normal(k * X, Y / k, "right-haar-2"), BIVARIATE),
        (lambda k: models.bivariate_normal(k * X, Y / k, "jeffreys"), BIVARIATE),
    ],
)
def test_results_follow_the_units(fit, powers, unit):
    plain, scaled = fit(1.0), fit(unit)
    draws, scaled_draws = plain.sample(5, 0), scaled.sample(5, 0)
    for name, power in powers.items():
        assert features(scaled[name]) / unit**power == pytest.approx(features(plain[name]), 1e-9)
        assert scaled_draws[name] / unit**power == pytest.approx(draws[name], 1e-8)


@pytest.mark.parametrize(
    "prior", [{"prior": "arithmetic-mean"}, {"prior": "right-haar", "angle": 1}]
)
def test_priors_that_depend_on_the_units_tend_to_a_right_haar_prior(prior):
    result = models.bivariate_normal(1e100 * X, 1e-100 * Y, **prior)
    limit = models.bivariate_normal(X, Y, "right-haar" if "angle" in prior else "right-haar-2")
    for name, power in BIVARIATE.items():
        assert features(result[name]) / 1e100**power == pytest.approx(features(limit[name]), 1e-9)


@pytest.mark.parametrize(
    "fit",
    [
        lambda c: models.normal(X + c),
        lambda c: models.normal(X + c, "jeffreys"),
        lambda c: models.bivariate_normal(X + c, Y + c),
        lambda c: models.bivariate_normal(X + c, Y + c, "right-haar", angle=0.5),
        lambda c: models.location_scale(X + c, stats.norm),
    ],
)
def test_a_mean_far_from_zero_costs_no_digits(fit):
    near, far = fit(0), fit(1e9)
    for name in set(near) - {"phi"}:
        if name.startswith("mu"):
            assert far[name].ppf(LEVELS) - 1e9 == pytest.approx(near[name].ppf(LEVELS), abs=3e-7)
            assert far[name].std() == pytest.approx(near[name].std(), 1e-10)
        else:
            assert features(far[name]) == pytest.approx(features(near[name]), 1e-10)


@pytest.mark.parametrize("prior", ["overall", "reference", "geometric-mean"])
@pytest.mark.parametrize("shift", [1e9, -1e9])
def test_far_from_zero_phi_is_the_mean_over_sigma(prior, shift):
    result, sigma = models.normal(X + shift, prior), models.normal(X)["sigma"]
    expected = (X.mean() + shift) / (sigma.isf(LEVELS) if shift > 0 else sigma.ppf(LEVELS))
    assert result["phi"].ppf(LEVELS) == pytest.approx(expected, 1e-9)
    assert result["sigma"].ppf(LEVELS) == pytest.approx(sigma.ppf(LEVELS), 1e-9)


@pytest.mark.parametrize("prior", ["hierarchical", "reference", "flat"])
def test_means_far_from_zero_are_not_shrunk(prior):
    x = X + 1e9
    result = models.normal_means(x, prior)
    assert result["mu"].ppf(0.975) - x == pytest.approx(special.ndtri(0.975), abs=3e-7)
    assert result["mu"].std() == pytest.approx(1, 1e-12)
    assert result["squared_norm"].std() == pytest.approx(2 * math.sqrt(x @ x), 1e-9)


@pytest.mark.parametrize("spread", [0.0, 1.0, 3.0])
def test_a_million_means(spread):
    m = 10**6
    x = np.random.default_rng(0).normal(0, spread, m)
    x[0] = 300
    result, squares = models.normal_means(x), float(x @ x)
    if spread < 2:  # the moments of a truncated gamma, by Kummer's series
        series = [mpmath.hyp1f1(1, m // 2 + k + 1, squares / 2, maxterms=10**6) for k in (0, 1, 2)]
        lost, lost_squared = (float(m * series[k] / series[0] / (m + 2 * k)) for k in (1, 2))
    else:
        lost, lost_squared = m / squares, m * (m + 2) / squares**2
    assert result["mu"].mean()[:9] == pytest.approx((1 - lost) * x[:9], 1e-8)
    expected = m * (1 - lost) + squares * (1 - 2 * lost + lost_squared)
    assert result["squared_norm"].mean() == pytest.approx(expected, 1e-8)
    lower, upper = result["mu"].interval(0.9)
    assert result["mu"][:20].cdf(lower[:20]) == pytest.approx(0.05, 1e-8)
    assert result["mu"][:20].sf(upper[:20]) == pytest.approx(0.05, 1e-8)
    norms = result.sample(4000, 0, quantities="squared_norm")["squared_norm"]
    assert stats.kstest(norms, result["squared_norm"].cdf).pvalue > 0.005


@pytest.mark.parametrize("n", [4, 10**6])
def test_a_nearly_constant_gamma_sample_is_normal(n):
    x = 1e9 + np.random.default_rng(0).normal(size=n)
    normal = models.normal(x)
    shapes = (x.mean() / normal["sigma"].isf(LEVELS)) ** 2
    assert models.gamma(x)["alpha"].ppf(LEVELS) == pytest.approx(shapes, 1e-8)
    assert models.inverse_gaussian(x)["alpha"].ppf(LEVELS) == pytest.approx(shapes * x.mean(), 1e-8)
    assert models.gamma(x)["mu"].ppf(LEVELS) == pytest.approx(normal["mu"].ppf(LEVELS), abs=1e-6)


def test_gamma_mean_keeps_its_logarithm_where_it_overflows():
    result = models.gamma([1e-200, 1.0])
    assert result["mu"].ppf(0.975) == math.inf
    assert result["mu"].log_ppf(0.975) == pytest.approx(result["log_mu"].ppf(0.975))
    assert np.isfinite(result.sample(1000, 0, quantities="log_mu")["log_mu"]).all()


@pytest.mark.parametrize(
    "counts", [[0] * 8, [10**12, 0, 3 * 10**12, 5], [2, 10**6, 1], [4, 0, 9, 1, 1, 30, 0, 2]]
)
def test_ordered_densities_have_the_closed_form_moments(counts):
    for law in models.ordered_multinomial(counts)["theta"][1:]:
        middle = law.median()
        mean = law.expect(special.expit)
        assert mean == pytest.approx(law.mean(), rel=1e-10, abs=0)
        if middle < 0.99:
            variance = law.expect(lambda u, mean=mean: (special.expit(u) - mean) ** 2)
            assert math.sqrt(variance) == pytest.approx(law.std(), rel=1e-8, abs=0)


inf, nan = math.inf, math.nan


@pytest.mark.parametrize(
    ("result", "name", "mean", "std"),
    [
        (models.gamma(np.arange(1.0, 10**5)), "mu", inf, inf),
        (models.inverse_gaussian(np.arange(1.0, 10**5) + 1e9), "mean", inf, inf),
        (models.inverse_gaussian(X[:2] + 1e9), "psi", None, inf),
        (models.normal(X[:2]), "mu", nan, nan),
        (models.normal(X[:3]), "sigma", None, inf),
        (models.normal(X[:2], "reference"), "mu", None, inf),
        (models.normal_means([50.0, 60.0]), "tau2", inf, inf),
        (models.normal_means(X[:4]), "tau2", None, inf),
        (models.normal_means(X[:3], "reference"), "tau2", inf, inf),
        (models.bivariate_normal(X[:3], Y[:3], "right-haar"), "sigma2", inf, inf),
        (models.bivariate_normal(X[:3], Y[:3], "arithmetic-mean"), "mu1", nan, nan),
        (models.bivariate_normal(X[:3], Y[:3]), "sigma2", None, inf),
        (models.location_scale(X[:2], stats.cauchy), "mu", nan, nan),
        (models.location_scale(X[:2], stats.expon), "mu", -inf, inf),
        (models.location_scale(X[:3], stats.logistic), "sigma", None, inf),
    ],
)
def test_moments_that_do_not_exist(result, name, mean, std):
    law = result[name]
    np.testing.assert_equal(law.std(), std)
    if mean is None:
        assert math.isfinite(law.mean())
    else:
        np.testing.assert_equal(law.mean(), mean)


@pytest.mark.parametrize("shape", [0.05, 3.0])
def test_gamma_shape_from_a_million_points(shape):
    n = 10**6
    x = np.random.default_rng(0).gamma(shape, size=n)
    ratio = math.log(math.fsum(x) / n) - math.fsum(np.log(x)) / n
    law = models.gamma(x)["alpha"]

    def exact(alpha):
        a = mpmath.mpf(alpha)
        marginal = mpmath.loggamma(n * a) - n * (mpmath.loggamma(a) + a * (mpmath.log(n) + ratio))
        return marginal + mpmath.log(mpmath.psi(1, a) - 1 / a) / 2

    with mpmath.workdps(30):
        errors = [exact(alpha) - law.logpdf(alpha) for alpha in law.ppf(LEVELS)]
        assert max(errors) - min(errors) < 1e-8


@pytest.mark.parametrize("prior", ["hierarchical", "reference"])
@pytest.mark.parametrize(("m", "spread"), [(3, 3.0), (200, 1.1), (10**5, 2.0)])
def test_a_long_vector_of_means_answers_as_its_elements_do(prior, m, spread):
    law = models.normal_means(np.random.default_rng(m).normal(0, spread, m), prior)["mu"]
    few, points = law[:9], np.array([[0.0], [-1.5], [math.inf], [math.nan]])
    for method in ("cdf", "sf", "pdf"):
        expected = getattr(few, method)(points)
        np.testing.assert_allclose(getattr(law, method)(points)[:, :9], expected, rtol=1e-8)
    mode = law.mode()[:9]
    assert mode == pytest.approx(few.mode(), abs=1e-8)
    around = mode + few.std() * np.append(np.linspace(-3, 3, 20), [-1e-4, 1e-4])[:, None]
    assert (few.logpdf(around) < few.logpdf(mode)).all()
