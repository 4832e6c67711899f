"""Is a vague prior safe? Permissible boundary priors, after Yanagimoto and Ohnishi (2013)."""

from .assessment import Check, Criteria, check, criteria
from .conjugate import NormalConjugate, NormalMean, Poisson
from .family import Boundary, Family, Verdict
from .gaussian import Normal
from .linear import Linear
from .multinomial import Multinomial
from .posterior import Posterior, Vector
from .smoothing import Smoothing

__all__ = [
    "Boundary",
    "Check",
    "Criteria",
    "Family",
    "Linear",
    "Multinomial",
    "Normal",
    "NormalConjugate",
    "NormalMean",
    "Poisson",
    "Posterior",
    "Smoothing",
    "Vector",
    "Verdict",
    "check",
    "criteria",
]
