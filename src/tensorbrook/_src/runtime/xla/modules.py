"""XlaCallModule: a StableHLO module inside a graph, which is what a function from JAX becomes."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, extras, shapes
from tensorbrook._src.core.op import Op
from tensorbrook._src.ops.strings.items import as_bytes
from tensorbrook._src.runtime.xla import discovery

# The calling conventions in which a module works out its symbolic sizes from its arguments.
_OLDEST_VERSION, _NEWEST_VERSION = 5, 10


@functools.lru_cache(256)
def _executable(module: bytes, given: Any, platform: int | None) -> Any:
    refining = importlib.import_module("tensorbrook._src.compiler.stablehlo.refining")
    return _device().processor.compile(refining.refined(module, given, platform))


def _device() -> Any:
    extras.require("jaxlib", "xla")
    return discovery.xla_cpus()[0]


def _platform_index(platforms: Sequence[str], disabled_checks: Sequence[str]) -> int | None:
    if platforms and "CPU" not in platforms and "platform" not in disabled_checks:
        raise errors.NotFoundError.of(f"the module is for {list(platforms)}, and runs on the CPU")
    return None if len(platforms) < 2 else [*platforms, "CPU"].index("CPU") % len(platforms)


def _kernel(
    *args: np.ndarray,
    version: int,
    module: str | bytes,
    Sout: Sequence[shapes.Dims],
    Tout: Sequence[dtypes.DType],
    platforms: Sequence[str],
    disabled_checks: Sequence[str],
    use_shardy_partitioner: bool,  # On one device there is nothing to partition.
) -> list[np.ndarray]:
    if not _OLDEST_VERSION <= version <= _NEWEST_VERSION:
        raise errors.UnimplementedError.of(
            f"version {version} is not between {_OLDEST_VERSION} and {_NEWEST_VERSION}"
        )
    device, given = _device(), tuple((each.shape, each.dtype) for each in args)
    platform = _platform_index(platforms, disabled_checks)
    executable = device.translating(_executable, as_bytes(module), given, platform)
    started = device.translating(executable.execute_sharded, list(map(device.upload, args)))
    results = [device.download(x) for (x,) in started.disassemble_into_single_device_arrays()]
    found = [(x.dtype, x.shape) for x in results]
    if [x.dtype for x in results] != [each.numpy for each in Tout] or not all(
        shapes.compatible(x.shape, dims) for x, dims in zip(results, Sout)
    ):
        raise ValueError(f"the module gives {found}, which Tout and Sout do not describe")
    return results


CALL_MODULE = Op(
    "XlaCallModule(args: *Tin, *, version: int, module: string, Sout: list(shape), "
    "Tout: list(type), platforms: list(string) = [], disabled_checks: list(string) = [], "
    "use_shardy_partitioner: bool = False) -> output: *Tout",
    kernel=_kernel,
    shape=lambda *args, Sout, **attrs: list(Sout),
    self_checking=True,
)
