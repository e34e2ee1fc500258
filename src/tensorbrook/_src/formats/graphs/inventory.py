"""Where the ops are defined, and which of TensorFlow's attrs they may lack.

This is apart from the catalog so that tf.raw_ops can use it without loading protobuf.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping

from tensorbrook._src.core.op import OPS, Op

# Where an op may be defined, the likeliest first. Each is imported only once a search gets to it.
_HOMES = (
    "formats.graphs.translations",
    "ops.nn.convolution_ops",
    "ops.nn.softmax",
    "ops.nn.pooling_ops",
    "ops.nn.fused_batch_norm",
    "formats.graphs.compositions",
    "formats.graphs.training",
    "ops",
    "state",
    "autodiff",
    "runtime.printing",
    "tracing",
    "data",
    "formats",
)
# An op may leave out optional attrs of TensorFlow's. These never change a result,
HINT_ATTRS = frozenset(
    """
    buffer_size_min cardinality_options legacy_autotune metadata parallel_copy replicate_on_split
    slack_period use_locking validate_indices
    """.split()
)
# and these are supported only at their defaults.
FIXED_ATTRS = {
    "Truncate": False,
    "bad_indices_policy": "",
    "batch_dims": 0,
    "is_files": False,
    "num_shards": 1,
    "require_non_empty": False,
    "shard": 0,
    "use_node_name_sharing": False,
    "validate_shape": False,
    "vocab_file": "",
}


def load_homes() -> Iterator[None]:
    """Import one more module that may define ops at each step."""
    for home in _HOMES:
        package = importlib.import_module(f"tensorbrook._src.{home}")
        yield
        for module in pkgutil.walk_packages(
            getattr(package, "__path__", []), f"{package.__name__}."
        ):
            importlib.import_module(module.name)
            yield


@functools.cache
def all_ops() -> Mapping[str, Op]:
    """Every op, including those of the families that nothing has imported yet."""
    for _ in load_homes():
        pass
    return OPS
