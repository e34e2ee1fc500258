"""Giving each empty row of a sparse or ragged tensor one entry."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    addressing,
    creation,
    gathering,
    reductions,
    segments,
    selection,
    shaping,
)
from tensorbrook._src.ops.sparse.tensor import SparseTensor, counts_up, require_sparse


class RaggedFillEmptyRows(NamedTuple):
    output_value_rowids: Tensor
    output_values: Tensor
    empty_row_indicator: Tensor
    reverse_index_map: Tensor


class RaggedFillEmptyRowsGrad(NamedTuple):
    d_values: Tensor
    d_default_value: Tensor


def _filled_dims(indices: Tensor, values: Tensor, shape: Tensor, default: Tensor) -> list[Dims]:
    count, rank = shapes.with_rank(indices.dims, 2, "indices")
    (rank,) = shapes.merge(shape.dims, (rank,)) or ()
    shapes.with_rank(default.dims, 0, "the default value")
    if rank == 0:
        raise ValueError("a scalar has no rows")
    rows = (static.dims(shape) or (None,))[:1]
    return [(None, rank), (None,), rows, shapes.merge(values.dims, (count,))]


def _fill(indices: np.ndarray, values: np.ndarray, shape: np.ndarray, default: Any) -> list[Any]:
    if indices.shape != values.shape + shape.shape or (values.ndim, default.ndim) != (1, 0):
        raise ValueError("the indices, the values and the shape do not fit together")
    rows, count = indices[:, 0], shape.item(0)
    if len(rows) == count and counts_up(rows):
        return [indices, values, np.zeros(count, bool), rows.copy()]
    addressing.check_indices(rows, count, "row indices")
    empty = np.bincount(rows, minlength=count) == 0
    missing = empty.nonzero()[0]
    if not (missing.size or np.count_nonzero(rows[1:] < rows[:-1])):
        return [indices, values, empty, np.arange(len(rows), dtype=np.int64)]
    added = np.zeros((len(missing), len(shape)), np.int64)
    added[:, 0] = missing
    indices = np.concatenate([indices, added])
    values = np.concatenate([values, default.repeat(len(missing))])
    order = indices[:, 0].argsort(kind="stable")  # Within a row, the entries keep their order.
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return [indices.take(order, 0), values.take(order), empty, places[: len(rows)]]


def _fill_gradient(call: Call, for_indices: Any, g: Tensor, *unused: Any) -> list[Tensor | None]:
    for_values, for_default = ragged_fill_empty_rows_grad(call.outputs[3], g)
    return [None, for_values, None, for_default]


SPARSE_FILL_EMPTY_ROWS = Op(
    "SparseFillEmptyRows(indices: int64, values: T, dense_shape: int64, default_value: T) -> "
    "output_indices: int64, output_values: T, empty_row_indicator: bool, reverse_index_map: int64",
    kernel=_fill,
    shape=_filled_dims,
    gradient=_fill_gradient,
    self_checking=True,
)


def fill_empty_rows(
    sp_input: Any, default_value: Any, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """Put `default_value` at the start of each row with no entry; and say which rows those were."""
    x = require_sparse(sp_input)
    shape, default = x.sizes(), convert_to_tensor(default_value, x.dtype)
    indices, values, empty, _ = SPARSE_FILL_EMPTY_ROWS(
        x.indices, x.values, shape, default, name=name
    )
    return SparseTensor(indices, values, shape), empty


def ragged_fill_empty_rows(
    value_rowids: Any, values: Any, nrows: Any, default_value: Any, name: str | None = None
) -> RaggedFillEmptyRows:
    """`tf.sparse.fill_empty_rows` for values and their rows, and where each value has gone."""
    rows, count = (convert_to_tensor(each, dtypes.int64) for each in (value_rowids, nrows))
    values, default = convert_alike((values, default_value))
    indices, *others = SPARSE_FILL_EMPTY_ROWS(rows[:, None], values, count[None], default)
    return RaggedFillEmptyRows(indices[:, 0], *others)


def ragged_fill_empty_rows_grad(
    reverse_index_map: Any, grad_values: Any, name: str | None = None
) -> RaggedFillEmptyRowsGrad:
    """The gradients of `ragged_fill_empty_rows` for its values and for its default."""
    places, g = convert_to_tensor(reverse_index_map, dtypes.int64), convert_to_tensor(grad_values)
    is_old = segments.unsorted_segment_sum(creation.ones_like(places), places, shaping.size(g)) > 0
    for_default = reductions.reduce_sum(selection.where(is_old, 0, g))
    return RaggedFillEmptyRowsGrad(gathering.gather(g, places), for_default)
