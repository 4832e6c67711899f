"""What a family is: a model, its data, and a path of priors that ends at a boundary."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .inputs import strength


class Verdict(StrEnum):
    """What becomes of the posterior as g tends to 0. Each compares equal to its name."""

    PERMISSIBLE = "permissible"
    NOT_PERMISSIBLE = "not_permissible"
    DEGENERATE = "degenerate"
    IMPROPER = "improper"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Boundary:
    """A verdict, its reason in words, and whether it is `proved` or only numerical."""

    verdict: Verdict
    reason: str
    proved: bool = True

    @property
    def proper(self) -> bool:
        """Whether the boundary posterior is known to exist."""
        return self.verdict in (Verdict.PERMISSIBLE, Verdict.NOT_PERMISSIBLE)


class Family(Protocol):
    """A model, n observations, and priors K(g) b exp(-φ_g) that tend to b as g tends to 0.

    `check` and `criteria` take any object with the six abstract members. A subclass inherits
    the rest, and may replace them with something faster.
    """

    n: int

    def boundary(self) -> Boundary:
        """The verdict on b for these data."""

    def divergences(self, g: float) -> tuple[float, float]:
        """KL(posterior at g ‖ posterior at 0), and the reverse."""

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        """log ∫ likelihood · b exp(-φ_g), or inf. `rows` picks observations, and may repeat."""

    def log_k(self, g: float) -> float | None:
        """log K(g): -inf at 0 if b is improper, and None if unknown."""

    def deviance(self, g: float) -> tuple[float, float, float] | None:
        """d_hat, p_d and q_d, or None if unknown."""

    def log_predictive(self, g: float, y: float, mixture: str = "m") -> float:
        """Log density of one new observation y under the "m"- or the "e"-mixture predictor."""

    def log_marginal(self, g: float, first: int | None = None) -> float | None:
        """Log marginal likelihood of the data, or of the `first` few observations."""
        log_k = self.log_k(g)
        if log_k is None or not math.isfinite(log_k):
            return log_k
        return log_k + self.log_z(g, None if first is None else np.arange(first))

    def mlc1(self, g: float, split: int) -> float:
        """-2 log of the density of the later observations, given the first `split`."""
        return 0.0 if split == self.n else 2 * (self.log_z(g, np.arange(split)) - self.log_z(g))

    def cvc(self, g: float) -> float:
        """-2 Σ log of the density of each observation, given the others."""
        return 2 * sum(deletion_loss(self, g, i) for i in range(self.n))

    def pbf(self, g: float) -> float:
        """-2 log of the posterior mean of the likelihood."""
        return 2 * (self.log_z(g) - self.log_z(g, np.tile(np.arange(self.n), 2)))

    def info(self, g: float) -> float | None:
        """KL(posterior ‖ prior)."""
        log_marginal, deviance = method(self, "log_marginal")(g), self.deviance(g)
        if log_marginal is None or deviance is None:
            return None
        return float(-log_marginal - (deviance[0] + deviance[1]) / 2)

    def max_log_likelihood(self) -> float | None:
        """The supremum of the log likelihood, or None if unknown."""
        return None

    def describe_prior(self, g: float) -> str:
        """The prior at g, in the model's own terms."""
        return f"g = {g:.3g}"


def method(family: Family, name: str) -> Any:
    """The family's own method, or the default if it does not inherit from `Family`."""
    return getattr(family, name, None) or partial(getattr(Family, name), family)


def deletion_loss(family: Family, g: float, i: int) -> float:
    """-log of the density of observation i given the others, by fitting those afresh."""
    if family.n > 1:
        return family.log_z(g, np.delete(np.arange(family.n), i)) - family.log_z(g)
    log_marginal = method(family, "log_marginal")(g)
    return math.nan if log_marginal is None else -float(log_marginal)


def require_posterior(family: Family, g: float) -> float:
    """Return g as a float, once it is known that the posterior exists there."""
    g = strength(g)
    if g == 0 and not (boundary := family.boundary()).proper:
        raise ValueError(f"there is no posterior at g=0 ({boundary.verdict}): {boundary.reason}")
    return g
