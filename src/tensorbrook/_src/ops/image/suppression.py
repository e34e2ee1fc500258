"""Non-maximum suppression: keeping the best of boxes that overlap."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts

# From two vectors of boxes' numbers to the matrix of their overlaps.
Overlap = Callable[[np.ndarray, np.ndarray], np.ndarray]
# So many candidates are compared with each other at once.
_GROUP = 128
# For each result, so many of the best candidates are tried before the rest are looked at.
_LEADERS = 8


def _intersection_over_union(boxes: np.ndarray) -> Overlap:
    """It is NaN for two empty boxes, which exceeds no limit."""
    corners, table = boxes.astype(np.float32, copy=False).T, np.empty((5, len(boxes)), np.float32)
    low = np.minimum(corners[:2], corners[2:], out=table[:2])
    high = np.maximum(corners[:2], corners[2:], out=table[2:4])
    height, width = high - low
    table[4] = height * width

    def overlap(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        first, second = table.take(rows, 1)[:, :, None], table.take(columns, 1)[:, None]
        sides = np.minimum(first[2:4], second[2:4])
        sides -= np.maximum(first[:2], second[:2])
        shared = np.multiply(*np.maximum(sides, 0, out=sides))
        return shared / (first[4] + second[4] - shared)

    return overlap


def _survivors(suppresses: np.ndarray) -> list[int]:
    """Of candidates in order, those that no earlier survivor suppresses. Sets are bits of ints."""
    packed = np.packbits(suppresses, 0, "little")
    width, columns = len(packed), packed.tobytes("F")
    left, kept = (1 << len(suppresses)) - 1, []
    while left:
        lowest = left & -left
        kept.append(best := lowest.bit_length() - 1)
        left &= ~(lowest | int.from_bytes(columns[best * width : (best + 1) * width], "little"))
    return kept


def _suppress(
    overlap: Overlap, scores: np.ndarray, left: np.ndarray, most: int, limit: Any
) -> np.ndarray:
    order = left[(-scores[left]).argsort(kind="stable")]
    chosen, start = order[:0], 0
    while start < len(order) and len(chosen) < most:
        size = min(_GROUP, start + 2 * most)  # The best few are often enough.
        group, start = order[start : start + size], start + size
        if len(chosen):
            group = group[~(overlap(group, chosen) > limit).any(1)]
        chosen = np.concatenate([chosen, group[_survivors(overlap(group, group) > limit)]])
    return chosen[:most]


def _leaders(scores: np.ndarray, most: int, floor: Any) -> Iterator[tuple[np.ndarray, Any]]:
    """Ever more of the best candidates, each time with the best score of the others.

    The last time there are no others, and that is None.
    """
    left, count = (scores > floor).nonzero()[0], _LEADERS * most + _GROUP
    own = scores[left]
    while 4 * count < len(left):
        bound = np.partition(own, -count)[-count]
        yield left[own > bound], bound
        count *= _LEADERS
    yield left, None


def _soften(
    overlap: Overlap, scores: np.ndarray, left: np.ndarray, most: int, floor: Any, sigma: Any
) -> tuple[np.ndarray, np.ndarray]:
    chosen: list[int] = []
    scores = scores.copy()
    while len(left) and len(chosen) < most:
        chosen.append(left[scores[left].argmax()])
        left = left[left != chosen[-1]]
        overlaps = np.fmax(overlap(np.array(chosen[-1:]), left)[0], 0)
        scores[left] *= np.exp(-0.5 / sigma * overlaps * overlaps)
        left = left[scores[left] > floor]
    return np.array(chosen, np.int32), scores[chosen]


def _select(
    overlap: Overlap, scores: np.ndarray, most: Any, limit: Any, floor: Any, sigma: Any = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen boxes and their scores. With a `sigma`, overlap lowers a score (Soft-NMS)."""
    if (most := int(most)) < 0 or sigma < 0:
        raise ValueError(f"the output size {most} and the sigma {sigma} must not be negative")
    for left, bound in _leaders(scores, most, floor):
        if not sigma:
            chosen = _suppress(overlap, scores, left, most, limit)
            kept = scores[chosen]
        else:
            # Overlap moves a score towards zero, so one of the others may rise as far as that.
            lowest = floor if bound is None else max(bound, 0)
            chosen, kept = _soften(
                overlap, scores, left[scores[left] > lowest], most, lowest, sigma
            )
        if len(chosen) == most:
            break
    return chosen.astype(np.int32), kept


def _check_limit(limit: Any) -> None:
    if not 0 <= float(limit) <= 1:
        raise ValueError(f"iou_threshold must be in [0, 1], not {limit}")


