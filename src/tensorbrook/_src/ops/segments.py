"""Reductions of the rows that share a segment id."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    addressing,
    arithmetic,
    casts,
    comparisons,
    creation,
    gathering,
    joining,
    selection,
    shaping,
)
from tensorbrook._src.ops.composites import overridable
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
    result = np.full((count, width), _start(combiner, dtypes.OF_STORAGE[data.dtype]), data.dtype)
    addressing.combine_at(getattr(np, combiner), result, ids, data)
    return result.reshape(count, *row)


def _unsorted(name: str, combiner: str, types: frozenset[DType], gradient: Rule) -> Rule:
    """`gradient` takes (g, the data, the ids, the number of segments, the output)."""

    def kernel(data: np.ndarray, ids: np.ndarray, count: np.ndarray) -> np.ndarray:
        return combine_rows(combiner, data, ids, int(count))

    def lower(data: ir.Value, ids: ir.Value, count: ir.Value) -> ir.Value:
        rows, row = count.static(), data.shape[ids.ndim :]
        ids = ir.cast(ids, dtypes.int32) if ids.dtype.size < 4 else ids
        ir.check(ids < rows, ir.Failure.INDEX)
        start = ir.full((rows, *row), _start(combiner, data.dtype), data.dtype)
        dropped = ir.reshape(ids < 0, ids.shape + (1,) * len(row))
        updates = ir.where(dropped, ir.identity_of(combiner, data.dtype), data)
        return ir.scatter(start, ids, updates, combiner)

    op = Op(
        f"UnsortedSegment{name}(data: T, segment_ids: Tindices, num_segments: Tnumsegments) "
        "-> output: T",
        kernel=kernel if types is dtypes.REALS else in_float32(kernel),
        shape=_unsorted_dims,
        gradient=lambda call, g: [gradient(g, *call.inputs, call.outputs[0]), None, None],
        lower=lower,
        types={"T": types, "Tindices": dtypes.INDICES | {dtypes.int16}},
    )

    def function(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
        ids, count = convert_to_indices(segment_ids), convert_to_indices(num_segments)
        return op(convert_to_tensor(data), ids, count, name=name)

    function.__doc__ = (
        f"`reduce_{name.lower()}` over each segment's rows. Negative ids are dropped."
    )
    function.__name__ = function.__qualname__ = f"unsorted_segment_{name.lower()}"
    return overridable(function)


def _spread(rows: Tensor, ids: Tensor) -> Tensor:
    """Each id's row, or zeros for a negative id."""
    known = static.value(ids)
    if known is not None and not (known < 0).any():
        return gathering.gather(rows, ids)
    zeros = creation.zeros(joining.concat([[1], shaping.shape_of(rows)[1:]], 0), rows.dtype)
    return gathering.gather(joining.concat([zeros, rows], 0), arithmetic.maximum(ids, -1) + 1)


def _sum_gradient(g: Tensor, data: Tensor, ids: Tensor, count: Tensor, y: Tensor) -> Tensor:
    return _spread(g, ids)


def _mean_gradient(g: Tensor, data: Tensor, ids: Tensor, count: Tensor, y: Tensor) -> Tensor:
    return _spread(casts.cast(casts.widen(g) / divisors(casts.widen(g), ids, count), g.dtype), ids)


def _extreme_gradient(g: Tensor, data: Tensor, ids: Tensor, count: Tensor, y: Tensor) -> Tensor:
    """Elements that tie share the gradient equally."""
    chosen = comparisons.equal(data, _spread(y, ids))
    ties = unsorted_segment_sum(casts.cast(chosen, dtypes.int32), ids, count)
    shares = g / casts.cast(arithmetic.maximum(ties, 1), g.dtype)
    return selection.where(chosen, _spread(shares, ids), 0.0)


def _prod_gradient(g: Tensor, data: Tensor, ids: Tensor, count: Tensor, y: Tensor) -> Tensor:
    """The product of the others. A lone zero stays a factor, so that it has a derivative."""
    is_zero = comparisons.equal(data, 0.0)

    def over_others(x: Tensor) -> Tensor:
        return _spread(unsorted_segment_sum(x, ids, count), ids) - x

    nonzero = selection.where(is_zero, 1.0, data)
    product = _spread(unsorted_segment_prod(nonzero, ids, count), ids) / nonzero
    zeros = over_others(casts.cast(is_zero, dtypes.int32))
    lone_zero = selection.where(zeros == 1, over_others(selection.where(is_zero, data, 0.0)), 0.0)
    return _spread(g, ids) * casts.conj(product * selection.where(zeros == 0, 1.0, lone_zero))


def divisors(result: Tensor, ids: Tensor, count: Any) -> Tensor:
    """Each segment's number of rows, or 1 if it has none, to divide `result` by."""
    sizes = unsorted_segment_sum(creation.ones_like(ids, dtypes.int32), ids, count)
    shape = joining.concat(
        [shaping.shape_of(sizes), creation.ones([shaping.rank(result) - 1], dtypes.int32)], 0
    )
    return casts.cast(shaping.reshape(arithmetic.maximum(sizes, 1), shape), result.dtype)


