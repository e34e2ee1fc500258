"""Lowerings for small matrices, for which leaving native code costs more than the arithmetic."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tensorbrook._src.core import dtypes, ir

_LARGEST = 32


def _sweep(
    a: ir.Value, start: ir.Value, step: Callable[[ir.Value, ir.Value], ir.Value]
) -> ir.Value:
    """Apply `step(value, j)` for each row `j` of the square `a`."""
    size = a.shape[-1]
    if size > _LARGEST:
        raise ir.Unsupported(f"the matrix has more than {_LARGEST} rows")
    if not start.size:
        return start

    def body(state: list[ir.Value]) -> tuple[ir.Value, list[ir.Value]]:
        j, value = state
        return j + 1 < size, [j + 1, step(value, j)]

    initial = [ir.constant(0, dtypes.int32), ir.widen(start)]
    return ir.cast(ir.loop(ir.constant(True), initial, body, size)[1], a.dtype)


def _line(x: ir.Value, j: ir.Value, axis: int) -> ir.Value:
    return ir.gather(x, ir.reshape(j, [1]), axis)


def _transposed(x: ir.Value) -> ir.Value:
    return ir.move_axis(x, -1, -2)


def lower_cholesky(a: ir.Value) -> ir.Value:
    rows, columns = (ir.iota(a.shape, axis, dtypes.int32) for axis in (-2, -1))

    def eliminate(x: ir.Value, j: ir.Value) -> ir.Value:
        column = _line(x, j, -1)
        column /= ir.sqrt(_line(column, j, -2))
        rest = ir.where(columns > j, x - column * _transposed(column), x)
        return ir.where(ir.equal(columns, j), column, rest)

    factor = _sweep(a, a, eliminate)
    definite = ir.reduce("and", ir.not_equal(rows, columns) | (factor > 0), [-2, -1], True)
    return ir.where(rows >= columns, ir.where(definite, factor, np.nan), 0)


def lower_triangular_solve(a: ir.Value, b: ir.Value, lower: bool, adjoint: bool) -> ir.Value:
    wide, downwards = ir.widen(_transposed(a) if adjoint else a), lower != adjoint
    b = ir.broadcast(b, np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:])
    rows = ir.iota(b.shape, -2, dtypes.int32)

    def substitute(x: ir.Value, done: ir.Value) -> ir.Value:
        j = done if downwards else a.shape[-1] - 1 - done
        column = _line(wide, j, -1)
        solved = _line(x, j, -2) / _line(column, j, -2)
        rest = ir.where(rows > j if downwards else rows < j, x - column * solved, x)
        return ir.where(ir.equal(rows, j), solved, rest)

    return _sweep(a, b, substitute)
