"""The windows of an image as channels, and the morphology that is built on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, layout, reductions, segments, selection, shaping
from tensorbrook._src.ops.nn import windows
from tensorbrook._src.ops.nn.sizes import sizes_of


def _axes(
    dims: Dims, ksizes: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: str
) -> list[windows.Axis]:
    axes = windows.slide(shapes.with_rank(dims, 4), ksizes, strides, rates, padding)
    if any(items[0] != 1 or items[-1] != 1 for items in (ksizes, strides, rates)):
        raise errors.UnimplementedError.of("patches can span only the height and the width")
    return axes


def _patch_dims(dims: Dims, **attrs: Any) -> tuple[Any, ...]:
    batch, rows, columns, channels = _axes(dims, **attrs)
    depth = shapes.element_count((rows.size, columns.size, channels.length))
    return batch.count, rows.count, columns.count, depth


def _kernel(images: np.ndarray, **attrs: Any) -> np.ndarray:
    axes = _axes(images.shape, **attrs)
    padded = windows.pad_array(images, axes)
    return np.concatenate([padded[tap] for tap in windows.taps(axes)], -1)


def _lower(images: ir.Value, **attrs: Any) -> ir.Value:
    padded = ir.pad(images, [axis.widths for axis in _axes(images.shape, **attrs)])
    parts = ir.windows(padded, attrs["ksizes"], attrs["strides"], attrs["rates"])
    return ir.reshape(ir.move_axis(parts, 3, -1), _patch_dims(images.shape, **attrs))


def _gradient(call: Call, g: Tensor) -> list[Tensor]:
    """The patches of an image of pixel numbers say where each part of `g` came from."""
    batch, height, width, channels = sizes_of(call.inputs[0], 4)
    numbers = shaping.reshape(creation.range_(1, height * width + 1), [1, height, width, 1])
    origins = shaping.reshape(EXTRACT_PATCHES(numbers, **call.attrs), [-1]) - 1
    parts = shaping.reshape(g, [batch, shaping.size_along(origins, 0), channels])
    pixels = segments.unsorted_segment_sum(
        layout.transpose(parts, [1, 0, 2]), origins, height * width
    )
    return [shaping.reshape(layout.transpose(pixels, [1, 0, 2]), [batch, height, width, channels])]


EXTRACT_PATCHES = Op(
    "ExtractImagePatches(images: T, *, ksizes: list(int), strides: list(int), rates: list(int), "
    "padding: string) -> patches: T",
    kernel=_kernel,
    shape=lambda images, **attrs: _patch_dims(images.dims, **attrs),
    gradient=_gradient,
    lower=_lower,
    types=dtypes.NUMBERS | dtypes.BOOL,
    self_checking=True,
)


def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    """Each window of the images, flattened into the channels of one pixel."""
    ksizes, strides, rates = ([int(item) for item in each] for each in (sizes, strides, rates))
    attrs = {"ksizes": ksizes, "strides": strides, "rates": rates, "padding": padding}
    return EXTRACT_PATCHES(convert_to_tensor(images), name=name, **attrs)


def dilation2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: str,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> Tensor:
    """The largest sum of an element and its filter value in each window, channel by channel."""
    x, filters = convert_alike((input, filters))
    height, width, _ = shapes.with_rank(filters.dims, 3, "the filters")
    if data_format != "NHWC" or height is None or width is None:
        raise ValueError("dilation2d needs the format NHWC, and filters of a known size")

    def windows_of(images: Tensor) -> Tensor:
        flat = extract_patches(images, [1, height, width, 1], strides, dilations, padding)
        return shaping.reshape(flat, [*sizes_of(flat)[:3], height, width, sizes_of(images, 4)[3]])

    inside = windows_of(creation.ones([1, *sizes_of(x, 4)[1:3], 1], dtypes.bool_))
    sums = selection.where(inside, windows_of(x) + filters, np.array(x.dtype.min, x.dtype.numpy))
    return reductions.reduce_max(sums, [3, 4], name=name)


def erosion2d(
    value: Any,
    filters: Any,
    strides: Any,
    padding: str,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> Tensor:
    """The dual of `dilation2d`: the smallest difference from the mirrored filters."""
    x, mirrored = convert_to_tensor(value), layout.reverse(filters, [0, 1])
    return -dilation2d(-x, mirrored, strides, padding, data_format, dilations, name)
