"""New arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.compat.numpy import axes
from tensorbrook._src.compat.numpy.promotion import (
    as_shape,
    asarray,
    known_rank,
    promoted,
    result_type,
    sizes,
)
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.tensor import Operators, Tensor
from tensorbrook._src.ops import arithmetic, creation, layout, selection, shaping
from tensorbrook._src.ops.linalg import diagonals


def array(val: Any, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`asarray`, with leading axes added up to rank `ndmin`."""
    x = asarray(val, dtype)
    if ndmin:
        x = x[(None,) * max(ndmin - known_rank(x), 0) + (...,)]
    return shaping.identity(x) if copy else x


def copy(a: Any) -> Tensor:
    return array(a)


def zeros(shape: Any, dtype: Any = float) -> Tensor:
    return creation.zeros(as_shape(shape), result_type(dtype or float))


def ones(shape: Any, dtype: Any = float) -> Tensor:
    return creation.ones(as_shape(shape), result_type(dtype or float))


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    return layout.broadcast_to(asarray(fill_value, dtype), as_shape(shape))


def zeros_like(a: Any, dtype: Any = None) -> Tensor:
    return creation.zeros_like(asarray(a, dtype))


def ones_like(a: Any, dtype: Any = None) -> Tensor:
    return creation.ones_like(asarray(a, dtype))


def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
) -> Tensor:
    if order != "K" or not subok or shape is not None:
        raise ValueError("full_like takes no order, subok or shape")
    a = asarray(a, dtype)
    return full(shaping.shape(a), fill_value, a.dtype)


def _offsets(rows: Any, columns: Any) -> Tensor:
    """The number of the diagonal that each entry of a matrix is on."""
    columns = rows if columns is None else columns
    return (
        creation.range_(asarray(columns, np.int32))
        - creation.range_(asarray(rows, np.int32))[:, None]
    )


def eye(N: Any, M: Any = None, k: int = 0, dtype: Any = float) -> Tensor:
    """Ones on diagonal `k`."""
    return asarray(_offsets(N, M) == k, dtype or float)


def identity(n: Any, dtype: Any = float) -> Tensor:
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Tensor:
    """Ones on and below diagonal `k`."""
    return asarray(_offsets(N, M) <= k, dtype or float)


def _triangle(m: Any, keeps: Callable[[Tensor], Tensor]) -> Tensor:
    m = asarray(m)
    if known_rank(m) < 2:
        raise ValueError(f"a triangle needs matrices, not the shape {m.shape}")
    return selection.where(keeps(_offsets(*sizes(m)[-2:])), m, creation.zeros((), m.dtype))


def tril(m: Any, k: int = 0) -> Tensor:
    """With zeros above diagonal `k`."""
    return _triangle(m, lambda offsets: offsets <= k)


def triu(m: Any, k: int = 0) -> Tensor:
    """With zeros below diagonal `k`."""
    return _triangle(m, lambda offsets: offsets >= k)


def diagflat(v: Any, k: int = 0) -> Tensor:
    """A matrix with all the elements of `v` on diagonal `k`."""
    return diagonals.diag(shaping.reshape(asarray(v), [-1]), k=k)


def diag(v: Any, k: int = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    v = asarray(v)
    if known_rank(v) not in (1, 2):
        raise ValueError(f"diag needs a vector or a matrix, not the shape {v.shape}")
    return diagflat(v, k) if v.ndim == 1 else axes.diagonal(v, k)


def diag_indices(n: int, ndim: int = 2) -> tuple[Tensor, ...]:
    return (creation.range_(n),) * ndim


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Tensor:
    bounds = (0, start, step) if stop is None else (start, stop, step)
    if not isinstance(step, Operators) and step == 0:
        raise ValueError("the step of arange cannot be zero")
    first, last, stride = promoted(*bounds)
    if first.dtype.is_integer and first.dtype not in dtypes.INDICES:
        first, last, stride = (asarray(each, int) for each in (first, last, stride))
    last = selection.where(
        stride > 0, arithmetic.maximum(first, last), arithmetic.minimum(first, last)
    )
    return asarray(creation.range_(first, last, stride), dtype)


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = float,
    axis: int = 0,
) -> Any:
    """Evenly spaced values, and with `retstep` their spacing too."""
    if num < 0:
        raise ValueError(f"linspace cannot give {num} values")
    dtype = result_type(start, stop, 1.0) if dtype is None else result_type(dtype)
    start, stop = (asarray(x, dtype if dtype in dtypes.INEXACT else float) for x in (start, stop))
    gaps = num - 1 if endpoint else num
    step = (stop - start) / gaps if gaps > 0 else (stop - start) * np.nan
    counts = shaping.reshape(arange(num, dtype=start.dtype), [num] + [1] * known_rank(step))
    values = start + counts * (step if gaps > 0 else creation.zeros_like(step))
    if endpoint and num > 1:
        values = selection.where(counts == gaps, stop, values)
    values = axes.moveaxis(arithmetic.floor(values) if dtype.is_integer else values, 0, axis)
    return (asarray(values, dtype), step) if retstep else asarray(values, dtype)


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Tensor:
    exponents = linspace(
        start, stop, num, endpoint, dtype=result_type(start, stop, dtype or float), axis=axis
    )
    return asarray(asarray(base, exponents.dtype) ** exponents, dtype)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Tensor:
    wide = result_type(start, stop, float, dtype or float)
    start, stop = axes.broadcast_arrays(asarray(start, wide), asarray(stop, wide))
    turns = linspace(creation.zeros_like(start), 1, num, endpoint, dtype=wide)
    sign = arithmetic.sign(start)
    values = sign * (start / sign) ** (1 - turns) * (stop / sign) ** turns
    if dtype is not None and result_type(dtype).is_integer:
        values *= 1 + 1e-14  # Or a whole number that came out a little short would lose 1.
    return asarray(axes.moveaxis(values, 0, axis), dtype)


def vander(x: Any, N: Any = None, increasing: bool = False) -> Tensor:
    """The powers of a vector, in columns."""
    x = shaping.ensure_shape(asarray(x), [None])
    x = x if x.dtype in dtypes.INEXACT else asarray(x, int)
    powers = arange(sizes(x)[0] if N is None else N, dtype=x.dtype)
    return x[:, None] ** (powers if increasing else powers[::-1])


def _crossed(vectors: Sequence[Any]) -> list[Tensor]:
    """Each vector along an axis of its own."""
    count = len(vectors)
    return [
        shaping.reshape(asarray(vector), [1] * axis + [-1] + [1] * (count - axis - 1))
        for axis, vector in enumerate(vectors)
    ]


def meshgrid(
    *xi: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    grids = _crossed(xi)
    if indexing == "xy" and len(xi) > 1:
        grids = [axes.swapaxes(grid, 0, 1) for grid in grids]
    return grids if sparse else axes.broadcast_arrays(*grids)


def ix_(*args: Any) -> list[Tensor]:
    """Indices that pick every combination of the given indices or masks."""
    vectors = [shaping.ensure_shape(asarray(each), [None]) for each in args]
    vectors = [asarray(each, int) if each.shape[0] == 0 else each for each in vectors]
    return _crossed([selection.where(each) if each.dtype.is_bool else each for each in vectors])
