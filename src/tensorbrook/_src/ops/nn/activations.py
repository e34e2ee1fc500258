"""Activation functions, and adding a bias."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.dtypes import FLOATS, REALS, DType
from tensorbrook._src.core.op import NATIVE_FROM, Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, creation, joining, selection, transcendental
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.elementwise import in_float32
from tensorbrook._src.ops.folding import fold
from tensorbrook._src.ops.formulas import select

_SELU_SCALE, _SELU_FLOOR = 1.0507009873554805, 1.7580993408473768
# The IR's scalar functions under NumPy's names, so that one formula is kernel and lowering.
_FUNCTIONS = "maximum minimum abs exp expm1 log1p".split()
_IR = SimpleNamespace(where=ir.where, **{name: partial(ir.apply, name) for name in _FUNCTIONS})
_NUMPY = SimpleNamespace(where=select, **{name: getattr(np, name) for name in _FUNCTIONS})


class Routed(NamedTuple):
    """A note on a max pool's gradient: `route` sent each of `g` to where `x` equals that of `y`."""

    route: Callable[[ir.Value], ir.Value]
    g: ir.Value
    x: ir.Value
    y: ir.Value


def _before_routing(gate: Rule) -> Rule:
    """Gating the pooled gradient gives the same, and the large activations need not be kept."""

    def lower(g: ir.Value, x: ir.Value) -> ir.Value:
        note = ir.active_builder().notes.get(g)
        if isinstance(note, Routed) and note.x is x:
            return note.route(gate(note.g, note.y))
        return gate(g, x)

    return lower


def _define(
    signature: str,
    types: frozenset[DType],
    formula: Rule,
    gradient: Rule,
    kernel: Rule | None = None,
) -> Op:
    """`formula` takes NumPy or its stand-in, then the inputs, which all have one shape."""
    is_unary = "gradients: T" not in signature
    return Op(
        signature,
        kernel=kernel
        or in_float32(lambda *xs, **attrs: _like(xs[0], formula(_NUMPY, *xs, **attrs))),
        shape=lambda x, *more, **attrs: shapes.merge(x.dims, more[0].dims) if more else x.dims,
        gradient=gradient,
        lower=lambda *xs, **attrs: ir.cast(formula(_IR, *map(ir.widen, xs), **attrs), xs[0].dtype),
        types=types,
        self_checking=is_unary or kernel is not None,
        native_from=None if kernel else NATIVE_FROM,
        slow_in_halves=True,
    )


def _like(x: np.ndarray, result: Any) -> np.ndarray:
    return np.asarray(result, x.dtype)


def _activation(
    name: str,
    types: frozenset[DType],
    formula: Rule,
    backprop: Rule,
    curvature: Callable[[Tensor], Tensor] | None = None,
    *,
    from_output: bool = False,
    gates: bool = False,
    attrs: str = "",
    kernels: tuple[Rule | None, Rule | None] = (None, None),
) -> Op:
    """Define an activation and its gradient op.

    `backprop` takes a gradient and the activation's input, or its output if `from_output`.
    `curvature` is the derivative in that second argument of the factor that `backprop` applies.
    One that `gates` only passes each element of a gradient, or replaces it by zero.
    """

    def second_order(call: Call, g: Tensor) -> list[Tensor | None]:
        first, at = call.inputs
        for_at = None
        if call.needed[1]:
            for_at = g * first * curvature(at) if curvature else creation.zeros_like(at)
        return [backward(g, at, **call.attrs) if call.needed[0] else None, for_at]

    def first_order(call: Call, g: Tensor) -> list[Tensor]:
        return [backward(g, call.outputs[0] if from_output else call.inputs[0], **call.attrs)]

    second = "outputs" if from_output and curvature else "features"
    backward = _define(
        f"{name}Grad(gradients: T, {second}: T{attrs}) -> backprops: T",
        types,
        backprop,
        second_order,
        kernels[1],
    )
    if gates and backward.lower:
        backward.lower = _before_routing(backward.lower)
    signature = f"{name}(features: T{attrs}) -> activations: T"
    return _define(signature, types, formula, first_order, kernels[0])


