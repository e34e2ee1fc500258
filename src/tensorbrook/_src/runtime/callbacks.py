"""Ops that call back into Python: py_function and numpy_function."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tensorbrook._src.autodiff.backward import backward, zeros_for
from tensorbrook._src.autodiff.trace import Trace, trace_id
from tensorbrook._src.core import dtypes, errors, mode, nest
from tensorbrook._src.core.conversion import convert_to_tensor, to_array
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.ops import scopes

_STATUS_OF_EXCEPTION = (
    ((ValueError, TypeError), errors.InvalidArgumentError),
    (StopIteration, errors.OutOfRangeError),
    (MemoryError, errors.ResourceExhaustedError),
    (NotImplementedError, errors.UnimplementedError),
    (Exception, errors.UnknownError),
)
_serial_numbers = itertools.count()


class _Token(str):
    """The `token` attr. It holds its function, which so lives exactly as long as the graph."""

    function: Callable[..., Any]

    def __new__(cls, function: Callable[..., Any]) -> _Token:
        token = super().__new__(cls, f"pyfunc_{next(_serial_numbers)}")
        token.function = function
        return token


def as_op_error(error: Exception) -> errors.OpError:
    """The OpError that TensorFlow has for a Python exception."""
    status = next(status for kind, status in _STATUS_OF_EXCEPTION if isinstance(error, kind))
    result = status.of(f"{type(error).__name__}: {error}")
    result.__cause__ = error
    return result


@contextmanager
def _as_op_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise as_op_error(error) from error


def _callback_op(name: str, attrs: str, **rules: Any) -> Op:
    def kernel(*inputs: Any, token: str, Tout: Sequence[dtypes.DType], **_: Any) -> list[Any]:
        if not isinstance(token, _Token):
            raise ValueError(f"the token {token!r} stands for no function in this process")
        with _as_op_errors():
            return token.function(*inputs)

    return Op(
        f"{name}(input: *Tin, *, token: string, {attrs}Tout: list(type)) -> output: *Tout",
        kernel=kernel,
        shape=lambda *inputs, Tout, **_: [() if t.kind == "opaque" else None for t in Tout],
        self_checking=True,
        **rules,
    )


class _Run(Variant):
    """One run of a py_function, which its op gives as an extra first output for its gradient."""

    def __init__(self, trace: Trace, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self.trace, self.inputs, self.outputs = trace, inputs, outputs

    def zeros_like(self) -> Variant:
        return self

    def add(self, other: Any) -> Variant:
        return self


def _run_recorded(
    function: Callable[[], Sequence[Tensor]], trace: Trace, inputs: Sequence[Tensor]
) -> list[Any]:
    for tensor in inputs:
        if tensor.dtype in dtypes.INEXACT:
            trace.watch(tensor)
    with mode.using(mode.Mode(recorders=(trace,))):
        outputs = function()
    return [_Run(trace, inputs, outputs), *(output.on_host() for output in outputs)]  # type: ignore[attr-defined]


def _py_function_gradient(call: Call, _: Any, *gradients: Tensor | None) -> list[Tensor | None]:
    """Another callback, which goes on recording in the same trace and so has a gradient in turn."""
    seeded = [index for index, gradient in enumerate(gradients) if gradient is not None]
    wanted = [index for index, x in enumerate(call.inputs) if x.dtype in dtypes.INEXACT]

    def differentiate(run: _Run, *storages: Any) -> list[Any]:
        seeds = [wrap(storage) for storage in storages[len(call.inputs) :]]
        targets, sources = [run.outputs[i] for i in seeded], [run.inputs[i] for i in wanted]

        def function() -> list[Tensor]:
            found = backward(targets, seeds, sources, run.trace.producer, trace_id)
            pairs = zip(sources, found)
            return [zeros_for(x) if g is None else convert_to_tensor(g) for x, g in pairs]

        return _run_recorded(function, run.trace, [wrap(run), *run.inputs, *seeds])

    _, *found = EAGER_PY_FUNC(
        call.outputs[0],
        *call.inputs,
        *(gradient for gradient in gradients if gradient is not None),
        token=_Token(differentiate),
        Tout=[dtypes.variant, *(call.inputs[index].dtype for index in wanted)],
    )
    results: list[Tensor | None] = [None] * len(call.inputs)
    for index, gradient in zip(wanted, found):
        gradient.set_shape(call.inputs[index].shape)
        results[index] = gradient
    return results


PY_FUNC = _callback_op("PyFunc", "", gradient=no_gradient, stateful=True)
PY_FUNC_STATELESS = _callback_op("PyFuncStateless", "", gradient=no_gradient)
EAGER_PY_FUNC = _callback_op(
    "EagerPyFunc",
    "is_async: bool = False, ",
    gradient=_py_function_gradient,
    optional_gradients=(0,),
    stateful=True,
)


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, (list, tuple)) else [] if values is None else [values]


def _or_decorator(call: Callable[..., Any], func: Any, inp: Any, Tout: Any) -> Any:
    """`call(func, inp)`, or a function or a decorator that waits for whichever is missing."""
    if Tout is None:
        raise TypeError("Tout, the dtypes of the results, is required; name it in a decorator")
    if func is None:
        return lambda func: _or_decorator(call, func, inp, Tout)
    if not callable(func):
        raise ValueError(f"func must be callable, not {func!r}")
    if inp is None:
        return functools.wraps(func)(lambda *args: call(func, args))
    return call(func, inp)


def _convert(value: Any, dtype: Any = None) -> Any:
    return value if isinstance(value, CompositeTensor) else convert_to_tensor(value, dtype)


def _declared_results(returned: Any, specs: Sequence[TypeSpec]) -> list[Tensor]:
    """The flat tensors that a py_function returned. As in TensorFlow, extra values are dropped."""
    values = _as_list(returned)
    if len(values) < len(specs):
        raise ValueError(f"the function gave {len(values)} values, but Tout has {len(specs)}")
    results = []
    for value, spec in zip(values, specs):
        if isinstance(spec, TensorSpec):
            results.append(convert_to_tensor(value, spec.dtype))
        elif spec.is_compatible_with(value):
            results += nest.flatten(value, expand_composites=True)
        else:
            raise ValueError(f"the function gave {value!r:.80}, but Tout asks for {spec}")
    return results


def py_function(
    func: Any = None, inp: Any = None, Tout: Any = None, name: str | None = None
) -> Any:
    """Call `func` on eager tensors, also from within a graph. The result is differentiable.

    `Tout` is a dtype or a TypeSpec, or a list of them. Without `func` this is a decorator.
    """

    def call(func: Callable[..., Any], inp: Any) -> Any:
        specs = [t if isinstance(t, TypeSpec) else TensorSpec(None, t) for t in _as_list(Tout)]
        flat_specs = nest.flatten(specs, expand_composites=True)
        arguments = [_convert(each) for each in inp]
        if mode.executing_eagerly():
            with _as_op_errors():
                results = _declared_results(func(*arguments), specs)
        else:
            _, *results = EAGER_PY_FUNC(
                *nest.flatten(arguments, expand_composites=True),
                token=_Token(functools.partial(_call_on_tensors, func, arguments, specs)),
                Tout=[dtypes.variant, *(spec.dtype for spec in flat_specs)],
                name=name,
            )
            if not specs:
                return scopes.no_op()
        packed = nest.pack_sequence_as(specs, results, expand_composites=True)
        return packed if isinstance(Tout, (list, tuple)) else packed[0]

    return _or_decorator(call, func, inp, Tout)


def _call_on_tensors(
    func: Callable[..., Any], like: list[Any], specs: Sequence[TypeSpec], *storages: Any
) -> list[Any]:
    inputs = [wrap(storage) for storage in storages]

    def function() -> list[Tensor]:
        arguments = nest.pack_sequence_as(like, inputs, expand_composites=True)
        return _declared_results(func(*arguments), specs)

    return _run_recorded(function, Trace(False), inputs)


def numpy_function(
    func: Any = None,
    inp: Any = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Call `func` on NumPy arrays, also from within a graph. The result has no gradient.

    Eagerly it is a plain call: exceptions pass unchanged, and `Tout` is not checked.
    """

    def call(func: Callable[..., Any], inp: Any) -> Any:
        if mode.executing_eagerly():
            returned = nest.flatten(func(*map(np.array, inp)))
            results = [None if each is None else convert_to_tensor(each) for each in returned]
            return results[0] if len(results) == 1 else results
        types = [dtypes.as_dtype(each) for each in _as_list(Tout)]
        results = (PY_FUNC if stateful else PY_FUNC_STATELESS)(
            *map(convert_to_tensor, inp),
            token=_Token(functools.partial(_call_on_arrays, func, types)),
            Tout=types,
            name=name,
        )
        if not types:
            return scopes.no_op()
        return results if isinstance(Tout, (list, tuple)) else results[0]

    return _or_decorator(call, func, inp, Tout)


def _call_on_arrays(
    func: Callable[..., Any], types: Sequence[dtypes.DType], *storages: Any
) -> list[np.ndarray]:
    values = _as_list(func(*(wrap(storage).numpy() for storage in storages)))
    # NumPy chooses the dtypes of Python's numbers, but would drop the trailing zeros of bytes.
    arrays = [to_array(x if isinstance(x, (bytes, str)) else np.asarray(x)) for x in values]
    found = [dtypes.OF_STORAGE[array.dtype] for array in arrays]
    if found != list(types):
        given, declared = ([each.name for each in group] for group in (found, types))
        raise ValueError(f"the function gave {given}, but Tout is {declared}")
    return arrays
