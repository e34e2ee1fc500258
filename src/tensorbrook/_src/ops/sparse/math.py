"""Arithmetic and reductions of sparse tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    addressing,
    arithmetic,
    asserts,
    casts,
    creation,
    gathering,
    joining,
    layout,
    reductions,
    scattering,
    segments,
    selection,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.elementwise import in_float32
from tensorbrook._src.ops.sparse import arrays
from tensorbrook._src.ops.sparse.tensor import SparseTensor, require_sparse


def _require_same_shape(a: Any, b: Any) -> None:
    first, second = (shaping.shape(x, dtypes.int64) for x in (a, b))
    asserts.require(first == second, ["the shapes must be equal, but are", first, "and", second])


def _on_union(function: Rule, a: SparseTensor, b: SparseTensor) -> SparseTensor:
    """`function` of the two, wherever either has an entry."""
    _require_same_shape(a, b)
    indices, groups, count = arrays.grouped(joining.concat([a.indices, b.indices], 0), a.sizes())
    middle = shaping.size(a.values)
    first = segments.unsorted_segment_sum(a.values, groups[:middle], count)
    second = segments.unsorted_segment_sum(b.values, groups[middle:], count)
    result = SparseTensor(indices, function(first, second), a.sizes())
    result.set_shape(b.shape)
    return result


def add(a: Any, b: Any, threshold: Any = 0) -> Any:
    """The sum: dense if one term is, and otherwise without entries smaller than `threshold`."""
    if not isinstance(a, SparseTensor):
        a, b = require_sparse(b), a
    if not isinstance(b, SparseTensor):
        dense = convert_to_tensor(b, None, a.dtype)
        _require_same_shape(a, dense)
        return scattering.tensor_scatter_nd_add(dense, a.indices, a.values)
    total = _on_union(arithmetic.add, a, b)
    if type(threshold) in (int, float) and threshold == 0:
        return total
    # An entry that only one term has is kept, however small.
    ones = (x.with_values(creation.ones_like(x.values, dtypes.int32)) for x in (a, b))
    alone = _on_union(arithmetic.add, *ones).values < 2
    return arrays.retain(total, alone | (abs(total.values) >= threshold))


def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The elementwise maximum of two sparse tensors of one shape."""
    return _on_union(arithmetic.maximum, require_sparse(sp_a), require_sparse(sp_b))


