"""Between string arrays and Python lists, and ops that treat each string on its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient


def as_bytes(text: str | bytes) -> bytes:
    if not isinstance(text, (str, bytes)):
        raise TypeError(f"expected a string, not {text!r}")
    return text.encode() if isinstance(text, str) else text


def items(array: np.ndarray) -> list[Any]:
    return array.ravel().tolist()


def array_of(values: Iterable[Any], shape: Sequence[int] = (-1,), dtype: Any = object) -> Any:
    count = -1 if -1 in shape else math.prod(shape)
    return np.fromiter(values, dtype, count).reshape(shape)


def row_splits(rows: Iterable[Sequence[Any]], dtype: Any = np.int64) -> np.ndarray:
    return np.cumsum([0, *map(len, rows)], dtype=dtype)


def one_of(what: str, value: str | bytes, *allowed: str) -> str:
    text = as_bytes(value).decode()
    if text not in allowed:
        raise ValueError(f"{what} must be one of {list(allowed)}, not {text!r}")
    return text


def rows_between(values: np.ndarray | str, splits: np.ndarray) -> list[Any]:
    flat, edges = values if isinstance(values, str) else items(values), items(splits)
    if not edges or edges[0] != 0 or edges[-1] != len(flat) or edges != sorted(edges):
        raise ValueError(f"row splits must rise from 0 to {len(flat)}, but are {edges!s:.80}")
    return [flat[start:stop] for start, stop in zip(edges, edges[1:])]


def itemwise(signature: str, kernel: Callable[..., Any], types: Any = None) -> Op:
    """An op with a result for each item of its first input."""
    return Op(
        signature,
        kernel=kernel,
        shape=lambda x, *others, **attrs: x.dims,
        gradient=no_gradient,
        batch=lambda call: call(call.stacked(0), *call.shared_from(1)),
        types=types,
        self_checking=True,
    )


def each_string(
    signature: str, make: Callable[..., Callable[[bytes], Any]], dtype: Any = object
) -> Op:
    """An op that applies `make(*other_inputs, **attrs)` to each string of its first input."""

    def kernel(x: np.ndarray, *others: np.ndarray, **attrs: Any) -> np.ndarray:
        return array_of(map(make(*others, **attrs), items(x)), x.shape, dtype)

    return itemwise(signature, kernel)


def apply(op: Op, strings: Any, *others: Any, **attrs: Any) -> Any:
    """Call an op that keeps the shape of its first input, which holds strings."""
    if hasattr(strings, "with_flat_values"):
        return strings.with_flat_values(apply(op, strings.flat_values, *others, **attrs))
    return op(convert_to_tensor(strings, dtype_hint=dtypes.string), *others, **attrs)
