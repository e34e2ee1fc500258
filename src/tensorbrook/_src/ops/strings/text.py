"""Joining, measuring, cutting and changing the case of strings."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, shaping
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.strings.items import apply, array_of, as_bytes, each_string, items, one_of

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def _joined_dims(*inputs: Tensor, separator: str) -> Dims:
    shaped = [x.dims for x in inputs if x.dims != ()]
    return functools.reduce(shapes.merge, shaped) if shaped else ()


def _join(*inputs: np.ndarray, separator: str) -> np.ndarray:
    shape = max((x.shape for x in inputs), key=len, default=())
    columns = [items(x) if x.ndim else items(x) * math.prod(shape) for x in inputs or [_EMPTY]]
    return array_of(map(as_bytes(separator).join, zip(*columns)), shape)


_EMPTY = np.array(b"", object)
STRING_JOIN = Op(
    "StringJoin(inputs: N*string, *, separator: string = '') -> output: string",
    kernel=_join,
    shape=_joined_dims,
    gradient=no_gradient,
)


@overridable
def join(inputs: Any, separator: str = "", name: str | None = None) -> Tensor:
    """Concatenate the matching strings of several tensors, each of one shape or a scalar."""
    if not isinstance(inputs, (list, tuple, Tensor, np.ndarray)):
        raise TypeError(f"inputs must be a list of string tensors, not {inputs!r:.80}")
    return STRING_JOIN(*convert_alike(inputs, dtypes.string), separator=separator, name=name)


def _distinct_axes(axes: Any, rank: int) -> list[int]:
    normal = [shapes.normalize_axis(axis, rank) for axis in np.ravel(axes).tolist()]
    if len(set(normal)) < len(normal):
        raise ValueError(f"the axes {normal} name one axis twice")
    return normal


def _without(dims: tuple[Any, ...], axes: list[int], keep_dims: bool) -> tuple[Any, ...]:
    return tuple(1 if i in axes else n for i, n in enumerate(dims) if keep_dims or i not in axes)


def _reduce_joined_dims(x: Tensor, axes: Tensor, keep_dims: bool, separator: str) -> Dims:
    known = static.value(axes)
    if x.dims is None or known is None:
        return (None,) * x.ndim if keep_dims and x.dims is not None else None
    return _without(x.dims, _distinct_axes(known, x.ndim), keep_dims)


def _reduce_join(x: np.ndarray, axes: np.ndarray, keep_dims: bool, separator: str) -> np.ndarray:
    joined = _distinct_axes(axes, x.ndim)
    shape = _without(x.shape, joined, keep_dims)
    # The axis that is listed first is joined first, so it varies fastest.
    moved = x.transpose([axis for axis in range(x.ndim) if axis not in joined] + joined[::-1])
    rows = moved.reshape(math.prod(shape), math.prod(x.shape[axis] for axis in joined))
    return array_of(map(as_bytes(separator).join, rows.tolist()), shape)


REDUCE_JOIN = Op(
    "ReduceJoin(inputs: string, reduction_indices: int32, *, keep_dims: bool = False, "
    "separator: string = '') -> output: string",
    kernel=_reduce_join,
    shape=_reduce_joined_dims,
    gradient=no_gradient,
    self_checking=True,
)


@overridable
def reduce_join(
    inputs: Any,
    axis: Any = None,
    keepdims: bool = False,
    separator: str = "",
    name: str | None = None,
) -> Tensor:
    """Concatenate the strings along the given axes, or all of them in row-major order."""
    x = convert_to_tensor(inputs, dtype_hint=dtypes.string)
    if axis is None and x.ndim is None:
        axis = creation.range_(shaping.rank(x) - 1, -1, -1)
    elif axis is None:
        axis = list(range(x.ndim))[::-1]
    axes = convert_to_indices(axis)
    return REDUCE_JOIN(x, axes, keep_dims=bool(keepdims), separator=separator, name=name)


def _segment_joined_dims(x: Tensor, ids: Tensor, count: Tensor, separator: str) -> Dims:
    shapes.with_rank(count.dims, 0, "num_segments")
    if x.dims is None or ids.dims is None:
        return None
    shapes.merge(x.dims[: ids.ndim], ids.dims)
    return (*(static.dims(count) or (None,)), *x.dims[ids.ndim :])


def _segment_join(x: np.ndarray, ids: np.ndarray, count: np.ndarray, separator: str) -> np.ndarray:
    if ids.size and not 0 <= ids.min() <= ids.max() < count:
        raise ValueError(f"segment ids must be in [0, {count}), not {ids.min()} to {ids.max()}")
    inner = x.shape[ids.ndim :]
    width = math.prod(inner)
    # Each item's place in the result. Sorting by it brings together what is joined.
    places = (ids.reshape(-1, 1).astype(np.int64) * width + np.arange(width)).ravel()
    order = places.argsort(kind="stable")
    places, texts, join = places[order], items(x.ravel()[order]), as_bytes(separator).join
    starts = np.diff(places, prepend=-1).nonzero()[0]
    edges = itertools.pairwise([*items(starts), len(texts)])
    result = np.full(int(count) * width, b"", object)
    result[places[starts]] = array_of(join(texts[start:stop]) for start, stop in edges)
    return result.reshape(int(count), *inner)


UNSORTED_SEGMENT_JOIN = Op(
    "UnsortedSegmentJoin(inputs: string, segment_ids: Tindices, num_segments: Tnumsegments, *, "
    "separator: string = '') -> output: string",
    kernel=_segment_join,
    shape=_segment_joined_dims,
    gradient=no_gradient,
)


def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: str = "", name: str | None = None
) -> Tensor:
    """Concatenate the rows that share a segment id."""
    x = convert_to_tensor(inputs, dtype_hint=dtypes.string)
    ids, count = convert_to_indices(segment_ids), convert_to_indices(num_segments)
    return UNSORTED_SEGMENT_JOIN(x, ids, count, separator=separator, name=name)


def _counts_bytes(unit: str) -> bool:
    return one_of("unit", unit, "BYTE", "UTF8_CHAR") == "BYTE"


def _character_count(text: bytes) -> int:
    return len(text.translate(None, _CONTINUATION_BYTES))


STRING_LENGTH = each_string(
    "StringLength(input: string, *, unit: string = 'BYTE') -> output: int32",
    lambda unit: len if _counts_bytes(unit) else _character_count,
    np.int32,
)


def length(input: Any, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """The length of each string, in bytes or in UTF-8 characters."""
    return apply(STRING_LENGTH, input, unit=unit, name=name)


def _cut(text: Any, start: int, count: int) -> Any:
    if abs(start) > len(text):
        raise ValueError(f"position {start} is out of range for a string of length {len(text)}")
    return text[start:] if count < 0 else text[start:][:count]


def _cut_characters(text: bytes, start: int, count: int) -> bytes:
    characters = text.decode(errors="surrogateescape")
    return _cut(characters, start, count).encode(errors="surrogateescape")


def _substr(x: np.ndarray, start: np.ndarray, count: np.ndarray, unit: str) -> np.ndarray:
    cut = _cut if _counts_bytes(unit) else _cut_characters
    if cut is _cut and x.size and not start.ndim:
        texts, first, size = items(x), start.item(), count.item()
        if first:  # It must be in range for the shortest.
            _cut(min(texts, key=len), first, size)
        stop = None if size < 0 or first < 0 <= first + size else first + size
        return array_of(map(operator.itemgetter(slice(first, stop)), texts), x.shape)
    arrays = np.broadcast_arrays(x, start, count)
    return array_of(map(cut, *map(items, arrays)), arrays[0].shape)


SUBSTR = Op(
    "Substr(input: string, pos: T, len: T, *, unit: string = 'BYTE') -> output: string",
    kernel=_substr,
    shape=lambda x, pos, count, unit: shapes.broadcast(x.dims, shapes.merge(pos.dims, count.dims)),
    gradient=no_gradient,
    types=dtypes.INDICES,
)


def substr(input: Any, pos: Any, len: Any, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """At most `len` bytes or characters from `pos`, which counts from the end if negative."""
    return apply(SUBSTR, input, *convert_alike([pos, len]), unit=unit, name=name)


STRING_STRIP = each_string("StringStrip(input: string) -> output: string", lambda: bytes.strip)


def strip(input: Any, name: str | None = None) -> Tensor:
    """Remove ASCII whitespace from both ends of each string."""
    return apply(STRING_STRIP, input, name=name)


def _case_op(name: str, of_ascii: Callable[[bytes], bytes], of_text: Callable[[str], str]) -> Op:
    def of_utf8(text: bytes) -> bytes:
        return of_text(text.decode(errors="replace")).encode()

    return each_string(
        f"{name}(input: string, *, encoding: string = '') -> output: string",
        lambda encoding: of_utf8 if one_of("encoding", encoding, "", "utf-8") else of_ascii,
    )


STRING_LOWER = _case_op("StringLower", bytes.lower, str.lower)
STRING_UPPER = _case_op("StringUpper", bytes.upper, str.upper)


def lower(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    """Lower-case ASCII letters, or all letters if `encoding` is "utf-8"."""
    return apply(STRING_LOWER, input, encoding=encoding, name=name)


def upper(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    """Upper-case ASCII letters, or all letters if `encoding` is "utf-8"."""
    return apply(STRING_UPPER, input, encoding=encoding, name=name)
