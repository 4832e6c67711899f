import pickle

import numpy as np
import pytest
from scipy.special import polygamma

from overallprior import methods

POSITIVE, REAL, UNIT = (0, np.inf), (-np.inf, np.inf), (0, 1)


def gamma_information(alpha, mu):
    return [[polygamma(1, alpha) - 1 / alpha, 0], [0, alpha / mu**2]]


def same_up_to_a_constant(first, second):
    assert np.ptp(first - second) < 1e-11


def test_gamma_prior_is_equation_14():
    prior = methods.common_prior(gamma_information, {"alpha": POSITIVE, "mu": POSITIVE})
    alpha, mu = np.geomspace(1e-3, 100, 7)[:, None], np.geomspace(1e-100, 1e100, 5)
    printed = np.sqrt(alpha * polygamma(1, alpha) - 1) / np.sqrt(alpha) / mu
    same_up_to_a_constant(prior(alpha, mu), np.log(printed))
    assert pickle.loads(pickle.dumps(prior))(2, 3) == prior(2, 3)
    assert prior(-1, 1) == -np.inf
    assert np.isnan(prior(np.nan, 1))


def test_ordered_multinomial_has_arcsine_hazards():
    def information(*xi):
        xi = np.array(xi)
        return np.cumprod([1, *(1 - xi[:-1])]) / (xi * (1 - xi))

    prior = methods.common_prior(information, {f"xi{j}": UNIT for j in range(6)})
    xi = np.random.default_rng(0).uniform(size=(6, 20))
    same_up_to_a_constant(prior(*xi), -np.log(xi * (1 - xi)).sum(axis=0) / 2)


def test_one_parameter_gives_jeffreys_prior():
    prior = methods.common_prior(lambda rate: 1 / rate, {"rate": POSITIVE})
    assert prior(4) == pytest.approx(-np.log(2))


def test_correlated_parameters_are_refused():
    def shape_and_rate(alpha, rate):
        return [[polygamma(1, alpha), -1 / rate], [-1 / rate, alpha / rate**2]]

    with pytest.raises(methods.NoCommonPriorError, match=r"not diagonal: its \(alpha, rate\)"):
        methods.common_prior(shape_and_rate, {"alpha": POSITIVE, "rate": POSITIVE})


@pytest.mark.parametrize(("unit", "around"), [(1, None), (1e6, None), (1e100, {"mu": 1e100})])
def test_entry_that_does_not_factor_is_refused(unit, around):
    def information(r, mu):
        return [1 / r**2, 1 / (mu * (1 + mu / unit / r))]

    with pytest.raises(methods.NoCommonPriorError, match="information for mu does not factor"):
        methods.common_prior(information, {"r": POSITIVE, "mu": POSITIVE}, around=around)


@pytest.mark.parametrize(
    ("information", "message"),
    [
        (lambda a, b: [1, np.sqrt(b)], r"information returned NaN for \(b, b\) at a="),
        (lambda a, b: [-1, 1], r"information returned -1.0 for \(a, a\)"),
        (lambda a, b: [1, 1, 1], "2 by 2 matrix or its diagonal"),
    ],
)
def test_bad_information_is_named(information, message):
    with pytest.raises(ValueError, match=message):
        methods.common_prior(information, {"a": REAL, "b": (-5, 7)})


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match="bounds of a must increase"):
        methods.common_prior(abs, {"a": (1, 0)})
    with pytest.raises(TypeError, match="parameters must map"):
        methods.common_prior(abs, [UNIT])
    with pytest.raises(ValueError, match="a=2 is not strictly inside"):
        methods.common_prior(abs, {"a": UNIT}, around={"a": 2})


def test_parameters_by_name():
    log_prior = methods.common_prior(lambda p, q: [1 / p, p / q**2], {"p": (0, 1), "q": (0, 1)})
    assert log_prior(q=0.3, p=0.2) == log_prior(0.2, q=0.3) == log_prior(0.2, 0.3)
    with pytest.raises(TypeError, match="expected the values of"):
        log_prior(0.2, p=0.3)
