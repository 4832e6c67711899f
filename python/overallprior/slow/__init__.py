"""The printed formulas in mpmath, to check the fast code against. They share no arithmetic with it.

Each kernel takes single numbers and returns an ``mpmath.mpf``, or NaN outside its domain. The
working precision rises until the result is right to ``mpmath.mp.dps`` digits, and at least to 20.
Formulas that are sums over the sample cost time in proportion to n. `fit` is the twin of
the table posterior.
"""

from .kernels import (
    beta_binomial_log_tail,
    beta_binomial_logpmf,
    beta_kl,
    cell_logpmf,
    dirichlet_kl,
    fisher_information,
    gamma_kl,
    log_fisher_information,
    log_marginal_likelihood,
    log_tail,
    optimal_concentration,
    reference_distance,
    tail,
    tails,
)
from .table import fit
from .validation import Validation, validate

__all__ = [
    "Validation",
    "beta_binomial_log_tail",
    "beta_binomial_logpmf",
    "beta_kl",
    "cell_logpmf",
    "dirichlet_kl",
    "fisher_information",
    "fit",
    "gamma_kl",
    "log_fisher_information",
    "log_marginal_likelihood",
    "log_tail",
    "optimal_concentration",
    "reference_distance",
    "tail",
    "tails",
    "validate",
]
