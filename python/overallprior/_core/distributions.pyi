from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from .._typing import FloatArray

DEPTH: float
DEPTH_MARGIN: float

class Table:
    def __init__(
        self,
        log_density: Callable[[FloatArray], ArrayLike],
        centre: float,
        scale: float,
        bounds: tuple[float, float],
        breaks: Sequence[float],
        depths: tuple[float, float],
        /,
    ) -> None: ...
    @property
    def peak(self) -> float: ...
    @property
    def height(self) -> float: ...
    @property
    def log_mass(self) -> float: ...
    def log_tail(self, points: FloatArray, upper: bool, /) -> FloatArray: ...
    def quantiles(self, probabilities: FloatArray, upper: bool, /) -> FloatArray: ...
    def cells(self, depth: float, /) -> FloatArray: ...
    def rule(self, cells: FloatArray, /) -> tuple[FloatArray, FloatArray]: ...

def maximise(
    function: Callable[[FloatArray], ArrayLike], lower: float, upper: float, /
) -> float: ...
