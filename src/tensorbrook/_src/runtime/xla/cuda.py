"""NVIDIA's GPUs. They are counted through the driver, which takes none of their memory."""

from __future__ import annotations

import ctypes
import functools
from typing import Any, NamedTuple

from tensorbrook._src.core import dlpack, errors
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.runtime.xla.buffers import LOCK
from tensorbrook._src.runtime.xla.device import XlaDevice
from tensorbrook._src.runtime.xla.discovery import DLPACK_CUDA

DRIVER = "libcuda.so.1"
_CAPABILITY_ATTRIBUTES = (75, 76)


class Card(NamedTuple):
    name: str
    compute_capability: tuple[int, ...]
    memory_bytes: int
    uuid: bytes


def cards() -> list[Card]:
    """The GPUs that CUDA_VISIBLE_DEVICES leaves. Without a working driver there are none."""
    try:
        driver = ctypes.CDLL(DRIVER)
    except OSError:
        return []

    def ask(function: str, *arguments: Any, kind: Any = ctypes.c_int) -> int:
        answer = kind()
        return 0 if getattr(driver, function)(ctypes.byref(answer), *arguments) else answer.value

    def describe(card: int) -> Card:
        name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        driver.cuDeviceGetUuid(uuid, card)
        driver.cuDeviceGetName(name, len(name), card)
        capability = tuple(ask("cuDeviceGetAttribute", key, card) for key in _CAPABILITY_ATTRIBUTES)
        memory = ask("cuDeviceTotalMem_v2", card, kind=ctypes.c_size_t)
        return Card(name.value.decode(errors="replace"), capability, memory, uuid.raw)

    count = 0 if driver.cuInit(0) else ask("cuDeviceGetCount")
    return [describe(ask("cuDeviceGet", ordinal)) for ordinal in range(count)]


class Client:
    """The CUDA client that computes. It starts at the first op, on the GPUs that are visible."""

    def __init__(self) -> None:
        self.gpus = [Gpu(self, ordinal, card) for ordinal, card in enumerate(cards())]
        self.memory_fraction: float | None = None
        self.started: tuple[Any, list[Gpu]] | None = None

    def processor(self, gpu: Gpu, pjrt: Any) -> Any:
        with LOCK:
            if self.started is None:
                hidden = context.current().hidden
                used = [each for each in self.gpus if each is gpu or each.physical not in hidden]
                ordinals = [self.gpus.index(each) for each in used]
                self.started = pjrt.cuda_client(ordinals, self.memory_fraction), used
        client, used = self.started
        if gpu not in used:
            raise RuntimeError(f"{gpu.name} was hidden when the first op ran on a GPU")
        return pjrt.Processor(client, used.index(gpu))

    def nccl_client(self, gpu: Gpu, pjrt: Any, meeting: Any) -> Any:
        if gpu.processor.device != gpu.processor.client.local_devices()[0]:
            raise RuntimeError(f"the GPUs before {gpu.name} were hidden only after an op had run")
        assert self.started is not None
        return pjrt.nccl_client([self.gpus.index(each) for each in self.started[1]], meeting)

    def from_dlpack(self, capsule: Any) -> Tensor:
        ordinal = dlpack.header_of(capsule).device_id
        if not 0 <= ordinal < len(self.gpus):
            raise errors.InvalidArgumentError.of(f"the DLPack tensor's GPU {ordinal} is not here")
        return self.gpus[ordinal].from_dlpack(capsule)


class Gpu(XlaDevice):
    def __init__(self, client: Client, ordinal: int, card: Card) -> None:
        super().__init__("GPU", ordinal)
        self._client, self._card, self.dlpack_device = client, card, (DLPACK_CUDA, ordinal)
        self.uuid = card.uuid

    @functools.cached_property
    def processor(self) -> Any:
        return self._client.processor(self, self._pjrt)

    def collectives_client(self, meeting: Any) -> Any:
        return self._client.nccl_client(self, self._pjrt, meeting)

    def details(self) -> dict[str, Any]:
        return {"compute_capability": self._card.compute_capability, "device_name": self._card.name}

    def limit_memory(self, megabytes: float) -> None:
        if self._client.started is not None:
            raise RuntimeError("a GPU's memory cannot be limited once an op has run on one")
        self._client.memory_fraction = min(megabytes * 2**20 / self._card.memory_bytes, 1.0)
