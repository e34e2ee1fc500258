"""What programs take from TensorFlow's private modules about contexts, executors and devices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import cancellation, mode
from tensorbrook._src.core.devices import config as device_config, context as contexts, execution
from tensorbrook._src.core.devices.context import Policy
from tensorbrook._src.core.devices.device import NOMINAL_MEMORY
from tensorbrook._src.core.devices.device_names import DeviceSpec
from tensorbrook._src.core.devices.executors import Executor

SYNC, ASYNC = 0, 1
DEVICE_PLACEMENT_EXPLICIT, DEVICE_PLACEMENT_WARN = Policy.EXPLICIT, Policy.WARN
DEVICE_PLACEMENT_SILENT = Policy.SILENT
DEVICE_PLACEMENT_SILENT_FOR_INT32 = Policy.SILENT_FOR_INT32


class Context:
    """A view of the current context, under the names of TensorFlow's."""

    @property
    def executor(self) -> Executor:
        return execution.get_executor()

    @executor.setter
    def executor(self, executor: Executor) -> None:
        contexts.current().set_executor(executor)

    @property
    def execution_mode(self) -> int:
        return ASYNC if is_async() else SYNC

    @execution_mode.setter
    def execution_mode(self, mode: int | None) -> None:
        set_execution_mode(mode)

    @property
    def device_policy(self) -> Policy:
        return contexts.current().current_policy()

    @device_policy.setter
    def device_policy(self, policy: int | None) -> None:
        contexts.current().thread.policy = Policy.SILENT if policy is None else Policy(policy)

    @property
    def device_name(self) -> str:
        return get_device_name()

    @property
    def device_spec(self) -> DeviceSpec:
        return DeviceSpec.from_string(get_device_name())

    def devices(self) -> list[str]:
        """The complete names of the devices."""
        return [each.name for each in contexts.current().devices() if not each.is_custom]

    def is_async(self) -> bool:
        return is_async()

    def num_gpus(self) -> int:
        return num_gpus()

    def ensure_initialized(self) -> None:
        ensure_initialized()

    def clear_kernel_cache(self) -> None:
        """Let go of the resources that cached kernels hold. Ours hold none."""

    device = staticmethod(contexts.device)
    executing_eagerly = staticmethod(mode.executing_eagerly)
    sync_executors = staticmethod(execution.async_wait)
    clear_executor_errors = staticmethod(execution.async_clear_error)
    list_logical_devices = staticmethod(device_config.list_logical_devices)
    list_physical_devices = staticmethod(device_config.list_physical_devices)


def context() -> Context:
    """The state of eager execution."""
    return Context()


def ensure_initialized() -> None:
    """Look for the devices now."""
    contexts.current().all_devices()


def num_gpus() -> int:
    """How many GPUs ops can be placed on."""
    return len(contexts.current().devices("GPU"))


def get_device_name() -> str:
    """The complete name of the device that the enclosing scopes ask for, or an empty string."""
    requested = contexts.current_scope().requested
    return requested and contexts.current().find(requested).name


def is_custom_device(device_name: str) -> bool:
    """Whether the name is that of a registered custom device."""
    return any(x.is_custom and x.name == device_name for x in contexts.current().devices())


def is_async() -> bool:
    """Whether this thread's ops return before they have run."""
    return not execution.get_synchronous_execution()


def _is_async_mode(mode: int | None) -> bool:
    if mode not in (None, SYNC, ASYNC):
        raise ValueError(f"the execution mode must be None, SYNC or ASYNC, not {mode!r}")
    return mode == ASYNC


def set_execution_mode(mode: int | None) -> None:
    """Choose SYNC or ASYNC for this thread."""
    execution.set_synchronous_execution(not _is_async_mode(mode))


@contextmanager
def execution_mode(mode: int | None) -> Iterator[None]:
    """A scope with an executor of its own, which is SYNC or ASYNC. With None nothing changes."""
    if mode is None:
        yield
        return
    execution.get_executor().wait()
    with execution.executor_scope(Executor(_is_async_mode(mode))):
        yield


@contextmanager
def device_policy(policy: int | None) -> Iterator[None]:
    """A scope in which this thread has another placement policy."""
    thread = contexts.current().thread
    outer, context().device_policy = thread.policy, policy
    try:
        yield
    finally:
        thread.policy = outer


def CancellationManagerContext(
    cancellation_manager: cancellation.CancellationManager,
) -> AbstractContextManager[None]:
    """A scope whose calls and waits the manager can cancel."""
    return cancellation.using(cancellation_manager)


def list_local_devices(session_config: Any = None) -> list[Any]:
    """A DeviceAttributes proto for each device that a session with this config would have."""
    counts = dict(session_config.device_count) if session_config is not None else {}
    cpus = [_attributes("CPU", index, {}) for index in range(counts.get("CPU", 1))]
    gpus = contexts.current().devices("GPU")[: counts.get("GPU")]
    return cpus + [_attributes("GPU", index, gpu.details()) for index, gpu in enumerate(gpus)]


def _attributes(device_type: str, index: int, details: dict[str, Any]) -> Any:
    return protos.DeviceAttributes(
        name=f"/device:{device_type}:{index}",
        device_type=device_type,
        memory_limit=NOMINAL_MEMORY if device_type == "CPU" else 0,
        locality={},
        physical_device_desc=f"device: {index}, name: {details['device_name']}" if details else "",
        xla_global_id=-1,
    )
