import itertools
import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, polygamma

import overallprior as op
from overallprior import methods
from support import truth

POSITIVE, REAL = (0, np.inf), (-np.inf, np.inf)


def normal_marginal(x, tau2, error=1.0):
    variance = error**2 + tau2
    return -(np.log(2 * np.pi * variance) + x**2 / variance) / 2


NORMAL_MEANS = methods.Hierarchical(normal_marginal, POSITIVE, outcomes=REAL)


def test_normal_means_prior():
    tau2 = np.array([1e-30, 1e-9, 1e-3, 0.5, 7, 1e12, 1e100])
    assert NORMAL_MEANS.log_prior(tau2) == pytest.approx(-np.log1p(tau2) - np.log(2) / 2, abs=1e-6)
    assert NORMAL_MEANS.information(tau2[2:]) == pytest.approx(
        0.5 / (1 + tau2[2:]) ** 2, rel=1e-9, abs=0
    )
    assert NORMAL_MEANS.log_prior(-1) == -np.inf
    with pytest.raises(
        methods.ImproperError, match=r"reference prior of a is improper.*tends to inf"
    ):
        NORMAL_MEANS.prior()


@pytest.mark.parametrize("m", [1, 2, 3, 5, 2000])
def test_normal_means_posterior_is_a_truncated_gamma(m):
    x = np.random.default_rng(m).normal(0, 2, m)
    law, shrinkage = NORMAL_MEANS.posterior(x), stats.gamma(m / 2, scale=2 / (x @ x))
    q = np.array([0.025, 0.5, 0.975])
    assert law.isf(q) == pytest.approx(1 / shrinkage.ppf(q * shrinkage.cdf(1)) - 1, rel=1e-8)
    assert (np.isfinite(law.mean()), np.isfinite(law.std())) == (m >= 3, m >= 5)
    if m >= 3:
        inverse = x @ x / (m - 2) * stats.gamma(m / 2 - 1).cdf(x @ x / 2) / shrinkage.cdf(1)
        assert law.mean() == pytest.approx(inverse - 1, rel=1e-8)
    assert pickle.loads(pickle.dumps(law)).median() == law.median()


@pytest.mark.parametrize("unit", [1e-40, 1.0, 1e40])
def test_covariates_add_their_information_in_any_units(unit):
    errors, x = unit * np.array([1.0, 3, 3, 10]), unit * np.array([2.0, -7, 1, 12])
    ours = methods.Hierarchical(
        normal_marginal, POSITIVE, outcomes=REAL, covariates=errors, around=unit**2
    )
    assert ours.information(2 * unit**2) == pytest.approx(
        (0.5 / (errors**2 + 2 * unit**2) ** 2).sum(), rel=1e-9, abs=0
    )
    exact = op.distributions.Quadrature(
        lambda u: (
            u
            + np.log(sum((e**2 + np.exp(u)) ** -2 for e in errors / unit)) / 2
            + sum(
                normal_marginal(y, np.exp(u), e)
                for y, e in zip(x / unit, errors / unit, strict=True)
            )
        ),
        op.distributions.EXP,
    )
    assert ours.posterior(x).median() / unit**2 == pytest.approx(exact.median(), rel=1e-8)


def partitions(m, n):
    """Equation (3) for the sorted counts of a table, written naively with log-gammas."""
    rows = [
        c
        for c in itertools.combinations_with_replacement(range(n + 1), n)
        if sum(c) == n and np.count_nonzero(c) <= m
    ]

    def log_marginal(x, a):
        seen = np.count_nonzero(x, axis=0)
        ways = gammaln(m + 1) - gammaln(m - seen + 1) + gammaln(n + 1) - gammaln(x + 1).sum(axis=0)
        ways -= sum(gammaln((x == count).sum(axis=0) + 1) for count in range(1, n + 1))
        return (
            ways + gammaln(m * a) - gammaln(m * a + n) + (gammaln(x + a) - gammaln(a)).sum(axis=0)
        )

    return log_marginal, rows


@pytest.mark.parametrize(("m", "n"), [(2, 2), (4, 6), (1000, 7)])
def test_multinomial_prior_is_equation_22(m, n):
    log_marginal, rows = partitions(m, n)
    model, a = (
        methods.Hierarchical(log_marginal, POSITIVE, outcomes=rows, around=1 / m),
        np.geomspace(1e-9, 30, 9) / m,
    )
    assert model.information(a) == pytest.approx(op.fisher_information(a, m, n), rel=1e-8)
    assert model.prior().ppf([0.1, 0.5, 0.9]) == pytest.approx(
        op.reference_prior(m, n).ppf([0.1, 0.5, 0.9]), rel=1e-5
    )
    assert model.prior().mean() == np.inf


