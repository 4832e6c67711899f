from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from overallprior._typing import FloatArray

def stirling_remainder(z: FloatArray, /) -> FloatArray: ...
def scaled_trigamma_excess(z: FloatArray, /) -> FloatArray: ...
def draw_means(
    x: FloatArray, kept: FloatArray, unit: float, key: Sequence[int], /
) -> FloatArray: ...
def log_product_moment(
    a: FloatArray, b: FloatArray, repeats: ArrayLike, least: float, gaps: NDArray[np.complex128], /
) -> NDArray[np.complex128]: ...
