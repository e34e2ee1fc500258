"""Reading a tensor's shape, and changing it while the elements stay in order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, nest, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor, is_tensor
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.shapes import Dims, TensorShape
from tensorbrook._src.core.specs import CompositeTensor
from tensorbrook._src.core.tensor import Operators, Tensor, wrap
from tensorbrook._src.ops import reductions
from tensorbrook._src.ops.composites import overridable

SHAPE = Op(
    "Shape(input: T, *, out_type: type = int32) -> output: out_type",
    kernel=lambda x, out_type: np.array(x.shape, out_type.numpy),
    shape=lambda x, out_type: (x.ndim,),
    gradient=no_gradient,
    lower=lambda x, out_type: ir.constant(np.array(x.shape, out_type.numpy)),
    static=lambda x, out_type: None if x.dims is None else np.array(x.dims, object),
    types={"out_type": dtypes.INDICES},
    self_checking=True,
)


@overridable
def shape(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The shape at run time, as a vector."""
    out_type = dtypes.as_dtype(out_type or dtypes.int32)
    return SHAPE(convert_to_tensor(input), out_type=out_type, name=name)


def shape_of(x: Tensor) -> Tensor:
    """`shape(x)`, but as a constant where it is known, so that nothing has to keep `x` for it."""
    return convert_to_indices(x.dims) if shapes.is_known(x.dims) else SHAPE(x)


def shape_n(input: Any, out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The shape of each tensor of a list."""
    return [shape(each, out_type, name) for each in input]


def size_along(x: Tensor, axis: Any) -> Any:
    """The size of one axis: an int where it is known, and otherwise an int32 tensor."""
    dims = x.dims
    # A missing axis is left for the slice to report.
    has_axis = dims is not None and type(axis) is int and -len(dims) <= axis < len(dims)
    known = dims[axis] if dims and has_axis else None
    return SHAPE(x)[axis] if known is None else known


def size_between(x: Tensor, start: Any, stop: Any) -> Any:
    """The product of the sizes of a run of axes: an int where it is known, or else a tensor."""
    if x.dims is not None and not isinstance(start, Tensor) and not isinstance(stop, Tensor):
        count = shapes.element_count(x.dims[start:stop])
        if count is not None:
            return count
    return reductions.reduce_prod(SHAPE(x)[start:stop])


def _size_kernel(x: Any, out_type: dtypes.DType) -> np.ndarray:
    return np.array(math.prod(x.shape), out_type.numpy)


def _known_size(x: Tensor, out_type: dtypes.DType) -> int | None:
    count = shapes.element_count(x.dims)
    return count if count is not None and count <= out_type.max else None


SIZE = Op(
    "Size(input: T, *, out_type: type = int32) -> output: out_type",
    kernel=_size_kernel,
    shape=lambda x, out_type: (),
    gradient=no_gradient,
    lower=lambda x, out_type: ir.constant(_size_kernel(x, out_type)),
    static=_known_size,
    types={"out_type": dtypes.INDICES},
    self_checking=True,
)


@overridable
def size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The number of elements."""
    out_type = dtypes.as_dtype(out_type or dtypes.int32)
    return SIZE(convert_to_tensor(input), out_type=out_type, name=name)


RANK = Op(
    "Rank(input: T) -> output: int32",
    kernel=lambda x: np.array(len(x.shape), np.int32),
    shape=lambda x: (),
    gradient=no_gradient,
    lower=lambda x: ir.constant(len(x.shape), dtypes.int32),
    static=lambda x: x.ndim,
    self_checking=True,
)


@overridable
def rank(input: Any, name: str | None = None) -> Tensor:
    """The number of axes."""
    return RANK(convert_to_tensor(input), name=name)


def rank_of(x: Tensor) -> Any:
    """The rank: an int where it is known, and otherwise a tensor."""
    return RANK(x) if x.dims is None else len(x.dims)


def static_axis(axis: Tensor) -> int | None:
    """The one integer that an axis argument holds, if it is known."""
    items = static.ints(axis)
    if items is not None and len(items) != 1:
        raise ValueError(f"the axis must be one integer, not of shape {shapes.show(axis.dims)}")
    return None if items is None else items[0]


def restore_shape(call: Call, g: Tensor) -> list[Tensor | None]:
    """The gradient of any op that only reshapes its first input."""
    return [RESHAPE(g, shape_of(call.inputs[0])), *[None] * (len(call.inputs) - 1)]


def _reshaped_dims(x: Tensor, shape: Tensor) -> Dims:
    if shape.ndim not in (None, 0, 1):
        raise ValueError(f"the new shape must be a vector, not of shape {shapes.show(shape.dims)}")
    return reshaped(x.dims, static.ints(shape))


def reshaped(own: Dims, wanted: Dims) -> Dims:
    """What is known of the shape `wanted`, with its -1 worked out, for elements in shape `own`."""
    if wanted is None:
        return None
    if wanted.count(-1) > 1 or any(size is not None and size < -1 for size in wanted):
        raise ValueError(f"only one size of {shapes.show(wanted)} may be negative, and only -1")
    dims = tuple(None if size == -1 else size for size in wanted)
    count, given = shapes.element_count(own), math.prod(s for s in dims if s is not None)
    if count is None or dims.count(None) > 1:
        return dims
    if None in dims and given == 0 == count:  # TensorFlow leaves the zeros of both shapes out.
        rest = math.prod(filter(None, own or ())) // math.prod(filter(None, dims))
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
    lower=lambda x, shape: ir.reshape(
        x, reshaped(x.shape, tuple(np.ravel(shape.static()).tolist())) or ()
    ),
    static=static.rearranged(np.reshape),
    self_checking=True,
)


