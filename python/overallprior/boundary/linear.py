"""The linear model with independent vague priors on its coefficients and precision."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._typing import FloatArray, IntArray
from . import inputs as valid
from .family import Boundary, Verdict, require_posterior
from .gaussian import Gaussian
from .posterior import Draws, Posterior, Vector
from .spectrum import Spectrum

_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class LeastSquares:
    """Z = Q · span · reduced, with Q from a QR factorisation and `reduced` of full row rank."""

    span: FloatArray
    reduced: FloatArray
    coordinates: FloatArray  # of x, along Q · span
    residual: float  # 0 if no larger than rounding
    null: FloatArray  # rows that span the null space of Z with its columns scaled to length 1


def _triangle(design: FloatArray, x: FloatArray) -> FloatArray:
    joined = np.empty((len(x), design.shape[1] + 1), order="F")
    joined[:, :-1], joined[:, -1] = design, x
    return np.asarray(linalg.qr(joined, mode="raw", overwrite_a=True, check_finite=False)[1])


def least_squares(design: FloatArray, x: FloatArray) -> LeastSquares:
    """Fit by QR. The rank is judged on columns of length 1, so that units do not matter."""
    n, p = design.shape
    triangle = _triangle(design, x)
    upper, lengths = triangle[:p, :p], np.hypot.reduce(triangle[:, :p], axis=0, initial=0)
    lengths[lengths == 0] = 1
    left, values, right = np.linalg.svd(upper / lengths)
    rank = int((values > 8 * _EPS * math.sqrt(n + p) * values[0]).sum())
    span = np.eye(p) if rank == p else left[:, :rank]

    def solve(column: FloatArray) -> tuple[FloatArray, float]:
        along = left.T @ column[:p]
        theta = (along[:rank] / values[:rank]) @ right[:rank] / lengths
        return theta, float(np.square(along[rank:]).sum() + np.square(column[p:]).sum())

    theta, residual = solve(triangle[:, p])
    if residual < 1e-12 * (x @ x):  # factor the residuals themselves, to shed the error in x's
        residual = solve(_triangle(design, x - design @ theta)[:, p])[1]
        rounding = _EPS * np.linalg.norm(np.abs(x) + np.abs(design) @ np.abs(theta))
        residual *= bool(residual > rounding**2)
    return LeastSquares(span, span.T @ upper, span.T @ triangle[:p, p], residual, right[rank:])


def graded_svd(matrix: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """U, s and V of a wide matrix. Jacobi's method keeps small s accurate under bad scaling."""
    if len(matrix) == 0:
        return np.empty((0, 0)), np.empty(0), matrix.T
    lapack: Any = linalg.lapack
    values, right, left, work, _, _ = lapack.dgejsv(matrix.T, joba=2, jobu=0, jobv=0, jobr=0)
    return left, values * (work[0] / work[1]), right


class Linear(Gaussian):
    """x ~ N(Zθ, I/τ), with θ_j ~ N(c_j, 1/(g·w_j)) and τ ~ Gamma(g, g/t) independent.

    Parameters
    ----------
    x : array_like
        The n responses.
    Z : array_like or DataFrame
        The n × p design, with a column of ones if an intercept is wanted. It may lack full rank.
    c, w : float or array_like
        The prior mean and relative prior precision of each coefficient.
    t : float
        The prior mean of τ.
    """

    def __init__(
        self, x: ArrayLike, Z: ArrayLike, c: ArrayLike = 0, w: ArrayLike = 1, t: float = 1
    ) -> None:
        self.x, self.Z = valid.measurements("x", x), valid.measurements("Z", Z, 2)
        self.n, p = self.Z.shape
        if len(self.x) != self.n:
            raise ValueError(f"x has {len(self.x)} values but Z has {self.n} rows")
        self.c, self.w = valid.each("c", c, p), valid.each("w", w, p, valid.POSITIVE)
        self.t, self._log_weight = valid.number("t", t, valid.POSITIVE), float(np.log(self.w).sum())
        self._columns = list(getattr(Z, "columns", range(p)))
        self._solution = least_squares(self.Z, self.x)
        self._spectrum, self._left, self._right = self._rotate(self._solution, self.n)

    def _rotate(self, fit: LeastSquares, n: int) -> tuple[Spectrum, FloatArray, FloatArray]:
        left, values, right = graded_svd(fit.reduced / np.sqrt(self.w))
        r = left.T @ (fit.coordinates - fit.reduced @ self.c)
        constant = -self._log_weight / 2
        return Spectrum(n, len(self.w), values**2, r, fit.residual, self.t, constant), left, right

    def _spectrum_of(self, rows: IntArray) -> Spectrum:
        return self._rotate(least_squares(self.Z[rows], self.x[rows]), len(rows))[0]

    @cached_property
    def _fit(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        orthogonal = linalg.qr(self.Z, mode="economic", check_finite=False)[0]
        basis = orthogonal @ (self._solution.span @ self._left)
        residuals = self.x - basis @ (self.x @ basis)
        residuals -= basis @ (residuals @ basis)
        slack = np.maximum(1 - np.einsum("ij,ij->i", basis, basis), 0)
        return basis, residuals * (self._spectrum.residual > 0), slack

    def boundary(self) -> Boundary:
        p, null = len(self.w), self._solution.null
        if self._spectrum.proper:
            return self._freedom_verdict()
        if len(null) == 0:
            return Boundary(
                Verdict.IMPROPER,
                "Z fits x exactly, so nothing stops the precision growing without limit",
            )
        names = [repr(self._columns[j]) for j in np.flatnonzero(np.abs(null).max(axis=0) > 1e-7)]
        cause = f"columns {', '.join(names)} are linearly dependent"
        if self.n < p:
            cause = f"it has fewer rows ({self.n}) than columns"
        elif len(names) == 1:
            cause = f"column {names[0]} is zero"
        return Boundary(
            Verdict.IMPROPER,
            f"Z has rank {p - len(null)} of {p} because {cause}, so the data leave some "
            "combination of the coefficients free",
        )

    def describe_prior(self, g: float) -> str:
        low, high = (g * self.w.max()) ** -0.5, (g * self.w.min()) ** -0.5
        deviations = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
        return f"θ ~ N(c, sd {deviations}), {self._describe_tau(g)}"

    def posterior(self, g: float) -> Posterior:
        """The posterior of "theta", a `Vector`, and "tau"."""
        g, spectrum, scales = require_posterior(self, g), self._spectrum, self.w**-0.5
        tau, loads = self._tau(g), scales[:, None] * self._right / np.sqrt(spectrum.e)
        estimate = self.c + loads @ spectrum.r
        free = np.zeros((spectrum.p, 0))  # the directions that keep their prior
        if len(spectrum.e) < spectrum.p:
            free = np.linalg.qr(self._right, "complete")[0][:, len(spectrum.e) :]
            free *= scales[:, None] / math.sqrt(g)

        def draw(size: int, rng: np.random.Generator) -> Draws:
            taus = tau.rvs(size, rng)
            theta = estimate + self._draw_shifts(g, taus, rng) @ loads.T
            return {"theta": theta + rng.normal(size=(size, free.shape[1])) @ free.T, "tau": taus}

        theta = Vector(
            spectrum.p,
            lambda: estimate - loads @ self._shortfall(g),
            lambda j: self._combination(g, estimate[j], loads[j], fixed=free[j] @ free[j]),
        )
        return Posterior(draw, theta=theta, tau=tau)
