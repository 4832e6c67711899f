"""Seeded random arguments for the kernels, spread over the regimes in which formulas fail."""

import math
from typing import TypeAlias

import numpy as np

from .._typing import FloatArray

Range: TypeAlias = tuple[float, float]

SHAPES: Range = (1e-12, 1e15)
PAIRINGS = ("apart", "close", "proportional", "partly equal")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def whole(rng: np.random.Generator, low: float, high: float) -> int:
    """A whole number from `low` to `high`, about log-uniform, that a double holds exactly."""
    return int(min(max(log_uniform(rng, low + 1, high + 2) - 1, low), high))


def two_laws(
    rng: np.random.Generator, size: int, pairing: str, shapes: Range = SHAPES
) -> tuple[FloatArray, FloatArray]:
    """The parameters of two laws, related as one of `PAIRINGS` says."""
    first, other = np.exp(rng.uniform(math.log(shapes[0]), math.log(shapes[1]), (2, size)))
    nudge = np.exp(rng.normal(size=size) * log_uniform(rng, 1e-16, 1))
    if pairing == "close":
        return first, first * nudge
    if pairing == "proportional":
        return first, first * nudge * math.exp(rng.normal() * log_uniform(rng, 1e-12, 4))
    if pairing == "partly equal":
        changed = np.arange(size) == rng.integers(size)
        return first, np.where(changed, other if rng.random() < 0.5 else first * nudge, first)
    return first, other


def prior(rng: np.random.Generator) -> tuple[float, float]:
    """(a, m): m from 2 to 1e20, and a from 1e-6/m to 1e6, often with m·a moderate."""
    m = float(whole(rng, 2, rng.choice([10, 1e6, 1e20])))
    return log_uniform(rng, 1e-6 / m, rng.choice([1e3 / m, 1e6])), m


def count(rng: np.random.Generator, a: float, b: float, n: int, last: int) -> int:
    """A count up to `last`: near 0, near n, anywhere, or near a beta-binomial law's mean."""
    p, q = a / (a + b), b / (a + b)
    deviation = math.sqrt(n * p * q * ((a + b + n) / (a + b + 1)))
    near_end = whole(rng, 0, last)
    near_mean = n * p + deviation * rng.normal() * rng.choice([1, 3, 15])
    choices = (near_end, last - near_end, rng.uniform(0, n), near_mean, near_mean)
    return int(min(max(choices[rng.integers(len(choices))], 0), last))
