"""Tracing the Python function of a custom gradient, so that it can be saved."""

from __future__ import annotations

import warnings
from typing import Any

from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.saved_model.functions import parameters_of
from tensorbrook._src.tracing.concrete_function import ConcreteFunction, trace
from tensorbrook._src.tracing.parameters import CallType


def _value_spec(tensor: Tensor) -> TensorSpec:
    if tensor.dtype is dtypes.resource:
        return TensorSpec(tensor.contents.dims, tensor.contents.element_dtype)
    return TensorSpec(tensor.dims, tensor.dtype)


def traced_rule(operation: Operation, forward: Graph) -> ConcreteFunction | None:
    """The gradient of an IdentityN of the operation's inputs. It captures tensors of `forward`."""
    count = len(operation.outputs)

    def rule(*gradients: Tensor) -> list[Any]:
        found = operation.attrs["rule"](*gradients[:count])
        return [None] * count + [None if g is None else convert_to_tensor(g) for g in found]

    graph = Graph("custom_gradient")
    graph.outer_graph = forward
    call_type = CallType.of(parameters_of(), dict(enumerate(map(_value_spec, operation.inputs))))
    try:
        outputs = trace(rule, call_type, graph)
        if all(x.graph is forward for x in graph.captured if isinstance(x, SymbolicTensor)):
            return ConcreteFunction(graph, call_type, outputs, False)
    except errors.InaccessibleTensorError:
        pass
    warnings.warn(
        f"the custom gradient at {operation.line} uses tensors from outside its function, branch "
        "or loop, so it is not saved, and the loaded model cannot be differentiated there",
        stacklevel=2,
    )
    return None
