"""Intensities, colour spaces and their adjustment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    clipping,
    joining,
    matmul,
    reductions,
    selection,
    shaping,
)
from tensorbrook._src.ops.image.geometry import as_images
from tensorbrook._src.ops.nn.sizes import invalid

# One row for each channel of the input.
_TO_GRAY = [[0.2989], [0.5870], [0.1140]]
_TO_YIQ = [
    [0.299, 0.59590059, 0.2115],
    [0.587, -0.27455667, -0.52273617],
    [0.114, -0.32134392, 0.31119955],
]
_FROM_YIQ = [
    [1, 1, 1],
    [0.95598634, -0.27201283, -1.10674021],
    [0.6208248, -0.64720424, 1.70423049],
]
_TO_YUV = [
    [0.299, -0.14714119, 0.61497538],
    [0.587, -0.28886916, -0.51496512],
    [0.114, 0.43601035, -0.10001026],
]
_FROM_YUV = [[1, 1, 1], [0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0]]


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Cast, and scale between the ranges: [0, 1] for floats, and up to the maximum for integers."""
    x, dtype = convert_to_tensor(image), dtypes.as_dtype(dtype)
    if dtype not in dtypes.REALS:
        raise AttributeError(f"an image's dtype must be an integer or a float, not {dtype.name}")
    if x.dtype is dtype:
        return x
    cast = casts.saturate_cast if saturate and dtype.is_integer else casts.cast
    if not x.dtype.is_integer:
        return cast(x * (dtype.max + 0.5) if dtype.is_integer else x, dtype, name)
    if dtype.is_floating:
        return arithmetic.multiply(casts.cast(x, dtype), 1 / x.dtype.max, name)
    old, new = int(x.dtype.max) + 1, int(dtype.max) + 1
    if old > new:
        return cast(x // (old // new), dtype, name)
    return arithmetic.multiply(cast(x, dtype), new // old, name)


def _on_floats(function: Callable[[Tensor], Tensor], image: Any, saturate: bool = True) -> Tensor:
    x = convert_to_tensor(image)
    wide = casts.widen(x) if x.dtype.is_floating else convert_image_dtype(x, dtypes.float32)
    return convert_image_dtype(function(wide), x.dtype, saturate)


def _like(number: Any, x: Tensor) -> Tensor:
    return casts.cast(convert_to_tensor(number, dtype_hint=x.dtype), x.dtype)


def _three_channels(x: Tensor) -> list[Tensor]:
    if x.dims is not None and x.dims[-1:] not in ((3,), (None,)):
        raise invalid(f"the images must have 3 channels, not shape {x.shape}")
    return joining.unstack(x, 3, -1)


def _hue_and_range(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The hue, the largest channel, and its distance from the smallest."""
    red, green, blue = _three_channels(x)
    top = arithmetic.maximum(arithmetic.maximum(red, green), blue)
    spread = top - arithmetic.minimum(arithmetic.minimum(red, green), blue)
    sixths = selection.where(green == top, blue - red + 2 * spread, red - green + 4 * spread)
    hue = arithmetic.divide_no_nan(selection.where(red == top, green - blue, sixths), 6 * spread)
    return selection.where(hue < 0, hue + 1, hue), top, spread


def _from_hue_and_range(hue: Tensor, top: Tensor, spread: Tensor) -> Tensor:
    sixths = hue * 6
    shortfalls = 2 - abs(sixths - 3), abs(sixths - 2) - 1, abs(sixths - 4) - 1
    return joining.stack([top - spread * clipping.clip_by_value(s, 0, 1) for s in shortfalls], -1)


def _saturation(top: Tensor, spread: Tensor) -> Tensor:
    return arithmetic.divide_no_nan(spread, arithmetic.maximum(top, 0))


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """Hue, saturation and value, each in [0, 1] if the colours are."""
    x = convert_to_tensor(images, dtype_hint=dtypes.float32)
    hue, top, spread = _hue_and_range(casts.widen(x))
    return casts.cast(joining.stack([hue, _saturation(top, spread), top], -1), x.dtype, name)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The inverse of `rgb_to_hsv`."""
    x = convert_to_tensor(images, dtype_hint=dtypes.float32)
    hue, saturation, value = _three_channels(casts.widen(x))
    return casts.cast(_from_hue_and_range(hue, value, saturation * value), x.dtype, name)


def _mixed(images: Any, matrix: list[Any]) -> Tensor:
    x = convert_to_tensor(images)
    return matmul.tensordot(x, convert_to_tensor(matrix, x.dtype), 1)


def rgb_to_yiq(images: Any) -> Tensor:
    """The luma and chroma of NTSC television."""
    return _mixed(images, _TO_YIQ)


def yiq_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yiq`."""
    return _mixed(images, _FROM_YIQ)


def rgb_to_yuv(images: Any) -> Tensor:
    """The luma and chroma of PAL television."""
    return _mixed(images, _TO_YUV)


def yuv_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yuv`."""
    return _mixed(images, _FROM_YUV)


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """The luma, as one channel of the same dtype."""
    return _on_floats(lambda x: _mixed(x, _TO_GRAY), images, saturate=False)


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """Repeat the one channel three times."""
    x = convert_to_tensor(images)
    dims = shapes.with_rank_at_least(x.dims, 2, "a grayscale image")
    if dims is not None:
        x = shaping.ensure_shape(x, shapes.merge(dims, (*dims[:-1], 1)))
    return joining.concat([x] * 3, -1, name or "grayscale_to_rgb")


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Add `delta`, on the scale where white is 1."""
    return _on_floats(lambda x: x + _like(delta, x), image)


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Scale each pixel's distance from the mean of its image's channel."""

    def adjust(x: Tensor) -> Tensor:
        factor = _like(contrast_factor, x)
        if factor.ndim:
            raise invalid(f"contrast_factor must be a scalar, not of shape {factor.shape}")
        mean = reductions.reduce_mean(x, [-3, -2], keepdims=True)
        return (x - mean) * factor + mean

    return _on_floats(adjust, images)


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """gain * image ** gamma, on the scale where white is 1."""
    if (known := static.value(convert_to_tensor(gamma))) is not None and (known < 0).any():
        raise ValueError(f"gamma must not be negative, but is {known}")
    return _on_floats(lambda x: _like(gain, x) * x ** _like(gamma, x), image)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turn the hue by `delta`, in [-1, 1], of a full circle."""
    if isinstance(delta, (int, float)) and not -1 <= delta <= 1:
        raise ValueError(f"delta must be in the interval [-1, 1], not {delta}")

    def adjust(x: Tensor) -> Tensor:
        hue, top, spread = _hue_and_range(x)
        turned = hue + _like(delta, x)
        return _from_hue_and_range(turned - arithmetic.floor(turned), top, spread)

    return _on_floats(adjust, image, saturate=False)


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Multiply the saturation, which stays within [0, 1]."""

    def adjust(x: Tensor) -> Tensor:
        hue, top, spread = _hue_and_range(x)
        scaled = _saturation(top, spread) * _like(saturation_factor, x)
        return _from_hue_and_range(hue, top, top * clipping.clip_by_value(scaled, 0, 1))

    return _on_floats(adjust, image, saturate=False)


def per_image_standardization(image: Any) -> Tensor:
    """Give each image a mean of 0 and, unless it is nearly flat, a variance of 1."""
    x, axes = casts.cast(as_images(image), dtypes.float32), [-3, -2, -1]
    centred = x - reductions.reduce_mean(x, axes, keepdims=True)
    variance = reductions.reduce_mean(centred * centred, axes, keepdims=True)
    least = 1 / casts.cast(shaping.size_between(x, -3, None), dtypes.float32)
    return centred / arithmetic.sqrt(arithmetic.maximum(variance, least))