def selected(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`np.where(mask, values, 0)` as a product of bits, which has no branches to mispredict."""
    return (values.view(f"u{values.itemsize}") * mask).view(values.dtype)


def _relu_backprop_kernel(g: np.ndarray, x: np.ndarray) -> np.ndarray:
    if g.shape != x.shape:
        raise ValueError("the shapes differ")
    return selected(g, x > 0)


def _where_negative(y: Tensor) -> Tensor:
    return casts.cast(y < 0, y.dtype)


def _softplus_curvature(x: Tensor) -> Tensor:
    return transcendental.sigmoid(x) * transcendental.sigmoid(-x)


def _softsign_curvature(x: Tensor) -> Tensor:
    base = 1 + abs(x)
    return (2 * _where_negative(x) - 2 * _where_negative(-x)) / (base * base * base)


RELU = _activation(
    "Relu",
    REALS,
    lambda xp, x: xp.maximum(x, 0),
    lambda xp, g, x: xp.where(x > 0, g, 0),
    from_output=True,
    gates=True,
    kernels=(lambda x: np.maximum(x, x.dtype.type(0)), _relu_backprop_kernel),
)
RELU6 = _activation(
    "Relu6",
    REALS,
    lambda xp, x: xp.minimum(xp.maximum(x, 0), 6),
    lambda xp, g, x: xp.where((x > 0) & (x < 6), g, 0),
    from_output=True,
    gates=True,
)
LEAKY_RELU = _activation(
    "LeakyRelu",
    FLOATS,
    lambda xp, x, alpha: xp.where(x > 0, x, x * alpha),
    lambda xp, g, x, alpha: xp.where(x > 0, g, g * alpha),
    attrs=", *, alpha: float = 0.2",
)
ELU = _activation(
    "Elu",
    FLOATS,
    lambda xp, x: xp.where(x < 0, xp.expm1(xp.minimum(x, 0)), x),
    lambda xp, g, y: xp.where(y < 0, g * (y + 1), g),
    _where_negative,
    from_output=True,
)
SELU = _activation(
    "Selu",
    FLOATS,
    lambda xp, x: xp.where(x < 0, _SELU_FLOOR * xp.expm1(xp.minimum(x, 0)), _SELU_SCALE * x),
    lambda xp, g, y: g * xp.where(y < 0, y + _SELU_FLOOR, _SELU_SCALE),
    _where_negative,
    from_output=True,
)
SOFTPLUS = _activation(
    "Softplus",
    FLOATS,
    lambda xp, x: xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x))),
    lambda xp, g, x: g / (1 + xp.exp(-x)),
    _softplus_curvature,
)
SOFTSIGN = _activation(
    "Softsign",
    FLOATS,
    lambda xp, x: x / (1 + xp.abs(x)),
    lambda xp, g, x: g / ((1 + xp.abs(x)) * (1 + xp.abs(x))),
    _softsign_curvature,
)


@elementwise_in(1)
def relu(features: Any, name: str | None = None) -> Tensor:
    """max(features, 0)."""
    return RELU(convert_to_tensor(features), name=name)


@elementwise_in(1)
def relu6(features: Any, name: str | None = None) -> Tensor:
    """min(max(features, 0), 6)."""
    return RELU6(convert_to_tensor(features), name=name)


def crelu(features: Any, axis: Any = -1, name: str | None = None) -> Tensor:
    """The relu of `features` and that of its negation, joined along `axis`."""
    x = convert_to_tensor(features)
    return RELU(joining.concat([x, -x], axis), name=name)


@elementwise_in(1)
def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """`features`, with the negative ones multiplied by `alpha`."""
    x = convert_to_tensor(features)
    if x.dtype.is_integer:
        x = casts.cast(x, dtypes.float32)
    if hasattr(alpha, "__tf_tensor__"):
        return selection.where(x > 0, x, x * casts.cast(alpha, x.dtype), name)
    return LEAKY_RELU(x, alpha=float(np.float32(alpha)), name=name)


@elementwise_in(1)
def elu(features: Any, name: str | None = None) -> Tensor:
    """`features`, with exp(x) - 1 for each negative x."""
    return ELU(convert_to_tensor(features), name=name)


@elementwise_in(1)
def selu(features: Any, name: str | None = None) -> Tensor:
    """An `elu`, scaled so that it keeps a mean of 0 and a variance of 1."""
    return SELU(convert_to_tensor(features), name=name)


@elementwise_in(1)
def softplus(features: Any, name: str | None = None) -> Tensor:
    """log(1 + exp(features)), without overflow."""
    return SOFTPLUS(convert_to_tensor(features), name=name)


@elementwise_in(1)
def softsign(features: Any, name: str | None = None) -> Tensor:
    """features / (1 + |features|)."""
    return SOFTSIGN(convert_to_tensor(features), name=name)


@elementwise_in(1)
def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Tensor:
    """x times the normal distribution function at x, or with `approximate` its tanh form."""
    x = convert_to_tensor(features)
    if not x.dtype.is_floating:
        raise ValueError(f"gelu needs floating-point features, not {x.dtype.name}")
    if approximate:
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))
        return 0.5 * x * (1.0 + transcendental.tanh(inner))
    return 0.5 * x * transcendental.erfc(x * -math.sqrt(0.5))


@elementwise_in(1)
def silu(features: Any, beta: Any = 1.0) -> Tensor:
    """features * sigmoid(beta * features)."""
    x = convert_to_tensor(features)
    plain = isinstance(beta, (int, float)) and beta == 1
    return x * transcendental.sigmoid(x if plain else x * casts.cast(beta, x.dtype))


def _channel_axis(rank: int, data_format: str) -> int:
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be NHWC or NCHW, not {data_format!r}")
    return 1 if data_format == "NCHW" else rank - 1


def _biased_dims(value: Tensor, bias: Tensor, data_format: str) -> Dims:
    (channels,) = shapes.with_rank(bias.dims, 1, "the bias")
    dims = shapes.with_rank_at_least(value.dims, 2)
    if dims is None:
        return None
    axis = _channel_axis(len(dims), data_format)
    channels = shapes.merge_dim(dims[axis], channels, "the numbers of channels and of biases")
    return (*dims[:axis], channels, *dims[axis + 1 :])


def _bias_shape(rank: int, data_format: str) -> list[int]:
    return [-1] + [1] * (rank - 1 - _channel_axis(rank, data_format))


def _bias_add_kernel(value: np.ndarray, bias: np.ndarray, data_format: str) -> np.ndarray:
    if value.ndim < 2 or bias.shape != (value.shape[_channel_axis(value.ndim, data_format)],):
        raise ValueError("there must be one bias for each channel")
    return value + (bias if data_format == "NHWC" else bias[(...,) + (None,) * (value.ndim - 2)])


def _other_axes(rank: int, data_format: str) -> tuple[int, ...]:
    return tuple(axis for axis in range(rank) if axis != _channel_axis(rank, data_format))


def _bias_dims(g: Tensor, data_format: str) -> Dims:
    dims = shapes.with_rank_at_least(g.dims, 2)
    return (None if dims is None else dims[_channel_axis(len(dims), data_format)],)


BIAS_ADD = Op(
    "BiasAdd(value: T, bias: T, *, data_format: string = 'NHWC') -> output: T",
    kernel=_bias_add_kernel,
    shape=_biased_dims,
    gradient=lambda call, g: [g, BIAS_ADD_GRAD(g, **call.attrs) if call.needed[1] else None],
    lower=lambda value, bias, data_format: (
        value + ir.reshape(bias, _bias_shape(value.ndim, data_format))
    ),
    types=dtypes.NUMBERS,
    slow_in_halves=True,
    self_checking=True,
)
BIAS_ADD_GRAD: Op = Op(
    "BiasAddGrad(out_backprop: T, *, data_format: string = 'NHWC') -> output: T",
    kernel=in_float32(lambda g, data_format: fold(np.add, g, _other_axes(g.ndim, data_format))),
    shape=_bias_dims,
    gradient=lambda call, g: [BIAS_ADD(creation.zeros_like(call.inputs[0]), g, **call.attrs)],
    lower=lambda g, data_format: ir.reduce("add", g, _other_axes(g.ndim, data_format)),
    types=dtypes.NUMBERS,
)


def bias_add(
    value: Any, bias: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Add a vector along the channels: the last axis, or the second if the format is "NC..."."""
    if data_format is None or (data_format.startswith("N") and data_format.endswith("C")):
        data_format = "NHWC"
    elif data_format.startswith("NC"):
        data_format = "NCHW"
    else:
        raise ValueError(f"data_format must look like N...C or NC..., not {data_format!r}")
    return BIAS_ADD(*convert_alike((value, bias)), data_format=data_format, name=name)
