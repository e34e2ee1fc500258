"""The nodes of GraphDefs and FunctionDefs, with their edges parsed and their attrs decoded."""

from __future__ import annotations

import contextlib
import copy
import functools
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import collector, dtypes, errors
from tensorbrook._src.core.op import Op
from tensorbrook._src.ops import tensor_protos

# Up to this version of GraphDef, a placeholder of unknown rank was written as a scalar.
_LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21
_SECOND_OUTPUTS = ("output_true", "value_index")
_MOST_OUTPUTS = 1 << 20
VALUE_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


class Unsupported(errors.UnimplementedError):
    """A node cannot run here."""


class Unstructured(errors.UnimplementedError):
    """Some nodes have no form as loops and branches, and must be run one by one."""


@contextlib.contextmanager
def well_formed(what: object, error_class: Any = errors.InvalidArgumentError) -> Iterator[None]:
    """Report a part that a file refers to, and does not have, as a fault of the file."""
    try:
        yield
    except (KeyError, IndexError, AttributeError, StopIteration) as error:
        raise error_class.of(f"{what} is malformed: {error!r}") from error


def checked_count(count: int, what: str) -> int:
    """A number of a node's tensors, as a file declares it. Each will take memory."""
    if not 0 <= count <= _MOST_OUTPUTS:
        raise ValueError(f"{what} must be from 0 to {_MOST_OUTPUTS}, not {count}")
    return count


class Port(NamedTuple):
    """An output of a node. Within a function, `position` counts from the start of `group`."""

    node: str
    position: int = 0
    group: str = ""

    @classmethod
    def parse(cls, text: str) -> Port:
        if ":" not in text:
            return cls(text)
        name, *rest = text.split(":")
        if len(rest) > 2 or not rest[-1].isdigit():
            raise ValueError(f"{text!r} is not the name of a tensor")
        return cls(name, checked_count(int(rest[-1]), "the position of an output"), *rest[:-1])


class Node:
    """A step of a graph. One that was never a proto has its `definition`, and attrs as given."""

    definition: Op | None = None
    proto: Any = None
    in_function = False
    library: Library

    def __init__(
        self, name: str, op: str, inputs: list[Port], after: list[str], position: int
    ) -> None:
        self.name, self.op, self.inputs, self.after = name, op, inputs, after
        self.position = position

    @functools.cached_property
    def attrs(self) -> dict[str, Any]:
        decoded = {
            name: self.library.decode(value)
            for name, value in self.proto.attr.items()
            if not name.startswith("_")
        }
        old = self.library.version <= _LAST_WITHOUT_SCALAR_PLACEHOLDERS
        if old and self.op == "Placeholder" and not decoded.get("shape"):
            decoded["shape"] = None
        value = decoded.get("value") if self.op == "Const" else None
        if isinstance(value, np.ndarray) and dtypes.OF_STORAGE[value.dtype] != decoded.get("dtype"):
            raise ValueError(f"the value of {self} is not of its dtype")
        return decoded

    def annotation(self, name: str) -> Any:
        """The value of an attr that the op does not declare, or None."""
        found = self.proto is not None and name in self.proto.attr
        return self.library.decode(self.proto.attr[name]) if found else None

    def __repr__(self) -> str:
        return f"node {self.name!r} ({self.op})"


class Function:
    """A FunctionDef. Its arguments are outputs of nodes that `nodes` does not hold."""

    def __init__(self, proto: Any, library: Library) -> None:
        self.name, self.proto, self.library = proto.signature.name, proto, library
        self.arguments = [Port(each.name) for each in proto.signature.input_arg]
        self.effects = list(proto.control_ret.values())

    def with_attrs(self, given: Mapping[str, Any]) -> Function:
        """The function with the AttrValues of a call in place of those that it leaves open."""
        if not self.proto.signature.attr:
            return self
        declared = self.proto.signature.attr
        values = {x.name: x.default_value for x in declared if x.HasField("default_value")}
        values.update((name, given[name]) for name in given)
        proto = copy.deepcopy(self.proto)
        del proto.signature.attr[:]
        pending = [value for node in proto.node_def for value in node.attr.values()]
        while pending:
            value = pending.pop()
            if not value.HasField("placeholder"):
                pending += [x for f in (value.func, *value.list.func) for x in f.attr.values()]
            elif value.placeholder in values:
                value.CopyFrom(values[value.placeholder])
            else:
                raise ValueError(f"the attr {value.placeholder!r} of {self.name} is missing")
        return Function(proto, self.library)

    def same_as(self, other: Function) -> bool:
        return self.proto is other.proto or self.proto == other.proto

    @functools.cached_property
    def nodes(self) -> dict[str, Node]:
        nodes = self.library.read_nodes(self.proto.node_def)
        for node in nodes.values():
            node.in_function = True
            node.inputs = [_ungrouped(port, nodes) for port in node.inputs]
        return nodes

    @functools.cached_property
    def results(self) -> list[Port]:
        names = [each.name for each in self.proto.signature.output_arg]
        return [_ungrouped(Port.parse(self.proto.ret[name]), self.nodes) for name in names]

    def passes_on(self, position: int) -> bool:
        """Whether a result is the argument at the same position."""
        port, seen = self.results[position], set()
        while port.node not in seen and getattr(self.nodes.get(port.node), "op", "") == "Identity":
            seen.add(port.node)
            port = self.nodes[port.node].inputs[0]
        return port == self.arguments[position]


