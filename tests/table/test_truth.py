"""The fit against values computed in ball arithmetic."""

import math
import os
import subprocess
import sys

import pytest
from pytest import approx

import overallprior as op
from overallprior._core.runtime import supported_instruction_sets
from support import truth


@pytest.mark.parametrize("case", truth("multinomial")["posterior"], ids=lambda case: str(case["m"]))
def test_posterior_summaries(case):
    m = math.inf if case["m"] == "inf" else case["m"]
    counts = op.Counts.from_frequencies(dict(case["frequencies"]), m=m)
    post = op.fit(counts, prior=case["prior"])

    def close(value):
        return approx(value, rel=1e-8, abs=1e-300)

    assert post.strength.mode() == close(case["strength_mode"])
    assert post.strength.ppf([0.025, 0.5, 0.975]) == close(case["strength_quantiles"])
    assert post.unseen_mass.mean() == close(case["unseen_mass_mean"])
    assert post.entropy().mean() == close(case["entropy_mean"])
    for cell in case["cells"]:
        law = post.given_count(cell["count"])
        assert law.mean() == close(cell["mean"])
        assert law.std() == close(cell["std"])
        assert list(law.interval(0.95)) == close(cell["interval"])


@pytest.mark.parametrize("name", supported_instruction_sets()[:-1])
def test_the_lower_instruction_sets_agree(name):
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "posterior_summaries"]
    environment = {**os.environ, "OVERALLPRIOR_SIMD": name}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
