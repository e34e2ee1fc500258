"""The tensor arithmetic behind the Dataset methods that are compositions of others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import dtypes, nest, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.data import padding, structure, traced
from tensorbrook._src.data.base import int64
from tensorbrook._src.data.structure import Structure
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    creation,
    reductions,
    selection,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.random import choosing

# Without `initial_dist`, each class is taken to have been seen this often before the first element.
_PRIOR_COUNT = 10


def endless_range(start: Any, step: Any) -> list[Tensor]:
    start, step = (casts.cast(convert_to_tensor(each), dtypes.int64) for each in (start, step))
    largest, smallest = int64(dtypes.int64.max, dtypes.int64.min)
    return [start, selection.where(step > 0, largest, smallest), step]


def only_size(sizes: Tensor) -> int | None:
    """The one positive number that `sizes` is known to hold, however many times."""
    distinct = set(static.ints(sizes) or ())
    size = distinct.pop() if len(distinct) == 1 else None
    return size if size and size > 0 else None


def exact_divisor(batch: Structure, sizes: Tensor) -> int | None:
    """The one size in `sizes`, if it is known to divide that of every batch."""
    size = only_size(sizes)
    given = next((dims[0] for dims in batch.attrs["output_shapes"] if dims and dims[0]), None)
    return size if size and given and given % size == 0 else None


def logits_of(*weights: Any) -> Tensor:
    return transcendental.log(weights[0] if len(weights) == 1 else weights)


def weighted(datasets: list[Any], weights: Any) -> tuple[list[Any], Tensor]:
    """The datasets that can be drawn, and their logits."""
    if not datasets:
        raise ValueError("there must be at least one dataset to sample from")
    if weights is None:
        return datasets, creation.ones([len(datasets)])
    tensor = convert_to_tensor(weights)
    if not shapes.compatible(tensor.dims, (len(datasets),)):
        raise ValueError(f"{len(datasets)} datasets cannot have weights of shape {tensor.shape}")
    if tensor.dtype not in (dtypes.float32, dtypes.float64):
        raise TypeError(f"the weights must be float32 or float64, not {tensor.dtype.name}")
    if not isinstance(weights, Tensor):
        kept = [index for index, weight in enumerate(weights) if weight > 0] or [0]
        datasets, tensor = (
            [datasets[i] for i in kept],
            convert_to_tensor([weights[i] for i in kept]),
        )
    return datasets, logits_of(tensor)


def draw_index(logits: Tensor, seed: Tensor) -> Tensor:
    return choosing.stateless_categorical(logits[None], 1, seed)[0, 0]


class Buckets:
    """Ranges of length, each with its batch size."""

    def __init__(
        self, length_of: Callable[..., Any], boundaries: Sequence[int], batch_sizes: Sequence[int]
    ) -> None:
        if len(batch_sizes) != len(boundaries) + 1:
            raise ValueError(
                f"{len(boundaries)} boundaries make {len(boundaries) + 1} buckets, "
                f"but {len(batch_sizes)} batch sizes were given"
            )
        self._length_of = length_of
        self._boundaries, self._batch_sizes = int64(list(boundaries), list(batch_sizes))

    def of(self, *element: Any) -> Tensor:
        length = casts.cast(traced.call(self._length_of, element), dtypes.int64)
        return reductions.reduce_sum(casts.cast(self._boundaries <= length, dtypes.int64))

    def batch_size(self, bucket: Tensor) -> Tensor:
        return self._batch_sizes[bucket]

    def longest_shapes(self, bucket: Tensor, spec: Any, padded_shapes: Any) -> Any:
        """The shapes with each unknown size at the bucket's limit. The last bucket has none."""
        if padded_shapes is None:
            padded_shapes = nest.map_structure(lambda leaf: leaf.shape, spec)
        longest = self._boundaries[bucket] - 1
        sizes = [padding.shape_tensor(each) for each in structure.leaves_up_to(spec, padded_shapes)]
        known = [[longest if n is None else n for n in padding.padded_dims(x) or ()] for x in sizes]
        return nest.pack_sequence_as(spec, int64(*known))


class Thinning:
    """Rejection sampling of classes, whose frequencies are given or else counted on the way."""

    def __init__(self, class_of: Callable[..., Any], target: Any, initial: Any) -> None:
        self._class_of, self._learns = class_of, initial is None
        self._target = casts.cast(convert_to_tensor(target), dtypes.float64)
        prior = creation.zeros_like(self._target) + _PRIOR_COUNT
        self.counts = (
            prior if self._learns else casts.cast(convert_to_tensor(initial), dtypes.float64)
        )

    def judge(self, counts: Tensor, pair: Any) -> Any:
        """The new counts, and then whether to keep the element, with its class and itself."""
        draw, element = pair
        label = traced.call(self._class_of, element)
        if self._learns:
            counts += creation.one_hot(label, shaping.size(counts), dtype=dtypes.float64)
        ratios = arithmetic.divide_no_nan(self._target, counts)
        chance = ratios[label] / reductions.reduce_max(ratios)
        return counts, (casts.cast(draw, dtypes.float64) < chance * 2.0**32, (label, element))
