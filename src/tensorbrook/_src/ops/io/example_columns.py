"""From serialized Examples to dense, sparse and ragged arrays.

Protobuf does the work on values: all the features of a dtype are merged into one message.
"""

from __future__ import annotations

import collections
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType

LIST_OF_DTYPE = {
    dtypes.string: "bytes_list",
    dtypes.float32: "float_list",
    dtypes.int64: "int64_list",
}
# A list of fewer numbers than this makes an array sooner than protobuf's container does.
_FEWEST_COPIED_WHOLE = 24


class Features:
    """The serialized features, or feature lists, of all the examples."""

    def __init__(self, entries: Any, ends: list[tuple[int, int]]) -> None:
        """`ends` has the numbers of keys and values in `entries` after each example."""
        keys, self._values, self.count = entries.key[:], entries.value[:], len(ends)
        self._width = width = ends[0][0] if ends else 0
        self._places = dict(zip(keys, range(width)))  # Of two with one key, the last counts.
        self._maps = None
        is_even = ends == [(width * count,) * 2 for count in range(1, self.count + 1)]
        if not (is_even and keys == keys[:width] * self.count):
            if any(itertools.starmap(operator.ne, ends)):
                raise ValueError("an example does not have as many keys as features")
            self._maps = [
                dict(zip(keys[start:stop], self._values[start:stop]))
                for (start, _), (stop, _) in itertools.pairwise([(0, 0), *ends])
            ]

    def get(self, key: bytes, missing: Any = b"") -> list[Any]:
        """Each example's entry."""
        if self._maps is not None:
            return [entries.get(key, missing) for entries in self._maps]
        if key in self._places:
            return self._values[self._places[key] :: self._width]
        return [missing] * self.count


def features_of(serialized: list[bytes], field: str = "features") -> Features:
    merged = protos.message("FlatExample")()
    entries = getattr(merged, field).entries
    entries.SetInParent()
    keys, values, ends = entries.key, entries.value, []
    for example in serialized:
        try:
            merged.MergeFromString(example)
        except Exception as error:  # Each protobuf back end has errors of its own.
            raise ValueError(f"{example[:40]!r} does not start a valid example") from error
        ends.append((len(keys), len(values)))
    return Features(entries, ends)


class Column(NamedTuple):
    """One key's values in all the examples, with the lengths of their rows from the outermost in.

    A feature list has two levels: of steps in examples, and of values in steps.
    """

    key: bytes
    values: np.ndarray
    lengths: list[list[int]]
    # For each example, something true if it has the key.
    present: Sequence[Any]


def _merged(features: Iterable[bytes], dtype: DType) -> tuple[np.ndarray, list[int], list[int]]:
    """The values of serialized features, their row splits, and how many each feature has."""
    merged, kind = protos.message("FlatFeature")(), LIST_OF_DTYPE[dtype]
    holder = getattr(merged, kind)
    holder.SetInParent()
    values = holder.value
    try:
        splits = [0] + [len(values) for _ in map(merged.MergeFromString, features)]
    except Exception as error:
        raise ValueError("is malformed") from error
    for other in LIST_OF_DTYPE.values():
        if other is not kind and merged.HasField(other):
            raise ValueError(f"holds a {other}, but a {kind} was expected")
    if dtype is dtypes.string or len(values) < _FEWEST_COPIED_WHOLE:
        values = values[:]
    return np.array(values, dtype.numpy), splits, list(map(operator.sub, splits[1:], splits))


def _of_key(features: Iterable[bytes], key: bytes, dtype: DType) -> Any:
    try:
        return _merged(features, dtype)
    except ValueError as error:
        raise ValueError(f"the feature {key!r} {error}") from error.__cause__


def columns(examples: Features, keys: Sequence[bytes], types: Sequence[DType]) -> list[Column]:
    """One for each key. All those of a dtype are read together."""
    found: list[Any] = list(map(examples.get, keys))
    count, places = examples.count, collections.defaultdict(list)
    for place, dtype in enumerate(types):
        places[dtype].append(place)
    for dtype, group in places.items():
        features = itertools.chain.from_iterable(map(found.__getitem__, group))
        try:
            values, splits, lengths = _merged(features, dtype)
        except ValueError:
            for place in group:  # Find the key that is to blame.
                _of_key(found[place], keys[place], dtype)
            raise
        for place, start in zip(group, itertools.count(0, count)):
            own = values[splits[start] : splits[start + count]]
            found[place] = Column(keys[place], own, [lengths[start : start + count]], found[place])
    return found


