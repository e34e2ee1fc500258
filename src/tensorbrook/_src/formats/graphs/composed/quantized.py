"""The ops of models that were trained to be quantized, or rewritten to compute in eight bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import dtypes, static
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import call, translate_all, translates
from tensorbrook._src.formats.graphs.deferring import NotConstant
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.ops import (
    arithmetic,
    bitwise,
    casts,
    creation,
    gathering,
    joining,
    quantization,
    quantized_types as types,
    reductions,
    selection,
    shaping,
)
from tensorbrook._src.ops.quantized_types import from_levels, levels_of, limits, nearest

_EXACT = dtypes.float64  # It holds any sum of products that fits in a qint32.
_FIXED_POINT, _WHOLE_WEIGHT = 2**16, 2**7


def _with_axis(function: Callable[..., Any]) -> Any:
    """To an op, an axis of -1 means none."""
    return lambda *inputs, axis, **attrs: function(
        *inputs, axis=None if axis < 0 else axis, **attrs
    )


def _with_bits(x: Tensor, low: Tensor, high: Tensor, bits: Tensor, **attrs: Any) -> Tensor:
    if (known := static.value(bits)) is None:
        raise NotConstant.of("num_bits must be a constant")
    attrs = {"range_given": True} | attrs
    return types.quantize_and_dequantize(x, low, high, num_bits=int(known), **attrs)


def _range_gradient(g: Tensor, x: Tensor, low: Tensor, high: Tensor, axis: int | None) -> Any:
    kept = selection.where(types.within_range(x, low, high, axis), g, 0)
    return [kept, creation.zeros_like(low), creation.zeros_like(high)]


def _level(x: Any, low: Tensor, high: Tensor, dtype: DType) -> Tensor:
    """The level that stands for a float, which may be one that `dtype` does not have."""
    first, last = limits(dtype)
    scale = arithmetic.divide_no_nan(creation.zeros([], _EXACT) + last - first, _wide(high - low))
    return nearest(_wide(x) * scale) - nearest(_wide(low) * scale) + first


def _wide(x: Any) -> Tensor:
    return casts.cast(x, _EXACT)


def _floats(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    first, last = limits(x.dtype)
    step = _wide(high - low) / (last - first)
    start = selection.where(high == low, _wide(low), nearest(_wide(low) / step) * step)
    return casts.cast(start + (levels_of(x, _EXACT) - first) * step, dtypes.float32)


def _product(multiply: Callable[..., Tensor]) -> Any:
    def apply(a: Tensor, b: Tensor, *ends: Tensor, **attrs: Any) -> list[Tensor]:
        dtype = attrs.pop("Toutput", attrs.pop("out_type", dtypes.qint32))
        factors, step = [], creation.ones([])
        for x, low, high in ((a, *ends[:2]), (b, *ends[2:])):
            factors.append(levels_of(x, _EXACT) - _level(0, low, high, x.dtype))
            step = (high - low) / float(limits(x.dtype)[1] - limits(x.dtype)[0]) * step
        result = from_levels(multiply(*factors, **attrs), dtype)
        return [result, *(step * float(each) for each in limits(dtype))]

    return apply


def _sum(a: Tensor, b: Tensor, *ends: Tensor, dtype: DType, headroom: float) -> list[Tensor]:
    high = reductions.reduce_max(abs(joining.stack(ends))) * headroom
    total = _wide(_floats(a, *ends[:2])) + _wide(_floats(b, *ends[2:]))
    return [from_levels(_level(total, -high, high, dtype), dtype), -high, high]


@translates("RequantizationRange")
def _used_range(x: Tensor, low: Tensor, high: Tensor) -> list[Tensor]:
    values = _floats(x, low, high)
    return [arithmetic.minimum(reductions.reduce_min(values), 0), reductions.reduce_max(values)]


@translates("Requantize")
def _requantize(x: Tensor, *ends: Tensor, out_type: DType) -> list[Tensor]:
    """In fixed point, so that it rounds as TensorFlow does."""
    low, high, new_low, new_high = (shaping.reshape(each, []) for each in ends)
    scale = arithmetic.divide_no_nan(_wide(255 * _FIXED_POINT), _wide(new_high - new_low))
    factor, middle, start = (
        casts.cast(_wide(each) * scale, dtypes.int64)
        for each in (high - low, (low + high) / 2, new_low)
    )
    fixed = bitwise.right_shift(levels_of(x, dtypes.int64) * factor, 32) + middle - start
    return [from_levels((fixed + _FIXED_POINT // 2) // _FIXED_POINT, out_type), new_low, new_high]


def _clipping(*bounds: float) -> Any:
    def apply(x: Tensor, low: Tensor, high: Tensor, *, out_type: DType) -> list[Tensor]:
        levels = levels_of(x, _EXACT)
        for bound, hold in zip(bounds, (arithmetic.maximum, arithmetic.minimum)):
            levels = hold(levels, _level(bound, low, high, x.dtype))
        return [from_levels(levels, out_type), low, high]

    return apply


def _pooling(name: str) -> Any:
    def apply(x: Tensor, low: Tensor, high: Tensor, **attrs: Any) -> list[Tensor]:
        # The cast rounds down, and a mean that is whole must not fall just short.
        return [from_levels(call(name, levels_of(x, _EXACT), **attrs) + 1e-9, x.dtype), low, high]

    return apply


@translates("QuantizedConcat")
def _concat(axis: Tensor, values: list[Tensor], lows: Any, highs: Any) -> list[Tensor]:
    low = arithmetic.minimum(reductions.reduce_min(joining.stack(lows)), 0)
    high, dtype = reductions.reduce_max(joining.stack(highs)), values[0].dtype
    levels = [_level(_floats(*each), low, high, dtype) for each in zip(values, lows, highs)]
    return [from_levels(joining.concat(levels, axis), dtype), low, high]


def _neighbours(length: Tensor, count: Tensor, corners: bool, centers: bool) -> list[Tensor]:
    """For each new pixel, the old ones on either side, and the second's weight in 128ths."""
    old, new = (casts.cast(each, dtypes.float32) for each in (length, count))
    scale = selection.where(corners & (count > 1), (old - 1) / (new - 1), old / new)
    places = creation.range_(new)
    places = (places + 0.5) * scale - 0.5 if centers else places * scale
    floor, ceiling = places // 1, -(-places // 1)
    ends = arithmetic.maximum(floor, 0), arithmetic.minimum(ceiling, old - 1)
    return [casts.cast(each, dtypes.int32) for each in (*ends, (places - floor) * _WHOLE_WEIGHT)]


