"""Stages that put elements together in batches, and take batches apart."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import errors, shapes
from tensorbrook._src.data.plans import sources
from tensorbrook._src.data.plans.boxes import SparseBox
from tensorbrook._src.data.plans.plan import UNKNOWN_CARDINALITY, Plan, Stage, dataset_op, scalar
from tensorbrook._src.data.plans.streams import (
    Element,
    Failure,
    Stream,
    exploded,
    invalid,
    regrouped,
    stacked,
)


class _Batching(Stage):
    def __init__(self, source: Plan, batch_size: Any, drop_remainder: Any = np.False_) -> None:
        super().__init__(source)
        self.sizes = [scalar(batch_size, "batch_size", 1)]
        self.drops = scalar(drop_remainder, "drop_remainder")

    def combine(self, elements: list[Element]) -> Element:
        return stacked(elements)

    def _batch_or_failure(self, elements: list[Element]) -> Any:
        try:
            return self.combine(elements)
        except ValueError as error:
            return invalid(str(error))
        except errors.OpError as error:
            return Failure(error)

    def run(self, stream: Stream) -> Stream:
        for size in itertools.cycle(self.sizes):
            elements = []
            for item in itertools.islice(stream, size):
                if type(item) is Failure:
                    yield item
                    break
                elements.append(item)
            else:
                if len(elements) == size or (elements and not self.drops):
                    yield self._batch_or_failure(elements)
                if len(elements) < size:
                    return

    def cardinality(self) -> int:
        count, size = self.source.cardinality(), self.sizes[0]
        return count if count < 0 else (count + (0 if self.drops else size - 1)) // size

    def work(self) -> float:
        copied = sum(shapes.element_count(dims) or 1 for dims in self.source.dims)
        return (self.source.work() + copied) * self.sizes[0]


@dataset_op("BatchDatasetV2", "batch_size: int64, drop_remainder: bool")
class Batch(_Batching):
    def elements(self) -> Stream:
        if not self.source.blockwise:
            return super().elements()
        size = self.sizes[0]
        batches = regrouped(self.source.blocks(), size, keep_interrupted=False)
        if not self.drops:
            return batches
        return (each for each in batches if type(each) is Failure or len(each[0]) == size)


@dataset_op("RebatchDatasetV2", "batch_sizes: int64, drop_remainder: bool")
class Rebatch(_Batching):
    def __init__(self, source: Plan, batch_sizes: Any, drop_remainder: Any) -> None:
        shapes.with_rank(batch_sizes.shape, 1, "batch_sizes")
        super().__init__(source, batch_sizes.min(), drop_remainder)
        self.sizes = batch_sizes.tolist()

    def run(self, stream: Stream) -> Stream:
        return super().run(_unbatched(stream))

    def cardinality(self) -> int:
        return UNKNOWN_CARDINALITY


def _padded_shape(rows: Sequence[np.ndarray], wanted: list[int]) -> list[int]:
    for row in rows:
        if row.ndim != len(wanted):
            raise ValueError(f"shape {list(row.shape)} does not have the rank of {wanted}")
    largest = list(map(max, zip(*[row.shape for row in rows])))
    if any(0 <= limit < size for size, limit in zip(largest, wanted)):
        raise errors.DataLossError.of(f"elements of up to shape {largest} do not fit in {wanted}")
    return [size if limit < 0 else limit for size, limit in zip(largest, wanted)]


def _padded(rows: Sequence[np.ndarray], wanted: np.ndarray, padding: np.ndarray) -> np.ndarray:
    batch = np.full([len(rows), *_padded_shape(rows, wanted.tolist())], padding)
    for index, row in enumerate(rows):
        corner: Any = (index, *map(slice, row.shape), ...)
        batch[corner] = row
    return batch


@dataset_op(
    "PaddedBatchDatasetV2",
    "batch_size: int64, padded_shapes: N*int64, padding_values: *Toutput_types, "
    "drop_remainder: bool",
)
class PaddedBatch(_Batching):
    def __init__(self, source: Plan, batch_size: Any, *rest: Any) -> None:
        super().__init__(source, batch_size, rest[-1])
        self._shapes, self._paddings = rest[: len(rest) // 2], rest[len(rest) // 2 : -1]

    def combine(self, elements: list[Element]) -> Element:
        return tuple(map(_padded, zip(*elements), self._shapes, self._paddings))


@dataset_op("DenseToSparseBatchDataset", "batch_size: int64, row_shape: int64")
class SparseBatch(_Batching):
    def __init__(self, source: Plan, batch_size: Any, row_shape: np.ndarray) -> None:
        super().__init__(source, batch_size)
        if row_shape.ndim != 1 or (row_shape < -1).any():
            raise ValueError(f"row_shape must be a vector of sizes or -1, not {row_shape}")
        self._row_shape = row_shape.tolist()

    def combine(self, elements: list[Element]) -> Element:
        rows = [element[0] for element in elements]
        shape = np.array(_padded_shape(rows, self._row_shape), np.int64)
        boxes = [SparseBox(np.argwhere(np.ones(row.shape)), row.ravel(), shape) for row in rows]
        return (SparseBox.stack(boxes),)


def _unbatched(batches: Stream) -> Stream:
    def checked(batch: Any) -> Any:
        try:
            if type(batch) is not Failure:
                sources.row_count(batch)
        except ValueError as error:
            return invalid(f"cannot unbatch: {error}")
        return batch

    return exploded(map(checked, batches))


@dataset_op("UnbatchDataset")
class Unbatch(Stage):
    def run(self, batches: Stream) -> Stream:
        return _unbatched(batches)

    def cardinality(self) -> int:
        count = self.source.cardinality()
        size = next((dims[0] for dims in self.source.dims if dims and dims[0] is not None), None)
        return count if count < 0 else UNKNOWN_CARDINALITY if size is None else count * size
