"""Reading and writing the elements that a tensor of indices points to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, comparisons, creation, joining, layout, segments, shaping
from tensorbrook._src.ops.composites import overridable

_INDEX_TYPES = dtypes.INDICES | {dtypes.int16}
_POLICY = "bad_indices_policy: string = ''"


def check_indices(indices: np.ndarray, size: int, what: str = "indices") -> None:
    """Raise unless every index is in [0, size)."""
    # As unsigned numbers, negative indices are too large.
    unsigned = indices.view(f"u{indices.itemsize}")
    limit = min(size, 1 << (8 * indices.itemsize - 1))
    if indices.size and np.maximum.reduce(unsigned, None) >= limit:
        place = tuple(np.argwhere(np.atleast_1d(unsigned >= limit))[0].tolist())[: indices.ndim]
        raise ValueError(f"{what}{shapes.show(place)} = {indices[place]} is outside [0, {size})")


def _gather_axes(rank: int, index_rank: int, axis: int, batch_dims: int) -> tuple[int, int]:
    axis = shapes.normalize_axis(axis, rank)
    batch = batch_dims + index_rank if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(index_rank, axis):
        raise ValueError(
            f"batch_dims {batch_dims} does not fit axis {axis} and indices of rank {index_rank}"
        )
    return axis, batch


def _gathered(dims: Any, index_dims: Any, axis: int, batch: int) -> tuple[Any, ...]:
    shared: Any = shapes.merge(dims[:batch], index_dims[:batch])
    return (*shared, *dims[batch:axis], *index_dims[batch:], *dims[axis + 1 :])


def _gathered_dims(x: Tensor, indices: Tensor, axis_tensor: Tensor, batch_dims: int) -> Dims:
    dims, axis = shapes.with_rank_at_least(x.dims, 1, "params"), shaping.static_axis(axis_tensor)
    if dims is None or indices.dims is None:
        return None
    if axis is None:
        batch = batch_dims % indices.ndim if batch_dims < 0 else batch_dims
        return (None,) * (len(dims) + indices.ndim - 1 - batch)
    return _gathered(dims, indices.dims, *_gather_axes(len(dims), indices.ndim, axis, batch_dims))


def _blocks(shape: Sequence[int], axis: int, batch: int) -> tuple[int, int, int, int]:
    """The sizes of the batch, of what lies between it and the axis, of the axis and the rest."""
    between, rest = math.prod(shape[batch:axis]), math.prod(shape[axis + 1 :])
    return math.prod(shape[:batch]), between, shape[axis], rest


def _gather_kernel(x: Any, indices: Any, axis: Any, batch_dims: int) -> np.ndarray:
    axis, batch = _gather_axes(x.ndim, indices.ndim, axis.item(), batch_dims)
    if not batch and x.size:
        check_indices(indices, x.shape[axis])
        # `take` is the quicker, but it would first copy the whole of a strided array.
        return (
            x.take(indices, axis) if x.flags.c_contiguous else x[(slice(None),) * axis + (indices,)]
        )
    shape = _gathered(x.shape, indices.shape, axis, batch)
    if 0 in shape:
        return np.empty(shape, x.dtype)
    check_indices(indices, x.shape[axis])
    table = x.reshape(_blocks(x.shape, axis, batch))
    picked = table[np.arange(len(table))[:, None], :, indices.reshape(len(table), -1)]
    return picked.swapaxes(1, 2).reshape(shape)


def _lower_gather(x: ir.Value, indices: ir.Value, axis_value: ir.Value, batch_dims: int) -> Any:
    axis, batch = _gather_axes(x.ndim, indices.ndim, ir.scalar(axis_value).static(), batch_dims)
    shape = _gathered(x.shape, indices.shape, axis, batch)
    if 0 in shape:
        return ir.full(shape, 0, x.dtype)
    ir.check_range(indices, x.shape[axis])
    if not batch:
        return ir.gather(x, indices, axis)
    count, between, size, rest = _blocks(x.shape, axis, batch)
    starts = ir.reshape(ir.iota([count * between], 0, dtypes.int64) * size, (count, between, 1))
    rows = starts + ir.reshape(ir.cast(indices, dtypes.int64), (count, 1, -1))
    return ir.reshape(ir.gather(ir.reshape(x, (count * between * size, rest)), rows), shape)


def _as_slices(g: Tensor, indices: Tensor, x: Tensor) -> IndexedSlices:
    shape = shaping.shape_of(x)
    if indices.ndim != 1:
        count = shaping.size_between(indices, 0, None)
        known = x.dims is not None and None not in x.dims[1:]
        rows = [count, *x.shape[1:]] if known else joining.concat([[count], shape[1:]], 0)
        g, indices = shaping.reshape(g, rows), shaping.reshape(indices, [-1])
    return IndexedSlices(g, indices, shape)


def _gather_gradient(call: Call, g: Tensor) -> list[Any]:
    x, indices, axis_tensor = call.inputs
    if indices.dtype is dtypes.int16:
        indices = casts.cast(indices, dtypes.int32)
    axis: Any = shaping.static_axis(axis_tensor)
    if axis == 0:
        return [_as_slices(g, indices, x), None, None]
    if axis is None:
        axis = casts.cast(shaping.reshape(axis_tensor, []), dtypes.int32)
    axis, batch = axis % shaping.rank_of(x), call.attrs["batch_dims"]
    if batch < 0:
        batch += shaping.rank_of(indices)
    count, between = shaping.size_between(x, 0, batch), shaping.size_between(x, batch, axis)
    size, rest = shaping.size_along(x, axis), shaping.size_between(x, axis + 1, None)
    picks = shaping.size_between(indices, batch, None)
    starts = shaping.reshape(creation.range_(count * between) * size, [count, between, 1])
    rows = starts + shaping.reshape(casts.cast(indices, dtypes.int32), [count, 1, picks])
    g = shaping.reshape(g, [count, between, picks, rest])
    total = segments.unsorted_segment_sum(g, rows, count * between * size)
    return [shaping.reshape(total, shaping.shape_of(x)), None, None]


GATHER = Op(
    "GatherV2(params: Tparams, indices: Tindices, axis: Taxis, *, batch_dims: int = 0)"
    " -> output: Tparams",
    kernel=_gather_kernel,
    shape=_gathered_dims,
    gradient=_gather_gradient,
    lower=_lower_gather,
    static=static.rearranged(_gather_kernel),
    types={"Tindices": _INDEX_TYPES},
    self_checking=True,
)


@overridable
def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`. Indices are always validated.

    The first `batch_dims` axes of the two run in step; `axis` is by default the next one.
    """
    axis = batch_dims if axis is None else axis
    batch_dims = 0 if type(axis) is int and axis == 0 else int(batch_dims)
    inputs = convert_to_tensor(params), convert_to_indices(indices), convert_to_indices(axis)
    return GATHER(*inputs, batch_dims=batch_dims, name=name)


