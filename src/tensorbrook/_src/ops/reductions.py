"""Reductions over axes."""

from __future__ import annotations

import functools
import math
from typing import Any, Protocol

import numpy as np

from tensorbrook._src.core import dtypes, ir, mode, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, Rule, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import EagerTensor, Tensor, wrap
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    comparisons,
    creation,
    layout,
    scans,
    selection,
    shaping,
    sorting,
)
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.elementwise import in_float32
from tensorbrook._src.ops.folding import fold


class Reduction(Protocol):
    op: Op

    def __call__(
        self, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor: ...


def _axes_of(x: Tensor, axis: Any) -> Tensor:
    """An `axis` argument as a tensor. None stands for all the axes of `x`."""
    if axis is not None:
        return convert_to_indices(axis)
    rank = x.ndim
    return creation.range_(shaping.rank(x)) if rank is None else convert_to_indices([*range(rank)])


def _reduced_dims(x: Tensor, axes: Tensor, keep_dims: bool) -> Dims:
    dims, listed = x.dims, static.ints(axes)
    if dims is None or listed is None or None in listed:
        return (None,) * len(dims) if dims is not None and keep_dims else None
    reduced = {shapes.normalize_axis(axis, len(dims)) for axis in listed}
    if len(reduced) < len(listed):
        raise ValueError(f"the axes {list(listed)} name one axis twice")
    if keep_dims:
        return tuple(1 if axis in reduced else size for axis, size in enumerate(dims))
    return tuple(size for axis, size in enumerate(dims) if axis not in reduced)


def _reduction(
    name: str, doc: str, kernel: Rule, lower: Rule, types: frozenset[DType], gradient: Rule | None
) -> Reduction:
    """`kernel` and `lower` take (x, a tuple of axes, keepdims).

    `gradient` takes (g, x, the axes, the call), where g already broadcasts against x.
    """

    def checked_kernel(x: np.ndarray, axes: np.ndarray, keep_dims: bool) -> Any:
        return kernel(x, tuple(axes.ravel().tolist()), keep_dims)

    def backward(call: Call, g: Tensor) -> list[Tensor | None]:
        assert gradient
        return [gradient(_with_kept_axes(call, g), *call.inputs, call), None]

    dtype, hint = ("bool", dtypes.bool_) if types is dtypes.BOOL else ("T", None)
    op = Op(
        f"{name}(input: {dtype}, reduction_indices: Tidx, *, keep_dims: bool = False) "
        f"-> output: {dtype}",
        kernel=checked_kernel,
        shape=_reduced_dims,
        gradient=backward if gradient else no_gradient,
        lower=lambda x, axes, keep_dims: lower(x, np.ravel(axes.static()).tolist(), keep_dims),
        types=types,
        self_checking=True,
    )

    def function(
        input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Tensor:
        x = convert_to_tensor(input_tensor, None, hint)
        if (
            type(x) is EagerTensor
            and mode.current() is mode.EAGER
            and x.dtype in types
            and (axis is None or (type(axis) is int and -x.storage.ndim <= axis < x.storage.ndim))
        ):
            return wrap(mode.kernel_context().run(kernel, x.storage, axis, bool(keepdims)))
        return op(x, _axes_of(x, axis), keep_dims=bool(keepdims), name=name)

    published: Any = overridable(function)
    published.op, published.__doc__ = op, doc
    published.__name__ = published.__qualname__ = f"reduce_{name.lower()}"
    return published


def _is_reduced(x: Tensor, axes: Tensor) -> Tensor:
    """For each axis of `x`, whether it is among `axes`."""
    rank = casts.cast(shaping.rank(x), axes.dtype)
    listed = shaping.reshape(axes, [-1, 1]) % rank
    return reduce_any(comparisons.equal(listed, creation.range_(rank)), 0)


def _with_kept_axes(call: Call, result: Tensor) -> Tensor:
    """A tensor shaped as the call's output, made to broadcast against its input."""
    x, axes = call.inputs
    if call.attrs["keep_dims"] or result.dims == ():
        return result
    kept = _reduced_dims(x, axes, True)
    if shapes.is_known(kept):
        return shaping.reshape(result, kept)
    listed = static.ints(axes)
    if x.ndim is None or listed is None or None in listed:
        return shaping.reshape(result, selection.where(_is_reduced(x, axes), 1, shaping.shape(x)))
    return functools.reduce(shaping.expand_dims, sorted(axis % x.ndim for axis in listed), result)


def _folding(ufunc: np.ufunc) -> Rule:
    return functools.partial(fold, ufunc)


def _extreme(ufunc: np.ufunc) -> Rule:
    def kernel(x: np.ndarray, axes: Any, keepdims: bool) -> Any:
        if x.size:
            return fold(ufunc, x, axes, keepdims)
        identity = ir.identity_of(ufunc.__name__, dtypes.OF_STORAGE[x.dtype])
        return ufunc.reduce(x, axes, keepdims=keepdims, initial=identity)

    return kernel


def _mean_kernel(x: np.ndarray, axes: Any, keepdims: Any) -> Any:
    dtype = x.dtype
    if dtype.kind in "iu":
        total = np.add.reduce(x, axes, dtype.kind + "8", keepdims=keepdims)
        count = max(x.size // max(total.size, 1), 1)
        return ((total - np.fmod(total, count)) // count).astype(dtype)
    total = fold(np.add, x, axes, keepdims)
    return total / (x.size // (total.size or 1))


def _lower_mean(x: ir.Value, axes: list[int], keepdims: bool) -> ir.Value:
    count = math.prod(x.shape[axis] for axis in axes)
    wide = {"int": dtypes.int64, "uint": dtypes.uint64}.get(x.dtype.kind)
    total = ir.reduce("add", ir.cast(x, wide) if wide else ir.widen(x), axes, keepdims)
    return ir.cast(total / count, x.dtype)


def _sum_gradient(g: Tensor, x: Tensor, axes: Tensor, call: Call) -> Tensor:
    return (
        g
        if g.dims == x.dims and shapes.is_known(x.dims)
        else layout.broadcast_to(g, shaping.shape_of(x))
    )


def _mean_gradient(g: Tensor, x: Tensor, axes: Tensor, call: Call) -> Tensor:
    wide = casts.widen(g)
    listed, dims = static.ints(axes), x.dims
    count: Any = None
    if dims is not None and listed is not None and None not in listed:
        count = shapes.element_count(tuple(dims[axis] for axis in listed))
    if count is None:
        sizes = [shaping.size(each, out_type=dtypes.int64) for each in (x, call.outputs[0])]
        count = casts.cast(sizes[0] / sizes[1], wide.dtype)
    else:
        count = float(count)
    return _sum_gradient(casts.cast(wide / count, g.dtype), x, axes, call)


def _extreme_gradient(g: Tensor, x: Tensor, axes: Tensor, call: Call) -> Tensor:
    """Elements that tie share the gradient equally."""
    wide = casts.widen(g)
    chosen = casts.cast(comparisons.equal(x, _with_kept_axes(call, call.outputs[0])), wide.dtype)
    return casts.cast(chosen * (wide / reduce_sum(chosen, axes, keepdims=True)), g.dtype)


def _prod_gradient(g: Tensor, x: Tensor, axes: Tensor, call: Call) -> Tensor:
    """The product of the elements before, times that of those after: zeros need no division."""
    reduced = _is_reduced(x, axes)
    order = sorting.argsort(casts.cast(reduced, dtypes.int32))
    moved = layout.transpose(x, order)
    length = reduce_prod(selection.where(reduced, shaping.shape_of(x), 1))
    rows = shaping.reshape(moved, [shaping.size(call.outputs[0]), length])
    others = scans.cumprod(rows, 1, True) * scans.cumprod(rows, 1, True, reverse=True)
    others = shaping.reshape(others, shaping.shape_of(moved))
    return g * casts.conj(layout.transpose(others, layout.invert_permutation(order)))


def _norm_kernel(x: np.ndarray, axes: Any, keepdims: bool) -> Any:
    wide = x.astype(np.float64) if x.dtype.kind in "iu" else x
    return np.sqrt(fold(np.add, wide * wide.conj(), axes, keepdims)).astype(x.dtype)


def _lower_norm(x: ir.Value, axes: list[int], keepdims: bool) -> ir.Value:
    wide = ir.widen(x) if x.dtype.is_floating else ir.cast(x, dtypes.float64)
    return ir.cast(ir.sqrt(ir.reduce("add", wide * wide, axes, keepdims)), x.dtype)


def _norm_gradient(g: Tensor, x: Tensor, axes: Tensor, call: Call) -> Tensor:
    """At the origin, zero is the smallest subgradient."""
    direction = arithmetic.divide_no_nan(x, _with_kept_axes(call, call.outputs[0]))
    return casts.cast(casts.real(g), x.dtype) * direction


def _combining(combiner: str) -> Rule:
    return functools.partial(ir.reduce, combiner)


reduce_sum = _reduction(
    "Sum",
    "The sum over `axis`, or over every axis.",
    in_float32(_folding(np.add)),
    _combining("add"),
    dtypes.NUMBERS,
    _sum_gradient,
)
reduce_mean = _reduction(
    "Mean",
    "The mean over `axis`, or over every axis. That of integers is rounded towards zero.",
    in_float32(_mean_kernel),
    _lower_mean,
    dtypes.NUMBERS,
    _mean_gradient,
)
reduce_prod = _reduction(
    "Prod",
    "The product over `axis`, or over every axis.",
    in_float32(_folding(np.multiply)),
    _combining("multiply"),
    dtypes.NUMBERS,
    _prod_gradient,
)
reduce_euclidean_norm = _reduction(
    "EuclideanNorm",
    "The square root of the sum of squared magnitudes, over `axis` or over every axis.",
    in_float32(_norm_kernel),
    _lower_norm,
    dtypes.NUMBERS,
    _norm_gradient,
)
reduce_max = _reduction(
    "Max",
    "The largest element over `axis`, or over every axis.",
    _extreme(np.maximum),
    _combining("maximum"),
    dtypes.REALS,
    _extreme_gradient,
)
reduce_min = _reduction(
    "Min",
    "The smallest element over `axis`, or over every axis.",
    _extreme(np.minimum),
    _combining("minimum"),
    dtypes.REALS,
    _extreme_gradient,
)
reduce_all = _reduction(
    "All",
    "Whether all elements are true, over `axis` or over every axis.",
    _folding(np.logical_and),
    _combining("and"),
    dtypes.BOOL,
    None,
)
reduce_any = _reduction(
    "Any",
    "Whether any element is true, over `axis` or over every axis.",
    _folding(np.logical_or),
    _combining("or"),
    dtypes.BOOL,
    None,
)


def _position_dims(x: Tensor, axis: Tensor, output_type: DType) -> Dims:
    shapes.with_rank(axis.dims, 0, "the axis")
    shapes.with_rank_at_least(x.dims, 1)
    if x.dims is not None and static.value(axis) is None:
        return (None,) * (len(x.dims) - 1)
    return _reduced_dims(x, axis, False)


def _position(name: str, find: Rule, combiner: str) -> Op:
    def kernel(x: np.ndarray, axis: np.ndarray, output_type: DType) -> Any:
        if axis.ndim or not x.ndim:
            raise ValueError("the input must have an axis, and the axis must be a scalar")
        return find(x, axis.item()).astype(output_type.numpy, copy=False)

    def lower(x: ir.Value, axis: ir.Value, output_type: DType) -> ir.Value:
        if not x.shape[axis.static()]:
            raise ir.Unsupported("the axis is empty")
        x = ir.cast(x, dtypes.uint8) if x.dtype.is_bool else x
        return ir.cast(ir.arg_reduce(combiner, x, axis.static()), output_type)

    return Op(
        name + "(input: T, dimension: Tidx, *, output_type: type = int64) -> output: output_type",
        kernel=kernel,
        shape=_position_dims,
        gradient=no_gradient,
        lower=lower,
        types={
            "T": dtypes.REALS | dtypes.BOOL,
            "Tidx": dtypes.INDICES | {dtypes.int16},
            "output_type": dtypes.INDICES | {dtypes.int16, dtypes.uint16},
        },
        self_checking=True,
    )


ARG_MAX = _position("ArgMax", np.ndarray.argmax, "maximum")
ARG_MIN = _position("ArgMin", np.ndarray.argmin, "minimum")


def argmax(
    input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The position of the first largest element along `axis`, which is 0 by default."""
    x = convert_to_tensor(input)
    axis = _axes_of(x, 0 if axis is None else axis)
    return ARG_MAX(x, axis, output_type=dtypes.as_dtype(output_type), name=name)


def argmin(
    input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The position of the first smallest element along `axis`, which is 0 by default."""
    x = convert_to_tensor(input)
    axis = _axes_of(x, 0 if axis is None else axis)
    return ARG_MIN(x, axis, output_type=dtypes.as_dtype(output_type), name=name)
