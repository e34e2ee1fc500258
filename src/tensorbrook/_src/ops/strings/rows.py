"""Ops that turn each string into a row of items, applied to tensors of any rank."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import shaping
from tensorbrook._src.ops.ragged.tensor import RaggedTensor, as_ragged_or_tensor


def expand(strings: Any, of_vector: Callable[[Tensor], Sequence[Tensor]]) -> list[Any]:
    """Add a ragged axis. `of_vector` gives row splits, then the values of each of the results."""
    x = as_ragged_or_tensor(strings, dtypes.string)
    if isinstance(x, RaggedTensor):
        return [x.with_flat_values(each) for each in expand(x.flat_values, of_vector)]
    if x.ndim == 0:
        return list(of_vector(shaping.reshape(x, [1]))[1:])
    if x.ndim not in (1, None):
        return expand(RaggedTensor.from_tensor(x, ragged_rank=x.ndim - 1), of_vector)
    splits, *values = of_vector(x)
    return [RaggedTensor.from_row_splits(each, splits, validate=False) for each in values]
