"""Determinants."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import INEXACT
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    casts,
    comparisons,
    creation,
    gathering,
    matmul,
    reductions,
    scans,
    selection,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.linalg import (
    diagonals,
    elimination,
    factorizations,
    matrices,
    rules,
    solvers,
    spectra,
)

_LARGEST_BY_MINORS = 6


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


def _keeping_nans(a: np.ndarray, result: Any) -> Any:
    """LAPACK may take a matrix with a NaN for a singular one."""
    nans = np.isnan(a)
    return np.where(nans.any((-2, -1)), np.nan, result) if np.count_nonzero(nans) else result


def _cofactors_by_inverse(a: Tensor, determinant: Tensor) -> Tensor:
    """These are conjugated, as a gradient needs them."""
    return matrices.adjoint(determinant[..., None, None] * solvers.inv(a))


def _cofactors_by_minors(a: Tensor, size: int) -> Tensor:
    places = np.arange(size)
    others = places[:-1] + (places[:-1] >= places[:, None])
    chosen = others[:, None, :, None] * size + others[:, None, :]
    flat = shaping.reshape(a, [-1, size * size])
    minors = shaping.reshape(det(gathering.gather(flat, chosen, axis=1)), shaping.shape_of(a))
    return casts.conj(minors) * ((-1) ** np.add.outer(places, places)).astype(a.dtype.numpy)


def _cofactors_by_svd(a: Tensor) -> Tensor:
    s, u, v = spectra.svd(a)
    others = scans.cumprod(s, -1, True) * scans.cumprod(s, -1, True, reverse=True)
    scales = casts.cast(others, a.dtype) * (casts.conj(det(u)) * det(v))[..., None]
    return matmul.matmul(u * scales[..., None, :], v, adjoint_b=True)


def _det_gradient(call: Call, g: Tensor) -> list[Tensor]:
    """A singular matrix has cofactors too, but no inverse to read them from."""
    a, y, weight = call.inputs[0], call.outputs[0], g[..., None, None]
    known = static.value(y)
    if known is not None and known.all():
        return [weight * _cofactors_by_inverse(a, y)]
    size = rules.split_square(a)[1]
    if size and size <= _LARGEST_BY_MINORS:
        return [weight * _cofactors_by_minors(a, size)]
    singular = comparisons.equal(y, 0.0)[..., None, None]
    # It stands in on the branch not taken: invertible, and with distinct singular values.
    counts = casts.cast(creation.range_(shaping.size_along(a, -1)), a.dtype)
    harmless = diagonals.diag(1.0 / (1.0 + counts))
    regular = _cofactors_by_inverse(selection.where(singular, harmless, a), y)
    special = _cofactors_by_svd(selection.where(singular, a, harmless))
    return [weight * selection.where(singular, special, regular)]


DETERMINANT = Op(
    "MatrixDeterminant(input: T) -> output: T",
    kernel=rules.lapack(lambda a: _keeping_nans(a, np.linalg.det(a))),
    shape=lambda a: rules.split_square(a)[0],
    gradient=_det_gradient,
    lower=elimination.lower_determinant,
    types=INEXACT,
)


@overridable
def det(input: Any, name: str | None = None) -> Tensor:
    """The determinant."""
    return DETERMINANT(convert_to_tensor(input), name=name)


def _slogdet_gradient(call: Call, to_sign: Tensor, to_log: Tensor) -> list[Tensor]:
    weight = to_log
    if weight.dtype.is_complex:  # The sign is then a phase, which varies smoothly.
        turn = casts.imag(to_sign * casts.conj(call.outputs[0]))
        weight = casts.complex_(casts.real(to_log), turn)
    return [weight[..., None, None] * solvers.inv(call.inputs[0], adjoint=True)]


LOG_DETERMINANT = Op(
    "LogMatrixDeterminant(input: T) -> sign: T, log_abs_determinant: T",
    kernel=rules.lapack(lambda a: tuple(_keeping_nans(a, x) for x in np.linalg.slogdet(a))),
    shape=lambda a: [rules.split_square(a)[0]] * 2,
    gradient=_slogdet_gradient,
    lower=elimination.lower_log_determinant,
    types=INEXACT,
)


def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    """The determinant's sign, and the logarithm of its magnitude."""
    return LogMatrixDeterminant(*LOG_DETERMINANT(convert_to_tensor(input), name=name))


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of a positive definite matrix's determinant."""
    pivots = casts.real(diagonals.diag_part(factorizations.cholesky(matrix)))
    return reductions.reduce_sum(2.0 * transcendental.log(pivots), -1, name=name)
