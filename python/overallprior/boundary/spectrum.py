"""A normal linear model in the coordinates that make it diagonal, integrated over u = log τ."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from .._elementary import exp_excess
from .._typing import FloatArray
from .special import LOG_2PI, log_sum, tilt_terms

DEPTH = 200.0  # deep enough for the tails that carry a divergence of 1e-80


@dataclass(frozen=True)
class Spectrum:
    """The statistics that the posterior depends on.

    Of p coefficients, those that the data inform have squared singular values `e`, and the data
    have coordinates `r` along them. `residual` is the sum of squares left over.
    """

    n: int
    p: int
    e: FloatArray
    r: FloatArray
    residual: float
    t: float
    log_constant: float = 0.0

    @property
    def proper(self) -> bool:
        return len(self.e) == self.p and self.residual > 0

    def _odds(self, g: float, u: FloatArray) -> FloatArray:
        """log(τe / g), with a row for each u."""
        return np.asarray(u[:, None] + np.log(self.e) - (math.log(g) if g else -math.inf))

    def shares(self, g: float, u: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The data's and the prior's shares of each coefficient's precision."""
        odds = self._odds(g, u)
        return expit(odds), expit(-odds)

    def _gamma_part(self, g: float) -> tuple[float, float]:
        """Shape and log mean of the gamma law that τ would have if the coefficients were free."""
        shape = (self.n - len(self.e)) / 2 + g
        return shape, math.log(shape) - math.log(g / self.t + self.residual / 2)

    def _conflict(self, g: float, u: FloatArray) -> Any:
        odds = self._odds(g, u)
        terms = np.logaddexp(0, -odds) + g * self.r * (self.r / self.e) * expit(odds)
        return terms.sum(axis=1) / 2

    def log_density(self, g: float, u: FloatArray) -> FloatArray:
        """The log posterior density of u, up to a constant."""
        shape, centre = self._gamma_part(g)
        return np.asarray(-shape * exp_excess(u - centre) - self._conflict(g, u))

    def step(self, g: float, cells: float = 0.7) -> float:
        """A spacing at which the trapezoid rule errs by less than 1e-15, at any mode."""
        return cells / math.sqrt(self.n / 2 + g + len(self.e) / 8 + 10)

    def lattice(self, g: float, depth: float, step: float) -> FloatArray:
        """The multiples of `step` at which the log density is within `depth` of its top.

        Branch and bound finds every mode: at a distance d from one, the log density has fallen
        by at most (n/2 + g + p)·exp_excess(d).
        """
        shape, centre = self._gamma_part(g)
        steepest = self.n / 2 + g
        rate = g / self.t + (self.residual + self.r @ self.r) / 2
        lowest = centre
        if g:  # below this the density rises with u at nearly its steepest
            pull = np.logaddexp(math.log(rate), np.log(self.e.sum() / 2 + 1e-300) - math.log(g))
            lowest = min(centre, math.log(steepest) - float(pull))
        reach = (depth / (steepest if g else shape), depth / shape)
        low = lowest - reach[0] - math.sqrt(2 * reach[0])
        high = centre + min(math.sqrt(2 * reach[1]), math.log1p(reach[1]) + 2)
        stride = 8 ** max(0, math.ceil(math.log((high - low) / step / 1024, 8)))
        index = stride * np.arange(low // (step * stride), high // (step * stride) + 2)
        while True:
            logs = self.log_density(g, index * step)
            slack = (steepest + self.p) * exp_excess(stride * step) if stride > 1 else 0
            index = index[logs >= logs.max() - depth - slack]
            if stride == 1:
                return np.asarray(index * step)
            stride //= 8
            index = np.unique(index[:, None] + stride * np.arange(-8, 9))

    def nodes(self, g: float, depth: float = DEPTH) -> tuple[FloatArray, FloatArray]:
        """Points u and their log weights, which sum to 1."""
        u = self.lattice(g, depth, self.step(g))
        logs = self.log_density(g, u)
        return u, logs - log_sum(logs)

    def _log_mass(self, g: float) -> float:
        u = self.lattice(g, 45, self.step(g))
        return float(log_sum(self.log_density(g, u))) + math.log(self.step(g))

    def log_z(self, g: float) -> float:
        if g == 0 and not self.proper:
            return math.inf
        shape, centre = self._gamma_part(g)
        return self._log_volume(g) + shape * (centre - 1) + self._log_mass(g)

    def _log_volume(self, g: float) -> float:
        unseen = (self.p - len(self.e)) * math.log(g) if g else 0
        volume = (self.p - self.n) * LOG_2PI - float(np.log(self.e).sum()) - unseen
        return self.log_constant + volume / 2

    def log_integrand(self, g: float, u: float) -> float:
        """The log of what `log_z` integrates over u."""
        gamma = self._gamma_part(g)[0] * u - math.exp(u) * (g / self.t + self.residual / 2)
        return self._log_volume(g) + gamma - float(self._conflict(g, np.array([u]))[0])

    def divergences(self, g: float) -> tuple[float, float]:
        """Those of τ, plus the mean of those of the coefficients given τ."""
        if not self.proper:
            return math.inf, math.inf
        if g == 0:
            return 0.0, 0.0
        (u_g, log_g), (u_0, log_0) = self.nodes(g), self.nodes(0)
        with np.errstate(over="ignore"):
            if g > self.n + 100:  # too narrow to share a lattice, and too far apart to cancel
                shift = self._log_mass(0) - self._log_mass(g)
                ratios = [self.log_density(g, u) - self.log_density(0, u) for u in (u_g, u_0)]
                forward: Any = np.exp(log_g) @ ratios[0] + shift
                backward: Any = -np.exp(log_0) @ ratios[1] - shift
            else:
                u = np.union1d(u_g, self.lattice(0, DEPTH, self.step(g)))
                penalty = g * exp_excess(u - math.log(self.t)) + self._conflict(g, u)
                forward, backward = map(np.sum, tilt_terms(self.log_density(0, u), penalty))
            forward += np.exp(log_g) @ self._conditional(g, u_g, True)
            if self.n - self.p < 3:
                return float(forward), math.inf
            return float(forward), float(
                backward + np.exp(log_0) @ self._conditional(g, u_0, False)
            )

    def _conditional(self, g: float, u: FloatArray, forward: bool) -> Any:
        odds = self._odds(g, u)
        gain = np.logaddexp(0, -odds)
        shift = self.r**2 * np.exp(u[:, None] - 2 * np.logaddexp(0, odds) + (not forward) * gain)
        return (exp_excess(-gain if forward else gain) + shift).sum(axis=1) / 2

    def plug_in(self, g: float) -> tuple[float, FloatArray]:
        """log E τ, and the prior's shares averaged with weight τ: the e-mixture's parameters."""
        u, log_weights = self.nodes(g)
        log_tau = float(log_sum(log_weights + u))
        return log_tau, np.exp(log_weights + u - log_tau) @ self.shares(g, u)[1]

    def deviance(self, g: float, misfit: float, extra: float) -> tuple[float, float, float]:
        """d_hat, p_d, q_d, given the squares and degrees of freedom outside the p coefficients."""
        log_tau, mean_share = self.plug_in(g)
        squares = misfit + np.square(self.r * mean_share).sum()
        d_hat = self.n * (LOG_2PI - log_tau) + math.exp(log_tau) * squares
        spare = (self.n if g else self.n - self.p) / 2 - 1 + g  # the shape left under weight 1/τ
        u, log_weights = self.nodes(g, 2 * DEPTH)
        data, prior = self.shares(g, u)
        z, freedom = u - log_tau, data.sum(axis=1) + extra
        wander = np.square(self.r * (prior - mean_share)).sum(axis=1) * math.exp(log_tau)
        weights = np.exp(log_weights)
        p_d = weights @ (self.n * exp_excess(z) + np.exp(z) * wander + freedom)
        if spare <= 0:
            return float(d_hat), float(p_d), math.inf
        inverse = np.exp(log_weights - z)
        inverse[0] /= -math.expm1(-spare * self.step(g))  # the geometric tail below the lattice
        spread = np.where(
            z > -1, weights * exp_excess(-np.maximum(z, -1)), inverse - weights * (1 - z)
        )
        return (
            float(d_hat),
            float(p_d),
            float(self.n * spread.sum() + inverse @ freedom + weights @ wander),
        )

    def log_mean(self, g: float, log_term: Any) -> float:
        """log E exp(log_term(u)), for a term that is at most u/2 + constant, however small."""
        depth = DEPTH
        while True:
            u, log_weights = self.nodes(g, depth)
            result = float(log_sum(log_weights + log_term(u)))
            if not result < u[np.argmax(log_weights)] / 2 + 100 - depth or depth > 1e3 * self.n:
                return result
            depth *= 4
