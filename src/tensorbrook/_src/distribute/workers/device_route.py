"""Collectives on values that stay in a device's memory.

The device's own client packs them into a vector, and lends that to a second client, which spans
the workers. So it does not matter that the first has already started, and a collective that never
ends is not on the stream that computes.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.compiler.stablehlo import preparation, writer
from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.distribute.workers.communicator import Communicator
from tensorbrook._src.runtime.xla.buffers import LOCK, Buffer
from tensorbrook._src.runtime.xla.device import XlaDevice

_MOST_PROGRAMS = 1024
_BITS = {1: dtypes.uint8, 2: dtypes.uint16, 4: dtypes.uint32, 8: dtypes.uint64}
_Spec = tuple[tuple[int, ...], DType]


def _summable(x: ir.Value) -> ir.Value:
    """NCCL adds no 16-bit integers, and the host adds 16-bit floats as float32 too."""
    narrow = x.dtype.is_integer and x.dtype.size == 2
    return ir.reshape(ir.cast(x, dtypes.int32) if narrow else ir.widen(x), [x.size])


def _concatenated(*parts: ir.Value) -> list[ir.Value]:
    return [ir.concat(list(map(_summable, parts)), 0)]


def _split(specs: Sequence[_Spec], flat: ir.Value) -> list[ir.Value]:
    likes = [ir.uninitialized(*spec) for spec in specs]
    ends = itertools.accumulate(like.size for like in likes)
    return [
        ir.reshape(ir.cast(ir.slice_axis(flat, 0, end - x.size, end), x.dtype), x.shape)
        for x, end in zip(likes, ends)
    ]


def _bits_or_zeros(is_first: bool, x: ir.Value) -> list[ir.Value]:
    """XLA's CPU client has no broadcast. A sum of integers keeps every bit, as of -0 and NaN."""
    bits = _summable((ir.cast if x.dtype is dtypes.bool_ else ir.bitcast)(x, _BITS[x.dtype.size]))
    return [bits if is_first else ir.full(bits.shape, 0, bits.dtype)]


def _from_bits(shape: tuple[int, ...], dtype: DType, flat: ir.Value) -> list[ir.Value]:
    bits = ir.reshape(ir.cast(flat, _BITS[dtype.size]), shape)
    return [(ir.cast if dtype is dtypes.bool_ else ir.bitcast)(bits, dtype)]


def _padded_rows(axis: int, most: int, x: ir.Value) -> list[ir.Value]:
    rows = ir.move_axis(x, axis, 0)
    padded = ir.pad(rows, [(0, most - rows.shape[0]), *[(0, 0)] * (x.ndim - 1)])
    return [ir.reshape(padded, [padded.size])]


def _joined_rows(
    axis: int, counts: Sequence[int], others: Sequence[int], flat: ir.Value
) -> list[ir.Value]:
    most = max(counts)
    rows = ir.reshape(flat, [len(counts) * most, *others])
    parts = [ir.slice_axis(rows, 0, i * most, i * most + n) for i, n in enumerate(counts)]
    return [ir.move_axis(rows if min(counts) == most else ir.concat(parts, 0), 0, axis)]


class DeviceRoute:
    """Has the methods of a HostRoute, for real and boolean values, and gives Buffers."""

    def __init__(self, device: XlaDevice, communicator: Communicator, is_first: bool) -> None:
        self._device, self._communicator, self._is_first = device, communicator, is_first
        self._program = functools.lru_cache(_MOST_PROGRAMS)(self._compile)

    def sum(self, bucket: Sequence[Any]) -> list[Any]:
        buffers = list(map(self._device.as_buffer, bucket))
        specs = tuple((each.shape, each.dtype) for each in buffers)
        all_reduce = self._communicator.all_reduce
        return self._exchange(buffers, (_concatenated,), all_reduce, (_split, specs))

    def gather(self, value: Any, axis: int, counts: Sequence[int]) -> Any:
        others = value.shape[:axis] + value.shape[axis + 1 :]
        pack = _padded_rows, axis, max(counts)
        unpack = _joined_rows, axis, tuple(counts), others
        buffer = self._device.as_buffer(value)
        return self._exchange([buffer], pack, self._communicator.all_gather, unpack)[0]

    def broadcast(self, value: Any) -> Any:
        buffer = self._device.as_buffer(value)
        pack, unpack = (_bits_or_zeros, self._is_first), (_from_bits, buffer.shape, buffer.dtype)
        return self._exchange([buffer], pack, self._communicator.all_reduce, unpack)[0]

    def _exchange(
        self,
        buffers: Sequence[Buffer],
        pack: tuple[Any, ...],
        collective: Callable[[Any], Any],
        unpack: tuple[Any, ...],
    ) -> list[Any]:
        """`pack` and `unpack` are each a function of IR values, and then its first arguments."""
        device = self._device
        (packed,) = device.translating(self._apply, pack, buffers)
        lent = device.translating(self._communicator.processor.borrow, packed.value)
        result = device.processor.borrow(collective(lent))
        received = Buffer(device, packed.dtype, result.shape)
        received.value = result
        return device.translating(self._apply, unpack, [received])

    def _apply(self, rule: tuple[Any, ...], buffers: Sequence[Buffer]) -> list[Buffer]:
        launch, results = self._program(rule, tuple((x.shape, x.dtype) for x in buffers))
        with LOCK:
            values = launch([each.value for each in buffers], None)
        # Borrowed memory goes back to a client that knows nothing of this one's stream.
        values[-1].block_until_ready()
        made = [Buffer(self._device, each.dtype, each.shape) for each in results]
        for buffer, value in zip(made, values):
            buffer.value, buffer.donor = value, self._device
        return made

    def _compile(self, rule: tuple[Any, ...], specs: Sequence[_Spec]) -> tuple[Any, Any]:
        function, *arguments = rule
        with ir.Builder().activate() as builder:
            given = [builder.add_parameter(*spec, builder.root) for spec in specs]
            program = preparation.prepare(ir.Program(given, function(*arguments, *given), [], None))
        text = writer.module_text("packing", program.parameters, program.results)
        return self._device.processor.launcher(text, program.results), program.results
