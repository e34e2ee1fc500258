"""From random words to vectors of uniform and normal numbers, bit for bit as TensorFlow does it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.ops.random.bits import (
    BLOCKS_PER_NUMBER,
    ArraySource,
    LoweredPhilox,
    Replay,
    Source,
)

_FRACTION_BITS = {dtypes.bfloat16: 7, dtypes.float16: 10, dtypes.float32: 23}


def _joined(source: Source, high: Any, low: Any) -> Any:
    return source.cast(high, dtypes.uint64) << 32 | source.cast(low, dtypes.uint64)


def _fraction(source: Source, words: Any, dtype: DType) -> Any:
    """A number in [0, 1) from the low bits of one word, or of two for float64."""
    if dtype is dtypes.float64:
        return source.cast(_joined(source, words[0] & 0xFFFFF, words[1]), dtype) * 2.0**-52
    bits = _FRACTION_BITS[dtype]
    whole = source.cast(words[0] & (2**bits - 1), dtypes.int32)
    return source.cast(source.cast(whole, dtypes.float32) * 2.0**-bits, dtype)


def words_for(dtype: DType) -> int:
    return 2 if dtype.size == 8 else 1


def uniform(source: Source, count: int, dtype: DType) -> Any:
    return _fraction(source, source.columns(count, words_for(dtype)), dtype)


def full_integers(source: Source, count: int, dtype: DType) -> Any:
    words = source.columns(count, words_for(dtype))
    return source.cast(words[0] if len(words) == 1 else _joined(source, words[1], words[0]), dtype)


def integers(source: Source, count: int, dtype: DType, low: Any, high: Any) -> Any:
    unsigned = dtypes.uint64 if dtype.size == 8 else dtypes.uint32
    low, high = source.cast(low, unsigned), source.cast(high, unsigned)
    offsets = source.apply("remainder", full_integers(source, count, unsigned), high - low)
    return source.cast(offsets + low, dtype)


def _normal_pair(source: Source, words: Any, dtype: DType) -> list[Any]:
    """By the Box-Muller transform."""
    width = words_for(dtype)
    wide = dtype if width == 2 else dtypes.float32
    above_zero = source.apply("maximum", _fraction(source, words[:width], wide), 1e-7)
    radius = source.apply("sqrt", source.apply("log", above_zero) * -2.0)
    turns = source.cast(_fraction(source, words[width:], wide), dtypes.float64)
    angle = source.cast(turns * (2 * math.pi), wide)
    return [source.cast(source.apply(wave, angle) * radius, dtype) for wave in ("sin", "cos")]


def normal(source: Source, count: int, dtype: DType) -> Any:
    words = source.columns(-(-count // 2), 2 * words_for(dtype))
    return source.interleave(_normal_pair(source, words, dtype), count)


def truncated_normal(source: ArraySource, count: int, dtype: DType) -> np.ndarray:
    """Each block's worth of results is the first normal numbers within 2 of a stream of its own."""
    size = 4 // words_for(dtype)
    wide = dtype if size == 2 else dtypes.float32
    groups = np.arange(-(-count // size))
    results, filled = np.empty((len(groups), size), dtype.numpy), np.zeros(len(groups), int)
    positions = groups * (size * BLOCKS_PER_NUMBER // 4)
    while groups.size:
        drawn = normal(Replay(source.blocks_at(positions)), len(groups) * size, wide)
        for column in drawn.reshape(-1, size).T:
            kept = np.flatnonzero((abs(column) < 2) & (filled < size))
            results[groups[kept], filled[kept]] = column[kept]
            filled[kept] += 1
        short = filled < size
        groups, filled, positions = groups[short], filled[short], positions[short] + 1
    return results.reshape(-1)[:count]


def lower_truncated_normal(source: LoweredPhilox, count: int, dtype: DType) -> ir.Value:
    """As `truncated_normal`, but every stream draws until the last one is done."""
    size, step = 4 // words_for(dtype), 2 * words_for(dtype)
    wide, groups = dtype if size == 2 else dtypes.float32, [-(-count // size)]

    def draw(state: list[ir.Value]) -> tuple[ir.Value, list[ir.Value]]:
        positions, filled, *results = state
        words = source.words_at(positions)
        for start in range(0, 4, step):
            for drawn in _normal_pair(source, words[start : start + step], wide):
                kept = ir.apply("abs", drawn) < 2
                results = [
                    ir.where(kept & ir.equal(filled, place), drawn, old)
                    for place, old in enumerate(results)
                ]
                filled += ir.cast(kept, dtypes.int32)
        return ir.reduce("or", filled < size, [0]), [positions + 1, filled, *results]

    positions = ir.iota(groups, 0, dtypes.uint64) * (size * BLOCKS_PER_NUMBER // 4)
    start = [positions, ir.full(groups, 0, dtypes.int32), *[ir.full(groups, 0, wide)] * size]
    return ir.cast(source.interleave(ir.loop(ir.constant(True), start, draw)[2:], count), dtype)
