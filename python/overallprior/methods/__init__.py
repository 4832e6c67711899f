"""Ways to find an overall prior for a model of your own (Berger, Bernardo and Sun, 2015).

In the order in which to try them: `common_prior`, `Hierarchical`, `asymptotic_distance` or
`reference_distance`, and `geometric_average`.
"""

from .asymptotic import asymptotic_distance
from .averages import arithmetic_average, geometric_average
from .common import NoCommonPriorError, common_prior
from .distance import Distance, Optimum
from .exact import Model, reference_distance
from .hierarchical import Hierarchical
from .inputs import AccuracyError, ImproperError
from .known import expected_divergence
from .quantity import Quantity

__all__ = [
    "AccuracyError",
    "Distance",
    "Hierarchical",
    "ImproperError",
    "Model",
    "NoCommonPriorError",
    "Optimum",
    "Quantity",
    "arithmetic_average",
    "asymptotic_distance",
    "common_prior",
    "expected_divergence",
    "geometric_average",
    "reference_distance",
]
