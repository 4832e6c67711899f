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
