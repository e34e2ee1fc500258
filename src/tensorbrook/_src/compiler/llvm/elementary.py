"""Transcendental functions on whole vectors, as polynomials. The tests measure their error."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

from tensorbrook._src.compiler.llvm.vectors import Vector
from tensorbrook._src.core import dtypes

# The coefficients, lowest power first, are minimax fits for float32 and series for float64.
_EXPM1 = {  # (expm1(r) - r) / r^2, for |r| <= ln(2) / 2
    4: (0.5, 0.16666545, 0.0416662917, 0.00836635102, 0.00139460061),
    8: tuple(1 / math.factorial(n) for n in range(2, 14)),
}
_TANH_ABOVE = (1, 0.133810148, 0.00349557586, 2.06088807e-05, 1.33543825e-08)
_TANH_BELOW = (1, 0.467143297, 0.0258769356, 0.000328561495, 7.77644402e-07)
_ERF_NEAR = (  # erf(x) / x in x^2, for |x| <= 1
    *(1.12837911, -0.37612626, 0.112835854, -0.026853811),
    *(0.00518832542, -0.000801017333, 7.85378725e-05),
)
_LOG_ERFC_FAR = (  # for 1 <= x <= 4
    *(0.000117618154, -1.12925494, -0.63384372, -0.107764773),
    *(0.0248065442, -0.00406006025, 0.00041319814, -1.94020668e-05),
)
_SCALED_ERFC = (  # erfc(x) exp(x^2) / t in t = 2 / (2 + x), for 0 <= x <= 10
    *(0.282065898, 0.282827795, 0.238904625, 0.224257424, -0.0944144055),
    *(0.413690984, -0.660573602, 0.421624541, -0.120067008, 0.0116837397),
)
# Constants as sums of parts with few bits, whose products with small integers are exact.
_LN2 = {
    4: (0.693359375, -2.12194440e-4),
    8: (6.93147180369123816490e-01, 1.90821492927058770002e-10),
}
_HALF_PI = (1.57079632673412561417e00, 6.07710050630396597660e-11, 2.02226624879595063154e-21)
_LARGEST_ANGLE = 1e6
_FRACTION_BITS, _BIAS = {4: 23, 8: 52}, {4: 127, 8: 1023}


def _from_c_library(name: str, *args: Vector) -> Vector:
    """One lane at a time."""
    x = args[0]
    name += "f" * (x.dtype.size == 4)
    return x.for_each_lane(
        lambda lane: x.function.call(x.element, name, *(str(arg.lane(lane)) for arg in args))
    )


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.times_plus(x, coefficient)
    return result


def _reduce_by_ln2(x: Vector) -> tuple[Vector, Vector]:
    """(r, 2^(n-1)) with x = r + n ln(2). The halved power has room for the largest results."""
    size = x.dtype.size
    bits, bias = _FRACTION_BITS[size], _BIAS[size]
    x = x.at_least((0.6 - bias) * math.log(2)).at_most((bias + 1.4) * math.log(2))
    # Adding this rounds to an integer, and leaves the biased exponent in the low bits.
    rounder = 1.5 * 2**bits + bias - 1
    shifted = x.times_plus(1 / math.log(2), rounder)
    n = shifted - rounder
    for part in _LN2[size]:
        x = n.times_plus(-part, x)
    return x, (shifted.bits() << bits).convert("bitcast", x.dtype)


def exp(x: Vector, terms: int | None = None) -> Vector:
    r, half_power = _reduce_by_ln2(x)
    coefficients = (1, 1, *_EXPM1[x.dtype.size])[:terms]
    return _polynomial(r, [2 * each for each in coefficients]) * half_power


def expm1(x: Vector) -> Vector:
    r, half_power = _reduce_by_ln2(x)
    small = (r * r).times_plus(_polynomial(r, _EXPM1[x.dtype.size]), r)
    return (abs(x) < 0.34).select(small, small.times_plus(half_power, half_power - 0.5) * 2)


def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(-x))


def tanh(x: Vector) -> Vector:
    if x.dtype is dtypes.float64:
        grown = expm1(abs(x).at_most(20) * 2)
        return (grown / (grown + 2)).intrinsic("copysign", x)
    x = x.at_least(-9.2).at_most(9.2)
    square = x * x
    ratio = x * _polynomial(square, _TANH_ABOVE) / _polynomial(square, _TANH_BELOW)
    return ratio.at_least(-1).at_most(1)


def log(x: Vector, terms: int | None = None) -> Vector:
    size = x.dtype.size
    # x = m 2^n, with m between the square roots of 1/2 and 2.
    n = (x.bits() - x.like(math.sqrt(0.5)).bits()) >> _FRACTION_BITS[size]
    f = (x.bits() - (n << _FRACTION_BITS[size])).convert("bitcast", x.dtype) - 1
    s = f / (f + 2)
    square, power = s * s, n.convert("trunc", dtypes.int32).convert("sitofp", x.dtype)
    coefficients = [2 / k for k in range(3, 11 if size == 4 else 23, 2)][:terms]
    tail = square * _polynomial(square, coefficients)
    high, low = _LN2[size]
    result = power.times_plus(high, power.times_plus(low, s.times_plus(tail - f, f)))
    result = (x < math.inf).select(result, x)
    return (x <= 0).select(x.equals(0).select(-math.inf, x.like(math.nan)), result)


def log1p(x: Vector) -> Vector:
    rounded = x + 1
    exact = rounded.equals(1) | rounded.equals(math.inf)
    return exact.select(x, log(rounded) * (x / (rounded - 1)))


def erf(x: Vector) -> Vector:
    if x.dtype is dtypes.float64:
        return _from_c_library("erf", x)
    far = 1 - exp(_polynomial(abs(x).at_most(4), _LOG_ERFC_FAR))
    return (abs(x) < 1).select(x * _polynomial(x * x, _ERF_NEAR), far.intrinsic("copysign", x))


def erfc(x: Vector) -> Vector:
    if x.dtype is dtypes.float64:
        return _from_c_library("erfc", x)
    size = abs(x).at_most(10)
    t = 2 / (size + 2)
    # The square of a number with half the bits is exact, and the rest of x^2 is small.
    high = (size.bits() & -4096).convert("bitcast", x.dtype)
    rest = _polynomial((high - size) * (high + size), (1, 1, 1 / 2, 1 / 6, 1 / 24))
    tail = t * _polynomial(t, _SCALED_ERFC) * rest * exp(-high * high)
    return (x < 0).select(2 - tail, tail)


def power(x: Vector, y: Vector) -> Vector:
    if x.dtype is dtypes.float64:
        return _from_c_library("pow", x, y)
    size, wide_y = (each.convert("fpext", dtypes.float64) for each in (abs(x), y))
    # The series are cut to the terms that float32 can tell.
    result = exp(log(size, 5) * wide_y, 9).convert("fptrunc", x.dtype)
    result = (abs(x).equals(1) & y.equals(y) | x.equals(1) | y.equals(0)).select(1, result)
    whole, half = y.intrinsic("floor").equals(y), y * 0.5
    result = (whole & half.intrinsic("floor").differs(half)).select(
        result.intrinsic("copysign", x), result
    )
    return ((x < 0) & (x > -math.inf) & (whole ^ -1)).select(math.nan, result)


def _except_where(rare: Vector, result: Vector, name: str, *args: Vector) -> Vector:
    """`result`, with the C library's in the `rare` lanes."""
    function, lanes = result.function, result.lanes
    before = function.block
    mask = function.let(f"bitcast {rare} to i{lanes}")
    with function.when(f"icmp ne i{lanes} {mask}, 0"):
        careful = rare.select(_from_c_library(name, *args), result)
        inside = function.block
    return result.let(f"phi {result.type} [{result.name}, %{before}], [{careful.name}, %{inside}]")


