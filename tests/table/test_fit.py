"""Priors, awkward tables and bad input."""

import math
import pickle
import tracemalloc

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

import overallprior as op
from overallprior._core import posterior as native

HYPERPRIORS = ["auto", "hierarchical", "approximate", "heavy-tailed"]
ZIPF = {1: 4000, 2: 700, 3: 250, 4: 130, 6: 110, 12: 70, 40: 20, 300: 3, 2000: 1}
AWKWARD = {
    "no data": {},
    "one observation": {1: 1},
    "one cell": {50: 1},
    "one huge cell": {2**53: 1},
    "singletons": {1: 30},
    "many singletons": {1: 10**9},
    "even": {7: 30},
    "even and huge": {10**12: 30},
    "billions": {3 * 10**9: 1, 10**9: 1, 5: 1},
}


def fit_frequencies(frequencies, m, prior="hierarchical"):
    return op.fit(op.Counts.from_frequencies(frequencies, m), prior=prior)


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
@pytest.mark.parametrize("spare", [0, 10**4, 10**300 - 10**10, math.inf], ids=lambda m: f"{m:.0e}")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_are_ordinary(name, spare, prior):
    frequencies = AWKWARD[name]
    m = max(sum(frequencies.values()) + spare, 2)
    post = fit_frequencies(frequencies, m, prior)
    cells = post.given_count(list(frequencies))
    assert cells.mean() @ list(frequencies.values()) + post.unseen_mass.mean() == approx(
        1, abs=1e-9
    )
    assert 0 <= post.entropy().mean() <= math.log(m)
    assert math.isfinite(post.entropy().std())
    assert 0 < post.strength.median() < math.inf
    lower, upper = post.unseen_mass.interval(0.95)
    assert 0 <= lower <= upper <= 1


@given(
    st.dictionaries(st.integers(1, 10**6), st.integers(1, 10**5), max_size=5),
    st.sampled_from([2, 50, 10**6, 10**20, math.inf]),
    st.sampled_from([(0, 1e-8), (1, 1e-8), (2, 1e-6)]),
)
def test_the_coarse_rule_has_the_accuracy_of_the_fine_one(frequencies, spare, case):
    prior, tolerance = case
    counts = op.Counts.from_frequencies(frequencies, sum(frequencies.values()) + spare)
    tallies = native.Tallies(counts.distinct, counts.multiplicities, float(counts.m))
    coarse, fine = (native.Tabulation(tallies, prior, detail) for detail in (0, 1))
    means = [native.Mixture(tallies, rule).entropy()[0] for rule in (coarse, fine)]
    assert means[0] == approx(means[1], rel=tolerance)


def test_with_no_data_the_posterior_is_the_prior():
    post = op.fit(np.zeros(40))
    levels = [1e-6, 0.3, 0.999]
    assert post.prior == "hierarchical"
    assert post.concentration.ppf(levels) == approx(op.reference_prior(40, 2).ppf(levels), rel=1e-9)
    assert post.cell(3).mean() == approx(1 / 40)
    assert op.log_marginal_likelihood(0.3, post.counts) == 0


def test_moments_that_do_not_exist_are_infinite():
    assert fit_frequencies(ZIPF, 10**6).concentration.mean() == math.inf
    assert fit_frequencies({1: 9}, math.inf).strength.mean() == math.inf
    one_pair = fit_frequencies({1: 9, 2: 1}, math.inf).strength
    assert math.isfinite(one_pair.mean())
    assert one_pair.std() == math.inf
    assert fit_frequencies({9: 1}, 100).strength.mode() == 0


def test_a_spike_keeps_its_digits():
    n, seen = 10**13, 10**12
    post = fit_frequencies({1: seen - 1, n - seen + 1: 1}, math.inf, "approximate")
    with mpmath.workdps(50):

        def slope(v):
            return (seen - 0.5) / v - mpmath.psi(0, v + n) + mpmath.psi(0, v) - 1.5 / (v + n)

        mode = mpmath.findroot(slope, post.strength.median())
        deviation = (-mpmath.diff(slope, mode)) ** -0.5
    assert post.strength.mean() == approx(float(mode), rel=1e-10)
    assert post.strength.std() == approx(float(deviation), rel=1e-8)


