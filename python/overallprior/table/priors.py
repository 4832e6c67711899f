"""The priors that `fit` knows, and the reference prior of the concentration."""

import math
import numbers
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._arguments import whole_number
from .._core import posterior as _native
from .._typing import FloatArray
from ..distributions import EXP, Affine, Distribution, Quadrature, Transformed

# In the order of the C++ enumeration.
HYPERPRIORS = ("hierarchical", "approximate", "heavy-tailed", "auto")
ESTIMATED = ("posterior-mode", "max-likelihood")
_CONCENTRATIONS = {"jeffreys": 0.5, "laplace": 1.0}
PRIORS = (*HYPERPRIORS, *ESTIMATED, "reference-distance", "perks", *_CONCENTRATIONS)

_LARGEST = 1e300
_ADVICE = 'prior="hierarchical" answers every table'


@dataclass(frozen=True)
class Prior:
    """A prior's name, which is "fixed" for a number, and its a where that is a constant."""

    name: str
    concentration: float | None = None


_BY_NAME = {name: Prior(name, _CONCENTRATIONS.get(name)) for name in PRIORS}


def parse_prior(prior: str | float) -> Prior:
    """The prior that a user's argument names."""
    if isinstance(prior, str):
        known = _BY_NAME.get(prior) or _BY_NAME.get(prior.strip().lower().replace("_", "-"))
        if known is None:
            raise ValueError(f"unknown prior {prior!r}: use {', '.join(PRIORS)}, or a number a")
        return known
    if isinstance(prior, bool) or not isinstance(prior, numbers.Real):
        raise TypeError(f"prior must be a name or a number a, not {prior!r}")
    if isinstance(prior, np.generic):
        prior = float(prior)
    if not 1 / _LARGEST <= prior <= _LARGEST:
        raise ValueError(f"a prior given as a number a must be from 1e-300 to 1e300, not {prior}")
    return Prior("fixed", float(prior))


def preset_strength(prior: Prior, m: float, n: FloatArray) -> FloatArray:
    """The v of a prior that looks at no more than m and n, for tables of the sizes `n`."""
    if prior.name == "perks":
        return np.ones_like(n)
    if prior.concentration is None:
        from ..kernels import optimal_concentration

        cells = min(m, 1e100)  # m a* has long reached its limit
        sizes, places = np.unique(n, return_inverse=True)
        strengths: FloatArray = cells * optimal_concentration(cells, sizes)
        return strengths[places]
    if m == math.inf:
        raise ValueError(f"at m = inf a fixed a would give the prior infinite weight; {_ADVICE}")
    if m * prior.concentration > _LARGEST:
        raise ValueError(
            f"a fixed a = {prior.concentration:g} on m = {m:g} cells has a strength m·a beyond "
            f"1e300, which leaves the data no weight; {_ADVICE}"
        )
    return np.full_like(n, m * prior.concentration)


def check_estimate(prior: Prior, strength: float, place: str = "this table") -> float:
    """The estimated v, unless it lies at an end of its range."""
    if 0 < strength < math.inf:
        return strength
    if strength > 0:
        reason = "the counts are too even, so the likelihood rises for ever with a"
    elif prior.name == "posterior-mode":
        reason = "with fewer than two cells seen the mode is at a = 0"
    else:
        reason = "with fewer than two cells seen the likelihood has no maximum at any a > 0"
    raise ValueError(f'prior="{prior.name}" has no answer for {place}: {reason}; {_ADVICE}')


def strength_prior(m: float, sizes: FloatArray, *, exact: bool) -> Distribution:
    """The law of the strength under (22) or (24), for tables of these sizes that share it."""
    return Quadrature(
        partial(_log_prior_density, m, sizes, exact),
        EXP,
        centre=math.log(max(sizes.max(), 2) / 2),
        scale=2.0,
        mean=math.inf,
        std=math.inf,
    )


def _log_prior_density(m: float, sizes: FloatArray, exact: bool, z: FloatArray) -> FloatArray:
    return _native.log_prior_density(m, sizes, exact, z)


def per_cell(strength: Distribution, m: float) -> Distribution:
    """The law of a = v/m."""
    return Transformed(strength, Affine(0.0, 1 / m))


def reference_prior(m: float, n: float, approximate: bool = False) -> Distribution:
    """The reference prior of the concentration a, normalised.

    Parameters
    ----------
    m
        The number of cells, from 2 to 1e300.
    n
        The number of observations, up to 2**53. Fewer than 2 say nothing about a, and get the
        prior for n = 2.
    approximate
        Whether to give (24) in place of (22), of Berger, Bernardo and Sun (2015).

    Notes
    -----
    The density is unbounded at 0 and falls like 1/a², so the mode is 0 and the mean infinite.
    """
    cells = float(whole_number(m, "m", 2, _LARGEST))
    sizes = np.array([float(whole_number(n, "n"))])
    return per_cell(strength_prior(cells, sizes, exact=not approximate), cells)
