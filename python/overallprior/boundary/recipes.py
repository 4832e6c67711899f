"""Variations on `Custom` that fix part of the prior."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import inputs as valid
from .coordinates import quietly
from .custom import Custom

LINE = (-math.inf, math.inf)


def flat(*theta: Any) -> float:
    return 0.0


class ImproperLimit(Custom):
    """A recipe whose boundary prior is known to be improper."""

    def log_k(self, g: float) -> float | None:
        return super().log_k(g) if valid.strength(g) else -math.inf


class Power(Custom):
    """The power prior: b(θ) times the likelihood of historical data `x0`, raised to g.

    The other arguments are those of `Custom`. b is flat by default, and K is found by quadrature.
    """

    def __init__(
        self,
        x: ArrayLike,
        x0: ArrayLike,
        loglik: Callable[..., Any],
        log_b: Callable[..., Any] = flat,
        bounds: ArrayLike = LINE,
        **options: Any,
    ) -> None:
        history = valid.array("x0", x0, ndim=(1, 2))

        def penalty(g: float, *theta: Any) -> Any:
            return -g * np.sum(loglik(history, *theta), axis=1, keepdims=True)

        super().__init__(x, loglik, log_b, penalty, bounds, **options)

    @quietly
    def log_k(self, g: float) -> float:
        log_mass = self._log_prior_mass(valid.strength(g))
        if g and log_mass == math.inf:
            raise ValueError(f"x0 does not make the power prior proper at g={g}")
        return -log_mass

    def describe_prior(self, g: float) -> str:
        return f"each historical observation counts as {g:.3g} of a new one"
