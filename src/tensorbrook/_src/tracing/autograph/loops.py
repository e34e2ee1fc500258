"""`while` and `for` statements that become loops of the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tensorbrook._src.core import dtypes, errors, mode, nest, static
from tensorbrook._src.core.conversion import convert_to_tensor, is_tensor
from tensorbrook._src.core.graph import Graph, SymbolicTensor
from tensorbrook._src.core.specs import TensorSpec, TypeSpec, type_spec_from_value
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import asserts, comparisons, shaping
from tensorbrook._src.tracing.autograph.jumps import RESULT
from tensorbrook._src.tracing.autograph.state import UNDEFINED, Slot, State
from tensorbrook._src.tracing.autograph.values import (
    Lazy,
    as_condition,
    as_staged,
    check_alike,
    filler_like,
    is_staged,
    zeros_of,
)
from tensorbrook._src.tracing.control_flow.loops import while_loop
from tensorbrook._src.tracing.tensor_lists.tensor_array import TensorArray


class Options(NamedTuple):
    parallel_iterations: int = 10
    swap_memory: bool = False
    maximum_iterations: Any = None
    shape_invariants: Any = ()


class Rows:
    """What a loop takes from tensors: `count` items, each found by its index."""

    def __init__(self, count: Any, at: Callable[[Tensor], Any], unrolled: Lazy) -> None:
        self.count, self.at, self._unrolled = count, at, unrolled
        self._iterator: Iterator[Any] | None = None

    @classmethod
    def of(cls, items: Any) -> Rows:
        if isinstance(items, Rows):
            return items
        if hasattr(items, "nrows"):
            return cls(items.nrows(dtypes.int32), items.__getitem__, lambda: items)
        tensor = convert_to_tensor(items)
        if tensor.dims == ():
            raise TypeError(f"the scalar {tensor!r} cannot be iterated over")
        count = shaping.shape(tensor)[0] if tensor.shape[0] is None else tensor.shape[0]
        # The gradient of a slice would be as large as the whole tensor, in every iteration.
        return cls(count, TensorArray(tensor.dtype, count).unstack(tensor).read, lambda: tensor)

    # Outside a `for` statement, as in a comprehension, Python takes the items one by one.
    def __iter__(self) -> Rows:
        return self

    def __next__(self) -> Any:
        self._iterator = self._iterator or iter(self._unrolled())
        return next(self._iterator)


def is_dataset(value: Any) -> bool:
    """Whether it runs loops over itself, as datasets and their iterators do."""
    return hasattr(type(value), "__tf_for_loop__")


def is_staged_iterable(value: Any) -> bool:
    if is_staged(value) or isinstance(value, Rows):
        return True
    is_ragged = hasattr(type(value), "nrows") and is_tensor(value)
    return (is_ragged or is_dataset(value)) and not mode.executing_eagerly()


class Loop:
    """Carries the tensors in a statement's state from one iteration to the next."""

    def __init__(self, state: State, options: Callable[[], Options] | None) -> None:
        self._state, self._options = state, options() if options else Options()
        self._before = state.get()
        self._unset: list[Slot] = []
        # For each carried slot: its index and the leaves of its first value.
        self._carried: dict[int, list[Any]] = {}
        self._initial: list[Any] = []
        self._invariants: list[Any] = []

    def run_while(self, first: Any, goes_on: Lazy, body: Lazy) -> None:
        """Go on with a loop whose condition, evaluated already, has turned out to be `first`."""
        first, repeatable = as_condition(first), self._has_no_effect(goes_on)

        # The compiler can count iterations if it sees the condition itself, not a carried result.
        def test(condition: Tensor) -> Tensor:
            return as_condition(goes_on()) if repeatable else condition

        def step(condition: Tensor) -> Tensor:
            body()
            return condition if repeatable else as_condition(goes_on())

        self._run(first, test, step, None, lambda: first)

    def _has_no_effect(self, evaluate: Lazy) -> bool:
        with Graph("rehearsal").as_default() as graph:
            evaluate()
        assigns = any(new is not old for new, old in zip(self._state.get(), self._before))
        self._state.set(self._before)
        effects = [op for op in graph.operations if op.stateful and op.type != "ReadVariableOp"]
        return not assigns and not effects

    def run_for(self, items: Any, body: Callable[[Any], None], stop: Lazy | None) -> None:
        if is_dataset(items):
            self._run_over_dataset(items, body, stop)
            return
        start, limit, delta, at = _counting(items)
        ascending = static.value(convert_to_tensor(delta))

        def test(index: Tensor) -> Tensor:
            if ascending is None:
                return ((delta > 0) & (index < limit)) | ((delta < 0) & (index > limit))
            return index < limit if ascending > 0 else index > limit

        def step(index: Tensor) -> Tensor:
            body(at(index))
            return index + delta

        start = convert_to_tensor(start)
        self._run(start, test, step, stop, lambda: test(start))

    def _run(
        self,
        start: Tensor,
        test: Callable[[Tensor], Tensor],
        step: Callable[[Tensor], Tensor],
        stop: Lazy | None,
        runs_once: Lazy,
    ) -> None:
        """Loop while `test` holds for a cursor that `step` advances."""
        self._prepare(lambda: step(filler_like(start)))
        self._require(runs_once)

        def condition(cursor: Tensor, *values: Any) -> Tensor:
            self._load(values)
            return test(cursor) if stop is None else test(cursor) & _goes_on(stop)

        def body(cursor: Tensor, *values: Any) -> tuple[Any, ...]:
            self._load(values)
            return step(cursor), *self._collect(values)

        options = self._options
        _, *final = while_loop(
            condition,
            body,
            (start, *self._initial),
            shape_invariants=(start.shape, *self._invariants),
            parallel_iterations=options.parallel_iterations,
            swap_memory=options.swap_memory,
            maximum_iterations=options.maximum_iterations,
        )
        self._load(final)

    def _run_over_dataset(self, items: Any, body: Callable[[Any], None], stop: Lazy | None) -> None:
        self._prepare(lambda: body(nest.map_structure(zeros_of, items.element_spec)))
        limit = self._options.maximum_iterations

        def step(element: Any, values: Sequence[Any]) -> tuple[Any, ...]:
            self._load(values[1:])
            body(element)
            return values[0] + 1, *self._collect(values[1:], keeps_shapes=False)

        def extra_test(values: Sequence[Any]) -> Tensor:
            self._load(values[1:])
            goes_on = convert_to_tensor(True) if stop is None else _goes_on(stop)
            return goes_on if limit is None else goes_on & (values[0] < limit)

        count = convert_to_tensor(0, getattr(limit, "dtype", dtypes.int32))
        may_stop = stop is not None or limit is not None
        count, *final = items.__tf_for_loop__(
            step, (count, *self._initial), extra_test if may_stop else None
        )
        self._require(lambda: count > 0)
        self._load(final)

    def _prepare(self, rehearse: Lazy) -> None:
        """Decide what to carry."""
        missing = []
        for index, (slot, value) in enumerate(zip(self._state.slots, self._before)):
            if slot.use is not None and value is not UNDEFINED and value is not None:
                self._carry(index)
            elif slot.use in ("after", "iteration"):
                missing.append(index)
        if missing:
            self._fill(missing, rehearse)

    def _carry(self, index: int) -> None:
        declared = {id(value): shape for value, shape in self._options.shape_invariants}
        leaves = self._carried[index] = []
        for leaf in nest.flatten(self._before[index]):
            leaves.append(staged := as_staged(leaf))
            if staged is not None:
                spec = declared.get(id(leaf), type_spec_from_value(staged))
                is_spec = isinstance(spec, TypeSpec) or not isinstance(staged, Tensor)
                self._initial.append(staged)
                self._invariants.append(spec if is_spec else TensorSpec(spec, staged.dtype))

    def _fill(self, missing: list[int], rehearse: Lazy) -> None:
        """Give zeros to the slots that only the body sets.

        To learn their types, the body is traced into a graph that is thrown away.
        """
        slots = self._state.slots
        try:
            with Graph("rehearsal").as_default():
                self._load([*map(_unknown, self._initial, self._invariants)])
                rehearse()
        except NameError as error:
            if any(f"'{slots[index].name}'" in str(error) for index in missing):
                raise ValueError(f"a variable must be defined before the loop: {error}") from error
            raise
        after = self._state.get()
        for index in missing:
            if after[index] is UNDEFINED:
                continue
            self._before[index] = filler_like(after[index])
            self._carry(index)
            slot = slots[index]
            if after[index] is not None and slot.use == "after" and slot.name != RESULT:
                self._unset.append(slot)

    def _require(self, runs_once: Lazy) -> None:
        if self._unset:
            names = ", ".join(map(str, self._unset))
            asserts.Assert(runs_once(), [f"the loop must run at least once to set {names}"])

    def _load(self, values: Sequence[Any]) -> None:
        state, carried = list(self._before), iter(values)
        for index, leaves in self._carried.items():
            if any(leaf is not None for leaf in leaves):
                pairs = zip(nest.flatten(state[index]), leaves)
                items = [leaf if staged is None else next(carried) for leaf, staged in pairs]
                state[index] = nest.pack_sequence_as(state[index], items)
        self._state.set(state)

    def _collect(self, entered: Sequence[Any], keeps_shapes: bool = True) -> list[Any]:
        """The values to carry on, once they are seen to be like those that the body began with."""
        after, values = self._state.get(), list[Any]()
        places = "before the loop", "after an iteration"
        for index, leaves in self._carried.items():
            slot, before = self._state.slots[index], self._before[index]
            check_alike(slot, before, after[index], places)
            for old, staged, new in zip(nest.flatten(before), leaves, nest.flatten(after[index])):
                if staged is None:
                    if new is not old:
                        raise TypeError(
                            f"{slot} holds {old!r}, which is not a tensor, so a loop over a tensor "
                            f"cannot change it (at {errors.user_line()})"
                        )
                    continue
                value, previous = as_staged(new), entered[len(values)]
                check_alike(slot, previous, new if value is None else value, places)
                if (
                    keeps_shapes
                    and isinstance(value, Tensor)
                    and not value.shape.is_subtype_of(previous.shape)
                ):
                    raise ValueError(
                        f"{slot} has shape {previous.shape} before the loop, but {value.shape} "
                        f"after an iteration (at {errors.user_line()}). Allow that with the "
                        "shape_invariants of tf.autograph.experimental.set_loop_options"
                    )
                values.append(value)
        return values


def _unknown(value: Any, invariant: Any) -> Any:
    """What a loop's body may assume of a carried value."""
    return zeros_of(invariant) if isinstance(value, Tensor) else value


def _goes_on(stop: Lazy) -> Tensor:
    return comparisons.logical_not(stop())


def _counting(items: Any) -> tuple[Any, Any, Any, Callable[[Tensor], Any]]:
    """The start, limit and step of a counter, and the item for each of its values."""
    if isinstance(items, SymbolicTensor) and items.op.type == "Range" and items.dtype.is_integer:
        start, limit, delta = items.op.inputs  # The range itself is never built.
        return start, limit, delta, lambda value: value
    rows = Rows.of(items)
    return 0, rows.count, 1, rows.at
