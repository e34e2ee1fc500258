"""Convolutions as products of an image's windows. The windows are a view, and are never copied."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tensorbrook._src.compiler.cpu.products import Reduce
from tensorbrook._src.core import ir

Shape = Sequence[int]


def _patches(image: ir.Value, filter_shape: Shape, how: ir.Convolution) -> ir.Value:
    """[batch, *places, groups, 1, *taps, channels in a group]."""
    padded = ir.pad(image, [(0, 0), *how.padding, (0, 0)])
    strides = (1, *how.strides, filter_shape[-2])
    return ir.windows(padded, (1, *filter_shape[:-1]), strides, (1, *how.dilations, 1))


def _by_group(x: ir.Value, groups: int, inner: int) -> ir.Value:
    """From [..., groups * inner] to [groups, everything else, inner]."""
    return ir.transpose(ir.reshape(x, (-1, groups, inner)), (1, 0, 2))


def _from_groups(x: ir.Value, shape: Shape) -> ir.Value:
    return ir.reshape(ir.transpose(x, (1, 0, 2)), shape)


def _swap(x: ir.Value) -> ir.Value:
    return ir.transpose(x, (0, 2, 1))


class Expander:
    """With one input channel in each group, a convolution is elementwise products and a sum."""

    def __init__(self, dot: Callable[[ir.Value, ir.Value], ir.Value], reduce: Reduce) -> None:
        self.dot, self.reduce = dot, reduce

    def convolve(
        self, image: ir.Value, filters: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        groups, depth = image.shape[-1] // filters.shape[-2], math.prod(filters.shape[:-1])
        patches = _patches(image, filters.shape, how)
        weights = _by_group(filters, groups, shape[-1] // groups)
        if groups > 1 and filters.shape[-2] == 1:
            terms = ir.reshape(patches, (-1, groups, depth, 1)) * weights
            return ir.reshape(self.reduce("add", terms, [2]), shape)
        return _from_groups(self.dot(_by_group(patches, groups, depth), weights), shape)

    def convolve_to_filters(
        self, image: ir.Value, output: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        groups, depth = image.shape[-1] // shape[-2], math.prod(shape[:-1])
        patches, width = _patches(image, shape, how), shape[-1] // groups
        if groups > 1 and shape[-2] == 1:
            taps_first = ir.transpose(
                ir.reshape(patches, (image.shape[0], -1, groups, depth, 1)), (0, 1, 3, 2, 4)
            )
            terms = taps_first * ir.reshape(output, (image.shape[0], -1, 1, groups, width))
            return ir.reshape(self.reduce("add", terms, [0, 1]), shape)
        left = _swap(_by_group(patches, groups, depth))
        return _from_groups(self.dot(left, _by_group(output, groups, width)), shape)

    def convolve_to_image(
        self, output: ir.Value, filters: ir.Value, how: ir.Convolution, shape: Shape
    ) -> ir.Value:
        *taps, channels, outputs = filters.shape
        groups = shape[-1] // channels
        if max(how.strides) == 1 and (channels >= 8 or (channels == 1 and groups == outputs > 1)):
            return self._flipped(output, filters, how, shape)
        width = outputs // groups
        weights = _swap(_by_group(filters, groups, width))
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
