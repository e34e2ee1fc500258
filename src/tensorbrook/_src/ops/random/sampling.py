"""Uniform and normal draws. Each has a stateless op, and one that keeps a counter."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import FLOATS, INDICES, DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.ops import joining
from tensorbrook._src.ops.random import distributions, keys, streams
from tensorbrook._src.ops.random.bits import BLOCKS_PER_NUMBER, Philox, Source
from tensorbrook._src.ops.random.keys import KEY_INPUTS, key_inputs
from tensorbrook._src.ops.random.streams import STREAM_ATTRS, stream_attrs

Distribution = Callable[..., Any]
# A seeded draw of this many numbers goes through the stateless op, which compiles once it is hot.
_WORTH_NATIVE_CODE = 1024


def _output_dims(shape: Tensor, *bounds: Tensor, **attrs: Any) -> shapes.Dims:
    for bound in bounds:
        shapes.with_rank(bound.dims, 0, "a bound of random integers")
    return keys.requested_dims(shape)


def _compute(
    distribution: Distribution, source: Source, sizes: list[int], dtype: Any, bounds: Any
) -> np.ndarray:
    count = math.prod(sizes)
    if bounds and count and bounds[0] >= bounds[1]:
        raise ValueError(f"minval must be below maxval, but they are {bounds[0]} and {bounds[1]}")
    dtype = dtype or dtypes.OF_STORAGE[bounds[0].dtype]
    return distribution(source, count, dtype, *bounds).reshape(sizes)


def _lower(
    distribution: Distribution, source: Source, sizes: list[int], dtype: Any, bounds: Any
) -> ir.Value:
    dtype = dtype or bounds[0].dtype
    if distribution is distributions.truncated_normal:
        distribution = distributions.lower_truncated_normal
    if 0 in sizes:
        return ir.full(sizes, 0, dtype)
    if bounds:
        ir.check(bounds[0] < bounds[1])
    return ir.reshape(distribution(source, math.prod(sizes), dtype, *bounds), sizes)


def _stateless_op(signature: str, distribution: Distribution, types: frozenset[DType]) -> Op:
    def dims(shape: Tensor, *inputs: Tensor, dtype: Any = None) -> shapes.Dims:
        keys.check_key(*inputs[:3])
        return _output_dims(shape, *inputs[3:])

    def kernel(shape: np.ndarray, *inputs: np.ndarray, dtype: Any = None) -> np.ndarray:
        return _compute(
            distribution, keys.source_of(*inputs[:3]), shape.tolist(), dtype, inputs[3:]
        )

    def lower(shape: ir.Value, *inputs: ir.Value, dtype: Any = None) -> ir.Value:
        source = keys.lowered_source_of(*inputs[:3])
        return _lower(distribution, source, shape.static(), dtype, inputs[3:])

    return Op(
        f"Stateless{signature} -> output: dtype",
        kernel=kernel,
        shape=dims,
        gradient=no_gradient,
        lower=lower,
        types={"dtype": types},
        prefers_native=True,
    )


def _stateful_op(signature: str, distribution: Distribution, stateless: Op) -> Op:
    def kernel(shape: np.ndarray, *bounds: np.ndarray, **attrs: Any) -> np.ndarray:
        seeds = {name: attrs.pop(name) for name in ("seed", "seed2", "stream")}
        sizes, dtype = shape.tolist(), attrs.get("dtype")
        count, kind = math.prod(sizes), (signature, dtype or bounds[0].dtype, shape.dtype)
        source = streams.source_for(kind, count * BLOCKS_PER_NUMBER, **seeds)
        if not isinstance(source, Philox) or count < _WORTH_NATIVE_CODE:
            return _compute(distribution, source, sizes, dtype, bounds)
        inputs = shape, *keys.arrays_of(source), *bounds
        return stateless(*map(wrap, inputs), **attrs).storage

    def lower(shape: ir.Value, *bounds: ir.Value, dtype: Any = None, **seeds: Any) -> ir.Value:
        sizes = shape.static()
        source = streams.lowered_source_for(math.prod(sizes) * BLOCKS_PER_NUMBER, **seeds)
        return _lower(distribution, source, sizes, dtype, bounds)

    return Op(
        signature,
        kernel=kernel,
        shape=_output_dims,
        gradient=no_gradient,
        lower=lower,
        types={"T": INDICES, "dtype": FLOATS, "Tout": INDICES},
        stateful=True,
    )


_KEYED = f"(shape: Tshape, {KEY_INPUTS}, *, dtype: type = float32)"
_SEEDED = f"(shape: T, *, dtype: type, {STREAM_ATTRS}) -> output: dtype"
_WIDE_INTEGERS = INDICES | {dtypes.uint32, dtypes.uint64}

STATELESS_UNIFORM = _stateless_op(f"RandomUniformV2{_KEYED}", distributions.uniform, FLOATS)
STATELESS_NORMAL = _stateless_op(f"RandomNormalV2{_KEYED}", distributions.normal, FLOATS)
STATELESS_TRUNCATED_NORMAL = _stateless_op(
    f"TruncatedNormalV2{_KEYED}", distributions.truncated_normal, FLOATS
)
STATELESS_INTEGERS = _stateless_op(
    f"RandomUniformIntV2(shape: Tshape, {KEY_INPUTS}, minval: dtype, maxval: dtype)",
    distributions.integers,
    _WIDE_INTEGERS,
)
STATELESS_FULL_INTEGERS = _stateless_op(
    f"RandomUniformFullIntV2(shape: Tshape, {KEY_INPUTS}, *, dtype: type = uint64)",
    distributions.full_integers,
    _WIDE_INTEGERS,
)
UNIFORM = _stateful_op(f"RandomUniform{_SEEDED}", distributions.uniform, STATELESS_UNIFORM)
NORMAL = _stateful_op(f"RandomStandardNormal{_SEEDED}", distributions.normal, STATELESS_NORMAL)
TRUNCATED_NORMAL = _stateful_op(
    f"TruncatedNormal{_SEEDED}", distributions.truncated_normal, STATELESS_TRUNCATED_NORMAL
)
INTEGERS = _stateful_op(
    f"RandomUniformInt(shape: T, minval: Tout, maxval: Tout, *, {STREAM_ATTRS}) -> output: Tout",
    distributions.integers,
    STATELESS_INTEGERS,
)


def _is(value: Any, number: int) -> bool:
    return type(value) in (int, float) and value == number


def _scaled(standard: Tensor, scale: Any, offset: Any) -> Tensor:
    dtype = standard.dtype
    result = standard if _is(scale, 1) else standard * convert_to_tensor(scale, dtype)
    return result if _is(offset, 0) else result + convert_to_tensor(offset, dtype)


def _between(fractions: Tensor, low: Any, high: Any) -> Tensor:
    high = 1 if high is None else high
    if _is(low, 0):
        return _scaled(fractions, high, 0)
    low, high = convert_to_tensor(low, fractions.dtype), convert_to_tensor(high, fractions.dtype)
    return _scaled(fractions, high - low, low)


def _integer_bounds(minval: Any, maxval: Any, dtype: DType) -> list[Tensor]:
    if minval is None or maxval is None:
        raise ValueError(f"random {dtype.name} numbers need both minval and maxval")
    return [convert_to_tensor(minval, dtype), convert_to_tensor(maxval, dtype)]


def _checked(dtype: Any, integers: frozenset[DType]) -> DType:
    dtype = dtypes.as_dtype(dtype)
    if dtype not in FLOATS and dtype not in integers:
        raise ValueError(f"uniform random numbers cannot have dtype {dtype.name}")
    return dtype


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers spread evenly over [minval, maxval). For floats, maxval is 1 unless it is given."""
    dtype, shape = _checked(dtype, INDICES), convert_to_indices(shape)
    if dtype.is_integer:
        bounds = _integer_bounds(minval, maxval, dtype)
        return INTEGERS(shape, *bounds, name=name, **stream_attrs(seed))
    return _between(UNIFORM(shape, dtype=dtype, name=name, **stream_attrs(seed)), minval, maxval)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normally distributed numbers."""
    shape, dtype = convert_to_indices(shape), dtypes.as_dtype(dtype)
    return _scaled(NORMAL(shape, dtype=dtype, name=name, **stream_attrs(seed)), stddev, mean)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """As `normal`, without the numbers that are two standard deviations or more from the mean."""
    shape, dtype = convert_to_indices(shape), dtypes.as_dtype(dtype)
    standard = TRUNCATED_NORMAL(shape, dtype=dtype, name=name, **stream_attrs(seed))
    return _scaled(standard, stddev, mean)


def keyed_uniform(
    shape: Any, key: list[Tensor], minval: Any, maxval: Any, dtype: Any, name: str | None
) -> Tensor:
    dtype, shape = _checked(dtype, _WIDE_INTEGERS), convert_to_indices(shape)
    if dtype.is_floating:
        return _between(STATELESS_UNIFORM(shape, *key, dtype=dtype, name=name), minval, maxval)
    if minval is None and maxval is None:
        return STATELESS_FULL_INTEGERS(shape, *key, dtype=dtype, name=name)
    return STATELESS_INTEGERS(shape, *key, *_integer_bounds(minval, maxval, dtype), name=name)


def keyed_normal(
    op: Op, shape: Any, key: list[Tensor], mean: Any, stddev: Any, dtype: Any, name: str | None
) -> Tensor:
    standard = op(convert_to_indices(shape), *key, dtype=dtypes.as_dtype(dtype), name=name)
    return _scaled(standard, stddev, mean)


def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """As `uniform`, as a function of two integers. With both bounds None, any integer may come."""
    return keyed_uniform(shape, key_inputs(seed, alg), minval, maxval, dtype, name)


def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """As `normal`, as a function of a seed of two integers."""
    return keyed_normal(STATELESS_NORMAL, shape, key_inputs(seed, alg), mean, stddev, dtype, name)


def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """As `truncated_normal`, as a function of a seed of two integers."""
    key = key_inputs(seed, alg)
    return keyed_normal(STATELESS_TRUNCATED_NORMAL, shape, key, mean, stddev, dtype, name)


def split(seed: Any, num: Any = 2, alg: Any = "auto_select") -> Tensor:
    """`num` new seeds, one in each row."""
    seed = convert_to_tensor(seed)
    return stateless_uniform([num, 2], seed, None, None, seed.dtype, alg=alg)


def fold_in(seed: Any, data: Any, alg: Any = "auto_select") -> Tensor:
    """A new seed that depends on `seed` and on an integer."""
    data = convert_to_tensor(data)
    return joining.stack([stateless_uniform((), seed, None, None, data.dtype, alg=alg), data])
