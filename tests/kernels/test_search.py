"""A quick slice of bench/search_errors.py."""

import pytest

pytest.importorskip("flint")

import search_errors


@pytest.mark.parametrize("name", search_errors.REGIONS)
def test_each_region_is_within_its_bound(name):
    assert [found for found in search_errors.search(name, 250, seed=1) if not found.ok] == []
