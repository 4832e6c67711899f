"""A file or a stream as decompressed bytes, and those as blocks of whole lines."""

from __future__ import annotations

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from ..._progress import progress

_BUFFER = 1 << 16
BLOCK_BYTES = 1 << 21


class _Metered(io.RawIOBase):
    """Reports what is read from a stream of bytes or text. Only its end makes a read short."""

    def __init__(self, stream: IO[Any], report: Callable[[int], None]) -> None:
        self._stream, self._report, self._ahead = stream, report, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._ahead
        while len(data) < len(buffer) and (more := self._stream.read(len(buffer) - len(data))):
            data += more.encode() if isinstance(more, str) else more
        data, self._ahead = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        self._report(len(data))
        return len(data)


@contextmanager
def decompressed(stream: IO[Any], size: int | None) -> Iterator[io.BufferedReader[Any]]:
    """Yield the stream's content, with a progress bar if reading it takes long."""
    with progress(size, "Reading", "B") as bar:
        content = io.BufferedReader(_Metered(stream, bar.update), _BUFFER)
        if not content.peek().startswith(b"\x1f\x8b"):
            yield content
            return
        try:
            with gzip.open(content) as inner:
                yield io.BufferedReader(inner, _BUFFER)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"the gzip data is damaged: {error}") from None


def count_line_ends(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def line_blocks(content: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Yield blocks of whole lines as UTF-8, each line with a Unix line end."""
    utf8 = codecs.lookup(encoding).name == "utf-8"
    above = 0
    # Once it has freed a block this large, glibc keeps freed memory for reuse (see mallopt(3)). It
    # would otherwise fault each block's buffers in afresh, which adds a third to a long read.
    np.empty(31 << 20, np.uint8)
    # An undecodable byte becomes a surrogate, which fails to encode at a known place.
    with io.TextIOWrapper(content, "utf-8-sig" if utf8 else encoding, "surrogateescape") as lines:
        while text := lines.read(BLOCK_BYTES) + lines.readline():
            try:
                block, fault = text.encode(), text.find("\0")
            except UnicodeEncodeError as error:
                fault = error.start
            if fault >= 0:
                line = above + text.count("\n", 0, fault) + 1
                raise ValueError(
                    f"line {line} has the byte {ord(text[fault]) & 255:#04x}, so it is not "
                    f"{encoding} text; if it is text, pass --encoding (encoding= in Python), such "
                    "as cp1252 or utf-16"
                )
            yield block if block.endswith(b"\n") else block + b"\n"
            above += count_line_ends(block)
