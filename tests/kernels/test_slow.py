"""The printed formulas, and `validate`."""

import math

import mpmath as mp
import numpy as np
import pytest

import overallprior as op
from overallprior import kernels, slow
from support import truth


@pytest.mark.parametrize(
    "name",
    ["beta_kl", "log_tail", "fisher_information", "reference_distance", "optimal_concentration"],
)
def test_true_values(name):
    rows = [row for row in truth("multinomial")[name] if name == "beta_kl" or row[-2] <= 200]
    assert len(rows) >= 5
    for *arguments, true in rows:
        found = float(getattr(slow, name)(*arguments))
        assert found == pytest.approx(true, rel=2e-15, abs=1e-30 if name == "log_tail" else 0)


def test_precision_follows_mpmath():
    with mp.workdps(100):
        assert abs(slow.beta_kl(1, 1, 2, 1) - (1 - mp.log(2))) < 1e-99
        assert abs(slow.tail(0, 1, 2, 2) - mp.mpf(2) / 3) < 1e-99
        assert abs(slow.optimal_concentration(2, 7) - 0.5) < 1e-99
    assert mp.mp.dps == 15


def test_marginal_likelihood_of_example_1_8():
    a, m = 0.01, 1000
    counts = op.Counts.from_frequencies({1: 1, 2: 1}, m=m)
    by_hand = 3 * a * a * (a + 1) / (m * a * (m * a + 1) * (m * a + 2))
    assert float(slow.log_marginal_likelihood(a, counts)) == pytest.approx(math.log(by_hand))
    assert slow.log_marginal_likelihood(a, [0, 0, 0]) == 0


def test_arguments_may_be_named_huge_or_numpy_numbers():
    found = slow.cell_logpmf(np.int64(1), a=np.float32(0.5), m=10**30, n=2)
    assert float(found) == pytest.approx(math.log(2e-30))


def test_nan_outside_the_domain():
    assert mp.isnan(slow.beta_kl(0, 1, 1, 1))
    assert mp.isnan(slow.tail(0.5, 1, 2, 3))
    assert mp.isnan(slow.fisher_information(1, math.inf, 3))
    assert mp.isnan(slow.optimal_concentration(1, 3))


def test_validate_reports_every_kernel():
    report = op.validate(cases=10)
    assert report.ok
    assert report == op.validate(cases=10)
    twins = {name for name in slow.__all__ if hasattr(slow.kernels, name)}
    assert {result.kernel for result in report.results} == twins
    assert all(name in str(report) for name in twins)


@pytest.mark.parametrize("fault", [1 + 1e-10, math.nan])
def test_validate_notices_a_fault(monkeypatch, fault):
    sound = kernels.beta_kl
    monkeypatch.setattr(kernels, "beta_kl", lambda *shapes: sound(*shapes) * fault)
    report = op.validate(cases=2)
    assert not report.ok
    assert str(report).endswith("FAILED: beta_kl")


def test_validate_needs_a_case():
    with pytest.raises(ValueError, match="at least 1, not 0"):
        op.validate(cases=0)
