"""`fit` against its slow twin, and the twin against the true values."""

import functools
import math

import numpy as np
import pytest

import overallprior as op
from support import truth

SPARSE = (1,) * 12 + (2, 2, 2, 5, 17)
CASES = [
    ((2, 1), 1000, "hierarchical"),
    ((6,), 4, "hierarchical"),
    ((1,) * 6, math.inf, "hierarchical"),
    ((3, 3, 3), 3, "hierarchical"),
    ((1, 1, 1, 2, 9), 10**15, "hierarchical"),
    ((1,), 7, "approximate"),
    (SPARSE, 18, "approximate"),
    (SPARSE * 40, 10**4, "approximate"),
    ((400, 350, 2, 248), 6, "approximate"),
    (SPARSE, math.inf, "approximate"),
    (SPARSE, math.inf, "heavy-tailed"),
    (SPARSE, 10**6, "heavy-tailed"),
    (SPARSE, 17, "heavy-tailed"),
    (SPARSE, 18, "heavy-tailed"),
    (SPARSE, 28, "heavy-tailed"),  # the cap on the unseen weight binds for part of the posterior
    (SPARSE * 6, 200, "heavy-tailed"),
    ((1,) * 15, math.inf, "heavy-tailed"),
    ((1,) * 15, 500, "heavy-tailed"),
    ((9,), 30, "heavy-tailed"),
    ((20, 22, 19, 30), 9, "heavy-tailed"),
]
every_case = pytest.mark.parametrize(
    "case", CASES, ids=[f"n={sum(x)}-K={len(x)}-m={m:g}-{prior}" for x, m, prior in CASES]
)


@functools.cache
def twins(case):
    counts, m, prior = case
    tolerance = 1e-6 if prior == "heavy-tailed" else 1e-8
    close = functools.partial(pytest.approx, rel=tolerance, abs=0)
    return op.fit(dict(enumerate(counts)), m, prior), op.slow.fit(counts, m, prior), close


def small(case):
    return 0 < sum(x * cells for x, cells in case["frequencies"]) <= 10


@pytest.mark.parametrize("case", [*filter(small, truth("multinomial")["posterior"])])
def test_the_twin_gives_the_true_values(case):
    slow = op.slow.fit(dict(case["frequencies"]), float(case["m"]), case["prior"])
    assert slow.entropy()[0] == pytest.approx(case["entropy_mean"], rel=1e-10)
    assert slow.strength_cdf(case["strength_quantiles"][0]) == pytest.approx(0.025, rel=1e-10)
    for cell in case["cells"]:
        assert slow.cell_moments(cell["count"]) == pytest.approx((cell["mean"], cell["std"]), 1e-10)


@every_case
def test_hyperparameters(case):
    fast, slow, close = twins(case)
    assert slow.strength_cdf(fast.strength.ppf(0.1)) == close(0.1)
    if fast.discount is not None:
        assert (fast.discount.mean(), fast.discount.std()) == close(slow.moments(slow.discount))


@pytest.mark.parametrize("case", [(SPARSE, 28, "heavy-tailed"), ((1,) * 15, 500, "heavy-tailed")])
def test_discount_quantiles(case):
    fast, slow, close = twins(case)
    assert slow.discount_cdf(fast.discount.ppf(0.1)) == close(0.1)


@every_case
def test_cells_and_unseen_mass(case):
    fast, slow, close = twins(case)
    counts, m, prior = case
    laws = {x: fast.given_count(x) for x in (min(counts), max(counts))}
    if len(counts) < m:
        laws[None] = fast.unseen_mass
    if len(counts) < m < math.inf:
        laws[0] = fast.given_count(0)
    for x, law in laws.items():
        assert (law.mean(), law.std()) == close(slow.cell_moments(x))
        if x != 0 or prior != "heavy-tailed":
            for point in (0.99 * law.mean(), law.mean() / 2):
                assert law.cdf(point) == close(slow.cell_cdf(x, point), abs=1e-12)


@every_case
def test_entropy(case):
    fast, slow, close = twins(case)
    assert (fast.entropy().mean(), fast.entropy().std()) == close(slow.entropy())


@every_case
def test_prediction(case):
    fast, slow, close = twins(case)
    counts, m, _ = case
    novel = [1, 2][: int(min(2, m - len(counts)))]
    new = {0: 3} | {-1 - place: count for place, count in enumerate(novel)}
    pairs = [(counts[0], 3), *((0, count) for count in novel)]
    assert fast.log_predictive(new) == close(slow.log_predictive(pairs))
    assert fast.expected_new_cells(12) == close(slow.expected_new_cells(12))


@pytest.mark.parametrize(("counts", "m"), [((2, 1), 1000), ((1, 1, 1, 5), math.inf), ((4, 4), 2)])
def test_bayes_factor(counts, m):
    heavy, paper = (op.slow.fit(counts, m, prior) for prior in ("heavy-tailed", "hierarchical"))
    expected = heavy.log_evidence() - paper.log_evidence()
    assert op.fit(list(counts), m).log_bayes_factor == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
def test_the_twins_evidence_sums_to_one_over_partitions(prior):
    ways = {(3,): 1, (2, 1): 3, (1, 1, 1): 1}
    total = sum(k * math.exp(op.slow.fit(x, 5, prior).log_evidence()) for x, k in ways.items())
    assert total == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
def test_entropy_and_draws_follow_one_law(prior):
    post = op.fit(list(SPARSE), 120, prior)
    logs = post.sample(40_000, rng=0, log=True)
    entropies, law = -(np.exp(logs) * logs).sum(axis=1), post.entropy()
    assert entropies.mean() == pytest.approx(law.mean(), abs=4 * law.std() / 200)
    assert entropies.std() == pytest.approx(law.std(), rel=0.015)
    assert np.quantile(entropies, [0.025, 0.975]) == pytest.approx(
        law.interval(), abs=law.std() / 5
    )


@pytest.mark.parametrize(
    "arguments", [([], 5), ([1, -1], 5), ([1.5], 5), ([1, 1, 1], 2), ([1], 5, "auto")]
)
def test_the_twin_refuses_bad_input(arguments):
    with pytest.raises(ValueError, match="not"):
        op.slow.fit(*arguments)
