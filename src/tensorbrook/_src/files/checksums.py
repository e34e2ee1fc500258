"""CRC-32C, as record files and checkpoints store it."""

from __future__ import annotations

import functools
from typing import Any

_PIECE = 1 << 18


@functools.cache
def _extend() -> Any:
    import google_crc32c  # noqa: PLC0415

    return google_crc32c.extend


def crc32c(data: Any, crc: int = 0) -> int:
    """The checksum of bytes or a flat byte buffer, going on from that of what came before."""
    extend = _extend()
    if type(data) is bytes:
        return extend(crc, data)
    # The library takes only immutable bytes, so a buffer is copied in pieces that stay in cache.
    view = memoryview(data)
    for start in range(0, len(view), _PIECE):
        crc = extend(crc, view[start : start + _PIECE].tobytes())
    return crc


def mask(crc: int) -> int:
    """The stored form of a checksum, which keeps data that holds checksums checkable."""
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def masked_crc32c(data: Any) -> int:
    return mask(crc32c(data))
