"""The format before bundles: one table that holds the values too, as TensorProto messages."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.formats.checkpoints import table
from tensorbrook._src.ops.tensor_protos import array_from_proto, shape_to_proto


def decode(data: bytes) -> tuple[dict[bytes, Any], dict[bytes, bytes]]:
    """The entries that a bundle's index would have for the tensors, and their slices by key."""
    items = table.decode(data)
    if b"" not in items:
        raise ValueError("it has no header")
    entries = {
        os.fsencode(x.name): protos.BundleEntryProto(dtype=x.type, shape=x.shape, slices=x.slice)
        for x in protos.parse("SavedTensorSlices", items.pop(b"")).meta.tensor
    }
    if not all(entry.slices for entry in entries.values()):
        raise ValueError("a tensor in it has no slices")
    return entries, {key: value for key, value in items.items() if key.startswith(b"\0")}


def read(data: bytes, dtype: DType, shape: tuple[int, ...]) -> np.ndarray:
    proto = protos.parse("SavedTensorSlices", data).data.data
    lists = [value for field, value in proto.ListFields() if field.name.endswith("_val")]
    if sum(map(len, lists)) != math.prod(shape) * (2 if dtype.is_complex else 1):
        raise ValueError(f"a slice of shape {list(shape)} has another number of values")
    proto.dtype = dtype.as_datatype_enum
    proto.tensor_shape.CopyFrom(shape_to_proto(shape))
    return array_from_proto(proto)
