"""Iterators over datasets, eagerly and in traced functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, locks, mode, nest
from tensorbrook._src.core.devices import execution
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tensorbrook._src.core.storage import Resource
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.data import optional
from tensorbrook._src.data.optional import Maybe, Optional
from tensorbrook._src.data.plans.plan import ELEMENT_ATTRS, Plan
from tensorbrook._src.data.plans.streams import Element, Failure, Stream
from tensorbrook._src.data.structure import Structure
from tensorbrook._src.ops.sparse import arrays
from tensorbrook._src.ops.sparse.tensor import SparseTensor
from tensorbrook._src.state.trackable import Trackable
from tensorbrook._src.tracing.control_flow import branches, loops

_MOST_TRACED_STEPS = 2000


class Cursor(Resource):
    """A place in a stream of elements."""

    __slots__ = ("__weakref__", "_lock", "_plan", "_stream", "position")

    def __init__(self, stream: Stream | None = None) -> None:
        self._stream = stream or iter(())
        self._lock, self.position = locks.reentrant(), 0

    def start(self, plan: Plan) -> None:
        self._plan, self._stream, self.position = plan, plan.start(), 0

    def seek(self, position: int) -> None:
        """Go to a position by producing the elements before it, from the start if need be."""
        with self._lock:
            if position < self.position:
                self.start(self._plan)
            while self.position < position and next(self._stream, None) is not None:
                self.position += 1

    def advance(self) -> Any:
        """The next element, or None at the end."""
        with self._lock:
            item = next(self._stream, None)
            self.position += item is not None
        if type(item) is not Failure:
            return item
        try:
            raise item.error
        finally:
            del item  # In a cycle with the traceback, it would keep our threads alive.

    def next_element(self) -> Element:
        if (element := self.advance()) is None:
            raise errors.OutOfRangeError.of("End of sequence")
        return element


def iterator_op(signature: str, kernel: Any, shape: Any = lambda *inputs, **attrs: ()) -> Op:
    return Op(
        signature,
        kernel=kernel,
        shape=shape,
        gradient=no_gradient,
        stateful=True,
        self_checking=True,
    )


ANONYMOUS_ITERATOR = iterator_op(
    f"AnonymousIteratorV3(*, {ELEMENT_ATTRS}) -> handle: resource", lambda **attrs: Cursor()
)
MAKE_ITERATOR = iterator_op(
    "MakeIterator(dataset: variant, iterator: resource)", lambda plan, cursor: cursor.start(plan)
)
GET_NEXT = iterator_op(
    f"IteratorGetNext(iterator: resource, *, {ELEMENT_ATTRS}) -> components: *output_types",
    lambda cursor, **attrs: cursor.next_element(),
    lambda iterator, output_types, output_shapes: output_shapes,
)
GET_NEXT_AS_OPTIONAL = iterator_op(
    f"IteratorGetNextAsOptional(iterator: resource, *, {ELEMENT_ATTRS}) -> optional: variant",
    lambda cursor, **attrs: Maybe(cursor.advance()),
)


class Iterator(CompositeTensor, Trackable):
    """What `iter(dataset)` returns. After an error it carries on with the next element."""

    def __init__(self, handle: Tensor, structure: Structure) -> None:
        self._handle, self._structure = handle, structure
        self._cursor = getattr(handle, "storage", None)
        self._traced_steps = 0

    @classmethod
    def over(cls, variant: Tensor, structure: Structure) -> Iterator:
        with execution.on_host():
            handle = ANONYMOUS_ITERATOR(**structure.attrs)
            MAKE_ITERATOR(variant, handle)
        return cls(handle, structure)

    @property
    def element_spec(self) -> Any:
        return self._structure.spec

    @property
    def _type_spec(self) -> IteratorSpec:
        return IteratorSpec(self.element_spec)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {"POSITION": np.int64(self._eager_cursor().position)}

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> None:
        self._eager_cursor().seek(int(restored_tensors["POSITION"]))

    def _eager_cursor(self) -> Cursor:
        if self._cursor is None or not mode.executing_eagerly():
            raise NotImplementedError("an iterator cannot be saved or restored in a tf.function")
        return self._cursor

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        if self._cursor is None or mode.current().graph is not None:
            self._count_traced_step()
            return self.get_next()
        if (element := self._cursor.advance()) is None:
            raise StopIteration
        return self._structure.from_storages(element)

    next = __next__

    def _count_traced_step(self) -> None:
        self._traced_steps += 1
        if self._traced_steps > _MOST_TRACED_STEPS:
            raise errors.OperatorNotAllowedInGraphError(
                "a Python loop over a dataset never ends while a function is traced; only a `for` "
                "statement that AutoGraph converts can do that"
            )

    def get_next(self) -> Any:
        """The next element. OutOfRangeError at the end."""
        with execution.on_host():  # The end is no failure to keep for later.
            tensors = GET_NEXT(self._handle, **self._structure.attrs)
        return self._structure.from_tensors(tensors)

    def get_next_as_optional(self) -> Optional:
        """The next element in an Optional, which is empty at the end."""
        structure = self._structure
        if self._cursor is not None and mode.current() is mode.EAGER:
            return Optional(wrap(Maybe(self._cursor.advance())), structure.spec, structure)
        return Optional(GET_NEXT_AS_OPTIONAL(self._handle, **structure.attrs), structure.spec)

    def __tf_for_loop__(
        self, body: Callable[..., Any], state: Any, extra_test: Callable[..., Any] | None
    ) -> Any:
        def fetch(state: Any) -> Tensor:
            def advance() -> Tensor:
                return self.get_next_as_optional()._variant_tensor

            if extra_test is None:
                return advance()
            # After a `break`, the iterator must not move.
            return branches.cond(extra_test(state), advance, optional.NONE)

        def step(variant: Tensor, state: Any) -> Any:
            state = body(Optional(variant, self.element_spec).get_value(), state)
            covering = list(map(_covering, invariants, nest.flatten(state)))
            if covering != invariants:
                raise _ShapeChanged(covering)
            return fetch(state), state

        start = fetch(state), state
        invariants = [x.shape if isinstance(x, Tensor) else None for x in nest.flatten(state)]
        while True:
            try:
                return loops.while_loop(
                    lambda variant, state: optional.HAS_VALUE(variant),
                    step,
                    start,
                    [None, *invariants],
                )[1]
            except _ShapeChanged as change:
                (invariants,) = change.args


class _ShapeChanged(Exception):
    """A loop over a dataset is to be traced again, with shapes that cover its state's changes."""


