"""The backward graph of a function, a branch or a loop's body.

It is traced as a child of a copy of the forward graph. What it captures of that copy are its
residuals, which the op that runs the copy then has to keep.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.autodiff.backward import Gradient
from tensorbrook._src.autodiff.symbolic import backward_in_graph
from tensorbrook._src.core import collector, mode, nest, static
from tensorbrook._src.core.dtypes import DIFFERENTIABLE
from tensorbrook._src.core.graph import CONST, Graph, Operation, SymbolicTensor
from tensorbrook._src.core.op import Call
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.shaping import IDENTITY

# For `Op.optional_gradients`: an op with bodies needs no zeros for outputs that nothing used.
ALL_OUTPUTS = range(1 << 62)


def cache_of(graph: Graph) -> dict[Any, Any]:
    """What has been derived from a finished graph, and should live as long as it does."""
    return vars(graph).setdefault("derived", {})


def is_stateful(graph: Graph) -> bool:
    cache = cache_of(graph)
    if "stateful" not in cache:
        cache["stateful"] = graph.stateful
    return cache["stateful"]


class GraphCopy(Graph):
    """A graph like `source` that may be changed. It shares the bodies of its operations."""

    def __init__(self, source: Graph) -> None:
        super().__init__(source.name)
        # Custom gradients are closures over the tensors of `source`, which must stay in scope.
        self.source = self.outer_graph = source
        self._twins: dict[int, SymbolicTensor] = {}
        for operation in source.operations:
            self._copy(operation)
        self.inputs = [self._twins[id(each)] for each in source.inputs]
        self.outputs = [self._twins[id(each)] for each in source.outputs]
        self.captures = [(external, self._twins[id(own)]) for external, own in source.captures]
        self._name_counts = dict(source._name_counts)

    def _copy(self, operation: Operation) -> None:
        inputs = [self._twins[id(each)] for each in operation.inputs]
        copy = Operation(self, operation.definition, inputs, operation.attrs, operation.name)
        copy.line, copy.device = operation.line, operation.device
        for tensor in operation.outputs:
            twin = SymbolicTensor(copy, tensor.value_index, tensor.dtype, tensor.dims)
            twin.known, twin.contents = tensor.known, tensor.contents
            self._twins[id(tensor)] = twin
            copy.outputs.append(twin)
        self.operations.append(copy)

    def twin(self, tensor: Tensor) -> Tensor:
        """This graph's version of a tensor of the graphs it descends from, or else `tensor`."""
        if isinstance(self.source, GraphCopy):
            tensor = self.source.twin(tensor)
        return self._twins.get(id(tensor), tensor)


class _BackwardGraph(Graph):
    def __init__(self, forward: GraphCopy) -> None:
        super().__init__(f"{forward.name}_gradient")
        self.outer_graph = self.forward = forward

    def capture(self, tensor: Tensor) -> SymbolicTensor:
        return super().capture(self.forward.twin(tensor))

    def drop_needless_captures(self) -> None:
        """Make constants of known shapes and the like, and let go of what only they used."""
        constants = {
            id(own)
            for external, own in self.captures
            if isinstance(external, SymbolicTensor) and external.op.definition is CONST
        }
        for operation in self.operations:
            if len(operation.outputs) != 1 or operation.stateful:
                continue
            (tensor,) = operation.outputs
            value = static.value(tensor)
            if value is not None and (
                tensor.dtype not in DIFFERENTIABLE or id(tensor) in constants
            ):
                operation.definition, operation.inputs = CONST, []
                operation.attrs = {"value": value, "dtype": tensor.dtype}
        live = self.live_operations()
        used = {id(tensor) for operation in live for tensor in operation.inputs}
        used.update(map(id, self.outputs))
        self.captures = [
            (external, own)
            for external, own in self.captures
            if id(own) in used and own.op.definition is not CONST
        ]
        self.operations = [each.op for each in self.parameters] + live


