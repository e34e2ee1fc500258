"""Tensors made from a shape and a rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, mode, shapes, static
from tensorbrook._src.core.conversion import (
    convert_alike,
    convert_to_indices,
    convert_to_tensor,
    from_array,
    to_array,
)
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.errors import reject
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.ops import (
    affine,
    arithmetic,
    casts,
    comparisons,
    joining,
    layout,
    reductions,
    selection,
    shaping,
)
from tensorbrook._src.ops.composites import elementwise_in, overridable


def _filled_dims(dims: Tensor, value: Tensor) -> Dims:
    shapes.with_rank(value.dims, 0, "the value")
    return static.dims(dims)


def _fill_kernel(dims: np.ndarray, value: np.ndarray) -> np.ndarray:
    if value.ndim:
        raise ValueError("the value must be a scalar")
    result = np.empty(dims.tolist(), value.dtype)
    result[...] = value
    return result


FILL = Op(
    "Fill(dims: index_type, value: T) -> output: T",
    kernel=_fill_kernel,
    shape=_filled_dims,
    gradient=lambda call, g: [None, reductions.reduce_sum(g)],
    lower=lambda dims, value: ir.broadcast(value, np.ravel(dims.static()).tolist()),
    types={"index_type": dtypes.INDICES},
    self_checking=True,
)


@overridable
def fill(dims: Any, value: Any, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of shape `dims` whose every element is the scalar `value`."""
    reject("fill", layout=layout)
    return FILL(convert_to_indices(dims), convert_to_tensor(value), name=name)


def zero_of(dtype: DType) -> np.ndarray:
    """The scalar that `zeros` is filled with."""
    return np.array(b"" if dtype is dtypes.string else 0, dtype.numpy)


def _filled(shape: Any, value: np.ndarray, name: str, layout: None) -> Tensor:
    """Small eager tensors, such as the ones that start a backward pass, skip dispatch."""
    plain = type(shape) in (tuple, list) and all(type(size) is int and size >= 0 for size in shape)
    if plain and layout is None and mode.current() is mode.EAGER and 0 < math.prod(shape) < 1 << 20:
        array = np.empty(shape, value.dtype)
        array[...] = value
        return wrap(array)
    if isinstance(shape, (tuple, list)) and any(type(size) is float for size in shape):
        raise TypeError(f"{name}: the sizes must be integers, not {shape}")
    return fill(shape, from_array(value), name, layout)


def _like(x: Tensor) -> Any:
    return x.dims if shapes.is_known(x.dims) else shaping.shape(x)


def zeros(
    shape: Any, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None
) -> Tensor:
    """A tensor of zeros, or of empty strings."""
    return _filled(shape, zero_of(dtypes.as_dtype(dtype)), name or "zeros", layout)


def ones(
    shape: Any, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None
) -> Tensor:
    """A tensor of ones."""
    return _filled(shape, to_array(True, dtypes.as_dtype(dtype)), name or "ones", layout)


ZEROS_LIKE = Op(
    "ZerosLike(x: T) -> y: T",
    kernel=lambda x: (
        x.zeros_like()
        if isinstance(x, Variant)
        else np.full(x.shape, zero_of(dtypes.OF_STORAGE[x.dtype]))
    ),
    shape=lambda x: x.dims,
    gradient=no_gradient,
    lower=lambda x: ir.full(x.shape, 0, x.dtype) if isinstance(x, ir.Value) else x.zeros_like(),
    contents=lambda x: x.contents if x.dtype is dtypes.variant else None,
    self_checking=True,
)


@elementwise_in(1)
def zeros_like(
    input: Any, dtype: Any = None, name: str | None = None, layout: None = None
) -> Tensor:
    """Zeros in the shape of `input`, and by default of its dtype."""
    x = convert_to_tensor(input)
    if x.dtype is dtypes.variant:
        return ZEROS_LIKE(x, name=name)
    return zeros(_like(x), dtype or x.dtype, name, layout)


@elementwise_in(1)
def ones_like(
    input: Any, dtype: Any = None, name: str | None = None, layout: None = None
) -> Tensor:
    """Ones in the shape of `input`, and by default of its dtype."""
    x = convert_to_tensor(input)
    return ones(_like(x), dtype or x.dtype, name, layout)


