"""Operations that are made from NodeDefs, with the dtypes and shapes of their outputs."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.autodiff.backward import zeros_for
from tensorbrook._src.core import dtypes, errors, mode, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor, scopes as graph_scopes
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import frames, op_defs, replay
from tensorbrook._src.formats.graphs.nodes import Library, Node
from tensorbrook._src.formats.graphs.state import Reference, State
from tensorbrook._src.ops import shaping
from tensorbrook._src.ops.tensor_protos import dtype_from_enum
from tensorbrook._src.tracing.pullback import ALL_OUTPUTS

VALID_NAME = re.compile(graph_scopes.VALID_NAME, re.ASCII)
_TYPE_LISTS = ("Tout", "output_types", "dtypes", "component_types", "T")
_TYPES = ("out_type", "output_type", "dtype", "T")
_COMPOSED = Op("Imported()", kernel=list, shape=list, stateful=True, optional_gradients=ALL_OUTPUTS)
# The nodes that consume each output of a node, each with the position of the input.
Uses = Mapping[int, tuple[Node, int]]


class NodeOperation(Operation):
    """It keeps its node, which is what a session runs and what is exported.

    Its `definition` serves only for gradients. `special` has, by position, what some outputs were
    traced as: a reference, the handle of a TensorArray, or the list that is its flow.
    """

    __slots__ = ("node", "special")
    node: Node
    special: dict[int, Any]

    @property
    def type(self) -> str:
        return self.node.op


def special(tensor: SymbolicTensor) -> Any:
    return (
        tensor.op.special.get(tensor.value_index) if isinstance(tensor.op, NodeOperation) else None
    )


def is_reference(tensor: SymbolicTensor) -> bool:
    """Whether TensorFlow gives the tensor a dtype such as `float32_ref`."""
    return isinstance(special(tensor), Reference)


class Builder:
    """Makes operations for a graph. It learns their outputs by tracing them in a scratch graph."""

    def __init__(self, graph: Graph, traces_functions: bool = False) -> None:
        """An import does not trace functions, as those of a saved model are many and large."""
        self._traces_functions = traces_functions
        self._graph, self._scratch = graph, Graph("import")
        self._replay, self._has_guessed = replay.Replay({}, State(), {}), False
        self._traced: dict[int, Any] = {}

    def operation(
        self, node: Node, name: str, inputs: Sequence[SymbolicTensor | None], uses: Uses
    ) -> NodeOperation:
        """An operation that is not in the graph yet. A loop's back edge may be None for now."""
        given = [None if each is None else self._as_traced(each) for each in inputs]
        start, outer = len(self._scratch.operations), mode.current()
        mode.switch(mode.Mode(self._scratch, outer=outer))
        try:
            values = self._outputs(node, given, uses)
        finally:
            mode.switch(outer)
        if (last_used := max(uses, default=-1)) >= len(values):
            values += self._guess(node, uses)[len(values) : last_used + 1]
        definition, attrs = _definition(node, self._scratch.operations[start:], given, values)
        operation = NodeOperation(self._graph, definition, inputs, attrs, name)  # type: ignore[arg-type]
        operation.node, operation.special = node, {}
        for index, value in enumerate(values):
            operation.outputs.append(output := _like(value, operation, index))
            if not isinstance(value, Tensor):
                operation.special[index] = value
            elif value.dtype is dtypes.variant and _is_flow(node, index):
                operation.special[index], output.dtype, output.contents = (
                    value,
                    dtypes.float32,
                    None,
                )
            self._traced[id(output)] = value
        return operation

    def _as_traced(self, tensor: SymbolicTensor) -> Any:
        if id(tensor) not in self._traced:
            value = tensor if special(tensor) is None else special(tensor)
            if isinstance(like := value, SymbolicTensor):
                value = self._scratch.placeholder(like.dtype, like.dims, None, like.contents)
                value.known = like.known
            self._traced[id(tensor)] = value
        return self._traced[id(tensor)]

    def _outputs(self, node: Node, inputs: list[Any], uses: Uses) -> list[Any]:
        op, stand_in = node.op, self._scratch.placeholder
        try:
            if op in (*replay.PLACEHOLDERS, "PlaceholderWithDefault"):
                return [stand_in(node.attrs["dtype"], node.attrs.get("shape"))]
            if op in frames.MERGES:
                given = [_like(each, None, 0) for each in inputs if each is not None]
                dims = functools.reduce(shapes.common, [each.dims for each in given])
                if len(given) < len(inputs):  # The shape may change with each iteration.
                    dims = (node.annotation("_output_shapes") or [None])[0]
                return [stand_in(given[0].dtype, dims), stand_in(dtypes.int32, ())]
            if op in replay.OLD_CONTROL_FLOW:
                return inputs[:1] * (2 if op in frames.SWITCHES else 1)
            is_gradient = op in frames.HISTORIES or (
                op.startswith("TensorArray")
                and op != "TensorArrayV3"
                and isinstance(inputs[0], Tensor)
            )
            self._has_guessed |= is_gradient
            is_skipped_call = op in node.library and not self._traces_functions
            if not (is_gradient or is_skipped_call or op in replay.WITH_FUNCTIONS):
                return list(self._replay.emit(node, list(inputs)).values)
        except errors.UnimplementedError:
            pass  # It is a fault only if the node has to run.
        except errors.InvalidArgumentError as error:
            if not self._has_guessed:  # Or else the fault may be that of a guess.
                raise ValueError(error.message) from None
        except KeyError as error:
            raise ValueError(f"{node} lacks the attr {error}") from None
        return self._guess(node, uses)

    def _guess(self, node: Node, uses: Uses) -> list[Any]:
        """The outputs of a node that is not traced, from its attrs and from what uses them."""
        values, op_def = node.proto.attr, op_defs.find(node.op, node.library)
        listed: Sequence[int] | None
        if op_def is not None:
            listed = op_defs.types(op_def.output_arg, values)
        elif re.search(r"Dataset(V\d)?$|Iterator(V\d)?$", node.op):  # Its types are its elements'.
            listed = [
                (dtypes.variant if "Dataset" in node.op else dtypes.resource).as_datatype_enum
            ]
        else:
            lists = (
                values[x].list for x in _TYPE_LISTS if x in values and values[x].HasField("list")
            )
            listed = next((each.type for each in lists), None)
        all_dims = node.annotation("_output_shapes") or node.annotation("output_shapes") or []
        count = len(listed) if listed is not None else len(all_dims) or 1
        single = next((values[x].type for x in _TYPES if x in values), 0)
        outputs = []
        for index in range(max(count, max(uses, default=-1) + 1)):
            number = listed[index] if listed and index < len(listed) else 0
            number = number or (index in uses and _expected(*uses[index])) or single or 1
            dims = all_dims[index] if index < len(all_dims) else None
            outputs.append(self._scratch.placeholder(dtype_from_enum(number), dims))
        self._has_guessed |= listed is None or 0 in listed
        return outputs


