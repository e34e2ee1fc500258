"""Summaries of a tensor that are built on the plain reductions."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    comparisons,
    reductions,
    selection,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.composites import overridable


def _variance(x: Tensor, axis: Any, keepdims: bool, name: str | None = None) -> Tensor:
    if x.dtype.is_integer:
        raise TypeError(f"the variance needs floats or complex numbers, not {x.dtype.name}")
    x = casts.widen(x)
    squares = arithmetic.squared_difference(x, reductions.reduce_mean(x, axis, True))
    return reductions.reduce_mean(casts.real(squares), axis, keepdims, name)


@overridable
def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean."""
    x = convert_to_tensor(input_tensor)
    return casts.cast(_variance(x, axis, keepdims, name), x.dtype.real_dtype)


@overridable
def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `reduce_variance`."""
    x = convert_to_tensor(input_tensor)
    return casts.cast(arithmetic.sqrt(_variance(x, axis, keepdims), name), x.dtype.real_dtype)


def reduce_logsumexp(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """log(sum(exp(x))), without overflow."""
    x = convert_to_tensor(input_tensor)
    wide = casts.widen(x)
    peak = reductions.reduce_max(shaping.stop_gradient(wide), axis, True)
    peak = selection.where(comparisons.is_finite(peak), peak, 0.0)
    total = reductions.reduce_sum(transcendental.exp(wide - peak), axis, keepdims)
    peak = peak if keepdims else reductions.reduce_sum(peak, axis)
    return casts.cast(arithmetic.add(transcendental.log(total), peak, name), x.dtype)


def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many elements are not zero, false or the empty string."""
    x = convert_to_tensor(input)
    if not x.dtype.is_bool:
        x = comparisons.not_equal(x, b"" if x.dtype is dtypes.string else 0)
    count = reductions.reduce_sum(casts.cast(x, dtypes.int64), axis, bool(keepdims), name)
    return casts.cast(count, dtype)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of elements that are zero, as a float32."""
    x = convert_to_tensor(value)
    size = shaping.size(x, out_type=dtypes.int64)
    return casts.cast((size - count_nonzero(x)) / size, dtypes.float32, name)


def is_non_decreasing(x: Any, name: str | None = None) -> Tensor:
    """Whether no element, in row-major order, is less than the one before it."""
    flat = shaping.reshape(x, [-1])
    return reductions.reduce_all(flat[:-1] <= flat[1:], name=name)


def is_strictly_increasing(x: Any, name: str | None = None) -> Tensor:
    """Whether each element, in row-major order, is greater than the one before it."""
    flat = shaping.reshape(x, [-1])
    return reductions.reduce_all(flat[:-1] < flat[1:], name=name)