def _addressed_dims(dims: Dims, indices: Tensor) -> Dims:
    """The shape of what `indices`, whose last axis holds coordinates, address in a tensor."""
    index_dims = shapes.with_rank_at_least(indices.dims, 1, "indices")
    if dims is None or index_dims is None or index_dims[-1] is None:
        return None
    if index_dims[-1] > len(dims):
        raise ValueError(f"{index_dims[-1]} coordinates are too many for shape {shapes.show(dims)}")
    return index_dims[:-1] + dims[index_dims[-1] :]


def _table_shape(shape: Sequence[int], indices: Any) -> tuple[int, int]:
    depth = indices.shape[-1]
    return math.prod(shape[:depth]), math.prod(shape[depth:])


def _ignores_bad_indices(policy: str) -> bool:
    if policy not in ("", "DEFAULT", "ERROR", "IGNORE"):
        raise ValueError(f"bad_indices_policy must be DEFAULT, ERROR or IGNORE, not {policy!r}")
    return policy == "IGNORE"


def _flat_rows(shape: Sequence[int], indices: Any, policy: str) -> tuple[np.ndarray, Any]:
    """The rows of the table that the points in range address, and which points those are."""
    depth = indices.shape[-1]
    points = indices.reshape(math.prod(indices.shape[:-1]), depth).astype(np.int64)
    inside = points.view(np.uint64) < np.array(shape[:depth], np.uint64)
    kept: Any = slice(None)
    if _ignores_bad_indices(policy):
        kept = inside.all(1)
    elif not inside.all():
        point = points[inside.all(1).argmin()].tolist()
        raise ValueError(f"the index {point} is outside the shape {shapes.show(tuple(shape))}")
    strides = np.array([math.prod(shape[axis + 1 : depth]) for axis in range(depth)], np.int64)
    return points[kept] @ strides, kept