@overridable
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


@overridable
def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """Drop the given axes of size 1, or all of them."""
    axes = [] if axis is None else np.ravel(axis).tolist()
    return SQUEEZE(convert_to_tensor(input), squeeze_dims=axes, name=name)


def _expanded(dims: Dims, axis: int | None) -> Dims:
    if dims is None:
        return None
    if axis is None:
        return (None,) * (len(dims) + 1)
    axis = shapes.normalize_axis(axis, len(dims) + 1)
    return (*dims[:axis], 1, *dims[axis:])


def _expand_kernel(x: np.ndarray, axis: np.ndarray) -> np.ndarray:
    return x.reshape(_expanded(x.shape, axis.item()) or ())


EXPAND_DIMS = Op(
    "ExpandDims(input: T, dim: Tdim) -> output: T",
    kernel=_expand_kernel,
    shape=lambda x, axis: _expanded(x.dims, static_axis(axis)),
    gradient=restore_shape,
    lower=lambda x, axis: ir.reshape(x, _expanded(x.shape, ir.scalar(axis).static()) or ()),
    static=static.rearranged(_expand_kernel),
    self_checking=True,
)


@overridable
def expand_dims(input: Any, axis: Any, name: str | None = None) -> Tensor:
    """Insert an axis of size 1, which becomes axis `axis` of the result."""
    return EXPAND_DIMS(convert_to_tensor(input), convert_to_indices(axis), name=name)


def _contents(x: Tensor) -> Any:
    return x.contents if x.dtype.kind == "opaque" else None


def _passing_op(name: str, gradient: Any) -> Op:
    return Op(
        f"{name}(input: T) -> output: T",
        kernel=lambda x: x,
        shape=lambda x: x.dims,
        gradient=gradient,
        lower=lambda x: x,
        static=lambda x: x.known,
        contents=_contents,
        self_checking=True,
        sparse_gradient=True,
    )


IDENTITY = _passing_op("Identity", lambda call, g: [g])
STOP_GRADIENT = _passing_op("StopGradient", no_gradient)


def _pass_through(op: Op, value: Any, name: str | None) -> Any:
    if isinstance(value, CompositeTensor) and not isinstance(value, Operators):
        return nest.map_structure(
            lambda part: op(convert_to_tensor(part)), value, expand_composites=True
        )
    return op(convert_to_tensor(value), name=name)


