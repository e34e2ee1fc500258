"""A run of operations that is interpreted while cold, and compiled for each shape that is hot."""

from __future__ import annotations

import importlib
import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tensorbrook._src.compiler import rewriting
from tensorbrook._src.compiler.lowering import Invalid
from tensorbrook._src.core import dtypes, ir, locks, mode, settings
from tensorbrook._src.core.graph import Operation, SymbolicTensor
from tensorbrook._src.core.storage import Flat, VariableStorage
from tensorbrook._src.runtime import varying
from tensorbrook._src.runtime.interpreter import WORK_PER_OP, Interpreter, Meter, enclosing_meter
from tensorbrook._src.runtime.translation import Translation, has_loop, translate, with_bodies

# A shape is compiled once interpreting it has cost about a third of what compiling will.
_HOT_WORK, _HOT_WORK_PER_OP = 5_000_000, 300_000
# What compiling a convolution or a pool adds. It counts only among many shapes.
_WORK_PER_WINDOWED_OP, _MANY_SHAPES = 30_000_000, 32
# Each variant may pack its own copy of the constants, so large ones leave room for fewer.
_MOST_VARIANTS, _FEWEST_VARIANTS, _BYTES_FOR_CONSTANTS = 128, 32, 1 << 28
# With op determinism, so many shapes are compiled at first sight, and the rest never are.
_DETERMINISTIC_SHAPES = 16
_VARYING_SHAPES, _MOST_COUNTED_SHAPES = 3, 1024
_FIRST_CAPACITY, _CAPACITY_GROWTH = 64, 8
_compiling = locks.delaying_forks()
_clock = itertools.count()


def _steps_in(results: Sequence[ir.Value], region: ir.Region | None = None) -> float:
    """How many primitives run, counting each turn of a loop. One of unknown length is endless."""
    values = ir.reachable(results, region)
    steps: float = len(values)
    for whole in values:
        if whole.primitive in ("loop", "branch") and region in (None, whole.region):
            turns = 1 if whole.primitive == "branch" else whole.attrs[0].trips or math.inf
            steps += turns * max(_steps_in(body.results, body) for body in whole.attrs)
    return steps


class Variant:
    """What is known of one set of shapes."""

    __slots__ = ("capacity", "last_used", "run", "work")

    def __init__(self) -> None:
        self.work, self.last_used, self.capacity = 0, 0, _FIRST_CAPACITY
        self.run: Callable[..., Any] | None = None


