"""The rarer layers of neural networks, and those that TensorFlow's optimizer fuses."""

from __future__ import annotations

import functools
from typing import Any

from tensorbrook._src.core import static
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import call, find, translate_all, translates
from tensorbrook._src.formats.graphs.deferring import NotConstant
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.ops import casts, layout
from tensorbrook._src.ops.nn import activations, blocks, convolution, normalization, patches

_ACTIVATIONS: dict[str, Any] = {
    "GeluApproximate": functools.partial(activations.gelu, approximate=True),
    "GeluExact": activations.gelu,
    "_FusedHardSwish": lambda x: x * activations.relu6(x + 3) / 6,
    "_MklSwish": activations.silu,
}


def _named_step(name: str, *inputs: Tensor) -> Tensor:
    if name in _ACTIVATIONS:
        return _ACTIVATIONS[name](*inputs)
    found: Any = find(name)
    if found is None:
        raise Unsupported.of(f"the fused op {name} is not supported")
    return found.function(*inputs) if hasattr(found, "function") else found(*inputs)


def _finish(
    y: Tensor, args: Any, fused_ops: list[str], epsilon: float, alpha: float, layout: str = "NHWC"
) -> Tensor:
    """Apply the steps that were fused into a product. Each takes its own share of `args`."""
    rest = iter(args)
    for name in fused_ops:
        if name == "BiasAdd":
            y = activations.bias_add(y, next(rest), "NCHW" if layout[1] == "C" else "NHWC")
        elif name == "FusedBatchNorm":
            statistics = [next(rest) for _ in range(4)]
            attrs = {"epsilon": epsilon, "data_format": layout, "is_training": False}
            y = call("FusedBatchNormV3", y, *statistics, **attrs)[0]
        elif name == "LeakyRelu":
            y = activations.leaky_relu(y, alpha)
        else:
            y = _named_step(name, y, *([next(rest)] if name in ("Add", "Mul") else []))
    return y


def _fused(product: str) -> Any:
    def function(
        x: Tensor,
        weights: Tensor,
        args: list[Tensor],
        host_args: Any = (),
        *,
        fused_ops: list[str],
        epsilon: float,
        leakyrelu_alpha: float,
        num_args: int = 0,
        **attrs: Any,
    ) -> Tensor:
        y, order = call(product, x, weights, **attrs), attrs.get("data_format", "NHWC")
        return _finish(y, args, fused_ops, epsilon, leakyrelu_alpha, order)

    return function


@translates("_FusedBatchNormEx")
def _fused_batch_norm(*inputs: Any, activation_mode: str, **attrs: Any) -> list[Tensor]:
    y, *others = call("FusedBatchNormV3", *inputs[:5], **attrs)
    return [_named_step(activation_mode, sum(inputs[5], y)), *others]


@translates("FusedPadConv2D")
def _pad_and_convolve(x: Tensor, pads: Tensor, filters: Tensor, *, mode: str, **attrs: Any) -> Any:
    return call("Conv2D", layout.pad(x, pads, mode), filters, **attrs)


@translates("FusedResizeAndPadConv2D")
def _resize_and_convolve(
    x: Tensor, size: Tensor, *inputs: Tensor, resize_align_corners: bool, **attrs: Any
) -> Tensor:
    resized = call("ResizeBilinear", x, size, align_corners=resize_align_corners)
    return _pad_and_convolve(casts.cast(resized, x.dtype), *inputs, **attrs)


def constant_window(ksize: Tensor, strides: Tensor) -> dict[str, Any]:
    window = {"ksize": static.ints(ksize), "strides": static.ints(strides)}
    if any(sizes is None or None in sizes for sizes in window.values()):
        raise NotConstant.of("the window and the strides must be constants")
    return window


translate_all(
    {
        "_FusedConv2D": _fused("Conv2D"),
        "_FusedConv3D": _fused("Conv3D"),
        "_FusedDepthwiseConv2dNative": _fused("DepthwiseConv2dNative"),
        "_FusedMatMul": _fused("MatMul"),
        "_UnaryOpsComposition": lambda x, *, op_names: functools.reduce(
            lambda x, name: _named_step(name, x), op_names, x
        ),
        "BatchNormWithGlobalNormalization": normalization.batch_norm_with_global_normalization,
        "BatchToSpace": lambda x, crops, *, block_size: blocks.batch_to_space(
            x, [block_size] * 2, crops
        ),
        "BatchToSpaceND": blocks.batch_to_space,
        "Conv": convolution.conv,
        "DepthToSpace": blocks.depth_to_space,
        "Dilation2D": lambda x, filters, *, strides, rates, padding: patches.dilation2d(
            x, filters, strides, padding, "NHWC", rates
        ),
        "LRN": normalization.local_response_normalization,
        "MaxPoolV2": lambda x, *window, **attrs: call(
            "MaxPool", x, **constant_window(*window), **attrs
        ),
        "SpaceToBatch": lambda x, pads, *, block_size: blocks.space_to_batch(
            x, [block_size] * 2, pads
        ),
        "SpaceToBatchND": blocks.space_to_batch,
        "SpaceToDepth": blocks.space_to_depth,
    }
)
