"""RaggedTensorSpec."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.ragged.partition import RowPartition
from tensorbrook._src.ops.ragged.tensor import RaggedTensor, assemble


class RaggedTensorSpec(TypeSpec):
    """The static type of a RaggedTensor. With a `ragged_rank` of 0, that of a dense tensor."""

    flat_values_spec = None

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = dtypes.int64,
        flat_values_spec: Any = None,
    ) -> None:
        errors.reject("RaggedTensorSpec", flat_values_spec=flat_values_spec)
        self.shape, self.dtype = TensorShape(shape), dtypes.as_dtype(dtype)
        self.row_splits_dtype, rank = dtypes.as_dtype(row_splits_dtype), self.shape.rank
        if ragged_rank is None:
            if rank is None:
                raise ValueError("a RaggedTensorSpec needs a ragged_rank or a shape of known rank")
            ragged_rank = rank - 1
        if not isinstance(ragged_rank, int):
            raise TypeError(f"ragged_rank must be an integer, not {ragged_rank!r}")
        if rank is not None and ragged_rank >= rank:
            raise ValueError(f"ragged_rank {ragged_rank} must be less than the rank, {rank}")
        self.ragged_rank = ragged_rank

    @classmethod
    def from_value(cls, value: RaggedTensor) -> RaggedTensorSpec:
        return cls(value.shape, value.dtype, value.ragged_rank, value.partition.dtype)

    @property
    def value_type(self) -> type:
        return RaggedTensor if self.ragged_rank > 0 else Tensor

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        if self.ragged_rank <= 0 and isinstance(spec_or_value, (Tensor, TensorSpec)):
            return TensorSpec(self.shape, self.dtype).is_compatible_with(spec_or_value)
        return super().is_compatible_with(spec_or_value)

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.ragged_rank, self.row_splits_dtype

    @property
    def _component_specs(self) -> Any:
        if self.ragged_rank <= 0:
            return [TensorSpec(self.shape, self.dtype)]
        rows, inner = self.shape[0], self.shape[self.ragged_rank + 1 :]
        sizes = [None if rows is None else rows + 1, *[None] * (self.ragged_rank - 1)]
        splits = [TensorSpec([size], self.row_splits_dtype) for size in sizes]
        return [TensorSpec([None] + inner, self.dtype), *splits]

    def _to_components(self, value: Any) -> Any:
        if isinstance(value, RaggedTensor):
            return [value.flat_values, *value.nested_row_splits]
        return [value]

    def _from_components(self, components: Any) -> Any:
        values, *nested_splits = components
        partitions = []
        for axis, splits in enumerate(nested_splits, 1):
            length = self.shape[axis]
            uniform = None if length is None else convert_to_tensor(length, self.row_splits_dtype)
            partitions.append(RowPartition(splits, uniform))
        return assemble(values, partitions)
