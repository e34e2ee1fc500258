"""Computing a symbolic tensor at once, for a variable that is made while a function is traced."""

from __future__ import annotations

from tensorbrook._src.core import mode, static
from tensorbrook._src.core.graph import PLACEHOLDER, Operation, SymbolicTensor
from tensorbrook._src.core.tensor import Tensor, wrap


def evaluate(tensor: Tensor) -> Tensor:
    """Run the operations that `tensor` depends on. ValueError if they need an argument's value."""
    if not isinstance(tensor, SymbolicTensor):
        return tensor
    values: dict[int, Tensor] = {}
    operations: set[Operation] = set()
    pending = [tensor]
    while pending:
        each = pending.pop()
        if (known := static.value(each)) is not None:
            values[id(each)] = wrap(known)
        elif each.op.definition is PLACEHOLDER:
            values[id(each)] = evaluate(_captured_by(each))
        elif each.op not in operations:
            operations.add(each.op)
            pending += each.op.inputs
    with mode.using(mode.EAGER):
        for operation in sorted(operations, key=lambda operation: operation.order):
            op, inputs = operation.definition, [values[id(x)] for x in operation.inputs]
            values.update(
                zip(map(id, operation.outputs), op.to_list(op(*inputs, **operation.attrs)))
            )
    return values[id(tensor)]


def _captured_by(placeholder: SymbolicTensor) -> Tensor:
    for external, internal in placeholder.graph.captures:
        if internal is placeholder:
            return external
    raise ValueError(
        f"a variable's initial value depends on {placeholder!r}, which has no value while "
        f"'{placeholder.graph.name}' is traced. Make the variable from zeros, and assign to it"
    )
