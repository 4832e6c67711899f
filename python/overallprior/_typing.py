"""Type aliases used across the package."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]
# A string, because numpy.random is imported on first use.
Seed: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"
