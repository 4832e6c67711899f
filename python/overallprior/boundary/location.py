"""Location and location-scale models with any noise density, by quadrature."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln

from .._elementary import exp_excess
from .._typing import FloatArray
from ..distributions import Distribution
from . import inputs as valid
from .conjugate import log_gamma_constant
from .family import Boundary, Verdict
from .marginals import marginal
from .modes import LogDensity, Modes, find_modes
from .predictors import NoiseRule
from .recipes import LINE, ImproperLimit, flat
from .special import LOG_2PI


@dataclass(frozen=True)
class _Noise:
    """A density f, as log f(0) and log f(0) - log f(u); and log ∫ (f / f(0))^g if it is finite."""

    peak: float
    drop: Callable[[Any], Any]
    log_mass: Callable[[float], Any] | None = None

    def rule(self) -> tuple[FloatArray, FloatArray, float]:
        """Points, their probabilities, and the mean of log f, by the trapezoid rule in asinh."""
        t = np.arange(-40, 40.1, 0.125)
        logs = self.peak - self.drop(np.sinh(t))
        weights = 0.125 * np.cosh(t) * np.exp(logs)
        held = weights > 1e-14
        return np.sinh(t[held]), weights[held], float(weights[held] @ logs[held])


def _student(df: float) -> _Noise:
    peak = -float(betaln(df / 2, 0.5)) - math.log(df) / 2
    return _Noise(peak, lambda u: (df + 1) / 2 * np.log1p(u * u / df))


def _logistic_drop(u: Any) -> Any:
    near = np.clip(u, -40, 40)
    return np.log1p(np.sinh(near / 2) ** 2) + np.abs(u - near)


_NOISES = {
    "normal": _Noise(-LOG_2PI / 2, lambda u: u * u / 2, lambda g: (LOG_2PI - math.log(g)) / 2),
    "cauchy": _student(1),
    "logistic": _Noise(-math.log(4), _logistic_drop, lambda g: betaln(g, g) + g * math.log(4)),
    "gumbel": _Noise(-1, lambda u: exp_excess(-u), lambda g: g + gammaln(g) - g * math.log(g)),
}


def _noise(noise: Any, df: float) -> _Noise:
    if hasattr(noise, "logpdf"):
        if noise.support() != LINE:
            raise ValueError(f"noise must cover the real line, not {noise.support()}")
        peak = float(noise.logpdf(0))
        return _Noise(peak, lambda u: peak - noise.logpdf(u))
    if noise == "t":
        return _student(valid.number("df", df, valid.POSITIVE))
    if noise not in _NOISES:
        raise ValueError(
            f"noise is {noise!r}; it must be a SciPy distribution, t, {', '.join(_NOISES)}"
        )
    return _NOISES[noise]


def _degrees(noise: Any, df: float) -> float | None:
    """The degrees of freedom, if the noise is named as Student's."""
    return df if noise == "t" else 1 if noise == "cauchy" else None


class Location(ImproperLimit):
    """x - θ has a known density f. The boundary prior is flat.

    Parameters
    ----------
    x : array_like
        The sample.
    noise : str or frozen scipy.stats distribution
        f: "normal", "cauchy", "logistic", "gumbel", or "t" with `df` degrees of freedom.
    prior : {"scale", "dispersion", "normal"}
        g·f(g(m - θ)); proportional to f(m - θ)^g, for normal, logistic or Gumbel f; or N(m, 1/g).
    m : float
        The prior's centre.
    """

    def __init__(
        self,
        x: ArrayLike,
        noise: Any = "normal",
        prior: str = "scale",
        m: float = 0,
        *,
        df: float = 4,
    ) -> None:
        sample, m, f = valid.array("x", x), valid.number("m", m), _noise(noise, df)
        if prior not in ("scale", "dispersion", "normal"):
            raise ValueError(f"prior is {prior!r}; it must be scale, dispersion or normal")
        shape = _NOISES["normal"] if prior == "normal" else f
        if prior != "scale" and shape.log_mass is None:
            raise ValueError(
                f"the dispersion prior needs normal, logistic or gumbel noise, not {noise!r}"
            )

        def penalty(g: float, theta: Any) -> Any:
            return f.drop(g * (m - theta)) if prior == "scale" else g * shape.drop(m - theta)

        def log_k(g: float) -> Any:
            return (
                math.log(g) + f.peak
                if prior == "scale" or not shape.log_mass
                else -shape.log_mass(g)
            )

        # With heavy tails a remote observation can have a mode of its own.
        starts = np.unique(sample) if len(sample) <= 4 else np.quantile(sample, [0.5, 0.2, 0.8])
        super().__init__(
            sample,
            lambda y, theta: f.peak - f.drop(y - theta),
            flat,
            penalty,
            LINE,
            log_k,
            sample_space=LINE,
            start=starts,
        )
        if (degrees := _degrees(noise, df)) and degrees >= 1 and self.n * (degrees + 1) < 4:
            errors, weights, mean_log = f.rule()
            self._noise = NoiseRule(weights, lambda u: (u + errors, mean_log))
        self._prior = f"the {prior} prior centred at {m:g}"

    def describe_prior(self, g: float) -> str:
        return f"θ has {self._prior}, with g = {g:.3g}"


