"""import_graph_def: an operation for each node of a GraphDef."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tensorbrook._src import protos
from tensorbrook._src.core import collector, mode
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.formats.graphs import frames, op_defs, replay
from tensorbrook._src.formats.graphs.building import VALID_NAME, Builder, NodeOperation
from tensorbrook._src.formats.graphs.defaults import get_default_graph
from tensorbrook._src.formats.graphs.nodes import Library, Node, Port, in_order
from tensorbrook._src.formats.graphs.state import State
from tensorbrook._src.ops import scopes


@dataclasses.dataclass
class Options:
    """How to import. Ports and names are those of the GraphDef."""

    prefix: str = ""
    # Whether a name or a prefix that the graph has already gets a number, or is an error.
    uniquify_names: bool = False
    uniquify_prefix: bool = False
    default_device: str = ""
    # What to use in place of some tensors, and to wait for in place of some nodes.
    input_map: dict[Port, SymbolicTensor] = dataclasses.field(default_factory=dict)
    control_map: dict[str, Operation] = dataclasses.field(default_factory=dict)
    control_inputs: list[Operation] = dataclasses.field(default_factory=list)
    return_tensors: list[Port] = dataclasses.field(default_factory=list)
    return_operations: list[str] = dataclasses.field(default_factory=list)


class Results(NamedTuple):
    tensors: list[SymbolicTensor]
    operations: list[Operation]
    # The keys of the maps that the GraphDef does not have. Those of `control_map` are at -1.
    missing: list[Port]


def names_in(graph: Graph) -> set[str]:
    """The names of a graph's operations, and of the scopes that they are in."""
    found: set[str] = set()
    for operation in graph.operations:
        name = operation.name
        while name and name not in found:
            found.add(name)
            name = name.rpartition("/")[0]
    return found


def numbered(name: str, *taken: Any) -> str:
    """The first of `name`, `name_1`, ... that is in none of some collections."""
    candidate, count = name, 0
    while any(candidate in each for each in taken):
        candidate = f"{name}_{(count := count + 1)}"
    return candidate


class _Import:
    """Everything is checked and built before `finish` changes the graph."""

    def __init__(self, graph: Graph, graph_def: Any, options: Options) -> None:
        self._graph, self._options = graph, options
        self._library = Library(graph_def, op_defs.library_of(graph))
        op_defs.library_of(graph).check_agrees(self._library)
        for each in (*options.input_map.values(), *options.control_map.values()):
            graph.as_graph_element(each)
        self._nodes = self._library.read_nodes(graph_def.node)
        self._names = self._choose_names()
        self._operations: dict[str, NodeOperation] = {}
        self._build()

    def _choose_names(self) -> dict[str, str]:
        options, taken = self._options, names_in(self._graph)
        prefix = options.prefix.removesuffix("/")
        for name in (*self._nodes, *filter(None, [prefix])):
            if not VALID_NAME.fullmatch(name.removeprefix("_")):
                raise ValueError(f"{name!r} is not a valid name for a node")
        if prefix:
            prefix = (numbered(prefix, taken) if options.uniquify_prefix else prefix) + "/"
        names = {name: prefix + name for name in self._nodes}
        wanted = set(names.values())
        for name, new in names.items():
            if new in taken:
                if not options.uniquify_names:
                    raise ValueError(f"the graph has a node or a scope named {new!r} already")
                names[name] = numbered(new, taken, wanted)
                wanted.add(names[name])
        return names

    def _build(self) -> None:
        nodes, options, builder = self._nodes, self._options, Builder(self._graph)
        uses: dict[str, dict[int, tuple[Node, int]]] = {name: {} for name in nodes}
        sources = {node: self._sources(node) for node in nodes.values()}
        for node in nodes.values():
            for position, port in enumerate(node.inputs):
                if port.node in uses:
                    uses[port.node][port.position] = node, position
        for node in in_order(sources):
            inputs = list(map(self._tensor, node.inputs))
            operation = builder.operation(node, self._names[node.name], inputs, uses[node.name])
            self._operations[node.name] = operation
            after = [options.control_map.get(x) or self._operations[x] for x in node.after]
            # A node that waits for another of the import waits for all that that one does.
            after += [] if sources[node] else options.control_inputs
            if after:
                operation.control_inputs = [*dict.fromkeys(operation.control_inputs + after)]
            operation.device = node.proto.device or options.default_device or operation.device
        for operation in self._operations.values():
            self._connect(operation)

    def _sources(self, node: Node) -> set[Node]:
        options = self._options
        names = [port.node for port in node.inputs if port not in options.input_map]
        names += [name for name in node.after if name not in options.control_map]
        for name in names:
            if name not in self._nodes:
                raise ValueError(f"{node} has an input from {name!r}, which is not a node")
        sources = {self._nodes[name] for name in names}
        if node.op in frames.MERGES:
            return {each for each in sources if each.op not in frames.BACK_EDGES}
        return sources

    def _tensor(self, port: Port) -> SymbolicTensor | None:
        """None if there is no such tensor yet."""
        if port in self._options.input_map:
            return self._options.input_map[port]
        outputs = self._operations[port.node].outputs if port.node in self._operations else ()
        return outputs[port.position] if 0 <= port.position < len(outputs) else None

    def _connect(self, operation: NodeOperation) -> None:
        """Close a loop, and follow the new names where attrs hold the old ones."""
        node = operation.node
        if node.op in frames.MERGES:
            operation.inputs = list(map(self._tensor, node.inputs))  # type: ignore[arg-type]
        elif node.op in frames.ENTERS:  # The same graph may be imported twice.
            frame = node.proto.attr["frame_name"]
            node.attrs["frame_name"] = f"{id(self._library)}/{frame.s.decode()}"
            frame.s = self._options.prefix.encode() + frame.s
        if "_class" in node.proto.attr:
            groups = node.proto.attr["_class"].list.s
            old = [each.decode().removeprefix("loc:@") for each in groups]
            groups[:] = [f"loc:@{self._names.get(each, each)}".encode() for each in old]

    def finish(self) -> Results:
        options, operations, missing = self._options, self._operations, []
        for port, tensor in options.input_map.items():
            outputs = operations[port.node].outputs if port.node in operations else ()
            if not 0 <= port.position < len(outputs):
                missing.append(port)
            elif outputs[port.position].dtype is not tensor.dtype and self._is_used(port):
                raise ValueError(f"{tensor!r} cannot take the place of {outputs[port.position]!r}")
        missing += [Port(name, -1) for name in options.control_map if name not in operations]
        tensors: list[Any] = list(map(self._tensor, options.return_tensors))
        for port, found in zip(options.return_tensors, tensors):
            if found is None:
                raise ValueError(f"the GraphDef has no tensor named '{port.node}:{port.position}'")
        for name in options.return_operations:
            if name not in operations:
                raise ValueError(f"the GraphDef has no node named {name!r}")
        op_defs.library_of(self._graph).merge(self._library)
        self._graph.adopt(operations.values())
        return Results(tensors, [operations[name] for name in options.return_operations], missing)

    def _is_used(self, port: Port) -> bool:
        return any(port in node.inputs for node in self._nodes.values())


