"""Joining tensors along an axis, and cutting them apart again."""

from __future__ import annotations

import functools
import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, shaping
from tensorbrook._src.ops.composites import overridable


def _replaced(dims: tuple[Any, ...], axis: int, *sizes: Any) -> tuple[Any, ...]:
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def _concatenated_dims(*inputs: Tensor) -> Dims:
    *values, axis_tensor = inputs
    axis = shaping.static_axis(axis_tensor)
    rank = next((x.ndim for x in values if x.dims is not None), None)
    if rank is None:
        return None
    if rank == 0:
        raise ValueError("scalars cannot be concatenated; use tf.stack")
    all_dims = [shapes.with_rank(x.dims, rank, "each input") for x in values]
    if axis is None:
        return (None,) * rank
    axis = shapes.normalize_axis(axis, rank)
    blanked: list[Dims] = [_replaced(dims, axis, None) for dims in all_dims]
    others: Any = functools.reduce(shapes.merge, blanked)
    sizes = [dims[axis] for dims in all_dims]
    return _replaced(others, axis, None if None in sizes else sum(sizes))


def _concat_kernel(*arrays: np.ndarray) -> np.ndarray:
    return np.concatenate(arrays[:-1], arrays[-1].item())


def _concat_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    *values, axis = call.inputs
    known = shaping.static_axis(axis)
    along = shaping.reshape(axis, []) if known is None else known
    return [*split(g, [shaping.size_along(x, along) for x in values], along), None]


CONCAT = Op(
    "ConcatV2(values: N*T, axis: Tidx) -> output: T",
    kernel=_concat_kernel,
    shape=_concatenated_dims,
    gradient=_concat_gradient,
    lower=lambda *inputs: ir.concat(inputs[:-1], ir.scalar(inputs[-1]).static()),
    static=static.rearranged(_concat_kernel, slice(-1)),
    self_checking=True,
)


@overridable
def concat(values: Any, axis: Any, name: str = "concat") -> Tensor:
    """Join tensors along an axis that they all have."""
    if not isinstance(values, (list, tuple)):
        values = [values]
    if not values:
        raise errors.InvalidArgumentError.of("concat needs at least one tensor")
    if len(values) == 1:
        return shaping.identity(values[0], name)
    # An empty list has no dtype of its own, so it must not choose the others'.
    typed = [each for each in values if not (isinstance(each, (list, tuple)) and not each)]
    hint = convert_alike(typed)[0].dtype if 0 < len(typed) < len(values) else None
    return CONCAT(*convert_alike(values, hint), convert_to_indices(axis), name=name)


def _stacked_dims(*values: Tensor, axis: int) -> Dims:
    dims = functools.reduce(shapes.merge, [x.dims for x in values])
    if dims is None:
        return None
    axis = shapes.normalize_axis(axis, len(dims) + 1)
    return (*dims[:axis], len(values), *dims[axis:])


def _pack_kernel(*arrays: np.ndarray, axis: int) -> np.ndarray:
    first = arrays[0]
    if axis == 0 and not first.dtype.hasobject:
        return np.array(arrays, first.dtype)
    key = (*[slice(None)] * shapes.normalize_axis(axis, first.ndim + 1), None)
    return np.concatenate([each[key] for each in arrays], axis)


def _lower_pack(*values: ir.Value, axis: int) -> ir.Value:
    shape = list(values[0].shape)
    shape.insert(axis % (len(shape) + 1), 1)
    return ir.concat([ir.reshape(x, shape) for x in values], axis)


PACK = Op(
    "Pack(values: N*T, *, axis: int = 0) -> output: T",
    kernel=_pack_kernel,
    shape=_stacked_dims,
    gradient=lambda call, g: UNPACK(g, num=len(call.inputs), **call.attrs),
    lower=_lower_pack,
    static=static.rearranged(_pack_kernel, slice(None)),
    self_checking=True,
)


@overridable
def stack(values: Any, axis: int = 0, name: str = "stack") -> Tensor:
    """Join tensors of one shape along a new axis."""
    if axis == 0:
        return convert_to_tensor(values, name=name)
    tensors = convert_alike(values)
    if not tensors:
        raise ValueError(f"an empty list has no axis {axis} to stack along")
    if tensors[0].dims is not None:
        shapes.normalize_axis(axis, tensors[0].ndim + 1)
    return PACK(*tensors, axis=int(axis), name=name)


def parallel_stack(values: Any, name: str = "parallel_stack") -> Tensor:
    """`stack` along the first axis."""
    return stack(values, 0, name)


def _unstacked_dims(x: Tensor, num: int, axis: int) -> list[Dims]:
    if x.dims is None:
        return [None] * num
    axis = shapes.normalize_axis(axis, len(x.dims))
    shapes.merge_dim(num, x.dims[axis], "num and the size of the axis")
    return [_replaced(x.dims, axis)] * num


def _unpack_kernel(x: Any, num: int, axis: int) -> list[np.ndarray]:
    before = (slice(None),) * (axis % x.ndim)
    return [x[(*before, index, ...)] for index in range(num)]


def _lower_unpack(x: ir.Value, num: int, axis: int) -> list[ir.Value]:
    shape = _replaced(x.shape, axis % x.ndim)
    return [ir.reshape(ir.slice_axis(x, axis, index, index + 1), shape) for index in range(num)]


def _known_pieces(kernel: Any, data: slice = slice(1)) -> Any:
    rule = static.rearranged(kernel, data)
    return lambda *inputs, **attrs: rule(*inputs, **attrs) or []


