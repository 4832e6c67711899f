"""The two questions asked of a family: is its boundary prior safe, and what do criteria say."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from .._arguments import whole_number
from .._typing import FloatArray
from .family import Family, Verdict, method
from .inputs import NONNEGATIVE, POSITIVE, array, number

if TYPE_CHECKING:
    import pandas as pd

PATH = (1, 0.1, 1e-3, 1e-6)
FIELDS = ("mlc", "mlc1", "mlc2", "cvc", "pbf", "d_hat", "p_d", "q_d", "dic", "udic", "info")


@dataclass(frozen=True, eq=False)
class Check:
    """The result of `check`.

    Attributes
    ----------
    verdict, reason, proved
        The verdict, why, and False if it rests on quadrature.
    g, kl_g0, kl_0g, within_tol
        KL(posterior at g ‖ posterior at 0), the reverse, and whether both are at most `tol`.
        Scalars if g was one, else arrays.
    g_max, prior_at_g_max
        Where a divergence first reaches `tol`, and the prior there. None unless permissible;
        inf if neither does by g = 1e290, or 1e30 for a family that rests on quadrature.
    """

    verdict: Verdict
    reason: str
    proved: bool
    g: Any
    kl_g0: Any
    kl_0g: Any
    within_tol: Any
    tol: float
    g_max: float | None
    prior_at_g_max: str | None

    def __repr__(self) -> str:
        lines = [f"{self.verdict}{'' if self.proved else ' (numerical)'}: {self.reason}"]
        if self.g_max is not None:
            lines.append(f"g_max = {self.g_max:.3g} at tol = {self.tol:g}: {self.prior_at_g_max}")
        lines.append(f"{'g':>10}{'kl_g0':>11}{'kl_0g':>11}  within_tol")
        rows = zip(*np.atleast_1d(self.g, self.kl_g0, self.kl_0g, self.within_tol), strict=True)
        return "\n".join(lines + ["{:10.3g}{:11.3g}{:11.3g}  {}".format(*row) for row in rows])


def _require_family(family: Family) -> None:
    if isinstance(family, type) or not hasattr(family, "boundary"):
        raise TypeError(f"expected a family with its data, such as Normal(x), not {family!r:.60}")


def _first_crossing(divergence: Callable[[float], float], tol: float, largest: float) -> float:
    """Step down to well below `tol`, then up in short steps, guided by growth like g²."""
    log_excess = cache(lambda u: float(np.log(np.clip(divergence(math.exp(u)) / tol, 1e-99, 1e99))))
    low = -7.0
    while log_excess(low) > -2.5:
        low -= min(log_excess(low) / 2 + 2, 40)
        if low < -700:
            return 0.0
    high = low
    while log_excess(high) < 0:
        low, high = high, high + min(max(-log_excess(high) / 4, 0.7), 20)
        if high > math.log(largest):
            return math.inf
    if math.isnan(log_excess(high)):
        return math.nan
    return math.exp(brentq(log_excess, low, high, xtol=1e-13))


def check(family: Family, g: ArrayLike | None = None, *, tol: float = 0.01) -> Check:
    """Judge whether a vague prior, or its improper limit, is safe on these data.

    Parameters
    ----------
    family : Family
        The model, data and path of priors.
    g : float or sequence of floats, optional
        Where to measure the divergences. By default at 1, 0.1, 1e-3 and 1e-6.
    tol : float
        The largest divergence to accept. Within it no posterior probability differs from its
        value at the boundary by more than √(tol / 2).
    """
    _require_family(family)
    path = array("g", PATH if g is None else g, NONNEGATIVE, (0, 1))
    tol = number("tol", tol, POSITIVE)
    boundary = family.boundary()
    pairs = np.array([family.divergences(float(point)) for point in path.flat])
    columns = (path.ravel(), pairs[:, 0], pairs[:, 1], (pairs <= tol).all(axis=1))
    at, forward, backward, within = (c if path.ndim else c.item() for c in columns)
    g_max = prior = None
    if boundary.verdict == Verdict.PERMISSIBLE:
        largest = getattr(family, "largest_g", 1e290)
        g_max = _first_crossing(lambda g: float(np.max(family.divergences(g))), tol, largest)
        prior = method(family, "describe_prior")(g_max) if 0 < g_max < math.inf else None
    verdict = (boundary.verdict, boundary.reason, boundary.proved)
    return Check(*verdict, at, forward, backward, within, tol, g_max, prior)


@dataclass(frozen=True, eq=False)
class Criteria:
    """The result of `criteria`: for each field an array over g, or None if the family lacks it.

    Attributes
    ----------
    stable : tuple of str
        The criteria that are finite at g=0.
    point_mass : dict or None
        The row of a prior that is a point mass at the maximum of the likelihood.
    """

    g: FloatArray
    kl_g0: FloatArray
    kl_0g: FloatArray
    mlc: FloatArray | None
    mlc1: FloatArray
    mlc2: FloatArray | None
    cvc: FloatArray
    pbf: FloatArray
    d_hat: FloatArray | None
    p_d: FloatArray | None
    q_d: FloatArray | None
    dic: FloatArray | None
    udic: FloatArray | None
    info: FloatArray | None
    stable: tuple[str, ...]
    point_mass: dict[str, float] | None

    def to_frame(self) -> "pd.DataFrame":
        """A row for each g, and one for the point mass."""
        import pandas as pd

        columns = {name: getattr(self, name) for name in ("kl_g0", "kl_0g", *FIELDS)}
        known = {name: values for name, values in columns.items() if values is not None}
        frame = pd.DataFrame(known, pd.Index(self.g, dtype=object, name="g"))
        if self.point_mass is not None:
            frame.loc["point mass"] = pd.Series(self.point_mass)
        return frame

    def __repr__(self) -> str:
        table = self.to_frame().to_string(float_format="{:.6g}".format)
        return f"{table}\nfinite at g=0: {', '.join(self.stable) or 'none'}"


def _row(family: Family, g: float, split: int) -> dict[str, float | None]:
    row: dict[str, float | None] = dict.fromkeys(FIELDS)
    row["kl_g0"], row["kl_0g"] = family.divergences(g)
    for name, first in (("mlc", None), ("mlc2", split)):
        if (log_marginal := method(family, "log_marginal")(g, first)) is not None:
            row[name] = -2 * log_marginal
    row["mlc1"] = method(family, "mlc1")(g, split)
    row |= {name: method(family, name)(g) for name in ("cvc", "pbf", "info")}
    if (deviance := family.deviance(g)) is not None:
        d_hat, p_d, q_d = deviance
        row.update(d_hat=d_hat, p_d=p_d, q_d=q_d, dic=d_hat + 2 * p_d, udic=d_hat + p_d + q_d)
    return row


def criteria(family: Family, g: ArrayLike = (*PATH, 0), *, split: int = 1) -> Criteria:
    """Compute model criteria along the path of priors, and say which survive at its end.

    Parameters
    ----------
    family : Family
        The model, data and path of priors.
    g : float or sequence of floats
        Where to compute them. The row at 0 is NaN if there is no posterior there.
    split : int
        How many leading observations `mlc2` covers and `mlc1` conditions on.
    """
    _require_family(family)
    path = array("g", g, NONNEGATIVE, (0, 1)).ravel()
    split = whole_number(split, "split", 1, family.n)
    rows = {point: _row(family, point, split) for point in set(path.tolist()) - {0}}
    if family.boundary().proper:
        rows[0] = _row(family, 0.0, split)
    else:
        rows[0] = dict.fromkeys(("kl_g0", "kl_0g", *FIELDS), math.nan)
    columns: dict[str, Any] = {}
    for name in rows[0]:
        values = [rows[point][name] for point in path]
        columns[name] = None if None in values else np.array(values)
    stable = tuple(name for name in FIELDS if np.isfinite(np.array(rows[0][name], float)))
    point_mass = None
    if (greatest := method(family, "max_log_likelihood")()) is not None:
        point_mass = dict.fromkeys(("mlc", "pbf", "d_hat", "dic", "udic"), -2 * greatest)
        point_mass.update(kl_g0=math.inf, kl_0g=math.inf, p_d=0.0, q_d=0.0, info=0.0)
    return Criteria(path, **columns, stable=stable, point_mass=point_mass)
