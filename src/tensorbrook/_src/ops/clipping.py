"""Limiting values and lengths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.core import shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, comparisons, reductions, selection
from tensorbrook._src.ops.composites import elementwise_in


def _values(t: Any) -> Tensor:
    return convert_to_tensor(t.values if isinstance(t, IndexedSlices) else t)


def _with_values(t: Any, values: Tensor) -> Any:
    if isinstance(t, IndexedSlices):
        return IndexedSlices(values, t.indices, t.dense_shape)
    return values


@elementwise_in(1)
def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """`t` held between two bounds, which must broadcast to its shape."""
    x = _values(t)
    clipped = arithmetic.maximum(arithmetic.minimum(x, clip_value_max), clip_value_min, name)
    shapes.merge(x.dims, clipped.dims)
    return _with_values(t, clipped)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """`t` scaled down, where its Euclidean norm over `axes` is more than `clip_norm`."""
    x = _values(t)
    scaled = x * clip_norm
    shapes.merge(x.dims, scaled.dims)
    norm = reductions.reduce_euclidean_norm(x, axes, keepdims=True)
    return _with_values(t, arithmetic.realdiv(scaled, arithmetic.maximum(norm, clip_norm), name))


def global_norm(t_list: Any, name: str | None = None) -> Tensor:
    """The Euclidean norm of all the tensors' elements together. Nones are skipped."""
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"t_list must be a sequence of tensors, not a {type(t_list).__name__}")
    tensors = [_values(t) for t in t_list if t is not None] or [convert_to_tensor(0.0)]
    squares = [reductions.reduce_sum(arithmetic.square(casts.widen(x))) for x in tensors]
    total = arithmetic.add_n(squares)
    is_zero = comparisons.equal(total, 0)  # There the gradient is zero, as any norm's is.
    root = selection.where(is_zero, total * 0, arithmetic.sqrt(selection.where(is_zero, 1, total)))
    return casts.cast(root, tensors[0].dtype, name)


def clip_by_global_norm(
    t_list: Any, clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Any]:
    """The tensors, scaled down together to a `global_norm` of at most `clip_norm`, and that norm.

    If the norm is not finite, every element becomes NaN.
    """
    use_norm = global_norm(t_list) if use_norm is None else use_norm
    norm = convert_to_tensor(use_norm)
    scale = arithmetic.realdiv(clip_norm, arithmetic.maximum(norm, clip_norm)) + (norm - norm)

    def scaled(t: Any) -> Any:
        x = _values(t)
        return _with_values(t, arithmetic.multiply(x, casts.cast(scale, x.dtype), name))

    return [None if t is None else scaled(t) for t in t_list], use_norm
