"""Operators that hold their own entries."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.linear_operators.base import LinearOperator
from tensorbrook._src.linear_operators.hints import HINTS, hints_of, shared_by
from tensorbrook._src.ops import (
    arithmetic,
    asserts,
    casts,
    creation,
    joining,
    layout,
    reductions,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.linalg import diagonals, matrices, solvers
from tensorbrook._src.ops.matmul import matmul
from tensorbrook._src.state.variable import Variable


def held(value: Any, least_rank: int, dtype_hint: Any = None) -> Any:
    """A tensor. A variable stays one, so that each use of the operator reads it afresh."""
    x = value if isinstance(value, Variable) else convert_to_tensor(value, None, dtype_hint)
    x.shape.with_rank_at_least(least_rank)
    return x


class LinearOperatorFullMatrix(LinearOperator):
    """Dense matrices."""

    def __init__(
        self,
        matrix: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self.matrix = held(matrix, 2)
        if self.matrix.dtype not in dtypes.INEXACT:
            raise TypeError(f"the matrix must hold floats, not {self.matrix.dtype.name}")
        self._describe(self.matrix.dtype, locals())

    def _shape(self) -> TensorShape:
        return self.matrix.shape

    def _shape_tensor(self) -> Tensor:
        return shaping.shape(self.matrix)

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return matmul(self.matrix, x, adjoint_a=adjoint)

    def _to_dense(self) -> Tensor:
        return convert_to_tensor(self.matrix)


class _Triangular(LinearOperator):
    """The diagonal, which a subclass gives, holds the eigenvalues."""

    def _determinant(self) -> Tensor:
        return reductions.reduce_prod(self.diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        total = reductions.reduce_sum(transcendental.log(abs(self.diag_part())), -1)
        return casts.cast(total, self.dtype)

    def _eigvals(self) -> Tensor:
        return self.diag_part()

    def _assert_non_singular(self) -> Any:
        return asserts.require(abs(self.diag_part()) > 0, ["the diagonal holds a zero"])


class LinearOperatorLowerTriangular(_Triangular):
    """The lower triangles of square matrices."""

    def __init__(
        self,
        tril: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        self.tril = held(tril, 2)
        self._describe(self.tril.dtype, locals(), is_square=True)

    def _shape(self) -> TensorShape:
        return self.tril.shape

    def _shape_tensor(self) -> Tensor:
        return shaping.shape(self.tril)

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return matmul(self.to_dense(), x, adjoint_a=adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return solvers.triangular_solve(self.tril, rhs, adjoint=adjoint)

    def _to_dense(self) -> Tensor:
        return matrices.triangle(self.tril, lower=True)

    def _diag_part(self) -> Tensor:
        return diagonals.diag_part(self.tril)


class _Diagonal(_Triangular):
    """A subclass gives entries that broadcast to its diagonal, and its like with other entries."""

    def _entries(self) -> Tensor:
        raise NotImplementedError

    def _with(self, entries: Tensor, hints: dict[str, Any]) -> LinearOperator:
        raise NotImplementedError

    def _column(self, adjoint: bool) -> Tensor:
        return (casts.conj(self._entries()) if adjoint else self._entries())[..., None]

    def _matmul(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return self._column(adjoint) * x

    def _solve(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return rhs / self._column(adjoint)

    def _times(self, other: LinearOperator) -> LinearOperator:
        if not isinstance(other, _Diagonal):
            return super()._times(other)
        # Complex entries with positive real parts may have a product without one.
        hints = shared_by([self, other], HINTS[:2] if self.dtype.is_complex else HINTS)
        kinds = LinearOperatorIdentity, LinearOperatorScaledIdentity, LinearOperatorDiag
        general = next(x for kind in kinds[::-1] for x in (self, other) if isinstance(x, kind))
        return general._with(self._entries() * other._entries(), hints)

    def _adjoint(self) -> LinearOperator:
        return self._with(casts.conj(self._entries()), hints_of(self))

    def _inverse(self) -> LinearOperator:
        return self._with(1 / self._entries(), hints_of(self))

    def _cholesky(self) -> LinearOperator:
        return self._with(arithmetic.sqrt(self._entries()), hints_of(self))

    def _diag_part(self) -> Tensor:
        return layout.broadcast_to(self._entries(), self.shape_tensor()[:-1])

    def _to_dense(self) -> Tensor:
        return diagonals.diag(self.diag_part())

    def _cond(self) -> Tensor:
        sizes = abs(self._entries())
        return reductions.reduce_max(sizes, -1) / reductions.reduce_min(sizes, -1)

    def _assert_positive_definite(self) -> Any:
        return asserts.require(casts.real(self._entries()) > 0, ["the diagonal is not positive"])

    def _assert_self_adjoint(self) -> Any:
        return asserts.require(casts.imag(self._entries()) == 0, ["the diagonal is not real"])


def _diagonal_hints(dtype: dtypes.DType) -> dict[str, Any]:
    return {"is_square": True, "is_self_adjoint": None if dtype.is_complex else True}


class LinearOperatorDiag(_Diagonal):
    """Diagonal matrices."""

    def __init__(
        self,
        diag: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self.diag = held(diag, 1)
        self._describe(self.diag.dtype, locals(), **_diagonal_hints(self.diag.dtype))

    def _shape(self) -> TensorShape:
        return self.diag.shape + self.diag.shape[-1:]

    def _shape_tensor(self) -> Tensor:
        shape = shaping.shape(self.diag)
        return joining.concat([shape, shape[-1:]], 0)

    def _entries(self) -> Tensor:
        return convert_to_tensor(self.diag)

    def _with(self, entries: Tensor, hints: dict[str, Any]) -> LinearOperator:
        return LinearOperatorDiag(entries, **hints)


def checked_sizes(value: Any, rank: int, what: str) -> Tensor:
    sizes = convert_to_indices(value)
    if not sizes.dtype.is_integer:
        raise TypeError(f"{what} must be of integers, not {sizes.dtype.name}")
    shapes.with_rank(sizes.dims, rank, what)
    if (known := static.value(sizes)) is not None and (known < 0).any():
        raise ValueError(f"{what} must not be negative, but is {known}")
    return casts.cast(sizes, dtypes.int32)


class _Uniform(_Diagonal):
    """All the entries of a matrix's diagonal are equal."""

    _num_rows: Tensor

    def add_to_tensor(self, mat: Any, name: str = "add_to_tensor") -> Tensor:
        """As for other operators, under the parameter's name that TensorFlow has here."""
        return super().add_to_tensor(mat)

    def _square(self, batch: Any) -> TensorShape:
        return TensorShape(batch) + [shaping.static_axis(self._num_rows)] * 2

    def _shape_tensor(self) -> Tensor:
        return joining.concat([shaping.shape(self._entries())[:-1], [self._num_rows] * 2], 0)


