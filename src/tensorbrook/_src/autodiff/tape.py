"""GradientTape."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tensorbrook._src.autodiff.backward import backward, zeros_for
from tensorbrook._src.autodiff.trace import Trace, trace_id
from tensorbrook._src.core import mode, nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.tensor import Tensor


class UnconnectedGradients(enum.Enum):
    """What stands for the gradient of a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


def tracked_tensor(value: Any) -> Tensor:
    """The tensor by which a tape knows a tensor or a variable."""
    if isinstance(value, Tensor):
        return value
    if isinstance(handle := getattr(value, "handle", None), Tensor):
        return handle
    raise ValueError(f"expected a tensor or a variable, not {value!r:.80}")


class GradientTape:
    """Records the ops that depend on watched tensors and trainable variables, to differentiate them.

    Args:
        persistent: Keep the record after `gradient`, so that it can be called again.
        watch_accessed_variables: Watch each trainable variable that is read.
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watch_variables = persistent, watch_accessed_variables
        self._trace = Trace(watch_accessed_variables)
        self._recording = self._used_up = False

    def __enter__(self) -> GradientTape:
        if self._recording:
            raise ValueError("this tape is already recording")
        if self._used_up:
            self._trace, self._used_up = Trace(self._watch_variables), False
        current = mode.current()
        mode.switch(current._replace(recorders=(*current.recorders, self._trace)))
        self._recording = True
        return self

    def __exit__(self, *exception: object) -> None:
        current = mode.current()
        others = tuple(each for each in current.recorders if each is not self._trace)
        mode.switch(current._replace(recorders=others))
        self._recording = False

    def watch(self, tensor: Any) -> None:
        """Record the ops that depend on `tensor`, which may be a nest of tensors and variables."""
        for leaf in nest.flatten(tensor, expand_composites=True):
            self._trace.watch(tracked_tensor(leaf))

    def watched_variables(self) -> tuple[Any, ...]:
        return tuple(self._trace.variables)

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Leave the ops in this scope off the tape."""
        if not self._recording:
            raise RuntimeError("stop_recording works only while the tape is recording")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def reset(self) -> None:
        """Forget all that was recorded and watched."""
        self.__exit__()
        self._used_up = True
        self.__enter__()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = UnconnectedGradients.NONE,
    ) -> Any:
        """The gradient of the sum of `target` for each of `sources`, nested as they are."""
        if self._used_up:
            raise RuntimeError("a tape that is not persistent can give only one set of gradients")
        if target is None or sources is None:
            raise TypeError(
                "the target and the sources must be tensors, or nests of them, not None"
            )
        as_zeros = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
        flat_targets = nest.flatten(target)
        flat_sources = [tracked_tensor(source) for source in nest.flatten(sources)]
        targets = [convert_to_tensor(each) for each in flat_targets]
        seeds = (
            [None] * len(targets) if output_gradients is None else nest.flatten(output_gradients)
        )
        seeds = [
            s if s is None or isinstance(s, IndexedSlices) else convert_to_tensor(s) for s in seeds
        ]
        release = None
        if not self._persistent:
            self.__exit__()
            self._used_up, release = True, self._trace.clear
        gradients = backward(targets, seeds, flat_sources, self._trace.producer, trace_id, release)
        if as_zeros:
            gradients = [zeros_for(s) if g is None else g for s, g in zip(flat_sources, gradients)]
        return nest.pack_sequence_as(sources, gradients)
