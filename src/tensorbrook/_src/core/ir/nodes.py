"""The IR's data: values, the regions that hold them, and the builder that makes both."""

from __future__ import annotations

import contextvars
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType

Shape = tuple[int, ...]
DTYPES = dtypes.REALS | dtypes.BOOL

_serial_numbers = itertools.count()
_active: contextvars.ContextVar[Builder] = contextvars.ContextVar("tensorbrook.builder")
active_builder = _active.get


class Unsupported(Exception):
    """A lowering declines this use of its op, which is then interpreted. The message says why."""


class NotStatic(Unsupported):
    """A lowering needs at compile time a value that is computed at run time."""

    def __init__(self, value: Value) -> None:
        super().__init__("a shape, axis or size depends on run-time data")
        self.value = value


class Region:
    """The whole program, a loop's body or one arm of a branch. It may use its ancestors' values."""

    def __init__(self, parent: Region | None = None, conditional: bool = False) -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        # Values float out of loops that they don't depend on, but never out of a branch.
        self.floor: Region = self if conditional or parent is None else parent.floor
        self.parameters: list[Value] = []
        self.results: list[Value] = []
        # How many turns a loop takes, if that is known.
        self.trips: int | None = None


class Value:
    """An array of known shape, and the primitive that computes it. Equal ones are one object.

    `elementwise.py` gives it the arithmetic, ordering and bitwise operators.
    """

    __slots__ = ("args", "attrs", "dtype", "order", "primitive", "region", "shape", "size")
    __array_ufunc__ = None

    __neg__: ClassVar[Any]
    __invert__: ClassVar[Any]
    __lt__: ClassVar[Any]
    __le__: ClassVar[Any]
    __gt__: ClassVar[Any]
    __ge__: ClassVar[Any]
    __add__: ClassVar[Any]
    __radd__: ClassVar[Any]
    __sub__: ClassVar[Any]
    __rsub__: ClassVar[Any]
    __mul__: ClassVar[Any]
    __rmul__: ClassVar[Any]
    __truediv__: ClassVar[Any]
    __rtruediv__: ClassVar[Any]
    __and__: ClassVar[Any]
    __rand__: ClassVar[Any]
    __or__: ClassVar[Any]
    __ror__: ClassVar[Any]
    __xor__: ClassVar[Any]
    __rxor__: ClassVar[Any]
    __lshift__: ClassVar[Any]
    __rlshift__: ClassVar[Any]
    __rshift__: ClassVar[Any]
    __rrshift__: ClassVar[Any]

    def __init__(
        self,
        primitive: str,
        args: tuple[Value, ...],
        attrs: Any,
        shape: Shape,
        dtype: DType,
        region: Region,
    ) -> None:
        self.primitive, self.args, self.attrs = primitive, args, attrs
        self.shape, self.dtype, self.region = shape, dtype, region
        self.size, self.order = math.prod(shape), next(_serial_numbers)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def known(self) -> Any:
        """The array, if it is known at compile time, and otherwise None."""
        if self.primitive == "constant":
            return self.attrs
        if self.primitive == "broadcast" and self.args[0].size == 1:
            one = self.args[0].known
            return None if one is None else np.broadcast_to(one, self.shape)
        return None

    def static(self) -> Any:
        """The value as Python numbers, for shapes and axes. NotStatic if it is not known."""
        if self.known is None:
            raise NotStatic(self)
        return self.known.tolist()

    def __bool__(self) -> bool:
        raise TypeError("an IR value is not a Python bool; use ir.where, or its static()")

    def __repr__(self) -> str:
        return f"<{self.primitive} {self.dtype.name}{list(self.shape)}>"


class Builder:
    """The program under construction."""

    def __init__(self, capacity: int = 64) -> None:
        self.root = self.region = Region()
        # The rows to give a list whose length only shows at run time; see `Failure.CAPACITY`.
        self.capacity = capacity
        # The values, at the start of the program and at this point in it, of the variables it uses.
        self.initial: dict[Any, Value] = {}
        self.written: dict[Any, Value] = {}
        # The `Failure` bits of the checks so far; None stands for zero.
        self.status: Value | None = None
        # What the lowering that made a value tells the lowerings that use it.
        self.notes: dict[Value, Any] = {}
        self._existing: dict[tuple[Any, ...], Value] = {}

    @contextmanager
    def activate(self) -> Iterator[Builder]:
        token = _active.set(self)
        try:
            yield self
        finally:
            _active.reset(token)

    def add(
        self, primitive: str, args: tuple[Value, ...], attrs: Any, shape: Shape, dtype: DType
    ) -> Value:
        region = self.region.floor
        for arg in args:
            if arg.region.depth > region.depth:
                region = arg.region
        key = (primitive, args, attrs, shape, dtype, region)
        value = self._existing.get(key)
        if value is None:
            value = self._existing[key] = Value(primitive, args, attrs, shape, dtype, region)
        return value

    def add_constant(self, array: np.ndarray, dtype: DType) -> Value:
        key = (array.tobytes() if array.size <= 64 else id(array), array.shape, dtype)
        value = self._existing.get(key)
        if value is None:
            value = self._existing[key] = Value(
                "constant", (), array, array.shape, dtype, self.root
            )
        return value

    def add_parameter(self, shape: Shape, dtype: DType, region: Region) -> Value:
        require_dtype(dtype)
        return Value("parameter", (), None, shape, dtype, region)


def require_dtype(dtype: DType) -> None:
    if dtype not in DTYPES:
        raise Unsupported(f"{dtype.name} tensors are not compiled")


def node(
    primitive: str, args: Sequence[Value], attrs: Any, shape: Sequence[int], dtype: DType
) -> Value:
    shape = tuple(shape)
    if 0 in shape:
        return constant(np.empty(shape, dtype.numpy))
    return active_builder().add(primitive, tuple(args), attrs, shape, dtype)


def constant(value: Any, dtype: DType | None = None) -> Value:
    """A constant. One that repeats a single element is that element, broadcast."""
    array = (
        np.asarray(value) if dtype is None else np.asarray(value).astype(dtype.numpy, copy=False)
    )
    dtype = dtypes.as_dtype(array.dtype)
    require_dtype(dtype)
    if array.size > 1 and array.flat[0] == array.flat[-1]:
        bits = array.view(f"u{array.itemsize}")
        if (bits == bits.flat[0]).all():
            one = constant(np.full((1,) * array.ndim, array.flat[0]))
            return node("broadcast", [one], None, array.shape, dtype)
    return active_builder().add_constant(array, dtype)


def reachable(roots: Sequence[Value], region: Region | None = None) -> list[Value]:
    """`roots` and all they depend on, operands first. Values outside `region` end the walk."""
    seen, pending = set(roots), list(roots)
    while pending:
        value = pending.pop()
        if region is None or value.region is region:
            for arg in value.args:
                if arg not in seen:
                    seen.add(arg)
                    pending.append(arg)
    return sorted(seen, key=lambda value: value.order)
