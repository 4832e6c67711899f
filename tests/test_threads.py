"""Every threaded path gives one result: for any thread count, after a fork, and concurrently."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import overallprior as op

RNG = np.random.default_rng(0)
SHAPES = 10 ** RNG.uniform(-3, 6, (4, 150_000))
WORDS = np.minimum(RNG.zipf(1.8, 3000), 150)
MATRIX = RNG.poisson(0.7, (120, 6000))
POSTERIOR = op.fit(WORDS, m=10**5)

JOBS = {
    "ufunc": lambda: op.beta_kl(*SHAPES),
    "tails": lambda: op.tails(1e-3, 1000, 10**6),
    "counts": lambda: op.Counts(np.tile(WORDS, 700)).multiplicities,
    "likelihood": lambda: op.log_marginal_likelihood(SHAPES[0, :2000], WORDS),
    "rows": lambda: op.fit_rows(MATRIX).to_frame()["entropy"].to_numpy(),
    "intervals": lambda: op.fit(WORDS, 10**5, "hierarchical").given_count(WORDS).ppf(0.1),
    "draws": lambda: POSTERIOR.sample(100, rng=0, cells="seen"),
    "small draws": lambda: op.fit([3, 1, 0]).sample(70_000, rng=0),
    "strength": lambda: POSTERIOR.strength.rvs(100_000, random_state=0),
}


@pytest.fixture(autouse=True)
def three_threads():
    before = op.get_num_threads()
    op.set_num_threads(3)
    yield
    op.set_num_threads(before)


def run(name):
    return JOBS[name]()


@pytest.mark.parametrize("name", JOBS)
def test_any_thread_count_and_many_callers(name):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, [name] * 3))
    op.set_num_threads(1)
    expected = run(name)
    assert all(np.array_equal(result, expected) for result in results)


def compare_with_a_forked_child():
    op.set_num_threads(3)
    expected = [run(name) for name in JOBS]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results = pool.map_async(run, JOBS).get(timeout=120)
    assert all(map(np.array_equal, results, expected))


def test_a_forked_child():
    # In a new process: here, other tests' threads may hold locks at the moment of the fork.
    result = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("limit", [0, -1, 10**30])
def test_a_bad_thread_limit_is_refused(limit):
    with pytest.raises(ValueError, match=str(limit)):
        op.set_num_threads(limit)


@pytest.mark.parametrize("variable", ["OVERALLPRIOR_NUM_THREADS", "OVERALLPRIOR_SIMD"])
def test_a_bad_instruction_set_or_thread_setting_is_named(variable):
    command = [sys.executable, "-c", "import overallprior"]
    result = subprocess.run(command, env={**os.environ, variable: "lots"}, capture_output=True)
    assert variable.encode() in result.stderr.splitlines()[-1]


if __name__ == "__main__":
    compare_with_a_forked_child()