def identity(input: Any, name: str | None = None) -> Any:
    """A new tensor with the same value. Of a variable, it is the value at this moment."""
    return _pass_through(IDENTITY, input, name)


def stop_gradient(input: Any, name: str | None = None) -> Any:
    """The same value, which gradients treat as a constant."""
    return _pass_through(STOP_GRADIENT, input, name)


def guarantee_const(input: Any, name: str | None = None) -> Tensor:
    """`identity`, with a promise, which nothing relies on, that the value never changes."""
    return IDENTITY(convert_to_tensor(input), name=name)


IDENTITY_N = Op(
    "IdentityN(input: *T) -> output: *T",
    kernel=lambda *values: values,
    shape=lambda *values: [x.dims for x in values],
    gradient=lambda call, *gradients: gradients,
    lower=lambda *values: values,
    static=lambda *values: [x.known for x in values],
    contents=lambda *values: [_contents(x) for x in values],
    self_checking=True,
    sparse_gradient=True,
    optional_gradients=range(2**31),
)


def identity_n(input: Any, name: str | None = None) -> list[Tensor]:
    """`identity` of each tensor of a list, as one op."""
    return IDENTITY_N(*map(convert_to_tensor, input), name=name)


ENSURE_SHAPE = Op(
    "EnsureShape(input: T, *, shape: shape) -> output: T",
    kernel=lambda x, shape: x,
    shape=lambda x, shape: shapes.merge(x.dims, shape),
    gradient=lambda call, g: [g],
    lower=lambda x, shape: x,
    static=lambda x, shape: x.known,
    sparse_gradient=True,
)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    """`x`, checked at run time to have `shape`, which tracing then takes as known."""
    return ENSURE_SHAPE(convert_to_tensor(x), shape=shapes.as_dims(shape), name=name)


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The NumPy value of a tensor if it is known without running a graph, and otherwise None.

    With `partial`, an integer tensor that is known in part has None for its unknown items.
    """
    if not isinstance(tensor, Tensor):
        return None if is_tensor(tensor) else tensor
    if not tensor.dtype.is_numpy_compatible:
        return None
    known = static.value(tensor)
    if known is None and partial:
        known = tensor.known  # type: ignore[attr-defined]
    return None if known is None else known.copy()[()]


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The TensorShape that two others broadcast to."""
    return TensorShape.of(shapes.broadcast(shapes.as_dims(shape_x), shapes.as_dims(shape_y)))


def _broadcast_length(first: Tensor, second: Tensor) -> Dims:
    lengths = [shapes.with_rank(each.dims, 1, "a shape")[0] for each in (first, second)]
    return (None if None in lengths else max(lengths),)


def _broadcast_known(first: Tensor, second: Tensor) -> Any:
    dims = shapes.broadcast(static.dims(first), static.dims(second))
    return None if dims is None else np.array(dims, object)


BROADCAST_ARGS = Op(
    "BroadcastArgs(s0: T, s1: T) -> r0: T",
    kernel=lambda a, b: np.array(shapes.broadcast(tuple(a.tolist()), tuple(b.tolist())), a.dtype),
    shape=_broadcast_length,
    gradient=no_gradient,
    static=_broadcast_known,
    types=dtypes.INDICES,
)


def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    """The shape vector that two others broadcast to."""
    return BROADCAST_ARGS(*convert_indices_alike(shape_x, shape_y))


def convert_indices_alike(*values: Any) -> list[Tensor]:
    """Index arguments that share a dtype: that of the first tensor or array among them."""
    dtype = next((each.dtype for each in values if hasattr(each, "dtype")), None)
    if dtype is None or dtype == dtypes.int32:
        tensors = [convert_to_indices(each) for each in values]
        if all(each.dtype is tensors[0].dtype for each in tensors):
            return tensors
    return [convert_to_tensor(each, None, dtype or dtypes.int64) for each in values]