class LinearOperatorScaledIdentity(_Uniform):
    """An identity matrix times each `multiplier`. Shapes are always checked."""

    def __init__(
        self,
        num_rows: Any,
        multiplier: Any,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self._num_rows, self.multiplier = (
            checked_sizes(num_rows, 0, "num_rows"),
            held(multiplier, 0),
        )
        self._describe(self.multiplier.dtype, locals(), **_diagonal_hints(self.multiplier.dtype))

    def _shape(self) -> TensorShape:
        return self._square(self.multiplier.shape)

    def _entries(self) -> Tensor:
        return shaping.expand_dims(self.multiplier, -1)

    def _with(self, entries: Tensor, hints: dict[str, Any]) -> LinearOperator:
        return LinearOperatorScaledIdentity(self._num_rows, entries[..., 0], **hints)


class LinearOperatorIdentity(_Uniform):
    """Identity matrices. Shapes are always checked, so `assert_proper_shapes` changes nothing."""

    def __init__(
        self,
        num_rows: Any,
        batch_shape: Any = None,
        dtype: Any = None,
        is_non_singular: bool | None = True,
        is_self_adjoint: bool | None = True,
        is_positive_definite: bool | None = True,
        is_square: bool | None = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        self._num_rows = checked_sizes(num_rows, 0, "num_rows")
        self._batch = checked_sizes([] if batch_shape is None else batch_shape, 1, "batch_shape")
        self._describe(dtype or dtypes.float32, locals(), **dict.fromkeys(HINTS, True))

    def _shape(self) -> TensorShape:
        return self._square(static.dims(self._batch))

    def _entries(self) -> Tensor:
        return creation.ones(self._batch, self.dtype)[..., None]

    def _with(self, entries: Tensor, hints: dict[str, Any]) -> LinearOperator:
        return LinearOperatorIdentity(self._num_rows, shaping.shape(entries)[:-1], self.dtype)
