"""Changes of dtype, between real and complex numbers too."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Call, Op, Rule, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.ops import arithmetic, creation
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.elementwise import Unary, unary, unbroadcast


def _cast_kernel(x: np.ndarray, DstT: DType) -> np.ndarray:
    if x.dtype.hasobject or DstT is dtypes.string:
        raise errors.UnimplementedError.of("strings cannot be cast; see tf.strings")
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
    types=dict.fromkeys(
        ("SrcT", "DstT"), dtypes.NUMBERS | dtypes.QUARTERS | dtypes.BOOL | dtypes.STRING
    ),
    sparse_gradient=True,
    self_checking=True,
    slow_in_halves=True,
)


@elementwise_in(1)
def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """`x` as another dtype. Floats are rounded towards zero to become integers."""
    if type(x) is IndexedSlices:
        return IndexedSlices(cast(x.values, dtype, name), x.indices, x.dense_shape)  # type: ignore[return-value]
    x, dtype = convert_to_tensor(x), dtypes.as_dtype(dtype)
    return x if x.dtype is dtype else CAST(x, DstT=dtype, name=name)


@elementwise_in(1)
def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """`cast`, after clamping to the range that both dtypes can hold."""
    x, dtype = convert_to_tensor(value), dtypes.as_dtype(dtype)
    if x.dtype.is_complex and dtype.is_complex:
        first, second = (saturate_cast(part(x), dtype.real_dtype) for part in (real, imag))
        return complex_(first, second, name)
    x = real(x)
    ranges = [(int(each.min), int(each.max)) for each in (x.dtype, dtype.real_dtype)]
    low, high = max(ranges[0][0], ranges[1][0]), min(ranges[0][1], ranges[1][1])
    x = arithmetic.minimum(x, _towards_zero(high, x.dtype))
    return cast(arithmetic.maximum(x, _towards_zero(low, x.dtype)), dtype, name)


def _towards_zero(number: int, dtype: DType) -> Any:
    """The nearest value of `dtype` that is no further from zero."""
    scalar = dtype.numpy.type
    nearest = scalar(float(number) if dtype.is_floating else number)
    return np.nextafter(nearest, scalar(0)) if abs(int(nearest)) > abs(number) else nearest


def _bitcast_dims(x: Tensor, type: DType) -> Dims:
    dims, before, after = x.dims, x.dtype.size, type.size
    if dims is None or before == after:
        return dims
    if before > after:
        return (*dims, before // after)
    if not dims or dims[-1] not in (None, after // before):
        raise ValueError(f"the last axis must have size {after // before} to become {type.name}")
    return dims[:-1]


def _bitcast_kernel(x: np.ndarray, type: DType) -> np.ndarray:
    return x.ravel().view(type.numpy).reshape(_bitcast_dims(wrap(x), type) or ())


def _lower_bitcast(x: ir.Value, type: DType) -> ir.Value:
    """Between sizes, the first of the narrow elements is the wide one's least significant part."""
    if x.dtype.size == type.size:
        return ir.bitcast(x, type)
    source, target = (dtypes.as_dtype(f"uint{8 * each.size}") for each in (x.dtype, type))
    narrow, wide = sorted((source, target), key=lambda each: each.size)
    shifts = ir.constant(np.arange(0, 8 * wide.size, 8 * narrow.size), wide)
    bits = ir.cast(ir.bitcast(x, source), wide)
    if source is wide:
        return ir.bitcast(ir.cast(ir.reshape(bits, (*x.shape, 1)) >> shifts, target), type)
    return ir.bitcast(ir.reduce("add", bits << shifts, [-1]), type)


BITCAST = Op(
    "Bitcast(input: T, *, type: type) -> output: type",
    kernel=_bitcast_kernel,
    shape=_bitcast_dims,
    gradient=no_gradient,
    lower=_lower_bitcast,
    types=dict.fromkeys(("T", "type"), dtypes.NUMBERS | dtypes.QUANTIZED_DTYPES),
    self_checking=True,
)


@elementwise_in(1)
def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same bytes as another dtype. A change of size adds or consumes a last axis."""
    return BITCAST(convert_to_tensor(input), type=dtypes.as_dtype(type), name=name)


def widen(x: Tensor) -> Tensor:
    """float32 for the two 16-bit floats, so that a formula of several steps rounds only once."""
    return cast(x, dtypes.float32) if x.dtype in dtypes.HALVES else x


_conj: Unary = unary(
    "Conj",
    "",
    np.conj,
    dtypes.COMPLEX,
    lambda g, x, y: _conj(g),
    signature="(input: T) -> output: T",
)


@elementwise_in(1)
def conj(x: Any, name: str | None = None) -> Tensor:
    """The complex conjugate. A real tensor is returned as it is."""
    x = convert_to_tensor(x)
    return _conj(x, name) if x.dtype.kind == "complex" else x


def _complex_kernel(real: np.ndarray, imag: np.ndarray, Tout: DType) -> np.ndarray:
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), Tout.numpy)
    result.real, result.imag = real, imag
    return result


def _complex_gradient(call: Call, g: Tensor) -> list[Tensor]:
    first, second = call.inputs
    return [unbroadcast(real(g), first, second), unbroadcast(imag(g), second, first)]


COMPLEX = Op(
    "Complex(real: T, imag: T, *, Tout: type = complex64) -> out: Tout",
    kernel=_complex_kernel,
    shape=lambda real, imag, Tout: shapes.broadcast(real.dims, imag.dims),
    gradient=_complex_gradient,
    types={"T": dtypes.FLOATS - dtypes.HALVES, "Tout": dtypes.COMPLEX},
    self_checking=True,
)


@elementwise_in(2)
def complex_(real: Any, imag: Any, name: str | None = None) -> Tensor:
    """Complex numbers from their two parts, which are both float32 or both float64."""
    real, imag = convert_to_tensor(real), convert_to_tensor(imag)
    if real.dtype is not imag.dtype or real.dtype not in (dtypes.float32, dtypes.float64):
        raise TypeError(
            f"both parts must be float32 or float64, not {real.dtype.name} and {imag.dtype.name}"
        )
    return COMPLEX(real, imag, Tout=complex_dtype(real.dtype), name=name)


def complex_dtype(dtype: DType) -> DType:
    """The complex dtype of the same precision."""
    return dtypes.complex128 if dtype.real_dtype is dtypes.float64 else dtypes.complex64


def _real_valued(
    name: str, kernel: Rule, gradient: Rule, x: str = "input", y: str = "output"
) -> Rule:
    """An op from complex to real numbers. `gradient` takes (g, x)."""
    op = Op(
        f"{name}({x}: T, *, Tout: type = float32) -> {y}: Tout",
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
    "ComplexAbs", np.abs, lambda g, x: cast(g, x.dtype) * arithmetic.sign(x), "x", "y"
)


@elementwise_in(1)
def real(input: Any, name: str | None = None) -> Tensor:
    """The real part."""
    x = convert_to_tensor(input)
    return _real(x, name) if x.dtype.is_complex else x


@elementwise_in(1)
def imag(input: Any, name: str | None = None) -> Tensor:
    """The imaginary part, which for a real tensor is zero."""
    x = convert_to_tensor(input)
    return _imag(x, name) if x.dtype.is_complex else creation.zeros_like(x, name=name)


@elementwise_in(1)
def angle(input: Any, name: str | None = None) -> Tensor:
    """The argument in radians, from -pi to pi."""
    x = convert_to_tensor(input)
    if x.dtype.is_complex:
        return _angle(x, name)
    return arithmetic.multiply(cast(x < 0, x.dtype), np.pi, name)
