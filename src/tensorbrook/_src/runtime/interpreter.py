"""Running operations one by one on their NumPy kernels, and counting the work that takes."""

from __future__ import annotations

import contextvars
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import collector, errors, mode, static
from tensorbrook._src.core.graph import Operation, SymbolicTensor
from tensorbrook._src.core.tensor import as_storage, wrap

# Work is counted in what would be nanoseconds on a typical machine, but never read from a clock.
WORK_PER_OP, _WORK_PER_SHAPE_RULE = 7000, 5000
_WORK_PER_WINDOWED_CALL, _WORK_PER_WINDOWED_ELEMENT = 60_000, 12


class Meter:
    """The work of one interpreted call, the graphs that it calls included."""

    __slots__ = ("work",)

    def __init__(self) -> None:
        self.work = 0


_meter: contextvars.ContextVar[Meter | None] = contextvars.ContextVar(
    "tensorbrook.meter", default=None
)
enclosing_meter = _meter.get


def _getter(slots: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(slots) > 1:
        return operator.itemgetter(*slots)
    return operator.itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


class Interpreter:
    """`bound` holds the storages, by tensor id, that are the same in every call."""

    @collector.paused()
    def __init__(
        self,
        operations: Sequence[Operation],
        inputs: Sequence[SymbolicTensor],
        outputs: Sequence[SymbolicTensor],
        bound: Mapping[int, Any],
    ) -> None:
        slots = {id(tensor): slot for slot, tensor in enumerate(inputs)}
        self._rest: list[Any] = []
        self._work = 0

        def slot_of(tensor: SymbolicTensor) -> int:
            if id(tensor) not in slots:
                slots[id(tensor)] = len(inputs) + len(self._rest)
                self._rest.append(bound.get(id(tensor)))
            return slots[id(tensor)]

        self._outputs = list(map(slot_of, outputs))
        self._steps, used_later = [], set(self._outputs)
        for operation in reversed(operations):
            reads = tuple(map(slot_of, operation.inputs))
            writes = tuple(map(slot_of, operation.outputs))
            checked = operation.definition.self_checking or static.is_fully_checked(
                operation.inputs, operation.outputs
            )
            self._work += WORK_PER_OP + _WORK_PER_SHAPE_RULE * (not checked)
            last_uses = tuple({*reads, *writes} - used_later)
            self._steps.append((operation, checked, _getter(reads), writes, last_uses))
            used_later.update(reads)
        self._steps.reverse()

    def run(self, arguments: Sequence[Any], meter: Meter) -> list[Any]:
        outer = enclosing_meter()
        results = mode.kernel_context().run(self._run, [*arguments, *self._rest], meter)
        if outer is not None:
            outer.work += meter.work
        return results

    def _run(self, values: list[Any], meter: Meter) -> list[Any]:
        _meter.set(meter)
        meter.work += self._work
        for operation, checked, read, writes, last_uses in self._steps:
            op, attrs, args = operation.definition, operation.attrs, read(values)
            try:
                if not checked:
                    op.shape(*map(wrap, args), **attrs)
                results = op.kernel(*args, **attrs)
            except Exception as error:
                inputs = list(map(wrap, args))
                raise op.explain(
                    error, inputs, attrs, operation.line or errors.user_line()
                ) from error.__cause__
            for slot, result in zip(writes, (results,) if op.single_output else results or ()):
                if type(result) is not np.ndarray:
                    result = as_storage(result)
                elif op.prefers_native:
                    count = result.size + max(x.size for x in args)
                    meter.work += _WORK_PER_WINDOWED_CALL + count * _WORK_PER_WINDOWED_ELEMENT
                elif result.base is None:
                    meter.work += result.size
                values[slot] = result
            for slot in last_uses:
                values[slot] = None
        return [values[slot] for slot in self._outputs]
