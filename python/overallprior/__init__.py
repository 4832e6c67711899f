"""Objective Bayesian inference on large sparse count tables."""

from importlib import import_module
from typing import TYPE_CHECKING

from .runtime import get_num_threads, instruction_set, set_num_threads

if TYPE_CHECKING:
    from . import boundary, methods, models, plot, slow
    from .counts import Counts, read_counts
    from .distributions import Distribution
    from .kernels import (
        beta_kl,
        cell_logpmf,
        dirichlet_kl,
        fisher_information,
        gamma_kl,
        log_fisher_information,
        log_tail,
        optimal_concentration,
        reference_distance,
        tail,
        tails,
    )
    from .slow import validate
    from .table import Posterior, RowFits, fit, fit_rows, log_marginal_likelihood, reference_prior

__version__ = "0.1.0"

__all__ = [
    "Counts",
    "Distribution",
    "Posterior",
    "RowFits",
    "beta_kl",
    "boundary",
    "cell_logpmf",
    "dirichlet_kl",
    "fisher_information",
    "fit",
    "fit_rows",
    "gamma_kl",
    "get_num_threads",
    "instruction_set",
    "log_fisher_information",
    "log_marginal_likelihood",
    "log_tail",
    "methods",
    "models",
    "optimal_concentration",
    "plot",
    "read_counts",
    "reference_distance",
    "reference_prior",
    "set_num_threads",
    "slow",
    "tail",
    "tails",
    "validate",
]

# Everything loads on first use, so that importing the package costs little more than NumPy.
_SUBPACKAGES = ("boundary", "methods", "models", "plot", "slow")
_HOMES = {
    "counts": ("Counts", "read_counts"),
    "distributions": ("Distribution",),
    "slow": ("validate",),
    "table": (
        "Posterior",
        "RowFits",
        "fit",
        "fit_rows",
        "log_marginal_likelihood",
        "reference_prior",
    ),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in _SUBPACKAGES:
            return import_module(f".{name}", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = next((home for home, names in _HOMES.items() if name in names), "kernels")
        globals()[name] = getattr(import_module(f".{home}", __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
