"""The device: it moves arrays, runs ops and graphs, and keeps count of memory."""

from __future__ import annotations

import functools
import importlib
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dlpack, dtypes, errors
from tensorbrook._src.core.devices.device import HOST, Device, DeviceHandle, device_of
from tensorbrook._src.core.devices.device_names import PhysicalDevice
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.ir.nodes import DTYPES
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import EagerTensor, HandleTensor, Tensor, wrap
from tensorbrook._src.runtime.runner import Runner
from tensorbrook._src.runtime.xla.buffers import LOCK, OPS_ON_BUFFERS, Buffer, hold

# Uploads of arrays this small, such as Python numbers, are remembered by their contents.
_LARGEST_REMEMBERED, _MOST_REMEMBERED = 8, 4096
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_TAKEN = DTYPES | {dtypes.resource}


def _deferred(module: str) -> Any:
    """Importing jax takes a second, which a program that only lists the devices should not pay."""
    return importlib.import_module(f"tensorbrook._src.{module}")


class XlaDevice(Device):
    """XLA's CPU client. A GPU differs only in how it makes its clients."""

    handle_type, dlpack_device = Buffer, dlpack.CPU
    # Tells its hardware from that of any other machine, if collectives cannot share it.
    uuid = b""

    def __init__(self, device_type: str, index: int = 0) -> None:
        super().__init__(HOST.spec.replace(device_type=device_type, device_index=index).to_string())
        self.physical = PhysicalDevice(f"/physical_device:{device_type}:{index}", device_type)
        self.is_listed = device_type == "GPU"
        # The executables with calls whose checks nobody has looked at.
        self.unchecked: set[Any] = set()
        self._small_uploads: dict[tuple[Any, ...], Any] = {}
        self._constants: weakref.WeakValueDictionary[int, Buffer] = weakref.WeakValueDictionary()
        self._peak = self._forgotten_peak = 0

    @functools.cached_property
    def _pjrt(self) -> Any:
        return _deferred("compiler.stablehlo.pjrt")

    @functools.cached_property
    def processor(self) -> Any:
        return self._pjrt.Processor(self._pjrt.cpu_client())

    def collectives_client(self, meeting: Any) -> Any:
        """A further client, whose first device in each process of the meeting is like this one."""
        return self._pjrt.gloo_client(meeting)

    @functools.cached_property
    def _eager_ops(self) -> Any:
        return _deferred("runtime.xla.eager").EagerOps(self)

    def translating(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except self._pjrt.Error as error:
            raise self._pjrt.translate(error) from None

    def upload(self, array: np.ndarray) -> Any:
        if array.size > _LARGEST_REMEMBERED:
            return self.translating(self.processor.put, array)
        key = array.dtype, array.shape, array.tobytes()
        value = self._small_uploads.get(key)
        if value is None:
            if len(self._small_uploads) >= _MOST_REMEMBERED:
                self._small_uploads.clear()
            value = self._small_uploads[key] = self.translating(self.processor.put, array.copy())
        return value

    def download(self, value: Any) -> np.ndarray:
        self.check()
        return self.translating(np.asarray, value)

    def export(self, value: Any, stream: int | None) -> Any:
        self.check()
        return self.translating(self._pjrt.to_dlpack, value, stream)

    def from_dlpack(self, capsule: Any) -> Tensor:
        try:
            value = self.processor.from_dlpack(capsule)
        except self._pjrt.Error as error:
            raise errors.InvalidArgumentError.of(f"the DLPack tensor is unfit: {error}") from None
        buffer = Buffer(self, dtypes.as_dtype(value.dtype), value.shape)
        buffer.value = value
        return HandleTensor(buffer) if buffer.dtype in DTYPES else wrap(buffer.resolve())

    def check(self) -> None:
        """Raise if a call that was not waited for has failed."""
        while self.unchecked:
            with LOCK:
                executable = self.unchecked.pop() if self.unchecked else None
            if executable is not None:
                self.translating(executable.check)

    def synchronize(self) -> None:
        self.check()
        if "processor" in vars(self):
            with LOCK:
                self.translating(self.processor.wait)

    def copy_of(self, source: Buffer) -> Buffer:
        """A buffer here, with memory of its own, from one on any XLA device."""
        with LOCK:
            related = (
                "value" in vars(source) and source.owner.processor.client is self.processor.client
            )
            value = source.value if related else self.upload(source.resolve())
            copy = Buffer(self, source.dtype, source.shape)
            copy.value, copy.donor = self.translating(self.processor.copy, value), self
        return copy

    def buffer_of(self, variable: VariableStorage) -> Buffer:
        """The variable's value, which moves here if it is elsewhere."""
        with LOCK:
            value = variable.on_device
            if value is None or value.owner is not self:
                hold(variable, value := self.as_buffer(value or variable.read()))
            return value

    def shared_constant(self, array: np.ndarray) -> Buffer:
        """One copy for all the programs that use a large array."""
        buffer = self._constants.get(id(array))
        if buffer is None:
            buffer = self._constants[id(array)] = Buffer.of_host(self, array)
            buffer.contents = array  # Its id stays taken for as long as the entry lasts.
        return buffer

    def as_buffer(self, storage: Any) -> Any:
        """A Buffer here, if the storage is a numeric array, and otherwise the storage."""
        if type(storage) is Buffer:
            return storage if storage.owner is self else self.copy_of(storage)
        numeric = type(storage) is np.ndarray and dtypes.OF_STORAGE[storage.dtype] in DTYPES
        return Buffer.of_host(self, storage) if numeric else storage

    def as_tensor(self, storage: Any) -> Tensor:
        if type(storage) is Buffer or type(storage := self.as_buffer(storage)) is Buffer:
            return HandleTensor(storage)
        return wrap(storage)

    def _storage_of(self, tensor: Any) -> Any:
        if type(tensor) is EagerTensor:
            return tensor.storage
        handle = tensor.handle
        if type(handle) is Buffer:
            return handle if handle.owner is self else self.copy_of(handle)
        if tensor.dtype is dtypes.resource and handle.known is None:
            raise errors.InvalidArgumentError.of(
                f"{self.name} cannot use a resource on {tensor.device}"
            )
        return handle.resolve()

    def admit(self, tensor: EagerTensor) -> Tensor:
        return tensor

    def copy_in(self, tensor: EagerTensor) -> Tensor:
        return self.as_tensor(self._storage_of(tensor))

    def constant(self, array: np.ndarray) -> Tensor:
        return self.as_tensor(array)

    def new_variable(self, storage: VariableStorage) -> Tensor:
        if storage.element_dtype not in DTYPES:
            return wrap(storage)
        tensor = self.tensor(storage, dtypes.resource, ())
        tensor.handle.known = tensor.handle.contents = storage
        return tensor

    def reaches(self, other: Device) -> bool:
        return other is self or other.in_host_memory

    def has_all_for(self, op: Op, inputs: Sequence[Any]) -> bool:
        for each in inputs:
            handle = each.handle if type(each) is HandleTensor else None
            if type(handle) not in (Buffer, DeviceHandle) or handle.owner is not self:  # type: ignore[union-attr]
                return False
        return op.lower is not None and not op.has_bodies

    def supports(self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> bool:
        if op in OPS_ON_BUFFERS:
            return True
        return op.name in _CALLS or (
            op.lower is not None and all(x.dtype in _TAKEN for x in inputs)
        )

    def execute(self, op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Tensor]:
        if op.name in _CALLS:
            return self.call(attrs["f"], inputs)
        storages = list(map(self._storage_of, inputs))
        try:
            results = self._eager_ops.run(op, inputs, storages, attrs)
        except Exception as error:
            raise op.explain(error, inputs, attrs, errors.user_line()) from error.__cause__
        return list(map(self.as_tensor, results))

    def call(self, graph: Graph, tensors: Sequence[Tensor]) -> list[Tensor]:
        """A graph's outputs, given its inputs and then its captures."""
        results = self.runner(graph)(list(map(self._storage_of, tensors)))
        return list(map(self.as_tensor, results))

    def runner(self, graph: Graph) -> Runner:
        """The graph's one Runner here."""
        runners = vars(graph).setdefault("device_runners", {})
        if self not in runners:
            kind = functools.partial(
                _deferred("runtime.xla.segment").DeviceSegment, self, graph.name
            )
            runners.setdefault(self, Runner(graph, True, kind, self._constant_capture))
        return runners[self]

    def _constant_capture(self, tensor: Tensor) -> Any:
        if type(tensor) is not HandleTensor or type(tensor.handle) is not Buffer:
            return self._storage_of(tensor) if isinstance(tensor, EagerTensor) else None
        size = np.prod(tensor.dims) * tensor.dtype.size
        inlined = size <= _deferred("runtime.xla.executable").LARGEST_INLINED_BYTES
        return tensor.on_host() if inlined else None

    def direct_call(self, graph: Graph) -> tuple[list[Any], Runner, Any] | None:
        if any(device_of(each) not in (self, HOST) for each in graph.captured):
            return None
        return list(map(self._storage_of, graph.captured)), self.runner(graph), self.as_tensor

    def explain(self, graph: Graph, tensors: Sequence[Tensor]) -> Any:
        return self.runner(graph).explain(list(map(self._storage_of, tensors)))

    def memory_info(self) -> dict[str, int]:
        self.synchronize()
        current, peak = self.processor.memory()
        # XLA's own peak cannot be reset. It says something again once it has been passed.
        self._peak = max(self._peak, current, peak * (peak > self._forgotten_peak))
        return {"current": current, "peak": self._peak}

    def reset_memory_stats(self) -> None:
        self.synchronize()
        self._peak, self._forgotten_peak = self.processor.memory()
