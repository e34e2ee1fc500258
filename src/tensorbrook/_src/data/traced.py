"""Tracing the functions that users give to a dataset."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import dtypes, mode, nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.data import structure
from tensorbrook._src.data.structure import Structure
from tensorbrook._src.ops import shaping
from tensorbrook._src.runtime import callbacks
from tensorbrook._src.tracing import converter
from tensorbrook._src.tracing.function import Function

KEY_SPEC = TensorSpec((), dtypes.int64)
_in_debug_mode = False


def call(func: Callable[..., Any], element: Any) -> Any:
    """Call a user's function as a dataset does: a plain tuple gives it several arguments."""
    if not callable(func):
        raise TypeError(f"expected a function, not {func!r}")
    func = converter.convert(func)
    result = func(*element) if type(element) is tuple else func(element)
    return tuple(result) if isinstance(result, list) else result


def enable_debug_mode() -> None:
    """The datasets made from now on run their functions eagerly, after one trace for the types."""
    global _in_debug_mode
    if not mode.executing_eagerly():
        raise ValueError("debug mode can be enabled only in eager execution")
    _in_debug_mode = True


def _calling_python(func: Callable[..., Any], argument: Structure, result: Structure) -> Graph:
    def call_python(*args: Tensor) -> list[Tensor]:
        outputs = callbacks.py_function(func, args, [spec.dtype for spec in result.flat_specs])
        return [shaping.ensure_shape(x, spec.shape) for x, spec in zip(outputs, result.flat_specs)]

    return Function(call_python, autograph=False).get_concrete_function(*argument.flat_specs).graph


class Traced:
    """The graph of a function of one element.

    Attributes:
        spec: The spec of its result, which is `result_spec` if that is given.
    """

    def __init__(
        self, func: Callable[..., Any], element_spec: Any, result_spec: Any = None
    ) -> None:
        argument = Structure(element_spec)

        def on_flat_element(*args: Tensor) -> list[Tensor]:
            result = call(func, argument.from_tensors(args))
            try:
                result = structure.normalize(result)
            except (TypeError, ValueError) as error:
                raise TypeError(f"a dataset's function returned {result!r:.80}: {error}") from None
            if not mode.executing_eagerly():
                self.spec = structure.spec_of(result) if result_spec is None else result_spec
            return Structure(self.spec).to_tensors(result)

        on_flat_element.__name__ = getattr(func, "__name__", "dataset_function")
        function = Function(on_flat_element, autograph=converter.is_allowed())
        self.graph = function.get_concrete_function(*argument.flat_specs).graph
        if _in_debug_mode:
            self.graph = _calling_python(on_flat_element, argument, Structure(self.spec))
        self.captured = self.graph.captured

    def giving(self, spec: TensorSpec, what: str) -> Traced:
        """This function, which must return one tensor that fits `spec`."""
        if not (isinstance(self.spec, TensorSpec) and spec.is_compatible_with(self.spec)):
            raise ValueError(f"{what} must return a scalar of {spec.dtype.name}, not {self.spec}")
        return self


def predicate(func: Callable[..., Any], element_spec: Any) -> Traced:
    return Traced(func, element_spec).giving(TensorSpec((), dtypes.bool_), "the predicate")


def with_state(
    func: Callable[..., Any], state_spec: Any, element_spec: Any, has_output: bool = False
) -> tuple[Traced, Any]:
    """The trace of `func(state, element)`, and the state's spec, widened to cover its changes."""
    while True:
        traced = Traced(func, (state_spec, element_spec))
        if has_output and not (isinstance(traced.spec, tuple) and len(traced.spec) == 2):
            raise TypeError(f"scan_func must return (new_state, output), not {traced.spec}")
        widened = structure.common_spec(state_spec, traced.spec[0] if has_output else traced.spec)
        if nest.flatten(widened) == nest.flatten(state_spec):
            return traced, state_spec
        state_spec = widened


def int64_scalar(func: Callable[..., Any], element_spec: Any, what: str) -> Traced:
    def converted(element: Any) -> Tensor:
        return convert_to_tensor(call(func, element), dtypes.int64)

    return Traced(converted, (element_spec,)).giving(KEY_SPEC, what)
