"""The descriptions of features to parse, and how the composite ones are put together."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any, NamedTuple

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, gathering, joining, reductions, scans, shaping
from tensorbrook._src.ops.ragged.tensor import RaggedTensor
from tensorbrook._src.ops.sparse import arrays as sparse_arrays
from tensorbrook._src.ops.sparse.tensor import SparseTensor


class FixedLenFeature(NamedTuple):
    """A dense tensor of `shape`, which every example must have unless there is a default."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of dense items of `shape`, padded with `default_value` in a batch."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a sparse tensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A sparse tensor of `size`, with a feature for each axis's indices and one for the values."""

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False


class RaggedFeature(
    collections.namedtuple("RaggedFeature", "dtype value_key partitions row_splits_dtype validate")
):
    """A ragged tensor, whose values are cut up by `partitions`, the outermost first."""

    class RowSplits(NamedTuple):
        key: str

    class RowLengths(NamedTuple):
        key: str

    class RowStarts(NamedTuple):
        key: str

    class RowLimits(NamedTuple):
        key: str

    class ValueRowIds(NamedTuple):
        key: str

    class UniformRowLength(NamedTuple):
        length: int

    def __new__(
        cls,
        dtype: Any,
        value_key: str | None = None,
        partitions: Any = (),
        row_splits_dtype: Any = dtypes.int32,
        validate: bool = False,
    ) -> RaggedFeature:
        dtype, row_splits_dtype = dtypes.as_dtype(dtype), dtypes.as_dtype(row_splits_dtype)
        if value_key is not None and not (isinstance(value_key, str) and value_key):
            raise ValueError(f"value_key must be a string that is not empty, not {value_key!r}")
        if dtype not in (dtypes.float32, dtypes.int64, dtypes.string):
            raise ValueError(f"a feature must be float32, int64 or string, not {dtype.name}")
        if row_splits_dtype not in dtypes.INDICES:
            raise ValueError(f"row splits must be int32 or int64, not {row_splits_dtype.name}")
        kinds = (*_CONSTRUCTORS, cls.UniformRowLength)
        if not isinstance(partitions, (list, tuple)) or {*map(type, partitions)} - {*kinds}:
            raise TypeError(f"partitions must list RowSplits and its like, not {partitions!r}")
        if not isinstance(validate, bool):
            raise TypeError(f"validate must be a bool, not {validate!r}")
        return super().__new__(cls, dtype, value_key, partitions, row_splits_dtype, validate)


_CONSTRUCTORS: dict[type, Any] = {
    RaggedFeature.RowSplits: RaggedTensor.from_row_splits,
    RaggedFeature.RowLengths: RaggedTensor.from_row_lengths,
    RaggedFeature.RowStarts: RaggedTensor.from_row_starts,
    RaggedFeature.RowLimits: RaggedTensor.from_row_limits,
    RaggedFeature.ValueRowIds: RaggedTensor.from_value_rowids,
}


def index_keys(feature: SparseFeature) -> list[str]:
    return [feature.index_key] if isinstance(feature.index_key, str) else list(feature.index_key)


def merged(feature: SparseFeature, parsed: Mapping[str, SparseTensor]) -> SparseTensor:
    """The sparse tensor that the parsed indices and values describe."""
    keys, values = index_keys(feature), parsed[feature.value_key]
    sizes = shaping.reshape(convert_to_tensor(feature.size, dtypes.int64), [len(keys)])
    indices = [values.indices[:, :-1], *(parsed[key].values[:, None] for key in keys)]
    shape = joining.concat([values.dense_shape[:-1], sizes], 0)
    result = SparseTensor(joining.concat(indices, 1), values.values, shape)
    return result if feature.already_sorted else sparse_arrays.reorder(result)


def _in_rows_of(values: Any, length: int, validate: bool) -> Any:
    if isinstance(values, RaggedTensor):
        return RaggedTensor.from_uniform_row_length(values, length, validate=validate)
    return shaping.reshape(values, [-1, length, *values.shape[1:]])


def partitioned(values: Any, feature: RaggedFeature, parsed: Mapping[str, Any]) -> Any:
    """One example's values, cut up by its partitions."""
    for partition in reversed(feature.partitions):
        if isinstance(partition, RaggedFeature.UniformRowLength):
            values = _in_rows_of(values, partition.length, feature.validate)
        else:
            encoding = _encoding(parsed[partition.key], feature)
            values = _CONSTRUCTORS[type(partition)](values, encoding, validate=feature.validate)
    return values


def _encoding(parsed: Any, feature: RaggedFeature) -> Any:
    return casts.cast(parsed, feature.row_splits_dtype)


def _shifted(rows: RaggedTensor, offsets: Tensor) -> Tensor:
    return rows.values + gathering.gather(offsets, rows.value_rowids())


def each_partitioned(rows: RaggedTensor, feature: RaggedFeature, parsed: Mapping[str, Any]) -> Any:
    """A row of values for each example or step, each cut up by its own row of the partitions."""
    for partition in reversed(feature.partitions):
        if isinstance(partition, RaggedFeature.UniformRowLength):
            inner = _in_rows_of(rows.values, partition.length, feature.validate)
            splits = rows.row_splits // partition.length
            rows = RaggedTensor.from_row_splits(inner, splits, validate=feature.validate)
            continue
        kind: type = type(partition)
        encoding, extra = _encoding(parsed[partition.key], feature), {}
        if kind is RaggedFeature.RowSplits:
            kind, encoding = RaggedFeature.RowLimits, encoding[:, 1:]
        counts = encoding.row_lengths()
        if kind is RaggedFeature.RowLengths:
            whole = encoding.values
        elif kind is RaggedFeature.ValueRowIds:
            counts = arithmetic.maximum(reductions.reduce_max(encoding + 1, axis=1), 0)
            whole = _shifted(encoding, scans.cumsum(counts, exclusive=True))
            extra = {"nrows": reductions.reduce_sum(counts)}
        else:
            whole = _shifted(encoding, rows.row_starts())
        inner = _CONSTRUCTORS[kind](rows.values, whole, **extra, validate=feature.validate)
        rows = RaggedTensor.from_row_lengths(inner, counts, validate=feature.validate)
    return rows
