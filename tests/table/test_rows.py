"""One fit for each row of a matrix."""

import math
import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import io, sparse, special

import overallprior as op
from support import real_table


@pytest.fixture(scope="module")
def matrix():
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, 2001) ** 1.3
    rows = [rng.multinomial(n, zipf / zipf.sum()) for n in (0, 1, 2, 1, 40, 3000)]
    rows += [rng.multinomial(n, rng.dirichlet(np.full(2000, 0.02))) for n in (0, 30, 500)]
    return np.array([*rows, np.full(2000, 3)])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("prior", ["auto", "heavy-tailed", "reference-distance", 0.1])
def test_each_row_is_its_own_fit(matrix, prior, form):
    rows = op.fit_rows(form(matrix), prior)
    frame, (seen, empty) = rows.to_frame(), rows.probabilities()
    for i, counts in enumerate(matrix):
        alone = op.fit(counts, prior=prior)
        assert rows[i].entropy().mean() == alone.entropy().mean()
        assert tuple(frame.iloc[i][["n", "seen", "prior"]]) == (
            counts.sum(),
            np.count_nonzero(counts),
            alone.prior,
        )
        assert frame["unseen_mass"][i] == approx(alone.unseen_mass.mean(), rel=1e-12)
        assert frame["entropy"][i] == approx(alone.entropy().mean(), rel=1e-12)
        dense = np.where(counts > 0, seen[[i]].toarray()[0], empty[i])
        assert dense == approx(alone.given_count(counts).mean(), rel=1e-12)


def test_auto_chooses_for_each_row(matrix):
    assert set(op.fit_rows(matrix).to_frame()["prior"]) == {"hierarchical", "heavy-tailed"}


def test_intervals_on_request(matrix):
    rows = op.fit_rows(matrix)
    frame = rows.to_frame(intervals=True, confidence=0.8)
    for i, post in enumerate(rows):
        expected = (*post.unseen_mass.interval(0.8), *post.entropy().interval(0.8))
        assert tuple(frame.iloc[i, -4:]) == approx(expected)


def test_a_shared_concentration_pools_the_rows(matrix):
    rows = op.fit_rows(matrix[6:9], "hierarchical", shared=True)
    a = np.geomspace(2e-3, 0.3, 2001)
    information = sum(op.fisher_information(a, 2000, n) for n in (30, 500))
    log_likelihood = sum(op.log_marginal_likelihood(a, row) for row in matrix[6:9])
    weights = special.softmax(log_likelihood + 0.5 * np.log(information) + np.log(a))
    expected = weights @ (a / (30 + 2000 * a)) * np.count_nonzero(matrix[7] == 0)
    assert rows.to_frame()["unseen_mass"][1] == approx(expected, rel=1e-9)
    assert rows[1].unseen_mass.mean() == approx(expected, rel=1e-9)
    assert rows[0].strength.median() == rows[2].strength.median()


@pytest.mark.parametrize("prior", ["auto", "heavy-tailed", "max-likelihood", "perks"])
def test_sharing_among_one_row_changes_nothing(matrix, prior):
    shared, separate = (op.fit_rows(matrix[5:6], prior, shared=flag) for flag in (True, False))
    pd.testing.assert_frame_equal(shared.to_frame(), separate.to_frame(), rtol=1e-12)


def test_a_row_that_a_prior_cannot_answer_is_named():
    with pytest.raises(ValueError, match="row 1: with fewer than two"):
        op.fit_rows([[5, 1, 0], [4, 0, 0]], "posterior-mode")


def test_labels_survive_and_are_escaped():
    rows = op.fit_rows(pd.DataFrame([[4, 0], [1, 2]], ["<i>", "b"], ["x", "y"]), m=math.inf)
    assert list(rows.to_frame().index) == ["<i>", "b"]
    assert rows["b"].cell("y").mean() == rows[-1].given_count(2).mean()
    assert "&lt;i&gt;" in rows._repr_html_()
    assert pickle.loads(pickle.dumps(rows))["b"].to_dict() == rows[1].to_dict()


def test_a_matrix_with_no_rows():
    assert len(op.fit_rows(np.zeros((0, 5)), shared=True).to_frame()) == 0


