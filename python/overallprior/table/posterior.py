"""`fit`, and the posterior that it returns."""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import whole_number
from .._core import posterior as _native
from .._typing import FloatArray, Seed
from ..counts import Counts, as_counts
from ..distributions import Distribution, PointMass, Summary
from . import prediction, report
from .cells import Probability
from .check import Check, check_fit
from .draws import draw_cells, require_room
from .entropy import entropy_of
from .hyperposterior import Hyperposterior
from .mixture import Mixture, tallies_of
from .priors import (
    ESTIMATED,
    HYPERPRIORS,
    Prior,
    check_estimate,
    parse_prior,
    per_cell,
    preset_strength,
)

if TYPE_CHECKING:
    import pandas as pd


def fit(data: Any, m: float | None = None, prior: str | float = "auto") -> "Posterior":
    """The posterior of the cell probabilities behind a table of counts.

    Parameters
    ----------
    data
        Counts: an array of any shape, a SciPy sparse matrix, a mapping or Series from labels to
        counts, a crosstab, or a `Counts`.
    m
        The number of cells, empty ones included: up to 1e300, or `math.inf` for "unknown and
        large". Needed where `data` lists only what was seen. No cost grows with m.
    prior
        "hierarchical" is a symmetric Dirichlet with the reference prior (22) on its
        concentration a, and "approximate" the same with (24). "heavy-tailed" is a Pitman–Yor law.
        "auto" is "hierarchical" unless the Bayes factor for heavy tails exceeds 10.
        "reference-distance", "posterior-mode" and "max-likelihood" choose one a. "perks" (1/m),
        "jeffreys" (1/2), "laplace" (1) or a number fix it.

    Raises
    ------
    ValueError
        If the counts or m are invalid, or a prior with one a has no answer for this table.

    Examples
    --------
    >>> post = fit({"wren": 2, "robin": 1}, m=1000)
    >>> round(post.unseen_mass.mean(), 3)
    0.363
    """
    chosen = parse_prior(prior)
    return _fit(as_counts(data, m), chosen)


def _fit(counts: Counts, prior: Prior) -> "Posterior":
    m = float(counts.m)
    if m == 1:  # a margin with one level, on which all priors agree
        prior = parse_prior("perks")
    if prior.name in HYPERPRIORS:
        source = Hyperposterior((counts.distinct, counts.multiplicities), m, prior.name)
        return Posterior(Mixture(counts, source, source.tallies), prior)
    tallies = tallies_of(counts)
    if prior.name in ESTIMATED:
        estimate = _native.best_strength(tallies, prior.name == "posterior-mode")
        strength = check_estimate(prior, estimate)
    else:
        strength = float(preset_strength(prior, m, np.array([float(counts.n)]))[0])
    return Posterior(Mixture(counts, strength, tallies), prior)


