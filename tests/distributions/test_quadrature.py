import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from overallprior.distributions import EXP, LOGISTIC, TANH, Affine, Quadrature

TAILS = np.array([1e-100, 1e-30, 1e-13, 1e-6, 0.025, 0.3, 0.5])


def gamma(shape, **options):
    return Quadrature(lambda u: shape * u - np.exp(u), EXP, **options)


def student(df):
    return Quadrature(lambda u: -(df + 1) / 2 * np.log1p(u * u / df))


def beta(a, b):
    return Quadrature(lambda u: -a * np.logaddexp(0, -u) - b * np.logaddexp(0, u), LOGISTIC)


def bounded_beta(a, b):
    return Quadrature(lambda u: (a - 1) * np.log(u) + (b - 1) * np.log1p(-u), bounds=(0, 1))


LAWS = {
    "normal": (Quadrature(lambda u: -((u - 3) ** 2) / 2), stats.norm(3), 3),
    "far guess": (Quadrature(lambda u: -((u - 1e5) ** 2) / 2, scale=1e-3), stats.norm(1e5), 1e5),
    "spike": (Quadrature(lambda u: -(((u - 7) / 7e-8) ** 2) / 2), stats.norm(7, 7e-8), 7),
    "tiny": (Quadrature(lambda u: -((u / 1e-100 - 50) ** 2) / 2), stats.norm(5e-99, 1e-100), 5e-99),
    "huge": (Quadrature(lambda u: -((u / 1e100 - 50) ** 2) / 2), stats.norm(5e101, 1e100), 5e101),
    "gamma": (gamma(2.5), stats.gamma(2.5), 1.5),
    "exponential": (gamma(1), stats.expon(), 0),
    "spread gamma": (gamma(0.01), stats.gamma(0.01), 0),
    "lognormal": (Quadrature(lambda u: -u * u / 200, EXP), stats.lognorm(10), math.exp(-100)),
    "inverse gamma": (
        Quadrature(lambda u: -2.2 * u - np.exp(-u), EXP),
        stats.invgamma(2.2),
        1 / 3.2,
    ),
    "beta": (beta(4, 4), stats.beta(4, 4), 0.5),
    "bounded beta": (bounded_beta(2.5, 1.5), stats.beta(2.5, 1.5), 0.75),
    "pole at 0": (bounded_beta(0.02, 3), stats.beta(0.02, 3), 0),
    "pole at 1": (bounded_beta(2, 0.3), stats.beta(2, 0.3), 1),
    "half line": (Quadrature(lambda u: -u, bounds=(0, math.inf)), stats.expon(), 0),
    "kink": (Quadrature(lambda u: -abs(u - 0.3), breaks=[0.3]), stats.laplace(0.3), 0.3),
    "hidden kink": (Quadrature(lambda u: -abs(u - 0.3)), stats.laplace(0.3), 0.3),
    "falling map": (Quadrature(lambda u: -u * u / 2, Affine(1, -2)), stats.norm(1, 2), 1),
}


@pytest.mark.parametrize("name", LAWS)
def test_summaries_match_closed_forms(name):
    ours, exact, mode = LAWS[name]
    assert_allclose([ours.mean(), ours.std()], [exact.mean(), exact.std()], rtol=1e-10)
    assert_allclose(ours.mode(), mode, rtol=1e-9)
    assert_allclose(ours.ppf(TAILS), exact.ppf(TAILS), rtol=2e-10, atol=1e-300)
    assert_allclose(ours.isf(TAILS), exact.isf(TAILS), rtol=2e-10)


@pytest.mark.parametrize("name", LAWS)
def test_probabilities_match_closed_forms(name):
    ours, exact, _ = LAWS[name]
    x = np.concatenate([exact.ppf(TAILS), exact.isf(TAILS)])
    x = x[(x > exact.support()[0] + 1e-300) & (x < exact.support()[1])]
    assert_allclose(ours.cdf(x), exact.cdf(x), rtol=1e-9)
    assert_allclose(ours.sf(x), exact.sf(x), rtol=1e-9)
    assert_allclose(ours.logpdf(x), exact.logpdf(x), rtol=1e-10, atol=1e-10)


