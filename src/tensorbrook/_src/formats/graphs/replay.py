"""Tracing the nodes that some outputs need, as calls of our ops.

Functions are inlined, and both kinds of control flow become If, Case and While. So a saved graph
is compiled and differentiated like any other trace.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tensorbrook._src.autodiff.backward import zeros_for
from tensorbrook._src.autodiff.symbolic import backward_in_graph
from tensorbrook._src.core import collector, dtypes, errors, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import catalog, control_flow, deferring, frames
from tensorbrook._src.formats.graphs.frames import Branch, Loop
from tensorbrook._src.formats.graphs.nodes import (
    Function,
    Node,
    Port,
    Unstructured,
    Unsupported,
    checked_count,
    in_order,
    reachable,
    well_formed,
)
from tensorbrook._src.formats.graphs.state import TABLES, VARIABLES, State, makes_resource, value_of
from tensorbrook._src.ops import selection, shaping
from tensorbrook._src.tracing.control_flow.branch_ops import CASE, IF
from tensorbrook._src.tracing.tensor_lists import lists

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_BRANCHES, _LOOPS = ("If", "StatelessIf", "Case", "StatelessCase"), ("While", "StatelessWhile")
PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
OLD_CONTROL_FLOW = (*frames.SWITCHES, *frames.MERGES, *frames.ENTERS, *frames.EXITS)
WITH_FUNCTIONS = (*_CALLS, *_BRANCHES, *_LOOPS, "SymbolicGradient")
_BUILT_IN = {
    *WITH_FUNCTIONS,
    *PLACEHOLDERS,
    *OLD_CONTROL_FLOW,
    *VARIABLES,
    *TABLES,
    *frames.HISTORIES,
}


def is_supported(op: str) -> bool:
    return op in _BUILT_IN or catalog.find(op) is not None


def can_trace_alone(op: str) -> bool:
    """Whether the nodes of an op need no more than the tensors that are their inputs."""
    return is_supported(op) and not op.startswith(
        ("TensorArray", *frames.HISTORIES, *OLD_CONTROL_FLOW)
    )


class Outputs(NamedTuple):
    """What a node gave, and where each of its named groups starts."""

    values: Sequence[Any]
    starts: Mapping[str, int] = {}


class Body(NamedTuple):
    """A function that is an attr of a composed op. Calling it traces it."""

    replay: Replay
    function: Function

    def __call__(self, *arguments: Any) -> list[Any]:
        return self.replay.call(self.function, arguments)

    @property
    def specs(self) -> list[TensorSpec]:
        proto, decode = self.function.proto, self.function.library.decode
        types = [dtypes.as_dtype(each.type) for each in proto.signature.input_arg]
        all_dims = decode(proto.attr["_input_shapes"]) if "_input_shapes" in proto.attr else []
        return list(map(TensorSpec, all_dims or [None] * len(types), types))


class Replay:
    """One pass over `nodes`. It stops at `feeds`, which have their values already."""

    def __init__(
        self,
        nodes: Mapping[str, Node],
        state: State,
        feeds: Mapping[Port, Any],
        calls: Mapping[str, Replay] | None = None,
    ) -> None:
        self._nodes, self._state, self._feeds = nodes, state, feeds
        self._calls = dict(calls or {})  # The passes over the functions under way, by name.
        self._fed = {port.node for port in feeds}
        self._outputs: dict[str, Outputs] = {}

    @collector.paused()
    def run(self, fetches: Sequence[Port], targets: Sequence[str] = ()) -> list[Any]:
        """Trace what `fetches` and `targets` need, and give the values of `fetches`."""
        roots = self._sources(fetches, targets)
        needed = reachable(roots, lambda node: self._sources(node.inputs, node.after))
        structures = {}
        for node in (each for each in needed if each.op in frames.HISTORIES):
            raise Unstructured.of(f"{node} is in the gradient of a loop, which only a session runs")
        if any(node.op in OLD_CONTROL_FLOW for node in needed):
            structures = frames.structures(needed, self._nodes, self._fed)

            def sources(node: Node) -> list[Node]:
                members = structures[node].borders if node in structures else [node]
                return [x for each in members for x in self._sources(each.inputs, each.after)]

            needed = reachable(roots, sources)
        for node in in_order(needed):
            structure = structures.get(node)
            if structure is None:
                self._outputs[node.name] = self.emit(node, list(map(self._value, node.inputs)))
            elif node.name not in self._outputs:
                emit: Any = self._old_loop if isinstance(structure, Loop) else self._old_branch
                self._outputs.update(zip((end.name for end in structure.ends), emit(structure)))
        return [value_of(self._value(port)) for port in fetches]

    def _sources(self, inputs: Sequence[Port], after: Sequence[str]) -> list[Node]:
        names = [port.node for port in inputs if port not in self._feeds]
        try:
            return [self._nodes[x] for x in names + [x for x in after if x not in self._fed]]
        except KeyError as error:
            raise ValueError(f"the graph has no node named {error}") from None

    def _value(self, port: Port) -> Any:
        if port in self._feeds:
            return self._feeds[port]
        values, starts = self._outputs[port.node]
        position = starts.get(port.group, 0) + port.position
        if position >= len(values):
            raise Unsupported.of(f"output {position} of {self._nodes[port.node]} is not supported")
        return values[position]

    def emit(self, node: Node, inputs: list[Any]) -> Outputs:
        """Trace one node."""
        try:
            return self._emit(node, inputs)
        except (KeyError, IndexError, AttributeError):
            with well_formed(node):
                raise
        except (Unsupported, ValueError, TypeError) as error:
            if getattr(error, "located", False):
                raise
            kind: Any = (
                type(error) if isinstance(error, Unsupported) else errors.InvalidArgumentError
            )
            located = kind.of(f"{node}: {error}")
            located.located = True
            raise located from error

    def _emit(self, node: Node, inputs: list[Any]) -> Outputs:
        op, attrs = node.op, node.attrs
        if op in PLACEHOLDERS:
            described = attrs["dtype"].name + shapes.show(attrs.get("shape"))
            raise ValueError(f"it must be fed a value, of {described}")
        if op in OLD_CONTROL_FLOW:
            raise Unstructured.of(f"{node} is not a part of a whole loop or branch")
        if op in VARIABLES:
            return Outputs([self._state.variable(node)])
        if op in TABLES:
            return Outputs([self._state.table(node, inputs)])
        if node.definition is not None:
            return self._apply(node, node.definition, inputs, attrs)
        if op in node.library:
            function = node.library[op].with_attrs(node.proto.attr)
            values = self.call(function, list(map(value_of, inputs)))
            results = function.proto.signature.output_arg
            return Outputs(values, {each.name: index for index, each in enumerate(results)})
        if op in WITH_FUNCTIONS:
            return Outputs(self._with_functions(node, list(map(value_of, inputs))))
        found = catalog.find(op)
        if found is None:
            raise Unsupported.of(f"the op {op} is not supported by tensorbrook")
        for output in found.signature.outputs:
            if output.count_name in attrs:
                checked_count(attrs[output.count_name], output.count_name)
        if isinstance(found, Op):
            if any("func" in kind for kind in found.signature.attr_kinds.values()):
                raise Unsupported.of(f"the op {op} is not supported in saved graphs")
            found = self._with_saved_gradient(found, node)
            return self._apply(node, found, inputs, catalog.declared_attrs(found, attrs))
        inputs[found.references :] = map(value_of, inputs[found.references :])
        bound = {k: Body(self, x) for k, x in attrs.items() if isinstance(x, Function)}
        try:
            return _composed(found, inputs, attrs | bound)
        except (ValueError, deferring.NotConstant) as error:
            if bound or not deferring.may_help(error, inputs):
                raise
        return _deferred(found, inputs, node)

    def _with_saved_gradient(self, op: Op, node: Node) -> Op:
        """`op`, with the gradient that the node names, if it does, in place of its own."""
        name = node.annotation("_gradient_op_type")
        if name is None:
            return op

        def captured(function: str, tensor: str) -> Tensor:
            if function not in self._calls:
                raise LookupError(f"the gradient of {node} needs a tensor of another function")
            return self._calls[function]._value(Port.parse(tensor))

        op, rule = copy.copy(op), node.library.gradients.get(name)
        op.gradient, op.gradient_name = rule and functools.partial(rule, captured), name
        return op

    def _apply(self, node: Node, op: Op, inputs: list[Any], attrs: dict[str, Any]) -> Outputs:
        if makes_resource(op):
            return Outputs([self._state.resource(node, op, attrs)])
        if "stream" in op.signature.attr_kinds:
            attrs = attrs | {"stream": self._state.stream(node)}
        values = op.to_list(op(*map(value_of, inputs), **attrs, name=node.name))
        if op.name in ("AddN", "ZerosLike") and node.proto and values[0].dtype is dtypes.variant:
            # Our gradients of lists have no length, but TensorFlow's graphs ask for one.
            values = [lists.RESIZE(values[0], lists.LENGTH(inputs[0]))]
        declared, bound = op.signature.outputs, node.attrs
        if len(declared) < 2 or node.definition is not None:
            return Outputs(values)
        sizes = [catalog.output_count(each, bound) for each in declared]
        return _grouped(values, [each.name for each in declared], sizes)

    def call(self, function: Function, arguments: Sequence[Any]) -> list[Any]:
        """Trace a function's body."""
        if function.name in self._calls:
            raise Unsupported.of(f"the function {function.name!r} calls itself")
        if len(arguments) != len(function.arguments):
            raise ValueError(
                f"{function.name} takes {len(function.arguments)} inputs, not {len(arguments)}"
            )
        feeds = dict(zip(function.arguments, arguments))
        replay = type(self)(function.nodes, self._state, feeds, self._calls)
        replay._calls[function.name] = replay
        return replay.run(function.results, function.effects)

    def _with_functions(self, node: Node, inputs: list[Any]) -> list[Any]:
        attrs = node.attrs
        if node.op in _LOOPS:
            return self._loop(attrs["cond"], attrs["body"], inputs, attrs.get("output_shapes"))
        if node.op in _CALLS:
            return self.call(attrs["f"], inputs)
        if node.op == "SymbolicGradient":
            return self._gradient_of_call(attrs["f"], inputs)
        functions = attrs.get("branches") or [attrs["then_branch"], attrs["else_branch"]]
        arms = [functools.partial(self.call, each, inputs[1:]) for each in functions]
        return control_flow.branch(
            CASE if "branches" in attrs else IF, inputs[0], arms, attrs["Tout"]
        )

    def _gradient_of_call(self, function: Function, inputs: list[Any]) -> list[Any]:
        """`inputs` are the function's arguments, and then the gradients of its results."""
        if (declared := function.library.gradient_of(function.name)) is not None:
            return self.call(declared, inputs)
        arguments, seeds = inputs[: len(function.arguments)], inputs[len(function.arguments) :]
        found = pull_back(functools.partial(self.call, function), arguments, seeds)
        return [
            zeros_for(x) if g is None else convert_to_tensor(g) for x, g in zip(arguments, found)
        ]

    def _loop(self, cond: Function, body: Function, inputs: list[Any], all_dims: Any) -> list[Any]:
        changing = [index for index in range(len(inputs)) if not body.passes_on(index)]

        def whole(variables: Sequence[Tensor]) -> list[Any]:
            replaced = dict(zip(changing, variables))
            return [replaced.get(index, each) for index, each in enumerate(inputs)]

        def step(*variables: Tensor) -> list[Tensor]:
            results = self.call(body, whole(variables))
            return [results[index] for index in changing]

        return whole(
            control_flow.loop(
                lambda *variables: self.call(cond, whole(variables))[0],
                step,
                [inputs[index] for index in changing],
                [all_dims[index] if all_dims else inputs[index].dims for index in changing],
            )
        )

    def _within(self, feeds: Mapping[Port, Any], fetches: Sequence[Port]) -> list[Any]:
        return type(self)(self._nodes, self._state, {**self._feeds, **feeds}, self._calls).run(
            fetches
        )

    def _old_loop(self, loop: Loop) -> list[Outputs]:
        entered = {Port(each.name): self._value(each.inputs[0]) for each in loop.borders}
        starts, nexts = (
            [Port(frames.input_of_kind(each, self._nodes, ops).name) for each in loop.merges]
            for ops in (frames.ENTERS, frames.BACK_EDGES)
        )
        names = [merge.name for merge in loop.merges]
        test = next(iter(loop.switches.values())).inputs[1]

        def trace(fetches: Sequence[Port], *variables: Tensor) -> list[Any]:
            current = dict(zip(map(Port, names), variables))
            switched = {Port(x.name, 1): current[Port(name)] for name, x in loop.switches.items()}
            return self._within(entered | current | switched, fetches)

        first = [value_of(entered[port]) for port in starts]
        finals = control_flow.loop(
            lambda *variables: trace([test], *variables)[0],
            functools.partial(trace, nexts),
            first,
            [each.dims for each in first],
        )
        by_switch = {x.name: finals[names.index(name)] for name, x in loop.switches.items()}
        return [Outputs([by_switch[end.inputs[0].node]]) for end in loop.ends]

    def _old_branch(self, branch: Branch) -> list[Outputs]:
        def arm(side: int) -> list[Any]:
            feeds = {Port(each.name, side): self._value(each.inputs[0]) for each in branch.borders}
            return self._within(feeds, branch.arms[side])

        predicate = value_of(self._value(branch.predicate))
        types = [end.attrs["T"] for end in branch.ends]
        values = control_flow.branch(IF, predicate, [lambda: arm(1), lambda: arm(0)], types)
        taken = [end.inputs.index(port) for end, port in zip(branch.ends, branch.arms[1])]
        return [Outputs([x, selection.where(predicate, i, 1 - i)]) for x, i in zip(values, taken)]


