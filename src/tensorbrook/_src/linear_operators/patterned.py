"""Square operators that a vector or a few of them determine, and the zero operator."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.linear_operators.base import LinearOperator, with_batch
from tensorbrook._src.linear_operators.circulant import circular_product
from tensorbrook._src.linear_operators.stored import checked_sizes, held
from tensorbrook._src.ops import (
    casts,
    creation,
    gathering,
    joining,
    layout,
    matmul,
    rearranging,
    shaping,
    sorting,
)
from tensorbrook._src.ops.linalg import banded, diagonals as diagonals_ops
from tensorbrook._src.ops.signal import fourier


class _OfVectors(LinearOperator):
    """Its shape is that of a diagonal matrix of `_vectors`."""

    def _vectors(self) -> Any:
        raise NotImplementedError

    def _shape(self) -> TensorShape:
        shape = self._vectors().shape
        return shape + shape[-1:]

    def _shape_tensor(self) -> Tensor:
        shape = shaping.shape(self._vectors())
        return joining.concat([shape, shape[-1:]], 0)


class LinearOperatorHouseholder(_OfVectors):
    """Reflections in the planes to which the vectors `reflection_axis` are normal."""

    def __init__(
        self,
        reflection_axis: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        self.reflection_axis = held(reflection_axis, 1)
        self._describe(
            self.reflection_axis.dtype, locals(), is_self_adjoint=True, is_positive_definite=False
        )

    def _vectors(self) -> Any:
        return self.reflection_axis

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        normal = self.reflection_axis[..., None]
        squared_length = matmul.matmul(normal, normal, adjoint_a=True)
        return x - 2 * normal * matmul.matmul(normal, x, adjoint_a=True) / squared_length

    def _solve(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return self._matmul(rhs)

    def _inverse(self) -> LinearOperator:
        return self

    def _determinant(self) -> Tensor:
        return -creation.ones(self.batch_shape_tensor(), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return creation.zeros(self.batch_shape_tensor(), self.dtype)


class LinearOperatorPermutation(_OfVectors):
    """Row `i` of a product is row `perm[..., i]` of the operand."""

    def __init__(
        self,
        perm: Any,
        dtype: Any = dtypes.float32,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorPermutation",
    ) -> None:
        self.perm = held(perm, 1)
        if not self.perm.dtype.is_integer:
            raise TypeError(f"perm must hold integers, not {self.perm.dtype.name}")
        known = shaping.get_static_value(self.perm)
        if known is not None and (np.sort(known) != np.arange(known.shape[-1])).any():
            raise ValueError(f"perm must hold each index once, but is {known}")
        self._describe(dtype, locals(), is_square=True)

    def _vectors(self) -> Any:
        return self.perm

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        order = sorting.argsort(self.perm) if adjoint else convert_to_tensor(self.perm)
        x = with_batch(x, self.batch_shape_tensor())
        order = with_batch(order[..., None], shaping.shape(x)[:-2])[..., 0]
        return gathering.gather(x, order, axis=-2, batch_dims=-1)

    def _solve(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return self._matmul(rhs, not adjoint)


class LinearOperatorToeplitz(_OfVectors):
    """Matrices that are constant along each diagonal, from their first columns and rows."""

    def __init__(
        self,
        col: Any,
        row: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        self.col, self.row = held(col, 1), held(row, 1)
        self.col.shape[-1:].assert_is_compatible_with(self.row.shape[-1:])
        self._describe(self.col.dtype, locals(), is_square=True)

    def _vectors(self) -> Any:
        return self.col + creation.zeros_like(self.row)

    def _period(self) -> Tensor:
        """The first column of a circulant matrix that has this one as its top left corner."""
        col = self._vectors()
        return joining.concat(
            [col, layout.broadcast_to(self.row, shaping.shape(col))[..., :0:-1]], -1
        )

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        size = self._size(-1)
        padded = joining.concat([x, creation.zeros_like(x[..., 1:, :])], -2)
        wide = dtypes.complex128 if self.dtype.real_dtype is dtypes.float64 else dtypes.complex64
        spectrum = fourier.fft(casts.cast(self._period(), wide))
        return circular_product(casts.conj(spectrum) if adjoint else spectrum, padded, 1)[
            ..., :size, :
        ]

    def _to_dense(self) -> Tensor:
        positions = creation.range_(self._size(-1))
        period = self._period()
        return gathering.gather(
            period, (positions[:, None] - positions) % shaping.shape(period)[-1], axis=-1
        )


class LinearOperatorTridiag(_OfVectors):
    """Tridiagonal matrices, in any format of `tridiagonal_matmul`."""

    def __init__(
        self,
        diagonals: Any,
        diagonals_format: str = "compact",
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorTridiag",
    ) -> None:
        if diagonals_format not in ("compact", "matrix", "sequence"):
            raise ValueError(f"{diagonals_format!r} is not a format of diagonals")
        self.diagonals_format = diagonals_format
        self.diagonals: Any = (
            [held(each, 1) for each in diagonals]
            if diagonals_format == "sequence"
            else held(diagonals, 2)
        )
        self._describe(self._vectors().dtype, locals(), is_square=True)

    def _bands(self) -> list[Tensor]:
        """The diagonals above, on and below the main one, of equal shapes."""
        if self.diagonals_format == "matrix":
            return joining.unstack(
                diagonals_ops.diag_part(self.diagonals, k=(-1, 1), align="LEFT_RIGHT"), 3, -2
            )
        if self.diagonals_format == "compact":
            return joining.unstack(self.diagonals, 3, -2)
        zeros = sum(map(creation.zeros_like, self.diagonals))
        return [band + zeros for band in self.diagonals]

    def _vectors(self) -> Any:
        return self._bands()[1]

    def _compact(self, adjoint: bool, x: Tensor) -> tuple[Tensor, Tensor]:
        """The diagonals and `x`, with one batch shape."""
        above, main, below = self._bands()
        bands = (
            [rearranging.roll(below, -1, -1), main, rearranging.roll(above, 1, -1)]
            if adjoint
            else [above, main, below]
        )
        compact = with_batch(joining.stack(bands, -2), shaping.shape(x)[:-2])
        return casts.conj(compact) if adjoint else compact, with_batch(x, self.batch_shape_tensor())

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return banded.tridiagonal_matmul(*self._compact(adjoint, x))

    def _solve(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return banded.tridiagonal_solve(*self._compact(adjoint, rhs))

    def _diag_part(self) -> Tensor:
        return self._vectors()


class LinearOperatorZeros(LinearOperator):
    """Matrices of zeros. Shapes are always checked, so `assert_proper_shapes` changes nothing."""

    def __init__(
        self,
        num_rows: Any,
        num_columns: Any = None,
        batch_shape: Any = None,
        dtype: Any = None,
        is_non_singular: bool | None = False,
        is_self_adjoint: bool | None = True,
        is_positive_definite: bool | None = False,
        is_square: bool | None = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        self._describe(
            dtype or dtypes.float32, locals(), is_non_singular=False, is_positive_definite=False
        )
        batch = checked_sizes([] if batch_shape is None else batch_shape, 1, "batch_shape")
        rows = checked_sizes(num_rows, 0, "num_rows")
        columns = rows if num_columns is None else checked_sizes(num_columns, 0, "num_columns")
        self._sizes = joining.concat([batch, [rows, columns]], 0)
        sides = {*self.shape[-2:]} - {None}
        if self._hints.is_square and len(sides) > 1:
            raise ValueError(
                f"the shape {self.shape} needs is_square and is_self_adjoint to be False"
            )

    def _shape(self) -> TensorShape:
        return TensorShape(static.dims(self._sizes))

    def _shape_tensor(self) -> Tensor:
        return self._sizes

    def add_to_tensor(self, mat: Any, name: str = "add_to_tensor") -> Tensor:
        """As for other operators, under the parameter's name that TensorFlow has here."""
        return super().add_to_tensor(mat)

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        size = [self._size(-1 if adjoint else -2), shaping.shape(x)[-1]]
        zeros = creation.zeros(joining.concat([shaping.shape(x)[:-2], size], 0), self.dtype)
        return with_batch(zeros, self.batch_shape_tensor())
