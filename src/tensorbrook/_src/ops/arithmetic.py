"""Elementwise arithmetic."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.dtypes import FLOATS, INEXACT, NUMBERS, REALS, SIGNED, STRING
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Op, Rule
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, comparisons, creation, selection, transcendental
from tensorbrook._src.ops.composites import elementwise_in, overridable
from tensorbrook._src.ops.elementwise import Binary, Unary, binary, in_float32, unary

# The signature of an op that gives a function's gradient from that function's output.
_FROM_OUTPUT = "(y: T, dy: T) -> z: T"

add = binary(
    "AddV2",
    "x + y. Strings are joined.",
    np.add,
    NUMBERS | STRING,
    gradient=(lambda g, x, y, z: g, lambda g, x, y, z: g),
    lower="add",
)
subtract = binary(
    "Sub",
    "x - y.",
    np.subtract,
    NUMBERS,
    gradient=(lambda g, x, y, z: g, lambda g, x, y, z: -g),
    lower="subtract",
)
multiply = binary(
    "Mul",
    "x * y.",
    np.multiply,
    NUMBERS,
    gradient=(lambda g, x, y, z: g * casts.conj(y), lambda g, x, y, z: g * casts.conj(x)),
    lower="multiply",
)
realdiv = binary(
    "RealDiv",
    "x / y, for floating-point and complex tensors.",
    np.divide,
    INEXACT,
    gradient=(lambda g, x, y, z: g / casts.conj(y), lambda g, x, y, z: g * casts.conj(-z / y)),
    lower="divide",
)
negative = unary("Neg", "-x.", np.negative, SIGNED, lambda g, x, y: -g, "negate")
square = unary(
    "Square",
    "x * x.",
    np.square,
    NUMBERS,
    lambda g, x, y: g * (casts.conj(x) * 2.0),
    lambda x: x * x,
)
squared_difference = binary(
    "SquaredDifference",
    "|x - y| squared.",
    lambda x, y: (z := x - y) * (z.conj() if z.dtype.kind == "c" else z),
    SIGNED,
    gradient=(lambda g, x, y, z: 2.0 * g * (x - y), lambda g, x, y, z: 2.0 * g * (y - x)),
    lower=lambda x, y: (x - y) * (x - y),
)

_sqrt_grad = binary(
    "SqrtGrad",
    "The gradient of `sqrt`, from its output.",
    lambda y, dy: dy / (y + y).conj(),
    INEXACT,
    gradient=(
        lambda g, y, dy, z: -casts.conj(g / y) * z,
        lambda g, y, dy, z: 0.5 * g / y,
    ),
    lower=lambda y, dy: dy / (y + y),
    signature=_FROM_OUTPUT,
)
sqrt: Unary = unary(
    "Sqrt",
    "The square root.",
    np.sqrt,
    INEXACT,
    lambda g, x, y: _sqrt_grad(y, g),
    "sqrt",
    slow=True,
)
_rsqrt_grad: Binary = binary(
    "RsqrtGrad",
    "The gradient of `rsqrt`, from its output.",
    in_float32(lambda y, dy: -0.5 * (dy * y.conj()) * (y * y).conj()),
    INEXACT,
    gradient=(
        lambda g, y, dy, z: -1.5 * casts.conj(g * square(y)) * dy,
        lambda g, y, dy, z: _rsqrt_grad(casts.conj(y), g),
    ),
    lower=lambda y, dy: -0.5 * (dy * y) * (y * y),
    signature=_FROM_OUTPUT,
)
rsqrt = unary(
    "Rsqrt",
    "1 / sqrt(x).",
    in_float32(lambda x: np.reciprocal(np.sqrt(x))),
    INEXACT,
    lambda g, x, y: _rsqrt_grad(y, g),
    lambda x: 1 / ir.sqrt(x),
)
reciprocal = unary(
    "Reciprocal",
    "1 / x.",
    np.reciprocal,
    INEXACT,
    lambda g, x, y: -g * square(casts.conj(y)),
    lambda x: 1 / x,
)


def _or_zero(kernel: Rule) -> Rule:
    """`kernel(x, y)`, but zero wherever y is."""
    return lambda x, y: np.where(y == 0, y.dtype.type(0), kernel(x, y))


_divide_no_nan: Binary = binary(
    "DivNoNan",
    "",
    _or_zero(np.divide),
    INEXACT,
    gradient=(
        lambda g, x, y, z: _divide_no_nan(g, casts.conj(y)),
        lambda g, x, y, z: g * casts.conj(_divide_no_nan(-z, y)),
    ),
    lower=lambda x, y: ir.where(ir.equal(y, 0), 0, x / y),
)
multiply_no_nan: Binary = binary(
    "MulNoNan",
    "x * y, and 0 where y is 0, even if x is infinite or NaN.",
    _or_zero(np.multiply),
    INEXACT,
    gradient=(
        lambda g, x, y, z: multiply_no_nan(g, casts.conj(y)),
        lambda g, x, y, z: multiply_no_nan(casts.conj(x), g),
    ),
    lower=lambda x, y: ir.where(ir.equal(y, 0), 0, x * y),
)


@elementwise_in(2)
def divide_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y, and 0 where y is 0."""
    return _divide_no_nan(*_as_inexact(x, y), name)


