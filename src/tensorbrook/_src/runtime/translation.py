"""A segment as a program of the IR, for one call's arguments, or else where it has to be cut."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorbrook._src.compiler.lowering import Invalid, lower_constant, lower_operation
from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.graph import Graph, Operation, SymbolicTensor
from tensorbrook._src.core.ir.nodes import DTYPES
from tensorbrook._src.core.storage import VariableStorage, Variant

if TYPE_CHECKING:
    from tensorbrook._src.runtime.segment import Segment

_LARGEST_STATIC_INPUT = 64
# Stands for an argument that native code cannot take.
_FOREIGN = object()


class Cut(Exception):
    """The segment cannot be compiled whole. Its operation at `position` is the first obstacle.

    With a `reason`, that one has to be interpreted. Without, it only has to start a new segment.
    """

    def __init__(self, position: int, reason: str | None) -> None:
        self.position, self.reason = position, reason


class _Again(Exception):
    """The segment has learnt to treat an input differently."""


class Translation(NamedTuple):
    program: ir.Program
    # Which of the arguments, and of the lengths of roomy lists after them, are its parameters.
    passed: list[bool]
    variables: list[Any]
    # From the program's results to the segment's outputs, if they are not the same.
    assemble: Callable[[Sequence[Any]], tuple[Any, ...]] | None


def with_bodies(operations: Sequence[Operation]) -> list[Operation]:
    values = [value for each in operations if each.has_bodies for value in each.attrs.values()]
    bodies = [x for value in values for x in (value if isinstance(value, list) else [value])]
    inner = (with_bodies(x.operations) for x in bodies if isinstance(x, Graph))
    return [*operations, *itertools.chain.from_iterable(inner)]


def has_loop(operations: Sequence[Operation]) -> bool:
    return any(each.type == "While" for each in with_bodies(operations))


def translate(segment: Segment, arguments: Sequence[Any], capacity: int) -> Translation:
    while True:
        with ir.Builder(capacity).activate() as builder:
            try:
                return _Translator(segment, arguments, builder).translate()
            except _Again:
                continue


class _Translator:
    """Lists pass in and out only for loops. Anything else would copy one for a single item."""

    def __init__(self, segment: Segment, arguments: Sequence[Any], builder: ir.Builder) -> None:
        self.segment, self.arguments, self.builder = segment, arguments, builder
        self.parameters: dict[int, ir.Value] = {}
        self.lengths: dict[int, ir.Value] = {}
        self.values = {id(x): self.lower_input(at) for at, x in enumerate(segment.inputs)}

    def parameter(self, index: int, array: Any) -> ir.Value:
        dtype = dtypes.OF_STORAGE[array.dtype] if type(array) is np.ndarray else None
        dtype = dtype or self.segment.inputs[index].dtype
        self.parameters[index] = self.builder.add_parameter(array.shape, dtype, self.builder.root)
        return self.parameters[index]

    def lower_input(self, index: int) -> Any:
        argument = self.arguments[index]
        if index in self.segment.static_inputs:
            return ir.constant(np.array(argument))
        if self.segment.inputs[index].dtype in DTYPES:
            return self.parameter(index, argument)
        if index in self.segment.list_inputs and (flat := self.segment.flat(argument)) is not None:
            rows = None if flat.array is None else self.parameter(index, flat.array)
            if flat.length is not None:
                self.lengths[index] = self.builder.add_parameter(
                    (), dtypes.int32, self.builder.root
                )
            return flat.lower(rows, self.lengths.get(index))
        return argument if isinstance(argument, VariableStorage) else _FOREIGN

    def lowered(self, tensor: SymbolicTensor) -> Any:
        if id(tensor) not in self.values:
            self.values[id(tensor)] = lower_constant(self.segment.bound[id(tensor)])
        return self.values[id(tensor)]

    def translate(self) -> Translation:
        for position, operation in enumerate(self.segment.operations):
            self.lower_operation(position, operation)
        parts = [self.results_for(output) for output in self.segment.outputs]

        def assemble(results: Sequence[Any]) -> tuple[Any, ...]:
            rest = iter(results)
            return tuple(
                next(rest) if make is None else make(*itertools.islice(rest, count))
                for count, make in makers
            )

        makers, builder = [(len(values), make) for values, make in parts], self.builder
        states = [(x, builder.written.get(key, x)) for key, x in builder.initial.items()]
        results = [value for values, _ in parts for value in values]
        parameters = [*self.parameters.values(), *self.lengths.values()]
        passed = [index in self.parameters for index in range(len(self.arguments))]
        return Translation(
            ir.Program(parameters, results, states, builder.status),
            passed + [True] * len(self.lengths),
            list(builder.initial),
            assemble if any(make for _, make in makers) else None,
        )

    def lower_operation(self, position: int, operation: Operation) -> None:
        args = list(map(self.lowered, operation.inputs))
        try:
            if (refusal := self.segment.refusal(operation)) is not None:
                raise ir.Unsupported(refusal)
            if any(each is _FOREIGN for each in args[: None if operation.outputs else 2]):
                self.take_lists(operation)
                raise ir.Unsupported("it takes a run-time value that is not a numeric tensor")
            self.values.update(zip(map(id, operation.outputs), lower_operation(operation, args)))
        except Invalid:
            raise
        except ir.NotStatic as obstacle:
            self.make_static(obstacle.value)
            direct = position and any(each is obstacle.value for each in args)
            raise Cut(position, None if direct else str(obstacle)) from None
        except ir.Unsupported as obstacle:
            raise Cut(position, str(obstacle)) from None

    def results_for(self, output: SymbolicTensor) -> tuple[list[ir.Value], Any]:
        value, operations = self.lowered(output), self.segment.operations
        if isinstance(value, ir.Value):
            return [value], None
        if self.segment.passes_lists and hasattr(value, "as_results"):
            results = value.as_results()
            if results is not None:
                return results
        if output.op not in operations:
            raise Cut(0, None)
        raise Cut(operations.index(output.op), "its result is not a numeric tensor")

    def take_lists(self, operation: Operation) -> None:
        segment, read = self.segment, set(map(id, operation.inputs))
        if not (segment.passes_lists and has_loop([operation])):
            return
        lists = {
            index
            for index, (tensor, argument) in enumerate(zip(segment.inputs, self.arguments))
            if id(tensor) in read and isinstance(argument, Variant) and segment.flat(argument)
        }
        if lists - segment.list_inputs:
            segment.specialize(list_inputs=lists)
            raise _Again

    def make_static(self, needed: ir.Value) -> None:
        sources = [each for each in ir.reachable([needed]) if each.primitive == "parameter"]
        indices = {at for at, each in self.parameters.items() if any(each is x for x in sources)}
        small = all(x.size <= _LARGEST_STATIC_INPUT and x.dtype in dtypes.INDICES for x in sources)
        if sources and small and len(indices - self.segment.list_inputs) == len(sources):
            self.segment.specialize(static_inputs=indices)
            raise _Again
