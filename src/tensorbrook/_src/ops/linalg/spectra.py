"""Singular values and eigenvalues. Each vector's sign, or complex phase, is LAPACK's choice."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import INEXACT, DType
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts, matmul, shaping
from tensorbrook._src.ops.linalg import diagonals, matrices, rules, solvers

# What an op gives in place of vectors that were not asked for.
_OMITTED = np.zeros(0)


def _inverse_gaps(values: Tensor) -> Tensor:
    """1 / (values[j] - values[i]) at [i, j], and zero for values that are equal."""
    return arithmetic.reciprocal_no_nan(values[..., None, :] - values[..., None])


def _inner(a: Tensor, b: Tensor) -> Tensor:
    return matmul.matmul(a, b, adjoint_a=True)


def _outer(a: Tensor, b: Tensor) -> Tensor:
    return matmul.matmul(a, b, adjoint_b=True)


def _real_part(x: Tensor) -> Tensor:
    return casts.cast(casts.real(x), x.dtype)


def _svd_dims(a: Tensor, compute_uv: bool, full_matrices: bool) -> list[Dims]:
    batch, rows, columns = rules.split(a)
    rank = rules.shorter(rows, columns)
    vectors = [rules.join(batch, size, size if full_matrices else rank) for size in (rows, columns)]
    return [rules.join(batch, rank), *(vectors if compute_uv else [_OMITTED.shape] * 2)]


def _svd_kernel(a: np.ndarray, compute_uv: bool, full_matrices: bool) -> tuple[np.ndarray, ...]:
    a, bad = rules.without_nonfinite(a)
    if not compute_uv:
        return np.where(bad[..., 0], np.nan, np.linalg.svdvals(a)), _OMITTED, _OMITTED
    u, s, vh = np.linalg.svd(a, full_matrices)
    vectors = (np.where(bad, np.nan, each) for each in (u, rules.hermitian(vh)))
    return np.where(bad[..., 0], np.nan, s), *vectors


def _leading_vectors(vectors: Tensor, g: Tensor, rank: Any) -> tuple[Tensor, Tensor]:
    """The first `rank` vectors and their gradient. The others only turn to stay orthogonal."""
    leading, rest = vectors[..., :rank], vectors[..., rank:]
    return leading, g[..., :rank] - rest @ _inner(g[..., rank:], leading)


def _svd_gradient(call: Call, to_s: Tensor, to_u: Tensor, to_v: Tensor) -> list[Tensor]:
    to_s = _real_part(to_s)
    if not call.attrs["compute_uv"]:
        _, u, v = svd(call.inputs[0])
        return [_outer(u * to_s[..., None, :], v)]
    s, u, v = call.outputs
    if call.attrs["full_matrices"]:
        rank = shaping.size_along(s, -1)
        (u, to_u), (v, to_v) = _leading_vectors(u, to_u, rank), _leading_vectors(v, to_v, rank)
    left, right, inverse = _inner(u, to_u), _inner(v, to_v), arithmetic.reciprocal_no_nan(s)
    turn_u, turn_v = left - matrices.adjoint(left), right - matrices.adjoint(right)
    core = (turn_u * s[..., None, :] + s[..., None] * turn_v) * _inverse_gaps(s * s)
    phases = 0.25 * diagonals.diag_part(turn_u - turn_v) * inverse
    core = diagonals.set_diag(core, to_s + phases)
    beyond_u, beyond_v = (
        each * inverse[..., None, :] for each in (to_u - u @ left, to_v - v @ right)
    )
    return [_outer(u @ core + beyond_u, v) + _outer(u, beyond_v)]


SVD = Op(
    "Svd(input: T, *, compute_uv: bool = True, full_matrices: bool = False) -> s: T, u: T, v: T",
    kernel=rules.lapack(_svd_kernel),
    shape=_svd_dims,
    gradient=_svd_gradient,
    types=INEXACT,
)


def svd(
    tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    """`(s, u, v)` with `u @ diag(s) @ adjoint(v)` equal to the input, or only `s`, which falls."""
    attrs = {"compute_uv": bool(compute_uv), "full_matrices": bool(full_matrices)}
    s, u, v = SVD(convert_to_tensor(tensor), name=name, **attrs)
    return (casts.real(s), u, v) if compute_uv else casts.real(s)


def _eigen_dims(a: Tensor, compute_v: bool, Tout: DType | None = None) -> list[Dims]:
    return [rules.join(*rules.split_square(a)), rules.square_dims(a) if compute_v else (0,)]


def _eigh_kernel(a: np.ndarray, compute_v: bool) -> tuple[np.ndarray, ...]:
    result = np.linalg.eigh(a) if compute_v else (np.linalg.eigvalsh(a), _OMITTED)
    if np.isnan(result[0]).any():
        raise ValueError("the matrix holds a NaN or an infinity")
    return result


def _eigh_gradient(call: Call, to_e: Tensor, to_v: Tensor) -> list[Tensor]:
    """Only the lower triangle is read, so the upper one's share goes to it."""
    e, v = call.outputs if call.attrs["compute_v"] else eigh(call.inputs[0])
    core = diagonals.diag(_real_part(to_e))
    if call.attrs["compute_v"]:
        core += _inverse_gaps(e) * _inner(v, to_v)
    g = _outer(v @ core, v)
    folded = matrices.triangle(g + matrices.adjoint(g), lower=True)
    return [diagonals.set_diag(folded, _real_part(diagonals.diag_part(g)))]


