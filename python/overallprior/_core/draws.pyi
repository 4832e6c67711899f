from collections.abc import Sequence

from overallprior._typing import FloatArray

def dirichlet(
    counts: FloatArray,
    shift: FloatArray,
    unseen_weight: FloatArray,
    empty_shape: FloatArray,
    key: Sequence[int],
    log: bool,
    needs_logs: bool,
    /,
) -> FloatArray: ...
