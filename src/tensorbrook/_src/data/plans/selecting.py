"""Stages that pass elements on unchanged: some of them, again and again, or ahead of time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import errors, log
from tensorbrook._src.data.plans import threads
from tensorbrook._src.data.plans.plan import (
    AUTOTUNE,
    INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY,
    OneForOne,
    Plan,
    Stage,
    dataset_op,
    scalar,
)
from tensorbrook._src.data.plans.randomness import Shuffle
from tensorbrook._src.data.plans.streams import Failure, Stream, cut

_ENDLESS = 2**63 - 1
_AUTOTUNED_DEPTH = 2


class _Strided(Stage):
    """The elements at the positions in a range."""

    positions: range

    def run(self, stream: Stream) -> Stream:
        positions, seen = self.positions, 0
        for item in stream if positions.stop else ():
            if type(item) is Failure:
                yield item
                continue
            if seen in positions:
                yield item
            seen += 1
            if seen == positions.stop:
                return

    def run_blocks(self, blocks: Stream) -> Stream:
        left, seen = self.positions, 0
        for block in blocks if left.stop else ():
            if type(block) is Failure:
                yield block
                continue
            rows = slice(left.start - seen, left.stop - seen, left.step) if left else slice(0)
            chosen = cut(block, rows)
            left, seen = left[len(chosen[0]) :], seen + len(block[0])
            if len(chosen[0]):
                yield chosen
            if seen >= self.positions.stop:
                return

    def cardinality(self) -> int:
        count, positions = self.source.cardinality(), self.positions
        if count == INFINITE_CARDINALITY and positions.stop != _ENDLESS:
            return positions.stop
        if count < 0:
            return count
        return len(range(positions.start, min(positions.stop, count), positions.step))


def _count_or_all(count: Any) -> int:
    return _ENDLESS if scalar(count, "count") < 0 else count.item()


@dataset_op("TakeDataset", "count: int64")
class Take(_Strided):
    def __init__(self, source: Plan, count: Any) -> None:
        super().__init__(source)
        self.positions = range(_count_or_all(count))


@dataset_op("SkipDataset", "count: int64")
class Skip(_Strided):
    def __init__(self, source: Plan, count: Any) -> None:
        super().__init__(source)
        self.positions = range(_count_or_all(count), _ENDLESS if count >= 0 else 0)


@dataset_op("ShardDataset", "num_shards: int64, index: int64")
class Shard(_Strided):
    def __init__(self, source: Plan, num_shards: Any, index: Any) -> None:
        super().__init__(source)
        count, first = scalar(num_shards, "num_shards", 1), scalar(index, "index", 0)
        if first >= count:
            raise ValueError(f"index must be less than num_shards, {count}, but is {first}")
        self.positions = range(first, _ENDLESS, count)


@dataset_op("RepeatDataset", "count: int64")
class Repeat(Stage):
    def __init__(self, source: Plan, count: Any) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    def _repeated(self, stream: Stream, reopen: Callable[[], Stream]) -> Stream:
        for epoch in itertools.count() if self._count < 0 else range(self._count):
            stream = reopen() if epoch else stream
            first = next(stream, None)
            if first is not None:
                yield first
                yield from stream
            elif self._count < 0:
                return
        # TensorFlow opens one epoch too many, which uses up the seeds of any shuffle in it, unless
        # it has fused this stage with a shuffle right before it.
        if self._count and type(self.source) is not Shuffle:
            reopen()

    def run(self, stream: Stream) -> Stream:
        return self._repeated(stream, self.source.elements)

    def run_blocks(self, blocks: Stream) -> Stream:
        return self._repeated(blocks, self.source.blocks)

    def cardinality(self) -> int:
        count = self.source.cardinality()
        if count == 0 or self._count == 0:
            return 0
        if self._count < 0:
            return INFINITE_CARDINALITY
        return count if count < 0 else count * self._count


@dataset_op("CacheDataset")
class Cache(OneForOne):
    """Remembers the first pass that reaches the end."""

    _remembered: list[Any] | None = None

    def _recorded(self, stream: Stream) -> Stream:
        items = []
        for item in stream:
            if type(item) is not Failure:
                items.append(item)
            yield item
        if self._remembered is None:
            self._remembered = items

    run = run_blocks = _recorded

    def blocks(self) -> Stream:
        return super().blocks() if self._remembered is None else iter(self._remembered)

    def elements(self) -> Stream:
        if self._remembered is None or self.blockwise:
            return super().elements()
        return iter(self._remembered)

    def work(self) -> float:
        return super().work() if self._remembered is None else 0


@dataset_op("PrefetchDataset", "buffer_size: int64")
class Prefetch(OneForOne):
    def __init__(self, source: Plan, buffer_size: Any) -> None:
        super().__init__(source)
        depth = scalar(buffer_size, "buffer_size", 0, unless=AUTOTUNE)
        self._depth = _AUTOTUNED_DEPTH if depth == AUTOTUNE else depth

    def run(self, stream: Stream) -> Stream:
        if not self._depth or self.work() < threads.WORTH_A_THREAD:
            return stream
        # No thread starts before the first element is asked for.
        start = functools.partial(threads.read_ahead, depth=self._depth)
        return itertools.chain.from_iterable(map(start, [stream]))

    def run_blocks(self, blocks: Stream) -> Stream:
        return blocks


@dataset_op("IgnoreErrorsDataset", attrs="log_warning: bool = False")
class IgnoreErrors(Stage):
    def __init__(self, source: Plan, log_warning: bool) -> None:
        super().__init__(source)
        self._log_warning = log_warning

    def run(self, stream: Stream) -> Stream:
        for item in stream:
            if type(item) is not Failure or not isinstance(item.error, errors.OpError):
                yield item
            elif self._log_warning:
                log.get_logger().warning("A dataset element was skipped: %s", item.error)

    run_blocks = run


@dataset_op("UniqueDataset")
class Unique(Stage):
    def run(self, stream: Stream) -> Stream:
        seen = set()
        for item in stream:
            if type(item) is not Failure:
                key = (item[0].shape, *item[0].ravel().tolist())
                if key in seen:
                    continue
                seen.add(key)
            yield item


@dataset_op("AssertCardinalityDataset", "cardinality: int64")
class AssertCardinality(Stage):
    def __init__(self, source: Plan, cardinality: Any) -> None:
        super().__init__(source)
        self._expected = scalar(cardinality, "cardinality", UNKNOWN_CARDINALITY)

    def _mismatch(self, found: str) -> Failure:
        expected = "endless" if self._expected == INFINITE_CARDINALITY else self._expected
        message = f"the dataset's length was asserted to be {expected}, but is {found}"
        return Failure(errors.FailedPreconditionError.of(message))

    def run(self, stream: Stream) -> Stream:
        count = 0
        for item in stream:
            count += type(item) is not Failure
            yield self._mismatch(f"at least {count}") if count > self._expected >= 0 else item
        if count < self._expected or self._expected == INFINITE_CARDINALITY:
            yield self._mismatch(str(count))

    def cardinality(self) -> int:
        return self._expected
