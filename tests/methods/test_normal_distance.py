"""The normal model with interest in mu, sigma and mu/sigma, through the general code."""

import functools

import numpy as np
import pytest
from scipy.special import gammaln, ndtr

from overallprior import methods
from support import truth

N = 10
SPACE = {"mu": (-np.inf, np.inf), "sigma": (0, np.inf)}


def log_likelihood(t, mu, sigma, n=N):
    """The sample with unit variance whose Student statistic is t."""
    return -n * np.log(sigma) - (n - 1 + (t - np.sqrt(n) * mu) ** 2) / (2 * sigma**2)


def log_sampling(t, mu, sigma, n=N):
    """The noncentral t density, through the partial moments of a normal law."""
    df, shift = n - 1, np.sqrt(n) * mu / sigma
    spread = 1 + t * t / df
    z = shift * t / np.sqrt(df * spread)
    before = ndtr(z)
    moment = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) + z * before
    for k in range(1, df):
        before, moment = moment, z * moment + k * before
    constant = (1 - df / 2) * np.log(2) - gammaln(df / 2) - np.log(df) / 2
    return constant - n / 2 * np.log(spread) - shift**2 / (2 * spread) + np.log(np.abs(moment))


def right_haar(mu, sigma):
    return -np.log(sigma)


def phi_prior(mu, sigma):
    return -np.log(2 * sigma**2 + mu**2) / 2 - np.log(sigma)


def family(mu, sigma, a2, a1=0.0):
    """Powers of sigma; with a1, the larger family of Mendoza and Gutiérrez-Peña."""
    return -a2 * np.log(sigma) - (a1 * np.log(2 * sigma**2 + mu**2) if a1 else 0)


PHI = methods.Quantity(
    phi_prior, value=lambda mu, sigma: mu / sigma, inverse=lambda phi, sigma: phi * sigma
)
QUANTITIES = {"mu": right_haar, "sigma": right_haar, "phi": PHI}
MODEL = methods.Model(log_likelihood, SPACE, (-np.inf, np.inf), log_sampling=log_sampling)


def compact(k):
    return {"mu": (-k, k), "sigma": (np.exp(-k), np.exp(k))}


def true_values(prior, **data):
    """Each quantity as a value that compares equal within 1e-8."""
    return {
        row["quantity"]: pytest.approx(row["value"], rel=1e-8, abs=0)
        for case in truth("models")["cases"]
        if case["model"] == "normal_cv_distance" and prior in case["prior"] and case["data"] == data
        for row in case["values"]
        if row["digits_confirmed"] != "exact"
    }


def information(mu, sigma):
    return [1 / sigma**2, 2 / sigma**2]


@functools.cache
def distance(k, nodes=None):
    """Small sets need fewer nodes than the default, which saves time."""
    options = {"nodes": nodes or 45 + 10 * k} if k < 3 else {}
    return methods.reference_distance(MODEL, family, QUANTITIES, compact=compact(k), **options)


@pytest.mark.parametrize(("k", "printed"), [(1, 1.139), (2, 1.077), (3, 1.016)])
def test_optimum_on_growing_compact_sets(k, printed):
    true, d = true_values("d = d_mu", n=N, k=k), distance(k)
    best = d.minimise(1.02, (0, np.inf))
    assert best.a == pytest.approx(true["a_k*"].expected, abs=5e-11)
    assert 3 * best.distance == true["d(a_k*)"]
    assert 3 * d(printed) == true["d(printed a_k)"]
    assert d.terms(1)["phi"] == true["d_phi(a=1)"]
    assert d.terms(2)["phi"] == true["d_phi(a=2)"]


def test_all_weight_on_phi():
    d = methods.reference_distance(
        MODEL,
        family,
        QUANTITIES,
        compact=compact(1),
        weights={"mu": 0, "sigma": 0, "phi": 5},
        nodes=51,
    )
    true = true_values("d = d_mu", n=N, k=1)["argmin of d_phi alone"].expected
    assert d.minimise(1.1, (0, np.inf)).a == pytest.approx(true, abs=1e-9)


@pytest.mark.parametrize("a", [0.5, 2, 3])
def test_terms_of_mu_and_sigma(a):
    true, terms = true_values("d_mu and d_sigma", n=N), distance(1).terms(a)
    assert terms["mu"] == true[f"d_mu(a={a})"]
    assert terms["sigma"] == true[f"d_sigma(a={a})"]


