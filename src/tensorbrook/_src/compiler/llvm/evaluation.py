"""Evaluating a kernel's instructions, each in the outermost loop that has all that it needs."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.compiler.cpu.expressions import Access, Instruction
from tensorbrook._src.compiler.cpu.indexing import Digit, Index, Loop
from tensorbrook._src.compiler.cpu.kernels import Kernel
from tensorbrook._src.compiler.llvm import functions, vectors
from tensorbrook._src.compiler.llvm.vectors import Vector, memory_type
from tensorbrook._src.compiler.llvm.writer import Function, Module
from tensorbrook._src.core import dtypes

# The longest stride at which loading a whole run, and picking from it, beats loading each lane.
_SHORT_STRIDE = 4


class Operands:
    """A kernel function's parameters: a pointer for each buffer, then the ends of a range."""

    def __init__(self, module: Module, kernel: Kernel) -> None:
        self.offsets = kernel.origins()
        self.function = Function(module, ["ptr"] * len(self.offsets) + ["i64", "i64"])
        self.pointers = dict(zip(self.offsets, self.function.arguments))
        self.start, self.stop = self.function.arguments[-2:]


class Scope:
    """The counters and values that exist at one point of a loop nest."""

    def __init__(self, operands: Operands, instructions: Sequence[Instruction]) -> None:
        self.operands, self.function, self.instructions = operands, operands.function, instructions
        self.counters: dict[Loop, Any] = {}
        self.values: dict[int, Vector] = {}
        self._sums: dict[Any, Any] = {}
        # The loop whose steps are the lanes, once it has been entered.
        self.vector: Loop | None = None
        self.lanes = 1
        self._evaluate()

    def enter(self, loop: Loop, counter: Any, lanes: int = 1) -> Scope:
        inner = copy.copy(self)
        inner.counters = {**self.counters, loop: counter}
        inner.values, inner._sums = dict(self.values), dict(self._sums)
        if lanes > 1:
            inner.vector, inner.lanes = loop, lanes
        inner._evaluate()
        return inner

    def _evaluate(self) -> None:
        for number, each in enumerate(self.instructions):
            if number not in self.values and each.loops <= self.counters.keys():
                self.values[number] = self._run(
                    each, self.lanes if self.vector in each.loops else 1
                )

    def _run(self, instruction: Instruction, lanes: int) -> Vector:
        function, args, detail, dtype, _ = instruction
        match function:
            case "literal":
                return Vector.literal(
                    self.function, np.frombuffer(detail, dtype.numpy)[0], dtype, 1
                )
            case "load":
                return self.load(detail)
            case "position":
                return self._positions(detail, dtype, lanes)
        return functions.apply(function, [self.values[arg].spread(lanes) for arg in args], dtype)

    def value(self, number: int) -> Vector:
        return self.values[number].spread(self.lanes)

    def position(self, index: Index) -> Any:
        """That of the first lane."""
        total = 0
        for count, (atom, factor) in enumerate(index.terms, 1):
            key = index.terms[:count]
            if key not in self._sums:
                term = self.counters[atom] if type(atom) is Loop else self._atom(atom, 1).name
                self._sums[key] = self.function.add(total, self.function.scale(term, factor))
            total = self._sums[key]
        return self.function.add(total, index.offset)

    def _atom(self, atom: Any, lanes: int) -> Vector:
        if type(atom) is Digit:
            whole = self._positions(atom.of, dtypes.uint64, lanes)
            quotient = whole / atom.pitch if atom.pitch > 1 else whole
            return quotient.binary("remainder", whole.like(atom.extent)).convert("", dtypes.int64)
        row = self.values[atom.instruction]
        row = functions.cast(row.lane(0) if lanes == 1 else row.spread(lanes), dtypes.int64)
        return row.at_least(0).at_most(atom.extent - 1)

    def _positions(self, index: Index, dtype: dtypes.DType, lanes: int) -> Vector:
        irregular = [
            term for term in index.terms if lanes > 1 and self._stride(Index((term,))) is None
        ]
        regular = Index(tuple(term for term in index.terms if term not in irregular), index.offset)
        first = Vector(self.function, str(self.position(regular)), dtypes.int64, 1)
        total = functions.cast(first, dtype).spread(lanes)
        if lanes > 1 and (stride := self._stride(regular)):
            steps = ", ".join(f"{total.element} {lane * stride}" for lane in range(lanes))
            total += Vector(self.function, f"<{steps}>", dtype, lanes)
        for atom, factor in irregular:
            total += functions.cast(self._atom(atom, lanes) * factor, dtype)
        return total

    def _stride(self, index: Index) -> int | None:
        return 0 if self.vector is None else index.stride(self.vector)

    def address(self, access: Access, shift: int = 0) -> str:
        buffer, (terms, offset) = access.buffer.root, access.at
        index = Index(terms, offset + shift - self.operands.offsets[buffer])
        pointer = self.operands.pointers[buffer]
        return self.function.offset(pointer, self.position(index), memory_type(buffer.dtype))

    def _lane_addresses(self, access: Access) -> list[str]:
        buffer, stride = access.buffer.root, self._stride(access.at)
        element = memory_type(buffer.dtype)
        if stride is not None:
            first = self.address(access)
            return [
                self.function.offset(first, lane * stride, element) for lane in range(self.lanes)
            ]
        index = Index(access.at.terms, access.at.offset - self.operands.offsets[buffer])
        positions, pointer = (
            self._positions(index, dtypes.int64, self.lanes),
            self.operands.pointers[buffer],
        )
        return [
            self.function.offset(pointer, positions.lane(lane).name, element)
            for lane in range(self.lanes)
        ]

    def load(self, access: Access) -> Vector:
        dtype, stride = access.buffer.dtype, self._stride(access.at)
        if stride == 0:
            return vectors.load(self.function, self.address(access), dtype)
        if stride is not None and abs(stride) <= _SHORT_STRIDE:
            lowest = min(0, stride * (self.lanes - 1))
            length = abs(stride) * (self.lanes - 1) + 1
            run = vectors.load(self.function, self.address(access, lowest), dtype, length)
            return run.shuffle([lane * stride - lowest for lane in range(self.lanes)])
        scalars = [
            vectors.load(self.function, each, dtype) for each in self._lane_addresses(access)
        ]
        return Vector(self.function, "", dtype, self.lanes).for_each_lane(
            lambda lane: scalars[lane].name
        )

    def store(self, access: Access, value: Vector) -> None:
        if value.lanes == 1 or self._stride(access.at) == 1:
            vectors.store(self.address(access), value)
        else:
            for lane, address in enumerate(self._lane_addresses(access)):
                vectors.store(address, value.lane(lane))
