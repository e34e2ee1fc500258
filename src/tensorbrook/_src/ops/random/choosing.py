"""Shuffles, and draws of classes."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import FLOATS, INDICES, DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import scans, sorting
from tensorbrook._src.ops.random import bits, distributions, keys, streams
from tensorbrook._src.ops.random.bits import BLOCKS_PER_NUMBER, ArraySource, LoweredPhilox
from tensorbrook._src.ops.random.streams import STREAM_ATTRS

# Up to this many, comparing each sample with every class is quicker than searching.
_MOST_COMPARISONS = 1024


def _swap_count(value: np.ndarray | ir.Value) -> int:
    return value.shape[0] - 1 if value.size > 1 else 0


def _shuffle_blocks(value: np.ndarray | ir.Value) -> int:
    return -(-_swap_count(value) // 4)


def shuffled(source: ArraySource, value: np.ndarray) -> np.ndarray:
    """By Fisher and Yates."""
    swaps = _swap_count(value)
    if not swaps:
        return value
    if isinstance(source, bits.Unseeded):
        return value.take(bits.unseeded_generator().permutation(len(value)), 0)
    firsts, order = np.arange(swaps), list(range(len(value)))
    seconds = firsts + source.columns(swaps, 1)[0] % (len(value) - firsts)
    for first, second in enumerate(seconds.tolist()):
        order[first], order[second] = order[second], order[first]
    return value.take(order, 0)


def _lower_shuffle(source: LoweredPhilox, value: ir.Value) -> ir.Value:
    swaps = _swap_count(value)
    if not swaps:
        return value
    firsts = ir.iota([swaps], 0, dtypes.uint32)
    offsets = ir.apply("remainder", source.columns(swaps, 1)[0], swaps + 1 - firsts)
    seconds = ir.cast(firsts + offsets, dtypes.int32)

    def swap(first: ir.Value, order: ir.Value) -> list[ir.Value]:
        second = ir.gather(seconds, first)
        moved = ir.gather(order, bits.vector(second, first))
        return [ir.scatter(order, bits.vector(first, second), moved)]

    return ir.gather(value, ir.repeat(swaps, [ir.iota([swaps + 1], 0, dtypes.int32)], swap)[0])


def _stateless_shuffle_dims(value: Tensor, *key: Tensor) -> shapes.Dims:
    keys.check_key(*key)
    return value.dims


SHUFFLE = Op(
    f"RandomShuffle(value: T, *, {STREAM_ATTRS}) -> output: T",
    kernel=lambda value, **seeds: shuffled(
        streams.source_for(("shuffle", value.dtype), _shuffle_blocks(value), **seeds), value
    ),
    shape=lambda value, **seeds: value.dims,
    gradient=no_gradient,
    lower=lambda value, **seeds: _lower_shuffle(
        streams.lowered_source_for(_shuffle_blocks(value), **seeds), value
    ),
    stateful=True,
)
STATELESS_SHUFFLE = Op(
    f"StatelessShuffle(value: T, {keys.KEY_INPUTS}) -> output: T",
    kernel=lambda value, *key: shuffled(keys.source_of(*key), value),
    shape=_stateless_shuffle_dims,
    lower=lambda value, *key: _lower_shuffle(keys.lowered_source_of(*key), value),
)


def shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order."""
    return SHUFFLE(convert_to_tensor(value), name=name, **streams.stream_attrs(seed))


def stateless_shuffle(
    value: Any, seed: Any, alg: Any = "auto_select", name: str | None = None
) -> Tensor:
    """As `shuffle`, as a function of a seed of two integers."""
    return STATELESS_SHUFFLE(convert_to_tensor(value), *keys.key_inputs(seed, alg), name=name)


def _classes(source: ArraySource, logits: np.ndarray, count: int, dtype: DType) -> np.ndarray:
    """A logit that is not finite has no weight, and a row of those gives the number of classes."""
    rows, classes = logits.shape
    logits = np.where(np.isfinite(logits), logits.astype(np.float64), -np.inf)
    peaks = logits.max(1, keepdims=True, initial=np.finfo(np.float64).min)
    totals = np.exp(logits - peaks).cumsum(1)
    fractions = distributions.uniform(source, rows * count, dtypes.float64).reshape(rows, count)
    marks = fractions * totals[:, -1:]
    if count * classes <= _MOST_COMPARISONS:
        return (totals[:, None] <= marks[..., None]).sum(2, dtype.numpy)
    found = [row.searchsorted(own, "right") for row, own in zip(totals, marks)]
    return np.array(found, dtype.numpy).reshape(rows, count)


