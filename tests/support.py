"""Helpers shared by the tests."""

import functools
import json
import os
from pathlib import Path

import pytest


@functools.cache
def truth(name):
    """The high-precision values in truth/NAME.json."""
    return json.loads((Path(__file__).parent / "truth" / f"{name}.json").read_text("utf-8"))


def real_table(name):
    """The path of a public data set in the folder OVERALLPRIOR_DATA; skips the test if absent."""
    folder = os.environ.get("OVERALLPRIOR_DATA")
    if not folder or not (Path(folder) / name).exists():
        pytest.skip(f"{name} is not in OVERALLPRIOR_DATA")
    return Path(folder) / name
