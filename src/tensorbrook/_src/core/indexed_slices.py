"""IndexedSlices: some rows of a tensor that is otherwise zero, as the gradient of a gather is."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import OPS
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Tensor


class IndexedSlices(CompositeTensor):
    """Zeros of `dense_shape`, to whose row `indices[i]` the row `values[i]` is added."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values, self.indices, self.dense_shape = values, indices, dense_shape

    @property
    def dtype(self) -> dtypes.DType:
        return self.values.dtype

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def op(self) -> Any:
        return self.values.op

    @property
    def graph(self) -> Any:
        return self.values.graph

    @property
    def device(self) -> str:
        return self.values.device

    @property
    def shape(self) -> TensorShape:
        if self.dense_shape is None:
            return TensorShape(None)
        return TensorShape(static.dims(convert_to_indices(self.dense_shape)))

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices without a dense_shape cannot become a tensor")
        rows = convert_to_indices(self.dense_shape)[0]
        values, indices = convert_to_tensor(self.values, dtype), convert_to_indices(self.indices)
        return OPS["UnsortedSegmentSum"](values, indices, rows, name=name)

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    @property
    def _type_spec(self) -> IndexedSlicesSpec:
        row = self.values.shape[1:]
        shape = TensorShape([None]).concatenate(row).merge_with(self.shape)
        shape_dtype = None if self.dense_shape is None else self.dense_shape.dtype
        indices = self.indices
        return IndexedSlicesSpec(shape, self.dtype, indices.dtype, shape_dtype, indices.shape)

    def __repr__(self) -> str:
        shape = "" if self.dense_shape is None else f", dense_shape={self.dense_shape!s}"
        return f"IndexedSlices(indices={self.indices!s}, values={self.values!s}{shape})"


class IndexedSlicesSpec(TypeSpec):
    """The static type of an IndexedSlices."""

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        indices_dtype: Any = dtypes.int64,
        dense_shape_dtype: Any = None,
        indices_shape: Any = None,
    ) -> None:
        self.shape, self.dtype = TensorShape(shape), dtypes.as_dtype(dtype)
        self._indices = TensorSpec(TensorShape(indices_shape).with_rank(1), indices_dtype)
        self._shape_dtype = dense_shape_dtype and dtypes.as_dtype(dense_shape_dtype)

    @property
    def value_type(self) -> type:
        return IndexedSlices

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self._indices.dtype, self._shape_dtype, self._indices.shape

    @property
    def _component_specs(self) -> Any:
        specs = TensorSpec(self._indices.shape + self.shape[1:], self.dtype), self._indices
        if self._shape_dtype is None:
            return specs
        return *specs, TensorSpec([self.shape.rank], self._shape_dtype)

    def _to_components(self, value: IndexedSlices) -> Any:
        components = value.values, value.indices
        return components if value.dense_shape is None else (*components, value.dense_shape)

    def _from_components(self, components: Any) -> IndexedSlices:
        return IndexedSlices(*components)
