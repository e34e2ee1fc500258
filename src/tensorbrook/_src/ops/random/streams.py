"""The global seed, and the counters behind the ops that give new numbers on each call."""

from __future__ import annotations

import operator
import random
import weakref
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, mode
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.ops.random import bits
from tensorbrook._src.ops.random.bits import LOW_64, ArraySource, LoweredPhilox, Philox

# The attrs of a stateful op. An operation has its own Stream; eager calls share one by their seeds.
STREAM_ATTRS = "seed: int = 0, seed2: int = 0, stream: state = None"
_SEED_LIMIT, _DEFAULT_GLOBAL_SEED = 2**31 - 1, 87654321


def take_blocks(state: VariableStorage, count: int) -> Philox:
    """The source that starts at a state of (counter's low half, high half, key), which moves on."""
    with state.lock:
        old = state.read()
        low, high, key = (word & LOW_64 for word in old.tolist()[:3])
        carry, moved = divmod(low + count, 2**64)
        state.array = np.array([moved, (high + carry) & LOW_64, key], np.uint64).astype(old.dtype)
    return Philox(key, low, high)


def lower_take_blocks(state: VariableStorage, count: Any, seeded: bool = True) -> LoweredPhilox:
    low, high, key = (bits.item(ir.read(state), index) for index in range(3))
    ir.write(
        state, ir.cast(bits.vector(*bits.advanced(low, high, count), key), state.element_dtype)
    )
    return (LoweredPhilox if seeded else bits.LoweredUnseeded)(key, low, high)


class Stream(VariableStorage):
    """The state of one op. Two seeds of 0 ask for numbers that differ from run to run."""

    __slots__ = ("seeds",)

    def __init__(self, seed: int, seed2: int) -> None:
        super().__init__(dtypes.uint64, (3,), "random_stream")
        self.seeds = seed & LOW_64, seed2 & LOW_64
        self.rewind()

    def rewind(self) -> None:
        key, high = self.seeds if any(self.seeds) else unseeded_words(2).tolist()
        self.array = np.array([0, high, key], np.uint64)


def unseeded_words(count: int) -> np.ndarray:
    return bits.unseeded_generator().bit_generator.random_raw(count)


class _Seeds:
    """A global seed, and where the ops that have no seed of their own get one."""

    def __init__(self, seed: Any, eager: bool = False) -> None:
        self.seed, self._used = seed, 0
        self._picker = random.Random(seed) if eager and seed is not None else None

    def next_op_seed(self) -> int:
        self._used += 1
        return self._picker.randint(0, _SEED_LIMIT) if self._picker else self._used - 1


_eager_seeds = _Seeds(None)
_graph_seeds: weakref.WeakKeyDictionary[Graph, _Seeds] = weakref.WeakKeyDictionary()
_eager_streams: dict[tuple[Any, ...], Stream] = {}
_graph_streams: weakref.WeakSet[Stream] = weakref.WeakSet()
_UNSEEDED = bits.Unseeded()
# How often the streams have been rewound, by which remote tasks know to rewind theirs.
seedings = 0


def set_seed(seed: int | None) -> None:
    """Set the global seed, and take every seeded op back to the start of its numbers."""
    global _eager_seeds, seedings
    seed = None if seed is None else int(seed)
    if (graph := mode.current().graph) is not None:
        _seeds_of(graph).seed = graph.seed = seed
        return
    _eager_seeds = _Seeds(seed, eager=True)
    seedings += 1
    _eager_streams.clear()
    for stream in list(_graph_streams):
        stream.rewind()


def _seeds_of(graph: Graph | None) -> _Seeds:
    if graph is None:
        return _eager_seeds
    if graph not in _graph_seeds:
        _graph_seeds[graph] = _Seeds(_seeds_of(graph.outer_graph).seed)
    if graph.seed is not None:
        _graph_seeds[graph].seed = graph.seed
    return _graph_seeds[graph]


def get_seed(op_seed: int | None) -> tuple[Any, Any]:
    """The two seeds of the next op, from the global one and its own; Nones if neither is set."""
    seeds = _seeds_of(mode.current().graph)
    if seeds.seed is None and op_seed is None:
        return None, None
    first = (_DEFAULT_GLOBAL_SEED if seeds.seed is None else seeds.seed) % _SEED_LIMIT
    if isinstance(op_seed, float) and op_seed.is_integer():
        op_seed = int(op_seed)
    second = (seeds.next_op_seed() if op_seed is None else operator.index(op_seed)) % _SEED_LIMIT
    return (first, second) if first or second else (0, _SEED_LIMIT)


def graph_stream(seed: int, seed2: int) -> Stream:
    """A new stream that `set_seed` will rewind."""
    _graph_streams.add(stream := Stream(seed, seed2))
    return stream


def stream_attrs(op_seed: int | None) -> dict[str, Any]:
    """The `STREAM_ATTRS` of the next op."""
    seed, seed2 = get_seed(op_seed)
    attrs: dict[str, Any] = {"seed": seed or 0, "seed2": seed2 or 0}
    if not mode.executing_eagerly():
        attrs["stream"] = graph_stream(**attrs)
    elif op_seed is None and seed is not None:
        attrs["stream"] = Stream(**attrs)  # These seeds will not come again, so none is kept.
    return attrs


def source_for(kind: Any, count: int, seed: int, seed2: int, stream: Stream | None) -> ArraySource:
    """`count` blocks for a call of an op. `kind` tells apart the eager calls with equal seeds."""
    if not seed and not seed2:
        return _UNSEEDED
    if stream is None:
        key = kind, seed, seed2
        stream = _eager_streams.get(key) or _eager_streams.setdefault(key, Stream(seed, seed2))
    return take_blocks(stream, count)


def lowered_source_for(count: int, seed: int, seed2: int, stream: Stream | None) -> LoweredPhilox:
    if stream is None:
        raise ir.Unsupported("it shares its counter with eager calls")
    return lower_take_blocks(stream, count, bool(seed or seed2))