def _lower_classes(source: LoweredPhilox, logits: ir.Value, count: int, dtype: DType) -> ir.Value:
    rows, classes = logits.shape
    if not rows * count:
        return ir.full((rows, count), 0, dtype)
    logits = ir.cast(logits, dtypes.float64)
    logits = ir.where(ir.apply("abs", logits) < np.inf, logits, -np.inf)
    peaks = ir.maximum(ir.reduce("maximum", logits, [1], True), dtypes.float64.min)
    totals = scans.lowered_scan(operator.add, 0, ir.exp(logits - peaks), 1)
    fractions = distributions.uniform(source, rows * count, dtypes.float64)
    marks = ir.reshape(fractions, (rows, count)) * ir.slice_axis(totals, 1, -1, None)
    if count > 1 and count * classes > _MOST_COMPARISONS:
        return ir.cast(sorting.lower_search(totals, marks, "right"), dtype)
    passed = ir.reshape(totals, (rows, 1, classes)) <= ir.reshape(marks, (rows, count, 1))
    return ir.reduce("add", ir.cast(passed, dtype), [2])


def _class_blocks(rows: int, count: int) -> int:
    return rows * -(-count // 4) * 8 * BLOCKS_PER_NUMBER


def _lower_multinomial(
    logits: ir.Value, count: ir.Value, output_dtype: DType, **seeds: Any
) -> ir.Value:
    source = streams.lowered_source_for(_class_blocks(logits.shape[0], count.static()), **seeds)
    return _lower_classes(source, logits, count.static(), output_dtype)


def _classes_kernel(
    logits: np.ndarray, count: np.ndarray, output_dtype: DType, **seeds: Any
) -> Any:
    kind = "categorical", logits.dtype, output_dtype
    source = streams.source_for(kind, _class_blocks(len(logits), count.item()), **seeds)
    return _classes(source, logits, count.item(), output_dtype)


def _classes_dims(logits: Tensor, count: Tensor, *seed: Tensor, **attrs: Any) -> shapes.Dims:
    rows, classes = shapes.with_rank(logits.dims, 2, "the logits")
    shapes.with_rank(count.dims, 0, "num_samples")
    for each in seed:
        keys.check_seed(each)
    if classes == 0:
        raise ValueError("there must be at least one class")
    return rows, *(static.dims(count) or [None])


_CLASS_TYPES = {"T": FLOATS, "Tseed": INDICES, "output_dtype": INDICES}
MULTINOMIAL = Op(
    f"Multinomial(logits: T, num_samples: int32, *, output_dtype: type = int64, {STREAM_ATTRS}) "
    "-> output: output_dtype",
    kernel=_classes_kernel,
    lower=_lower_multinomial,
    shape=_classes_dims,
    gradient=no_gradient,
    types=_CLASS_TYPES,
    stateful=True,
)
STATELESS_MULTINOMIAL = Op(
    "StatelessMultinomial(logits: T, num_samples: int32, seed: Tseed, *, "
    "output_dtype: type = int64) -> output: output_dtype",
    kernel=lambda logits, count, seed, output_dtype: _classes(
        keys.source_of_seed(seed), logits, count.item(), output_dtype
    ),
    lower=lambda logits, count, seed, output_dtype: _lower_classes(
        keys.lowered_source_of_seed(seed), logits, count.static(), output_dtype
    ),
    shape=_classes_dims,
    gradient=no_gradient,
    types=_CLASS_TYPES,
)


def _class_dtype(dtype: Any) -> DType:
    dtype = dtypes.as_dtype(dtype or dtypes.int64)
    if dtype not in INDICES:
        raise ValueError(f"classes must be int32 or int64, not {dtype.name}")
    return dtype


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`num_samples` classes for each row of `logits`, which are log-probabilities up to a shift."""
    inputs = convert_to_tensor(logits), convert_to_tensor(num_samples, dtypes.int32)
    attrs = streams.stream_attrs(seed)
    return MULTINOMIAL(*inputs, output_dtype=_class_dtype(dtype), name=name, **attrs)


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """As `categorical`, as a function of a seed of two integers."""
    inputs = convert_to_tensor(logits), convert_to_tensor(num_samples, dtypes.int32)
    seed = keys.as_seed(seed)
    return STATELESS_MULTINOMIAL(*inputs, seed, output_dtype=_class_dtype(dtype), name=name)
