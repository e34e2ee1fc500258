"""Tensor, and its eager kinds. The symbolic kind is in `graph/`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn

import numpy as np

from tensorbrook._src.core import dtypes, shapes, types
from tensorbrook._src.core.dtypes import OF_STORAGE, DType
from tensorbrook._src.core.shapes import Dims, TensorShape
from tensorbrook._src.core.storage import DEFAULT_DEVICE, Handle, Resource, Variant

# glibc gives freed memory back to the system until it has seen one large block freed, and eager
# loops would fault their temporaries in afresh at every step. This block is never touched.
np.empty(24 << 20, np.uint8)

_Unary = Callable[[Any], "Tensor"]
_Binary = Callable[[Any, Any], "Tensor"]


class Operators(types.Tensor):
    """The operators of tensors and variables. `ops/operators.py` supplies them."""

    __slots__ = ()
    __array_priority__ = 100
    __hash__: ClassVar[Any] = None

    dtype: Any
    __tf_tensor__: ClassVar[Any]
    __neg__: ClassVar[_Unary]
    __pos__: ClassVar[_Unary]
    __abs__: ClassVar[_Unary]
    __invert__: ClassVar[_Unary]
    __getitem__: ClassVar[_Binary]
    __eq__: ClassVar[Any]
    __ne__: ClassVar[Any]
    __lt__: ClassVar[_Binary]
    __le__: ClassVar[_Binary]
    __gt__: ClassVar[_Binary]
    __ge__: ClassVar[_Binary]
    __add__: ClassVar[_Binary]
    __radd__: ClassVar[_Binary]
    __sub__: ClassVar[_Binary]
    __rsub__: ClassVar[_Binary]
    __mul__: ClassVar[_Binary]
    __rmul__: ClassVar[_Binary]
    __truediv__: ClassVar[_Binary]
    __rtruediv__: ClassVar[_Binary]
    __floordiv__: ClassVar[_Binary]
    __rfloordiv__: ClassVar[_Binary]
    __mod__: ClassVar[_Binary]
    __rmod__: ClassVar[_Binary]
    __pow__: ClassVar[_Binary]
    __rpow__: ClassVar[_Binary]
    __matmul__: ClassVar[_Binary]
    __rmatmul__: ClassVar[_Binary]
    __and__: ClassVar[_Binary]
    __rand__: ClassVar[_Binary]
    __or__: ClassVar[_Binary]
    __ror__: ClassVar[_Binary]
    __xor__: ClassVar[_Binary]
    __rxor__: ClassVar[_Binary]

    def ref(self) -> Reference:
        """A hashable stand-in, equal only to other references to this very object."""
        return Reference(self)

    experimental_ref = ref


class Reference:
    """Lets a tensor or a variable be a dictionary key."""

    __slots__ = ("_target",)

    def __init__(self, target: Any) -> None:
        self._target = target

    def deref(self) -> Any:
        return self._target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._target is other._target

    def __lt__(self, other: object) -> bool:
        """An arbitrary order, since a nest sorts the keys of its dicts."""
        if not isinstance(other, Reference):
            return NotImplemented
        return id(self._target) < id(other._target)

    def __hash__(self) -> int:
        return id(self._target)

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._target!r}>"


class Tensor(Operators):
    """An immutable array of one dtype."""

    __slots__ = ("__dict__", "__weakref__", "dtype", "storage")

    dtype: DType
    # An ndarray, Resource or Variant. Only a plain EagerTensor has it set.
    storage: Any
    # Tapes know a tensor by this object, which the first of them to see it hands out.
    trace_id: Any = None
    # Libraries read this to give their own tensor-like classes the same operators.
    OVERLOADABLE_OPERATORS = frozenset(
        f"__{name}__"
        for name in (
            "abs add and eq floordiv ge getitem gt invert le lt matmul mod mul ne neg or pow "
            "radd rand rfloordiv rmatmul rmod rmul ror rpow rsub rtruediv rxor sub truediv xor"
        ).split()
    )

    @property
    def dims(self) -> Dims:
        """The shape as a plain tuple, which is what shape rules and gradients work with."""
        raise NotImplementedError

    @property
    def contents(self) -> Any:
        """What is known of a resource's or variant's inside, such as its VariableStorage."""
        raise NotImplementedError

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self.dims)

    @property
    def ndim(self) -> Any:
        dims = self.dims
        return None if dims is None else len(dims)

    @property
    def device(self) -> str:
        return DEFAULT_DEVICE

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        shapes.merge(self.dims, shapes.as_dims(shape))

    def numpy(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        dims = self.dims
        if not dims or dims[0] is None:
            raise TypeError(f"a tensor of shape {self.shape} has no known length")
        return int(dims[0])

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        if dtype is not None and dtypes.as_dtype(dtype) is not self.dtype:
            raise ValueError(
                f"a tensor of dtype {dtypes.as_dtype(dtype).name} was requested, but this one is "
                f"{self.dtype.name}; use tf.cast to change it"
            )
        return self


class EagerTensor(Tensor):
    """A tensor that has its value."""

    __slots__ = ()
    # `wiring.py` supplies these.
    __dlpack__: ClassVar[Callable[..., Any]]
    __dlpack_device__: ClassVar[Callable[..., tuple[int, int]]]

    @property
    def dims(self) -> tuple[int, ...]:
        return self.storage.shape

    @property
    def contents(self) -> Any:
        return self.storage

    @property
    def backing_device(self) -> str:
        return self.device

    def on_host(self) -> Any:
        """The storage in this process's memory, not copied: never write to it or hand it out."""
        return self.storage

    peek = on_host

    def numpy(self) -> Any:
        """A copy of the value: an array, or a NumPy scalar at rank 0."""
        array = self._array()
        return array.copy() if array.ndim else array[()]

    def alias(self) -> EagerTensor:
        """Another tensor with the same value in the same place, of which tapes know nothing."""
        return wrap(self.storage)

    def cpu(self) -> EagerTensor:
        return wrap(self.on_host()) if self.device != DEFAULT_DEVICE else self

    def _array(self) -> np.ndarray:
        if not self.dtype.is_numpy_compatible:
            raise ValueError(f"a {self.dtype.name} tensor has no NumPy value")
        if self.trace_id:
            self.trace_id.note_export()
        return self.on_host()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._array(), dtype, order="C")

    def __bool__(self) -> bool:
        array = self._array()
        return bool(array.size and array)

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __complex__(self) -> complex:
        return complex(self.numpy())

    def __index__(self) -> int:
        return operator.index(self.numpy())

    def __copy__(self) -> EagerTensor:
        return self

    def __deepcopy__(self, memo: Any) -> EagerTensor:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._array(), self.dtype)

    def __format__(self, format_spec: str) -> str:
        return format(self.numpy() if self.dtype.is_numpy_compatible else str(self), format_spec)

    def _text(self, render: Callable[[Any], str]) -> str:
        if not self.dtype.is_numpy_compatible:
            return f"<{type(self.on_host()).__name__}>"
        value = self.numpy()
        if render is repr and isinstance(value, np.generic):
            value = value.item()
        text = render(value)
        return f"\n{text}" if "\n" in text else text

    def __str__(self) -> str:
        return f"tf.Tensor({self._text(str)}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, {self._labelled_text()}>"

    def _labelled_text(self) -> str:
        return f"numpy={self._text(repr)}"

    def eval(self, feed_dict: Any = None, session: Any = None) -> NoReturn:
        raise NotImplementedError("an eager tensor needs no session; use its `numpy()`")

    def _only_in_graphs(self) -> NoReturn:
        raise AttributeError("only a tensor in a graph has a name, an op or a graph")

    name = op = graph = property(_only_in_graphs)


