import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import overallprior as op
from overallprior.distributions import BetaMixture, MixingPanels, gauss_panels

TAILS = [1e-13, 1e-5, 0.025, 0.5]


def panels_of(log_density, edges):
    edges = np.asarray(edges, float)
    z, weights = gauss_panels(edges)
    values = log_density(z)
    values -= special.logsumexp(values, b=weights)
    return MixingPanels(edges[:-1], edges[1:], values.reshape(-1, 16))


def normal_panels(centre, sd):
    edges = centre + sd * np.array([-10, -6, -3, 0, 3, 6, 10])
    return panels_of(lambda z: -(((z - centre) / sd) ** 2) / 2, edges)


def shapes_at(z, alpha, beta):
    return alpha[0] + alpha[1] * np.exp(z), beta[0] + beta[1] * np.exp(z)


def mixed_tail(function, centre, sd, alpha, beta, x):
    """SciPy's incomplete beta on a fine grid, crowded around the beta that is centred on x."""
    edges = np.linspace(centre - 10 * sd, centre + 10 * sd, 100)
    slope = alpha[1] * (1 - x) - beta[1] * x
    strength = (beta[0] * x - alpha[0] * (1 - x)) / slope if slope else 0
    if strength > 0:
        steps = np.geomspace(1e-9, 1, 60)
        crowd = math.log(strength) + np.concatenate([-steps, steps])
        edges = np.union1d(edges, crowd.clip(edges[0], edges[-1]))
    z, weights = gauss_panels(edges)
    return weights * stats.norm.pdf(z, centre, sd) @ function(*shapes_at(z, alpha, beta), x)


