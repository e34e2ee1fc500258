"""Compiling the loops of a segment whose shapes keep changing, such as a step over sentences.

The segment is compiled for each shape, which takes long to repay. The body of a loop over time
mostly has the same shapes at any length, so the loop alone can serve them all.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tensorbrook._src.core.graph import Operation
from tensorbrook._src.runtime.translation import Cut

if TYPE_CHECKING:
    from tensorbrook._src.runtime.segment import Segment


def with_loops_apart(segment: Segment) -> list[Operation]:
    """The operations to interpret, among which each loop calls a segment of its own."""
    used = {id(x) for each in segment.operations for x in each.inputs}
    used.update(map(id, segment.outputs))
    return [
        _apart(each, segment, used) if each.type == "While" else each for each in segment.operations
    ]


def _apart(loop: Operation, segment: Segment, used: set[int]) -> Operation:
    given = {id(x): x for x in loop.inputs if id(x) not in segment.bound}.values()
    # A history that starts inside the code needs no zeros.
    starts = [x.op for x in given if x.op.type == "FakeParam"]
    call = copy.copy(loop)
    call.inputs = [x for x in given if x.op.type != "FakeParam"]
    call.outputs = [x for x in loop.outputs if id(x) in used]
    own = type(segment)([*starts, loop], call.inputs, call.outputs, segment.bound)
    own.roomy = True

    def run(*arguments: Any, **bodies: Any) -> Sequence[Any]:
        try:
            return own(arguments, False)
        except Cut as where:
            own.reason = where.reason or "it cannot be compiled alone"
            return own(arguments, False)

    call.definition = copy.copy(loop.definition)
    call.definition.kernel = run
    return call
