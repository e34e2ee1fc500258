"""Running the Switch and Merge nodes that have no form as loops and branches, token by token.

It is how TensorFlow 1 ran every graph. Here only the gradients of its loops, and graphs that were
wired by hand, need it. A node runs once in each iteration of its frame, when its inputs are there.
"""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from typing import Any

from tensorbrook._src.core import cancellation, mode
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.graph import PLACEHOLDER
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.formats.graphs import frames, histories
from tensorbrook._src.formats.graphs.nodes import Node, Port, Unstructured, reachable
from tensorbrook._src.formats.graphs.replay import Replay
from tensorbrook._src.formats.graphs.state import State, value_of

_DEAD = object()  # What flows through the arm of a branch that is not taken.
_NOTHING = object()
_CONTROL = -1  # The position of the output that control edges leave from.


class _Frame:
    """One run of a loop, or the outermost level."""

    def __init__(self, outer: tuple[_Frame, int] | None) -> None:
        self.outer, self.iterations = outer, 1
        self.constants: list[tuple[Node, list[Any]]] = []
        self.inner: dict[tuple[str, int], _Frame] = {}
        self.waiting: dict[tuple[Node, int], dict[int, Any]] = {}


class _Program:
    """The nodes that some fetches need, with the edges from each to its consumers."""

    def __init__(
        self,
        nodes: Mapping[str, Node],
        state: State,
        feeds: Sequence[Port],
        fetches: Sequence[Port],
        targets: Sequence[str],
    ) -> None:
        self.state, self.fetches = state, fetches
        self.feeds = [port for port in feeds if port.position != _CONTROL]
        self.cut, fed = set(feeds), {port.node for port in feeds}

        def edges(inputs: Sequence[Port], after: Sequence[str]) -> list[Port]:
            return [*inputs, *(Port(name, _CONTROL) for name in after if name not in fed)]

        def sources(ports: Sequence[Port]) -> list[Node]:
            return [nodes[port.node] for port in ports if port not in self.cut]

        needed = reachable(
            sources(edges(fetches, targets)), lambda x: sources(edges(x.inputs, x.after))
        )
        self.consumers: dict[Port, list[tuple[Node, int]]] = collections.defaultdict(list)
        self.awaited: dict[Node, int] = {}
        self.last_used = collections.defaultdict[str, int](
            lambda: _CONTROL
        )  # Of each node's outputs.
        self.in_loops = {node for node in needed if frames.steers_loop(node, nodes)}
        for node in sorted(needed, key=lambda node: node.position):
            ports = edges(node.inputs, node.after)
            for slot, port in enumerate(ports):
                self.consumers[port].append((node, slot))
            # The Merge of a loop gets one of its inputs in each iteration.
            is_entry = node in self.in_loops and node.op in frames.MERGES
            self.awaited[node] = len(ports) - (len(node.inputs) - 1) * is_entry
        for name, position, _ in (*self.consumers, *fetches):
            self.last_used[name] = max(self.last_used[name], position)


