"""The general methods, against the nested SciPy quadrature that a user would write."""

import numpy as np
import pytest
from scipy import integrate, optimize
from scipy.special import gammainc, gammaln, log_expit

import overallprior as op

POSITIVE, REAL = (0, np.inf), (-np.inf, np.inf)
EFFECTS = np.array([2.8, 0.8, -0.3, 0.7, -0.1, 0.1, 1.8, 1.2])
M, N = 10, 25


def log_marginal(x, a):
    return -(np.log(2 * np.pi * (1 + a)) + x * x / (1 + a)) / 2


def hierarchical_mean():
    return op.methods.Hierarchical(log_marginal, POSITIVE, outcomes=REAL).posterior(EFFECTS).mean()


def hierarchical_mean_by_quad():
    def density(a):
        step, spread = 1e-5 * (1 + a), np.sqrt(1 + a)

        def squared_score(z):
            x = z * spread
            score = (log_marginal(x, a + step) - log_marginal(x, a - step)) / (2 * step)
            return score**2 * np.exp(log_marginal(x, a)) * spread

        information = integrate.quad(squared_score, -np.inf, np.inf, epsabs=0)[0]
        return np.sqrt(information) * np.exp(log_marginal(EFFECTS, a).sum()) * np.array([1, a])

    mass, moment = integrate.quad_vec(density, 0, np.inf)[0]
    return moment / mass


def log_choices(x):
    return gammaln(N + 1) - gammaln(x + 1) - gammaln(N - x + 1)


def cell_optimum():
    def log_likelihood(x, p):
        return log_choices(x) + x * np.log(p) + (N - x) * np.log1p(-p)

    def family(p, a):
        return (a - 1) * np.log(p) + ((M - 1) * a - 1) * np.log1p(-p)

    model = op.methods.Model(log_likelihood, {"p": (0, 1)}, range(N + 1))
    distance = op.methods.reference_distance(
        model, family, {"p": lambda p: -np.log(p * (1 - p)) / 2}
    )
    return distance.minimise(0.1, POSITIVE).a


def cell_optimum_by_quad():
    x = np.arange(N + 1.0)

    def log_joint(u, a, b):
        return log_choices(x) + (x + a) * log_expit(u) + (N - x + b) * log_expit(-u)

    def over_logit(f):
        return integrate.quad_vec(f, -np.inf, np.inf)[0]

    predictive = over_logit(lambda u: np.exp(log_joint(u, 0.5, 0.5)))

    def distance(log_a):
        a = np.exp(log_a)

        def parts(u):
            p, q = log_joint(u, 0.5, 0.5), log_joint(u, a, (M - 1) * a)
            return np.array([np.exp(p) * (p - q), np.exp(q)])

        gap, mass = over_logit(parts)
        return gap.sum() + predictive @ np.log(mass / predictive)

    return np.exp(optimize.minimize_scalar(distance, (-3, -2)).x)


def true_mean():
    half, shape = EFFECTS @ EFFECTS / 2, EFFECTS.size / 2
    return half / (shape - 1) * gammainc(shape - 1, half) / gammainc(shape, half) - 1


@pytest.mark.parametrize(
    ("call", "peer"), [(hierarchical_mean, None), (hierarchical_mean_by_quad, "SciPy quad")]
)
def test_hierarchical_posterior(race, call, peer):
    error = abs(call() / true_mean() - 1)
    assert error < 1e-6
    race("Hierarchical, posterior mean", call, peer=peer, error=error, target=2, rounds=3)


@pytest.mark.parametrize(
    ("call", "peer"), [(cell_optimum, None), (cell_optimum_by_quad, "SciPy quad")]
)
def test_reference_distance(race, call, peer):
    error = abs(call() / op.optimal_concentration(M, N) - 1)
    assert error < 1e-6
    race("methods.reference_distance, optimum", call, peer=peer, error=error, target=2, rounds=3)
