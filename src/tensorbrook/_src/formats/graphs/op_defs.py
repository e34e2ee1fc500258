"""OpDefs: the inputs, outputs and attrs of each op, as TensorFlow's tools expect them."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.graph import Graph, SymbolicTensor
from tensorbrook._src.core.signature import Argument, Signature
from tensorbrook._src.formats.graphs import attrs, inventory
from tensorbrook._src.formats.graphs.nodes import Library, checked_count

REFERENCE_OFFSET = 100  # DT_FLOAT_REF is DT_FLOAT + 100.
# The ops that TensorFlow does not have.
OWN_OPS = frozenset(
    """
    FileCacheDataset LoadedDataset ShardFilesDataset ShardListDataset WriteOrReadDataset WriteShards
    BoxComposite CustomGradient CycleDataset Dataflow Deferred FlattenDataset Imported
    PyGeneratorDataset ReplicaPiecesDataset ReplicaStepsDataset ResizeAreaGrad UnboxComposite
    UnsupportedBranch WorkersAllGather WorkersAllReduce WorkersBroadcast
    """.split()
)
_BRANCH = "Tout: list(type), output_shapes: list(shape) = []) -> output: *Tout"
# The ops that are a part of how a graph is run, and no function of their inputs.
_STRUCTURAL = {
    name: signature
    for names, signature in {
        "Enter": "(data: T, *, frame_name: string, is_constant: bool = False, "
        "parallel_iterations: int = 10) -> output: T",
        "Exit": "(data: T) -> output: T",
        "Merge": "(inputs: N*T) -> output: T, value_index: int32",
        "Switch": "(data: T, pred: bool) -> output_false: T, output_true: T",
        "If StatelessIf": "(cond: Tcond, input: *Tin, *, then_branch: func, else_branch: func, "
        + _BRANCH,
        "Case StatelessCase": "(branch_index: int32, input: *Tin, *, branches: list(func), "
        + _BRANCH,
        "While StatelessWhile": "(input: *T, *, cond: func, body: func, "
        "output_shapes: list(shape) = [], parallel_iterations: int = 10) -> output: *T",
        "SymbolicGradient": "(input: *Tin, *, Tout: list(type), f: func) -> output: *Tout",
        "PlaceholderV2": "(*, dtype: type, shape: shape) -> output: dtype",
        "Variable VariableV2": "(*, shape: shape, dtype: type, container: string = '', "
        "shared_name: string = '') -> ref: dtype&",
        "StackV2": "(max_size: int32, *, elem_type: type, stack_name: string = '') "
        "-> handle: resource",
        "StackPushV2": "(handle: resource, elem: T, *, swap_memory: bool = False) -> output: T",
        "StackPopV2": "(handle: resource, *, elem_type: type) -> elem: elem_type",
        "StackCloseV2": "(handle: resource)",
        "TensorArrayGradV3": "(handle: resource, flow_in: float32, *, source: string) "
        "-> grad_handle: resource, flow_out: float32",
    }.items()
    for name in names.split()
}
_CALL_ATTRS = {"config": "", "config_proto": "", "executor_type": ""}
# Attrs of TensorFlow's that our ops leave out, with their defaults.
_LEFT_OUT: dict[str, dict[str, Any]] = {
    "AssignVariableOp": {"validate_shape": False},
    "Cast": {"Truncate": False},
    "PartitionedCall": _CALL_ATTRS,
    "ResourceGather": {"batch_dims": 0, "validate_indices": True},
    "StatefulPartitionedCall": _CALL_ATTRS,
}
_STATEFUL = re.compile(r"Variable(V2)?|If|Case|While|(Resource|TensorArray|Stack|Initialize).*")


def library_of(graph: Graph) -> Library:
    """The functions that a graph's nodes may use as ops."""
    if graph.library is None:
        graph.library = Library(protos.GraphDef(versions=graph.graph_def_versions))
    return graph.library


def _declare(argument: Argument, added: Any, kinds: dict[str, str], references: set[str]) -> None:
    added.name, added.is_ref = argument.name, argument.name in references
    if argument.count_name == "":
        added.type_list_attr, kinds[argument.type] = argument.type, "list(type)"
    elif argument.type in dtypes.BY_NAME:
        added.type = dtypes.BY_NAME[argument.type].as_datatype_enum
    else:
        added.type_attr, kinds[argument.type] = argument.type, "type"
    if argument.count_name:
        added.number_attr, kinds[argument.count_name] = argument.count_name, "int"


def _from_signature(signature: Signature, stateful: bool, references: set[str]) -> Any:
    proto, kinds = protos.OpDef(name=signature.name, is_stateful=stateful), dict[str, str]()
    for each in signature.inputs:
        _declare(each, proto.input_arg.add(), kinds, references)
    for each in signature.outputs:
        _declare(each, proto.output_arg.add(), kinds, references)
    left_out = _LEFT_OUT.get(signature.name, {})
    kinds |= {name: attrs.kind_of(value) for name, value in left_out.items()}
    defaults = signature.defaults | left_out
    for name, kind in (kinds | signature.attr_kinds).items():
        if attrs.field_of(kind):
            attr = proto.attr.add(name=name, type=kind)
            if name in defaults and not (defaults[name] is None and kind != "shape"):
                attr.default_value.CopyFrom(attrs.encode(kind, defaults[name]))
            if kind == "type" and name in signature.types:
                allowed = sorted(each.as_datatype_enum for each in signature.types[name])
                attr.allowed_values.list.type.extend(allowed)
    return proto


