"""The models of Berger, Bernardo and Sun (2015) other than the unordered multinomial.

Each takes data first and ``prior=`` by name, and returns a `ModelPosterior`.
"""

from ._bivariate_normal import bivariate_normal
from ._gamma import gamma, inverse_gamma
from ._hypergeometric import hypergeometric
from ._inverse_gaussian import inverse_gaussian
from ._location_scale import location_scale
from ._normal import normal
from ._normal_means import normal_means
from ._stress_strength import stress_strength
from .hazards import bivariate_binomial, ordered_multinomial
from .result import ModelPosterior

__all__ = [
    "ModelPosterior",
    "bivariate_binomial",
    "bivariate_normal",
    "gamma",
    "hypergeometric",
    "inverse_gamma",
    "inverse_gaussian",
    "location_scale",
    "normal",
    "normal_means",
    "ordered_multinomial",
    "stress_strength",
]
