"""Parsing serialized Example and SequenceExample messages into dicts of tensors."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tensorbrook._src.core import conversion, dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import shaping
from tensorbrook._src.ops.io import example_ops, features as composites
from tensorbrook._src.ops.io.features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from tensorbrook._src.ops.ragged.tensor import RaggedTensor
from tensorbrook._src.ops.sparse.tensor import SparseTensor

Features = Mapping[str, Any]
_IN_EXAMPLES = (VarLenFeature, SparseFeature, FixedLenFeature, FixedLenSequenceFeature)
_IN_CONTEXTS = (VarLenFeature, FixedLenFeature)
_IN_SEQUENCES = (VarLenFeature, FixedLenSequenceFeature)


def _strings(values: Any) -> Tensor:
    return convert_to_tensor([] if values is None else values, dtypes.string)


def _claim(claims: dict[str, Any], key: str, types: Any) -> None:
    if claims.setdefault(key, types) != types:
        raise ValueError(f"the feature {key!r} is wanted both as {claims[key]} and as {types}")


def _default(feature: Any, dims: Any) -> Tensor:
    dtype, value = dtypes.as_dtype(feature.dtype), feature.default_value
    if isinstance(feature, FixedLenSequenceFeature):
        dims, value = (), (b"" if dtype is dtypes.string else 0) if value is None else value
    if value is None:
        return conversion.from_array(np.zeros(0, dtype.numpy))
    default = convert_to_tensor(value, dtype)
    return default if default.dims == dims else shaping.reshape(default, list(dims))


class _Request:
    """The stored features that some descriptions need, grouped as the parsing ops take them."""

    def __init__(self, features: Features | None, kinds: tuple[type, ...]) -> None:
        self.features = dict(sorted((features or {}).items()))
        self.sparse: dict[str, DType] = {}
        self.dense: dict[str, Any] = {}
        self.ragged: dict[str, tuple[DType, DType]] = {}
        for key, feature in self.features.items():
            if not issubclass(type(feature), (*kinds, RaggedFeature)):
                raise ValueError(f"{key!r} cannot be parsed here as {feature!r:.80}")
            if not feature.dtype:
                raise ValueError(f"the feature {key!r} has no dtype")
            self._add(key, feature, dtypes.as_dtype(feature.dtype))
        stored = [*self.sparse, *self.dense, *self.ragged]
        if len(stored) != len({*stored}):
            raise ValueError(f"each of the keys {stored} can be parsed in only one way")

    def _add(self, key: str, feature: Any, dtype: DType) -> None:
        if isinstance(feature, VarLenFeature):
            _claim(self.sparse, key, dtype)
        elif isinstance(feature, SparseFeature):
            if not (feature.index_key and feature.value_key):
                raise ValueError(f"the feature {key!r} needs an index_key and a value_key")
            for index_key in composites.index_keys(feature):
                _claim(self.sparse, index_key, dtypes.int64)
            _claim(self.sparse, feature.value_key, dtype)
        elif isinstance(feature, RaggedFeature):
            _claim(self.ragged, feature.value_key or key, (dtype, feature.row_splits_dtype))
            for partition in feature.partitions:
                if hasattr(partition, "key"):
                    _claim(self.ragged, partition.key, (dtypes.int64, feature.row_splits_dtype))
        elif shapes.is_known(shapes.as_dims(feature.shape)):
            self.dense[key] = feature
        else:
            raise ValueError(f"the shape of {key!r} must be fully known, not {feature.shape}")

    def keys(self) -> list[Tensor]:
        return [_strings(list(group)) for group in (self.sparse, self.dense, self.ragged)]

    def dense_shapes(self) -> list[Any]:
        return [shapes.as_dims(feature.shape) for feature in self.dense.values()]

    def defaults(self) -> list[Tensor]:
        return list(map(_default, self.dense.values(), self.dense_shapes()))

    def attrs(self, prefix: str = "") -> dict[str, Any]:
        return {
            f"{prefix}sparse_types": list(self.sparse.values()),
            f"{prefix}dense_shapes": self.dense_shapes(),
            f"{prefix}ragged_value_types": [types[0] for types in self.ragged.values()],
            f"{prefix}ragged_split_types": [types[1] for types in self.ragged.values()],
        }

    def assemble(
        self, outputs: Iterator[Tensor], single: bool, lengths: dict[str, Tensor] | None = None
    ) -> dict[str, Any]:
        """Take these features from an op's outputs. Feature lists also fill in `lengths`."""

        def take(keys: Any, parts: int) -> dict[str, Any]:
            groups = [list(itertools.islice(outputs, len(keys))) for _ in range(parts)]
            return dict(zip(keys, zip(*groups)))

        depth = 1 if lengths is None else 2
        parsed: dict[str, Any] = {k: SparseTensor(*x) for k, x in take(self.sparse, 3).items()}
        for key, (values, *counts) in take(self.dense, depth).items():
            parsed[key] = values
            if lengths is not None:
                lengths[key] = counts[0]
        ragged = take(self.ragged, depth + 1)
        for key, feature in self.features.items():
            if isinstance(feature, RaggedFeature):
                parsed[key] = _ragged(key, feature, ragged, single)
        return {
            **{key: value for key, value in parsed.items() if key in self.features},
            **{
                key: composites.merged(feature, parsed)
                for key, feature in self.features.items()
                if isinstance(feature, SparseFeature)
            },
        }


