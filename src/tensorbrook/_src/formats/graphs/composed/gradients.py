"""The gradient ops that TensorFlow has and we do not need, from the gradients of our own."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import call, find, translate_all, translates
from tensorbrook._src.formats.graphs.composed.layers import constant_window
from tensorbrook._src.formats.graphs.deferring import dense_gradients
from tensorbrook._src.ops import (
    casts,
    creation,
    gathering,
    joining,
    layout,
    partitioning,
    reductions,
    segments,
    shaping,
    sorting,
)
from tensorbrook._src.ops.sparse import arrays, filling


def _gradient(name: str, inputs: list[Tensor], position: int, g: Tensor, attrs: Any) -> Tensor:
    """The gradient for one input of a composed op."""
    forward: Any = find(name)

    def function(x: Tensor) -> Tensor:
        return forward([*inputs[:position], x, *inputs[position + 1 :]], attrs)

    return dense_gradients(function, [inputs[position]], g)[0]


def _crop_gradient(position: int, g: Tensor, *inputs: Tensor, **attrs: Any) -> Tensor:
    return _gradient("CropAndResize", [*inputs, shaping.shape(g)[1:3]], position, g, attrs)


@translates("CropAndResizeGradImage")
def _crop_image_gradient(
    g: Tensor, boxes: Tensor, indices: Tensor, size: Tensor, *, T: DType, method: str
) -> Tensor:
    return casts.cast(_crop_gradient(0, g, creation.zeros(size), boxes, indices, method=method), T)


def _add_segment_gradients(forward: str) -> None:
    @translates(f"{forward}Grad")
    def dense(g: Tensor, indices: Tensor, ids: Tensor, count: Tensor) -> Tensor:
        sizes = shaping.shape(g)
        data = creation.zeros(joining.concat([[count], sizes[1:]], 0), g.dtype)
        name = f"{forward}WithNumSegments"
        return dense_gradients(lambda x: call(name, x, indices, ids, sizes[0]), [data], g)[0]

    @translates(f"{forward}GradV2")
    def sparse(g: Tensor, indices: Tensor, ids: Tensor, count: Tensor) -> list[Tensor]:
        used = partitioning.unique(sorting.sort(indices))[0]
        places = sorting.searchsorted(used, indices)
        return [dense(g, places, ids, shaping.size(used)), used]


for _kind in ("Sum", "Mean", "SqrtN"):
    _add_segment_gradients(f"SparseSegment{_kind}")


@translates("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad")
def _fill_gradient(places: Tensor, g: Tensor) -> list[Tensor]:
    return list(filling.ragged_fill_empty_rows_grad(places, g))


def _picked(g: Tensor, indices: Tensor, wanted: Tensor) -> Tensor:
    """The gradients at the indices `wanted`, which are zero where `indices` lacks one."""
    both = joining.concat([indices, wanted], 0)
    _, groups, count = arrays.grouped(both, reductions.reduce_max(both, 0) + 1)
    totals = segments.unsorted_segment_sum(g, groups[: shaping.size(g)], count)
    return gathering.gather(totals, groups[shaping.size(g) :])


@translates("MaxPoolGradWithArgmax")
def _unpool(x: Tensor, g: Tensor, places: Tensor, *, include_batch_in_index: bool, **_: Any) -> Any:
    sizes = shaping.shape(x, places.dtype)
    if not include_batch_in_index:
        starts = creation.range_(sizes[0]) * reductions.reduce_prod(sizes[1:])
        places = places + starts[:, None, None, None]
    return shaping.reshape(segments.unsorted_segment_sum(g, places, shaping.size(x)), sizes)


@translates("TileGrad")
def _tile_gradient(g: Tensor, multiples: Tensor) -> Tensor:
    x = creation.zeros(shaping.shape(g, dtypes.int32) // multiples, g.dtype)
    return dense_gradients(lambda x: layout.tile(x, multiples), [x], g)[0]


translate_all(
    {
        "Conv3DBackpropFilter": lambda x, filters, g, **attrs: call(
            "Conv3DBackpropFilterV2", x, shaping.shape(filters), g, **attrs
        ),
        "Conv3DBackpropInput": lambda x, *rest, **attrs: call(
            "Conv3DBackpropInputV2", shaping.shape(x), *rest, **attrs
        ),
        "CropAndResizeGradBoxes": lambda *inputs, **attrs: _crop_gradient(1, *inputs, **attrs),
        "Dilation2DBackpropFilter": lambda x, filters, g, **attrs: _gradient(
            "Dilation2D", [x, filters], 1, g, attrs
        ),
        "Dilation2DBackpropInput": lambda x, filters, g, **attrs: _gradient(
            "Dilation2D", [x, filters], 0, g, attrs
        ),
        "LRNGrad": lambda g, x, y, **attrs: _gradient("LRN", [x], 0, g, attrs),
        "MaxPoolGradGradV2": lambda x, y, g, ksize, strides, **attrs: call(
            "MaxPoolGradGrad", x, y, g, **constant_window(ksize, strides), **attrs
        ),
        "MaxPoolGradV2": lambda x, y, g, *window, **attrs: _gradient(
            "MaxPoolV2", [x, *window], 0, g, attrs
        ),
        "ReciprocalGrad InvGrad": lambda y, g: -g * casts.conj(y * y),
        "SparseAddGrad": lambda g, a, b, total: [_picked(g, total, a), _picked(g, total, b)],
        "SparseSliceGrad": lambda g, indices, start, sliced: _picked(g, sliced + start, indices),
    }
)
