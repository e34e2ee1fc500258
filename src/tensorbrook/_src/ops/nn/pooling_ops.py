"""The pooling ops. Their windows cover every axis, so one kernel serves each rank and format."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.dtypes import OF_STORAGE, DType
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, shaping
from tensorbrook._src.ops.elementwise import in_float32
from tensorbrook._src.ops.nn import windows
from tensorbrook._src.ops.nn.activations import Routed, selected
from tensorbrook._src.ops.nn.windows import Axis


def _axes(
    dims: Dims,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
    data_format: str = "NHWC",
    explicit_paddings: Sequence[int] = (),
) -> list[Axis]:
    rank = 5 if "D" in data_format else 4
    windows.is_channels_first(data_format, rank - 2)
    dims = shapes.with_rank(dims, rank)
    axes = windows.slide(dims, ksize, strides, [1] * rank, padding, explicit_paddings)
    if ksize[0] != 1 or strides[0] != 1:
        raise errors.UnimplementedError.of("pooling across the batch is not supported")
    if padding == "EXPLICIT" and any(max(axis.padding) > axis.size for axis in axes):
        raise ValueError(f"the padding {list(explicit_paddings)} is wider than the window")
    return list(map(_without_idle_taps, axes))


def _without_idle_taps(axis: Axis) -> Axis:
    """Leave out the positions that are padding in every window, so a huge one costs no more."""
    if axis.length is None or axis.size <= axis.length + 1:
        return axis
    if not axis.count:
        return Axis(axis.length, axis.length + 1)
    before, after = axis.widths
    early = max(before - (axis.count - 1) * axis.stride, 0)
    late = min(max(axis.size - before - axis.length, 0), after)
    if early + late >= axis.size:
        return axis
    return axis._replace(size=axis.size - early - late, padding=(before - early, after - late))


def _pooled_dims(dims: Dims, *outputs: Dims, **attrs: Any) -> Dims:
    """The shape of a pooling's result, which each of `outputs` must have."""
    counts: Dims = tuple(axis.count for axis in _axes(dims, **attrs))
    return functools.reduce(shapes.merge, outputs, counts)


def _fold(combine: np.ufunc, x: np.ndarray, axes: Sequence[Axis], fill: Any) -> np.ndarray:
    """Combine each window's elements, an axis at a time."""
    x = windows.pad_array(x, axes, fill)
    for index, axis in enumerate(axes):
        before = (slice(None),) * index
        x = functools.reduce(combine, (x[(*before, axis.tap(i))] for i in range(axis.size)))
    return np.ascontiguousarray(x)


def _lower_windows(x: ir.Value, axes: Sequence[Axis], fill: Any) -> ir.Value:
    """Shaped as the output, followed by the window."""
    padded = ir.pad(x, [axis.widths for axis in axes], fill)
    return ir.windows(padded, [axis.size for axis in axes], [axis.stride for axis in axes])


