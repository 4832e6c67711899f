"""The user's Fisher information matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._typing import FloatArray
from .inputs import Function, describe


@dataclass(frozen=True)
class Information:
    """Calls a function of scalar parameters that returns a matrix, or the diagonal of one."""

    function: Function
    names: Sequence[str]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"information must be a function, not {self.function!r}")

    def __call__(self, points: FloatArray) -> FloatArray:
        """The matrices at the rows of `points`, each finite with a positive diagonal."""
        k = len(self.names)
        matrices = np.zeros((len(points), k, k))
        with np.errstate(all="ignore"):
            for matrix, point in zip(matrices, points, strict=True):
                value = np.atleast_1d(np.asarray(self.function(*point), dtype=float))
                if value.shape not in ((k,), (k, k)):
                    raise ValueError(
                        f"information must return a {k} by {k} matrix or its diagonal, "
                        f"not shape {value.shape}"
                    )
                matrix[:] = np.diag(value) if value.ndim == 1 else value
        wrong = ~np.isfinite(matrices) | (np.eye(k, dtype=bool) & (matrices <= 0))
        for at, i, j in np.argwhere(wrong)[:1]:
            value = matrices[at, i, j]
            raise ValueError(
                f"information returned {'NaN' if np.isnan(value) else value} for "
                f"({self.names[i]}, {self.names[j]}) at {describe(self.names, points[at])}"
            )
        return matrices
