"""Calling a graph as one op."""

from __future__ import annotations

from collections.abc import Sequence

from tensorbrook._src.compiler.lowering import lower_graph
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.runtime.runner import Runner


def runner_of(graph: Graph, jit_compile: bool = False) -> Runner:
    """The graph's one Runner. From now on the graph must not change."""
    runner = graph.__dict__.get("runner")
    if runner is None:
        runner = graph.__dict__["runner"] = Runner(graph, jit_compile)
    return runner


def _call_op(name: str, stateful: bool) -> Op:
    return Op(
        f"{name}(args: *Tin, *, Tout: list(type), f: func) -> output: *Tout",
        kernel=lambda *args, Tout, f: runner_of(f)(args),
        shape=lambda *args, Tout, f: [output.dims for output in f.outputs],
        contents=lambda *args, Tout, f: [output.contents for output in f.outputs],
        lower=lambda *args, Tout, f: lower_graph(f, args),
        stateful=stateful,
        self_checking=True,
    )


CALL = _call_op("PartitionedCall", stateful=False)
STATEFUL_CALL = _call_op("StatefulPartitionedCall", stateful=True)


def call_graph(graph: Graph, inputs: Sequence[Tensor], jit_compile: bool = False) -> list[Tensor]:
    """The outputs of a finished graph for `inputs`, as one op that tapes and traces see."""
    runner_of(graph, jit_compile)
    op = STATEFUL_CALL if graph.stateful else CALL
    return op(*inputs, *graph.captured, Tout=[each.dtype for each in graph.outputs], f=graph)
