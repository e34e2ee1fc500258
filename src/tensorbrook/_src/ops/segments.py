"""Reductions of the rows that share a segment id."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src import ops
from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, shaping
from tensorbrook._src.ops.elementwise import in_float32


def _unsorted_dims(data: Tensor, ids: Tensor, count: Tensor) -> Dims:
    shapes.with_rank(count.dims, 0, "num_segments")
    rows = static.dims(count)
    if data.dims is None or ids.dims is None or rows is None:
        return None
    if not shapes.compatible(data.dims[: ids.ndim], ids.dims):
        raise ValueError(
            f"the data's shape {shapes.show(data.dims)} does not start with "
            f"the segment ids' shape {shapes.show(ids.dims)}"
        )
    return rows + data.dims[ids.ndim :]


def _start(combiner: str, dtype: DType) -> Any:
    """The value of an empty segment. Unlike an empty reduction's, it is finite."""
    if combiner in ("maximum", "minimum"):
        return dtype.min if combiner == "maximum" else dtype.max
    return ir.identity_of(combiner, dtype)


def combine_rows(combiner: str, data: np.ndarray, ids: np.ndarray, count: int) -> np.ndarray:
    """Combine the rows of `data` by segment. Those with negative ids are dropped."""
    row = data.shape[ids.ndim :]
    width, ids = math.prod(row), ids.ravel()
    data = data.reshape(ids.size, width)
    if ids.size and ids.max() >= count:
        raise ValueError(f"segment id {ids.max()} is out of the range [0, {count})")
    if ids.size and ids.min() < 0:
        data, ids = data[ids >= 0], ids[ids >= 0]
    result = np.full(count * width, _start(combiner, dtypes.OF_STORAGE[data.dtype]), data.dtype)
    # `at` is many times faster on a vector than on rows.
    places = ids.astype(np.intp)[:, None] * width + np.arange(width)
    getattr(np, combiner).at(result, places.ravel(), data.ravel())
    return result.reshape(count, *row)


def _unsorted(name: str, combiner: str, types: frozenset[DType], gradient: Rule) -> Op:
    """`gradient` takes (g, the data, the ids, the number of segments, the output)."""

    def kernel(data: np.ndarray, ids: np.ndarray, count: np.ndarray) -> np.ndarray:
        return combine_rows(combiner, data, ids, int(count))

    def lower(data: ir.Value, ids: ir.Value, count: ir.Value) -> ir.Value:
        rows, row = count.static(), data.shape[ids.ndim :]
        ids = ir.cast(ids, dtypes.int32) if ids.dtype.size < 4 else ids
        ir.check(ids < rows)
        start = ir.full((rows, *row), _start(combiner, data.dtype), data.dtype)
        dropped = ir.reshape(ids < 0, ids.shape + (1,) * len(row))
        updates = ir.where(dropped, ir.identity_of(combiner, data.dtype), data)
        return ir.scatter(start, ids, updates, combiner)

    return Op(
        name + "(data: T, segment_ids: Tindices, num_segments: Tnumsegments) -> output: T",
        kernel=kernel if types is dtypes.REALS else in_float32(kernel),
        shape=_unsorted_dims,
        gradient=lambda call, g: [gradient(g, *call.inputs, call.outputs[0]), None, None],
        lower=lower,
        types={"T": types, "Tindices": dtypes.INDICES | {dtypes.int16}},
    )


def _spread(rows: Tensor, ids: Tensor) -> Tensor:
    """Each id's row, or zeros for a negative id."""
    taken = ops.gathering.gather(rows, arithmetic.maximum(ids, 0))
    ones = ops.joining.concat([shaping.shape(ids), shaping.shape(rows)[1:] * 0 + 1], 0)
    return ops.selection.where(shaping.reshape(ids >= 0, ones), taken, 0.0)


UNSORTED_SUM = _unsorted(
    "UnsortedSegmentSum", "add", dtypes.NUMBERS, lambda g, data, ids, count, y: _spread(g, ids)
)


def unsorted_segment_sum(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """The sum of each segment's rows. Rows with negative ids are dropped."""
    ids, count = convert_to_indices(segment_ids), convert_to_indices(num_segments)
    return UNSORTED_SUM(convert_to_tensor(data), ids, count, name=name)
