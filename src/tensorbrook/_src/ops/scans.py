"""Running sums and products along an axis."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, comparisons, selection, transcendental
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.elementwise import in_float32

# Up to this length, a lowered scan passes over its input once for each doubling of the length.
_LONGEST_DOUBLED, _BLOCK = 32, 8


def _scanned_dims(x: Tensor, axis: Tensor, exclusive: bool, reverse: bool) -> Dims:
    shapes.with_rank(axis.dims, 0, "the axis")
    if x.dims is not None and static.value(axis) is not None:
        shapes.normalize_axis(static.value(axis), len(x.dims))
    return x.dims


def lowered_scan(
    combine: Rule,
    start: float,
    x: ir.Value,
    axis: int,
    exclusive: bool = False,
    reverse: bool = False,
) -> ir.Value:
    if not x.size:
        return x
    axis %= x.ndim
    direction = -1 if reverse else 1
    lines = ir.reshape(ir.widen(x), (math.prod(x.shape[:axis]), x.shape[axis], -1))
    lines = ir.slice_axis(lines, 1, None, None, direction)
    totals = _running(combine, start, _delayed(lines, 1, start) if exclusive else lines)
    return ir.cast(ir.reshape(ir.slice_axis(totals, 1, None, None, direction), x.shape), x.dtype)


def _delayed(lines: ir.Value, steps: int, start: float) -> ir.Value:
    return ir.pad(ir.slice_axis(lines, 1, 0, -steps), [(0, 0), (steps, 0), (0, 0)], start)


def _running(combine: Rule, start: float, lines: ir.Value) -> ir.Value:
    """Along the middle of three axes. A long one is scanned in blocks, and so are their totals."""
    before, length, after = lines.shape
    if length <= _LONGEST_DOUBLED:
        for doubling in range((length - 1).bit_length()):
            lines = combine(_delayed(lines, 2**doubling, start), lines)
        return lines
    lines = ir.pad(lines, [(0, 0), (0, -length % _BLOCK), (0, 0)], start)
    items = [ir.slice_axis(lines, 1, place, None, _BLOCK) for place in range(_BLOCK)]
    totals = list(itertools.accumulate(items, combine))
    carried = _delayed(_running(combine, start, totals[-1]), 1, start)
    whole = ir.concat([combine(carried, each) for each in totals], 2)
    return ir.slice_axis(ir.reshape(whole, (before, -1, after)), 1, 0, length)


def _scan(
    name: str, ufunc: np.ufunc, combine: Rule, start: float, types: frozenset[DType], gradient: Rule
) -> Op:
    """`combine` is `ufunc` on IR values. `gradient` takes (g, x, y, the axis, the attrs)."""

    def kernel(x: np.ndarray, axis: np.ndarray, exclusive: bool, reverse: bool) -> np.ndarray:
        result = np.empty(x.shape, x.dtype)
        step, along = -1 if reverse else 1, int(axis)
        source, target = (each.swapaxes(along, -1)[..., ::step] for each in (x, result))
        if exclusive:
            target[..., :1] = start
            source, target = source[..., :-1], target[..., 1:]
        ufunc.accumulate(source, -1, x.dtype, target)
        return result

    def lower(x: ir.Value, axis: ir.Value, exclusive: bool, reverse: bool) -> ir.Value:
        return lowered_scan(combine, start, x, axis.static(), exclusive, reverse)

    return Op(
        name + "(x: T, axis: Tidx, *, exclusive: bool = False, reverse: bool = False) -> out: T",
        kernel=in_float32(kernel),
        shape=_scanned_dims,
        gradient=lambda call, g: [
            gradient(g, call.inputs[0], call.outputs[0], call.inputs[1], **call.attrs),
            None,
        ],
        lower=lower,
        types=types,
    )


def _cumprod_gradient(
    g: Tensor, x: Tensor, y: Tensor, axis: Tensor, exclusive: bool, reverse: bool
) -> Tensor:
    """Sums the products that contain each element, and divides that element out.

    A zero cannot be divided out, so the products are taken again without it. From the third zero
    on, both the gradient and its own derivative vanish.
    """

    def weighted(products: Tensor) -> Tensor:
        return cumsum(g * casts.conj(products), axis, exclusive, not reverse)

    is_zero = comparisons.equal(x, 0.0)
    ordinal = cumsum(casts.cast(is_zero, dtypes.int32), axis, reverse=reverse)
    result = arithmetic.divide_no_nan(weighted(y), casts.conj(x))
    for count in (1, 2):
        left_out = is_zero & comparisons.equal(ordinal, count)
        others = cumprod(selection.where(left_out, 1.0, x), axis, exclusive, reverse)
        result = selection.where(left_out, weighted(others), result)
    return result


def _logsumexp_gradient(
    g: Tensor, x: Tensor, y: Tensor, axis: Tensor, exclusive: bool, reverse: bool
) -> Tensor:
    """The sum of g * exp(x - y), taken in logarithms for each sign of g, against overflow."""

    def positive_part(g: Tensor) -> Tensor:
        counts = (g > 0.0) & (y > -math.inf)
        logs = transcendental.log(selection.where(counts, g, 1.0)) - y
        logs = selection.where(counts, logs, -math.inf)
        return transcendental.exp(cumulative_logsumexp(logs, axis, exclusive, not reverse) + x)

    return positive_part(g) - positive_part(-g)


def _lower_logaddexp(a: ir.Value, b: ir.Value) -> ir.Value:
    gap = ir.where(ir.equal(a, b), 0, ir.apply("abs", a - b))
    return ir.maximum(a, b) + ir.apply("log1p", ir.exp(-gap))


CUMSUM = _scan(
    "Cumsum",
    np.add,
    lambda a, b: a + b,
    0,
    dtypes.NUMBERS,
    lambda g, x, y, axis, exclusive, reverse: cumsum(g, axis, exclusive, not reverse),
)
CUMPROD = _scan("Cumprod", np.multiply, lambda a, b: a * b, 1, dtypes.NUMBERS, _cumprod_gradient)
CUMULATIVE_LOGSUMEXP = _scan(
    "CumulativeLogsumexp",
    np.logaddexp,
    _lower_logaddexp,
    -math.inf,
    dtypes.FLOATS,
    _logsumexp_gradient,
)


def _run(op: Op, x: Any, axis: Any, exclusive: bool, reverse: bool, name: str | None) -> Tensor:
    inputs = convert_to_tensor(x), convert_to_indices(axis)
    return op(*inputs, exclusive=bool(exclusive), reverse=bool(reverse), name=name)


@overridable
def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running sums. With `exclusive`, each leaves out its own element."""
    return _run(CUMSUM, x, axis, exclusive, reverse, name)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running products. With `exclusive`, each leaves out its own element."""
    return _run(CUMPROD, x, axis, exclusive, reverse, name)


def cumulative_logsumexp(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """log(cumsum(exp(x))), without overflow."""
    return _run(CUMULATIVE_LOGSUMEXP, x, axis, exclusive, reverse, name)
