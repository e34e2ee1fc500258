"""Reordering, repeating and surrounding the elements of one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor, from_array
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, creation, joining, reductions, shaping, slicing
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.elementwise import unbroadcast


def _per_axis(x: Tensor, vector: Tensor, what: str) -> tuple[Any, Any]:
    """The dims of `x` and the items of a vector with one for each axis, if a rank is known."""
    length = shapes.with_rank(vector.dims, 1, what)[0]
    rank = shapes.merge_dim(x.ndim, length, f"the rank and the length of {what}")
    if rank is None:
        return None, None
    return shapes.with_rank(x.dims, rank), static.ints(vector) or (None,) * rank


def _distinct_axes(axes: Sequence[Any], rank: int) -> list[Any]:
    normal = [axis if axis is None else shapes.normalize_axis(axis, rank) for axis in axes]
    known = [axis for axis in normal if axis is not None]
    if len(set(known)) < len(known):
        raise ValueError(f"{shapes.show(tuple(axes))} names an axis twice")
    return normal


def _transposed_dims(x: Tensor, perm: Tensor) -> Dims:
    dims, order = _per_axis(x, perm, "perm")
    if dims is None:
        return None
    return tuple(None if axis is None else dims[axis] for axis in _distinct_axes(order, len(dims)))


def _transpose_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    perm = call.inputs[1]
    known = static.value(perm)
    if known is None:
        inverse = INVERT_PERMUTATION(perm % shaping.size(perm, perm.dtype))
    else:
        inverse = from_array((known % max(len(known), 1)).argsort().astype(np.int32))
    return [TRANSPOSE(g, inverse), None]


def _transpose_kernel(x: np.ndarray, perm: np.ndarray) -> np.ndarray:
    return x.transpose(tuple(perm.tolist()))


TRANSPOSE = Op(
    "Transpose(x: T, perm: Tperm) -> y: T",
    kernel=_transpose_kernel,
    shape=_transposed_dims,
    gradient=_transpose_gradient,
    lower=lambda x, perm: ir.transpose(x, perm.static()),
    static=static.rearranged(_transpose_kernel),
    self_checking=True,
)


def transpose(a: Any, perm: Any = None, conjugate: bool = False, name: str = "transpose") -> Tensor:
    """Axis `i` of the result is axis `perm[i]` of `a`. By default the axes are reversed."""
    a = convert_to_tensor(a)
    if conjugate and a.dtype.is_complex:
        a = casts.conj(a)
    if perm is None:
        last = shaping.rank_of(a) - 1
        perm = list(range(last, -1, -1)) if type(last) is int else creation.range_(last, -1, -1)
    return TRANSPOSE(a, convert_to_indices(perm), name=name)


def _invert_kernel(x: np.ndarray) -> np.ndarray:
    inverse = x.argsort().astype(x.dtype)
    if (x[inverse] != np.arange(len(x))).any():
        raise ValueError(f"{x} does not hold each of 0 to {len(x) - 1} once")
    return inverse


def _lower_invert(x: ir.Value) -> ir.Value:
    ir.check_range(x, x.size)
    inverse = ir.scatter(ir.full(x.shape, -1, x.dtype), x, ir.iota(x.shape, 0, x.dtype))
    ir.check(inverse >= 0)
    return inverse


INVERT_PERMUTATION = Op(
    "InvertPermutation(x: T) -> y: T",
    kernel=_invert_kernel,
    shape=lambda x: shapes.with_rank(x.dims, 1),
    gradient=no_gradient,
    lower=_lower_invert,
    types=dtypes.INDICES,
)


def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    """The permutation `y` for which `y[x[i]]` is `i`."""
    return INVERT_PERMUTATION(convert_to_indices(x), name=name)


def _broadcast_dims(x: Tensor, shape: Tensor) -> Dims:
    shapes.with_rank(shape.dims, 1, "the shape")
    dims, wanted = x.dims, static.dims(shape)
    if dims is None or wanted is None:
        return wanted
    own = (None,) * (len(wanted) - len(dims)) + tuple(None if size == 1 else size for size in dims)
    if not shapes.compatible(own, wanted):
        raise ValueError(f"cannot broadcast {shapes.show(dims)} to {shapes.show(wanted)}")
    return shapes.merge(own, wanted)


def _broadcast_kernel(x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    if shape.ndim != 1 or x.ndim > len(shape):
        raise ValueError("the shape is too short")
    sizes = tuple(shape.tolist())
    if sizes == x.shape:
        return x
    result = np.empty(sizes, x.dtype)
    result[...] = x
    return result


BROADCAST_TO = Op(
    "BroadcastTo(input: T, shape: Tidx) -> output: T",
    kernel=_broadcast_kernel,
    shape=_broadcast_dims,
    gradient=lambda call, g: [unbroadcast(g, call.inputs[0], call.outputs[0]), None],
    lower=lambda x, shape: ir.broadcast(x, shape.static()),
    self_checking=True,
)


@overridable
def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """`input`, repeated along new leading axes and along its axes of size 1 to have `shape`."""
    return BROADCAST_TO(convert_to_tensor(input), convert_to_indices(shape), name=name)


def _tiled_dims(x: Tensor, multiples: Tensor) -> Dims:
    dims, counts = _per_axis(x, multiples, "multiples")
    if dims is None:
        return None
    if any(count is not None and count < 0 for count in counts):
        raise ValueError(f"multiples must not be negative, but are {shapes.show(counts)}")
    return tuple(0 if 0 in pair else shapes.element_count(pair) for pair in zip(dims, counts))


def _tiling(shape: Sequence[int], counts: Sequence[int]) -> tuple[list[int], ...]:
    """The shapes to reshape to, to broadcast to and to reshape to again."""
    spaced, spread = [], []
    for size, count in zip(shape, counts):
        spaced += [size] if count == 1 else [1, size]
        spread += [size] if count == 1 else [count, size]
    return spaced, spread, [size * count for size, count in zip(shape, counts)]


def _tile_kernel(x: np.ndarray, multiples: np.ndarray) -> np.ndarray:
    spaced, spread, final = _tiling(x.shape, multiples.tolist())
    result = np.empty(spread, x.dtype)
    result[...] = x.reshape(spaced)
    return result.reshape(final)


def _lower_tile(x: ir.Value, multiples: ir.Value) -> ir.Value:
    spaced, spread, final = _tiling(x.shape, multiples.static())
    return ir.reshape(ir.broadcast(ir.reshape(x, spaced), spread), final)


def _tile_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    x, multiples = call.inputs
    pairs = joining.stack([casts.cast(multiples, dtypes.int32), shaping.shape_of(x)], 1)
    copies = creation.range_(0, 2 * shaping.rank_of(x), 2)
    return [reductions.reduce_sum(shaping.reshape(g, shaping.reshape(pairs, [-1])), copies), None]


TILE = Op(
    "Tile(input: T, multiples: Tmultiples) -> output: T",
    kernel=_tile_kernel,
    shape=_tiled_dims,
    gradient=_tile_gradient,
    lower=_lower_tile,
    static=static.rearranged(_tile_kernel),
)


@overridable
def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """`input`, laid end to end `multiples[i]` times along each axis `i`."""
    return TILE(convert_to_tensor(input), convert_to_indices(multiples), name=name)


def _reversed_dims(x: Tensor, axis: Tensor) -> Dims:
    shapes.with_rank(axis.dims, 1, "axis")
    if x.dims:
        _distinct_axes(static.ints(axis) or (), len(x.dims))
    return x.dims


def _reversing_key(rank: int, axes: Sequence[int]) -> tuple[slice, ...]:
    axes = _distinct_axes(axes, rank) if rank else ()
    return tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(rank))


def _reverse_kernel(x: np.ndarray, axis: np.ndarray) -> np.ndarray:
    return x[_reversing_key(x.ndim, axis.tolist())]


REVERSE: Op = Op(
    "ReverseV2(tensor: T, axis: Tidx) -> output: T",
    kernel=_reverse_kernel,
    shape=_reversed_dims,
    gradient=lambda call, g: [REVERSE(g, call.inputs[1]), None],
    lower=lambda x, axis: ir.slice_(x, _reversing_key(x.ndim, axis.static())),
    static=static.rearranged(_reverse_kernel),
)


@overridable
def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """`tensor`, backwards along each of the axes in the vector `axis`."""
    return REVERSE(convert_to_tensor(tensor), convert_to_indices(axis), name=name)


def _widths(x: Tensor, paddings: Tensor) -> list[tuple[Any, Any, Any]] | None:
    """(size, before, after) for each axis, with None for what is unknown."""
    rank = shapes.merge_dim(
        x.ndim, shapes.with_rank(paddings.dims, 2, "paddings")[0], "the rank and paddings' length"
    )
    shapes.merge(paddings.dims, (rank, 2))
    if rank is None:
        return None
    items = static.ints(paddings) or (None,) * (2 * rank)
    if any(item is not None and item < 0 for item in items):
        raise ValueError(f"paddings must not be negative, but are {shapes.show(items)}")
    return list(zip(shapes.with_rank(x.dims, rank), items[::2], items[1::2]))


def _padded_dims(x: Tensor, paddings: Tensor, fill: Tensor | None = None) -> Dims:
    if fill is not None:
        shapes.with_rank(fill.dims, 0, "constant_values")
    widths = _widths(x, paddings)
    return None if widths is None else tuple(None if None in w else sum(w) for w in widths)


def _pad_kernel(x: np.ndarray, paddings: np.ndarray, fill: Any = None) -> np.ndarray:
    widths = list(zip(x.shape, paddings.tolist()))
    result: Any = np.empty([size + sum(pair) for size, pair in widths], x.dtype)
    result[...] = creation.zero_of(dtypes.OF_STORAGE[x.dtype]) if fill is None else fill
    result[(*(slice(before, before + size) for size, (before, _) in widths), ...)] = x
    return result


def _pad_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    x, paddings, *fill = call.inputs
    inner = slicing.slice_(g, paddings[:, 0], casts.cast(shaping.shape_of(x), paddings.dtype))
    if not fill or not call.needed[2]:
        return [inner, None, *[None] * len(fill)]
    border = PAD_V2(creation.zeros_like(x), paddings, creation.ones_like(fill[0]))
    return [inner, None, reductions.reduce_sum(g * border)]


_PAD_RULES: dict[str, Any] = {
    "kernel": _pad_kernel,
    "shape": _padded_dims,
    "gradient": _pad_gradient,
    "lower": lambda x, paddings, fill=0: ir.pad(x, paddings.static(), fill),
}
PAD = Op("Pad(input: T, paddings: Tpaddings) -> output: T", **_PAD_RULES)
PAD_V2 = Op("PadV2(input: T, paddings: Tpaddings, constant_values: T) -> output: T", **_PAD_RULES)


def _check_mirror(size: Any, before: Any, after: Any, mode: str) -> None:
    widest = max(before or 0, after or 0)
    if size is not None and widest and widest > size - (mode == "REFLECT"):
        raise ValueError(f"an axis of size {size} is too short to pad by {widest} in mode {mode}")


def _mirrored_dims(x: Tensor, paddings: Tensor, mode: str) -> Dims:
    for width in _widths(x, paddings) or ():
        _check_mirror(*width, mode)
    return _padded_dims(x, paddings)


def _unmirrored_dims(g: Tensor, paddings: Tensor, mode: str) -> Dims:
    widths = _widths(g, paddings)
    if widths is None:
        return None
    dims = tuple(None if None in width else width[0] - sum(width[1:]) for width in widths)
    for size, (_, before, after) in zip(dims, widths):
        _check_mirror(size, before, after, mode)
    return dims


def _mirror_sources(size: int, before: int, after: int, mode: str) -> tuple[range, range]:
    """The positions that the two borders of an axis copy, each in ascending order."""
    edge = int(mode == "REFLECT")
    return range(edge, edge + before), range(size - edge - after, size - edge)


def _along(axis: int, positions: range) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(positions.start, positions.stop))


def _mirror(x: Any, paddings: Sequence[Sequence[int]], mode: str, cut: Any, join: Any) -> Any:
    for axis, (before, after) in enumerate(paddings):
        if before or after:
            head, tail = (
                cut(cut(x, _along(axis, source)), _reversing_key(x.ndim, [axis]))
                for source in _mirror_sources(x.shape[axis], before, after, mode)
            )
            x = join([head, x, tail], axis)
    return x


def _unmirror(g: Any, paddings: Sequence[Sequence[int]], mode: str, cut: Any, pad: Any) -> Any:
    for axis, (before, after) in enumerate(paddings):
        whole, size = g, g.shape[axis] - before - after
        g = cut(whole, _along(axis, range(before, before + size)))
        borders = range(before), range(before + size, before + size + after)
        for border, source in zip(borders, _mirror_sources(size, before, after, mode)):
            if border:
                widths = [[0, 0]] * g.ndim
                widths[axis] = [source.start, size - source.stop]
                flipped = cut(cut(whole, _along(axis, border)), _reversing_key(g.ndim, [axis]))
                g = g + pad(flipped, widths)
    return g


_cut_array = np.ndarray.__getitem__
MIRROR_PAD = Op(
    "MirrorPad(input: T, paddings: Tpaddings, *, mode: string) -> output: T",
    kernel=lambda x, pads, mode: _mirror(x, pads.tolist(), mode, _cut_array, np.concatenate),
    shape=_mirrored_dims,
    gradient=lambda call, g: [MIRROR_PAD_GRAD(g, call.inputs[1], **call.attrs), None],
    lower=lambda x, pads, mode: _mirror(x, pads.static(), mode, ir.slice_, ir.concat),
)
MIRROR_PAD_GRAD: Op = Op(
    "MirrorPadGrad(input: T, paddings: Tpaddings, *, mode: string) -> output: T",
    kernel=lambda g, pads, mode: _unmirror(g, pads.tolist(), mode, _cut_array, np.pad),
    shape=_unmirrored_dims,
    gradient=lambda call, g: [MIRROR_PAD(g, call.inputs[1], **call.attrs), None],
    lower=lambda g, pads, mode: _unmirror(g, pads.static(), mode, ir.slice_, ir.pad),
)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    constant_values: Any = 0,
    name: str | None = None,
) -> Tensor:
    """Add `paddings[i]` elements before and after each axis `i`.

    They are `constant_values`, or a mirror image with ("SYMMETRIC") or less ("REFLECT") the edge.
    """
    x, paddings, mode = convert_to_tensor(tensor), convert_to_indices(paddings), mode.upper()
    if mode in ("REFLECT", "SYMMETRIC"):
        return MIRROR_PAD(x, paddings, mode=mode, name=name)
    if mode != "CONSTANT":
        raise ValueError(f"the mode must be CONSTANT, REFLECT or SYMMETRIC, not {mode!r}")
    if type(constant_values) in (int, float) and constant_values == 0:
        return PAD(x, paddings, name=name)
    return PAD_V2(x, paddings, convert_to_tensor(constant_values, None, x.dtype), name=name)
