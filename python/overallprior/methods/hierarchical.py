"""The hierarchical method: the reference prior of one hyperparameter in a marginal model."""

from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, IntArray
from ..distributions import Distribution
from .grids import NODES
from .inputs import (
    AccuracyError,
    Bounds,
    Function,
    Named,
    data_rows,
    describe,
    interval,
    sample_space,
)
from .profile import Profile
from .scales import Scale
from .score import BATCH, ScoreVariance


class Hierarchical:
    """Independent observations whose own parameters were drawn from a proper prior π(θ | a).

    With θ integrated out, the model has the one parameter a, and its reference prior is the
    square root of the Fisher information (section 4 of Berger, Bernardo and Sun, 2015).

    Parameters
    ----------
    log_marginal : function
        ``log_marginal(x, a)``: the log probability or density of one observation, constants
        included. It is called with arrays.
    bounds : (float, float)
        The range of a.
    outcomes : array_like or tuple
        Every value of a discrete x that has any probability, a row each if x has several
        fields, or the range (low, high) of a continuous scalar x. The information is the
        variance of the score over these.
    information : function, optional
        The Fisher information as a function of a, in place of `outcomes`.
    covariates : array_like, optional
        A known number, or row of numbers, for each observation, such as its standard error.
        It is passed as ``log_marginal(x, a, covariate)``, and the information is their sum.
    around : float, optional
        A typical a, if it is many orders of magnitude from 1.
    nodes : int
        Quadrature nodes for a continuous x.
    """

    def __init__(
        self,
        log_marginal: Function,
        bounds: Bounds,
        *,
        outcomes: Bounds | ArrayLike | None = None,
        information: Function | None = None,
        covariates: ArrayLike | None = None,
        around: float | None = None,
        nodes: int = NODES,
    ) -> None:
        if (outcomes is None) == (information is None):
            raise TypeError("give either outcomes or information")
        self._marginal = Named("log_marginal", log_marginal)
        self._scale = Scale("a", *interval(bounds, "a"), compress=True)
        self._start = self._scale.typical(around)
        self._outcomes = None if outcomes is None else sample_space(outcomes)
        self._covariates = None if covariates is None else data_rows(covariates, "covariates")
        self._log_information = (
            partial(
                _given_information, Named("information", cast(Function, information)), self._scale
            )
            if self._outcomes is None
            else ScoreVariance(self._marginal, self._scale, self._outcomes, self._covariates, nodes)
        )

    def _log_root(self, u: FloatArray) -> tuple[FloatArray, list[str]]:
        """The reference prior's log density in u."""
        with np.errstate(all="ignore"):
            logs, faults = self._log_information(u)
        return logs / 2, faults

    @cached_property
    def _prior_profile(self) -> Profile:
        return Profile("the reference prior of a", self._scale, self._start, self._log_root)

    def log_prior(self, a: ArrayLike) -> FloatArray:
        """log √I(a), the reference prior's log density; -inf unless a is inside its bounds."""
        values = np.asarray(a, dtype=float)
        inside = (values > self._scale.low) & (values < self._scale.high)
        result = np.where(np.isnan(values), np.nan, -np.inf)
        u = self._scale.coordinate(values[inside])
        logs, faults = self._log_root(u)
        for at in np.flatnonzero(~np.isfinite(logs)):
            low, high = self._prior_profile.tails
            tail = low if u[at] < low.end else high
            if low.end <= u[at] <= high.end or not tail.straight:
                raise AccuracyError(faults[at])
            logs[at] = tail.at(u[at])
        result[inside] = logs - self._scale.log_slope(u)
        return result[()]

    def information(self, a: ArrayLike) -> FloatArray:
        """The Fisher information of one observation, or of all if there are covariates."""
        return np.exp(2 * self.log_prior(a))

    def prior(self) -> Distribution:
        """The reference prior of a. Raises `ImproperError` if it is improper, as many are."""
        return self._prior_profile.distribution()

    def posterior(self, data: ArrayLike) -> Distribution:
        """The posterior of a, given a list of observations (rows, if x has several fields)."""
        x = data_rows(data, "data")
        self._check_data(x)
        fields = [x] if self._covariates is None else [x, self._covariates]
        _, first, counts = np.unique(
            np.vstack(fields), axis=1, return_index=True, return_counts=True
        )
        likelihood = partial(self._log_likelihood, [f[..., first] for f in fields], counts)
        return Profile(
            "the posterior of a", self._scale, self._start, self._log_root, likelihood
        ).distribution()

    def _check_data(self, x: FloatArray) -> None:
        if self._covariates is not None and self._covariates.shape[-1] != x.shape[-1]:
            raise ValueError(
                f"there are {x.shape[-1]} observations but {self._covariates.shape[-1]} covariates"
            )
        if self._outcomes is None:
            return
        continuous = isinstance(self._outcomes, tuple)
        fields = () if continuous else np.shape(self._outcomes)[:-1]
        if x.shape[:-1] != fields:
            raise ValueError(f"data must list observations of shape {fields}, not {x.shape[:-1]}")
        if continuous:
            known = (x >= self._outcomes[0]) & (x <= self._outcomes[1])
        else:
            both = np.vstack([np.hstack([self._outcomes, x])])
            labels = np.unique(both, axis=1, return_inverse=True)[1].ravel()
            known = np.isin(labels[-x.shape[-1] :], labels[: -x.shape[-1]])
        for at in np.flatnonzero(~known)[:1]:
            raise ValueError(f"{describe([f'data[{at}]'], [x[..., at]])} is not among the outcomes")

    def _log_likelihood(
        self, fields: list[FloatArray], counts: IntArray, u: FloatArray
    ) -> tuple[FloatArray, list[str]]:
        total, faults, size = np.empty(u.size), [""] * u.size, counts.size
        for part in np.array_split(np.arange(u.size), min(u.size, u.size * size // BATCH + 1)):
            a = np.repeat(self._scale.value(u[part]), size)
            x, *covariate = (np.tile(field, part.size) for field in fields)
            logs = self._marginal(a.shape, x, a, *covariate)
            total[part] = (logs.reshape(part.size, size) * counts).sum(axis=1)
            for row in np.flatnonzero(~(total[part] < np.inf)):
                at = row * size + np.argmin(logs[row * size : (row + 1) * size] < np.inf)
                where = describe(["x", "a"], [x[..., at], a[at]])
                faults[part[row]] = str(self._marginal.fault(logs[at], where))
        return total, faults


def _given_information(
    information: Named, scale: Scale, u: FloatArray
) -> tuple[FloatArray, list[str]]:
    a = scale.value(u)
    values = information(a.shape, a)
    faults = [
        "" if 1e-300 < value < np.inf else str(information.fault(value, f"a={at:.6g}"))
        for value, at in zip(values, a, strict=True)
    ]
    return np.where(
        [not f for f in faults], np.log(values) + 2 * scale.log_slope(u), np.nan
    ), faults