class _Run:
    def __init__(self, program: _Program) -> None:
        self._program, self._replay = program, Replay({}, program.state, {})
        self._ready: collections.deque[tuple[Node, _Frame, int, dict[int, Any]]] = (
            collections.deque()
        )
        self._root, self._results = _Frame(None), dict.fromkeys(program.fetches, _DEAD)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        program = self._program
        self._ready += [(x, self._root, 0, {}) for x, count in program.awaited.items() if not count]
        for port, value in zip(program.feeds, arguments):
            self._send(port, wrap(value), self._root, 0)
        while self._ready:
            self._fire(*self._ready.popleft())
        for port, value in self._results.items():
            if value is _DEAD:
                raise ValueError(
                    f"{port.node}:{port.position} has no value: it is inside a loop, or in the arm "
                    "of a branch that was not taken"
                )
        return [value_of(self._results[port]).on_host() for port in program.fetches]

    def _send(self, port: Port, value: Any, frame: _Frame, iteration: int) -> None:
        if frame is self._root and port in self._results:
            self._results[port] = value
        for node, slot in self._program.consumers.get(port, ()):
            given = frame.waiting.setdefault((node, iteration), {})
            given[slot] = value
            if len(given) == self._program.awaited[node]:
                self._ready.append((node, frame, iteration, frame.waiting.pop((node, iteration))))

    def _give(self, node: Node, values: Sequence[Any], frame: _Frame, iteration: int) -> None:
        """`values` are the node's outputs, and then what its control edges carry."""
        for position, value in zip((*range(len(values) - 1), _CONTROL), values):
            port = Port(node.name, position)
            if value is not _NOTHING and port not in self._program.cut:
                self._send(port, value, frame, iteration)

    def _fire(self, node: Node, frame: _Frame, iteration: int, given: dict[int, Any]) -> None:
        inputs = [given.get(slot, _DEAD) for slot in range(len(node.inputs))]
        is_dead = any(each is _DEAD for each in given.values()) and node.op != "ControlTrigger"
        passed = [_DEAD, _DEAD] if is_dead else [*inputs[:1], None]
        if node.op in frames.ENTERS:
            self._enter(node, passed, frame, iteration)
        elif node.op in frames.EXITS and frame.outer:
            self._give(node, passed, *frame.outer)
        elif node.op in frames.BACK_EDGES:
            if not is_dead:
                self._continue(node, passed, frame, iteration + 1)
        elif node.op in frames.MERGES:
            alive = [[x, constant(slot), None] for slot, x in enumerate(inputs) if x is not _DEAD]
            self._give(node, alive[0] if alive else [_DEAD] * 3, frame, iteration)
        elif is_dead:
            self._give(node, [_DEAD] * (self._program.last_used[node.name] + 2), frame, iteration)
        else:
            self._give(node, [*self._outputs(node, inputs), None], frame, iteration)

    def _outputs(self, node: Node, inputs: list[Any]) -> Sequence[Any]:
        if node.op in frames.SWITCHES:
            other = _NOTHING if node in self._program.in_loops else _DEAD
            return [other, inputs[0]] if value_of(inputs[1]) else [inputs[0], other]
        if node.op in histories.KERNELS:
            return histories.run(node, list(map(value_of, inputs)))
        return self._replay.emit(node, inputs).values

    def _enter(self, node: Node, values: list[Any], frame: _Frame, iteration: int) -> None:
        key = node.attrs["frame_name"], iteration
        inner = frame.inner.get(key) or frame.inner.setdefault(key, _Frame((frame, iteration)))
        is_constant = node.attrs.get("is_constant")
        if is_constant:
            inner.constants.append((node, values))
        for each in range(inner.iterations if is_constant else 1):
            self._give(node, values, inner, each)

    def _continue(self, node: Node, values: list[Any], frame: _Frame, iteration: int) -> None:
        if iteration == frame.iterations:
            cancellation.check("the loop")
            frame.iterations += 1
            for each in frame.constants:
                self._give(*each, frame, iteration)
        self._give(node, values, frame, iteration)


DATAFLOW = Op(
    "Dataflow(args: *Tin, *, Tout: list(type), dims: python, program: python) -> output: *Tout",
    kernel=lambda *args, Tout, dims, program: _Run(program)(args),
    shape=lambda *args, Tout, dims, program: dims,
    stateful=True,
    self_checking=True,
)


def trace(
    nodes: Mapping[str, Node],
    state: State,
    feeds: Mapping[Port, Any],
    fetches: Mapping[Port, Tensor],
    targets: Sequence[str],
) -> list[Any]:
    """As `Replay.run`, for any graph. `fetches` has a tensor like each result."""
    graph: Any = mode.current().graph
    start = len(graph.operations)
    try:
        return Replay(nodes, state, feeds).run(list(fetches), targets)
    except Unstructured:
        graph.operations[start:] = [
            x for x in graph.operations[start:] if x.definition is PLACEHOLDER
        ]
    program = _Program(nodes, state, list(feeds), list(fetches), targets)
    return DATAFLOW(
        *(feeds[port] for port in program.feeds),
        Tout=[each.dtype for each in fetches.values()],
        dims=[each.dims for each in fetches.values()],
        program=program,
    )
