"""What the caller says about a file; None leaves it to be recognised."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from ..checks import show

Layout: TypeAlias = Literal["counts", "matrix", "records", "frequencies"]

MISSING_ADVICE = "pass --missing LABEL (missing= in Python) to count what is missing under a label"


@dataclass(frozen=True)
class Options:
    layout: Layout | None = None
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    row_labels: bool | None = None
    sep: str | None = None
    skip: int | None = None
    encoding: str = "utf-8"
    thousands: str | None = None
    missing: str | None = None

    def __post_init__(self) -> None:
        if self.layout is not None and self.layout not in get_args(Layout):
            raise ValueError(f"layout must be one of {get_args(Layout)}, not {show(self.layout)}")
        for name in ("header", "row_labels"):
            if not isinstance(value := getattr(self, name), bool | None):
                raise TypeError(f"{name} must be True or False, not {show(value)}")
        for name in ("sep", "thousands"):
            value = getattr(self, name)
            if value and (len(value.encode()) != 1 or value in '\r\n"0123456789'):
                raise ValueError(f"{name} must be one ASCII sign, not {show(value)}")
        if self.skip is not None and self.skip < 0:
            raise ValueError(f"skip must be a number of lines, not {show(self.skip)}")
        if isinstance(self.columns, str):
            raise TypeError(f"columns must be a list of names or numbers, not {show(self.columns)}")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise ValueError(f"{show(self.encoding)} is not a text encoding") from None


def ambiguous(question: str, *answers: str) -> ValueError:
    """Return the error that names the command-line options, and the keywords, that settle it."""
    options = (answer.split()[0].removeprefix("--").removeprefix("no-") for answer in answers)
    keywords = dict.fromkeys(f"{option.replace('-', '_')}=" for option in options)
    return ValueError(f"{question}: pass {' or '.join(answers)} ({', '.join(keywords)} in Python)")
