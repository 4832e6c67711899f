import math

import numpy as np
import pytest
from scipy import special, stats

from overallprior.distributions import log_marginal
from overallprior.distributions.marginal import Slices


def test_rows_are_integrated_from_poor_guesses():
    shapes = np.geomspace(0.01, 1e4, 700)
    totals = log_marginal(lambda v, row: shapes[row] * v - np.exp(v), np.zeros(700), 1.0)
    assert totals == pytest.approx(special.gammaln(shapes), rel=1e-12, abs=1e-12)


def test_bounds_kinks_and_empty_ranges():
    totals = log_marginal(lambda v, _: -np.abs(v - 0.3), 0.0, 1.0, ([-np.inf, 0.3, 9], 5), [0.3])
    expected = [math.log(2 - math.exp(-4.7)), math.log(1 - math.exp(-4.7)), -math.inf]
    assert totals == pytest.approx(expected, abs=1e-13)


def test_a_far_break_neither_hides_its_peak_nor_the_tail_before_it():
    def log_joint(v, _):
        return np.logaddexp(-np.abs(v) / 2, -np.square(v - 500) / 2)

    total = log_marginal(log_joint, 0.0, 2.0, breaks=[-np.inf, 0, 500])
    assert total == pytest.approx(math.log(4 + math.sqrt(2 * math.pi)), abs=1e-10)


def test_one_draw_comes_from_each_row():
    shapes = np.linspace(0.1, 30, 4000)
    slices = Slices(lambda v, row: shapes[row] * v - np.exp(v), np.zeros(4000), 1.0)
    levels = special.gammainc(shapes, np.exp(slices.draw(np.random.default_rng(0))))
    assert stats.kstest(levels, "uniform").pvalue > 0.005
