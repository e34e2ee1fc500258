"""vectorized_map."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import log, nest, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, layout, shaping
from tensorbrook._src.tracing import converter
from tensorbrook._src.tracing.batching.calls import Shared, Unbatchable, prefixed, stacked
from tensorbrook._src.tracing.batching.replay import Batch, Replay, looped
from tensorbrook._src.tracing.call import call_graph
from tensorbrook._src.tracing.control_flow import bodies


def _batch_size(tensors: list[Tensor]) -> Any:
    """The first size of the tensors, of which those that have one row are broadcast."""
    if not tensors:
        raise ValueError("elems must hold at least one tensor")
    all_dims = [shapes.with_rank_at_least(x.dims, 1, "each tensor of elems") for x in tensors]
    sizes = {None if dims is None else dims[0] for dims in all_dims} - {1}
    if len(sizes - {None}) > 1:
        raise ValueError(
            f"the first sizes of elems differ: {', '.join(map(shapes.show, all_dims))}"
        )
    if sizes != {None}:
        return next(iter(sizes - {None}), 1)
    unknown = [x for x, dims in zip(tensors, all_dims) if dims is None or dims[0] is None]
    return functools.reduce(arithmetic.maximum, [shaping.shape(x)[0] for x in unknown])


def _rows(tensor: Tensor, size: Any, alone: bool) -> Tensor:
    if alone or (tensor.dims and type(size) is int and tensor.dims[0] == size):
        return tensor
    return layout.broadcast_to(tensor, prefixed(size, shaping.shape_of(tensor)[1:]))


def _trace(fn: Callable[[Any], Any], elems: Any, tensors: list[Tensor]) -> tuple[Graph, Any]:
    with Graph("example").as_default() as graph:
        graph.inputs = [graph.placeholder(x.dtype, x.dims and x.dims[1:]) for x in tensors]
        results = converter.convert(fn)(nest.pack_sequence_as(elems, graph.inputs))
        results = nest.map_structure(lambda y: None if y is None else convert_to_tensor(y), results)
        graph.outputs = [graph.capture(y) for y in bodies.components(results)]
    return graph, results


def _map_rows(
    fn: Callable[[Any], Any], elems: Any, vectorize: bool, on_loop: Callable[[str], None]
) -> Any:
    tensors = [convert_to_tensor(each) for each in nest.flatten(elems)]
    size = _batch_size(tensors)
    tensors = [_rows(each, size, len(tensors) == 1) for each in tensors]
    example, results = _trace(fn, elems, tensors)
    arguments: list[Batch] = [*tensors, *map(Shared, example.captured)]
    replay, outputs = Replay(size), None
    if vectorize:
        try:
            with Graph("vectorized").as_default() as graph:
                batches = replay.run(example, arguments)
                graph.outputs = [graph.capture(stacked(each, size)) for each in batches]
        except Unbatchable as reason:
            on_loop(f"the whole function, because of {reason}")
        else:
            for name, why in replay.loops.items():
                on_loop(f"{name}, because {why}")
            outputs = call_graph(graph, [])
    if outputs is None:
        outputs = looped(lambda *rows: call_graph(example, rows), tensors, size, example.outputs)
    remaining = iter(outputs)
    return nest.map_structure(lambda y: None if y is None else next(remaining), results)


def vectorized_map(
    fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """`fn` of each row of `elems`, stacked, with each op applied to all the rows at once.

    `fn` is traced once. What cannot be vectorized runs in a loop, of which `warn` has the log
    tell, unless `fallback_to_while_loop` is False: then it is a ValueError.
    """
    bodies.require_callable(fn=fn)

    def on_loop(what: str) -> None:
        if not fallback_to_while_loop:
            raise ValueError(f"vectorized_map needs a loop for {what}")
        if warn:
            log.get_logger().warning("vectorized_map uses a loop for %s", what)

    return _map_rows(fn, elems, True, on_loop)


def map_rows_quietly(fn: Callable[[Any], Any], elems: Any, vectorize: bool) -> Any:
    """For jacobians, whose users did not ask for a warning about loops."""
    return _map_rows(fn, elems, vectorize, lambda what: None)
