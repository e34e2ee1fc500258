"""ConcreteFunction: one trace of a Python function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import errors, mode, nest
from tensorbrook._src.core.devices.device import HOST, DeviceHandle, device_of
from tensorbrook._src.core.graph import Graph, graph as graphs
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import EagerTensor, HandleTensor, Tensor
from tensorbrook._src.ops import shaping
from tensorbrook._src.tracing.call import call_graph, runner_of, stays_on
from tensorbrook._src.tracing.function_type import FunctionType
from tensorbrook._src.tracing.parameters import CallType, Label, split
from tensorbrook._src.tracing.quick_call import QuickCallable, packer
from tensorbrook._src.tracing.results import as_result, type_of_result


def placeholder_arguments(call_type: CallType, graph: Graph) -> dict[Label, Any]:
    """Arguments of a type, whose tensors become the inputs of `graph`."""
    graph.inputs = [
        graph.placeholder(spec.dtype, spec.shape.as_dims(), spec.name or name)
        for name, each in call_type.named()
        for spec in each.specs()
    ]
    inputs = iter(graph.inputs)
    return {label: each.build(inputs) for label, each in call_type.types.items()}


def trace(func: Callable[..., Any], call_type: CallType, graph: Graph) -> Any:
    """Fill an empty graph with what `func` does to arguments of a type, and return its result."""
    with graph.as_default():
        args, kwargs = split(placeholder_arguments(call_type, graph))
        result = as_result(func(*args, **kwargs))
        result_type, outputs = type_of_result(result), list[Tensor]()
        result_type.take_apart(result, outputs)
        graph.outputs = [graph.capture(shaping.identity(output)) for output in outputs]
        return result_type.build(iter(graph.outputs))


class ConcreteFunction(QuickCallable):
    """A graph, called with arguments like those that it was traced for.

    Arguments that were Python values may be left out. The graph's input tensors may also be given
    flat, by position or by name.
    """

    _is_saved_function = True

    def __init__(
        self, graph: Graph, call_type: CallType, structured_outputs: Any, jit_compile: bool
    ) -> None:
        super().__init__()
        self.graph, self.call_type = graph, call_type
        self.structured_outputs = graph.structured_outputs = structured_outputs
        self.runner = runner_of(graph, jit_compile)
        self._parameters, self._jit_compile = call_type.parameters, jit_compile
        self._result_type = type_of_result(structured_outputs)
        self._pack = packer(self._result_type)
        self._captured_storages = _storages(graph.captured)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any], summary: Any) -> Any:
        try:
            inputs = self.call_type.take_apart(self._parameters.bind_given(args, kwargs))
        except TypeError as error:
            return self.call_flat(self._flat_inputs(args, kwargs, error))
        # A key that names an object by its id is only good for as long as that object lives.
        return self.call_flat(inputs, self, None if self.call_type.objects() else summary)

    def _flat_inputs(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], problem: TypeError
    ) -> list[Tensor]:
        names = [placeholder.op.name for placeholder in self.graph.inputs[len(args) :]]
        inputs: list[Any] = [*args, *map(kwargs.get, names)]
        complete = len(args) + len(kwargs) == len(self.graph.inputs)
        if not complete or not all(isinstance(each, Tensor) for each in inputs):
            raise TypeError(f"{self.graph.name}(): {problem}") from None
        for tensor, placeholder in zip(inputs, self.graph.inputs):
            if tensor.dtype is not placeholder.dtype:
                raise errors.InvalidArgumentError.of(
                    f"{self.graph.name}(): input {placeholder.op.name!r} must be "
                    f"{placeholder.dtype.name}, not {tensor.dtype.name}"
                ) from None
        return inputs

    def call_flat(
        self, inputs: Sequence[Tensor], caller: QuickCallable | None = None, summary: Any = None
    ) -> Any:
        """Run on one tensor for each of the graph's inputs, and teach `caller` the short way."""
        captured = self._captured_storages
        storages = _storages(inputs) if mode.current() is mode.EAGER else None
        if storages is None or captured is None or not stays_on(HOST, self.graph):
            if caller is not None and summary is not None:
                caller._remember_on_device(summary, inputs, self.graph, self._result_type)
            return self._result_type.build(iter(call_graph(self.graph, inputs, self._jit_compile)))
        if caller is not None and summary is not None:
            caller._remember(summary, inputs, captured, self.runner, self._pack)
        return self._pack(self.runner(storages + captured))

    @property
    def name(self) -> bytes:
        return self.graph.name.encode()

    @property
    def function_def(self) -> Any:
        """The trace as a FunctionDef, whose last arguments are the captured tensors."""
        return graphs.export_function(self.graph)

    @property
    def function_type(self) -> FunctionType:
        """The types of the arguments and of the result."""
        return FunctionType.traced(self.call_type, self._result_type)

    @property
    def inputs(self) -> list[Any]:
        return self.graph.parameters

    @property
    def outputs(self) -> list[Any]:
        return list(self.graph.outputs)

    @property
    def captured_inputs(self) -> list[Tensor]:
        return self.graph.captured

    @property
    def variables(self) -> tuple[Any, ...]:
        """The variables that the graph uses."""
        return self.graph.variables

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return self.graph.trainable_variables

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The `args` and `kwargs` of the trace, with specs in place of tensors."""
        name_of, types = self._parameters.name_of, self.call_type.types
        return split({label: each.describe(name_of(label)) for label, each in types.items()})

    @property
    def output_shapes(self) -> Any:
        unknown = TensorShape(None)
        return nest.map_structure(lambda x: getattr(x, "shape", unknown), self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        return nest.map_structure(lambda x: getattr(x, "dtype", None), self.structured_outputs)

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        """The types of the arguments and the result and, if `verbose`, of the captures."""
        if not verbose:
            listed = ", ".join(f"{name}: {each}" for name, each in self.call_type.named())
            return f"({listed}) -> {self._result_type}"
        parameters = [
            f"{self._parameters.name_of(label)} ({self._parameters.kind_of(label)}): {each}"
            for label, each in self.call_type.types.items()
        ]
        captures = [f"{id(each)}: {type_of_result(each)}" for each in self.graph.captured]
        sections = {
            "Input Parameters:": parameters,
            "Output Type:": [repr(self._result_type)],
            "Captures:": captures or ["None"],
        }
        return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())

    def __str__(self) -> str:
        return f"ConcreteFunction {self.pretty_printed_signature()}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature(False)} at {id(self):#x}>"


def _is_at_hand(tensor: Any) -> bool:
    """Whether it is on another CPU, which has the host's memory, and is not pending."""
    return (
        type(tensor) is HandleTensor
        and type(tensor.handle) is DeviceHandle
        and device_of(tensor).in_host_memory
    )


def _storages(tensors: Sequence[Any]) -> list[Any] | None:
    if all(type(tensor) is EagerTensor or _is_at_hand(tensor) for tensor in tensors):
        return [tensor.on_host() for tensor in tensors]
    return None