def _ungrouped(port: Port, nodes: Mapping[str, Node]) -> Port:
    """The outputs of the old control flow are fed, so they need one spelling."""
    if port.node in nodes and nodes[port.node].op in ("Switch", "Merge", "Enter"):
        return Port(port.node, int(port.group in _SECOND_OUTPUTS))
    return port


class Library:
    """The functions of a GraphDef. They may call those of `outer`."""

    def __init__(self, graph_def: Any, outer: Library | None = None) -> None:
        self.proto, self.version = graph_def.library, graph_def.versions.producer
        self.functions = {x.signature.name: Function(x, self) for x in self.proto.function}
        self.gradient_names = {x.function_name: x.gradient_func for x in self.proto.gradient}
        # Saved custom gradients. Each takes a way to find the tensors that it closed over.
        self.gradients: dict[str, Callable[..., Any]] = {}
        self._outer = outer

    def __contains__(self, name: str) -> bool:
        return name in self.functions or (self._outer is not None and name in self._outer)

    def __getitem__(self, name: str) -> Function:
        if name not in self.functions and self._outer is None:
            raise errors.NotFoundError.of(f"the graph's library has no function named {name!r}")
        return self.functions.get(name) or self._outer[name]  # type: ignore[index]

    def gradient_of(self, name: str) -> Function | None:
        """The function that has been declared to be the gradient of another."""
        if name in self.gradient_names:
            return self[self.gradient_names[name]]
        return None if self._outer is None else self._outer.gradient_of(name)

    def check_agrees(self, other: Library) -> None:
        """Raises ValueError if the two give one name different definitions or gradients."""
        for name, function in other.functions.items():
            if not function.same_as(self.functions.get(name, function)):
                raise ValueError(f"the graph has a different function named {name!r}")
        for name, gradient in other.gradient_names.items():
            if self.gradient_names.get(name, gradient) != gradient:
                raise ValueError(f"{name} has the gradient {self.gradient_names[name]} already")

    def merge(self, other: Library) -> None:
        self.check_agrees(other)
        self.functions = self.functions | other.functions
        self.gradient_names |= other.gradient_names

    @collector.paused()
    def read_nodes(self, protos: Iterable[Any]) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for position, proto in enumerate(protos):
            edges = proto.input[:]
            inputs = [Port.parse(each) for each in edges if not each.startswith("^")]
            after = [each[1:] for each in edges if each.startswith("^")]
            node = Node(proto.name, proto.op, inputs, after, position)
            node.proto, node.library = proto, self
            if nodes.setdefault(node.name, node) is not node:
                raise ValueError(f"two nodes are named {node.name!r}")
        return nodes

    def decode(self, value: Any) -> Any:
        """An AttrValue in the form that ops take."""
        field = value.WhichOneof("value")
        if field == "list":
            return [self._item(f, x) for f in VALUE_FIELDS for x in getattr(value.list, f)]
        if field not in VALUE_FIELDS:
            raise Unsupported.of("an attr has no value: only a call of its function can give one")
        return self._item(field, getattr(value, field))

    def _item(self, field: str, item: Any) -> Any:
        if field == "func":
            return self[item.name].with_attrs(item.attr)
        return _DECODERS.get(field, lambda x: x)(item)


def string_attr(data: bytes) -> str | bytes:
    """Text, unless it is binary."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "s": string_attr,
    "type": tensor_protos.dtype_from_enum,
    "shape": tensor_protos.shape_from_proto,
    "tensor": tensor_protos.array_from_proto,
}


def reachable(roots: Iterable[Any], sources: Callable[[Any], Iterable[Any]]) -> dict[Any, set[Any]]:
    """The roots and all that they depend on, each with its direct sources."""
    found: dict[Any, set[Any]] = {}
    pending = list(roots)
    while pending:
        if (item := pending.pop()) not in found:
            found[item] = set(sources(item))
            pending += found[item]
    return found


def in_order(sources: Mapping[Node, set[Node]]) -> list[Node]:
    """Each node after its sources, and otherwise in the order in which they were written."""
    waiting = {node: len(each) for node, each in sources.items()}
    consumers: dict[Node, list[Node]] = {node: [] for node in sources}
    for node, each in sources.items():
        for source in each:
            consumers[source].append(node)
    ready = [(node.position, node.name, node) for node, count in waiting.items() if not count]
    heapq.heapify(ready)
    ordered = []
    while ready:
        ordered.append(node := heapq.heappop(ready)[2])
        for consumer in consumers[node]:
            waiting[consumer] -= 1
            if not waiting[consumer]:
                heapq.heappush(ready, (consumer.position, consumer.name, consumer))
    if len(ordered) < len(sources):
        stuck = min((node for node, count in waiting.items() if count), key=lambda x: x.position)
        raise ValueError(f"the graph has a cycle, which {stuck} is in or after")
    return ordered