def _like(value: Any, operation: Any, index: int) -> SymbolicTensor:
    if isinstance(value, Reference):
        variable = value.handle.contents
        return SymbolicTensor(operation, index, variable.element_dtype, variable.dims)
    if not isinstance(value, Tensor):
        return SymbolicTensor(operation, index, dtypes.resource, None)
    tensor = SymbolicTensor(operation, index, value.dtype, value.dims)
    tensor.known = getattr(value, "known", None)
    tensor.contents = value.contents if value.dtype.kind == "opaque" else None
    return tensor


def _is_flow(node: Node, index: int) -> bool:
    """Whether an output that is traced as a list is declared to be a float."""
    op_def = op_defs.find(node.op, node.library)
    declared = op_defs.types(op_def.output_arg, node.proto.attr) if op_def else []
    return declared[index : index + 1] == [dtypes.float32.as_datatype_enum]


def _expected(consumer: Node, position: int) -> int:
    """The DataType that a node says one of its inputs has, or 0."""
    op_def, values = op_defs.find(consumer.op, consumer.library), consumer.proto.attr
    if op_def is None:
        return values["T"].type if "T" in values else 0
    return (*op_defs.types(op_def.input_arg, values)[position:], 0)[0]


def _same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return list(map(id, first)) == list(map(id, second))


def _definition(
    node: Node, added: Sequence[Operation], inputs: list[Any], values: list[Any]
) -> tuple[Op, dict[str, Any]]:
    """One of our ops and its attrs, if that alone does a node's work, or else a stand-in."""
    is_call = node.op in node.library
    if (
        not is_call
        and len(added) == 1
        and _same(added[0].inputs, inputs)
        and _same(added[0].outputs, values)
    ):
        return added[0].definition, added[0].attrs
    if (
        len(values) == 1
        and _same(inputs, values)
        and not (is_call or node.op in replay.OLD_CONTROL_FLOW)
    ):
        return shaping.IDENTITY, {}
    definition = copy.copy(_COMPOSED)
    definition.name = definition.gradient_name = node.op
    if all(isinstance(each, Tensor) for each in values) and (
        is_call or replay.can_trace_alone(node.op)
    ):
        definition.gradient = functools.partial(_gradient, node)
    return definition, {}