def _select_boxes(boxes: np.ndarray, scores: np.ndarray, most: Any, limit: Any, *rest: Any) -> Any:
    _check_limit(limit)
    return _select(_intersection_over_union(boxes), scores, most, limit, *rest)


def _filled(items: np.ndarray, size: Any) -> np.ndarray:
    return np.concatenate([items, np.zeros((size - len(items), *items.shape[1:]), items.dtype)])


def _selected_dims(
    boxes: Tensor,
    scores: Tensor,
    most: Tensor,
    *limits: Tensor,
    pad_to_max_output_size: bool = False,
) -> Dims:
    """Only the padded form takes batches."""
    dims = scores.dims if pad_to_max_output_size else shapes.with_rank(scores.dims, 1, "the scores")
    shapes.merge(boxes.dims, dims and (*dims, 4))
    for each in (most, *limits):
        shapes.with_rank(each.dims, 0, "a size or threshold")
    if not pad_to_max_output_size:
        return (None,)
    return dims and (*dims[:-1], *(static.dims(most) or (None,)))


def _soft_kernel(*inputs: np.ndarray, pad_to_max_output_size: bool) -> list[Any]:
    boxes, scores, most, *limits = inputs
    if scores.ndim > 1:
        pairs = zip(boxes, scores)
        each = [_soft_kernel(*pair, most, *limits, pad_to_max_output_size=True) for pair in pairs]
        return [np.stack(part) for part in zip(*each)]
    chosen, kept = _select_boxes(*inputs)
    size = most if pad_to_max_output_size else len(chosen)
    return [_filled(chosen, size), _filled(kept, size), np.int32(len(chosen))]


def _soft_dims(*inputs: Tensor, **attrs: Any) -> list[Dims]:
    dims = _selected_dims(*inputs, **attrs)
    return [dims, dims, dims and dims[:-1]]


_INPUTS = "boxes: T, scores: T, max_output_size: int32, iou_threshold: {0}, score_threshold: {0}"
_PADDED = "*, pad_to_max_output_size: bool = False"
_COMMON: dict[str, Any] = {"gradient": no_gradient, "types": dtypes.FLOATS}
_PLAIN = Op(
    f"NonMaxSuppressionV3({_INPUTS.format('T_threshold')}) -> selected_indices: int32",
    kernel=lambda *inputs: _select_boxes(*inputs)[0],
    shape=_selected_dims,
    **_COMMON,
)
_COUNTED = Op(
    f"NonMaxSuppressionV4({_INPUTS.format('T_threshold')}, {_PADDED}) "
    "-> selected_indices: int32, valid_outputs: int32",
    kernel=lambda *inputs, **attrs: _soft_kernel(*inputs, **attrs)[::2],
    shape=lambda *inputs, **attrs: _soft_dims(*inputs, **attrs)[::2],
    **_COMMON,
)
_SOFT = Op(
    f"NonMaxSuppressionV5({_INPUTS.format('T')}, soft_nms_sigma: T, {_PADDED}) "
    "-> selected_indices: int32, selected_scores: T, valid_outputs: int32",
    kernel=_soft_kernel,
    shape=_soft_dims,
    **_COMMON,
)


def _overlaps_dims(overlaps: Tensor, scores: Tensor, *limits: Tensor) -> Dims:
    shapes.merge(overlaps.dims, shapes.with_rank(scores.dims, 1, "the scores") * 2)
    return (None,)


_WITH_OVERLAPS = Op(
    "NonMaxSuppressionWithOverlaps(overlaps: float32, scores: float32, max_output_size: int32, "
    "overlap_threshold: float32, score_threshold: float32) -> selected_indices: int32",
    kernel=lambda overlaps, *rest: _select(lambda *pair: overlaps[np.ix_(*pair)], *rest)[0],
    shape=_overlaps_dims,
    gradient=no_gradient,
)


def _inputs(boxes: Any, scores: Any, sizes: list[Any], *limits: Any) -> list[Tensor]:
    boxes, scores = (convert_to_tensor(x, dtype_hint=dtypes.float32) for x in (boxes, scores))
    counts = (casts.cast(size, dtypes.int32) for size in sizes)
    return [boxes, scores, *counts, *(casts.cast(limit, scores.dtype) for limit in limits)]


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The numbers of the best boxes, leaving out any that overlaps a better one too much."""
    inputs = _inputs(boxes, scores, [max_output_size], iou_threshold, score_threshold)
    return _PLAIN(*inputs, name=name)


def non_max_suppression_with_scores(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    soft_nms_sigma: Any = 0.0,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """`non_max_suppression` and the scores, which overlap only lowers if there is a sigma."""
    limits = iou_threshold, score_threshold, soft_nms_sigma
    return tuple(_SOFT(*_inputs(boxes, scores, [max_output_size], *limits), name=name)[:2])


def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[Tensor, ...]:
    """`non_max_suppression` and the count. The last three arguments are only hints for speed."""
    inputs = _inputs(boxes, scores, [max_output_size], iou_threshold, score_threshold)
    if not pad_to_max_output_size and (inputs[0].ndim or 0) > 2:
        raise ValueError("a batch of boxes needs pad_to_max_output_size")
    return tuple(_COUNTED(*inputs, pad_to_max_output_size=bool(pad_to_max_output_size), name=name))


def non_max_suppression_overlaps(
    overlaps: Any,
    scores: Any,
    max_output_size: Any,
    overlap_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression`, from a square matrix of overlaps."""
    inputs = _inputs(overlaps, scores, [max_output_size], overlap_threshold, score_threshold)
    return _WITH_OVERLAPS(*inputs, name=name)


