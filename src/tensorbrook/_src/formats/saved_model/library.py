"""Graphs as the FunctionDefs of a SavedModel, in the form that TensorFlow runs and trains."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.formats.graphs import exporting
from tensorbrook._src.formats.graphs.catalog import output_count
from tensorbrook._src.ops.tensor_protos import shape_to_proto
from tensorbrook._src.tracing.control_flow import lists

# Ops that TensorFlow lacks, or declares with other inputs, or that call back into this process.
UNSAVABLE = frozenset(
    """
    BoxComposite CacheDataset CycleDataset EagerPyFunc FlattenDataset GroupByReducerDataset
    GroupByWindowDataset Imported ListDataset PyFunc PyFuncStateless PyGeneratorDataset
    ResizeAreaGrad UnboxComposite UnsupportedBranch
    """.split()
)
# Attrs that TensorFlow's op lacks. It has no need of these,
REDUNDANT = {
    "PaddedBatchDatasetV2": "output_types",
    "TensorDataset": "output_types",
    "TensorSliceDataset": "output_types",
}
# and it behaves as if these had their defaults.
ONLY_AT_DEFAULT = {
    "CTCLoss": "start_anywhere",
    "MaxPoolGradGrad": "explicit_paddings",
    "RandomDataset": "rerandomize_each_iteration",
}
_KINDS = {
    bool: "bool",
    int: "int",
    str: "string",
    dtypes.DType: "type",
    list: "list(type)",
    np.ndarray: "tensor",
    Graph: "func",
}


def _kind_of(value: Any) -> str:
    return next((kind for cls, kind in _KINDS.items() if isinstance(value, cls)), "shape")


class Nodes:
    """The nodes of a graph or a function, each under a valid name of its own."""

    def __init__(self, library: LibraryWriter, nodes: Any) -> None:
        self._library, self._nodes, self._names = library, nodes, Graph()

    def unique(self, name: str) -> str:
        return self._names.unique_name(
            re.sub(r"[^\w./-]", "_", name, flags=re.A).lstrip("_/-") or "x"
        )

    def add(self, name: str, op: str, inputs: Sequence[str] = (), /, **attrs: Any) -> Any:
        """Add a NodeDef. An attr's kind follows from its value: None and tuples are shapes."""
        node = self._nodes.add(name=self.unique(name), op=op, input=inputs)
        for key, value in attrs.items():
            self._library.set_attr(node, key, _kind_of(value), value)
        return node


class LibraryWriter(exporting._Exporter):
    """Fills the library of the GraphDef `proto`."""

    def __init__(self) -> None:
        super().__init__()
        # The bodies and conditions of loops are written apart, since they take one more argument.
        self._written: dict[tuple[Graph, bool], str] = {}

    def set_attr(self, owner: Any, name: str, kind: str, value: Any) -> None:
        self._set(owner.attr[name], kind, value)

    def name_of(self, graph: Graph, loop_part: str = "") -> str:
        """The name of a graph's FunctionDef, which is written the first time."""
        key = graph, bool(loop_part)
        if key not in self._written:
            stem = re.sub("[^A-Za-z0-9]", "_", graph.name)
            name = self._written[key] = f"__inference_{stem}_{len(self._written)}"
            self.proto.library.function.append(_FunctionWriter(self, graph, name, loop_part).proto)
        return self._written[key]

    _function = name_of


