"""The part of tf.config that is about devices.

TensorFlow refuses most changes once it has run an op. Here they apply whenever they are made.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from tensorbrook._src.core import errors
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.devices.context import Policy
from tensorbrook._src.core.devices.device import CPU, HOST, Device
from tensorbrook._src.core.devices.device_names import LogicalDevice, PhysicalDevice


class LogicalDeviceConfiguration(NamedTuple):
    """One of the logical devices into which a physical one is divided. A CPU's has no fields."""

    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


_configurations: dict[PhysicalDevice, list[LogicalDeviceConfiguration]] = {}
_memory_growth: dict[PhysicalDevice, bool] = {}


def _first_on(hardware: Any) -> Device:
    if isinstance(hardware, PhysicalDevice):
        for device in context.current().all_devices(hardware.device_type):
            if device.physical == hardware:
                return device
    raise ValueError(f"{hardware!r} is not one of tf.config.list_physical_devices()")


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware that ops could run on, all of it or of one type such as "GPU"."""
    devices = context.current().all_devices(device_type)
    return [*dict.fromkeys(each.physical for each in devices if each.physical is not None)]


def short_name(device: Device) -> str:
    """A device's name, without the job and the task if they are this process's."""
    return device.name.removeprefix(HOST.name[: HOST.name.index("/device:")])


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices that `tf.device` can name."""
    devices = [each for each in context.current().devices(device_type) if not each.is_custom]
    return [LogicalDevice(short_name(each), str(each.spec.device_type)) for each in devices]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The physical devices that have not been hidden."""
    hidden = context.current().hidden
    return [each for each in list_physical_devices(device_type) if each not in hidden]


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Hide all devices, or all of one type, but `devices`. Ops run on a hidden CPU even so."""
    devices = devices if isinstance(devices, list) else [devices]
    for device in devices:
        _first_on(device)
        if device_type not in (None, device.device_type):
            raise ValueError(f"{device!r} is not of type {device_type}")
    current = context.current()
    current.hide(current.hidden.union(list_physical_devices(device_type)).difference(devices))
    context.refresh()


def get_logical_device_configuration(device: PhysicalDevice) -> Any:
    """What was given to `set_logical_device_configuration`, or None."""
    _first_on(device)
    return _configurations.get(device)


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Iterable[LogicalDeviceConfiguration]
) -> None:
    """Divide the CPU into logical devices, one for each configuration, or limit a GPU's memory."""
    first, logical_devices = _first_on(device), list(logical_devices)
    if device != CPU and len(logical_devices) == 1:
        if logical_devices[0].memory_limit is None:
            raise ValueError(f"the configuration of {device.name} needs a memory limit")
        first.limit_memory(logical_devices[0].memory_limit)
        _configurations[device] = logical_devices
        return
    if device != CPU:
        raise NotImplementedError(f"only the CPU can be divided into logical devices, not {device}")
    for each in logical_devices:
        if each != LogicalDeviceConfiguration():
            raise ValueError(f"a logical CPU has no memory limit, priority or ordinal: {each!r}")
    _configurations[device] = logical_devices
    context.current().set_cpu_count(max(len(logical_devices), 1))
    context.refresh()


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """What is known of a GPU. For the CPU it is nothing."""
    return _first_on(device).details()


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Have a GPU's memory claimed as it is needed. For any other device it is a ValueError."""
    if _first_on(device).spec.device_type != "GPU":
        raise ValueError(f"memory growth applies only to GPUs, which {device!r} is not")
    _memory_growth[device] = bool(enable)


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """What was given to `set_memory_growth`, or None. For the CPU it is a KeyError."""
    if _first_on(device).spec.device_type != "GPU":
        raise KeyError(device)
    return _memory_growth.get(device)


def _named(name: str) -> Device:
    try:
        return context.current().find(name, soft=False)
    except errors.InvalidArgumentError as error:
        raise ValueError(error.message) from None


def get_memory_info(device: str) -> dict[str, int]:
    """A GPU's current and peak use of memory. For any other device it is a ValueError."""
    return _named(device).memory_info()


def get_memory_usage(device: str) -> int:
    """The "current" entry of `get_memory_info`."""
    return get_memory_info(device)["current"]


def reset_memory_stats(device: str) -> None:
    """Make a GPU's peak use of memory equal to its current use."""
    _named(device).reset_memory_stats()


def get_soft_device_placement() -> bool:
    """Whether an op that is placed on a missing or unsuitable device runs on another instead."""
    return context.current().soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    """Choose whether naming a missing device falls back to another or is an error."""
    context.current().soft_placement = bool(enabled)
    context.refresh()


def get_device_policy() -> str:
    """What happens in this thread when an op's input is on another device."""
    return context.current().current_policy().name.lower()


def set_device_policy(device_policy: str | None) -> None:
    """Choose what happens in this thread when an op's input is on another device."""
    names = [each.name.lower() for each in Policy]
    if device_policy not in (None, *names):
        raise ValueError(f"the policy must be one of {names}, not {device_policy!r}")
    context.current().thread.policy = Policy[(device_policy or "silent").upper()]


def gpu_device_name() -> str:
    """The name of the first GPU, or an empty string."""
    return next((gpu.name for gpu in list_logical_devices("GPU")), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether there is a GPU to run ops on."""
    least = tuple(min_cuda_compute_capability or ())
    gpus = context.current().devices("GPU")
    return any(tuple(each.details().get("compute_capability", least)) >= least for each in gpus)


def get_log_device_placement() -> bool:
    """Whether the device of each eager op is logged."""
    return context.current().log_placement


def set_log_device_placement(enabled: bool) -> None:
    """Log the device of each eager op, and of each call of a function."""
    context.current().log_placement = bool(enabled)
    context.refresh()
