"""Circulant operators, which convolve periodically and are diagonal in the Fourier basis."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.linear_operators.base import LinearOperator
from tensorbrook._src.linear_operators.stored import held
from tensorbrook._src.ops import casts, joining, reductions, shaping, transcendental
from tensorbrook._src.ops.linalg import matrices
from tensorbrook._src.ops.signal import fourier

_FORWARD = {1: fourier.fft, 2: fourier.fft2d, 3: fourier.fft3d}
_INVERSE = {1: fourier.ifft, 2: fourier.ifft2d, 3: fourier.ifft3d}


def _with_last_axes(x: Tensor, count: int, sizes: Any) -> Tensor:
    """`x` with its last `count` axes reshaped to `sizes`."""
    return shaping.reshape(x, joining.concat([shaping.shape(x)[:-count], sizes], 0))


def circular_product(spectrum: Tensor, x: Tensor, depth: int) -> Tensor:
    """Each column of `x`, as a grid of `depth` axes, with its spectrum multiplied by `spectrum`."""
    columns = casts.cast(matrices.matrix_transpose(x), spectrum.dtype)
    grids = _with_last_axes(columns, 1, shaping.shape(spectrum)[-depth:])
    grids = _INVERSE[depth](shaping.expand_dims(spectrum, -depth - 1) * _FORWARD[depth](grids))
    columns = _with_last_axes(grids, depth, shaping.shape(columns)[-1:])
    return _as(matrices.matrix_transpose(columns), x.dtype)


def _as(x: Tensor, dtype: DType) -> Tensor:
    return casts.cast(x if dtype.is_complex else casts.real(x), dtype)


class _Circulant(LinearOperator):
    block_depth: int

    def __init__(
        self,
        spectrum: Any,
        input_output_dtype: Any = dtypes.complex64,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = True,
        name: str | None = None,
    ) -> None:
        self._spectrum = held(spectrum, self.block_depth)
        is_real = not self._spectrum.dtype.is_complex
        self._describe(
            input_output_dtype, locals(), is_square=True, is_self_adjoint=is_real or None
        )

    @property
    def spectrum(self) -> Tensor:
        """The eigenvalues, as complex numbers on a grid."""
        is_double = self._spectrum.dtype.real_dtype is dtypes.float64
        return casts.cast(self._spectrum, dtypes.complex128 if is_double else dtypes.complex64)

    @property
    def block_shape(self) -> TensorShape:
        return self._spectrum.shape[-self.block_depth :]

    def block_shape_tensor(self) -> Tensor:
        return shaping.shape(self._spectrum)[-self.block_depth :]

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        return _as(_INVERSE[self.block_depth](self.spectrum), self.dtype)

    def _shape(self) -> TensorShape:
        return self._spectrum.shape[: -self.block_depth] + [self.block_shape.num_elements()] * 2

    def _shape_tensor(self) -> Tensor:
        size = reductions.reduce_prod(self.block_shape_tensor())
        return joining.concat([shaping.shape(self._spectrum)[: -self.block_depth], [size, size]], 0)

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        spectrum = casts.conj(self.spectrum) if adjoint else self.spectrum
        return circular_product(spectrum, x, self.block_depth)

    def _solve(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return self._inverse()._matmul(rhs, adjoint)

    def _inverse(self) -> LinearOperator:
        return type(self)(1 / self._spectrum, self.dtype, *self._hints)

    def _eigvals(self) -> Tensor:
        return _with_last_axes(self.spectrum, self.block_depth, [self._size(-1)])

    def _determinant(self) -> Tensor:
        return _as(reductions.reduce_prod(self._eigvals(), -1), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return casts.cast(
            reductions.reduce_sum(transcendental.log(abs(self._eigvals())), -1), self.dtype
        )

    def _trace(self) -> Tensor:
        return _as(reductions.reduce_sum(self._eigvals(), -1), self.dtype)


class LinearOperatorCirculant(_Circulant):
    """A convolution whose spectrum is along the last axis of `spectrum`."""

    block_depth = 1


class LinearOperatorCirculant2D(_Circulant):
    """A convolution whose spectrum is along the last two axes of `spectrum`."""

    block_depth = 2


class LinearOperatorCirculant3D(_Circulant):
    """A convolution whose spectrum is along the last three axes of `spectrum`."""

    block_depth = 3
