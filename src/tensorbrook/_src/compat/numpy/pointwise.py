"""Functions of each element."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.compat.numpy import axes
from tensorbrook._src.compat.numpy.promotion import (
    asarray,
    floating,
    known_rank,
    promoted,
    result_type,
)
from tensorbrook._src.core import conversion, errors
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    bitwise,
    casts,
    comparisons,
    creation,
    joining,
    quotients,
    reductions,
    selection,
    shaping,
    special,
    statistics,
    transcendental,
)
from tensorbrook._src.tracing.control_flow import loops


def _unary(function: Rule, convert: Rule = floating) -> Callable[[Any], Tensor]:
    def unary(x: Any) -> Tensor:
        return function(convert(x))

    return unary


def _binary(
    function: Rule, of_bools: Rule | None = None, convert: Rule = asarray
) -> Callable[[Any, Any], Tensor]:
    """Without `of_bools`, booleans are taken as small integers."""

    def binary(x1: Any, x2: Any) -> Tensor:
        x1, x2 = map(convert, promoted(x1, x2))
        if not x1.dtype.is_bool:
            return function(x1, x2)
        return (
            of_bools(x1, x2) if of_bools else function(asarray(x1, np.int8), asarray(x2, np.int8))
        )

    return binary


def truth(x: Any) -> Tensor:
    return asarray(x, bool)


def _magnitude(x: Tensor) -> Tensor:
    return x if x.dtype.is_unsigned or x.dtype.is_bool else arithmetic.abs_(x)


def _of_parts(test: Rule, combine: Rule) -> Callable[[Any], Tensor]:
    """A test of real numbers, which takes the two parts of a complex one in turn."""
    return _unary(
        lambda x: (
            combine(test(casts.real(x)), test(casts.imag(x))) if x.dtype.is_complex else test(x)
        )
    )


def _hypot(x: Tensor, y: Tensor) -> Tensor:
    """Sides whose squares would overflow or vanish are scaled first."""
    longer, info = arithmetic.maximum(abs(x), abs(y)), x.dtype.info
    high, low = math.sqrt(info.max) / 2, math.sqrt(info.tiny) / float(info.eps)
    is_extreme = ((longer > high) & (longer < math.inf)) | ((longer < low) & (longer > 0))
    scale = selection.where(is_extreme, longer, creation.ones_like(longer))
    length = scale * arithmetic.sqrt(arithmetic.square(x / scale) + arithmetic.square(y / scale))
    return selection.where(isinf(x) | isinf(y), asarray(math.inf, x.dtype), length)


def _log_of_sum(x: Tensor, y: Tensor) -> Tensor:
    return statistics.reduce_logsumexp(joining.stack(axes.broadcast_arrays(x, y)), 0)


def _gcd(x: Tensor, y: Tensor) -> Tensor:
    def step(x: Tensor, y: Tensor) -> list[Tensor]:
        done = y == 0
        return [selection.where(done, x, y), x % selection.where(done, creation.ones_like(y), y)]

    start = axes.broadcast_arrays(_magnitude(x), _magnitude(y))
    return loops.while_loop(lambda x, y: reductions.reduce_any(y != 0), step, start)[0]


def _heaviside(x: Tensor, at_zero: Tensor) -> Tensor:
    return selection.where(x == 0, at_zero, arithmetic.maximum(arithmetic.sign(x), 0))


def _sinc(x: Tensor) -> Tensor:
    angle = selection.where(x == 0, creation.ones_like(x), x) * math.pi
    return selection.where(x == 0, creation.ones_like(x), transcendental.sin(angle) / angle)


def _signbit(x: Tensor) -> Tensor:
    return (x < 0) | (1 / x < 0)


add = _binary(arithmetic.add, comparisons.logical_or)
subtract = _binary(arithmetic.subtract)
multiply = _binary(arithmetic.multiply, comparisons.logical_and)
divide = _binary(arithmetic.truediv, lambda x, y: floating(x) / floating(y))
floor_divide = _binary(quotients.floordiv)
mod = _binary(quotients.floormod)
power = _binary(arithmetic.pow_)
maximum = _binary(arithmetic.maximum, comparisons.logical_or)
minimum = _binary(arithmetic.minimum, comparisons.logical_and)
arctan2 = _binary(transcendental.atan2, convert=floating)
nextafter = _binary(special.nextafter, convert=floating)
heaviside = _binary(_heaviside, convert=floating)
hypot = _binary(_hypot, convert=floating)
logaddexp = _binary(_log_of_sum, convert=floating)
logaddexp2 = _binary(
    lambda x, y: _log_of_sum(x * math.log(2), y * math.log(2)) / math.log(2), convert=floating
)
gcd = _binary(_gcd)
lcm = _binary(lambda x, y: _magnitude(x // arithmetic.maximum(_gcd(x, y), 1) * y))
bitwise_and = _binary(bitwise.bitwise_and, comparisons.logical_and)
bitwise_or = _binary(bitwise.bitwise_or, comparisons.logical_or)
bitwise_xor = _binary(bitwise.bitwise_xor, comparisons.logical_xor)
equal = _binary(comparisons.equal)
not_equal = _binary(comparisons.not_equal)
greater = _binary(comparisons.greater)
greater_equal = _binary(comparisons.greater_equal)
less = _binary(comparisons.less)
less_equal = _binary(comparisons.less_equal)
logical_and = _binary(comparisons.logical_and, comparisons.logical_and, truth)
logical_or = _binary(comparisons.logical_or, comparisons.logical_or, truth)
logical_xor = _binary(comparisons.logical_xor, comparisons.logical_xor, truth)

logical_not = _unary(comparisons.logical_not, truth)
bitwise_not = _unary(lambda x: ~x, asarray)
absolute = _unary(_magnitude, asarray)
negative = _unary(lambda x: 0 - x if x.dtype.is_unsigned else arithmetic.negative(x), asarray)
positive = _unary(shaping.identity, asarray)
reciprocal = _unary(arithmetic.reciprocal, asarray)
square = _unary(arithmetic.square, asarray)
conj = _unary(casts.conj, asarray)
iscomplex = _unary(lambda x: casts.imag(x) != 0)
isreal = _unary(lambda x: casts.imag(x) == 0)
isnan = _of_parts(comparisons.is_nan, comparisons.logical_or)
isinf = _of_parts(comparisons.is_inf, comparisons.logical_or)
isfinite = _of_parts(comparisons.is_finite, comparisons.logical_and)
isposinf = _unary(lambda x: x == math.inf)
isneginf = _unary(lambda x: x == -math.inf)
signbit = _unary(_signbit)
ceil = _unary(arithmetic.ceil)
floor = _unary(arithmetic.floor)
fix = _unary(lambda x: selection.where(x < 0, arithmetic.ceil(x), arithmetic.floor(x)))
sqrt = _unary(arithmetic.sqrt)
cbrt = _unary(lambda x: arithmetic.sign(x) * abs(x) ** (1 / 3))
exp = _unary(transcendental.exp)
exp2 = _unary(lambda x: 2**x)
expm1 = _unary(transcendental.expm1)
log = _unary(transcendental.log)
log2 = _unary(lambda x: transcendental.log(x) / math.log(2))
log10 = _unary(lambda x: transcendental.log(x) / math.log(10))
log1p = _unary(transcendental.log1p)
sin = _unary(transcendental.sin)
cos = _unary(transcendental.cos)
tan = _unary(transcendental.tan)
sinc = _unary(_sinc)
sinh = _unary(transcendental.sinh)
cosh = _unary(transcendental.cosh)
tanh = _unary(transcendental.tanh)
arcsin = _unary(transcendental.asin)
arccos = _unary(transcendental.acos)
arctan = _unary(transcendental.atan)
arcsinh = _unary(transcendental.asinh)
arccosh = _unary(transcendental.acosh)
arctanh = _unary(transcendental.atanh)
deg2rad = _unary(lambda x: x * (math.pi / 180))
rad2deg = _unary(lambda x: x * (180 / math.pi))


def real(val: Any) -> Tensor:
    return casts.real(asarray(val))


def imag(val: Any) -> Tensor:
    return casts.imag(asarray(val))


def sign(x: Any, out: None = None, where: None = None, **kwargs: Any) -> Tensor:
    errors.reject("sign", out=out, where=where, **kwargs)
    x = asarray(x)
    return arithmetic.minimum(x, 1) if x.dtype.is_unsigned else arithmetic.sign(x)


def divmod_(x1: Any, x2: Any) -> tuple[Tensor, Tensor]:
    return floor_divide(x1, x2), mod(x1, x2)


def iscomplexobj(x: Any) -> bool:
    return result_type(x).is_complex


def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


def angle(z: Any, deg: bool = False) -> Tensor:
    radians = casts.angle(floating(z))
    return rad2deg(radians) if deg else radians


def around(a: Any, decimals: int = 0) -> Tensor:
    """Rounded to the nearest, or else to an even digit."""
    a, scale = asarray(a), 10.0**decimals
    if a.dtype.is_integer and decimals >= 0:  # A float would not hold a large one.
        return a
    if a.dtype.is_complex:
        return casts.complex_(around(real(a), decimals), around(imag(a), decimals))
    return casts.cast(arithmetic.round_(floating(a) * scale) / scale, a.dtype)


def clip(a: Any, a_min: Any, a_max: Any) -> Tensor:
    if a_min is None and a_max is None:
        raise ValueError("clip needs a_min or a_max")
    a = a if a_min is None else maximum(a, a_min)
    return a if a_max is None else minimum(a, a_max)


def isclose(
    a: Any, b: Any, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Tensor:
    a, b = map(floating, promoted(a, b))
    close = comparisons.equal(a, b) | ((abs(a - b) <= atol + rtol * abs(b)) & isfinite(b))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    a: Any, b: Any, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Tensor:
    return reductions.reduce_all(isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: Any, a2: Any) -> Tensor:
    a1, a2 = promoted(a1, a2)
    if known_rank(a1) != known_rank(a2) or not a1.shape.is_compatible_with(a2.shape):
        return conversion.constant(False)
    return reductions.reduce_all(shaping.shape(a1) == shaping.shape(a2)) & reductions.reduce_all(
        a1 == a2
    )


def polyval(p: Any, x: Any) -> Tensor:
    """The polynomial whose coefficients `p` start with the highest power."""
    p, x = promoted(p, x)
    return special.polyval(joining.unstack(axes.atleast_1d(p)), x) + creation.zeros_like(x)
