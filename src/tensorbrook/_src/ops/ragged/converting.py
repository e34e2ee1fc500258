"""Ragged tensors from and to Python lists, dense tensors and sparse ones."""

from __future__ import annotations

import itertools
from typing import Any

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor, from_array, to_array
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import EagerTensor, Tensor
from tensorbrook._src.ops import (
    arithmetic,
    asserts,
    casts,
    comparisons,
    creation,
    gathering,
    joining,
    layout,
    reductions,
    scattering,
    selection,
    shaping,
)
from tensorbrook._src.ops.ragged.partition import RowPartition, of_lengths
from tensorbrook._src.ops.ragged.tensor import RaggedTensor, assemble, peel
from tensorbrook._src.ops.sparse.tensor import SparseTensor


def _is_row(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) > 0


def _levels(pylist: Any) -> tuple[list[list[int]], list[Any]]:
    """The lengths of the lists at each depth, and the scalars below them."""
    level = [pylist]
    lengths: list[list[int]] = []
    while any(map(_is_row, level)):
        if not all(map(_is_row, level)):
            raise ValueError("all the scalars of a ragged tensor must be nested equally deep")
        if len(lengths) == 64:
            raise ValueError("a tensor cannot be nested more than 64 deep")
        lengths.append([len(row) for row in level])
        level = [x for row in level for x in (row.numpy() if type(row) is EagerTensor else row)]
    return lengths, level


def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> Any:
    """A ragged tensor from nested lists. By default, every axis but the first is ragged."""
    if isinstance(pylist, RaggedTensor):
        raise TypeError("ragged.constant takes nested lists, not a RaggedTensor")
    lengths, scalars = _levels(pylist)
    if not lengths:
        if ragged_rank or inner_shape:
            raise ValueError(f"the scalar {pylist!r} cannot have a ragged_rank or an inner_shape")
        return convert_to_tensor(pylist, dtype, name=name)
    if ragged_rank is None:
        ragged_rank = len(lengths) - 1 - len(inner_shape or ())
        ragged_rank = ragged_rank if scalars else max(ragged_rank, 0)
    if not 0 <= ragged_rank <= 64 or (scalars and ragged_rank >= len(lengths)):
        raise ValueError(f"lists nested {len(lengths)} deep cannot have ragged_rank {ragged_rank}")
    lengths += [[]] * (ragged_rank + 1 - len(lengths))
    inner = [set(sizes) for sizes in lengths[ragged_rank + 1 :]]
    inner_shape = [min(sizes) for sizes in inner] if inner_shape is None else list(inner_shape)
    wanted = [{size} for size in inner_shape]
    if inner != (wanted if scalars else wanted[: len(inner)]):
        raise ValueError(f"the innermost lists do not all have the shape {inner_shape}")
    values = to_array(scalars, None if dtype is None else dtypes.as_dtype(dtype))
    values = values.reshape(sum(lengths[ragged_rank]), *inner_shape)
    partitions = [
        RowPartition.from_row_splits([0, *itertools.accumulate(sizes)], False, row_splits_dtype)
        for sizes in lengths[1 : ragged_rank + 1]
    ]
    return assemble(from_array(values, name), partitions)


def coordinates(partitions: list[RowPartition]) -> Tensor:
    """For each flat value, its position along the first axis and along each ragged one."""
    points = shaping.expand_dims(creation.range_(partitions[0].nrows()), 1)
    for rows in partitions:
        offsets = shaping.expand_dims(rows.offsets_in_rows(), 1)
        points = joining.concat([rows.spread(points), offsets], 1)
    return points


def _fully_ragged(x: RaggedTensor) -> RaggedTensor:
    values, partitions = x.flat_values, x.partitions
    if values.dims is None:
        raise ValueError("the rank of the ragged tensor must be known")
    while values.ndim > 1:
        values, rows = peel(values, x.partition.dtype)
        partitions.append(rows)
    return assemble(values, partitions)


def _wanted_shape(shape: Any, bounds: Tensor) -> Tensor:
    """`shape`, with `bounds` for the sizes that it leaves open."""
    if not isinstance(shape, Tensor):
        if shape is None or (isinstance(shape, TensorShape) and not shape):
            return bounds
        shape = convert_to_tensor([-1 if size is None else size for size in shape], bounds.dtype)
    shape = casts.cast(shape, bounds.dtype)
    shapes.merge(shape.dims, bounds.dims)
    return selection.where(shape < 0, bounds, shape)


