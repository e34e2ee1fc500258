"""Functions that bring their own gradient."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.autodiff.sources import gradient_parts, pack_gradients, parts, tracked_tensor
from tensorbrook._src.autodiff.tape import GradientTape
from tensorbrook._src.autodiff.trace import add_recorder, remove_recorder
from tensorbrook._src.core import mode, nest
from tensorbrook._src.core.conversion import convert_to_tensor, is_tensor
from tensorbrook._src.core.dtypes import DIFFERENTIABLE, INEXACT, resource
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.specs import CompositeTensor
from tensorbrook._src.core.storage import variable_of
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, shaping


def _passed(*inputs: Any, T: Sequence[Any], rule: Any) -> list[Any]:
    return list(inputs[: len(T)])


def _gradient(call: Call, *gradients: Any) -> list[Any]:
    upstream = [
        creation.zeros_like(y) if g is None and y.dtype.is_integer else g
        for g, y in zip(gradients, call.outputs)
    ]
    return [None] * len(gradients) + call.attrs["rule"](*upstream)


# Passes a function's results through, and sends their gradients to its arguments by `rule`. The ops
# that made the results get none, but higher orders go through them where `rule` uses their values.
CUSTOM_GRADIENT = Op(
    "CustomGradient(input: *T, sources: *S, *, T: list(type), rule: python) -> output: *T",
    kernel=_passed,
    shape=lambda *inputs, **attrs: [each.dims for each in _passed(*inputs, **attrs)],
    gradient=_gradient,
    lower=_passed,
    contents=lambda *inputs, **attrs: [each.contents for each in _passed(*inputs, **attrs)],
    self_checking=True,
    sparse_gradient=True,
)


class _VariableFinder:
    """A Recorder that collects the trainable variables that are used, with their handles."""

    def __init__(self) -> None:
        self.found: dict[int, tuple[Any, Tensor]] = {}

    def record(self, op: Op, inputs: Sequence[Tensor], attrs: Any, outputs: Any) -> None:
        for tensor in inputs:
            if tensor.dtype is resource and getattr(variable_of(tensor), "trainable", False):
                self.found.setdefault(id(tensor.contents), (variable_of(tensor), tensor))

    def in_order(self, by_name: bool) -> list[tuple[Any, Tensor]]:
        """By name in a graph, as in TensorFlow. Its eager order is arbitrary; ours is by age."""
        by_age = sorted(self.found.values(), key=lambda pair: pair[0]._serial_number)
        return sorted(by_age, key=lambda pair: pair[0].name) if by_name else by_age


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "variables" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _as_tensors(structure: Any) -> Any:
    return nest.map_structure(
        lambda leaf: leaf if isinstance(leaf, CompositeTensor) else convert_to_tensor(leaf),
        structure,
    )


def _takes_gradient(part: Any) -> bool:
    return is_tensor(part) and tracked_tensor(part).dtype in DIFFERENTIABLE


def _rule(grad_fn: Any, results: list[Any], arguments: list[Any], variables: list[Any]) -> Any:
    """From the gradients of the results' tensors to those of the arguments' and the variables."""

    def rule(*flat: Any) -> list[Any]:
        components = nest.flatten(results, True)
        kept = {id(part) for leaf in results for part in parts(leaf)}
        upstream = pack_gradients(results, [g for g, y in zip(flat, components) if id(y) in kept])
        if not variables:
            found, for_variables = grad_fn(*upstream), []
        else:
            found, for_variables = grad_fn(*upstream, variables=list(variables))
        found, for_variables = nest.flatten(found), nest.flatten(for_variables)
        for kind, given, wanted in (
            ("arguments", found, arguments),
            ("variables", for_variables, variables),
        ):
            if len(given) != len(wanted):
                raise ValueError(
                    f"a custom gradient gave {len(given)} values for {len(wanted)} {kind}"
                )
        return [
            g if g is None or isinstance(g, IndexedSlices) else convert_to_tensor(g, None, x.dtype)
            for leaf, gradient in zip(arguments + variables, found + for_variables)
            for x, g in zip(parts(leaf), gradient_parts(gradient, leaf))
            if _takes_gradient(x)
        ]

    return rule


def _call(f: Callable[..., Any], args: Any, kwargs: dict[str, Any], convert: bool) -> Any:
    current = mode.current()
    if current.graph is None and not current.recorders:
        return _as_tensors(f(*args, **kwargs)[0])
    if convert and current.graph is not None:
        args = _as_tensors(args)
    finder = _VariableFinder()
    add_recorder(finder, first=True)
    try:
        result, grad_fn = f(*args, **kwargs)
        result = _as_tensors(result)
    finally:
        remove_recorder(finder)
    arguments = nest.flatten(args)
    sources = [tracked_tensor(x) for leaf in arguments for x in parts(leaf) if _takes_gradient(x)]
    for each in (*sources, *(x.handle for x in nest.flatten(kwargs) if hasattr(x, "handle"))):
        if each.dtype is resource:
            finder.found.pop(id(each.contents), None)
    used = finder.in_order(by_name=current.graph is not None)
    variables = [variable for variable, _ in used]
    if variables and not _takes_variables(grad_fn):
        raise TypeError(
            f"the function uses the variables {[each.name for each in variables]}, so its custom "
            "gradient must take the keyword `variables`, and return their gradients too"
        )
    sources += [handle for _, handle in used]
    tensors = nest.flatten(result, True)
    rule = _rule(grad_fn, nest.flatten(result), arguments, variables)
    outputs = CUSTOM_GRADIENT(*tensors, *sources, T=[each.dtype for each in tensors], rule=rule)
    return nest.pack_sequence_as(result, outputs, True)


class _Decorated:
    """A function with a custom gradient. As a method, it has no gradient for `self`."""

    def __init__(self, f: Callable[..., Any], call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f, self._call = f, call

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._f)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(self._f, args, kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return _Decorated(types.MethodType(self._f, instance), self._call)


def custom_gradient(f: Callable[..., Any] | None = None) -> Any:
    """Decorate `f(*args) -> (result, grad_fn)`, so that it returns `result` with that gradient.

    `grad_fn` takes a gradient for each tensor of the result, and returns one for each argument. If
    `f` reads trainable variables, it also takes `variables`, and returns a pair of lists.
    """
    return custom_gradient if f is None else _Decorated(f, functools.partial(_call, convert=True))


def _call_passing_through(f: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    def grad_fn(*upstream: Any, variables: Any = None) -> Any:
        return upstream if variables is None else (upstream, [None] * len(variables))

    return _call(lambda *args: (f(*args, **kwargs), grad_fn), args, {}, convert=True)


def grad_pass_through(f: Callable[..., Any]) -> Any:
    """A function with the results of `f` and the gradient of the identity."""
    return _Decorated(f, _call_passing_through)


def _call_to_recompute(f: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    def grad_fn(*upstream: Any, variables: Any = None) -> Any:
        # Aliases keep apart the gradients of one tensor that is passed twice.
        aliases = nest.map_structure(lambda x: shaping.identity(x) if _is_value(x) else x, args)
        leaves = nest.flatten(aliases)
        sources = [x for x in leaves if any(map(_takes_gradient, parts(x)))], variables or []
        with GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            result = _as_tensors(f(*aliases, **kwargs))
        found, for_variables = tape.gradient(result, sources, upstream)
        by_id = dict(zip(map(id, sources[0]), found))
        found = [by_id.pop(id(leaf), None) for leaf in leaves]
        return found if variables is None else (found, for_variables)

    def forward(*args: Any) -> Any:
        current = mode.current()
        finders = tuple(each for each in current.recorders if isinstance(each, _VariableFinder))
        with mode.using(current._replace(recorders=finders)):
            return f(*args, **kwargs), grad_fn

    return _call(forward, args, {}, convert=False)


def _is_value(leaf: Any) -> bool:
    return any(isinstance(each, Tensor) and each.dtype in INEXACT for each in parts(leaf))


def recompute_grad(f: Callable[..., Any]) -> Any:
    """A version of `f` that tapes keep no intermediate values for: its gradient calls it again."""
    return _Decorated(f, _call_to_recompute)
