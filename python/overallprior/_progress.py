"""A progress bar for long jobs that costs short ones nothing."""

import sys
import time
from typing import Any, Self

_DELAY_SECONDS = 1.0


class Progress:
    """Counts finished work, and shows a bar once the job has run for a second."""

    __slots__ = ("_bar", "_description", "_done", "_show_at", "_total", "_unit")

    def __init__(self, total: int | None, description: str, unit: str) -> None:
        self._total, self._description, self._unit = total, description, unit
        self._done = 0
        self._bar: Any = None
        self._show_at: float | None = time.monotonic() + _DELAY_SECONDS

    def update(self, amount: int = 1) -> None:
        """Record `amount` more units as finished."""
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._show_at is not None and time.monotonic() >= self._show_at:
            self._show_at = None
            if _someone_is_watching():
                self._bar = self._open_bar()

    def _open_bar(self) -> Any:
        # The text bar serves notebooks too, and unlike tqdm.auto never warns about ipywidgets.
        from tqdm import tqdm

        return tqdm(
            total=self._total,
            initial=self._done,
            desc=self._description,
            unit=self._unit,
            unit_scale=True,
            leave=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def progress(total: int | None, description: str, unit: str) -> Progress:
    """Return a context manager whose ``update(amount)`` advances a bar on standard error.

    The bar appears only on a terminal or in a notebook. `total` is None where it is unknown.
    """
    return Progress(total, description, unit)


def _someone_is_watching() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())
