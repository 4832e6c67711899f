"""What every model's result offers, and the agreement of its draws, marginals and prior."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import overallprior as op
from overallprior import models

X = np.array([0.8, 1.3, 2.1, 0.5, 3.7, 1.1])
Y = np.array([2.3, 1.1, 4.8, 0.9, 7.4, 3.9])
NORMAL_PRIORS = ["overall", "jeffreys", "reference", "geometric-mean"]
BIVARIATE_PRIORS = [
    {"prior": "overall"},
    {"prior": "right-haar"},
    {"prior": "right-haar-2"},
    {"prior": "right-haar", "angle": 0.4},
    {"prior": "right-haar", "angle": -1.0},
    {"prior": "arithmetic-mean"},
    {"prior": "independence-jeffreys"},
    {"prior": "jeffreys"},
]
ERRORS = [stats.t(3), stats.laplace_asymmetric(2), stats.uniform, stats.expon, stats.Normal()]
RESULTS = [
    models.bivariate_binomial(20, 7, 3),
    models.ordered_multinomial([3, 0, 10**9, 1]),
    models.gamma(X),
    models.gamma([1e-30, 2.0]),
    models.inverse_gamma(X),
    models.inverse_gaussian(X),
    models.inverse_gaussian(1 + 1e-9 * X),
    models.stress_strength(X, Y[:1]),
    *(models.normal(X, prior) for prior in NORMAL_PRIORS),
    *(models.normal(X[:2] - shift, "reference") for shift in (1, 1e9)),
    *(models.bivariate_normal(X, Y, **prior) for prior in BIVARIATE_PRIORS),
    models.bivariate_normal(X[:3], X[:3] + 1e-4 * Y[:3], "right-haar", angle=0.7),
    *(models.normal_means(X, prior, sigma=0.7) for prior in ("hierarchical", "reference", "flat")),
    models.normal_means([0.0]),
    *(models.location_scale(X, errors) for errors in ERRORS),
    models.hypergeometric([6, 3, 1, 0], 5000),
]
every_result = pytest.mark.parametrize("result", RESULTS, ids=lambda r: f"{r.model}-{r.prior}")


@every_result
def test_draws_follow_the_marginals(result):
    size = 4000 if result.model == "location_scale" else 40_000
    names = result.quantities + result.derived
    for name, draws in result.sample(size, 0, quantities=names).items():
        law = result[name]
        assert draws.shape == (size, *law.shape)
        for level in (0.02, 0.5, 0.9):
            point = law.ppf(level)
            expected = law.cdf(point) if result.model == "hypergeometric" else level
            error = (draws <= point).mean(axis=0) - expected
            assert np.all(np.abs(error) < 4.5 * math.sqrt(level * (1 - level) / size)), name
        if np.all(np.isfinite(law.std())):
            error = (draws - law.mean()).mean(axis=0)
            assert np.all(np.abs(error) < 4.5 * law.std() / math.sqrt(size)), name


@every_result
def test_results_and_marginals_pickle(result):
    law = result[result.quantities[0]]
    median = law.median()
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_equal(copy.sample(3, 1), result.sample(3, 1))
    np.testing.assert_equal(pickle.loads(pickle.dumps(law)).median(), median)


@every_result
def test_draws_take_the_shape_asked_for(result):
    for size, shape in ((0, (0,)), (2.0, (2,)), ((2, 3), (2, 3)), ((), ())):
        draws = result.sample(size, 0)
        assert list(draws) == list(result)
        for name, law in result.items():
            assert draws[name].shape == shape + law.shape


def test_summary_lists_each_quantity():
    lines = models.gamma(X).summary().splitlines()
    assert lines[0] == "gamma, overall prior, n = 6"
    assert lines[2].split()[:2] == ["alpha", "2.161"]
    assert lines[2].split()[3:] == ["1.908", "0.4814", "5.266"]
    assert lines[3].split()[:3] == ["mu", "inf", "inf"]
    long = models.normal_means(np.arange(5000.0)).summary()
    assert "the first 10 of 5,000" in long
    assert "mu[9]" in long
    assert "mu[10]" not in long


def test_a_result_does_not_follow_later_changes_to_its_data():
    x = X.copy()
    results = [models.normal_means(x), models.location_scale(x, stats.laplace)]
    x[:] = 0
    assert results[0]["mu"].mean() == pytest.approx(models.normal_means(X)["mu"].mean())
    assert results[1]["mu"].median() == models.location_scale(X, stats.laplace)["mu"].median()


def log_likelihood(law):
    return law.logpdf(X[:, None, None]).sum(axis=0)


@pytest.mark.parametrize(
    ("result", "name", "law"),
    [
        (models.gamma(X), "alpha", lambda a, mu: stats.gamma(a, scale=mu / a)),
        (models.inverse_gamma(X), "alpha", lambda a, mu: stats.invgamma(a, scale=a / mu)),
        (models.inverse_gaussian(X), "alpha", lambda a, psi: stats.invgauss(1 / psi / a, scale=a)),
    ],
)
def test_prior_times_likelihood_is_the_posterior(result, name, law):
    alpha, other = np.array([[1.0], [2.0], [5.0]]), np.exp(np.linspace(-70, 15, 3000))
    joint = result.log_prior(alpha, other) + log_likelihood(law(alpha, other)) + np.log(other)
    difference = np.logaddexp.reduce(joint, axis=1) - result[name].logpdf(alpha[:, 0])
    assert np.ptp(difference) < 1e-9


@pytest.mark.parametrize("prior", NORMAL_PRIORS)
def test_normal_prior_times_likelihood_is_the_posterior(prior):
    result = models.normal(X, prior)
    mu, sigma = np.array([[-3.0], [0.0], [1.5]]), np.exp(np.linspace(-4, 12, 400))
    joint = result.log_prior(mu, sigma) + log_likelihood(stats.norm(mu, sigma)) + np.log(sigma)
    assert np.ptp(np.logaddexp.reduce(joint, axis=1) - result["mu"].logpdf(mu[:, 0])) < 1e-9


@pytest.mark.parametrize("prior", BIVARIATE_PRIORS, ids=str)
def test_bivariate_prior_times_likelihood_is_the_posterior(prior):
    result = models.bivariate_normal(X, Y, **prior)
    (s11, s12), (_, s22) = np.cov(X, Y) * 5

    def log_joint(sigma1, sigma2, rho):
        squares = s11 / sigma1**2 + s22 / sigma2**2 - 2 * rho * s12 / (sigma1 * sigma2)
        unexplained = 1 - rho**2
        likelihood = -5 * np.log(sigma1 * sigma2 * np.sqrt(unexplained)) - squares / unexplained / 2
        return result.log_prior(0, 0, sigma1, sigma2, rho) + likelihood

    sigma, rho = np.exp(np.linspace(-3, 9, 500))[:, None], np.tanh(np.linspace(-8, 8, 300))
    slices = {
        "sigma1": lambda x: log_joint(x, sigma, rho) + np.log(sigma * (1 - rho**2)),
        "sigma2": lambda x: log_joint(sigma, x, rho) + np.log(sigma * (1 - rho**2)),
        "rho": lambda x: log_joint(sigma, sigma.T, x) + np.log(sigma * sigma.T),
    }
    for name, joint in slices.items():
        points = result[name].ppf([0.1, 0.5, 0.8])
        totals = [np.logaddexp.reduce(joint(x), axis=None) for x in points]
        assert np.ptp(totals - result[name].logpdf(points)) < 1e-7, name


@pytest.mark.parametrize("prior", ["hierarchical", "reference"])
def test_prior_of_the_means_is_the_joint_prior_integrated(prior):
    result = models.normal_means(X, prior, sigma=2)
    mu, tau2 = np.outer([0.1, 1, 30], Y), np.exp(np.linspace(-12, 25, 400))
    joint = result.log_prior(mu[:, None], tau2) + np.log(tau2)
    assert np.ptp(np.logaddexp.reduce(joint, axis=1) - result.log_prior(mu)) < 1e-9


def test_simple_priors():
    jeffreys = stats.beta(0.5, 0.5).logpdf([0.2, 0.7]).sum()
    assert models.bivariate_binomial(3, 2, 1).log_prior(0.2, 0.7) == pytest.approx(jeffreys)
    assert models.ordered_multinomial([1, 2, 3]).log_prior([0.2, 0.7]) == pytest.approx(jeffreys)
    assert models.stress_strength(X, Y).log_prior(2, 4) == pytest.approx(-math.log(8))
    outside = models.location_scale(X, stats.cauchy).log_prior(0, [-1, 0, 1, math.nan])
    np.testing.assert_equal(outside, [-math.inf, -math.inf, 0, math.nan])


def test_unknown_quantities_and_bad_sizes_are_named():
    result = models.normal_means(X, "flat")
    with pytest.raises(KeyError, match="flat prior has 'mu', 'squared_norm', not 'tau2'"):
        result["tau2"]
    with pytest.raises(ValueError, match=r"size must be a whole number .* not 2\.5"):
        result.sample(2.5)
    with pytest.raises(ValueError, match=r"from 0 .* not -1"):
        result.sample(-1)
    with pytest.raises(ValueError, match="GB"):
        result.sample(10**15)
    assert isinstance(result["mu"], op.Distribution)


@pytest.mark.parametrize(("size", "m"), [(70_000, 1), (3000, 37), (3, 40_001)])
def test_draws_of_the_means_are_independent_normals_given_the_shrinkage(size, m):
    x = np.linspace(-5, 5, m)
    result = models.normal_means(x, sigma=2)
    draws = result.sample(size, 0, quantities=["mu", "shrinkage"])
    kept = 1 - draws["shrinkage"][:, None]
    z = ((draws["mu"] - kept * x) / (2 * np.sqrt(kept))).ravel()
    assert stats.kstest(z, "norm").pvalue > 0.005
    for power in (z, z * z - 1):
        spectrum = np.abs(np.fft.rfft(power / power.std())) ** 2
        assert np.abs(np.fft.irfft(spectrum)[1:-1]).max() < 5.5 * math.sqrt(z.size)


@every_result
def test_marginals_answer_at_the_edges(result):
    for name in result.quantities + result.derived:
        law = result[name][-1] if result[name].shape else result[name]
        np.testing.assert_equal(law.cdf([-math.inf, math.inf, math.nan]), [0, 1, math.nan])
        np.testing.assert_equal(law.pdf([-math.inf, math.inf, math.nan]), [0, 0, math.nan])
        np.testing.assert_equal(law.ppf([0, 1, 2]), [*law.support(), math.nan])
        lower, upper = law.interval(1 - 1e-10)
        assert lower <= law.median() <= upper