class HandleTensor(EagerTensor):
    """An eager tensor whose value is behind a Handle. Lacking `storage`, it misses fast paths."""

    __slots__ = ("handle",)

    def __init__(self, handle: Handle) -> None:
        self.handle, self.dtype = handle, handle.dtype

    @property
    def dims(self) -> tuple[int, ...]:
        return self.handle.shape

    @property
    def contents(self) -> Any:
        return self.handle.contents

    @property
    def device(self) -> str:
        return self.handle.device

    @property
    def backing_device(self) -> str:
        return self.handle.backing_device

    def on_host(self) -> Any:
        return self.handle.resolve()

    def peek(self) -> Any:
        return self.handle.peek()

    def _text(self, render: Callable[[Any], str]) -> str:
        return self.handle.summary() or super()._text(render)

    def _labelled_text(self) -> str:
        summary = self.handle.summary()
        return super()._labelled_text() if summary is None else f"value={summary}"

    def alias(self) -> HandleTensor:
        return HandleTensor(self.handle)

    def twin(self) -> HandleTensor:
        """An alias that tapes take for this very tensor."""
        twin = self.alias()
        twin.trace_id = self.trace_id
        return twin


def as_storage(result: Any) -> Any:
    """NumPy hands back scalars, and bare bytes for strings, where a tensor needs a 0-d array."""
    if isinstance(result, (np.ndarray, Resource, Variant)):
        return result
    return np.array(result, object if type(result) is bytes else None)


def wrap(storage: Any) -> EagerTensor:
    """A tensor that takes over `storage`, which nobody may change afterwards."""
    tensor = EagerTensor()
    tensor.storage = storage = storage if type(storage) is np.ndarray else as_storage(storage)
    tensor.dtype = OF_STORAGE[storage.dtype]
    return tensor


def _unpickle(array: np.ndarray, dtype: DType) -> EagerTensor:
    return wrap(array.astype(dtype.numpy, copy=False))
