"""The code of a matrix product: tiles of the result are summed in registers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tensorbrook._src.compiler.cpu import products
from tensorbrook._src.compiler.cpu.expressions import Access
from tensorbrook._src.compiler.cpu.indexing import Index, Loop
from tensorbrook._src.compiler.cpu.kernels import Axis, Contraction
from tensorbrook._src.compiler.cpu.machine import LEVEL_1_BYTES, Machine
from tensorbrook._src.compiler.llvm import vectors
from tensorbrook._src.compiler.llvm.evaluation import Operands, Scope
from tensorbrook._src.compiler.llvm.vectors import Vector, memory_type
from tensorbrook._src.compiler.llvm.writer import Function, Module


def write_contraction(
    module: Module, kernel: Contraction, step: int | None, machine: Machine
) -> Function:
    """Ranges, of batches, rows or panels, start at multiples of `step`. With None, all are done."""
    writer = _Writer(module, kernel, step, machine)
    writer.batches()
    writer.function.do("ret void")
    return writer.function


class _Writer:
    def __init__(
        self, module: Module, kernel: Contraction, step: int | None, machine: Machine
    ) -> None:
        self.kernel, self.machine, self.tiling = kernel, machine, kernel.tiling
        self.operands = Operands(module, kernel)
        self.function, self.dtype = self.operands.function, kernel.dtype
        self.element, self.lanes = memory_type(self.dtype), machine.lanes(self.dtype)
        self.cut = "batch" if self.tiling.batch > 1 else "panels" if kernel.by_columns else "rows"
        if step is None:
            self.cut = ""
        self.rows_at_once = step if step and self.cut == "rows" else self.tiling.rows
        self.depth_axes = kernel.depth_axes
        if self.tiling.packed:  # The right operand's strides then count rows of a panel.
            extents = [axis.extent for axis in self.depth_axes]
            self.depth_axes = [
                axis._replace(right=math.prod(extents[at + 1 :]))
                for at, axis in enumerate(self.depth_axes)
            ]

    def span(self, name: str, extent: int) -> tuple[Any, Any]:
        return (self.operands.start, self.operands.stop) if name == self.cut else (0, extent)

    def moved(self, pointer: str, count: Any, stride: int = 1) -> str:
        return self.function.offset(pointer, self.function.scale(count, stride), self.element)

    def along(self, pointer: str, number: Any, axes: Sequence[Axis], side: str) -> str:
        for digit, axis in zip(self.function.digits(number, [axis.extent for axis in axes]), axes):
            pointer = self.moved(pointer, digit, getattr(axis, side))
        return pointer

    def batches(self) -> None:
        kernel, (batch, rows, _, columns, _, _) = self.kernel, self.tiling
        scope = Scope(self.operands, kernel.instructions)
        left, right, product = (
            scope.address(_origin(x)) for x in (kernel.left, kernel.right, kernel.product)
        )
        with self.function.loop(*self.span("batch", batch)) as turn:
            left = self.along(left, turn.counter, kernel.batch_axes, "left")
            right = self.along(right, turn.counter, kernel.batch_axes, "right")
            self.depth_blocks(left, right, self.moved(product, turn.counter, rows * columns))

    def depth_blocks(self, left: str, right: str, product: str) -> None:
        """A block of a panel stays in the first cache while every tile of rows meets it."""
        function, (_, _, depth, columns, panel, packed) = self.function, self.tiling
        extent = self.depth_axes[0].extent
        blocks = math.ceil(depth * min(panel, columns) * self.dtype.size / (LEVEL_1_BYTES * 0.8))
        blocks = min(blocks, max(1, depth // 192))
        self.block = math.ceil(extent / blocks)
        if self.block > 8:
            self.block = min(extent, math.ceil(self.block / 4) * 4)
        whole, tail = divmod(columns, panel)
        with function.loop(0, extent, self.block) as block:
            self.depth_span = (
                block.counter,
                function.least(function.add(block.counter, self.block), extent),
            )
            start, stop = self.span("panels", whole)

            def one_panel(number: Any, width: int) -> None:
                own = self.moved(right, number, depth * panel if packed else panel)
                self.tiles(left, own, self.moved(product, number, panel), width)

            if whole:
                any_whole, last = f"icmp slt i64 {start}, {whole}", function.least(stop, whole)
                with function.when(any_whole), function.loop(start, last) as turn:
                    one_panel(turn.counter, panel)
            if tail:
                with function.when(f"icmp sgt i64 {stop}, {whole if self.cut == 'panels' else -1}"):
                    one_panel(whole, tail)

    def tiles(self, left: str, right: str, product: str, width: int) -> None:
        function, axes, columns = self.function, self.kernel.row_axes, self.tiling.columns
        count = math.ceil(width / self.lanes)
        height = min(
            products.tile_heights(count, self.machine), key=lambda each: self.cycles(each, count)
        )
        start, stop = self.span("rows", self.tiling.rows)
        with function.loop(start, stop, height) as turn:
            rows = [function.add(turn.counter, row) for row in range(height)]
            if self.is_regular(height):
                first = self.along(left, rows[0], axes, "left")
                lefts = [
                    self.moved(first, row, axes[-1].left if row else 0) for row in range(height)
                ]
            else:  # Rows past the end repeat the last one.
                last = function.add(stop, -1)
                rows = [rows[0], *(function.least(row, last) for row in rows[1:])]
                lefts = [self.along(left, row, axes, "left") for row in rows]
            zero = Vector.literal(function, 0, self.dtype, self.lanes)
            places = [
                (
                    self.moved(self.moved(product, row, columns), column),
                    min(self.lanes, width - column),
                )
                for row in rows
                for column in range(0, width, self.lanes)
            ]
            sums = self.depth_loops(0, lefts, 0, right, width, [zero] * (height * count))
            sums = [total.shuffle(range(lanes)) for total, (_, lanes) in zip(sums, places)]
            self.write(sums, [pointer for pointer, _ in places])

    def write(self, sums: list[Vector], pointers: list[str]) -> None:
        function, begun = self.function, self.depth_span[0]
        if begun != 0:
            before = function.block
            with function.when(f"icmp ne i64 {begun}, 0"):
                more = [
                    x + vectors.load(function, at, self.dtype, x.lanes)
                    for x, at in zip(sums, pointers)
                ]
                inside = function.block
            sums = [
                x.let(f"phi {x.type} [{x.name}, %{before}], [{y.name}, %{inside}]")
                for x, y in zip(sums, more)
            ]
        for total, pointer in zip(sums, pointers):
            vectors.store(pointer, total)

    def is_regular(self, height: int) -> bool:
        """Whether every tile is whole, with its rows evenly spaced."""
        axes = self.kernel.row_axes
        return height == 1 or (
            bool(axes) and not axes[-1].extent % height and not self.rows_at_once % height
        )

    def cycles(self, height: int, count: int) -> float:
        addressing = 1 if self.is_regular(height) else height
        overhead = 8 + 4 * addressing * len(self.kernel.row_axes)
        summing = products.tile_cycles(self.rows_at_once, height, count) * self.tiling.depth
        return summing + math.ceil(self.rows_at_once / height) * overhead

    def depth_loops(
        self, level: int, lefts: list[str], offset: Any, right: str, width: int, sums: list[Vector]
    ) -> list[Vector]:
        function = self.function
        if level == len(self.depth_axes):
            return self.multiply([self.moved(left, offset) for left in lefts], right, width, sums)
        axis = self.depth_axes[level]
        start, stop = self.depth_span if level == 0 else (0, axis.extent)
        length = math.gcd(self.block, axis.extent) if level == 0 else axis.extent
        innermost = level == len(self.depth_axes) - 1
        unrolled = 1 if not innermost else length if length <= 3 else 2 - length % 2
        stride = axis.right * (width if self.tiling.packed else 1)

        def step(counter: Any, sums: list[Vector]) -> list[Vector]:
            inner = function.add(offset, function.scale(counter, axis.left))
            return self.depth_loops(
                level + 1, lefts, inner, self.moved(right, counter, stride), width, sums
            )

        if innermost and unrolled == 1 and length > 16 and start == 0:
            start, unrolled, sums = 1, 2, step(0, sums)
        with function.loop(start, stop, unrolled, sums) as turn:
            for extra in range(unrolled):
                turn.carried = step(function.add(turn.counter, extra), turn.carried)
        return turn.carried

    def multiply(
        self, lefts: list[str], right: str, width: int, sums: list[Vector]
    ) -> list[Vector]:
        row = [
            self.load_some(self.moved(right, column), min(self.lanes, width - column))
            for column in range(0, width, self.lanes)
        ]
        remaining, results = iter(sums), []
        for left in lefts:
            factor = vectors.load(self.function, left, self.dtype).spread(self.lanes)
            results += [factor.times_plus(each, next(remaining)) for each in row]
        return results

    def load_some(self, pointer: str, count: int) -> Vector:
        """A whole register, of which only `count` lanes are read."""
        if count & (count - 1) == 0 or not self.function.module.target.has("avx2"):
            return vectors.load(self.function, pointer, self.dtype, count).padded(self.lanes, 0)
        zero = Vector.literal(self.function, 0, self.dtype, self.lanes)
        mask = ", ".join(f"i1 {int(lane < count)}" for lane in range(self.lanes))
        arguments = f"ptr {pointer}", "i32 1", f"<{self.lanes} x i1> <{mask}>", str(zero)
        return zero.renamed(
            self.function.call(zero.type, f"llvm.masked.load.{zero.suffix}.p0", *arguments)
        )


def _origin(access: Access) -> Access:
    """Where an operand starts, which may be looked up at run time."""
    terms = tuple(term for term in access.at.terms if type(term[0]) is not Loop)
    return Access(access.buffer, Index(terms, access.at.offset))
