"""The quadrature-backed distribution against SciPy's tools for a density known only by formula."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.stats.sampling import NumericalInversePolynomial

from overallprior.distributions import EXP, BetaMixture, Quadrature

SHAPE = 5.0
ENDS = np.array([0.025, 0.975])


class LogGamma:
    def pdf(self, u):
        return math.exp(SHAPE * u - math.exp(u)) if u < 100 else 0.0


def ours(q):
    return Quadrature(lambda u: SHAPE * u - np.exp(u), EXP, centre=1.5).ppf(q)


def unuran(q):
    return np.exp(NumericalInversePolynomial(LogGamma(), center=1.5, u_resolution=1e-12).ppf(q))


@pytest.mark.parametrize("size", [2, 4000, 10**6])
@pytest.mark.parametrize(("peer", "quantiles"), [(None, ours), ("SciPy PINV", unuran)])
def test_quantiles_from_a_density(race, size, peer, quantiles):
    q = ENDS if size == 2 else np.random.default_rng(0).random(size)
    error = np.abs(quantiles(q)[:4000] / stats.gamma(SHAPE).ppf(q[:4000]) - 1).max()
    case = f"{size:,} quantiles from a log density"
    race(case, lambda: quantiles(q), peer=peer, error=error, target=None if peer else 2)


@pytest.mark.parametrize("size", [1, 300])
@pytest.mark.parametrize(("peer", "beta"), [(None, BetaMixture.single), ("SciPy", stats.beta)])
def test_beta_intervals(race, size, peer, beta):
    x = np.geomspace(30, 3e4, size)
    race(f"intervals of {size} fixed betas", lambda: beta(x, 1e6 - x).interval(0.95), peer=peer)
