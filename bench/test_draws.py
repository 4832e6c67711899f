"""Posterior draws against NumPy's Dirichlet sampler, which is given one fixed concentration."""

import numpy as np
import pytest

import overallprior as op

VARIATES = 2_000_000
# The concentration, and the mean count of a cell.
SHAPES = {"tiny shapes": (1e-4, 0.1), "shapes near 1": (0.5, 0.5), "large shapes": (1.0, 20.0)}


@pytest.mark.parametrize("who", ["ours", "NumPy"])
@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("m", [4, 100, 100_000])
def test_fixed_prior(race, who, shapes, m):
    rng = np.random.default_rng(0)
    a, mean_count = SHAPES[shapes]
    table = rng.poisson(mean_count, m)
    table[0] += 1
    compete(race, who, f"draws, m={m:,}, {shapes}", table, a)


@pytest.mark.parametrize("who", ["ours", "NumPy"])
@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
@pytest.mark.parametrize("m", [10, 10_000])
def test_hyperprior(race, who, prior, m):
    weights = 1 / np.arange(1, m + 1)
    table = np.random.default_rng(0).multinomial(m, weights / weights.sum())
    compete(race, who, f"draws, m={m:,}, {prior}", table, prior)


def compete(race, who, case, table, prior):
    rng, size = np.random.default_rng(1), VARIATES // table.size
    if who == "ours":
        posterior = op.fit(table, prior=prior)
        race(case, lambda: posterior.sample(size, rng), target=4, rounds=10)
    else:
        dirichlet_prior = "hierarchical" if prior == "heavy-tailed" else prior
        shapes = table + op.fit(table, prior=dirichlet_prior).concentration.median()
        race(case, lambda: rng.dirichlet(shapes, size), peer=who, rounds=5)
