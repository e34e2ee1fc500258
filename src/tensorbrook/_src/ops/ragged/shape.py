"""DynamicRaggedShape: what `tf.shape` gives for a ragged tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, creation, joining, shaping
from tensorbrook._src.ops.composites import overrides
from tensorbrook._src.ops.ragged import mapping
from tensorbrook._src.ops.ragged.partition import RowPartition, of_grid
from tensorbrook._src.ops.ragged.tensor import (
    RaggedTensor,
    as_ragged_or_tensor,
    assemble,
    flat,
    splits_dtype,
)


class DynamicRaggedShape:
    """The partitions of a ragged tensor, and the shape of its flat values."""

    def __init__(
        self, row_partitions: Sequence[RowPartition], inner_shape: Any, dtype: Any = None
    ) -> None:
        dtype = dtype or (row_partitions[0].dtype if row_partitions else dtypes.int64)
        self.row_partitions = tuple(each.with_dtype(dtype) for each in row_partitions)
        self.inner_shape = casts.cast(inner_shape, dtype)

    @classmethod
    def from_tensor(cls, t: Any, dtype: Any = None) -> DynamicRaggedShape:
        x = as_ragged_or_tensor(t)
        return cls(getattr(x, "partitions", ()), shaping.shape(flat(x), splits_dtype(x)), dtype)

    @classmethod
    def from_row_partitions(
        cls, row_partitions: Sequence[RowPartition], dtype: Any = None
    ) -> DynamicRaggedShape:
        return cls(row_partitions, [row_partitions[-1].nvals()], dtype)

    @classmethod
    def from_lengths(
        cls,
        lengths: Sequence[Any],
        num_row_partitions: int | None = None,
        dtype: Any = dtypes.int64,
    ) -> DynamicRaggedShape:
        """From a size for each uniform axis and a tuple of lengths for each ragged one."""
        ragged = [axis for axis, size in enumerate(lengths) if not isinstance(size, int)]
        depth = max(ragged, default=0) if num_row_partitions is None else num_row_partitions
        if ragged[:1] == [0] or not max(ragged, default=0) <= depth < max(len(lengths), 1):
            raise ValueError(f"{lengths} is not a shape with {depth} partitions")
        partitions, outer = [], list(lengths[:1])
        for size in lengths[1 : depth + 1]:
            uniform = isinstance(size, int)
            if not uniform and len(size) != outer[0]:
                raise ValueError(f"{len(size)} lengths were given for {outer[0]} rows")
            rows = of_grid(outer[0], size) if uniform else RowPartition.from_row_lengths(size)
            partitions.append(rows)
            outer = [outer[0] * size if uniform else sum(size)]
        return cls(partitions, [*outer, *lengths[depth + 1 :]], dtype)

    @property
    def dtype(self) -> DType:
        return self.inner_shape.dtype

    @property
    def num_row_partitions(self) -> int:
        return len(self.row_partitions)

    @property
    def inner_rank(self) -> int | None:
        return shapes.element_count(self.inner_shape.dims)

    @property
    def rank(self) -> int | None:
        return None if self.inner_rank is None else self.inner_rank + self.num_row_partitions

    def is_uniform(self, axis: int) -> bool:
        return not 0 < axis <= self.num_row_partitions or self.row_partitions[axis - 1].is_uniform()

    def with_dtype(self, dtype: Any) -> DynamicRaggedShape:
        return DynamicRaggedShape(self.row_partitions, self.inner_shape, dtype)

    def static_lengths(self, ragged_lengths: bool = True) -> list[Any]:
        """What `from_lengths` takes, with None for what is unknown."""
        if self.rank is None:
            return [...]
        lengths: list[Any] = []
        for axis in range(self.rank):
            uniform = self.is_uniform(axis)
            size = self[axis] if uniform else self.row_partitions[axis - 1].row_lengths()
            known = shaping.get_static_value(size) if uniform or ragged_lengths else None
            lengths.append(
                None if known is None else int(known) if uniform else tuple(known.tolist())
            )
        return lengths

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._sliced(range(self._known_rank())[index])
        axis = index if index >= 0 and self.rank is None else range(self._known_rank())[index]
        if not self.is_uniform(axis):
            raise ValueError(f"axis {index} is ragged, so it has no one size")
        if axis > self.num_row_partitions or not self.row_partitions:
            return self.inner_shape[axis - self.num_row_partitions]
        rows = self.row_partitions
        return rows[axis - 1].uniform_row_length() if axis else rows[0].nrows()

    def _known_rank(self) -> int:
        if self.rank is None:
            raise ValueError("the rank of the shape is not known")
        return self.rank

    def _sliced(self, axes: range) -> DynamicRaggedShape:
        if axes.step != 1:
            raise IndexError("a ragged shape cannot be sliced with a step")
        rows = () if axes.start or not axes else self.row_partitions[: len(axes) - 1]
        sizes = [rows[-1].nvals()] if rows else []
        sizes += [self[axis] for axis in axes[len(rows) + len(sizes) :]]
        return DynamicRaggedShape(rows, joining.stack(sizes), self.dtype)

    def __repr__(self) -> str:
        count = self.num_row_partitions
        return f"<DynamicRaggedShape lengths={self.static_lengths()} num_row_partitions={count}>"


@overrides(RaggedTensor, "shape")
def _shape(function: Rule, input: Any, out_type: Any = None, name: Any = None) -> Any:
    return DynamicRaggedShape.from_tensor(input, out_type or dtypes.int32)


@overrides(DynamicRaggedShape, "fill")
def _fill(fill: Rule, dims: DynamicRaggedShape, *args: Any, **kwargs: Any) -> Any:
    return assemble(fill(dims.inner_shape, *args, **kwargs), dims.row_partitions)


@overrides(RaggedTensor, "reshape")
@overrides(DynamicRaggedShape, "reshape")
def _reshape(reshape: Rule, tensor: Any, shape: Any, name: str | None = None) -> Any:
    if not isinstance(shape, DynamicRaggedShape):
        return reshape(flat(tensor), shape, name)
    return assemble(reshape(flat(tensor), shape.inner_shape, name), shape.row_partitions)


@overrides(DynamicRaggedShape, "broadcast_to")
def _broadcast_to(broadcast_to: Rule, input: Any, shape: Any, name: Any = None) -> Tensor:
    if not shape.row_partitions:
        return broadcast_to(input, shape.inner_shape, name)
    (values, like), partitions = mapping.broadcast([input, creation.zeros(shape, dtypes.bool_)])
    return assemble(broadcast_to(values, shaping.shape(like), name), partitions)
