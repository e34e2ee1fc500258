"""Elementwise arithmetic."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes
from tensorbrook._src.core.conversion import convert_alike
from tensorbrook._src.core.dtypes import INEXACT, NUMBERS, SIGNED, STRING
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts
from tensorbrook._src.ops.elementwise import binary, in_float32, unary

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
    "Square", "x * x.", np.square, NUMBERS, lambda g, x, y: g * (casts.conj(x) * 2), lambda x: x * x
)
sqrt = unary(
    "Sqrt", "The square root.", np.sqrt, INEXACT, lambda g, x, y: g * 0.5 / casts.conj(y), "sqrt"
)


def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y. Integers are divided as floats wide enough to hold them."""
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
    return realdiv(x, y, name)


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


def add_n(inputs: Any, name: str | None = None) -> Tensor:
    """The sum of a list of tensors of one shape."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError(f"add_n needs a list of at least one tensor, not {inputs!r:.80}")
    return ADD_N(*convert_alike(inputs), name=name)
