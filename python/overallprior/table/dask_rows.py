"""The rows of a Dask array, tallied and fitted block by block where the blocks are."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._typing import FloatArray
from ..counts import CountRows, Counts, RowTallies
from .priors import Prior
from .row_means import Common, row_means

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Result = TypeVar("Result")


class DaskRows:
    """Answers as `CountRows` does, computing only the blocks that an answer needs."""

    row_labels = None

    def __init__(self, matrix: Any, m: float | None) -> None:
        if matrix.ndim != 2:
            raise ValueError(f"a matrix of counts has 2 axes, but this has shape {matrix.shape}")
        if np.isnan(matrix.shape).any():
            raise ValueError("the Dask array's shape is unknown; call its compute_chunk_sizes()")
        # Each block holds whole rows.
        self._matrix = matrix if matrix.numblocks[1] == 1 else matrix.rechunk({0: "auto", 1: -1})
        self._starts = np.cumsum([0, *self._matrix.chunks[0][:-1]]).tolist()
        self.m = CountRows(np.empty((0, matrix.shape[1]), np.int64), m).m

    def __len__(self) -> int:
        return int(self._matrix.shape[0])

    def _map(self, job: Callable[[CountRows, int], Result]) -> tuple[Result, ...]:
        from dask.base import compute
        from dask.delayed import delayed

        task = delayed(partial(_on_block, job, self.m), pure=False)
        blocks = zip(self._matrix.to_delayed()[:, 0], self._starts, strict=True)
        tasks = [task(block, start) for block, start in blocks]
        results: tuple[Result, ...] = compute(*tasks)  # type: ignore[no-untyped-call]
        return results

    def row(self, i: int) -> Counts:
        return CountRows(self._matrix[i : i + 1].compute(), self.m).row(0)

    def tallies(self) -> Iterator[RowTallies]:
        return (tallies for part in self._map(_tallies) for tallies in part)

    def means(self, prior: Prior, common: Common) -> FloatArray:
        return np.hstack(self._map(partial(_means, prior, common)))

    def to_csr(self) -> "csr_array[np.int64]":
        from scipy import sparse

        return sparse.vstack(self._map(_sparse), format="csr")


def _on_block(job: Callable[[CountRows, int], Result], m: float, block: Any, start: int) -> Result:
    try:
        return job(CountRows(block, m), start)
    except ValueError as error:
        raise ValueError(f"in the block whose row 0 is row {start}: {error}") from error


def _tallies(rows: CountRows, start: int) -> list[RowTallies]:
    return [block._replace(start=block.start + start) for block in rows.tallies()]


def _means(prior: Prior, common: Common, rows: CountRows, _start: int) -> FloatArray:
    return row_means(rows.tallies(), float(rows.m), prior, common)


def _sparse(rows: CountRows, _start: int) -> "csr_array[np.int64]":
    return rows.to_csr()
