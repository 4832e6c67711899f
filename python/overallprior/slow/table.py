"""The posterior of a table, from its printed formulas and plain adaptive quadrature.

Rising factorials are multiplied out, so the cost grows with n: keep it to a few thousand. The
Fisher information comes from mpmath, and the rest is float64, good to about 1e-10.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import mpmath
import numpy as np
from scipy.special import betainc, digamma, expit, logit, logsumexp, polygamma

from .._typing import FloatArray
from .kernels import fisher_information

_PRIORS = ("hierarchical", "approximate", "heavy-tailed")


def fit(
    frequencies: Mapping[int, int] | Iterable[int], m: float, prior: str = "hierarchical"
) -> "Posterior":
    """The slow twin of `overallprior.fit`.

    Parameters
    ----------
    frequencies
        A mapping from a count to the number of cells that hold it, or else the cells' counts.
        At least one must be positive.
    m
        The number of cells, which may be infinite.
    prior
        "hierarchical", "approximate" or "heavy-tailed".
    """
    if prior not in _PRIORS:
        raise ValueError(f"prior must be one of {', '.join(_PRIORS)}, not {prior!r}")
    if isinstance(frequencies, Mapping):
        frequencies = [x for x, cells in frequencies.items() for _ in range(cells)]
    counts = np.array(list(frequencies), dtype=float).ravel()
    if not ((counts >= 0) & (counts % 1 == 0)).all() or not 0 < np.count_nonzero(counts) <= m:
        raise ValueError(f"expected whole counts, from 1 to m={m} of them positive, not {counts}")
    return Posterior(counts[counts > 0], m, prior)


class Posterior:
    """A mixture with one component for each quadrature node.

    Attributes
    ----------
    weight, strength, discount
        The nodes: v or w, and d, which is 0 under the paper's priors.
    shift, unseen
        At a node, the seen cells and the unseen total are Dirichlet(count + shift, unseen).
    spreads
        Pairs of a probability and c: a symmetric Dirichlet whose weights sum to c splits the
        unseen total among the empty cells.
    """

    def __init__(self, counts: FloatArray, m: float, prior: str) -> None:
        self.m, self.prior = float(m), prior
        self.n, self.seen, self.empty = int(counts.sum()), len(counts), float(m - len(counts))
        self.x, self.cells = np.unique(counts, return_counts=True)
        self._log_root_information = functools.cache(self._root_information)
        nodes = np.array(self._nodes())
        log_mass, self.strength, self.discount = nodes[:, nodes[0] > nodes[0].max() - 33]
        self._log_total = float(logsumexp(log_mass))
        self.weight = np.exp(log_mass - self._log_total)
        if prior == "heavy-tailed":
            self.shift = -self.discount
            self.unseen = np.minimum(self.strength + (self.seen - 1) * self.discount, self.empty)
            self.spreads = heavy_spreads(self.discount, self.unseen, self.empty)
        else:
            self.shift = self.strength / self.m
            self.unseen = self.strength * (1 - self.seen / self.m)
            self.spreads = [(1.0, self.unseen)]
        self._total = self.n + self.seen * self.shift + self.unseen

    # The joint density of the hyperparameters and the partition of the observations.

    def _root_information(self, v: float) -> float:
        n = max(self.n, 2)
        if self.m == math.inf:  # (25)
            return math.log(sum(i / (v + i) ** 2 for i in range(n)) / v) / 2
        return float(mpmath.log(fisher_information(v / self.m, int(self.m), n))) / 2

    def _log_prior(self, t: FloatArray) -> FloatArray:
        """The density of t = log strength; that of (22) and (25) lacks its constant."""
        v, n = np.exp(t), max(self.n, 2)
        if self.prior == "hierarchical":
            return np.array([math.log(one) + self._log_root_information(one) for one in v.tolist()])
        log_density: FloatArray = np.log(0.5 * n * v**0.5 * (v + n) ** -1.5)  # (24)
        return log_density

    def _log_dirichlet(self, t: FloatArray) -> FloatArray:
        """m!/(m-K)! Π (a)_x / (v)_n, with the factors m·a taken together."""
        v = np.exp(t)
        placements = np.log1p(-np.arange(self.seen) / self.m).sum() + self.seen * t
        likelihood = placements + self._log_repeats(v / self.m) - _log_rising(v, self.n)
        joint: FloatArray = self._log_prior(t) + likelihood
        return joint

    def _log_pitman_yor(self, t: FloatArray, d: float) -> FloatArray:
        """All but the factor for repeats, which is free of w."""
        w = np.exp(t)
        openings = _log_rising(w, self.seen - 1, step=d)
        likelihood = openings - _log_rising(w + (1 - d), self.n - 1)
        joint: FloatArray = self._log_prior(t) + likelihood
        return joint

    def _log_repeats(self, shift: Any) -> Any:
        return self.cells @ np.array([_log_rising(1 + shift, x - 1) for x in self.x])

    def _strength_range(self, most: float = math.inf) -> list[float]:
        centre = math.log(self.n)
        return [centre - 70, min(2 * centre + 70, math.log(most))]

    def _nodes(
        self, most_strength: float = math.inf, most_discount: float = 1.0
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Log masses, strengths and discounts of a rule for the region below two bounds."""
        ends = self._strength_range(most_strength)
        if self.prior != "heavy-tailed":
            t, log_mass = _rule(self._log_dirichlet, ends, slight=1e-8)
            return log_mass, np.exp(t), 0 * t

        @functools.cache
        def at(log_odds: float) -> FloatArray:
            d = expit(log_odds)
            room = self.empty - (self.seen - 1) * d  # the w at which the cap on u sets in
            kinks = [math.log(room)] if room > 0 else []
            t, log_mass = _rule(lambda t: self._log_pitman_yor(t, d), ends, kinks)
            log_mass += self._log_repeats(-d) + math.log(d * (1 - d))
            return np.array([log_mass, np.exp(t), np.full_like(t, d)])

        def log_margin(points: FloatArray) -> FloatArray:
            return np.array([np.logaddexp.reduce(at(point)[0]) for point in points])

        points, log_masses = _rule(
            log_margin,
            [-30, min(30, logit(most_discount))],
            [logit(self.empty / (self.seen - 1))] if self.empty < self.seen - 1 else [],
        )
        log_mass, strength, discount = np.hstack([at(point) for point in points])
        log_mass += np.repeat(
            log_masses - log_margin(points), [at(point).shape[1] for point in points]
        )
        return log_mass, strength, discount

    # Summaries.

    def log_evidence(self) -> float:
        """The log probability of the partition of the observations into cells."""
        return self._log_total - float(logsumexp(_rule(self._log_prior, self._strength_range())[1]))

    def strength_cdf(self, strength: float) -> float:
        """P(v <= strength), or P(w <= strength)."""
        return math.exp(logsumexp(self._nodes(most_strength=strength)[0]) - self._log_total)

    def discount_cdf(self, discount: float) -> float:
        """P(d <= discount), under heavy tails."""
        return math.exp(logsumexp(self._nodes(most_discount=discount)[0]) - self._log_total)

    def moments(self, values: FloatArray, variances: Any = 0.0) -> tuple[float, float]:
        """The mean and deviation of a quantity, from its mean and variance at each node."""
        mean = float(self.weight @ values)
        return mean, math.sqrt(self.weight @ (variances + (values - mean) ** 2))

    def _shapes(self, x: int | None) -> tuple[FloatArray, FloatArray]:
        if x is None:
            return self.unseen, self.n + self.seen * self.shift
        if x == 0:
            return self.unseen / self.empty, self._total - self.unseen / self.empty
        return x + self.shift, (self.n - x) + (self.seen - 1) * self.shift + self.unseen

    def cell_moments(self, x: int | None) -> tuple[float, float]:
        """The mean and deviation for a cell seen x times, or with None for the unseen mass."""
        if x == 0:
            u, total, empty = self.unseen, self._total, self.empty
            share_squared = sum(p * (c / empty + 1) / (empty * (c + 1)) for p, c in self.spreads)
            mean = u / total / empty
            return self.moments(mean, u * (u + 1) / (total * (total + 1)) * share_squared - mean**2)
        a, b = self._shapes(x)
        return self.moments(a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1)))

    def cell_cdf(self, x: int | None, probability: float) -> float:
        """The CDF of the same quantities, but for an empty cell under heavy tails."""
        if x == 0 and self.prior == "heavy-tailed":
            raise ValueError("under heavy tails the slow twin has only an empty cell's moments")
        return float(self.weight @ betainc(*self._shapes(x), probability))

    def entropy(self) -> tuple[float, float]:
        """The mean and deviation of the entropy, in nats."""
        return self.moments(
            *entropy_moments(self.x, self.cells, self.shift, self.unseen, self.spreads, self.empty)
        )

    def log_predictive(self, cells: Iterable[tuple[int, int]]) -> float:
        """The log probability of further counts, given as (count so far, further count) pairs.

        At m=inf, the cells with no count so far stand for any distinct empty cells.
        """
        pairs = [(x, y) for x, y in cells if y > 0]
        size, novel = sum(y for _, y in pairs), [y for x, y in pairs if x == 0]
        if novel and self.empty == 0:
            return -math.inf
        logs = math.lgamma(size + 1) - sum(math.lgamma(y + 1) for _, y in pairs)
        logs += sum(_log_rising(x + self.shift, y) for x, y in pairs if x > 0)
        logs += _log_rising(self.unseen, sum(novel)) - _log_rising(self._total, size)
        choices = self.empty if self.empty < math.inf else 1.0
        split = [
            sum(np.log(c / choices) + _log_rising(c / self.empty + 1, y - 1) for y in novel)
            + (math.log(probability) - _log_rising(c, sum(novel)))
            for probability, c in self.spreads
        ]
        return float(logsumexp(logs + logsumexp(split, axis=0), b=self.weight))

    def expected_new_cells(self, size: int) -> float:
        """The expected number of empty cells that `size` more observations will fill."""
        if self.empty == 0:
            return 0.0
        a, b = self._shapes(None)
        chances = [
            math.comb(size, k)
            * np.exp(_log_rising(a, k) + _log_rising(b, size - k) - _log_rising(a + b, size))
            for k in range(size + 1)
        ]
        expected = 0.0
        for probability, c in self.spreads:
            filled = np.zeros_like(c)  # by the observations that have landed in empty cells
            for before, chance in enumerate(chances[1:]):
                filled += c * (1 - filled / self.empty) / (c + before)
                expected += probability * float(self.weight @ (chance * filled))
        return expected


