"""Sampling images at computed positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, creation, gathering, joining, selection, shaping
from tensorbrook._src.ops.nn.sizes import invalid, items_of, sizes_of


def _sample_positions(
    start: Tensor, stop: Tensor, length: Any, count: Any
) -> tuple[Tensor, Tensor]:
    """[box, sample]: positions along one axis, or 0 where the mask says that they are outside."""
    last, gaps = casts.cast(length - 1, dtypes.float32), casts.cast(count - 1, dtypes.float32)
    first = selection.where(gaps > 0, start, 0.5 * (start + stop)) * last
    step = arithmetic.divide_no_nan((stop - start) * last, gaps)
    at = first + casts.cast(creation.range_(count), dtypes.float32) * step
    inside = (at >= 0) & (at <= last)
    return selection.where(inside, at, 0), inside


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_indices: Any,
    crop_size: Any,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Resample each box, given as fractions (top, left, bottom, right) of its image."""
    x, boxes = convert_to_tensor(image), convert_to_tensor(boxes, dtype_hint=dtypes.float32)
    batch, height, width, channels = sizes_of(x, 4)
    size = items_of(shaping.ensure_shape(crop_size, [2]))
    if method not in ("bilinear", "nearest") or any(type(s) is int and s < 1 for s in size):
        raise invalid(f"cannot crop to the size {size} by the method {method!r}")
    boxes = shaping.ensure_shape(casts.cast(boxes, dtypes.float32), [None, 4])
    top, left, bottom, right = joining.split(boxes, 4, 1)
    rows, rows_inside = _sample_positions(top, bottom, height, size[0])
    columns, columns_inside = _sample_positions(left, right, width, size[1])
    rows, columns = rows[:, :, None], columns[:, None, :]
    owners = convert_to_tensor(box_indices, dtype_hint=dtypes.int32)
    known = static.value(owners)
    if known is not None and type(batch) is int and np.any((known < 0) | (known >= batch)):
        raise errors.OutOfRangeError.of(f"the box indices {known} must be in [0, {batch})")
    owners = shaping.reshape(casts.cast(owners, dtypes.int64), [sizes_of(boxes)[0], 1, 1])
    pixels = shaping.reshape(x, [batch * height * width, channels])
    height, width = casts.cast(height, dtypes.int64), casts.cast(width, dtypes.int64)

    def read(row: Tensor, column: Tensor) -> Tensor:
        line = owners * height + casts.cast(row, dtypes.int64)
        found = gathering.gather(pixels, line * width + casts.cast(column, dtypes.int64))
        return casts.cast(found, dtypes.float32)

    def between(value_at: Any, at: Tensor) -> Tensor:
        low = value_at(arithmetic.floor(at))
        return low + (value_at(arithmetic.ceil(at)) - low) * (at - arithmetic.floor(at))[..., None]

    if method == "nearest":
        crops = read(rows + 0.5, columns + 0.5)
    else:
        crops = between(lambda row: between(lambda column: read(row, column), columns), rows)
    inside = rows_inside[:, :, None, None] & columns_inside[:, None, :, None]
    return selection.where(inside, crops, float(extrapolation_value), name)


def _folded(at: np.ndarray, length: int, fill_mode: str) -> np.ndarray:
    """Bring positions outside an axis back into it."""
    if fill_mode == "CONSTANT":
        return at
    if fill_mode == "REFLECT":
        turn = np.fmod(at, 2 * length)
        below = np.where(turn < -length, turn + 2 * length, -turn - 1)
        at = np.where(at < 0, below, np.where(turn >= length, 2 * length - turn - 1, turn))
    elif fill_mode == "WRAP" and length > 1:
        laps = np.trunc(at / (length - 1))
        at = np.where((at < 0) | (at > length - 1), at - length * (laps - (at < 0)), at)
    return at.clip(0, length - 1)


def _transform_kernel(
    images: np.ndarray,
    transforms: np.ndarray,
    output_shape: np.ndarray,
    fill_value: np.ndarray,
    interpolation: str,
    fill_mode: str,
) -> np.ndarray:
    batch, height, width, channels = images.shape
    fill = fill_value.astype(images.dtype)
    y, x = np.ix_(*(np.arange(size, dtype=np.float32) for size in output_shape.tolist()))
    t = transforms.T[..., None, None]
    depth = t[6] * x + t[7] * y + 1
    columns = _folded((t[0] * x + t[1] * y + t[2]) / depth, width, fill_mode)
    rows = _folded((t[3] * x + t[4] * y + t[5]) / depth, height, fill_mode)
    # Two rings of the fill value stand for everything outside.
    framed = np.full((batch, height + 4, width + 4, channels), fill)
    framed[:, 2:-2, 2:-2] = images
    rows = np.where((depth == 0) | np.isnan(rows + columns), -2, rows.clip(-2, height))
    columns = np.nan_to_num(columns).clip(-2, width)
    pixels, line = framed.reshape(batch * (height + 4) * (width + 4), channels), width + 4
    origin = (np.arange(batch)[:, None, None] * (height + 4) + 2) * line + 2
    if interpolation == "NEAREST":
        row, column = (np.trunc(at + np.copysign(0.5, at)).astype(int) for at in (rows, columns))
        return pixels.take(origin + row * line + column, 0)
    row, column = np.floor(rows), np.floor(columns)
    corner = origin + row.astype(int) * line + column.astype(int)
    down, across = (rows - row)[..., None], (columns - column)[..., None]
    upper, lower = (
        (1 - across) * pixels.take(start, 0) + across * pixels.take(start + 1, 0)
        for start in (corner, corner + line)
    )
    return ((1 - down) * upper + down * lower).astype(images.dtype, copy=False)


