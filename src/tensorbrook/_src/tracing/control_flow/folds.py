"""Loops over the rows of tensors: foldl, foldr, scan and map_fn."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import dtypes, nest, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.mode import executing_eagerly
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.ops import shaping
from tensorbrook._src.tracing import converter
from tensorbrook._src.tracing.control_flow import bodies
from tensorbrook._src.tracing.control_flow.loops import stop_gradients, traced_loop
from tensorbrook._src.tracing.control_flow.tensor_array import TensorArray


def repeat(count: Any, step: Callable[[Any, Any], Any], state: Any, name: str | None) -> Any:
    """`state = step(index, state)`, for each index below `count`."""
    if not executing_eagerly():
        return traced_loop(lambda done, _: done < count, step, state, name=name)
    for index in range(int(count)):
        state = step(index, state)
    return nest.map_structure(bodies.as_value, state)


class _Rows:
    """The rows of a nest of tensors that agree in their first size."""

    def __init__(self, elems: Any, reverse: bool = False) -> None:
        self._structure, self._reverse = elems, reverse
        self.tensors = [convert_to_tensor(each) for each in nest.flatten(elems)]
        if not self.tensors:
            raise ValueError("elems must hold at least one tensor")
        count = None
        for tensor in self.tensors:
            if dims := shapes.with_rank_at_least(tensor.dims, 1, "each tensor of elems"):
                count = shapes.merge_dim(count, dims[0], "the first sizes of elems")
        self.count: Any = shaping.shape(self.tensors[0])[0] if count is None else count
        self._last = self.count - 1
        self._arrays = [TensorArray(x.dtype, self.count).unstack(x) for x in self.tensors]

    def position(self, index: Any) -> Any:
        return self._last - index if self._reverse else index

    def __getitem__(self, index: Any) -> Any:
        position = self.position(index)
        return nest.pack_sequence_as(self._structure, [x.read(position) for x in self._arrays])

    def fold(self, step: Callable[[Any, Any], Any], state: Any, skip: bool, name: Any) -> Any:
        """As `repeat`, for the index of each row, or of each but the first."""
        if skip:
            return repeat(self._last, lambda index, state: step(index + 1, state), state, name)
        return repeat(self.count, step, state, name)


def _fold(fn: Any, rows: _Rows, initializer: Any, back_prop: bool, name: str) -> Any:
    bodies.require_callable(fn=fn)
    first = rows[0] if initializer is None else nest.map_structure(bodies.as_value, initializer)
    total = rows.fold(lambda index, state: fn(state, rows[index]), first, initializer is None, name)
    return total if back_prop else stop_gradients(total)


def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """`state = fn(state, row)` for each row of `elems`, from `initializer` or the first row."""
    return _fold(fn, _Rows(elems), initializer, back_prop, name or "foldl")


def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """As `foldl`, from the last row to the first."""
    return _fold(fn, _Rows(elems, reverse=True), initializer, back_prop, name or "foldr")


def _written(arrays: list[TensorArray], position: Any, structure: Any, values: Any) -> list[Any]:
    nest.assert_same_structure(structure, values, check_types=False)
    return [array.write(position, value) for array, value in zip(arrays, nest.flatten(values))]


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """As `foldl`, or `foldr` if `reverse`, but giving the state after each row, stacked."""
    bodies.require_callable(fn=fn)
    rows = _Rows(elems, reverse)
    first = rows[0] if initializer is None else nest.map_structure(convert_to_tensor, initializer)
    arrays = [
        TensorArray(
            x.dtype,
            rows.count,
            infer_shape=infer_shape,
            element_shape=x.shape if infer_shape else None,
        )
        for x in nest.flatten(first)
    ]
    if initializer is None:
        arrays = _written(arrays, rows.position(0), first, first)

    def step(index: Any, carried: Any) -> Any:
        state = fn(carried[0], rows[index])
        return state, _written(carried[1], rows.position(index), first, state)

    _, arrays = rows.fold(step, (first, arrays), initializer is None, name or "scan")
    states = nest.pack_sequence_as(first, [array.stack() for array in arrays])
    return states if back_prop else stop_gradients(states)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each row of `elems`, stacked.

    If the results differ from the rows in structure or dtype, `fn_output_signature` must describe
    them, by a nest of dtypes or specs.
    """
    bodies.require_callable(fn=fn)
    rows = _Rows(elems)
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        signature = nest.pack_sequence_as(elems, [each.dtype for each in rows.tensors])
    specs = [
        each if isinstance(each, TypeSpec) else TensorSpec(None, dtypes.as_dtype(each))
        for each in nest.flatten(signature)
    ]
    arrays = [
        TensorArray(spec.dtype, rows.count, infer_shape=infer_shape, element_shape=spec.shape)
        for spec in specs
    ]
    arrays = repeat(
        rows.count,
        lambda index, arrays: _written(
            arrays, index, signature, converter.convert(fn)(rows[index])
        ),
        arrays,
        name or "map",
    )
    results = nest.pack_sequence_as(signature, [array.stack() for array in arrays])
    return results if back_prop else stop_gradients(results)
