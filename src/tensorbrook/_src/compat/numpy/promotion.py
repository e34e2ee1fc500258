"""NumPy's dtypes, and its rules for combining them."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.tensor import Operators, Tensor
from tensorbrook._src.ops import casts, joining, shaping

bool_, object_, string_, unicode_, inexact = np.bool_, np.object_, np.bytes_, np.str_, np.inexact
int8, int16, int32, int64, int_ = np.int8, np.int16, np.int32, np.int64, np.int_
uint8, uint16, uint32, uint64 = np.uint8, np.uint16, np.uint32, np.uint64
float16, float32, float64, float_ = np.float16, np.float32, np.float64, np.float64
complex64, complex128, complex_ = np.complex64, np.complex128, np.complex128
iinfo, issubdtype = np.iinfo, np.issubdtype
e, inf, pi, newaxis = np.e, np.inf, np.pi, None

# Whether Python's floats count as float32. `experimental_enable_numpy_behavior` sets it.
prefer_float32 = False


def _kind_of(x: Any) -> Any:
    """What stands for `x` in `np.result_type`, where Python's numbers yield to arrays."""
    if isinstance(x, (Operators, IndexedSlices)):
        return x.dtype.numpy
    if isinstance(x, DType):
        return x.numpy
    if prefer_float32 and isinstance(x, (float, complex)):
        return np.float32 if isinstance(x, float) else np.complex64
    if isinstance(x, (numbers.Number, type, np.dtype, str)):
        return x
    return np.asarray(x).dtype


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that NumPy gives to a combination of these values and dtypes."""
    kinds = [_kind_of(each) for each in nest.flatten(arrays_and_dtypes)]
    return dtypes.as_dtype(np.result_type(*kinds or [float]))


def _holding_type(values: Any) -> DType:
    """`result_type`, or a wider one if a Python integer would wrap around in that."""
    dtype = result_type(values)
    if not dtype.is_integer:
        return dtype
    integers = [leaf for leaf in nest.flatten(values) if type(leaf) is int]
    low, high = min(integers, default=0), max(integers, default=0)
    for wider in (dtype, dtypes.int64, dtypes.uint64):
        if wider.min <= low and high <= wider.max:
            return result_type(dtype, wider)
    return dtypes.float64


def promote_types(type1: Any, type2: Any) -> Any:
    """The smallest NumPy dtype that holds both."""
    return np.promote_types(_kind_of(type1), _kind_of(type2))


def asarray(a: Any, dtype: Any = None) -> Tensor:
    """A tensor of NumPy's dtype for `a`, so 64 bits for Python's numbers; or cast to `dtype`."""
    if isinstance(a, (Operators, IndexedSlices)):
        a = convert_to_tensor(a)
        return a if dtype is None else casts.cast(a, result_type(dtype))
    if type(a) in (int, float) and (dtype is dtypes.float32 or dtype is dtypes.float64):
        return convert_to_tensor(float(a), dtype)
    leaves = nest.flatten(a)
    if any(isinstance(leaf, (str, bytes)) for leaf in leaves):
        return convert_to_tensor(a, dtype)
    dtype = _holding_type(a) if dtype is None else result_type(dtype)
    if any(isinstance(leaf, Operators) for leaf in leaves):
        return joining.stack([asarray(item, dtype) for item in a])
    return convert_to_tensor(np.asarray(a).astype(dtype.numpy))


def _plain_float_type(values: tuple[Any, ...]) -> DType | None:
    """The dtype of float32 or of float64 tensors among Python's numbers: most operators' case."""
    found = None
    for value in values:
        if isinstance(value, Tensor) and (found or value.dtype) is value.dtype:
            found = value.dtype
        elif type(value) not in (int, float):
            return None
    return found if found is dtypes.float32 or found is dtypes.float64 else None


def promoted(*values: Any) -> list[Tensor]:
    """Tensors of one dtype."""
    dtype = _plain_float_type(values) or _holding_type(values)
    return [x if isinstance(x, Tensor) and x.dtype is dtype else asarray(x, dtype) for x in values]


def floating(x: Any) -> Tensor:
    """A tensor of floats or complex numbers."""
    x = asarray(x)
    return x if x.dtype in dtypes.INEXACT else casts.cast(x, dtypes.float64)


def known_rank(x: Tensor) -> int:
    if x.ndim is None:
        raise ValueError("this function of tf.experimental.numpy needs a tensor of known rank")
    return x.ndim


def sizes(x: Tensor) -> list[Any]:
    """The size of each axis: an int where it is known, and otherwise a tensor."""
    return [shaping.size_along(x, axis) for axis in range(known_rank(x))]


def axes_of(x: Tensor, axis: Any) -> list[int]:
    """One axis or several, counted from the front."""
    rank = known_rank(x)
    axes = [int(each) for each in np.ravel(axis)]
    if any(not -rank <= each < rank for each in axes):
        raise ValueError(f"axis {axis} is out of range for a tensor of rank {rank}")
    return [each % rank for each in axes]


def along(a: Any, axis: Any) -> tuple[Tensor, Any]:
    """A tensor and an axis of it, where no axis means all the elements in a row."""
    return (shaping.reshape(asarray(a), [-1]), 0) if axis is None else (asarray(a), axis)


def as_shape(shape: Any) -> Any:
    """A shape, for which a single size can stand."""
    if isinstance(shape, (Operators, np.ndarray)):
        return shaping.reshape(shape, [-1])
    if isinstance(shape, (list, tuple)) and any(isinstance(size, Operators) for size in shape):
        return asarray(shape, np.int32)
    return [shape] if isinstance(shape, numbers.Integral) else list(shape)