class Pullback:
    """From gradients for some outputs of a graph to those for some of its parameters.

    Args:
        graph: The forward graph, which is left as it is.
        seeded: The positions of the outputs that have gradients.
        wanted: The positions of the parameters that need them.
        finish: Is given the parameters and their gradients, and may change the gradients.

    Attributes:
        forward: The copy of `graph` to run from now on, once it keeps the residuals.
        graph: The backward graph. It takes the seeds, and then the residuals.
        residuals: Tensors of `forward`, and any from outside it that custom gradients use.
    """

    @collector.paused()
    def __init__(
        self,
        graph: Graph,
        seeded: Sequence[int],
        wanted: Sequence[int],
        finish: Callable[[list[SymbolicTensor], list[Any]], list[Any]] | None = None,
    ) -> None:
        self.seeded, self.wanted = seeded, wanted
        forward = self.forward = GraphCopy(graph)
        backward = self.graph = _BackwardGraph(forward)
        parameters = forward.parameters
        targets, sources = [forward.outputs[i] for i in seeded], [parameters[i] for i in wanted]
        with backward.as_default():
            backward.inputs = [backward.placeholder(y.dtype, y.dims, "gradient") for y in targets]
            found = backward_in_graph(targets, backward.inputs, sources)
            self.results = found if finish is None else finish(sources, found)
            backward.outputs = [
                backward.capture(each)
                for each in nest.flatten(self.results, expand_composites=True)
                if each is not None
            ]
        backward.drop_needless_captures()
        self.residuals = backward.captured
        backward.inputs, backward.captures = backward.parameters, []
        self._parameter_index = {id(each): index for index, each in enumerate(parameters)}

    @property
    def own_residuals(self) -> list[SymbolicTensor]:
        """The residuals that belong to `forward`."""
        symbolic = [each for each in self.residuals if isinstance(each, SymbolicTensor)]
        return [each for each in symbolic if each.graph is self.forward]

    def return_intermediates(self) -> dict[int, int]:
        """Have `forward` return the residuals that it computes. Gives their positions, by id."""
        outputs = self.forward.outputs
        known = {id(each): index for index, each in enumerate(outputs)}
        computed = [each for each in self.own_residuals if id(each) not in self._parameter_index]
        for each in computed:
            if id(each) not in known:
                known[id(each)] = len(outputs)
                outputs.append(each)
        return {id(each): known[id(each)] for each in computed}

    def arguments(
        self,
        seeds: Sequence[Tensor],
        inputs: Sequence[Tensor],
        kept: Callable[[SymbolicTensor], Tensor],
    ) -> list[Tensor]:
        """What to call `graph` on, given the forward `inputs` and a way to what was `kept`."""
        arguments = list(seeds)
        for each in self.residuals:
            if isinstance(each, SymbolicTensor) and each.graph is self.forward:
                index = self._parameter_index.get(id(each), len(inputs))
                each = inputs[index] if index < len(inputs) else kept(each)
            arguments.append(each)
        return arguments

    def gradients(self, outputs: Sequence[Tensor]) -> dict[int, Gradient | None]:
        """The outputs of `graph` as gradients, by the position of their parameter."""
        remaining = iter(outputs)
        packed = nest.map_structure(
            lambda each: None if each is None else next(remaining),
            self.results,
            expand_composites=True,
        )
        return dict(zip(self.wanted, packed))


def _output_behind(tensor: Any) -> SymbolicTensor:
    return tensor.op.inputs[0] if tensor.op.definition is IDENTITY else tensor


def operation_of(call: Call) -> Operation:
    return _output_behind(call.outputs[0]).op


def seeds_of(call: Call, gradients: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The gradients that there are, by the position of their output in the call's operation."""
    pairs = zip(call.outputs, gradients)
    return {_output_behind(y).value_index: g for y, g in pairs if g is not None}


def wanted_by(call: Call, skipped: int = 0) -> list[int]:
    """The positions of the inputs that need gradients, counted after the first `skipped`."""
    return [index for index, needed in enumerate(call.needed[skipped:]) if needed]


def recorded_outputs(call: Call, positions: Sequence[int]) -> dict[int, Tensor]:
    """Outputs of a call's operation, which may be newer than the call, in a form that tapes know.

    A tape has one producer for each tensor, and it must precede the tensor's uses. So the call is
    recorded once more, with aliases of these outputs.
    """
    operation, current = operation_of(call), mode.current()
    while current.graph is not operation.graph and current.outer is not None:
        current = current.outer  # A Jacobian, for one, runs the rules in a graph of its own.
    recorders = current.recorders if current.graph is operation.graph else ()
    outputs = {index: operation.outputs[index] for index in positions}
    if recorders and outputs:
        for index, tensor in outputs.items():
            outputs[index] = operation.graph.add(IDENTITY, [tensor], {}).outputs[0]
        with mode.using(current):
            for recorder in recorders:
                recorder.record(call.definition, call.inputs, call.attrs, list(outputs.values()))
    return dict(outputs)
