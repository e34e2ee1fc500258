"""Sources of random 32-bit words, as arrays or as IR, with the arithmetic that shapes them.

A distribution is written once against `Source`, and so serves as both kernel and lowering.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.dtypes import DType

LOW_32, LOW_64 = 2**32 - 1, 2**64 - 1
# A stream moves on by this many blocks for each number drawn, which leaves room for rejections.
BLOCKS_PER_NUMBER = 256
_FEW_BLOCKS, _BLOCKS_IN_CACHE = 12, 8192


def philox(key: Any, low: Any, high: Any) -> tuple[Any, Any, Any, Any]:
    """The four words of Philox-4x32-10 (Salmon et al., 2011) for a counter's two halves.

    The arguments and results are uint64: Python ints, arrays or IR values.
    """
    a, b, c, d = low & LOW_32, low >> 32, high & LOW_32, high >> 32
    first_key, second_key = key & LOW_32, key >> 32
    for _ in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, c = (right >> 32) ^ b ^ first_key, (left >> 32) ^ d ^ second_key
        b, d = right & LOW_32, left & LOW_32
        first_key = (first_key + 0x9E3779B9) & LOW_32
        second_key = (second_key + 0xBB67AE85) & LOW_32
    return a, b, c, d


class Source(Protocol):
    def columns(self, count: int, width: int) -> Sequence[Any]:
        """The first `count * width` words, dealt in turn to 1, 2 or 4 uint32 vectors."""

    def interleave(self, columns: Sequence[Any], count: int) -> Any:
        """The first `count` items that come of taking one from each vector in turn."""

    def cast(self, x: Any, dtype: DType) -> Any: ...

    def apply(self, function: str, *operands: Any) -> Any: ...


class ArraySource:
    def blocks_at(self, positions: np.ndarray) -> np.ndarray:
        """A row of four words for each position."""
        raise NotImplementedError

    def blocks(self, count: int) -> np.ndarray:
        raise NotImplementedError

    def columns(self, count: int, width: int) -> Any:
        words = self.blocks(-(-count * width // 4)).reshape(-1)[: count * width]
        return (words,) if width == 1 else words.reshape(count, width).T

    def interleave(self, columns: Sequence[Any], count: int) -> np.ndarray:
        result = np.empty(len(columns[0]) * len(columns), columns[0].dtype)
        for index, column in enumerate(columns):
            result[index :: len(columns)] = column
        return result[:count]

    def cast(self, x: Any, dtype: DType) -> np.ndarray:
        return x.astype(dtype.numpy, copy=False)

    def apply(self, function: str, *operands: Any) -> np.ndarray:
        return getattr(np, function)(*operands)


class Philox(ArraySource):
    """The blocks that follow a 128-bit counter."""

    def __init__(self, key: int, low: int, high: int) -> None:
        self.key, self.low, self.high = key, low, high

    def blocks_at(self, positions: np.ndarray) -> np.ndarray:
        result = np.empty((len(positions), 4), np.uint32)
        if len(positions) <= _FEW_BLOCKS:
            for row, position in enumerate(positions.tolist()):
                carry, low = divmod(self.low + position, 2**64)
                result[row] = philox(self.key, low, (self.high + carry) & LOW_64)
            return result
        for start in range(0, len(positions), _BLOCKS_IN_CACHE):
            part = slice(start, start + _BLOCKS_IN_CACHE)
            lows = positions[part].astype(np.uint64) + self.low
            words = philox(self.key, lows, (lows < self.low).astype(np.uint64) + self.high)
            for index, column in enumerate(words):
                result[part, index] = column
        return result

    def blocks(self, count: int) -> np.ndarray:
        return self.blocks_at(np.arange(count))


class Unseeded(ArraySource):
    """Words that nobody can ask for again, so they may come from NumPy's much quicker generator."""

    def blocks_at(self, positions: np.ndarray) -> np.ndarray:
        return self.blocks(len(positions))

    def blocks(self, count: int) -> np.ndarray:
        return unseeded_generator().bit_generator.random_raw((count, 2)).view(np.uint32)


def unseeded_generator() -> Any:
    return _generator_of_process(os.getpid())


@functools.cache
def _generator_of_process(process_id: int) -> Any:
    return np.random.Generator(np.random.SFC64())


class Replay(ArraySource):
    """Given blocks, to put through a distribution."""

    def __init__(self, given: np.ndarray) -> None:
        self._given = given

    def blocks(self, count: int) -> np.ndarray:
        return self._given[:count]


def item(vector: ir.Value, index: int) -> ir.Value:
    """One item of an integer vector, as a uint64 scalar."""
    return ir.cast(ir.scalar(ir.slice_axis(vector, 0, index, index + 1)), dtypes.uint64)


def vector(*items: ir.Value) -> ir.Value:
    return ir.concat([ir.reshape(each, [1]) for each in items], 0)


def advanced(low: ir.Value, high: ir.Value, distance: Any) -> tuple[ir.Value, ir.Value]:
    """The halves of a counter that has moved on."""
    moved = low + distance
    return moved, high + ir.cast(moved < low, dtypes.uint64)


class LoweredPhilox:
    """`Philox` in the IR."""

    cast, apply = staticmethod(ir.cast), staticmethod(ir.apply)

    def __init__(self, key: ir.Value, low: ir.Value, high: ir.Value) -> None:
        self.key, self.low, self.high = key, low, high

    def words_at(self, positions: ir.Value) -> list[ir.Value]:
        """A vector for each of the four words of the blocks at `positions`."""
        block = philox(self.key, *advanced(self.low, self.high, positions))
        return [ir.cast(word, dtypes.uint32) for word in block]

    def columns(self, count: int, width: int) -> list[ir.Value]:
        words = self.words_at(ir.iota([-(-count * width // 4)], 0, dtypes.uint64))
        return [self.interleave(words[index::width], count) for index in range(width)]

    def interleave(self, columns: Sequence[ir.Value], count: int) -> ir.Value:
        rows = ir.concat([ir.reshape(column, [-1, 1]) for column in columns], 1)
        return ir.slice_axis(ir.reshape(rows, [-1]), 0, 0, count)


class LoweredUnseeded(LoweredPhilox):
    """Where nobody can tell the order of the numbers, they are stored in runs, which is quicker."""

    def interleave(self, columns: Sequence[ir.Value], count: int) -> ir.Value:
        return ir.slice_axis(ir.concat(columns, 0), 0, 0, count)
