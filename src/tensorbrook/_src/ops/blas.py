"""Matrix products of arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

# In multiplications. BLAS shares out products from the first size on, and then waits for every
# thread, which on a busy machine takes a hundred times as long as one below the second size does.
_SHARED_BY_BLAS, _WORTH_SHARING = 1 << 18, 1 << 23
_WORTH_CONVERTING = 1 << 15


def array_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.matmul` for ranks of 2 or more, by the quickest route."""
    if a.itemsize == 2 and a.dtype.kind not in "iu":
        return array_product(a.astype(np.float32), b.astype(np.float32)).astype(a.dtype)
    if a.shape[-1] == 1 == b.shape[-2]:  # Here BLAS is slow, and takes 0 * NaN for 0.
        return a * b
    if a.dtype.kind in "iu" and _suits_floats(a, b):
        exact = array_product(a.astype(np.float64), b.astype(np.float64))
        return exact.astype(np.int64).astype(a.dtype)
    if b.ndim > 2:
        multiply, size = np.matmul, a.shape[-2] * a.shape[-1] * b.shape[-1]
    elif a.ndim == 2:
        multiply, size = np.ndarray.dot, a.size * b.shape[1]  # type: ignore[assignment]
    else:
        *rows, depth = a.shape
        return array_product(a.reshape(math.prod(rows), depth), b).reshape(*rows, b.shape[1])
    if not _SHARED_BY_BLAS <= size < _WORTH_SHARING:
        return multiply(a, b)
    return on_one_thread(multiply, a, b)


def on_one_thread(function: Callable[..., Any], *arrays: np.ndarray, **attrs: Any) -> Any:
    """Call a function while BLAS, and so LAPACK, shares out no work."""
    # A count of 1 may be another thread's doing, and is left for that thread to undo.
    counts = [(each, count) for each in _libraries() if (count := each.num_threads) > 1]
    try:
        for library, _ in counts:
            library.set_num_threads(1)
        return function(*arrays, **attrs)
    finally:
        for library, count in counts:
            library.set_num_threads(count)


def _suits_floats(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether a product of integers is worth BLAS, which has only floats, and is exact in them."""
    if not b.size or a.size * b.shape[-1] < _WORTH_CONVERTING:
        return False
    first, second = (max(int(x.max()), -int(x.min())) for x in (a, b))
    return first * second * a.shape[-1] < 2**53


@functools.cache
def _libraries() -> list[Any]:
    import threadpoolctl  # noqa: PLC0415

    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
