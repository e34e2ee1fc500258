"""The code of a copy that reads along one loop and writes along another, a square at a time."""

from __future__ import annotations

from collections.abc import Sequence

from tensorbrook._src.compiler.cpu.indexing import Loop
from tensorbrook._src.compiler.cpu.kernels import Nest
from tensorbrook._src.compiler.llvm import vectors
from tensorbrook._src.compiler.llvm.evaluation import Operands, Scope
from tensorbrook._src.compiler.llvm.vectors import Vector
from tensorbrook._src.compiler.llvm.writer import Function, Module


def write_transpose(module: Module, nest: Nest, step: int | None) -> Function:
    """The last square of each axis overlaps the one before it."""
    assert nest.turned is not None
    (along_reads, along_writes, side), [source], [target] = nest.turned, nest.reads, nest.writes
    operands = Operands(module, nest)
    function = operands.function
    # Two squares at a time use up each cache line that is read.
    height = side * (2 if along_reads.extent >= 2 * side else 1)
    sizes = {along_reads: height, along_writes: side}

    def nested(scope: Scope, loops: Sequence[Loop]) -> None:
        if not loops:
            for corner in range(0, height, side):
                places = (corner + row * source.at.stride(along_writes) for row in range(side))
                dtype = source.buffer.dtype
                rows = [
                    vectors.load(function, scope.address(source, at), dtype, side) for at in places
                ]
                for row, values in enumerate(_turn(rows), corner):
                    vectors.store(
                        scope.address(target, row * target.at.stride(along_reads)), values
                    )
            return
        loop, size = loops[0], sizes.get(loops[0], 1)
        start, stop = (
            (operands.start, operands.stop) if step and loop == nest.outer else (0, loop.extent)
        )
        with function.loop(start, stop, size) as turn:
            counter = function.least(turn.counter, loop.extent - size) if size > 1 else turn.counter
            nested(scope.enter(loop, counter), loops[1:])

    nested(Scope(operands, []), [*(x for x in nest.kept if x not in sizes), *sizes])
    function.do("ret void")
    return function


def _turn(rows: list[Vector]) -> list[Vector]:
    """Swap ever larger blocks across the diagonal."""
    side, block = len(rows), 1
    while block < side:
        low = [lane + side - block if lane & block else lane for lane in range(side)]
        high = [lane + side if lane & block else lane + block for lane in range(side)]
        for row in range(side):
            if not row & block:
                first, second = rows[row], rows[row + block]
                rows[row], rows[row + block] = (
                    first.shuffle(low, second),
                    first.shuffle(high, second),
                )
        block *= 2
    return rows
