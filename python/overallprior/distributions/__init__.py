"""Distributions that answer as SciPy's frozen ones do, from a log density or a closed form."""

from .base import Distribution
from .closed import ClosedForm, PointMass
from .gauss import gauss_legendre, gauss_panels
from .marginal import log_marginal
from .mixture import BetaMixture, MixingPanels
from .quadrature import Quadrature
from .summary import Summary, summarise
from .transformed import Transformed
from .transforms import EXP, IDENTITY, LOGISTIC, TANH, Affine, Transform

__all__ = [
    "EXP",
    "IDENTITY",
    "LOGISTIC",
    "TANH",
    "Affine",
    "BetaMixture",
    "ClosedForm",
    "Distribution",
    "MixingPanels",
    "PointMass",
    "Quadrature",
    "Summary",
    "Transform",
    "Transformed",
    "gauss_legendre",
    "gauss_panels",
    "log_marginal",
    "summarise",
]