class CombinedNonMaxSuppression(NamedTuple):
    nmsed_boxes: Tensor
    nmsed_scores: Tensor
    nmsed_classes: Tensor
    valid_detections: Tensor


def _detections(
    boxes: np.ndarray, scores: np.ndarray, per_class: int, size: int, limit: Any, floor: Any
) -> np.ndarray:
    """Of one image, best first. Each is a row: the box, the score and the class."""
    for left, _ in _leaders(scores.ravel(), size, floor):
        anchors, kinds = np.divmod(left, max(scores.shape[1], 1))
        own_boxes, own_scores = boxes[anchors, kinds], scores[anchors, kinds]
        overlap = _intersection_over_union(own_boxes)
        by_class = np.split(kinds.argsort(kind="stable"), np.bincount(kinds).cumsum()[:-1])
        chosen = np.concatenate(
            [_suppress(overlap, own_scores, each, min(per_class, size), limit) for each in by_class]
        )
        if len(chosen) >= size:
            break
    best = chosen[(-own_scores[chosen]).argsort(kind="stable")[:size]]
    return np.column_stack([own_boxes[best], own_scores[best], kinds[best]])


def _combined_kernel(
    boxes: np.ndarray,
    scores: np.ndarray,
    per_class: Any,
    size: Any,
    limit: Any,
    floor: Any,
    pad_per_class: bool,
    clip_boxes: bool,
) -> list[np.ndarray]:
    (batch, _, classes), per_class, size = scores.shape, int(per_class), int(size)
    _check_limit(limit)
    if min(per_class, size) < 0:
        raise ValueError(f"the output sizes {per_class} and {size} must not be negative")
    size = min(size, per_class * classes) if pad_per_class else size
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    rows, counts = np.zeros((batch, size, 6), np.float32), np.zeros(batch, np.int32)
    for image in range(batch):
        best = _detections(boxes[image], scores[image], per_class, size, limit, floor)
        rows[image, : len(best)], counts[image] = best, len(best)
    return [
        rows[..., :4].clip(0, 1) if clip_boxes else rows[..., :4],
        rows[..., 4],
        rows[..., 5],
        counts,
    ]


def _combined_dims(boxes: Tensor, scores: Tensor, *limits: Tensor, **attrs: Any) -> list[Dims]:
    batch, count, classes = shapes.with_rank(scores.dims, 3, "the scores")
    shapes.merge(boxes.dims, (batch, count, None, 4))
    per_class, size = ((static.dims(each) or (None,))[0] for each in limits[:2])
    if 0 in (per_class, size):
        raise ValueError("the output sizes must be positive")
    if attrs["pad_per_class"]:
        size = None if None in (size, per_class, classes) else min(size, per_class * classes)
    return [(batch, size, 4), (batch, size), (batch, size), (batch,)]


_COMBINED = Op(
    "CombinedNonMaxSuppression(boxes: float32, scores: float32, max_output_size_per_class: int32, "
    "max_total_size: int32, iou_threshold: float32, score_threshold: float32, *, "
    "pad_per_class: bool = False, clip_boxes: bool = True) -> nmsed_boxes: float32, "
    "nmsed_scores: float32, nmsed_classes: float32, valid_detections: int32",
    kernel=_combined_kernel,
    shape=_combined_dims,
    gradient=no_gradient,
)


def combined_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size_per_class: Any,
    max_total_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> CombinedNonMaxSuppression:
    """For each image, suppress within each class and keep the best over all classes."""
    sizes = [max_output_size_per_class, max_total_size]
    inputs = _inputs(boxes, scores, sizes, iou_threshold, score_threshold)
    outputs = _COMBINED(*inputs, pad_per_class=pad_per_class, clip_boxes=clip_boxes, name=name)
    return CombinedNonMaxSuppression(*outputs)
