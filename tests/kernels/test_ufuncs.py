"""The kernels as NumPy ufuncs: arguments, layouts, bad input, threads and interrupts."""

import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import overallprior as op
from overallprior import kernels

# A letter for each argument: a shape, a count, a number of cells or a sample size.
SIGNATURES = {
    "beta_kl": "aaaa",
    "gamma_kl": "aaaa",
    "cell_logpmf": "xamn",
    "tail": "xamn",
    "log_tail": "xamn",
    "beta_binomial_logpmf": "xaan",
    "beta_binomial_log_tail": "xaan",
    "fisher_information": "amn",
    "log_fisher_information": "amn",
    "reference_distance": "amn",
    "optimal_concentration": "mn",
}
OUTSIDE = {
    "a": [0, -1, np.inf, -np.inf],
    "x": [0.5],
    "m": [1, 0, -2, 2.5, np.inf],
    "n": [-1, 2.5, 2.0**53 + 2, np.inf],
}
each_kernel = pytest.mark.parametrize("name", SIGNATURES)


def inputs(name, size):
    """Arguments that mix every method of a kernel."""
    rng = np.random.default_rng(0)
    draw = {
        "a": lambda: np.exp(rng.normal(size=size) * rng.choice([0.003, 0.1, 1, 8], size)),
        "x": lambda: np.floor(10 ** rng.uniform(0, 2, size)),
        "m": lambda: np.ceil(10 ** rng.uniform(0.1, 6, size)),
        "n": lambda: np.ceil(10 ** rng.uniform(0, 10, size)),
    }
    return [draw[letter]() for letter in SIGNATURES[name]]


@pytest.fixture
def threads():
    before = op.get_num_threads()
    yield op.set_num_threads
    op.set_num_threads(before)


@each_kernel
def test_is_a_documented_ufunc_that_pickles(name):
    kernel = getattr(kernels, name)
    assert isinstance(kernel, np.ufunc)
    assert "Parameters" in kernel.__doc__
    assert pickle.loads(pickle.dumps(kernel)) is kernel


@each_kernel
def test_neighbours_do_not_matter(name):
    kernel, arguments = getattr(kernels, name), inputs(name, 601)
    assert_array_equal(kernel(*arguments), [kernel(*row) for row in zip(*arguments, strict=True)])


@pytest.mark.parametrize("categories", [2, 3, 64, 65, 203])
def test_neighbours_and_layout_of_dirichlet_rows_do_not_matter(categories):
    alpha, alpha0 = (x.reshape(21, -1) for x in inputs("beta_kl", 21 * categories)[:2])
    together = op.dirichlet_kl(alpha, alpha0)
    assert_array_equal(together, list(map(op.dirichlet_kl, alpha, alpha0)))
    assert_array_equal(together, op.dirichlet_kl(alpha.T.copy(), alpha0.T.copy(), axis=0))
    assert_array_equal(together[::-1], op.dirichlet_kl(alpha[::-1], alpha0[::-1].astype(">f8")))
    assert op.dirichlet_kl(alpha, alpha0[0])[0] == together[0]


@each_kernel
def test_threads_do_not_matter(name, threads):
    kernel = getattr(kernels, name)
    arguments = inputs(name, 20_000 if name.endswith(("kl", "pmf")) else 2500)
    threads(1)
    alone = kernel(*arguments)
    threads(3)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda _: kernel(*arguments), range(2)):
            assert_array_equal(result, alone)


def test_threads_do_not_matter_to_tails(threads):
    threads(1)
    alone = op.tails(0.01, 100, 10**6)
    threads(3)
    assert_array_equal(op.tails(0.01, 100, 10**6), alone)


def misaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(float)
    copy[:] = array
    return copy