def test_log_tails_far_beyond_underflow():
    normal = LAWS["normal"][0]
    for z in (-9.0, -30.0, -50.0, -1e3, -1e8, -1e100):
        assert_allclose(normal.logcdf(3 + z), special.log_ndtr(z), rtol=1e-11)
        assert_allclose(normal.logsf(3 + z), special.log_ndtr(-z), rtol=1e-9)
    assert_allclose(gamma(1).logsf([1e3, 1e30]), [-1e3, -1e30], rtol=1e-11)
    assert_allclose(student(1).logsf(1e120), -math.log(math.pi * 1e120), rtol=1e-11)


def test_log_quantiles_where_quantiles_underflow():
    law = gamma(1e-4)
    assert law.ppf(0.025) == 0
    assert_allclose(law.log_ppf(0.025), (math.log(0.025) + math.lgamma(1.0001)) / 1e-4, rtol=1e-11)


def test_polynomial_tails():
    assert_allclose(student(1).isf(TAILS[:-1]), 1 / np.tan(np.pi * TAILS[:-1]), rtol=1e-10)
    assert_allclose(student(2.5).std(), math.sqrt(5), rtol=1e-10)
    assert abs(student(1.5).mean()) < 1e-10


def test_moments_that_do_not_exist():
    assert math.isnan(student(1).mean())
    assert math.isnan(student(1).std())
    assert student(2).std() == math.inf
    for log_density in (
        lambda u: u - 2 * np.log1p(np.exp(u)),
        lambda u: u - 1.04 * np.log1p(np.exp(u)),
        lambda u: u - 1.01 * np.log1p(np.exp(u)),
        lambda u: -u / 2 - np.exp(-u),
    ):
        law = Quadrature(log_density, EXP)
        assert law.mean() == law.std() == math.inf
    assert Quadrature(lambda u: -2 * u - np.exp(-u), EXP).std() == math.inf
    assert Quadrature(lambda u: 0 * u, bounds=(0, 1)).expect(lambda u: 1 / u) == math.inf


def test_moments_beside_a_finite_bound():
    for a, b in np.random.default_rng(0).uniform(0.1, 4, (100, 2)):
        law, exact = bounded_beta(a, b), stats.beta(a, b)
        assert_allclose([law.mean(), law.std()], [exact.mean(), exact.std()], rtol=1e-10)
    assert_allclose(bounded_beta(1.5, 2).expect(lambda u: 1 / u), 5, rtol=1e-9)
    assert bounded_beta(0.5, 2).expect(lambda u: 1 / u) == math.inf


def test_two_modes():
    def log_density(u):
        return np.logaddexp(-u * u / 2, -(((u - 12) / 0.1) ** 2) / 2 + math.log(30))

    law = Quadrature(log_density)
    assert_allclose([law.mean(), law.mode(), law.cdf(8)], [9, 12, 0.25], rtol=1e-11)
    assert_allclose(law.ppf([0.125, 0.625]), [0, 12], atol=1e-11)
    remote = Quadrature(lambda u: np.logaddexp(-u * u, -((u - 1e4) ** 2)), breaks=[1e4])
    assert_allclose(remote.mean(), 5e3, rtol=1e-11)


@pytest.mark.parametrize("noise", [1e-10, 1e-7, 1e-4])
def test_noise_does_not_cause_endless_refinement(noise):
    rng = np.random.default_rng(0)
    points = []

    def log_density(u):
        points.append(u.size)
        return -((u - 1) ** 2) / 2 + noise * rng.standard_normal(u.size)

    law = Quadrature(log_density)
    assert_allclose(law.ppf(0.975), stats.norm(1).ppf(0.975), rtol=noise)
    assert sum(points) < 10_000
    assert_allclose([law.mean(), law.std()], 1, rtol=noise)
    assert_allclose(law.mode(), 1, rtol=100 * noise)


def test_a_smooth_density_takes_few_calls():
    calls = []
    Quadrature(lambda u: calls.append(u) or 5 * u - np.exp(u), EXP).interval(0.95)
    assert len(calls) <= 6


