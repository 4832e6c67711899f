"""Is a vague prior safe? Permissible boundary priors, after Yanagimoto and Ohnishi (2013)."""

from .assessment import Check, Criteria, check, criteria
from .conjugate import NormalConjugate, NormalMean
from .custom import Custom
from .family import Boundary, Family, Verdict
from .gaussian import Normal
from .linear import Linear
from .location import Location, LocationScale
from .logit import Logit
from .multinomial import Multinomial
from .poisson import Poisson
from .posterior import Posterior, Vector
from .recipes import Power
from .smoothing import Smoothing
from .unscaled import UnscaledSmoothing

__all__ = [
    "Boundary",
    "Check",
    "Criteria",
    "Custom",
    "Family",
    "Linear",
    "Location",
    "LocationScale",
    "Logit",
    "Multinomial",
    "Normal",
    "NormalConjugate",
    "NormalMean",
    "Poisson",
    "Posterior",
    "Power",
    "Smoothing",
    "UnscaledSmoothing",
    "Vector",
    "Verdict",
    "check",
    "criteria",
]
