"""Lowerings for small matrices, for which leaving native code costs more than the arithmetic.

They work on stacks of shape [batch, rows, columns, batch], one of whose batches is 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tensorbrook._src.core import dtypes, ir

_LARGEST, _MOST_STEPS = 32, 1 << 18
_ROWS, _COLUMNS = 1, 2


def _stacked(x: ir.Value, width: int) -> ir.Value:
    """With more matrices than the widest has columns, the batch fills vectors better than a row."""
    if x.shape[-2] > _LARGEST:
        raise ir.Unsupported(f"the matrix has more than {_LARGEST} rows")
    count = math.prod(x.shape[:-2])
    stack = ir.reshape(ir.widen(x), (count, *x.shape[-2:], 1))
    return ir.transpose(stack, (3, 1, 2, 0)) if count > width else stack


def _unstacked(stack: ir.Value, shape: Sequence[int], dtype: dtypes.DType) -> ir.Value:
    return ir.cast(ir.reshape(ir.transpose(stack, (0, 3, 1, 2)), shape), dtype)


def _sweep(size: int, start: list[ir.Value], step: Callable[..., list[ir.Value]]) -> list[ir.Value]:
    """Replace the stacks by `step(j, *stacks)` for each row `j`."""
    return ir.repeat(size, start, step) if start[0].size else start


def _line(x: ir.Value, j: ir.Value, axis: int) -> ir.Value:
    return ir.gather(x, ir.reshape(j, [1]), axis)


def _places(x: ir.Value, axis: int) -> ir.Value:
    shape = [size if each == axis else 1 for each, size in enumerate(x.shape)]
    return ir.iota(shape, axis, dtypes.int32)


def _transposed_if(adjoint: bool, a: ir.Value) -> ir.Value:
    return ir.move_axis(a, -1, -2) if adjoint else a


def lower_cholesky(a: ir.Value) -> ir.Value:
    size = a.shape[-1]
    stack = _stacked(a, size)
    rows, columns = _places(stack, _ROWS), _places(stack, _COLUMNS)

    def eliminate(j: ir.Value, x: ir.Value) -> list[ir.Value]:
        column = _line(x, j, _COLUMNS)
        column /= ir.sqrt(_line(column, j, _ROWS))
        rest = ir.where(columns > j, x - column * ir.move_axis(column, _ROWS, _COLUMNS), x)
        return [ir.where(ir.equal(columns, j), column, rest)]

    (factor,) = _sweep(size, [stack], eliminate)
    fine = ir.not_equal(rows, columns) | (factor > 0)
    factor = ir.where(ir.reduce("and", fine, [_ROWS, _COLUMNS], True), factor, np.nan)
    return _unstacked(ir.where(rows >= columns, factor, 0), a.shape, a.dtype)


def lower_triangular_solve(a: ir.Value, b: ir.Value, lower: bool, adjoint: bool) -> ir.Value:
    size, downwards = a.shape[-1], lower != adjoint
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (ir.broadcast(x, batch + x.shape[-2:]) for x in (_transposed_if(adjoint, a), b))
    triangle, start = (_stacked(x, max(size, b.shape[-1])) for x in (a, b))
    rows = _places(start, _ROWS)

    def substitute(done: ir.Value, x: ir.Value) -> list[ir.Value]:
        j = done if downwards else size - 1 - done
        column = _line(triangle, j, _COLUMNS)
        solved = _line(x, j, _ROWS) / _line(column, j, _ROWS)
        rest = ir.where(rows > j if downwards else rows < j, x - column * solved, x)
        return [ir.where(ir.equal(rows, j), solved, rest)]

    return _unstacked(_sweep(size, [start], substitute)[0], b.shape, b.dtype)


def _gauss_jordan(augmented: ir.Value) -> list[ir.Value]:
    """The stack with its leading square made the identity, and the determinant's factors.

    It pivots by rows, and works in float64, as the kernels do.
    """
    size = augmented.shape[-2]
    if size > _LARGEST // 2 and size * augmented.size > _MOST_STEPS:
        raise ir.Unsupported("LAPACK is quicker for so many matrices of this size")
    stack = ir.cast(_stacked(augmented, augmented.shape[-1]), dtypes.float64)
    rows = _places(stack, _ROWS)

    def eliminate(j: ir.Value, x: ir.Value, factors: ir.Value) -> list[ir.Value]:
        own, column = _line(x, j, _ROWS), _line(x, j, _COLUMNS)
        best = ir.arg_reduce("maximum", ir.where(rows >= j, ir.apply("abs", column), -1), _ROWS)
        best = ir.reshape(best, (x.shape[0], 1, 1, x.shape[3]))
        is_best, is_own = ir.equal(rows, best), ir.equal(rows, j)
        row = ir.reduce("add", ir.where(is_best, x, 0), [_ROWS], True)
        pivot = _line(row, j, _COLUMNS)
        divisor = ir.where(ir.equal(pivot, 0), 1, pivot)
        multiples = ir.where(is_best, _line(own, j, _COLUMNS), column) / divisor
        x = ir.where(is_own, row / divisor, ir.where(is_best, own, x) - multiples * row)
        return [x, ir.where(is_own, ir.where(ir.equal(best, j), pivot, -pivot), factors)]

    ones = ir.full((stack.shape[0], size, 1, stack.shape[3]), 1, dtypes.float64)
    return _sweep(size, [stack, ones], eliminate)


def lower_solve(a: ir.Value, b: ir.Value, adjoint: bool) -> ir.Value:
    stack, factors = _gauss_jordan(ir.concat([_transposed_if(adjoint, a), b], -1))
    ir.check(ir.apply("abs", factors) > 0)
    return _unstacked(ir.slice_axis(stack, _COLUMNS, a.shape[-1], None), b.shape, b.dtype)


def lower_inverse(a: ir.Value, adjoint: bool) -> ir.Value:
    rows, columns = (ir.iota(a.shape, axis, dtypes.int32) for axis in (-2, -1))
    return lower_solve(a, ir.cast(ir.equal(rows, columns), a.dtype), adjoint)


def _combined(combiner: str, factors: ir.Value, a: ir.Value) -> ir.Value:
    return _unstacked(ir.reduce(combiner, factors, [_ROWS], True), a.shape[:-2], a.dtype)


def lower_determinant(a: ir.Value) -> ir.Value:
    # Adding zero drops the sign that swapping rows may have given a zero.
    return _combined("multiply", _gauss_jordan(a)[1], a) + 0


def lower_log_determinant(a: ir.Value) -> list[ir.Value]:
    factors = _gauss_jordan(a)[1]
    signs = ir.where(factors < 0, -1, ir.where(factors > 0, 1, factors))
    logs = ir.log(ir.apply("abs", factors))
    return [_combined("multiply", signs, a) + 0, _combined("add", logs, a)]
