"""tf.config: devices, threads and options.

TensorFlow refuses most changes once it has run an op. Here they apply whenever they are made.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, TypeVar

from tensorbrook._src.core import log, settings
from tensorbrook._src.core.devices import LogicalDevice, PhysicalDevice
from tensorbrook._src.core.storage import DEFAULT_DEVICE

_Device = TypeVar("_Device", PhysicalDevice, LogicalDevice)
_CPU = PhysicalDevice("/physical_device:CPU:0", "CPU")
_DEVICE_POLICIES = ("silent", "silent_for_int32", "warn", "explicit")
_OPTIMIZER_OPTIONS = """
    arithmetic_optimization auto_mixed_precision auto_mixed_precision_mkl
    auto_mixed_precision_onednn_bfloat16 auto_parallel constant_folding debug_stripper
    dependency_optimization disable_meta_optimizer disable_model_pruning function_optimization
    implementation_selector layout_optimizer loop_optimization min_graph_nodes
    pin_to_host_optimization remapping scoped_allocator_optimization shape_optimization
    use_plugin_optimizers
"""

_visible_devices = [_CPU]
# Choices that only matter to GPUs or to TensorFlow's own optimizers. They can be read back.
_hints: dict[str, Any] = {
    "jit": "",
    "tensor_float_32": True,
    "device_policy": "silent",
    "log_device_placement": False,
    "traceback_filtering": True,
}
_optimizer_options: dict[str, Any] = {
    "disable_model_pruning": False,
    "disable_meta_optimizer": False,
}


def _of_type(devices: Iterable[_Device], device_type: str | None) -> list[_Device]:
    return [device for device in devices if device_type in (None, device.device_type)]


def _check_physical(device: Any) -> None:
    if device != _CPU:
        raise ValueError(f"{device!r} is not one of tf.config.list_physical_devices()")


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware that ops could run on, all of it or of one type such as "GPU"."""
    return _of_type([_CPU], device_type)


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices that `tf.device` can name."""
    return _of_type([LogicalDevice("/device:CPU:0", "CPU")], device_type)


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The physical devices that have not been hidden."""
    return _of_type(_visible_devices, device_type)


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Hide all devices, or all of one type, but `devices`. Ops run on the CPU even so."""
    devices = devices if isinstance(devices, list) else [devices]
    for device in devices:
        _check_physical(device)
        if device_type not in (None, device.device_type):
            raise ValueError(f"{device!r} is not of type {device_type}")
    replaced = get_visible_devices(device_type)
    _visible_devices[:] = [each for each in _visible_devices if each not in replaced] + devices


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """What is known of a GPU. For the CPU it is nothing."""
    _check_physical(device)
    return {}


def _only_for_gpus(feature: str, device: Any) -> NoReturn:
    raise ValueError(f"{feature} applies only to GPUs, which {device!r} is not")


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Have a GPU's memory claimed as it is needed. For any other device it is a ValueError."""
    _only_for_gpus("memory growth", device)


def get_memory_growth(device: PhysicalDevice) -> bool:
    """Whether a GPU's memory is claimed as it is needed. For the CPU it is a KeyError."""
    _check_physical(device)
    raise KeyError(device)


def get_memory_info(device: str) -> dict[str, int]:
    """A GPU's current and peak use of memory. For any other device it is a ValueError."""
    _only_for_gpus("counting memory", device)


def get_soft_device_placement() -> bool:
    """Whether an op that is placed on a missing device runs on the CPU instead."""
    return settings.soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    """Choose whether naming a missing device falls back to the CPU or is an error."""
    settings.soft_placement = bool(enabled)


def get_device_policy() -> str:
    """What happens when an op's input is on another device."""
    return _hints["device_policy"]


def set_device_policy(device_policy: str | None) -> None:
    """Choose what happens when an op's input is on another device."""
    if device_policy not in (None, *_DEVICE_POLICIES):
        raise ValueError(f"the policy must be one of {_DEVICE_POLICIES}, not {device_policy!r}")
    _hints["device_policy"] = device_policy or "silent"


def enable_op_determinism() -> None:
    """Ask for the same results on every run, which ops here give in any case once seeded."""
    settings.op_determinism = True


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Choose whether GPUs may multiply float32 matrices at reduced precision."""
    _hints["tensor_float_32"] = bool(enabled)


def tensor_float_32_execution_enabled() -> bool:
    """Whether GPUs may multiply float32 matrices at reduced precision."""
    return _hints["tensor_float_32"]


def get_jit() -> str:
    """What was given to `set_jit`: "autoclustering" or nothing."""
    return _hints["jit"]


def set_jit(enabled: bool | str) -> None:
    """Ask for compilation. Hot functions are compiled whatever this says."""
    _hints["jit"] = "autoclustering" if enabled in (True, "autoclustering") else ""


def get_experimental_options() -> dict[str, Any]:
    """The options for TensorFlow's graph optimizers that have been set."""
    return dict(_optimizer_options)


def set_experimental_options(options: Mapping[str, Any]) -> None:
    """Record options for TensorFlow's graph optimizers. The compiler here does not read them."""
    known = _OPTIMIZER_OPTIONS.split()
    _optimizer_options.update({name: value for name, value in options.items() if name in known})


def _thread_limit(num_threads: int) -> int:
    if operator.index(num_threads) < 0:
        raise ValueError(f"the number of threads cannot be negative, but is {num_threads}")
    return int(num_threads)


def get_intra_op_parallelism_threads() -> int:
    """The number of threads that share one op's work, or 0 if it is chosen automatically."""
    return settings.intra_op_threads


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Set the number of threads that share one op's work. With 0 it is chosen automatically."""
    settings.intra_op_threads = _thread_limit(num_threads)


def get_inter_op_parallelism_threads() -> int:
    """The limit on ops that run side by side, or 0 if there is none."""
    return settings.inter_op_threads


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Limit the ops that run side by side. A function's ops run one at a time in any case."""
    settings.inter_op_threads = _thread_limit(num_threads)


def gpu_device_name() -> str:
    """The name of the first GPU, or an empty string."""
    return next((gpu.name for gpu in list_logical_devices("GPU")), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether there is a GPU to run ops on."""
    return bool(gpu_device_name())


def get_log_device_placement() -> bool:
    """What was given to `set_log_device_placement`."""
    return _hints["log_device_placement"]


def set_log_device_placement(enabled: bool) -> None:
    """Log where ops run. With one device, that is a single line now and not one for each op."""
    _hints["log_device_placement"] = bool(enabled)
    if enabled:
        log.get_logger().warning("Every op runs on %s", DEFAULT_DEVICE)


def is_traceback_filtering_enabled() -> bool:
    """Whether libraries should hide their own frames. This package's are few, and never hidden."""
    return _hints["traceback_filtering"]


def enable_traceback_filtering() -> None:
    """Ask libraries to hide their own frames in tracebacks."""
    _hints["traceback_filtering"] = True


def disable_traceback_filtering() -> None:
    """Ask libraries to show their own frames in tracebacks."""
    _hints["traceback_filtering"] = False
