"""The functions with which a loaded model makes a lookup table again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.ops import lookup
from tensorbrook._src.ops.strings import text
from tensorbrook._src.tracing.function import Function


def _function(body: Callable[..., Any], *specs: Any) -> Function:
    return Function(body, specs, autograph=False)


def _new_handle(table: lookup.Table, name: str) -> Tensor:
    attrs: dict[str, Any] = {"key_dtype": table.key_dtype, "value_dtype": table.value_dtype}
    attrs["shared_name"] = name
    if table.empty_key is not None:
        empty = table.empty_key
        pair = (np.array(key, empty.dtype).reshape(empty.shape) for key in table.reserved)
        deleted = next(key for key in pair if not np.array_equal(key, empty))
        create = lookup.MUTABLE_DENSE_HASH_TABLE
        return create(wrap(empty), wrap(deleted), value_shape=table.value_dims, **attrs)
    if table.value_dims:
        return lookup.MUTABLE_HASH_TABLE_OF_TENSORS(value_shape=table.value_dims, **attrs)
    return (lookup.MUTABLE_HASH_TABLE if table.mutable else lookup.HASH_TABLE)(**attrs)


def lifecycle(handle: Tensor, name: str, in_checkpoint: bool) -> dict[str, Function]:
    """What creates a table, and what gives it its entries unless the checkpoint does."""
    table = handle.contents

    def create() -> Tensor:
        return _new_handle(table, name)

    def initialize() -> int:
        if table.entries and not in_checkpoint:
            lookup.IMPORT(handle, *map(wrap, table.export()))
        return 1

    return {"_create_resource": _function(create), "_initialize": _function(initialize)}


def save_and_restore(obj: Any) -> tuple[Function, Function]:
    """The functions that move a mutable table's entries to and from a checkpoint."""
    specs = [TensorSpec(None, x.dtype, name) for name, x in obj._serialize_to_tensors().items()]

    def save(checkpoint_key: Tensor) -> list[dict[str, Any]]:
        return [
            {"name": text.join([checkpoint_key, name]), "slice_spec": "", "tensor": value}
            for name, value in obj._serialize_to_tensors().items()
        ]

    def restore(*restored_tensors: Tensor) -> int:
        obj._restore_from_tensors({x.name: y for x, y in zip(specs, restored_tensors)})
        return 1

    return _function(save, TensorSpec((), dtypes.string)), _function(restore, *specs)
