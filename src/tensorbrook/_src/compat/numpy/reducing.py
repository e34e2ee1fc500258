"""Sums, statistics and orders along an axis."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.compat.numpy import axes, making
from tensorbrook._src.compat.numpy.promotion import (
    along,
    asarray,
    axes_of,
    floating,
    known_rank,
    promoted,
    result_type,
)
from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    comparisons,
    layout,
    reductions,
    scans,
    selection,
    shaping,
    sorting,
    statistics,
)


def _summable(a: Any, dtype: Any) -> Tensor:
    """Booleans and small integers are added up in 64 bits."""
    a = asarray(a, dtype)
    if dtype is not None or a.dtype in dtypes.INEXACT:
        return a
    return casts.cast(a, dtypes.uint64 if a.dtype.is_unsigned else dtypes.int64)


def all_(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    return reductions.reduce_all(asarray(a, bool), axis, bool(keepdims))


def any_(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    return reductions.reduce_any(asarray(a, bool), axis, bool(keepdims))


def sum_(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    a = _summable(a, dtype)
    return (reductions.reduce_any if a.dtype.is_bool else reductions.reduce_sum)(
        a, axis, bool(keepdims)
    )


def prod(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    a = _summable(a, dtype)
    return (reductions.reduce_all if a.dtype.is_bool else reductions.reduce_prod)(
        a, axis, bool(keepdims)
    )


def amax(a: Any, axis: Any = None, out: None = None, keepdims: Any = None) -> Tensor:
    errors.reject("amax", out=out)
    a = asarray(a)
    return (reductions.reduce_any if a.dtype.is_bool else reductions.reduce_max)(
        a, axis, bool(keepdims)
    )


def amin(a: Any, axis: Any = None, out: None = None, keepdims: Any = None) -> Tensor:
    errors.reject("amin", out=out)
    a = asarray(a)
    return (reductions.reduce_all if a.dtype.is_bool else reductions.reduce_min)(
        a, axis, bool(keepdims)
    )


def max_(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    return amax(a, axis, keepdims=keepdims)


def min_(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    return amin(a, axis, keepdims=keepdims)


def ptp(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """The largest less the smallest."""
    return max_(a, axis, keepdims) - min_(a, axis, keepdims)


def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: Any = None
) -> Tensor:
    errors.reject("mean", out=out)
    return reductions.reduce_mean(
        floating(a) if dtype is None else asarray(a, dtype), axis, bool(keepdims)
    )


def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    ddof: int = 0,
    keepdims: Any = None,
) -> Tensor:
    """The variance, with `ddof` taken from the count that divides."""
    errors.reject("var", out=out)
    a = floating(a if dtype is None else asarray(a, result_type(a, dtype)))
    variance = statistics.reduce_variance(a, axis, bool(keepdims))
    if ddof:
        count = casts.cast(
            shaping.size(a) // arithmetic.maximum(shaping.size(variance), 1), variance.dtype
        )
        variance = variance * count / arithmetic.maximum(count - ddof, 0)
    return asarray(variance, dtype)


def std(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    return statistics.reduce_std(floating(a), axis, bool(keepdims))


def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False) -> Any:
    """The weighted mean, and with `returned` the sum of the weights too."""
    a, weights = map(floating, promoted(a, making.ones_like(a) if weights is None else weights))
    if weights.ndim == 1 and known_rank(a) > 1 and axis is not None:
        weights = weights[(..., *[None] * (a.ndim - 1 - axes_of(a, axis)[0]))]
    else:
        weights.shape.assert_is_compatible_with(a.shape)
    total = reductions.reduce_sum(layout.broadcast_to(weights, shaping.shape(a)), axis)
    result = reductions.reduce_sum(a * weights, axis) / total
    return (result, total) if returned else result


def _nan_as(value: int, a: Any) -> Tensor:
    a = asarray(a)
    return selection.where(a != a, asarray(value, a.dtype), a)


def nansum(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False) -> Tensor:
    return sum_(_nan_as(0, a), axis, dtype, keepdims)


def nanprod(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False) -> Tensor:
    return prod(_nan_as(1, a), axis, dtype, keepdims)


def nanmean(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    a = floating(asarray(a, dtype))
    return nansum(a, axis, None, keepdims) / sum_(a == a, axis, a.dtype, keepdims)


def count_nonzero(a: Any, axis: Any = None) -> Tensor:
    return statistics.count_nonzero(asarray(a), axis)


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Tensor:
    return sum_(axes.diagonal(a, offset, axis1, axis2), -1, dtype)


def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Tensor:
    return scans.cumsum(*along(_summable(a, dtype), axis))


def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Tensor:
    return scans.cumprod(*along(_summable(a, dtype), axis))


def diff(a: Any, n: int = 1, axis: int = -1) -> Tensor:
    """The differences between neighbours, taken `n` times."""
    if n < 0:
        raise ValueError(f"diff cannot be taken {n} times")
    a = axes.swapaxes(a, axis, -1)
    for _ in range(n):
        a = (comparisons.not_equal if a.dtype.is_bool else arithmetic.subtract)(
            a[..., 1:], a[..., :-1]
        )
    return axes.swapaxes(a, axis, -1)


def argmax(a: Any, axis: Any = None) -> Tensor:
    return reductions.argmax(*along(a, axis))


def argmin(a: Any, axis: Any = None) -> Tensor:
    return reductions.argmin(*along(a, axis))


def _check_sorting(function: str, kind: Any, order: Any) -> None:
    errors.reject(function, order=order)
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError(f"{function}: {kind!r} is not a kind of sort")


def sort(a: Any, axis: Any = -1, kind: str = "quicksort", order: None = None) -> Tensor:
    """Every `kind` is stable."""
    _check_sorting("sort", kind, order)
    return sorting.sort(*along(a, axis))


def argsort(a: Any, axis: Any = -1, kind: str = "quicksort", order: None = None) -> Tensor:
    """Every `kind` is stable."""
    _check_sorting("argsort", kind, order)
    return casts.cast(sorting.argsort(*along(a, axis)), dtypes.int64)
