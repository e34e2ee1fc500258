"""Sizes as Python ints where they are known, and as scalar tensors where they are not."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, errors, mode, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, shaping


def invalid(message: str) -> Exception:
    """What an op raises for bad input: one class when it runs, and another when it is traced."""
    if mode.executing_eagerly():
        return errors.InvalidArgumentError.of(f"{message} (at {errors.user_line()})")
    return ValueError(message)


def sizes_of(x: Tensor, rank: int | None = None) -> list[Any]:
    """The size of each axis. Give `rank` if the tensor must have it."""
    found = x.ndim if x.ndim is not None else rank
    if found is None or rank not in (None, found):
        raise invalid(
            f"expected a rank of {rank or 'some known number'}, but the shape is {x.shape}"
        )
    return [shaping.size_along(x, axis) for axis in range(found)]


def items_of(value: Any) -> list[Any]:
    """The items of an integer argument, whose shape must be known."""
    tensor = convert_to_indices(value)
    if not tensor.dtype.is_integer or not shapes.is_known(tensor.dims):
        raise ValueError(f"expected integers of a known shape, not {value!r:.80}")
    known = static.ints(tensor) or ()
    if None not in known:
        return list(known)
    flat = casts.cast(shaping.reshape(tensor, [-1]), dtypes.int32)
    return [flat[index] if item is None else item for index, item in enumerate(known)]
