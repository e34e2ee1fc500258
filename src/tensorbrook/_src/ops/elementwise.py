"""Factories for ops that apply one scalar function to every element."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from tensorbrook._src.core import dtypes, ir, mode, shapes
from tensorbrook._src.core.conversion import (
    SCALARS,
    convert_alike,
    convert_to_indices,
    convert_to_tensor,
    is_tensor,
)
from tensorbrook._src.core.dtypes import OF_STORAGE, DType
from tensorbrook._src.core.mode import EAGER, kernel_context
from tensorbrook._src.core.op import NATIVE_FROM, OPS, Call, Op, Rule, no_gradient
from tensorbrook._src.core.tensor import EagerTensor, Operators, Tensor, as_storage, wrap
from tensorbrook._src.ops.composites import ELEMENTWISE, rule_for

_current_mode, _ndarray = mode.current, np.ndarray


class Unary(Protocol):
    op: Op

    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    op: Op

    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def in_float32(kernel: Rule) -> Rule:
    """Make a kernel of several steps compute the 16-bit floats in float32, and round once."""

    def widened(*arrays: Any, **attrs: Any) -> Any:
        dtype = arrays[0].dtype
        if dtype.itemsize != 2 or dtype.kind in "iu":
            return kernel(*arrays, **attrs)
        wide = [
            x.astype(np.float32) if hasattr(x, "dtype") and x.dtype == dtype else x for x in arrays
        ]
        return np.asarray(kernel(*wide, **attrs)).astype(dtype)

    return widened


def convert_operands(x: Any, y: Any) -> list[Tensor]:
    """`convert_alike`, with a TypeError for a plain value that cannot take the other's dtype.

    TensorFlow leaves that mistake to the op only for addition.
    """
    first, second = tensors = convert_alike((x, y))
    if first.dtype is not second.dtype:
        for value, other in ((y, first), (x, second)):
            if not is_tensor(value):
                convert_to_tensor(value, other.dtype)
    return tensors


def _lowering(lower: str | Rule | None) -> Rule | None:
    if lower is None or isinstance(lower, str):
        return lower and partial(ir.apply, lower)  # type: ignore[return-value]

    def widened(*args: ir.Value) -> ir.Value:
        result = lower(*map(ir.widen, args))
        return ir.cast(result, args[0].dtype) if result.dtype.is_floating else result

    return widened


def _publish(function: Any, op: Op, doc: str) -> Any:
    function.op, function.__doc__ = op, doc
    function.__name__ = function.__qualname__ = op.name
    return function


def unary(
    name: str,
    doc: str,
    kernel: Rule,
    types: frozenset[DType],
    gradient: Callable[[Tensor, Tensor, Tensor], Any] | None = None,
    lower: str | Rule | None = None,
    signature: str = "(x: T) -> y: T",
    slow: bool = False,
) -> Unary:
    """Define an op and return its public function.

    `gradient` takes (the output's gradient, the input, the output); None means it has none.
    `lower` is the name of a scalar function of the IR, or a function of IR values.
    If the kernel is `slow`, hot eager calls on large tensors use the lowering instead.
    """
    op = Op(
        name + signature,
        kernel=kernel,
        shape=lambda x: x.dims,
        gradient=no_gradient
        if gradient is None
        else lambda call, g: [gradient(g, call.inputs[0], call.outputs[0])],
        lower=_lowering(lower),
        types=types,
        self_checking=True,
        native_from=NATIVE_FROM if slow else None,
        slow_in_halves=True,
    )
    plain_types = types - dtypes.HALVES

    def function(x: Any, name: str | None = None) -> Tensor:
        if type(x) is EagerTensor:
            plain = _current_mode() is EAGER and x.dtype in plain_types
            if plain and not (slow and x.storage.size >= NATIVE_FROM):
                return wrap(kernel_context().run(kernel, x.storage))
        else:
            try:
                x = convert_to_tensor(x)
            except ValueError as error:
                return rule_for(ELEMENTWISE, [x], error)(function, [x], {"name": name})
        return op(x, name=name)

    return _publish(function, op, doc)


def binary(
    name: str,
    doc: str,
    kernel: Rule,
    types: frozenset[DType],
    gradient: tuple[Rule | None, Rule | None] | None = None,
    lower: str | Rule | None = None,
    signature: str = "(x: T, y: T) -> z: T",
) -> Binary:
    """As `unary`, with broadcasting. Each of the two gradients takes (g, x, y, z)."""

    def backward(call: Call, g: Tensor) -> list[Tensor | None]:
        assert gradient
        (x, y), (for_x, for_y), z = call.inputs, gradient, call.outputs[0]
        return [
            unbroadcast(for_x(g, x, y, z), x, y) if for_x and call.needed[0] else None,
            unbroadcast(for_y(g, x, y, z), y, x) if for_y and call.needed[1] else None,
        ]

    op = Op(
        name + signature,
        kernel=kernel,
        shape=lambda x, y: shapes.broadcast(x.dims, y.dims),
        gradient=backward if gradient else no_gradient,
        lower=_lowering(lower),
        types=types,
        self_checking=True,
        slow_in_halves=True,
    )

    def general(x: Any, y: Any, name: str | None = None) -> Tensor:
        if not (isinstance(x, Tensor) and isinstance(y, Tensor)):
            try:
                x, y = convert_alike((x, y)) if op.name == "AddV2" else convert_operands(x, y)
            except ValueError as error:
                return rule_for(ELEMENTWISE, [x, y], error)(function, [x, y], {"name": name})
        return op(x, y, name=name)

    function = _publish(with_eager_shortcut(op, general), op, doc)
    return function


def with_eager_shortcut(op: Op, general: Rule, swapped: bool = False) -> Rule:
    """`general`, with the hottest path there is written out before it: a plain eager `op(x, y)`."""
    kernel, types = op.kernel, op.signature.types["T"] - dtypes.HALVES
    keeps_type = op.signature.outputs[0].type == "T"

    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        if swapped:
            x, y = y, x
        if _current_mode() is EAGER:
            try:
                kind = type(x)
                if kind is EagerTensor:
                    dtype, a = x.dtype, x.storage
                elif kind is float or kind is int:
                    dtype = y.dtype
                    a = SCALARS[kind][dtype][x]
                else:
                    dtype, a = x.dtype, x.handle.storage.array
                kind = type(y)
                if kind is float or kind is int:
                    b = SCALARS[kind][dtype][y]
                elif y.dtype is not dtype:
                    raise TypeError
                else:
                    b = y.storage if kind is EagerTensor else y.handle.storage.array
                if dtype in types:
                    array = kernel_context().run(kernel, a, b)
                    result = EagerTensor()
                    result.storage = array = array if type(array) is _ndarray else as_storage(array)
                    result.dtype = dtype if keeps_type else OF_STORAGE[array.dtype]
                    return result
            except Exception:
                pass  # The general way takes more kinds of operand, and words errors well.
        elif type(x) is EagerTensor and isinstance(y, Operators) and y.dtype is x.dtype in types:
            return op(x, y if type(y) is EagerTensor else y.__tf_tensor__(), name=name)
        return general(x, y) if name is None else general(x, y, name)

    return function


def unbroadcast(g: Tensor, own: Tensor, other: Tensor) -> Tensor:
    """Sum an output's gradient over the axes along which `own` was broadcast to `other`.

    It finds its ops by name, because their families are built with this module's factories.
    """
    dims, other_dims = own.dims, other.dims
    if dims is not None and other_dims is not None:
        if not other_dims or (other_dims in (dims, dims[1:]) and None not in other_dims):
            return g
        if dims == other_dims[1:] and None not in dims:  # A bias.
            return OPS["Sum"](g, convert_to_indices(0))
        added = len(other_dims) - len(dims)
        pairs = list(zip(((1,) * added + dims)[::-1], other_dims[::-1]))
        if all(mine is not None or theirs == 1 for mine, theirs in pairs):
            rank = max(len(dims), len(other_dims))
            axes = [rank - 1 - back for back, pair in enumerate(pairs) if pair[0] == 1 != pair[1]]
            if not axes and added <= 0:
                return g
            if all(axis < added for axis in axes):
                return OPS["Sum"](g, convert_to_indices(list(range(added))))
            g = OPS["Sum"](g, convert_to_indices(axes), keep_dims=True)
            return g if added <= 0 else OPS["Squeeze"](g, squeeze_dims=list(range(added)))
    shape = OPS["Shape"](own)
    axes = OPS["BroadcastGradientArgs"](shape, OPS["Shape"](other))[0]
    return OPS["Reshape"](OPS["Sum"](g, axes), shape)


def _broadcast_axes(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    given = tuple(first.tolist()), tuple(second.tolist())
    both = shapes.broadcast(*given) or ()
    padded = ((1,) * (len(both) - len(each)) + each for each in given)
    spread = ([axis for axis, size in enumerate(each) if size != both[axis]] for each in padded)
    return [np.array(axes, first.dtype) for axes in spread]


Op(
    "BroadcastGradientArgs(s0: T, s1: T) -> r0: T, r1: T",
    kernel=_broadcast_axes,
    shape=lambda first, second: [(None,), (None,)],
    gradient=no_gradient,
    types=dtypes.INDICES,
)
