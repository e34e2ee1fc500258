"""Giving the entries of a sparse tensor their places in another shape."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, shaping
from tensorbrook._src.ops.sparse.tensor import SparseTensor, require_sparse


def _new_sizes(own: list[int], wanted: list[int]) -> list[int]:
    total, given = math.prod(own), math.prod(size for size in wanted if size != -1)
    sizes = [total // given if size == -1 and given else size for size in wanted]
    if math.prod(sizes) != total or min(own + sizes, default=0) < 0 or wanted.count(-1) > 1:
        raise ValueError(f"cannot reshape {own} to {wanted}")
    return sizes


def _strides(sizes: list[int], count: int) -> list[int]:
    if count and 0 in sizes:
        raise ValueError(f"the shape {sizes} has no room for {count} entries")
    if count and math.prod(sizes) > dtypes.int64.max:
        raise ValueError(f"the shape {sizes} has too many elements to number")
    return [math.prod(sizes[axis + 1 :]) or 1 for axis in range(len(sizes))]


def _dims(indices: Tensor, shape: Tensor, wanted: Tensor) -> list[Dims]:
    count, rank = shapes.with_rank(indices.dims, 2, "indices")
    shapes.merge(shape.dims, (rank,))
    (new_rank,) = shapes.with_rank(wanted.dims, 1, "the new shape")
    return [(count, new_rank), (new_rank,)]


def _kernel(indices: np.ndarray, shape: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    if indices.shape[1:] != shape.shape or not shape.ndim == wanted.ndim == 1:
        raise ValueError("the indices and the shapes do not fit together")
    own = shape.tolist()
    sizes = _new_sizes(own, wanted.tolist())
    if sizes == own:
        return [indices, shape]
    places = indices.dot(np.array(_strides(own, len(indices)), np.int64))
    points = np.empty((len(indices), len(sizes)), np.int64)
    for axis, stride in enumerate(_strides(sizes, len(indices))):
        points[:, axis], places = np.divmod(places, stride)
    return [points, np.array(sizes, np.int64)]


def _lower(indices: ir.Value, shape: ir.Value, wanted: ir.Value) -> list[ir.Value]:
    own, count = shape.static(), indices.shape[0]
    sizes = _new_sizes(own, wanted.static())
    if sizes == own:
        return [indices, shape]
    old, new = (ir.constant(_strides(each, count), dtypes.int64) for each in (own, sizes))
    # Only the first coordinate does not wrap around.
    limits = ir.constant([dtypes.int64.max, *sizes[1:]][: len(sizes)], dtypes.int64)
    places = ir.reduce("add", indices * old, [1], keepdims=True)
    return [ir.apply("remainder", places / new, limits), ir.constant(sizes, dtypes.int64)]


def _known(indices: Tensor, shape: Tensor, wanted: Tensor) -> list[Any]:
    own, sizes = static.value(shape), static.value(wanted)
    if own is None or sizes is None:
        return []
    return [None, np.array(_new_sizes(own.tolist(), sizes.tolist()), np.int64)]


SPARSE_RESHAPE = Op(
    "SparseReshape(input_indices: int64, input_shape: int64, new_shape: int64)"
    " -> output_indices: int64, output_shape: int64",
    kernel=_kernel,
    shape=_dims,
    gradient=no_gradient,
    lower=_lower,
    static=_known,
    self_checking=True,
)


def reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    """The same elements in another shape, one size of which may be -1."""
    x, wanted = require_sparse(sp_input), casts.cast(convert_to_indices(shape), dtypes.int64)
    shapes.with_rank(wanted.dims, 1, "the new shape")
    indices, sizes = SPARSE_RESHAPE(x.indices, x.sizes(), wanted, name=name)
    result = SparseTensor(indices, x.values, sizes)
    result.set_shape(shaping.reshaped(x.shape.as_dims(), static.ints(wanted)))
    return result
