"""Ops on the components of ragged tensors, and the feature crosses that are built on those."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.core import dtypes, static
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import translate_all, translates
from tensorbrook._src.formats.graphs.composed import sparse
from tensorbrook._src.formats.graphs.deferring import NotConstant
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.ops import casts, gathering, joining, shaping
from tensorbrook._src.ops.ragged import arrays
from tensorbrook._src.ops.ragged.partition import RowPartition
from tensorbrook._src.ops.ragged.tensor import RaggedTensor, assemble
from tensorbrook._src.ops.sparse import crosses, filling
from tensorbrook._src.ops.sparse.tensor import SparseTensor
from tensorbrook._src.ops.strings import hashing


def _ragged(splits: Sequence[Tensor], values: Tensor) -> Any:
    return RaggedTensor.from_nested_row_splits(values, splits, validate=False)


@translates("RaggedGather")
def _gather(splits: list[Tensor], values: Tensor, indices: Tensor) -> list[Any]:
    result: Any = gathering.gather(_ragged(splits, values), indices)
    if isinstance(result, Tensor):
        return [[], result]
    return [list(result.nested_row_splits), result.flat_values]


@translates("RaggedTensorToTensor")
def _to_tensor(
    shape: Tensor, values: Tensor, default: Tensor, given: list[Tensor], *, row_partition_types: Any
) -> Tensor:
    count: Any = None
    partitions = []
    for kind, tensor in zip(row_partition_types, given):
        if kind == "FIRST_DIM_SIZE":
            count = tensor
            continue
        if kind == "ROW_SPLITS":
            partitions.append(RowPartition.from_row_splits(tensor, validate=False))
            count = tensor[-1]
        elif kind == "VALUE_ROWIDS":
            partitions.append(RowPartition.from_value_rowids(tensor, count, validate=False))
            count = shaping.size(tensor, tensor.dtype)
        else:
            raise Unsupported.of(f"the partition {kind!r} is not supported")
    return assemble(values, partitions).to_tensor(default, shape=None if shape.ndim == 0 else shape)


@translates("RaggedRange")
def _range(starts: Tensor, limits: Tensor, deltas: Tensor, *, Tsplits: DType) -> list[Tensor]:
    result = arrays.range_(starts, limits, deltas, row_splits_dtype=Tsplits)
    return [result.row_splits, result.values]


@translates("RaggedBincount")
def _bincount(splits: Tensor, *inputs: Tensor, binary_output: bool) -> Tensor:
    rows = RowPartition.from_row_splits(splits)
    return sparse.count_in_rows(
        rows.value_rowids(), rows.nrows(), *inputs, binary_output=binary_output
    )


@translates("RaggedCountSparseOutput")
def _count(splits: Tensor, *inputs: Tensor, **attrs: Any) -> list[Tensor]:
    rows = RowPartition.from_row_splits(splits)
    owners, outer = rows.value_rowids()[:, None], joining.stack([rows.nrows()])
    return sparse.count_sparsely(owners, outer, *inputs, **attrs)


def _features(indices: Any, values: Any, shapes: Any, dense: Any) -> list[Any]:
    return [*map(SparseTensor, indices, values, shapes), *dense]


def _crossed(features: list[Any], hashed_output: bool, num_buckets: int, hash_key: int) -> Any:
    if hashed_output:
        return crosses.hashed(features, num_buckets, hash_key)
    return crosses.ragged_cross(features)


@translates("SparseCross")
def _sparse_cross(*inputs: Any, out_type: DType, internal_type: DType, **attrs: Any) -> list[Any]:
    return sparse.parts(_crossed(_features(*inputs), **attrs).to_sparse())


def _fingerprints(x: Tensor) -> Tensor:
    return casts.bitcast(hashing.fingerprint(casts.cast(x, dtypes.int32)), dtypes.int64)


@translates("SparseCrossHashed")
def _sparse_cross_hashed(*inputs: Any) -> list[Tensor]:
    indices, values, shapes, dense, num_buckets, strong, _ = inputs
    if static.value(strong) is None:
        raise NotConstant.of("strong_hash must be a constant")
    if static.value(strong):
        raise Unsupported.of("strong_hash is not supported")
    # The integers of a sparse feature, unlike those of a dense one, are hashed: their low halves.
    values = [x if x.dtype is dtypes.string else _fingerprints(x) for x in values]
    features = _features(indices, values, shapes, dense)
    return sparse.parts(crosses.hashed(features, num_buckets, None).to_sparse())


@translates("RaggedCross")
def _ragged_cross(
    values: list[Tensor],
    splits: list[Tensor],
    *inputs: Any,
    input_order: str,
    out_values_type: DType,
    out_row_splits_type: DType,
    **attrs: Any,
) -> list[Tensor]:
    kinds = {
        "R": (_ragged([casts.cast(s, dtypes.int64)], x) for x, s in zip(values, splits)),
        "S": map(SparseTensor, *inputs[:3]),
        "D": iter(inputs[3]),
    }
    result = _crossed([next(kinds[kind]) for kind in input_order], **attrs)
    return [result.values, casts.cast(result.row_splits, out_row_splits_type)]


translate_all(
    {
        "RaggedFillEmptyRows": lambda *inputs: list(filling.ragged_fill_empty_rows(*inputs)),
        "RaggedTensorToSparse": lambda *inputs: sparse.parts(_ragged(*inputs).to_sparse()),
        "SparseCrossV2": lambda *inputs: sparse.parts(
            crosses.cross(_features(*inputs[:4]), separator=inputs[4])
        ),
    }
)
