"""Shuffling and random numbers, in TensorFlow's order for a given seed."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorbrook._src.core import shapes
from tensorbrook._src.data.plans.plan import (
    INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY,
    OneForOne,
    Plan,
    dataset_op,
    scalar,
)
from tensorbrook._src.data.plans.streams import (
    BLOCK_ROWS,
    Element,
    Failure,
    Stream,
    joined,
    regrouped,
)
from tensorbrook._src.ops.random import bits

# Blocks are copied a few times as they are shuffled, so longer rows are better off on their own.
_LONGEST_ROW_IN_BYTES = 1024
_MOST_PHILOX_BLOCKS = 4096


def _words(seed: int, seed2: int) -> Iterator[np.ndarray]:
    """A Philox stream, in pieces that start small, since many datasets are. Zeros mean no seed."""
    start, count = 0, 4
    while True:
        seeded = bits.Philox(seed & bits.LOW_64, start, seed2 & bits.LOW_64)
        yield (seeded if seed or seed2 else bits.Unseeded()).blocks(count).ravel()
        start, count = start + count, min(16 * count, _MOST_PHILOX_BLOCKS)


def _one_by_one(words: Iterator[np.ndarray]) -> Iterator[int]:
    return itertools.chain.from_iterable(map(np.ndarray.tolist, words))


class _Seeds:
    """Gives each iterator of a dataset its random stream: a new one, or always the same."""

    def __init__(self, seed: np.ndarray, seed2: np.ndarray, vary: bool) -> None:
        pair = scalar(seed, "seed"), scalar(seed2, "seed2")
        if pair == (0, 0):
            pair = int.from_bytes(os.urandom(8)), int.from_bytes(os.urandom(8))
        draws = _one_by_one(_words(*pair))
        self._pairs: Iterator[Any] = zip(draws, draws) if vary else itertools.repeat(pair)

    def next_words(self) -> Iterator[np.ndarray]:
        return _words(*next(self._pairs))


@dataset_op(
    "RandomDataset", "seed: int64, seed2: int64", "rerandomize_each_iteration: bool = False"
)
class Random(Plan):
    def __init__(self, seed: Any, seed2: Any, rerandomize_each_iteration: bool) -> None:
        self._seeds = _Seeds(seed, seed2, rerandomize_each_iteration)

    def run_blocks(self) -> Stream:
        return ((words.astype(np.int64),) for words in self._seeds.next_words())

    def cardinality(self) -> int:
        return INFINITE_CARDINALITY


@dataset_op(
    "ShuffleDataset",
    "buffer_size: int64, seed: int64, seed2: int64",
    "reshuffle_each_iteration: bool = True",
)
class Shuffle(OneForOne):
    """Fisher and Yates's shuffle, in which each swap reaches at most `buffer_size` places ahead."""

    def __init__(
        self, source: Plan, buffer_size: Any, seed: Any, seed2: Any, reshuffle_each_iteration: bool
    ) -> None:
        super().__init__(source)
        size = scalar(buffer_size, "buffer_size", 1, unless=UNKNOWN_CARDINALITY)
        self._size = sys.maxsize if size == UNKNOWN_CARDINALITY else size
        self._seeds = _Seeds(seed, seed2, reshuffle_each_iteration)

    def suits_blocks(self) -> bool:
        counts: list[Any] = list(map(shapes.element_count, self.dims))
        row = sum(dtype.numpy.itemsize * count for dtype, count in zip(self.types, counts))
        return row <= _LONGEST_ROW_IN_BYTES

    def run(self, stream: Stream) -> Stream:
        return self._shuffle_elements(stream, _one_by_one(self._seeds.next_words()))

    def run_blocks(self, blocks: Stream) -> Stream:
        return self._shuffle_blocks(blocks, _one_by_one(self._seeds.next_words()))

    def _order(self, total: int, swaps: int, draws: Iterator[int]) -> list[int]:
        """Where each of `total` items comes from, after the first `swaps` have been chosen."""
        places = np.arange(swaps)
        reach = np.minimum(self._size, total - places)
        order = list(range(total))
        for i, j in enumerate((places + np.fromiter(draws, np.int64, swaps) % reach).tolist()):
            order[i], order[j] = order[j], order[i]
        return order

    def _shuffle_elements(self, stream: Stream, draws: Iterator[int]) -> Stream:
        buffer: list[Any] = []
        size, head = self._size, 0
        for item in stream:
            if type(item) is not Failure:
                buffer.append(item)
                if len(buffer) < head + size:
                    continue
                chosen = head + next(draws) % size
                item, buffer[chosen], buffer[head] = buffer[chosen], buffer[head], None
                head += 1
                if head == size:
                    del buffer[:head]
                    head = 0
            yield item
        del buffer[:head]
        yield from map(buffer.__getitem__, self._order(len(buffer), len(buffer), draws))

    def _shuffle_blocks(self, blocks: Stream, draws: Iterator[int]) -> Stream:
        held: list[Element] = []
        for block in regrouped(blocks, max(self._size, 4 * BLOCK_ROWS)):
            if type(block) is Failure:
                yield block
                continue
            held = [joined([*held, block])]
            total = len(held[0][0])
            swaps = total - self._size + 1
            if swaps > 0:
                order = np.array(self._order(total, swaps, draws))
                yield from _gathered(held[0], order[:swaps])
                held = [_rows_at(held[0], order[swaps:])]
        for block in held:
            total = len(block[0])
            yield from _gathered(block, np.array(self._order(total, total, draws)))


def _rows_at(block: Element, rows: np.ndarray) -> Element:
    return tuple([column.take(rows, 0) for column in block])


def _gathered(block: Element, order: np.ndarray) -> Stream:
    for start in range(0, len(order), BLOCK_ROWS):
        yield _rows_at(block, order[start : start + BLOCK_ROWS])
