"""Reading the fields of any protocol buffer message, and Examples that are written as JSON."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.files import gfile
from tensorbrook._src.ops.strings.items import array_of, as_bytes, items
from tensorbrook._src.protos import fields


def _column(rows: list[list[Any]], default: Any, dtype: DType) -> np.ndarray:
    width = max([1, *map(len, rows)])
    flat = [x for row in rows for x in (*row, *[default] * (width - len(row)))]
    if dtype.is_integer:  # An unsigned number keeps its bits.
        column = np.array([x % 2**64 for x in flat], np.uint64).astype(dtype.numpy)
    else:
        column = np.array(flat, dtype.numpy)
    return column.reshape(len(rows), width)


@functools.lru_cache(64)
def _reader(source: bytes, message_type: str, names: tuple[str, ...]) -> fields.Reader:
    if source.startswith(b"bytes://"):
        return fields.Reader(source.removeprefix(b"bytes://"), message_type, names)
    is_local = source in (b"", b"local://")
    return fields.Reader(
        None if is_local else gfile.read_bytes(os.fsdecode(source)), message_type, names
    )


def _decode(
    serialized: np.ndarray,
    message_type: str,
    field_names: Sequence[str],
    output_types: Sequence[DType],
    descriptor_source: str | bytes,
    message_format: str,
    sanitize: bool,
) -> list[np.ndarray]:
    reader = _reader(as_bytes(descriptor_source), message_type, tuple(field_names))
    for name, allowed, dtype in zip(field_names, reader.dtype_names, output_types):
        if dtype.name not in allowed:
            raise ValueError(
                f"the field {name!r} is read as {' or '.join(allowed)}, not {dtype.name}"
            )
    given, is_text = items(serialized), message_format == "text"
    try:
        given = [reader.written_again(x, is_text) for x in given] if sanitize or is_text else given
        rows = list(map(reader.values, given))
    except protos.MalformedError as error:
        raise errors.DataLossError.of(str(error)) from None
    sizes = np.array([list(map(len, row)) for row in rows], np.int32)
    columns = [
        _column([row[index] for row in rows], default, dtype)
        for index, (default, dtype) in enumerate(zip(reader.defaults, output_types))
    ]
    return [
        sizes.reshape(*serialized.shape, len(columns)),
        *(each.reshape(*serialized.shape, each.shape[1]) for each in columns),
    ]


def _decoded_dims(
    serialized: Tensor, field_names: Any, output_types: Any, message_format: str, **attrs: Any
) -> list[Dims]:
    if len(field_names) != len(output_types):
        raise ValueError(f"{len(field_names)} fields cannot have {len(output_types)} output_types")
    if message_format not in ("binary", "text"):
        raise ValueError(f"message_format must be 'binary' or 'text', not {message_format!r}")
    dims, sizes = serialized.dims, [len(field_names), *[None] * len(field_names)]
    return [None if dims is None else (*dims, size) for size in sizes]


DECODE_PROTO = Op(
    "DecodeProtoV2(bytes: string, *, message_type: string, field_names: list(string), "
    "output_types: list(type), descriptor_source: string = 'local://', "
    "message_format: string = 'binary', sanitize: bool = False) "
    "-> sizes: int32, values: *output_types",
    kernel=_decode,
    shape=_decoded_dims,
    gradient=no_gradient,
)


class DecodeProtoV2(NamedTuple):
    sizes: Tensor
    values: list[Tensor]


def decode_proto(
    bytes: Any,
    message_type: str,
    field_names: Sequence[str],
    output_types: Sequence[Any],
    descriptor_source: Any = "local://",
    message_format: str = "binary",
    sanitize: bool = False,
    name: str | None = None,
) -> DecodeProtoV2:
    """How many values each message has for each field, and those, padded along a new last axis.

    `descriptor_source` is "local://" for TensorFlow's own messages, the path of a file that holds a
    FileDescriptorSet, or "bytes://" followed by one. A nested message stays serialized.
    """
    sizes, *values = DECODE_PROTO(
        convert_to_tensor(bytes, dtypes.string),
        message_type=as_bytes(message_type).decode(),
        field_names=[as_bytes(each).decode() for each in field_names],
        output_types=list(map(dtypes.as_dtype, output_types)),
        descriptor_source=descriptor_source,
        message_format=as_bytes(message_format).decode(),
        sanitize=sanitize,
        name=name,
    )
    return DecodeProtoV2(sizes, values)


def _from_json(texts: np.ndarray) -> np.ndarray:
    found = (protos.parse_json("Example", text).SerializeToString() for text in items(texts))
    return array_of(found).reshape(texts.shape)


DECODE_JSON_EXAMPLE = Op(
    "DecodeJSONExample(json_examples: string) -> binary_examples: string",
    kernel=_from_json,
    shape=lambda texts: texts.dims,
    gradient=no_gradient,
)


def decode_json_example(json_examples: Any, name: str | None = None) -> Tensor:
    """Each Example, from protobuf's JSON form to the binary one that `parse_example` takes."""
    return DECODE_JSON_EXAMPLE(convert_to_tensor(json_examples, dtypes.string), name=name)
