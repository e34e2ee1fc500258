"""From a program to the stages that compute it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorbrook._src.compiler import rewriting
from tensorbrook._src.compiler.cpu import memory
from tensorbrook._src.compiler.cpu.coalescing import coalesce
from tensorbrook._src.compiler.cpu.expansion import expand
from tensorbrook._src.compiler.cpu.expressions import Buffer
from tensorbrook._src.compiler.cpu.fusion import fuse
from tensorbrook._src.compiler.cpu.kernels import Contraction, Control, Gate, Kernel, Nest
from tensorbrook._src.compiler.cpu.machine import Machine
from tensorbrook._src.compiler.cpu.staging import Stage, stage
from tensorbrook._src.compiler.cpu.statements import Statement, Store, choose_stored, stores_for
from tensorbrook._src.compiler.sinking import sink_sums
from tensorbrook._src.core import ir

# A call finds its buffers through a table of pointers. These two come first; then the constants,
# the inputs, the variables and the outputs.
ARENA_SLOT, PREPARED_SLOT, FIRST_CONSTANT_SLOT = range(3)


class Plan(NamedTuple):
    # Run once, to fill the prepared buffers from the constants.
    setup: list[Stage]
    stages: list[Stage]
    # What a call is passed, in the order of their slots.
    arguments: list[Buffer]
    updated: set[Buffer]
    shared_bytes: int
    bytes_per_thread: int
    prepared_bytes: int


def plan(program: ir.Program, constants: Sequence[ir.Value], machine: Machine) -> Plan:
    """`constants` are those of the program that have more than one element."""
    with ir.Builder().activate():
        program = sink_sums(program)
    with ir.Builder().activate() as builder:
        program = expand(program, machine)
        own_constants = [builder.add_constant(each.attrs, each.dtype) for each in constants]
        return _Planner(program, own_constants, machine).plan()


class _Planner:
    def __init__(
        self, program: ir.Program, constants: Sequence[ir.Value], machine: Machine
    ) -> None:
        self.program, self.machine = program, machine
        self.values = rewriting.Liveness(program).values
        everything = sorted(
            (v for each in self.values.values() for v in each), key=lambda v: v.order
        )
        stored = choose_stored(everything, rewriting.roots(program))
        self.buffers = {value: Buffer(value.size, value.dtype) for value in stored}
        self.results_of: dict[ir.Value, list[ir.Value]] = defaultdict(list)
        for value in everything:
            if value.primitive == "result":
                self.results_of[value.args[0]].append(value)
        kinds = {
            "constant": constants,
            "input": program.parameters,
            "variable": [before for before, _ in program.variables],
            "output": program.results,
        }
        self.given: dict[str, list[Buffer]] = defaultdict(list)
        slot = FIRST_CONSTANT_SLOT
        for kind, values in kinds.items():
            for value in values:
                self.given[kind].append(Buffer(value.size, value.dtype, kind, slot))
                slot += 1
            if kind != "output":
                self.buffers.update(zip(values, self.given[kind]))
        self.setup: list[Statement] = []

    def plan(self) -> Plan:
        program, root = self.program, ir.active_builder().root
        updates = [
            (after, self.buffers[before])
            for before, after in program.variables
            if after is not before
        ]
        updated = [buffer for _, buffer in updates]
        handovers = [*zip(program.results, self.given["output"]), *updates]
        stages = self.region(root, handovers, program.status, updated)
        prepared = list(dict.fromkeys(each.writes[0].buffer for each in self.setup))
        _link(self.setup)
        setup = stage(self.kernels(self.setup), set(), self.machine)
        arguments = [*self.given["input"], *self.given["variable"], *self.given["output"]]
        sizes = *memory.place_temporaries(stages), memory.place_side_by_side(prepared)
        return Plan(setup, stages, arguments, set(updated), *sizes)

    def region(
        self,
        region: ir.Region,
        handovers: Sequence[tuple[ir.Value, Buffer]],
        status: ir.Value | None = None,
        variables: Sequence[Buffer] = (),
    ) -> list[Stage]:
        """Stages that compute a region's values, and leave each handed-over one in its buffer."""
        statements: list[Statement] = []
        for value in self.values[region]:
            statements += self.statements_for(value)
        made = {access.buffer for each in statements for access in each.writes}
        if status is not None:
            statements.append(Gate(self.own_buffer(status, made, statements), variables))
        pairs, unclaimed = [], set(made)
        for value, target in handovers:
            if value.size and self.buffers.get(value) is not target:
                pairs.append((self.own_buffer(value, unclaimed, statements), target))
        _link(statements)
        _wish_for_updates_in_place(statements, pairs)
        kernels = self.kernels(statements)
        kernels += [Nest([self.copy(*pair)], self.buffers, self.machine) for pair in pairs]
        local = {access.buffer for each in statements for access in each.writes}
        read = {access.buffer for kernel in kernels for access in kernel.reads}
        for kernel in kernels:
            if isinstance(kernel, Nest):
                kernel.drop_unread(lambda buffer: buffer in read or buffer not in local)
        return stage(coalesce(kernels, local, pairs), local, self.machine)

    def own_buffer(
        self, value: ir.Value, unclaimed: set[Buffer], statements: list[Statement]
    ) -> Buffer:
        """A buffer of this region that holds `value`, and that nobody else has claimed."""
        buffer = self.buffers.get(value.args[0] if value.primitive == "reshape" else value)
        if buffer in unclaimed:
            unclaimed.remove(buffer)
            return buffer
        buffer = Buffer(value.size, value.dtype)
        statements.append(Store(self.buffers, buffer, value))
        return buffer

    def copy(self, source: Buffer, target: Buffer) -> Store:
        builder = ir.active_builder()
        contents = builder.add_parameter((source.size,), source.dtype, builder.root)
        self.buffers[contents] = source
        return Store(self.buffers, target, contents)

    def statements_for(self, value: ir.Value) -> Sequence[Statement]:
        if value.primitive in ("loop", "branch"):
            return self.control(value)
        if value not in self.buffers or value.primitive in ("parameter", "constant", "result"):
            return []
        statements: Sequence[Statement]
        if value.primitive == "tiled_dot":
            statements = [Contraction(value, self.buffers, self.machine)]
        else:
            statements = stores_for(value, self.buffers)
        kinds = {access.buffer.kind for each in statements for access in each.reads}
        if kinds and kinds <= {"constant", "prepared"} and value.region.parent is None:
            self.buffers[value].kind, self.buffers[value].slot = "prepared", PREPARED_SLOT
            self.setup += statements
            return []
        return statements

    def control(self, whole: ir.Value) -> list[Statement]:
        first = whole.attrs[0]
        slots = [Buffer(value.size, value.dtype) for value in first.results]
        self.buffers.update(zip(first.parameters, slots))
        for value in self.results_of[whole]:
            self.buffers[value] = slots[value.attrs]
        starts = list(
            zip(whole.args, slots if first.parameters else [Buffer(1, whole.args[0].dtype)])
        )
        bodies = [self.region(region, list(zip(region.results, slots))) for region in whole.attrs]
        uses = [use for body in bodies for each in body for use in each.uses.items()]
        inner = {buffer for buffer, (written, _) in uses if written}
        reads = [buffer for buffer, _ in uses if buffer not in inner] + [b for _, b in starts]
        stores = [
            Store(self.buffers, buffer, value)
            for value, buffer in starts
            if value.size and value.primitive != "uninitialized"
        ]
        return [
            *stores,
            Control(whole.primitive, starts[0][1], bodies, dict.fromkeys(reads), slots),
        ]

    def kernels(self, statements: Sequence[Statement]) -> list[Kernel]:
        return [
            Nest(group, self.buffers, self.machine) if isinstance(group[0], Store) else group[0]
            for group in fuse(statements)
        ]


def _link(statements: Sequence[Statement]) -> None:
    """A statement comes after the earlier ones that write what it reads."""
    writers: dict[Buffer, list[Statement]] = defaultdict(list)
    for statement in statements:
        for access in statement.reads:
            statement.after.update(writers[access.buffer])
        for access in statement.writes:
            writers[access.buffer].append(statement)


def _wish_for_updates_in_place(
    statements: Sequence[Any], pairs: Sequence[tuple[Buffer, Buffer]]
) -> None:
    """If a buffer could take another's memory, its writers let the other's readers go first."""
    readers, writers = defaultdict(set), defaultdict(set)
    for statement in statements:
        for access in statement.reads:
            readers[access.buffer].add(statement)
        if statement.source is None:
            for access in statement.writes:
                writers[access.buffer].add(statement)
    copies = [(each.buffer, each.source) for each in statements if each.source is not None]
    for new, old in (*copies, *pairs):
        if old.kind in ("temporary", "variable"):
            for writer in writers[new]:
                writer.rather_after |= readers[old] - writers[new]
