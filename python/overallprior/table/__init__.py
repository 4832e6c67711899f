"""Counts -> hyperposterior -> mixture of Dirichlet laws -> summaries."""

from .likelihood import log_marginal_likelihood
from .posterior import Posterior, fit
from .priors import PRIORS, reference_prior
from .rows import RowFits, fit_rows

__all__ = [
    "PRIORS",
    "Posterior",
    "RowFits",
    "fit",
    "fit_rows",
    "log_marginal_likelihood",
    "reference_prior",
]
