"""Changes of dtype, between real and complex numbers too."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, creation
from tensorbrook._src.ops.elementwise import unary, unbroadcast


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


def widen(x: Tensor) -> Tensor:
    """float32 for the two 16-bit floats, so that a formula of several steps rounds only once."""
    return cast(x, dtypes.float32) if x.dtype in dtypes.HALVES else x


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


def _complex_kernel(real: np.ndarray, imag: np.ndarray, Tout: DType) -> np.ndarray:
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), Tout.numpy)
    result.real, result.imag = real, imag
    return result


COMPLEX = Op(
    "Complex(real: T, imag: T, *, Tout: type = complex64) -> out: Tout",
    kernel=_complex_kernel,
    shape=lambda real, imag, Tout: shapes.broadcast(real.dims, imag.dims),
    gradient=lambda call, g: [
        unbroadcast(real(g), *call.inputs),
        unbroadcast(imag(g), *call.inputs[::-1]),
    ],
    types={"T": dtypes.FLOATS - dtypes.HALVES, "Tout": dtypes.COMPLEX},
    self_checking=True,
)


def complex_(real: Any, imag: Any, name: str | None = None) -> Tensor:
    """Complex numbers from their two parts, which are both float32 or both float64."""
    real, imag = convert_to_tensor(real), convert_to_tensor(imag)
    if real.dtype is not imag.dtype or real.dtype not in (dtypes.float32, dtypes.float64):
        raise TypeError(
            f"the parts must both be float32 or float64, not {real.dtype.name} and {imag.dtype.name}"
        )
    return COMPLEX(real, imag, Tout=complex_dtype(real.dtype), name=name)


def complex_dtype(dtype: DType) -> DType:
    """The complex dtype of the same precision."""
    return dtypes.complex128 if dtype.real_dtype is dtypes.float64 else dtypes.complex64


def _real_valued(name: str, kernel: Rule, gradient: Rule, names: str = "input output") -> Rule:
    """An op from complex to real numbers. `gradient` takes (g, x)."""
    op = Op(
        "{}({}: T, *, Tout: type = float32) -> {}: Tout".format(name, *names.split()),
        kernel=lambda x, Tout: kernel(x).astype(Tout.numpy),
        shape=lambda x, Tout: x.dims,
        gradient=lambda call, g: [gradient(g, call.inputs[0])],
        types=dtypes.COMPLEX,
        self_checking=True,
    )
    return lambda x, name: op(x, Tout=x.dtype.real_dtype, name=name)


def _imaginary(x: Tensor) -> Tensor:
    return complex_(convert_to_tensor(0.0, x.dtype), x)


_real = _real_valued("Real", np.real, lambda g, x: cast(g, x.dtype))
_imag = _real_valued("Imag", np.imag, lambda g, x: _imaginary(g))
_angle = _real_valued("Angle", np.angle, lambda g, x: _imaginary(g) / conj(x))
magnitude = _real_valued(
    "ComplexAbs", np.abs, lambda g, x: cast(g, x.dtype) * arithmetic.sign(x), "x y"
)


def real(input: Any, name: str | None = None) -> Tensor:
    """The real part."""
    x = convert_to_tensor(input)
    return _real(x, name) if x.dtype.is_complex else x


def imag(input: Any, name: str | None = None) -> Tensor:
    """The imaginary part, which for a real tensor is zero."""
    x = convert_to_tensor(input)
    return _imag(x, name) if x.dtype.is_complex else creation.zeros_like(x, name=name)


def angle(input: Any, name: str | None = None) -> Tensor:
    """The argument in radians, from -pi to pi."""
    x = convert_to_tensor(input)
    if x.dtype.is_complex:
        return _angle(x, name)
    return arithmetic.multiply(cast(x < 0, x.dtype), np.pi, name)