def _circular(name: str, x: Vector) -> Vector:
    wide, rounder = x.convert("fpext", dtypes.float64), 1.5 * 2**52
    shifted = wide.times_plus(2 / math.pi, rounder)
    for part in _HALF_PI:
        wide = (shifted - rounder).times_plus(-part, wide)
    r, turns = wide.convert("fptrunc", x.dtype), shifted.bits()
    turns = turns.convert("trunc", x.bits().dtype) + int(name == "cos")
    square, terms = r * r, range(5 if x.dtype.size == 4 else 9)
    sine = r * _polynomial(square, [(-1) ** k / math.factorial(2 * k + 1) for k in terms])
    cosine = _polynomial(square, [(-1) ** k / math.factorial(2 * k) for k in terms])
    even = (turns & 1).equals(0)
    result = even.select(sine, cosine)
    if name == "tan":
        result /= even.select(cosine, -sine)
    else:
        result = (turns & 2).equals(0).select(result, -result)
    # Huge angles need more bits of pi than are here.
    return _except_where(abs(x) > _LARGEST_ANGLE, result, name, x)


def atan2(y: Vector, x: Vector) -> Vector:
    """The angle is folded into the first sixteenth of a turn."""
    rise, run = abs(y), abs(x)
    steep = rise > run
    slope = steep.select(run, rise) / steep.select(rise, run)
    slope = rise.equals(run).select(rise.equals(0).select(rise, 1), slope)
    far = slope > math.tan(math.pi / 8)
    t = far.select((slope - 1) / (slope + 1), slope)
    square, terms = t * t, range(1, 9 if x.dtype.size == 4 else 20)
    angle = (t * square).times_plus(
        _polynomial(square, [(-1) ** k / (2 * k + 1) for k in terms]), t
    )
    angle = far.select(angle + math.pi / 4, angle)
    angle = steep.select(math.pi / 2 - angle, angle)
    return (x.bits() < 0).select(math.pi - angle, angle).intrinsic("copysign", y)