@pytest.mark.parametrize("known", [False, True])
def test_multinomial_posterior_survives_a_likelihood_that_ends_in_noise(known):
    case = truth("multinomial")["posterior"][0]
    assert (case["frequencies"], case["m"]) == ([[1, 1], [2, 1]], 1000)
    log_marginal, rows = partitions(1000, 3)
    source = (
        {"information": lambda a: op.fisher_information(a, 1000, 3)}
        if known
        else {"outcomes": rows}
    )
    law = methods.Hierarchical(log_marginal, POSITIVE, **source).posterior([(0, 1, 2)])
    assert 1000 * law.ppf([0.025, 0.5, 0.975]) == pytest.approx(
        case["strength_quantiles"], rel=1e-6
    )
    assert law.mean() == np.inf


@pytest.mark.parametrize("centre", [0.0, -3e4])
def test_location_hyperparameter(centre):
    model = methods.Hierarchical(lambda x, a: normal_marginal(x - a, 1), REAL, outcomes=REAL)
    law = model.posterior(centre + np.array([-1.0, 3.0]))
    assert (law.mean() - centre, law.std()) == pytest.approx((1, 1), abs=1e-7)


def test_bounded_hyperparameter():
    model = methods.Hierarchical(
        lambda x, a: stats.binom.logpmf(x, 5, a), (0, 1), outcomes=range(6)
    )
    assert model.prior().ppf(0.3) == pytest.approx(stats.beta(0.5, 0.5).ppf(0.3), rel=1e-7)
    assert model.posterior([5, 5]).mean() == pytest.approx(10.5 / 11, rel=1e-8)


def test_outcomes_cut_short_are_refused_only_where_it_matters():
    model = methods.Hierarchical(stats.poisson.logpmf, POSITIVE, outcomes=range(100))
    assert model.posterior([3, 4]).mean() == pytest.approx(7.5 / 2, rel=1e-8)
    with pytest.raises(methods.AccuracyError, match=r"total probability.*lengthen it"):
        model.posterior([70, 80])


def test_improper_posterior_is_named():
    model = methods.Hierarchical(lambda x, a: normal_marginal(x, a, 0.0), POSITIVE, outcomes=REAL)
    with pytest.raises(methods.ImproperError, match=r"posterior of a is improper.*tends to 0"):
        model.posterior([0.0])


@pytest.mark.parametrize(
    ("log_marginal", "message"),
    [
        (lambda x, a: np.nan, "log_marginal returned NaN"),
        (lambda x, a: normal_marginal(x, a) + 0 * np.sqrt(5 - a), "log_marginal returned NaN"),
        (lambda x, a: normal_marginal(x, a) + 0 * np.sqrt(x + 1), "log_marginal returned NaN"),
        (lambda x, a: normal_marginal(x, a) + 1, "total probability 2.718"),
        (lambda x, a: normal_marginal(x, 1), "does not change smoothly with a"),
    ],
)
def test_faults_are_named(log_marginal, message):
    with pytest.raises(ValueError, match=message):
        methods.Hierarchical(log_marginal, POSITIVE, outcomes=REAL).posterior([1.0, 2.0, 3.0])


def test_bad_data_are_named():
    model = methods.Hierarchical(stats.poisson.logpmf, POSITIVE, outcomes=range(100))
    with pytest.raises(ValueError, match=r"data\[1\]=2.5 is not among the outcomes"):
        model.posterior([1, 2.5])
    with pytest.raises(ValueError, match=r"data\[0\] is nan"):
        model.posterior([np.nan])
    with pytest.raises(TypeError, match="either outcomes or information"):
        methods.Hierarchical(stats.poisson.logpmf, POSITIVE)


def test_outcome_with_a_kink():
    model = methods.Hierarchical(
        lambda x, a: -np.abs(x) / a - np.log(2 * a), POSITIVE, outcomes=REAL
    )
    assert model.information([0.01, 3]) == pytest.approx([1e4, 1 / 9], rel=1e-9)


def test_outcome_with_very_heavy_tails():
    model, df = methods.Hierarchical(stats.t.logpdf, POSITIVE, outcomes=REAL), np.array([0.2, 4])
    exact = (polygamma(1, df / 2) - polygamma(1, (df + 1) / 2)) / 4 - (df + 5) / (
        2 * df * (df + 1) * (df + 3)
    )
    assert model.information(df) == pytest.approx(exact, rel=1e-8)