def test_a_changed_matrix_is_noticed(matrix):
    copy = matrix.copy()
    rows = op.fit_rows(copy)
    copy[4] *= 2
    with pytest.raises(ValueError, match="changed"):
        rows[4]
    with pytest.raises(ValueError, match="changed"):
        rows.probabilities()


def test_results_do_not_depend_on_the_thread_count():
    matrix = np.random.default_rng(1).poisson(0.7, (300, 200))
    frames, before = [], op.get_num_threads()
    for threads in (1, 5, before):
        op.set_num_threads(threads)
        frames.append(op.fit_rows(matrix).to_frame())
    pd.testing.assert_frame_equal(frames[0], frames[1], check_exact=True)


def test_the_matrix_is_not_copied():
    data = np.random.default_rng(2).integers(1, 9, 4_000_000, dtype=np.int32)
    indices = np.tile(np.arange(1000, dtype=np.int32), 4000)
    matrix = sparse.csr_array((data, indices, np.arange(4001, dtype=np.int32) * 1000), (4000, 9000))
    tracemalloc.start()
    op.fit_rows(matrix, "hierarchical")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (data.nbytes + indices.nbytes) / 4


def test_a_long_run_stops_on_ctrl_c():
    singletons = sparse.csr_array(np.tri(1500, dtype=np.int8)[100:])
    matrix = sparse.vstack([singletons] * 20)
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        op.fit_rows(matrix, m=10**9)
    timer.join()


def test_droplets_that_are_empty_or_hold_one_count():
    genes_by_droplets = io.mmread(real_table("mouse_nuclei_10x/matrix.mtx.gz"), spmatrix=False)
    frame = op.fit_rows(genes_by_droplets.T).to_frame()
    assert (frame["n"] < 2).mean() == approx(0.4, abs=0.03)
    assert frame["entropy"].between(0, math.log(501)).all()


@pytest.mark.parametrize("shared", [False, True])
def test_a_dask_array_gives_the_in_memory_result(matrix, shared, dask_client):
    import dask.array as da

    lazy = op.fit_rows(da.from_array(matrix, chunks=(3, 2000)), shared=shared)
    eager = op.fit_rows(matrix, shared=shared)
    pd.testing.assert_frame_equal(lazy.to_frame(), eager.to_frame(), check_exact=True)
    assert lazy[5].to_dict() == eager[5].to_dict()
    assert (lazy.probabilities().seen != eager.probabilities().seen).nnz == 0
    split = op.fit_rows(da.from_array(matrix, chunks=(4, 700)), shared=shared)
    pd.testing.assert_frame_equal(split.to_frame(), eager.to_frame(), check_exact=True)


@pytest.mark.parametrize("prior", ["hierarchical", "heavy-tailed"])
def test_rows_of_many_sizes_share_as_the_sum_of_their_likelihoods_says(prior):
    rng = np.random.default_rng(4)
    zipf = 1 / np.arange(1, 3001)
    matrix = np.array([rng.multinomial(n, zipf / zipf.sum()) for n in range(100, 700, 2)])
    post = op.fit_rows(matrix, prior, shared=True)[0]
    n, seen, gamma = matrix.sum(1), np.count_nonzero(matrix, axis=1), special.gammaln
    strength = np.geomspace(*post.strength.interval(1 - 1e-12), 41)[:, None]
    if prior == "hierarchical":
        a = strength / 3000
        log_density = sum(op.log_marginal_likelihood(a, row) for row in matrix)
        log_density += 0.5 * np.log(op.fisher_information(a, 3000, n).sum(1, keepdims=True))
    else:
        d, w = np.linspace(*post.discount.interval(1 - 1e-12), 41), strength
        x, cells = np.unique(matrix[matrix > 0], return_counts=True)
        log_density = cells @ (gamma(x[:, None] - d) - gamma(1 - d))
        log_density = log_density - 0.5 * np.log(w * (w + n.mean()) ** 3)
        for size, k in zip(n, seen, strict=True):
            log_density += (k - 1) * np.log(d) + gamma(w / d + k - 1) - gamma(w / d)
            log_density -= gamma(w - d + size) - gamma(w - d + 1)
    weights = special.softmax(log_density + np.log(strength))
    density = weights.sum(1) / (strength[:, 0] * math.log(strength[1, 0] / strength[0, 0]))
    assert post.strength.pdf(strength[15:25, 0]) == approx(density[15:25], rel=1e-6)
