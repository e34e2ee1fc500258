"""Graphs as GraphDefs, with the bodies of their calls, branches and loops as FunctionDefs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.graph import PLACEHOLDER, Graph, Operation, SymbolicTensor
from tensorbrook._src.core.tensor import EagerTensor
from tensorbrook._src.formats.graphs.catalog import output_count
from tensorbrook._src.formats.graphs.importing import ImportedOperation
from tensorbrook._src.formats.graphs.nodes import VALUE_FIELDS
from tensorbrook._src.ops import tensor_protos

_PRODUCER = 2474  # The version of GraphDef that TensorFlow 2.21 writes.
_FIELD_OF_KIND = dict(zip("string int float bool type shape tensor func".split(), VALUE_FIELDS))
_KINDS = {
    bool: "bool",
    int: "int",
    str: "string",
    dtypes.DType: "type",
    list: "list(type)",
    np.ndarray: "tensor",
    Graph: "func",
}


def _outer_name(tensor: SymbolicTensor) -> str:
    return tensor.name.removesuffix(":0")


def kind_of(value: Any) -> str:
    """The kind of an attr that no signature declares. None and tuples are shapes."""
    return next((kind for cls, kind in _KINDS.items() if isinstance(value, cls)), "shape")


def function_stem(graph: Graph) -> str:
    return re.sub("[^A-Za-z0-9]", "_", graph.name)


class Exporter:
    """Fills the GraphDef `proto`."""

    def __init__(self) -> None:
        self.proto = protos.GraphDef(versions={"producer": _PRODUCER})
        self._names: dict[Graph, str] = {}

    def set_attr(self, owner: Any, name: str, kind: str, value: Any) -> None:
        """Give an attr to a NodeDef or a FunctionDef."""
        attr = owner.attr[name]
        field = _FIELD_OF_KIND[kind.removeprefix("list(").removesuffix(")")]
        encoders: dict[str, Callable[[Any], Any]] = {
            "s": lambda text: text.encode() if isinstance(text, str) else text,
            "type": lambda dtype: dtype.as_datatype_enum,
            "shape": tensor_protos.shape_to_proto,
            "tensor": tensor_protos.array_to_proto,
            "func": lambda graph: protos.NameAttrList(name=self.function_name(graph)),
        }
        encode = encoders.get(field, lambda x: x)
        if kind.startswith("list"):
            attr.CopyFrom(protos.AttrValue(list={field: list(map(encode, value))}))
        else:
            attr.CopyFrom(protos.AttrValue(**{field: encode(value)}))

    def fill(
        self,
        node: Any,
        operation: Operation,
        name_of: Callable[[SymbolicTensor], str] = _outer_name,
    ) -> None:
        if isinstance(operation, ImportedOperation):
            node.MergeFromString(operation.node.proto.SerializeToString())
            del node.input[:]
        else:
            signature = operation.definition.signature
            bound = signature.bind([x.dtype for x in operation.inputs], operation.attrs)
            for name, value in bound.items():
                kind = signature.attr_kinds.get(name) or kind_of(value)
                if kind.removeprefix("list(").removesuffix(")") in _FIELD_OF_KIND:
                    self.set_attr(node, name, kind, value)
        node.name, node.op = operation.name, operation.type
        node.input.extend(map(name_of, operation.inputs))
        node.input.extend(f"^{each.name}" for each in operation.control_inputs)

    def _fill_all(
        self, nodes: Any, operations: Sequence[Operation], name_of: Any, ordered: bool
    ) -> str | None:
        """If `ordered`, each stateful operation waits for the one before. Gives the last one."""
        last = None
        for operation in operations:
            self.fill(node := nodes.add(), operation, name_of)
            if ordered and operation.stateful:
                node.input.extend([f"^{last}"] if last else [])
                last = operation.name
        return last

    def function_name(self, graph: Graph) -> str:
        """The name of a graph's FunctionDef, which is written the first time."""
        if graph in self._names:
            return self._names[graph]
        name = f"__{function_stem(graph)}_{len(self._names)}"
        self._names[graph] = name
        arguments = {id(each): f"input__{i}" for i, each in enumerate(graph.parameters)}

        def name_of(tensor: SymbolicTensor) -> str:
            return arguments.get(id(tensor)) or _grouped_name(tensor)

        function = protos.FunctionDef(signature={"name": name, "is_stateful": graph.stateful})
        for each in graph.parameters:
            function.signature.input_arg.add(name=name_of(each), type=each.dtype.as_datatype_enum)
        for index, each in enumerate(graph.outputs):
            result = function.signature.output_arg.add(name=f"output__{index}")
            result.type, function.ret[result.name] = each.dtype.as_datatype_enum, name_of(each)
        operations = [each for each in graph.operations if each.definition is not PLACEHOLDER]
        if last := self._fill_all(function.node_def, operations, name_of, ordered=True):
            function.signature.control_output.append("effects")
            function.control_ret["effects"] = last
        self.proto.library.function.append(function)
        return name

    def add(self, graph: Graph, add_shapes: bool) -> None:
        self._fill_all(self.proto.node, graph.operations, _outer_name, graph.building_function)
        constants = {
            inner.op: outer.on_host()
            for outer, inner in graph.captures
            if isinstance(outer, EagerTensor) and outer.dtype.kind != "opaque"
        }
        for node, operation in zip(self.proto.node, graph.operations):
            if operation in constants:
                node.op = "Const"
                del node.attr["shape"]
                self.set_attr(node, "value", "tensor", constants[operation])
            if add_shapes:
                all_dims = [each.dims for each in operation.outputs]
                self.set_attr(node, "_output_shapes", "list(shape)", all_dims)
        imported = (x.node.library for x in graph.operations if isinstance(x, ImportedOperation))
        functions = {f.signature.name: f for x in dict.fromkeys(imported) for f in x.proto.function}
        for function in functions.values():
            self.proto.library.function.add().MergeFromString(function.SerializeToString())


def _grouped_name(tensor: SymbolicTensor) -> str:
    """`node:output:index`, as a FunctionDef spells it."""
    operation, index = tensor.op, tensor.value_index
    signature = operation.definition.signature
    bound = signature.bind([x.dtype for x in operation.inputs], operation.attrs)
    for output in signature.outputs:
        if index < (size := output_count(output, bound)):
            break
        index -= size
    return f"{operation.name}:{output.name}:{index}"


def graph_def(graph: Graph, add_shapes: bool) -> Any:
    exporter = Exporter()
    exporter.add(graph, add_shapes)
    return exporter.proto


def node_def(operation: Operation) -> Any:
    Exporter().fill(node := protos.NodeDef(), operation)
    return node


def get_attr(operation: Operation, name: str) -> Any:
    attrs = node_def(operation).attr
    if name not in attrs:
        raise ValueError(f"{operation!r} has no attr named {name!r}")

    def item(field: str, value: Any) -> Any:
        return tensor_protos.dtype_from_enum(value) if field == "type" else value

    field = attrs[name].WhichOneof("value")
    if field == "list":
        return [item(f, x) for f in VALUE_FIELDS for x in getattr(attrs[name].list, f)]
    return item(field, getattr(attrs[name], field))
