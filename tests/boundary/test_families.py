"""The closed-form and normal families: identities, dense algebra, extremes and bad input."""

import itertools
import math
import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from overallprior import Counts
from overallprior import boundary as b

approx = pytest.approx
X = np.array([4.2, 5.1, 3.8, 6.0, 4.9, 5.5, 4.4])
LINE = np.c_[np.ones(7), np.arange(7)]
FAMILIES = {
    "mean": lambda: b.NormalMean(X, 1, 2),
    "normal": lambda: b.Normal(X, 1, 2),
    "conjugate": lambda: b.NormalConjugate(X, 1, 2),
    "outlier": lambda: b.NormalConjugate(np.r_[X, 1e7]),
    "poisson": lambda: b.Poisson([3, 0, 9, 1], 0.5),
    "multinomial": lambda: b.Multinomial([0, 2, 2, 1, 0], 0.1, [1, 2, 3, 4]),
    "linear": lambda: b.Linear(X, LINE, [1, 2], [3, 0.1]),
    "collinear": lambda: b.Linear(X, np.c_[LINE, LINE.sum(axis=1)]),
    "wide": lambda: b.Linear(X[:2], [[1, 2, 3], [1, 0, 5]]),
    "leverage": lambda: b.Linear(X, np.c_[LINE, np.eye(7)[0]]),
    "heavy": lambda: b.Normal(np.r_[np.random.default_rng(0).standard_cauchy(300), 3e3], 500),
    "smooth": lambda: b.Smoothing(X, 2, 3),
    "rough": lambda: b.Smoothing(X, 3, 1e-9),
    "stiff": lambda: b.Smoothing(X, 3, 1e14),
}


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("g", [3, 1e-4])
def test_fast_criteria_equal_their_definitions(name, g):
    family = FAMILIES[name]()
    for field in ("cvc", "pbf", "info", "log_marginal"):
        assert getattr(family, field)(g) == approx(getattr(b.Family, field)(family, g), rel=1e-9)


def test_marginal_is_the_product_of_predictors():
    """Identity (15)."""
    for make, x in ((b.Normal, X), (b.NormalConjugate, X), (b.Poisson, [3, 0, 9, 1])):
        later = sum(make(x[:i]).log_predictive(0.1, x[i]) for i in range(1, len(x)))
        table = b.criteria(make(x), 0.1)
        assert table.mlc1[0] == approx(-2 * later, rel=1e-11)
        assert table.mlc[0] == approx(table.mlc2[0] - 2 * later, rel=1e-11)


def test_marginal_from_the_posterior():
    """Identities (19) and (20)."""
    family = b.Poisson([3, 0, 2], 0.5, 1, 2)
    table, law = b.criteria(family, [0.2, 1]), family.posterior(0.2)["lambda"]
    vague, tight = stats.gamma(0.7, scale=1 / 0.4), stats.gamma(1.5, scale=1 / 2)
    info = integrate.quad(lambda v: law.pdf(v) * (law.logpdf(v) - vague.logpdf(v)), 0, 40)[0]
    ratio = integrate.quad(lambda v: law.pdf(v) * tight.pdf(v) / vague.pdf(v), 0, 40)[0]
    assert table.mlc[0] == approx(table.d_hat[0] + table.p_d[0] + 2 * info, rel=1e-9)
    assert table.mlc[0] - table.mlc[1] == approx(2 * math.log(ratio), rel=1e-8)


def test_udic_is_unbiased_and_dic_is_not():
    bias = np.zeros(2)
    for x in itertools.product([0, 1], repeat=4):
        family = b.Multinomial(x, 0, [1.3, 0.7])
        table = b.criteria(family, 1)
        loss = sum(
            -8 * math.exp(family.log_predictive(1, y)) * family.log_predictive(1, y, "e")
            for y in (0, 1)
        )
        bias += math.exp(-table.mlc[0] / 2) * (np.r_[table.udic, table.dic] - loss)
    assert bias == approx([0, 0.014537195729577], abs=1e-13)