def pull_back(
    trace: Callable[[list[Any]], Sequence[Any]], inputs: Sequence[Tensor], seeds: Sequence[Any]
) -> list[Any]:
    """The gradients for `inputs` of what `trace` makes of them. A seed of None is zero."""
    # A tensor that is two of the inputs has a gradient for each.
    apart = [x if x.dtype.kind == "opaque" else shaping.identity(x) for x in inputs]
    seeded = [(y, seed) for y, seed in zip(trace(list(apart)), seeds) if seed is not None]
    found = backward_in_graph([y for y, _ in seeded], [seed for _, seed in seeded], apart, apart)
    return [None if any(x is y for y in apart[:i]) else found[i] for i, x in enumerate(apart)]


def _composed(translation: catalog.Translation, inputs: list[Any], attrs: Any) -> Outputs:
    result = translation(inputs, attrs)
    values = result if isinstance(result, list) else [] if result is None else [result]
    if not translation.outputs:
        return Outputs(values)
    groups = [each if isinstance(each, list) else [each] for each in values]
    return _grouped([x for each in groups for x in each], translation.outputs, map(len, groups))


def _deferred(translation: catalog.Translation, inputs: list[Any], node: Node) -> Outputs:
    signature = translation.signature
    bound = signature.bind([each.dtype for each in inputs], node.attrs)
    types = signature.output_types(signature.defaults | bound)
    noted = node.annotation("_output_shapes") or []
    # Sizes that were noted before a feed was chosen may be stale, and the ranks are enough.
    ranks = [each and (None,) * len(each) for each in noted]
    values = deferring.DEFERRED(
        *inputs,
        Tout=types,
        dims=ranks if len(ranks) == len(types) else [None] * len(types),
        run=lambda given: _composed(translation, given, node.attrs).values,
        name=node.name,
    )
    sizes = [catalog.output_count(each, signature.defaults | bound) for each in signature.outputs]
    return _grouped(values, translation.outputs, sizes)


def _grouped(values: Sequence[Any], names: Sequence[str], sizes: Any) -> Outputs:
    starts, start = {}, 0
    for name, size in zip(names, sizes):
        starts[name], start = start, start + size
    return Outputs(values, starts)