def _ragged(key: str, feature: RaggedFeature, parsed: Mapping[str, Any], single: bool) -> Any:
    key = feature.value_key or key
    used = [key, *(each.key for each in feature.partitions if hasattr(each, "key"))]
    splits = parsed[key][1 + single :]
    if not splits:
        return composites.partitioned(parsed[key][0], feature, {k: parsed[k][0] for k in used})
    rows = {
        k: RaggedTensor.from_row_splits(parsed[k][0], parsed[k][-1], validate=False) for k in used
    }
    result = composites.each_partitioned(rows[key], feature, rows)
    return RaggedTensor.from_row_splits(result, splits[0], validate=False) if splits[1:] else result


def _serialized(value: Any, request: _Request) -> Tensor:
    serialized = convert_to_tensor(value, dtype_hint=dtypes.string)
    if serialized.ndim is None and request.ragged:
        raise ValueError("to parse a RaggedFeature, the rank of `serialized` must be known")
    return serialized


def _scalar(value: Any) -> Tensor:
    serialized = convert_to_tensor(value, dtype_hint=dtypes.string)
    shapes.with_rank(serialized.dims, 0, "the serialized example")
    return serialized if serialized.ndim == 0 else shaping.ensure_shape(serialized, [])


def parse_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """The `features` of a vector of serialized Examples, each with a leading batch axis."""
    if not features:
        raise ValueError("there must be at least one feature to parse")
    request = _Request(features, _IN_EXAMPLES)
    attrs, serialized = request.attrs(), _serialized(serialized, request)
    for index, (key, feature) in enumerate(request.dense.items()):
        if isinstance(feature, FixedLenSequenceFeature):
            if not feature.allow_missing:
                raise ValueError(f"in an Example, the sequence {key!r} needs allow_missing=True")
            attrs["dense_shapes"][index] = (None, *attrs["dense_shapes"][index])
    inputs = serialized, _strings(example_names), *request.keys(), *request.defaults()
    outputs = example_ops.PARSE_EXAMPLE(*inputs, num_sparse=len(request.sparse), **attrs, name=name)
    return request.assemble(iter(outputs), serialized.ndim == 0)


def parse_single_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """The `features` of one serialized Example."""
    return parse_example(_scalar(serialized), features, example_names, name)


def parse_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """Of a vector of SequenceExamples: the context, the feature lists, and dense lists' lengths."""
    if not (context_features or sequence_features):
        raise ValueError("there must be at least one feature to parse")
    context = _Request(context_features, _IN_CONTEXTS)
    lists = _Request(sequence_features, _IN_SEQUENCES)
    serialized = _serialized(_serialized(serialized, context), lists)
    for key, feature in lists.dense.items():
        if feature.default_value is not None:
            raise ValueError(f"the feature list {key!r} cannot have a default value")
    optional = [bool(feature.allow_missing) for feature in lists.dense.values()]
    outputs = example_ops.PARSE_SEQUENCE_EXAMPLE(
        serialized,
        _strings(example_names),
        *context.keys(),
        *lists.keys(),
        convert_to_tensor(optional, dtypes.bool_),
        *context.defaults(),
        Ncontext_sparse=len(context.sparse),
        Nfeature_list_sparse=len(lists.sparse),
        Nfeature_list_dense=len(lists.dense),
        feature_list_dense_types=[dtypes.as_dtype(each.dtype) for each in lists.dense.values()],
        **context.attrs("context_"),
        **lists.attrs("feature_list_"),
        name=name,
    )
    remaining, single = iter(outputs), serialized.ndim == 0
    lengths: dict[str, Tensor] = {}
    return context.assemble(remaining, single), lists.assemble(remaining, single, lengths), lengths


def parse_single_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context and the feature lists of one serialized SequenceExample."""
    features = context_features, sequence_features
    return parse_sequence_example(_scalar(serialized), *features, example_name, name)[:2]
