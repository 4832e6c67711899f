"""A user's model in one or two dimensions, by quadrature."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from ..distributions import Distribution, Quadrature, log_marginal
from . import inputs as valid
from .coordinates import Space
from .family import Boundary, Family, Verdict, deletion_loss, require_posterior
from .lattice import SETTLED, Sums, draw, integrate
from .modes import Modes, find_modes
from .posterior import Draws, Posterior
from .predictors import Mixing, e_mixture
from .special import log_sum, tilt_terms

quietly = np.errstate(all="ignore")  # far tails overflow as a matter of course
_BLOCK = 1 << 16  # points × observations in one call of a user's function


class Custom(Family):
    """Any model with one or two parameters, under the priors K(g) b(θ) exp(-φ_g(θ)).

    The functions get each parameter as a separate column of shape (points, 1). A value that
    quadrature cannot settle is NaN.

    Parameters
    ----------
    x : array_like
        The observations, one a row.
    loglik : callable
        ``loglik(x, *theta)``: the log likelihood of each observation, of shape (points, n).
    log_b, penalty : callable
        ``log_b(*theta)`` and ``penalty(g, *theta)``, which is φ_g and vanishes as g tends to 0.
    bounds : (lower, upper), or one for each of two parameters
        They may be infinite.
    log_k : callable, optional
        ``log_k(g)``. Without it `mlc`, `mlc2` and `info` are None.
    sample_space : tuple or list, optional
        The tuple (lower, upper) for continuous observations, or a list or array of all the values
        of discrete ones. Without it there is no e-mixture, and so no DIC.
    names : sequence of str, optional
        The parameters' names: by default "theta", or "theta1" and "theta2".
    start : array_like, optional
        Where to begin looking for modes: a point, or several as rows.
    """

    largest_g = 1e30  # where the search for g_max stops, well before a penalty overflows

    def __init__(
        self,
        x: ArrayLike,
        loglik: Callable[..., Any],
        log_b: Callable[..., Any],
        penalty: Callable[..., Any],
        bounds: ArrayLike = (-math.inf, math.inf),
        log_k: Callable[[float], float] | None = None,
        *,
        sample_space: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        start: ArrayLike | None = None,
    ) -> None:
        for name, function in (("loglik", loglik), ("log_b", log_b), ("penalty", penalty)):
            if not callable(function):
                raise TypeError(f"{name} must be a function, not {function!r:.60}")
        self.x = valid.array("x", x, ndim=(1, 2))
        self.n, self._space = len(self.x), Space(bounds, names)
        self._loglik, self._log_b, self._penalty, self._log_k = loglik, log_b, penalty, log_k
        self._outcomes: Space | FloatArray | None = None
        if isinstance(sample_space, tuple):
            self._outcomes = Space(sample_space, "y")
        elif sample_space is not None:
            self._outcomes = valid.array("sample_space", sample_space, ndim=(1, 2))
        axes = self._space.axes
        self._starts = np.zeros((1, len(axes)))
        if start is not None:
            points = valid.array("start", start, ndim=(0, 1, 2)).reshape(-1, len(axes))
            with np.errstate(all="ignore"):
                self._starts = np.stack(
                    [a.transform.inverse(points[:, j]) for j, a in enumerate(axes)], 1
                )
            if not np.isfinite(self._starts).all():
                raise ValueError(f"start is {start}; it must lie inside the bounds")
        self._fits: dict[float, tuple[Modes, Sums]] = {}

    def _pointwise(self, u: FloatArray, x: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        size = max(_BLOCK // len(x), 1)
        for part in (slice(first, first + size) for first in range(0, len(u), size)):
            yield part, self._space.evaluate("loglik", partial(self._loglik, x), u[part], len(x))

    def _log_likelihood(self, u: FloatArray, weights: Any = None) -> FloatArray:
        weights = np.ones(self.n) if weights is None else weights
        used = slice(None) if weights.all() else weights > 0
        return np.concatenate([v[:, used] @ weights[used] for _, v in self._pointwise(u, self.x)])

    def _phi(self, g: float, u: FloatArray) -> FloatArray:
        if g == 0:
            return np.zeros(len(u))
        return self._space.evaluate("penalty", partial(self._penalty, g), u)[:, 0]

    def _log_density(self, g: float, weights: Any, u: FloatArray, volume: Any = 0) -> FloatArray:
        prior = self._space.evaluate("log_b", self._log_b, u)[:, 0] + self._space.log_jacobian(u)
        return np.asarray(self._log_likelihood(u, weights) + prior - self._phi(g, u) + volume)

    def _directions(self, weights: Any) -> FloatArray | None:
        """Directions for the lattice, where the model knows better than the fitted ones."""
        return None

    def _modes(self, density: Callable[[FloatArray], FloatArray], frame: Any = None) -> Modes:
        axes = self._space.axes
        if frame is not None:
            return find_modes(density, self._starts, frame, False)
        # Shear a parameter with no bounds if there is one: it has room for any offset.
        swap = len(axes) == 2 and any(axes[0].finite) and not any(axes[1].finite)
        return find_modes(density, self._starts, np.eye(len(axes))[:: -1 if swap else 1])

    def _integrate(
        self, integrand: Any, modes: Sequence[Modes], g: float, survey: bool = False
    ) -> Sums:
        sums = integrate(self._space, integrand, modes, survey)
        if sums.unknown is not None and np.isnan(sums.totals).any():
            theta = [column[:, None] for column in self._space.parameters(sums.unknown[None])]
            functions: dict[str, Any] = {
                "loglik": partial(self._loglik, self.x),
                "log_b": self._log_b,
            }
            for name, function in (functions | {"penalty": partial(self._penalty, g or 1)}).items():
                if np.isnan(function(*theta)).any():
                    raise self._space.nan_error(name, np.ravel(theta))
        return sums

    def _fit(self, g: float, weights: Any = None) -> tuple[Modes, Sums]:
        if weights is None and g in self._fits:
            return self._fits[g]
        density = partial(self._log_density, g, weights)
        modes = self._modes(density, self._directions(weights))
        if not modes.bounded or np.abs(modes.points).max() > 1e50:
            plain = np.ones_like(self._starts[:1])
            modes = Modes(np.eye(plain.size), self._starts[:1], plain, False)
        sums = self._integrate(density, [modes], g, survey=g == 0)
        if not modes.bounded and sums.totals[0] < np.inf:
            sums.totals[0] = np.nan
        if weights is None:
            self._fits = {key: fit for key, fit in self._fits.items() if key == 0} | {
                g: (modes, sums)
            }
        return modes, sums

    def _mixing(self, g: float) -> Mixing:
        sums = self._fit(g := require_posterior(self, g))[1]
        return Mixing(sums, partial(self._log_density, g, None), self._pointwise)

    @cached_property
    @quietly
    def _boundary(self) -> Boundary:
        modes, sums = self._fit(0)
        verdict, why = (
            Verdict.INCONCLUSIVE,
            "the integral of the boundary posterior neither settles nor grows steadily",
        )
        if sums.totals[0] == np.inf:
            verdict = Verdict.IMPROPER if sums.escapes else Verdict.DEGENERATE
            where = "infinity" if sums.escapes else "a bound"
            why = f"the mass of the boundary posterior keeps growing towards {where}"
        elif np.isfinite(sums.totals[0]):

            def weighted(u: FloatArray, volume: FloatArray) -> Any:
                base = self._log_density(0, None, u, volume)
                size = np.log(np.hypot(1, self._phi(0.01, u)))
                return np.where(base > base[base < np.inf].max() - 700, base + size, -np.inf)

            total = self._integrate(weighted, [modes], 0.01, survey=True).totals[0]
            weights = np.exp(sums.terms[0] - sums.totals[0])
            u, weights = sums.lattice.nodes[0][weights > 0], weights[weights > 0]
            early, late = (weights @ np.abs(self._phi(g, u)) for g in (1e-2, 1e-40))
            why = "the boundary posterior is proper, but its mean penalty "
            if total == np.inf:
                verdict, why = Verdict.NOT_PERMISSIBLE, why + "keeps growing with the range"
            elif np.isnan(total) or not late <= 1e-3 * early + 1e-14:
                why += "could not be shown to vanish with g"
            else:
                verdict = Verdict.PERMISSIBLE
                why = "the integrals of the boundary posterior and of its mean penalty both settle"
        return Boundary(verdict, why, proved=False)

    def boundary(self) -> Boundary:
        return self._boundary

    @quietly
    def divergences(self, g: float) -> tuple[float, float]:
        g, boundary = valid.strength(g), self.boundary()
        if not boundary.proper:
            return (math.nan,) * 2 if boundary.verdict == Verdict.INCONCLUSIVE else (math.inf,) * 2
        if g == 0:
            return 0.0, 0.0
        count, base_modes = 2 if boundary.verdict == Verdict.PERMISSIBLE else 1, self._fit(0)[0]

        def terms(u: FloatArray, volume: FloatArray) -> Any:
            base, phi = self._log_density(0, None, u, volume), self._phi(g, u)
            lost = np.isnan(base + phi) & (base != -np.inf)
            base = np.where(lost, -np.inf, base)
            shares = tilt_terms(base, np.where(base > -np.inf, phi, 0))[:count]
            floor = base - log_sum(base) - 40  # rounding in φ leaves nothing to settle below this
            rows = [base, base - phi, *(np.logaddexp(np.log(s), floor) for s in shares)]
            found[:] = [float(s.sum()) for s in shares]
            return np.where(lost, np.nan, rows)

        found: list[float] = []
        own = self._modes(partial(self._log_density, g, None), base_modes.frame)
        totals = self._integrate(terms, [base_modes, own], g).totals[2:]
        pair = [*np.where(np.isfinite(totals), found, totals).tolist(), math.inf]
        return pair[0], pair[1]

    @quietly
    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        weights = (
            None
            if rows is None
            else np.bincount(valid.indices("rows", rows, self.n), minlength=self.n)
        )
        return float(self._fit(valid.strength(g), weights)[1].totals[0])

    @quietly
    def log_k(self, g: float) -> float | None:
        if self._log_k is None:
            return None
        if valid.strength(g) == 0:
            return -float(self._fit(0, np.zeros(self.n))[1].totals[0])
        if math.isnan(log_k := float(self._log_k(g))):
            raise ValueError(f"log_k returned NaN at g={g}")
        return log_k

    @quietly
    def cvc(self, g: float) -> float:
        # Reweight the posterior's own nodes, and fit afresh where they do not cover the result.
        sums = self._mixing(g).sums
        if not np.isfinite(sums.totals[0]):
            return math.nan
        logs, probes = sums.terms[0] - sums.totals[0], sums.lattice.probes
        tops, totals = np.full(self.n, -1e300), np.zeros((len(probes), self.n))
        for part, values in self._pointwise(sums.lattice.nodes[0], self.x):
            terms = np.where(values == -np.inf, np.inf, logs[part, None] - values)
            before, tops = tops, np.maximum(tops, terms.max(axis=0))
            totals = totals * np.exp(before - tops) + probes[:, part] @ np.exp(terms - tops)
        covered = (np.abs(totals[1:]) < 10 * SETTLED * totals[0]).all(axis=0)
        loss = float((np.log(totals[0]) + tops)[covered].sum())
        return 2 * (loss + sum(deletion_loss(self, g, int(i)) for i in np.flatnonzero(~covered)))

    @quietly
    def info(self, g: float) -> float | None:
        log_marginal = self.log_marginal(g)
        if log_marginal is None:
            return None
        return float(self._mixing(g).mean_log_density(self.x).sum()) - log_marginal

    @quietly
    def deviance(self, g: float) -> tuple[float, float, float] | None:
        if self._outcomes is None:
            return None
        mixing = self._mixing(g)
        log_c, q = e_mixture(mixing, self._outcomes, self.x)
        d_hat = -2 * (float(mixing.mean_log_density(self.x).sum()) - self.n * log_c)
        return d_hat, -2 * self.n * log_c, 2 * self.n * q

    @quietly
    def log_predictive(self, g: float, y: Any, mixture: str = "m") -> float:
        new, mixing = valid.array("y", y, ndim=(self.x.ndim - 1,))[None], self._mixing(g)
        if not valid.is_m_mixture(mixture):
            return float(mixing.mean_log_density(new)[0]) - self._log_c(mixing, new)

        def density(u: FloatArray, volume: Any = 0) -> Any:
            extra = np.concatenate([v[:, 0] for _, v in self._pointwise(u, new)])
            return self._log_density(g, None, u, volume) + extra

        return float(
            self._integrate(density, [self._modes(density, self._directions(None))], g).totals[0]
        ) - self.log_z(g)

    def _log_c(self, mixing: Mixing, new: FloatArray) -> float:
        if self._outcomes is None:
            raise ValueError("the e-mixture needs the family's sample_space")
        return e_mixture(mixing, self._outcomes, self.x)[0]

    @quietly
    def max_log_likelihood(self) -> float | None:
        from scipy.optimize import minimize

        modes = self._modes(self._log_likelihood)
        if not modes.bounded:
            return None

        def loss(v: FloatArray, u: FloatArray, widths: FloatArray) -> float:
            return -float(self._log_likelihood((u + modes.frame @ (v * widths))[None])[0])

        size = len(modes.frame)
        options: Any = {
            "initial_simplex": np.eye(size + 1, size) / 4,
            "xatol": 1e-6,
            "fatol": 1e-11,
        }
        tops = zip(modes.points, modes.widths, strict=True)
        return -min(
            float(minimize(loss, np.zeros(size), top, "Nelder-Mead", options=options).fun)
            for top in tops
        )

    def _marginal(self, g: float, j: int) -> Distribution:
        modes, density = self._fit(g)[0], quietly(partial(self._log_density, g, None))
        root, centre = modes.frame * modes.widths[0], modes.points[0]
        covariance = root @ root.T

        def known(u: FloatArray) -> FloatArray:
            return np.nan_to_num(density(u), nan=-np.inf, neginf=-np.inf)

        def log_density(v: FloatArray) -> FloatArray:
            if len(centre) == 1:
                return known(v[:, None])

            def joint(other: FloatArray, row: Any) -> FloatArray:
                pair = np.stack(np.broadcast_arrays(v[row], other)[:: 1 - 2 * j], -1)
                return known(pair.reshape(-1, 2)).reshape(pair.shape[:-1])

            middles = centre[1 - j] + covariance[0, 1] / covariance[j, j] * (v - centre[j])
            width = abs(np.linalg.det(root)) / math.sqrt(covariance[j, j])
            return log_marginal(joint, middles, np.full(len(v), width))

        axis = self._space.axes[j]
        scale = min(math.sqrt(covariance[j, j]), 1 if any(axis.finite) else math.inf)
        return Quadrature(
            log_density, axis.transform, centre=centre[j], scale=scale, breaks=modes.points[1:, j]
        )

    @quietly
    def posterior(self, g: float) -> Posterior:
        """The posterior of each parameter, under its name."""
        mixing, space = self._mixing(g), self._space
        if not np.isfinite(mixing.sums.totals[0]):
            raise ValueError(f"the integral of the posterior at g={g} does not settle")

        @quietly
        def sample(size: int, rng: np.random.Generator) -> Draws:
            u = draw(mixing.sums, mixing.log_density, size, rng)
            return {n: space.axes[j].transform.forward(u[:, j]) for j, n in enumerate(space.names)}

        return Posterior(sample, **{n: self._marginal(g, j) for j, n in enumerate(space.names)})
