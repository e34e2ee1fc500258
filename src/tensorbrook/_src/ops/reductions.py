"""Reductions over axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import OPS, Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.elementwise import in_float32


def _reduced_dims(x: Tensor, axes: Tensor, keep_dims: bool) -> Dims:
    dims, listed = x.dims, static.ints(axes)
    if dims is None or listed is None or None in listed:
        return (None,) * len(dims) if dims is not None and keep_dims else None
    reduced = {shapes.normalize_axis(axis, len(dims)) for axis in listed}
    if keep_dims:
        return tuple(1 if axis in reduced else size for axis, size in enumerate(dims))
    return tuple(size for axis, size in enumerate(dims) if axis not in reduced)


def _axes(listed: Any) -> Sequence[int]:
    return listed if type(listed) is list else [listed]


def _sum_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    raise NotImplementedError


SUM = Op(
    "Sum(input: T, reduction_indices: Tidx, *, keep_dims: bool = False) -> output: T",
    kernel=in_float32(
        lambda x, axes, keep_dims: np.add.reduce(
            x, tuple(_axes(axes.tolist())), x.dtype, None, keep_dims
        )
    ),
    shape=_reduced_dims,
    gradient=_sum_gradient,
    lower=lambda x, axes, keep_dims: ir.reduce("add", x, _axes(axes.static()), keep_dims),
    types=dtypes.NUMBERS,
)


def reduce_sum(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The sum over `axis`, or over every axis."""
    x = convert_to_tensor(input_tensor)
    if axis is None:
        axis = list(range(x.ndim)) if x.ndim is not None else OPS["Range"]
    return SUM(x, convert_to_indices(axis), keep_dims=bool(keepdims), name=name)
