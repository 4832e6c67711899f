"""Exponential stresses and strengths."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from ..distributions import LOGISTIC, Affine, Distribution, Quadrature
from ..distributions.base import Values
from .data import as_sample, choose_prior
from .laws import inverse_gamma_law
from .result import Draws, ModelPosterior, log_density_at


def stress_strength(
    stress: ArrayLike, strength: ArrayLike, prior: str = "overall"
) -> "StressStrengthPosterior":
    """The posterior of the reliability theta = P(stress <= strength), both being exponential.

    Parameters
    ----------
    stress, strength : array_like
        Independent samples of positive values, each of at least one.
    prior : {"overall"}
        1 / (eta1 eta2), the reference prior for all three quantities.

    Returns
    -------
    StressStrengthPosterior
        With `theta`, the mean stress `eta1` and the mean strength `eta2`.
    """
    return StressStrengthPosterior(
        as_sample(stress, "stress", 1, positive=True),
        as_sample(strength, "strength", 1, positive=True),
        prior,
    )


class StressStrengthPosterior(ModelPosterior):
    """The result of `stress_strength`."""

    model = "stress_strength"
    quantities = ("theta", "eta1", "eta2")

    def __init__(self, stress: FloatArray, strength: FloatArray, prior: str) -> None:
        self.prior = choose_prior(prior, ["overall"])
        self.n = len(stress) + len(strength)
        self._samples = {
            name: (float(x.sum()), len(x)) for name, x in (("eta1", stress), ("eta2", strength))
        }

    def log_prior(self, eta1: ArrayLike, eta2: ArrayLike) -> Values:
        """The log prior density of (eta1, eta2), up to a constant."""
        return log_density_at(
            lambda eta1, eta2: -np.log(eta1) - np.log(eta2),
            (eta1, 0, math.inf),
            (eta2, 0, math.inf),
        )

    def _marginal(self, name: str) -> Distribution:
        if name != "theta":
            return inverse_gamma_law(*self._samples[name])
        (stress, m), (strength, n) = self._samples.values()

        def log_density(u: FloatArray) -> FloatArray:
            """Of the logit of Beta(m, n) less its mode, arranged so that nothing overflows."""
            own, distance = np.where(u < 0, m, n), -np.abs(u)
            return np.asarray(own * distance - self.n * np.log1p(own / self.n * np.expm1(distance)))

        log_odds = Affine(math.log(strength / n) - math.log(stress / m))
        return Quadrature(log_density, log_odds.then(LOGISTIC), scale=math.sqrt(1 / m + 1 / n))

    def _draw(self, size: int, rng: "np.random.Generator", names: Sequence[str]) -> Draws:
        eta1, eta2 = (total / rng.standard_gamma(n, size) for total, n in self._samples.values())
        return {"theta": 1 / (1 + eta1 / eta2), "eta1": eta1, "eta2": eta2}
