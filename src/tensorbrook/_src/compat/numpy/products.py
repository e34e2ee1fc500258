"""Products of vectors and matrices."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.compat.numpy import making
from tensorbrook._src.compat.numpy.axes import broadcast_arrays, moveaxis, ravel
from tensorbrook._src.compat.numpy.promotion import asarray, known_rank, promoted, sizes
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    casts,
    creation,
    einsum as einsum_ops,
    joining,
    matmul as matmul_ops,
    shaping,
)
from tensorbrook._src.ops.linalg import matrices


def tensordot(a: Any, b: Any, axes: Any = 2) -> Tensor:
    a, b = promoted(a, b)
    return matmul_ops.tensordot(a, b, axes)


def _contracted(a: Any, b: Any, axis: int) -> Tensor:
    """The last axis of `a` with `axis` of `b`, or with its only one. A scalar just scales."""
    a, b = promoted(a, b)
    if not known_rank(a) or not known_rank(b):
        return a * b
    return matmul_ops.tensordot(a, b, [[-1], [max(axis, -b.ndim)]])


def dot(a: Any, b: Any) -> Tensor:
    return _contracted(a, b, -2)


def inner(a: Any, b: Any) -> Tensor:
    return _contracted(a, b, -1)


def vdot(a: Any, b: Any) -> Tensor:
    return dot(casts.conj(ravel(a)), ravel(b))


def outer(a: Any, b: Any) -> Tensor:
    a, b = promoted(a, b)
    return ravel(a)[:, None] * ravel(b)


def matmul(x1: Any, x2: Any) -> Tensor:
    """The matrix product, where either side can be a vector."""
    x1, x2 = promoted(x1, x2)
    if 0 in (x1.ndim, x2.ndim):
        raise ValueError(f"matmul takes no scalars, but the shapes are {x1.shape} and {x2.shape}")
    return dot(x1, x2) if 1 in (x1.ndim, x2.ndim) else matmul_ops.matmul(x1, x2)


def einsum(subscripts: str, *operands: Any, dtype: Any = None, optimize: Any = False) -> Tensor:
    """The order of contraction is always chosen, whatever `optimize` says."""
    return einsum_ops.einsum(subscripts, *[asarray(each, dtype) for each in promoted(*operands)])


def kron(a: Any, b: Any) -> Tensor:
    a, b = promoted(a, b)
    rank = max(known_rank(a), known_rank(b))
    a, b = making.array(a, ndmin=rank), making.array(b, ndmin=rank)
    blocks = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return shaping.reshape(blocks, [m * n for m, n in zip(sizes(a), sizes(b))])


def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Tensor:
    """The cross product. Vectors of two elements lie in a plane; two of them give a number."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promoted(moveaxis(a, axisa, -1), moveaxis(b, axisb, -1))
    spatial = [
        joining.concat([x, creation.zeros_like(x[..., :1])], -1) if x.shape[-1] == 2 else x
        for x in (a, b)
    ]
    left, right = broadcast_arrays(*spatial)
    product = matrices.cross(left, right)
    return product[..., 2] if a.shape[-1] == b.shape[-1] == 2 else moveaxis(product, -1, axisc)
