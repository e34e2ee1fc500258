"""Sorting, selecting by rank, and searching. NaN counts as larger than every number."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, creation, layout, ranking, segments, selection, shaping
from tensorbrook._src.ops.addressing import INDEX_TYPES
from tensorbrook._src.ops.folding import fold

_SHORTEST_SIFTED, _GROUPS_FOR_EACH_RESULT = 128, 8
_FEWEST_PACKED = 1 << 10


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


def _comparable(x: np.ndarray) -> np.ndarray:
    """NumPy sorts the 16-bit floats slowly, and bfloat16's NaNs wrongly."""
    return x.astype(np.float32) if dtypes.OF_STORAGE[x.dtype] in dtypes.HALVES else x


def _as_ordered_integers(x: np.ndarray) -> np.ndarray:
    """int64 numbers in the order of these, which have up to 32 bits."""
    if x.dtype.kind != "f":
        return x.astype(np.int64)
    # Adding zero and `fmin` leave one pattern of bits for the zeros, and one for the NaNs.
    bits = (np.fmin(x, np.inf) + 0).view(np.int32) + np.isnan(x)
    return (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)


def _descending_order(rows: np.ndarray) -> np.ndarray:
    """Equal elements stay in their order."""
    length = rows.shape[1]
    if rows.itemsize > 4 or rows.size < _FEWEST_PACKED or length >= 2**31:
        return length - 1 - rows[:, ::-1].argsort(kind="stable")[:, ::-1]
    # NumPy sorts values several times faster than positions, so each key carries its position.
    keys = _as_ordered_integers(rows)
    keys *= -(2**31)
    keys += np.arange(length)
    keys.sort()
    keys &= 2**31 - 1
    return keys


def _largest(rows: np.ndarray, k: int) -> np.ndarray:
    count, length = rows.shape
    if k == 1:
        return rows.argmax(1, keepdims=True)
    if length < _SHORTEST_SIFTED or not 0 < k < length // 2 or not count:
        return _descending_order(rows)[:, :k]
    # The k-th largest of the maxima of some groups is a floor for the k largest elements.
    groups = min(length, max(_GROUPS_FOR_EACH_RESULT * k, math.isqrt(length) * 4))
    peaks = rows[:, : length - length % groups].reshape(count, -1, groups).max(1)
    peaks.partition(groups - k)
    places = (~(rows < np.fmin.reduce(peaks[:, groups - k :], 1)[:, None])).ravel().nonzero()[0]
    if len(places) > rows.size // 2:
        return _descending_order(rows)[:, :k]
    starts = places.searchsorted(np.arange(count + 1) * length)
    slots = starts[:-1, None] + np.arange((starts[1:] - starts[:-1]).max())
    # Each row's candidates come first, so that they win any tie with its filling.
    lowest = ir.identity_of("maximum", dtypes.OF_STORAGE[rows.dtype])
    values = np.where(slots < starts[1:, None], rows.take(places.take(slots, mode="clip")), lowest)
    return places[starts[:-1, None] + _descending_order(values)[:, :k]] % length


def _top_k_kernel(x: np.ndarray, k: np.ndarray, sorted: bool, index_type: DType) -> Any:
    rows = x.reshape(shapes.element_count(x.shape[:-1]) or 0, x.shape[-1])
    indices, shape = _largest(_comparable(rows), int(k)), (*x.shape[:-1], int(k))
    values = rows.take(indices + np.arange(len(rows))[:, None] * rows.shape[1])
    return values.reshape(shape), indices.astype(index_type.numpy).reshape(shape)


def _top_k_dims(x: Tensor, k: Tensor, sorted: bool, index_type: DType) -> list[Dims]:
    shapes.with_rank(k.dims, 0, "k")
    dims, (count,) = shapes.with_rank_at_least(x.dims, 1), static.dims(k) or (None,)
    if dims is None:
        return [None, None]
    if None not in (count, dims[-1]) and count > dims[-1]:
        raise ValueError(f"k is {count}, but the last axis has only {dims[-1]} elements")
    return [(*dims[:-1], count)] * 2


def _top_k_gradient(call: Call, g: Tensor, _: None) -> list[Tensor | None]:
    x, indices = call.inputs[0], casts.cast(call.outputs[1], dtypes.int32)
    rows = creation.range_(shaping.size(indices)) // shaping.size_along(indices, -1)
    places = rows * shaping.size_along(x, -1) + shaping.reshape(indices, [-1])
    flat = segments.unsorted_segment_sum(shaping.reshape(g, [-1]), places, shaping.size(x))
    return [shaping.reshape(flat, shaping.shape_of(x)), None]


