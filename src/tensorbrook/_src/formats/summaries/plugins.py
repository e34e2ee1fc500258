"""Summaries in the forms that TensorBoard's dashboards read. Each says whether it was written."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.summaries import writers
from tensorbrook._src.ops import (
    arithmetic,
    asserts,
    audio as audio_ops,
    casts,
    creation,
    joining,
    reductions,
    segments,
    selection,
    shape_asserts,
    shaping,
)
from tensorbrook._src.ops.image import codecs, color
from tensorbrook._src.ops.strings import numbers
from tensorbrook._src.tracing.control_flow.folds import map_fn

_DEFAULT_BUCKETS = 30
_WAV_ENCODING = b"\x10\x0b"  # The audio dashboard's own message, with field 2 set to WAV.


def _write(
    plugin: str,
    name: str,
    value: Callable[[], Any],
    step: Any,
    description: str | None,
    content: bytes = b"",
) -> Tensor:
    metadata = protos.SummaryMetadata(
        plugin_data={"plugin_name": plugin, "content": content}, summary_description=description
    )
    with writers.summary_scope(name, f"{plugin.removesuffix('s')}_summary") as (tag, _):
        return writers.write(tag, value, step, metadata)


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Write one real number."""
    data = convert_to_tensor(data)
    shapes.with_rank(data.dims, 0, "a scalar summary's data")
    return _write("scalars", name, lambda: casts.cast(data, dtypes.float32), step, description)


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Write strings of Markdown. A vector or a matrix is shown as a table."""
    data = convert_to_tensor(data)
    if data.dtype is not dtypes.string:
        raise TypeError(f"a text summary's data must be strings, not {data.dtype.name}")
    return _write("text", name, lambda: data, step, description)


def _buckets(data: Any, count: Any) -> Tensor:
    """The left edge, the right edge and the number of values, for each of `count` equal ranges."""
    values = shaping.reshape(casts.cast(convert_to_tensor(data), dtypes.float64), [-1])
    count = arithmetic.maximum(casts.cast(convert_to_tensor(count), dtypes.int32), 0)
    bounds = joining.stack([reductions.reduce_min(values), reductions.reduce_max(values)])
    bounds = selection.where(shaping.size(values) > 0, bounds, creation.zeros_like(bounds))
    low, high = bounds[0], bounds[1]
    parts = casts.cast(count, dtypes.float64)
    position = (values - low) / ((high - low) / parts)
    # The largest value belongs to the last range, and so do all if the ranges have no width.
    index = casts.cast(selection.where(position < parts, position, parts - 1), dtypes.int32)
    counts = segments.unsorted_segment_sum(creation.ones_like(values), index, count)
    edges = creation.linspace(low, high, count + 1)
    return joining.stack([edges[:-1], edges[1:], counts], axis=1)


def histogram(
    name: str, data: Any, step: Any = None, buckets: Any = None, description: str | None = None
) -> Tensor:
    """Write how the values of `data` are spread over `buckets` equal ranges, or 30."""
    count = _DEFAULT_BUCKETS if buckets is None else buckets
    return _write("histograms", name, lambda: _buckets(data, count), step, description)


def _first(data: Any, rank: int, max_outputs: Any) -> Tensor:
    shape_asserts.assert_rank(data, rank)
    asserts.assert_non_negative(max_outputs)
    return convert_to_tensor(data)[:max_outputs]


def image(
    name: str, data: Any, step: Any = None, max_outputs: Any = 3, description: str | None = None
) -> Tensor:
    """Write the first images of a batch of shape [count, height, width, channels]."""

    def encoded() -> Tensor:
        images = color.convert_image_dtype(_first(data, 4, max_outputs), dtypes.uint8, True)
        width_and_height = numbers.as_string(shaping.shape(images)[2:0:-1])
        return joining.concat([width_and_height, codecs.encode_png(images)], 0)

    return _write("images", name, encoded, step, description)


def audio(
    name: str,
    data: Any,
    sample_rate: Any,
    step: Any = None,
    max_outputs: Any = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> Tensor:
    """Write the first clips of a batch of shape [count, frames, channels], from -1 to 1."""
    if encoding not in (None, "wav"):
        raise ValueError(f"the only audio encoding is 'wav', not {encoding!r}")

    def encoded() -> Tensor:
        clips = map_fn(
            lambda clip: audio_ops.encode_wav(clip, sample_rate),
            _first(data, 3, max_outputs),
            fn_output_signature=dtypes.string,
        )
        return joining.stack([clips, creation.zeros_like(clips)], axis=1)  # The labels are empty.

    return _write("audio", name, encoded, step, description, _WAV_ENCODING)
