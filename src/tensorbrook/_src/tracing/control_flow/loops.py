"""while_loop."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import dtypes, nest, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.mode import executing_eagerly
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import TensorSpec, TypeSpec, type_spec_from_value
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, comparisons, shaping
from tensorbrook._src.tracing import converter
from tensorbrook._src.tracing.control_flow import bodies
from tensorbrook._src.tracing.control_flow.while_op import add_loop
from tensorbrook._src.tracing.results import is_composite
from tensorbrook._src.tracing.tensor_lists.tensor_array import TensorArray


def _invariant(value: Any, given: Any) -> Any:
    """The spec that a loop variable keeps to."""
    if value is None:
        return None
    own = type_spec_from_value(value)
    if given is None or isinstance(value, TensorArray):
        return own
    if isinstance(given, TypeSpec):
        spec = given
    elif not isinstance(given, TensorShape):
        raise TypeError(f"a shape invariant must be a TensorShape or a TypeSpec, not {given!r:.80}")
    elif isinstance(value, Tensor):
        spec = TensorSpec(given, value.dtype)
    else:
        spec = own._deserialize([_without_sizes(field) for field in own._serialize()])
    if not spec.is_compatible_with(own):
        raise ValueError(f"the shape invariant {given} does not fit the loop variable {value!r}")
    return spec


def _without_sizes(field: Any) -> Any:
    return TensorShape([None] * len(field)) if isinstance(field, TensorShape) and field else field


def _check_result(index: int, spec: Any, result: Any) -> None:
    expected, tensors = bodies.components(spec), bodies.components(result)
    if [each.dtype for each in expected] != [each.dtype for each in tensors]:
        raise TypeError(f"loop variable {index} enters as {spec}, but the body returns {result!r}")
    for wanted, tensor in zip(expected, tensors):
        if not tensor.shape.is_subtype_of(wanted.shape):
            raise ValueError(
                f"loop variable {index} enters with shape {wanted.shape}, but has shape "
                f"{tensor.shape} after one iteration. If it may vary, say so in shape_invariants"
            )


def _final_spec(spec: Any, result: Any) -> Any:
    """The body may be what first shows the items of a TensorArray or an Optional."""
    if not is_composite(result):
        return spec
    learnt = isinstance(result, TensorArray) or not spec.is_compatible_with(result)
    return result._type_spec if learnt else spec


def _as_predicate(value: Any) -> Tensor:
    predicate = convert_to_tensor(value)
    if shapes.element_count(predicate.dims) not in (None, 1):
        raise ValueError(f"a loop's condition must be a scalar, not of shape {predicate.shape}")
    return predicate


def traced_loop(
    proceed: Callable[[Tensor, Any], Any],
    step: Callable[[Tensor, Any], Any],
    state: Any,
    shape_invariants: Any = None,
    name: str | None = None,
) -> Any:
    """A loop over a nest, in a graph. The functions take the iterations so far, and the nest."""
    values = [bodies.as_value(leaf) for leaf in nest.flatten(state)]
    given = [None] * len(values) if shape_invariants is None else nest.flatten(shape_invariants)
    if len(given) != len(values):
        raise ValueError(
            f"there are {len(given)} shape invariants for {len(values)} loop variables"
        )
    specs, results = list(map(_invariant, values, given)), []

    def packed(specs: list[Any], tensors: Any) -> Any:
        return nest.pack_sequence_as(state, bodies.assemble(specs, tensors))

    def flat_step(done: Tensor, *tensors: Tensor) -> list[Tensor]:
        returned = step(done, packed(specs, tensors))
        nest.assert_same_structure(state, returned, check_types=False)
        for index, (spec, leaf) in enumerate(zip(specs, nest.flatten(returned))):
            results.append(bodies.as_value(leaf, spec.dtype if type(spec) is TensorSpec else None))
            _check_result(index, spec, results[-1])
        return bodies.components(results)

    finals = add_loop(
        lambda done, *tensors: _as_predicate(proceed(done, packed(specs, tensors))),
        flat_step,
        bodies.components(values),
        [each.shape.as_dims() for each in bodies.components(specs)],
        name or "while",
    )
    return packed(list(map(_final_spec, specs, results)), finals)


def stop_gradients(structure: Any) -> Any:
    return nest.map_structure(
        lambda each: None if each is None else shaping.stop_gradient(each), structure
    )


def _listed(result: Any, loop_vars: Any) -> Any:
    """A body with one loop variable may return it bare."""
    return result if isinstance(result, (list, tuple, type(loop_vars))) else [result]


def _run_eagerly(cond: Any, body: Any, loop_vars: Any, limit: Tensor | None) -> Any:
    state = loop_vars
    for _ in itertools.count() if limit is None else range(int(limit.numpy())):
        if not cond(*state):
            break
        state = _listed(body(*state), loop_vars)
        nest.assert_same_structure(loop_vars, state, check_types=False)
    return nest.map_structure(bodies.as_value, state)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    """Replace `loop_vars` by `body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

    In a graph a loop variable must keep its shape, or fit its item of `shape_invariants`.
    Iterations run one after another, so `parallel_iterations` and `swap_memory` change nothing.
    """
    bodies.require_callable(cond=cond, body=body)
    if parallel_iterations < 1:
        raise TypeError(f"parallel_iterations must be positive, not {parallel_iterations}")
    if not nest.is_nested(loop_vars):
        raise TypeError(f"loop_vars must be a list or a tuple, not {loop_vars!r:.80}")
    if not loop_vars:
        raise ValueError("loop_vars must not be empty")
    limit = None if maximum_iterations is None else convert_to_tensor(maximum_iterations)
    if limit is not None and limit.ndim not in (0, None):
        raise ValueError(f"maximum_iterations must be a scalar, not of shape {limit.shape}")
    if executing_eagerly():
        return _run_eagerly(cond, body, loop_vars, limit)
    cond, body = converter.convert(cond), converter.convert(body)
    if limit is not None and limit.dtype is not dtypes.int32:
        limit = casts.saturate_cast(limit, dtypes.int32)

    def proceed(done: Tensor, state: Any) -> Any:
        if limit is None:
            return cond(*state)
        holds = casts.cast(_as_predicate(cond(*state)), dtypes.bool_)
        return comparisons.logical_and(done < limit, holds)

    def step(done: Tensor, state: Any) -> Any:
        return _listed(body(*state), loop_vars)

    final = traced_loop(proceed, step, loop_vars, shape_invariants, name)
    return final if back_prop else stop_gradients(final)
