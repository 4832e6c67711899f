"""Normal samples under conjugate priors, where everything has a closed form."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from .._elementary import exp_excess
from .._typing import FloatArray
from . import inputs as valid
from .family import Boundary, Family, Verdict, deletion_loss, require_posterior
from .posterior import Draws, Posterior, gamma_law, single, student_law
from .special import (
    LOG_2PI,
    deviation,
    digamma_gap,
    gamma_divergences,
    log_normal,
    log_student,
    mean_and_squares,
)

NO_SPREAD = Boundary(
    Verdict.IMPROPER,
    "x has no two different values, so nothing stops the precision growing without limit",
)


def log_gamma_constant(g: float, t: float) -> float:
    """Log of the normalising constant of Gamma(g, g / t)."""
    return float(g * (math.log(g) - math.log(t)) - gammaln(g))


def max_normal_log_likelihood(n: int, squares: float) -> float:
    return -n / 2 * (LOG_2PI + 1 + math.log(squares / n)) if squares else math.inf


def _mean_divergences(n: int, g: float, gap: float, taus: tuple[float, float]) -> FloatArray:
    """The divergences of μ given τ, averaged over posteriors whose mean precisions are `taus`."""
    ratio, shift = math.log1p(g / n), gap * (g / (n + g))
    spreads = exp_excess(np.array([-ratio, ratio]))
    return np.asarray((spreads + np.array([n * taus[0], (n + g) * taus[1]]) * shift * shift) / 2)


class NormalMean(Family):
    """x ~ N(μ, 1/τ) with τ known, and μ ~ N(m, 1/(gτ)). The boundary prior is flat.

    Parameters
    ----------
    x : array_like
        The sample.
    m, tau : float
        The prior mean and the known precision.
    """

    def __init__(self, x: ArrayLike, m: float = 0, tau: float = 1) -> None:
        self.x, self.m = valid.measurements("x", x), valid.number("m", m)
        self.tau, self.n = valid.number("tau", tau, valid.POSITIVE), len(self.x)
        self._mean, self._squares = mean_and_squares(self.x)
        self._gap = -float(deviation(self.x, self.m))

    def boundary(self) -> Boundary:
        return Boundary(Verdict.PERMISSIBLE, "with τ known, a flat prior gives a normal posterior")

    def divergences(self, g: float) -> tuple[float, float]:
        pair = _mean_divergences(self.n, valid.strength(g), self._gap, (self.tau, self.tau))
        return float(pair[0]), float(pair[1])

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        g, x = valid.strength(g), valid.select(self.x, rows)
        n, (mean, squares) = len(x), mean_and_squares(x)
        squares += n * g / (n + g) * (mean - self.m) ** 2
        return ((n - 1) * (math.log(self.tau) - LOG_2PI) - math.log(n + g) - self.tau * squares) / 2

    def log_k(self, g: float) -> float:
        return float(log_normal(0, g * self.tau)) if valid.strength(g) else -math.inf

    def _shrinkage(self, g: float) -> float:
        return self._gap * g / (self.n + g)

    def deviance(self, g: float) -> tuple[float, float, float]:
        share = self.n / (self.n + valid.strength(g))
        loss = self.tau * self.n * self._shrinkage(g) ** 2
        return loss - 2 * self.max_log_likelihood(), share, share

    def log_predictive(self, g: float, y: float, mixture: str = "m") -> float:
        inflation = 1 + valid.is_m_mixture(mixture) / (self.n + valid.strength(g))
        gap = deviation(self.x, valid.number("y", y)) + self._shrinkage(g)
        return float(log_normal(gap, self.tau / inflation))

    def cvc(self, g: float) -> float:
        if (kept := self.n - 1 + valid.strength(g)) == 0:
            return math.inf
        inflation = 1 + 1 / kept
        gaps = (deviation(self.x, self.x) + self._shrinkage(g)) * inflation
        return float(-2 * log_normal(gaps, self.tau / inflation).sum())

    def max_log_likelihood(self) -> float:
        return float(self.n * log_normal(0, self.tau) - self.tau * self._squares / 2)

    def describe_prior(self, g: float) -> str:
        return f"μ ~ N({self.m:g}, sd {(g * self.tau) ** -0.5:.3g})"

    def posterior(self, g: float) -> Posterior:
        """The posterior of "mu"."""
        scale = (self.tau * (self.n + valid.strength(g))) ** -0.5
        return single("mu", student_law(math.inf, self._mean - self._shrinkage(g), scale))


class NormalConjugate(Family):
    """x ~ N(μ, 1/τ), μ | τ ~ N(m, 1/(gτ)), τ ~ Gamma(g, g/t). The boundary prior is 1/√τ.

    Parameters
    ----------
    x : array_like
        The sample.
    m, t : float
        The prior means of μ and τ.
    """

    def __init__(self, x: ArrayLike, m: float = 0, t: float = 1) -> None:
        self.x, self.m = valid.measurements("x", x), valid.number("m", m)
        self.t, self.n = valid.number("t", t, valid.POSITIVE), len(self.x)
        self._mean, self._squares = mean_and_squares(self.x)
        self._gap = -float(deviation(self.x, self.m))

    def _added_rate(self, g: float, n: int, gap: float) -> float:
        return g / self.t + n * (g / (n + g)) * gap * gap / 2

    def _parameters(self, g: float) -> tuple[float, float, float, float]:
        """The posterior's κ, the sample mean less that of μ, and the shape and rate of τ."""
        g, n = require_posterior(self, g), self.n
        rate = self._squares / 2 + self._added_rate(g, n, self._gap)
        return n + g, self._gap * g / (n + g), n / 2 + g, rate

    def boundary(self) -> Boundary:
        if self._squares == 0:
            return NO_SPREAD
        return Boundary(Verdict.PERMISSIBLE, "x varies, so the posterior is a proper normal-gamma")

    def divergences(self, g: float) -> tuple[float, float]:
        g, shape, rate = valid.strength(g), self.n / 2, self._squares / 2
        if rate == 0:
            return math.inf, math.inf
        added = self._added_rate(g, self.n, self._gap)
        pair = _mean_divergences(self.n, g, self._gap, ((shape + g) / (rate + added), shape / rate))
        pair += gamma_divergences(shape, rate, g, added)
        return float(pair[0]), float(pair[1])

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        g, x = valid.strength(g), valid.select(self.x, rows)
        n, (mean, squares) = len(x), mean_and_squares(x)
        rate = squares / 2 + self._added_rate(g, n, mean - self.m)
        constant = gammaln(n / 2 + g) - ((n - 1) * LOG_2PI + math.log(n + g)) / 2
        return float(constant - xlogy(n / 2 + g, rate))

    def log_k(self, g: float) -> float:
        if valid.strength(g) == 0:
            return -math.inf
        return float(log_normal(0, g)) + log_gamma_constant(g, self.t)

    def deviance(self, g: float) -> tuple[float, float, float]:
        (kappa, shift, shape, rate), n = self._parameters(g), self.n
        d_hat = -2 * n * log_normal(shift, shape / rate) + shape / rate * self._squares
        gap, spare = float(digamma_gap(shape)), (n / 2 - 1) + g
        q_d = n * ((1 + shape / kappa) / spare - gap) if spare > 0 else math.inf
        return float(d_hat), n * (gap + 1 / kappa), q_d

    def log_predictive(self, g: float, y: float, mixture: str = "m") -> float:
        kappa, shift, shape, rate = self._parameters(g)
        gap = deviation(self.x, valid.number("y", y)) + shift
        if valid.is_m_mixture(mixture):
            return float(log_student(gap, 2 * rate * (1 + 1 / kappa), shape))
        return float(log_normal(gap, shape / rate))

    def cvc(self, g: float) -> float:
        kappa, shift, shape, rate = self._parameters(g)
        if self.n == 1:
            return super().cvc(g)
        inflation = kappa / (kappa - 1)
        gaps = deviation(self.x, self.x) + shift
        rates = rate - inflation * gaps * gaps / 2
        safe = rates > 1e-3 * rate  # else the subtraction has cancelled
        kept = log_student(gaps[safe] * inflation, 2 * rates[safe] * inflation, shape - 0.5).sum()
        return 2 * float(sum(deletion_loss(self, g, int(i)) for i in np.flatnonzero(~safe)) - kept)

    def max_log_likelihood(self) -> float:
        return max_normal_log_likelihood(self.n, self._squares)

    def describe_prior(self, g: float) -> str:
        return f"μ | τ ~ N({self.m:g}, sd {g**-0.5:.3g}/√τ), τ ~ Gamma({g:.3g}, {g / self.t:.3g})"

    def posterior(self, g: float) -> Posterior:
        """The posterior of "mu" and "tau"."""
        kappa, shift, shape, rate = self._parameters(g)
        centre = self._mean - shift

        def draw(size: int, rng: np.random.Generator) -> Draws:
            tau = rng.gamma(shape, 1 / rate, size)
            return {"mu": rng.normal(centre, (kappa * tau) ** -0.5), "tau": tau}

        mu = student_law(2 * shape, centre, math.sqrt(rate / (shape * kappa)))
        return Posterior(draw, mu=mu, tau=gamma_law(shape, rate))
