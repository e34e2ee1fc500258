"""tf.config: threads and options.

TensorFlow refuses most changes once it has run an op. Here they apply whenever they are made.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from tensorbrook._src.core import settings

_OPTIMIZER_OPTIONS = """
    arithmetic_optimization auto_mixed_precision auto_mixed_precision_mkl
    auto_mixed_precision_onednn_bfloat16 auto_parallel constant_folding debug_stripper
    dependency_optimization disable_meta_optimizer disable_model_pruning function_optimization
    implementation_selector layout_optimizer loop_optimization min_graph_nodes
    pin_to_host_optimization remapping scoped_allocator_optimization shape_optimization
    use_plugin_optimizers
"""

# Choices that only matter to GPUs or to TensorFlow's own optimizers. They can be read back.
_hints: dict[str, Any] = {
    "jit": "",
    "tensor_float_32": True,
    "traceback_filtering": True,
}
_optimizer_options: dict[str, Any] = {
    "disable_model_pruning": False,
    "disable_meta_optimizer": False,
}


def enable_op_determinism() -> None:
    """Give equal bits for equal inputs: nothing switches to compiled code on turning hot."""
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


def is_traceback_filtering_enabled() -> bool:
    """Whether libraries should hide their own frames. This package's are few, and never hidden."""
    return _hints["traceback_filtering"]


def enable_traceback_filtering() -> None:
    """Ask libraries to hide their own frames in tracebacks."""
    _hints["traceback_filtering"] = True


def disable_traceback_filtering() -> None:
    """Ask libraries to show their own frames in tracebacks."""
    _hints["traceback_filtering"] = False
