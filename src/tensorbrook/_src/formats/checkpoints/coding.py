"""The byte codings inside a checkpoint's index. Malformed input is a ValueError."""

from __future__ import annotations

from collections.abc import Iterable


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


class Scanner:
    """Reads bytes from the front, and never past the end."""

    def __init__(self, data: bytes) -> None:
        self._data, self.position = data, 0

    def __bool__(self) -> bool:
        return self.position < len(self._data)

    def take(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        if self.position > len(self._data):
            raise ValueError(f"{count} bytes are declared where {len(self._data) - start} are left")
        return self._data[start : self.position]

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            digit = self.take(1)[0]
            number |= (digit & 127) << shift
            if digit < 128:
                return number
        raise ValueError("a number is longer than 64 bits")


def unsnappy(data: bytes) -> bytes:
    """Decompress a raw Snappy block."""
    source, result = Scanner(data), bytearray()
    size = source.varint()
    while source and len(result) < size:
        count, kind = divmod(source.fixed(1), 4)
        if kind == 0:
            result += source.take(1 + (count if count < 60 else source.fixed(count - 59)))
            continue
        if kind == 1:
            count, distance = count % 8 + 4, count // 8 * 256 + source.fixed(1)
        else:
            count, distance = count + 1, source.fixed(2 if kind == 2 else 4)
        if not 0 < distance <= len(result):
            raise ValueError("a compressed block refers to bytes before its start")
        start = len(result) - distance
        # A copy that runs into its own output repeats.
        result += (result[start : start + count] * (count // distance + 1))[:count]
    if source or len(result) != size:
        raise ValueError(f"a compressed block does not hold the {size} bytes that it declares")
    return bytes(result)


def slice_key(name: bytes, extents: Iterable[tuple[int, int]]) -> bytes:
    """The key of the part of a tensor that has a (start, length) on each axis. -1 means all."""
    bounds = [_ordered(number) for extent in extents for number in extent]
    escaped = b"\0\xff".join(part.replace(b"\xff", b"\xff\0") for part in name.split(b"\0"))
    rank = bytes([1, len(bounds) // 2]) if bounds else b"\0"
    return b"".join([b"\0", escaped, b"\0\1", rank, *bounds])


def _ordered(number: int) -> bytes:
    """A signed number whose leading bits give its length, so that the bytes sort as it does."""
    size = max(number, ~number).bit_length() // 7 + 1
    marker = (2**size - 1) << 7 * size
    return (number % 256**size ^ marker).to_bytes(size, "big")
