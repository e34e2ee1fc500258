"""Primitives that only move elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.ir.nodes import Value, constant, node

Ints = Sequence[int]


def full(shape: Ints, fill: Any, dtype: DType) -> Value:
    return broadcast(constant(fill, dtype), shape)


def iota(shape: Ints, axis: int, dtype: DType) -> Value:
    """Each element's position along `axis`."""
    line = node("iota", [], None, [shape[axis]], dtype)
    return broadcast(
        reshape(line, [shape[axis]] + [1] * (len(shape) - axis % len(shape) - 1)), shape
    )


def _repeated(x: Value) -> Value | None:
    """The one element that fills `x`, as a scalar, if that is how `x` was made."""
    one = x.args[0] if x.primitive == "broadcast" else x
    return reshape(one, ()) if one.size == 1 else None


def reshape(x: Value, shape: Ints) -> Value:
    """One size may be -1."""
    shape = tuple(shape)
    if -1 in shape:
        rest = -math.prod(shape)
        shape = tuple((x.size // rest if rest else 0) if size == -1 else size for size in shape)
    if math.prod(shape) != x.size:
        raise ValueError(f"cannot reshape {x} to {shape}")
    if x.primitive == "reshape":
        x = x.args[0]
    if x.shape == shape:
        return x
    if x.size == 1 and x.known is not None:
        return constant(x.known.reshape(shape))
    if x.size > 1 and (one := _repeated(x)) is not None:
        return broadcast(one, shape)
    return node("reshape", [x], None, shape, x.dtype)


def broadcast(x: Value, shape: Ints) -> Value:
    """By NumPy's rule."""
    shape = tuple(shape)
    if x.shape == shape:
        return x
    if np.broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"cannot broadcast {x} to {shape}")
    if x.size == math.prod(shape):
        return reshape(x, shape)
    if x.primitive == "broadcast":
        x = x.args[0]
    x = reshape(x, (1,) * (len(shape) - x.ndim) + x.shape)
    return node("broadcast", [x], None, shape, x.dtype)


def transpose(x: Value, order: Ints) -> Value:
    order = tuple(axis % x.ndim for axis in order)
    shape = [x.shape[axis] for axis in order]
    if x.primitive == "transpose":
        x, order = x.args[0], tuple(x.attrs[axis] for axis in order)
    moved = [axis for axis in order if x.shape[axis] != 1]
    if moved == sorted(moved):
        return reshape(x, shape)
    if x.primitive == "broadcast":
        return broadcast(transpose(x.args[0], order), shape)
    return node("transpose", [x], order, shape, x.dtype)


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = list(range(x.ndim))
    order.insert(destination % x.ndim, order.pop(source))
    return transpose(x, order)


def slice_(x: Value, slices: Sequence[slice]) -> Value:
    """Python slices for the leading axes. Steps may be negative."""
    slices = [*slices, *[slice(None)] * (x.ndim - len(slices))]
    ranges = [range(size)[each] for size, each in zip(x.shape, slices, strict=True)]
    shape = [len(each) for each in ranges]
    partial = [axis for axis, each in enumerate(ranges) if each != range(x.shape[axis])]
    if not partial:
        return x
    if (one := _repeated(x)) is not None:
        return broadcast(one, shape)
    if x.primitive == "concat" and partial == [x.attrs]:
        start = 0
        for piece in x.args:
            if ranges[x.attrs] == range(start, start := start + piece.shape[x.attrs]):
                return piece
    attrs = tuple(each.start for each in ranges), tuple(each.step for each in ranges)
    return node("slice", [x], attrs, shape, x.dtype)


def slice_axis(x: Value, axis: int, start: Any, stop: Any, step: int = 1) -> Value:
    return slice_(x, [slice(None)] * (axis % x.ndim) + [slice(start, stop, step)])


def concat(pieces: Sequence[Value], axis: int) -> Value:
    first = pieces[0]
    axis %= first.ndim
    shape = list(first.shape)
    shape[axis] = sum(piece.shape[axis] for piece in pieces)
    pieces = [piece for piece in pieces if piece.shape[axis]]
    return pieces[0] if len(pieces) == 1 else node("concat", pieces, axis, shape, first.dtype)


def pad(x: Value, widths: Sequence[Ints], fill: Any = 0, steps: Ints | None = None) -> Value:
    """Surround `x` with (before, after) of `fill`, its own elements standing `steps` apart."""
    fill = fill if isinstance(fill, Value) else constant(fill, x.dtype)
    steps = tuple(steps or [1] * x.ndim)
    shape = tuple(
        before + max((size - 1) * step + 1, 0) + after
        for size, (before, after), step in zip(x.shape, widths, steps, strict=True)
    )
    if any(width < 0 for pair in widths for width in pair):
        padded = pad(x, [(max(before, 0), max(after, 0)) for before, after in widths], fill, steps)
        return slice_(padded, [slice(max(-a, 0), b if b < 0 else None) for a, b in widths])
    if shape == x.shape:
        return x
    if not x.size:
        return broadcast(fill, shape)
    return node("pad", [x, fill], (tuple(before for before, _ in widths), steps), shape, x.dtype)


def windows(x: Value, sizes: Ints, strides: Ints, dilations: Ints | None = None) -> Value:
    """Each window that fits in `x`. The arguments cover every axis; the shape is counts + sizes."""
    dilations = tuple(dilations or [1] * x.ndim)
    counts = [
        max((length - (size - 1) * dilation - 1) // stride + 1, 0)
        for length, size, stride, dilation in zip(x.shape, sizes, strides, dilations, strict=True)
    ]
    return node("windows", [x], (tuple(strides), dilations), [*counts, *sizes], x.dtype)


def gather(x: Value, indices: Value, axis: int = 0) -> Value:
    """As `np.take`. An index out of range is clamped: pair this with `check_range`."""
    axis %= x.ndim
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    shape = before + indices.shape + after
    if not x.size:
        return full(shape, 0, x.dtype)
    table = reshape(x, (math.prod(before), x.shape[axis], math.prod(after)))
    rows = (table.shape[0], indices.size, table.shape[2])
    return reshape(node("gather", [table, reshape(indices, [-1])], None, rows, x.dtype), shape)


def uninitialized(shape: Ints, dtype: DType) -> Value:
    """An array whose elements may be anything, for a buffer that is written before it is read."""
    return node("uninitialized", [], None, shape, dtype)
