from collections.abc import Sequence

import numpy as np

from .._typing import FloatArray

def ufunc(name: str, doc: str, parameters: Sequence[str], /) -> np.ufunc: ...
def fill_tails(a: float, m: float, out: FloatArray) -> bool: ...
