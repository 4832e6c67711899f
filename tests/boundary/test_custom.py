"""Quadrature against the closed forms, and its verdicts on hard tails."""

import math

import numpy as np
import pytest
from scipy import special, stats

from overallprior import boundary as b

LINE, HALF = (-math.inf, math.inf), (0, math.inf)
X = np.array([4.2, 5.1, 3.8, 6.0, 4.9, 5.5])


def poisson_loglik(x, rate):
    return special.xlogy(x, rate) - rate - special.gammaln(x + 1)


def log_gamma_k(g):
    return g * math.log(g) - math.lgamma(g)


def poisson(x):
    return b.Custom(
        x,
        poisson_loglik,
        lambda r: -np.log(r),
        lambda g, r: g * (r - np.log(r)),
        HALF,
        log_gamma_k,
        sample_space=range(300),
        names="lambda",
    )


def bernoulli(x):
    def haldane(p):
        return -np.log(p) - np.log1p(-p)

    return b.Custom(
        x,
        lambda x, p: x * np.log(p) + (1 - x) * np.log1p(-p),
        haldane,
        lambda g, p: g * haldane(p) / 2,
        (0, 1),
        lambda g: -special.betaln(g / 2, g / 2),
        sample_space=[0, 1],
    )


def normal(x):
    return b.Custom(
        x,
        lambda x, mu, tau: (np.log(tau / (2 * np.pi)) - tau * (x - mu) ** 2) / 2,
        lambda mu, tau: -np.log(tau),
        lambda g, mu, tau: g * (mu**2 / 2 + tau - np.log(tau)),
        (LINE, HALF),
        lambda g: math.log(g / (2 * math.pi)) / 2 + log_gamma_k(g),
        sample_space=LINE,
        names=("mu", "tau"),
    )


