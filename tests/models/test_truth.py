"""Every model against high-precision values."""

import math
import re

import numpy as np
import pytest
from scipy import stats

import overallprior as op
from overallprior.distributions import EXP, Affine, Transformed
from support import truth

PRIORS = {
    "1/sigma^2 (Jeffreys)": "jeffreys",
    "(reference for phi)": "reference",
    "geometric mean of the three": "geometric-mean",
    "reference for |mu|": "reference",
    "flat (": "flat",
    "(right Haar)": "right-haar",
    "(arithmetic mean)": "arithmetic-mean",
}
NAMES = {"theta1*theta2": "product", "1/psi": "mean", "|mu|^2": "squared_norm", "B": "shrinkage"}
CASES = [case for case in truth("models")["cases"] if case["model"] != "normal_cv_distance"]


def fit(case):
    model, data = case["model"], case["data"]
    prior = next((name for words, name in PRIORS.items() if words in case["prior"]), "overall")
    if model.startswith("location_scale"):
        return op.models.location_scale(data["x"], getattr(stats, model.split("_")[-1]))
    if model == "hypergeometric":
        return op.models.hypergeometric(data["counts"], data["N"])
    return getattr(op.models, model)(*data.values(), prior=prior)


def law_of(result, name):
    name = NAMES.get(name, name)
    if name in result:
        return result[name]
    vector, place = re.fullmatch(r"(\D+)(\d+)", name).groups()
    return result["totals" if vector == "R" else vector][int(place) - 1]


def answer(result, quantity):
    if match := re.fullmatch(r"P\((\w+)=(\d+)\)", quantity):
        return law_of(result, match[1]).pmf(int(match[2]))
    if quantity == "1/mu mean":
        reciprocal = Affine(0, -1).then(EXP)
        return Transformed(result["log_mu"], reciprocal).mean()
    name, summary = quantity.split()
    law = law_of(result, name)
    return law.mean() if summary == "mean" else law.ppf(float(summary[1:]))


@pytest.mark.parametrize(
    "case", [case for case in CASES if "KL" not in case["prior"]], ids=lambda case: case["model"]
)
def test_true_values(case):
    result = fit(case)
    for entry in case["values"]:
        expected = {"infinite": math.inf, "undefined": math.nan}.get(entry["value"], entry["value"])
        digits = 14 if entry["digits_confirmed"] == "exact" else entry["digits_confirmed"]
        tolerance = max(1e-9, 10.0 ** (1 - digits))
        assert answer(result, entry["quantity"]) == pytest.approx(
            expected, rel=tolerance, abs=0, nan_ok=True
        ), entry["quantity"]


@pytest.mark.parametrize("case", [case for case in CASES if "KL" in case["prior"]])
def test_divergences_between_the_posteriors_of_phi(case):
    reference = op.models.normal(case["data"]["x"], "reference")["phi"]
    u, weights = reference.nodes
    for prior, entry in zip(["overall", "jeffreys"], case["values"], strict=True):
        other = op.models.normal(case["data"]["x"], prior)["phi"]
        divergence = weights @ (reference.logpdf(np.sinh(u)) - other.logpdf(np.sinh(u)))
        assert divergence == pytest.approx(entry["value"], rel=1e-8)
