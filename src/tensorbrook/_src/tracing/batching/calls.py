"""What a batching rule is given, and how rules are found.

A rule takes a `BatchedCall` and gives the op's outputs, each with the examples along a new first
axis, or marked as `Shared` by all of them. It raises `Unbatchable` to have a loop used instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Operation
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, joining, layout, shaping

# By name, for ops whose `batch` is not set. Their families need not have been imported.
RULES: dict[str, Rule] = {}


class Unbatchable(Exception):
    """The message says why."""


class Shared(NamedTuple):
    """A tensor that is the same for every example, and has no axis for them."""

    tensor: Tensor


def rule_for(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def prefixed(first: Any, vector: Tensor) -> Tensor:
    """`vector`, with one more item before its own."""
    first = casts.cast(convert_to_tensor([first]), vector.dtype)
    return joining.concat([first, vector], 0)


def stacked(value: Tensor | Shared, size: Any) -> Tensor:
    """`value` with an axis for the examples, whether or not they differ."""
    if not isinstance(value, Shared):
        return value
    if value.tensor.dtype.kind == "opaque":
        raise Unbatchable(f"a {value.tensor.dtype.name} tensor would differ between examples")
    return layout.broadcast_to(value.tensor, prefixed(size, shaping.shape_of(value.tensor)))


def tensor_of(value: Tensor | Shared) -> Tensor:
    return value.tensor if isinstance(value, Shared) else value


class BatchedCall:
    """An operation that was traced for one example, and its inputs for `size` of them."""

    def __init__(self, operation: Operation, inputs: Sequence[Tensor | Shared], size: Any) -> None:
        self.operation, self.inputs, self.size = operation, inputs, size
        self.attrs, self.indices = operation.attrs, range(len(inputs))

    def __call__(self, *inputs: Tensor, **changes: Any) -> Any:
        """Call the op on other inputs, with any changes to its attrs."""
        return self.operation.definition(*inputs, **self.attrs | changes)

    def varies(self, index: int) -> bool:
        return not isinstance(self.inputs[index], Shared)

    def rank(self, index: int) -> int:
        """The rank of an input of one example."""
        rank = self.operation.inputs[index].ndim
        if rank is None:
            raise Unbatchable("the rank of an input is not known")
        return rank

    def shared(self, index: int) -> Tensor:
        if self.varies(index):
            raise Unbatchable(f"its input {index % len(self.inputs)} differs between examples")
        return tensor_of(self.inputs[index])

    def shared_from(self, start: int) -> list[Tensor]:
        return [self.shared(index) for index in self.indices[start:]]

    def stacked(self, index: int) -> Tensor:
        return stacked(self.inputs[index], self.size)

    def aligned(self, index: int, rank: int) -> Tensor:
        """An input in a shape that broadcasts with examples of `rank`."""
        tensor = tensor_of(self.inputs[index])
        for _ in range(rank - self.rank(index) if self.varies(index) else 0):
            tensor = shaping.expand_dims(tensor, 1)
        return tensor