@pytest.mark.parametrize(("k", "gamma"), [(2, 5), (3, 1e-10), (2, 1e16), (5, 1e6), (8, 10)])
def test_smoothing_against_dense_algebra(k, gamma):
    x = np.random.default_rng(k).normal(size=24).cumsum()
    family = b.Smoothing(x, k, gamma)
    with mpmath.workdps(60):
        d, column = mpmath.matrix(np.diff(np.eye(24), k, axis=0)), mpmath.matrix(x)
        hat = (mpmath.eye(24) + gamma * (d.T * d)) ** -1
        residual = float((column.T * (column - hat * column))[0])
        smooth, leverage = [float(v) for v in hat * column], float(hat[5, 5])
    post = family.posterior(0)
    assert post["tau"].mean() == approx((24 - k) / residual, rel=1e-9)
    assert post["mu"].mean() == approx(smooth, abs=1e-9)
    assert post["mu"][5].var() == approx(leverage * residual / (22 - k), rel=1e-9)


def test_unscaled_smoothing_against_dense_algebra():
    family, d = b.UnscaledSmoothing(X, 2, 5), np.diff(np.eye(7), 2, axis=0)
    prior = np.linalg.pinv(5 * d.T @ d, 1e-9) + (np.eye(7) - np.linalg.pinv(d) @ d) / 0.1
    u = np.arange(-25, 9, 0.1)
    weights = 0.1 * np.exp(u) * stats.gamma(0.1, scale=10).pdf(np.exp(u))

    def log_marginal(rows):
        covariances = (prior[np.ix_(rows, rows)] + np.eye(len(rows)) / tau for tau in np.exp(u))
        return math.log(
            weights @ [stats.multivariate_normal.pdf(X[rows], cov=c) for c in covariances]
        )

    every = np.arange(7)
    whole = log_marginal(every)
    assert b.check(family).verdict == "improper"
    post = family.posterior(0.1)
    assert stats.kstest(post.sample(500, 0)["mu"][:, 0], post["mu"][0].cdf).pvalue > 1e-3
    assert family.log_marginal(0.1) == approx(whole, rel=1e-9)
    assert family.cvc(0.1) == approx(
        2 * sum(log_marginal(np.delete(every, i)) - whole for i in every), rel=1e-8
    )


@pytest.mark.parametrize(
    "name", ["mean", "normal", "conjugate", "multinomial", "collinear", "smooth"]
)
def test_draws_follow_the_marginals(name):
    post = FAMILIES[name]().posterior(0.05)
    for key, draws in post.sample(4000, 0).items():
        law, values = (post[key][1], draws[:, 1]) if draws.ndim == 2 else (post[key], draws)
        assert stats.kstest(values, law.cdf).pvalue > 1e-3
        assert draws.mean(axis=0) == approx(post[key].mean(), abs=0.1 * draws.std(axis=0).max())


def test_counts_match_indices_and_cost_nothing_per_cell():
    listed = b.criteria(b.Multinomial([0, 0, 0, 2, 3, 3], 0.5, [0.2] * 5), split=4)
    counted = b.criteria(b.Multinomial(Counts([3, 0, 1, 2, 0]), 0.5), split=4)
    assert counted.to_frame().to_numpy() == approx(
        listed.to_frame().to_numpy(), rel=1e-12, nan_ok=True
    )
    huge = Counts({"a": 3, "b": 1}, m=10**100)
    assert b.check(b.Multinomial(huge)).verdict == "degenerate"
    assert b.criteria(b.Multinomial(huge, 0.5), 0).mlc[0] == approx(
        800 * math.log(10) - 2 * math.log(15)
    )
    assert b.check(b.Multinomial(huge, 0.5)).g_max == approx(
        math.sqrt(0.02 / (math.pi**2 / 2 - 2)) * 1e50
    )


def test_huge_counts_keep_their_digits():
    x = [10**12, 10**12 + 10**6]
    with mpmath.workdps(50):
        half = mpmath.mpf(0.5)
        log_z = [
            mpmath.loggamma(r * sum(x) + half)
            - (r * sum(x) + half) * mpmath.log(2 * r)
            - r * sum(mpmath.loggamma(v + 1) for v in x)
            for r in (1, 2)
        ]
        expected = float(2 * (log_z[0] - log_z[1]))
    assert b.Poisson(x, 0.5).pbf(0) == approx(expected, rel=1e-10)


def test_rank_is_judged_without_units_and_explained():
    assert b.check(b.Linear(X, LINE * [1e-12, 1e12])).verdict == "permissible"
    frame = pd.DataFrame({"one": 1.0, "age": X**2, "left": LINE[:, 1], "right": 6 - LINE[:, 1]})
    result = b.check(b.Linear(X, frame))
    assert (result.verdict, result.g_max) == ("improper", None)
    assert "columns 'one', 'left', 'right'" in result.reason
    assert "exactly" in b.check(b.Linear(LINE @ [0.1, 0.7], LINE)).reason
    assert "polynomial" in b.check(b.Smoothing(0.1 * np.arange(5000) + 3, 2, 1e6)).reason