class LocationScale(ImproperLimit):
    """τ(x - θ) has density f; θ has g·f(g(m - θ)), and τ ~ Gamma(g, g/t). The limit is 1/τ.

    Parameters
    ----------
    x : array_like
        The sample.
    m, t : float
        The prior's centre for θ and mean for τ.
    noise, df
        As for `Location`. For "t" and "cauchy" the verdict is proved.
    """

    def __init__(
        self, x: ArrayLike, m: float = 0, t: float = 1, *, noise: Any = "t", df: float = 4
    ) -> None:
        sample, f = valid.array("x", x), _noise(noise, df)
        self.m, self.t = m, t = valid.number("m", m), valid.number("t", t, valid.POSITIVE)
        self._refit = partial(LocationScale, m=m, t=t, noise=noise, df=df)
        self._df = _degrees(noise, df)
        # As τ grows, the posterior of θ narrows like 1/τ onto each value. Under Student noise
        # τ times the mass in such a funnel falls only like τ^-decay. The lattice is laid in
        # z = (τ + τ₀)(θ - c), which straightens the funnel of the commonest value c; or, if others
        # are deep too, in z = τ₀(θ - c), with the nodes drawn together at each.
        values, ties = np.unique(sample, return_counts=True)
        self._ties = int(ties.max())
        commonest = values[ties == self._ties]
        self._centre = c = float(commonest[len(commonest) // 2])
        tau0 = 1 / (float(np.abs(sample - c).mean()) or 1)
        decay = self._df * (len(sample) - ties) - ties if self._df else np.full(len(ties), np.inf)
        deep = decay <= 5
        lean = len(commonest) == 1 and deep.sum() < 2

        def stretch(tau: Any) -> Any:
            return tau0 + lean * tau

        self._stretch = stretch
        starts = [(0.0, tau0)]
        if abs(m - c) * tau0 > 10:  # a mode at which θ follows the prior, and a low τ excuses it
            starts.append(((m - c) * stretch(1 / abs(m - c)), 1 / abs(m - c)))

        def penalty(g: float, z: Any, tau: Any) -> Any:
            return f.drop(g * (m - c - z / stretch(tau))) + g * (tau / t - np.log(tau))

        super().__init__(
            sample,
            lambda y, z, tau: np.log(tau) + f.peak - f.drop(tau * (y - c) - tau / stretch(tau) * z),
            lambda z, tau: -np.log(tau) - np.log(stretch(tau)),
            penalty,
            (LINE, (0, math.inf)),
            lambda g: math.log(g) + f.peak + log_gamma_constant(g, t),
            sample_space=LINE,
            names=("theta", "tau"),
            start=starts,
        )
        self._funnels = np.empty((0, 2))  # z and width
        if deep.any() and lean:
            self._cusp = Modes(np.eye(1), np.array([[c]]), np.array([[1e-9 / tau0]]))
        elif deep.any() and self._df and self._df >= 1:
            self._funnels = np.c_[(values - c) * tau0, 1e-10 ** (1 / np.maximum(decay, 1))][deep]
            errors, weights, mean_log = f.rule()

            def outcomes(u: FloatArray) -> tuple[FloatArray, Any]:
                tau = np.exp(u[:, 1:])
                return c + u[:, :1] / stretch(tau) + errors / tau, mean_log + u[:, 1]

            self._noise = NoiseRule(weights, outcomes)

    def _modes(self, density: LogDensity, frame: Any = None) -> Modes:
        if not (count := len(self._funnels)):
            return super()._modes(density, frame)
        modes = super()._modes(density, np.eye(2))
        points = np.r_[modes.points, np.c_[self._funnels[:, 0], np.full(count, modes.points[0, 1])]]
        widths = np.r_[modes.widths, np.c_[self._funnels[:, 1], np.ones(count)]]
        return replace(modes, points=points, widths=widths)

    def _reported(self, u: FloatArray) -> FloatArray:
        return np.asarray(np.c_[self._centre + u[:, 0] / self._stretch(np.exp(u[:, 1])), u[:, 1]])

    def _marginals(self, g: float) -> dict[str, Distribution]:
        def density(v: FloatArray) -> FloatArray:
            stretch = self._stretch(np.exp(np.minimum(v[:, 1], 300)))
            u = np.c_[(v[:, 0] - self._centre) * stretch, v[:, 1]]
            return np.asarray(self._log_density(g, None, u) + np.log(stretch))

        modes = find_modes(density, self._reported(self._fit(g).modes.points), np.eye(2))
        return super()._marginals(g) | {"theta": marginal(self._space, density, modes, 0)}

    def boundary(self) -> Boundary:
        if self._df is None:
            return super().boundary()
        ties, room = self._ties, self._df * (self.n - self._ties)
        facts = f"the commonest value has k = {ties} of n = {self.n}, and df·(n - k) = {room:g}"
        if ties < room:
            return Boundary(Verdict.PERMISSIBLE, f"{facts} exceeds k, so τ has a posterior mean")
        if ties - 1 < room:
            return Boundary(
                Verdict.NOT_PERMISSIBLE, f"{facts} is at most k, so τ has no posterior mean"
            )
        return Boundary(Verdict.IMPROPER, f"{facts} is at most k - 1, so τ grows without limit")

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        if rows is not None:  # which may have another commonest value
            return self._refit(valid.select(self.x, rows)).log_z(g)
        if g == 0 and self._df and not self.boundary().proper:
            return math.inf
        return super().log_z(g)

    def describe_prior(self, g: float) -> str:
        return (
            f"θ has centre {self.m:g} and scale {1 / g:.3g}, τ ~ Gamma({g:.3g}, {g / self.t:.3g})"
        )