unsorted_segment_sum = _unsorted("Sum", "add", dtypes.NUMBERS, _sum_gradient)
unsorted_segment_prod = _unsorted("Prod", "multiply", dtypes.NUMBERS, _prod_gradient)
unsorted_segment_max = _unsorted("Max", "maximum", dtypes.REALS, _extreme_gradient)
unsorted_segment_min = _unsorted("Min", "minimum", dtypes.REALS, _extreme_gradient)


@overridable
def unsorted_segment_mean(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """The mean of each segment's rows, or zero if it has none."""
    ids = convert_to_indices(segment_ids)
    total = unsorted_segment_sum(convert_to_tensor(data), ids, num_segments)
    return arithmetic.truediv(total, divisors(total, ids, num_segments), name)


@overridable
def unsorted_segment_sqrt_n(
    data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
) -> Tensor:
    """The sum of each segment's rows, divided by the square root of their number."""
    ids = convert_to_indices(segment_ids)
    total = unsorted_segment_sum(convert_to_tensor(data), ids, num_segments)
    return arithmetic.truediv(total, arithmetic.sqrt(divisors(total, ids, num_segments)), name)


def _sorted_dims(data: Tensor, ids: Tensor) -> Dims:
    dims = shapes.with_rank_at_least(data.dims, 1, "the data")
    shapes.merge(shapes.with_rank(ids.dims, 1, "the segment ids"), dims and dims[:1])
    return dims and (None, *dims[1:])


def sorted_sizes(ids: np.ndarray) -> np.ndarray:
    if ids.size and (ids[0] < 0 or np.count_nonzero(ids[1:] < ids[:-1])):
        raise ValueError("the segment ids must be sorted, and not negative")
    if ids.size and ids[-1] == dtypes.int64.max:  # NumPy's count would overflow, and write astray.
        raise ValueError(f"the segment id {ids[-1]} is too large")
    return np.bincount(ids)


def _sorted(name: str, ufunc: np.ufunc, types: frozenset[DType], gradient: Rule) -> Rule:
    """As `_unsorted`, for ids that never fall. The last id gives the number of segments."""

    def starts(sizes: np.ndarray, dtype: DType) -> np.ndarray:
        """The maximum and the minimum of an empty segment are zero."""
        identity = np.array(ir.identity_of(ufunc.__name__, dtype), dtype.numpy)
        return np.where(sizes > 0, identity, ufunc.identity or 0)

    def kernel(data: np.ndarray, ids: np.ndarray) -> np.ndarray:
        sizes = sorted_sizes(ids)[:, None]
        width, dtype = math.prod(data.shape[1:]), dtypes.OF_STORAGE[data.dtype]
        result = np.empty((len(sizes), width), data.dtype)
        result[...] = starts(sizes, dtype)
        addressing.combine_at(ufunc, result, ids, data.reshape(len(ids), width))
        if name == "Mean":
            result = (result / np.maximum(sizes, 1)).astype(data.dtype)
        return result.reshape(len(sizes), *data.shape[1:])

    def lower(data: ir.Value, ids: ir.Value) -> ir.Value:
        if ids.known is None or not ids.size:
            raise ir.Unsupported("the number of segments depends on the data")
        sizes, wide = sorted_sizes(ids.known).reshape(-1, *[1] * (data.ndim - 1)), ir.widen(data)
        start = ir.constant(starts(sizes, wide.dtype), wide.dtype)
        start = ir.broadcast(start, (len(sizes), *data.shape[1:]))
        total = ir.scatter(start, ids, wide, ufunc.__name__)
        if name == "Mean":
            counting = wide.dtype if wide.dtype.is_floating else dtypes.float64
            total = ir.cast(total, counting) / ir.constant(np.maximum(sizes, 1), counting)
        return ir.cast(total, data.dtype)

    def backward(call: Call, g: Tensor) -> list[Tensor | None]:
        return [gradient(g, *call.inputs, shaping.shape_of(g)[0], call.outputs[0]), None]

    op = Op(
        f"Segment{name}(data: T, segment_ids: Tindices) -> output: T",
        kernel=in_float32(kernel),
        shape=_sorted_dims,
        gradient=backward,
        lower=lower,
        types=types,
    )

    def function(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
        return op(convert_to_tensor(data), convert_to_indices(segment_ids), name=name)

    function.__doc__ = f"`reduce_{name.lower()}` over the rows of each segment. Ids must be sorted."
    function.__name__ = function.__qualname__ = f"segment_{name.lower()}"
    return function


segment_sum = _sorted("Sum", np.add, dtypes.NUMBERS, _sum_gradient)
segment_mean = _sorted("Mean", np.add, dtypes.NUMBERS, _mean_gradient)
segment_prod = _sorted("Prod", np.multiply, dtypes.NUMBERS, _prod_gradient)
segment_max = _sorted("Max", np.maximum, dtypes.REALS, _extreme_gradient)
segment_min = _sorted("Min", np.minimum, dtypes.REALS, _extreme_gradient)
