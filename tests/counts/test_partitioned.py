"""Dask input, reduced on two worker processes."""

import math

import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from overallprior import Counts

pytestmark = pytest.mark.usefixtures("dask_client")
VALUES = np.random.default_rng(0).zipf(1.5, 6000) % 1000
FRAME = pd.DataFrame({"word": [f"w{x}" for x in VALUES], "tag": VALUES[::-1] % 3, "n": VALUES % 5})


def agree(lazy, eager):
    return (lazy.m, lazy.frequencies, lazy.has_keys) == (eager.m, eager.frequencies, False)


def test_an_array():
    table = (VALUES - 1).clip(0).reshape(60, 100)
    assert agree(Counts(da.from_array(table, (13, 30))), Counts(table))
    table[20, 35] = -1
    with pytest.raises(ValueError, match=r"-1 at index \(7, 5\).*starts at index \(13, 30\)"):
        Counts(da.from_array(table, (13, 30)))


@pytest.mark.parametrize(
    ("columns", "weights"), [("word", None), (["word", "tag"], None), (["word", "n"], "n")]
)
def test_labels_that_span_partitions(columns, weights):
    lazy = Counts.from_observations(dd.from_pandas(FRAME, 5)[columns], math.inf, weights)
    assert agree(lazy, Counts.from_observations(FRAME[columns], math.inf, weights))


def test_other_collections():
    eager = Counts.from_observations(VALUES, 5000)
    assert agree(Counts.from_observations(da.from_array(VALUES, 2000), 5000), eager)
    assert agree(Counts.from_observations(db.from_sequence(VALUES.tolist(), 2000), 5000), eager)
    series = FRAME.set_index("word")["n"]
    assert agree(Counts(dd.from_pandas(series, 3, sort=False), 5000), Counts(series, 5000))


def test_m_and_missing_values():
    series = pd.Series(pd.Categorical(list("abab"), list("abc")))
    assert agree(Counts.from_observations(dd.from_pandas(series, 2)), Counts([2, 2, 0]))
    for values in (
        ["a", None, "a", None, "b"],
        [1.0, None, 1.0, None, 2.0],
        [1.0, 2.0, None, 1.0, None],
    ):
        gappy = dd.from_pandas(pd.Series(values), 2)
        with pytest.raises(ValueError, match="missing"):
            Counts.from_observations(gappy, 9)
        assert Counts.from_observations(gappy, 9, missing="?").frequencies == {1: 1, 2: 2}
    mixed = dd.from_pandas(pd.Series([1.0, 2.0, 3.0, 1.0, 2.0, None]), 2)
    assert Counts.from_observations(mixed, 9, missing=3.0).frequencies == {2: 3}
    with pytest.raises(ValueError, match="m is needed"):
        Counts.from_observations(dd.from_pandas(FRAME, 2)["word"])


def test_listed_records_cross_their_levels():
    frame = pd.DataFrame({"x": ["a", "b", None, "a"], "y": [1, 2, 2, 1]})
    lazy = Counts.from_observations(dd.from_pandas(frame, 2), "listed", missing="?")
    assert agree(lazy, Counts.from_observations(frame, "listed", missing="?"))


def test_row_numbers_of_different_parts_are_not_one_cell():
    lazy = dd.from_pandas(pd.Series([1, 2, 3, 4]), 2).reset_index(drop=True)
    for series in (lazy, lazy.compute()):
        with pytest.raises(ValueError, match="the index repeats"):
            Counts(series, 9)
        assert Counts(series.rename_axis("cell"), 9).frequencies == {4: 1, 6: 1}
