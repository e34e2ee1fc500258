"""Fills the hooks by which lower layers call higher ones, without loading those until they do."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from typing import Any

from tensorbrook._src.autodiff import jacobians, repeats
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.graph import graph, operation
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import EagerTensor
from tensorbrook._src.data import storing
from tensorbrook._src.ops import composites, operators

# On Linux itself, and under Windows.
_GPU_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg")


def _deferred(module: str, name: str) -> Callable[..., Any]:
    path = f"tensorbrook._src.{module}"
    return lambda *args, **options: getattr(importlib.import_module(path), name)(*args, **options)


def _load_accelerator(*arguments: Any) -> Any:
    """It replaces itself, for looking a module up in each call would cost as much as a kernel."""
    Op.accelerator = run = importlib.import_module("tensorbrook._src.runtime.eager_kernels").run
    return run(*arguments)


def _add_xla_devices() -> None:
    context.add_provider(
        "GPU",
        _deferred("runtime.xla.discovery", "gpus"),
        "an NVIDIA GPU, its driver, and the extra 'cuda': pip install 'tensorbrook[cuda]'",
    )
    context.add_provider(
        "XLA_CPU",
        _deferred("runtime.xla.discovery", "xla_cpus"),
        "the extra 'xla': pip install 'tensorbrook[xla]'",
    )
    if os.environ.get("TENSORBROOK_DEVICE") or any(map(os.path.exists, _GPU_DRIVER_FILES)):
        _deferred("runtime.xla.discovery", "choose_default")()


def install() -> None:
    _add_xla_devices()
    operators.install()
    EagerTensor.__dlpack__ = _deferred("core.dlpack", "export")
    EagerTensor.__dlpack_device__ = _deferred("core.dlpack", "device_of")
    shape_to_proto = _deferred("ops.tensor_protos", "shape_to_proto")
    TensorShape.as_proto = lambda self: shape_to_proto(self.as_dims())
    graph.export_graph = _deferred("formats.graphs.exporting", "graph_def")
    operation.export_node = _deferred("formats.graphs.exporting", "node_def")
    operation.export_op = _deferred("formats.graphs.op_defs", "for_type")
    graph.export_function = _deferred("formats.graphs.exporting", "function_def")
    graph.export_versions = _deferred("formats.graphs.exporting", "versions")
    graph.build_operation = _deferred("formats.graphs.building", "create_op")
    operation.export_attr = _deferred("formats.graphs.exporting", "get_attr")
    context.run_in_parts = _deferred("tracing.spanning", "run")
    Op.accelerator = _load_accelerator
    composites.map_fn = _deferred("tracing.control_flow.folds", "map_fn")
    repeats.runner_for = _deferred("runtime.runner", "Runner")
    jacobians.map_rows = _deferred("tracing.batching.vectorize", "map_rows_quietly")
    storing.cache = _deferred("formats.datasets.caching", "cache")
    storing.save = _deferred("formats.datasets.saving", "save")
    storing.load = _deferred("formats.datasets.saving", "load")
    storing.snapshot = _deferred("formats.datasets.saving", "snapshot")
