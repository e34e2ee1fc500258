"""Op: everything about one operation, and the one way in which it is called."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import errors, mode, settings, shapes
from tensorbrook._src.core.dtypes import HALVES, OF_STORAGE, DType
from tensorbrook._src.core.mode import EAGER, kernel_context
from tensorbrook._src.core.signature import Signature
from tensorbrook._src.core.tensor import EagerTensor, HandleTensor, Tensor, wrap

Rule = Callable[..., Any]
OPS: dict[str, Op] = {}
# For ops that NumPy is slow at: the size from which generated code repays a longer way to it.
NATIVE_FROM = 1 << 14
_current_mode, _ndarray = mode.current, np.ndarray
_storage_of, _dtype_of = operator.attrgetter("storage"), operator.attrgetter("dtype")


def no_gradient(call: Any, *gradients: Any) -> list[None]:
    """The gradient rule of an op that is deliberately not differentiable."""
    return [None] * len(call.inputs)


class Op:
    """An operation, under TensorFlow's name for it.

    Rules take the inputs flat and by position, and the declared attrs by keyword. An op declared
    with exactly one output gives it bare, from a call and from each rule; any other gives a list.

    Args:
        signature: See `signature.py`.
        kernel: From ndarrays to ndarrays of the declared dtypes. It never writes to an input.
            A ValueError or IndexError that it raises becomes an InvalidArgumentError.
        shape: From tensors, whose shapes may be partly known, to the Dims of the outputs.
            It raises ValueError for inputs that the op rejects.
        gradient: `(call, *output_gradients)` to one gradient or None for each input, written with
            ordinary ops. Without it, differentiating through the op is a LookupError.
        lower: From `ir.Value`s to `ir.Value`s. Without it, the op is always interpreted.
        batch: How the op maps over an added leading axis.
        types: The dtypes that `T` may be, or such a set for each type variable.
        stateful: The op reads or changes state, so it keeps its place and is never pruned.
        self_checking: The kernel raises for all that `shape` rejects, so an eager call can skip
            the shape rule until something fails.
        sparse_gradient: `gradient` accepts IndexedSlices, which are otherwise made dense first.
        optional_gradients: Outputs for which `gradient` gets None, not zeros, if nothing used them.
        static: From the input tensors to what is known of the outputs' values while tracing.
        contents: From the input tensors to the `contents` of resource and variant outputs.
        prefers_native: The generated kernel is much faster, so hot eager calls should use it.
        native_from: It is so only if the first or last input has at least this many elements.
        native_if: A further test, of the inputs' arrays.
        slow_in_halves: It is so for large tensors of 16-bit floats, which NumPy takes one by one.
    """

    # Runs the ops that prefer native code. `wiring.py` installs it.
    accelerator: Callable[[Op, Sequence[Tensor], dict[str, Any]], Any] | None = None

    def __init__(
        self,
        signature: str,
        *,
        kernel: Rule,
        shape: Rule,
        gradient: Rule | None = None,
        lower: Rule | None = None,
        batch: Rule | None = None,
        types: frozenset[DType] | Mapping[str, frozenset[DType]] | None = None,
        stateful: bool | Rule = False,
        self_checking: bool = False,
        sparse_gradient: bool = False,
        optional_gradients: Sequence[int] = (),
        static: Rule | None = None,
        contents: Rule | None = None,
        prefers_native: bool = False,
        native_from: int | None = None,
        native_if: Rule | None = None,
        slow_in_halves: bool = False,
    ) -> None:
        self.signature = Signature(
            signature, {"T": types} if isinstance(types, frozenset) else types or {}
        )
        # `gradient_name` is where a user may register a rule, if `gradient` is None.
        self.name = self.gradient_name = self.signature.name
        self.kernel, self.shape, self.gradient = kernel, shape, gradient
        self.lower, self.batch, self.static, self.contents = lower, batch, static, contents
        self.stateful, self.self_checking = stateful, self_checking
        self.sparse_gradient, self.optional_gradients = sparse_gradient, optional_gradients
        self.prefers_native = prefers_native
        self._native_from = 0 if prefers_native else native_from
        self._native_if = native_if
        self._slow_in_halves = slow_in_halves and lower is not None
        outputs = self.signature.outputs
        self.single_output = len(outputs) == 1 and outputs[0].count_name is None
        # Whether it runs other graphs, as a call, a branch or a loop does.
        self.has_bodies = any("func" in kind for kind in self.signature.attr_kinds.values())
        self._defaults = self.signature.defaults
        self._type_attrs = [n for n, kind in self.signature.attr_kinds.items() if kind == "type"]
        # The input dtypes, followed by the type attrs, of calls that have passed the type check,
        # each with the size from which such a call prefers native code.
        self._accepted: dict[tuple[DType, ...], int | None] = {}
        assert self.name not in OPS, f"{self.name} is defined twice"
        OPS[self.name] = self

    def __call__(self, *inputs: Tensor, name: str | None = None, **attrs: Any) -> Any:
        """Dispatch: run the op or add it to the graph being traced, then tell any recorders."""
        current = _current_mode()
        if current is EAGER:
            return self._run(inputs, self._defaults | attrs if attrs else self._defaults)
        if self._defaults:
            attrs = self._defaults | attrs
        if current.graph is not None:
            result = self.from_list(current.graph.add(self, inputs, attrs, name).outputs)
        elif current.executor is not None:
            result = self.from_list(current.executor.execute(self, inputs, attrs))
        else:
            result = self._run(inputs, attrs)
        for recorder in current.recorders:
            recorder.record(self, inputs, attrs, (result,) if self.single_output else result)
        return result

    def _run(self, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Any:
        arrays: tuple[Any, ...]
        types: tuple[DType, ...]
        try:
            if len(inputs) == 2:
                x, y = inputs
                arrays, types = (x.storage, y.storage), (x.dtype, y.dtype)
            elif len(inputs) == 1:
                arrays, types = (inputs[0].storage,), (inputs[0].dtype,)
            else:
                arrays, types = tuple(map(_storage_of, inputs)), tuple(map(_dtype_of, inputs))
        except AttributeError:
            return self._run_elsewhere(inputs, attrs)
        for name in self._type_attrs:
            types += (attrs[name],)
        try:
            if types not in self._accepted:
                self.signature.output_types(self.signature.bind(types[: len(inputs)], attrs))
                halves = self._slow_in_halves and not HALVES.isdisjoint(types)
                self._accepted[types] = NATIVE_FROM if halves else self._native_from
            least = self._accepted[types]
            if (
                least is not None
                and max(arrays[0].size, arrays[-1].size) >= least
                and (self._native_if is None or self._native_if(*arrays))
                and Op.accelerator
                and not settings.op_determinism
            ):
                return Op.accelerator(self, inputs, attrs)
            if not self.self_checking:
                self.shape(*inputs, **attrs)
            result = kernel_context().run(self.kernel, *arrays, **attrs)
        except Exception as error:
            raise self.explain(error, inputs, attrs, errors.user_line()) from error.__cause__
        if not self.single_output:
            return list(map(wrap, result or ()))
        if type(result) is not _ndarray:
            return wrap(result)
        tensor = EagerTensor()  # As `wrap` would, less the call.
        tensor.storage, tensor.dtype = result, OF_STORAGE[result.dtype]
        return tensor

    def _run_elsewhere(self, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Any:
        self.check_in_scope(inputs)
        handle = next(tensor.handle for tensor in inputs if isinstance(tensor, HandleTensor))
        return self.from_list(handle.execute(self, inputs, attrs))

    def check_in_scope(self, inputs: Sequence[Tensor]) -> None:
        for tensor in inputs:
            if not isinstance(tensor, EagerTensor):
                raise TypeError(
                    f"{self.name}: {tensor!r} is out of scope: it belongs to a graph, and has no "
                    "value here. Return it from the function that made it "
                    f"(at {errors.user_line()})"
                )

    def run_on_host(self, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Tensor]:
        """Run the kernel now, on the inputs' values in this process's memory."""
        return self.to_list(self._run([wrap(tensor.on_host()) for tensor in inputs], attrs))

    def output_types(self, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[DType]:
        """The dtypes that an eager call will give, or the error that it will for these inputs'."""
        try:
            return self.signature.output_types(
                self.signature.bind([x.dtype for x in inputs], attrs)
            )
        except TypeError as error:
            raise self.explain(error, inputs, attrs, errors.user_line()) from None

    def is_stateful(self, attrs: Mapping[str, Any]) -> bool:
        return self.stateful(**attrs) if callable(self.stateful) else self.stateful

    def to_list(self, result: Any) -> list[Any]:
        return [result] if self.single_output else list(result or ())

    def from_list(self, outputs: Sequence[Any]) -> Any:
        return outputs[0] if self.single_output else list(outputs)

    def describe(self, problem: object, inputs: Sequence[Tensor], line: str) -> str:
        listed = ", ".join(tensor.dtype.name + shapes.show(tensor.dims) for tensor in inputs[:8])
        return f"{self.name}({listed}{', ...' if inputs[8:] else ''}): {problem} (at {line})"

    def explain(
        self, error: Exception, inputs: Sequence[Tensor], attrs: dict[str, Any], line: str
    ) -> Exception:
        """The exception that users get when running this op raised `error`."""
        if isinstance(error, MemoryError):
            error = errors.ResourceExhaustedError.of(str(error) or "out of memory")
        elif isinstance(error, (ValueError, IndexError, TypeError, ArithmeticError)):
            error = errors.InvalidArgumentError.of(self._best_reason(error, inputs, attrs))
        if isinstance(error, errors.OpError) and not error.located:
            error.message, error.located = self.describe(error.message, inputs, line), True
        return error

    def _best_reason(
        self, error: Exception, inputs: Sequence[Tensor], attrs: dict[str, Any]
    ) -> str:
        """The shape rule words a problem better than NumPy does."""
        try:
            if self.self_checking and not isinstance(error, TypeError):
                self.shape(*inputs, **attrs)
        except ValueError as reason:
            return str(reason)
        return str(error)

    def __repr__(self) -> str:
        return f"<Op {self.name}>"


class Call:
    """One application of an op, as its gradient rule sees it."""

    __slots__ = ("attrs", "definition", "inputs", "needed", "outputs")

    def __init__(
        self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any], outputs: Sequence[Tensor]
    ) -> None:
        self.definition, self.inputs, self.attrs, self.outputs = op, inputs, attrs, outputs
        # For each input, whether the backward pass under way has a use for its gradient.
        self.needed: Sequence[bool] = ()

    @property
    def type(self) -> str:
        return self.definition.name

    def get_attr(self, name: str) -> Any:
        bound = self.definition.signature.bind([tensor.dtype for tensor in self.inputs], self.attrs)
        if name not in bound:
            raise ValueError(f"{self.type} has no attr named {name!r}")
        value = bound[name]
        return value.encode() if isinstance(value, str) else value
