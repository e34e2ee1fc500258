"""Reading files that may be GZIP or ZLIB streams."""

from __future__ import annotations

import contextlib
import io
import zlib
from collections.abc import Iterator
from typing import Any

from tensorbrook._src.core import errors
from tensorbrook._src.files import gfile

_GZIP_FRAMING = 16  # Added to zlib's window size, it asks for a GZIP header and trailer.
_INPUT_PIECE = 1 << 16
_LARGEST_READ = 1 << 24


def window_bits(compression: str | bytes, bits: int = zlib.MAX_WBITS) -> int | None:
    """zlib's `wbits` for a compression type, or None for no compression."""
    name = compression.decode(errors="replace") if isinstance(compression, bytes) else compression
    if name not in ("", "GZIP", "ZLIB"):
        raise ValueError(f"the compression type must be '', 'GZIP' or 'ZLIB', not {name!r}")
    return {"GZIP": bits + _GZIP_FRAMING, "ZLIB": bits}.get(name)


class Inflater(io.RawIOBase):
    """The contents of one or more compressed streams that follow each other."""

    def __init__(self, source: Any, bits: int, name: str) -> None:
        self._source, self._bits, self._name = source, bits, name
        self._stream: Any = None  # None between streams.
        self._input = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            given = self._input or self._source.read(_INPUT_PIECE)
            if not given and self._stream is None:
                return 0
            stream = self._stream = self._stream or zlib.decompressobj(self._bits)
            try:
                data = stream.decompress(given, len(buffer))
            except zlib.error as error:
                raise errors.DataLossError.of(
                    f"{self._name} is corrupt, or is not compressed in this way: {error}"
                ) from None
            self._input = stream.unused_data if stream.eof else stream.unconsumed_tail
            if stream.eof:
                self._stream = None
            elif not given and not data:
                raise errors.DataLossError.of(f"{self._name} ends inside its compressed stream")
            if data:
                buffer[: len(data)] = data
                return len(data)


@contextlib.contextmanager
def reading(path: str, bits: int | None) -> Iterator[Any]:
    """A binary file of the uncompressed contents, whose failures become OpErrors."""
    with gfile.reporting(path), gfile.open_stream(path) as stream:
        if bits is None:
            yield stream
        else:
            yield io.BufferedReader(Inflater(stream, bits, path), _INPUT_PIECE)


def read_up_to(stream: Any, count: int) -> bytes:
    """`count` bytes or all that are left. Memory grows with what is there, not what is asked."""
    if count <= _LARGEST_READ:
        return stream.read(count)
    pieces = []
    while count and (piece := stream.read(min(count, _LARGEST_READ))):
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)