MIXTURES = {
    "singleton": (8, 0.03, (1, 1e-6), (1e4, 1)),
    "frequent cell": (8, 0.03, (3000, 1e-6), (7000, 1)),
    "unseen mass": (8, 0.03, (0, 1), (1e4, 0.01)),
    "tiny table": (0, 2, (2, 0.1), (1, 0.9)),
    "all singletons, 1e2": (9, 1, (100, 0), (0, 1)),
    "all singletons, 1e4": (18, 1, (1e4, 0), (0, 1)),
    "all singletons, 1e6": (27, 1, (1e6, 0), (0, 1)),
    "all singletons, 1e10": (40, 1, (1e10, 0), (0, 1)),
    "near uniform": (12, 1.5, (1030, 0.01), (98970, 0.99)),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_quantiles_and_tails_of_mixtures(name):
    centre, sd, alpha, beta = MIXTURES[name]
    law = BetaMixture(normal_panels(centre, sd), alpha, beta)
    for q in TAILS:
        for x, function, ours in (
            (law.ppf(q), special.betainc, law.cdf),
            (law.isf(q), special.betaincc, law.sf),
        ):
            exact = mixed_tail(function, centre, sd, alpha, beta, x)
            assert abs(exact - q) < 1e-10 * x * law.pdf(x)
            assert_allclose(ours(x), exact, rtol=2e-8)


@pytest.mark.parametrize("name", MIXTURES)
def test_moments_and_modes_of_mixtures(name):
    centre, sd, alpha, beta = MIXTURES[name]
    law = BetaMixture(normal_panels(centre, sd), alpha, beta)
    z, weights = gauss_panels(np.linspace(centre - 10 * sd, centre + 10 * sd, 100))
    weights *= stats.norm.pdf(z, centre, sd)
    a, b = shapes_at(z, alpha, beta)
    mean = weights @ (a / (a + b))
    variance = weights @ (a * b / (a + b) ** 2 / (a + b + 1) + (a / (a + b) - mean) ** 2)
    assert_allclose([law.mean(), law.var()], [mean, variance], rtol=1e-10)
    grid = law.ppf(np.linspace(1e-6, 1 - 1e-6, 500))
    assert law.logpdf(law.mode()) >= law.logpdf(grid).max() - 1e-10


@pytest.mark.parametrize("excess", [1e-12, 1e-6, 1e-4, 1e-2, 3])
def test_mode_of_a_nearly_flat_top(excess):
    z, weights = gauss_panels(np.linspace(-3, 3, 12))
    law = BetaMixture(normal_panels(0, 0.3), (0, excess), (20, 10), (1, 0))
    near, far = excess * np.exp(z), 19 + 10 * np.exp(z)
    weights *= stats.norm.pdf(z, 0, 0.3) * stats.beta.pdf(law.mode(), near + 1, far + 1)
    assert_allclose(law.mode(), weights @ near / (weights @ (near + far)), rtol=1e-8)


@pytest.mark.parametrize("m", [1e3, 1e9, 1e20, 1e300])
def test_log_quantiles_of_an_empty_cell(m):
    law = BetaMixture(normal_panels(0, 0.5), (0, 1 / m), (50, 1))
    z, weights = gauss_panels(np.linspace(-5, 5, 30))
    weights *= stats.norm.pdf(z, 0, 0.5)
    a, b = shapes_at(z, (0, 1 / m), (50, 1))
    for q in (1e-13, 0.025, 0.5):
        log_cdf = a * law.log_ppf(q) - special.betaln(a, b) - np.log(a)
        assert_allclose(weights @ np.exp(log_cdf), q, rtol=1e-9)
    assert_allclose(law.sf(0.01), weights @ special.betaincc(a, b, 0.01), rtol=1e-9)
    assert law.mode() == 0
    assert_allclose(law.mean(), weights @ (a / (a + b)), rtol=1e-10)


@pytest.mark.parametrize("alpha", [1e-300, 1e-12, 0.01, 0.5, 1, 7, 400])
@pytest.mark.parametrize("beta", [1e-5, 0.5, 3, 1e3, 1e9])
def test_single_betas_against_mpmath(alpha, beta):
    law = BetaMixture.single(alpha, beta)
    for q in (1e-13, 0.025, 0.5, 0.975):
        log_x = law.log_ppf(q)
        if log_x > -1e-12:
            continue
        with mp.workdps(40):
            x, a, b = mp.exp(log_x), mp.mpf(alpha), mp.mpf(beta)
            density = mp.exp(a * log_x + b * mp.log1p(-x) - mp.log(mp.beta(a, b)))
            cdf = density / a * (mp.hyp2f1(a + b, 1, a + 1, x) if log_x > -200 else 1)
            assert abs(cdf - q) < 1e-10 * density * max(1, -log_x)


def test_where_other_libraries_fail():
    assert_allclose(BetaMixture.single(1000, 1e9).ppf(0.025), 9.390e-7, rtol=1e-4)
    assert_allclose(BetaMixture.single(1e8, 1e8).cdf(0.5), 0.5, rtol=1e-11)


@pytest.mark.parametrize(("alpha", "beta"), [(1e20, 3e20), (1e30, 1e30), (1e24, 1e40)])
def test_huge_shapes_are_normal(alpha, beta):
    law = BetaMixture.single(alpha, beta)
    assert_allclose(law.ppf(TAILS), stats.norm.ppf(TAILS, law.mean(), law.std()), rtol=2e-14)


def test_a_huge_second_shape_gives_a_gamma():
    law = BetaMixture.single(3, 1e290)
    assert_allclose(law.isf(TAILS) * 1e290, stats.gamma(3).isf(TAILS), rtol=1e-10)
    assert_allclose([law.std() * 1e290, law.mode() * 1e290], [math.sqrt(3), 2], rtol=1e-9)


def test_ends_follow_scipy():
    a, b = np.array([[0.5], [1], [3], [2]]), np.array([[2], [4], [1], [2]])
    law, x = BetaMixture.single(a, b), [-1, 0, 1e-200, 0.3, 1, 2, np.nan]
    for method in ("logpdf", "cdf", "sf", "ppf", "isf"):
        points = x if method[-2:] == "df" else [-1, 0, 0.3, 1, 2, np.nan]
        with np.errstate(all="ignore"):
            exact = getattr(stats.beta(a, b), method)(points)
        assert_allclose(getattr(law, method)(points), exact, rtol=1e-9)
    assert_allclose(law.mode().ravel(), [0, 0, 1, 0.5], rtol=1e-10)


def test_elements_equal_their_own_distributions_on_any_threads():
    panels, counts = normal_panels(5, 0.2), np.array([[1, 5, 1], [40, 5, 0]])
    q = np.random.default_rng(0).random((4, 2, 3))

    def law_of(x):
        return BetaMixture(panels, (0, 0.01), (0, 0.99), (x, 500 - x))

    law = law_of(counts)
    for index in np.ndindex(counts.shape):
        alone = law_of(counts[index])
        assert_array_equal(law.ppf(q)[:, *index], alone.ppf(q[:, *index]))
        assert_array_equal(np.array(law.interval(0.9))[:, *index], alone.interval(0.9))
        assert law.interval(q[0])[1][index] == alone.interval(q[0][index])[1]
        assert law.std()[index] == alone.std()
    assert_array_equal(pickle.loads(pickle.dumps(law)).cdf(0.01), law.cdf(0.01))
    assert law.rvs((7, 2, 3)).shape == (7, 2, 3)
    assert law_of(np.zeros(0)).interval(0.9)[0].shape == law_of(np.zeros(0)).mode().shape == (0,)
    before = op.get_num_threads()
    results = []
    for threads in (1, 3):
        op.set_num_threads(threads)
        results.append(law_of(np.arange(100)).median())
    op.set_num_threads(before)
    assert_array_equal(*results)


def test_overlapping_lines_add():
    first, second = normal_panels(3, 0.5), normal_panels(4, 0.2)
    both = MixingPanels(*map(np.concatenate, zip(first, second, strict=True)))
    alphas = np.repeat([[0.3, 0], [0.8, 0]], 6, axis=0)
    law = BetaMixture(both._replace(log_density=both.log_density - math.log(2)), alphas, (9, 1))
    parts = BetaMixture(first, (0.3, 0), (9, 1)), BetaMixture(second, (0.8, 0), (9, 1))
    assert_allclose(law.cdf(0.01), (parts[0].cdf(0.01) + parts[1].cdf(0.01)) / 2, rtol=1e-10)


@pytest.mark.parametrize("cells", [2, 50, 1e6, 1e280])
def test_a_share_with_the_dirichlet_spread_is_exact(cells):
    panels = normal_panels(3, 0.5)
    spread = np.exp(gauss_panels(np.append(panels.lower, panels.upper[-1]))[0]).reshape(-1, 16)
    shared = BetaMixture(panels, (0, 1), (80, 0), spread=spread, cells=cells)
    exact = BetaMixture(panels, (0, 1 / cells), (80, 1 - 1 / cells))
    assert_allclose(shared.log_ppf(TAILS), exact.log_ppf(TAILS), rtol=1e-9)
    assert_allclose([shared.mean(), shared.std()], [exact.mean(), exact.std()], rtol=1e-10)


def test_bad_shapes_are_refused():
    with pytest.raises(ValueError, match=r"beta must be positive and finite, not -1\.0 at index 1"):
        BetaMixture.single(1, [1, -1])
    with pytest.raises(ValueError, match="alpha must be positive and finite, not nan"):
        BetaMixture.single(np.nan, 1)


def test_log_tails_far_beyond_underflow():
    assert_allclose(BetaMixture.single(1e20, 1).logcdf(0.5), -1e20 * math.log(2), rtol=1e-11)
    assert_allclose(BetaMixture.single(1, 1e6).logsf(0.9), 1e6 * math.log(0.1), rtol=1e-11)


@pytest.mark.parametrize(("spread", "cells"), [(50, 10), (1000, 1000), (200, 1e6)])
def test_other_shares_are_within_their_stated_error(spread, cells):
    flat = panels_of(np.zeros_like, [0, 1])
    law = BetaMixture(flat, (100, 0), (300, 0), spread=np.full((1, 16), spread), cells=cells)
    total, weights = gauss_panels(np.linspace(0.1, 0.45, 20))
    weights *= stats.beta.pdf(total, 100, 300)
    share = stats.beta(spread / cells, spread - spread / cells)
    assert_allclose(weights @ share.cdf(law.ppf(0.975) / total), 0.975, atol=1.5e-3)
    assert_allclose(law.var() + law.mean() ** 2, weights @ total**2 * share.moment(2), rtol=1e-10)
