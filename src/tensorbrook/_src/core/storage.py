"""What an eager tensor may hold in place of an ndarray."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from tensorbrook._src.core import borrowing, dtypes, errors, locks
from tensorbrook._src.core.shapes import Dims

if TYPE_CHECKING:
    from tensorbrook._src.core.op import Op
    from tensorbrook._src.core.tensor import Tensor

DEFAULT_DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"


class Resource:
    """Mutable state that a `resource` tensor refers to. Kernels receive the object itself."""

    __slots__ = ()
    dtype: ClassVar[dtypes.DType] = dtypes.resource
    shape: ClassVar[tuple[()]] = ()


class Flat(NamedTuple):
    """A variant as at most one array. Code is specialized to the `key`."""

    key: Any
    array: np.ndarray | None
    # From the IR values of the array and the length, or None, to the variant's lowered form.
    lower: Callable[[Any, Any], Any]
    # Of a roomy one: how many items it has now, as a scalar, and how many its code has room for.
    length: np.ndarray | None = None
    room: int = 0


class Variant:
    """An immutable value that a `variant` tensor holds. Kernels receive the object itself."""

    __slots__ = ()
    dtype: ClassVar[dtypes.DType] = dtypes.variant
    shape: ClassVar[tuple[()]] = ()

    def zeros_like(self) -> Variant:
        """The gradient that stands for no contribution to this value."""
        raise TypeError(f"a {type(self).__name__} has no zero")

    def add(self, other: Any) -> Variant:
        """The sum of two gradients."""
        raise TypeError(f"values of {type(self).__name__} cannot be added")

    def flattened(self, roomy: bool) -> Flat | None:
        """The value as compiled code can take it, if it can. Roomy code serves several lengths."""
        return None


class Block(np.ndarray):
    """The memory behind an aligned array.

    NumPy makes a view refer straight to the owner of the memory, unless that is of another class.
    So every view of an array on a Block holds that array, whose reference count then tells whether
    anything else can see its elements.
    """


class VariableStorage(Resource):
    """A variable's current array.

    Tensors read earlier keep their values: an update replaces `array`, or writes into it only after
    its reference count has shown that nothing else holds it. Native code that does so without the
    GIL moves the array to `borrowed` meanwhile, and whoever asks for `array` then waits.
    """

    __slots__ = (
        "__weakref__",
        "array",
        "borrowed",
        "dims",
        "element_dtype",
        "lock",
        "name",
        "on_device",
        "owner",
        "trainable",
    )

    def __init__(self, dtype: dtypes.DType, dims: Dims, name: str, trainable: bool = False) -> None:
        self.element_dtype, self.dims, self.name, self.trainable = dtype, dims, name, trainable
        self.array: Any = None
        self.on_device: Any = None  # The value, while an XLA device has it in place of `array`.
        self.lock = locks.plain()  # Held from the read to the write of an update.
        self.owner: Callable[[], Any] = lambda: None  # A weak reference to the Variable.

    def __getattr__(self, name: str) -> Any:
        if name != "array":
            raise AttributeError(f"a VariableStorage has no {name!r}")
        return borrowing.wait_for(self)

    def has_value(self) -> bool:
        return self.on_device is not None or self.array is not None

    def read(self) -> np.ndarray:
        if self.array is None:
            raise errors.FailedPreconditionError.of(f"variable {self.name} is not initialized")
        return self.array


class Handle:
    """Storage that is elsewhere or not ready: pending, remote, or on another device.

    An op with a handle among its inputs goes to that handle's `execute`.
    """

    dtype: dtypes.DType
    device: str = DEFAULT_DEVICE
    # The storage, if this process has it without asking.
    known: Any = None
    # What is known of a resource's or a variant's inside without fetching it.
    contents: Any = None

    @property
    def backing_device(self) -> str:
        return self.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self.resolve().shape

    def resolve(self) -> Any:
        """Wait for the value and bring it to this process's memory."""
        raise NotImplementedError

    def peek(self) -> Any:
        """As `resolve`, but None if there is no one value to be had."""
        return self.resolve()

    def summary(self) -> str | None:
        """How to print the value, if not as its array."""
        return None

    def execute(self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
        return op.run_on_host(inputs, attrs)


def variable_of(tensor: Tensor) -> Any:
    """The variable whose handle `tensor` is, if it is one."""
    owner = getattr(tensor.contents, "owner", None) if tensor.dtype is dtypes.resource else None
    return None if owner is None else owner()
