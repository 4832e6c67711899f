"""Objects in memory that could be taken for something else."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import overallprior as op

BIRDS = pd.DataFrame({"site": list("xxyz"), "bird": list("uvuu")})


def cells(counts):
    return counts.to_series().to_dict()


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", ["count", "len", "size", "n"])
def test_numbers_beside_a_tally_are_labels(form, name):
    frame = form({"year": [2019, 2020], "plot": [5, 6], name: [1, 2]})
    assert cells(op.Counts(frame, 9)) == {(2019, 5): 1, (2020, 6): 2}


def test_a_sorted_tally_is_a_tally_and_a_crosstab_is_not():
    frame = pd.DataFrame({"id": [11, 22, 33], "count": [5, 6, 1]})
    assert cells(op.Counts(frame.sort_values("count"), 9)) == {11: 5, 22: 6, 33: 1}
    assert op.Counts(frame.rename_axis("document")).n == 78


def test_pairs_of_label_and_count():
    letters = Counter("abca")
    for pairs in (letters.items(), letters.most_common()):
        assert op.Counts(pairs, 9) == op.Counts(letters, 9)
    assert op.Counts([(1, 2), (3, 4)]).shape == (2, 2)


@pytest.mark.parametrize("read", [op.Counts, op.fit_rows])
@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda table: table.astype(pd.SparseDtype(int, 0)),
        lambda table: table.astype("Int64"),
        lambda table: pl.from_pandas(table.reset_index()),
    ],
)
def test_totals_of_a_frame_are_refused(read, form):
    table = pd.crosstab(BIRDS.site, BIRDS.bird, margins=True)
    with pytest.raises(ValueError, match="last row, 'All', is the total"):
        read(form(table))
    with pytest.raises(ValueError, match="last column, 'All', is the total"):
        read(form(table.iloc[:-1]))
    read(form(table + 1))


def test_the_total_of_a_series_is_refused():
    series = pd.Series({"a": 2, "b": 1, "Total": 3}, name="count")
    for data in (series, series.reset_index(), pl.from_pandas(series.reset_index())):
        with pytest.raises(ValueError, match="'Total', is the total"):
            op.Counts(data, 9)


@pytest.mark.parametrize(
    "data",
    [
        [2**53 + 1, 0.0],
        [float(2**53 + 1), 0],
        np.array([2**53 + 1] + [0] * 100, np.float32),
        {"a": 2**53 + 1, "b": 0.0},
        pd.DataFrame({"a": [2**53 + 1], "b": [0.0]}),
    ],
)
def test_a_count_is_not_rounded_down_to_the_limit(data):
    with pytest.raises(ValueError, match=r"above 2\*\*53"):
        op.Counts(data, 1000)


def test_an_array_is_not_matched_to_shuffled_numbers():
    with pytest.raises(ValueError, match="their order or their values"):
        op.fit({1: 3, 0: 20}, m=2).log_predictive([1, 0])
    expected = op.fit([20, 3]).log_predictive([1, 0])
    for labelled in ({0: 20, 1: 3}, {2020: 20, 2019: 3}, {"b": 20, "a": 3}):
        assert op.fit(labelled, m=2).log_predictive([1, 0]) == expected


@pytest.mark.parametrize(
    "records",
    [[("a", None), ("a", "b")], pl.Series([{"x": "a", "y": None}, {"x": "a", "y": "b"}])],
)
def test_a_missing_part_of_a_record(records):
    with pytest.raises(ValueError, match="is missing"):
        op.Counts.from_observations(records, 9)
    counts = op.Counts.from_observations(records, 9, missing="?")
    assert cells(counts) == {("a", "?"): 1, ("a", "b"): 1}


def test_long_integers_beside_a_null_stay_apart():
    assert op.Counts.from_observations(pa.array([2**60 + 1, 2**60, None]), 9, missing=-1).seen == 3
