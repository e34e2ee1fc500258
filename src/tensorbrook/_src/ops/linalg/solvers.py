"""Inverses, linear systems and least squares."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, shapes
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.dtypes import INEXACT
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, creation, matmul, reductions, selection, shaping
from tensorbrook._src.ops.blas import array_product
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.elementwise import unbroadcast
from tensorbrook._src.ops.linalg import elimination, factorizations, matrices, rules, spectra

_BLOCK = 32
_UPPER = np.tri(_BLOCK, dtype=bool).T


def _invertible(a: np.ndarray, adjoint: bool, solver: Any, *rhs: np.ndarray) -> np.ndarray:
    try:
        if not np.isnan(a).any():
            return solver(rules.hermitian(a) if adjoint else a, *rhs)
    except np.linalg.LinAlgError:
        pass
    raise ValueError("the matrix is not invertible")


def _inverse_gradient(call: Call, g: Tensor) -> list[Tensor]:
    y = matrices.adjoint(call.outputs[0])
    gradient = -(y @ g @ y)
    return [matrices.adjoint(gradient) if call.attrs["adjoint"] else gradient]


INVERSE = Op(
    "MatrixInverse(input: T, *, adjoint: bool = False) -> output: T",
    kernel=rules.lapack(lambda a, adjoint: _invertible(a, adjoint, np.linalg.inv)),
    shape=rules.square_dims,
    gradient=_inverse_gradient,
    lower=elimination.lower_inverse,
    types=INEXACT,
)


@overridable
def inv(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its adjoint."""
    return INVERSE(convert_to_tensor(input), adjoint=bool(adjoint), name=name)


def _solution_dims(a: Tensor, b: Tensor, batches: Any) -> Dims:
    (batch, size), (other, rows, columns) = rules.split_square(a), rules.split(b, "the rhs")
    return rules.join(batches(batch, other), shapes.merge_dim(size, rows, "the rows"), columns)


def _matrix_gradient(call: Call, rhs_gradient: Tensor) -> Tensor:
    """The gradient of a linear system's matrix follows from that of its right-hand side."""
    pair = [rhs_gradient, call.outputs[0]]
    left, right = pair[::-1] if call.attrs["adjoint"] else pair
    return -matmul.matmul(left, right, adjoint_b=True)


def _solve_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    to_rhs = solve(call.inputs[0], g, not call.attrs["adjoint"])
    return [_matrix_gradient(call, to_rhs) if call.needed[0] else None, to_rhs]


SOLVE = Op(
    "MatrixSolve(matrix: T, rhs: T, *, adjoint: bool = False) -> output: T",
    kernel=rules.lapack(lambda a, b, adjoint: _invertible(a, adjoint, np.linalg.solve, b)),
    shape=lambda a, b, adjoint: _solution_dims(a, b, shapes.merge),
    gradient=_solve_gradient,
    lower=elimination.lower_solve,
    types=INEXACT,
)


@overridable
def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The x for which `matrix @ x` is `rhs`."""
    return SOLVE(*convert_alike((matrix, rhs)), adjoint=bool(adjoint), name=name)


def _substitute(a: np.ndarray, b: np.ndarray, lower: bool) -> np.ndarray:
    """Row by row, so that a zero on the diagonal gives infinities."""
    size = a.shape[-1]
    x = np.broadcast_to(b, np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:]).copy()
    for row in range(size) if lower else reversed(range(size)):
        own, done = slice(row, row + 1), slice(row) if lower else slice(row + 1, size)
        x[..., own, :] = (x[..., own, :] - a[..., own, done] @ x[..., done, :]) / a[..., own, own]
    return x


def _solve_upper(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NumPy has only a general solver, which is cubic, so it is given the diagonal's blocks."""
    upper = np.where(_UPPER[: a.shape[-1], : a.shape[-1]], a, 0)
    if b.shape[-1] <= a.shape[-1]:
        return np.linalg.solve(upper, b)
    return array_product(np.linalg.inv(upper), b)


def _triangular_kernel(a: np.ndarray, b: np.ndarray, lower: bool, adjoint: bool) -> np.ndarray:
    a, lower = rules.hermitian(a) if adjoint else a, lower != adjoint
    if not (b.size and a.diagonal(0, -2, -1).all() and np.isfinite(b).all()):
        return _substitute(a, b, lower)
    x = np.empty(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], b.dtype)
    starts, flip = range(0, a.shape[-1], _BLOCK), slice(None, None, -1 if lower else 1)
    for start in starts if lower else reversed(starts):
        own = slice(start, start + _BLOCK)
        done = slice(start) if lower else slice(own.stop, None)
        rest = b[..., own, :] - array_product(a[..., own, done], x[..., done, :])
        block = a[..., own, own][..., flip, flip]
        x[..., own, :] = _solve_upper(block, np.ascontiguousarray(rest[..., flip, :]))[..., flip, :]
    return x