UNPACK: Op = Op(
    "Unpack(value: T, *, num: int, axis: int = 0) -> output: num*T",
    kernel=_unpack_kernel,
    shape=_unstacked_dims,
    gradient=lambda call, *gradients: [PACK(*gradients, axis=call.attrs["axis"])],
    lower=_lower_unpack,
    static=_known_pieces(_unpack_kernel),
)


def unstack(
    value: Any, num: int | None = None, axis: int = 0, name: str = "unstack"
) -> list[Tensor]:
    """The `num` slices of a tensor along an axis, each without that axis."""
    x = convert_to_tensor(value)
    if num is None and x.dims is not None:
        num = x.dims[shapes.normalize_axis(axis, len(x.dims))]
    if num is None:
        raise ValueError(f"unstack cannot infer num from the shape {x.shape}")
    return UNPACK(x, num=int(num), axis=int(axis), name=name)


def _equal_sizes(total: int | None, count: int) -> list[Any]:
    if count < 1 or (total is not None and total % count):
        raise ValueError(f"an axis of size {total} does not split evenly into {count}")
    return [None if total is None else total // count] * count


def _listed_sizes(total: int | None, sizes: Sequence[Any]) -> list[Any]:
    """`sizes`, with its -1 worked out."""
    known = [size for size in sizes if size not in (None, -1)]
    rest = None if total is None or None in sizes else total - sum(known)
    fits = rest is None or (rest >= 0 if -1 in sizes else rest == 0)
    if sizes.count(-1) > 1 or min(known, default=0) < 0 or not fits:
        raise ValueError(f"an axis of size {total} does not split into {shapes.show(tuple(sizes))}")
    return [rest if size == -1 else size for size in sizes]


def _piece_dims(x: Tensor, axis_tensor: Tensor, count: int, sizes: Any = None) -> list[Dims]:
    dims, axis = shapes.with_rank_at_least(x.dims, 1), shaping.static_axis(axis_tensor)
    if dims is None or axis is None:
        return [dims and (None,) * len(dims)] * count
    axis = shapes.normalize_axis(axis, len(dims))
    sizes = _equal_sizes(dims[axis], count) if sizes is None else _listed_sizes(dims[axis], sizes)
    return [_replaced(dims, axis, size) for size in sizes]


def _listed_piece_dims(x: Tensor, sizes: Tensor, axis: Tensor, num_split: int) -> list[Dims]:
    shapes.merge(sizes.dims, (num_split,))
    return _piece_dims(x, axis, num_split, static.ints(sizes) or (None,) * num_split)


def _piece_keys(shape: Sequence[int], axis: int, count: int, sizes: Any = None) -> list[Any]:
    total, before = shape[axis], (slice(None),) * (axis % len(shape))
    sizes = _equal_sizes(total, count) if sizes is None else _listed_sizes(total, sizes)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [(*before, slice(*pair)) for pair in bounds]


def _split_kernel(axis: np.ndarray, x: np.ndarray, num_split: int) -> list[np.ndarray]:
    return [x[key] for key in _piece_keys(x.shape, axis.item(), num_split)]


def _split_v_kernel(x: Any, sizes: Any, axis: Any, num_split: int) -> list[np.ndarray]:
    return [x[key] for key in _piece_keys(x.shape, axis.item(), num_split, sizes.tolist())]


def _lower_split(x: ir.Value, sizes: Any, axis: ir.Value, num_split: int) -> list[ir.Value]:
    listed = None if sizes is None else sizes.static()
    keys = _piece_keys(x.shape, ir.scalar(axis).static(), num_split, listed)
    return [ir.slice_(x, key) for key in keys]


SPLIT = Op(
    "Split(split_dim: int32, value: T, *, num_split: int) -> output: num_split*T",
    kernel=_split_kernel,
    shape=lambda axis, x, num_split: _piece_dims(x, axis, num_split),
    gradient=lambda call, *gradients: [None, concat(gradients, call.inputs[0])],
    lower=lambda axis, x, num_split: _lower_split(x, None, axis, num_split),
    static=_known_pieces(_split_kernel, slice(1, 2)),
    self_checking=True,
)
SPLIT_V = Op(
    "SplitV(value: T, size_splits: Tlen, split_dim: int32, *, num_split: int)"
    " -> output: num_split*T",
    kernel=_split_v_kernel,
    shape=_listed_piece_dims,
    gradient=lambda call, *gradients: [concat(gradients, call.inputs[2]), None, None],
    lower=_lower_split,
    static=_known_pieces(_split_v_kernel),
    types={"Tlen": dtypes.INDICES | {dtypes.int8}},
)


@overridable
def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None, name: str = "split"
) -> list[Tensor]:
    """Cut an axis into a number of equal pieces, or into pieces of given sizes, one of them -1."""
    x, axis = convert_to_tensor(value), convert_to_indices(axis)
    if axis.dtype is dtypes.int64:
        axis = casts.cast(axis, dtypes.int32)
    if isinstance(num_or_size_splits, numbers.Integral):
        return SPLIT(axis, x, num_split=int(num_or_size_splits), name=name)
    sizes = convert_to_indices(num_or_size_splits)
    if sizes.dims == ():
        raise ValueError("the number of pieces must be a Python integer, not a scalar tensor")
    if num is None and sizes.dims is not None:
        num = sizes.dims[0]
    if num is None:
        raise ValueError(f"split cannot infer num from sizes of shape {sizes.shape}")
    return SPLIT_V(x, sizes, axis, num_split=int(num), name=name)
