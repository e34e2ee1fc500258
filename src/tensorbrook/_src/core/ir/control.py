"""Variables, run-time checks, loops and branches. All of them become plain data flow.

A program changes no variable unless all of its checks pass. So a check needs no message: when one
fails, the interpreter repeats the call and raises the error that eager execution would.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.ir.combining import reduce
from tensorbrook._src.core.ir.elementwise import COMPARISONS, cast, equal, scalar, where
from tensorbrook._src.core.ir.nodes import (
    Builder,
    Region,
    Unsupported,
    Value,
    active_builder,
    constant,
    reachable,
)
from tensorbrook._src.core.storage import VariableStorage


class Failure(enum.IntFlag):
    INVALID = 1
    # A buffer for a loop of unknown length was too short: compile again with a greater capacity.
    CAPACITY = 2
    # An index is out of range. Unlike the others, this is sure to be an error in the interpreter.
    INDEX = 4


class Program(NamedTuple):
    parameters: list[Value]
    results: list[Value]
    # For each variable: the parameter that is its value before the call, and its value after.
    variables: list[tuple[Value, Value]]
    # int32 `Failure` bits, if the program checks anything.
    status: Value | None


def read(variable: VariableStorage) -> Value:
    builder = active_builder()
    if variable in builder.written:
        return builder.written[variable]
    if variable not in builder.initial:
        if not shapes.is_known(variable.dims) or not variable.has_value():
            raise Unsupported(f"variable {variable.name} has no fixed shape or no value")
        shape: Any = variable.dims
        builder.initial[variable] = builder.add_parameter(
            shape, variable.element_dtype, builder.root
        )
    return builder.initial[variable]


def write(variable: VariableStorage, value: Value) -> None:
    old = read(variable)
    if old.shape != value.shape or old.dtype is not value.dtype:
        raise ValueError(f"cannot assign {value} to {old}")
    active_builder().written[variable] = value


def _always_holds(condition: Value) -> bool:
    """A needless check costs a CPU little, but it makes the host wait for a GPU."""
    if condition.primitive == "broadcast":
        condition = condition.args[0]
    known = [each.known for each in condition.args]
    if condition.primitive in COMPARISONS and all(each is not None for each in known):
        return bool(getattr(np, condition.primitive)(*known).all())
    return condition.known is not None and bool(condition.known.all())


def check(condition: Value, failure: Failure = Failure.INVALID) -> None:
    """Abandon the native call unless every element of `condition` is true."""
    if _always_holds(condition):
        return
    holds = reduce("and", condition, range(condition.ndim))
    _join_status(active_builder(), where(holds, 0, constant(int(failure), dtypes.int32)))


def check_range(indices: Value, stop: int, failure: Failure = Failure.INDEX) -> None:
    """Check that every index is in [0, stop)."""
    known = indices.known
    if known is None or (known.size and (known.min() < 0 or known.max() >= stop)):
        wide = cast(indices, dtypes.int64)
        check((wide >= 0) & (wide < stop), failure)


def possible_failures(status: Value | None) -> Failure:
    """The bits that a program's status can have."""
    bits, pending, seen = 0, [] if status is None else [status], set()
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if value.primitive == "constant":
            bits |= value.attrs.item()
        elif value.primitive == "result":
            pending += [region.results[value.attrs] for region in value.args[0].attrs]
        else:
            pending += value.args[value.primitive == "where" :]
    return Failure(bits)


@contextmanager
def _inside(builder: Builder, region: Region) -> Iterator[None]:
    saved = builder.region, builder.written, builder.status
    builder.region, builder.written, builder.status = region, dict(builder.written), None
    try:
        yield
    finally:
        builder.region, builder.written, builder.status = saved


def control_node(
    primitive: str, operands: Sequence[Value], regions: Sequence[Region]
) -> list[Value]:
    """A "loop" or "branch" and its results. Its args are `operands`, then all that is borrowed."""
    builder = active_builder()
    borrowed = {
        value: None
        for region in regions
        for value in reachable(region.results, region)
        if value.region is not region
    }
    whole = Value(
        primitive, (*operands, *borrowed), tuple(regions), (), dtypes.bool_, builder.region
    )
    return [
        Value("result", (whole,), index, like.shape, like.dtype, builder.region)
        for index, like in enumerate(regions[0].results)
    ]


