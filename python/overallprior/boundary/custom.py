"""A user's model in one or two dimensions, by quadrature."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._pickling import HoldsClosures
from .._typing import FloatArray
from ..distributions import Distribution
from . import inputs as valid
from .coordinates import Space, quietly
from .family import Boundary, Family, Verdict, deletion_loss, require_posterior
from .lattice import SETTLED, Sums, draw, integrate
from .marginals import marginal
from .modes import Modes, find_modes, highest, nearest_mode
from .posterior import Draws, Posterior
from .predictors import Mixing, NoiseRule, e_mixture
from .special import log_sum, tilt_terms
from .tails import Tail, open_tails, overflows, trusted_box

_BLOCK = 1 << 16  # points × observations in one call of a user's function


class _Fit(NamedTuple):
    modes: Modes
    sums: Sums | None  # None if the tails show that there is nothing to sum
    log_z: float
    open_tails: list[Tail]


class Custom(HoldsClosures, Family):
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
    _noise: NoiseRule | None = None
    _cusp: Modes | None = None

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
        functions = {"loglik": loglik, "log_b": log_b, "penalty": penalty, "log_k": log_k}
        for name, function in functions.items():
            if not callable(function) and (name != "log_k" or function is not None):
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
        self._fits: dict[float, _Fit] = {}
        self._log_prior_masses: dict[float, float] = {}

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

    def _log_prior(self, u: FloatArray) -> Any:
        return self._space.evaluate("log_b", self._log_b, u)[:, 0] + self._space.log_jacobian(u)

    @cached_property
    def _trusted(self) -> FloatArray:
        """The box outside which the likelihood is rounding noise, as in Γ(r + x) / Γ(r)."""

        def density(u: FloatArray) -> Any:
            return self._log_likelihood(u) + self._log_prior(u)

        top = nearest_mode(density, self._starts[0], self._space.frame)
        return trusted_box(self._space, density, top)

    def _log_density(self, g: float, weights: Any, u: FloatArray, volume: Any = 0) -> FloatArray:
        values = self._log_likelihood(u, weights) + self._log_prior(u) - self._phi(g, u) + volume
        return self._if_trusted(u, values)

    def _if_trusted(self, u: FloatArray, values: FloatArray) -> FloatArray:
        low, high = self._trusted
        return np.where(((low < u) & (u < high)).all(axis=1), values, np.nan)

    def _directions(self, weights: Any) -> FloatArray | None:
        """Directions for the lattice, where the model knows better than the fitted ones."""
        return None

    def _modes(self, density: Callable[[FloatArray], FloatArray], frame: Any = None) -> Modes:
        shear = frame is None
        return find_modes(density, self._starts, self._space.frame if shear else frame, shear)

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

    def _fit(self, g: float, weights: Any = None) -> _Fit:
        if weights is None and g in self._fits:
            return self._fits[g]
        density = partial(self._log_density, g, weights)
        modes = self._modes(density, self._directions(weights))
        if not modes.bounded or np.abs(modes.points).max() > 1e50:
            modes = Modes.unbounded(self._starts[0])
        suspect = g == 0 or (weights is not None and not weights.any())
        tails = open_tails(self._space, density, modes) if suspect else []
        fit = _Fit(modes, None, math.inf if tails and tails[0].grows else math.nan, tails)
        if modes.bounded and not tails:
            sums = self._integrate(density, [modes], g, survey=g == 0)
            fit = _Fit(modes, sums, float(sums.totals[0]), tails)
        if weights is None:
            self._fits = {key: kept for key, kept in self._fits.items() if key == 0} | {g: fit}
        return fit

    def _log_prior_mass(self, g: float) -> float:
        if g not in self._log_prior_masses:
            self._log_prior_masses[g] = self._fit(g, np.zeros(self.n)).log_z
        return self._log_prior_masses[g]

    def _mixing(self, g: float) -> Mixing | None:
        """The posterior on its lattice, or None if its integral does not settle."""
        fit = self._fit(g := require_posterior(self, g))
        if fit.sums is None or not math.isfinite(fit.log_z):
            return None
        return Mixing(
            fit.sums, partial(self._log_density, g, None), self._pointwise, self._noise, self._cusp
        )

    def _judge_penalty(self, modes: Modes, sums: Sums) -> tuple[Verdict, str]:
        """The verdict once the boundary posterior is known to be proper."""
        density, penalty = partial(self._log_density, 0, None), partial(self._phi, 0.01)

        def weighted(u: FloatArray, volume: Any = 0) -> Any:
            base, size = density(u, volume), np.log(np.hypot(1, penalty(u)))
            return np.where(size < np.inf, base + size, np.where(base < -1e100, -np.inf, np.nan))

        why = "the boundary posterior is proper, but its mean penalty "
        doubt = Verdict.INCONCLUSIVE, why + "could not be shown to vanish with g"
        if tails := open_tails(self._space, weighted, modes):
            growth = Verdict.NOT_PERMISSIBLE, why + f"keeps growing {tails[0]}"
            return growth if tails[0].grows else doubt
        if overflows(self._space, density, penalty, modes):
            return doubt
        total = self._integrate(weighted, [modes], 0.01, survey=True).totals[0]
        weights = np.exp(sums.terms[0] - sums.totals[0])
        u, weights = sums.lattice.nodes[0][weights > 0], weights[weights > 0]
        early, late = (weights @ np.abs(self._phi(g, u)) for g in (1e-2, 1e-40))
        if not (np.isfinite(total) and late <= 1e-3 * early + 1e-14):
            return doubt
        return Verdict.PERMISSIBLE, "the boundary posterior and its mean penalty are both finite"

    @cached_property
    @quietly
    def _boundary(self) -> Boundary:
        modes, sums, log_z, tails = self._fit(0)
        verdict = Verdict.INCONCLUSIVE
        why = "the integral of the boundary posterior neither settles nor grows steadily"
        if sums is not None and math.isfinite(log_z):
            verdict, why = self._judge_penalty(modes, sums)
        elif tails and tails[0].grows:
            verdict = Verdict.IMPROPER if math.isinf(tails[0].end) else Verdict.DEGENERATE
            why = f"the mass of the boundary posterior keeps growing {tails[0]}"
        elif tails:
            why += f" {tails[0]}"
        for j, axis in enumerate(self._space.axes):
            origin = modes.points[:1] * (np.arange(len(self._space.axes)) != j)
            if log_z < math.inf and not any(axis.finite) and np.isnan(self._log_prior(origin)[0]):
                verdict = Verdict.INCONCLUSIVE
                why = f"b has a pole at {self._space.names[j]} = 0; make that one of the bounds"
        size = float(np.abs(self.x).max())
        if verdict != Verdict.PERMISSIBLE and size and not 1e-25 < size < 1e25:
            verdict = Verdict.INCONCLUSIVE
            why = f"x is of size {size:.3g}, so the mass may be out of reach; change the units"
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
        count, base_modes = 2 if boundary.verdict == Verdict.PERMISSIBLE else 1, self._fit(0).modes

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
        return self._fit(valid.strength(g), weights).log_z

    @quietly
    def log_k(self, g: float) -> float | None:
        if self._log_k is None:
            return None
        if valid.strength(g) == 0:
            return -self._log_prior_mass(0)
        if math.isnan(log_k := float(self._log_k(g))):
            raise ValueError(f"log_k returned NaN at g={g}")
        return log_k

    @quietly
    def cvc(self, g: float) -> float:
        # Reweight the posterior's own nodes, and fit afresh where they do not cover the result.
        if (mixing := self._mixing(g)) is None:
            return math.nan
        sums = mixing.sums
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
        if (mixing := self._mixing(g)) is None:
            return math.nan
        return float(mixing.mean_log_density(self.x).sum()) - log_marginal

    @quietly
    def deviance(self, g: float) -> tuple[float, float, float] | None:
        if self._outcomes is None:
            return None
        mixing = self._mixing(g)
        return (math.nan, math.nan, math.nan) if mixing is None else self._deviance(mixing)

    def _deviance(self, mixing: Mixing) -> tuple[float, float, float]:
        assert self._outcomes is not None
        log_c, q = e_mixture(mixing, self._outcomes, self.x)
        d_hat = -2 * (float(mixing.mean_log_density(self.x).sum()) - self.n * log_c)
        return d_hat, -2 * self.n * log_c, 2 * self.n * q

    @quietly
    def log_predictive(self, g: float, y: Any, mixture: str = "m") -> float:
        new, mixing = valid.array("y", y, ndim=(self.x.ndim - 1,))[None], self._mixing(g)
        if mixing is None:
            return math.nan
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
        modes = self._modes(lambda u: self._if_trusted(u, self._log_likelihood(u)))
        return highest(self._log_likelihood, modes) if modes.bounded else None

    def _marginals(self, g: float) -> dict[str, Distribution]:
        density, modes = partial(self._log_density, g, None), self._fit(g).modes
        return {
            n: marginal(self._space, density, modes, j) for j, n in enumerate(self._space.names)
        }

    def _reported(self, u: FloatArray) -> FloatArray:
        """Points of the lattice, in the coordinates of the parameters that the user sees."""
        return u

    @quietly
    def posterior(self, g: float) -> Posterior:
        """The posterior of each parameter, under its name."""
        mixing, space = self._mixing(g), self._space
        if mixing is None:
            raise ValueError(f"the integral of the posterior at g={g} does not settle")

        @quietly
        def sample(size: int, rng: np.random.Generator) -> Draws:
            u = self._reported(draw(mixing.sums, mixing.log_density, size, rng))
            return {n: space.axes[j].transform.forward(u[:, j]) for j, n in enumerate(space.names)}

        return Posterior(sample, **self._marginals(g))
