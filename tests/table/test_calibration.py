"""A seeded slice of bench/calibration, and simulation-based calibration of the paper's prior."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import overallprior as op
from calibration import model, peers, populations, study


def log_quantities(logs, counts):
    """Rising functions of the first cell, the unseen mass and the entropy, row by row."""
    unseen = logsumexp(logs[:, counts == 0], axis=1) if not counts.all() else 0 * logs[:, 0]
    # The largest cell's log rounds to 0 when a is small, so it is found from the others.
    others = np.sort(logs, axis=1)[:, :-1]
    rest = logsumexp(others, axis=1)
    tame = np.exp(np.maximum(rest, -40))
    largest = rest + np.log(-(1 - tame) * np.log1p(-tame) / tame)
    entropy = np.logaddexp(largest, logsumexp(others + np.log(-others), axis=1))
    first = np.where(logs[:, 0] > -1e-9, -rest, logs[:, 0])
    return np.column_stack([first, unseen, entropy])


@pytest.mark.parametrize(("m", "n"), [(5, 30), (200, 40)])
def test_posterior_ranks_are_uniform(m, n):
    rng, draws, ranks = np.random.default_rng(0), 39, []
    for a, logs, counts in model.dirichlet_tables(m, n, 400, rng):
        post = op.fit(counts, prior="hierarchical")
        values = log_quantities(np.vstack([logs, post.sample(draws, rng, log=True)]), counts)
        below, tied = (values[1:] < values[0]).sum(axis=0), (values[1:] == values[0]).sum(axis=0)
        spread = (below + (tied + 1) * rng.random(3)) / (draws + 1)
        ranks.append([post.concentration.cdf(a), *spread])
    for name, column in zip(("a", "cell", "unseen", "entropy"), np.transpose(ranks), strict=True):
        assert stats.kstest(column, "uniform").pvalue > 1e-3, name


@pytest.mark.parametrize("shape", [(300, 200), (10, 20)])  # the second often fills one cell
def test_intervals_hold_on_tables_from_the_model(shape):
    means = model.run([shape], 400, np.random.default_rng(0)).mean()
    for name in ("unseen", "top", "entropy"):
        assert 0.92 <= means[f"{name} coverage"] <= 0.98, name


def test_intervals_hold_on_text_and_simulated_laws():
    chosen = populations.standard_library()[:2] + populations.simulated()
    scores = study.run(chosen, 3, np.random.default_rng(0), priors=("auto", "hierarchical"))
    means = scores.groupby("method").mean(numeric_only=True)
    auto = means.loc["auto"]
    assert auto["top coverage"] >= 0.90
    assert auto["entropy coverage"] >= 0.80
    assert auto["entropy score"] <= means.loc["hierarchical", "entropy score"] / 2
    assert auto["entropy width/log m"] <= 0.4
    # At the largest size the model itself misfits, as docs/calibration.md reports.
    sparse = scores[scores["size"] != "S"].groupby("method").mean(numeric_only=True)
    assert sparse.loc["auto", "unseen coverage"] >= 0.87
    assert sparse.loc["auto", "log loss"] <= sparse.loc["Good-Turing", "log loss"] + 0.001


@pytest.mark.parametrize("m", [40, 10**6, math.inf])
def test_the_entropy_law_has_its_stated_moments(m):
    law = op.fit([1, 1, 1, 1, 2, 6], m).entropy()
    mean, variance = law.mean(), law.var()
    if m == math.inf:
        matched = stats.gamma(mean**2 / variance, scale=variance / mean)
    else:
        total = mean * (math.log(m) - mean) / variance - 1
        share = mean / math.log(m)
        matched = stats.beta(total * share, total * (1 - share), scale=math.log(m))
    assert law.interval(0.95) == pytest.approx(matched.interval(0.95), rel=1e-9)
    assert law.cdf(mean) == pytest.approx(matched.cdf(mean), rel=1e-9)
    assert law.interval(1) == (0, math.log(m))


def test_the_peers_approach_the_truth_on_a_large_sample():
    probabilities = np.random.default_rng(0).dirichlet(np.full(3000, 0.5))
    sample = study.Sample.draw(probabilities, 20_000, 3000, np.random.default_rng(1))
    x, cells = np.unique(sample.counts, return_counts=True)
    seen, unseen = peers.simple_good_turing(x, cells, 3000)
    assert cells @ seen + unseen == pytest.approx(1)
    assert unseen == pytest.approx(sample.unseen_mass, rel=0.25)
    assert peers.chao_shen(x, cells) == pytest.approx(sample.entropy, abs=0.05)
    mean, std = peers.nsb(x, cells, 3000)
    assert abs(mean - sample.entropy) < 3 * std < 0.03


def test_the_command_scores_a_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("word,count\n" + "".join(f"w{rank},{900 // rank}\n" for rank in range(1, 300)))
    command = [sys.executable, Path(study.__file__).parent, path, "--cells=1000", "--repeats=1"]
    assert "| table.csv |" in subprocess.check_output(command, text=True)
