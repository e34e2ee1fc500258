"""SparseTensor and its spec."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.shapes import Dims, TensorShape
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import asserts, casts, comparisons, gathering, reductions, shaping
from tensorbrook._src.ops.composites import ELEMENTWISE, overrides


class SparseTensor(CompositeTensor):
    """A tensor of `dense_shape` that holds `values[i]` at `indices[i]`, and is otherwise zero."""

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self.indices: Any = convert_to_tensor(indices, dtypes.int64)
        self.values: Any = convert_to_tensor(values)
        self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64)
        count, rank = shapes.with_rank(self.indices.dims, 2, "indices")
        shapes.merge(self.values.dims, (count,))
        (rank,) = shapes.merge(self.dense_shape.dims, (rank,)) or ()
        sizes = static.ints(self.dense_shape) or (None if rank is None else (None,) * rank)
        self._dims: Dims = sizes and tuple(None if n is None or n < 0 else n for n in sizes)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        value = require_sparse(sparse_tensor_value)
        return value.with_values(value.values)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self._dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self._dims = shapes.merge(self._dims, shapes.as_dims(shape))

    @property
    def op(self) -> Any:
        return self.values.op

    @property
    def graph(self) -> Any:
        return self.indices.graph

    def sizes(self) -> Tensor:
        """`dense_shape`, with all that is known of it while tracing."""
        if self._dims is None or self._dims == static.ints(self.dense_shape):
            return self.dense_shape
        sizes = [self.dense_shape[axis] if n is None else n for axis, n in enumerate(self._dims)]
        return convert_to_tensor(sizes, dtypes.int64)

    def with_values(self, new_values: Any) -> SparseTensor:
        return SparseTensor(self.indices, new_values, self.sizes())

    @property
    def _type_spec(self) -> SparseTensorSpec:
        return SparseTensorSpec(self.shape, self.dtype)

    def _with_dense(self, function: Rule, dense: Any) -> SparseTensor:
        """Combine each value with its element of a dense tensor that broadcasts to this one."""
        dense = convert_to_tensor(dense, self.dtype)
        if dense.dims != ():
            shape, rank = shaping.shape(dense, dtypes.int64), shaping.rank_of(dense)
            spans = comparisons.not_equal(shape, 1)
            fits = ~spans | comparisons.equal(shape, self.dense_shape[-rank:])
            asserts.require(fits, ["cannot broadcast", shape, "to", self.dense_shape])
            points = self.indices[:, -rank:] * casts.cast(spans, dtypes.int64)
            dense = shaping.reshape(gathering.gather_nd(dense, points), [-1])
        return self.with_values(function(self.values, dense))

    def __mul__(self, dense: Any) -> SparseTensor:
        return self._with_dense(operator.mul, dense)

    def __truediv__(self, dense: Any) -> SparseTensor:
        return self._with_dense(operator.truediv, dense)

    def __repr__(self) -> str:
        parts = f"indices={self.indices!s}, values={self.values!s}"
        return f"SparseTensor({parts}, dense_shape={self.dense_shape!s})"


def require_sparse(value: Any) -> SparseTensor:
    if not isinstance(value, SparseTensor):
        raise TypeError(f"expected a SparseTensor, not {type(value).__name__}")
    return value


def counts_up(rows: np.ndarray) -> bool:
    """Whether there is one entry in each row, in order, as there is for most features."""
    return rows.tobytes() == np.arange(len(rows), dtype=rows.dtype).tobytes()


class SparseTensorSpec(TypeSpec):
    """The static type of a SparseTensor."""

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.shape, self.dtype = TensorShape(shape), dtypes.as_dtype(dtype)

    @classmethod
    def from_value(cls, value: Any) -> SparseTensorSpec:
        return require_sparse(value)._type_spec

    @property
    def value_type(self) -> type:
        return SparseTensor

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype

    @property
    def _component_specs(self) -> Any:
        rank = self.shape.rank
        return [
            TensorSpec([None, rank], dtypes.int64),
            TensorSpec([None], self.dtype),
            TensorSpec([rank], dtypes.int64),
        ]

    def _to_components(self, value: SparseTensor) -> Any:
        return [value.indices, value.values, value.dense_shape]

    def _from_components(self, components: Any) -> SparseTensor:
        # Unchecked, since `nest` may be packing specs, arrays or Nones.
        sparse = object.__new__(SparseTensor)
        sparse.indices, sparse.values, sparse.dense_shape = components
        sparse._dims = self.shape.as_dims()
        if isinstance(sparse.dense_shape, Tensor):
            sparse._dims = shapes.merge(static.dims(sparse.dense_shape), sparse._dims)
        return sparse


# The functions that take sparse tensors. All of them map 0 to 0.
_OF_VALUES = frozenset("abs cast erf neg sign sqrt square tanh".split())


@overrides(SparseTensor, ELEMENTWISE)
def _elementwise(function: Rule, operands: Sequence[Any], options: dict[str, Any]) -> Any:
    name = function.op.name if hasattr(function, "op") else function.__name__
    if name.lower().rstrip("_") not in _OF_VALUES:
        raise ValueError(f"{function.__name__} takes no SparseTensor; use tf.sparse.map_values")
    return operands[0].with_values(function(operands[0].values, **options))


@overrides(SparseTensor, "shape")
def _shape(function: Rule, input: SparseTensor, out_type: Any = None, name: Any = None) -> Tensor:
    return casts.cast(input.sizes(), out_type or dtypes.int32, name)


@overrides(SparseTensor, "size")
def _size(function: Rule, input: SparseTensor, out_type: Any = None, name: Any = None) -> Tensor:
    return reductions.reduce_prod(shaping.shape(input, out_type), name=name)


@overrides(SparseTensor, "rank")
def _rank(function: Rule, input: SparseTensor, name: Any = None) -> Tensor:
    return shaping.size(input.sizes(), name=name)
