import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from overallprior.distributions import (
    EXP,
    Affine,
    BetaMixture,
    ClosedForm,
    PointMass,
    Quadrature,
    Transform,
    Transformed,
    gauss_panels,
    summarise,
)

RECIPROCAL = Transform(lambda u: 1 / u, lambda x: 1 / x, lambda u: -2 * np.log(u), False)
GAMMA = Quadrature(lambda u: 4 * u - np.exp(u), EXP)
MAPS = {
    "exp": (Transformed(ClosedForm(stats.norm(0, 0.5)), EXP), stats.lognorm(0.5), math.exp(-0.25)),
    "reciprocal": (Transformed(GAMMA, RECIPROCAL), stats.invgamma(4), 0.2),
    "scaled": (Transformed(GAMMA, Affine(0, 1e-100)), stats.gamma(4, scale=1e-100), 3e-100),
    "flipped": (Transformed(BetaMixture.single(2, 5), Affine(1, -1)), stats.beta(5, 2), 0.8),
    "twice": (
        Transformed(Transformed(GAMMA, Affine(0, 2)), RECIPROCAL),
        stats.invgamma(4, 0, 0.5),
        0.1,
    ),
    "closed": (ClosedForm(stats.gamma(4)), stats.gamma(4), 3),
}


@pytest.mark.parametrize("name", MAPS)
def test_maps_match_closed_forms(name):
    ours, exact, mode = MAPS[name]
    ours = pickle.loads(pickle.dumps(ours))
    q = [1e-9, 0.3, 0.99]
    x = [-1, *exact.ppf(q), np.inf]
    assert_allclose([ours.mean(), ours.std(), ours.mode()], [exact.mean(), exact.std(), mode], 1e-9)
    assert_allclose([ours.ppf(q), ours.isf(q)], [exact.ppf(q), exact.isf(q)], rtol=1e-10)
    assert_allclose(ours.log_ppf(q), np.log(exact.ppf(q)), rtol=1e-10)
    assert_allclose([ours.cdf(x), ours.sf(x)], [exact.cdf(x), exact.sf(x)], rtol=1e-9)
    assert_allclose(ours.pdf(x[:-1]), exact.pdf(x[:-1]), rtol=1e-9)
    assert ours.support() == exact.support()
    assert stats.kstest(ours.rvs(2000, random_state=1), exact.cdf).pvalue > 1e-3


def test_scaling_keeps_log_quantiles_that_underflow():
    tiny = BetaMixture.single(1e-6, 1)
    assert_allclose(Transformed(tiny, Affine(0, math.e)).log_ppf(0.5), 1 - 1e6 * math.log(2))


def test_point_mass():
    point = PointMass(2)
    assert (point.mean(), point.std(), point.interval(0.9), point.rvs()) == (2, 0, (2, 2), 2)
    assert_array_equal(point.cdf([1, 2, 3, np.nan]), [0, 1, 1, np.nan])
    assert_array_equal(point.sf([1, 2]), [1, 0])
    assert Transformed(point, RECIPROCAL).mode() == 0.5
    assert PointMass(0).log_ppf(0.5) == -math.inf


def test_bad_arguments():
    with pytest.raises(ValueError, match="between 0 and 1, not 95"):
        GAMMA.interval(95)
    with pytest.raises(ValueError, match=r"must end with the distribution's shape, \(2,\)"):
        PointMass([1, 2]).rvs(5)


def test_gauss_panels_integrate_each_row():
    nodes, weights = gauss_panels([[0, 1, 3], [1, 1.5, 2]], order=4)
    assert_allclose((weights * nodes**7).sum(axis=1), [3**8 / 8, 255 / 8])


def test_summary_lists_elements_and_separates_narrow_intervals():
    laws = {"<b>": ClosedForm(stats.norm(1e6, 1)), "v": PointMass(np.arange(12))}
    table = summarise(laws, title="Fit")
    lines = table.splitlines()
    assert lines[1].split() == ["mean", "sd", "median", "2.5%", "97.5%"]
    assert lines[2].split() == ["<b>", "1000000", "1", "1000000", "999998.04", "1000002"]
    assert (lines[3].split()[0], lines[-1]) == ("v[0]", "(2 more)")
    assert "<b>" not in table._repr_html_()
