"""Smoothing a series by a normal prior on its k-th differences, in time linear in its length."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._arguments import whole_number
from .._core import boundary as core
from .._typing import FloatArray, IntArray
from . import inputs as valid
from .family import Boundary, Verdict, require_posterior
from .gaussian import Gaussian
from .linear import graded_svd, least_squares
from .posterior import Draws, Posterior, Vector
from .spectrum import Spectrum

_NONE = np.empty(0)


def _polynomials(n: int, k: int) -> FloatArray:
    """Rows that are orthonormal polynomials on n points, by Gram's three-term recurrence."""
    rows, points, before = np.empty((k, n)), np.arange((1 - n) / 2, n / 2) if k > 1 else _NONE, 0.0
    rows[0] = n**-0.5
    for j in range(1, k):
        norm = j * math.sqrt((n * n - j * j) / (4 * (4 * j * j - 1)))
        rows[j] = (points * rows[j - 1] - before * rows[max(j - 2, 0)]) / norm
        before = norm
    return rows


def _triangle(matrix: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.qr(matrix, "r"))


class Smoothing(Gaussian):
    """x ~ N(μ, I/τ), where the k-th differences of μ are independent N(0, 1/(τγ)).

    The part of μ that is a polynomial of degree below k has independent N(0, 1/g) coordinates in
    an orthonormal basis, and τ ~ Gamma(g, g/t).

    Parameters
    ----------
    x : array_like
        The series, equally spaced, with more than k values.
    k : int
        The order of the differences, from 1 to 8.
    gamma : float
        The smoothing weight γ, from 1e-100 to 1e100.
    t : float
        The prior mean of τ.
    """

    def __init__(self, x: ArrayLike, k: int = 2, gamma: float = 1, t: float = 1) -> None:
        self.x = valid.measurements("x", x)
        self.gamma = valid.number("gamma", gamma, valid.POSITIVE)
        self.t, self.n = valid.number("t", t, valid.POSITIVE), len(self.x)
        self.k = whole_number(k, "k", 1, core.MAX_ORDER)
        if self.n <= self.k:
            raise ValueError(f"k is {k}, so x needs more than {k} values, not {self.n}")
        if not 1e-100 <= self.gamma <= 1e100:
            raise ValueError(f"gamma is {gamma}; it must be from 1e-100 to 1e100")
        self._basis = _polynomials(self.n, self.k)
        r = self._basis @ self.x
        self._detrended = np.dot(-r, self._basis)
        self._detrended += self.x
        residual = core.factor(self._detrended, _NONE, self.k, self.gamma, False)[0]
        residual = self._unless_polynomial(residual, slice(None))
        self._spectrum = Spectrum(self.n, self.k, np.ones(self.k), r, residual, self.t)

    def _unless_polynomial(self, residual: float, rows: IntArray | slice) -> float:
        x = self.x[rows]
        if residual > 1e-20 * min(1, self.gamma * 4**self.k) * (x @ x):
            return residual
        return residual if least_squares(self._basis.T[rows], x).residual else 0.0

    def _spectrum_of(self, rows: IntArray) -> Spectrum:
        n, k, weights = self.n, self.k, np.bincount(rows, minlength=self.n).astype(float)
        if np.count_nonzero(weights) < k:
            return self._spectrum_of_few(np.flatnonzero(weights), weights[weights > 0])
        residual, log_det, first, steps = core.factor(self._detrended, weights, k, self.gamma, True)
        inverse = linalg.solve_triangular(first[:, :k], np.eye(k))
        estimate = self._spectrum.r + self._basis @ core.path(steps, inverse @ first[:, k], _NONE)
        # Under a flat prior the polynomial's coordinates have covariance root · rootᵀ / τ.
        parts = (core.sensitivities(steps, row) for row in self._basis)
        root = np.array([np.r_[by_start @ inverse, by_noise] for by_start, by_noise in parts])
        axes, deviations, _ = graded_svd(_triangle(root.T).T)
        log_gram = sum(
            math.log(math.comb(n + j, 2 * j + 1) / math.comb(2 * j, j)) for j in range(k)
        )
        constant = (log_gram - log_det) / 2 - np.log(np.abs(first.diagonal()) * deviations).sum()
        residual, r = self._unless_polynomial(residual, rows), estimate @ axes / deviations
        return Spectrum(len(rows), k, deviations**-2, r, residual, self.t, float(constant))

    def _spectrum_of_few(self, points: IntArray, weights: FloatArray) -> Spectrum:
        """Fewer than k points do not fix the polynomial; whiten them by their own covariance."""
        walks = -self._basis[:, points].T @ self._basis
        walks[np.arange(len(points)), points] += 1
        for _ in range(self.k):  # Solve Dᵀv = (I - P)e by summing.
            walks = walks.cumsum(axis=1)[:, :-1]
        root = _triangle(np.r_[walks.T / math.sqrt(self.gamma), np.diag(weights**-0.5)])
        white = linalg.solve_triangular(
            root.T, np.c_[self._basis.T[points], self.x[points]], lower=True
        )
        left, values, _ = graded_svd(white[:, :-1])
        constant = -float(np.log(np.abs(root.diagonal()) * np.sqrt(weights)).sum())
        n = int(weights.sum())
        return Spectrum(n, self.k, values**2, white[:, -1] @ left, 0.0, self.t, constant)

    @cached_property
    def _filter(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The steps, and the mean and a square root of the covariance of the first state."""
        _, _, first, steps = core.factor(self._detrended, _NONE, self.k, self.gamma, True)
        inverse = linalg.solve_triangular(first[:, :-1], np.eye(self.k))
        return steps, inverse @ first[:, -1], inverse

    @cached_property
    def _fit(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        steps, start, root = self._filter
        smooth = core.path(steps, start, _NONE)
        if self.gamma * 4**self.k > 1e-3:
            return self._basis.T, self._detrended - smooth, 1 - core.variances(steps, root @ root.T)
        # H is so near I that subtraction would cancel: I - H = GH = G - G² + ..., G = γDᵀD.
        k, gamma = self.k, self.gamma
        pull = (-1) ** k * gamma * np.diff(np.pad(np.diff(smooth, k), k), k)
        # The diagonal of G³ is constant beyond 3k points from each end, so a short series gives it.
        short = min(self.n, 6 * k + 1)
        differences = np.diff(np.eye(short), k, axis=0)
        penalty = gamma * (differences.T @ differences)
        slack = (penalty - penalty @ penalty @ (np.eye(short) - penalty)).diagonal()
        repeats = 1 + (self.n - short) * (np.arange(short) == 3 * k)
        return self._basis.T, pull, np.repeat(slack, repeats)

    @cached_property
    def _outside(self) -> tuple[float, float]:
        _, residuals, slack = self._fit
        return float(residuals @ residuals), max(float((1 - slack).sum()) - self.k, 0)

    def boundary(self) -> Boundary:
        if self._spectrum.proper:
            return self._freedom_verdict()
        return Boundary(
            Verdict.IMPROPER,
            f"x is a polynomial of degree below {self.k}, so its differences vanish and nothing "
            "stops the precision growing without limit",
        )

    def max_log_likelihood(self) -> float:
        return math.inf  # at μ = x

    def describe_prior(self, g: float) -> str:
        return f"polynomial coordinates ~ N(0, sd {g**-0.5:.3g}), {self._describe_tau(g)}"

    def _draw_mu(self, g: float, taus: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draw under a flat prior on the polynomial part, and then replace that part."""
        (basis, residuals, _), (steps, start, root) = self._fit, self._filter
        centre, rough = core.path(steps, start, _NONE), np.empty((len(taus), self.n))
        for row, scale in zip(rough, taus**-0.5, strict=True):
            state = start + scale * root @ rng.normal(size=self.k)
            row[:] = core.path(steps, state, rng.normal(0, scale, self.n)) - centre
        trend = (self._draw_shifts(g, taus, rng) - rough @ basis) @ basis.T
        return np.asarray(self.x - residuals + rough + trend)

    def posterior(self, g: float) -> Posterior:
        """The posterior of "mu", a `Vector` whose mean is the smoothed series, and "tau"."""
        g = require_posterior(self, g)
        tau, (basis, residuals, slack) = self._tau(g), self._fit
        smooth = self.x - residuals

        def draw(size: int, rng: np.random.Generator) -> Draws:
            taus = tau.rvs(size, rng)
            return {"mu": self._draw_mu(g, taus, rng), "tau": taus}

        mu = Vector(
            self.n,
            lambda: smooth - basis @ self._shortfall(g),
            lambda i: self._combination(
                g, smooth[i], basis[i], max(1 - slack[i] - basis[i] @ basis[i], 0)
            ),
        )
        return Posterior(draw, mu=mu, tau=tau)
