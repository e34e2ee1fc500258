"""The resizing ops and their gradient ops, as gathers and weighted sums along each axis."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import NATIVE_FROM, Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, shaping
from tensorbrook._src.ops.image import resampling
from tensorbrook._src.ops.image.resampling import Taps

Method = Callable[..., Taps]
# Beyond this many inputs for each output, generated code would be long and no quicker.
_MOST_LOWERED_TAPS = 16


def _listed(x: Any) -> Any:
    return x.static() if isinstance(x, ir.Value) else x.tolist()


def _cast(x: Any, dtype: Any) -> Any:
    dtype = dtypes.as_dtype(dtype)
    return ir.cast(x, dtype) if isinstance(x, ir.Value) else x.astype(dtype.numpy, copy=False)


@functools.lru_cache(64)
def _taps(method: Method, inputs: int, outputs: int, *placing: float, **attrs: Any) -> Taps:
    return method(inputs, outputs, *placing, **attrs)


def _both_taps(
    method: Method, inputs: Sequence[int], outputs: Sequence[int], placing: Any, attrs: Any
) -> list[Taps]:
    arguments = zip(inputs, outputs, *map(_listed, placing), strict=True)
    return [_taps(method, *each, **attrs) for each in arguments]


def _weighted(parts: Any, weights: Sequence[Any], interpolates: bool) -> Any:
    if interpolates:  # Unlike a weighted sum, this keeps a flat area exactly flat.
        low, high = parts
        high -= low  # A part is a copy, and reusing it keeps the work in the cache.
        high *= weights[1]
        high += low
        return high
    return functools.reduce(lambda a, b: a + b, (part * w for part, w in zip(parts, weights)))


def _along(x: Any, taps: Taps, axis: int, dtype: DType, method: Method | None) -> Any:
    indices, weights = taps.indices, taps.weights.astype(np.result_type(np.float32, dtype.numpy))
    shape, interpolates = list(x.shape), method is resampling.bilinear
    shape[axis] = indices.shape[1]
    if isinstance(x, ir.Value):
        if len(indices) > _MOST_LOWERED_TAPS:
            raise ir.Unsupported("its filter is very wide")
        parts = [ir.cast(ir.gather(x, ir.constant(row), axis), dtype) for row in indices]
        if method is resampling.nearest:
            return parts[0]
        columns = [ir.constant(row.reshape(-1, *[1] * (3 - axis)), dtype) for row in weights]
        return _weighted(parts, columns, interpolates)
    if method is resampling.nearest:
        return x.take(indices[0], axis)
    # Channels are few, so NumPy is quicker with them and the width as one axis.
    flat = shape[:2] + [shape[2] * shape[3]]
    lines = (x.take(row, axis).astype(dtype.numpy, copy=False).reshape(flat) for row in indices)
    weights = weights[..., None] if axis == 1 else weights.repeat(shape[3], 1)
    return _weighted(lines, list(weights), interpolates).reshape(shape)


def _resample(x: Any, rows: Taps, columns: Taps, dtype: DType, method: Method | None) -> Any:
    if isinstance(x, np.ndarray) and rows.indices.size < x.shape[1]:
        kept = np.arange(rows.indices.size).reshape(rows.indices.shape)
        x, rows = x.take(rows.indices.ravel(), 1), Taps(kept, rows.weights)
    return _along(_along(x, columns, 2, dtype, method), rows, 1, dtype, method)


def _resized_dims(images: Tensor, size: Tensor, *placing: Tensor, **attrs: Any) -> Dims:
    batch, height, width, channels = shapes.with_rank(images.dims, 4, "the images")
    for pair in (size, *placing):
        shapes.merge(pair.dims, (2,))
    if attrs.get("align_corners") and attrs.get("half_pixel_centers"):
        raise ValueError("align_corners and half_pixel_centers exclude each other")
    wanted = static.dims(size) or (None, None)
    if 0 in (height, width, *wanted):
        raise ValueError(f"cannot resize {shapes.show((height, width))} to {shapes.show(wanted)}")
    return (batch, *wanted, channels)


def _define(name: str, method: Method, attrs: str, placing: str = "") -> Op:
    """Nearest neighbours keep the dtype, and their gradient op takes a size, not the original."""
    picks = method is resampling.nearest

    def resize(x: Any, size: Any, *placing: Any, **attrs: Any) -> Any:
        rows, columns = _both_taps(method, x.shape[1:3], _listed(size), placing, attrs)
        return _resample(x, rows, columns, dtypes.as_dtype(x.dtype if picks else "float32"), method)

    def spread(g: Any, original: Any, *placing: Any, **attrs: Any) -> Any:
        size = _listed(original) if picks else original.shape[1:3]
        taps = _both_taps(method, size, g.shape[1:3], placing, attrs)
        rows, columns = (each.transposed(inputs) for each, inputs in zip(taps, size))
        wide = dtypes.float64 if dtypes.as_dtype(g.dtype) is dtypes.float64 else dtypes.float32
        return _cast(_resample(g, rows, columns, wide, None), (g if picks else original).dtype)

    def spread_dims(g: Tensor, original: Tensor, *placing: Tensor, **attrs: Any) -> Dims:
        if picks:
            return _resized_dims(g, original, **attrs)
        batch, _, _, channels = shapes.with_rank(g.dims, 4, "the gradient")
        return shapes.merge(original.dims, (batch, None, None, channels))

    def gradient(call: Call, g: Tensor) -> list[Tensor | None]:
        x, _, *placing = call.inputs
        original = shaping.shape_of(x)[1:3] if picks else x
        return [backward(g, original, *placing, **call.attrs), None, *[None] * len(placing)]

    def spread_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
        first, _, *placing = call.inputs
        resized = forward(g, shaping.shape_of(first)[1:3], *placing, **call.attrs)
        return [casts.cast(resized, first.dtype), None, *[None] * len(placing)]

    inputs = "grads: T, size: int32" if picks else "grads: float32, original_image: T"
    backward = Op(
        f"{name}Grad({inputs}, {placing}*, {attrs}) -> output: T",
        kernel=spread,
        shape=spread_dims,
        gradient=spread_gradient,
        lower=spread,
        types=dtypes.REALS,
        native_from=NATIVE_FROM,
    )
    forward: Op = Op(
        f"{name}(images: T, size: int32, {placing}*, {attrs}) "
        f"-> resized_images: {'T' if picks else 'float32'}",
        kernel=resize,
        shape=_resized_dims,
        gradient=gradient,
        lower=resize,
        types=dtypes.REALS,
        native_from=NATIVE_FROM,
    )
    return forward


_ALIGNED = "align_corners: bool = False"
_CENTRED = f"{_ALIGNED}, half_pixel_centers: bool = False"
NEAREST = _define("ResizeNearestNeighbor", resampling.nearest, _CENTRED)
BILINEAR = _define("ResizeBilinear", resampling.bilinear, _CENTRED)
BICUBIC = _define("ResizeBicubic", resampling.bicubic, _CENTRED)
AREA = _define("ResizeArea", resampling.area, _ALIGNED)
SCALE_AND_TRANSLATE = _define(
    "ScaleAndTranslate",
    resampling.filtered,
    "kernel_type: string = 'lanczos3', antialias: bool = True",
    "scale: float32, translation: float32, ",
)
