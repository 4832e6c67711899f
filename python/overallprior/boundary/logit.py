"""Logistic dose-response, by quadrature."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, expit, log_expit

from .._typing import FloatArray
from . import inputs as valid
from .family import Boundary, Verdict
from .predictors import Mixing
from .recipes import LINE, ImproperLimit, Power, flat
from .special import LOG_2PI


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


class Logit(ImproperLimit):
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
        options: dict[str, Any] = {"bounds": (LINE, LINE), "names": ("a", "b")}
        if x0 is not None:
            history = _groups("0", x0, dose, trials if trials0 is None else trials0)
            if _separation(history):
                raise ValueError("x0 is separated by dose, so no power prior is proper")
            self._power = Power(groups, history, _binomial_logit, **options)
        penalty = self._power._penalty if self._power else lambda g, a, b: g * (a * a + b * b) / 2
        super().__init__(
            groups,
            _binomial_logit,
            flat,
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