def _other_side(x: Vector) -> Vector:
    """Of a right triangle whose hypotenuse is 1."""
    return ((1 - x) * (1 + x)).intrinsic("sqrt")


def sinh(x: Vector) -> Vector:
    grown = expm1(abs(x))
    result = ((grown + grown / (grown + 1)) * 0.5).intrinsic("copysign", x)
    return _except_where(grown.equals(math.inf), result, "sinh", x)


def cosh(x: Vector) -> Vector:
    grown = exp(abs(x))
    return _except_where(grown.equals(math.inf), (grown + 1 / grown) * 0.5, "cosh", x)


def asinh(x: Vector) -> Vector:
    square = x * x
    result = log1p(abs(x) + square / ((square + 1).intrinsic("sqrt") + 1))
    return _except_where(square.equals(math.inf), result.intrinsic("copysign", x), "asinh", x)


def acosh(x: Vector) -> Vector:
    square = (x - 1) * (x + 1)
    result = (x < 1).select(math.nan, log1p(x - 1 + square.intrinsic("sqrt")))
    return _except_where(square.equals(math.inf), result, "acosh", x)


def atanh(x: Vector) -> Vector:
    size = abs(x)
    return (log1p(size * 2 / (1 - size)) * 0.5).intrinsic("copysign", x)


def remainder(x: Vector, y: Vector) -> Vector:
    """In float64, a float32 times a whole number of up to 28 bits is exact."""
    if x.dtype is dtypes.float64:
        return x.binary("remainder", y)
    wide_x, wide_y = (each.convert("fpext", dtypes.float64) for each in (x, y))
    whole = (wide_x / wide_y).intrinsic("trunc")
    result = (wide_x - whole * wide_y).convert("fptrunc", x.dtype).intrinsic("copysign", x)
    return _except_where((abs(whole) > 2**28) | result.differs(result), result, "fmod", x, y)


FUNCTIONS: dict[str, Callable[..., Vector]] = {
    "exp": exp,
    "expm1": expm1,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "log": log,
    "log1p": log1p,
    "erf": erf,
    "erfc": erfc,
    "pow": power,
    **{name: functools.partial(_circular, name) for name in ("sin", "cos", "tan")},
    "asin": lambda x: atan2(x, _other_side(x)),
    "acos": lambda x: atan2(_other_side(x), x),
    "atan": lambda x: atan2(x, x.like(1)),
    "atan2": atan2,
    "sinh": sinh,
    "cosh": cosh,
    "asinh": asinh,
    "acosh": acosh,
    "atanh": atanh,
    "remainder": remainder,
}
