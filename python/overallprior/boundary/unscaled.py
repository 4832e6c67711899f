"""The smoothing prior whose precision lacks τ, and whose boundary posterior never exists."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from .._elementary import exp_excess
from .._typing import FloatArray, IntArray
from ..distributions import EXP, Distribution, Quadrature, gauss_panels
from . import inputs as valid
from .family import Boundary, Family, Verdict, require_posterior
from .posterior import Draws, Posterior, Vector, normal_mixture
from .smoothing import Smoothing
from .special import LOG_2PI, log_normal, log_sum
from .spectrum import Spectrum

_NodeFit = tuple[float, float, FloatArray, FloatArray]
_MOST_KEPT = 1 << 21  # points × nodes


class UnscaledSmoothing(Family):
    """As `Smoothing`, but the k-th differences of μ are N(0, 1/δ) whatever τ is.

    Given τ it is `Smoothing` with γ = δ/τ, so each value costs several hundred smoothings.

    Parameters
    ----------
    x, k, t
        As for `Smoothing`.
    delta : float
        The precision δ of the differences.
    """

    def __init__(self, x: ArrayLike, k: int = 2, delta: float = 1, t: float = 1) -> None:
        self.delta, self._unit = valid.number("delta", delta, valid.POSITIVE), Smoothing(x, k, 1, t)
        self.x, self.k, self.t, self.n = self._unit.x, self._unit.k, self._unit.t, self._unit.n
        # Criteria meet the same rows and nodes at each g, and the same g many times.
        self._spectra: dict[bytes, dict[float, Spectrum]] = {}
        self._log_zs: dict[tuple[bytes, float], float] = {}
        self._rules: dict[float, tuple[FloatArray, FloatArray]] = {}
        self._kept: dict[float, list[_NodeFit]] = {}

    def _given(self, u: float) -> Smoothing:
        return Smoothing(self.x, self.k, self.delta * math.exp(-u), self.t)

    def _rows(self, rows: ArrayLike | None) -> IntArray:
        return np.arange(self.n) if rows is None else valid.indices("rows", rows, self.n)

    def _tau(self, g: float, rows: ArrayLike | None = None) -> Quadrature:
        chosen, centre = self._rows(rows), math.log(self.delta)
        spectra = self._spectra.setdefault(valid.digest(chosen), {})

        def log_density(u: FloatArray) -> FloatArray:
            spectra.update({v: self._given(v)._spectrum_of(chosen) for v in u if v not in spectra})
            return np.array([spectra[v].log_integrand(g, v) for v in u])

        return Quadrature(log_density, EXP, centre=centre, bounds=(centre - 230, centre + 230))

    def _nodes(self, g: float) -> tuple[FloatArray, FloatArray]:
        """Points u and log weights, out to twenty standard deviations for the sake of deletions."""
        if g in self._rules:
            return self._rules[g]
        law, tails = self._tau(require_posterior(self, g)), ndtr(-np.arange(0.0, 21, 2))
        edges = np.log(np.r_[law.ppf(tails), law.isf(tails[1:])])
        u, widths = gauss_panels(np.union1d(edges, np.arange(edges.min(), edges.max(), 3)), 12)
        logs = law.logpdf(np.exp(u)) + u + np.log(widths)
        return self._rules.setdefault(g, (u, logs - log_sum(logs)))

    def _fits(self, g: float) -> Iterable[_NodeFit]:
        """At each node: u, its log weight, x less the mean of μ, and 1 - τ · the variance of μ."""
        if self.n * len(self._nodes(g)[0]) > _MOST_KEPT:
            return self._fit_each(g)
        if g not in self._kept:
            self._kept = {g: list(self._fit_each(g))}
        return self._kept[g]

    def _fit_each(self, g: float) -> Iterator[_NodeFit]:
        for u, log_weight in zip(*self._nodes(g), strict=True):
            given, share = self._given(u), g / (g + math.exp(u))
            basis, residuals, slack = given._fit
            misses = residuals + share * basis @ given._spectrum.r
            yield u, log_weight, misses, slack + share * np.square(basis).sum(axis=1)

    def _plug_in(self, g: float) -> tuple[float, FloatArray]:
        u, logs = self._nodes(g)
        log_tau = float(log_sum(u + logs))
        misses = sum(np.exp(w + v - log_tau) * miss for v, w, miss, _ in self._fits(g))
        return log_tau, np.asarray(misses)

    def boundary(self) -> Boundary:
        return Boundary(
            Verdict.IMPROPER,
            "the prior on μ does not involve τ, so the likelihood levels off as τ grows and the "
            "posterior keeps the prior's 1/τ tail; Smoothing, which scales it by τ, avoids this",
        )

    def divergences(self, g: float) -> tuple[float, float]:
        return math.inf, math.inf

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        if valid.strength(g) == 0:
            return math.inf
        if (key := (valid.digest(self._rows(rows)), g)) not in self._log_zs:
            self._log_zs[key] = self._tau(g, rows).log_normaliser
        return self._log_zs[key]

    def log_k(self, g: float) -> float:
        return self._unit.log_k(g)

    def cvc(self, g: float) -> float:
        total: Any = -np.inf
        for u, log_weight, misses, slack in self._fits(g):
            total = np.logaddexp(total, log_weight - log_normal(misses / slack, np.exp(u) * slack))
        return 2 * float(total.sum())

    def deviance(self, g: float) -> tuple[float, float, float]:
        (log_tau, centre), p_d, q_d = self._plug_in(g), 0.0, 0.0
        for u, log_weight, misses, slack in self._fits(g):
            spread = np.square(misses - centre).sum() + (1 - slack).sum() * np.exp(-u)
            p_d += np.exp(log_weight) * (self.n * exp_excess(u - log_tau) + np.exp(u) * spread)
            q_d += np.exp(log_weight) * (
                self.n * exp_excess(log_tau - u) + np.exp(log_tau) * spread
            )
        d_hat = self.n * (LOG_2PI - log_tau) + math.exp(log_tau) * (centre @ centre)
        return float(d_hat), float(p_d), float(q_d) if self.n / 2 + g > 1 else math.inf

    def log_predictive(self, g: float, y: float, mixture: str = "m", *, at: int = 0) -> float:
        """Log density of a new observation y at the time point numbered `at`."""
        i = valid.indices("at", at, self.n, (0,))
        gap = valid.number("y", y) - self.x[i]
        if valid.is_m_mixture(mixture):
            terms = [
                w + log_normal(gap + r[i], np.exp(u) / (2 - s[i])) for u, w, r, s in self._fits(g)
            ]
            return float(log_sum(np.array(terms)))
        log_tau, misses = self._plug_in(g)
        return float(log_normal(gap + misses[i], math.exp(log_tau)))

    def max_log_likelihood(self) -> float:
        return math.inf  # at μ = x

    def posterior(self, g: float) -> Posterior:
        """The posterior of "mu", a `Vector`, and "tau"."""
        tau = self._tau(require_posterior(self, g))

        def mean() -> FloatArray:
            return np.asarray(self.x - sum(np.exp(w) * miss for _, w, miss, _ in self._fits(g)))

        def element(i: int) -> Distribution:
            parts = []
            for u, log_weight, misses, slack in self._fits(g):
                level = 1 / (self.n * (g + math.exp(u)))  # a floor for where 1 - slack cancels
                variance = max((1 - slack[i]) * math.exp(-u), level)
                parts.append((log_weight, self.x[i] - misses[i], variance))
            return normal_mixture(*np.transpose(parts))

        def draw(size: int, rng: np.random.Generator) -> Draws:
            taus = tau.rvs(size, rng)
            mu = [self._given(math.log(one))._draw_mu(g, np.array([one]), rng) for one in taus]
            return {"mu": np.reshape(mu, (size, self.n)), "tau": taus}

        return Posterior(draw, mu=Vector(self.n, mean, element), tau=tau)
