"""The ops that parse serialized Example and SequenceExample messages, one or a vector of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import shapes
from tensorbrook._src.core.dtypes import OF_STORAGE, DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.io import example_columns as columns
from tensorbrook._src.ops.strings.items import as_bytes, items


def _by_part(features: Iterable[Sequence[Any]]) -> list[Any]:
    """The first output of each feature, then the second of each, and so on."""
    return [output for part in zip(*features) for output in part]


def _keyed(keys: np.ndarray, *others: Sequence[Any]) -> Iterable[Any]:
    if any(len(each) != keys.size for each in others):
        raise ValueError(f"the keys {items(keys)} do not match the types and shapes in number")
    return zip(items(keys), *others)


def _parse_features(
    maps: columns.Features, single: bool, keys: Sequence[Any], defaults: Sequence[Any], attrs: Any
) -> list[np.ndarray]:
    sparse, ragged = attrs["sparse_types"], attrs.get("ragged_value_types", ())
    all_dims, split_types = attrs["dense_shapes"], attrs.get("ragged_split_types", ())
    types = [*sparse, *[OF_STORAGE[each.dtype] for each in defaults], *ragged]
    _check_features(types, all_dims)
    counts = [len(sparse), len(all_dims), len(ragged)]
    if list(map(len, keys)) != counts or [len(defaults), len(split_types)] != counts[1:]:
        raise ValueError(f"the keys {keys} do not match the types and shapes in number")
    found = iter(columns.columns(maps, [*keys[0], *keys[1], *keys[2]], types))
    outputs = (
        _by_part(columns.sparse(itertools.islice(found, len(sparse)), single)) if sparse else []
    )
    for default, dims, column in zip(defaults, all_dims, found):
        if dims and dims[0] is None:
            dense = columns.padded(column, dims[1:], default)
        else:
            dense = columns.fixed(column, dims, default)
        outputs.append(dense[0, ...] if single else dense)
    return outputs + _by_part(map(columns.ragged, found, split_types)) if ragged else outputs


def _batch_dims(serialized: Tensor) -> Dims:
    if (serialized.ndim or 0) > 1:
        raise ValueError(
            f"the serialized examples must be a scalar or a vector: {serialized.shape}"
        )
    return serialized.dims


def _sparse_dims(batch: Dims, count: int, depth: int) -> list[Dims]:
    rank = None if batch is None else len(batch) + depth
    return _by_part([[(None, rank), (None,), (rank,)]] * count)


def _splits_dims(batch: Dims) -> Dims:
    count = shapes.element_count(batch)
    return (None if count is None else count + 1,)


def _check_features(types: Iterable[DType], dense_shapes: Iterable[Dims]) -> None:
    for dtype in types:
        if dtype not in columns.LIST_OF_DTYPE:
            raise TypeError(f"a feature must be float32, int64 or string, not {dtype.name}")
    for dims in dense_shapes:
        if dims is None or None in dims[1:]:
            raise ValueError(f"only a feature's first size may be unknown: {shapes.show(dims)}")


def _feature_dims(batch: Dims, defaults: Sequence[Tensor], attrs: Any) -> list[Dims]:
    sparse, ragged = attrs["sparse_types"], attrs.get("ragged_value_types", ())
    _check_features([*sparse, *ragged, *(x.dtype for x in defaults)], attrs["dense_shapes"])
    return [
        *_sparse_dims(batch, len(sparse), 1),
        *(None if batch is None else (*batch, *dims) for dims in attrs["dense_shapes"]),
        *_by_part([[(None,), _splits_dims(batch)]] * len(ragged)),
    ]


def _parse(serialized: np.ndarray, keys: Any, defaults: Any, attrs: Any) -> list[np.ndarray]:
    if serialized.ndim > 1:
        raise ValueError("the serialized examples must be a scalar or a vector")
    maps = columns.features_of(items(serialized))
    return _parse_features(maps, serialized.ndim == 0, keys, defaults, attrs)


def _parse_v1(serialized: np.ndarray, names: np.ndarray, *rest: Any, **attrs: Any) -> list[Any]:
    sparse, dense = len(attrs["sparse_types"]), len(attrs["dense_shapes"])
    keys = [key.item() for key in rest[: sparse + dense]]
    return _parse(serialized, (keys[:sparse], keys[sparse:], ()), rest[len(keys) :], attrs)


def _batch(call: Any) -> Any:
    """A vector of examples is parsed at once, if every feature has a fixed shape."""
    is_fixed = not call.rank(0) and all(shapes.is_known(x.dims) for x in call.operation.outputs)
    return call(call.stacked(0) if is_fixed else call.shared(0), *call.shared_from(1))


def _feature_outputs(prefix: str, count: str, dense_types: str) -> str:
    return (
        f"{prefix}sparse_indices: {count}*int64, {prefix}sparse_values: *{prefix}sparse_types, "
        f"{prefix}sparse_shapes: {count}*int64, {prefix}dense_values: *{dense_types}"
    )


PARSE_EXAMPLE = Op(
    "ParseExampleV2(serialized: string, names: string, sparse_keys: string, dense_keys: string, "
    "ragged_keys: string, dense_defaults: *Tdense, *, num_sparse: int, sparse_types: list(type), "
    "ragged_value_types: list(type), ragged_split_types: list(type), dense_shapes: list(shape)) "
    f"-> {_feature_outputs('', 'num_sparse', 'Tdense')}, ragged_values: *ragged_value_types, "
    "ragged_row_splits: *ragged_split_types",
    kernel=lambda serialized, names, *rest, **attrs: _parse(
        serialized, list(map(items, rest[:3])), rest[3:], attrs
    ),
    shape=lambda serialized, *rest, **attrs: _feature_dims(
        _batch_dims(serialized), rest[4:], attrs
    ),
    gradient=no_gradient,
    batch=_batch,
    self_checking=True,
)
Op(
    "ParseExample(serialized: string, names: string, sparse_keys: Nsparse*string, "
    "dense_keys: Ndense*string, dense_defaults: *Tdense, *, Nsparse: int, Ndense: int, "
    "sparse_types: list(type), dense_shapes: list(shape)) "
    f"-> {_feature_outputs('', 'Nsparse', 'Tdense')}",
    kernel=_parse_v1,
    shape=lambda serialized, names, *rest, **attrs: _feature_dims(
        shapes.with_rank(serialized.dims, 1), rest[attrs["Nsparse"] + attrs["Ndense"] :], attrs
    ),
    gradient=no_gradient,
)
Op(
    "ParseSingleExample(serialized: string, dense_defaults: *Tdense, *, num_sparse: int, "
    "sparse_keys: list(string), dense_keys: list(string), sparse_types: list(type), "
    f"dense_shapes: list(shape)) -> {_feature_outputs('', 'num_sparse', 'Tdense')}",
    kernel=lambda serialized, *defaults, **attrs: _parse(
        serialized,
        [
            list(map(as_bytes, attrs.get(f"{kind}_keys", ())))
            for kind in ("sparse", "dense", "ragged")
        ],
        defaults,
        attrs,
    ),
    shape=lambda serialized, *defaults, **attrs: _feature_dims(
        shapes.with_rank(serialized.dims, 0), defaults, attrs
    ),
    gradient=no_gradient,
)


def _context_and_lists(attrs: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {name[len(prefix) :]: value for name, value in attrs.items() if name.startswith(prefix)}
        for prefix in ("context_", "feature_list_")
    ]


def _parse_sequences(serialized: np.ndarray, names: Any, *rest: Any, **attrs: Any) -> list[Any]:
    sparse_keys, dense_keys, ragged_keys, optional = rest[3:7]
    (context, lists), single = _context_and_lists(attrs), serialized.ndim == 0
    contexts = columns.features_of(items(serialized))
    maps = columns.features_of(items(serialized), "feature_lists")
    wanted = _keyed(sparse_keys, lists["sparse_types"])
    sparse = _by_part(columns.sparse((columns.step_column(maps, *each) for each in wanted), single))
    dense = _by_part(
        columns.steps(columns.step_column(maps, key, dtype), dims, may_lack)
        for key, dtype, dims, may_lack in _keyed(
            dense_keys, lists["dense_types"], lists["dense_shapes"], items(optional)
        )
    )
    ragged = _by_part(
        columns.ragged(columns.step_column(maps, key, dtype), split_type)
        for key, dtype, split_type in _keyed(
            ragged_keys, lists["ragged_value_types"], lists["ragged_split_types"]
        )
    )
    dense = [each[0, ...] for each in dense] if single else dense
    outputs = _parse_features(contexts, single, list(map(items, rest[:3])), rest[7:], context)
    return outputs + sparse + dense + ragged


def _sequence_dims(serialized: Tensor, *rest: Tensor, **attrs: Any) -> list[Dims]:
    (context, lists), batch = _context_and_lists(attrs), _batch_dims(serialized)
    sparse, ragged = lists["sparse_types"], lists["ragged_value_types"]
    dense = [None if dims is None else (None, *dims) for dims in lists["dense_shapes"]]
    _check_features([*sparse, *ragged, *lists["dense_types"]], dense)
    return [
        *_feature_dims(batch, rest[8:], context),
        *_sparse_dims(batch, len(sparse), 2),
        *_by_part([None if batch is None else (*batch, *(dims or ())), batch] for dims in dense),
        *_by_part([[(None,), _splits_dims(batch), (None,)]] * len(ragged)),
    ]


PARSE_SEQUENCE_EXAMPLE = Op(
    "ParseSequenceExampleV2(serialized: string, debug_name: string, context_sparse_keys: string, "
    "context_dense_keys: string, context_ragged_keys: string, feature_list_sparse_keys: string, "
    "feature_list_dense_keys: string, feature_list_ragged_keys: string, "
    "feature_list_dense_missing_assumed_empty: bool, context_dense_defaults: *Tcontext_dense, *, "
    "Ncontext_sparse: int = 0, context_sparse_types: list(type) = [], "
    "context_ragged_value_types: list(type) = [], context_ragged_split_types: list(type) = [], "
    "context_dense_shapes: list(shape) = [], Nfeature_list_sparse: int = 0, "
    "Nfeature_list_dense: int = 0, feature_list_dense_types: list(type) = [], "
    "feature_list_sparse_types: list(type) = [], feature_list_ragged_value_types: list(type) = [], "
    "feature_list_ragged_split_types: list(type) = [], feature_list_dense_shapes: list(shape) = []"
    f") -> {_feature_outputs('context_', 'Ncontext_sparse', 'Tcontext_dense')}, "
    "context_ragged_values: *context_ragged_value_types, "
    "context_ragged_row_splits: *context_ragged_split_types, "
    f"{_feature_outputs('feature_list_', 'Nfeature_list_sparse', 'feature_list_dense_types')}, "
    "feature_list_dense_lengths: Nfeature_list_dense*int64, "
    "feature_list_ragged_values: *feature_list_ragged_value_types, "
    "feature_list_ragged_outer_splits: *feature_list_ragged_split_types, "
    "feature_list_ragged_inner_splits: *feature_list_ragged_split_types",
    kernel=_parse_sequences,
    shape=_sequence_dims,
    gradient=no_gradient,
)