def _lower_flat_rows(shape: Sequence[int], indices: ir.Value, policy: str) -> ir.Value:
    if _ignores_bad_indices(policy):
        raise ir.Unsupported("it ignores bad indices")
    count, depth = math.prod(indices.shape[:-1]), indices.shape[-1]
    points, rows = ir.reshape(indices, (count, depth)), ir.full([count], 0, dtypes.int64)
    for axis in range(depth):
        column = ir.reshape(ir.slice_axis(points, 1, axis, axis + 1), [count])
        ir.check_range(column, shape[axis])
        rows = rows * shape[axis] + ir.cast(column, dtypes.int64)
    return rows


def _gather_nd_kernel(x: Any, indices: Any, bad_indices_policy: str) -> np.ndarray:
    rows, kept = _flat_rows(x.shape, indices, bad_indices_policy)
    picked = x.reshape(_table_shape(x.shape, indices)).take(rows, 0)
    if type(kept) is not slice:
        found, zero = picked, creation.zero_of(dtypes.OF_STORAGE[x.dtype])
        picked = np.full((len(kept), found.shape[1]), zero)
        picked[kept] = found
    return picked.reshape(indices.shape[:-1] + x.shape[indices.shape[-1] :])


def _lower_gather_nd(x: ir.Value, indices: ir.Value, bad_indices_policy: str) -> ir.Value:
    rows = _lower_flat_rows(x.shape, indices, bad_indices_policy)
    picked = ir.gather(ir.reshape(x, _table_shape(x.shape, indices)), rows)
    return ir.reshape(picked, indices.shape[:-1] + x.shape[indices.shape[-1] :])


def _gather_nd_gradient(call: Call, g: Tensor) -> list[Any]:
    x, indices = call.inputs
    if indices.dtype is dtypes.int16:
        indices = casts.cast(indices, dtypes.int32)
    shape = casts.cast(shaping.shape_of(x), indices.dtype)
    ignoring = _ignores_bad_indices(call.attrs["bad_indices_policy"])
    if indices.ndim == 2 and indices.shape[1] == 1 and not ignoring:
        return [IndexedSlices(g, shaping.squeeze(indices, 1), shape), None]
    return [SCATTER_ND(indices, g, shape, **call.attrs), None]


GATHER_ND = Op(
    f"GatherNd(params: Tparams, indices: Tindices, *, {_POLICY}) -> output: Tparams",
    kernel=_gather_nd_kernel,
    shape=lambda x, indices, bad_indices_policy: _addressed_dims(x.dims, indices),
    gradient=_gather_nd_gradient,
    lower=_lower_gather_nd,
    types={"Tindices": _INDEX_TYPES},
)


