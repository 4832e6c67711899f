"""Ready families that rest on quadrature: location, location-scale, power priors and logit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, expit, gammaln, log_expit

from .._typing import FloatArray
from . import inputs as valid
from .conjugate import log_gamma_constant
from .custom import Custom, quietly
from .family import Boundary, Verdict
from .predictors import Mixing
from .special import LOG_2PI, excess

_LINE = (-math.inf, math.inf)


@dataclass(frozen=True)
class _Noise:
    """A density f, as log f(0) and log f(0) - log f(u); and log ∫ (f / f(0))^g if it is finite."""

    peak: float
    drop: Callable[[Any], Any]
    log_mass: Callable[[float], Any] | None = None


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
    "gumbel": _Noise(-1, lambda u: excess(-u), lambda g: g + gammaln(g) - g * math.log(g)),
}


def _noise(noise: Any, df: float) -> _Noise:
    if hasattr(noise, "logpdf"):
        if noise.support() != _LINE:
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


def _flat(*theta: Any) -> float:
    return 0.0


class _OnTheLine(Custom):
    """A recipe whose boundary prior is known to be improper."""

    def log_k(self, g: float) -> float | None:
        return super().log_k(g) if valid.strength(g) else -math.inf


class Location(_OnTheLine):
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
            _flat,
            penalty,
            _LINE,
            log_k,
            sample_space=_LINE,
            start=starts,
        )
        self._prior = f"the {prior} prior centred at {m:g}"

    def describe_prior(self, g: float) -> str:
        return f"θ has {self._prior}, with g = {g:.3g}"


class LocationScale(_OnTheLine):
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
        self._df = df if noise == "t" else 1 if noise == "cauchy" else None
        super().__init__(
            sample,
            lambda y, theta, tau: np.log(tau) + f.peak - f.drop(tau * (y - theta)),
            lambda theta, tau: -np.log(tau),
            lambda g, theta, tau: f.drop(g * (m - theta)) + g * (tau / t - np.log(tau)),
            (_LINE, (0, math.inf)),
            lambda g: math.log(g) + f.peak + log_gamma_constant(g, t),
            sample_space=_LINE,
            names=("theta", "tau"),
            start=(np.median(sample), 1 / (sample.std() or 1)),
        )

    def _judge(self, x: FloatArray, df: float) -> Boundary:
        ties = int(np.unique(x, return_counts=True)[1].max())
        room = df * (len(x) - ties)
        facts = f"the commonest value has k = {ties} of n = {len(x)}, and df·(n - k) = {room:g}"
        if ties < room:
            return Boundary(Verdict.PERMISSIBLE, f"{facts} exceeds k, so τ has a posterior mean")
        if ties - 1 < room:
            return Boundary(
                Verdict.NOT_PERMISSIBLE, f"{facts} is at most k, so τ has no posterior mean"
            )
        return Boundary(Verdict.IMPROPER, f"{facts} is at most k - 1, so τ grows without limit")

    def boundary(self) -> Boundary:
        return super().boundary() if self._df is None else self._judge(self.x, self._df)

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        if g == 0 and self._df and not self._judge(valid.select(self.x, rows), self._df).proper:
            return math.inf
        return super().log_z(g, rows)

    def describe_prior(self, g: float) -> str:
        return (
            f"θ has centre {self.m:g} and scale {1 / g:.3g}, τ ~ Gamma({g:.3g}, {g / self.t:.3g})"
        )


class Power(Custom):
    """The power prior: b(θ) times the likelihood of historical data `x0`, raised to g.

    The other arguments are those of `Custom`. b is flat by default, and K is found by quadrature.
    """

    def __init__(
        self,
        x: ArrayLike,
        x0: ArrayLike,
        loglik: Callable[..., Any],
        log_b: Callable[..., Any] = _flat,
        bounds: ArrayLike = _LINE,
        **options: Any,
    ) -> None:
        history = valid.array("x0", x0, ndim=(1, 2))

        def penalty(g: float, *theta: Any) -> Any:
            return -g * np.sum(loglik(history, *theta), axis=1, keepdims=True)

        super().__init__(x, loglik, log_b, penalty, bounds, **options)

    @quietly
    def log_k(self, g: float) -> float:
        log_mass = self._fit(valid.strength(g), np.zeros(self.n)).log_z
        if g and log_mass == math.inf:
            raise ValueError(f"x0 does not make the power prior proper at g={g}")
        return -log_mass

    def describe_prior(self, g: float) -> str:
        return f"each historical observation counts as {g:.3g} of a new one"


def _groups(name: str, x: ArrayLike, dose: ArrayLike, trials: ArrayLike) -> FloatArray:
    successes = valid.array(f"x{name}", x, valid.WHOLE)
    sizes = valid.each(f"trials{name}", trials, len(successes), valid.WHOLE)
    if (over := np.flatnonzero(successes > sizes)).size:
        i = over[0]
        raise ValueError(f"x{name}[{i}] is {successes[i]:g}, above its {sizes[i]:g} trials")
    return np.stack([successes, sizes, valid.each("dose", dose, len(successes))], 1)


def _binomial_logit(groups: FloatArray, a: Any, b: Any) -> Any:
    x, trials, dose = groups.T
    eta, ways = a + b * dose, -np.log1p(trials) - betaln(x + 1, trials - x + 1)
    return ways + x * log_expit(eta) + (trials - x) * log_expit(-eta)


def _separation(groups: FloatArray) -> tuple[float, float] | None:
    """Two doses between which a threshold parts the successes from the failures, if one does."""
    x, trials, dose = groups.T
    for below, above in ((dose[x < trials], dose[x > 0]), (dose[x > 0], dose[x < trials])):
        if below.size == 0 or above.size == 0:
            return dose.min(), dose.max()
        if below.max() <= above.min():
            return below.max(), above.min()
    return None


class Logit(_OnTheLine):
    """x ~ Binomial(trials, logistic(a + b·dose)), with a, b ~ N(0, 1/g). The limit is flat.

    Parameters
    ----------
    x, dose, trials : array_like
        The successes, dose and size of each group, which counts as one observation.
    x0, trials0 : array_like, optional
        Historical results at the same doses, for a power prior instead of the normal one.
    """

    def __init__(
        self,
        x: ArrayLike,
        dose: ArrayLike,
        trials: ArrayLike = 1,
        x0: ArrayLike | None = None,
        trials0: ArrayLike | None = None,
    ) -> None:
        groups, self._power = _groups("", x, dose, trials), None
        options: dict[str, Any] = {"bounds": (_LINE, _LINE), "names": ("a", "b")}
        if x0 is not None:
            history = _groups("0", x0, dose, trials if trials0 is None else trials0)
            if _separation(history):
                raise ValueError("x0 is separated by dose, so no power prior is proper")
            self._power = Power(groups, history, _binomial_logit, **options)
        penalty = self._power._penalty if self._power else lambda g, a, b: g * (a * a + b * b) / 2
        super().__init__(
            groups,
            _binomial_logit,
            _flat,
            penalty,
            log_k=lambda g: math.log(g) - LOG_2PI,
            sample_space=groups,  # never summed over: the e-mixture has a closed form
            **options,
        )

    def _directions(self, weights: Any) -> FloatArray | None:
        """The likelihood of separated data is flat on a cone; follow its two edges."""
        if (gap := _separation(self.x if weights is None else self.x[weights > 0])) is None:
            return None
        low, width = gap[0], gap[1] - gap[0] or np.ptp(self.x[:, 2]) or 1
        return np.asarray(np.array([[low + width, -low], [-1, 1]]) / width)

    def boundary(self) -> Boundary:
        if _separation(self.x):
            return Boundary(
                Verdict.IMPROPER,
                "the data are separated: some dose has all the successes on one side and all the "
                "failures on the other, so the likelihood stays up as the coefficients grow",
            )
        return Boundary(
            Verdict.PERMISSIBLE,
            "successes and failures overlap in dose, so the likelihood falls exponentially",
        )

    def log_z(self, g: float, rows: ArrayLike | None = None) -> float:
        if g == 0 and _separation(valid.select(self.x, rows)):
            return math.inf
        return super().log_z(g, rows)

    def log_k(self, g: float) -> float | None:
        return self._power.log_k(g) if self._power and g else super().log_k(g)

    def _deviance(self, mixing: Mixing) -> tuple[float, float, float]:
        (u, weights), (_, trials, dose) = mixing.nodes, self.x.T
        centre = weights @ u
        plug_in, p_d, q_d = centre[0] + centre[1] * dose, 0.0, 0.0
        for size, at, mean in zip(trials, dose, plug_in, strict=True):
            eta = u[:, 0] + u[:, 1] * at
            gain = log_expit(-mean) - log_expit(-eta)
            p_d += 2 * size * (weights @ gain)
            q_d += 2 * size * (weights @ (expit(eta) * (eta - mean) - gain))
        return -2 * float(_binomial_logit(self.x, *centre).sum()), float(p_d), float(q_d)

    def log_predictive(self, g: float, y: Any, mixture: str = "m", *, at: int = 0) -> float:
        """Log probability of y successes in a new group like the one numbered `at`."""
        _, trials, dose = self.x[valid.indices("at", at, self.n, (0,))]
        return super().log_predictive(g, _groups("", [y], dose, trials)[0], mixture)

    def _log_c(self, mixing: Mixing, new: FloatArray) -> float:
        u, weights = mixing.nodes
        return float((mixing.mean_log_density(new) - _binomial_logit(new, *(weights @ u)))[0])

    def describe_prior(self, g: float) -> str:
        return self._power.describe_prior(g) if self._power else f"a, b ~ N(0, sd {g**-0.5:.3g})"