def _join_status(builder: Builder, bits: Value) -> None:
    builder.status = bits if builder.status is None else builder.status | bits


def _require_alike(first: Sequence[Value], second: Sequence[Value], problem: str) -> None:
    if [(each.shape, each.dtype) for each in first] != [
        (each.shape, each.dtype) for each in second
    ]:
        raise Unsupported(problem)


def loop(
    proceed: Value,
    initial: Sequence[Value],
    body: Callable[[list[Value]], tuple[Value, Sequence[Value]]],
    trips: int | None = None,
) -> list[Value]:
    """While `proceed`: `proceed, values = body(values)`. `body` may be traced more than once."""
    builder, count = active_builder(), len(initial)
    variables: list[VariableStorage] = []
    while True:
        starts = [scalar(proceed), *initial, *map(read, variables)]
        region = Region(builder.region)
        region.trips = trips
        region.parameters = [builder.add_parameter(x.shape, x.dtype, region) for x in starts]
        with _inside(builder, region):
            builder.written.update(zip(variables, region.parameters[count + 1 :]))
            before = dict(builder.written)
            again, values = body(region.parameters[1 : count + 1])
            changed = [
                key for key, value in builder.written.items() if value is not before.get(key)
            ]
            if set(changed) <= set(variables):
                region.results = [scalar(again), *values, *map(read, variables)]
                if (status := builder.status) is not None:
                    region.results[0] &= equal(status, 0)
                break
        # Only now is it known which variables the loop has to carry.
        variables += [variable for variable in changed if variable not in variables]
    _require_alike(starts, region.results, "a loop variable changes its shape")
    if status is not None:
        starts.append(constant(0, dtypes.int32))
        region.parameters.append(builder.add_parameter((), dtypes.int32, region))
        # A back end may take all the turns of a loop of known length, even after a failure.
        region.results.append(region.parameters[-1] | status)
    finals = control_node("loop", starts, [region])
    if status is not None:
        _join_status(builder, finals.pop())
    builder.written.update(zip(variables, finals[count + 1 :]))
    return finals[1 : count + 1]


def repeat(
    turns: int, initial: Sequence[Value], step: Callable[..., Sequence[Value]]
) -> list[Value]:
    """For each `turn` in `range(turns)`: `values = step(turn, *values)`."""

    def body(state: list[Value]) -> tuple[Value, list[Value]]:
        return state[0] + 1 < turns, [state[0] + 1, *step(*state)]

    return loop(constant(turns > 0), [constant(0, dtypes.int32), *initial], body, turns)[1:]


def branch(index: Value, arms: Sequence[Callable[[], Sequence[Value]]]) -> list[Value]:
    """The results of `arms[index]`, or of the last arm if `index` is out of range."""
    builder, regions = active_builder(), []
    endings: list[tuple[dict[Any, Value], Value | None]] = []
    for arm in arms:
        regions.append(Region(builder.region, conditional=True))
        with _inside(builder, regions[-1]):
            regions[-1].results = list(arm())
            endings.append((builder.written, builder.status))
        _require_alike(regions[0].results, regions[-1].results, "the branches' shapes differ")
    count = len(regions[0].results)
    changes = (item for written, _ in endings for item in written.items())
    variables = list({key: None for key, value in changes if value is not builder.written.get(key)})
    checked = any(status is not None for _, status in endings)
    for region, (written, status) in zip(regions, endings):
        region.results += [written[key] if key in written else read(key) for key in variables]
        if checked:
            region.results.append(constant(0, dtypes.int32) if status is None else status)
    finals = control_node("branch", [cast(scalar(index), dtypes.int32)], regions)
    if checked:
        _join_status(builder, finals.pop())
    builder.written.update(zip(variables, finals[count:]))
    return finals[:count]
