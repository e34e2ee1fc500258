"""Each of the IR's scalar functions, on Vectors."""

from __future__ import annotations

from collections.abc import Sequence

from tensorbrook._src.compiler.llvm import elementary
from tensorbrook._src.compiler.llvm.vectors import Vector, vector_type
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType

_INTRINSICS = {"sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "round": "rint"}


def apply(function: str, args: Sequence[Vector], dtype: DType) -> Vector:
    x, y = args[0], args[-1]
    match function:
        case "cast":
            return cast(x, dtype)
        case "bitcast":
            return x.convert("bitcast", dtype)
        case "where":
            return x.select(args[1], y)
        case "multiply_add":
            return x.times_plus(args[1], y)
        case "negate":
            return -x
        case "abs":
            return abs(x)
        case "not":
            return x ^ -1
        case "maximum" | "minimum":
            return _extreme(function, *((y, x) if x.number is not None else (x, y)))
        case "divide" | "remainder" if dtype.is_integer:
            return _divide_integers(function, x, y)
        case "shift_left" | "shift_right":
            return x.binary(function, _clamp(y, 0, dtype.size * 8 - 1))
    if function in _INTRINSICS:
        return x.intrinsic(_INTRINSICS[function]) if dtype.is_floating else x
    if function in elementary.FUNCTIONS:
        return elementary.FUNCTIONS[function](*args)
    return x.binary(function, y)


def _clamp(x: Vector, low: int, high: int) -> Vector:
    if x.number is not None:
        return x.like(min(max(int(x.number), low), high))
    return x.at_least(low).at_most(high)


def _extreme(function: str, x: Vector, y: Vector) -> Vector:
    result = x.at_least(y) if function == "maximum" else x.at_most(y)
    could_be_nan = y.dtype.is_floating and (y.number is None or y.number != y.number)
    return y.differs(y).select(y, result) if could_be_nan else result


def _divide_integers(function: str, x: Vector, y: Vector) -> Vector:
    """The processor traps on a divisor of 0, and on the least integer over -1."""
    if y.number is not None and y.number > 0:
        return x.binary(function, y)
    zero = y.equals(0)
    minus_one = y.equals(-1) if not x.dtype.is_unsigned else zero
    result = x.binary(function, (zero | minus_one).select(1, y))
    return zero.select(0, minus_one.select(-x, result) if function == "divide" else result)


def cast(x: Vector, dtype: DType) -> Vector:
    source = x.dtype
    if source is dtype:
        return x
    if source in dtypes.HALVES:
        return cast(_widen(x), dtype)
    if dtype in dtypes.HALVES:
        return _narrow(cast(x, dtypes.float32), dtype)
    if dtype is dtypes.bool_:
        return x.differs(0)
    if source is dtypes.bool_:
        return x.select(Vector.literal(x.function, 1, dtype, x.lanes), 0)
    if source.is_floating and dtype.is_floating:
        return x.convert("fpext" if dtype.size > source.size else "fptrunc", dtype)
    if source.is_floating:
        # Out of range the instruction gives poison, which a select may safely pass over.
        result = x.convert("fptoui" if dtype.is_unsigned else "fptosi", dtype)
        result = (x >= float(dtype.max + 1)).select(dtype.max, result)
        return x.differs(x).select(0, (x <= float(dtype.min)).select(dtype.min, result))
    if dtype.is_floating:
        return x.convert("uitofp" if source.is_unsigned else "sitofp", dtype)
    grow = "zext" if source.is_unsigned else "sext"
    return x.convert("trunc" if dtype.size < source.size else grow, dtype)


def _converts_float16(x: Vector) -> bool:
    target = x.function.module.target
    return target.has("f16c") or not target.is_x86


def _widen(x: Vector) -> Vector:
    if x.dtype is dtypes.float16 and _converts_float16(x):
        half = vector_type("half", x.lanes)
        value = x.function.let(f"bitcast {x} to {half}")
        return x.let(f"fpext {half} {value} to {vector_type('float', x.lanes)}", dtypes.float32)
    bits = x.convert("zext", dtypes.uint32)
    if x.dtype is dtypes.bfloat16:
        return (bits << 16).convert("bitcast", dtypes.float32)
    size = bits & 0x7FFF
    normal = (size << 13) + (size >= 0x7C00).select(224 << 23, size.like(112 << 23))
    tiny = (size.convert("uitofp", dtypes.float32) * 2.0**-24).convert("bitcast", dtypes.uint32)
    return ((size < 0x400).select(tiny, normal) | (bits & 0x8000) << 16).convert(
        "bitcast", dtypes.float32
    )


def _narrow(x: Vector, dtype: DType) -> Vector:
    """To nearest, ties to even."""
    if dtype is dtypes.float16 and _converts_float16(x):
        half = vector_type("half", x.lanes)
        value = x.function.let(f"fptrunc {x} to {half}")
        return x.let(f"bitcast {half} {value} to {vector_type('i16', x.lanes)}", dtype)
    bits, nan = x.convert("bitcast", dtypes.uint32), x.differs(x)
    if dtype is dtypes.bfloat16:
        return nan.select(0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).convert("trunc", dtype)
    size = bits & 0x7FFFFFFF
    normal = ((size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13).at_most(0x7C00)
    tiny = (abs(x) + 0.5).convert("bitcast", dtypes.uint32) - (126 << 23)
    result = nan.select(0x7E00, (size < 113 << 23).select(tiny, normal))
    return (result | (bits >> 16 & 0x8000)).convert("trunc", dtype)