def test_the_cost_does_not_grow_with_m():
    def peak(m):
        tracemalloc.start()
        fit_frequencies({1: 118, 2: 74, 9: 3}, m, "auto").entropy()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1000)
    assert peak(10**18) < 2 * peak(1000) < 50_000


@pytest.mark.parametrize("prior", [0.3, "laplace", "jeffreys", "perks", "reference-distance"])
def test_one_concentration_gives_beta_laws(prior):
    post = op.fit([4, 0, 1, 0, 0], prior=prior)
    a = post.concentration.mean()
    assert post.cell(0).interval(0.9) == approx(stats.beta(4 + a, 1 + 4 * a).interval(0.9))
    assert post.cell(1).std() == approx(stats.beta(a, 5 + 4 * a).std())
    assert post.unseen_mass.cdf(0.1) == approx(stats.beta(3 * a, 5 + 2 * a).cdf(0.1))
    assert post.strength.mean() == approx(5 * a)
    assert post.discount is None


@pytest.mark.parametrize("m", [6000, 10**9, math.inf])
def test_the_posterior_mode_is_the_hierarchical_posterior_s(m):
    estimate = fit_frequencies(ZIPF, m, "posterior-mode").strength.mean()
    assert estimate == approx(fit_frequencies(ZIPF, m).strength.mode(), rel=1e-8)


@pytest.mark.parametrize(
    ("frequencies", "m", "prior", "reason"),
    [
        ({1: 9}, 100, "max-likelihood", "too even"),
        ({4: 9}, 9, "max-likelihood", "too even"),
        ({1: 1, 3: 1}, 2, "max-likelihood", "too even"),  # Σ x(x-1) = n(n-1)/m exactly
        ({4: 1}, 9, "max-likelihood", "fewer than two"),
        ({4: 1}, 9, "posterior-mode", "mode is at a = 0"),
        ({4: 2}, math.inf, "jeffreys", "m = inf"),
        ({4: 2}, math.inf, 0.1, "m = inf"),
    ],
)
def test_a_prior_with_no_answer_says_why(frequencies, m, prior, reason):
    with pytest.raises(ValueError, match=f"{reason}.*hierarchical"):
        fit_frequencies(frequencies, m, prior)


@pytest.mark.parametrize("prior", ["bayes", 0, -1.0, math.nan, math.inf])
def test_an_unknown_prior_is_named(prior):
    with pytest.raises(ValueError, match=str(prior)):
        op.fit([1, 2], prior=prior)


@pytest.mark.parametrize("x", [-1, 1.5, math.nan, 4, [1, -2]])
def test_an_impossible_count_is_refused(x):
    with pytest.raises(ValueError, match="whole number from 0 to 3"):
        op.fit([1, 2, 0], prior="hierarchical").given_count(x)


def test_there_must_be_an_empty_cell_to_ask_about():
    with pytest.raises(ValueError, match="unseen_mass"):
        op.fit([1, 2], m=math.inf).given_count(0)
    with pytest.raises(ValueError, match="all m=2 cells"):
        op.fit([1, 2]).given_count(0)
    assert op.fit([1, 2]).unseen_mass.interval(0.99) == (0, 0)


def test_auto_follows_the_bayes_factor():
    heavy = fit_frequencies(ZIPF, 10**7, "auto")
    assert (heavy.prior, heavy.concentration) == ("heavy-tailed", None)
    assert heavy.log_bayes_factor > math.log(10)
    rng = np.random.default_rng(0)
    counts = rng.multinomial(300, rng.dirichlet(np.full(500, 0.1)))
    auto, paper = op.fit(counts), op.fit(counts, prior="hierarchical")
    assert auto.log_bayes_factor < math.log(10)
    assert auto.to_dict() == paper.to_dict()


