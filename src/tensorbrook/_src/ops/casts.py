"""Changes of dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.elementwise import unary


def _cast_kernel(x: np.ndarray, DstT: DType) -> np.ndarray:
    return (x.real if x.dtype.kind == "c" and not DstT.is_complex else x).astype(DstT.numpy)


def _cast_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    source = call.inputs[0].dtype
    return [cast(g, source) if source in dtypes.INEXACT else None]


CAST = Op(
    "Cast(x: SrcT, *, DstT: type) -> y: DstT",
    kernel=_cast_kernel,
    shape=lambda x, DstT: x.dims,
    gradient=_cast_gradient,
    lower=lambda x, DstT: ir.cast(x, DstT),
    static=lambda x, DstT: static.partial(x) if {x.dtype, DstT} <= dtypes.INDICES else None,
    types=dict.fromkeys(("SrcT", "DstT"), dtypes.NUMBERS | dtypes.BOOL),
    self_checking=True,
)


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """`x` as another dtype. Floats are rounded towards zero to become integers."""
    x, dtype = convert_to_tensor(x), dtypes.as_dtype(dtype)
    return x if x.dtype is dtype else CAST(x, DstT=dtype, name=name)


_conj = unary(
    "Conj",
    "",
    np.conj,
    dtypes.COMPLEX,
    lambda g, x, y: conj(g),
    signature="(input: T) -> output: T",
)


def conj(x: Any, name: str | None = None) -> Tensor:
    """The complex conjugate. A real tensor is returned as it is."""
    x = convert_to_tensor(x)
    return _conj(x, name) if x.dtype.kind == "complex" else x
