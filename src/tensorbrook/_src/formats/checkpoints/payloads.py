"""The bytes of one tensor in a data file.

Numbers are stored as they lie in memory. Strings are stored as all their lengths, a checksum of
those, and then all their bytes.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.files import checksums
from tensorbrook._src.formats.checkpoints.coding import Scanner, varint
from tensorbrook._src.ops.strings.items import array_of, items

# A chunk stays in cache between its checksum and its copy.
_CHUNK_SIZE = 2**19


def write(file: Any, array: np.ndarray) -> tuple[int, int]:
    """Append `array` to `file`. Returns its size in bytes and its checksum."""
    dtype = dtypes.OF_STORAGE[array.dtype]
    _check_storable(dtype)
    if dtype is dtypes.string:
        strings = items(array)
        lengths = list(map(len, strings))
        summed = np.array(lengths, "<u4").tobytes()
        tail = checksums.masked_crc32c(summed).to_bytes(4, "little") + b"".join(strings)
        data = b"".join(map(varint, lengths)) + tail
        file.write(data)
        return len(data), checksums.masked_crc32c(summed + tail)
    crc = 0
    for chunk in _chunks(array):
        data = chunk.tobytes()
        file.write(data)
        crc = checksums.crc32c(data, crc)
    return array.nbytes, checksums.mask(crc)


def read(file: Any, size: int, dtype: DType, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """The array in the next `size` bytes, which `file` is known to have, and their checksum."""
    _check_storable(dtype)
    count = math.prod(shape)
    if count * (dtype.size or 1) > size or (dtype.size and count * dtype.size != size):
        raise ValueError(f"{size} bytes are not a {dtype.name} tensor of shape {list(shape)}")
    if dtype is dtypes.string:
        data = file.read(size)
        source = Scanner(data)
        lengths = [source.varint() for _ in range(count)]
        tail = data[source.position :]
        source.take(4)
        strings = array_of(map(source.take, lengths), shape)
        return strings, checksums.masked_crc32c(np.array(lengths, "<u4").tobytes() + tail)
    array, crc = np.empty(shape, dtype.numpy), 0
    for chunk in _chunks(array):
        data = file.read(len(chunk))
        chunk[:] = np.frombuffer(data, np.uint8)
        crc = checksums.crc32c(data, crc)
    return array, checksums.mask(crc)


def _chunks(array: np.ndarray) -> list[np.ndarray]:
    data = array.ravel().view(np.uint8)
    return [data[start : start + _CHUNK_SIZE] for start in range(0, len(data), _CHUNK_SIZE)]


def _check_storable(dtype: DType) -> None:
    if dtype.kind == "opaque":
        raise errors.UnimplementedError.of(f"{dtype.name} tensors in checkpoints are not supported")
