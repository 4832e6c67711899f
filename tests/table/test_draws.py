"""The Dirichlet sampler, against exact laws."""

import math
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from scipy import special, stats

import overallprior as op
from overallprior._core import runtime
from overallprior.table.draws import draw_cells

# One for each layout: lanes across draws, lanes across cells, and rows of several chunks.
WIDTHS = [7, 255, 256, 1001, 70_001]


def draw(table, size, a, *, unseen=None, spread=None, m=None, seed=0, log=False, cells="all"):
    counts = op.Counts(np.asarray(table), m=m)
    unseen = a * (counts.m - counts.seen) if unseen is None else unseen
    arrays = (np.full(size, value, dtype=float) for value in (a, unseen, spread or unseen))
    return draw_cells(counts, *arrays, np.random.default_rng(seed), log=log, cells=cells)


def assert_uniform(values):
    assert stats.kstest(values, "uniform").pvalue > 1e-4


def beta_cdf(log_x, a, b):
    """The CDF from log x; below 1e-280, by the first term of its series."""
    series = np.exp(a * np.minimum(log_x, -644) - np.log(a) - special.betaln(a, b))
    return np.where(log_x < -644, series, special.betainc(a, b, np.exp(log_x)))


def sparse_table(width):
    return np.random.default_rng(width).poisson(0.7, width) + (np.arange(width) == 3)


@pytest.mark.parametrize("a", [1e-12, 1e-4, 0.03, 0.5, 0.999, 1, 1.01, 2.5, 40, 1e6])
def test_a_cell_is_beta(a):
    draws = draw([0, 3], 200_000, a, log=True)
    assert np.isfinite(draws).all()
    assert_uniform(beta_cdf(draws[:, 0], a, 3 + a))


