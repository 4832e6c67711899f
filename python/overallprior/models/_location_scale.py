"""Location-scale models: the choice of a method for the errors."""

from typing import Any

from numpy.typing import ArrayLike

from .any_errors import LocationScalePosterior
from .data import as_sample, require_spread
from .errors import Errors
from .power_errors import LaplacePosterior, PowerPosterior


def location_scale(x: ArrayLike, errors: Any, prior: str = "overall") -> LocationScalePosterior:
    """The posterior of `mu` and `sigma` where x = mu + sigma * error.

    Parameters
    ----------
    x : array_like
        At least two distinct values.
    errors : continuous scipy.stats distribution
        The law of the errors, such as ``stats.cauchy``, ``stats.t(4)`` or ``stats.Logistic()``.
    prior : {"overall"}
        1/sigma, the reference prior for either parameter.

    Returns
    -------
    LocationScalePosterior
        With `mu` and `sigma`.
    """
    values = as_sample(x, "x", 2)
    require_spread(values, "x")
    law = Errors(errors)
    if law.power_form is None:
        return LocationScalePosterior(values, law, prior)
    return (LaplacePosterior if law.power_form[0] == 1 else PowerPosterior)(values, law, prior)
