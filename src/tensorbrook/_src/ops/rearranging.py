"""Rotating, repeating and reversing runs of elements."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor, from_array
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    addressing,
    affine,
    casts,
    creation,
    gathering,
    joining,
    layout,
    reductions,
    scans,
    shaping,
    sorting,
)


def owners(counts: Tensor) -> Tensor:
    """Each position `i` of a vector, `counts[i]` times, in the dtype of `counts`."""
    known = static.value(counts)
    if known is not None and known.ndim == 1 and known.min(initial=0) >= 0:
        try:
            return from_array(np.arange(len(known), dtype=known.dtype).repeat(known))
        except MemoryError as error:
            raise errors.ResourceExhaustedError.of(f"repeat: {error}") from None
    # `range` refuses to count up to a negative number, and so checks the counts.
    checked = shaping.size(creation.range_(reductions.reduce_min(joining.concat([counts, [0]], 0))))
    positions = creation.range_(casts.cast(checked, counts.dtype), reductions.reduce_sum(counts))
    return sorting.searchsorted(scans.cumsum(counts), positions, "right", counts.dtype)


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    """Each slice along `axis`, or each element of the flattened input, `repeats` times in a row."""
    x, counts = convert_to_tensor(input), casts.cast(convert_to_indices(repeats), dtypes.int32)
    if axis is None or x.dims == ():
        x = shaping.reshape(x, [-1])
    if axis is not None and not isinstance(axis, (int, np.integer)):
        raise TypeError(f"the axis must be a Python integer, not {axis!r}")
    if (counts.ndim or 0) > 1:
        raise ValueError(f"repeats must be a scalar or a vector, not of shape {counts.shape}")
    axis = int(axis or 0) if x.dims is None else shapes.normalize_axis(axis or 0, x.ndim)
    size = shaping.size_along(x, axis)
    if shapes.element_count(counts.dims) != 1:
        if counts.dims and counts.dims[0] is not None and type(size) is int:
            shapes.merge_dim(counts.dims[0], size, "the length of repeats and the size of the axis")
        return gathering.gather(x, owners(layout.broadcast_to(counts, [size])), None, axis, 0, name)
    axis, shape = axis % shaping.rank_of(x), shaping.shape_of(x)
    count, before, after = shaping.reshape(counts, []), shape[:axis], shape[axis + 1 :]
    spread = joining.concat([before, [size, count], after], 0)
    copies = layout.broadcast_to(shaping.expand_dims(x, axis + 1), spread)
    return shaping.reshape(copies, joining.concat([before, [size * count], after], 0), name)


def _rolled_dims(x: Tensor, shift: Tensor, axis: Tensor) -> Dims:
    if (shift.ndim or 0) > 1:
        raise ValueError(f"shift must be a scalar or a vector, not of shape {shift.shape}")
    shapes.merge(shift.dims, axis.dims)
    return shapes.with_rank_at_least(x.dims, 1)


def _rotate(x: Any, shift: int, axis: int, cut: Any, join: Any) -> Any:
    before, middle = (slice(None),) * axis, -shift % max(x.shape[axis], 1)
    return join([cut(x, (*before, slice(middle, None))), cut(x, (*before, slice(middle)))], axis)


def _roll_kernel(x: np.ndarray, shifts: np.ndarray, axes: np.ndarray) -> np.ndarray:
    for shift, axis in zip(shifts.ravel().tolist(), axes.ravel().tolist()):
        axis = shapes.normalize_axis(axis, x.ndim)
        x = _rotate(x, shift, axis, np.ndarray.__getitem__, np.concatenate)
    return x


def _lower_roll(x: ir.Value, shifts: ir.Value, axes: ir.Value) -> ir.Value:
    for shift, axis in zip(affine.items(shifts), np.ravel(axes.static()).tolist()):
        axis = shapes.normalize_axis(axis, x.ndim)
        if type(shift) is int:
            x = _rotate(x, shift, axis, ir.slice_, ir.concat)
        else:
            size = x.shape[axis]
            sources = ir.iota([size], 0, shift.dtype) + size - ir.apply("remainder", shift, size)
            x = ir.gather(x, ir.apply("remainder", sources, size), axis)
    return x


ROLL: Op = Op(
    "Roll(input: T, shift: Tshift, axis: Taxis) -> output: T",
    kernel=_roll_kernel,
    shape=_rolled_dims,
    gradient=lambda call, g: [ROLL(g, -call.inputs[1], call.inputs[2]), None, None],
    lower=_lower_roll,
    types={"Tshift": dtypes.INDICES},
)


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    """Move elements `shift` places along `axis`; those that pass one end come in at the other."""
    shift, axis = convert_to_indices(shift), convert_to_indices(axis)
    return ROLL(convert_to_tensor(input), shift, axis, name=name)


def _sequence_dims(x: Tensor, lengths: Tensor, seq_dim: int, batch_dim: int) -> Dims:
    count = shapes.with_rank(lengths.dims, 1, "seq_lengths")[0]
    if seq_dim == batch_dim or min(seq_dim, batch_dim) < 0:
        raise ValueError(f"the axes {seq_dim} and {batch_dim} must differ and not be negative")
    if x.dims is None:
        return None
    shapes.normalize_axis(max(seq_dim, batch_dim), x.ndim)
    count = shapes.merge_dim(count, x.dims[batch_dim], "the numbers of lengths and of sequences")
    return (*x.dims[:batch_dim], count, *x.dims[batch_dim + 1 :])


def _leading(rank: int, *axes: int) -> tuple[list[int], list[int]]:
    """The order that brings `axes` to the front, and the one that takes them back."""
    order = [*axes, *(axis for axis in range(rank) if axis not in axes)]
    return order, [order.index(axis) for axis in range(rank)]


def _reverse_sequence_kernel(x: Any, lengths: Any, seq_dim: int, batch_dim: int) -> np.ndarray:
    addressing.check_indices(lengths, x.shape[seq_dim] + 1, "seq_lengths")
    order, back = _leading(x.ndim, batch_dim, seq_dim)
    steps, ends = np.arange(x.shape[seq_dim]), lengths[:, None]
    sources = np.where(steps < ends, ends - 1 - steps, steps)
    return x.transpose(order)[np.arange(len(lengths))[:, None], sources].transpose(back)


def _lower_reverse_sequence(x: Any, lengths: Any, seq_dim: int, batch_dim: int) -> ir.Value:
    order, back = _leading(x.ndim, batch_dim, seq_dim)
    x = ir.transpose(x, order)
    count, size = grid = x.shape[:2]
    ir.check_range(lengths, size + 1)
    steps, ends = ir.iota(grid, 1, lengths.dtype), ir.reshape(lengths, (count, 1))
    rows = ir.iota(grid, 0, lengths.dtype) * size + ir.where(steps < ends, ends - 1 - steps, steps)
    return ir.transpose(ir.gather(ir.reshape(x, (count * size, *x.shape[2:])), rows), back)


REVERSE_SEQUENCE: Op = Op(
    "ReverseSequence(input: T, seq_lengths: Tlen, *, seq_dim: int, batch_dim: int = 0)"
    " -> output: T",
    kernel=_reverse_sequence_kernel,
    shape=_sequence_dims,
    gradient=lambda call, g: [REVERSE_SEQUENCE(g, call.inputs[1], **call.attrs), None],
    lower=_lower_reverse_sequence,
    types={"Tlen": dtypes.INDICES},
)


def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: Any = None,
    batch_axis: Any = None,
    name: str | None = None,
) -> Tensor:
    """Reverse the first `seq_lengths[i]` steps along `seq_axis` of each sequence `i` of a batch."""
    x, lengths = convert_to_tensor(input), convert_to_indices(seq_lengths)
    axes = {"seq_dim": int(seq_axis), "batch_dim": int(batch_axis or 0)}
    return REVERSE_SEQUENCE(x, lengths, name=name, **axes)


def _unraveled_dims(indices: Tensor, dims: Tensor) -> Dims:
    if (indices.ndim or 0) > 1:
        raise ValueError(f"indices must be a scalar or a vector, not of shape {indices.shape}")
    rank = shapes.with_rank(dims.dims, 1, "dims")
    return None if indices.dims is None else rank + indices.dims


def _lower_unravel(indices: ir.Value, dims: ir.Value) -> ir.Value:
    sizes = dims.static()
    ir.check_range(indices, math.prod(sizes) if min(sizes, default=0) > 0 else 0)
    rows = [
        ir.apply("remainder", indices / math.prod(sizes[axis + 1 :]), size)
        for axis, size in enumerate(sizes)
    ]
    return ir.concat([ir.reshape(row, (1, *indices.shape)) for row in rows], 0)


UNRAVEL_INDEX = Op(
    "UnravelIndex(indices: Tidx, dims: Tidx) -> output: Tidx",
    kernel=lambda indices, dims: np.array(np.unravel_index(indices, dims.tolist()), dims.dtype),
    shape=_unraveled_dims,
    gradient=no_gradient,
    lower=_lower_unravel,
)


def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    """The coordinates in shape `dims` of flat indices, with one row for each axis."""
    return UNRAVEL_INDEX(*shaping.convert_indices_alike(indices, dims), name=name)
