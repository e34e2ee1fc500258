"""Variable: a tensor that can be assigned to."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from tensorbrook._src.core import dtypes, errors, locks, mode, shapes
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor, from_array
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.graph import name_prefix
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.mode import EAGER
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import EagerTensor, Operators, Tensor
from tensorbrook._src.ops import gathering, resource_variables as ops, subscripts
from tensorbrook._src.state import lifting
from tensorbrook._src.state.creation import (
    DEFAULT_ARGUMENTS,
    VariableAggregation,
    VariableSynchronization,
    creators,
)
from tensorbrook._src.state.trackable import Trackable

_current_mode = mode.current
_serial_numbers = itertools.count(1)


class _ThroughCreators(type):
    in_graph: Callable[..., Any]  # The class of the variables of a graph that sessions run.

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is Variable:
            kwargs.pop("use_resource", None)  # There is no other kind.
        graph = _current_mode().graph
        if cls is Variable and graph is not None and not graph.building_function:
            return _ThroughCreators.in_graph(*args, **kwargs)
        create = super().__call__
        if cls is not Variable or not creators.get():
            return create(*args, **kwargs)
        for creator in creators.get():
            create = functools.partial(creator, create)
        return create(**(DEFAULT_ARGUMENTS | dict(zip(DEFAULT_ARGUMENTS, args)) | kwargs))


def _scatter(op: Op) -> Callable[..., Variable]:
    def method(
        self: Variable, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Variable:
        """Combine the rows at the indices of an IndexedSlices with its values."""
        indices, values = self._parts(sparse_delta)
        op(self.handle, indices, values, name=name)
        return self._updated

    return method


def _scatter_nd(op: Op) -> Callable[..., Variable]:
    def method(self: Variable, indices: Any, updates: Any, name: str | None = None) -> Variable:
        """Combine the slices that the last axis of `indices` points at with `updates`."""
        op(self.handle, convert_to_indices(indices), self._like(updates), name=name)
        return self._updated

    return method


class Variable(Operators, Trackable, metaclass=_ThroughCreators):
    """A tensor whose value can be replaced, in whole or in part.

    Args:
        initial_value: A value, or a function of no arguments that returns one.
        trainable: Whether tapes watch it without being asked. By default they do.
        shape: A less specific shape than the initial value's, to allow other shapes later.
        constraint: A function for optimizers to apply after an update.

    `caching_device` and the methods' `use_locking` change nothing: updates always hold a lock.
    """

    _is_on_host = False

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: str | None = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
        experimental_enable_variable_lifting: bool | None = True,
    ) -> None:
        errors.reject("Variable", variable_def=variable_def, import_scope=import_scope)
        if initial_value is None:
            raise ValueError("a variable needs an initial_value")
        if constraint is not None and not callable(constraint):
            raise ValueError(f"constraint must be a function, not {constraint!r}")
        if not isinstance(name, str | None):
            raise ValueError(f"a variable's name must be a string, not {name!r}")
        self.synchronization = VariableSynchronization(synchronization or 0)
        self.aggregation, self.constraint = VariableAggregation(aggregation or 0), constraint
        if trainable is None:
            trainable = self.synchronization is not VariableSynchronization.ON_READ
        name = name or "Variable"
        name = name[:-1] if name.endswith("/") else name_prefix.get() + name
        with mode.using(_current_mode()._replace(recorders=())):
            value = initial_value() if callable(initial_value) else initial_value
            value = convert_to_tensor(value, dtype)
        dims = value.dims if shape is None else shapes.as_dims(shape)
        if not shapes.compatible(dims, value.dims):
            raise ValueError(
                f"an initial value of shape {value.shape} does not fit shape {shapes.show(dims)}"
            )
        self.dtype, self._serial_number = value.dtype, next(_serial_numbers)
        self._unique_id = f"{name}_{self._serial_number}"
        self._storage = VariableStorage(value.dtype, dims, name, trainable)
        self._storage.owner = weakref.ref(self)
        self._initialize(value)

    def _initialize(self, value: Tensor) -> None:
        lifted, requested = lifting.evaluate(value), context.requested_device()
        with mode.using(EAGER), context.device(requested):
            if lifted is not value:
                value = from_array(lifted.storage) if type(lifted) is EagerTensor else lifted
            self.handle: Tensor = context.current_scope().new_variable(self._storage)
            ops.ASSIGN_VARIABLE(self.handle, value)
        self._is_on_host = type(self.handle) is EagerTensor

    @property
    def name(self) -> str:
        return f"{self._storage.name}:0"

    @property
    def _shared_name(self) -> str:
        return self._storage.name

    @property
    def trainable(self) -> bool:
        return self._storage.trainable

    # Libraries that freeze weights assign to this private name of TensorFlow's.
    @property
    def _trainable(self) -> bool:
        return self._storage.trainable if "_storage" in vars(self) else vars(self)["_trainable"]

    @_trainable.setter
    def _trainable(self, value: bool) -> None:
        if "_storage" in vars(self):
            self._storage.trainable = value
        else:  # A subclass that keeps its value in its own way.
            vars(self)["_trainable"] = value

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self._storage.dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self._storage.dims = shapes.merge(self._storage.dims, shapes.as_dims(shape))

    @property
    def device(self) -> str:
        return self.handle.device

    initializer: Any = None  # A variable has its value as soon as it is made.

    def is_initialized(self, name: str | None = None) -> Tensor:
        return ops.VARIABLE_IS_INITIALIZED(self.handle, name=name)

    def _should_act_as_resource_variable(self) -> None:
        """Marks a class whose instances have a `handle`."""

    def read_value(self) -> Tensor:
        """The value now. Later assignments leave the result as it is."""
        current = _current_mode()
        if current is not EAGER and (current.graph or current.executor):
            return ops.READ_VARIABLE(self.handle, dtype=self.dtype)
        value = EagerTensor()
        try:
            value.storage = self.handle.storage.array
        except AttributeError:  # The variable is on a device.
            return ops.READ_VARIABLE(self.handle, dtype=self.dtype)
        value.dtype = self.dtype
        if current.recorders:
            for recorder in current.recorders:
                recorder.record(ops.READ_VARIABLE, (self.handle,), {"dtype": self.dtype}, (value,))
        return value

    value = read_value

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        value = self.read_value()
        return value if dtype is None or dtype is self.dtype else value.__tf_tensor__(dtype)

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        """The rows at `indices`. Their gradient is an IndexedSlices."""
        indices = convert_to_indices(indices)
        return ops.RESOURCE_GATHER(self.handle, indices, dtype=self.dtype, name=name)

    def gather_nd(self, indices: Any, name: str | None = None) -> Tensor:
        """The slices that the last axis of `indices` points at."""
        return gathering.gather_nd(self.read_value(), indices, name=name)

    def __getitem__(self, key: Any) -> Tensor:
        """A part of the value, with a method `assign` that changes that part of the variable."""
        part = self.read_value()[key]
        part.assign = functools.partial(self._assign_part, key)  # type: ignore[attr-defined]
        return part

    def _assign_part(self, key: Any, value: Any, name: str | None = None) -> Variable:
        bounds, masks = subscripts.encode_key(key)
        ops.ASSIGN_SLICE(self.handle, *bounds, self._like(value), name=name, **masks)
        return self._updated

    def assign(
        self,
        value: Any,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Replace the value."""
        storage = self._storage
        if (
            type(value) is EagerTensor
            and value.dtype is self.dtype
            and value.storage.shape == storage.dims
            and _current_mode() is EAGER
            and self._is_on_host
        ):
            storage.array = value.storage
        else:
            value = self._like(value)
            ops.check_fits(storage, value.dims, value.dtype)
            ops.ASSIGN_VARIABLE(self.handle, value, name=name)
        return self._updated if read_value else None

    def assign_add(
        self,
        delta: Any,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Add `delta`, which has the variable's shape, to the value."""
        ops.ASSIGN_ADD_VARIABLE(self.handle, self._like(delta), name=name)
        return self._updated if read_value else None

    def assign_sub(
        self,
        delta: Any,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Subtract `delta`, which has the variable's shape, from the value."""
        ops.ASSIGN_SUB_VARIABLE(self.handle, self._like(delta), name=name)
        return self._updated if read_value else None

    def load(self, value: Any, session: None = None) -> None:
        """The older name of `assign`."""
        errors.reject("Variable.load", session=session)
        self.assign(value)

    def count_up_to(self, limit: int) -> Tensor:
        """Add 1 and return the value before that. OutOfRangeError once it has reached `limit`."""
        return ops.COUNT_UP_TO(self.handle, limit=limit, T=self.dtype)

    scatter_update = _scatter(ops.SCATTERS["Update"])
    scatter_add = _scatter(ops.SCATTERS["Add"])
    scatter_sub = _scatter(ops.SCATTERS["Sub"])
    scatter_mul = _scatter(ops.SCATTERS["Mul"])
    scatter_div = _scatter(ops.SCATTERS["Div"])
    scatter_min = _scatter(ops.SCATTERS["Min"])
    scatter_max = _scatter(ops.SCATTERS["Max"])
    scatter_nd_update = _scatter_nd(ops.ND_SCATTERS["Update"])
    scatter_nd_add = _scatter_nd(ops.ND_SCATTERS["Add"])
    scatter_nd_sub = _scatter_nd(ops.ND_SCATTERS["Sub"])
    scatter_nd_min = _scatter_nd(ops.ND_SCATTERS["Min"])
    scatter_nd_max = _scatter_nd(ops.ND_SCATTERS["Max"])

    def batch_scatter_update(
        self, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Variable:
        """As `scatter_update`, where all but the last axis of the indices are batch axes."""
        indices, values = self._parts(sparse_delta)
        return self.scatter_nd_update(ops.with_batch_positions(indices), values, name)

    def _like(self, value: Any) -> Tensor:
        if type(value) is EagerTensor and value.dtype is self.dtype:
            return value
        return convert_to_tensor(value, self.dtype)

    def _parts(self, slices: Any) -> tuple[Tensor, Tensor]:
        if not isinstance(slices, IndexedSlices):
            raise TypeError(f"sparse_delta must be a tf.IndexedSlices, not {slices!r:.80}")
        return convert_to_indices(slices.indices), self._like(slices.values)

    @locks.cached_property
    def _updated(self) -> Variable:
        view = object.__new__(_UpdatedVariable)
        vars(view).update(vars(self))
        return view

    def numpy(self) -> Any:
        """A copy of the value."""
        if not mode.executing_eagerly():
            raise NotImplementedError(f"{self!r} has no `numpy()` while a function is traced")
        return self.read_value().numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), object if self.dtype is dtypes.string else dtype)

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __complex__(self) -> complex:
        return complex(self.numpy())

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.read_value())

    def _not_in_place(self, other: Any) -> NoReturn:
        raise RuntimeError(
            "an augmented assignment such as `v += x` would not change the variable; "
            "use v.assign_add(x) or v.assign(...), or write `v = v + x` for a new tensor"
        )

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _not_in_place

    def __copy__(self) -> Variable:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild = functools.partial(
            Variable,
            trainable=self.trainable,
            name=f"{self._shared_name}/",
            constraint=self.constraint,
            synchronization=self.synchronization,
            aggregation=self.aggregation,
            shape=self.shape,
        )
        return rebuild, (self._snapshot(),)

    def __repr__(self) -> str:
        text = f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}"
        if not mode.executing_eagerly():
            return f"{text}>"
        return f"{text}, {self._snapshot()._labelled_text()}>"

    def _snapshot(self) -> Any:
        with mode.init_scope(), context.device(self.device):
            return self.read_value()


class _UpdatedVariable(Variable):
    """What an assignment returns: the same state, under the name that TensorFlow prints."""

    name = "UnreadVariable"

    @property
    def _updated(self) -> Variable:
        return self
