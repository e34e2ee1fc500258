"""Ops on the components of sparse tensors."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import call, translate_all, translates
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    creation,
    gathering,
    joining,
    layout,
    reductions,
    segments,
    selection,
    shaping,
)
from tensorbrook._src.ops.sparse import arrays, math, rows
from tensorbrook._src.ops.sparse.tensor import SparseTensor


def parts(x: SparseTensor) -> list[Tensor]:
    return [x.indices, x.values, x.dense_shape]


def _sparse(indices: Tensor, values: Tensor, shape: Tensor) -> SparseTensor:
    return SparseTensor(casts.cast(indices, dtypes.int64), values, casts.cast(shape, dtypes.int64))


@translates("SparseSplit")
def _split(axis: Tensor, *inputs: Tensor, num_split: int) -> list[Any]:
    pieces = arrays.split(SparseTensor(*inputs), num_split, axis)
    return list(map(list, zip(*map(parts, pieces))))


def _with_dense(function: Any) -> Any:
    def apply(indices: Tensor, values: Tensor, shape: Tensor, dense: Tensor) -> Tensor:
        return function(values, gathering.gather_nd(layout.broadcast_to(dense, shape), indices))

    return apply


def _reduction(function: Any, sparse: bool) -> Any:
    def reduce(*inputs: Tensor, keep_dims: bool) -> Any:
        result = function(SparseTensor(*inputs[:3]), inputs[3], keep_dims, sparse)
        return parts(result) if sparse else result

    return reduce


def _pairwise(function: Any) -> Any:
    return lambda *x: parts(function(SparseTensor(*x[:3]), SparseTensor(*x[3:6]), *x[6:]))


def _set_operation(*inputs: Tensor, **attrs: Any) -> list[Tensor]:
    second = inputs[1:] if inputs[2:] else parts(arrays.all_entries(inputs[1]))
    return rows.SET_OPERATION(*parts(arrays.all_entries(inputs[0])), *second, **attrs)


def count_in_rows(
    owners: Tensor,
    count: Any,
    values: Tensor,
    size: Tensor,
    weights: Tensor,
    *,
    binary_output: bool,
) -> Tensor:
    """A row of `size` bins for each of `count` owners. Larger values are left out."""
    values, size = casts.cast(values, dtypes.int64), casts.cast(size, dtypes.int64)
    places = selection.where(values < size, owners * size + values, count * size)
    places = selection.where(values < 0, values, places)  # The op refuses those.
    bins = call("DenseBincount", places, count * size, weights, binary_output=binary_output)
    return shaping.reshape(bins, [count, size])


@translates("SparseBincount")
def _bincount(
    indices: Tensor, values: Tensor, shape: Tensor, *inputs: Tensor, binary_output: bool
) -> Tensor:
    outer = shape[:-1][:1]
    owners = reductions.reduce_sum(indices[:, :-1][:, :1], 1)
    bins = count_in_rows(
        owners, reductions.reduce_prod(outer), values, *inputs, binary_output=binary_output
    )
    return shaping.reshape(bins, joining.concat([outer, shaping.shape(bins, outer.dtype)[1:]], 0))


def count_sparsely(
    owners: Tensor,
    outer: Tensor,
    values: Tensor,
    weights: Tensor,
    *,
    minlength: int = -1,
    maxlength: int = -1,
    binary_output: bool,
) -> list[Tensor]:
    """The components of the sparse counts. `owners` has a column for each size in `outer`."""
    values, weights = casts.cast(shaping.reshape(values, [-1]), dtypes.int64), _flat(weights)
    ones = creation.ones_like(values, weights.dtype)
    weights = joining.concat([weights, ones], 0)[: shaping.size(values)]  # Unless there are none.
    size: Any = maxlength
    if maxlength < 0:
        size = arithmetic.maximum(reductions.reduce_max(values) + 1, max(minlength, 1))
    shape = joining.concat([outer, [size]], 0)
    entries = SparseTensor(joining.concat([owners, values[:, None]], 1), weights, shape)
    entries = arrays.retain(entries, values < size)
    indices, groups, count = arrays.grouped(entries.indices, shape)
    totals = segments.unsorted_segment_sum(entries.values, groups, count)
    return [indices, creation.ones_like(totals) if binary_output else totals, shape]


def _flat(x: Tensor) -> Tensor:
    return shaping.reshape(x, [-1])


@translates("SparseCountSparseOutput")
def _count_sparse(
    indices: Tensor, values: Tensor, shape: Tensor, weights: Any, **attrs: Any
) -> Any:
    return count_sparsely(indices[:, :-1], shape[:-1], values, weights, **attrs)


translate_all(
    {
        "DenseCountSparseOutput": lambda values, weights, **attrs: _count_sparse(
            *parts(arrays.all_entries(values)), weights, **attrs
        ),
        "DenseToDenseSetOperation DenseToSparseSetOperation": _set_operation,
        "SparseAdd": _pairwise(math.add),
        "SparseConcat": lambda *inputs, concat_dim: parts(
            arrays.concat(concat_dim, list(map(SparseTensor, *inputs)))
        ),
        "SparseDenseCwiseAdd": _with_dense(arithmetic.add),
        "SparseDenseCwiseDiv": _with_dense(
            lambda x, y: call("TruncateDiv" if x.dtype.is_integer else "RealDiv", x, y)
        ),
        "SparseDenseCwiseMul": _with_dense(arithmetic.multiply),
        "SparseReduceMax": _reduction(math.reduce_max, False),
        "SparseReduceMaxSparse": _reduction(math.reduce_max, True),
        "SparseReduceSumSparse": _reduction(math.reduce_sum, True),
        "SparseSlice": lambda *x: parts(arrays.slice_(SparseTensor(*x[:3]), *x[3:])),
        "SparseSoftmax": lambda *x: math.softmax(arrays.reorder(SparseTensor(*x))).values,
        "SparseSparseMaximum": lambda *x: _pairwise(math.maximum)(*x)[:2],
        "SparseSparseMinimum": lambda *x: _pairwise(math.minimum)(*x)[:2],
        "SparseTensorDenseAdd": lambda *x: math.add(_sparse(*x[:3]), x[3]),
    }
)
