"""Graph: operations in program order."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from tensorbrook._src.core import errors, mode, static
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.graph import operation as operations
from tensorbrook._src.core.graph.collections import Collections
from tensorbrook._src.core.graph.operation import (
    CONST,
    PLACEHOLDER,
    Operation,
    SymbolicTensor,
)
from tensorbrook._src.core.graph.scopes import Scopes, name_prefix
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.storage import variable_of
from tensorbrook._src.core.tensor import EagerTensor, HandleTensor, Tensor

# Hooks that deal in protos, as those of `operation.py` do.
export_graph: Callable[[Graph, bool], Any] = NotImplemented
export_function: Callable[[Graph], Any] = NotImplemented
export_versions: Callable[[], Any] = NotImplemented
build_operation: Callable[..., Operation] = NotImplemented

# Where TensorFlow's function for an op does not name its node after the op.
_DEFAULT_NAMES = {"AddV2": "Add", "OneHot": "one_hot"}


class Graph(Collections, Scopes):
    """Operations in the order in which they were called, which is an order to run them in.

    As a function, a graph takes `inputs` and then one value for each of its `captures`, runs its
    stateful operations and whatever they and `outputs` need, and returns `outputs`.

    A graph with no name is no function. A session runs those of its operations that the fetches
    need, through their inputs and their control inputs.
    """

    finalized = False
    seed: int | None = None
    structured_outputs: Any = None  # A concrete function's `outputs`, nested as its result is.
    library: Any = None  # The functions that its nodes may use as ops.
    _users: tuple[int, dict[int, list[Any]]] = 0, {}  # For a number of operations.
    _unfeedable = _unfetchable = frozenset[int]()

    def __init__(self, name: str | None = None) -> None:
        self.name, self.building_function = name or "graph", name is not None
        self.operations: list[Operation] = []
        self.inputs: list[SymbolicTensor] = []
        self.outputs: list[SymbolicTensor] = []
        # Tensors from outside, eager or of an enclosing graph, each with its placeholder here.
        self.captures: list[tuple[Tensor, SymbolicTensor]] = []
        self.outer_graph = mode.current().graph
        self._placeholder_of: dict[int, SymbolicTensor] = {}
        self._name_counts: dict[str, int] = {}
        self._by_name: dict[str, Operation] = {}

    @property
    def parameters(self) -> list[SymbolicTensor]:
        return [*self.inputs, *self.internal_captures]

    @property
    def captured(self) -> list[Tensor]:
        return [external for external, _ in self.captures]

    external_captures = captured

    @property
    def internal_captures(self) -> list[SymbolicTensor]:
        return [placeholder for _, placeholder in self.captures]

    @property
    def variables(self) -> tuple[Any, ...]:
        """The variables that it captures."""
        owners = map(variable_of, self.captured)
        return tuple({id(owner): owner for owner in owners if owner is not None}.values())

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    def as_default(self) -> AbstractContextManager[Graph]:
        """Add the ops that are called in this scope to this graph, out of sight of outer tapes."""
        return _building(self)

    def add(
        self, op: Op, inputs: Iterable[Tensor], attrs: dict[str, Any], name: str | None = None
    ) -> Operation:
        self.check_not_finalized()
        if op.name in self._gradient_names:
            op = copy.copy(op)
            op.gradient, op.gradient_name = None, self._gradient_names[op.name]
        own_inputs = [self.capture(tensor) for tensor in inputs]
        operation = Operation(
            self,
            op,
            own_inputs,
            attrs,
            self.operation_name(name or _DEFAULT_NAMES.get(op.name, op.name)),
        )
        operation.infer_outputs()
        self.operations.append(operation)
        self._by_name[operation.name] = operation
        if self._device_functions:
            self._place(operation)
        return operation

    def operation_name(self, name: str) -> str:
        """A free name. The prefix of a scope, with its final slash, stands for the scope's own."""
        if name.endswith("/") and self.find(name[:-1]) is None:
            self._name_counts.setdefault(name[:-1], 0)
            return name[:-1]
        return self.unique_name(name.removesuffix("/") or "op")

    def adopt(self, operations: Iterable[Operation]) -> None:
        """Add operations that have been made for this graph, under the names that they have."""
        for operation in operations:
            self.operations.append(operation)
            self._by_name[operation.name] = operation
            self._name_counts.setdefault(operation.name, 0)

    def create_op(
        self,
        op_type: str,
        inputs: Sequence[Tensor],
        dtypes: Any = None,
        input_types: Any = None,
        name: str | None = None,
        attrs: Any = None,
        op_def: Any = None,
        compute_shapes: bool = True,
        compute_device: bool = True,
    ) -> Operation:
        """Add an operation of any type, given its attrs as AttrValues. The dtypes follow."""
        if not all(isinstance(each, Tensor) for each in inputs):
            raise TypeError(f"the inputs of an operation must be tensors, not {inputs!r:.80}")
        if input_types is not None and [each.dtype for each in inputs] != list(input_types):
            raise TypeError(f"the inputs of {op_type} do not have the dtypes {input_types}")
        operation = build_operation(self, op_type, inputs, name, attrs or {})
        if self._device_functions and compute_device:
            self._place(operation)
        return operation

    def op_def_for_type(self, type: str) -> Any:
        return operations.export_op(self, type)

    def placeholder(
        self, dtype: DType, dims: Dims, name: str | None = None, contents: Any = None
    ) -> SymbolicTensor:
        placeholder = self.add(PLACEHOLDER, (), {"dtype": dtype, "shape": dims}, name).outputs[0]
        placeholder.contents = contents
        return placeholder

    def constant(self, array: np.ndarray, dtype: DType, name: str | None = None) -> SymbolicTensor:
        return self.add(CONST, (), {"value": array, "dtype": dtype}, name).outputs[0]

    def capture(self, tensor: Tensor) -> SymbolicTensor:
        """This graph's stand-in for a tensor, which is the tensor itself if it was made here."""
        if isinstance(tensor, SymbolicTensor) and tensor.op.graph is self:
            return tensor
        placeholder = self._placeholder_of.get(id(tensor))
        if placeholder is None:
            self.check_reachable(tensor)
            opaque = tensor.dtype.kind == "opaque"
            placeholder = self.placeholder(
                tensor.dtype, tensor.dims, "captured", tensor.contents if opaque else None
            )
            if isinstance(tensor, HandleTensor):
                placeholder.known = None if opaque else tensor.handle.known
            elif not opaque:
                eager = isinstance(tensor, EagerTensor)
                placeholder.known = static.value(tensor) if eager else tensor.known  # type: ignore[attr-defined]
            self._placeholder_of[id(tensor)] = placeholder
            self.captures.append((tensor, placeholder))
        return placeholder

    def substitute(self, tensor: Tensor, own: SymbolicTensor) -> None:
        """From now on, use one of this graph's tensors where `tensor` would be captured."""
        self._placeholder_of[id(tensor)] = own

    def check_reachable(self, tensor: Tensor) -> None:
        if not isinstance(tensor, SymbolicTensor):
            return
        graph = self.outer_graph
        while graph is not None and graph is not tensor.graph:
            graph = graph.outer_graph
        if graph is None:
            raise errors.InaccessibleTensorError(
                f"{tensor!r} was made in '{tensor.graph.name}' (at {tensor.op.line}) and is out of "
                f"scope in '{self.name}'. Return it from the function or branch that made it"
            )

    def get_operations(self) -> list[Operation]:
        return list(self.operations)

    def num_operations(self) -> int:
        return len(self.operations)

    version = property(num_operations, doc="A number that grows as operations are added.")

    @property
    def graph_def_versions(self) -> Any:
        return export_versions()

    def find(self, name: str) -> Operation | None:
        """The operation of a name, if there is one."""
        if len(self._by_name) != len(self.operations):
            self._by_name = {each.name: each for each in self.operations}
        return self._by_name.get(name)

    def users_of(self, source: SymbolicTensor | Operation) -> list[Any]:
        """The operations and positions that a tensor goes to, or those that wait for another."""
        size, index = self._users
        if size != len(self.operations):
            index, listed = {}, self.operations[:]
            for operation in listed:
                for position, tensor in enumerate(operation.inputs):
                    index.setdefault(id(tensor), []).append((operation, position))
                for each in operation.control_inputs:
                    index.setdefault(id(each), []).append(operation)
            self._users = len(listed), index
        return index.get(id(source), [])

    def get_operation_by_name(self, name: str) -> Operation:
        if not isinstance(name, str):
            raise TypeError(f"the name of an operation must be a string, not {name!r}")
        return self.as_graph_element(name, allow_tensor=False)

    def get_tensor_by_name(self, name: str) -> SymbolicTensor:
        if not isinstance(name, str):
            raise TypeError(f"the name of a tensor must be a string, not {name!r}")
        return self.as_graph_element(name, allow_operation=False)

    def as_graph_element(
        self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Any:
        """The tensor or operation of this graph that `obj` is, names or stands for."""
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        wanted = " or ".join(["a tensor"] * allow_tensor + ["an operation"] * allow_operation)
        if isinstance(obj, (str, bytes)):
            name = obj if isinstance(obj, str) else obj.decode()
            if not (allow_tensor if ":" in name else allow_operation):
                raise ValueError(f"{name!r} cannot name {wanted}: tensors alone have a ':index'")
            return self._element_named(name)
        if not isinstance(obj, (SymbolicTensor,) * allow_tensor + (Operation,) * allow_operation):
            raise TypeError(f"expected {wanted} of a graph, not {obj!r:.80}")
        if obj.graph is not self:  # type: ignore[attr-defined]
            raise ValueError(f"{obj!r} belongs to another graph")
        return obj

    def _element_named(self, name: str) -> Any:
        operation_name, colon, index = name.partition(":")
        if colon and not index.isdigit():
            raise ValueError(f"{name!r} is not of the form 'operation:index'")
        operation = self.find(operation_name)
        if operation is None:
            raise KeyError(f"the graph has no operation named {operation_name!r}")
        if colon and int(index) >= len(operation.outputs):
            raise KeyError(f"there is no {name!r}: {operation!r} has {len(operation.outputs)}")
        return operation.outputs[int(index)] if colon else operation

    def prevent_feeding(self, tensor: SymbolicTensor) -> None:
        self._unfeedable |= {id(tensor)}

    def is_feedable(self, tensor: SymbolicTensor) -> bool:
        return id(tensor) not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        self._unfetchable |= {id(op)}

    def is_fetchable(self, tensor_or_op: Any) -> bool:
        return id(getattr(tensor_or_op, "op", tensor_or_op)) not in self._unfetchable

    def finalize(self) -> None:
        """Refuse any further change."""
        self.finalized = True

    def check_not_finalized(self) -> None:
        if self.finalized:
            raise RuntimeError("the graph has been finalized, so it cannot be changed")

    def as_graph_def(
        self, from_version: None = None, add_shapes: bool = False, use_pybind11_proto: bool = False
    ) -> Any:
        """The graph as a GraphDef, with `_output_shapes` attrs if `add_shapes`."""
        errors.reject("Graph.as_graph_def", from_version=from_version)
        return export_graph(self, add_shapes)

    @property
    def stateful(self) -> bool:
        return any(operation.stateful for operation in self.operations)

    def live_operations(self) -> list[Operation]:
        """What a call has to run, in order."""
        needed = {tensor.op for tensor in self.outputs}
        for operation in reversed(self.operations):
            if operation in needed or operation.stateful:
                needed.add(operation)
                needed.update(tensor.op for tensor in operation.inputs)
        return [op for op in self.operations if op in needed and op.definition is not PLACEHOLDER]

    def __repr__(self) -> str:
        return f"<Graph '{self.name}' of {len(self.operations)} operations>"


@contextmanager
def _building(graph: Graph) -> Iterator[Graph]:
    outer = mode.current()
    token = name_prefix.set(name_prefix.get() if outer.graph is graph else "")
    recorders = tuple(each for each in outer.recorders if hasattr(each, "follows_into_graphs"))
    try:
        with mode.using(mode.Mode(graph, recorders, outer=outer)):
            yield graph
    finally:
        name_prefix.reset(token)