@translates("QuantizedResizeBilinear")
def _resize(
    x: Tensor, size: Tensor, *ends: Tensor, align_corners: bool, half_pixel_centers: bool
) -> list[Tensor]:
    """In fixed point, so that it rounds as TensorFlow does."""
    if x.dtype is not dtypes.quint8:
        raise Unsupported.of(f"images of {x.dtype.name} are not supported")
    (top, bottom, down), (left, right, across) = (
        _neighbours(shaping.shape(x)[1 + axis], size[axis], align_corners, half_pixel_centers)
        for axis in (0, 1)
    )
    first, second = (
        gathering.gather(levels_of(x, dtypes.int32), each, axis=2) for each in (left, right)
    )
    rows = first * _WHOLE_WEIGHT + (second - first) * across[:, None]
    upper, lower = (gathering.gather(rows, each, axis=1) for each in (top, bottom))
    step = call("TruncateDiv", lower - upper, constant(_WHOLE_WEIGHT))
    levels = (upper + step * down[:, None, None] + _WHOLE_WEIGHT // 2) // _WHOLE_WEIGHT
    return [from_levels(levels, x.dtype), *ends]


@translates("QuantizedBatchNormWithGlobalNormalization")
def _normalize(
    *inputs: Tensor, out_type: DType, variance_epsilon: float, scale_after_normalization: bool
) -> list[Tensor]:
    x, mean, variance, beta, gamma = (_floats(*inputs[at : at + 3]) for at in range(0, 15, 3))
    scale = arithmetic.rsqrt(variance + variance_epsilon)
    scale = scale * gamma if scale_after_normalization else scale
    high = constant(2.0**20)
    x, scale, offset, one = (
        _level(each, -high, high, out_type)
        for each in (x, scale, beta - mean * scale, constant(1.0))
    )
    scaled = casts.cast(x * scale / one, dtypes.int64)
    return [from_levels(_wide(scaled) + offset, out_type), -high, high]


translate_all(
    {
        "Dequantize": _with_axis(types.dequantize),
        "FakeQuantWithMinMaxArgs": quantization.fake_quant_with_min_max_args,
        "FakeQuantWithMinMaxArgsGradient": quantization.fake_quant_with_min_max_args_gradient,
        "FakeQuantWithMinMaxVars": quantization.fake_quant_with_min_max_vars,
        "FakeQuantWithMinMaxVarsGradient": quantization.fake_quant_with_min_max_vars_gradient,
        "FakeQuantWithMinMaxVarsPerChannel": quantization.fake_quant_with_min_max_vars_per_channel,
        "FakeQuantWithMinMaxVarsPerChannelGradient": (
            quantization.fake_quant_with_min_max_vars_per_channel_gradient
        ),
        "QuantizeAndDequantize": lambda x, *, input_min, input_max, **attrs: (
            types.quantize_and_dequantize(x, input_min, input_max, **attrs)
        ),
        "QuantizeAndDequantizeV2": _with_axis(types.quantize_and_dequantize),
        "QuantizeAndDequantizeV3": _with_axis(_with_bits),
        "QuantizeAndDequantizeV4": _with_axis(types.quantize_and_dequantize_v2),
        "QuantizeAndDequantizeV4Grad": _with_axis(_range_gradient),
        "QuantizeDownAndShrinkRange": lambda *inputs, out_type: _requantize(
            *inputs, *_used_range(*inputs), out_type=out_type
        ),
        "QuantizeV2": _with_axis(lambda *inputs, **attrs: list(types.quantize(*inputs, **attrs))),
        "QuantizedAdd": lambda *inputs, Toutput: _sum(*inputs, dtype=Toutput, headroom=2.0**14),
        "QuantizedAvgPool": _pooling("AvgPool"),
        "QuantizedBiasAdd": lambda *inputs, out_type: _sum(
            *inputs, dtype=out_type, headroom=2.0**17
        ),
        "QuantizedConv2D": _product(lambda *inputs, **attrs: call("Conv2D", *inputs, **attrs)),
        "QuantizedMatMul": _product(lambda *inputs, **attrs: call("MatMul", *inputs, **attrs)),
        "QuantizedMaxPool": _pooling("MaxPool"),
        "QuantizedMul": _product(arithmetic.multiply),
        "QuantizedRelu": _clipping(0.0),
        "QuantizedRelu6": _clipping(0.0, 6.0),
        "QuantizedReshape": lambda x, shape, low, high: [shaping.reshape(x, shape), low, high],
    }
)