@functools.cache
def built_in(name: str) -> Any:
    """The OpDef of an op that is no function, or None. It must not be changed."""
    composed = inventory.composed_ops().get(name)
    if name in _STRUCTURAL or composed:
        text = composed.signature if composed else name + _STRUCTURAL[name]
        signature = Signature(text.replace("&", ""), {})
        stateful = bool(_STATEFUL.fullmatch(name))
        return _from_signature(signature, stateful, set(re.findall(r"(\w+): \w+&", text)))
    op = inventory.find_op(name)
    return op and _from_signature(op.signature, bool(op.stateful), set())


def find(name: str, library: Library) -> Any:
    """The OpDef of a function or an op, or None."""
    return library[name].proto.signature if name in library else built_in(name)


def for_type(graph: Graph, name: str) -> Any:
    """A copy of the OpDef of an op that a graph can hold."""
    found = find(name, library_of(graph))
    if found is None:
        raise ValueError(f"there is no op or function named {name!r}")
    return protos.OpDef.FromString(found.SerializeToString())


def op_list() -> Any:
    """An OpList of all of TensorFlow's ops that can be built here."""
    names = {*inventory.all_ops(), *inventory.composed_ops(), *_STRUCTURAL} - OWN_OPS
    return protos.OpList(op=[built_in(name) for name in sorted(names) if name[0] != "_"])


def length(argument: Any, values: Mapping[str, Any]) -> int:
    """How many tensors an ArgDef stands for, given a node's AttrValues."""
    name = argument.number_attr or argument.type_list_attr
    if not name:
        return 1
    if name not in values:
        raise ValueError(f"the attr {name!r} is missing")
    value = values[name]
    return checked_count(value.i, name) if argument.number_attr else len(value.list.type)


def types(arguments: Sequence[Any], values: Mapping[str, Any]) -> list[int]:
    """The DataType of each tensor that some ArgDefs stand for. It is 0 if it is left open."""
    found: list[int] = []
    for each in arguments:
        count = length(each, values)
        if each.type_list_attr:
            found += values[each.type_list_attr].list.type
        else:
            given = values[each.type_attr].type if each.type_attr in values else each.type
            found += [given] * count
    return found


def grouped(op_def: Any, inputs: Sequence[Any], values: Mapping[str, Any]) -> list[Any]:
    """Flat inputs as a tensor or a list for each ArgDef. Lists of no given length share equally."""

    def known_length(argument: Any) -> int | None:
        name = argument.number_attr or argument.type_list_attr
        return None if name and name not in values else length(argument, values)

    counts = list(map(known_length, op_def.input_arg))
    spare, lists = len(inputs) - sum(filter(None, counts)), counts.count(None)
    if spare < 0 or (spare % lists if lists else spare):
        names = ", ".join(each.name for each in op_def.input_arg)
        raise ValueError(f"{len(inputs)} inputs do not fit {op_def.name}({names})")
    groups, start = [], 0
    for argument, count in zip(op_def.input_arg, counts):
        group = inputs[start : (start := start + (spare // lists if count is None else count))]
        groups.append(list(group) if argument.number_attr or argument.type_list_attr else group[0])
    return groups


def complete(node: Any, op_def: Any, inputs: Sequence[SymbolicTensor | list[Any]]) -> None:
    """Give a NodeDef the attrs that its inputs imply and the defaults, and check them all."""
    if len(inputs) != len(op_def.input_arg):
        names = ", ".join(each.name for each in op_def.input_arg)
        raise ValueError(f"{len(inputs)} inputs do not fit {op_def.name}({names})")
    for argument, given in zip(op_def.input_arg, inputs):
        _bind(node.attr, argument, given)
    for attr in op_def.attr:
        if attr.name not in node.attr:
            if not attr.HasField("default_value"):
                raise ValueError(f"the attr {attr.name!r} is missing")
            node.attr[attr.name].CopyFrom(attr.default_value)
        value, allowed = node.attr[attr.name], attr.allowed_values.list.type
        if not attrs.has_kind(value, attr.type):
            raise ValueError(f"the attr {attr.name!r} must be of kind {attr.type}")
        if allowed and value.HasField("type") and value.type not in allowed:
            raise ValueError(f"the attr {attr.name!r} cannot be {attrs.for_users(value).name}")


def _bind(values: Any, argument: Any, given: Any) -> None:
    def imply(name: str, value: Any) -> None:
        if name not in values:
            values[name].CopyFrom(value)
        elif values[name] != value and not values[name].HasField("placeholder"):
            wanted, found = attrs.for_users(values[name]), attrs.for_users(value)
            raise ValueError(f"the input {argument.name!r} needs {name} = {found}, not {wanted}")

    is_list = bool(argument.number_attr or argument.type_list_attr)
    if is_list != isinstance(given, list):
        raise ValueError(f"the input {argument.name!r} must be {'a list' if is_list else 'single'}")
    found = [each.dtype for each in (given if is_list else [given])]
    if argument.number_attr:
        imply(argument.number_attr, attrs.encode("int", len(found)))
    if argument.type_list_attr:
        imply(argument.type_list_attr, attrs.encode("list(type)", found))
    for dtype in found:
        if argument.type_attr:
            imply(argument.type_attr, attrs.encode("type", dtype))
        elif argument.type and argument.type != dtype.as_datatype_enum:
            wanted = dtypes.as_dtype(argument.type).name
            raise ValueError(f"the input {argument.name!r} must be {wanted}, not {dtype.name}")
