"""The kernels against the textbook formulas in SciPy, Numba and, where installed, PyTorch.

Set OVERALLPRIOR_SIMD=avx2 for the narrower vectors. Errors are against Arb; for an array, the worst
of every 1,000th element.
"""

import importlib

import numpy as np
import pytest

import kernel_peers
import overallprior as op

references = pytest.importorskip("kernel_references")

SIZE = 10**6
SAMPLE = slice(None, None, 1000)
A, M = 1e-3, 1000.0  # v = 1


def implementation(who, name):
    if who == "ours":
        return getattr(op, name)
    if who == "SciPy":
        return getattr(kernel_peers, name)
    if who == "Numba":
        pytest.importorskip("numba")
        return getattr(importlib.import_module("kernel_peers_numba"), name)
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    beta = torch.distributions.Beta

    def beta_kl(*shapes):
        a, b, a0, b0 = map(torch.from_numpy, shapes)
        laws = beta(a, b, validate_args=False), beta(a0, b0, validate_args=False)
        return torch.distributions.kl_divergence(*laws).numpy()

    return beta_kl


@pytest.fixture
def contest(race):
    """Races one implementation of a kernel; `true` gives the values at `sample`."""

    def run(case, who, name, arguments, true, sample=(), target=2):
        function = implementation(who, name)
        found = np.asarray(function(*arguments))[sample]
        error = float(np.max(np.abs(found / np.array(true, dtype=float) - 1)))
        race(
            case,
            lambda: function(*arguments),
            peer=None if who == "ours" else who,
            error=error,
            target=target,
            rounds=3 if who != "ours" or np.size(arguments[0]) >= SIZE else 200,
        )

    return run


def log_uniform(*shape):
    return 10 ** np.random.default_rng(0).uniform(-3, 6, shape)


def sampled(name, arguments):
    rows = zip(*(argument[SAMPLE] for argument in arguments), strict=True)
    return [getattr(references, name)(*row) for row in rows]


@pytest.mark.parametrize("who", ["ours", "SciPy", "Numba", "PyTorch"])
@pytest.mark.parametrize("laws", ["log-uniform", "close"])
def test_beta_kl(contest, who, laws):
    shapes = log_uniform(4, SIZE)
    if laws == "close":
        shapes[2:] = shapes[:2] * np.random.default_rng(1).lognormal(0, 1e-3, (2, SIZE))
    true, target = sampled("beta_kl", shapes), 5 if laws == "log-uniform" else 2
    contest(f"beta_kl, 1e6 {laws}", who, "beta_kl", shapes, true, SAMPLE, target)


@pytest.mark.parametrize("threads", [2, 1])
def test_beta_kl_on_two_threads(race, threads):
    shapes = log_uniform(4, SIZE)
    op.set_num_threads(threads)
    peer = "one thread" if threads == 1 else None
    race("beta_kl, 1e6, two threads", lambda: op.beta_kl(*shapes), peer=peer, target=1.7, rounds=20)


@pytest.mark.parametrize("who", ["ours", "SciPy"])
def test_gamma_kl(contest, who):
    laws = log_uniform(4, SIZE)
    contest("gamma_kl, 1e6", who, "gamma_kl", laws, sampled("gamma_kl", laws), SAMPLE)


@pytest.mark.parametrize("who", ["ours", "SciPy"])
@pytest.mark.parametrize("categories", [4, 1000])
def test_dirichlet_kl(contest, who, categories):
    laws = log_uniform(2, SIZE // categories, categories)
    case = f"dirichlet_kl, {SIZE // categories:,} × {categories:,}"
    contest(case, who, "dirichlet_kl", laws, sampled("dirichlet_kl", laws), SAMPLE)


@pytest.mark.parametrize("who", ["ours", "SciPy"])
def test_cell_logpmf(contest, who):
    x = np.arange(1.0, SIZE + 1)
    true = [references.cell_logpmf(count, A, M, SIZE) for count in x[SAMPLE]]
    contest("cell_logpmf, 1e6", who, "cell_logpmf", (x, A, M, SIZE), true, SAMPLE)


@pytest.mark.parametrize("who", ["ours", "SciPy", "Numba"])
def test_tails(contest, who):
    places = [0, 100, SIZE - 10**5, SIZE - 10]
    true = np.exp([float(references.log_tail(j, A, M, SIZE)) for j in places])
    contest("tails, n = 1e6", who, "tails", (A, M, SIZE), true, places)


@pytest.mark.parametrize("who", ["ours", "SciPy", "Numba"])
@pytest.mark.parametrize(
    ("name", "target"), [("fisher_information", 300), ("reference_distance", 1000)]
)
def test_sums_over_the_sample(contest, who, name, target):
    true = getattr(references, name)(A, M, SIZE)
    contest(f"{name}, n = 1e6", who, name, (A, M, SIZE), true, target=target)


@pytest.mark.parametrize("n", [1e12, 1e4])
@pytest.mark.parametrize(
    "name", ["fisher_information", "reference_distance", "optimal_concentration", "tail"]
)
def test_cost_is_logarithmic(race, name, n):
    """The target of 0.1 allows n = 1e12 ten times the cost of n = 1e4."""
    m = np.arange(1000.0, 1256)
    arguments = {"optimal_concentration": (m, n), "tail": (5, A, m, n)}.get(name, (A, m, n))
    function, peer = getattr(op, name), "at n = 1e4" if n == 1e4 else None
    race(f"{name}, 256 at n = 1e12", lambda: function(*arguments), peer=peer, target=0.1, rounds=10)
