"""`check` against one factorisation of the same data, and `criteria` as n grows."""

import numpy as np
import pytest
from scipy import linalg

from overallprior import boundary


def series(n):
    rng = np.random.default_rng(0)
    return np.sin(np.arange(n) / 500) + rng.normal(size=n)


def regression(n, p=50):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(n, p))
    return design @ rng.normal(size=p) + rng.normal(size=n), design


@pytest.mark.parametrize("peer", [None, "one banded solve"])
@pytest.mark.parametrize("k", [1, 2])
def test_check_smoothing(race, k, peer):
    x, gamma = series(10**6), 1600.0
    case = f"boundary.check, Smoothing, n=1e6, k={k}"
    if peer:
        bands = gamma * np.outer({1: [-1, 2], 2: [1, -4, 6]}[k], np.ones(len(x) - k))
        bands[-1] += 1
        differences = np.diff(x, k)
        race(
            case,
            lambda: linalg.solveh_banded(bands, differences, check_finite=False),
            peer=peer,
            rounds=5,
        )
    else:
        result = race(
            case, lambda: boundary.check(boundary.Smoothing(x, k, gamma)), target=0.2, rounds=5
        )
        assert result.verdict == "permissible"


@pytest.mark.parametrize("peer", [None, "one SVD"])
def test_check_linear(race, peer):
    x, design = regression(10**5)
    case = "boundary.check, Linear, n=1e5, p=50"
    if peer:
        race(
            case,
            lambda: linalg.svd(design, full_matrices=False, check_finite=False),
            peer=peer,
            rounds=3,
        )
    else:
        result = race(
            case, lambda: boundary.check(boundary.Linear(x, design)), target=0.2, rounds=3
        )
        assert result.verdict == "permissible"


@pytest.mark.parametrize("n", [10**3, 10**4, 10**5])
@pytest.mark.parametrize("name", ["Smoothing", "Linear"])
def test_criteria(race, name, n):
    arguments = (series(n), 2, 1600) if name == "Smoothing" else regression(n)
    family = getattr(boundary, name)
    result = race(
        f"boundary.criteria, {name}, n={n:,}",
        lambda: boundary.criteria(family(*arguments)),
        rounds=2,
    )
    assert "cvc" in result.stable
