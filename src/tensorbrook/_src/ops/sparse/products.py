"""Sums of chosen rows of a dense tensor: by segment, or weighted by a sparse matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, mode, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    addressing,
    arithmetic,
    casts,
    gathering,
    layout,
    reductions,
    segments,
    shaping,
)
from tensorbrook._src.ops.elementwise import in_float32
from tensorbrook._src.ops.sparse.tensor import SparseTensor, counts_up, require_sparse


def _summed(terms: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The sums of the terms of each row, given rows that are known to be in range."""
    totals = np.zeros((count, *terms.shape[1:]), terms.dtype)
    if terms.size:
        addressing.combine_at(np.add, totals.reshape(count, -1), rows, terms)
    return totals


def _lower_summed(terms: ir.Value, rows: ir.Value, count: int) -> ir.Value:
    ir.check_range(rows, count)
    return ir.scatter(ir.full((count, *terms.shape[1:]), 0, terms.dtype), rows, terms, "add")


def _lower_taken(table: ir.Value, indices: ir.Value) -> ir.Value:
    ir.check_range(indices, table.shape[0])
    return ir.widen(ir.gather(table, indices))


def _second_first(x: Tensor) -> Tensor:
    return layout.transpose(x, [1, 0, *range(2, x.ndim)])


def _product_dims(
    indices: Tensor, values: Tensor, shape: Tensor, b: Tensor, adjoint_a: bool, adjoint_b: bool
) -> Dims:
    (count,) = shapes.with_rank(values.dims, 1, "the values")
    shapes.with_rank(shape.dims, 1, "the dense shape")
    left = shapes.with_rank(static.dims(shape), 2, "the sparse operand")
    right = shapes.with_rank(b.dims, 2, "the dense operand")
    shapes.merge(indices.dims, (count, 2))
    if not shapes.compatible((left[not adjoint_a],), (right[adjoint_b],)):
        raise ValueError(
            f"the inner sizes must be equal, but are {left[not adjoint_a]} and {right[adjoint_b]}"
        )
    return left[adjoint_a], right[not adjoint_b]


@in_float32
def _product_kernel(
    values: np.ndarray, b: np.ndarray, rows: np.ndarray, columns: np.ndarray, count: int
) -> np.ndarray:
    addressing.check_indices(rows, count, "row indices")
    addressing.check_indices(columns, len(b), "column indices")
    terms = b.take(columns, 0)
    terms *= values[:, None]
    return _summed(terms, rows, count)


def _product(
    indices: Any, values: Any, shape: Any, b: Any, adjoint_a: bool, adjoint_b: bool
) -> Any:
    if not (shape.shape == (b.ndim,) == (2,) and indices.shape == (*values.shape, 2)):
        raise ValueError("both operands must be matrices")
    rows, columns = indices.T[::-1] if adjoint_a else indices.T
    count, depth = shape.tolist()[:: -1 if adjoint_a else 1]
    values, b = values.conj() if adjoint_a else values, b.T.conj() if adjoint_b else b
    if depth != len(b) or values.ndim != 1:
        raise ValueError("the shapes of the operands do not fit together")
    return _product_kernel(values, b, rows, columns, count)


def _lower_product(
    indices: Any, values: Any, shape: Any, b: Any, adjoint_a: bool, adjoint_b: bool
) -> ir.Value:
    sizes, b = shape.static(), ir.transpose(b, [1, 0]) if adjoint_b else b
    if sizes[not adjoint_a] != b.shape[0]:
        raise ValueError("the inner sizes differ")
    rows, columns = (
        ir.reshape(ir.slice_axis(indices, 1, axis, axis + 1), values.shape)
        for axis in ((1, 0) if adjoint_a else (0, 1))
    )
    terms = _lower_taken(b, columns) * ir.reshape(ir.widen(values), (*values.shape, 1))
    return ir.cast(_lower_summed(terms, rows, sizes[adjoint_a]), b.dtype)


def _product_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    indices, values, shape, b = call.inputs
    adjoint_a, adjoint_b = call.attrs["adjoint_a"], call.attrs["adjoint_b"]
    for_values = for_b = None
    if call.needed[1]:
        right = layout.transpose(b) if adjoint_b else casts.conj(b)
        terms = gathering.gather(g, indices[:, int(adjoint_a)]) * gathering.gather(
            right, indices[:, int(not adjoint_a)]
        )
        for_values = reductions.reduce_sum(terms, 1)
        for_values = casts.conj(for_values) if adjoint_a else for_values
    if call.needed[3]:
        for_b = SPARSE_DENSE_MATMUL(indices, values, shape, g, adjoint_a=not adjoint_a)
        for_b = layout.transpose(for_b, conjugate=True) if adjoint_b else for_b
    return [None, for_values, None, for_b]


def _batch_product(call: Any) -> Tensor:
    """The examples' dense operands stand side by side."""
    b = shaping.ensure_shape(call.stacked(3), [None] * 3)
    b = layout.transpose(b, [2, 0, 1], True) if call.attrs["adjoint_b"] else _second_first(b)
    depth, count, width = (shaping.shape(b)[axis] for axis in range(3))
    wide = shaping.reshape(b, [depth, count * width])
    product = call(*map(call.shared, range(3)), wide, adjoint_b=False)
    return _second_first(shaping.reshape(product, [shaping.shape(product)[0], count, width]))


