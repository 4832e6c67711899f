"""Every family against values computed to 40 digits, or on two independent grids."""

import pytest

from overallprior import boundary
from support import truth

CASES = truth("boundary")["cases"]


def build(case):
    arguments = {name: value for name, value in case["input"].items() if name != "y"}
    return getattr(boundary, case["family"])(**arguments)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_true_values(case):
    family = build(case)
    assert boundary.check(family, 1e-3).verdict == case["verdict"]
    for tol, g_max in (case.get("g_max") or {}).items():
        assert boundary.check(family, 0, tol=float(tol)).g_max == pytest.approx(g_max, rel=1e-9)
    if tiny := case.get("kl_at_g_1e-9"):
        expected = (tiny["kl_g0"], tiny["kl_0g"])
        assert family.divergences(1e-9) == pytest.approx(expected, rel=1e-9, abs=0)
    rows = case.get("rows", [])
    table = boundary.criteria(family, [row["g"] for row in rows]) if "split" in case else None
    for i, row in enumerate(rows):
        g, y = row["g"], case["input"].get("y")
        expected = (float(row["kl_g0"]), float(row["kl_0g"]))
        assert family.divergences(g) == pytest.approx(expected, rel=1e-9, abs=0), g
        for name in row.keys() - {"g", "kl_g0", "kl_0g"}:
            if name == "mlc1_at_split":
                found = family.mlc1(g, case["split"])
            elif name.startswith("log_p"):
                found = family.log_predictive(g, y, name[-1])
            elif name == "eq20":
                found = table.mlc[i] - table.mlc[0]
            else:
                found = getattr(table, name)[i]
            assert found == pytest.approx(float(row[name]), rel=1e-9, abs=1e-13), (g, name)


@pytest.mark.parametrize(
    "row", [r for r in truth("boundary")["point_mass"]["rows"] if r["data_of"] != "normal_B"]
)
def test_point_mass(row):
    for case in CASES:
        if case["id"] == row["data_of"]:
            found = boundary.criteria(build(case), 1).point_mass
            assert found["mlc"] == found["dic"] == pytest.approx(row["mlc"], rel=1e-12)
