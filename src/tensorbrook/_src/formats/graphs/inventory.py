"""Where the ops are defined, and which of TensorFlow's attrs they may lack."""

from __future__ import annotations

import functools
import importlib
import os
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tensorbrook._src.core.op import OPS, Op

# Where an op may be defined, the likeliest first. Each is imported only once a search gets to it.
_HOMES = """
    ops.resource_variables ops.nn.convolution_ops ops.nn.softmax ops.nn.pooling_ops
    ops.nn.fused_batch_norm formats.checkpoints.ops ops.lookup ops.asserts ops.io.example_ops
    ops.random.sampling ops.partitioning ops.rearranging ops.strings tracing.control_flow
    tracing.tensor_lists ops.image.resize_ops ops.speech ops.audio ops.sparse ops state
    autodiff runtime.printing runtime.xla.modules tracing data formats
""".split()
# An op may leave out optional attrs of TensorFlow's. These never change a result,
HINT_ATTRS = frozenset(
    """
    buffer_size_min cardinality_options is_files legacy_autotune metadata parallel_copy
    replicate_on_split slack_period use_locking validate_indices
    """.split()
)
# and these are supported only at their defaults.
FIXED_ATTRS = {
    "Truncate": False,
    "bad_indices_policy": "",
    "batch_dims": 0,
    "dim_args_spec": [],
    "function_list": [],
    "has_token_input_output": False,
    "num_shards": 1,
    "require_non_empty": False,
    "shard": 0,
    "use_node_name_sharing": False,
    "validate_shape": False,
    "vocab_file": "",
}


class Composed(NamedTuple):
    """An op that runs as several others."""

    module: str
    signature: str


@functools.cache
def composed_ops() -> dict[str, Composed]:
    found = {}
    path = os.path.join(os.path.dirname(__file__), "composed", "signatures.txt")
    with open(path, encoding="ascii") as file:
        for line in file.read().splitlines():
            if line[:1].islower():
                module = line
            elif line.startswith(" "):
                found[line.partition("(")[0].strip()] = Composed(module, line.strip())
    return found


def _modules() -> Iterator[str]:
    for home in _HOMES:
        yield (name := f"tensorbrook._src.{home}")
        for module in pkgutil.walk_packages(getattr(sys.modules[name], "__path__", []), f"{name}."):
            if ".composed." not in module.name:
                yield module.name


def find_op(name: str) -> Op | None:
    """The op of this name. Families are imported until one of them has defined it."""
    for module in _modules():
        if name in OPS or all_ops.cache_info().currsize:
            break
        importlib.import_module(module)
    return OPS.get(name) or all_ops().get(name)


@functools.cache
def all_ops() -> Mapping[str, Op]:
    """Every op, including those of the families that nothing has imported yet."""
    for module in _modules():
        importlib.import_module(module)
    return OPS
