"""A tape's record of calls, from which those that can no longer matter are deleted."""

from __future__ import annotations

import itertools
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any

from tensorbrook._src.core.dtypes import DIFFERENTIABLE, resource
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.tensor import EagerTensor, Tensor

_next_number = itertools.count(1).__next__


def trace_id(tensor: Tensor) -> int:
    if not tensor.trace_id:
        tensor.trace_id = _next_number()
    return tensor.trace_id


class _Entry(Call):
    __slots__ = ("order",)
    order: int


class _Watcher(weakref.ref[Tensor]):
    """Tracks one output of an entry: whether it is alive, and how many later entries use it."""

    __slots__ = ("entry", "uses")
    entry: _Entry
    uses: int


def _twin(tensor: Tensor) -> Tensor:
    """Stands for `tensor` in a gradient without keeping it alive."""
    if type(tensor) is not EagerTensor:
        return tensor
    twin = EagerTensor()
    twin.storage, twin.dtype, twin.trace_id = tensor.storage, tensor.dtype, tensor.trace_id
    return twin


class Trace:
    """The Recorder behind a GradientTape."""

    def __init__(self, watch_variables: bool) -> None:
        self._watch_variables = watch_variables
        self._watched: set[int] = set()
        self._produced: dict[int, _Watcher] = {}
        # A tensor may die at any moment, in any thread, so its death is only noted then.
        self._deaths: deque[_Watcher] = deque()
        self.variables: list[Any] = []

    def __len__(self) -> int:
        """The number of calls that are kept."""
        self._bury()
        return len({watcher.entry.order for watcher in self._produced.values()})

    def watch(self, tensor: Tensor) -> None:
        if trace_id(tensor) not in self._watched:
            self._watched.add(tensor.trace_id)
            owner = getattr(tensor.contents, "owner", None) if tensor.dtype is resource else None
            if owner is not None and owner() is not None:
                self.variables.append(owner())

    def producer(self, tensor: Tensor) -> Call | None:
        watcher = self._produced.get(tensor.trace_id)
        return None if watcher is None else watcher.entry

    def clear(self) -> None:
        self._produced.clear()
        self._deaths.clear()

    def record(
        self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any], outputs: Sequence[Tensor]
    ) -> None:
        if self._deaths:
            self._bury()
        if not outputs:
            return
        produced, tracked = self._produced, False
        for tensor in inputs:
            if tensor.trace_id in produced or tensor.trace_id in self._watched:
                tracked = tracked or tensor.dtype in DIFFERENTIABLE
            elif tensor.dtype is resource and self._watches_by_default(tensor.contents):
                self.watch(tensor)
                tracked = True
        if not tracked:
            return
        entry = _Entry(op, inputs, attrs, ())
        entry.order = _next_number()
        for tensor in outputs:
            if tensor.dtype in DIFFERENTIABLE:
                watcher = produced[trace_id(tensor)] = _Watcher(tensor, self._deaths.append)
                watcher.entry, watcher.uses = entry, 1
                entry.outputs = outputs
        if entry.outputs:
            entry.outputs = [_twin(tensor) for tensor in outputs]
            for tensor in inputs:
                if tensor.trace_id in produced:
                    produced[tensor.trace_id].uses += 1

    def _watches_by_default(self, state: Any) -> bool:
        return self._watch_variables and getattr(state, "trainable", False)

    def _bury(self) -> None:
        """Take one use from each tensor that has died, and from the inputs of what that deletes."""
        produced, deaths = self._produced, self._deaths
        while deaths:
            watcher = deaths.popleft()
            watcher.uses -= 1
            if watcher.uses:
                continue
            outputs = [produced.get(tensor.trace_id) for tensor in watcher.entry.outputs]
            # A dead output stays tracked while a sibling is in use, for gradients may use its twin.
            if any(outputs) and not any(each.uses for each in outputs if each is not None):
                entry = watcher.entry
                for tensor in entry.outputs:
                    produced.pop(tensor.trace_id, None)
                inputs = (produced.get(tensor.trace_id) for tensor in entry.inputs)
                deaths.extend([each for each in inputs if each is not None])