def test_many_quantiles_agree_with_single_ones():
    q = np.random.default_rng(1).random(100_000)
    assert_allclose(gamma(2.5).ppf(q), stats.gamma(2.5).ppf(q), rtol=1e-11)
    assert_allclose(LAWS["kink"][0].isf(q), stats.laplace(0.3).isf(q), atol=1e-11)


def test_expectations_nodes_and_normaliser():
    law = gamma(2.5)
    points, weights = law.nodes
    assert_allclose([weights.sum(), weights @ points], [1, special.digamma(2.5)], rtol=1e-12)
    assert_allclose(law.log_normaliser, math.lgamma(2.5), rtol=1e-12)
    assert_allclose(law.expect(lambda u: u > 1), stats.gamma(2.5).sf(math.e), rtol=1e-10)


def test_correlation_scale():
    law = Quadrature(lambda u: -4 * np.logaddexp(0, -2 * u) - 2 * np.logaddexp(0, 2 * u), TANH)
    exact = stats.beta(4, 2, loc=-1, scale=2)
    assert_allclose([law.mean(), law.std(), law.mode()], [exact.mean(), exact.std(), 0.5], 1e-10)
    assert_allclose(law.pdf(0.2), exact.pdf(0.2), rtol=1e-11)


def test_scipy_conventions():
    law = gamma(2.5)
    assert type(law.ppf(0.3)) is type(law.cdf(1)) is type(law.rvs()) is float
    assert_allclose(law.ppf([-0.1, 0, 1, 1.1, np.nan]), [np.nan, 0, np.inf, np.nan, np.nan])
    assert_allclose(law.cdf([-1, 0, np.inf, np.nan]), [0, 0, 1, np.nan])
    assert_allclose(law.pdf([-1, 0, np.inf, np.nan]), [0, 0, 0, np.nan])
    assert_allclose([gamma(1).pdf(0), gamma(0.5).pdf(0)], [1, np.inf])
    assert law.cdf(np.empty((0, 2))).shape == (0, 2)
    assert law.rvs((2, 3), random_state=np.random.RandomState(0)).shape == (2, 3)
    assert stats.kstest(law.rvs(5000, random_state=0), stats.gamma(2.5).cdf).pvalue > 0.01
    assert "mean 2.5, sd 1.58" in repr(law)
    assert pickle.loads(pickle.dumps(law)).ppf(1e-40) == law.ppf(1e-40)


@pytest.mark.parametrize(
    ("log_density", "bounds", "message"),
    [
        (lambda u: 0 * u, (-math.inf, math.inf), "does not fall off"),
        (lambda u: -np.log1p(abs(u)), (-math.inf, math.inf), "does not fall off"),
        (lambda u: -np.log(u), (0, 1), "infinite mass"),
        (lambda u: u * np.nan, (0, 1), "not finite anywhere"),
        (lambda u: np.where(u > 1, np.nan, -u * u), (-5, 5), "NaN"),
        (lambda u: 0.0, (0, 1), "1 values for"),
    ],
)
def test_what_is_not_a_density_is_refused(log_density, bounds, message):
    with pytest.raises(ValueError, match=message):
        Quadrature(log_density, bounds=bounds).median()


@pytest.mark.parametrize("margin", [1e-3, 0.02, 0.1])
def test_moments_that_barely_exist(margin):
    inverse_gamma = Quadrature(lambda u: -(1 + margin) * u - np.exp(-u), EXP)
    assert_allclose(inverse_gamma.mean(), 1 / margin, rtol=1e-9)
    assert_allclose(student(2 + margin).var(), (2 + margin) / margin, rtol=1e-9)


def test_a_formula_that_is_rounding_error_far_out_gives_no_false_answer():
    def log_density(u):
        a = np.exp(u)
        return 3 * u - 6 * np.log1p(a) + special.gammaln(a + 2) - special.gammaln(a)

    law = Quadrature(lambda u: np.where(u < 200, u - 2 * np.logaddexp(0, u), u), EXP)
    assert law.mean() == math.inf
    assert_allclose(law.isf(1e-20), 1e20, rtol=1e-5)
    with pytest.raises(ValueError, match="too rough"):
        Quadrature(log_density, EXP).median()