SPARSE_DENSE_MATMUL = Op(
    "SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: int64, b: T, *, "
    "adjoint_a: bool = False, adjoint_b: bool = False) -> product: T",
    kernel=_product,
    shape=_product_dims,
    gradient=_product_gradient,
    lower=_lower_product,
    batch=_batch_product,
    self_checking=True,
    types={"T": dtypes.NUMBERS, "Tindices": dtypes.INDICES},
)


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of two matrices, of which either one is sparse."""
    if isinstance(b, SparseTensor) and not isinstance(sp_a, SparseTensor):
        product = sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a)
        return layout.transpose(product, conjugate=True)
    a = require_sparse(sp_a)
    inputs = a.indices, a.values, a.sizes(), convert_to_tensor(b, None, a.dtype)
    return SPARSE_DENSE_MATMUL(
        *inputs, adjoint_a=bool(adjoint_a), adjoint_b=bool(adjoint_b), name=name
    )


def _segment_dims(data: Tensor, indices: Tensor, ids: Tensor, *count: Tensor, **_: Any) -> Dims:
    dims = shapes.with_rank_at_least(data.dims, 1, "the data")
    shapes.merge(shapes.with_rank(indices.dims, 1, "indices"), ids.dims)
    for each in count:
        shapes.with_rank(each.dims, 0, "num_segments")
    rows = static.dims(count[0]) if count else None
    return dims and (rows or (None,)) + dims[1:]


def _batch_segments(call: Any) -> Tensor:
    call.rank(0)  # It must be known.
    return _second_first(call(_second_first(call.stacked(0)), *call.shared_from(1)))


def _segment_function(kind: str, doc: str) -> Rule:
    """`kind` is "Sum", "Mean" or "SqrtN"."""

    def kernel(data: Any, indices: Any, ids: Any, *count: Any, sparse_gradient: bool) -> Any:
        if indices.ndim != 1 or indices.shape != ids.shape or (count and count[0].ndim):
            raise ValueError("the shapes of the inputs do not fit together")
        addressing.check_indices(indices, len(data))
        if (not count or count[0] == len(ids)) and counts_up(ids):
            return data.take(indices, 0)
        sizes = segments.sorted_sizes(ids)
        if count and len(sizes) > count[0]:
            raise ValueError(f"segment id {ids[-1]} is out of the range [0, {count[0]})")
        totals = _summed(data.take(indices, 0), ids, int(count[0]) if count else len(sizes))
        if kind != "Sum":
            divisors = np.maximum(sizes, 1).astype(totals.dtype)
            totals[: len(sizes)].T[...] /= divisors if kind == "Mean" else np.sqrt(divisors)
        return totals

    def lower(data: Any, indices: Any, ids: Any, count: Any, sparse_gradient: bool) -> ir.Value:
        if ids.size > 1:
            ir.check(ir.slice_axis(ids, 0, 1, None) >= ir.slice_axis(ids, 0, None, -1))
        totals = _lower_summed(_lower_taken(data, indices), ids, count.static())
        if kind != "Sum":
            ones = ir.full(ids.shape + (1,) * (data.ndim - 1), 1, dtypes.int32)
            sizes = ir.cast(ir.maximum(_lower_summed(ones, ids, count.static()), 1), totals.dtype)
            totals /= sizes if kind == "Mean" else ir.sqrt(sizes)
        return ir.cast(totals, data.dtype)

    def gradient(call: Call, g: Tensor) -> list[Any]:
        data, indices, ids, *count = call.inputs
        if kind != "Sum":
            sizes = segments.divisors(casts.widen(g), ids, shaping.shape_of(g)[0])
            sizes = sizes if kind == "Mean" else arithmetic.sqrt(sizes)
            g = casts.cast(casts.widen(g) / sizes, g.dtype)
        rows, shape = gathering.gather(g, ids), shaping.shape(data)
        if call.attrs["sparse_gradient"]:
            return [IndexedSlices(rows, indices, shape), None, None, *[None] * len(count)]
        dense = segments.unsorted_segment_sum(rows, indices, shape[0])
        return [dense, None, None, *[None] * len(count)]

    def define(suffix: str, extra_input: str, lower: Rule | None) -> Op:
        return Op(
            f"SparseSegment{kind}{suffix}(data: T, indices: Tidx, segment_ids: Tsegmentids, "
            f"{extra_input}*, sparse_gradient: bool = False) -> output: T",
            kernel=in_float32(kernel),
            shape=_segment_dims,
            gradient=gradient,
            lower=lower,
            batch=_batch_segments,
            self_checking=True,
            types={
                "T": dtypes.NUMBERS if kind == "Sum" else dtypes.INEXACT,
                **dict.fromkeys(["Tidx", "Tsegmentids"], dtypes.INDICES),
            },
        )

    uncounted = define("", "", None)
    counted = define("WithNumSegments", "num_segments: Tnumsegments, ", lower)

    def function(
        data: Any,
        indices: Any,
        segment_ids: Any,
        num_segments: Any = None,
        name: str | None = None,
        sparse_gradient: bool = False,
    ) -> Tensor:
        ids = convert_to_indices(segment_ids)
        inputs = convert_to_tensor(data), convert_to_indices(indices), ids
        attrs: dict[str, Any] = {"sparse_gradient": bool(sparse_gradient), "name": name}
        if num_segments is None:
            if mode.executing_eagerly():
                return uncounted(*inputs, **attrs)
            num_segments = arithmetic.maximum(reductions.reduce_max(ids), -1) + 1  # It compiles.
        return counted(*inputs, convert_to_indices(num_segments), **attrs)

    function.__doc__ = doc
    function.__name__ = function.__qualname__ = f"segment_{kind.lower().replace('tn', 't_n')}"
    return function


segment_sum = _segment_function("Sum", "For each segment, the sum of its rows `data[indices]`.")
segment_mean = _segment_function("Mean", "For each segment, the mean of its rows `data[indices]`.")
segment_sqrt_n = _segment_function("SqrtN", "`segment_sum` over the root of each segment's size.")