def _covering(shape: TensorShape | None, value: Any) -> TensorShape | None:
    if shape is None or not isinstance(value, Tensor):
        return shape
    return shape.most_specific_compatible_shape(value.shape)


class IteratorSpec(TypeSpec):
    """The type of an Iterator."""

    def __init__(self, element_spec: Any) -> None:
        self._element_spec = element_spec

    @staticmethod
    def from_value(value: Iterator) -> IteratorSpec:
        return value._type_spec

    @property
    def value_type(self) -> type:
        return Iterator

    def _serialize(self) -> tuple[Any, ...]:
        return (self._element_spec,)

    @property
    def _component_specs(self) -> Any:
        return (TensorSpec((), dtypes.resource),)

    def _to_components(self, value: Iterator) -> Any:
        return (value._handle,)

    def _from_components(self, components: Any) -> Iterator:
        return Iterator(components[0], Structure(self._element_spec))


def _as_numpy(leaf: Any) -> Any:
    if isinstance(leaf, SparseTensor):
        leaf = arrays.to_dense(leaf, validate_indices=False)
    if not isinstance(leaf, Tensor):
        return leaf.numpy() if hasattr(leaf, "numpy") else leaf
    array: np.ndarray = leaf.storage.view()
    array.setflags(write=False)  # It shares memory with tensors.
    return array if array.ndim else array[()]


class NumpyIterator(Trackable):
    """An iterator whose elements hold read-only NumPy arrays."""

    def __init__(self, dataset: Any) -> None:
        self._iterator = iter(dataset)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return self._iterator._serialize_to_tensors()

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> None:
        self._iterator._restore_from_tensors(restored_tensors)

    def __iter__(self) -> NumpyIterator:
        return self

    def __next__(self) -> Any:
        element = next(self._iterator)
        if isinstance(element, Tensor):
            return _as_numpy(element)
        return nest.map_structure(_as_numpy, element)

    next = __next__