class Segment:
    """With a `reason`, it is always interpreted. A subclass may compile for another back end."""

    # The name of the device that it is compiled for, if that is not the host.
    place = ""
    # Whether it is a piece of one that was about to be compiled.
    was_hot = False
    # Whether its code serves lists of several lengths.
    roomy = False

    def __init__(
        self,
        operations: Sequence[Operation],
        inputs: Sequence[SymbolicTensor],
        outputs: Sequence[SymbolicTensor],
        bound: Mapping[int, Any],
        reason: str | None = None,
    ) -> None:
        self.operations, self.inputs, self.outputs = operations, inputs, outputs
        self.bound, self.reason = bound, reason
        # For an interpreted piece: by id, the operations to blame, each with its reason.
        self.reasons: dict[int, str] = {}
        # Inputs, such as shapes and axes, that code is specialized to the values of.
        self.static_inputs: frozenset[int] = frozenset()
        self.list_inputs: frozenset[int] = frozenset()
        self._promotions = 0
        self._cold: dict[Any, Variant] = {}
        self._compiled: dict[Any, Variant] = {}

    @locks.cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(self.operations, self.inputs, self.outputs, self.bound)

    @locks.cached_property
    def _with_loops_apart(self) -> Interpreter:
        return Interpreter(varying.with_loops_apart(self), self.inputs, self.outputs, self.bound)

    def _interpret(self, arguments: Sequence[Any], meter: Meter) -> list[Any]:
        return self._interpreter.run(arguments, meter)

    def piece(self, *arguments: Any) -> Segment:
        """Another segment for the same back end."""
        piece = Segment(*arguments)
        piece.was_hot = bool(self.was_hot or self._cold)
        return piece

    def refusal(self, operation: Operation) -> str | None:
        """Why the back end leaves an operation to the interpreter, whatever its lowering."""
        return None

    @locks.cached_property
    def _hot_work(self) -> int:
        return _HOT_WORK + _HOT_WORK_PER_OP * len(with_bodies(self.operations))

    @locks.cached_property
    def most_variants(self) -> int:
        used = {id(x) for each in self.operations for x in each.inputs}
        size = sum(getattr(self.bound.get(key), "nbytes", 0) for key in used)
        return min(_MOST_VARIANTS, max(_BYTES_FOR_CONSTANTS // (size + 1), _FEWEST_VARIANTS))

    @locks.cached_property
    def _windowed_work(self) -> int:
        windowed = (each.definition.prefers_native for each in with_bodies(self.operations))
        return _WORK_PER_WINDOWED_OP * sum(windowed)

    @locks.cached_property
    def passes_lists(self) -> bool:
        """Whether lists may enter and leave its code, which is so for a loop on the host."""
        return not self.place and has_loop(self.operations)

    def flat(self, argument: Any) -> Flat | None:
        return argument.flattened(self.roomy)

    def _key(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        key: list[Any] = [
            weakref.ref(each) if isinstance(each, VariableStorage) else each.shape
            for each in arguments
        ]
        for index in self.static_inputs:
            key[index] = key[index], arguments[index].tobytes()
        for index in self.list_inputs:
            flat = self.flat(arguments[index])
            key[index] = flat and flat.key
        return tuple(key)

    def compiled(self, arguments: Sequence[Any]) -> Callable[..., Any] | None:
        variant = self._compiled.get(self._key(arguments))
        return None if variant is None else variant.run

    def __call__(self, arguments: Sequence[Any], at_once: bool) -> Sequence[Any]:
        """Raises Cut, before anything has run, if it turns out that it must."""
        if self.reason is not None:
            return self._interpret(arguments, Meter())
        key = self._key(arguments)
        variant = self._compiled.get(key)
        if variant is None and settings.op_determinism and not self.place:
            variant = Variant()
            has_room = self._promotions < (self.most_variants if at_once else _DETERMINISTIC_SHAPES)
            if not (has_room and self._promote(variant, arguments)):
                return self._interpret(arguments, Meter())
        elif variant is None:
            if len(self._cold) >= _MOST_COUNTED_SHAPES:
                self._cold.clear()
            if not (at_once or self._cold or self._compiled or self.roomy):
                at_once = self._loops_for_long(arguments)
            if len(self._cold) == _VARYING_SHAPES and self.passes_lists and not self.roomy:
                self._interpreter = self._with_loops_apart
            variant = self._cold.setdefault(key, Variant())
            if not (self._is_hot(variant, at_once) and self._promote(variant, arguments)):
                results = self._interpret(arguments, meter := Meter())
                variant.work += meter.work
                return results
        variant.last_used = next(_clock)
        return variant.run(*arguments)  # type: ignore[misc]

    def _loops_for_long(self, arguments: Sequence[Any]) -> bool:
        """Whether even a first call is worth compiling, since nothing can promote it halfway."""
        if not has_loop(self.operations):
            return False
        try:
            program = mode.kernel_context().run(self.lower, arguments)[0]
        except Invalid:
            return False
        return _steps_in(rewriting.roots(program)) * WORK_PER_OP >= self._hot_work

    def _is_hot(self, variant: Variant, at_once: bool) -> bool:
        if at_once and len(self._compiled) < self.most_variants:
            return variant.work >= 0
        if self.was_hot and not self._compiled:
            return variant.work >= self._hot_work // 16
        # The graph that calls this one may be about to compile it as a part of itself.
        patience = 1 if self.was_hot or self.roomy or enclosing_meter() is None else 4
        # Shapes that depend on the data keep coming, and few of them would repay their compilation.
        # So later ones must first cost as much as it does, and ever more if they evict another.
        has_room = len(self._compiled) < self.most_variants
        rivals = min(self._promotions, 2) if has_room else self._promotions
        is_crowded = len(self._cold) + len(self._compiled) > _MANY_SHAPES
        extra = self._windowed_work if is_crowded else 0
        return variant.work >= (self._hot_work + extra) * (patience + rivals)

    def _promote(self, variant: Variant, arguments: Sequence[Any]) -> bool:
        with _compiling:
            try:
                variant.run = variant.run or self.compile(arguments, variant).run
            except Invalid:
                variant.work = -self._hot_work
                return False
            if len(self._compiled) >= self.most_variants:
                del self._compiled[
                    min(self._compiled, key=lambda key: self._compiled[key].last_used)
                ]
            self._cold = {key: each for key, each in self._cold.items() if each is not variant}
            self._compiled[self._key(arguments)] = variant
            self._promotions += 1
        return True

    def compile(self, arguments: Sequence[Any], variant: Variant, timed: bool = False) -> Any:
        """An Executable."""
        if self.roomy:  # A loop over lists mostly has as many turns as they have items.
            flats = (self.flat(each) for each in arguments if each.dtype is dtypes.variant)
            variant.capacity = max([variant.capacity, *(each.room for each in flats if each)])
        capacity = variant.capacity

        def on_failure(failure: int, arguments: Sequence[Any]) -> Any:
            if not failure & ir.Failure.CAPACITY:
                return tuple(self._interpret(arguments, Meter()))
            with _compiling:
                if variant.capacity == capacity:
                    variant.capacity *= _CAPACITY_GROWTH
                    variant.run = self.compile(arguments, variant).run
            return variant.run(*arguments)  # type: ignore[misc]

        program, passed, variables, assemble = mode.kernel_context().run(
            self.lower, arguments, capacity
        )
        positions = {id(each): position for position, each in enumerate(arguments)}
        variables = [positions.get(id(each), each) for each in variables]
        lists = sorted(self.list_inputs)
        plain = not lists and assemble is None
        recover = on_failure if plain else lambda failure, arguments: failure
        executable = mode.kernel_context().run(
            self._executable, program, passed, variables, recover, timed
        )
        run_on_arrays = executable.run

        def run_on_lists(*arguments: Any) -> Any:
            arrays = list(arguments)
            for index in lists:
                if (flat := self.flat(arguments[index])) is not None:
                    arrays[index] = flat.array
                    arrays += [] if flat.length is None else [flat.length]
            results = run_on_arrays(*arrays)
            if not isinstance(results, tuple):
                return on_failure(results, arguments)
            return results if assemble is None else assemble(results)

        executable.run = run_on_arrays if plain else run_on_lists
        return executable

    def _executable(self, *arguments: Any) -> Any:
        # Importing the back end takes longer than many a small program does.
        return importlib.import_module("tensorbrook._src.compiler.executable").Executable(
            *arguments
        )

    def lower(self, arguments: Sequence[Any], capacity: int = _FIRST_CAPACITY) -> Translation:
        return translate(self, arguments, capacity)

    def specialize(
        self, static_inputs: Iterable[int] = (), list_inputs: Iterable[int] = ()
    ) -> None:
        """From now on, code depends on more than the shapes of these inputs."""
        self.static_inputs = self.static_inputs.union(static_inputs)
        self.list_inputs = self.list_inputs.union(list_inputs)
        self._compiled = {}
