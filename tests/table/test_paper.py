"""What Berger, Bernardo and Sun (2015) print about the sparse multinomial table."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, special

import overallprior as op


@pytest.fixture
def example():
    counts = np.zeros(1000, int)
    counts[[240, 876]] = 2, 1
    return counts


def means(post):
    return [post.cell(i).mean() for i in (240, 876, 0)]


def test_example_1_4_jeffreys_prior_drowns_the_data(example):
    assert means(op.fit(example, prior="jeffreys")) == approx([2.5 / 503, 1.5 / 503, 0.5 / 503])


def test_example_1_7_one_over_m_does_not(example):
    assert means(op.fit(example, prior="perks")) == approx([2.001 / 4, 1.001 / 4, 0.001 / 4])


def test_example_1_8_the_likelihood_and_its_maximum(example):
    a = np.geomspace(1e-8, 1e8, 9)
    printed = 3 * a * (a + 1) / (1000 * (1000 * a + 1) * (1000 * a + 2))
    assert op.log_marginal_likelihood(a, example) == approx(np.log(printed), rel=1e-13)
    best = op.fit(example, prior="max-likelihood").concentration.mean()
    assert best == approx(math.sqrt(2) / 1000, rel=3e-3)
    assert best == approx(np.roots([-997_000, 4, 2]).real.max(), rel=1e-9)


@pytest.mark.parametrize(("m", "printed"), [(10, "0.083"), (1000, "0.000768")])
def test_the_reference_distance_prior(m, printed):
    post = op.fit({"x": 100}, m=m, prior="reference-distance")
    assert f"{post.concentration.mean():.{len(printed) - 2}f}" == printed


@pytest.mark.parametrize("m", [150, 500])
def test_figure_4_the_approximation_is_close(m):
    exact, approximate = op.reference_prior(m, 10), op.reference_prior(m, 10, approximate=True)
    a = np.geomspace(1e-3, 0.1, 20)
    assert approximate.pdf(a) == approx(0.5 * (10 / m) * a**-0.5 * (a + 10 / m) ** -1.5, rel=1e-9)
    assert approximate.pdf(a) == approx(exact.pdf(a), rel=0.3)
    ratio = exact.pdf(a) / np.sqrt(op.fisher_information(a, m, 10))
    assert ratio == approx(ratio[0], rel=1e-9)
    total = integrate.quad(lambda z: exact.pdf(math.exp(z)) * math.exp(z), -60, 40, limit=200)[0]
    assert total == approx(1, rel=1e-8)
    assert (exact.mean(), exact.mode()) == (math.inf, 0)


def test_proposition_4_4_the_posterior_tends_to_its_limit():
    frequencies, n, seen = {1: 5, 2: 3, 9: 1}, 20, 9
    v = np.array([1.0, 5.0, 20.0])
    i = np.arange(1, n)[:, None]
    printed = v ** (seen - 1.5) / special.poch(v + 1, n - 1) * np.sqrt((i / (v + i) ** 2).sum(0))

    def gap(m):
        post = op.fit(op.Counts.from_frequencies(frequencies, m), prior="hierarchical")
        return np.ptp(np.log(post.strength.pdf(v) / printed))

    gaps = [gap(10**power) for power in (3, 5, 7)]
    assert gaps[1:] == approx([gaps[0] / 100, gaps[0] / 10_000], rel=0.05)
    assert gap(10**18) < 1e-9
    assert gap(math.inf) < 1e-9


def mode(n, seen):
    counts = op.Counts.from_frequencies({1: seen - 1, n - seen + 1: 1}, math.inf)
    return op.fit(counts, prior="hierarchical").strength.mode()


def test_proposition_4_5_with_a_fixed_share_seen():
    limit = optimize.brentq(lambda c: c * math.log1p(1 / c) - 0.25, 1e-3, 10)
    errors = [abs(mode(n, n // 4) / (limit * n) - 1) for n in (10**2, 10**4, 10**8)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-6


def test_proposition_4_5_converges_slowly_with_few_seen():
    sizes = [10**4, 10**6, 10**10, 10**14]
    ratios = [mode(n, math.isqrt(n)) * math.log1p(n**0.5) / (n**0.5 - 1.5) for n in sizes]
    assert ratios == sorted(ratios)
    assert ratios[1] == approx(0.76, abs=0.005)
    assert ratios[-1] < 1


@pytest.mark.parametrize(
    ("seen", "order"),
    [
        (lambda n: n**0.3, lambda n: n**0.3 / (0.7 * math.log(n))),
        (lambda n: math.log(n) ** 2, math.log),
        (math.log, lambda n: 1),
        (lambda n: 5, lambda n: 3.5 / math.log(n)),
    ],
)
def test_table_1(seen, order):
    ratios = [mode(n, round(seen(n))) / order(n) for n in (10**9, 10**15)]
    assert ratios == approx([1, 1], abs=0.25)


def test_proposition_4_3_is_false():
    law = op.fit([1, 1, 1, 4], m=100, prior="approximate").concentration
    assert np.diff(law.logpdf([0.049, 0.05, 0.051]), 2) > 0
    assert law.sf(0.05) == approx(0.29, abs=0.01)