def _triangular_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    (a, b), lower = call.inputs, call.attrs["lower"]
    to_b = triangular_solve(a, g, lower, not call.attrs["adjoint"])
    to_a = matrices.triangle(_matrix_gradient(call, to_b), lower)
    return [unbroadcast(to_a, a, to_a), unbroadcast(to_b, b, to_b)]


TRIANGULAR_SOLVE = Op(
    "MatrixTriangularSolve(matrix: T, rhs: T, *, lower: bool = True, adjoint: bool = False) "
    "-> output: T",
    kernel=rules.lapack(_triangular_kernel),
    shape=lambda a, b, lower, adjoint: _solution_dims(a, b, shapes.broadcast),
    gradient=_triangular_gradient,
    lower=elimination.lower_triangular_solve,
    types=INEXACT,
)


def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """`solve`, reading only one triangle of the matrix. The batches broadcast."""
    inputs = convert_alike((matrix, rhs))
    return TRIANGULAR_SOLVE(*inputs, lower=bool(lower), adjoint=bool(adjoint), name=name)


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """`solve` for the matrix whose Cholesky factor is `chol`."""
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True, name=name)


def _longer_side(a: Tensor, dtype: dtypes.DType) -> Tensor:
    return casts.cast(
        arithmetic.maximum(*(shaping.size_along(a, axis) for axis in (-2, -1))), dtype
    )


def _epsilon(dtype: dtypes.DType) -> float:
    if dtype not in INEXACT:
        raise errors.InvalidArgumentError.of(f"the matrix must hold floats, not {dtype.name}")
    return float(dtype.info.eps)


def _pseudo_inverse(a: Tensor, cutoff: Any, ridge: Any = 0.0, name: str | None = None) -> Tensor:
    """Singular values up to `cutoff` times the largest count as zero."""
    s, u, v = spectra.svd(a)
    kept = s > cutoff * reductions.reduce_max(s, -1, keepdims=True)
    s = selection.where(kept, s, 1.0)
    inverted = casts.cast(selection.where(kept, 1.0 / (s + ridge / s), 0.0), a.dtype)
    return matmul.matmul(v * inverted[..., None, :], u, adjoint_b=True, name=name)


def _inexact_matrices(a: Any) -> Tensor:
    a = convert_to_tensor(a, dtype_hint=dtypes.float32 if isinstance(a, list) else None)
    if a.dtype not in INEXACT:
        raise TypeError(f"the matrix must hold floats or complex numbers, not {a.dtype.name}")
    rules.split(a)
    return a


def pinv(a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    a = _inexact_matrices(a)
    real = a.dtype.real_dtype
    rcond = 10 * _epsilon(real) * _longer_side(a, real) if rcond is None else rcond
    return _pseudo_inverse(a, convert_to_tensor(rcond, real)[..., None], name=name)


def matrix_rank(
    a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """How many singular values exceed `tol`, which by default is the size of rounding errors."""
    a = _inexact_matrices(a)
    s = spectra.svd(a, compute_uv=False)
    if tol is None:
        tol = _epsilon(s.dtype) * _longer_side(a, s.dtype) * reductions.reduce_max(s, -1, True)
    return reductions.reduce_sum(casts.cast(s > tol, dtypes.int32), -1, name=name)


def lstsq(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The shortest x that brings `matrix @ x` closest to `rhs`.

    `fast` solves the normal equations, and needs full rank or a regularizer. Otherwise any rank
    will do, and the regularizer has no effect.
    """
    a, b = convert_alike((matrix, rhs))
    (_, rows, columns), real = rules.split(a), a.dtype.real_dtype
    ridge = casts.cast(convert_to_tensor(l2_regularizer, dtype_hint=real), real)
    if not fast:
        return matmul.matmul(
            _pseudo_inverse(a, _epsilon(real) * _longer_side(a, real)), b, name=name
        )
    if rows is None or columns is None:
        return matmul.matmul(_pseudo_inverse(a, 0.0, ridge), b, name=name)
    tall = rows >= columns
    gram = matmul.matmul(a, a, adjoint_a=tall, adjoint_b=not tall)
    gram += casts.cast(ridge, a.dtype) * creation.eye(min(rows, columns), dtype=a.dtype)
    factor = factorizations.cholesky(gram)
    if tall:
        return cholesky_solve(factor, matmul.matmul(a, b, adjoint_a=True), name)
    return matmul.matmul(a, cholesky_solve(factor, b), adjoint_a=True, name=name)
