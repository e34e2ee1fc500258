"""Running a graph that was traced for one example on many at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import shapes
from tensorbrook._src.core.graph import Graph, Operation
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation
from tensorbrook._src.tracing.batching.calls import (
    BatchedCall,
    Shared,
    Unbatchable,
    stacked,
    tensor_of,
)
from tensorbrook._src.tracing.batching.rules import rule_of
from tensorbrook._src.tracing.control_flow.branch_ops import add_branches, branches_of
from tensorbrook._src.tracing.control_flow.folds import map_fn
from tensorbrook._src.tracing.control_flow.while_op import add_loop, closure

Batch = Tensor | Shared


def looped(
    function: Callable[..., Sequence[Tensor]],
    inputs: Sequence[Batch],
    size: Any,
    likes: Sequence[Tensor],
) -> list[Tensor]:
    """`function` of one example after another. Its results are shaped as `likes` are."""
    varying = [each for each in inputs if not isinstance(each, Shared)]

    def call(rows: list[Tensor]) -> list[Tensor]:
        remaining = iter(rows)
        return list(
            function(*(x.tensor if isinstance(x, Shared) else next(remaining) for x in inputs))
        )

    signature = [TensorSpec(each.shape, each.dtype) for each in likes]
    return map_fn(call, varying or [creation.range_(size)], fn_output_signature=signature)


class Replay:
    """Adds to the graph being traced what other graphs do, for `size` examples.

    Attributes:
        loops: For each op that was left to a loop over the examples, the reason.
    """

    def __init__(self, size: Any) -> None:
        self.size = size
        self.loops: dict[str, str] = {}

    def run(self, graph: Graph, arguments: Sequence[Batch]) -> list[Batch]:
        """Raises Unbatchable if only a loop around the whole graph will do."""
        values = dict(zip(map(id, graph.parameters), arguments, strict=True))
        operations = graph.live_operations()
        used = {id(x) for each in operations for x in each.inputs} | set(map(id, graph.outputs))
        for operation in operations:
            call = BatchedCall(operation, [values[id(x)] for x in operation.inputs], self.size)
            try:
                results = dict(zip(map(id, operation.outputs), self._batched(call), strict=True))
            except Unbatchable as reason:
                self.loops.setdefault(operation.type, str(reason))
                results = self._looped(call, [y for y in operation.outputs if id(y) in used])
            for output in operation.outputs:
                if id(output) in results:
                    self._refine(results[id(output)], output.dims)
            values |= results
        return [values[id(each)] for each in graph.outputs]

    def _dims(self, value: Batch, example_dims: shapes.Dims) -> shapes.Dims:
        if isinstance(value, Shared) or example_dims is None:
            return example_dims
        return (self.size if type(self.size) is int else None, *example_dims)

    def _refine(self, value: Batch, example_dims: shapes.Dims) -> None:
        tensor_of(value).set_shape(self._dims(value, example_dims))

    def _batched(self, call: BatchedCall) -> list[Batch]:
        operation, op = call.operation, call.operation.definition
        if _has_closure(operation):
            raise Unbatchable("it runs Python code")
        if not operation.stateful and not any(map(call.varies, call.indices)):
            return [Shared(each) for each in op.to_list(call(*call.shared_from(0)))]
        if "f" in call.attrs and op.name.endswith("PartitionedCall"):
            return self.run(call.attrs["f"], call.inputs)
        if op.name in ("If", "Case"):
            return self._branches(call)
        if op.name == "While":
            return self._while(call)
        rule = rule_of(op)
        if rule is None:
            raise Unbatchable("it has no batching rule")
        return op.to_list(rule(call))

    def _looped(self, call: BatchedCall, outputs: Sequence[Any]) -> dict[int, Batch]:
        """A loop around one op, if its results can be stacked and its order does not matter."""
        operation = call.operation
        stackable = all(y.dtype.kind != "opaque" and shapes.is_known(y.dims) for y in outputs)
        if operation.stateful or _has_closure(operation) or not stackable:
            raise Unbatchable(f"{operation.type}: {self.loops[operation.type]}")

        def function(*inputs: Tensor) -> list[Tensor]:
            results = operation.definition.to_list(call(*inputs))
            for y in outputs:
                results[y.value_index].set_shape(y.dims)
            return [results[y.value_index] for y in outputs]

        return dict(zip(map(id, outputs), looped(function, call.inputs, self.size, outputs)))

    def _branches(self, call: BatchedCall) -> list[Batch]:
        def arm(branch: Graph) -> list[Tensor]:
            return [stacked(each, self.size) for each in self.run(branch, call.inputs[1:])]

        arms = [functools.partial(arm, each) for each in branches_of(call.attrs)]
        return list(add_branches(call.operation.definition, call.shared(0), arms))

    def _while(self, call: BatchedCall) -> list[Batch]:
        cond, body = call.attrs["cond"], call.attrs["body"]

        def marked(tensors: Sequence[Tensor], varying: set[int]) -> list[Batch]:
            return [x if index in varying else Shared(x) for index, x in enumerate(tensors)]

        def conformed(values: Sequence[Batch], varying: set[int]) -> list[Tensor]:
            pairs = enumerate(values)
            return [stacked(x, self.size) if i in varying else tensor_of(x) for i, x in pairs]

        def varying_after(varying: set[int]) -> set[int]:
            with Graph().as_default():
                results = self.run(body, marked(conformed(call.inputs, varying), varying))
            return {index for index, each in enumerate(results) if not isinstance(each, Shared)}

        def proceed(*state: Tensor) -> Tensor:
            (holds,) = self.run(cond, marked(state, varying))
            if not isinstance(holds, Shared):
                raise Unbatchable("its condition differs between examples")
            return holds.tensor

        def step(*state: Tensor) -> list[Tensor]:
            return conformed(self.run(body, marked(state, varying)), varying)[1:]

        varying = closure(set(filter(call.varies, call.indices)), varying_after)
        starts = marked(conformed(call.inputs, varying), varying)
        all_dims = [self._dims(x, like.dims) for x, like in zip(starts, body.inputs)]
        finals = add_loop(proceed, step, list(map(tensor_of, starts[1:])), all_dims[1:], "while")
        return marked([finals[0].op.outputs[0], *finals], varying)  # type: ignore[attr-defined]


def _has_closure(operation: Operation) -> bool:
    """A custom gradient, for one, refers to the tensors of the graph it was traced in."""
    return any(map(callable, operation.attrs.values()))
