"""The reference distance on one-parameter models, its minimiser, and the prior on it."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import gammaln

import overallprior as op
from overallprior import methods
from support import truth

POSITIVE, REAL = (0, np.inf), (-np.inf, np.inf)


def arcsine(theta):
    return -(np.log(theta) + np.log1p(-theta)) / 2


def binomial(x, theta, n=10):
    choices = gammaln(n + 1) - gammaln(x + 1) - gammaln(n - x + 1)
    return choices + x * np.log(theta) + (n - x) * np.log1p(-theta)


def one_cell(m, n, **changes):
    """A multinomial cell under the symmetric Dirichlet family."""
    parts = {
        "likelihood": lambda x, theta: binomial(x, theta, n),
        "outcomes": range(n + 1),
        "reference": arcsine,
        "family": lambda t, a: (a - 1) * np.log(t) + ((m - 1) * a - 1) * np.log1p(-t),
    } | changes
    model = methods.Model(parts["likelihood"], {"theta": (0, 1)}, parts["outcomes"])
    return methods.reference_distance(model, parts["family"], {"theta": parts["reference"]})


@pytest.mark.parametrize(("m", "n"), [(2, 5), (10, 100), (1000, 100), (660, 1), (30_000, 2)])
def test_multinomial_optimum_from_the_likelihood(m, n):
    d = one_cell(m, n)
    best = d.minimise(2 / m, POSITIVE)
    assert best.a == pytest.approx(op.optimal_concentration(m, n), rel=1e-8, abs=0)
    assert d(3 / m) == pytest.approx(op.reference_distance(3 / m, m, n), rel=1e-8)


@pytest.mark.parametrize("row", [0, 5, 8])
def test_multinomial_optimum_from_known_posteriors(row):
    m, n, true = truth("multinomial")["optimal_concentration"][row]
    term = methods.expected_divergence(
        lambda x: stats.beta(x + 0.5, n - x + 0.5),
        lambda x, a: stats.beta(x + a, n - x + (m - 1) * a),
        stats.betabinom(n, 0.5, 0.5),
    )
    best = methods.Distance({"theta": term}).minimise(0.5, POSITIVE)
    assert best.a == pytest.approx(true, rel=1e-8, abs=0)


def test_known_posteriors_with_continuous_data():
    term = methods.expected_divergence(
        lambda x: stats.norm(x), lambda x, a: stats.norm(a * x), stats.norm(3, 2)
    )
    assert term(0.5) == pytest.approx(0.25 * 13 / 2, rel=1e-10)


def test_rows_of_outcomes_and_two_parameters():
    """The bivariate binomial has a common reference prior, and the family contains it."""

    def log_likelihood(x, p, q):
        r, s = x
        return binomial(r, p, 3) + binomial(s, q, r)

    def family(p, q, a):
        return 2 * (1 - a) * (arcsine(p) + arcsine(q))

    outcomes = [(r, s) for r in range(4) for s in range(r + 1)]
    model = methods.Model(log_likelihood, {"p": (0, 1), "q": (0, 1)}, outcomes)
    d = methods.reference_distance(
        model, family, dict.fromkeys("pq", lambda p, q: family(p, q, 0.5))
    )
    assert d.minimise(1.0, POSITIVE).a == pytest.approx(0.5, abs=1e-9)
    assert d.terms(0.2)["p"] == pytest.approx(op.reference_distance(0.2, 2, 3), rel=1e-8)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_units_do_not_matter(unit):
    def log_likelihood(x, scale):
        return 3 * np.log(x) - x / scale - 4 * np.log(scale) - np.log(6)

    model = methods.Model(log_likelihood, {"scale": POSITIVE}, POSITIVE)
    d = methods.reference_distance(
        model,
        lambda s, a: -a * np.log(s),
        {"scale": lambda s: -np.log(s)},
        compact={"scale": (unit, 9 * unit)},
    )
    assert d(2.5) == pytest.approx(op.gamma_kl(4, 1, 5.5, 1), rel=1e-9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"likelihood": lambda x, t: binomial(x, t) + np.sqrt(0.7 - t) * 0},
            "log_likelihood returned NaN at x=",
        ),
        (
            {"likelihood": lambda x, t: np.where(x == 3, np.nan, binomial(x, t))},
            "log_likelihood returned NaN at x=3",
        ),
        ({"reference": lambda t: np.log(t - 0.5)}, "reference prior of theta returned NaN"),
        ({"reference": lambda t: -np.log(t)}, "reference prior of theta is improper.*tends to 0"),
        ({"family": lambda t, a: np.sqrt(t - a)}, "family with a=0.3 returned NaN"),
        (
            {"family": lambda t, a: -2 * np.log1p(-t)},
            "posterior of theta under family with a=0.3 is improper",
        ),
        ({"family": lambda t, a: 5.0 * (t > a)}, "not resolved along theta"),
        ({"outcomes": range(10)}, "total probability 0.82"),
        (
            {"likelihood": lambda x, t: binomial(x, t).sum(keepdims=True)},
            "log_likelihood returned shape",
        ),
    ],
)
def test_faults_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        one_cell(4, 10, **changes)(0.3)


def test_quantity_must_be_a_parameter_or_be_defined():
    model = methods.Model(binomial, {"theta": (0, 1)}, range(11))
    with pytest.raises(ValueError, match="'odds' is neither"):
        methods.reference_distance(model, max, {"odds": arcsine})


def test_divergence_is_the_same_for_any_monotone_function():
    model = methods.Model(binomial, {"theta": (0, 1)}, range(11))
    odds = methods.Quantity(arcsine, inverse=lambda odds: odds / (1 + odds), bounds=POSITIVE)
    d = methods.reference_distance(model, lambda t, a: 2 * (1 - a) * arcsine(t), {"odds": odds})
    assert d(2) == pytest.approx(op.reference_distance(2, 2, 10), rel=1e-5)


@pytest.mark.parametrize("side", [np.log, lambda t: np.log1p(-t)])
def test_asymptotic_average_that_diverges_is_refused(side):
    d = methods.asymptotic_distance(
        lambda t: 1 / (t * (1 - t)),
        {"theta": (0, 1)},
        lambda t, a: arcsine(t) + a * side(t),
        {"theta": arcsine},
    )
    with pytest.raises(methods.ImproperError, match="no finite average"):
        d(0.5)


def test_weights_move_the_minimum():
    d = methods.Distance({"u": lambda a: (a - 1) ** 2, "v": lambda a: (a - 5) ** 2}, [3, 1])
    best = d.minimise(-40.0)
    assert (best.a, best.distance) == pytest.approx((2, 3), abs=1e-10)
    assert best.terms == pytest.approx({"u": 1, "v": 9})
    assert d.minimise(4.0, (3, 9)).a == 3


@pytest.mark.parametrize("term", [lambda a: 1 / a, lambda a: 1 + np.exp(-a), lambda a: 1.0])
def test_distance_without_a_minimum_says_so(term):
    with pytest.raises(ValueError, match="no minimum"):
        methods.Distance({"u": term}).minimise(1.0, POSITIVE)


def test_term_of_nan_is_named():
    with pytest.raises(ValueError, match="the term of u returned NaN at a=1"):
        methods.Distance({"u": lambda a: np.nan}).minimise(1.0)


def test_prior_on_the_distance():
    def density(a):
        return np.exp(-20 * op.reference_distance(a, 4, 10))

    law, total = one_cell(4, 10).prior(20, POSITIVE), integrate.quad(density, 0, np.inf)[0]
    assert law.cdf(0.3) == pytest.approx(integrate.quad(density, 0, 0.3)[0] / total, rel=1e-7)
    assert law.mode() == pytest.approx(op.optimal_concentration(4, 10), rel=1e-6)


def test_prior_on_the_distance_follows_rates_and_base_measure():
    d = methods.Distance({"u": lambda a: a, "v": lambda a: 2 * a})
    law = d.prior({"u": 1, "v": 3}, POSITIVE, log_base=np.log)
    assert law.ppf([0.01, 0.9]) == pytest.approx(
        stats.gamma(2, scale=1 / 7).ppf([0.01, 0.9]), rel=1e-8
    )
    with pytest.raises(methods.ImproperError, match=r"prior on a is improper.*tends to 0"):
        d.prior(1, POSITIVE, log_base=lambda a: -np.log(a))


def test_function_of_two_parameters_against_its_closed_form():
    """Two Poisson counts, in their total rate and the first's share; interest in the first."""

    def log_likelihood(counts, total, share):
        x, y = counts
        return (
            x * np.log(total * share)
            + y * np.log(total * (1 - share))
            - total
            - gammaln(x + 1)
            - gammaln(y + 1)
        )

    def family(total, share, a):
        return (2 * a - 1) * np.log(total) + (a - 1) * np.log(share * (1 - share))

    x, y = np.transpose([(x, y) for x in range(13) for y in range(13 - x)])
    model = methods.Model(log_likelihood, {"total": POSITIVE, "share": (0, 1)}, np.c_[x, y])
    first = methods.Quantity(
        lambda *at: family(*at, 0.5), inverse=lambda r, share: r / share, bounds=POSITIVE
    )
    d = methods.reference_distance(model, family, {"first": first}, compact={"total": (0, 1)})
    predictive = stats.gamma.cdf(1, x + y + 1) * stats.betabinom.pmf(x, x + y, 0.5, 0.5)
    assert d(0.3) == pytest.approx(predictive @ op.gamma_kl(x + 0.5, 1, x + 0.3, 1), rel=1e-7)


def test_distance_broadcasts_and_takes_its_own_optimum():
    d = methods.Distance({"u": lambda a, b: (a - 1) ** 2 + (b - 2) ** 2})
    np.testing.assert_equal(d([[1], [3]], [2, 3]), [[0, 1], [4, 5]])
    np.testing.assert_equal(d.terms([1, 3], 2), {"u": [0, 4]})
    assert d(d.minimise([0, 0]).a) == pytest.approx(0, abs=1e-15)


def test_rate_may_be_a_numpy_integer():
    law = methods.Distance({"u": lambda a: a}).prior(np.int64(4), POSITIVE)
    assert law.mean() == pytest.approx(0.25, rel=1e-8)


def test_discrete_outcomes_in_a_tuple_are_explained():
    with pytest.raises(ValueError, match="a tuple of outcomes is the range"):
        one_cell(4, 1, outcomes=(0, 1), likelihood=lambda x, t: stats.bernoulli.logpmf(x, t))
    with pytest.raises(ValueError, match="a tuple of outcomes is the range"):
        methods.Hierarchical(stats.poisson.logpmf, POSITIVE, outcomes=(0, 99)).posterior([3])
