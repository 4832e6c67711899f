"""Weighted averages of priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray
from .grids import log_sum
from .inputs import Function, Named, describe, shares

Priors = Mapping[str, Function] | Sequence[Function]
Weights = Mapping[str, float] | ArrayLike | None


@dataclass(frozen=True)
class _Average:
    priors: list[Named]
    weights: FloatArray
    geometric: bool

    def __call__(self, *parameters: ArrayLike) -> FloatArray:
        point = np.broadcast_arrays(*(np.asarray(p, dtype=float) for p in parameters))
        logs = np.stack([prior(point[0].shape, *point) for prior in self.priors], axis=-1)
        for *at, which in np.argwhere(np.isnan(logs))[:1]:
            where = describe(["parameters"], [[p[tuple(at)] for p in point]])
            raise self.priors[which].fault(np.nan, where)
        if self.geometric:
            return logs @ self.weights
        return log_sum(logs + np.log(self.weights))


def _average(log_priors: Priors, weights: Weights, geometric: bool) -> _Average:
    items = list(log_priors.items() if isinstance(log_priors, Mapping) else enumerate(log_priors))
    if not items:
        raise ValueError("log_priors is empty")
    share = shares(weights, [str(key) for key, _ in items])
    priors = [Named(f"log_priors[{key!r}]", prior) for key, prior in items]
    used = np.flatnonzero(share)
    return _Average([priors[i] for i in used], share[used] / share.sum(), geometric)


def geometric_average(log_priors: Priors, weights: Weights = None) -> Function:
    """The log density of the weighted geometric mean of several priors.

    Constant factors in the priors do not change it, and its posterior is proper whenever each
    of theirs is.

    Parameters
    ----------
    log_priors : sequence or mapping of functions
        Log densities, all of the same parameters.
    weights : sequence or mapping, optional
        Non-negative, and scaled to sum to 1. Equal by default.
    """
    return _average(log_priors, weights, geometric=True)


def arithmetic_average(log_priors: Priors, weights: Weights = None) -> Function:
    """The log density of a mixture of several priors.

    The priors are mixed as they are given. Improper ones have no natural constant, so their
    mixture changes with the constants and units chosen: prefer `geometric_average` for them.

    Parameters
    ----------
    log_priors, weights
        As for `geometric_average`.
    """
    return _average(log_priors, weights, geometric=False)
