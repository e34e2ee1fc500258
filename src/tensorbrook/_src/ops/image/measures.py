"""Edges, noise, and the likeness of two images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    joining,
    layout,
    reductions,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.image import color
from tensorbrook._src.ops.nn import activations, convolution, pooling
from tensorbrook._src.ops.nn.sizes import invalid, sizes_of

_WHOLE_IMAGE = [-3, -2, -1]


def _differences(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: Any, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    x = convert_to_tensor(images)
    if x.ndim not in (3, 4):
        raise ValueError(f"images must have either 3 or 4 dimensions, not shape {x.shape}")
    down, across = (reductions.reduce_sum(abs(each), _WHOLE_IMAGE) for each in _differences(x))
    return arithmetic.add(down, across, name)


def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    """The step to the next pixel down, and to the next across, for a batch of images."""
    x = convert_to_tensor(image)
    shapes.with_rank(x.dims, 4, "the images")
    down, across = _differences(x)
    none, last = (0, 0), (0, 1)
    return layout.pad(down, [none, last, none, none]), layout.pad(across, [none, none, last, none])


def sobel_edges(image: Any) -> Tensor:
    """The Sobel filter down and across a batch of images, in a new last axis."""
    x = layout.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)], "REFLECT")
    down, across = x[:, 2:] - x[:, :-2], x[:, :, 2:] - x[:, :, :-2]
    down = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    return joining.stack([down, across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]], -1)


def _comparable(a: Any, b: Any, max_val: Any) -> tuple[Tensor, Tensor, Tensor]:
    a, b = convert_to_tensor(a), convert_to_tensor(b)
    if not a.shape.with_rank_at_least(3)[-3:].is_compatible_with(b.shape[-3:]):
        raise invalid(f"images of shapes {a.shape} and {b.shape} cannot be compared")
    peak = casts.cast(max_val, a.dtype)
    a, b, peak = (color.convert_image_dtype(each, dtypes.float32) for each in (a, b, peak))
    return a, b, peak


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio, in decibels."""
    a, b, peak = _comparable(a, b, max_val)
    error = reductions.reduce_mean(arithmetic.squared_difference(a, b), _WHOLE_IMAGE)
    ratio = 2 * transcendental.log(peak) - transcendental.log(error)
    return arithmetic.multiply(ratio, 10 / math.log(10), name)


def _on_batch(function: Any, x: Tensor) -> Tensor:
    """Apply a function of one batch of images to any arrangement of them."""
    y = function(shaping.reshape(x, [-1, *(shaping.size_along(x, i) for i in _WHOLE_IMAGE)]))
    return shaping.reshape(y, joining.concat([shaping.shape_of(x)[:-3], sizes_of(y)[1:]], 0))


def _similarity_maps(
    a: Tensor, b: Tensor, peak: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """The luminance term, and the term of contrast and structure (Wang et al., 2004)."""
    if any(length is not None and length < size for length in a.shape[-3:-1] or ()):
        raise invalid(f"images of shape {a.shape} are smaller than the filter of size {size}")
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / float(sigma)) ** 2)
    bell = (bell / bell.sum()).astype(np.float32)

    def blur_batch(x: Tensor) -> Tensor:
        for shape in ((size, 1, 1, 1), (1, size, 1, 1)):
            filters = layout.tile(bell.reshape(shape), [1, 1, shaping.size_along(x, 3), 1])
            x = convolution.depthwise_conv2d(x, filters, 1, "VALID")
        return x

    mean_a, mean_b, product, power = (
        _on_batch(blur_batch, x) for x in (a, b, a * b, a * a + b * b)
    )
    cross, squares = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    c1, c2 = arithmetic.square(k1 * peak), arithmetic.square(k2 * peak)
    return (cross + c1) / (squares + c1), (2 * product - cross + c2) / (power - squares + c2)


def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
    return_index_map: bool = False,
) -> Tensor:
    """The structural similarity of each pair of images, or of each pair of windows."""
    a, b, peak = _comparable(img1, img2, max_val)
    luminance, structure = _similarity_maps(a, b, peak, int(filter_size), filter_sigma, k1, k2)
    return reductions.reduce_mean(luminance * structure, -1 if return_index_map else _WHOLE_IMAGE)


def _halved(x: Tensor) -> Tensor:
    return pooling.avg_pool2d(x, 2, 2, "SAME")


def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """A weighted geometric mean of similarities, with the images halved from each to the next."""
    (a, b, peak), terms = _comparable(img1, img2, max_val), []
    for scale, power in enumerate(power_factors):
        if scale:
            a, b = _on_batch(_halved, a), _on_batch(_halved, b)
        luminance, structure = _similarity_maps(a, b, peak, int(filter_size), filter_sigma, k1, k2)
        term = luminance * structure if scale == len(power_factors) - 1 else structure
        terms.append(activations.relu(reductions.reduce_mean(term, [-3, -2])) ** power)
    return reductions.reduce_mean(math.prod(terms[1:], start=terms[0]), -1)
