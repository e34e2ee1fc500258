"""The ops that combine tensors over the workers.

Each starts with a header, over Gloo, which settles the route that the values take.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.devices.device import Device
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.ir.nodes import DTYPES
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.distribute.workers import group as groups, host_route
from tensorbrook._src.distribute.workers.device_route import DeviceRoute
from tensorbrook._src.distribute.workers.group import Group
from tensorbrook._src.distribute.workers.host_route import HostRoute
from tensorbrook._src.distribute.workers.linking import Link
from tensorbrook._src.runtime.xla.buffers import OPS_ON_BUFFERS, Buffer, on_host

_DEFAULT_BUCKET_BYTES = 32 << 20
# Values on the host up to this size travel in the header, and need no other exchange.
_SMALL_BYTES = groups.NOTE_BYTES - 1
_links: dict[Group, Link] = {}


def prepare(device: Device, implementation: str) -> None:
    """Connect this worker's first device to the others', unless `implementation` is RING."""
    group = groups.current()
    link = _links.setdefault(group, Link(group, device))

    def connect() -> None:
        group.agree(f"a strategy with {implementation}")
        link.route(implementation)

    group.run(connect)


def _dtype(value: Any) -> DType:
    return value.dtype if type(value) is Buffer else dtypes.OF_STORAGE[value.dtype]


def _bytes(value: Any) -> int:
    return math.prod(value.shape) * _dtype(value).size


def _described(values: Sequence[Any]) -> str:
    return ", ".join(f"{_dtype(x).name}{list(x.shape)}" for x in values)


def buckets(values: Sequence[Any], size: int) -> Iterator[list[int]]:
    """The indices of the values, in groups of one dtype that close on reaching `size` bytes."""
    filling: dict[DType, list[int]] = {}
    filled: dict[DType, int] = {}
    for index, value in enumerate(values):
        if added := _bytes(value):
            filling.setdefault(dtype := _dtype(value), []).append(index)
            filled[dtype] = filled.get(dtype, 0) + added
            if filled[dtype] >= size:
                del filled[dtype]
                yield filling.pop(dtype)
    yield from filling.values()


class _Collective:
    """One call of an op, on arrays or Buffers. It goes by device if any worker's are on one."""

    def __init__(self, group: Group, values: Sequence[Any], implementation: str) -> None:
        self._group, self._values, self._implementation = group, values, implementation
        self._on_device = any(type(x) is Buffer and x.known is None for x in values)
        self._device_route: DeviceRoute | None = None
        if not (self._on_device and _links[group].may_serve(implementation)):
            self._values, self._on_device = on_host(values), False

    def _agree(self, what: str, note: bytes = b"") -> list[bytes]:
        what = f"{what} by {self._implementation}"
        notes = self._group.agree(what, bytes([self._on_device]) + note)
        if any(each[0] for each in notes):
            self._device_route = _links[self._group].route(self._implementation)
        return [each[1:] for each in notes]

    def _route(self, value: Any) -> DeviceRoute | HostRoute:
        return (self._device_route if _dtype(value) in DTYPES else None) or HostRoute(self._group)

    def sum(self, bytes_per_pack: int) -> list[Any]:
        values, parts = list(self._values), []
        if not self._on_device and sum(map(_bytes, values)) <= _SMALL_BYTES:
            parts = list(map(host_route.summable, values))
        note = b"".join(map(np.ndarray.tobytes, parts))
        what = f"a sum of {_described(values)} in packs of {bytes_per_pack}"
        notes = self._agree(what, note if len(note) <= _SMALL_BYTES else b"")
        if all(notes):
            rows, start = np.frombuffer(b"".join(notes), np.uint8).reshape(len(notes), -1), 0
            for index, part in enumerate(parts):
                columns = rows[:, start : (start := start + part.nbytes)].tobytes()
                table = np.frombuffer(columns, part.dtype).reshape(len(rows), part.size)
                values[index] = host_route.restored(table.sum(0, part.dtype), values[index])
            return values
        for indices in buckets(self._values, bytes_per_pack or _DEFAULT_BUCKET_BYTES):
            bucket = [values[index] for index in indices]
            for index, total in zip(indices, self._route(bucket[0]).sum(bucket)):
                values[index] = total
        return values

    def gather(self, axis: int) -> list[Any]:
        (value,) = self._values
        others = value.shape[:axis] + value.shape[axis + 1 :]
        what = f"a gather of {_dtype(value).name} along axis {axis}, with the other sizes {others}"
        counts = list(map(int, self._agree(what, b"%d" % value.shape[axis])))
        if 0 in (shape := (*others[:axis], sum(counts), *others[axis:])):
            return [np.zeros(shape, _dtype(value).numpy)]
        return [self._route(value).gather(value, axis, counts)]

    def broadcast(self) -> list[Any]:
        (value,) = self._values
        is_small = not self._on_device and _bytes(value) <= _SMALL_BYTES
        note = value.tobytes() if is_small else b""
        first = self._agree(f"a broadcast of {_described([value])}", note)[0]
        if len(first) == _bytes(value):
            return [np.frombuffer(first, _dtype(value).numpy).reshape(value.shape)]
        return [self._route(value).broadcast(value)]


def _run(
    method: Callable[..., list[Any]],
    values: Sequence[Any],
    timeout: float,
    implementation: str,
    **attrs: Any,
) -> list[Any]:
    group, devices = groups.current(), {x.owner for x in values if type(x) is Buffer}
    for device in devices:
        device.check()  # The results of a call that has failed must not reach the others.
    collective = _Collective(group, values, implementation)

    def quietly() -> list[Any]:
        with np.errstate(all="ignore"):
            return method(collective, **attrs)

    results = group.run(quietly, timeout or None)
    return list(map(devices.pop().as_buffer, results)) if devices else on_host(results)


def _gather(x: Any, axis: int, **attrs: Any) -> Any:
    return _run(_Collective.gather, [x], axis=range(len(x.shape))[axis], **attrs)[0]


def _gathered_dims(x: Tensor, axis: int, **_: Any) -> shapes.Dims:
    if x.dims is None:
        return None
    if not -len(x.dims) <= axis < len(x.dims):
        raise ValueError(f"a value of shape {x.shape} has no axis {axis}")
    return tuple(None if each == axis % len(x.dims) else size for each, size in enumerate(x.dims))


FIXED_SIZE = dtypes.NUMBERS | {dtypes.bool_}
_OPTIONS = "timeout: float = 0.0, implementation: string = 'AUTO'"
ALL_REDUCE = Op(
    f"WorkersAllReduce(inputs: *T, *, bytes_per_pack: int = 0, {_OPTIONS}) -> sums: *T",
    kernel=lambda *xs, **attrs: _run(_Collective.sum, xs, **attrs),
    shape=lambda *xs, **attrs: [x.dims for x in xs],
    stateful=True,
)
ALL_GATHER = Op(
    f"WorkersAllGather(input: T, *, axis: int, {_OPTIONS}) -> joined: T",
    kernel=_gather,
    shape=_gathered_dims,
    types=FIXED_SIZE,
    stateful=True,
)
BROADCAST = Op(
    f"WorkersBroadcast(input: T, *, {_OPTIONS}) -> first: T",
    kernel=lambda x, **attrs: _run(_Collective.broadcast, [x], **attrs)[0],
    shape=lambda x, **attrs: x.dims,
    types=FIXED_SIZE,
    stateful=True,
)
OPS_ON_BUFFERS.update([ALL_REDUCE, ALL_GATHER, BROADCAST])