def _truncated(x: ir.Value) -> ir.Value:
    return ir.where(x < 0, ir.apply("ceil", x), ir.apply("floor", x))


def _clipped(x: ir.Value, low: int, high: int) -> ir.Value:
    return ir.apply("minimum", ir.apply("maximum", x, low), high)


def _lower_folded(at: ir.Value, length: int, fill_mode: str) -> ir.Value:
    if fill_mode == "CONSTANT":
        return _clipped(at, -2, length)
    if fill_mode == "REFLECT":
        turn = at - _truncated(at / (2 * length)) * (2 * length)
        below = ir.where(turn < -length, turn + 2 * length, -turn - 1)
        at = ir.where(at < 0, below, ir.where(turn >= length, 2 * length - turn - 1, turn))
    elif fill_mode == "WRAP" and length > 1:
        laps = _truncated(at / (length - 1)) - ir.cast(at < 0, at.dtype)
        at = ir.where((at < 0) | (at > length - 1), at - length * laps, at)
    return _clipped(at, 0, length - 1)


def _lower_transform(
    images: ir.Value,
    transforms: ir.Value,
    output_shape: ir.Value,
    fill_value: ir.Value,
    interpolation: str,
    fill_mode: str,
) -> ir.Value:
    batch, height, width, channels = images.shape
    if not images.dtype.is_floating or images.size >= 2**31:
        raise ir.Unsupported("its images are integers, or too large")
    grid = (batch, *output_shape.static())
    y, x = (ir.iota(grid, axis, dtypes.float32) for axis in (1, 2))
    t = [ir.reshape(ir.slice_axis(transforms, 1, i, i + 1), (-1, 1, 1)) for i in range(8)]
    depth = t[6] * x + t[7] * y + 1
    columns = _lower_folded((t[0] * x + t[1] * y + t[2]) / depth, width, fill_mode)
    rows = _lower_folded((t[3] * x + t[4] * y + t[5]) / depth, height, fill_mode)
    defined = ir.apply("not_equal", depth, 0) & (rows + columns >= -4)  # False for NaN.
    rows, columns = ir.where(defined, rows, -2), ir.where(defined, columns, -2)
    pixels = ir.widen(ir.reshape(images, (batch * height * width, channels)))
    fill = ir.widen(ir.cast(fill_value, images.dtype))

    def read(row: ir.Value, column: ir.Value) -> ir.Value:
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        line = ir.iota(grid, 0, dtypes.int32) * height + ir.cast(row, dtypes.int32)
        found = ir.gather(pixels, line * width + ir.cast(column, dtypes.int32))
        return ir.where(ir.reshape(inside, (*grid, 1)), found, fill)

    def between(value_at: Any, at: ir.Value) -> ir.Value:
        low = ir.apply("floor", at)
        share = ir.cast(ir.reshape(at - low, (*grid, 1)), pixels.dtype)
        return (1 - share) * value_at(low) + share * value_at(low + 1)

    if interpolation == "NEAREST":
        result = read(*(_truncated(ir.where(at < 0, at - 0.5, at + 0.5)) for at in (rows, columns)))
    else:
        result = between(lambda row: between(lambda column: read(row, column), columns), rows)
    return ir.cast(result, images.dtype)


def _transformed_dims(
    images: Tensor,
    transforms: Tensor,
    size: Tensor,
    fill: Tensor,
    interpolation: str,
    fill_mode: str,
) -> Dims:
    batch, _, _, channels = shapes.with_rank(images.dims, 4, "the images")
    count, terms = shapes.with_rank(transforms.dims, 2, "the transforms")
    shapes.merge((None if count == 1 else count, terms), (batch, 8))
    shapes.with_rank(fill.dims, 0, "fill_value")
    if interpolation not in ("NEAREST", "BILINEAR"):
        raise ValueError(f"interpolation must be NEAREST or BILINEAR, not {interpolation!r}")
    if fill_mode not in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
        raise ValueError(f"fill_mode must be CONSTANT, REFLECT, WRAP or NEAREST, not {fill_mode!r}")
    return (batch, *shapes.with_rank(static.dims(size), 2, "output_shape"), channels)


def _transform_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    """TensorFlow's approximation: the gradient, under the inverse transform."""
    images, transforms, _, fill = call.inputs
    a, b, c, d, e, f, p, q = joining.unstack(transforms, 8, 1)
    adjugate = e - f * q, c * q - b, b * f - c * e, f * p - d, a - c * p, c * d - a * f
    inverse = joining.stack([*adjugate, d * q - e * p, b * p - a * q], 1) / (a * e - b * d)[:, None]
    size, zero = shaping.shape_of(images)[1:3], creation.zeros_like(fill)
    return [PROJECTIVE_TRANSFORM(g, inverse, size, zero, **call.attrs), None, None, None]


PROJECTIVE_TRANSFORM = Op(
    "ImageProjectiveTransformV3(images: dtype, transforms: float32, output_shape: int32, "
    "fill_value: float32, *, interpolation: string, fill_mode: string = 'CONSTANT') "
    "-> transformed_images: dtype",
    kernel=_transform_kernel,
    shape=_transformed_dims,
    gradient=_transform_gradient,
    lower=_lower_transform,
    types={"dtype": dtypes.REALS},
)