@pytest.mark.parametrize("a", [1e10, 1e15, 1e22])
def test_huge_shapes_give_normal_cells_out_to_the_tails(a):
    scores = (draw([0, 0], 500_000, a)[:, 0] - 0.5) * math.sqrt(8 * a)
    assert_uniform(special.ndtr(scores))
    assert stats.binomtest(int((abs(scores) > 3.5).sum()), scores.size, 4.653e-4).pvalue > 1e-4


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize(("shift", "spread"), [(0.4, None), (-0.7, 3.0)])
def test_the_joint_law_by_stick_breaking(width, shift, spread):
    table = sparse_table(width)
    seen, empty = table > 0, np.sum(table == 0)
    unseen = 0.4 * empty
    draws = draw(table, 210_003 // width, shift, unseen=unseen, spread=spread, log=True)
    total = special.logsumexp(draws[:, ~seen], axis=1, keepdims=True)
    pieces = [
        (np.hstack([total, draws[:, seen]]), np.append(unseen, table[seen] + shift)),
        (draws[:, ~seen], np.full(empty, (spread or unseen) / empty)),
    ]
    for logs, shapes in pieces:
        shares = (logs - np.logaddexp.accumulate(logs[:, ::-1], axis=1)[:, ::-1])[:, :-1]
        a, b = shapes[:-1], np.cumsum(shapes[::-1])[::-1][1:]
        ranks = beta_cdf(shares, a, b)[:, b > 0.3]  # later shares round to 1
        assert_uniform(ranks.ravel())
        assert_uniform(ranks[:, 0])
        assert_uniform(np.diff(ranks, axis=0).ravel() % 1)  # independent down a column
        assert_uniform(np.diff(ranks.ravel()) % 1)  # and along a row


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("a", [1e-320, 1e-12, 1e-4, 2.0, 1e290])
@pytest.mark.parametrize("spread", [None, 1e-9])
@pytest.mark.parametrize("scale", [0, 1, 10**10])
def test_rows_sum_to_one_and_match_their_logs(width, a, spread, scale):
    table, size = scale * sparse_table(width), 1 + 9000 // width
    draws, logs = (draw(table, size, a, spread=spread, log=log) for log in (False, True))
    assert draws.shape == (size, width)
    assert np.isfinite(logs).all()
    assert logs.max() <= 0
    np.testing.assert_allclose(draws.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_allclose(np.exp(logs), draws, rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("width", WIDTHS)
def test_each_draw_takes_its_own_component(width):
    table, size = sparse_table(width), 3 + 70_000 // width
    counts, turn = op.Counts(table), np.arange(size) % 3 + 1.0
    shift, unseen = 1e14 * turn / counts.seen, 1e14 * (4 - turn)
    for spread in (unseen, 2 * unseen):
        rng = np.random.default_rng(0)
        draws = draw_cells(counts, shift, unseen, spread, rng, log=False, cells="all")
        np.testing.assert_allclose(draws[:, table > 0].sum(axis=1), turn / 4, rtol=1e-5)


def test_with_tiny_shapes_each_cell_wins_equally_often():
    wins = np.bincount(draw([0, 0, 0, 0], 40_000, 1e-12).argmax(axis=1))
    assert stats.chisquare(wins).pvalue > 1e-4


@pytest.mark.parametrize("m", [4, 10**200, math.inf])
def test_seen_cells_then_the_unseen_total(m):
    draws = draw([5, 0, 2], 20_000, -0.25, unseen=1.5, m=m, cells="seen")
    for column, shape in zip(draws.T, [4.75, 1.75, 1.5], strict=True):
        assert_uniform(special.betainc(shape, 8 - shape, column))


@pytest.mark.parametrize("width", WIDTHS)
def test_with_no_empty_cell_the_unseen_total_is_zero(width):
    for log, zero in ((False, 0), (True, -np.inf)):
        draws = draw(np.ones(width), 3, 0.5, log=log, cells="seen")
        assert (draws[:, -1] == zero).all()
        assert np.isfinite(draws[:, :-1]).all()


def test_no_draws():
    assert draw([1, 0, 2], 0, 1.0).shape == (0, 3)


@pytest.mark.parametrize("width", WIDTHS)
def test_draws_depend_on_the_seed_and_not_on_the_threads(width):
    before, results = op.get_num_threads(), []
    try:
        for threads, seed in ((1, 0), (3, 0), (3, 1)):
            op.set_num_threads(threads)
            results.append(draw(sparse_table(width), 300_000 // width, 0.5, seed=seed))
    finally:
        op.set_num_threads(before)
    np.testing.assert_array_equal(results[0], results[1])
    assert np.unique(results[1:]).size == 2 * results[0].size


@pytest.mark.parametrize("isa", runtime.supported_instruction_sets())
def test_instruction_sets_agree_up_to_rounding(isa):
    script = """if True:
        import numpy as np
        from overallprior._core.draws import dirichlet
        a = np.full(11, 0.3)
        result = np.concatenate([
            dirichlet(np.arange(m) % 3.0, a, a[:split], a, [1, 2, 3, 4], False, split > 0)
            for m in (5, 301, 33_003) for split in (0, 11)
        ], axis=None)[::7]
    """
    here = {}
    exec(script, here)
    there = subprocess.check_output(
        [sys.executable, "-c", script + "\nimport sys; sys.stdout.buffer.write(result.tobytes())"],
        env={**os.environ, "OVERALLPRIOR_SIMD": isa},
    )
    np.testing.assert_allclose(np.frombuffer(there), here["result"], rtol=1e-9)


@pytest.mark.parametrize(
    ("m", "cells", "message"),
    [(10**12, "all", "GB"), (10**300, "all", "GB"), (math.inf, "all", "seen"), (9, "x", "'x'")],
)
def test_impossible_requests_are_refused(m, cells, message):
    with pytest.raises(ValueError, match=message):
        draw([1, 2], 1, 0.0, unseen=1.0, m=m, cells=cells)


def test_ctrl_c_stops_a_long_draw():
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        draw([1, 2], 1, 1e-3, m=300_000_000, log=True)
    assert time.process_time() - start < 0.8
