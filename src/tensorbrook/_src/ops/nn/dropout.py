"""Dropout."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tensorbrook._src.core.conversion import convert_to_tensor, is_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import selection, shaping
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.random import sampling, streams


def _noise_shape(x: Tensor, noise_shape: Any) -> Any:
    if noise_shape is None:
        return shaping.shape_of(x)
    if not isinstance(noise_shape, (list, tuple, TensorShape)):
        return noise_shape
    return [
        shaping.size_along(x, i) if size is None else size for i, size in enumerate(noise_shape)
    ]


def _is_zero(rate: Any) -> bool:
    return isinstance(rate, numbers.Real) and rate == 0


def general_dropout(
    x: Any,
    rate: Any,
    uniform_sampler: Callable[..., Tensor],
    noise_shape: Any = None,
    name: str | None = None,
) -> Tensor:
    """`dropout`, with its numbers from `uniform_sampler(shape=, dtype=)`."""
    x = convert_to_tensor(x)
    if not x.dtype.is_floating:
        raise ValueError(f"dropout needs a floating-point tensor, not one of {x.dtype.name}")
    if _is_zero(rate):
        return x
    if is_tensor(rate):
        rate = convert_to_tensor(rate, x.dtype)
        rate.shape.assert_has_rank(0)
        scaled = x / (1 - rate)
    elif isinstance(rate, numbers.Real) and 0 <= float(rate) < 1:
        scaled, rate = x * (1 / (1 - float(rate))), float(rate)
    else:
        raise ValueError(f"the dropout rate must be a scalar in [0, 1), not {rate!r}")
    noise = uniform_sampler(shape=_noise_shape(x, noise_shape), dtype=x.dtype)
    result = selection.where(noise >= rate, scaled, np.zeros((), x.dtype.numpy), name)
    result.set_shape(x.dims)
    return result


@elementwise_in(1)
def dropout(
    x: Any, rate: Any, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Zero each element with probability `rate`, and scale the rest to keep the expected sum."""
    if _is_zero(rate):
        streams.get_seed(seed)  # Later ops get the seeds that they would at any other rate.
    return general_dropout(x, rate, partial(sampling.uniform, seed=seed), noise_shape, name)


@elementwise_in(1)
def stateless_dropout(
    x: Any,
    rate: Any,
    seed: Any,
    rng_alg: Any = None,
    noise_shape: Any = None,
    name: str | None = None,
) -> Tensor:
    """`dropout`, with the same choices whenever the seed is the same."""
    algorithm = "auto_select" if rng_alg is None else rng_alg
    sampler = partial(sampling.stateless_uniform, seed=seed, alg=algorithm)
    return general_dropout(x, rate, sampler, noise_shape, name)