EIGH = Op(
    "SelfAdjointEigV2(input: T, *, compute_v: bool = True) -> e: T, v: T",
    kernel=rules.lapack(_eigh_kernel),
    shape=_eigen_dims,
    gradient=_eigh_gradient,
    types=INEXACT,
)


def eigh(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The rising eigenvalues, and eigenvectors as columns, of a Hermitian matrix."""
    e, v = EIGH(convert_to_tensor(tensor), name=name)
    return e, v


def eigvalsh(tensor: Any, name: str | None = None) -> Tensor:
    """The rising eigenvalues of a Hermitian matrix, of which the lower triangle is read."""
    return EIGH(convert_to_tensor(tensor), compute_v=False, name=name)[0]


def _eig_kernel(a: np.ndarray, compute_v: bool, Tout: DType) -> list[np.ndarray]:
    e, v = np.linalg.eig(a) if compute_v else (np.linalg.eigvals(a), _OMITTED)
    if a.dtype.kind == "c":
        order = np.abs(e).argsort(kind="stable")
        e = np.take_along_axis(e, order, -1)
        v = np.take_along_axis(v, order[..., None, :], -1) if compute_v else v
    return [e.astype(Tout.numpy), v.astype(Tout.numpy)]


def _eig_gradient(call: Call, to_e: Tensor, to_v: Tensor) -> list[Tensor]:
    e, v = call.outputs if call.attrs["compute_v"] else eig(call.inputs[0])
    core = diagonals.diag(to_e)
    if call.attrs["compute_v"]:
        turn = _inner(v, to_v)
        stretch = _inner(v, v) * _real_part(diagonals.diag_part(turn))[..., None, :]
        core += casts.conj(_inverse_gaps(e)) * (turn - stretch)  # The vectors keep unit length.
    return [casts.cast(solvers.solve(v, _outer(core, v), adjoint=True), call.inputs[0].dtype)]


EIG = Op(
    "Eig(input: T, *, compute_v: bool = True, Tout: type) -> e: Tout, v: Tout",
    kernel=_eig_kernel,
    shape=_eigen_dims,
    gradient=_eig_gradient,
    types={"T": INEXACT - dtypes.HALVES, "Tout": dtypes.COMPLEX},
)


def eig(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The `eigvals`, and unit eigenvectors as columns."""
    a = convert_to_tensor(tensor)
    e, v = EIG(a, Tout=casts.complex_dtype(a.dtype), name=name)
    return e, v


def eigvals(tensor: Any, name: str | None = None) -> Tensor:
    """The complex eigenvalues. Those of a complex matrix come in order of magnitude."""
    a = convert_to_tensor(tensor)
    return EIG(a, compute_v=False, Tout=casts.complex_dtype(a.dtype), name=name)[0]
