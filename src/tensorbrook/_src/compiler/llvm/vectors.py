"""Vector: a register of any width, scalars included, and the IR's arithmetic on it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.compiler.llvm.writer import Function
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType

SIGNED_OF_SIZE = {1: dtypes.int8, 2: dtypes.int16, 4: dtypes.int32, 8: dtypes.int64}
# For floats, signed and unsigned integers.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "subtract": ("fsub", "sub", "sub"),
    "multiply": ("fmul", "mul", "mul"),
    "divide": ("fdiv", "sdiv", "udiv"),
    "remainder": ("frem", "srem", "urem"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shift_left": ("", "shl", "shl"),
    "shift_right": ("", "ashr", "lshr"),
}
_PREDICATES = {
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne"),
    "less": ("fcmp olt", "icmp slt", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule"),
}


def memory_type(dtype: DType) -> str:
    """The 16-bit floats are plain bits, which only `cast` looks into."""
    return {dtypes.float32: "float", dtypes.float64: "double"}.get(dtype) or f"i{dtype.size * 8}"


def vector_type(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


def _operator(function: str, swapped: bool = False) -> Callable[[Vector, Any], Vector]:
    def apply(self: Vector, other: Any) -> Vector:
        other = self.like(other)
        return other.binary(function, self) if swapped else self.binary(function, other)

    return apply


class Vector:
    def __init__(self, function: Function, name: str, dtype: DType, lanes: int) -> None:
        self.function, self.name, self.dtype, self.lanes = function, name, dtype, lanes
        self.element = "i1" if dtype is dtypes.bool_ else memory_type(dtype)
        self.type = vector_type(self.element, lanes)
        # The number in every lane, if this is a literal.
        self.number: Any = None

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @staticmethod
    def literal(function: Function, number: Any, dtype: DType, lanes: int) -> Vector:
        result, array = Vector(function, "", dtype, lanes), np.asarray(number).astype(dtype.numpy)
        if result.element in ("float", "double"):
            text = "0x" + struct.pack(">d", float(array)).hex()
        else:
            text = str(array.view(SIGNED_OF_SIZE[dtype.size].numpy))
        result.name = text if lanes == 1 else f"splat ({result.element} {text})"
        result.number = array[()]
        return result

    def renamed(self, name: str) -> Vector:
        return Vector(self.function, name, self.dtype, self.lanes)

    def like(self, other: Any) -> Vector:
        if isinstance(other, Vector):
            return other
        return Vector.literal(self.function, other, self.dtype, self.lanes)

    def let(self, expression: str, dtype: DType | None = None, lanes: int | None = None) -> Vector:
        name = self.function.let(expression)
        return Vector(self.function, name, dtype or self.dtype, lanes or self.lanes)

    def binary(self, function: str, other: Vector) -> Vector:
        """The bare instruction, which for integer division and shifts is not total."""
        kind = {"float": 0, "int": 1}.get(self.dtype.kind, 2)
        if function in _PREDICATES:
            return self.let(f"{_PREDICATES[function][kind]} {self}, {other.name}", dtypes.bool_)
        return self.let(f"{_INSTRUCTIONS[function][kind]} {self}, {other.name}")

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("multiply")
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shift_left"), _operator("shift_right")
    __lt__, __gt__ = _operator("less"), _operator("less", swapped=True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", swapped=True)
    equals, differs = _operator("equal"), _operator("not_equal")

    def __neg__(self) -> Vector:
        return self.let(f"fneg {self}") if self.dtype.is_floating else 0 - self

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs") if self.dtype.is_floating else (self < 0).select(-self, self)

    def select(self, if_true: Any, if_false: Any) -> Vector:
        model = if_true if isinstance(if_true, Vector) else if_false
        return model.let(f"select {self}, {model.like(if_true)}, {model.like(if_false)}")

    def at_least(self, bound: Any) -> Vector:
        """One instruction, as is `at_most`. A NaN here stays; a NaN bound is ignored."""
        return (self < bound).select(bound, self)

    def at_most(self, bound: Any) -> Vector:
        return (self > bound).select(bound, self)

    @property
    def suffix(self) -> str:
        scalar = {"float": "f32", "double": "f64"}.get(self.element, self.element)
        return scalar if self.lanes == 1 else f"v{self.lanes}{scalar}"

    def intrinsic(self, name: str, *others: Any) -> Vector:
        arguments = [str(self.like(each)) for each in (self, *others)]
        result = self.function.call(self.type, f"llvm.{name}.{self.suffix}", *arguments)
        return self.renamed(result)

    def times_plus(self, factor: Any, term: Any) -> Vector:
        if not self.dtype.is_floating:
            return self * factor + term
        return self.intrinsic("fmuladd", factor, term)

    def convert(self, instruction: str, dtype: DType) -> Vector:
        result = Vector(self.function, self.name, dtype, self.lanes)
        if result.type != self.type:
            result.name = self.function.let(f"{instruction} {self} to {result.type}")
        return result

    def bits(self) -> Vector:
        return self.convert("bitcast", SIGNED_OF_SIZE[self.dtype.size])

    def lane(self, index: int) -> Vector:
        return self if self.lanes == 1 else self.let(f"extractelement {self}, i32 {index}", lanes=1)

    def shuffle(self, picks: Sequence[int], other: Vector | None = None) -> Vector:
        """Lanes from `lanes` upward are those of `other`."""
        if list(picks) == list(range(self.lanes)):
            return self
        if len(picks) == 1:
            return self.lane(picks[0])
        operands = []
        for each in (self, other or self):
            boxed = f"<1 x {self.element}>"
            if self.lanes == 1:
                operands.append(
                    f"{boxed} " + self.function.let(f"insertelement {boxed} poison, {each}, i32 0")
                )
            else:
                operands.append(str(each))
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.let(f"shufflevector {', '.join(operands)}, {mask}", lanes=len(picks))

    def spread(self, lanes: int) -> Vector:
        """A scalar in every lane."""
        if lanes == self.lanes:
            return self
        if self.number is not None:
            return Vector.literal(self.function, self.number, self.dtype, lanes)
        return self.shuffle([0] * lanes)

    def padded(self, lanes: int, fill: Any) -> Vector:
        return self.shuffle([min(lane, self.lanes) for lane in range(lanes)], self.like(fill))

    def for_each_lane(self, apply: Callable[[int], str]) -> Vector:
        """A vector like this one, of the scalars that `apply` names."""
        name = apply(0) if self.lanes == 1 else "poison"
        for lane in range(self.lanes if self.lanes > 1 else 0):
            scalar = f"{self.element} {apply(lane)}"
            name = self.function.let(f"insertelement {self.type} {name}, {scalar}, i32 {lane}")
        return self.renamed(name)


def load(function: Function, pointer: str, dtype: DType, lanes: int = 1) -> Vector:
    stored = Vector(function, "", dtypes.uint8 if dtype is dtypes.bool_ else dtype, lanes)
    stored = stored.let(f"load {stored.type}, ptr {pointer}, align {dtype.size}")
    return stored.differs(0) if dtype is dtypes.bool_ else stored


def store(pointer: str, value: Vector) -> None:
    stored = value.convert("zext", dtypes.uint8) if value.dtype is dtypes.bool_ else value
    value.function.do(f"store {stored}, ptr {pointer}, align {value.dtype.size}")
