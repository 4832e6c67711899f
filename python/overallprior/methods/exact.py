"""The reference distance (Definition 2), integrated from a model's likelihood."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._typing import FloatArray, IntArray
from .averages import Weights
from .distance import Distance
from .grids import NODES, Grid, log_sum, weighted
from .inputs import (
    Bounds,
    Function,
    Named,
    interval,
    parameter_space,
    restrict,
    sample_space,
)
from .predictive import predictive
from .quantity import (
    Quantity,
    TruncatedPrior,
    blame,
    evaluate,
    named_quantities,
    require_proper,
)
from .scales import Scale, derivative

# Candidates with heavier tails than the reference need wider grids: margins in t, and more nodes.
_REACHES = ((0.0, 1.0), (1.0, 1.25), (3.0, 2.0))
_LOG_TINY = -680.0  # a probability below this has lost digits to underflow
_FREE_RANGES = (
    ". If it is proper and smooth, rewrite the model so that any value of the quantity can go with "
    "any value of the other parameter, using log-odds in place of probabilities"
)


@dataclass(frozen=True)
class Model:
    """A sampling model with one or two parameters.

    Parameters
    ----------
    log_likelihood : function
        ``log_likelihood(x, *parameters)``: the log probability or density of x, constants
        included. It is called with arrays.
    parameters : mapping
        Each parameter's name and range (low, high), in the order of the arguments.
    outcomes : array_like or tuple
        Every value of a discrete x, a row each if x has several fields (``r, s = x`` then
        unpacks them), or the range (low, high) of a continuous scalar x.
    log_sampling : function, optional
        For a model whose divergences depend on the data only through an invariant statistic x,
        such as Student's t: the log density of that statistic, with the same arguments.
        `log_likelihood` is then that of any one sample that has this x.
    """

    log_likelihood: Function
    parameters: Mapping[str, Bounds]
    outcomes: Bounds | ArrayLike
    _: KW_ONLY
    log_sampling: Function | None = None


def reference_distance(
    model: Model,
    family: Function,
    quantities: Mapping[str, Function | Quantity],
    *,
    weights: Weights = None,
    compact: Mapping[str, Bounds] | None = None,
    nodes: int = NODES,
) -> Distance:
    """How far the posteriors under each prior of a family lie from the reference posteriors.

    Definition 2 of Berger, Bernardo and Sun (2015). Each quantity's term is the divergence
    KL(reference marginal posterior ‖ candidate's), averaged over the data that its reference
    prior predicts.

    Parameters
    ----------
    model : Model
    family : function
        ``family(*parameters, *a)``: the candidate's log density, up to a constant.
    quantities : mapping
        A parameter's name maps to the log density of its reference prior, and any other name
        to a `Quantity` with an `inverse`.
    weights : mapping or sequence, optional
        The quantities' importance, scaled to sum to 1. Equal by default.
    compact : mapping, optional
        Narrower ranges on which improper reference priors are renormalised. They weigh the
        data; the posteriors are not truncated.
    nodes : int
        Quadrature nodes along each axis. Raise it if an `AccuracyError` asks for more.
    """
    space = parameter_space(model.parameters)
    if len(space) > 2:
        raise ValueError(
            f"reference_distance integrates over one or two parameters, not {len(space)}; "
            "use asymptotic_distance or expected_divergence"
        )
    region, outcomes = restrict(space, compact), sample_space(model.outcomes)
    likelihood = Named("log_likelihood", model.log_likelihood)
    sampling = Named("log_sampling", model.log_sampling) if model.log_sampling else likelihood
    candidates = Named("family", family)
    predictives: dict[int, tuple[FloatArray, FloatArray]] = {}
    terms: dict[str, Function] = {}
    for name, prior, quantity in named_quantities(quantities, space, "inverse"):
        if id(prior.function) not in predictives:
            truncated = TruncatedPrior.on(prior, space, region, 4 * nodes)
            predictives[id(prior.function)] = predictive(sampling, outcomes, truncated, nodes)
        x, probability = predictives[id(prior.function)]
        posteriors = _Posteriors(likelihood, x, probability, _chart(name, quantity, space))
        terms[name] = _Term(posteriors, prior, candidates, nodes)
    return Distance(terms, weights, require_proper=partial(require_proper, candidates, space))


@dataclass(frozen=True)
class _Chart:
    """Coordinates whose first is the quantity of interest, and the way back to the model's."""

    space: dict[str, Bounds]
    scales: list[Scale]
    replaced: str
    inverse: Named | None = None

    def _slots(self, values: tuple[FloatArray, ...]) -> list[FloatArray]:
        """The model's arguments, with the quantity standing in for the replaced parameter."""
        return [values[0] if name == self.replaced else values[-1] for name in self.space]

    def parameters(self, *values: FloatArray) -> list[FloatArray]:
        if self.inverse is None:
            return self._slots(values)
        return self._slots((evaluate(self.inverse, *self._slots(values)), *values[1:]))

    def log_jacobian(self, *values: FloatArray) -> FloatArray:
        inverse, (quantity, *rest) = self.inverse, values
        if inverse is None:
            return np.zeros(())
        step = np.minimum(1 + np.abs(quantity), self.scales[0].room(quantity)) / 64
        slope, _ = derivative(
            lambda k: evaluate(inverse, *self._slots((quantity + k * step, *rest)))
        )
        return np.asarray(np.log(np.abs(slope / step)))

    def outside(self, theta: list[FloatArray]) -> NDArray[np.bool_]:
        """Where the inverse has left its parameter's range, or been rounded onto a bound."""
        replaced = theta[list(self.space).index(self.replaced)]
        low, high = self.space[self.replaced]
        return (replaced <= low) | (replaced >= high)


def _chart(name: str, quantity: Quantity, space: dict[str, Bounds]) -> _Chart:
    replaced = name if name in space else quantity.replaces or next(iter(space))
    if replaced not in space:
        raise ValueError(f"{name} replaces {replaced!r}, but the parameters are {list(space)}")
    others = [Scale(other, *space[other]) for other in space if other != replaced]
    if quantity.inverse is None:
        return _Chart(space, [Scale(name, *space[name]), *others], name)
    first = Scale(name, *interval(quantity.bounds, name))
    return _Chart(
        space, [first, *others], replaced, Named(f"the inverse of {name}", quantity.inverse)
    )


@dataclass(frozen=True)
class _Posteriors:
    """One quantity's posteriors, one for each outcome x, short of their prior."""

    likelihood: Named
    x: FloatArray
    probability: FloatArray
    chart: _Chart

    def log_likelihood(
        self, theta: list[FloatArray], rows: IntArray, *values: FloatArray
    ) -> FloatArray:
        """With the Jacobian that turns a prior of the model's parameters into one of `values`."""
        with np.errstate(all="ignore"):
            jacobian = self.chart.log_jacobian(*values)
            logs = evaluate(self.likelihood, self.x[..., rows], *theta) + jacobian
        return np.where(self.chart.outside(theta), -np.inf, logs) if self.chart.inverse else logs

    def density(self, prior: Named, rows: IntArray, *values: FloatArray) -> FloatArray:
        theta = self.chart.parameters(*values)
        return self.log_likelihood(theta, rows, *values) + evaluate(prior, *theta)

    def fault(self, prior: Named, rows: IntArray, *values: FloatArray) -> ValueError:
        x, theta, inverse = self.x[..., rows], self.chart.parameters(*values), self.chart.inverse
        if inverse and np.isnan(theta).any():
            names = [scale.name for scale in self.chart.scales]
            return blame(names, list(values), (inverse, np.nan))
        likelihood = self.likelihood, evaluate(self.likelihood, x, *theta)[0]
        return blame(
            ["x", *self.chart.space], [x, *theta], likelihood, (prior, evaluate(prior, *theta)[0])
        )


class _Tabulated:
    """The likelihood on a grid, so that a posterior costs one call of its prior."""

    def __init__(
        self, posteriors: _Posteriors, reference: Named, nodes: int, margin: float
    ) -> None:
        chart, density = posteriors.chart, partial(posteriors.density, reference)
        self._posteriors = posteriors
        self.grid = grid = Grid.under(
            density, chart.scales, posteriors.probability.size, nodes, margin=margin
        )
        self._theta = chart.parameters(*grid.points.values)
        self._base = grid.gather(posteriors.log_likelihood(self._theta, *grid.arguments))
        self._base += grid.log_measure
        self._impossible = np.nonzero(self._base == -np.inf)
        share, self.log_reference = self.posterior(reference)
        advice = _FREE_RANGES if chart.inverse else ""
        grid.check(share, f"the reference posterior of {chart.scales[0].name}", advice, advice)

    def posterior(self, prior: Named) -> tuple[FloatArray, FloatArray]:
        """The nodes' joint probabilities, and the quantity's log probabilities given each x."""
        probability = self._posteriors.probability
        with np.errstate(all="ignore"):
            logs = self._base + self.grid.gather(evaluate(prior, *self._theta))
            logs[self._impossible] = -np.inf
            logs = self.grid.screen(logs, partial(self._posteriors.fault, prior), probability)
            share = weighted(logs, probability)
            marginal = logs
            if logs.ndim == 3:
                marginal = np.log(share.sum(axis=-1))
                if (marginal < _LOG_TINY).any():
                    rows = (marginal < _LOG_TINY).any(axis=1)
                    marginal[rows] = log_sum(logs[rows])
            return share, marginal - log_sum(marginal)[:, None]


class _Term:
    """One quantity's expected divergence, as a function of the family's parameters."""

    def __init__(
        self, posteriors: _Posteriors, reference: Named, family: Named, nodes: int
    ) -> None:
        self._posteriors, self._reference, self._family = posteriors, reference, family
        self._nodes = nodes
        self._tables: dict[float, _Tabulated] = {}
        self._table(*_REACHES[0])

    def _table(self, margin: float, growth: float) -> _Tabulated:
        if margin not in self._tables:
            nodes = round(growth * self._nodes)
            self._tables[margin] = _Tabulated(self._posteriors, self._reference, nodes, margin)
        return self._tables[margin]

    def __call__(self, *a: float) -> float:
        candidate = self._family.given(a)
        for reach in _REACHES:
            table = self._table(*reach)
            share, log_q = table.posterior(candidate)
            if sum(share.take([0, -1], axis).sum() for axis in range(1, share.ndim)) < 1e-11:
                break
            if share[:, [0, -1]][table.grid.widest].sum() > 1e-6:  # improper on any grid
                break
        name = table.grid.scales[0].name
        table.grid.check(share, f"the posterior of {name} under {candidate.name}")
        p = self._posteriors.probability[:, None] * np.exp(table.log_reference)
        used = (p > 1e-14) | ((p > 0) & (log_q > -np.inf))
        value = float(p[used] @ (table.log_reference[used] - log_q[used]))
        return np.inf if np.isnan(value) else max(value, 0.0)
