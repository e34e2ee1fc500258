"""Converting, ordering, joining, cutting and reshaping sparse tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, nest, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    addressing,
    arithmetic,
    asserts,
    casts,
    comparisons,
    creation,
    gathering,
    joining,
    reductions,
    scans,
    scattering,
    segments,
    selection,
    shaping,
)
from tensorbrook._src.ops.sparse.tensor import SparseTensor, require_sparse


def _dense_dims(indices: Tensor, shape: Tensor, values: Tensor, default: Tensor, **_: Any) -> Dims:
    count, rank = shapes.with_rank(indices.dims, 2, "indices")
    shapes.merge(shape.dims, (rank,))
    shapes.with_rank(default.dims, 0, "the default value")
    if values.dims != ():
        shapes.merge(values.dims, (count,))
    return static.dims(shape)


def _to_dense_kernel(
    indices: Any, shape: Any, values: Any, default: Any, validate_indices: bool
) -> Any:
    if indices.shape[1:] != shape.shape or values.shape not in ((), indices.shape[:1]):
        raise ValueError("the indices, the values and the shape do not fit together")
    if shape.ndim != 1 or default.ndim:
        raise ValueError("the shape must be a vector, and the default a scalar")
    dense = np.empty(shape.tolist(), default.dtype)
    dense[...] = default
    places = addressing.flat_rows(dense.shape, indices)[0]
    dense.ravel()[places] = values
    if validate_indices and (wrong := (places[1:] <= places[:-1]).nonzero()[0]).size:
        point = indices[wrong[0] + 1].tolist()
        raise ValueError(f"the index {point} is repeated or out of order; see tf.sparse.reorder")
    return dense


def _lower_to_dense(
    indices: Any, shape: Any, values: Any, default: Any, validate_indices: bool
) -> Any:
    sizes, count = shape.static(), indices.shape[0]
    if validate_indices and count > 1:
        strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        places = ir.reduce("add", indices * ir.constant(strides, indices.dtype), [1])
        ir.check(ir.slice_axis(places, 0, 1, None) > ir.slice_axis(places, 0, None, -1))
    dense = ir.broadcast(default, sizes)
    return scattering.lower_scatter(dense, indices, ir.broadcast(values, [count]), None)


def _to_dense_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    indices, _, values, _ = call.inputs
    picked = shaping.reshape(gathering.gather_nd(g, indices), [-1])
    total = reductions.reduce_sum(picked)
    for_default = reductions.reduce_sum(g) - total if call.needed[3] else None
    return [None, None, total if values.dims == () else picked, for_default]


SPARSE_TO_DENSE = Op(
    "SparseToDense(sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, "
    "default_value: T, *, validate_indices: bool = True) -> dense: T",
    kernel=_to_dense_kernel,
    shape=_dense_dims,
    gradient=_to_dense_gradient,
    lower=_lower_to_dense,
    self_checking=True,
)


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: Any = None
) -> Tensor:
    """The dense tensor. With `validate_indices`, the indices must be distinct and in order."""
    x = require_sparse(sp_input)
    default = creation.zeros((), x.dtype) if default_value is None else default_value
    inputs = x.indices, x.sizes(), x.values, convert_to_tensor(default, None, x.dtype)
    return SPARSE_TO_DENSE(*inputs, validate_indices=bool(validate_indices), name=name)


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The elements that are not zero or empty."""
    x = convert_to_tensor(tensor)
    indices = selection.where(comparisons.not_equal(x, creation.zeros((), x.dtype)))
    return SparseTensor(indices, gathering.gather_nd(x, indices), shaping.shape(x, dtypes.int64))


def all_entries(x: Any) -> SparseTensor:
    """A sparse tensor as it is, or a dense one with an entry for every element, zeros too."""
    if isinstance(x, SparseTensor):
        return x
    x = convert_to_tensor(x)
    return from_dense(creation.ones_like(x, dtypes.bool_)).with_values(shaping.reshape(x, [-1]))


def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = dtypes.float32, name: str | None = None
) -> SparseTensor:
    """An identity matrix."""
    columns = num_rows if num_columns is None else num_columns
    shape = joining.stack([_int64(num_rows), _int64(columns)])
    diagonal = creation.range_(reductions.reduce_min(shape))
    return SparseTensor(
        joining.stack([diagonal] * 2, 1), creation.ones_like(diagonal, dtype), shape
    )


def _int64(value: Any) -> Tensor:
    return casts.cast(convert_to_indices(value), dtypes.int64)


