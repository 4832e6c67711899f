"""The kernels against stored true values, the paper's figures and identities."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import overallprior as op
from overallprior import _core, kernels
from support import truth

shapes = st.floats(-12, 15).map(lambda exponent: 10.0**exponent)
cells = st.floats(0.31, 20).map(lambda exponent: float(int(10**exponent)))
sizes = st.floats(0, 15.9).map(lambda exponent: int(10**exponent))


@pytest.mark.parametrize(
    "table",
    [
        "beta_kl",
        "log_tail",
        "fisher_information",
        "reference_distance",
        "reference_distance_large_n",
        "optimal_concentration",
    ],
)
def test_true_values(table):
    *arguments, true = np.array(truth("multinomial")[table], dtype=float).T
    found = getattr(op, table.removesuffix("_large_n"))(*arguments)
    assert_allclose(found, true, rtol=2e-13, atol=2e-13 if table == "log_tail" else 0)


@pytest.mark.parametrize("name", _core.runtime.supported_instruction_sets()[:-1])
def test_lower_instruction_sets(name):
    here = os.path.dirname(__file__)
    chosen = [__file__, f"{here}/test_search.py", f"{here}/test_ufuncs.py"]
    wanted = "true_values or each_region or neighbours or never_rise or outside_the_domain"
    child = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", wanted, *chosen],
        env={**os.environ, "OVERALLPRIOR_SIMD": name},
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout


def test_inputs_on_which_other_libraries_fail():
    def close(value):
        return pytest.approx(value, rel=1e-13, abs=0)

    assert op.cell_logpmf(500, a=5e18, m=2, n=1000) == close(-3.6799189920941294)
    assert op.tail(0, a=0.5, m=10, n=10) == close(0.45345469883510045)
    assert op.tail(50, a=1e-3, m=10**6, n=1000) == close(8.929310584303e-21)
    assert op.beta_kl(1, 1, 1, 1) == 0
    assert op.beta_kl(1e9 + 1, 1e9, 1e9, 1e9) == pytest.approx(2.5e-10, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("beta_kl", (1e15, 1e15 + 1e7 + 0.125, 1e15 + 1, 1e15 + 1e7 + 1.125)),
        ("beta_kl", (1e-12, 1e15, 1e-12, 1e-3)),
        ("beta_kl", (1e-150, 1e150, 1e150, 1e-150)),
        (
            "dirichlet_kl",
            ([1e15, 1e15 + 0.125, 1e15 + 1e7], [1e15 + 1, 1e15 + 1.125, 1e15 + 1e7 + 1]),
        ),
        ("dirichlet_kl", ([1e-12, 3.0, 1e-11], [1e-12, 7.0, 1e-11])),
        ("gamma_kl", (1e15, 3e15, 2e15, 6e15 + 1)),
        ("cell_logpmf", (1, 1e-323, 1e300, 10**13)),
        ("log_tail", (278, 2.5e-323, 2, 279)),
        ("log_tail", (1691, 8.794e-321, 2, 2000)),
        ("reference_distance", (2e-275, 1e144, 0)),
        ("reference_distance", (0.5 + 2**-53, 2, 150)),
        ("log_fisher_information", (1e-300, 1e300, 5)),
        ("log_fisher_information", (1e300, 2, 5)),
    ],
)
def test_deep_cancellation(name, arguments):
    true = float(getattr(op.slow, name)(*arguments))
    assert getattr(op, name)(*arguments) == pytest.approx(true, rel=1e-13, abs=0)


def test_a_log_probability_near_underflow_keeps_its_last_digits():
    """Its absolute error becomes the relative error of the tails that rest on it."""
    arguments = 3568, 334575.023, 63, 113055
    assert abs(op.slow.cell_logpmf(*arguments) - op.cell_logpmf(*arguments)) < 4e-13


def test_optimal_concentrations_of_the_paper():
    assert round(op.optimal_concentration(10, 100), 3) == 0.083
    assert round(op.optimal_concentration(1000, 100), 6) == 0.000768
    m, n = np.array([[10], [100], [200], [1000]]), [5, 10, 25, 100, 500]  # Figure 1
    assert_allclose(m * op.optimal_concentration(m, n), 0.8, atol=0.06)


def test_jeffreys_prior_is_optimal_for_two_cells():
    n = [0, 1, 100, 1e12]
    assert_array_equal(op.optimal_concentration(2, n), 0.5)
    assert_array_equal(op.reference_distance(0.5, 2, n), 0)


@given(cells, sizes)
def test_the_optimum_is_the_minimum(m, n):
    distances = op.reference_distance(
        op.optimal_concentration(m, n) * np.exp([-1e-5, 0, 1e-5]), m, n
    )
    assert distances.argmin() == 1


@pytest.mark.parametrize("n", [2, 10, 1000, 10**6])
@pytest.mark.parametrize("v", [1e-3, 1.0, 1e4])
def test_information_tends_to_the_limit_in_25(v, n):
    i = np.arange(1, n)
    limit = math.log(math.fsum(i / (v + i) ** 2) / v)
    m = np.array([1e6, 1e9, 1e12, 1e100])
    gaps = np.abs(op.log_fisher_information(v / m, m, n) - 2 * np.log(m) - limit)
    assert gaps[0] > gaps[1] > gaps[2]
    assert gaps[3] < 1e-12


def test_the_prior_falls_like_the_inverse_square_and_rises_like_the_inverse_root():
    def power(a):
        return np.diff(op.log_fisher_information([a, a * math.e], 100, 30))[0] / 2

    assert power(1e12) == pytest.approx(-2)
    assert power(1e-14) == pytest.approx(-0.5)


@given(shapes, shapes, shapes, shapes)
def test_divergences_agree_with_one_another(a, b, a0, b0):
    divergence = op.beta_kl(a, b, a0, b0)
    assert divergence >= 0
    assert (divergence == 0) == ((a, b) == (a0, b0))
    assert_allclose(op.beta_kl(b, a, b0, a0), divergence, rtol=1e-12)
    assert_allclose(op.dirichlet_kl([a, b], [a0, b0]), divergence, rtol=1e-12)
    # Two independent gammas carry their ratio, a beta, and their sum, another gamma.
    whole = op.gamma_kl(a, 1, a0, 1) + op.gamma_kl(b, 1, b0, 1)
    assert divergence <= whole * (1 + 1e-12)


@given(shapes, shapes, sizes, st.floats(0, 1))
def test_the_two_tails_sum_to_one(a, b, n, place):
    j = min(int(place * n), n - 1)
    above = kernels.beta_binomial_log_tail(j, a, b, n)
    below = kernels.beta_binomial_log_tail(n - j - 1, b, a, n)
    assert np.logaddexp(above, below) == pytest.approx(0, abs=1e-13)


@given(st.floats(-300, 300), sizes)
def test_a_symmetric_law_has_half_its_mass_above_the_middle(log_a, size):
    j = size // 2
    assert op.tail(j, 10.0**log_a, 2, 2 * j + 1) == pytest.approx(0.5, rel=3e-13, abs=0)


@pytest.mark.parametrize("n", [1, 7, 64, 65, 2049, 2**18, 2**18 + 1, 600_001])
@pytest.mark.parametrize(
    ("a", "m"),
    [(1e-3, 1000), (1e-300, 2), (1e-300, 1e300), (0.3, 2), (1e9, 2), (40, 9), (1, 1e300)],
)
def test_tails_never_rise_and_match_single_tails(a, m, n):
    tails = op.tails(a, m, n)
    assert tails[0] <= 1
    assert np.all(np.diff(tails) <= 0)
    j = np.r_[np.linspace(0, n - 1, 100), np.geomspace(1, n, 100) - 1].astype(int)
    assert_allclose(tails[j], op.tail(j, a, m, n), rtol=1e-12, atol=1e-319)
    assert tails.sum() == pytest.approx(n / m, rel=1e-12, abs=0)  # the mean count


def test_counts_outside_the_support():
    assert_array_equal(op.cell_logpmf([-1, 6], 0.5, 3, 5), -np.inf)
    assert_array_equal(op.tail([-np.inf, -1, 5, 6, np.inf], 0.5, 3, 5), [1, 1, 0, 0, 0])


def test_samples_too_small_to_inform():
    assert_array_equal(op.fisher_information(0.5, 3, [0, 1]), 0)
    assert_array_equal(op.log_fisher_information(0.5, 3, [0, 1]), -np.inf)
    assert op.cell_logpmf(0, 0.5, 3, 0) == 0
    assert op.tails(0.5, 3, 0).shape == (0,)
    assert op.reference_distance(0.25, 3, 0) == pytest.approx(op.beta_kl(0.5, 0.5, 0.25, 0.5))
    assert op.dirichlet_kl([2.0], [5.0]) == 0