def _over_window(combiner: str, x: ir.Value, keepdims: bool = False) -> ir.Value:
    return ir.reduce(combiner, x, range(x.ndim // 2, x.ndim), keepdims)


def _for_window(y: ir.Value) -> ir.Value:
    return ir.reshape(y, y.shape + (1,) * y.ndim)


def _lower_overlap(parts: ir.Value, axes: Sequence[Axis]) -> ir.Value:
    """The transpose of `_lower_windows`."""
    total = ir.overlap_add(parts, windows.padded_shape(axes), [axis.stride for axis in axes])
    return ir.slice_(total, windows.interior(axes))


def _lowest(dtype: DType) -> Any:
    return ir.identity_of("maximum", dtype)


def _max_kernel(x: np.ndarray, **attrs: Any) -> np.ndarray:
    return _fold(np.maximum, x, _axes(x.shape, **attrs), _lowest(OF_STORAGE[x.dtype]))


def _lower_max(x: ir.Value, **attrs: Any) -> ir.Value:
    return _over_window("maximum", _lower_windows(x, _axes(x.shape, **attrs), _lowest(x.dtype)))


def _first_maxima(x: np.ndarray, y: np.ndarray, axes: Sequence[Axis]) -> Any:
    """Each tap, with the mask of the windows whose first maximum it is."""
    padded = windows.pad_array(x, axes, _lowest(OF_STORAGE[x.dtype]))
    waiting = np.ones(y.shape, bool)
    for tap in windows.taps(axes):
        chosen = padded[tap] == y
        chosen &= waiting
        waiting ^= chosen
        yield tap, chosen


def _lower_first_maxima(x: ir.Value, y: ir.Value, axes: Sequence[Axis]) -> ir.Value:
    sizes = [axis.size for axis in axes]
    count = math.prod(sizes)
    position = ir.reshape(ir.iota([count], 0, dtypes.int32), sizes)
    is_maximum = ir.equal(_lower_windows(x, axes, _lowest(x.dtype)), _for_window(y))
    first = _over_window("minimum", ir.where(is_maximum, position, count), keepdims=True)
    return ir.equal(position, first)


@in_float32
def _max_backprop_kernel(x: np.ndarray, y: np.ndarray, g: np.ndarray, **attrs: Any) -> np.ndarray:
    axes = _axes(x.shape, **attrs)
    total = np.zeros(windows.padded_shape(axes), g.dtype)
    for tap, chosen in _first_maxima(x, y, axes):
        total[tap] += selected(g, chosen)
    return np.ascontiguousarray(total[windows.interior(axes)])


def _lower_max_backprop(x: ir.Value, y: ir.Value, g: ir.Value, **attrs: Any) -> ir.Value:
    axes = _axes(x.shape, **attrs)

    def route(g: ir.Value) -> ir.Value:
        return _lower_overlap(ir.where(_lower_first_maxima(x, y, axes), _for_window(g), 0), axes)

    result = route(g)
    ir.active_builder().notes[result] = Routed(route, g, x, y)
    return result


def _max_backprop_dims(x: Tensor, y: Tensor, g: Tensor, **attrs: Any) -> Dims:
    return shapes.with_rank(x.dims, len(_pooled_dims(x.dims, y.dims, g.dims, **attrs) or ()))


def _at_maxima_kernel(x: np.ndarray, y: np.ndarray, g: np.ndarray, **attrs: Any) -> np.ndarray:
    axes, result = _axes(x.shape, **attrs), np.zeros(y.shape, g.dtype)
    padded = windows.pad_array(g, axes)
    for tap, chosen in _first_maxima(x, y, axes):
        result += selected(padded[tap], chosen)
    return result


def _lower_at_maxima(x: ir.Value, y: ir.Value, g: ir.Value, **attrs: Any) -> ir.Value:
    axes = _axes(x.shape, **attrs)
    return _over_window(
        "add", ir.where(_lower_first_maxima(x, y, axes), _lower_windows(g, axes, 0), 0)
    )


def _window_attrs(data_format: str) -> str:
    return (
        "ksize: list(int), strides: list(int), padding: string, "
        f"data_format: string = '{data_format}'"
    )


def _define_max_pool(name: str, attrs: str) -> tuple[Op, Op]:
    """The op, and the op for its gradient."""

    def transposed_by(other: str) -> Any:
        def gradient(call: Call, g: Tensor) -> list[Tensor | None]:
            x, y, _ = call.inputs
            for_x = creation.zeros_like(x) if call.needed[0] else None
            return [for_x, None, backward[other](x, y, g, **call.attrs)]

        return gradient

    common: dict[str, Any] = {"types": dtypes.REALS, "prefers_native": True}
    arguments = f"(orig_input: T, orig_output: T, grad: T, *, {attrs}) -> output: T"
    backward = {
        "Grad": Op(
            f"{name}Grad{arguments}",
            kernel=_max_backprop_kernel,
            shape=_max_backprop_dims,
            gradient=transposed_by("GradGrad"),
            lower=_lower_max_backprop,
            **common,
        ),
        "GradGrad": Op(
            f"{name}GradGrad{arguments}",
            kernel=_at_maxima_kernel,
            shape=lambda x, y, g, **attrs: _pooled_dims(
                shapes.merge(x.dims, g.dims), y.dims, **attrs
            ),
            gradient=transposed_by("Grad"),
            lower=_lower_at_maxima,
            **common,
        ),
    }
    forward = Op(
        f"{name}(input: T, *, {attrs}) -> output: T",
        kernel=_max_kernel,
        shape=lambda x, **attrs: _pooled_dims(x.dims, **attrs),
        gradient=lambda call, g: [backward["Grad"](*call.inputs, *call.outputs, g, **call.attrs)],
        lower=_lower_max,
        self_checking=True,
        **common,
    )
    return forward, backward["Grad"]


MAX_POOL, MAX_POOL_BACKPROP = _define_max_pool(
    "MaxPool", _window_attrs("NHWC") + ", explicit_paddings: list(int) = []"
)
MAX_POOL_3D, _ = _define_max_pool("MaxPool3D", _window_attrs("NDHWC"))


def _populations(axes: Sequence[Axis], dtype: np.dtype[Any]) -> np.ndarray:
    """How many elements that are not padding each window has, to broadcast with the output."""
    total = np.ones((), dtype)
    for axis in axes:
        starts = np.arange(axis.count if any(axis.widths) else 1) * axis.stride - axis.widths[0]
        inside = np.minimum(starts + axis.size, axis.length) - np.maximum(starts, 0)
        total = total[..., None] * inside.astype(dtype)
    return total


@in_float32
def _average_kernel(x: np.ndarray, **attrs: Any) -> np.ndarray:
    axes = _axes(x.shape, **attrs)
    return _fold(np.add, x, axes, 0) / _populations(axes, x.dtype)


def _lower_average(x: ir.Value, **attrs: Any) -> ir.Value:
    axes, wide = _axes(x.shape, **attrs), ir.widen(x)
    total = _over_window("add", _lower_windows(wide, axes, 0))
    return ir.cast(total / ir.constant(_populations(axes, wide.dtype.numpy)), x.dtype)


@in_float32
def _spread(g: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
    share = g / _populations(axes, g.dtype)
    for index, axis in reversed(list(enumerate(axes))):
        if axis.size == axis.stride == 1:
            continue
        shape, before = list(share.shape), (slice(None),) * index
        shape[index] = axis.length + sum(axis.widths)
        total = np.zeros(shape, g.dtype)
        for position in range(axis.size):
            total[(*before, axis.tap(position))] += share
        share = total
    return np.ascontiguousarray(share[windows.interior(axes)])


def _lower_spread(shape: ir.Value, g: ir.Value, **attrs: Any) -> ir.Value:
    axes, wide = _axes(tuple(shape.static()), **attrs), ir.widen(g)
    share = _for_window(wide / ir.constant(_populations(axes, wide.dtype.numpy)))
    parts = ir.broadcast(share, [*g.shape, *(axis.size for axis in axes)])
    return ir.cast(_lower_overlap(parts, axes), g.dtype)


def _spread_dims(shape: Tensor, g: Tensor, **attrs: Any) -> Dims:
    dims = static.dims(shape)
    return shapes.with_rank(dims, len(_pooled_dims(dims, g.dims, **attrs) or ()))


def _define_average_pool(name: str, argument: str, attrs: str) -> Op:
    backward = Op(
        f"{name}Grad(orig_input_shape: int32, grad: T, *, {attrs}) -> output: T",
        kernel=lambda shape, g, **attrs: _spread(g, axes=_axes(tuple(shape.tolist()), **attrs)),
        shape=_spread_dims,
        gradient=lambda call, g: [None, forward(g, **call.attrs)],
        lower=_lower_spread,
        types=dtypes.FLOATS,
        prefers_native=True,
    )
    forward: Op = Op(
        f"{name}({argument}: T, *, {attrs}) -> output: T",
        kernel=_average_kernel,
        shape=lambda x, **attrs: _pooled_dims(x.dims, **attrs),
        gradient=lambda call, g: [backward(shaping.shape_of(call.inputs[0]), g, **call.attrs)],
        lower=_lower_average,
        types=dtypes.FLOATS,
        self_checking=True,
        prefers_native=True,
    )
    return forward


AVERAGE_POOL = _define_average_pool("AvgPool", "value", _window_attrs("NHWC"))
AVERAGE_POOL_3D = _define_average_pool("AvgPool3D", "input", _window_attrs("NDHWC"))


def _numbered_shape(shape: Sequence[int], include_batch_in_index: bool) -> list[int]:
    return [shape[0] if include_batch_in_index else 1, *shape[1:]]


def _argmax_kernel(
    x: np.ndarray, Targmax: DType, include_batch_in_index: bool, **attrs: Any
) -> list[np.ndarray]:
    axes, y, beyond = _axes(x.shape, **attrs), _max_kernel(x, **attrs), Targmax.max
    shape = _numbered_shape(x.shape, include_batch_in_index)
    numbers = np.arange(math.prod(shape), dtype=Targmax.numpy).reshape(shape)
    numbers = windows.pad_array(np.broadcast_to(numbers, x.shape), axes, beyond)
    padded, first = windows.pad_array(x, axes), np.full(y.shape, beyond, Targmax.numpy)
    for tap in windows.taps(axes):
        part = padded[tap]
        np.minimum(first, np.where((part == y) | (part != part), numbers[tap], beyond), out=first)
    return [y, first]


def _lower_argmax(
    x: ir.Value, Targmax: DType, include_batch_in_index: bool, **attrs: Any
) -> list[ir.Value]:
    axes, y, beyond = _axes(x.shape, **attrs), _lower_max(x, **attrs), Targmax.max
    shape = _numbered_shape(x.shape, include_batch_in_index)
    numbers = ir.broadcast(ir.reshape(ir.iota([math.prod(shape)], 0, Targmax), shape), x.shape)
    parts = _lower_windows(x, axes, 0)
    is_maximum = ir.equal(parts, _for_window(y)) | ir.not_equal(parts, parts)
    numbers = ir.where(is_maximum, _lower_windows(numbers, axes, beyond), beyond)
    return [y, _over_window("minimum", numbers)]


def _argmax_gradient(call: Call, g: Tensor, unused: None) -> list[Tensor]:
    attrs = {name: call.attrs[name] for name in ("ksize", "strides", "padding")}
    return [MAX_POOL_BACKPROP(call.inputs[0], call.outputs[0], g, **attrs)]


MAX_POOL_WITH_ARGMAX = Op(
    "MaxPoolWithArgmax(input: T, *, ksize: list(int), strides: list(int), Targmax: type = int64, "
    "padding: string, include_batch_in_index: bool = False) -> output: T, argmax: Targmax",
    kernel=_argmax_kernel,
    shape=lambda x, Targmax, include_batch_in_index, **attrs: [_pooled_dims(x.dims, **attrs)] * 2,
    gradient=_argmax_gradient,
    lower=_lower_argmax,
    types={"T": dtypes.REALS, "Targmax": dtypes.INDICES},
    self_checking=True,
)