def _lower_top_k(x: ir.Value, k: ir.Value, sorted: bool, index_type: DType) -> list[ir.Value]:
    rows, shape = ir.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1])), (*x.shape[:-1], k.static())
    indices = ranking.lower_largest(rows, shape[-1])
    starts = ir.iota(indices.shape, 0, dtypes.int32) * x.shape[-1]
    values = ir.gather(ir.reshape(x, [x.size]), starts + indices)
    return [ir.reshape(values, shape), ir.reshape(ir.cast(indices, index_type), shape)]


TOP_K = Op(
    "TopKV2(input: T, k: Tk, *, sorted: bool = True, index_type: type = int32) "
    "-> values: T, indices: index_type",
    kernel=_top_k_kernel,
    shape=_top_k_dims,
    gradient=_top_k_gradient,
    lower=_lower_top_k,
    types={"T": dtypes.REALS, "Tk": INDEX_TYPES, "index_type": INDEX_TYPES},
)


def top_k(
    input: Any,
    k: Any = 1,
    sorted: bool = True,
    index_type: Any = dtypes.int32,
    name: str | None = None,
) -> TopKV2:
    """The `k` largest elements along the last axis, and their positions. Ties go to the first."""
    inputs, index_type = (
        (convert_to_tensor(input), convert_to_indices(k)),
        dtypes.as_dtype(index_type),
    )
    return TopKV2(*TOP_K(*inputs, sorted=bool(sorted), index_type=index_type, name=name))


def swap_with_last(x: Tensor, axis: Any) -> Tensor:
    """`x` with `axis` and the last axis exchanged."""
    if isinstance(axis, int) and (axis == -1 or axis + 1 == x.ndim):
        return x
    rank = shaping.rank(x)
    axis, order = casts.cast(axis, dtypes.int32), creation.range_(rank)
    axis = selection.where(axis < 0, axis + rank, axis)
    order = selection.where(
        order == rank - 1, axis, selection.where(order == axis, rank - 1, order)
    )
    return layout.transpose(x, order)


def _ranked(x: Tensor, k: Any, axis: Any, descending: bool, name: str | None) -> TopKV2:
    """The first `k` in sorted order along `axis`, or all of them if `k` is None."""
    if x.ndim is not None and isinstance(axis, int) and not -x.ndim <= axis < x.ndim:
        raise errors.InvalidArgumentError.of(f"axis {axis} is out of range for rank {x.ndim}")
    x = swap_with_last(x, axis)
    length = shaping.size_along(x, -1)
    if descending:
        results = list(top_k(x, length if k is None else k, name=name))
    else:
        # Reversing before and after keeps ties in order, and needs no negation that could overflow.
        values, indices = top_k(layout.reverse(x, [-1]), length, name=name)
        results = [layout.reverse(each, [-1]) for each in (values, length - 1 - indices)]
        results = results if k is None else [each[..., :k] for each in results]
    return TopKV2(*(swap_with_last(each, axis) for each in results))


def _sorted(values: Any, axis: Any, direction: str, name: str | None) -> TopKV2:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be 'ASCENDING' or 'DESCENDING', not {direction!r}")
    return _ranked(convert_to_tensor(values), None, axis, direction == "DESCENDING", name)