@pytest.mark.parametrize("seed", range(3))
def test_auto_chooses_rightly_near_the_threshold(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        counts = rng.zipf(2, rng.integers(5, 30))
        post = op.fit(counts, m=len(counts) * int(10 ** rng.uniform(0, 4)))
        assert (post.prior == "heavy-tailed") == (post.log_bayes_factor > math.log(10))


def test_nothing_jumps_when_the_first_empty_cell_appears():
    seen = sum(ZIPF.values())
    full, spare = (fit_frequencies(ZIPF, m, "heavy-tailed") for m in (seen, seen + 1))
    assert spare.unseen_mass.mean() < 2 / full.counts.n
    assert spare.entropy().mean() == approx(full.entropy().mean(), abs=2e-3)
    assert spare.given_count(2000).mean() == approx(full.given_count(2000).mean(), rel=2e-4)


@pytest.mark.parametrize("prior", [*HYPERPRIORS, "perks", 0.2])
def test_a_posterior_and_its_laws_pickle(prior):
    post = op.fit({"a": 9, "b": 1, "c": 1}, m=50, prior=prior)
    copy = pickle.loads(pickle.dumps(post))
    assert copy.to_dict() == post.to_dict()
    for law in (post.strength, post.cell("a"), post.unseen_mass, post.entropy(), post.discount):
        assert law is None or pickle.loads(pickle.dumps(law)).median() == law.median()


@pytest.mark.parametrize("a", [5e-324, 1e-200, 1e-9, 0.7, 40.0, 1e13, 1e300])
@pytest.mark.parametrize("m", [4, 10**18, 10**300], ids=lambda m: f"{m:.0e}")
@pytest.mark.parametrize("counts", [[1, 2, 7], [10**12, 10**12 + 10**6, 10**12 - 5, 10**12], [5]])
def test_the_marginal_likelihood_does_not_cancel(counts, m, a):
    with mpmath.workdps(700):
        n, shape, gamma = sum(counts), mpmath.mpf(a), mpmath.loggamma
        exact = gamma(n + 1) + gamma(m * shape) - gamma(m * shape + n)
        exact += sum(gamma(x + shape) - gamma(shape) - gamma(x + 1) for x in counts)
    assert op.log_marginal_likelihood(a, counts, m) == approx(float(exact), rel=1e-11)


def test_the_marginal_likelihood_is_nan_outside_its_domain():
    with pytest.warns(RuntimeWarning, match="invalid value"):
        values = op.log_marginal_likelihood([0, -1, math.inf, math.nan, 1], [1, 1])
    assert values == approx([math.nan] * 4 + [math.log(1 / 3)], nan_ok=True)


def test_the_cap_is_resolved_where_a_ridge_passes_through_it():
    post = fit_frequencies({1: 76_397_750, 2: 1741}, 34 * 10**9, "heavy-tailed")
    law = post.given_count(2)
    levels, weights = special.roots_legendre(400)
    assert law.mean() == approx(weights @ law.ppf((levels + 1) / 2) / 2, rel=1e-4, abs=0)


@pytest.mark.parametrize("scale", [10**8, 10**13])
def test_a_spike_under_heavy_tails_keeps_its_digits(scale):
    frequencies = {1: 60 * scale, 2: 9 * scale, 3: 4 * scale, 40: scale}
    post = fit_frequencies(frequencies, math.inf, "heavy-tailed")
    n, seen, gamma = post.counts.n, post.counts.seen, mpmath.loggamma

    def log_density(d, relative_w):
        w = relative_w * scale
        value = (seen - 1) * mpmath.log(d) + gamma(w / d + seen - 1) - gamma(w / d)
        value += sum(f * (gamma(x - d) - gamma(1 - d)) for x, f in frequencies.items())
        return value - gamma(w - d + n) + gamma(w - d + 1) - mpmath.log(w * (w + n) ** 3) / 2

    with mpmath.workdps(60):
        point = mpmath.matrix([post.discount.mean(), post.strength.median() / scale])
        for _ in range(3):
            d0, d1, d00, d01, d11 = (
                mpmath.diff(log_density, list(point), orders)
                for orders in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
            )
            covariance = -(mpmath.matrix([[d00, d01], [d01, d11]]) ** -1)
            point += covariance * mpmath.matrix([d0, d1])
    assert post.discount.mean() == approx(float(point[0]), rel=1e-8)
    assert post.discount.std() == approx(float(covariance[0, 0]) ** 0.5, rel=1e-6)
    assert post.strength.std() == approx(scale * float(covariance[1, 1]) ** 0.5, rel=1e-6)


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
def test_a_sea_of_singletons_scales_like_a_small_one(prior):
    medians = [fit_frequencies({1: n}, math.inf, prior).strength.median() for n in (10**7, 10**14)]
    # Under heavy tails log(1 - d) is spread evenly down to -log n, and w is about n² (1 - d).
    power = 2 if prior == "hierarchical" else 1.5
    assert math.log10(medians[1] / medians[0]) == approx(7 * power, abs=0.02)
