import numpy as np
import pytest

from overallprior import methods

HAAR = [
    lambda s1, s2, rho: -2 * np.log(s1) - np.log1p(-(rho**2)),
    lambda s1, s2, rho: -2 * np.log(s2) - np.log1p(-(rho**2)),
]


def test_averages_of_the_right_haar_priors_are_equations_1_and_2():
    s1, s2, rho = np.array([0.1, 2, 30]), 1.5, np.array([[-0.9], [0.3]])
    assert np.exp(methods.geometric_average(HAAR)(s1, s2, rho)) == pytest.approx(
        1 / (s1 * s2 * (1 - rho**2))
    )
    assert np.exp(methods.arithmetic_average(HAAR)(s1, s2, rho)) == pytest.approx(
        (s1**-2 + s2**-2) / (2 * (1 - rho**2))
    )


def test_mixture_does_not_overflow():
    assert methods.arithmetic_average(HAAR)(1e-200, 1e200, 0) == pytest.approx(
        400 * np.log(10) - np.log(2)
    )


@pytest.mark.parametrize("average", [methods.geometric_average, methods.arithmetic_average])
def test_prior_without_weight_plays_no_part(average):
    priors = {"flat": lambda x: 2.0, "nowhere": lambda x: -np.inf}
    assert average(priors, {"nowhere": 0, "flat": 3})(1.0) == 2.0


def test_weights_are_scaled():
    assert methods.geometric_average([lambda x: x, lambda x: 0], [2, 6])(8) == 2


def test_faults_are_named():
    with pytest.raises(ValueError, match=r"log_priors\['scale'\] returned NaN at .*-1"):
        methods.geometric_average({"flat": lambda x: 0, "scale": np.log})([1, -1])
    with pytest.raises(ValueError, match="weights must be finite, non-negative"):
        methods.arithmetic_average(HAAR, [1, -1])
    with pytest.raises(ValueError, match="empty"):
        methods.arithmetic_average([])