def to_dense(x: RaggedTensor, default_value: Any, shape: Any) -> Tensor:
    bounds = x.bounding_shape()
    wanted = _wanted_shape(shape, bounds)
    if wanted is not bounds:
        inner = (static.ints(wanted) or (None,))[x.ragged_rank + 1 :]
        if None in inner or inner != x.flat_values.shape[1:]:
            x = _fully_ragged(x)
    points, values = coordinates(x.partitions), x.flat_values
    if wanted is not bounds:
        inside = reductions.reduce_all(points < wanted[: x.ragged_rank + 1], 1)
        points, values = (selection.boolean_mask(each, inside) for each in (points, values))
    if default_value is None:
        default_value = creation.zeros((), x.dtype)
    dense = layout.broadcast_to(convert_to_tensor(default_value, x.dtype), wanted)
    return scattering.tensor_scatter_nd_update(dense, points, values)


def _unpadded_lengths(x: Tensor, padding: Any, dtype: DType) -> Tensor:
    padding = convert_to_tensor(padding, x.dtype)
    x.shape[2:].assert_is_compatible_with(padding.shape)
    inner_axes = creation.range_(2, shaping.rank_of(x))
    counts = reductions.reduce_any(comparisons.not_equal(x, padding), inner_axes)
    ends = casts.cast(counts, dtype) * creation.range_(1, shaping.shape(x, dtype)[1] + 1)
    return arithmetic.maximum(reductions.reduce_max(ends, 1), 0)


def from_dense(tensor: Any, lengths: Any, padding: Any, ragged_rank: int, dtype: DType) -> Any:
    x = convert_to_tensor(tensor)
    if lengths is not None and padding is not None:
        raise ValueError("give lengths or padding, not both")
    if not isinstance(ragged_rank, int):
        raise TypeError(f"ragged_rank must be an integer, not {ragged_rank!r}")
    if ragged_rank < 1:
        raise ValueError(f"ragged_rank must be 1 or more, not {ragged_rank}")
    shapes.with_rank_at_least(x.dims, ragged_rank + 1)
    if isinstance(lengths, (list, tuple)) and lengths and _is_row(lengths[0]):
        if ragged_rank not in (1, len(lengths)):
            raise ValueError(f"{len(lengths)} lists of lengths do not fit rank {ragged_rank}")
        partitions = [RowPartition.from_row_lengths(each, True, dtype) for each in lengths]
        return assemble(gathering.gather_nd(x, coordinates(partitions)), partitions)
    if ragged_rank > 1:
        values, rows = peel(x, dtype)
        return RaggedTensor(from_dense(values, lengths, padding, ragged_rank - 1, dtype), rows)
    if padding is not None:
        lengths = _unpadded_lengths(x, padding, dtype)
    if lengths is None:
        return RaggedTensor(*peel(x, dtype))
    lengths, width = casts.cast(lengths, dtype), shaping.shape(x, dtype)[1]
    shapes.with_rank(lengths.dims, 1, "lengths")
    lengths = arithmetic.maximum(arithmetic.minimum(lengths, width), 0)
    mask = shaping.ensure_shape(creation.sequence_mask(lengths, width), [None, None])
    return RaggedTensor(selection.boolean_mask(x, mask), of_lengths(lengths))


def to_sparse(x: RaggedTensor) -> SparseTensor:
    x = _fully_ragged(x.with_row_splits_dtype(dtypes.int64))
    return SparseTensor(coordinates(x.partitions), x.flat_values, x.bounding_shape())


def from_sparse(sparse: Any, dtype: Any) -> RaggedTensor:
    if not isinstance(sparse, SparseTensor):
        raise TypeError(f"expected a SparseTensor, not {type(sparse).__name__}")
    shapes.with_rank(sparse.shape.as_dims(), 2, "the sparse tensor")
    rows = RowPartition.from_value_rowids(sparse.indices[:, 0], sparse.sizes()[0])
    packed = comparisons.equal(sparse.indices[:, 1], rows.offsets_in_rows())
    asserts.require(packed, ["the entries of each row must be at its start:", sparse.indices])
    return RaggedTensor(sparse.values, rows.with_dtype(dtype))
