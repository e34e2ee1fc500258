"""Tensors made from a shape and a rule."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor, from_array
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.errors import reject
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import reductions, shaping


def _filled_dims(dims: Tensor, value: Tensor) -> Dims:
    shapes.with_rank(value.dims, 0, "the value")
    return static.dims(dims)


FILL = Op(
    "Fill(dims: index_type, value: T) -> output: T",
    kernel=lambda dims, value: np.full(dims.tolist(), value),
    shape=_filled_dims,
    gradient=lambda call, g: [None, reductions.reduce_sum(g)],
    lower=lambda dims, value: ir.broadcast(value, np.ravel(dims.static()).tolist()),
    types={"index_type": dtypes.INDICES},
)


def fill(dims: Any, value: Any, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of shape `dims` whose every element is the scalar `value`."""
    reject("fill", layout=layout)
    return FILL(convert_to_indices(dims), convert_to_tensor(value), name=name)


def _zero(dtype: DType) -> np.ndarray:
    return np.array(b"" if dtype is dtypes.string else 0, dtype.numpy)


def zeros(
    shape: Any, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None
) -> Tensor:
    """A tensor of zeros, or of empty strings."""
    return fill(shape, from_array(_zero(dtypes.as_dtype(dtype))), name or "zeros", layout)


def ones(
    shape: Any, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None
) -> Tensor:
    """A tensor of ones."""
    return fill(shape, convert_to_tensor(True, dtype), name or "ones", layout)


ZEROS_LIKE = Op(
    "ZerosLike(x: T) -> y: T",
    kernel=lambda x: (
        x.zeros_like()
        if isinstance(x, Variant)
        else np.full(x.shape, _zero(dtypes.OF_STORAGE[x.dtype]))
    ),
    shape=lambda x: x.dims,
    gradient=no_gradient,
    lower=lambda x: ir.full(x.shape, 0, x.dtype) if isinstance(x, ir.Value) else x.zeros_like(),
    contents=lambda x: x.contents if x.dtype is dtypes.variant else None,
    self_checking=True,
)


def zeros_like(
    input: Any, dtype: Any = None, name: str | None = None, layout: None = None
) -> Tensor:
    """Zeros in the shape of `input`, and by default of its dtype."""
    x = convert_to_tensor(input)
    if x.dtype is dtypes.variant:
        return ZEROS_LIKE(x, name=name)
    return zeros(shaping.shape_of(x), dtype or x.dtype, name, layout)


def ones_like(
    input: Any, dtype: Any = None, name: str | None = None, layout: None = None
) -> Tensor:
    """Ones in the shape of `input`, and by default of its dtype."""
    x = convert_to_tensor(input)
    return ones(shaping.shape_of(x), dtype or x.dtype, name, layout)