def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The elementwise minimum of two sparse tensors of one shape."""
    return _on_union(arithmetic.minimum, require_sparse(sp_a), require_sparse(sp_b))


def _axes(x: SparseTensor, axis: Any) -> Tensor:
    if axis is None:
        return creation.range_(shaping.rank(x))
    return casts.cast(convert_to_indices(axis), dtypes.int32)


def _are_kept(rank: Tensor, axes: Tensor) -> Tensor:
    every = creation.range_(rank)
    return reductions.reduce_all(every[:, None] != shaping.reshape(axes % rank, [-1]), 1)


def _reduce(combine: Rule, x: SparseTensor, axis: Any, keepdims: Any, sparse: bool) -> Any:
    rank, axes = shaping.rank(x), _axes(x, axis)
    asserts.require((axes >= -rank) & (axes < rank), ["the axes", axes, "are out of range"])
    is_kept = _are_kept(rank, axes)
    if keepdims:
        indices = x.indices * casts.cast(is_kept, dtypes.int64)
        # Unlike a selection, a gather keeps the sizes that are known while tracing.
        sizes = joining.concat([x.sizes(), [1]], 0)
        shape = gathering.gather(sizes, selection.where(is_kept, creation.range_(rank), rank))
    else:
        kept = selection.where(is_kept)[:, 0]
        indices, shape = (gathering.gather(each, kept, axis=-1) for each in (x.indices, x.sizes()))
    indices, groups, count = arrays.grouped(indices, shape)
    result = SparseTensor(indices, combine(x.values, groups, count), shape)
    return result if sparse else arrays.to_dense(result, validate_indices=False)


def _summed_axes(rank: int, axes: Any) -> set[int]:
    return {shapes.normalize_axis(axis, rank) for axis in axes}


def _sum_dims(
    indices: Tensor, values: Tensor, shape: Tensor, axes: Tensor, keep_dims: bool
) -> Dims:
    count, rank = shapes.with_rank(indices.dims, 2, "indices")
    shapes.merge(values.dims, (count,))
    shapes.merge(shape.dims, (rank,))
    dims, listed = static.dims(shape), static.ints(axes)
    if dims is None or listed is None or None in listed:
        return (None,) * len(dims) if keep_dims and dims is not None else None
    summed = _summed_axes(len(dims), listed)
    return tuple(
        1 if i in summed else n for i, n in enumerate(dims) if keep_dims or i not in summed
    )


def _sum_kernel(values: Any, indices: Any, shape: Any, axes: Any, keep_dims: bool) -> np.ndarray:
    summed = _summed_axes(len(shape), axes.ravel().tolist())
    kept = [axis for axis in range(len(shape)) if axis not in summed]
    totals = np.zeros(shape.take(kept).tolist(), values.dtype)
    np.add.at(totals.reshape(-1), addressing.flat_rows(totals.shape, indices[:, kept])[0], values)
    return np.expand_dims(totals, tuple(summed)) if keep_dims else totals


def _sum_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    indices, _, shape, axes = call.inputs
    is_kept = _are_kept(shaping.size(shape), axes)
    g = shaping.reshape(g, selection.where(is_kept, shape, 1))
    return [None, gathering.gather_nd(g, indices * casts.cast(is_kept, dtypes.int64)), None, None]


SPARSE_REDUCE_SUM = Op(
    "SparseReduceSum(input_indices: int64, input_values: T, input_shape: int64, "
    "reduction_axes: int32, *, keep_dims: bool = False) -> output: T",
    kernel=lambda indices, values, *rest, keep_dims: in_float32(_sum_kernel)(
        values, indices, *rest, keep_dims
    ),
    shape=_sum_dims,
    gradient=_sum_gradient,
    types=dtypes.NUMBERS,
)


def reduce_sum(
    sp_input: Any,
    axis: Any = None,
    keepdims: Any = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The sum over `axis`, or over every axis."""
    x = require_sparse(sp_input)
    if output_is_sparse:
        return _reduce(segments.unsorted_segment_sum, x, axis, keepdims, True)
    inputs = x.indices, x.values, x.sizes(), _axes(x, axis)
    return SPARSE_REDUCE_SUM(*inputs, keep_dims=bool(keepdims), name=name)


def reduce_max(
    sp_input: Any,
    axis: Any = None,
    keepdims: Any = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The largest entry over `axis`, or over every axis. The zeros between entries do not count."""
    x = require_sparse(sp_input)
    return _reduce(segments.unsorted_segment_max, x, axis, keepdims, output_is_sparse)


def softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax of the entries along the last axis. The zeros between entries do not count."""
    x = require_sparse(sp_input)
    asserts.require(shaping.rank(x) >= 2, ["a sparse softmax needs rank 2 or more"])
    _, rows, count = arrays.grouped(x.indices[:, :-1], x.dense_shape[:-1])
    largest = shaping.stop_gradient(segments.unsorted_segment_max(x.values, rows, count))
    weights = transcendental.exp(x.values - gathering.gather(largest, rows))
    totals = segments.unsorted_segment_sum(weights, rows, count)
    return x.with_values(weights / gathering.gather(totals, rows))


def sampled_addmm(
    indices: Any,
    values: Any,
    dense_shape: Any,
    mat1: Any,
    mat2: Any,
    beta: Any = 1.0,
    alpha: Any = 1.0,
    output_type: Any = dtypes.float32,
) -> tuple[Tensor, Tensor, Tensor]:
    """`beta * values + alpha * (mat1 @ mat2)` at `indices` only, between indices and shape."""
    indices, dense_shape = convert_to_tensor(indices), convert_to_tensor(dense_shape, dtypes.int32)
    values, left, right = (casts.cast(each, output_type) for each in (values, mat1, mat2))
    sizes = joining.stack([shaping.shape(left)[-2], shaping.shape(right)[-1]])
    asserts.require(sizes == dense_shape, ["the product has shape", sizes, "not", dense_shape])
    batch = len(left.shape) - 2
    rows = gathering.gather(left, indices[..., 0], batch_dims=batch)
    right = layout.transpose(right, [*range(batch), batch + 1, batch])
    products = reductions.reduce_sum(
        rows * gathering.gather(right, indices[..., 1], None, batch, batch), -1
    )
    return indices, alpha * products + beta * values, dense_shape
