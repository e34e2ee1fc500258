"""Collectives on arrays in the host's memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.distribute.workers.group import Group
from tensorbrook._src.runtime.xla.buffers import on_host


def summable(array: np.ndarray) -> np.ndarray:
    """A vector of a dtype that Gloo adds, and in which it does not lose precision."""
    flat = np.ascontiguousarray(array).reshape(-1)
    if dtypes.OF_STORAGE[flat.dtype] in dtypes.HALVES:
        return flat.astype(np.float32)
    return flat.view(flat.real.dtype)


def restored(flat: np.ndarray, like: np.ndarray) -> np.ndarray:
    flat = flat.view(like.dtype) if like.dtype.kind == "c" else flat.astype(like.dtype, copy=False)
    return flat.reshape(like.shape)


def _padded_bytes(array: np.ndarray, size: int) -> np.ndarray:
    """Sizes are rounded up to a few for each power of two, as each takes a compiled program."""
    step = 1 << max(size.bit_length() - 3, 8)
    padded = np.zeros((size // step + 1) * step, np.uint8)
    padded[: array.nbytes] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return padded


class HostRoute:
    """Its methods take arrays or Buffers whose dtypes and shapes the workers have agreed on."""

    def __init__(self, group: Group) -> None:
        self._gloo, self._is_first = group.gloo, group.index == 0

    def sum(self, bucket: Sequence[Any]) -> list[Any]:
        """The sums of values of one dtype, in one exchange."""
        arrays = on_host(bucket)
        parts = list(map(summable, arrays))
        summed = self._gloo.all_reduce(np.concatenate(parts) if parts[1:] else parts[0])
        ends = np.cumsum([part.size for part in parts]).tolist()
        return [
            restored(summed[end - part.size : end], array)
            for end, part, array in zip(ends, parts, arrays)
        ]

    def gather(self, value: Any, axis: int, counts: Sequence[int]) -> Any:
        """The workers' values joined along an axis, on which their sizes are `counts`."""
        rows = np.moveaxis(np.asarray(value), axis, 0)
        row_bytes = math.prod(rows.shape[1:]) * rows.itemsize
        gathered = self._gloo.all_gather(_padded_bytes(rows, max(counts) * row_bytes))
        joined = np.concatenate([each[: n * row_bytes] for each, n in zip(gathered, counts)])
        rows = joined.view(rows.dtype).reshape(sum(counts), *rows.shape[1:])
        return np.ascontiguousarray(np.moveaxis(rows, 0, axis))

    def broadcast(self, value: Any) -> Any:
        """The first worker's value."""
        array = np.asarray(value)
        own = array if self._is_first else np.zeros(0)
        received = self._gloo.all_reduce(_padded_bytes(own, array.nbytes))[: array.nbytes]
        return np.frombuffer(received, array.dtype).reshape(array.shape)
