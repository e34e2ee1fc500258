"""Gradients found from the operations of a graph, with no tape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.autodiff.backward import Gradient, backward, zeros_for
from tensorbrook._src.autodiff.jacobians import jacobians
from tensorbrook._src.autodiff.sources import UnconnectedGradients, tracked_tensor
from tensorbrook._src.core import collector, mode, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Call
from tensorbrook._src.core.tensor import Tensor


class _Snapshot(Call):
    """An operation as the backward pass found it. Its gradient rule may then extend it."""

    __slots__ = ("order",)

    def __init__(self, operation: Operation, inputs: Sequence[Tensor]) -> None:
        super().__init__(operation.definition, inputs, operation.attrs, list(operation.outputs))
        self.order = operation.order


@collector.paused()
def backward_in_graph(
    targets: Sequence[Tensor],
    seeds: Sequence[Gradient | None],
    sources: Sequence[Tensor],
    constants: Sequence[Tensor] = (),
    originals: dict[int, Tensor] | None = None,
) -> list[Gradient | None]:
    """As `backward`. `originals` gives, by id, the tensors that placeholders stand for."""
    stopped, original = set(map(id, constants)), (originals or {}).get

    def producer(tensor: Tensor) -> Call | None:
        if not isinstance(tensor, SymbolicTensor) or id(tensor) in stopped:
            return None
        operation = tensor.op
        if operation not in snapshots:
            inputs = [original(id(each), each) for each in operation.inputs]
            snapshots[operation] = _Snapshot(operation, inputs)
        return snapshots[operation]

    snapshots: dict[Operation, Call] = {}
    targets, sources = ([original(id(x), x) for x in each] for each in (targets, sources))
    return backward(targets, seeds, sources, producer)


def _originals(graph: Graph | None) -> dict[int, Tensor]:
    if graph is None:
        return {}
    found = _originals(graph.outer_graph)
    for external, placeholder in graph.captures:
        found[id(placeholder)] = found.get(id(external), external)
    return found


def as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, (list, tuple)) else [values]


def _seed(seed: Any, target: Tensor) -> Gradient | None:
    if seed is None or isinstance(seed, IndexedSlices):
        return seed
    seed = convert_to_tensor(seed, dtype_hint=target.dtype)
    if seed.dtype is not target.dtype:
        raise TypeError(f"a gradient of {seed.dtype.name} was given for {target!r}")
    shapes.merge(seed.dims, target.dims)
    return seed


class AggregationMethod:
    """The ways to add up gradients that TensorFlow offers. They all give the same sum."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE, EXPERIMENTAL_ACCUMULATE_N = 1, 2


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = UnconnectedGradients.NONE,
) -> list[Gradient | None]:
    """Within a function being traced, the gradient of the sum of `ys` for each of `xs`.

    `gate_gradients` and `aggregation_method` only schedule the work, and change no result.
    """
    graph = mode.current().graph
    if graph is None:
        raise RuntimeError("tf.gradients needs a graph: use it in a tf.function, or use a tape")
    as_zeros = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    targets = [convert_to_tensor(y) for y in as_list(ys)]
    sources, constants = (
        [tracked_tensor(x) for x in as_list(each)]
        for each in (xs, [] if stop_gradients is None else stop_gradients)
    )
    seeds = [None] * len(targets) if grad_ys is None else as_list(grad_ys)
    if len(seeds) != len(targets):
        raise ValueError(f"grad_ys has {len(seeds)} items, but ys has {len(targets)}")
    if any(seed is None and y.dtype.is_complex for seed, y in zip(seeds, targets)):
        raise TypeError("the gradient of a complex tensor needs its item of grad_ys")
    seeds = list(map(_seed, seeds, targets))
    with graph.name_scope(name or "gradients"):
        found = backward_in_graph(targets, seeds, sources, constants, _originals(graph))
    return [zeros_for(x) if g is None and as_zeros else g for x, g in zip(sources, found)]


def hessians(
    ys: Any,
    xs: Any,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    name: str = "hessians",
) -> list[Tensor]:
    """Within a function being traced, the Hessian of the sum of `ys` for each of `xs`.

    `gate_gradients` and `aggregation_method` only schedule the work, and change no result.
    """

    def hessian(x: Any, gradient: Gradient | None) -> Tensor:
        if gradient is None:
            raise ValueError(f"ys do not depend on {x!r}")
        slope = convert_to_tensor(gradient)
        zero = UnconnectedGradients.ZERO
        (rows,) = jacobians(
            lambda seed: gradients(slope, x, seed, unconnected_gradients=zero), slope
        )
        assert rows is not None
        return rows

    return list(map(hessian, as_list(xs), gradients(ys, xs, name=name)))