def test_two_observations_and_their_cauchy_tails():
    two = functools.partial(log_likelihood, n=2), SPACE, (-np.inf, np.inf)
    model = methods.Model(*two, log_sampling=functools.partial(log_sampling, n=2))
    quantities = {"mu": right_haar, "sigma": right_haar}
    d = methods.reference_distance(model, family, quantities, compact=compact(1), nodes=91)
    true = true_values("d_mu and d_sigma", n=2)
    for a in (2, 3):
        assert d.terms(a) == {"mu": true[f"d_mu(a={a})"], "sigma": true[f"d_sigma(a={a})"]}
    with pytest.raises(methods.ImproperError, match="posterior of mu under family with a=0"):
        d(0)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_distances_in_the_larger_family(k):
    true, d = true_values("Mendoza", n=N, k=k), distance(k)
    assert 3 * d(true["a2*"].expected, true["a1*"].expected) == true["d(a1*,a2*)"]
    assert 3 * d(1, 1 / 6) == true["d(1/6,1), geometric mean"]
    assert 3 * d(1, 1 / 2) == true["d(1/2,1), reference prior of phi"]


def test_optimum_in_the_larger_family():
    true, best = true_values("Mendoza", n=N, k=1), distance(1, nodes=45).minimise((1.0, 0.0))
    assert best.a == pytest.approx((true["a2*"].expected, true["a1*"].expected), rel=3e-7)


def test_larger_family_gains_nothing_when_its_exponent_is_not_negative():
    best = distance(1, nodes=45).minimise((1.0, 0.01), (0, np.inf))
    assert best.a == (true_values("d = d_mu", n=N, k=1)["a_k*"], 0.0)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_asymptotic_forms(k):
    arguments = information, SPACE, family, QUANTITIES
    marginal = methods.asymptotic_distance(*arguments, n=N, compact=compact(k))
    assert marginal.minimise(2.0).a == pytest.approx(1, abs=1e-10)
    assert marginal.terms(3)["mu"] == pytest.approx(0, abs=1e-20)
    assert marginal.terms(3)["sigma"] == pytest.approx(4 / (4 * N), rel=1e-10)
    joint = methods.asymptotic_distance(*arguments, compact=compact(k), joint=True)
    true = true_values("d = d_mu", n=N, k=k)["a_k* under Rousseau's joint formula"].expected
    assert joint.minimise(2.0).a == pytest.approx(true, abs=5e-11)


def near(phi):
    """A compact set that is one value of phi, to second order in its width."""
    return {"mu": (phi - 1e-5, phi + 1e-5), "sigma": (1 - 1e-5, 1 + 1e-5)}


@pytest.mark.parametrize("phi", [0, 1, 5, 100])
def test_risk_at_one_value_of_phi(phi):
    nodes = 57 if phi < 100 else 67
    d = methods.reference_distance(MODEL, family, {"phi": PHI}, compact=near(phi), nodes=nodes)
    true = true_values("risk of phi", n=N)
    for a in (1, 2) if phi < 100 else (2,):
        assert d(a) == true[f"risk_phi(a={a} | phi={phi})"]


@pytest.mark.parametrize("row", [0, 1])
def test_divergence_of_phi_on_one_sample(row):
    case = [case for case in truth("models")["cases"] if case["prior"].startswith("KL")][row]
    x = np.array(case["data"]["x"])
    t = np.sqrt(x.size) * x.mean() / x.std(ddof=1)
    likelihood = functools.partial(log_likelihood, n=x.size)
    model = methods.Model(likelihood, SPACE, [t], log_sampling=lambda *_: 0.0)
    d = methods.reference_distance(model, family, {"phi": PHI}, compact=compact(1), nodes=151)
    assert [d(1), d(2)] == pytest.approx([value["value"] for value in case["values"]], rel=1e-8)


def test_asymptotic_risk_of_phi():
    d = methods.asymptotic_distance(information, SPACE, family, {"phi": PHI}, n=N, compact=near(3))
    assert d(2.5) == pytest.approx(1.5**2 * 9 / (4 * N * 11), rel=1e-8)


def test_improper_reference_prior_asks_for_a_compact_set():
    with pytest.raises(methods.ImproperError, match=r"reference prior of mu is improper.*compact="):
        methods.reference_distance(MODEL, family, QUANTITIES)


def test_no_prior_on_the_distance_between_improper_candidates():
    d = methods.asymptotic_distance(
        information, SPACE, family, {"sigma": right_haar}, compact=compact(1), nodes=25
    )
    with pytest.raises(methods.ImproperError, match="family is not a proper density"):
        d.prior(10.0, (0, np.inf))
