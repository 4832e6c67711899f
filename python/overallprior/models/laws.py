"""Standard laws that several models share, in forms that hold at any shape and in any units."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._elementary import exp_excess
from .._typing import FloatArray
from ..distributions import EXP, Affine, Quadrature, Transform
from .special import log_cosh

LogDensity = Callable[[FloatArray], FloatArray]

SINH = Transform(
    np.sinh,
    np.arcsinh,
    log_cosh,
    difference=lambda u, step: 2 * np.cosh(u + step / 2) * np.sinh(step / 2),
)


def scaled_exp(unit: float) -> Transform:
    """The map x = unit * exp(u)."""
    return EXP.then(Affine(0.0, unit))


def missing_moments(tail_index: float, mean: float = math.inf) -> dict[str, float]:
    """The moments that a tail falling as x**-tail_index lacks, as arguments for Quadrature.

    `mean` stands for a missing mean: NaN if both tails are that heavy.
    """
    if tail_index <= 1:
        return {"mean": mean, "std": abs(mean)}
    return {"std": math.inf} if tail_index <= 2 else {}


def log_chi(u: FloatArray, dof: float) -> FloatArray:
    """The log density, less its maximum, of u = log(chi / sqrt(dof))."""
    return np.asarray(dof * (u - np.expm1(2 * u) / 2))


def scale_law(
    root: float, dof: float, log_density: LogDensity | None = None, tail_index: float | None = None
) -> Quadrature:
    """The law of root / chi(dof), or of one near it, from the density of -log(chi / sqrt(dof))."""
    moments = missing_moments(tail_index or dof)
    return Quadrature(
        log_density or (lambda u: log_chi(-u, dof)),
        scaled_exp(root / math.sqrt(dof)),
        scale=1 / math.sqrt(2 * dof),
        mean=moments.get("mean"),
        std=moments.get("std"),
    )


def location_law(
    centre: float,
    unit: float,
    dof: float,
    log_density: LogDensity | None = None,
    tail_index: float | None = None,
    *,
    symmetric: bool = True,
) -> Quadrature:
    """The law of centre + unit * Z / chi(dof), or of one near it, from that of asinh(Z / chi)."""
    moments = missing_moments(tail_index or dof, math.nan)
    return Quadrature(
        log_density or (lambda u: -dof * log_cosh(u)),
        SINH.then(Affine(centre, unit)),
        scale=1 / math.sqrt(dof),
        mean=moments.get("mean", centre if symmetric else None),
        std=moments.get("std"),
    )


def inverse_gamma_law(total: float, shape: float) -> Quadrature:
    """The law of total / Gamma(shape)."""
    mean = total / (shape - 1) if shape > 1 else math.inf
    return Quadrature(
        lambda u: -shape * exp_excess(-u),
        scaled_exp(total / shape),
        scale=1 / math.sqrt(shape),
        mean=mean,
        std=mean / math.sqrt(shape - 2) if shape > 2 else math.inf,
    )


def draw_until(
    size: int, propose: Callable[[int], tuple[FloatArray, NDArray[np.bool]]]
) -> FloatArray:
    """Rejection sampling: `propose(k)` gives k proposals, on its last axis, and which to keep."""
    kept: list[FloatArray] = []
    missing = size
    while missing > 0 or not kept:
        proposals, accepted = propose(missing + missing // 4 + 16)
        kept.append(np.compress(accepted, proposals, axis=-1))
        missing -= kept[-1].shape[-1]
    return np.concatenate(kept, axis=-1)[..., :size]
