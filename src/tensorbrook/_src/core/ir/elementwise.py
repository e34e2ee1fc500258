"""Scalar functions, mapped over operands of one dtype that broadcast together."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.ir.nodes import Value, constant, node, require_dtype
from tensorbrook._src.core.ir.views import broadcast, reshape

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal"})
# On integers `divide` and `remainder` round towards zero, and give 0 for a divisor of 0.
# `maximum` and `minimum` propagate NaN. `round` takes ties to even. Shift counts are clamped to the
# width, and `shift_right` keeps a signed type's sign. The bitwise functions serve bool as well.
ARITHMETIC = frozenset(
    "add subtract multiply divide remainder negate abs maximum minimum floor ceil round sqrt "
    "and or xor not shift_left shift_right".split()
)
TRANSCENDENTALS = frozenset(
    "exp expm1 log log1p pow tanh sigmoid erf erfc sin cos tan asin acos atan atan2 "
    "sinh cosh asinh acosh atanh".split()
)
FUNCTIONS = ARITHMETIC | COMPARISONS | TRANSCENDENTALS | {"where", "cast", "bitcast"}


def _operands(operands: Any) -> list[Value]:
    dtype = next(each.dtype for each in operands if isinstance(each, Value))
    values = [each if isinstance(each, Value) else constant(each, dtype) for each in operands]
    assert all(value.dtype is dtype for value in values), values
    return values


def _map(function: str, args: list[Value], dtype: DType) -> Value:
    """Along an axis that every operand only repeats, the function is applied once."""
    shape = args[0].shape
    if any(arg.shape != shape or arg.primitive == "broadcast" for arg in args):
        shape = np.broadcast_shapes(*(arg.shape for arg in args))
        sources = [arg.args[0] if arg.primitive == "broadcast" else arg for arg in args]
        needed = np.broadcast_shapes(*(source.shape for source in sources))
        args = [broadcast(source, needed) for source in sources]
    return broadcast(node(function, args, None, args[0].shape, dtype), shape)


def _is_all(value: Value, number: int) -> bool:
    one = value.args[0] if value.primitive == "broadcast" else value
    return one.size == 1 and one.known is not None and one.known.item() == number


def apply(function: str, *operands: Any) -> Value:
    """One of `ARITHMETIC`, `COMPARISONS` or `TRANSCENDENTALS`. Python numbers may be operands."""
    assert function in FUNCTIONS, function
    args = _operands(operands)
    dtype = args[0].dtype
    assert dtype.is_floating or function not in TRANSCENDENTALS, (function, dtype)
    neutral = {"multiply": 1, "add": None if dtype.is_floating else 0}.get(function)
    if neutral is not None:
        for kept, other in (args, args[::-1]):
            if _is_all(other, neutral):
                return broadcast(kept, np.broadcast_shapes(kept.shape, other.shape))
    return _map(function, args, dtypes.bool_ if function in COMPARISONS else dtype)


def where(condition: Value, if_true: Any, if_false: Any) -> Value:
    """At least one of the two alternatives must be a Value."""
    args = _operands([if_true, if_false])
    if condition.size == 1 and condition.known is not None:
        shape = np.broadcast_shapes(condition.shape, *(arg.shape for arg in args))
        return broadcast(args[0] if condition.known.item() else args[1], shape)
    return _map("where", [condition, *args], args[0].dtype)


def cast(x: Value, dtype: DType) -> Value:
    """From a float to an integer, this rounds towards zero and saturates, and NaN gives 0."""
    require_dtype(dtype)
    if x.dtype is dtype:
        return x
    if x.size == 1 and x.known is not None and not (x.dtype.is_floating and dtype.is_integer):
        return constant(x.known, dtype)
    return _map("cast", [x], dtype)


def bitcast(x: Value, dtype: DType) -> Value:
    """The same bits as another dtype of the same size."""
    assert x.dtype.size == dtype.size
    return x if x.dtype is dtype else _map("bitcast", [x], dtype)


def widen(x: Value) -> Value:
    """float32 for the two 16-bit floats, so that a formula of several steps rounds only once."""
    return cast(x, dtypes.float32) if x.dtype in dtypes.HALVES else x


def scalar(x: Value) -> Value:
    return reshape(x, ())


equal, not_equal = partial(apply, "equal"), partial(apply, "not_equal")
maximum, minimum = partial(apply, "maximum"), partial(apply, "minimum")
exp, log, sqrt = partial(apply, "exp"), partial(apply, "log"), partial(apply, "sqrt")


def _operator(function: str, swapped: bool = False) -> Callable[..., Value]:
    return lambda *operands: apply(function, *(operands[::-1] if swapped else operands))


for _name, _function in {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "and": "and",
    "or": "or",
    "xor": "xor",
    "lshift": "shift_left",
    "rshift": "shift_right",
}.items():
    setattr(Value, f"__{_name}__", _operator(_function))
    setattr(Value, f"__r{_name}__", _operator(_function, swapped=True))
Value.__neg__, Value.__invert__ = _operator("negate"), _operator("not")
Value.__lt__, Value.__gt__ = _operator("less"), _operator("less", swapped=True)
Value.__le__, Value.__ge__ = _operator("less_equal"), _operator("less_equal", swapped=True)