def in_records(array):
    records = np.zeros(array.size, [("flag", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "read-only": lambda array: np.frombuffer(array.tobytes()),
    "misaligned": misaligned,
    "in records": in_records,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "backwards": lambda array: array[::-1].copy()[::-1],
    "list": list,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["beta_kl", "tail", "dirichlet_kl"])
def test_layouts(name, layout):
    kernel = getattr(op, name)
    arguments = inputs("beta_kl", 300)[:2] if name == "dirichlet_kl" else inputs(name, 300)
    assert_array_equal(kernel(*map(LAYOUTS[layout], arguments)), kernel(*arguments))


@each_kernel
def test_empty_arrays(name):
    assert getattr(kernels, name)(*inputs(name, (0, 3))).shape == (0, 3)


def test_out_where_and_broadcasting():
    a, b, a0, b0 = inputs("beta_kl", 1000)
    expected = op.beta_kl(a, b, a0, b0)
    assert op.beta_kl(a[:, None], b[:3], 1, 1).shape == (1000, 3)
    some = op.beta_kl(a, b, a0, b0, out=np.zeros(2000)[::2], where=a > 1)
    assert_array_equal(some, np.where(a > 1, expected, 0))
    assert op.beta_kl(a, b, b0=b0, a0=a0, out=a) is a
    assert_array_equal(a, expected)
    assert op.dirichlet_kl(np.ones((0, 3)), np.ones(3)).shape == (0,)


def test_numbers_of_any_type():
    expected = op.fisher_information(1.0, 1e20, 5.0)
    assert op.fisher_information(True, 10**20, np.uint8(5)) == expected
    assert op.fisher_information(np.float32(1), [10**20], n=5) == [expected]
    assert op.fisher_information(1, np.array([10**20]), 5) == [expected]
    assert op.optimal_concentration(10**300, 5) > 0


def test_a_polars_series_of_integers_gives_floats():
    counts = pytest.importorskip("polars").Series([0, 1])
    assert op.tail(counts, 1, 2, 3).to_list() == pytest.approx([0.75, 0.5])


def test_pandas_and_dask_keep_their_types():
    a = pd.Series([0.1, 0.2], index=["x", "y"])
    expected = op.tail(0, a.to_numpy(), 1e20, 5)
    pd.testing.assert_series_equal(op.tail(0, a=a, m=10**20, n=5), pd.Series(expected, a.index))
    lazy = op.tail(0, pytest.importorskip("dask.array").from_array(a.to_numpy()), 10**20, 5)
    assert_array_equal(lazy.compute(), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: op.tail(0, a=1, n=3), "missing the argument 'm'"),
        (lambda: op.tail(0, 1, 2, 3, a=1), "two values for 'a'"),
        (lambda: op.tail(0, 1, 2, 3, k=1), "unexpected keyword argument 'k'"),
        (lambda: op.tail(0, 1j, 2, 3), "complex"),
        (lambda: op.tail(0, "1", 2, 3), "[Cc]ast"),
        (lambda: op.tail(0, 1, 2, 3, dtype=np.float32), "loop"),
        (lambda: op.tails([1, 2], 2, 3), "a must be one number"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@each_kernel
def test_nan_and_a_warning_outside_the_domain(name):
    kernel = getattr(kernels, name)
    for place, letter in enumerate(SIGNATURES[name]):
        for bad in [*OUTSIDE[letter], np.nan]:
            arguments = inputs(name, 11)
            expected = kernel(*arguments)
            arguments[place][4], expected[4] = bad, np.nan
            if np.isnan(bad):  # NaN passes through quietly, as in NumPy.
                assert_array_equal(kernel(*arguments), expected)
                continue
            with pytest.warns(RuntimeWarning, match=f"invalid value encountered in {name}"):
                assert_array_equal(kernel(*arguments), expected)


@pytest.mark.parametrize("categories", [1, 3, 100])
@pytest.mark.parametrize("bad", OUTSIDE["a"])
def test_dirichlet_rows_outside_the_domain(categories, bad):
    alpha = np.ones((3, categories))
    alpha[1, -1] = bad
    for laws in ((alpha, alpha[0]), (alpha[0], alpha)):
        with pytest.warns(RuntimeWarning, match="invalid value"):
            assert_array_equal(op.dirichlet_kl(*laws), [0, np.nan, 0])


def test_a_worker_thread_reports_an_invalid_value(threads):
    threads(2)
    a = np.ones(100_000)
    a[70_000] = -1
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        op.beta_kl(a, 1, 1, 1)


def test_tails_outside_the_domain():
    with pytest.warns(RuntimeWarning, match="invalid value"):
        assert np.isnan(op.tails(-1, 2, 3)).all()
    for n in (-1, 2.5, np.nan, np.inf):
        with pytest.raises(ValueError, match="n must be a whole number"):
            op.tails(1, 2, n)


@pytest.mark.parametrize("n", [10**12, 1e15, 10**400], ids=["1e12", "1e15", "1e400"])
def test_tails_that_cannot_fit_are_refused(n):
    with pytest.raises(ValueError, match="would need"):
        op.tails(1, 2, n)


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("dtype", [float, int])  # NumPy casts integers a few thousand at a time.
def test_ctrl_c_stops_a_long_call(dtype):
    n = np.full(5 * 10**6, 10**12, dtype)  # many seconds of work
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    out = np.zeros(n.size)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            op.reference_distance(0.1, 10, n, out=out)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert out[-1] == 0
