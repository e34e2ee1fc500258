"""Counting the values of ragged and sparse tensors, and counting into sparse ones."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, asserts, casts, creation, joining, reductions, segments
from tensorbrook._src.ops.composites import overrides
from tensorbrook._src.ops.sparse import arrays
from tensorbrook._src.ops.sparse.tensor import SparseTensor


def _entries(x: Any) -> SparseTensor:
    return x.to_sparse() if hasattr(x, "to_sparse") else arrays.all_entries(x)


def _counts(
    values: Any, weights: Any, axis: Any, least: Any, most: Any, binary: bool, dtype: Any
) -> SparseTensor:
    if weights is not None and binary:
        raise ValueError("weights cannot be combined with binary_output")
    if axis not in (None, 0, -1):
        raise ValueError(f"axis must be None, 0 or -1, not {axis}")
    x = _entries(values)
    ids, leading = casts.cast(x.values, dtypes.int64), slice(-1 if axis == -1 else 0)
    asserts.require(ids >= 0, ["cannot count negative values:", ids])
    if weights is None:
        amounts = creation.ones_like(ids, dtype or x.dtype)
    else:
        amounts = arrays.map_values(lambda _, weight: weight, x, _entries(weights)).values
    size = arithmetic.maximum(reductions.reduce_max(ids), -1) + 1
    size = size if least is None else arithmetic.maximum(size, casts.cast(least, size.dtype))
    size = size if most is None else arithmetic.minimum(size, casts.cast(most, size.dtype))
    shape = joining.concat([x.sizes()[leading], [size]], 0)
    points = joining.concat([x.indices[:, leading], ids[:, None]], 1)
    entries = arrays.retain(SparseTensor(points, amounts, shape), ids < size)
    indices, groups, count = arrays.grouped(entries.indices, shape)
    totals = segments.unsorted_segment_sum(entries.values, groups, count)
    return SparseTensor(indices, creation.ones_like(totals) if binary else totals, shape)


def bincount(
    values: Any,
    weights: Any = None,
    axis: Any = 0,
    minlength: Any = None,
    maxlength: Any = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """How often each of 0, 1, 2, ... occurs, or its total weight. With `axis=-1`, in each row."""
    return _counts(values, weights, axis, minlength, maxlength, binary_output, None)


@overrides(SparseTensor, "bincount")
def dense_bincount(
    function: Rule,
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    counts = _counts(arr, weights, axis, minlength, maxlength, binary_output, dtype)
    return arrays.to_dense(counts, name=name)
