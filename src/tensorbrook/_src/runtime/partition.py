"""Cutting a graph into few segments around the operations that cannot be compiled.

Operations get levels, which run in turn: the even ones natively and the odd ones interpreted.
Each takes the first level that it can, so independent chains of operations share their segments.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from tensorbrook._src.core.graph import Operation
from tensorbrook._src.core.ir.nodes import DTYPES
from tensorbrook._src.runtime.segment import Segment
from tensorbrook._src.runtime.translation import Cut

# Stateful ops that change nothing, and so may pass each other.
_READS = frozenset(
    "LookupTableFindV2 LookupTableSizeV2 ReadVariableOp ResourceGather VariableShape".split()
)
# Ops that compute nothing, so that by themselves they are not worth a segment.
_VIEWS = frozenset("ExpandDims Identity Reshape Squeeze".split())
# Operations that run together, and by id why each cannot be compiled. With no reasons, all can.
_Run = tuple[list[Operation], dict[int, str]]


def _obstacle(operation: Operation, bound: Mapping[int, Any]) -> str | None:
    """What shows without lowering. Finding it all at once keeps cutting linear."""
    passed = [each for each in operation.inputs if id(each) not in bound]
    if not (operation.stateful or passed):
        return None  # It may fold.
    if operation.definition.lower is None:
        return "it has no lowering"
    tensors = operation.outputs + (passed if operation.outputs and not operation.has_bodies else [])
    foreign = [x.dtype for x in tensors if x.dtype not in DTYPES and x.dtype.kind != "opaque"]
    return f"{foreign[0].name} tensors are not compiled" if foreign else None


def _is_fence(operation: Operation) -> bool:
    """Whether it keeps its place among all the others, as a write or an assertion must."""
    return operation.stateful and operation.type not in _READS


def _earliest_levels(
    operations: Sequence[Operation], reasons: Sequence[str | None], start: int
) -> list[int]:
    """Those before `start` are known to compile together, and have level 0 to themselves."""
    levels, made_at, floor, top = [0] * start, dict[int, int](), 1, 1
    for operation, reason in zip(operations[start:], reasons[start:]):
        is_fence = _is_fence(operation)
        level = max(
            [top if is_fence else floor, *(made_at.get(id(x), 0) for x in operation.inputs)]
        )
        level += level % 2 != (reason is not None)
        made_at.update(dict.fromkeys(map(id, operation.outputs), level))
        floor, top = level if is_fence else floor, max(top, level)
        levels.append(level)
    return levels


def _delay_sources(
    segment: Segment, levels: list[int], reasons: list[str | None], start: int
) -> None:
    """Move reads of variables, fills and lists to their first users, which then need no copy."""
    operations, free = segment.operations, set(segment.bound)
    free.update(id(each) for each in segment.inputs if each.dtype.kind == "opaque")
    sources = set()
    for position, operation in enumerate(operations):
        if reasons[position] or _is_fence(operation) or operation.has_bodies:
            continue
        if all(id(each) in free for each in operation.inputs):
            free.update(map(id, operation.outputs))
            sources.add(position)
        elif any(each.dtype.kind == "opaque" for each in operation.outputs):
            sources.add(position)
    first_use, ceiling = dict[int, int](), max(levels, default=0)
    for position in reversed(range(start, len(operations))):
        operation = operations[position]
        if position in sources:
            uses = [first_use[id(x)] for x in operation.outputs if id(x) in first_use]
            level = min([ceiling, *uses])
            if level % 2 and level in uses and operation.type == "ReadVariableOp":
                reasons[position] = "an interpreted op takes its value"
            levels[position] = level if reasons[position] else level - level % 2
        elif _is_fence(operation):
            ceiling = levels[position]
        for each in map(id, operation.inputs):
            first_use[each] = min(first_use.get(each, levels[position]), levels[position])


def _runs(segment: Segment, where: Cut) -> list[_Run]:
    operations, start = segment.operations, where.position
    later = (segment.refusal(x) or _obstacle(x, segment.bound) for x in operations[start + 1 :])
    reasons = [*[None] * start, where.reason, *later][: len(operations)]
    levels = _earliest_levels(operations, reasons, start)
    # A cut that leaves nothing to the interpreter has to keep its first part, or it would recur.
    _delay_sources(segment, levels, reasons, 0 if where.reason else start)
    order = sorted(range(len(operations)), key=levels.__getitem__)
    runs: list[_Run] = []
    for _, group in itertools.groupby(order, lambda at: (levels[at], reasons[at] is None)):
        places = list(group)
        why = {id(operations[at]): reason for at in places if (reason := reasons[at])}
        runs.append(([operations[at] for at in places], why))
    return runs if segment.place else _without_idle_runs(runs)


def _without_idle_runs(runs: list[_Run]) -> list[_Run]:
    """Interpreted runs take in the views that follow them, and then each other."""
    joined: list[_Run] = []
    for operations, why in runs:
        if joined and joined[-1][1] and (why or all(each.type in _VIEWS for each in operations)):
            joined[-1][0].extend(operations)
            joined[-1][1].update(why)
        else:
            joined.append((operations, why))
    return joined


def cut(segment: Segment, where: Cut) -> list[Segment]:
    """Segments that together do what `segment` does, with its effects in the same order."""
    bound, segments, needed = segment.bound, [], set(map(id, segment.outputs))
    for operations, reasons in reversed(_runs(segment, where)):
        made = {id(each): each for operation in operations for each in operation.outputs}
        used = {id(each): each for operation in operations for each in operation.inputs}
        inputs = [each for key, each in used.items() if key not in made and key not in bound]
        outputs = [each for key, each in made.items() if key in needed and key not in bound]
        piece = segment.piece(
            operations, inputs, outputs, bound, next(iter(reasons.values()), None)
        )
        piece.reasons = reasons
        segments.append(piece)
        needed.update(map(id, inputs))
    return segments[::-1]
