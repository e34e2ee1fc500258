"""Cutting strings into tokens, and joining neighbouring tokens into n-grams."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, shaping, sorting
from tensorbrook._src.ops.ragged.tensor import RaggedTensor, as_ragged_or_tensor
from tensorbrook._src.ops.strings import rows
from tensorbrook._src.ops.strings.items import array_of, as_bytes, items, row_splits, rows_between

_WIDEST_JOINED = 16  # Wider n-grams are cut out of their joined row.


def _flattened(lists: list[list[bytes]]) -> np.ndarray:
    return array_of(itertools.chain.from_iterable(lists), [sum(map(len, lists))])


def _places(counts: list[int]) -> np.ndarray:
    """The row and column of each item, in rows of these lengths."""
    places = np.zeros((sum(counts), 2), np.int64)
    places[:, 1] = np.arange(len(places))
    if len(counts) > 1:
        sizes = np.array(counts)
        places[:, 0] = np.arange(len(counts)).repeat(sizes)
        places[:, 1] -= (sizes.cumsum() - sizes).repeat(sizes)
    return places


def _token_dims(strings: Tensor, separator: Tensor, **attrs: Any) -> list[Dims]:
    shapes.with_rank(strings.dims, 1, "the strings")
    shapes.with_rank(separator.dims, 0, "the separator")
    return [(None, 2), (None,), (2,)]


def _split_op(name: str, parameters: str, make: Callable[..., Callable[[bytes], Any]]) -> Op:
    def kernel(strings: np.ndarray, separator: np.ndarray, **attrs: Any) -> list[np.ndarray]:
        if strings.ndim != 1 or separator.ndim:
            raise ValueError("it takes a vector of strings and one separator")
        tokens = list(map(make(separator.item(), **attrs), items(strings)))
        counts = list(map(len, tokens))
        shape = np.array([len(counts), max(counts, default=0)], np.int64)
        return [_places(counts), _flattened(tokens), shape]

    signature = (
        f"{name}(input: string, {parameters}) -> indices: int64, values: string, shape: int64"
    )
    return Op(signature, kernel=kernel, shape=_token_dims, gradient=no_gradient, self_checking=True)


def _at_separator(separator: bytes, maxsplit: int) -> Callable[[bytes], list[bytes]]:
    return operator.methodcaller("split", separator or None, maxsplit)


def _at_any_byte(delimiters: bytes, skip_empty: bool) -> Callable[[bytes], list[bytes]]:
    if not delimiters:
        return lambda text: memoryview(text).cast("c").tolist()  # type: ignore[return-value]
    first = delimiters[:1]
    unify = bytes.maketrans(delimiters, first * len(delimiters))
    return lambda text: [
        x for x in text.translate(unify).split(first) if x or (text and not skip_empty)
    ]


STRING_SPLIT_V2 = _split_op("StringSplitV2", "sep: string, *, maxsplit: int = -1", _at_separator)
STRING_SPLIT = _split_op(
    "StringSplit", "delimiter: string, *, skip_empty: bool = True", _at_any_byte
)


def split_by(op: Op, strings: Any, separator: Any, **attrs: Any) -> Any:
    def of_vector(vector: Tensor) -> list[Tensor]:
        indices, values, _ = op(vector, convert_to_tensor(separator, dtypes.string), **attrs)
        count = vector.dims[0] if vector.dims else None
        count = shaping.size(vector) if count is None else count
        starts = creation.range_(count + 1, dtype=dtypes.int64)
        return [sorting.searchsorted(indices[:, 0], starts, out_type=dtypes.int64), values]

    return rows.expand(strings, of_vector)[0]


def split(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """The tokens of each string along a new ragged axis, as Python's `split` finds them."""
    separator = "" if sep is None else sep
    return split_by(STRING_SPLIT_V2, input, separator, maxsplit=maxsplit, name=name)


def bytes_split(input: Any, name: str | None = None) -> Any:
    """The bytes of each string, as strings along a new ragged axis."""
    return split_by(STRING_SPLIT, input, "", skip_empty=False, name=name)