PAIRS = {
    "poisson": lambda: (poisson([0, 3, 2, 5]), b.Poisson([0, 3, 2, 5])),
    "zeros": lambda: (poisson([0, 0]), b.Poisson([0, 0])),
    "bernoulli": lambda: (
        bernoulli([1, 0, 0, 1, 0]),
        b.Multinomial([1, 0, 0, 1, 0], 0, [0.5, 0.5]),
    ),
    "successes": lambda: (bernoulli([1, 1, 1]), b.Multinomial([1, 1, 1], 0, [0.5, 0.5])),
    "mean": lambda: (b.Location(X + 1e3, "normal", "normal"), b.NormalMean(X + 1e3)),
    "normal": lambda: (normal(X), b.Normal(X)),
    "power": lambda: (
        b.Power(
            [1, 4], [2, 3, 2], poisson_loglik, lambda r: -np.log(r), HALF, sample_space=range(200)
        ),
        b.Poisson([1, 4], 0, 7, 3),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_reproduces_the_closed_forms(name):
    custom, exact = PAIRS[name]()
    found, expected = b.check(custom, 1e-9), b.check(exact, 1e-9)
    assert (found.verdict, found.proved) == (expected.verdict, False)
    assert (found.g_max or 0) == pytest.approx(expected.g_max or 0, rel=1e-8)
    assert (found.kl_g0, found.kl_0g) == pytest.approx(
        (expected.kl_g0, expected.kl_0g), rel=1e-8, abs=0
    )
    tables = [b.criteria(family, [1e-3, 0]).to_frame().iloc[:2] for family in (custom, exact)]
    for field in tables[1]:
        assert list(tables[0][field]) == pytest.approx(
            list(tables[1][field]), rel=1e-8, abs=1e-10, nan_ok=True
        ), field


def test_posterior_in_two_dimensions():
    found, expected = normal(X).posterior(0.1), b.Normal(X).posterior(0.1)
    for name, draws in found.sample(4000, 0).items():
        assert found[name].interval(0.95) == pytest.approx(expected[name].interval(0.95), rel=1e-8)
        assert stats.kstest(draws, expected[name].cdf).pvalue > 1e-3


def logistic(x, dose):
    def loglik(x, a, slope):
        return special.log_expit((2 * x - 1) * (a + slope * np.array(dose)))

    return b.Custom(x, loglik, lambda *_: 0, lambda g, a, s: g * (a * a + s * s) / 2, (LINE, LINE))


def slow_tail():
    def log_b(rate):
        return np.log1p(1 / (rate * (1 + np.log(rate) ** 2)))

    return b.Power([0], [1], poisson_loglik, log_b, HALF)


@pytest.mark.parametrize(
    ("make", "allowed"),
    [
        (lambda: normal(X[:1]), {"improper"}),
        (lambda: normal(X[:2]), {"not_permissible"}),
        (lambda: normal(X[:3]), {"not_permissible"}),
        (lambda: normal(X[:4]), {"permissible"}),
        (lambda: normal([2, 2, 2]), {"improper", "inconclusive"}),
        (lambda: logistic([0, 0, 1, 1], [-2, -1, 1, 2]), {"improper"}),
        (lambda: logistic([0, 0, 1, 1], [100, 101, 102, 103]), {"improper", "inconclusive"}),
        (lambda: logistic([0, 0, 1, 1], [1, 2, 2, 3]), {"improper", "inconclusive"}),
        (lambda: logistic([0, 1, 0, 1], [100, 101, 102, 103]), {"permissible"}),
        (slow_tail, {"not_permissible", "inconclusive"}),
    ],
)
def test_numerical_verdicts(make, allowed):
    assert make().boundary().verdict in allowed


def test_separated_data_have_criteria_at_small_g():
    """All but the two middle groups are predicted surely, and those by the angles of cones."""
    cone, wider = math.atan(1), [math.atan(1) + math.atan(1), math.atan(2)]
    expected = 2 * sum(math.log(angle / cone) for angle in wider)
    assert b.Logit([0, 0, 0, 10, 10], [-2, -1, 0, 1, 2], 10).cvc(1e-8) == pytest.approx(
        expected, rel=2e-3
    )


def test_remote_modes_are_both_counted():
    """The difference of two Cauchy observations is Cauchy with scale 2."""
    assert b.Location([0, 1e6], "cauchy").log_z(0) == pytest.approx(
        stats.cauchy.logpdf(1e6, scale=2), rel=1e-9
    )


@pytest.mark.parametrize("culprit", ["loglik", "log_b", "penalty"])
def test_nan_is_reported_by_name(culprit):
    functions = {
        "loglik": lambda x, t: -((x - t) ** 2),
        "log_b": lambda t: 0,
        "penalty": lambda g, t: g * t * t,
    }
    sound = functions[culprit]
    functions[culprit] = lambda *args: np.where(args[-1] > 5.5, np.nan, sound(*args))
    with pytest.raises(ValueError, match=f"{culprit} returned NaN at theta="):
        b.check(b.Custom(X, **functions))


WIDE = np.random.default_rng(1).normal(0, 3, 300)


def component(x, variance, mean=0):
    return -(np.log1p(variance) + (x - mean) ** 2 / (1 + variance)) / 2


def negative_binomial(x, size):
    ways = special.gammaln(x + size) - special.gammaln(size)
    return ways + size * np.log(size / (size + 4.6)) + x * np.log(4.6 / (size + 4.6))


def judge(x, loglik, log_b, penalty, bounds=LINE):
    return b.Custom(x, loglik, log_b, lambda g, *t: g * penalty(*t), bounds).boundary().verdict


def test_a_plateau_far_below_the_peak_is_seen():
    """With no variance component, these data are 900 nats less likely than at the peak."""

    def reciprocal(v, *_):
        return -np.log(v)

    assert judge(WIDE, component, reciprocal, np.log1p, HALF) == "degenerate"
    assert judge(WIDE, component, reciprocal, np.hypot, (HALF, LINE)) == "degenerate"
    assert judge(WIDE, lambda x, t: component(x, 1 / t), reciprocal, np.log1p, HALF) == "improper"
    assert judge(WIDE, component, lambda v: 0, lambda v: 1 / v, HALF) == "not_permissible"
    assert judge(WIDE, component, lambda v: 0, np.log1p, HALF) == "permissible"


def test_rounding_noise_in_a_tail_decides_nothing():
    x = np.random.default_rng(1).negative_binomial(2, 0.3, 300)
    assert judge(x, negative_binomial, lambda r: -np.log(r), np.log1p, HALF) == "inconclusive"
    proper = judge(x, negative_binomial, lambda r: -3 * np.log1p(r), np.log1p, HALF)
    assert proper == "permissible"


def test_hard_models_get_no_wrong_verdict():
    def gamma(x, shape, rate):
        return shape * np.log(rate * x) - special.gammaln(shape) - rate * x

    def banana(x, a, c):
        return -((x - a - c * c) ** 2)

    def exponential(x, mean):
        return -np.log(mean) - x / mean

    scales = judge(np.exp(WIDE / 3), gamma, lambda a, r: -np.log(a * r), np.add, (HALF, HALF))
    assert scales == "permissible"
    assert normal(1e-20 * X[:3]).boundary().verdict == "not_permissible"
    assert judge(X, banana, lambda *_: 0, np.hypot, (LINE, LINE)) == "inconclusive"
    assert judge(X * 1e70, exponential, lambda t: 0, np.log1p, HALF) == "inconclusive"
    pole = judge(X, lambda x, t: -((x - t) ** 2), lambda t: -np.log(abs(t)), np.square)
    assert pole == "inconclusive"


def test_one_cauchy_observation():
    """The e-mixture is Cauchy with scale 2, which gives p_d = q_d = 2 log 2."""
    expected = (2 * math.log(2 * math.pi), 2 * math.log(2), 2 * math.log(2))
    assert b.Location([1.5], "cauchy").deviance(0) == pytest.approx(expected, rel=1e-6)


def test_ties_under_student_noise():
    """The reference integrates over z = τ(θ - 1) and log τ."""
    family = b.LocationScale([1, 1, 1, 1, 2])
    z, u = np.arange(-60, 60, 0.1)[:, None], np.arange(-12, 35, 0.1)
    logs = 4 * stats.t.logpdf(z, 4) + stats.t.logpdf(np.exp(u) - z, 4) + 4 * u
    weights = special.softmax(logs)
    assert family.log_z(0) == pytest.approx(special.logsumexp(logs) + math.log(0.01), rel=1e-9)
    mean_logs = [(weights * (u + stats.t.logpdf(np.exp(u) * d - z, 4))).sum() for d in (0, 1)]
    d_hat, p_d, q_d = family.deviance(0)
    assert d_hat + p_d == pytest.approx(-2 * (4 * mean_logs[0] + mean_logs[1]), rel=1e-8)
    assert 0 < q_d < math.inf
    post = family.posterior(0)
    assert post["theta"].mean() == pytest.approx(1 + (weights * z * np.exp(-u)).sum(), rel=1e-6)
    assert stats.kstest(post.sample(500, 0)["theta"], post["theta"].cdf).pvalue > 1e-3


def test_weibull_whose_scale_has_tails_beyond_the_floats():
    """The divergences are from a dense grid in log shape and log scale."""
    family = b.Custom(
        [0.4, 2.2, 1.1, 5.3, 0.9, 1.7, 3.1],
        lambda x, k, s: np.log(k / s) + (k - 1) * np.log(x / s) - (x / s) ** k,
        lambda k, s: -np.log(k) - np.log(s),
        lambda g, k, s: g * (np.log(k) ** 2 + np.log1p(np.log(s) ** 2)),
        (HALF, HALF),
    )
    assert family.divergences(1) == pytest.approx((0.066297448, 0.07190972), rel=1e-6)


def test_location_scale_posterior_without_ties():
    post = b.LocationScale(X).posterior(0.1)
    assert stats.kstest(post.sample(500, 0)["theta"], post["theta"].cdf).pvalue > 1e-3


def test_a_function_that_returns_nothing_is_named():
    with pytest.raises(TypeError, match="log_b returned None"):
        judge(X, lambda x, t: -((x - t) ** 2), lambda t: None, np.square)