def heavy_spreads(d: FloatArray, u: FloatArray, empty: float) -> list[tuple[float, FloatArray]]:
    """The three values of c under heavy tails, with their probabilities."""
    heaviness, spreads = -np.log1p(-d), []
    for probability, z in ((1 / 6, -(3**0.5)), (2 / 3, 0), (1 / 6, 3**0.5)):
        reach = u * np.exp(1.25 * heaviness + z * np.hypot(0.4, heaviness / 4))
        spreads.append((probability, reach * (1 + 3 * reach / max(empty, 1))))
    return spreads


def entropy_moments(
    x: FloatArray,
    cells: Any,
    shift: FloatArray,
    unseen: FloatArray,
    spreads: list[tuple[float, FloatArray]],
    empty: float,
) -> tuple[FloatArray, FloatArray]:
    """The entropy's mean and variance in each component (Wolpert and Wolf 1995).

    cells[i] cells hold the count x[i]. The entropy is that of the seen cells and the unseen total,
    plus that total times the entropy T of its split, which is independent of them.
    """
    tail, tail_squared = np.zeros((2, len(unseen)))
    for probability, c in spreads:
        a = c / max(empty, 1)
        mean = digamma(c + 1) - digamma(a + 1)
        variance = (a + 1) / (c + 1) * polygamma(1, a + 1) - polygamma(1, c + 1)
        tail += probability * mean
        tail_squared += probability * (variance + mean**2)

    weights = np.vstack([x[:, None] + shift, unseen])
    copies = np.append(cells, 1)
    total = copies @ weights
    # The mean of a cell's surprise, -log p, when the Dirichlet is weighted by p.
    surprise = digamma(total + 1) - digamma(weights + 1)
    surprise[-1] += tail
    mean = copies @ (weights * surprise) / total
    # Weighted by p·q for two cells, and by p² for one; both about the mean.
    paired = surprise + 1 / (total + 1) - mean
    doubled = (paired - 1 / (weights + 1)) ** 2 + polygamma(1, weights + 2)
    doubled[-1] += tail_squared - tail**2
    pairs = (copies @ (weights * paired)) ** 2 - copies @ (weights * paired) ** 2
    doubles = copies @ (weights * (weights + 1) * doubled)
    return mean, (pairs + doubles) / (total * (total + 1)) - polygamma(1, total + 2)


