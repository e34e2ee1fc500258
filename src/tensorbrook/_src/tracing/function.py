"""tf.function: a Python function with a cache of its traces."""

from __future__ import annotations

import functools
import importlib
import inspect
import types
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import errors, locks, log, mode, nest, replication
from tensorbrook._src.core.devices import context
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.specs import TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.state import lifting
from tensorbrook._src.state.creation import variable_creator_scope
from tensorbrook._src.tracing.autograph import conversion
from tensorbrook._src.tracing.concrete_function import (
    ConcreteFunction,
    placeholder_arguments,
    trace,
)
from tensorbrook._src.tracing.function_type import FunctionType
from tensorbrook._src.tracing.parameters import CallType, Label, Parameters, check_input_signature
from tensorbrook._src.tracing.quick_call import QuickCallable, functions_run_eagerly
from tensorbrook._src.tracing.trace_types import Object

# A function warns, at most twice, when 5 of its last 10 calls were traced.
_MOST_WARNINGS, _FREQUENT_TRACES, _RECENT_CALLS = 2, 5, 10


class Function(QuickCallable):
    """Runs the graph that fits its arguments, tracing it first if need be."""

    # As a method, a Function shares its `__dict__` with the other views of one instance's method,
    # and only the short-lived view holds the instance.
    __slots__ = ("_instance",)
    _is_saved_function = True

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Any = None,
        autograph: bool = True,
        jit_compile: bool | None = None,
        reduce_retracing: bool = False,
        autograph_options: Any = None,
        attributes: Any = None,
    ) -> None:
        super().__init__()
        if not callable(python_function):
            raise TypeError(f"tf.function needs a callable, not {python_function!r}")
        functools.update_wrapper(self, python_function, updated=())
        if input_signature is not None:
            input_signature = check_input_signature(input_signature)
        self.name = self.__name__ = getattr(python_function, "__name__", "function")
        self.input_signature, self.attributes = input_signature, attributes
        self._func, self._instance = python_function, None
        self._autograph, self._autograph_options = autograph, autograph_options
        self._jit_compile, self._reduce_retracing = jit_compile, reduce_retracing
        self._traces_by_place: dict[Any, dict[Any, ConcreteFunction]] = {}
        self._lock = locks.reentrant()
        self._methods: dict[int, list[Any]] = {}
        self._watchers: dict[int, weakref.ref[Any]] = {}
        self._tracing_count = self._warning_count = 0
        self._may_create_variables = True
        self._latest_type: CallType | None = None
        self._traced_calls: deque[int] = deque(maxlen=_FREQUENT_TRACES)
        # Other decorators may have marked a function, and a module has its variables here.
        is_plain = type(python_function) is types.FunctionType
        for name, value in getattr(python_function, "__dict__", {}).items():
            if (is_plain or not name.startswith("_")) and not hasattr(Function, name):
                vars(self).setdefault(name, value)

    @property
    def _traces(self) -> dict[Any, ConcreteFunction]:
        return self._traces_by_place.setdefault(replication.trace_key(), {})

    def _settings(self) -> tuple[Any, ...]:
        return (
            self.input_signature,
            self._autograph,
            self._jit_compile,
            self._reduce_retracing,
            self._autograph_options,
            self.attributes,
        )

    def _decorate(self, decorator: Callable[..., Any]) -> None:
        """Wrap the Python function in place. Sonnet gives a module's methods its name scope so."""
        if self._tracing_count:
            raise ValueError(f"{self.name}() has been traced, so it is too late to decorate it")
        self._func = decorator(self._func)
        for name in ("_parameters", "_declared_type"):
            vars(self).pop(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.python_function, *self._settings())

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None or self._instance is not None:
            return self
        method = self._methods.get(id(instance))
        if method is None:
            if not type(instance).__weakrefoffset__:
                return types.MethodType(self, instance)
            method = self._add_method(instance)
        view = method[1]()
        if view is None:
            view = object.__new__(Function)
            view.__dict__, view._instance = method[0], instance
            method[1] = weakref.ref(view)
        return view

    def _add_method(self, instance: Any) -> list[Any]:
        """The state of an instance's own Function, its latest view, and what removes the two."""
        methods, key = self._methods, id(instance)
        state = vars(Function(self._func, *self._settings()))
        watcher = weakref.ref(instance, lambda _: methods.pop(key, None))
        return methods.setdefault(key, [state, lambda: None, watcher])

    @property
    def python_function(self) -> Callable[..., Any]:
        return (
            self._func if self._instance is None else types.MethodType(self._func, self._instance)
        )

    @locks.cached_property
    def _parameters(self) -> Parameters:
        return Parameters(self.python_function)

    @property
    def __signature__(self) -> inspect.Signature:
        return self._parameters.signature

    @property
    def function_type(self) -> FunctionType:
        """The parameters, with the specs of any `input_signature`."""
        return FunctionType.declared(self._parameters, self.input_signature or ())

    @locks.cached_property
    def _declared_type(self) -> CallType | None:
        if self.input_signature is None:
            return None
        try:
            arguments = self._parameters.bind(self.input_signature, {})
        except TypeError as error:
            raise TypeError(f"the input_signature does not fit {self.name}(): {error}") from None
        return CallType.of(self._parameters, arguments)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any], summary: Any) -> Any:
        if functions_run_eagerly():
            return self.python_function(*args, **kwargs)
        concrete, inputs = self._prepare(args, kwargs)
        return concrete.call_flat(inputs, self, summary)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[Label, Any]:
        try:
            return self._parameters.bind(args, kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[ConcreteFunction, list[Tensor]]:
        """The trace for a call, and the inputs of its graph."""
        arguments = self._bind(args, kwargs)
        call_type = self._declared_type or CallType.of(self._parameters, arguments)
        try:
            inputs = call_type.take_apart(arguments)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        concrete = self._find_or_trace(call_type, inputs)
        if len(inputs) != len(concrete.graph.inputs):  # A wider spec may have other components.
            inputs = concrete.call_type.take_apart(arguments)
        return concrete, inputs

    def _find_or_trace(self, call_type: CallType, inputs: Sequence[Tensor]) -> ConcreteFunction:
        concrete = self._traces.get(call_type.key)
        if concrete is not None:
            return concrete
        with self._lock:
            concrete = self._traces.get(call_type.key)  # Another thread may have just traced it.
            if concrete is not None:
                return concrete
            known = list(self._traces.values())
            exact = call_type.is_exact
            for each in [each for each in known if not (exact and each.call_type.is_exact)]:
                narrower = concrete is None or concrete.call_type.covers(each.call_type)
                if narrower and each.call_type.covers(call_type):
                    concrete = each
            if concrete is not None:
                return concrete
            self._warn_if_frequent(call_type)
            if self._reduce_retracing:
                for each in known:
                    call_type = call_type.join(each.call_type) or call_type
            concrete = self._traces[call_type.key] = self._trace(call_type, inputs)
            self._forget_with_its_objects(call_type)
            return concrete

    def _trace(self, call_type: CallType, inputs: Sequence[Tensor]) -> ConcreteFunction:
        graph, created = Graph(self.name), []
        if self._autograph:
            func = conversion.for_tracing(self.python_function, self._autograph_options)
        else:
            func = conversion.unconverted(self.python_function)

        def create(next_creator: Callable[..., Any], **options: Any) -> Any:
            if lifting.traced_calls.get()[-1][0] is graph:  # An inner function has its own rule.
                if not self._may_create_variables:
                    raise ValueError(
                        "a tf.function may have tf.Variables created on the first "
                        f"call only, but {self.name}() creates one when it is traced again (at "
                        f"{errors.user_line()}). Create it outside, or only if it is missing"
                    )
                created.append(options)
            return next_creator(**options)

        self._tracing_count += 1
        token = lifting.traced_calls.set((*lifting.traced_calls.get(), (graph, inputs)))
        try:
            with variable_creator_scope(create):
                outputs = trace(func, call_type, graph)
        finally:
            lifting.traced_calls.reset(token)
        self._may_create_variables = False
        if created:  # Later calls will find the variables there, and may take another path.
            return self._trace(call_type, inputs)
        return ConcreteFunction(graph, call_type, outputs, bool(self._jit_compile))

    def _forget_with_its_objects(self, call_type: CallType) -> None:
        traces, shortcuts, watchers = self._traces, self._shortcuts, self._watchers

        def forget(watcher: weakref.ref[Any]) -> None:
            shortcuts.clear()
            traces.pop(call_type.key, None)
            watchers.pop(id(watcher), None)

        for value in call_type.objects():
            watcher = Object.weakly(value, forget)
            watchers[id(watcher)] = watcher

    def _warn_if_frequent(self, call_type: CallType) -> None:
        calls, previous, self._latest_type = self._traced_calls, self._latest_type, call_type
        if calls and calls[-1] == self._call_count:
            return
        calls.append(self._call_count)
        frequent = len(calls) == _FREQUENT_TRACES and calls[-1] - calls[0] < _RECENT_CALLS
        if frequent and previous and self._warning_count < _MOST_WARNINGS:
            self._warning_count += 1
            log.get_logger().warning(
                "%d of the last %d calls to %s() triggered tf.function retracing, which is slow. "
                "This time, %s. Pass tensors in place of Python values that vary, and use "
                "input_signature or reduce_retracing=True for shapes that vary.",
                len(calls),
                calls[-1] - calls[0] + 1,
                self.name,
                "; ".join(call_type.changes_from(previous)),
            )

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The trace for these arguments, in which specs may stand for tensors."""
        declared = self._declared_type
        if declared is not None and not args and not kwargs:
            return self._find_or_trace(declared, ())
        if not _has_specs(args, kwargs):
            return self._prepare(args, kwargs)[0]
        call_type = CallType.of(self._parameters, self._bind(args, kwargs))
        if declared is not None:
            with Graph().as_default() as scratch:
                declared.take_apart(placeholder_arguments(call_type, scratch))
        return self._find_or_trace(declared or call_type, ())

    def _list_all_concrete_functions(self) -> list[ConcreteFunction]:
        if replication.trace_key() is replication.SAVING:
            for traces in list(self._traces_by_place.values()):
                for key, each in list(traces.items()):
                    if any(map(replication.is_copy, each.graph.captured)):
                        self._find_or_trace(each.call_type, ())
                    else:
                        self._traces.setdefault(key, each)
        return list(self._traces.values())

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """Keras finds the traces to export here."""
        traces = () if save_type == "checkpoint" else self._list_all_concrete_functions()
        return {f"trace_{index}": each for index, each in enumerate(traces)}

    def experimental_get_tracing_count(self) -> int:
        """How many times the Python function has been traced."""
        return self._tracing_count

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        """The signature of each trace."""
        traces = self._list_all_concrete_functions()
        return "\n\n".join(each.pretty_printed_signature(verbose) for each in traces)

    def explain(self, /, *args: Any, **kwargs: Any) -> Any:
        """What the compiler makes of a call with these arguments."""
        concrete, inputs = self._prepare(args, kwargs)
        tensors: list[Any] = [*inputs, *concrete.graph.captured]
        report = context.current().find(context.requested_device()).explain(concrete.graph, tensors)
        return report or concrete.runner.explain([tensor.on_host() for tensor in tensors])

    def experimental_get_compiler_ir(self, /, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        """A function from a `stage`, such as "stablehlo" or "llvm", to the code for this call.

        Specs of known shapes may stand for all of the tensors.
        """
        inputs: Sequence[Any]
        if _has_specs(args, kwargs):
            concrete = self.get_concrete_function(*args, **kwargs)
            leaves = nest.flatten(list(self._bind(args, kwargs).values()), expand_composites=True)
            inputs = [each for each in leaves if isinstance(each, (TypeSpec, Tensor))]
        else:
            concrete, inputs = self._prepare(args, kwargs)
        stages = importlib.import_module("tensorbrook._src.tracing.compiler_ir")
        return stages.Stages(concrete.graph, inputs)

    def __repr__(self) -> str:
        return f"<tf.function {self.name} at {id(self):#x}>"


def _has_specs(*arguments: Any) -> bool:
    return any(isinstance(leaf, TypeSpec) for leaf in nest.flatten(arguments))


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Any = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: Any = None,
    experimental_autograph_options: Any = None,
    experimental_attributes: Any = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
) -> Any:
    """Make `func` run as a graph, which is traced once for each kind of arguments.

    Args:
        func: The function. Without it, the result is a decorator.
        input_signature: A spec for each argument. There is then one trace, and arguments are
            converted to fit it.
        autograph: Whether Python's `if`, `while` and `for` may depend on tensors.
        jit_compile: Compile at the first call, not once the function has proved to be hot.
        reduce_retracing: When shapes vary, trace for a shape that covers all those seen.
        experimental_implements: A label that is kept in the function's `attributes`.
        experimental_autograph_options: Optional features of AutoGraph.
        experimental_attributes: Further labels.
        experimental_relax_shapes: The old name of `reduce_retracing`.
        experimental_compile: The old name of `jit_compile`.
        experimental_follow_type_hints: Has no effect, in TensorFlow too.
    """
    attributes = dict(experimental_attributes or {})
    if experimental_implements is not None:
        attributes["_implements"] = experimental_implements

    def decorate(func: Callable[..., Any]) -> Function:
        decorated = Function(
            func,
            input_signature,
            autograph,
            experimental_compile if jit_compile is None else jit_compile,
            reduce_retracing or bool(experimental_relax_shapes),
            experimental_autograph_options,
            attributes,
        )
        if input_signature is not None and not _may_become_a_method(func):
            _ = decorated._declared_type  # Report a misfit now.
        return decorated

    return decorate if func is None else decorate(func)


def _may_become_a_method(func: Callable[..., Any]) -> bool:
    scopes = getattr(func, "__qualname__", "").split(".")[:-1]
    in_class = bool(scopes) and scopes[-1] != "<locals>"
    return in_class or Parameters(func).positional[:1] == ["self"]


def inside_function() -> bool:
    """Whether a function is being traced."""
    graph = mode.current().graph
    return graph is not None and graph.building_function