def _ngrams(
    data: np.ndarray,
    splits: np.ndarray,
    separator: str,
    ngram_widths: Sequence[int],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> list[np.ndarray]:
    if min(ngram_widths, default=1) < 1:
        raise ValueError(f"the widths of n-grams must be positive, not {ngram_widths}")
    join, left, right = as_bytes(separator).join, [as_bytes(left_pad)], [as_bytes(right_pad)]

    pads = [n - 1 if pad_width < 0 else min(pad_width, n - 1) for n in ngram_widths]

    def cut_out(tokens: list[bytes], width: int) -> Iterator[bytes]:
        whole, gap = join(tokens), len(as_bytes(separator))
        starts = [0, *itertools.accumulate(len(token) + gap for token in tokens)]
        return (whole[start : end - gap] for start, end in zip(starts, starts[width:]))

    def of_row(tokens: list[bytes]) -> list[bytes]:
        found: list[bytes] = []
        for width, pad in zip(ngram_widths, pads):
            padded = left * pad + tokens + right * pad if pad else tokens
            if width == 1:
                found += padded
            elif width > _WIDEST_JOINED:
                found += cut_out(padded, width)
            elif width <= len(padded):
                found += map(join, zip(*[padded[shift:] for shift in range(width)]))
        if preserve_short_sequences and tokens and not found:
            return [join(left * pad_width + tokens + right * pad_width)]
        return found

    found = [of_row(row) if data.size else [] for row in rows_between(data, splits)]
    return [_flattened(found), row_splits(found, splits.dtype)]


STRING_NGRAMS = Op(
    "StringNGrams(data: string, data_splits: Tsplits, *, separator: string, "
    "ngram_widths: list(int), left_pad: string, right_pad: string, pad_width: int, "
    "preserve_short_sequences: bool) -> ngrams: string, ngrams_splits: Tsplits",
    kernel=_ngrams,
    shape=lambda data, splits, **attrs: [(None,), shapes.with_rank(splits.dims, 1, "the splits")],
    gradient=no_gradient,
    types={"Tsplits": dtypes.INDICES},
)


def _of_last_axis(x: Any, attrs: dict[str, Any]) -> Any:
    if x.shape.rank in (None, 0):
        raise ValueError(f"the tokens must have a known rank of at least 1, not shape {x.shape}")
    if isinstance(x, RaggedTensor):
        if x.shape.rank > 2:
            return x.with_values(_of_last_axis(x.values, attrs))
        values, splits = STRING_NGRAMS(x.values, x.row_splits, **attrs)
        return RaggedTensor.from_row_splits(values, splits, validate=False)
    result = _of_last_axis(RaggedTensor.from_tensor(x[None], ragged_rank=x.ndim), attrs)
    dense = result.to_tensor()[0]
    dense.set_shape([*x.dims[:-1], None])
    return dense


def ngrams(
    data: Any,
    ngram_width: Any,
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Join each run of `ngram_width` tokens along the last axis, for one width or several.

    With `pad_values`, one string or a pair, rows are first padded at both ends: by `padding_width`
    tokens, or by one less than the width.
    """
    widths = list(ngram_width) if isinstance(ngram_width, (list, tuple)) else [ngram_width]
    if min(widths, default=1) < 1 or (padding_width is not None and padding_width < 1):
        raise ValueError(f"widths must be positive, not {ngram_width} and {padding_width}")
    if pad_values is None and padding_width is not None:
        raise ValueError("padding_width needs pad_values")
    pads = pad_values if isinstance(pad_values, (list, tuple)) else [pad_values or ""] * 2
    attrs = {
        "separator": separator,
        "ngram_widths": widths,
        "left_pad": as_bytes(pads[0]),
        "right_pad": as_bytes(pads[1]),
        "pad_width": 0 if pad_values is None else padding_width or -1,
        "preserve_short_sequences": preserve_short_sequences,
        "name": name,
    }
    return _of_last_axis(as_ragged_or_tensor(data, dtypes.string), attrs)
