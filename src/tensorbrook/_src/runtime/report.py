"""What `Function.explain` returns: where a call ran natively, where not and why, and how fast."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorbrook._src.core.graph import Operation
from tensorbrook._src.runtime.segment import Segment, Variant

_TIMED_CALLS, _TIMED_SECONDS = 200, 0.5


class Part(NamedTuple):
    operations: Sequence[Operation]
    # Why it was interpreted, or None if it ran as native code.
    reason: str | None
    segment: Segment
    arguments: Sequence[Any]

    def obstacles(self) -> list[tuple[Operation, str]]:
        """The operations that could not be compiled, and why."""
        reasons = self.segment.reasons or dict.fromkeys(map(id, self.operations), self.reason or "")
        return [(op, reasons[id(op)]) for op in self.operations if reasons.get(id(op))]

    def kernels(self) -> list[tuple[str, float]]:
        """What each kernel of a native part does, and its seconds in a call. Variables are kept."""
        variables = self.segment.lower(self.arguments)[2]
        saved = [variable.array for variable in variables]
        try:
            variant, executable, capacity = Variant(), None, None
            while capacity != variant.capacity:
                capacity = variant.capacity
                executable = self.segment.compile(self.arguments, variant, timed=True)
                executable.run(*self.arguments)
            return _time(executable, self.arguments)
        finally:
            for variable, array in zip(variables, saved):
                variable.array = array


def _time(executable: Any, arguments: Sequence[Any]) -> list[tuple[str, float]]:
    """The processor's counter gives each kernel's share of the time that a call takes."""
    executable.cycles[:] = 0
    start, calls = time.perf_counter(), 0
    while calls < _TIMED_CALLS and time.perf_counter() - start < _TIMED_SECONDS:
        executable.run(*arguments)
        calls += 1
    seconds = (time.perf_counter() - start) / calls
    shares = executable.cycles / max(executable.cycles.sum(), 1)
    return list(zip(executable.kernels, (shares * seconds).tolist()))


class Report:
    """Printing it times the kernels."""

    def __init__(self) -> None:
        self.parts: list[Part] = []

    @property
    def interpreted(self) -> list[tuple[str, str]]:
        """The type of each op that was left to the interpreter, and why."""
        return [(op.type, reason) for part in self.parts for op, reason in part.obstacles()]

    def run(self, segment: Segment, arguments: Sequence[Any]) -> Sequence[Any]:
        results = segment(arguments, at_once=True)
        reason = segment.reason or (
            None if segment.compiled(arguments) else "it was not compiled for these shapes"
        )
        self.parts.append(Part(segment.operations, reason, segment, arguments))
        return results

    def __repr__(self) -> str:
        lines = []
        for part in self.parts:
            if part.reason:
                lines += [
                    f"interpreted: {op.type} at {op.line}, as {reason}"
                    for op, reason in part.obstacles()
                ]
                continue
            if part.segment.place:
                lines.append(f"XLA: {len(part.operations)} ops on {part.segment.place}")
                continue
            kernels = part.kernels()
            total = sum(seconds for _, seconds in kernels) * 1e6
            lines.append(
                f"native: {len(part.operations)} ops in {len(kernels)} kernels, {total:.1f} us"
            )
            lines += [f"  {seconds * 1e6:9.1f} us  {label}" for label, seconds in kernels]
        return "\n".join(lines)
