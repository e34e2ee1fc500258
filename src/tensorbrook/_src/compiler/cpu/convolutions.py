"""Convolutions as products of an image's windows. The windows are a view, and are never copied."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tensorbrook._src.compiler.cpu.indexing import VIEWS
from tensorbrook._src.compiler.cpu.products import Reduce, divisor_near, stored, transposed
from tensorbrook._src.core import ir

Shape = Sequence[int]
_LONGEST_LINE = 1024


def _patches(image: ir.Value, filter_shape: Shape, how: ir.Convolution) -> ir.Value:
    """[batch, *places, groups, 1, *taps, channels in a group]."""
    padded = ir.pad(image, [(0, 0), *how.padding, (0, 0)])
    if math.prod(filter_shape[:-2]) > math.prod(how.strides) and _is_rearranged(padded):
        padded = stored(padded)  # Or the windows, which are larger, would have to be.
    strides = (1, *how.strides, filter_shape[-2])
    return ir.windows(padded, (1, *filter_shape[:-1]), strides, (1, *how.dilations, 1))


def _is_rearranged(x: ir.Value) -> bool:
    while x.primitive in ("reshape", "slice"):
        x = x.args[0]
    return x.primitive in VIEWS


def _repeat_channels(image: ir.Value, times: int) -> ir.Value:
    if times == 1:
        return image
    repeated = ir.broadcast(ir.reshape(image, (-1, 1)), (image.size, times))
    return ir.reshape(repeated, (*image.shape[:-1], -1))


def _by_group(x: ir.Value, groups: int, inner: int) -> ir.Value:
    """From [..., groups * inner] to [groups, everything else, inner]."""
    return ir.transpose(ir.reshape(x, (-1, groups, inner)), (1, 0, 2))


def _from_groups(x: ir.Value, shape: Shape) -> ir.Value:
    return ir.reshape(ir.transpose(x, (1, 0, 2)), shape)


class Expander:
    """With one input channel in each group, a convolution is elementwise products and a sum."""

    def __init__(
        self, dot: Callable[[ir.Value, ir.Value], ir.Value], reduce: Reduce, lanes: int
    ) -> None:
        self.dot, self.reduce, self.lanes = dot, reduce, lanes

    def convolve(
        self, image: ir.Value, filters: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        groups, depth = image.shape[-1] // filters.shape[-2], math.prod(filters.shape[:-1])
        if groups > 1 and filters.shape[-2] == 1:
            lines = self._lines(image, filters.shape, how)
            weights = ir.reshape(filters, (depth, 1, -1))
            if (places := lines.shape[-1] // shape[-1]) > 1:
                weights = stored(ir.broadcast(weights, (depth, places, shape[-1])))
            terms = lines * ir.reshape(weights, (depth, -1))
            return ir.reshape(self.reduce("add", terms, [2]), shape)
        patches = _by_group(_patches(image, filters.shape, how), groups, depth)
        weights = _by_group(filters, groups, shape[-1] // groups)
        return _from_groups(self.dot(patches, weights), shape)

    def convolve_to_filters(
        self, image: ir.Value, output: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        groups, depth = image.shape[-1] // shape[-2], math.prod(shape[:-1])
        if groups > 1 and shape[-2] == 1:
            lines = self._lines(image, shape, how)
            terms = lines * ir.reshape(output, (image.shape[0], -1, 1, lines.shape[-1]))
            by_place = ir.reshape(self.reduce("add", terms, [0, 1]), (depth, -1, shape[-1]))
            return ir.reshape(ir.reduce("add", by_place, [1]), shape)
        left = transposed(_by_group(_patches(image, shape, how), groups, depth))
        return _from_groups(self.dot(left, _by_group(output, groups, shape[-1] // groups)), shape)

    def _lines(self, image: ir.Value, filter_shape: Shape, how: ir.Convolution) -> ir.Value:
        """[batch, lines, taps, the outputs of a place, or of several if they are too few]."""
        outputs = filter_shape[-1]
        patches = _patches(_repeat_channels(image, outputs // image.shape[-1]), filter_shape, how)
        width, places = patches.shape[image.ndim - 2], 1
        if outputs < self.lanes and how.strides[-1] == 1:
            places = divisor_near(width, _LONGEST_LINE // outputs)
        depth = math.prod(filter_shape[:-1])
        lines = ir.reshape(patches, (image.shape[0], -1, places * outputs, depth))
        return ir.transpose(lines, (0, 1, 3, 2))

    def convolve_to_image(
        self, output: ir.Value, filters: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        *taps, channels, outputs = filters.shape
        groups = shape[-1] // channels
        if channels == 1 and outputs > groups > 1:
            repeated = self.convolve_to_image(output, filters, how, (*shape[:-1], outputs))
            return ir.reshape(ir.reduce("add", ir.reshape(repeated, (*shape, -1)), [-1]), shape)
        if max(how.strides) == 1 and (channels >= 8 or (channels == 1 and groups > 1)):
            return self._flipped(output, filters, how, shape)
        width = outputs // groups
        weights = transposed(_by_group(filters, groups, width))
        patches = self.dot(_by_group(output, groups, width), weights)
        patches = _from_groups(patches, (*output.shape[:-1], groups, 1, *taps, channels))
        widths = [(0, 0), *how.padding, (0, 0)]
        padded = [size + sum(pair) for size, pair in zip(shape, widths)]
        image = overlap_add(patches, padded, (1, *how.strides, channels), (1, *how.dilations, 1))
        return ir.pad(image, [(-before, -after) for before, after in widths])

    def _flipped(
        self, output: ir.Value, filters: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        """Without strides, the transpose is a convolution too, by the mirrored filters."""
        *taps, channels, outputs = filters.shape
        groups = shape[-1] // channels
        mirrored = ir.slice_(filters, [slice(None, None, -1)] * len(taps))
        split = ir.reshape(mirrored, (-1, channels, groups, outputs // groups))
        flipped = ir.reshape(
            ir.transpose(split, (0, 3, 2, 1)), (*taps, outputs // groups, shape[-1])
        )
        reaches = [(size - 1) * dilation for size, dilation in zip(taps, how.dilations)]
        padding = tuple(
            (reach - before, reach - after) for reach, (before, after) in zip(reaches, how.padding)
        )
        return self.convolve(output, flipped, how._replace(padding=padding), shape)


def overlap_add(x: ir.Value, shape: Shape, strides: Shape, dilations: Shape) -> ir.Value:
    """Windows that do not overlap need no adding: they are only rearranged and padded."""
    rank = len(shape)
    counts, sizes = x.shape[:rank], x.shape[rank:]
    axes = list(zip(counts, sizes, strides, dilations))
    if not all(
        size == 1 or (dilation == 1 and (size == stride or count == 1))
        for count, size, stride, dilation in axes
    ):
        return ir.overlap_add(x, shape, strides, dilations)
    paired = ir.transpose(x, [axis + half for axis in range(rank) for half in (0, rank)])
    tiled = ir.reshape(paired, [count * size for count, size in zip(counts, sizes)])
    steps = [stride if size == 1 and count > 1 else 1 for count, size, stride, _ in axes]
    spare = [whole - (size - 1) * step - 1 for whole, size, step in zip(shape, tiled.shape, steps)]
    return ir.pad(tiled, [(0, after) for after in spare], 0, steps)
