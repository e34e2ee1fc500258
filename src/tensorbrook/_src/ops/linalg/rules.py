"""What the definitions of matrix ops share. Like `elementwise`, it imports no family."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.shapes import Dim, Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import blas

# LAPACK shares out work on matrices from this many elements on. It waits for its threads many times
# in one call, which repays only from about this many multiplications.
_SHARED_BY_LAPACK, _WORTH_SHARING = 1 << 12, 1 << 26


def split(x: Tensor, what: str = "the input") -> tuple[Dims, Dim, Dim]:
    """The batch's shape, the rows and the columns."""
    dims = shapes.with_rank_at_least(x.dims, 2, what)
    return (None, None, None) if dims is None else (dims[:-2], dims[-2], dims[-1])


def split_square(x: Tensor) -> tuple[Dims, Dim]:
    batch, rows, columns = split(x)
    return batch, shapes.merge_dim(rows, columns, "a square matrix's sizes")


def join(batch: Dims, *sizes: Dim) -> Dims:
    return None if batch is None else (*batch, *sizes)


def square_dims(x: Tensor, **attrs: Any) -> Dims:
    batch, size = split_square(x)
    return join(batch, size, size)


def hermitian(a: np.ndarray) -> np.ndarray:
    return a.swapaxes(-1, -2).conj()


def lapack(kernel: Rule) -> Rule:
    """Make a kernel compute 16-bit floats in float32, and give every result the input's dtype."""

    def typed(*arrays: np.ndarray, **attrs: Any) -> Any:
        dtype = arrays[0].dtype
        if dtypes.OF_STORAGE[dtype] in dtypes.HALVES:
            arrays = tuple(each.astype(np.float32) for each in arrays)
        size = max(math.prod(each.shape[-2:]) for each in arrays)
        if size >= _SHARED_BY_LAPACK and size * min(arrays[0].shape[-2:]) < _WORTH_SHARING:
            result = blas.on_one_thread(kernel, *arrays, **attrs)
        else:
            result = kernel(*arrays, **attrs)
        if isinstance(result, tuple):
            return [np.asarray(each, dtype) for each in result]
        return np.asarray(result, dtype)

    return typed


def without_nonfinite(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The batch with zeros for each matrix that holds a NaN or an infinity, and which those are."""
    bad = ~np.isfinite(a).all((-2, -1), keepdims=True)
    return np.where(bad, 0, a), bad


def shorter(rows: Dim, columns: Dim) -> Dim:
    return None if rows is None or columns is None else min(rows, columns)