def sort(
    values: Any, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """The elements in order along `axis`."""
    return _sorted(values, axis, direction, name).values


def argsort(
    values: Any,
    axis: Any = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The positions that `sort` takes the elements from. The order is always stable."""
    return _sorted(values, axis, direction, name).indices


def approx_max_k(
    operand: Any,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> TopKV2:
    """`top_k` along any axis. The answer is exact, which meets every recall target."""
    return _ranked(convert_to_tensor(operand), k, reduction_dimension, True, name)


def approx_min_k(
    operand: Any,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> TopKV2:
    """As `approx_max_k`, for the smallest elements."""
    return _ranked(convert_to_tensor(operand), k, reduction_dimension, False, name)


def approx_top_k(
    input: Any,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    is_max_k: bool = True,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> TopKV2:
    """`approx_max_k`, or else `approx_min_k`."""
    return _ranked(convert_to_tensor(input), k, reduction_dimension, bool(is_max_k), name)


def _in_top_k_kernel(predictions: np.ndarray, targets: np.ndarray, k: np.ndarray) -> np.ndarray:
    count, classes = predictions.shape
    if not classes:
        return np.zeros(count, bool)
    known = targets.clip(0, classes - 1)
    score = predictions[np.arange(count), known, None]
    valid = (known == targets) & fold(np.logical_and, np.isfinite(predictions), 1)
    return valid & (np.add.reduce(predictions > score, 1, np.uint32) < k)


def _lower_in_top_k(predictions: ir.Value, targets: ir.Value, k: ir.Value) -> ir.Value:
    classes = ir.iota(predictions.shape, 1, targets.dtype)
    is_target = ir.equal(classes, ir.reshape(targets, (targets.size, 1)))
    score = ir.reduce("add", ir.where(is_target, predictions, 0), [1], True)
    finite = ir.reduce("and", ir.apply("abs", predictions) < np.inf, [1])
    better = ir.reduce("add", ir.cast(predictions > score, k.dtype), [1])
    return ir.reduce("or", is_target, [1]) & finite & (better < k)


def _in_top_k_dims(predictions: Tensor, targets: Tensor, k: Tensor) -> Dims:
    shapes.with_rank(k.dims, 0, "k")
    rows = shapes.with_rank(predictions.dims, 2, "the predictions")[:1]
    return shapes.merge(rows, shapes.with_rank(targets.dims, 1, "the targets"))


IN_TOP_K = Op(
    "InTopKV2(predictions: float32, targets: T, k: T) -> precision: bool",
    kernel=_in_top_k_kernel,
    shape=_in_top_k_dims,
    gradient=no_gradient,
    lower=_lower_in_top_k,
    types=dtypes.INDICES,
)


def in_top_k(targets: Any, predictions: Any, k: Any, name: str | None = None) -> Tensor:
    """Whether each row's target class is among its `k` best. Ties count in its favour."""
    predictions = convert_to_tensor(predictions, dtype_hint=dtypes.float32)
    return IN_TOP_K(predictions, *convert_alike((convert_to_indices(targets), k)), name=name)


def lower_search(sequences: ir.Value, values: ir.Value, side: str) -> ir.Value:
    """A binary search, which settles one bit of the position at each step."""
    length = sequences.shape[1]
    starts = ir.iota(values.shape, 0, dtypes.int64) * length
    found = ir.full(values.shape, 0, dtypes.int64)
    for bit in reversed(range(length.bit_length())):
        tried = found + 2**bit
        item = ir.gather(ir.reshape(sequences, [-1]), starts + tried - 1)
        before = item < values if side == "left" else item <= values
        nan_after = ir.not_equal(values, values) & (ir.equal(item, item) | (side == "right"))
        found = ir.where((tried <= length) & (before | nan_after), tried, found)
    return found


def _bound(name: str, side: Any) -> Op:
    def kernel(sequences: np.ndarray, values: np.ndarray, out_type: DType) -> np.ndarray:
        result = np.empty(values.shape, out_type.numpy)
        for row, sequence, wanted in zip(result, _comparable(sequences), _comparable(values)):
            row[...] = sequence.searchsorted(wanted, side)
        return result

    def shape(sequences: Tensor, values: Tensor, out_type: DType) -> Dims:
        rows = shapes.with_rank(sequences.dims, 2, "the sorted sequences")[0]
        return shapes.merge((rows, None), shapes.with_rank(values.dims, 2, "the values"))

    return Op(
        name + "(sorted_inputs: T, values: T, *, out_type: type = int32) -> output: out_type",
        kernel=kernel,
        shape=shape,
        gradient=no_gradient,
        lower=lambda sequences, values, out_type: ir.cast(
            lower_search(sequences, values, side), out_type
        ),
        types={"T": dtypes.REALS, "out_type": dtypes.INDICES},
    )


_BOUNDS = {"left": _bound("LowerBound", "left"), "right": _bound("UpperBound", "right")}


def _as_rows(x: Tensor) -> Tensor:
    return shaping.reshape(x, [shaping.size_between(x, 0, -1), shaping.size_along(x, -1)])


def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in the sorted last axis. The leading axes are a batch."""
    if side not in _BOUNDS:
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    pair = convert_alike((sorted_sequence, values))
    if 0 in (pair[0].ndim, pair[1].ndim):
        raise errors.InvalidArgumentError.of("searchsorted: neither argument may be a scalar")
    rows = [_as_rows(each) for each in pair]
    found = _BOUNDS[side](*rows, out_type=dtypes.as_dtype(out_type))
    return shaping.reshape(found, shaping.shape_of(pair[1]), name)