def _range_length(start: Any, limit: Any, delta: Any) -> int:
    """Of NumPy scalars or 0-d arrays, so that floats are divided in their own precision."""
    if start.ndim or limit.ndim or delta.ndim:
        raise ValueError("start, limit and delta must be scalars")
    if start.dtype.kind in "iu":
        first, last, step = start.item(), limit.item(), delta.item()
        length = -((first - last) // step) if step else 0
    else:
        first, last, step = float(start), float(limit), float(delta)
        with np.errstate(all="ignore"):
            length = float(np.ceil((limit - start) / delta))
    if step == 0 or (first > last if step > 0 else first < last) or not length < 2**63:
        raise ValueError(f"steps of {step} do not lead from {first} to {last}")
    return int(length)


def _range_kernel(start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> np.ndarray:
    length = _range_length(start, limit, delta)
    if start.dtype.kind in "iu":
        return np.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype)
    return start + np.arange(length).astype(start.dtype) * delta


def _range_dims(*bounds: Tensor) -> Dims:
    for each in bounds:
        shapes.with_rank(each.dims, 0, "each of start, limit and delta")
    known = [static.value(each) for each in bounds]
    return (None if any(each is None for each in known) else _range_length(*known),)


def _lower_range(start: ir.Value, limit: ir.Value, delta: ir.Value) -> ir.Value:
    step = np.array(delta.static(), delta.dtype.numpy)
    if start.dtype.is_integer and start.known is None:
        length = _range_length(np.array(0), np.array(affine.distance(start, limit)), step)
    else:
        first, last = (np.array(each.static(), step.dtype) for each in (start, limit))
        length = _range_length(first, last, step)
    return start + ir.iota([length], 0, start.dtype) * delta


# In order of promotion.
_RANGE_TYPES = (
    dtypes.int32,
    dtypes.int64,
    dtypes.float16,
    dtypes.bfloat16,
    dtypes.float32,
    dtypes.float64,
)
RANGE = Op(
    "Range(start: Tidx, limit: Tidx, delta: Tidx) -> output: Tidx",
    kernel=_range_kernel,
    shape=_range_dims,
    gradient=no_gradient,
    lower=_lower_range,
    types={"Tidx": dtypes.REALS},
    self_checking=True,
)


def range_(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str = "range"
) -> Tensor:
    """Numbers from `start` up to but without `limit`, `delta` apart. One bound is the limit."""
    if limit is None:
        start, limit = 0, start
    return RANGE(*range_bounds((start, limit, delta), dtype), name=name)


def range_bounds(given: Sequence[Any], dtype: Any) -> list[Tensor]:
    """The arguments of a range as tensors of `dtype`, or else of the widest dtype among them."""
    bounds = [x if isinstance(x, Tensor) else convert_to_tensor(x, dtype) for x in given]
    if dtype is None:
        for each in bounds:
            if each.dtype not in _RANGE_TYPES:
                raise TypeError(f"range cannot infer its dtype from {each.dtype.name}; give one")
        dtype = max((each.dtype for each in bounds), key=_RANGE_TYPES.index)
    return [casts.cast(each, dtype) for each in bounds]


def _one_hot_dims(indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, axis: int) -> Dims:
    for each in (depth, on, off):
        shapes.with_rank(each.dims, 0, "each of depth, on_value and off_value")
    if axis < -1:
        raise ValueError(f"the axis must be -1 or more, not {axis}")
    if indices.dims is None:
        return None
    axis = shapes.normalize_axis(axis, len(indices.dims) + 1)
    return (*indices.dims[:axis], *(static.dims(depth) or [None]), *indices.dims[axis:])


def _one_hot_kernel(indices: Any, depth: Any, on: Any, off: Any, axis: int) -> np.ndarray:
    axis, depth = axis % (indices.ndim + 1), int(depth)
    before, after = indices.shape[:axis], indices.shape[axis:]
    table = indices.reshape(math.prod(before), math.prod(after))
    result = np.empty((len(table), depth, table.shape[1]), on.dtype)
    result[...] = off
    rows, columns = ((table >= 0) & (table < depth)).nonzero()
    result[rows, table[rows, columns], columns] = on
    return result.reshape((*before, depth, *after))


def _lower_one_hot(indices: Any, depth: Any, on: Any, off: Any, axis: int) -> ir.Value:
    axis %= indices.ndim + 1
    before, after = indices.shape[:axis], indices.shape[axis:]
    if indices.dtype not in dtypes.INDICES:
        indices = ir.cast(indices, dtypes.int32)
    positions = ir.iota((*before, depth.static(), *after), axis, indices.dtype)
    return ir.where(ir.equal(ir.reshape(indices, (*before, 1, *after)), positions), on, off)


ONE_HOT = Op(
    "OneHot(indices: TI, depth: int32, on_value: T, off_value: T, *, axis: int = -1) -> output: T",
    kernel=_one_hot_kernel,
    shape=_one_hot_dims,
    gradient=no_gradient,
    lower=_lower_one_hot,
    types={"TI": dtypes.INDICES | {dtypes.uint8, dtypes.int8}},
)


@overridable
def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Along a new axis of size `depth`, `on_value` at each index and `off_value` elsewhere."""
    dtype = dtype and dtypes.as_dtype(dtype)
    on, off = (
        None if each is None else convert_to_tensor(each, None, dtype)
        for each in (on_value, off_value)
    )
    given = [each.dtype for each in (on, off) if each is not None]
    dtype = dtype or (given[0] if given else dtypes.float32)
    if any(each is not dtype for each in given):
        raise TypeError(f"on_value and off_value must both be {dtype.name}, but are {given}")
    return ONE_HOT(
        convert_to_tensor(indices, None, dtypes.int64),
        convert_to_tensor(depth, None, dtypes.int32),
        convert_to_tensor(True, dtype) if on is None else on,
        convert_to_tensor(False, dtype) if off is None else off,
        axis=-1 if axis is None else int(axis),
        name=name,
    )


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them."""
    sizes = [num_rows, num_rows if num_columns is None else num_columns]
    rows, columns = map(convert_to_indices, sizes)
    if not (rows.dtype.is_integer and columns.dtype.is_integer):
        raise TypeError(f"the numbers of rows and columns must be integers, not {sizes}")
    rows, columns = casts.cast(rows, dtypes.int32), casts.cast(columns, dtypes.int32)
    matrix = one_hot(range_(rows), columns, ones((), dtype), zeros((), dtype), name=name)
    if batch_shape is None:
        return matrix
    batch = casts.cast(convert_to_indices(batch_shape), dtypes.int32)
    return layout.broadcast_to(matrix, joining.concat([batch, [rows, columns]], 0), name)


def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: Any = 0) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, both included, along a new axis."""
    start, stop = (shaping.expand_dims(each, axis) for each in _broadcast_pair(start, stop))
    num = convert_to_indices(num)
    if start.dtype.is_integer:
        wide = dtypes.float32 if start.dtype.size <= 2 else dtypes.float64
        start, stop = casts.cast(start, wide), casts.cast(stop, wide)
    rank = shaping.rank_of(start)
    steps = shaping.reshape(range_(num), one_hot(axis % rank, rank, -1, 1))
    last = arithmetic.maximum(num - 1, 1)
    inner = start + (stop - start) / casts.cast(last, start.dtype) * casts.cast(steps, start.dtype)
    rest = selection.where(comparisons.equal(steps, last), stop, inner)
    return selection.where(comparisons.equal(steps, 0), start, rest, name)


def _broadcast_pair(*pair: Any) -> list[Tensor]:
    tensors = convert_alike(pair)
    shape = shaping.broadcast_dynamic_shape(*map(shaping.shape_of, tensors))
    return [layout.broadcast_to(each, shape) for each in tensors]


def meshgrid(*args: Any, indexing: str = "xy", name: str | None = None) -> list[Tensor]:
    """Each vector, repeated over the grid that all of them span. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors, axes = [convert_to_tensor(each) for each in args], list(range(len(args)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [shaping.size_between(vectors[axis], 0, None) for axis in axes]
    lines = (
        shaping.reshape(vector, [-1 if other == axis else 1 for other in range(len(args))])
        for vector, axis in zip(vectors, axes)
    )
    return [layout.broadcast_to(line, shape, name) for line in lines]


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool_, name: str | None = None
) -> Tensor:
    """Along a new last axis, true at the first `lengths` positions of `maxlen`."""
    lengths = convert_to_tensor(lengths)
    if maxlen is None:
        maxlen = arithmetic.maximum(reductions.reduce_max(lengths), 0)
    maxlen = convert_to_tensor(maxlen)
    shapes.with_rank(maxlen.dims, 0, "maxlen")
    limits = casts.cast(shaping.expand_dims(lengths, -1), maxlen.dtype)
    mask = comparisons.less(range_(maxlen, dtype=maxlen.dtype), limits, name)
    return casts.cast(mask, dtype or dtypes.bool_)
