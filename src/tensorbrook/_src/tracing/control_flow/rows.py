"""Taking dense, ragged and sparse tensors apart into rows, and stacking rows again, in a loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tensorbrook._src.core import dtypes, nest, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, joining, layout, reductions, selection, shaping
from tensorbrook._src.ops.extensions.types import BatchableExtensionType, ExtensionTypeSpec
from tensorbrook._src.ops.ragged.spec import RaggedTensorSpec
from tensorbrook._src.ops.ragged.tensor import RaggedTensor
from tensorbrook._src.ops.sparse.tensor import SparseTensor, SparseTensorSpec
from tensorbrook._src.tracing.tensor_lists.tensor_array import TensorArray

_COMPOSITES = (RaggedTensor, SparseTensor, BatchableExtensionType)


def _tensors_of(value: Any) -> list[Any]:
    return nest.flatten(value, isinstance(value, BatchableExtensionType))


def _row_count(value: Any) -> Tensor:
    if isinstance(value, RaggedTensor):
        return value.nrows(dtypes.int32)
    return casts.cast(shaping.shape(value)[0], dtypes.int32)


def _sparse_row(value: SparseTensor, index: Any) -> SparseTensor:
    chosen = value.indices[:, 0] == casts.cast(index, dtypes.int64)
    indices = selection.boolean_mask(value.indices[:, 1:], chosen)
    row = SparseTensor(indices, selection.boolean_mask(value.values, chosen), value.dense_shape[1:])
    row.set_shape(value.shape[1:])
    return row


def _reader(value: Any, count: Any) -> tuple[Callable[[Any], Any], TypeSpec]:
    """A function from an index to that row, and the type to expect of a function of the row."""
    if isinstance(value, SparseTensor):
        return lambda index: _sparse_row(value, index), SparseTensorSpec(None, value.dtype)
    if isinstance(value, RaggedTensor):
        rank, splits_dtype = value.ragged_rank - 1, value.row_splits.dtype
        return value.__getitem__, RaggedTensorSpec(None, value.dtype, rank, splits_dtype)
    if isinstance(value, BatchableExtensionType):
        spec = value._type_spec._unbatch()
        fields = Rows(value._type_spec._to_components(value))
        return lambda index: spec._from_components(fields[index]), spec
    return TensorArray(value.dtype, count).unstack(value).read, TensorSpec(None, value.dtype)


class Rows:
    """The rows of a nest of tensors that agree in their first size."""

    def __init__(self, elems: Any, reverse: bool = False) -> None:
        values = [
            each if isinstance(each, _COMPOSITES) else convert_to_tensor(each)
            for each in nest.flatten(elems)
        ]
        if not values:
            raise ValueError("elems must hold at least one tensor")
        count = None
        tensors = [tensor for value in values for tensor in _tensors_of(value)]
        for value in tensors:
            if dims := shapes.with_rank_at_least(value.shape.as_dims(), 1, "each tensor of elems"):
                count = shapes.merge_dim(count, dims[0], "the first sizes of elems")
        self.count: Any = _row_count(tensors[0]) if count is None else count
        self._structure, self._last = elems, self.count - 1 if reverse else None
        self._readers, self.specs = zip(*(_reader(each, self.count) for each in values))

    def position(self, index: Any) -> Any:
        return index if self._last is None else self._last - index

    def __getitem__(self, index: Any) -> Any:
        position = self.position(index)
        return nest.pack_sequence_as(self._structure, [read(position) for read in self._readers])


class Stack(NamedTuple):
    """Arrays to fill with the `parts` of each row and its index, from which to make the `whole`."""

    arrays: list[TensorArray]
    parts: Callable[[Any, Any], list[Any]]
    whole: Callable[..., Any]


def _runs(dtype: Any, count: Any, shape: Any) -> TensorArray:
    return TensorArray(dtype, count, infer_shape=False, element_shape=shape)


def _ragged_stack(spec: RaggedTensorSpec, count: Any) -> Stack:
    rank, splits_dtype = spec.ragged_rank, spec.row_splits_dtype

    def parts(row: Any, index: Any) -> list[Any]:
        if rank and not isinstance(row, RaggedTensor):
            row = RaggedTensor.from_tensor(row, ragged_rank=rank)
        if getattr(row, "ragged_rank", 0) != rank or not spec.shape.is_compatible_with(row.shape):
            raise ValueError(f"the result {row!r:.200} does not fit {spec}")
        shapes.with_rank_at_least(row.shape.as_dims(), 1, "a row of a ragged tensor")
        lengths = [[_row_count(row)], *(row.nested_row_lengths() if rank else ())]
        return [row.flat_values if rank else row, *(casts.cast(x, splits_dtype) for x in lengths)]

    def whole(values: TensorArray, *lengths: TensorArray) -> RaggedTensor:
        nested = [each.concat() for each in lengths]
        nested[0].set_shape([count if type(count) is int else None])
        return RaggedTensor.from_nested_row_lengths(values.concat(), nested, validate=False)

    values = _runs(spec.dtype, count, [None] + spec.shape[rank + 1 :])
    return Stack(
        [values, *(_runs(splits_dtype, count, [None]) for _ in range(rank + 1))], parts, whole
    )


def _sparse_stack(spec: SparseTensorSpec, count: Any) -> Stack:
    def parts(row: SparseTensor, index: Any) -> list[Any]:
        if not isinstance(row, SparseTensor) or not spec.is_compatible_with(row):
            raise ValueError(f"the result {row!r:.200} does not fit {spec}")
        number = casts.cast(index, dtypes.int64)
        indices = layout.pad(row.indices, [[0, 0], [1, 0]], constant_values=number)
        return [indices, row.values, row.dense_shape]

    def whole(indices: TensorArray, values: TensorArray, sizes: TensorArray) -> SparseTensor:
        largest = reductions.reduce_max(sizes.stack(), 0)
        shape = joining.concat(
            [[casts.cast(count, dtypes.int64)], arithmetic.maximum(largest, 0)], 0
        )
        return SparseTensor(indices.concat(), values.concat(), shape)

    rank = spec.shape.rank
    indices = _runs(dtypes.int64, count, [None, None if rank is None else rank + 1])
    sizes = TensorArray(dtypes.int64, count, element_shape=[rank])
    return Stack([indices, _runs(spec.dtype, count, [None]), sizes], parts, whole)


def _record_stack(spec: Any, count: Any) -> Stack:
    batched = spec._batch(count if type(count) is int else None)
    arrays = [TensorArray(x.dtype, count, element_shape=x.shape) for x in nest.flatten(spec, True)]

    def whole(*arrays: TensorArray) -> Any:
        return nest.pack_sequence_as(batched, [array.stack() for array in arrays], True)

    return Stack(arrays, lambda row, index: _tensors_of(row), whole)


def stack_for(spec: Any, count: Any, infer_shape: bool) -> Stack:
    """The way to stack `count` rows of a spec or a dtype."""
    if isinstance(spec, RaggedTensorSpec):
        return _ragged_stack(spec, count)
    if isinstance(spec, SparseTensorSpec):
        return _sparse_stack(spec, count)
    if isinstance(spec, ExtensionTypeSpec):
        return _record_stack(spec, count)
    if not isinstance(spec, TensorSpec):
        spec = TensorSpec(None, spec)
    array = TensorArray(spec.dtype, count, infer_shape=infer_shape, element_shape=spec.shape)
    return Stack([array], lambda row, index: [row], TensorArray.stack)