def _log_rising(z: Any, k: float, step: float = 1.0) -> Any:
    """The log of z (z + step) ... (z + (k-1) step)."""
    return np.log(np.add.outer(z, step * np.arange(k))).sum(axis=-1)


def _rule(
    log_f: Callable[[FloatArray], FloatArray],
    ends: list[float],
    kinks: Iterable[float] = (),
    slight: float = 1e-3,
) -> tuple[FloatArray, FloatArray]:
    """Points and log masses for exp(log_f), halving each panel until that changes nothing.

    Lobatto's rule samples a panel's ends, so a peak cannot hide between two panels. So that the
    rule serves other integrands too, only panels with a `slight` share of the mass may stay wide.
    """
    nodes, weights = _lobatto()

    @functools.cache
    def panel(a: float, b: float) -> tuple[FloatArray, FloatArray]:
        points = (a + b) / 2 + (b - a) / 2 * nodes
        return points, log_f(points) + np.log((b - a) / 2 * weights)

    edges = np.union1d(ends, [kink for kink in kinks if ends[0] < kink < ends[1]])
    while True:
        finer = np.union1d(edges, (edges[:-1] + edges[1:]) / 2)
        whole = np.array([panel(a, b)[1] for a, b in itertools.pairwise(edges)])
        points, halves = np.hstack([panel(a, b) for a, b in itertools.pairwise(finer)])
        top = max(whole.max(), halves.max())
        masses = np.exp(halves - top).reshape(len(whole), -1).sum(axis=1)
        rough = abs(np.exp(whole - top).sum(axis=1) - masses) > 1e-9 * masses.sum()
        rough |= (np.diff(edges) > 4) & (masses > slight * masses.sum())
        if not rough.any():
            return points, halves
        edges = np.union1d(edges, finer[1::2][rough])


@functools.cache
def _lobatto(size: int = 16) -> tuple[FloatArray, FloatArray]:
    legendre = np.polynomial.Legendre.basis(size - 1)
    nodes = np.concatenate([[-1], np.sort(legendre.deriv().roots().real), [1]])
    return nodes, 2 / (size * (size - 1) * legendre(nodes) ** 2)