@overridable
def gather_nd(
    params: Any,
    indices: Any,
    batch_dims: int = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Tensor:
    """The slices of `params` at the coordinates along the last axis of `indices`.

    The first `batch_dims` axes of the two run in step.
    """
    x, indices, batch = convert_to_tensor(params), convert_to_indices(indices), int(batch_dims)
    if batch:
        if batch < 0 or any(each.dims is not None and batch >= each.ndim for each in (x, indices)):
            raise ValueError(f"batch_dims {batch} does not fit {x.shape} and {indices.shape}")
        shapes.merge(x.shape[:batch].as_dims(), indices.shape[:batch].as_dims())
        rank = shaping.rank_of(indices)
        column = joining.concat([shaping.shape_of(indices)[:-1], [1]], 0)
        lines = [
            shaping.reshape(
                creation.range_(shaping.size_along(indices, axis), dtype=indices.dtype),
                creation.one_hot(axis, rank, -1, 1),
            )
            for axis in range(batch)
        ]
        indices = joining.concat([*(layout.broadcast_to(e, column) for e in lines), indices], -1)
    return GATHER_ND(x, indices, bad_indices_policy=bad_indices_policy, name=name)


def _scattered_dims(dims: Dims, indices: Tensor, updates: Tensor) -> Dims:
    shapes.with_rank_at_least(dims, 1, "the result")
    expected = _addressed_dims(dims, indices)
    empty = shapes.element_count(indices.dims) == 0 == shapes.element_count(updates.dims)
    if not empty and not shapes.compatible(expected, updates.dims):
        raise ValueError(
            f"indices of shape {indices.shape} into {shapes.show(dims)} need updates of shape "
            f"{shapes.show(expected)}, not {shapes.show(updates.dims)}"
        )
    return dims


def scatter_into(
    result: np.ndarray, indices: Any, updates: Any, combine: np.ufunc | None, policy: str = ""
) -> np.ndarray:
    """Write or combine `updates` into `result`, which is contiguous and nobody else's."""
    if not updates.size:
        return result
    rows, kept = _flat_rows(result.shape, indices, policy)
    table = result.reshape(_table_shape(result.shape, indices))
    width = table.shape[1]
    updates = updates.reshape(-1, width)[kept]
    if combine is None:
        table[rows] = updates
    else:  # `at` is many times quicker on vectors.
        combine.at(
            table.ravel(), (rows[:, None] * width + np.arange(width)).ravel(), updates.ravel()
        )
    return result


def lower_scatter(
    x: ir.Value, indices: ir.Value, updates: ir.Value, combiner: str | None, policy: str = ""
) -> ir.Value:
    """`scatter_into` in the IR."""
    if not updates.size:
        return x
    if x.dtype is dtypes.bool_ and combiner:
        combiner = "and" if combiner == "minimum" else "or"
    rows = _lower_flat_rows(x.shape, indices, policy)
    table = ir.reshape(x, _table_shape(x.shape, indices))
    updates = ir.reshape(updates, (rows.size, table.shape[1]))
    return ir.reshape(ir.scatter(table, rows, updates, combiner), x.shape)


def _scatter_nd_dims(indices: Tensor, updates: Tensor, shape: Tensor, **attrs: Any) -> Dims:
    shapes.with_rank(shape.dims, 1, "the shape")
    return _scattered_dims(static.dims(shape), indices, updates)


def _scatter_nd_kernel(indices: Any, updates: Any, shape: Any, bad_indices_policy: str) -> Any:
    zeros = np.full(shape.tolist(), creation.zero_of(dtypes.OF_STORAGE[updates.dtype]))
    return scatter_into(zeros, indices, updates, np.add, bad_indices_policy)


SCATTER_ND = Op(
    f"ScatterNd(indices: Tindices, updates: T, shape: Tindices, *, {_POLICY}) -> output: T",
    kernel=_scatter_nd_kernel,
    shape=_scatter_nd_dims,
    gradient=lambda call, g: [None, GATHER_ND(g, call.inputs[0], **call.attrs), None],
    lower=lambda indices, updates, shape, bad_indices_policy: lower_scatter(
        ir.full(shape.static(), 0, updates.dtype), indices, updates, "add", bad_indices_policy
    ),
    types={"Tindices": _INDEX_TYPES},
)


def scatter_nd(
    indices: Any, updates: Any, shape: Any, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Zeros of `shape`, with `updates` added at the coordinates in the last axis of `indices`."""
    indices, shape = shaping.convert_indices_alike(indices, shape)
    updates = convert_to_tensor(updates)
    return SCATTER_ND(indices, updates, shape, bad_indices_policy=bad_indices_policy, name=name)


def _update_function(
    name: str, doc: str, combine: Any, combiner: str | None, gradient: Rule, negate: bool = False
) -> Any:
    """`gradient` takes (the call, the output's gradient, a function to gather at the indices)."""

    def backward(call: Call, g: Tensor) -> list[Tensor | None]:
        first, second = gradient(call, g, lambda x: GATHER_ND(x, call.inputs[1], **call.attrs))
        return [first, None, second]

    op = Op(
        f"{name}(tensor: T, indices: Tindices, updates: T, *, {_POLICY}) -> output: T",
        kernel=lambda x, indices, updates, bad_indices_policy: scatter_into(
            x.copy(), indices, updates, combine, bad_indices_policy
        ),
        shape=lambda x, indices, updates, **attrs: _scattered_dims(x.dims, indices, updates),
        gradient=backward,
        lower=lambda x, indices, updates, bad_indices_policy: lower_scatter(
            x, indices, -updates if negate else updates, combiner, bad_indices_policy
        ),
        types={"Tindices": _INDEX_TYPES},
    )

    def function(
        tensor: Any,
        indices: Any,
        updates: Any,
        bad_indices_policy: str = "",
        name: str | None = None,
    ) -> Tensor:
        x, updates = convert_alike((tensor, updates))
        indices = convert_to_indices(indices)
        return op(x, indices, updates, bad_indices_policy=bad_indices_policy, name=name)

    function.__doc__, function.__name__, function.__qualname__ = doc, name, name
    return function


def _replace_gradient(call: Call, g: Tensor, pick: Rule) -> tuple[Tensor, Tensor]:
    _, indices, updates = call.inputs
    return _scatter_update(g, indices, creation.zeros_like(updates), **call.attrs), pick(g)


def _extreme_gradient(call: Call, g: Tensor, pick: Rule) -> tuple[Tensor, Tensor]:
    """Those that tie for an element share its gradient."""
    (x, indices, updates), result = call.inputs, call.outputs[0]
    stayed = casts.cast(comparisons.equal(x, result), g.dtype)
    won = casts.cast(comparisons.equal(updates, pick(result)), g.dtype)
    share = g / tensor_scatter_nd_add(stayed, indices, won, **call.attrs)
    return share * stayed, pick(share) * won


_scatter_update = _update_function("TensorScatterUpdate", "", None, None, _replace_gradient)


def tensor_scatter_nd_update(
    tensor: Any, indices: Any, updates: Any, name: str | None = None
) -> Tensor:
    """`tensor`, with `updates` for its slices at `indices`. Of duplicates, the last wins."""
    return _scatter_update(tensor, indices, updates, name=name)


tensor_scatter_nd_add = _update_function(
    "TensorScatterAdd",
    "`tensor`, with `updates` added to its slices at `indices`.",
    np.add,
    "add",
    lambda call, g, pick: (g, pick(g)),
)
tensor_scatter_nd_sub = _update_function(
    "TensorScatterSub",
    "`tensor`, with `updates` subtracted from its slices at `indices`.",
    np.subtract,
    "add",
    lambda call, g, pick: (g, -pick(g)),
    negate=True,
)
tensor_scatter_nd_max = _update_function(
    "TensorScatterMax",
    "`tensor`, with its slices at `indices` raised to at least `updates`.",
    np.maximum,
    "maximum",
    _extreme_gradient,
)
tensor_scatter_nd_min = _update_function(
    "TensorScatterMin",
    "`tensor`, with its slices at `indices` lowered to at most `updates`.",
    np.minimum,
    "minimum",
    _extreme_gradient,
)