class Posterior:
    """The posterior of a table's cell probabilities. `fit` makes one.

    Attributes
    ----------
    counts : Counts
        The table.
    prior : str
        The name of the prior used: never "auto", and "fixed" for a number.
    """

    def __init__(self, mixture: Mixture, requested: Prior) -> None:
        self._mixture, self._requested = mixture, requested
        source = mixture.source
        self._hyper = source if isinstance(source, Hyperposterior) else None
        self.counts = mixture.counts
        self.prior = self._hyper.prior if self._hyper else requested.name

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self._mixture, self._requested)

    @property
    def strength(self) -> Distribution:
        """The law of the prior's strength: v = m·a, or w under heavy tails."""
        source = self._mixture.source
        return source.strength if isinstance(source, Hyperposterior) else PointMass(source)

    @property
    def strength_prior(self) -> Distribution | None:
        """The law of the strength before the counts were seen; None for a prior with one a."""
        return self._hyper.strength_prior if self._hyper else None

    @cached_property
    def concentration(self) -> Distribution | None:
        """The law of a; None under heavy tails and at m = inf. With a hyperprior it has no mean."""
        if self.prior == "heavy-tailed" or self.counts.m == math.inf:
            return None
        if self._hyper:
            return per_cell(self.strength, float(self.counts.m))
        return PointMass(self._requested.concentration or self.strength.mean() / self.counts.m)

    @property
    def discount(self) -> Distribution | None:
        """The law of the Pitman–Yor discount d; None unless the prior is "heavy-tailed"."""
        return self._hyper.discount if self._hyper else None

    @property
    def log_bayes_factor(self) -> float | None:
        """The log Bayes factor for "heavy-tailed" over "hierarchical"; None for one a."""
        return self._hyper.log_bayes_factor if self._hyper else None

    def given_count(self, x: ArrayLike) -> Distribution:
        """The law of the probability of a cell seen x times. x may be an array."""
        counts = self.counts
        values = np.array(x)
        if values.dtype.kind not in "iuf":
            raise TypeError(f"x must be a count or an array of counts, not {x!r}")
        values = values.astype(np.float64, copy=False)
        # Under heavy tails the other seen cells need their one observation each.
        most = counts.n - max(counts.seen - 1, 0) * (self.prior == "heavy-tailed")
        wrong = ~((values >= 0) & (values <= most) & (values == np.floor(values)))
        if wrong.any():
            place = f" at index {np.argwhere(wrong)[0].tolist()}" if values.shape else ""
            raise ValueError(
                f"x must be a whole number from 0 to {most}, not {values[wrong][0]:g}{place}"
            )
        if not values.all():
            if counts.m == math.inf:
                raise ValueError("at m=inf no single empty cell has a probability; see unseen_mass")
            if counts.m == counts.seen:
                raise ValueError(f"no cell has the count 0: all m={counts.m} cells were seen")
        return Probability(self._mixture, values) if counts.m > 1 else PointMass(values * 0 + 1)

    def cell(self, key: Any) -> Distribution:
        """The law of one cell's probability. The key is its label, or else its index."""
        return self.given_count(self.counts.count_of(key))

    @cached_property
    def unseen_mass(self) -> Distribution:
        """The law of the total probability of the empty cells."""
        if self.counts.seen in (0, self.counts.m):
            return PointMass(0.0 if self.counts.seen else 1.0)
        return Probability(self._mixture, None)

    def entropy(self) -> Distribution:
        """The law of the entropy in nats.

        The mean and deviation are exact. Intervals are those of the beta law on [0, log m] with
        the same two moments, or of the gamma law at m = inf. With at most one cell seen, one such
        law is mixed in for each value of the hyperparameters.
        """
        return entropy_of(self._mixture) if self.counts.m > 1 else PointMass(0.0)

    def margin(self, axes: Any, m: float | None = None) -> "Posterior":
        """A new fit, under the prior first asked for, of the counts summed over all other axes.

        `axes` is an axis number or name, or several. `m` is the margin's number of cells, needed
        only where the table's does not settle it. (Summing this posterior instead would spread its
        unseen mass evenly over the margin, and drown the data.)
        """
        return _fit(self.counts.margin(axes, m), self._requested)

    def conditional(self, levels: Mapping[Any, Hashable], m: float | None = None) -> "Posterior":
        """A new fit, under the prior first asked for, of the counts at these {axis: level}."""
        return _fit(self.counts.conditional(levels, m), self._requested)

    def sample(
        self,
        size: int,
        rng: Seed = None,
        log: bool = False,
        cells: Literal["all", "seen"] = "all",
    ) -> FloatArray:
        """Independent draws of the cell probabilities, the same for any number of threads.

        Parameters
        ----------
        size
            The number of draws.
        rng
            A seed or a NumPy Generator.
        log
            Whether to give logarithms, which stay finite where the probabilities underflow.
        cells
            "all" gives the shape (size, m), in C order. "seen" gives (size, K + 1), the seen
            cells and then the unseen total, and serves any m.
        """
        size = whole_number(size, "size")
        require_room(self.counts, size, cells)
        generator = np.random.default_rng(rng)
        drawn = self._mixture.draw_components(size, generator)
        return draw_cells(self.counts, *drawn, generator, log=log, cells=cells)

    def log_predictive(self, new: Any) -> float:
        """The log probability of further counts, multinomial coefficient included.

        `new` has the form of the fitted data. A label not met before stands for an empty cell. At
        m = inf, where no named empty cell has any probability, such labels stand for any distinct
        empty cells.
        """
        return prediction.log_predictive(self._mixture, new)

    def expected_new_cells(self, size: ArrayLike) -> Any:
        """The expected number of empty cells that `size` more observations will fill."""
        sizes = np.asarray(size)
        expected = [
            prediction.expected_new_cells(self._mixture, whole_number(each, "size"))
            for each in sizes.ravel().tolist()
        ]
        return np.reshape(expected, sizes.shape) if sizes.shape else expected[0]

    def check(self) -> Check:
        """Observed against predicted frequencies of frequencies, with an `alarm` for misfit."""
        return check_fit(self._mixture)

    def to_frame(self, confidence: float | None = 0.95) -> "pd.DataFrame":
        """A row for each listed cell, and one for all unlisted empty cells.

        The columns are `count`, `cells` (how many the row stands for), and the `mean`, `std`,
        `lower` and `upper` of the probability of one such cell. At m = inf the last row describes
        the unseen mass as a whole. With confidence=None the interval is left out. Counts with no
        keys get a row for each distinct count.
        """
        return report.cell_frame(self, confidence)

    def to_dict(self, confidence: float = 0.95) -> dict[str, Any]:
        """The facts of the summary, as plain Python values."""
        return report.facts(self, confidence)

    def summary(self, confidence: float = 0.95) -> Summary:
        """The table, the prior and the evidence for it, and the main quantities, as text."""
        return report.summary(self, confidence)

    def __repr__(self) -> str:
        return f"<Posterior: {report.sizes(self.counts)}, {self.prior} prior>"

    def __str__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
