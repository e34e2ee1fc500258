"""Reading a tensor's shape, and changing it while the elements stay in order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor, wrap

SHAPE = Op(
    "Shape(input: T, *, out_type: type = int32) -> output: out_type",
    kernel=lambda x, out_type: np.array(x.shape, out_type.numpy),
    shape=lambda x, out_type: (x.ndim,),
    gradient=no_gradient,
    lower=lambda x, out_type: ir.constant(x.shape, out_type),
    static=lambda x, out_type: None if x.dims is None else np.array(x.dims, object),
    types={"out_type": dtypes.INDICES},
    self_checking=True,
)


def shape(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The shape at run time, as a vector."""
    out_type = dtypes.as_dtype(out_type or dtypes.int32)
    return SHAPE(convert_to_tensor(input), out_type=out_type, name=name)


def shape_of(x: Tensor) -> Tensor:
    """`shape(x)`, but as a constant where it is known, so that nothing has to keep `x` for it."""
    return convert_to_indices(x.dims) if shapes.is_known(x.dims) else SHAPE(x)


def restore_shape(call: Call, g: Tensor) -> list[Tensor | None]:
    """The gradient of any op that only reshapes its first input."""
    return [RESHAPE(g, shape_of(call.inputs[0])), *[None] * (len(call.inputs) - 1)]


def _reshaped_dims(x: Tensor, shape: Tensor) -> Dims:
    wanted = static.ints(shape)
    if shape.ndim not in (None, 0, 1):
        raise ValueError(f"the new shape must be a vector, not of shape {shapes.show(shape.dims)}")
    if wanted is None:
        return None
    if wanted.count(-1) > 1 or any(size is not None and size < -1 for size in wanted):
        raise ValueError(f"only one size of {shapes.show(wanted)} may be negative, and only -1")
    dims = tuple(None if size == -1 else size for size in wanted)
    count, given = shapes.element_count(x.dims), math.prod(s for s in dims if s is not None)
    if count is None or dims.count(None) > 1:
        return dims
    if None in dims and given == 0 == count:  # TensorFlow leaves the zeros of both shapes out.
        rest = math.prod(filter(None, x.dims or ())) // math.prod(filter(None, dims))
        return tuple((rest if -1 in wanted else None) if size is None else size for size in dims)
    if (given == 0 or count % given) if None in dims else count != given:
        raise ValueError(f"cannot reshape {count} elements to {shapes.show(wanted)}")
    return tuple(count // given if size is None else size for size in dims)


def _reshape_kernel(x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    sizes = shape.tolist()
    if shape.ndim != 1 or not x.size or min(sizes, default=0) < -1:
        sizes = _reshaped_dims(wrap(x), wrap(shape))
    return x.reshape(sizes)


RESHAPE = Op(
    "Reshape(tensor: T, shape: Tshape) -> output: T",
    kernel=_reshape_kernel,
    shape=_reshaped_dims,
    gradient=restore_shape,
    lower=lambda x, shape: ir.reshape(x, np.ravel(shape.static()).tolist()),
    static=static.rearranged(np.reshape),
    self_checking=True,
)


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    """The same elements in another shape, one size of which may be -1."""
    return RESHAPE(convert_to_tensor(tensor), convert_to_indices(shape), name=name)


def _squeezed(dims: Dims, axes: Sequence[int]) -> Dims:
    if dims is None or (not axes and None in dims):
        return None
    dropped = {shapes.normalize_axis(axis, len(dims)) for axis in axes}
    for axis in dropped:
        if dims[axis] not in (1, None):
            raise ValueError(f"cannot squeeze axis {axis}, whose size is {dims[axis]}")
    return tuple(
        size for axis, size in enumerate(dims) if (axis not in dropped if axes else size != 1)
    )


def _squeeze_kernel(x: np.ndarray, squeeze_dims: Sequence[int]) -> np.ndarray:
    return x.reshape(_squeezed(x.shape, squeeze_dims) or ())


SQUEEZE = Op(
    "Squeeze(input: T, *, squeeze_dims: list(int) = []) -> output: T",
    kernel=_squeeze_kernel,
    shape=lambda x, squeeze_dims: _squeezed(x.dims, squeeze_dims),
    gradient=restore_shape,
    lower=lambda x, squeeze_dims: ir.reshape(x, _squeezed(x.shape, squeeze_dims) or ()),
    static=static.rearranged(_squeeze_kernel),
    self_checking=True,
)


def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """Drop the given axes of size 1, or all of them."""
    axes = [] if axis is None else np.ravel(axis).tolist()
    return SQUEEZE(convert_to_tensor(input), squeeze_dims=axes, name=name)
