"""The convolution ops. Each kind is a product of an image and filters, with its two transposes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import shaping
from tensorbrook._src.ops.nn import convolution_kernels as kernels, windows


class _Plan:
    """The checked shapes of one convolution, and the way to and from the kernels' layout."""

    def __init__(
        self,
        kind: Convolution,
        image: Dims,
        filters: Dims,
        output: Dims,
        strides: Sequence[int],
        padding: str,
        data_format: str,
        dilations: Sequence[int],
        explicit_paddings: Sequence[int] = (),
        use_cudnn_on_gpu: bool = True,
    ) -> None:
        rank = kind.spatial_rank + 2
        self.channels_first = windows.is_channels_first(data_format, kind.spatial_rank)
        self.image = shapes.with_rank(image, rank, "the input")
        self.filters = shapes.with_rank(filters, rank, "the filters")
        *window, inputs, outputs = self.filters
        channels = self.image[1 if self.channels_first else -1]
        if kind.depthwise:
            channels = shapes.merge_dim(channels, inputs, "the input's and the filters' depths")
            inputs, outputs = 1, None if None in (channels, outputs) else channels * outputs
        elif inputs == 0 or (inputs and channels is not None and channels % inputs):
            raise ValueError(f"the input's depth {channels} must be a multiple of {inputs}")
        elif inputs and channels and outputs and outputs % (channels // inputs):
            raise ValueError(f"{outputs} outputs do not divide into {channels // inputs} groups")
        self.grouped_filters = (*window, inputs, outputs)
        sizes = self.from_channels_last((1, *window, 1))
        axes = windows.slide(self.image, sizes, strides, dilations, padding, explicit_paddings)
        self.axes = [axes[0], *axes[2:], axes[1]] if self.channels_first else axes
        for axis in (self.axes[0], self.axes[-1]):
            if axis.stride != 1 or axis.dilation != 1:
                raise errors.UnimplementedError.of("batch and depth take no stride or dilation")
            if axis.padding not in ("SAME", (0, 0)):
                raise ValueError("batch and depth cannot be padded")
        made = self.from_channels_last((*(axis.count for axis in self.axes[:-1]), outputs))
        if not shapes.compatible(made, output):
            raise ValueError(
                f"an input of shape {shapes.show(self.image)} gives an output of shape "
                f"{shapes.show(made)}, not {shapes.show(output)}"
            )
        self.output = made

    def from_channels_last(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        return (items[0], items[-1], *items[1:-1]) if self.channels_first else items

    def enter(self, x: Any) -> Any:
        """An array or IR value with its channels last."""
        return _moved(x, 1, -1) if self.channels_first else x

    def leave(self, x: Any) -> Any:
        return _moved(x, -1, 1) if self.channels_first else x

    @property
    def how(self) -> ir.Convolution:
        space = [(axis.stride, axis.widths, axis.dilation) for axis in self.axes[1:-1]]
        return ir.Convolution(*zip(*space))


def _moved(x: Any, source: int, destination: int) -> Any:
    if isinstance(x, ir.Value):
        return ir.move_axis(x, source, destination)
    return np.ascontiguousarray(np.moveaxis(x, source, destination))


def _wide(kernel: Rule, a: np.ndarray, b: np.ndarray, *rest: Any) -> np.ndarray:
    if a.itemsize > 2:
        return kernel(a, b, *rest)
    return kernel(a.astype(np.float32), b.astype(np.float32), *rest).astype(a.dtype)


class Convolution:
    """The three ops of one kind of convolution. Each one's gradients are the other two."""

    def __init__(
        self, name: str, spatial_rank: int, more_attrs: str = "", suffix: str = ""
    ) -> None:
        self.spatial_rank, self.depthwise = spatial_rank, name.startswith("Depthwise")
        attrs = (
            f"*, strides: list(int), padding: string, {more_attrs}"
            f"data_format: string = '{windows.CHANNELS_LAST[spatial_rank]}', "
            f"dilations: list(int) = {[1] * (spatial_rank + 2)}) -> output: T"
        )
        sizes = "Tshape" if suffix else "int32"
        common: dict[str, Any] = {
            "types": dtypes.FLOATS | {dtypes.int32},
            "self_checking": True,
            "prefers_native": True,
        }
        self.forward = Op(
            f"{name}(input: T, filter: T, {attrs}",
            kernel=self._forward_kernel,
            shape=lambda x, w, **attrs: _Plan(self, x.dims, w.dims, None, **attrs).output,
            gradient=self._forward_gradient,
            lower=self._lower_forward,
            **common,
        )
        self.to_image = Op(
            f"{name}BackpropInput{suffix}(input_sizes: {sizes}, filter: T, out_backprop: T, "
            + attrs,
            kernel=self._image_kernel,
            shape=self._image_dims,
            gradient=self._image_gradient,
            lower=self._lower_image,
            **common,
        )
        self.to_filters = Op(
            f"{name}BackpropFilter{suffix}(input: T, filter_sizes: int32, out_backprop: T, {attrs}",
            kernel=self._filters_kernel,
            shape=lambda x, sizes, y, **attrs: (
                _Plan(self, x.dims, static.dims(sizes), y.dims, **attrs).filters
            ),
            gradient=self._filters_gradient,
            lower=self._lower_filters,
            **common,
        )

    def _forward_kernel(self, x: np.ndarray, w: np.ndarray, **attrs: Any) -> np.ndarray:
        plan = _Plan(self, x.shape, w.shape, None, **attrs)
        w = w.reshape(plan.grouped_filters)
        return plan.leave(_wide(kernels.convolve, plan.enter(x), w, plan.axes))

    def _lower_forward(self, x: ir.Value, w: ir.Value, **attrs: Any) -> ir.Value:
        plan = _Plan(self, x.shape, w.shape, None, **attrs)
        return plan.leave(ir.convolve(plan.enter(x), ir.reshape(w, plan.grouped_filters), plan.how))

    def _forward_gradient(self, call: Call, g: Tensor) -> list[Tensor | None]:
        (x, w), attrs = call.inputs, call.attrs
        return [
            self.to_image(shaping.shape_of(x), w, g, **attrs) if call.needed[0] else None,
            self.to_filters(x, shaping.shape_of(w), g, **attrs) if call.needed[1] else None,
        ]

    def _image_plan(self, sizes: Dims, w: Dims, y: Dims, attrs: dict[str, Any]) -> _Plan:
        """`sizes` may leave out the batch and the channels."""
        if sizes is not None and len(sizes) == self.spatial_rank:
            batch, channels = y[0] if y else None, w[-2] if w and len(w) > 1 else None
            first = windows.starts_with_channels(attrs["data_format"])
            sizes = (batch, channels, *sizes) if first else (batch, *sizes, channels)
        return _Plan(self, sizes, w, y, **attrs)

    def _image_dims(self, sizes: Tensor, w: Tensor, y: Tensor, **attrs: Any) -> Dims:
        batch, *rest = self._image_plan(static.dims(sizes), w.dims, y.dims, attrs).image
        return (y.dims[0] if batch is None and y.dims else batch, *rest)

    def _image_kernel(self, sizes: np.ndarray, w: np.ndarray, y: np.ndarray, **attrs: Any) -> Any:
        plan = self._image_plan(shapes.as_dims(sizes.tolist()), w.shape, y.shape, attrs)
        w = w.reshape(plan.grouped_filters)
        return plan.leave(_wide(kernels.convolve_to_image, plan.enter(y), w, plan.axes))

    def _lower_image(self, sizes: ir.Value, w: ir.Value, y: ir.Value, **attrs: Any) -> ir.Value:
        plan = self._image_plan(tuple(sizes.static()), w.shape, y.shape, attrs)
        w, shape = ir.reshape(w, plan.grouped_filters), [axis.length for axis in plan.axes]
        return plan.leave(ir.convolve_to_image(plan.enter(y), w, plan.how, shape))

    def _image_gradient(self, call: Call, g: Tensor) -> list[Tensor | None]:
        (_, w, y), attrs = call.inputs, call.attrs
        return [
            None,
            self.to_filters(g, shaping.shape_of(w), y, **attrs) if call.needed[1] else None,
            self.forward(g, w, **attrs) if call.needed[2] else None,
        ]

    def _filters_kernel(self, x: np.ndarray, sizes: np.ndarray, y: np.ndarray, **attrs: Any) -> Any:
        plan = _Plan(self, x.shape, shapes.as_dims(sizes.tolist()), y.shape, **attrs)
        x, y = plan.enter(x), plan.enter(y)
        w = _wide(kernels.convolve_to_filters, x, y, plan.axes, plan.grouped_filters)
        return w.reshape(plan.filters)

    def _lower_filters(self, x: ir.Value, sizes: ir.Value, y: ir.Value, **attrs: Any) -> ir.Value:
        plan = _Plan(self, x.shape, tuple(sizes.static()), y.shape, **attrs)
        w = ir.convolve_to_filters(plan.enter(x), plan.enter(y), plan.how, plan.grouped_filters)
        return ir.reshape(w, plan.filters)

    def _filters_gradient(self, call: Call, g: Tensor) -> list[Tensor | None]:
        (x, _, y), attrs = call.inputs, call.attrs
        return [
            self.to_image(shaping.shape_of(x), g, y, **attrs) if call.needed[0] else None,
            None,
            self.forward(x, g, **attrs) if call.needed[2] else None,
        ]


_EXPLICIT = "explicit_paddings: list(int) = [], "
CONV_2D = Convolution("Conv2D", 2, "use_cudnn_on_gpu: bool = True, " + _EXPLICIT)
CONV_3D = Convolution("Conv3D", 3, suffix="V2")
DEPTHWISE = Convolution("DepthwiseConv2dNative", 2, _EXPLICIT)