def step_column(examples: Features, key: bytes, dtype: DType) -> Column:
    # A FeatureList is laid out as a BytesList of serialized features.
    found = examples.get(key, None)
    lists = [protos.parse("BytesList", each or b"").value[:] for each in found]
    values, _, lengths = _of_key(itertools.chain.from_iterable(lists), key, dtype)
    return Column(key, values, [list(map(len, lists)), lengths], [x is not None for x in found])


def _check_counts(key: bytes, lengths: Iterable[int], dims: Sequence[int]) -> None:
    if wrong := {*lengths} - {math.prod(dims)}:
        raise ValueError(f"the feature {key!r} has {wrong.pop()} values, not shape {list(dims)}")


def fixed(column: Column, dims: Any, default: np.ndarray) -> np.ndarray:
    (key, values, (lengths,), present), count = column, math.prod(dims)
    if default.size not in (0, count):
        raise ValueError(
            f"the default of {key!r} has {default.size} values, not shape {list(dims)}"
        )
    if lengths.count(count) < len(lengths):
        _check_counts(key, itertools.compress(lengths, present), dims)
        if not default.size:
            raise ValueError(f"the feature {key!r} is required but could not be found")
        given, values = values.reshape(-1, count), default.reshape(1, -1).repeat(len(lengths), 0)
        values[np.array(lengths, bool)] = given
    return values.reshape(len(lengths), *dims)


def padded(column: Column, dims: Any, padding: np.ndarray) -> np.ndarray:
    """Each row as any number of items of shape `dims`, padded to the longest."""
    (key, values, (lengths,), _), stride = column, math.prod(dims)
    if padding.size != 1:
        raise ValueError(f"the padding of {key!r} must be one value, not {padding.size}")
    for length in {*lengths}:
        if length % stride if stride else length:
            raise ValueError(f"the feature {key!r} has {length} values, not rows of {list(dims)}")
    longest = max(lengths, default=0)
    if len(values) < len(lengths) * longest:
        given, values = values, np.full((len(lengths), longest), padding.reshape(()))
        values[np.arange(longest) < np.array(lengths)[:, None]] = given
    return values.reshape(len(lengths), longest // max(stride, 1), *dims)


def steps(column: Column, dims: Any, optional: bool) -> list[np.ndarray]:
    """A feature list as a padded array, and each example's number of steps."""
    (key, values, (outer, inner), present), count = column, math.prod(dims)
    if not (optional or all(present)):
        raise ValueError(f"the feature list {key!r} is required but could not be found")
    _check_counts(key, inner, dims)
    zero = np.array(b"" if values.dtype.hasobject else 0, values.dtype)
    rows = column._replace(lengths=[[each * count for each in outer]])
    return [padded(rows, dims, zero), np.array(outer, np.int64)]


def _layout(all_lengths: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The indices and the dense shape for rows of these lengths, of which the outermost is one."""
    first, *levels = all_lengths
    shape, indices = [*first], np.arange(first[0], dtype=np.int64)[:, None]
    for lengths in levels:
        shape.append(max(lengths, default=0))
        outer, indices = indices, np.zeros((len(indices), len(shape)), np.int64)
        indices[:, :-1] = outer
        if shape[-1] == 1:
            indices = indices.compress(lengths, 0)
        else:  # The new coordinate is a value's position less that of its row's start.
            counts = np.array(lengths, np.int64)
            indices[:, -1] = counts - counts.cumsum()
            indices = indices.repeat(counts, 0)
            indices[:, -1] += np.arange(len(indices))
    return indices, np.array(shape, np.int64)


def sparse(columns: Iterable[Column], single: bool) -> Iterator[list[np.ndarray]]:
    """Indices, values and the dense shape: for a `single` example, without the examples' axis."""
    layouts: dict[Any, Any] = {}  # Most features have one value in each example.
    for _, values, lengths, present in columns:
        key = tuple(map(tuple, lengths))
        if key not in layouts:
            layouts[key] = _layout(lengths if single else [[len(present)], *lengths])
        yield [layouts[key][0], values, layouts[key][1]]


def ragged(column: Column, split_type: DType) -> list[np.ndarray]:
    """The values, and then the row splits from the outermost in."""
    all_splits = ([0, *itertools.accumulate(each)] for each in column.lengths)
    return [column.values, *(np.array(each, split_type.numpy) for each in all_splits)]
