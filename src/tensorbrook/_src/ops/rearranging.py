"""Rotating, repeating and reversing runs of elements, and trading space for batch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor, from_array
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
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
        return from_array(np.arange(len(known), dtype=known.dtype).repeat(known))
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


ROLL = Op(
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
    gathering.check_indices(lengths, x.shape[seq_dim] + 1, "seq_lengths")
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


REVERSE_SEQUENCE = Op(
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


def _block_sizes(x: Tensor, block_shape: Tensor, margins: Tensor) -> tuple[Any, ...] | None:
    """The block's sizes, the total margin of each of its axes, and the dims of `x`."""
    count = shapes.with_rank(block_shape.dims, 1, "block_shape")[0]
    shapes.merge(margins.dims, (count, 2))
    if count is None or shapes.with_rank_at_least(x.dims, count + 1) is None:
        return None
    blocks, sides = static.ints(block_shape) or (), static.ints(margins) or (None,) * (2 * count)
    if any(size is not None and size < 1 for size in blocks):
        raise ValueError(f"block sizes must be positive, but are {shapes.show(blocks)}")
    if any(side is not None and side < 0 for side in sides):
        raise ValueError(f"paddings and crops must not be negative, but are {shapes.show(sides)}")
    totals = [None if None in pair else sum(pair) for pair in zip(sides[::2], sides[1::2])]
    return blocks, totals, x.dims


def _divided(size: int | None, parts: int | None) -> int | None:
    if size is None or parts is None:
        return None
    if size % parts:
        raise ValueError(f"the size {size} is not a multiple of the block size {parts}")
    return size // parts


def _batched_dims(x: Tensor, block_shape: Tensor, paddings: Tensor) -> Dims:
    if (known := _block_sizes(x, block_shape, paddings)) is None:
        return None
    blocks, totals, dims = known
    padded = [None if None in pair else sum(pair) for pair in zip(dims[1:], totals)]
    batch = shapes.element_count((dims[0], *blocks))
    return (batch, *map(_divided, padded, blocks), *dims[len(blocks) + 1 :])


def _spaced_dims(x: Tensor, block_shape: Tensor, crops: Tensor) -> Dims:
    if (known := _block_sizes(x, block_shape, crops)) is None:
        return None
    blocks, totals, dims = known
    space = [None if None in t else t[0] * t[1] - t[2] for t in zip(dims[1:], blocks, totals)]
    batch = _divided(dims[0], shapes.element_count(blocks))
    return shapes.as_dims((batch, *space, *dims[len(blocks) + 1 :]))


def _to_batch(x: Any, blocks: Sequence[int], paddings: Sequence[Any], using: Any) -> Any:
    """`using` is NumPy or the IR, whose `pad`, `reshape` and `transpose` agree."""
    count, batch, rest = len(blocks), x.shape[0], x.shape[len(blocks) + 1 :]
    x = using.pad(x, [(0, 0), *paddings, *[(0, 0)] * len(rest)])
    space = [size // block for size, block in zip(x.shape[1:], blocks)]
    x = using.reshape(x, [batch, *(n for pair in zip(space, blocks) for n in pair), math.prod(rest)])
    x = using.transpose(x, [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2)])
    return using.reshape(x, [batch * math.prod(blocks), *space, *rest])


def _to_space(x: Any, blocks: Sequence[int], crops: Sequence[Any], using: Any, cut: Any) -> Any:
    count, batch = len(blocks), x.shape[0] // math.prod(blocks)
    space, rest = x.shape[1 : count + 1], x.shape[count + 1 :]
    x = using.reshape(x, [*blocks, batch, *space, math.prod(rest)])
    interleaved = (axis for first in range(count) for axis in (count + 1 + first, first))
    x = using.transpose(x, [count, *interleaved, 2 * count + 1])
    sizes = [size * block for size, block in zip(space, blocks)]
    window = (slice(before, size - after) for size, (before, after) in zip(sizes, crops))
    return cut(using.reshape(x, [batch, *sizes, *rest]), (slice(None), *window))


_BLOCK_TYPES = {"Tblock_shape": dtypes.INDICES, "Tcrops": dtypes.INDICES, "T": dtypes.NUMBERS}
SPACE_TO_BATCH = Op(
    "SpaceToBatchND(input: T, block_shape: Tblock_shape, paddings: Tpaddings) -> output: T",
    kernel=lambda x, blocks, paddings: _to_batch(x, blocks.tolist(), paddings.tolist(), np),
    shape=_batched_dims,
    gradient=lambda call, g: [BATCH_TO_SPACE(g, *call.inputs[1:]), None, None],
    lower=lambda x, blocks, paddings: _to_batch(x, blocks.static(), paddings.static(), ir),
    types=_BLOCK_TYPES,
)
BATCH_TO_SPACE = Op(
    "BatchToSpaceND(input: T, block_shape: Tblock_shape, crops: Tcrops) -> output: T",
    kernel=lambda x, blocks, crops: _to_space(
        x, blocks.tolist(), crops.tolist(), np, np.ndarray.__getitem__
    ),
    shape=_spaced_dims,
    gradient=lambda call, g: [SPACE_TO_BATCH(g, *call.inputs[1:]), None, None],
    lower=lambda x, blocks, crops: _to_space(x, blocks.static(), crops.static(), ir, ir.slice_),
    types=_BLOCK_TYPES,
)


def space_to_batch(input: Any, block_shape: Any, paddings: Any, name: str | None = None) -> Tensor:
    """Pad the axes after the first, and make a batch item of each position within their blocks."""
    blocks, paddings = convert_to_indices(block_shape), convert_to_indices(paddings)
    return SPACE_TO_BATCH(convert_to_tensor(input), blocks, paddings, name=name)


def batch_to_space(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    """The inverse of `space_to_batch`. An integer `block_shape` serves for two axes."""
    blocks = convert_to_indices([block_shape] * 2 if type(block_shape) is int else block_shape)
    return BATCH_TO_SPACE(convert_to_tensor(input), blocks, convert_to_indices(crops), name=name)


def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The paddings that make each size a multiple of its block, and the crops that undo the extra."""
    sizes, blocks = (convert_to_tensor(each, dtypes.int32) for each in (input_shape, block_shape))
    blocks.shape.assert_is_fully_defined()
    (count,) = shapes.with_rank(shapes.merge(sizes.dims, blocks.dims), 1, "block_shape")
    if base_paddings is None or not count:
        base_paddings = creation.zeros([count, 2], dtypes.int32)
    base = convert_to_tensor(base_paddings, dtypes.int32)
    shapes.merge(base.dims, (count, 2))
    extra = -(sizes + reductions.reduce_sum(base, 1)) % blocks
    crops = joining.stack([creation.zeros_like(blocks), extra], 1, name or "crops")
    return base + crops, crops
