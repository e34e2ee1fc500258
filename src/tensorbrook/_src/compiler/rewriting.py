"""Copying a program through a rule, which also drops what loops and branches compute in vain."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from tensorbrook._src.core import ir
from tensorbrook._src.core.ir.control import control_node
from tensorbrook._src.core.ir.nodes import node

# From an old value and the copies of its args to its replacement, or to None for a plain copy.
Rule = Callable[[ir.Value, list[ir.Value]], ir.Value | None]


def roots(program: ir.Program) -> list[ir.Value]:
    status = [] if program.status is None else [program.status]
    return [*program.results, *(after for _, after in program.variables), *status]


class Liveness:
    """The values that a program needs, by region and in order, and how many users each has."""

    def __init__(self, program: ir.Program) -> None:
        # For each loop and branch, the positions of the results that are needed.
        self.slots: dict[ir.Value, set[int]] = defaultdict(set)
        self.users: Counter[ir.Value] = Counter()
        self._loop_of: dict[ir.Region, ir.Value] = {}
        pending = roots(program)
        while pending:
            value = pending.pop()
            self.users[value] += 1
            if self.users[value] == 1:
                pending += self._operands(value)
        self.values: dict[ir.Region, list[ir.Value]] = defaultdict(list)
        for value in sorted(self.users, key=lambda value: value.order):
            self.values[value.region].append(value)

    def _operands(self, value: ir.Value) -> Sequence[ir.Value]:
        match value.primitive:
            case "result":
                whole = value.args[0]
                self._loop_of[whole.attrs[0]] = whole
                return [whole, *self._need_slot(whole, value.attrs)]
            case "parameter" if value.region in self._loop_of:
                slot = value.region.parameters.index(value)
                return self._need_slot(self._loop_of[value.region], slot)
            case "loop":
                return self._need_slot(value, 0)
            case "branch":
                return value.args[:1]
        return value.args

    def _need_slot(self, whole: ir.Value, slot: int) -> list[ir.Value]:
        if slot in self.slots[whole]:
            return []
        self.slots[whole].add(slot)
        start = [whole.args[slot]] if whole.primitive == "loop" else []
        return start + [region.results[slot] for region in whole.attrs]


def rewrite(
    program: ir.Program,
    liveness: Liveness,
    rule: Rule,
    control: Callable[..., list[ir.Value]] = control_node,
) -> ir.Program:
    """A copy of `program`, in the active builder. `control` closes each loop and branch."""
    builder = ir.active_builder()
    copies: dict[ir.Value, ir.Value] = {}
    results: dict[ir.Value, dict[int, ir.Value]] = {}

    def copy_parameters(parameters: Sequence[ir.Value]) -> list[ir.Value]:
        for old in parameters:
            copies[old] = builder.add_parameter(old.shape, old.dtype, builder.region)
        return [copies[old] for old in parameters]

    def copy_control(whole: ir.Value) -> None:
        slots, is_loop = sorted(liveness.slots[whole]), whole.primitive == "loop"
        outer, regions = builder.region, []
        for old in whole.attrs:
            builder.region = new = ir.Region(outer, conditional=not is_loop)
            new.parameters = copy_parameters([old.parameters[slot] for slot in slots if is_loop])
            new.trips = old.trips
            copy_region(old)
            new.results = [copies[old.results[slot]] for slot in slots]
            regions.append(new)
        builder.region = outer
        operands = [copies[whole.args[slot]] for slot in (slots if is_loop else [0])]
        results[whole] = dict(zip(slots, control(whole.primitive, operands, regions)))

    def copy_region(region: ir.Region) -> None:
        for old in liveness.values[region]:
            if old.primitive in ("loop", "branch"):
                copy_control(old)
            elif old.primitive == "result":
                copies[old] = results[old.args[0]][old.attrs]
            elif old.primitive == "constant":
                copies[old] = builder.add_constant(old.attrs, old.dtype)
            elif old.primitive != "parameter":
                args = [copies[arg] for arg in old.args]
                new = rule(old, args)
                if new is None:
                    new = node(old.primitive, args, old.attrs, old.shape, old.dtype)
                copies[old] = new

    parameters = copy_parameters(program.parameters)
    befores = copy_parameters([before for before, _ in program.variables])
    for region in list(liveness.values):
        if region.parent is None:
            copy_region(region)
    return ir.Program(
        parameters,
        [copies[result] for result in program.results],
        [(before, copies[after]) for before, (_, after) in zip(befores, program.variables)],
        None if program.status is None else copies[program.status],
    )
