"""The code of a loop nest: maps, reductions and updates, at any vector width."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.compiler.cpu.expressions import cost_of
from tensorbrook._src.compiler.cpu.indexing import Loop
from tensorbrook._src.compiler.cpu.kernels import Nest
from tensorbrook._src.compiler.llvm import functions
from tensorbrook._src.compiler.llvm.evaluation import Operands, Scope
from tensorbrook._src.compiler.llvm.vectors import Vector
from tensorbrook._src.compiler.llvm.writer import Function, Module
from tensorbrook._src.core import ir

# The running result of each of a nest's reductions.
Totals = list[Vector]
Body = Callable[[Scope, Totals], Totals]


def write_nest(module: Module, nest: Nest, step: int | None) -> Function:
    """Ranges of the outer loop start at multiples of `step`. With None, the loop runs whole."""
    writer = _Writer(module, nest, step)
    writer.kept(Scope(writer.operands, nest.instructions), nest.kept)
    writer.function.do("ret void")
    return writer.function


def _width(nest: Nest) -> int:
    """Several registers at once hide the latency of a running total, or of a long formula."""
    if nest.vector is None:
        return 1
    varying = [each for each in nest.instructions if nest.vector in each.loops]
    work = sum(cost_of(each.function) for each in varying)
    contiguous = all(each.at.stride(nest.vector) in (0, 1) for each in nest.reads + nest.writes)
    registers = 1
    if contiguous and nest.size >= 256:
        long_chain = any(cost_of(each.function) >= 20 for each in varying)
        registers = 4 if nest.reduced and work <= 8 else 2 if long_chain or work <= 6 else 1
    while registers > 1 and registers * nest.lanes > nest.vector.extent:
        registers //= 2
    return min(registers * nest.lanes, nest.vector.extent)


def _reduces_long_rows(nest: Nest) -> bool:
    columns = nest.vector
    if columns is None or columns in nest.reduced or columns.extent < 16 * nest.lanes:
        return False
    return math.prod(loop.extent for loop in nest.reduced) > 12


class _Writer:
    def __init__(self, module: Module, nest: Nest, step: int | None) -> None:
        self.nest, self.step, self.width = nest, step, _width(nest)
        self.operands = Operands(module, nest)
        self.function = self.operands.function
        self.reductions = [output for output in nest.outputs if output.mode == "reduce"]
        self.streams = len(self.reductions) == len(nest.outputs) and _reduces_long_rows(nest)

    def kept(self, scope: Scope, loops: Sequence[Loop]) -> Totals:
        if len(loops) == 1 and self.streams:
            return self.stream(scope, loops[0])
        if loops:
            return self.run(scope, loops[0], [], lambda inner, _: self.kept(inner, loops[1:]))
        across = self.nest.vector in self.nest.reduced
        lanes = self.width if across else scope.lanes
        totals = [self.identity(index, lanes) for index in range(len(self.reductions))]
        order = sorted(self.nest.reduced, key=lambda loop: loop == self.nest.vector)
        totals = self.reduced(scope, order, totals)
        for index, (output, total) in enumerate(zip(self.reductions, totals)):
            scope.store(output.access, self.across_lanes(index, total) if across else total)
        return []

    def stream(self, scope: Scope, columns: Loop) -> Totals:
        """Total the columns in memory, so that the rows are read as they lie."""

        def clear(inner: Scope, _: Totals) -> Totals:
            for index, output in enumerate(self.reductions):
                inner.store(output.access, self.identity(index, inner.lanes))
            return []

        def add(inner: Scope, _: Totals) -> Totals:
            totals = self.reduced(inner, [], [inner.load(each.access) for each in self.reductions])
            for output, total in zip(self.reductions, totals):
                inner.store(output.access, total)
            return []

        def rows(outer: Scope, loops: Sequence[Loop]) -> Totals:
            if not loops:
                return self.run(outer, columns, [], add)
            return self.run(outer, loops[0], [], lambda inner, _: rows(inner, loops[1:]))

        self.run(scope, columns, [], clear)
        return rows(scope, self.nest.reduced)

    def reduced(self, scope: Scope, loops: Sequence[Loop], totals: Totals) -> Totals:
        if loops:
            return self.run(
                scope, loops[0], totals, lambda inner, t: self.reduced(inner, loops[1:], t)
            )
        for access, number, mode, combiner in self.nest.outputs:
            if mode != "reduce":
                value = scope.value(number)
                if combiner:
                    value = functions.apply(combiner, [scope.load(access), value], value.dtype)
                scope.store(access, value)
        return [self.accumulate(index, total, scope) for index, total in enumerate(totals)]

    def accumulate(self, index: int, total: Vector, scope: Scope) -> Vector:
        _, number, _, combiner = self.reductions[index]
        term = self.nest.instructions[number]
        if (combiner, term.function, scope.lanes) == ("add", "multiply", total.lanes):
            return scope.value(term.args[0]).times_plus(scope.value(term.args[1]), total)
        return self.combine(index, total, scope.value(number))

    def identity(self, index: int, lanes: int) -> Vector:
        access, _, _, combiner = self.reductions[index]
        dtype = access.buffer.dtype
        return Vector.literal(self.function, ir.identity_of(combiner or "", dtype), dtype, lanes)

    def combine(self, index: int, total: Vector, value: Vector) -> Vector:
        value = value.padded(total.lanes, self.identity(index, 1).number)
        return functions.apply(self.reductions[index].combiner or "", [total, value], total.dtype)

    def across_lanes(self, index: int, total: Vector) -> Vector:
        while total.lanes > 1:
            half = 1 << (total.lanes - 1).bit_length() - 1
            total = self.combine(
                index, total.shuffle(range(half)), total.shuffle(range(half, total.lanes))
            )
        return total

    def run(self, scope: Scope, loop: Loop, totals: Totals, body: Body) -> Totals:
        function, width = self.function, self.width if loop == self.nest.vector else 1
        whole = loop.extent // width * width
        if loop != self.nest.outer or self.step is None:
            if width == 1 and loop.extent <= 3 and loop in self.nest.reduced[-2:]:
                for counter in range(loop.extent):
                    totals = body(scope.enter(loop, counter), totals)
                return totals
            totals = self.repeat(scope, loop, 0, whole, width, totals, body)
            if whole < loop.extent:
                totals = body(scope.enter(loop, whole, loop.extent - whole), totals)
            return totals
        start, stop = self.operands.start, self.operands.stop
        if self.step < width:
            width = 1
        if self.step % width == 0 and (width == 1 or whole == loop.extent):
            return self.repeat(scope, loop, start, stop, width, totals, body)
        left = function.let(f"urem i64 {function.let(f'sub i64 {stop}, {start}')}, {width}")
        middle = function.let(f"sub i64 {stop}, {left}")
        with function.when(f"icmp slt i64 {start}, {middle}"):
            self.repeat(scope, loop, start, middle, width, totals, body)
        with function.when(f"icmp slt i64 {middle}, {stop}"):
            if self.step % width:
                self.repeat(scope, loop, middle, stop, 1, totals, body)
            else:
                body(scope.enter(loop, whole, loop.extent - whole), totals)
        return totals

    def repeat(
        self,
        scope: Scope,
        loop: Loop,
        start: Any,
        stop: Any,
        width: int,
        totals: Totals,
        body: Body,
    ) -> Totals:
        with self.function.loop(start, stop, width, totals) as turn:
            turn.carried = body(scope.enter(loop, turn.counter, width), turn.carried)
        return turn.carried
