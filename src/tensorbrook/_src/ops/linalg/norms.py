"""Vector and matrix norms."""

from __future__ import annotations

import math
import numbers
from typing import Any

from tensorbrook._src.core import errors
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    comparisons,
    creation,
    layout,
    reductions,
    selection,
    shaping,
    sorting,
)
from tensorbrook._src.ops.linalg import spectra


def _is_matrix_norm(ord: Any, axis: Any) -> bool:
    """Also checks that the order and the axes make sense together."""
    if axis is None or isinstance(axis, numbers.Integral):
        if ord != "euclidean" and (isinstance(ord, str) or not ord > 0):
            raise ValueError(f"a vector norm's order is positive or 'euclidean', not {ord!r}")
        return False
    is_pair = isinstance(axis, (list, tuple)) and len(axis) == 2
    if not is_pair or not all(isinstance(each, int) for each in axis) or axis[0] == axis[1]:
        raise ValueError(f"axis must be None, an integer or two different integers, not {axis!r}")
    if ord not in ("euclidean", "fro", 1, 2, math.inf):
        raise ValueError(f"a matrix norm's order is 'euclidean', 'fro', 1, 2 or inf, not {ord!r}")
    return True


def _power_norm(sizes: Tensor, ord: float, axis: Any, keepdims: bool, name: str | None) -> Tensor:
    """Like the Euclidean norm, it has the gradient zero at the origin."""
    total = reductions.reduce_sum(casts.widen(sizes) ** ord, axis, keepdims)
    is_zero = comparisons.equal(total, 0)
    root = selection.where(is_zero, 1, total) ** (1 / ord)
    return casts.cast(selection.where(is_zero, 0, root, name), sizes.dtype)


def _singular_values(x: Tensor, axes: Any) -> Tensor:
    """They lie along the second of `axes`, and the first has size 1."""
    if x.ndim is not None and x.ndim < 2:
        raise errors.InvalidArgumentError.of(f"a matrix norm needs two axes, not shape {x.shape}")
    rank = shaping.rank_of(x)
    places = creation.range_(rank)
    weights = [casts.cast(places == each % rank, places.dtype) for each in axes]
    order = sorting.argsort(weights[0] + 2 * weights[1])
    values = spectra.svd(layout.transpose(x, order), compute_uv=False)
    return layout.transpose(values[..., None, :], layout.invert_permutation(order))


def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The norm of all elements, of the vectors along one axis, or of the matrices along two."""
    x, keepdims, of_matrices = convert_to_tensor(tensor), bool(keepdims), _is_matrix_norm(ord, axis)
    if ord in ("euclidean", "fro") or (ord == 2 and not of_matrices):
        if x.dtype.is_integer:
            raise errors.InvalidArgumentError.of(f"norm: cast the {x.dtype.name} tensor to floats")
        return reductions.reduce_euclidean_norm(x, axis, keepdims, name)
    if of_matrices:
        if ord == 2:
            return reductions.reduce_max(_singular_values(x, axis), axis, keepdims, name)
        sums = reductions.reduce_sum(arithmetic.abs_(x), axis[0 if ord == 1 else 1], True)
        return reductions.reduce_max(sums, axis, keepdims, name)
    if ord in (1, math.inf):
        reduce = reductions.reduce_sum if ord == 1 else reductions.reduce_max
        return reduce(arithmetic.abs_(x), axis, keepdims, name)
    return _power_norm(arithmetic.abs_(x), float(ord), axis, keepdims, name)


def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """`tensor` divided by its norm, and that norm with the axes kept."""
    x = convert_to_tensor(tensor)
    size = casts.cast(norm(x, ord, axis, keepdims=True), x.dtype)
    return arithmetic.truediv(x, size, name), size


def l2_normalize(
    x: Any, axis: Any = None, epsilon: Any = 1e-12, name: str | None = None, dim: Any = None
) -> Tensor:
    """x / sqrt(max(sum(|x| ** 2), epsilon)). `dim` is an old name for `axis`."""
    if axis is not None and dim is not None:
        raise ValueError("give axis or dim, not both")
    x = convert_to_tensor(x)
    wide = casts.widen(x)
    squares = casts.real(wide * casts.conj(wide))
    total = reductions.reduce_sum(squares, axis if dim is None else dim, True)
    floor = casts.widen(convert_to_tensor(epsilon, dtype_hint=total.dtype))
    scale = casts.cast(arithmetic.rsqrt(arithmetic.maximum(total, floor)), wide.dtype)
    return casts.cast(arithmetic.multiply(wide, scale, name), x.dtype)