@collector.paused()
def import_into(graph: Graph, graph_def: Any, options: Options) -> Results:
    """Add the nodes of a GraphDef, which is kept. On a ValueError the graph is as it was."""
    graph.check_not_finalized()
    return _Import(graph, graph_def, options).finish()


def own_copy(name: str, message: Any) -> Any:
    """A copy, in our class of this name, of a message that may be of TensorFlow's."""
    if isinstance(message, protos.message(name)):
        return copy.deepcopy(message)
    if getattr(getattr(message, "DESCRIPTOR", None), "name", None) != name:
        raise TypeError(f"expected a {name}, not {message!r:.80}")
    return protos.parse(name, message.SerializeToString())


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
    op_dict: None = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Add the nodes of a GraphDef to the default graph, in the scope `name` or "import".

    `input_map` has tensors to use in place of those named. The result holds the tensors and
    operations that `return_elements` names. A tf.function gets only what those need.
    """
    graph, graph_def = get_default_graph(), own_copy("GraphDef", graph_def)
    if not isinstance(input_map, Mapping | None):
        raise TypeError(f"input_map must be a dict, not {input_map!r:.80}")
    wanted = list(map(_text, return_elements or ()))
    fetches = [Port.parse(each) for each in wanted if ":" in each]
    targets = [each for each in wanted if ":" not in each]
    given = {_text(key): value for key, value in (input_map or {}).items()}
    known = {node.name for node in graph_def.node} if given or wanted else set()
    for each in (*given, *wanted):
        if Port.parse(each.removeprefix("^")).node not in known:
            raise ValueError(f"the GraphDef has no node named {each!r}")
    with mode.using(mode.current()) if mode.current().graph else graph.as_default():
        waits = {x[1:]: getattr(y, "op", y) for x, y in given.items() if x.startswith("^")}
        mapped = {
            Port.parse(x): graph.capture(convert_to_tensor(y))
            for x, y in given.items()
            if x[0] != "^"
        }
        with scopes.name_scope("import" if name is None else name) as prefix:
            if graph.building_function:
                nodes = Library(graph_def).read_nodes(graph_def.node)
                tensors = replay.Replay(nodes, State(), mapped).run(fetches, targets)
                operations: list[Any] = list(map(scopes.no_op, targets))
            else:
                options = Options(prefix, True, False, "", mapped, waits, [], fetches, targets)
                tensors, operations, _ = import_into(graph, graph_def, options)
    found = iter(tensors), iter(operations)
    return None if return_elements is None else [next(found[":" not in each]) for each in wanted]


def _text(name: Any) -> str:
    if not isinstance(name, (str, bytes)):
        raise TypeError(f"the name of a tensor or a node must be a string, not {name!r:.80}")
    return name if isinstance(name, str) else name.decode()
