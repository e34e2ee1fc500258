"""Comparisons, tests of floating-point values, and logic."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import ir, shapes
from tensorbrook._src.core.dtypes import BOOL, FLOATS, NUMBERS, REALS, STRING
from tensorbrook._src.core.op import Op, Rule, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import EagerTensor, Tensor
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.elementwise import Binary, Unary, binary, convert_operands, unary


def _mismatched(first: Dims, second: Dims) -> bool:
    try:
        shapes.broadcast(first, second)
    except ValueError:
        return True
    return False


def _equality(name: str, compare: np.ufunc, if_mismatched: bool) -> Op:
    """Without `incompatible_shape_error`, shapes that don't broadcast give a scalar answer."""

    def kernel(x: np.ndarray, y: np.ndarray, incompatible_shape_error: bool) -> Any:
        try:
            return compare(x, y)
        except ValueError:
            if incompatible_shape_error:
                raise
            return if_mismatched

    def shape(x: Tensor, y: Tensor, incompatible_shape_error: bool) -> Dims:
        if not incompatible_shape_error and _mismatched(x.dims, y.dims):
            return ()
        return shapes.broadcast(x.dims, y.dims)

    def lower(x: ir.Value, y: ir.Value, incompatible_shape_error: bool) -> ir.Value:
        if _mismatched(x.shape, y.shape):
            return ir.constant(if_mismatched)
        return ir.apply(compare.__name__, x, y)

    return Op(
        name + "(x: T, y: T, *, incompatible_shape_error: bool = True) -> z: bool",
        kernel=kernel,
        shape=shape,
        gradient=no_gradient,
        lower=lower,
        types=NUMBERS | BOOL | STRING,
        self_checking=True,
    )


EQUAL = _equality("Equal", np.equal, False)
NOT_EQUAL = _equality("NotEqual", np.not_equal, True)


def operands(x: Any, y: Any) -> Any:
    """`convert_operands`, at no cost if both are eager tensors."""
    return (x, y) if type(x) is EagerTensor is type(y) else convert_operands(x, y)


@elementwise_in(2)
def equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x == y."""
    return EQUAL(*operands(x, y), name=name)


@elementwise_in(2)
def not_equal(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x != y."""
    return NOT_EQUAL(*operands(x, y), name=name)


def _ordering(name: str, doc: str, kernel: Rule, lower: Rule) -> Binary:
    return binary(name, doc, kernel, REALS, None, lower, "(x: T, y: T) -> z: bool")


less = _ordering("Less", "x < y.", np.less, lambda x, y: x < y)
less_equal = _ordering("LessEqual", "x <= y.", np.less_equal, lambda x, y: x <= y)
greater = _ordering("Greater", "x > y.", np.greater, lambda x, y: x > y)
greater_equal = _ordering("GreaterEqual", "x >= y.", np.greater_equal, lambda x, y: x >= y)


def _test(name: str, doc: str, kernel: Rule, lower: Rule) -> Unary:
    return unary(name, doc, kernel, FLOATS, None, lower, "(x: T) -> y: bool")


is_nan = _test("IsNan", "Whether x is NaN.", np.isnan, lambda x: ir.not_equal(x, x))
is_inf = _test(
    "IsInf", "Whether x is infinite.", np.isinf, lambda x: ir.equal(ir.apply("abs", x), math.inf)
)
is_finite = _test(
    "IsFinite",
    "Whether x is neither infinite nor NaN.",
    np.isfinite,
    lambda x: ir.apply("abs", x) < math.inf,
)

_CONNECTIVE = "(x: bool, y: bool) -> z: bool"
logical_and = binary("LogicalAnd", "x and y.", np.logical_and, BOOL, None, "and", _CONNECTIVE)
logical_or = binary("LogicalOr", "x or y.", np.logical_or, BOOL, None, "or", _CONNECTIVE)
logical_not = unary(
    "LogicalNot", "not x.", np.logical_not, BOOL, None, "not", "(x: bool) -> y: bool"
)


@elementwise_in(2)
def logical_xor(x: Any, y: Any, name: str | None = "LogicalXor") -> Tensor:
    """x or y, but not both."""
    return logical_and(logical_or(x, y), logical_not(logical_and(x, y)), name)