def test_no_boundary_posterior_is_a_result():
    table = b.criteria(b.Poisson([0, 0]))
    assert table.stable == ()
    assert np.isnan(table.cvc[-1])
    with pytest.raises(ValueError, match="no posterior at g=0"):
        b.Poisson([0, 0]).posterior(0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: b.Normal([1, np.nan]), r"x\[1\] is nan"),
        (lambda: b.Normal([]), "x is empty"),
        (lambda: b.Normal(["1"]), "x must hold real numbers"),
        (lambda: b.Poisson([1, 2.5]), r"x\[1\] is 2.5"),
        (lambda: b.Multinomial([0, 3], m=[1, 1]), r"x\[1\] is 3"),
        (lambda: b.Multinomial([0, 1]), "weight for each cell"),
        (lambda: b.Linear(X, LINE[1:]), "Z has 6 rows"),
        (lambda: b.Smoothing(X, 7), "k is 7"),
        (lambda: b.check(b.Normal(X), -1), "g is -1"),
        (lambda: b.check(X), "expected a family"),
        (lambda: b.criteria(b.Normal(X), split=8), "split must be .* not 8"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_plots():
    from matplotlib.figure import Figure

    from overallprior import plot

    left, right = Figure().subplots(1, 2)
    assert plot.divergences(b.Normal(X), ax=left) is left
    assert left.lines[0].get_ydata()[-1] == b.Normal(X).divergences(1)[0]
    styles = {
        line.get_label(): line.get_linestyle()
        for line in plot.criteria(b.Normal(X), ax=right).lines
    }
    assert (styles["mlc"], styles["cvc"]) == ("--", "-")


@pytest.mark.parametrize(
    "make",
    [*(FAMILIES[name] for name in ("normal", "poisson", "smooth")), lambda: b.Location(X)],
)
def test_pickles(make):
    family = make()
    post = family.posterior(0.1)
    other_family, other_post = pickle.loads(pickle.dumps((family, post)))
    assert other_family.divergences(0.5) == family.divergences(0.5)
    for name, draws in other_post.sample(3, 0).items():
        assert np.array_equal(draws, post.sample(3, 0)[name])
        assert np.array_equal(other_post[name].mean(), post[name].mean())


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_data_whose_squares_are_not_floats_are_refused(scale):
    for make in (b.Normal, b.NormalConjugate, b.Smoothing, lambda z: b.Linear(X, z[:, None])):
        with pytest.raises(ValueError, match="change the units"):
            make(X * scale)


@pytest.mark.parametrize("make", [b.NormalMean, b.NormalConjugate, b.Normal])
def test_an_offset_costs_no_digits(make):
    far = X + 1e13
    assert make(far, 1e13).cvc(0) == approx(make(far - 1e13).cvc(0), rel=1e-12)


def test_a_tight_poisson_prior_costs_no_digits():
    table = b.criteria(b.Poisson([0], 3, 1e5, 1e5), 1e3)
    assert table.mlc[0] == approx(2 * (1e8 + 3) * math.log1p(1e-8), rel=1e-13)
    assert table.pbf[0] == approx(2 * (1e8 + 3) * math.log1p(1 / (1e8 + 1)), rel=1e-13)


def test_cells_by_label():
    family = b.Multinomial(Counts({"a": 5, "b": 3}, m=10), 0.5)
    assert family.posterior(0)["p"]["b"].mean() == approx(3.5 / 13)
    assert family.log_predictive(0, None) == approx(math.log(0.5 / 13))
    with pytest.raises(KeyError, match="None stands for an empty"):
        family.log_predictive(0, "c")


@pytest.mark.parametrize("split", [1, 4, 6, 11])
def test_frequencies_are_split_without_listing_the_cells(split):
    tables = [
        b.criteria(b.Multinomial(x, 0.5, m), 1, split=split)
        for x, m in (
            (Counts.from_frequencies({1: 2, 3: 3}, m=6), None),
            (np.repeat(range(5), [1, 1, 3, 3, 3]), [1 / 6] * 6),
        )
    ]
    assert tables[0].mlc2 == approx(tables[1].mlc2, rel=1e-12)
    assert tables[0].mlc1 == approx(tables[1].mlc1, rel=1e-12)