def _reorder_kernel(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> list[Any]:
    if not indices.shape[1]:
        return [indices, values]
    try:
        order = np.ravel_multi_index(tuple(indices.T), shape.tolist()).argsort(kind="stable")
    except (ValueError, TypeError):  # One number cannot stand for each point.
        order = np.lexsort(indices.T[::-1])
    return [indices.take(order, 0), values.take(order)]


def _reorder_gradient(call: Call, unused: Any, g: Tensor) -> list[Tensor | None]:
    indices, values, shape = call.inputs
    order = SPARSE_REORDER(indices, creation.range_(shaping.size(values)), shape)[1]
    return [None, segments.unsorted_segment_sum(g, order, shaping.size(values)), None]


def _reordered_dims(indices: Tensor, values: Tensor, shape: Tensor) -> list[Dims]:
    dims = shapes.with_rank(indices.dims, 2, "indices")
    return [dims, shapes.merge(values.dims, dims[:1])]


SPARSE_REORDER = Op(
    "SparseReorder(input_indices: int64, input_values: T, input_shape: int64)"
    " -> output_indices: int64, output_values: T",
    kernel=_reorder_kernel,
    shape=_reordered_dims,
    gradient=_reorder_gradient,
)


def in_order(indices: Tensor, values: Tensor, shape: Tensor) -> SparseTensor:
    indices, values = SPARSE_REORDER(indices, values, shape)
    return SparseTensor(indices, values, shape)


def reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same tensor, with its entries in row-major order."""
    x = require_sparse(sp_input)
    return in_order(x.indices, x.values, x.sizes())


def grouped(indices: Tensor, shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct rows of `indices` in order, which of them each row is, and their number."""
    count = shaping.shape(indices)[0]
    ordered, order = SPARSE_REORDER(indices, creation.range_(count), shape)
    changes = reductions.reduce_any(comparisons.not_equal(ordered[1:], ordered[:-1]), 1)
    starts = joining.concat([[True], changes], 0)[:count]
    distinct = selection.boolean_mask(ordered, starts)
    groups = scans.cumsum(casts.cast(starts, dtypes.int32)) - 1
    return distinct, segments.unsorted_segment_sum(groups, order, count), shaping.shape(distinct)[0]


def retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    """Only the entries for which the vector `to_retain` is true."""
    x, flags = require_sparse(sp_input), convert_to_tensor(to_retain)
    shapes.merge(flags.dims, x.values.dims)
    kept = selection.where(flags)[:, 0]
    # Reshaping makes the gradient of the values dense.
    values = gathering.gather(shaping.reshape(x.values, [-1]), kept)
    return SparseTensor(gathering.gather(x.indices, kept), values, x.sizes())


def map_values(op: Rule, *args: Any, **kwargs: Any) -> SparseTensor:
    """Call `op` with values in place of sparse tensors, which must have the same indices."""
    sparse = [x for x in nest.flatten((args, kwargs)) if isinstance(x, SparseTensor)]
    if not sparse:
        raise ValueError("map_values needs a SparseTensor among its arguments")
    for other in sparse[1:]:
        for mine, theirs in (sparse[0].indices, other.indices), (sparse[0].sizes(), other.sizes()):
            asserts.require(mine == theirs, ["the sparse tensors differ:", mine, "and", theirs])
    args, kwargs = nest.map_structure(
        lambda x: x.values if isinstance(x, SparseTensor) else x, (args, kwargs)
    )
    return sparse[0].with_values(op(*args, **kwargs))


def mask(a: IndexedSlices, mask_indices: Any, name: str | None = None) -> IndexedSlices:
    """IndexedSlices without the rows at `mask_indices`."""
    indices = convert_to_tensor(a.indices)
    dropped = convert_to_tensor(mask_indices, indices.dtype)
    kept = reductions.reduce_all(comparisons.not_equal(indices[:, None], dropped), 1)
    values, indices = (selection.boolean_mask(each, kept) for each in (a.values, indices))
    return IndexedSlices(values, indices, a.dense_shape)


def transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    """Axis `i` of the result is axis `perm[i]`. By default the axes are reversed."""
    x = require_sparse(sp_input)
    perm = creation.range_(shaping.rank(x))[::-1] if perm is None else convert_to_indices(perm)
    shape = gathering.gather(x.sizes(), perm)
    return in_order(gathering.gather(x.indices, perm, axis=1), x.values, shape)


def _positive_axis(axis: Any, rank: Tensor) -> Tensor:
    axis = casts.cast(axis, dtypes.int32)
    asserts.require((axis >= -rank) & (axis < rank), ["axis", axis, "is out of range"])
    return axis % rank


def expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> SparseTensor:
    """Insert an axis of size 1, by default the last."""
    x = require_sparse(sp_input)
    axis = _positive_axis(-1 if axis is None else axis, shaping.rank(x) + 1)
    shape, zeros = x.sizes(), creation.zeros([shaping.size(x.values), 1], dtypes.int64)
    indices = joining.concat([x.indices[:, :axis], zeros, x.indices[:, axis:]], 1)
    return SparseTensor(indices, x.values, joining.concat([shape[:axis], [1], shape[axis:]], 0))


def reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    """The same entries in a shape that is no smaller, or else in the least that holds them."""
    x = require_sparse(sp_input)
    if new_shape is None:
        shape = arithmetic.maximum(reductions.reduce_max(x.indices, 0), -1) + 1
        return SparseTensor(x.indices, x.values, shape)
    shape = _int64(new_shape)
    shapes.merge(shape.dims, x.dense_shape.dims)
    fits = shape >= x.sizes()
    if (known := static.value(fits)) is not None and not known.all():
        raise ValueError(f"the new shape {static.value(shape)} is smaller than {x.shape}")
    asserts.require(fits, ["the new shape", shape, "is smaller than", x.dense_shape])
    return SparseTensor(x.indices, x.values, shape)


def _is_axis(x: SparseTensor, axis: Any) -> Tensor:
    """For each axis of `x`, whether it is `axis`."""
    rank = shaping.rank(x)
    return comparisons.equal(creation.range_(rank), _positive_axis(axis, rank))


def concat(
    axis: Any, sp_inputs: Any, expand_nonconcat_dims: bool = False, name: str | None = None
) -> SparseTensor:
    """Join along `axis`. With `expand_nonconcat_dims`, the other axes take their largest size."""
    if not isinstance(sp_inputs, (list, tuple)):
        raise TypeError(f"sp_inputs must be a list, not {type(sp_inputs).__name__}")
    first, *others = map(require_sparse, sp_inputs)
    along, shape, all_indices = _is_axis(first, axis), first.sizes(), [first.indices]
    for x in others:
        sizes = x.sizes()
        if not expand_nonconcat_dims:
            fits = along | comparisons.equal(shape, sizes)
            asserts.require(fits, ["cannot join shapes", shape, "and", sizes])
        all_indices.append(x.indices + shape * casts.cast(along, dtypes.int64))
        others_sizes = arithmetic.maximum(shape, sizes) if expand_nonconcat_dims else shape
        shape = selection.where(along, shape + sizes, others_sizes)
    values = joining.concat([x.values for x in sp_inputs], 0)
    return in_order(joining.concat(all_indices, 0), values, shape)


def slice_(sp_input: Any, start: Any, size: Any, name: str | None = None) -> SparseTensor:
    """The block of shape `size` whose first corner is `start`, as far as the tensor reaches."""
    x, start, size = require_sparse(sp_input), _int64(start), _int64(size)
    lengths = [shaping.size(each) for each in (start, size)]
    asserts.require(
        comparisons.equal(lengths, shaping.rank(x)), ["start and size must fit the rank"]
    )
    size = arithmetic.maximum(arithmetic.minimum(size, x.sizes() - start), 0)
    moved = x.indices - start
    inside = reductions.reduce_all((moved >= 0) & (moved < size), 1)
    return retain(SparseTensor(moved, x.values, size), inside)


def split(
    sp_input: Any = None, num_split: Any = None, axis: Any = None, name: str | None = None
) -> list[SparseTensor]:
    """Cut `axis` into `num_split` pieces. The first ones take one more each if it is uneven."""
    if sp_input is None or num_split is None or axis is None:
        raise ValueError("split needs sp_input, num_split and axis")
    x = require_sparse(sp_input)
    along, shape = _is_axis(x, axis), x.sizes()
    length = shape[axis]
    asserts.require((num_split > 0) & (length >= num_split), ["cannot split", length, "that often"])
    each, spare, pieces = length // num_split, length % num_split, []
    for index in range(num_split):
        start = (each * index + arithmetic.minimum(spare, index)) * casts.cast(along, dtypes.int64)
        size = each + casts.cast(spare > index, dtypes.int64)
        pieces.append(slice_(x, start, selection.where(along, size, shape)))
    return pieces


def to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    """From rows of ids to dense rows of `vocab_size`, which are true at those ids."""
    x = require_sparse(sp_input)
    points = joining.concat([x.indices[:, :-1], _int64(x.values)[:, None]], 1)
    shape = joining.concat([x.sizes()[:-1], [_int64(vocab_size)]], 0)
    flags = SparseTensor(points, creation.ones_like(x.values, dtypes.bool_), shape)
    return to_dense(flags, validate_indices=False, name=name)
