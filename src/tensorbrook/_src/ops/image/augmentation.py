"""Random changes to images. Each has a form that keeps a counter, and a stateless one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tensorbrook._src.core import dtypes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, joining, layout, selection, shaping, slicing
from tensorbrook._src.ops.image import codecs, color, geometry
from tensorbrook._src.ops.random.sampling import stateless_uniform, uniform

# Takes the shape, and by keyword minval, maxval and dtype.
Sampler = Callable[..., Tensor]


def _flip(draw: Sampler, image: Any, axis: int) -> Tensor:
    x = geometry.as_images(image)
    batch = shaping.shape_of(x)[:-3]
    # Which half of the numbers flips is as in TensorFlow, where it depends on the rank.
    flips = (draw(batch) < 0.5) == (shaping.rank_of(x) == 3)
    flips = shaping.reshape(flips, joining.concat([batch, [1, 1, 1]], 0))
    return selection.where(flips, layout.reverse(x, [axis]), x)


def _crop(draw: Sampler, value: Any, size: Any, name: str | None) -> Tensor:
    x, size = convert_to_tensor(value), convert_to_tensor(size, dtypes.int32)
    choices = arithmetic.maximum(shaping.shape_of(x) - size + 1, 1)
    offsets = draw(shaping.shape_of(choices), maxval=dtypes.int32.max, dtype=dtypes.int32)
    result = slicing.slice_(x, offsets % choices, size, name)
    result.set_shape(static.dims(size))
    return result


def _change(draw: Sampler, max_delta: Any, limit: float = float("inf")) -> Tensor:
    if not isinstance(max_delta, Tensor) and not 0 <= max_delta <= limit:
        raise ValueError(f"max_delta must be in [0, {limit}], not {max_delta}")
    return draw([], minval=-max_delta, maxval=max_delta)


def _factor(draw: Sampler, lower: Any, upper: Any) -> Tensor:
    if not isinstance(lower, Tensor) and not isinstance(upper, Tensor) and not 0 <= lower < upper:
        raise ValueError(f"the bounds must have 0 <= lower < upper, but are {lower} and {upper}")
    return draw([], minval=lower, maxval=upper)


def _quality(draw: Sampler, lowest: int, highest: int) -> Tensor:
    if not 0 <= lowest < highest <= 100:
        raise ValueError(f"JPEG qualities must rise within [0, 100], not {lowest} to {highest}")
    return draw([], minval=lowest, maxval=highest, dtype=dtypes.int32)


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Reverse the width of each image, half of the time."""
    return _flip(partial(uniform, seed=seed), image, -2)


def stateless_random_flip_left_right(image: Any, seed: Any) -> Tensor:
    """`random_flip_left_right`, decided by a seed of two integers."""
    return _flip(partial(stateless_uniform, seed=seed), image, -2)


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    """Reverse the height of each image, half of the time."""
    return _flip(partial(uniform, seed=seed), image, -3)


def stateless_random_flip_up_down(image: Any, seed: Any) -> Tensor:
    """`random_flip_up_down`, decided by a seed of two integers."""
    return _flip(partial(stateless_uniform, seed=seed), image, -3)


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A part of shape `size`, from anywhere in `value`."""
    return _crop(partial(uniform, seed=seed), value, size, name)


def stateless_random_crop(value: Any, size: Any, seed: Any, name: str | None = None) -> Tensor:
    """`random_crop`, decided by a seed of two integers."""
    return _crop(partial(stateless_uniform, seed=seed), value, size, name)


def random_brightness(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by up to `max_delta` either way."""
    return color.adjust_brightness(image, _change(partial(uniform, seed=seed), max_delta))


def stateless_random_brightness(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`random_brightness`, decided by a seed of two integers."""
    return color.adjust_brightness(image, _change(partial(stateless_uniform, seed=seed), max_delta))


def random_hue(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """`adjust_hue` by up to `max_delta` either way."""
    return color.adjust_hue(image, _change(partial(uniform, seed=seed), max_delta, 0.5))


def stateless_random_hue(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`random_hue`, decided by a seed of two integers."""
    return color.adjust_hue(image, _change(partial(stateless_uniform, seed=seed), max_delta, 0.5))


def random_contrast(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by a factor in [lower, upper)."""
    return color.adjust_contrast(image, _factor(partial(uniform, seed=seed), lower, upper))


def stateless_random_contrast(image: Any, lower: Any, upper: Any, seed: Any) -> Tensor:
    """`random_contrast`, decided by a seed of two integers."""
    return color.adjust_contrast(
        image, _factor(partial(stateless_uniform, seed=seed), lower, upper)
    )


def random_saturation(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by a factor in [lower, upper)."""
    return color.adjust_saturation(image, _factor(partial(uniform, seed=seed), lower, upper))


def stateless_random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Tensor:
    """`random_saturation`, decided by a seed of two integers."""
    return color.adjust_saturation(
        image, _factor(partial(stateless_uniform, seed=seed), lower, upper)
    )


def random_jpeg_quality(
    image: Any, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    """`adjust_jpeg_quality` to a quality in the range."""
    return codecs.adjust_jpeg_quality(
        image, _quality(partial(uniform, seed=seed), min_jpeg_quality, max_jpeg_quality)
    )


def stateless_random_jpeg_quality(
    image: Any, min_jpeg_quality: int, max_jpeg_quality: int, seed: Any
) -> Tensor:
    """`random_jpeg_quality`, decided by a seed of two integers."""
    return codecs.adjust_jpeg_quality(
        image, _quality(partial(stateless_uniform, seed=seed), min_jpeg_quality, max_jpeg_quality)
    )