def _gradient(node: Node, call: Call, *seeds: Any) -> list[Any]:
    """The node is traced again as the ops that do its work, and those are differentiated."""
    state, graph = State(), mode.current().graph
    again = replay.Replay({}, state, {})
    if (declared := node.library.gradient_of(node.op)) is not None:
        filled = [zeros_for(y) if g is None else g for y, g in zip(call.outputs, seeds)]
        return again.call(declared, [*call.inputs, *filled])

    def trace(inputs: list[Any]) -> Sequence[Any]:
        start, values = len(graph.operations), again.emit(node, inputs).values  # type: ignore[union-attr]
        if not state.is_empty or any(map(_changes_variables, graph.operations[start:])):  # type: ignore[union-attr]
            raise LookupError(
                f"{node} has no gradient, as it would not give the same a second time"
            )
        return values

    try:
        return replay.pull_back(trace, call.inputs, seeds)
    except errors.UnimplementedError as error:
        raise LookupError(f"there is no gradient for {error.message}") from None


def _changes_variables(operation: Operation) -> bool:
    values = (x for v in operation.attrs.values() for x in (v if isinstance(v, list) else [v]))
    inner = (each for body in values if isinstance(body, Graph) for each in body.operations)
    takes_handle = any(each.dtype is dtypes.resource for each in operation.inputs)
    return (takes_handle and not operation.outputs) or any(map(_changes_variables, inner))


def add_node(
    graph: Graph,
    proto: Any,
    inputs: Sequence[SymbolicTensor | list[SymbolicTensor]],
    control_inputs: Iterable[Operation] = (),
) -> Operation:
    """Add an operation for a NodeDef without edges, which is completed and kept.

    `inputs` has a tensor or a list of them for each input that the op declares. If anything is
    wrong, this raises ValueError and adds nothing.
    """
    graph.check_not_finalized()
    library = op_defs.library_of(graph)
    flat = [x for each in inputs for x in (each if isinstance(each, list) else [each])]
    try:
        if not proto.name or proto.name.startswith("^") or ":" in proto.name:
            raise ValueError("an edge could not refer to a node of that name")
        if graph.find(proto.name) is not None:
            raise ValueError("the graph has an operation of that name already")
        for each in (*flat, *control_inputs):
            graph.as_graph_element(each)
        _complete(proto, op_defs.find(proto.op, library), inputs)
    except ValueError as error:
        raise ValueError(f"node {proto.name!r} ({proto.op}): {error}") from None
    (node,) = library.read_nodes([proto]).values()
    operation = Builder(graph, traces_functions=True).operation(node, proto.name, flat, {})
    operation.control_inputs = [*dict.fromkeys([*operation.control_inputs, *control_inputs])]
    operation.device = proto.device or operation.device
    graph.adopt([operation])
    return operation


def _complete(proto: Any, op_def: Any, inputs: Sequence[Any]) -> None:
    if op_def is None:
        if not replay.is_supported(proto.op):
            raise ValueError("there is no such op or function")
        return
    op_defs.complete(proto, op_def, inputs)
    for argument, tensor in zip(op_def.input_arg, inputs):
        if argument.is_ref and not is_reference(tensor):
            raise ValueError(f"the input {argument.name!r} must be a reference to a variable")


def create_op(
    graph: Graph, op_type: str, inputs: Sequence[Any], name: str | None, attrs: Mapping[str, Any]
) -> Operation:
    """What `Graph.create_op` does. `attrs` are AttrValues, perhaps of TensorFlow's own class."""
    name = name or op_type
    proto = protos.NodeDef(op=op_type)
    for key, value in attrs.items():
        proto.attr[key].MergeFromString(value.SerializeToString())
    library = op_defs.library_of(graph)
    op_def = op_defs.find(op_type, library)
    if op_def is None and not replay.is_supported(op_type):
        raise errors.NotFoundError.of(f"there is no op or function named {op_type!r}")
    own = [graph.capture(convert_to_tensor(each)) for each in inputs]
    groups = own if op_def is None else op_defs.grouped(op_def, own, proto.attr)
    if not graph.building_function:
        proto.name = graph.operation_name(name)
        if not VALID_NAME.fullmatch(proto.name):
            raise ValueError(f"{name!r} is not a valid name for a node")
        return add_node(graph, proto, groups)
    proto.name = name
    _complete(proto, op_def, groups)
    with mode.using(mode.current()._replace(graph=graph)):
        replay.Replay({}, State(), {}).emit(library.read_nodes([proto])[name], own)
    return graph.operations[-1]


def add_function(graph: Graph, function: Any, gradient: Any = None) -> None:
    """Make a copy of a FunctionDef usable as an op. `gradient` is that of its gradient."""
    listed = [function] if gradient is None else [function, gradient]
    for name in (each.signature.name for each in listed):
        if replay.is_supported(name):
            raise ValueError(f"a function cannot have the name of the op {name}")
    graph_def = protos.GraphDef(versions=graph.graph_def_versions, library={"function": listed})
    if gradient is not None:
        graph_def.library.gradient.add(
            function_name=function.signature.name, gradient_func=gradient.signature.name
        )
    library = op_defs.library_of(graph)
    library.merge(Library(graph_def, library))