@elementwise_in(1)
def reciprocal_no_nan(x: Any, name: str | None = None) -> Tensor:
    """1 / x, and 0 where x is 0."""
    return divide_no_nan(1.0, convert_to_tensor(x), name)


def _sign_gradient(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    if not x.dtype.is_complex:
        return creation.zeros_like(x)
    return divide_no_nan(g - casts.conj(g) * square(y), 2.0 * casts.cast(abs_(x), x.dtype))


sign: Unary = unary(
    "Sign",
    "-1, 0 or 1, and x / |x| for a complex number.",
    np.sign,
    SIGNED,
    _sign_gradient,
    lambda x: ir.where(x > 0, 1, ir.where(x < 0, -1, x)),
)
_abs = unary("Abs", "", np.abs, REALS & SIGNED, lambda g, x, y: g * sign(x), "abs")


@elementwise_in(1)
def abs_(x: Any, name: str | None = None) -> Tensor:
    """|x|, which is real even if x is complex."""
    x = convert_to_tensor(x)
    return casts.magnitude(x, name) if x.dtype.kind == "complex" else _abs(x, name)


floor = unary("Floor", "The largest integer that is at most x.", np.floor, FLOATS, None, "floor")
ceil = unary("Ceil", "The smallest integer that is at least x.", np.ceil, FLOATS, None, "ceil")
rint = unary("Rint", "The nearest integer, with ties to even.", np.rint, FLOATS, None, "round")
_round = unary("Round", "", np.rint, FLOATS, None, "round")


@elementwise_in(1)
def round_(x: Any, name: str | None = None) -> Tensor:
    """The nearest integer, with ties to even."""
    x = convert_to_tensor(x)
    return x if x.dtype.is_integer else _round(x, name)


maximum = binary(
    "Maximum",
    "The larger of x and y, or NaN if either is.",
    np.maximum,
    REALS,
    gradient=(
        lambda g, x, y, z: selection.where(x >= y, g, 0.0),
        lambda g, x, y, z: selection.where(x >= y, 0.0, g),
    ),
    lower="maximum",
)
minimum = binary(
    "Minimum",
    "The smaller of x and y, or NaN if either is.",
    np.minimum,
    REALS,
    gradient=(
        lambda g, x, y, z: selection.where(x <= y, g, 0.0),
        lambda g, x, y, z: selection.where(x <= y, 0.0, g),
    ),
    lower="minimum",
)


def _base_gradient(g: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    x, y, known = casts.conj(x), casts.conj(y), static.value(y)
    lowered = y - 1.0
    if known is None or not known.all():  # x**0 is constant even at 0, where x**-1 is infinite.
        lowered = selection.where(comparisons.equal(x, 0.0) & comparisons.equal(y, 0.0), y, lowered)
    return g * y * pow_(x, lowered)


def _exponent_gradient(g: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    has_log = comparisons.not_equal(x, 0.0) if x.dtype.is_complex else x > 0.0
    return g * casts.conj(z * transcendental.log(selection.where(has_log, x, 1.0)))


def _pow_kernel(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """NumPy has a shortcut only for real squares, and is otherwise forty times as slow."""
    if y.ndim == 0 and x.itemsize > 2 and (power := y.item()) in (2, 3, 4):
        return functools.reduce(np.multiply, [x] * int(power.real))
    return np.power(x, y)


def _lower_pow(x: ir.Value, y: ir.Value) -> ir.Value:
    shape = np.broadcast_shapes(x.shape, y.shape)
    power = y.known.item() if y.known is not None and y.size == 1 else None
    if power in (0, 1, 2, 3, 4):
        return functools.reduce(operator.mul, [x] * int(power), ir.full(shape, 1, x.dtype))
    if x.dtype.is_floating:
        return ir.apply("pow", x, y)
    ir.check(y >= 0)
    result = ir.full(shape, 1, x.dtype)
    for bit in range(int(x.dtype.max if power is None else power).bit_length()):
        result, x = ir.where(ir.equal((y >> bit) & 1, 1), result * x, result), x * x
    return result


pow_ = binary(
    "Pow",
    "x to the power y. An integer has no negative powers.",
    _pow_kernel,
    NUMBERS,
    gradient=(_base_gradient, _exponent_gradient),
    lower=_lower_pow,
)


def _as_inexact(x: Any, y: Any) -> tuple[Any, Any]:
    """The operands of a division. Integers become floats wide enough to hold them."""
    if not (
        isinstance(x, Tensor)
        and x.dtype.kind == "float"
        and getattr(y, "dtype", x.dtype) is x.dtype
    ):
        x, y = convert_alike((x, y))
        if x.dtype is not y.dtype:
            raise TypeError(f"cannot divide {x.dtype.name} by {y.dtype.name}; cast one of them")
        if x.dtype.is_integer:
            wide = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
            x, y = casts.cast(x, wide), casts.cast(y, wide)
    return x, y


@elementwise_in(2)
def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y. Integers are divided as floats."""
    x, y = _as_inexact(x, y)
    return realdiv(x, y, name)


def divide(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y, as Python divides."""
    return truediv(x, y, name)


@overridable
def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """A scalar times a tensor or an IndexedSlices."""
    x = x if isinstance(x, IndexedSlices) else convert_to_tensor(x)
    scalar = convert_to_tensor(scalar, x.dtype)
    shapes.with_rank(scalar.dims, 0, "the scalar")
    if isinstance(x, IndexedSlices):
        return IndexedSlices(multiply(scalar, x.values, name), x.indices, x.dense_shape)
    return multiply(scalar, x, name)


@in_float32
def _sum_of_arrays(*terms: Any) -> Any:
    return functools.reduce(np.add, terms)


def _add_n_kernel(*terms: Any) -> Any:
    if isinstance(terms[0], Variant):
        return functools.reduce(lambda a, b: a.add(b), terms)
    return _sum_of_arrays(*terms)


def _lower_add_n(*terms: Any) -> Any:
    if not isinstance(terms[0], ir.Value):
        return functools.reduce(lambda a, b: a.add(b), terms)
    return ir.cast(functools.reduce(lambda a, b: a + b, map(ir.widen, terms)), terms[0].dtype)


ADD_N = Op(
    "AddN(inputs: N*T) -> sum: T",
    kernel=_add_n_kernel,
    shape=lambda *terms: functools.reduce(shapes.merge, [term.dims for term in terms]),
    gradient=lambda call, g: [g] * len(call.inputs),
    lower=_lower_add_n,
    contents=lambda *terms: terms[0].contents if terms[0].dtype is dtypes.variant else None,
    types=NUMBERS | {dtypes.variant},
)


@overridable
def add_n(inputs: Any, name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    terms = convert_alike(inputs) if isinstance(inputs, Iterable) else []
    if not terms:
        raise ValueError(f"add_n needs a list of at least one tensor, not {inputs!r:.80}")
    return ADD_N(*terms, name=name)


def accumulate_n(
    inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    """`add_n`, with a check of the terms' shape and dtype."""
    total = add_n(inputs, name)
    if tensor_dtype is not None and total.dtype != tensor_dtype:
        raise TypeError(f"the terms are {total.dtype.name}, but tensor_dtype is {tensor_dtype!r}")
    total.set_shape(shape)
    return total
