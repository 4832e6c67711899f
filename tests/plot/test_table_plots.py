"""The pictures of a table's fit show the posterior's own numbers."""

import io
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import overallprior as op

COUNTS = op.Counts.from_frequencies({1: 30, 2: 9, 3: 4, 10: 1}, m=500)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_strength_is_the_density_of_the_logarithm(ax):
    post = op.fit(COUNTS, prior="hierarchical")
    assert op.plot.strength(post, ax) is ax
    x, y = ax.lines[1].get_data()
    assert np.trapezoid(y * np.log(x), np.log(x)) / np.trapezoid(y, np.log(x)) == pytest.approx(
        np.log(post.strength.ppf((np.arange(2000) + 0.5) / 2000)).mean(), abs=5e-3
    )


def test_ranks_step_through_the_counts(ax):
    post = op.fit(COUNTS)
    band, mean, _ = op.plot.ranks(post, ax, confidence=0.5).patches
    law = post.given_count([10, 3, 2, 1, 0])
    assert mean.get_data().edges.tolist() == [1, 2, 6, 15, 45, 501]
    assert mean.get_data().values == pytest.approx(law.mean())
    assert band.get_data().baseline[:4] == pytest.approx(law.interval(0.5)[0][:4])


def test_frequencies_show_the_check(ax):
    post = op.fit(COUNTS)
    op.plot.frequencies(post, ax)
    assert [bar.get_height() for bar in ax.patches][:3] == [30, 9, 4]
    assert ax.lines[0].get_ydata() == pytest.approx(post.check().predicted)


def test_reference_distance_marks_its_minimum(ax):
    curve, mark = op.plot.reference_distance(10, 100, ax).lines
    assert mark.get_xdata()[0] == pytest.approx(0.083, abs=5e-4)
    assert mark.get_ydata()[0] <= curve.get_ydata().min()
    with pytest.raises(ValueError, match="m must"):
        op.plot.reference_distance(math.inf, 100, ax)


@pytest.mark.parametrize(
    ("frequencies", "m", "prior"),
    [
        ({}, math.inf, "auto"),
        ({}, 5, "auto"),
        ({1: 1}, 1e300, "auto"),
        ({7: 2}, 2, "perks"),
        ({1: 10**12}, math.inf, "heavy-tailed"),
        (dict.fromkeys(range(1, 5000), 1), 10**18, "hierarchical"),
    ],
)
def test_extreme_tables_draw_without_a_warning(frequencies, m, prior):
    post = op.fit(op.Counts.from_frequencies(frequencies, m), prior=prior)
    figure = op.plot.overview(post, figure=Figure())
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    assert all(np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all() for ax in figure.axes)


def test_the_example_draws_the_papers_figures():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "paper_figures.py"))
    assert [len(ax.lines) for ax in example["reference_distances"]().axes] == [10] * 4
    exact, approximate, *_ = example["reference_priors"]().axes[0].lines
    assert exact.get_ydata() == pytest.approx(approximate.get_ydata(), rel=0.3)


def test_ranks_keeps_the_raw_shares_in_view():
    post = op.fit(op.Counts.from_frequencies({1: 1000}, m=10**15), prior="hierarchical")
    assert op.plot.ranks(post).get_ylim()[1] > 1 / 1000
