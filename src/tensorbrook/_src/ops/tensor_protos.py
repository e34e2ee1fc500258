"""Arrays and shapes as TensorProto and TensorShapeProto messages, and back."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import conversion, dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor

# A few bytes can declare a tensor of any size that repeats its last value. No message can spell
# out more than this many bytes, so nothing is lost to the limit but such declarations.
_LARGEST_FILL = 2**31
_REFERENCE_OFFSET = 100  # DT_FLOAT_REF is DT_FLOAT + 100.

# The field that lists a dtype's values, and the NumPy type that they are viewed as there.
# Small integers and quantized types are in `int_val`.
_FIELDS: dict[DType, tuple[str, Any]] = {
    dtypes.float16: ("half_val", np.uint16),
    dtypes.bfloat16: ("half_val", np.uint16),
    dtypes.float32: ("float_val", np.float32),
    dtypes.float64: ("double_val", np.float64),
    dtypes.complex64: ("scomplex_val", np.float32),
    dtypes.complex128: ("dcomplex_val", np.float64),
    dtypes.int64: ("int64_val", np.int64),
    dtypes.uint32: ("uint32_val", np.uint32),
    dtypes.uint64: ("uint64_val", np.uint64),
    dtypes.bool_: ("bool_val", np.bool_),
    dtypes.string: ("string_val", object),
}


def _field(dtype: DType) -> tuple[str, Any]:
    if dtype.kind == "opaque":
        raise TypeError(f"a tensor of dtype {dtype.name} has no stored form")
    return _FIELDS.get(dtype) or ("int_val", dtype.numpy[0] if dtype.is_quantized else dtype.numpy)


def dtype_from_enum(number: int) -> DType:
    """The dtype of a DataType value. A reference type counts as its base."""
    return dtypes.as_dtype(number % _REFERENCE_OFFSET)


def shape_to_proto(dims: Dims) -> Any:
    if dims is None:
        return protos.TensorShapeProto(unknown_rank=True)
    return protos.TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in dims])


def shape_from_proto(proto: Any) -> Dims:
    if proto.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


def array_to_proto(array: np.ndarray, proto: Any = None, listed: bool = False) -> Any:
    """Fill `proto`, or a new TensorProto. Numbers are stored as raw bytes unless `listed`."""
    dtype = dtypes.OF_STORAGE[array.dtype]
    name, view = _field(dtype)
    proto = protos.TensorProto() if proto is None else proto
    proto.dtype = dtype.as_datatype_enum
    proto.tensor_shape.CopyFrom(shape_to_proto(array.shape))
    if dtype is dtypes.string:
        proto.string_val.extend(array.ravel().tolist())
    elif listed:
        getattr(proto, name).extend(array.ravel().view(view).tolist())
    else:
        proto.tensor_content = array.tobytes()
    return proto


def array_from_proto(proto: Any) -> np.ndarray:
    """The array of a TensorProto, perhaps read-only. Sizes are checked before any allocation."""
    dtype = dtype_from_enum(proto.dtype)
    name, view = _field(dtype)
    dims = tuple(dim.size for dim in proto.tensor_shape.dim)
    if min(dims, default=0) < 0:
        raise ValueError(f"a stored tensor cannot have the shape {list(dims)}")
    count, content = math.prod(dims), proto.tensor_content
    if content and dtype is dtypes.string:
        values = np.array(_split_strings(content, count), object)
    elif content:
        if len(content) != count * dtype.size:
            raise ValueError(
                f"{len(content)} bytes are not a {dtype.name} tensor of shape {list(dims)}"
            )
        values = np.frombuffer(content, dtype.numpy)
    elif name in ("half_val", "int_val"):
        values = np.array(getattr(proto, name)[:], np.int32).astype(view).view(dtype.numpy)
    else:
        values = np.array(getattr(proto, name)[:], view)
        values = values.view(dtype.numpy) if dtype.is_complex else values
    return _filled(values, count).reshape(dims)


def _filled(values: np.ndarray, count: int) -> np.ndarray:
    """`count` values: the last one given is repeated, and none at all stands for zeros."""
    if len(values) > count:
        raise ValueError(f"a stored tensor of {count} elements lists {len(values)} values")
    if len(values) == count:
        return values
    if count * values.itemsize > _LARGEST_FILL:
        raise ValueError(
            f"a stored tensor lists {len(values)} values and declares {count}, "
            f"which is over the limit of {_LARGEST_FILL} bytes"
        )
    result = np.zeros(count, values.dtype)
    if len(values):
        result[: len(values)] = values
        result[len(values) :] = values[-1]
    elif values.dtype.hasobject:
        result[:] = b""
    return result


def _split_strings(content: bytes, count: int) -> list[bytes]:
    """Strings stored as all their lengths, in varints, and then all their bytes."""
    lengths: list[int] = []
    position = length = shift = 0
    while len(lengths) < count and position < len(content) and shift < 64:
        length |= (content[position] & 127) << shift
        shift += 7
        if content[position] < 128:
            lengths.append(length)
            length = shift = 0
        position += 1
    if len(lengths) < count or position + sum(lengths) != len(content):
        raise ValueError(f"{len(content)} bytes are not a tensor of {count} strings")
    return [content[position : (position := position + length)] for length in lengths]


def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    """A TensorProto of `values`. If `shape` has room for more, the last value is repeated."""
    if verify_shape and allow_broadcast:
        raise ValueError("make_tensor_proto takes verify_shape or allow_broadcast, not both")
    if isinstance(values, protos.TensorProto):
        return values
    dtype = dtype and dtypes.as_dtype(dtype)
    if dtype and dtype.is_quantized:
        array = np.asarray(values, _field(dtype)[1]).view(dtype.numpy)
    else:
        array = conversion.to_array(values, dtype)
    dims = array.shape if shape is None else tuple(int(size) for size in shape)
    count = math.prod(dims)
    if (verify_shape and dims != array.shape) or (allow_broadcast and array.size not in (1, count)):
        raise TypeError(f"values of shape {list(array.shape)} do not have the shape {list(dims)}")
    if array.size > count and not allow_broadcast:
        raise ValueError(f"{array.size} values do not fit the shape {list(dims)}")
    is_raw = array.size == count > 1 and array.dtype.kind not in "bc"
    proto = array_to_proto(array, listed=not is_raw)
    proto.tensor_shape.CopyFrom(shape_to_proto(dims))
    return proto


def make_ndarray(tensor: Any) -> np.ndarray:
    """The array that the TensorProto `tensor` holds."""
    return np.require(array_from_proto(tensor), requirements="W")


def _parse(serialized: np.ndarray, *, out_type: DType) -> np.ndarray:
    array = array_from_proto(protos.parse("TensorProto", serialized.item()))
    found = dtypes.OF_STORAGE[array.dtype]
    if found is not out_type:
        raise ValueError(f"the stored tensor is {found.name}, not {out_type.name}")
    return array


def _parsed_shape(serialized: Tensor, *, out_type: DType) -> None:
    shapes.with_rank(serialized.dims, 0, "the serialized tensor")


SERIALIZE_TENSOR = Op(
    "SerializeTensor(tensor: T) -> serialized: string",
    kernel=lambda tensor: np.array(array_to_proto(tensor).SerializeToString(), object),
    shape=lambda tensor: (),
    gradient=no_gradient,
)
PARSE_TENSOR = Op(
    "ParseTensor(serialized: string, *, out_type: type) -> output: out_type",
    kernel=_parse,
    shape=_parsed_shape,
    gradient=no_gradient,
)


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    """`tensor` as one string: its serialized TensorProto."""
    return SERIALIZE_TENSOR(convert_to_tensor(tensor), name=name)


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The tensor of dtype `out_type` in a string that `serialize_tensor` made."""
    serialized = convert_to_tensor(serialized, dtypes.string)
    return PARSE_TENSOR(serialized, out_type=dtypes.as_dtype(out_type), name=name)
