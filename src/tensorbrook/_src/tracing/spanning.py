"""Running a function whose operations or variables are on several devices.

It is cut into parts, each a run of operations on one device, which gets it as a function of its
own. A branch or a loop that spans devices is steered from here.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import cancellation, dtypes, errors, static
from tensorbrook._src.core.devices import device_names
from tensorbrook._src.core.devices.context import Context
from tensorbrook._src.core.devices.device import Device, device_of
from tensorbrook._src.core.devices.executors import Executor, run_together
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.tracing.call import bodies_of, call_op, has_collectives, requests_of
from tensorbrook._src.tracing.control_flow.bodies import is_true
from tensorbrook._src.tracing.control_flow.branch_ops import chosen
from tensorbrook._src.tracing.pullback import cache_of

_Call = Callable[[Graph, Sequence[Any]], list[Any]]


def _loop(call: _Call, state: Sequence[Any], cond: Graph, body: Graph, **_: Any) -> list[Any]:
    while is_true(call(cond, state)[0].on_host()):
        state = call(body, state)
    return list(state)


def _if(call: _Call, inputs: Sequence[Any], **attrs: Any) -> list[Any]:
    return call(attrs["then_branch" if is_true(inputs[0].on_host()) else "else_branch"], inputs[1:])


def _case(call: _Call, inputs: Sequence[Any], branches: list[Graph], **_: Any) -> list[Any]:
    return call(chosen(branches, inputs[0].on_host().item()), inputs[1:])


_CONTROL_FLOW: dict[str, Callable[..., list[Any]]] = {"While": _loop, "If": _if, "Case": _case}
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


def run(
    context: Context, base: Device, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any]
) -> list[Tensor] | None:
    """The outputs of an op with bodies, or None if the device `base` can run all of it."""
    if op.name not in _CALLS and op.name not in _CONTROL_FLOW:
        return None
    graphs = bodies_of(attrs)
    asked = {
        name: find_device(context, base, name) for each in graphs for name in requests_of(each)
    }
    homes = [device_of(each) if each.dtype is dtypes.resource else None for each in inputs]
    in_lanes = len({*asked.values()}) > 1 and any(map(has_collectives, graphs))
    devices = {base, *asked.values(), *filter(None, homes)}
    planner = next((each.planner for each in devices if each.planner), None)
    if planner is None:
        if not in_lanes and all(map(base.reaches, devices)):
            return None
    elif not planner.divides(context, graphs, base, homes):
        return None

    def call(graph: Graph, arguments: Sequence[Any]) -> list[Any]:
        calling, call_attrs = call_op(graph)
        return context.execute(calling, arguments, call_attrs, base.name)

    with context.underneath():
        if op.name in _CONTROL_FLOW:
            return _CONTROL_FLOW[op.name](call, inputs, **attrs)
        cache, key = cache_of(graphs[0]), (base, tuple(asked.values()), tuple(homes))
        if cache.get("spanning", (None,))[0] != key:
            if planner is None:
                cache["spanning"] = key, _Plan(graphs[0], base, asked, homes, in_lanes)
            else:
                cache["spanning"] = key, planner(context, graphs[0], base, homes)
        return cache["spanning"][1].run(context, inputs)


def find_device(context: Context, base: Device, name: str) -> Device:
    try:
        device = context.find(device_names.merge(base.name, name), soft=False)
    except errors.InvalidArgumentError:
        device = context.find(name)
    if device.is_custom:
        raise errors.InvalidArgumentError.of(
            f"an operation inside a function cannot be placed on the custom device {device.name}; "
            "place the call there"
        )
    return device


class _Part:
    """Operations that run together on one device. The parts of one lane run in turn."""

    def __init__(self, device: Device, lane: str) -> None:
        self.device, self.lane = device, lane
        self.operations: list[Operation] = []

    def finish(self, source: Graph, used_outside: set[int]) -> None:
        graph, own = Graph(source.name), dict[int, SymbolicTensor]()
        self.inputs: list[int] = []
        for operation in self.operations:
            for tensor in operation.inputs:
                if id(tensor) in own:
                    continue
                if (known := static.value(tensor)) is not None:
                    own[id(tensor)] = graph.constant(known, tensor.dtype)
                else:
                    own[id(tensor)] = graph.placeholder(
                        tensor.dtype, tensor.dims, None, tensor.contents
                    )
                    graph.inputs.append(own[id(tensor)])
                    self.inputs.append(id(tensor))
            inputs = [own[id(each)] for each in operation.inputs]
            copy = graph.add(operation.definition, inputs, operation.attrs, operation.name)
            copy.line = operation.line
            own.update(zip(map(id, operation.outputs), copy.outputs))
        made = [id(tensor) for each in self.operations for tensor in each.outputs]
        self.outputs = [each for each in made if each in used_outside]
        graph.outputs = [own[each] for each in self.outputs]
        cache_of(graph)["jit_compile"] = cache_of(source).get("jit_compile", False)
        self.op, self.attrs = call_op(graph)


class _Whole(_Part):
    """One operation with bodies, which may span devices in its turn."""

    def finish(self, source: Graph, used_outside: set[int]) -> None:
        (operation,) = self.operations
        self.op, self.attrs = operation.definition, operation.attrs
        self.inputs, self.outputs = [*map(id, operation.inputs)], [*map(id, operation.outputs)]


class _Plan:
    """A graph's parts, in program order.

    Collectives on different devices wait for each other. So if there are any, the operations that
    ask for each device make up a lane with its own thread, and the rest another.
    """

    def __init__(
        self,
        graph: Graph,
        base: Device,
        asked: dict[str, Device],
        homes: Sequence[Device | None],
        in_lanes: bool,
    ) -> None:
        self.parameters, self.outputs = [*map(id, graph.parameters)], [*map(id, graph.outputs)]
        self.parts: list[_Part] = []
        home_of = {key: home for key, home in zip(self.parameters, homes) if home is not None}
        made_on: dict[int, Device] = {}
        for operation in filter(_must_run, graph.live_operations()):
            device = asked.get(operation.device, base)
            if operation.type == "Identity" and not operation.device:  # As each result has one.
                device = made_on.get(id(operation.inputs[0]), base)
            lane = device.name if in_lanes and operation.device else ""
            held = [each for each in operation.inputs if id(each) in home_of]
            if held and not operation.has_bodies and not device.reaches(home_of[id(held[0])]):
                device = home_of[id(held[0])]
            for output in operation.outputs:
                if output.dtype is dtypes.resource:
                    same = (home_of[id(x)] for x in held if x.contents is output.contents)
                    home_of[id(output)] = next(same, device)
            if not operation.has_bodies:
                made_on.update(dict.fromkeys(map(id, operation.outputs), device))
            self._part_for(operation, device, lane).operations.append(operation)
        maker = {id(y): part for part in self.parts for x in part.operations for y in x.outputs}
        crossing = list(graph.outputs)
        for part in self.parts:
            inputs = (tensor for operation in part.operations for tensor in operation.inputs)
            crossing += [each for each in inputs if maker.get(id(each)) is not part]
        used_outside = set(map(id, crossing))
        for part in self.parts:
            part.finish(graph, used_outside)
        known = {id(each): static.value(each) for each in crossing}
        self.constants = {key: wrap(array) for key, array in known.items() if array is not None}

    def _part_for(self, operation: Operation, device: Device, lane: str) -> _Part:
        last = self.parts[-1] if self.parts else None
        if operation.has_bodies:
            self.parts.append(_Whole(device, lane))
        elif type(last) is not _Part or (last.device, last.lane) != (device, lane):
            self.parts.append(_Part(device, lane))
        return self.parts[-1]

    def run(self, context: Context, arguments: Sequence[Tensor]) -> list[Tensor]:
        values: dict[int, Any] = dict(zip(self.parameters, arguments)) | self.constants
        arrived = threading.Condition()

        def run_lane(lane: str) -> None:
            with context.underneath():
                for part in self.parts:
                    if part.lane == lane:
                        run_part(part)

        def run_part(part: _Part) -> None:
            with arrived:
                cancellation.wait(arrived, lambda: all(x in values for x in part.inputs), "a part")
            inputs = [values[each] for each in part.inputs]
            outputs = context.execute(part.op, inputs, part.attrs, part.device.name)
            with arrived:
                values.update(x for x in zip(part.outputs, outputs) if x[0] not in self.constants)
                arrived.notify_all()

        lanes = {part.lane for part in self.parts}
        if lanes <= {""}:
            run_lane("")
        else:
            with contextlib.ExitStack() as stack:
                threads = [stack.enter_context(contextlib.closing(Executor(True))) for _ in lanes]
                run_together(threads, [functools.partial(run_lane, each) for each in lanes])
        outputs = [values[each] for each in self.outputs]
        return [y.alias() if x in self.constants else y for x, y in zip(self.outputs, outputs)]


def _must_run(operation: Operation) -> bool:
    return operation.stateful or any(static.value(each) is None for each in operation.outputs)
