"""Cutting the part of a graph between some feeds and fetches out as a function."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tensorbrook._src.core import mode, nest
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.core.graph.collections import GraphKeys
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import dataflow
from tensorbrook._src.formats.graphs.building import NodeOperation
from tensorbrook._src.formats.graphs.nodes import Node, Port
from tensorbrook._src.formats.graphs.state import State
from tensorbrook._src.tracing.concrete_function import ConcreteFunction, trace
from tensorbrook._src.tracing.parameters import CallType, Parameters
from tensorbrook._src.tracing.results import as_result


def _port(tensor: SymbolicTensor) -> Port:
    return Port(tensor.op.name, tensor.value_index)


def _node(operation: Operation) -> Node:
    inputs, after = list(map(_port, operation.inputs)), [x.name for x in operation.control_inputs]
    node = Node(operation.name, operation.type, inputs, after, operation.order)
    if isinstance(operation, NodeOperation):
        source = operation.node
        node.proto, node.library = source.proto, source.library
        if "attrs" in vars(source):  # Or else they may have no value, which is no fault yet.
            node.attrs = source.attrs
    else:
        node.definition, node.attrs = operation.definition, operation.attrs
    return node


class _Nodes(Mapping[str, Node]):
    """A graph's operations as nodes. Each is made when first needed, so a small cut is quick."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._made: dict[str, tuple[Node, Any]] = {}

    def __getitem__(self, name: str) -> Node:
        if (operation := self._graph.find(name)) is None:
            raise KeyError(name)
        made = self._made.get(name)
        # A gradient gives a loop or a call new attrs, and more outputs.
        if made is None or made[1] is not operation.attrs:
            made = self._made[name] = _node(operation), operation.attrs
        return made[0]

    def __iter__(self) -> Iterator[str]:
        return (each.name for each in self._graph.get_operations())

    def __len__(self) -> int:
        return len(self._graph.operations)


class Cutter:
    """Its cuts share one state. The graph may grow between them."""

    def __init__(self, graph: Graph, state: State | None = None) -> None:
        self.graph, self.state, self._lock = graph, state or State(), threading.RLock()
        self._nodes = _Nodes(graph)

    def trace(
        self,
        feeds: Sequence[SymbolicTensor],
        values: Sequence[Tensor],
        fetches: Sequence[Any],
        done: Iterable[Operation] = (),
    ) -> list[Tensor | None]:
        """Trace what the fetches need, for `values` of the feeds. An operation gives None.

        Nothing waits for the operations that are `done`.
        """
        with self._lock:
            given: dict[Port, Any] = {_port(inner): outer for outer, inner in self.graph.captures}
            given.update(zip(map(_port, feeds), values))
            given.update((Port(each.name, -1), None) for each in done)
            tensors = {_port(each): each for each in fetches if not isinstance(each, Operation)}
            targets = [each.name for each in fetches if isinstance(each, Operation)]
            found = dict(
                zip(tensors, dataflow.trace(self._nodes, self.state, given, tensors, targets))
            )
        return [None if isinstance(each, Operation) else found[_port(each)] for each in fetches]

    def prune(self, feeds: Any, fetches: Any, name: str | None = None) -> WrappedFunction:
        """A function from a nest of tensors of the graph, or their names, to another."""
        element = self.graph.as_graph_element
        inputs = [element(x, allow_operation=False) for x in nest.flatten(feeds, True)]
        return WrappedFunction(self, inputs, fetches, name or "pruned")


def wrap_function(
    fn: Callable[..., Any], signature: Any, name: str | None = None
) -> WrappedFunction:
    """Build a graph by calling `fn` on placeholders, and give it as a function to call or prune."""
    with mode.using(mode.EAGER), Graph().as_default() as graph:

        def placeholder(spec: Any) -> Any:
            if not isinstance(spec, TensorSpec):
                return spec
            graph.inputs.append(graph.placeholder(spec.dtype, spec.shape.as_dims(), spec.name))
            return graph.inputs[-1]

        results = as_result(fn(*nest.map_structure(placeholder, list(signature))))
    cutter, variables = Cutter(graph), graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    initializers = [each.initializer for each in variables]
    WrappedFunction(cutter, [], initializers, "initialize")()
    # What was imported runs only if it is needed, as in a session.
    effects = [
        each
        for each in graph.operations
        if each.stateful and each not in initializers and not isinstance(each, NodeOperation)
    ]
    return WrappedFunction(cutter, graph.inputs, results, name or "wrapped_function", effects)


class WrappedFunction(ConcreteFunction):
    """A function that was cut out of a graph. Its `prune` makes further cuts of that graph."""

    def __init__(
        self,
        cutter: Cutter,
        feeds: Sequence[SymbolicTensor],
        fetches: Any,
        name: str,
        effects: Sequence[Operation] = (),
    ) -> None:
        flat = nest.flatten(fetches, expand_composites=True)
        elements = [cutter.graph.as_graph_element(each) for each in flat if each is not None]

        def body(*values: Tensor) -> Any:
            results = iter(cutter.trace(feeds, values, [*elements, *effects]))
            ordered = [None if each is None else next(results) for each in flat]
            return nest.pack_sequence_as(fetches, ordered, expand_composites=True)

        specs = [TensorSpec(each.dims, each.dtype, each.op.name) for each in feeds]
        call_type = CallType.of(Parameters(body), dict(enumerate(specs)))
        with mode.using(mode.EAGER):
            outputs = trace(body, call_type, graph := Graph(name))
        super().__init__(graph, call_type, outputs, jit_compile=False)
        self.prune = cutter.prune
        graph.as_graph_element = cutter.graph.as_graph_element  # type: ignore[method-assign]
