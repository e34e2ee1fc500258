"""Graphs as the FunctionDefs of a SavedModel, in the form that TensorFlow runs and trains."""

from __future__ import annotations

import copy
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
from tensorbrook._src.formats.saved_model import custom_gradients
from tensorbrook._src.ops.tensor_protos import shape_to_proto
from tensorbrook._src.tracing.concrete_function import ConcreteFunction
from tensorbrook._src.tracing.control_flow import lists

# Ops that TensorFlow lacks, has retired or declares otherwise, or that call back into this process.
UNSAVABLE = frozenset(
    """
    BoxComposite CacheDataset CycleDataset EagerPyFunc FlattenDataset GroupByReducerDataset
    GroupByWindowDataset Imported ListDataset PyFunc PyFuncStateless PyGeneratorDataset
    MatrixExponential ResizeAreaGrad UnboxComposite UnsupportedBranch
    """.split()
)
# Attrs that TensorFlow's op lacks. It has no need of these,
REDUNDANT = {
    **dict.fromkeys(
        ["PaddedBatchDatasetV2", "TensorDataset", "TensorSliceDataset"], ("output_types",)
    ),
    **dict.fromkeys(
        ["FixedLengthRecordDatasetV2", "TextLineDataset", "TFRecordDataset", "TFRecordDatasetV2"],
        ("output_types", "output_shapes"),
    ),
}
# and it behaves as if these had their defaults.
ONLY_AT_DEFAULT = {
    "CTCLoss": "start_anywhere",
    "MaxPoolGradGrad": "explicit_paddings",
    "RandomDataset": "rerandomize_each_iteration",
}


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
            self._library.set_attr(node, key, exporting.kind_of(value), value)
        return node


class LibraryWriter(exporting.Exporter):
    """Fills the library of the GraphDef `proto`."""

    def __init__(self, with_gradients: bool) -> None:
        super().__init__()
        self.with_gradients = with_gradients
        # Each custom gradient by its name, and by id the CapturedTensor for what they close over.
        self.gradients: dict[str, ConcreteFunction] = {}
        self.closed_over: dict[int, dict[str, str]] = {}
        # The bodies and conditions of loops are written apart, since they take one more argument.
        self._written: dict[tuple[Graph, bool], str] = {}

    def function_name(self, graph: Graph, loop_part: str = "") -> str:
        """The name of a graph's FunctionDef, which is written the first time."""
        key = graph, bool(loop_part)
        if key not in self._written:
            stem = exporting.function_stem(graph)
            name = self._written[key] = f"__inference_{stem}_{len(self._written)}"
            self.proto.library.function.append(_FunctionWriter(self, graph, name, loop_part).proto)
        return self._written[key]


class _FunctionWriter:
    """TensorFlow's gradient of a loop expects a limit on its length as the second variable."""

    def __init__(self, library: LibraryWriter, graph: Graph, name: str, loop_part: str) -> None:
        self._library, self._graph = library, graph
        self.proto = protos.FunctionDef(signature={"name": name, "is_stateful": graph.stateful})
        self._nodes = Nodes(library, self.proto.node_def)
        self._edges: dict[int, str] = {}
        self._tensor_names: dict[int, str] = {}  # As they will be once the function is loaded.
        self._rules: dict[Operation, ConcreteFunction] = {}
        self._last_effect: list[str] = []
        parameters, outputs = list(graph.parameters), list(graph.outputs)
        if loop_part:
            parameters.insert(1, limit := Graph().placeholder(dtypes.int32, (), "limit"))
            outputs[1:1] = [limit] if loop_part == "body" else []
        for each in parameters:
            self._add_argument(each)
        library.set_attr(self.proto, "_input_shapes", "list(shape)", [x.dims for x in parameters])
        self._add_operations()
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
        self._tensor_names[id(tensor)] = f"{name}:0"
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

    def _add_operations(self) -> None:
        """Add what the results, the effects and the custom gradients need."""
        for operation in self._graph.live_operations() if self._library.with_gradients else ():
            if operation.type == "CustomGradient" and (
                rule := custom_gradients.traced_rule(operation, self._graph)
            ):
                self._rules[operation] = rule
        captured = (x for rule in self._rules.values() for x in rule.graph.captured)
        closed_over = [each for each in captured if isinstance(each, SymbolicTensor)]
        extended = copy.copy(self._graph)
        extended.outputs = self._graph.outputs + closed_over
        for operation in extended.live_operations():
            self._add_operation(operation)
        for each in closed_over:
            self._library.closed_over[id(each)] = {
                "concrete_function": self.proto.signature.name,
                "name": self._tensor_names[id(each)],
            }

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
        positions = list(range(len(ports)))
        if operation.type == "While":
            node = self._add_loop(operation, inputs, attrs["T"], all_dims)
            positions = [index + (index > 0) for index in positions]
            ports = [f"output:{index}" for index in positions]
        elif operation.type == "CustomGradient":
            node = self._add_custom_gradient(operation, inputs)
        else:
            node = self._nodes.add(operation.name, operation.type, inputs)
            self._add_attrs(node, operation, attrs)
            if operation.type in ("If", "Case"):
                self._library.set_attr(node, "output_shapes", "list(shape)", all_dims)
        if operation.has_bodies or (
            node.op != "IdentityN" and any(x.dtype.kind == "opaque" for x in operation.inputs)
        ):
            self._library.set_attr(node, "_output_shapes", "list(shape)", all_dims)
        if operation.stateful:
            node.input.extend(self._last_effect)
            self._last_effect = [f"^{node.name}"]
        for output, port, position in zip(operation.outputs, ports, positions):
            self._edges[id(output)] = f"{node.name}:{port}"
            self._tensor_names[id(output)] = f"{node.name}:{position}"

    def _add_custom_gradient(self, operation: Operation, inputs: list[str]) -> Any:
        """If no rule is saved under the name that the node gives, its gradient is an error."""
        types = [each.dtype for each in operation.inputs]
        for index, each in enumerate(operation.inputs):
            if isinstance(each.contents, VariableStorage) and index >= len(operation.outputs):
                types[index] = each.contents.element_dtype
                read = self._nodes.add(
                    "read", "ReadVariableOp", [inputs[index]], dtype=types[index]
                )
                inputs[index] = f"{read.name}:value:0"
        name = f"CustomGradient-{self.proto.signature.name}-{len(self.proto.node_def)}"
        if operation in self._rules:
            self._library.gradients[name] = self._rules[operation]
        return self._nodes.add(operation.name, "IdentityN", inputs, T=types, _gradient_op_type=name)

    def _add_attrs(self, node: Any, operation: Operation, attrs: dict[str, Any]) -> None:
        signature = operation.definition.signature
        if operation.type == "MaxPool3DGrad":
            attrs["TInput"] = attrs["T"]
        for name, value in attrs.items():
            kind = signature.attr_kinds.get(name) or exporting.kind_of(value)
            if kind == "state" or name in REDUNDANT.get(operation.type, ()):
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
        inputs.insert(1, unknown)
        types.insert(1, dtypes.int32)
        all_dims.insert(1, ())
        node = self._nodes.add(loop.name, "While", inputs, T=types)
        self._library.set_attr(node, "output_shapes", "list(shape)", all_dims)
        for part in ("cond", "body"):
            node.attr[part].func.name = self._library.function_name(loop.attrs[part], part)
        return node

    def _integer(self, value: int) -> str:
        node = self._nodes.add(
            "Const", "Const", value=np.array(value, np.int32), dtype=dtypes.int32
        )
        return f"{node.name}:output:0"


def _plain(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
