"""A composite tensor as the one storage that stands for it in an element."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.data.plans.plan import ELEMENT_ATTRS
from tensorbrook._src.data.plans.streams import rows_of, stacked


class Box(Variant):
    """The components of a composite, or the value of an Optional. Each is batched on its own."""

    def __init__(self, *parts: Any) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return len(self.parts[0])

    @classmethod
    def stack(cls, boxes: Sequence[Box]) -> Box:
        return cls(*stacked([box.parts for box in boxes]))

    def unstack(self) -> Iterable[Box]:
        return map(Box, *map(rows_of, self.parts))


class SparseBox(Box):
    """Indices, values and the dense shape."""

    def __len__(self) -> int:
        if not len(self.parts[2]):
            raise ValueError("a sparse scalar has no rows")
        return int(self.parts[2][0])

    @classmethod
    def stack(cls, boxes: Sequence[Box]) -> Box:
        indices, values, dense_shapes = zip(*[box.parts for box in boxes])
        if len({*map(len, dense_shapes)}) > 1:
            raise ValueError("Cannot batch sparse tensors of different ranks")
        rows = np.repeat(np.arange(len(boxes), dtype=np.int64), list(map(len, values)))
        shape = np.array([len(boxes), *np.max(dense_shapes, 0)], np.int64)
        return cls(np.column_stack([rows, np.concatenate(indices)]), np.concatenate(values), shape)

    def unstack(self) -> Iterable[Box]:
        indices, values, shape = self.parts
        order = np.argsort(indices[:, 0], kind="stable")
        edges = np.searchsorted(indices[order, 0], np.arange(len(self) + 1)).tolist()
        indices, values = indices[order, 1:], values[order]
        return (SparseBox(indices[a:b], values[a:b], shape[1:]) for a, b in zip(edges, edges[1:]))


def _splits(lengths: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


class RaggedBox(Box):
    """Flat values, then row splits from the outermost in. A row of a ragged matrix has none."""

    def __len__(self) -> int:
        return len(self.parts[1]) - 1 if self.parts[1:] else len(self.parts[0])

    @classmethod
    def stack(cls, boxes: Sequence[Box]) -> Box:
        values, *levels = zip(*[box.parts for box in boxes])
        inner = [_splits(np.concatenate(list(map(np.diff, level)))) for level in levels]
        return cls(np.concatenate(values), _splits(list(map(len, boxes))), *inner)

    def _row(self, index: int) -> Box:
        values, outer, *levels = self.parts
        start, stop, inner = outer[index], outer[index + 1], []
        for splits in levels:
            inner.append(splits[start : stop + 1] - splits[start])
            start, stop = splits[start], splits[stop]
        return RaggedBox(values[start:stop], *inner)

    def unstack(self) -> Iterable[Box]:
        if not self.parts[1:]:
            return rows_of(self.parts[0])
        return map(self._row, range(len(self)))


def _unbox(box: Box, output_types: Any, output_shapes: Any) -> list[Any]:
    # Stacking makes row splits int64, whatever the spec says.
    return [
        part if dtype.kind == "opaque" else part.astype(dtype.numpy, copy=False)
        for part, dtype in zip(box.parts, output_types, strict=True)
    ]


_KINDS = {"plain": Box, "sparse": SparseBox, "ragged": RaggedBox}
BOX = Op(
    "BoxComposite(components: *Tcomponents, *, kind: string) -> box: variant",
    kernel=lambda *parts, kind: _KINDS[kind](*parts),
    shape=lambda *parts, kind: (),
    gradient=no_gradient,
)
UNBOX = Op(
    f"UnboxComposite(box: variant, *, {ELEMENT_ATTRS}) -> components: *output_types",
    kernel=_unbox,
    shape=lambda box, output_types, output_shapes: output_shapes,
    gradient=no_gradient,
)
