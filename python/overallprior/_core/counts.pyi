from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._typing import IntArray

_Array: TypeAlias = NDArray[Any]
_Summary: TypeAlias = tuple[IntArray, IntArray, int, int]
_TalliesOrBadRow: TypeAlias = tuple[IntArray, IntArray, IntArray] | int

def tally(counts: _Array, /) -> tuple[_Summary, NDArray[np.uint8], IntArray] | None: ...
def read_frequencies(frequencies: dict[Any, Any], /) -> _Summary | None: ...
def tally_dense_rows(matrix: _Array, /) -> _TalliesOrBadRow: ...
def tally_sparse_rows(
    pointers: _Array, indices: _Array, data: _Array, columns: int, /
) -> _TalliesOrBadRow: ...
def is_canonical(pointers: _Array, indices: _Array, columns: int, /) -> bool: ...
def survey_rows(rows: _Array, lengths: IntArray, /) -> _Array | None: ...
def gather_band(
    rows: _Array,
    columns: _Array,
    compressed: bool,
    data: _Array,
    zones: _Array,
    first_row: int,
    pointers: _Array,
    /,
) -> tuple[_Array, _Array]: ...
def count_objects(
    observations: Iterable[Any], vet: Callable[[Any, int], Hashable], /
) -> tuple[list[Hashable], IntArray]: ...
def count_integers(observations: _Array, /) -> tuple[IntArray, IntArray, IntArray]: ...
def squeeze_runs(ordered: IntArray, /) -> IntArray: ...
def hash_strings(offsets: _Array, text: NDArray[np.uint8], out: NDArray[np.uint64], /) -> None: ...

class StringCounter:
    def add(
        self,
        offsets: _Array,
        text: NDArray[np.uint8],
        weights: IntArray | None,
        codes_out: NDArray[np.int32] | None,
        /,
    ) -> None: ...
    def add_fixed(self, text: NDArray[np.uint8], width: int, /) -> None: ...
    def result(self) -> tuple[IntArray, IntArray]: ...
