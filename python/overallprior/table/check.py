"""A check of a fit against the table's own frequencies of frequencies."""

import html
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._core import posterior as _native
from .._typing import FloatArray, IntArray
from ..distributions import BetaMixture
from .hyperposterior import Hyperposterior
from .mixture import Components, Mixture

if TYPE_CHECKING:
    import pandas as pd

    from ..counts import Counts

# A class holds the counts from one edge up to, and without, the next.
_EDGES = np.array([1, 2, 3, 4, 5, 9, 17, 33, 65])
_FALSE_ALARMS = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """How many cells hold each small count, beside how many the fitted model expects.

    Attributes
    ----------
    classes
        The counts in each class: "1", "2", "3", "4", "5-8" and so on to "33-64".
    observed, predicted
        The cells in each class.
    p_values
        Two-sided and conservative, one for each class.
    unseen_mass, good_turing
        The posterior mean of the unseen mass; and the share of observations that are alone in
        their cell, which estimates it with no model and no use of m (NaN if there are none).
    """

    classes: tuple[str, ...]
    observed: IntArray
    predicted: FloatArray
    p_values: FloatArray
    unseen_mass: float
    good_turing: float

    @property
    def p_value(self) -> float:
        """The least p-value, times the number of classes."""
        return min(1.0, len(self.classes) * float(self.p_values.min()))

    @property
    def alarm(self) -> bool:
        """Whether the model misses the counts by more than it would in 2 % of its own tables."""
        return self.p_value < _FALSE_ALARMS

    @property
    def verdict(self) -> str:
        """One line, which names the worst class if there is an alarm."""
        if not self.alarm:
            return "no alarm: the model accounts for the small counts"
        worst = self.p_values.argmin()
        return (
            f"ALARM: {self.observed[worst]:,} cells hold the count {self.classes[worst]} where the "
            f"model expects {_cells(self.predicted[worst])}; intervals may be too narrow"
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each class, with the columns observed, predicted and p_value."""
        import pandas as pd

        columns = {"observed": self.observed, "predicted": self.predicted, "p_value": self.p_values}
        return pd.DataFrame(columns, index=pd.Index(self.classes, name="count"))

    def __repr__(self) -> str:
        rows = [("count", "observed", "predicted", "p-value")] + [
            (name, f"{observed:,}", _cells(predicted), f"{p_value:.2g}")
            for name, observed, predicted, p_value in zip(
                self.classes, self.observed, self.predicted, self.p_values, strict=True
            )
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        unseen = f"unseen mass {self.unseen_mass:.4g}, Good-Turing {self.good_turing:.4g}"
        return "\n".join([*table, unseen, self.verdict])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def check_fit(mixture: Mixture) -> Check:
    """Compare a table with what its fitted model predicts, at a cost independent of m and n."""
    counts, parts = mixture.counts, mixture.components
    starts = _EDGES[: max(1, np.searchsorted(_EDGES[:-1], counts.n, side="right"))]
    ends = np.minimum(_EDGES[1 : len(starts) + 1] - 1, max(counts.n, 1))
    frequencies = np.zeros(ends[-1], dtype=np.int64)
    small = np.searchsorted(counts.distinct, ends[-1], side="right")
    frequencies[counts.distinct[:small] - 1] = counts.multiplicities[:small]
    observed = np.add.reduceat(frequencies, starts - 1)

    model = _uncapped(mixture)
    expected = np.add.reduceat(_expected_frequencies(counts, model, ends[-1]), starts - 1)
    predicted = expected @ model.weight
    doubt = (expected - predicted[:, None]) ** 2 @ model.weight
    return Check(
        classes=tuple(f"{a}-{b}" if a < b else f"{a}" for a, b in zip(starts, ends, strict=True)),
        observed=observed,
        predicted=predicted,
        p_values=_two_sided(observed, predicted, doubt),
        unseen_mass=float(parts.weight @ _unseen_masses(counts, parts)),
        good_turing=int(frequencies[0]) / counts.n if counts.n else math.nan,
    )


def _unseen_masses(counts: "Counts", parts: Components) -> FloatArray:
    return parts.unseen / (parts.unseen + parts.seen_weight(counts))


def _uncapped(mixture: Mixture) -> Components:
    """The components as the likelihood has them: m limits only the unseen weight of heavy tails."""
    counts, source = mixture.counts, mixture.source
    if not isinstance(source, Hyperposterior) or source.prior != "heavy-tailed":
        return mixture.components
    endless = _native.Tallies(counts.distinct, counts.multiplicities, math.inf)
    return Mixture(counts, source, endless).components


def _expected_frequencies(counts: "Counts", model: Components, largest: int) -> FloatArray:
    """The expected number of cells with each count from 1 up (rows), in each component."""
    n, shift = counts.n, model.base + model.shift
    if n < 2:
        return np.full((1, len(shift)), float(n))
    if model.base < 0:
        # Even a known Pitman-Yor law leaves K wide open, so take K as given: an observation
        # is alone in its cell about as often as the next would open a new one.
        singletons = n * _unseen_masses(counts, model)
    else:
        from ..kernels import cell_logpmf

        m = min(float(counts.m), 1e100)  # the limit has long been reached
        a = np.maximum((model.unseen + counts.seen * shift) / m, 1e-300)
        singletons = np.exp(math.log(m) + cell_logpmf(1, a, m, n))
    # The beta-binomial's ratio of consecutive terms, which holds for a negative shift too.
    x = np.arange(1.0, largest)[:, None]
    others = model.unseen + (counts.seen - 1) * shift
    ratios = (x + shift) / (x + 1) * ((n - x) / (others + (n - x - 1)))
    return np.vstack([singletons, ratios]).cumprod(axis=0, dtype=np.float64)


def _two_sided(observed: IntArray, mean: FloatArray, doubt: FloatArray) -> FloatArray:
    """P-values under a Poisson law whose own mean has the variance `doubt`.

    Such counts vary less than Poisson ones, since n is fixed and the model is fitted to them.
    """
    mean = np.maximum(mean, 1e-100)
    excess = np.maximum(doubt / mean, 1e-6)  # of the negative binomial's variance over its mean
    shape, chance = mean / excess, excess / (1 + excess)
    at_most = BetaMixture.single(observed + 1.0, shape).sf(chance)
    at_least = BetaMixture.single(np.maximum(observed, 1.0), shape).cdf(chance)
    at_least[observed == 0] = 1.0
    p_values: FloatArray = np.minimum(1.0, 2 * np.minimum(at_most, at_least))
    return p_values


def _cells(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
