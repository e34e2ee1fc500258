"""From the features of parsed Example messages to dense, sparse and ragged arrays.

A column holds one key's values: a list for each example, or None where the example has none.
For a feature list, each example has a list of such lists, one for each step.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.ops.strings.items import row_splits

LIST_OF_DTYPE = {
    dtypes.string: "bytes_list",
    dtypes.float32: "float_list",
    dtypes.int64: "int64_list",
}


def _values(feature: Any, key: str, kind: str) -> Any:
    found = None if feature is None else feature.WhichOneof("kind")
    if found is None:
        return None
    if found != kind:
        raise ValueError(f"the feature {key!r} holds a {found}, but a {kind} was expected")
    return getattr(feature, kind).value[:]


def column(maps: Sequence[Any], key: str, dtype: DType) -> list[Any]:
    kind = LIST_OF_DTYPE[dtype]
    return [_values(features.get(key), key, kind) for features in maps]


def step_column(maps: Sequence[Any], key: str, dtype: DType) -> list[Any]:
    kind = LIST_OF_DTYPE[dtype]
    return [
        [_values(step, key, kind) or [] for step in lists[key].feature] if key in lists else None
        for lists in maps
    ]


def _present(rows: Sequence[Any]) -> list[Any]:
    return [row or [] for row in rows]


def _joined(rows: Sequence[Any]) -> list[Any]:
    return list(itertools.chain.from_iterable(_present(rows)))


def _lengths(rows: Sequence[Any]) -> np.ndarray:
    return np.fromiter(map(len, _present(rows)), np.int64)


def _check_count(row: Sequence[Any], key: str, dims: Sequence[int]) -> None:
    if len(row) != math.prod(dims):
        raise ValueError(f"the feature {key!r} has {len(row)} values, not shape {list(dims)}")


def fixed(rows: list[Any], key: str, dims: Any, default: np.ndarray) -> np.ndarray:
    count = math.prod(dims)
    if default.size not in (0, count):
        raise ValueError(
            f"the default of {key!r} has {default.size} values, not shape {list(dims)}"
        )
    if None in rows:
        if count and not default.size:
            raise ValueError(f"the feature {key!r} is required but could not be found")
        filler = default.ravel().tolist()
        rows = [filler if row is None else row for row in rows]
    if {*map(len, rows)} - {count}:
        _check_count(next(row for row in rows if len(row) != count), key, dims)
    return np.array(rows, default.dtype).reshape(len(rows), *dims)


def padded(rows: list[Any], key: str, dims: Any, padding: np.ndarray) -> np.ndarray:
    """Each row as any number of items of shape `dims`, padded to the longest."""
    if padding.size != 1:
        raise ValueError(f"the padding of {key!r} must be one value, not {padding.size}")
    lengths, stride = _lengths(rows), math.prod(dims)
    uneven = lengths[lengths % stride != 0] if stride else lengths[lengths != 0]
    if uneven.size:
        raise ValueError(f"the feature {key!r} has {uneven[0]} values, not rows of {list(dims)}")
    longest = int(lengths.max(initial=0))
    result = np.full((len(rows), longest), padding.reshape(()))
    result[np.arange(longest) < lengths[:, None]] = np.array(_joined(rows), padding.dtype)
    return result.reshape(len(rows), longest // max(stride, 1), *dims)


def steps(rows: list[Any], key: str, dims: Any, dtype: DType, optional: bool) -> list[np.ndarray]:
    """A feature list as a padded array, and each example's number of steps."""
    if None in rows and not optional:
        raise ValueError(f"the feature list {key!r} is required but could not be found")
    for step in _joined(rows):
        _check_count(step, key, dims)
    zero = np.array(b"" if dtype is dtypes.string else 0, dtype.numpy)
    return [padded([_joined(row) for row in _present(rows)], key, dims, zero), _lengths(rows)]


def sparse(rows: list[Any], dtype: DType, depth: int = 1) -> list[np.ndarray]:
    """The indices, values and shape of lists that are nested `depth` deep in each row."""
    indices, shape = np.arange(len(rows), dtype=np.int64)[:, None], [len(rows)]
    for _ in range(depth):
        lengths, rows = _lengths(rows), _joined(rows)
        positions = np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        indices = np.column_stack([np.repeat(indices, lengths, 0), positions])
        shape.append(lengths.max(initial=0))
    return [indices, np.array(rows, dtype.numpy), np.array(shape, np.int64)]


def ragged(rows: list[Any], dtype: DType, split_type: DType, depth: int = 1) -> list[np.ndarray]:
    """The values of such lists, and then the row splits from the outermost in."""
    splits = []
    for _ in range(depth):
        splits.append(row_splits(_present(rows), split_type.numpy))
        rows = _joined(rows)
    return [np.array(rows, dtype.numpy), *splits]
