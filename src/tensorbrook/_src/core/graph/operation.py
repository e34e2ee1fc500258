"""The nodes of a graph, and the symbolic tensors between them."""

from __future__ import annotations

import contextvars
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tensorbrook._src.core import errors, mode, shapes, static
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor, as_storage

if TYPE_CHECKING:
    from tensorbrook._src.core.graph import Graph

default_session = contextvars.ContextVar[Any]("tensorbrook.default_session", default=None)
_serial_numbers = itertools.count()

# Hooks that deal in protos. They need protobuf, which most programs never load.
export_node: Callable[[Operation], Any] = NotImplemented
export_attr: Callable[[Operation, str], Any] = NotImplemented
export_op: Callable[[Graph, str], Any] = NotImplemented


def run_in_session(fetch: Any, feed_dict: Any = None, session: Any = None) -> Any:
    session = session or default_session.get()
    if session is None:
        raise ValueError(f"{fetch!r} needs a session: pass one, or use `with session.as_default()`")
    return session.run(fetch, feed_dict)


def _unfed(**attrs: Any) -> NoReturn:
    raise ValueError("a placeholder must be fed a value")


PLACEHOLDER = Op(
    "Placeholder(*, dtype: type, shape: shape = None) -> output: dtype",
    kernel=_unfed,
    shape=lambda dtype, shape: shape,
    gradient=no_gradient,
)
CONST = Op(
    "Const(*, value: tensor, dtype: type) -> output: dtype",
    kernel=lambda value, dtype: value,
    shape=lambda value, dtype: value.shape,
    gradient=no_gradient,
    static=lambda value, dtype: value,
)


class SymbolicTensor(Tensor):
    """An output of an operation in a graph."""

    __slots__ = ("contents", "dims", "known", "op", "value_index")

    dims: Dims
    contents: Any

    def __init__(self, op: Operation, value_index: int, dtype: DType, dims: Dims) -> None:
        self.op, self.value_index, self.dtype, self.dims = op, value_index, dtype, dims
        self.known: Any = None  # See `static.py`.
        self.contents = None

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def device(self) -> str:
        return self.op.device

    def set_shape(self, shape: Any) -> None:
        self.dims = shapes.merge(self.dims, shapes.as_dims(shape))

    def consumers(self) -> list[Operation]:
        return [operation for operation, _ in self.graph.users_of(self)]

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """The value in `session`, or in the default one."""
        return run_in_session(self, feed_dict, session)

    def __hash__(self) -> int:
        if self.op.graph.building_function:
            raise TypeError(f"{self!r} is unhashable; use its `ref()` as a key")
        return id(self)

    def _has_no_value(self, action: str) -> str:
        return f"{self!r} has no value while its function is traced, so it cannot be {action}"

    def __bool__(self) -> bool:
        op = self.op
        # Only `==` and `!=` unset this attr. In a session's graph they ask about identity.
        if not op.graph.building_function and op.attrs.get("incompatible_shape_error") is False:
            return (op.inputs[0] is op.inputs[1]) == (op.type == "Equal")
        raise errors.OperatorNotAllowedInGraphError(self._has_no_value("used as a Python bool"))

    def __int__(self) -> int:
        # Callers test `get_static_value` first, which knows more values here than in TensorFlow.
        if (known := static.value(self)) is None:
            raise TypeError(self._has_no_value("used as a Python int"))
        return int(known)

    def __iter__(self) -> Iterator[Tensor]:
        if self.dims is None or self.dims[:1] == (None,):
            raise errors.OperatorNotAllowedInGraphError(self._has_no_value("iterated over"))
        return super().__iter__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise NotImplementedError(self._has_no_value("converted to a NumPy array"))

    @property
    def numpy(self) -> NoReturn:
        raise AttributeError(self._has_no_value("asked for its `numpy()`"))

    def __copy__(self) -> SymbolicTensor:
        return self

    def __str__(self) -> str:
        shape = "" if self.dims is None else f"shape={self.shape}, "
        return f'Tensor("{self.name}", {shape}dtype={self.dtype.name})'

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"


class Operation(Call):
    """A node of a graph."""

    __slots__ = (
        "__weakref__",
        "colocation",
        "control_inputs",
        "device",
        "graph",
        "line",
        "name",
        "order",
    )

    inputs: Sequence[SymbolicTensor]
    outputs: list[SymbolicTensor]

    def __init__(
        self, graph: Graph, op: Op, inputs: list[SymbolicTensor], attrs: dict[str, Any], name: str
    ) -> None:
        super().__init__(op, inputs, attrs, [])
        self.graph, self.name, self.line = graph, name, errors.user_line()
        self.order, self.control_inputs = next(_serial_numbers), graph.control_inputs
        self.device, self.colocation = graph.requested_device, graph.colocation

    @property
    def stateful(self) -> bool:
        return self.definition.is_stateful(self.attrs)

    @property
    def has_bodies(self) -> bool:
        """Whether it runs other graphs, as a call, a branch or a loop does."""
        return self.definition.has_bodies

    def infer_outputs(self) -> None:
        """Create the outputs that the attrs call for and that do not exist yet."""
        op, inputs, attrs = self.definition, self.inputs, self.attrs
        try:
            types = op.signature.output_types(op.signature.bind([x.dtype for x in inputs], attrs))
            all_dims = op.to_list(op.shape(*inputs, **attrs))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(op.describe(error, inputs, self.line)) from None
        start = len(self.outputs)
        self.outputs += [
            SymbolicTensor(self, index, dtype, dims)
            for index, (dtype, dims) in enumerate(zip(types, all_dims, strict=True))
            if index >= start
        ]
        if op.contents is not None:
            for output, contents in zip(self.outputs, op.to_list(op.contents(*inputs, **attrs))):
                output.contents = contents
        for output, known in zip(self.outputs, self._known_values()):
            output.known = static.settle(known, output.dtype)

    def _known_values(self) -> list[Any]:
        op, arrays = self.definition, [static.value(tensor) for tensor in self.inputs]
        try:
            if arrays and all(array is not None for array in arrays) and self._is_cheap_and_pure():
                results = mode.kernel_context().run(op.kernel, *arrays, **self.attrs)
                return [as_storage(result) for result in op.to_list(results)]
            return op.to_list(op.static(*self.inputs, **self.attrs)) if op.static else []
        except (ValueError, IndexError, ArithmeticError, errors.OpError):
            return []  # The operation will fail if it is ever run, which is when to say so.

    def _is_cheap_and_pure(self) -> bool:
        for tensor in (*self.inputs, *self.outputs):
            count = shapes.element_count(tensor.dims)
            if count is None or count > static.LARGEST_FOLDED or tensor.dtype.kind == "opaque":
                return False
        return not self.has_bodies and not self.stateful

    def values(self) -> tuple[SymbolicTensor, ...]:
        return tuple(self.outputs)

    @property
    def node_def(self) -> Any:
        return export_node(self)

    @property
    def op_def(self) -> Any:
        return export_op(self.graph, self.type)

    def colocation_groups(self) -> list[bytes]:
        return sorted(f"loc:@{name}".encode() for name in self.colocation or [self.name])

    def _add_control_input(self, op: Operation) -> None:
        self.control_inputs = [*dict.fromkeys([*self.control_inputs, op])]

    def get_attr(self, name: str) -> Any:
        """An attr's value. Strings are bytes, and shapes, tensors and functions are protos."""
        return export_attr(self, name)

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Run it in `session`, or in the default one."""
        run_in_session(self, feed_dict, session)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"
