"""Normal models with unknown precision τ ~ Gamma(g, g/t), whose boundary prior is 1/τ."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, IntArray
from ..distributions import EXP, Distribution, Quadrature
from . import inputs as valid
from .conjugate import NO_SPREAD, log_gamma_constant, max_normal_log_likelihood
from .family import Boundary, Family, Verdict, deletion_loss, require_posterior
from .posterior import Draws, Posterior, gamma_law, normal_mixture, student_law
from .special import LOG_2PI, deviation, log_normal, log_sum, mean_and_squares
from .spectrum import Spectrum

_BLOCK = 1 << 15  # rows × nodes held at once


class Gaussian(Family):
    """What `Normal`, `Linear` and `Smoothing` share once each has found its `Spectrum`."""

    x: FloatArray
    t: float
    _spectrum: Spectrum
    _log_weight = 0.0  # Σ log w

    @abstractmethod
    def _spectrum_of(self, rows: IntArray) -> Spectrum:
        """The spectrum of some observations."""

    @property
    @abstractmethod
    def _fit(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """At g=0: the left singular vectors, the residuals, and one less the leverages."""

    @cached_property
    def _outside(self) -> tuple[float, float]:
        """The squared residuals, and the degrees of freedom beyond the p coefficients."""
        return self._spectrum.residual, 0.0

    def _freedom_verdict(self) -> Boundary:
        freedom = self.n - self._spectrum.p
        law = f"the boundary posterior of the mean is Student's t with {freedom} df"
        if freedom >= 3:
            return Boundary(Verdict.PERMISSIBLE, f"{law}, which has a variance")
        return Boundary(
            Verdict.NOT_PERMISSIBLE,
            f"{law}: it is proper but has no variance, so kl_0g is infinite at every g; "
            f"{self._spectrum.p + 3} observations are needed",
        )

    def divergences(self, g: float) -> tuple[float, float]:
        return self._spectrum.divergences(valid.strength(g))

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        chosen = np.arange(self.n) if rows is None else valid.indices("rows", rows, self.n)
        return self._remembered(chosen).log_z(valid.strength(g))

    def _remembered(self, rows: IntArray) -> Spectrum:
        """Criteria ask for the same few sets of rows at each g; keep their small spectra."""
        known = vars(self).setdefault("_spectra", {})
        if (key := valid.digest(rows)) not in known:
            known[key] = self._spectrum_of(rows)
        spectrum: Spectrum = known[key]
        return spectrum

    def log_k(self, g: float) -> float:
        if valid.strength(g) == 0:
            return -math.inf
        normal = self._spectrum.p * (math.log(g) - LOG_2PI) + self._log_weight
        return normal / 2 + log_gamma_constant(g, self.t)

    def deviance(self, g: float) -> tuple[float, float, float]:
        return self._spectrum.deviance(require_posterior(self, g), *self._outside)

    def log_predictive(self, g: float, y: float, mixture: str = "m", *, at: int = 0) -> float:
        """Log density of a new observation y at the design row or time point numbered `at`."""
        g, spectrum = require_posterior(self, g), self._spectrum
        row = valid.indices("at", at, self.n, (0,))
        basis, residual, slack = (part[row] for part in self._fit)
        gap = valid.number("y", y) - self.x[row] + residual
        if not valid.is_m_mixture(mixture):
            log_tau, share = spectrum.plug_in(g)
            return float(log_normal(gap + share @ (basis * spectrum.r), math.exp(log_tau)))

        def log_density(u: FloatArray) -> Any:
            share = spectrum.shares(g, u)[1]
            inflation, miss = 2 - slack - share @ basis**2, gap + share @ (basis * spectrum.r)
            return (u - LOG_2PI - np.log(inflation) - np.exp(u) * miss**2 / inflation) / 2

        return spectrum.log_mean(g, log_density)

    def cvc(self, g: float) -> float:
        # 1 / p(x_i | the others) is the posterior mean of 1 / p(x_i | the others, τ). Deleting a
        # row moves τ into the tail, by at most `lift` in log density, so its lattice goes deeper.
        g, spectrum = require_posterior(self, g), self._spectrum
        basis, residuals, slack = self._fit
        freedom, total = self.n - len(spectrum.e), spectrum.residual + 2 * g / self.t
        if g == 0 and freedom == 1:
            return math.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            left = 1 - residuals**2 / slack / total
        afresh = ~(left > 0.5) | (slack < min(1e-6, 1e-6 * slack.max())) | (freedom < 2)
        loss = sum(deletion_loss(self, g, int(i)) for i in np.flatnonzero(afresh))
        depth = 36 if freedom > 100 else 300
        lift = (2.5 * (self.n / 2 + g) + depth) * (1 / np.where(afresh, 1, left) - 1)
        levels = np.where(afresh, -1, np.ceil(np.log2(np.maximum(lift / 8, 1)) / 2))
        for level in np.unique(levels[~afresh]):
            u, log_weights = spectrum.nodes(g, depth + 8 * 4**level)
            share, tau = spectrum.shares(g, u)[1], np.exp(u)[:, None]
            chosen = np.flatnonzero(levels == level)
            for rows in np.array_split(
                chosen, min(len(chosen), 1 + len(chosen) * len(u) // _BLOCK)
            ):
                precision = slack[rows] + share @ np.square(basis[rows]).T
                miss = residuals[rows] + (share * spectrum.r) @ basis[rows].T
                terms = (tau * miss * miss / precision - np.log(precision)) / 2
                loss += log_sum(terms + (log_weights + (LOG_2PI - u) / 2)[:, None], 0).sum()
        return 2 * float(loss)

    def max_log_likelihood(self) -> float:
        return max_normal_log_likelihood(self.n, self._spectrum.residual)

    def _describe_tau(self, g: float) -> str:
        return f"τ ~ Gamma({g:.3g}, {g / self.t:.3g})"

    def _tau(self, g: float) -> Distribution:
        spectrum = self._spectrum
        if g == 0:
            return gamma_law((self.n - spectrum.p) / 2, spectrum.residual / 2)
        u, logs = spectrum.nodes(g)
        peaks = u[1:-1][(logs[1:-1] >= logs[:-2]) & (logs[1:-1] > logs[2:])]
        return Quadrature(
            lambda u: spectrum.log_density(g, u),
            EXP,
            centre=u[np.argmax(logs)],
            scale=2 * spectrum.step(g),
            breaks=peaks,
        )

    def _coordinates(self, g: float, u: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Given each u, how far each fitted coordinate falls short of r, and its variance."""
        data, prior = self._spectrum.shares(g, u)
        return self._spectrum.r * prior, data * np.exp(-u)[:, None]

    def _shortfall(self, g: float) -> FloatArray:
        u, log_weights = self._spectrum.nodes(g)
        return np.exp(log_weights) @ (self._spectrum.r * self._spectrum.shares(g, u)[1])

    def _draw_shifts(self, g: float, tau: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draws of the fitted coordinates less r."""
        shortfall, variance = self._coordinates(g, np.log(tau))
        return rng.normal(-shortfall, np.sqrt(variance))

    def _combination(
        self, g: float, estimate: float, loads: FloatArray, per_tau: float = 0, fixed: float = 0
    ) -> Distribution:
        """The law of estimate + loads · shifts + N(0, per_tau / τ + fixed)."""
        if g == 0:
            freedom = self.n - self._spectrum.p
            variance = (loads @ loads + per_tau) * self._spectrum.residual / freedom
            return student_law(freedom, estimate, math.sqrt(variance))
        u, log_weights = self._spectrum.nodes(g)
        shortfall, variances = self._coordinates(g, u)
        spreads = variances @ loads**2 + per_tau * np.exp(-u) + fixed
        return normal_mixture(log_weights, estimate - shortfall @ loads, spreads)


class Normal(Gaussian):
    """x ~ N(μ, 1/τ), with μ ~ N(m, 1/g) and τ ~ Gamma(g, g/t) independent.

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
        self._mean = mean_and_squares(self.x)[0]
        self._spectrum = self._spectrum_of(np.arange(self.n))

    def _spectrum_of(self, rows: IntArray) -> Spectrum:
        n, (mean, squares) = len(rows), mean_and_squares(self.x[rows])
        r = np.array([math.sqrt(n) * (mean - self.m)])
        return Spectrum(n, 1, np.array([float(n)]), r, squares, self.t)

    @cached_property
    def _fit(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        n = self.n
        return np.full((n, 1), n**-0.5), deviation(self.x, self.x), np.full(n, 1 - 1 / n)

    def boundary(self) -> Boundary:
        return self._freedom_verdict() if self._spectrum.proper else NO_SPREAD

    def describe_prior(self, g: float) -> str:
        return f"μ ~ N({self.m:g}, sd {g**-0.5:.3g}), {self._describe_tau(g)}"

    def posterior(self, g: float) -> Posterior:
        """The posterior of "mu" and "tau"."""
        g = require_posterior(self, g)
        tau, loads = self._tau(g), np.array([self.n**-0.5])

        def draw(size: int, rng: np.random.Generator) -> Draws:
            taus = tau.rvs(size, rng)
            return {"mu": self._mean + self._draw_shifts(g, taus, rng) @ loads, "tau": taus}

        return Posterior(draw, mu=self._combination(g, self._mean, loads), tau=tau)