class _FunctionWriter:
    """TensorFlow's gradient of a loop expects a limit on its length as the second variable."""

    def __init__(self, library: LibraryWriter, graph: Graph, name: str, loop_part: str) -> None:
        self._library, self._graph = library, graph
        self.proto = protos.FunctionDef(signature={"name": name, "is_stateful": graph.stateful})
        self._nodes = Nodes(library, self.proto.node_def)
        self._edges: dict[int, str] = {}
        self._last_effect: list[str] = []
        parameters, outputs = list(graph.parameters), list(graph.outputs)
        if loop_part:
            parameters.insert(1, limit := Graph().placeholder(dtypes.int32, (), "limit"))
            outputs[1:1] = [limit] if loop_part == "body" else []
        for each in parameters:
            self._add_argument(each)
        library.set_attr(self.proto, "_input_shapes", "list(shape)", [x.dims for x in parameters])
        for operation in graph.live_operations():
            self._add_operation(operation)
        invariant = {id(x) for x, y in zip(parameters, outputs) if x is y and loop_part == "body"}
        for index, each in enumerate(outputs):
            self._add_result(f"result_{index}", each, id(each) in invariant and index > 0)
        for effect in self._last_effect:
            self.proto.signature.control_output.append("effects")
            self.proto.control_ret["effects"] = effect[1:]

    def _declare(self, arguments: Any, name: str, tensor: SymbolicTensor) -> None:
        argument = arguments.add(name=name, type=tensor.dtype.as_datatype_enum)
        if isinstance(variable := tensor.contents, VariableStorage):
            dtype = variable.element_dtype.as_datatype_enum
            argument.handle_data.add(dtype=dtype, shape=shape_to_proto(variable.dims))

    def _add_argument(self, tensor: SymbolicTensor) -> None:
        stem = re.sub("[^a-z0-9]", "_", tensor.op.name.lower())
        name = self._edges[id(tensor)] = self._nodes.unique(f"arg_{stem}")
        self._declare(self.proto.signature.input_arg, name, tensor)

    def _add_result(self, name: str, tensor: SymbolicTensor, invariant: bool) -> None:
        edge = self._edge(tensor)
        if not invariant and tensor.dtype is not dtypes.resource:
            node = self._nodes.add(
                "Identity", "Identity", [edge, *self._last_effect], T=tensor.dtype
            )
            self._library.set_attr(node, "_output_shapes", "list(shape)", [tensor.dims])
            edge = f"{node.name}:output:0"
        self._declare(self.proto.signature.output_arg, name, tensor)
        self.proto.ret[name] = edge

    def _edge(self, tensor: SymbolicTensor) -> str:
        if id(tensor) not in self._edges:
            raise self._refusal(tensor.op, "nothing feeds it")
        return self._edges[id(tensor)]

    def _refusal(self, operation: Operation, why: str) -> Exception:
        return errors.UnimplementedError.of(
            f"the op {operation.type} in {self._graph.name} (at {operation.line}) "
            f"cannot be saved: {why}"
        )

    def _add_operation(self, operation: Operation) -> None:
        if operation.type in UNSAVABLE:
            raise self._refusal(operation, "TensorFlow could not run it")
        if operation.type == "ZerosLike" and operation.inputs[0].dtype is dtypes.variant:
            raise self._refusal(operation, "it is part of a gradient through a TensorArray")
        signature = operation.definition.signature
        attrs = signature.bind([x.dtype for x in operation.inputs], operation.attrs)
        inputs, all_dims = (
            list(map(self._edge, operation.inputs)),
            [y.dims for y in operation.outputs],
        )
        ports = [f"{y.name}:{i}" for y in signature.outputs for i in range(output_count(y, attrs))]
        if operation.type == "While":
            node = self._add_loop(operation, inputs, attrs["T"], all_dims)
            ports = [f"output:{index + (index > 0)}" for index in range(len(ports))]
        elif operation.type == "CustomGradient":
            # No gradient is registered under this name, so asking for one fails after a load.
            marks = {
                "T": list(attrs["T"]),
                "_gradient_op_type": f"CustomGradient-{operation.order}",
            }
            node = self._nodes.add(operation.name, "IdentityN", inputs[: len(ports)], **marks)
        else:
            node = self._nodes.add(operation.name, operation.type, inputs)
            self._add_attrs(node, operation, attrs)
            if operation.type in ("If", "Case"):
                self._library.set_attr(node, "output_shapes", "list(shape)", all_dims)
        if operation.has_bodies or any(x.dtype.kind == "opaque" for x in operation.inputs):
            self._library.set_attr(node, "_output_shapes", "list(shape)", all_dims)
        if operation.stateful:
            node.input.extend(self._last_effect)
            self._last_effect = [f"^{node.name}"]
        self._edges.update((id(y), f"{node.name}:{x}") for y, x in zip(operation.outputs, ports))

    def _add_attrs(self, node: Any, operation: Operation, attrs: dict[str, Any]) -> None:
        signature = operation.definition.signature
        if operation.type == "MaxPool3DGrad":
            attrs["TInput"] = attrs["T"]
        for name, value in attrs.items():
            kind = signature.attr_kinds.get(name) or _kind_of(value)
            if kind == "state" or name == REDUNDANT.get(operation.type):
                continue
            default = signature.defaults.get(name, NotImplemented)
            if kind not in ("type", "tensor") and _plain(value) == _plain(default):
                continue
            if kind == "python" or name == ONLY_AT_DEFAULT.get(operation.type):
                raise self._refusal(operation, f"TensorFlow's has no attr {name!r}")
            self._library.set_attr(node, name, kind, value)

    def _add_loop(
        self, loop: Operation, inputs: list[str], types: list[Any], all_dims: list[Any]
    ) -> Any:
        """Add a While, and put the dims of its limit into `all_dims`."""
        unknown, zero = (self._integer(each) for each in (-1, 0))
        for index, (start, end) in enumerate(zip(loop.inputs, loop.attrs["body"].outputs)):
            if start.op.definition is lists.FAKE_PARAM and end.op.definition is lists.SET_ITEM:
                attrs = {"element_dtype": end.op.inputs[2].dtype, "shape_type": dtypes.int32}
                history = self._nodes.add("history", "TensorListReserve", [unknown, zero], **attrs)
                inputs[index] = f"{history.name}:handle:0"
        for items, limit in (inputs, unknown), (types, dtypes.int32), (all_dims, ()):
            items.insert(1, limit)  # type: ignore[attr-defined]
        node = self._nodes.add(loop.name, "While", inputs, T=types)
        self._library.set_attr(node, "output_shapes", "list(shape)", all_dims)
        for part in ("cond", "body"):
            node.attr[part].func.name = self._library.name_of(loop.attrs[part], part)
        return node

    def _integer(self, value: int) -> str:
        node = self._nodes.add(
            "Const", "Const", value=np.array(value, np.int32), dtype=dtypes.int32
        )
        return f"{node.name}:output:0"


def _plain(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
