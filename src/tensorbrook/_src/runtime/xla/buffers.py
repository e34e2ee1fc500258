"""Arrays in a device's memory, and variables whose values are there."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorbrook._src.core import dlpack, static
from tensorbrook._src.core.devices.device import DeviceHandle
from tensorbrook._src.core.dtypes import OF_STORAGE, DType
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import wrap

if TYPE_CHECKING:
    from tensorbrook._src.runtime.xla.device import XlaDevice

# Held while a program starts. Until then its variables' buffers hold arrays that it has consumed.
LOCK = threading.RLock()
# The ops without a lowering whose kernels take Buffers as well as arrays, and then may give them.
OPS_ON_BUFFERS: set[Op] = set()


class Buffer(DeviceHandle):
    """A numeric tensor's storage on an XLA device. Graphs there take it in place of an ndarray.

    One that starts as a `known` array is uploaded only when a program needs it.
    """

    owner: XlaDevice
    shape: tuple[int, ...] = ()
    # The device, as long as nothing but this object can see the memory, which may then be reused.
    donor: XlaDevice | None = None

    def __init__(self, owner: XlaDevice, dtype: DType, shape: tuple[int, ...]) -> None:
        self.owner, self.dtype, self.shape = owner, dtype, shape

    @classmethod
    def of_host(cls, owner: XlaDevice, array: np.ndarray) -> Buffer:
        buffer = cls(owner, OF_STORAGE[array.dtype], array.shape)
        buffer.known = array
        return buffer

    @functools.cached_property
    def value(self) -> Any:
        """The array on the device."""
        with LOCK:
            if "value" not in vars(self):
                self.value = self.owner.upload(self.known)
                if self.known.size > static.LARGEST_FOLDED:
                    self.known = None
            return self.value

    @property
    def device(self) -> str:  # type: ignore[override]
        return self.owner.name

    def resolve(self) -> np.ndarray:
        with LOCK:
            if self.known is not None:
                return self.known
            value, self.donor = self.value, None  # On a CPU the result is a view.
        array = self.owner.download(value)
        if array.size <= static.LARGEST_FOLDED:
            self.known = array
        return array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.resolve(), dtype, copy=copy)

    def tobytes(self) -> bytes:
        return self.resolve().tobytes()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.owner.dlpack_device

    def __dlpack__(
        self, stream: Any, max_version: Any, dl_device: tuple[int, int] | None, copy: bool | None
    ) -> Any:
        here = self.owner.dlpack_device
        if dl_device is not None and tuple(dl_device) != here:
            if copy is False:
                raise BufferError(
                    f"only a copy can take a tensor from {self.device} to {dl_device}"
                )
            host = wrap(self.resolve())
            return dlpack.export(host, max_version=max_version, dl_device=dl_device, copy=True)
        with LOCK:
            exported = self.owner.copy_of(self) if copy else self
            # Equal constants share their memory, which a consumer may write to.
            if exported.known is not None and exported.known.size <= static.LARGEST_FOLDED:
                exported.value, exported.known = self.owner.copy_of(exported).value, None
            value, exported.donor = exported.value, None
        return self.owner.export(value, None if stream == -1 else stream)


def on_host(storages: Iterable[Any]) -> list[Any]:
    return [each.resolve() if type(each) is Buffer else each for each in storages]


def hold(variable: VariableStorage, buffer: Buffer) -> None:
    """Make `buffer` the variable's value.

    Until the host next uses `array`, the variable has a class in which that fetches the value. So
    kernels work on any variable, and those that stay on the host pay nothing.
    """
    with LOCK:
        if variable.on_device is None:
            home: Any = type(variable)
            variable.on_device, variable.__class__ = buffer, _away(home)
            with contextlib.suppress(AttributeError):
                home.array.__delete__(variable)  # Native code looks there.
        variable.on_device = buffer


@functools.cache
def _away(home: Any) -> type[VariableStorage]:
    def assign(variable: VariableStorage, array: Any) -> None:
        with LOCK:
            home.array.__set__(variable, array)
            variable.__class__, variable.on_device = home, None

    def fetch(variable: VariableStorage) -> Any:
        with LOCK:
            if variable.on_device is not None:
                assign(variable, np.array(variable.on_device))
        return variable.array

    return type(home.__name__, (home,), {"__slots__": (), "array": property(fetch, assign)})
