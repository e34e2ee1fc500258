"""Rarer and retired ops on dense arrays and matrices."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, static
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import call, renamed, translate_all, translates
from tensorbrook._src.ops import (
    arithmetic,
    bitwise,
    casts,
    creation,
    gathering,
    joining,
    layout,
    partitioning,
    reductions,
    scattering,
    selection,
    shaping,
    slicing,
    sorting,
)
from tensorbrook._src.ops.linalg import banded, diagonals, solvers
from tensorbrook._src.ops.matmul import matmul

_ONCE_BATCHED = """
    Cholesky FFT FFT2D FFT3D IFFT IFFT2D IFFT3D MatrixBandPart MatrixDeterminant MatrixInverse
    MatrixSolve MatrixTriangularSolve SelfAdjointEigV2 Svd
"""
_OLD_ALIGNMENT = "LEFT_LEFT"


@translates("ListDiff")
def difference(x: Tensor, y: Tensor, *, out_idx: DType) -> list[Tensor]:
    """The values of `y` come first, so they take the lowest numbers."""
    numbers = partitioning.unique(joining.concat([y, x], 0))[1][shaping.size(y) :]
    places = selection.where(numbers >= shaping.size(partitioning.unique(y)[0]))[:, 0]
    return [gathering.gather(x, places), casts.cast(places, out_idx)]


@translates("NthElement")
def _nth_element(x: Tensor, n: Tensor, *, reverse: bool) -> Tensor:
    count = n + 1 if reverse else shaping.shape(x)[-1] - n
    return sorting.top_k(x, count)[0][..., -1]


@translates("Reverse")
def _reverse(x: Tensor, flags: Tensor) -> Tensor:
    known = static.value(flags)
    return layout.reverse(x, selection.where(flags)[:, 0] if known is None else known.nonzero()[0])


@translates("PopulationCount")
def _population_count(x: Tensor) -> Tensor:
    bits = bitwise.right_shift(x[..., None], constant(range(8 * x.dtype.size), x.dtype)) & 1
    return reductions.reduce_sum(casts.cast(bits, dtypes.uint8), -1)


@translates("TensorStridedSliceUpdate")
def _update_slice(x: Tensor, *inputs: Tensor, **masks: Any) -> Tensor:
    *key, value = inputs
    value = layout.broadcast_to(value, shaping.shape(slicing.STRIDED_SLICE(x, *key, **masks)))

    def placed(part: Tensor) -> Tensor:
        return slicing.STRIDED_SLICE_GRAD(shaping.shape(x, key[0].dtype), *key, part, **masks)

    return selection.where(placed(creation.ones_like(value, dtypes.bool_)), placed(value), x)


@translates("DataFormatVecPermute")
def _permute_format(x: Tensor, *, src_format: str, dst_format: str) -> Tensor:
    if (count := (x.dims or [None])[0]) is None:
        raise ValueError("the number of values must be known")
    if count == len(src_format) - 2:  # Only the spatial axes are given.
        src_format, dst_format = (
            each.replace("N", "").replace("C", "") for each in (src_format, dst_format)
        )
    return gathering.gather(x, list(map(src_format.index, dst_format)))


@translates("ToBool")
def _to_bool(x: Tensor) -> Tensor:
    truthy = reductions.reduce_all(x != creation.zeros_like(x))
    return selection.where(shaping.rank(x) == 0, truthy, shaping.size(x) > 0)


def _rows(scatter: Any) -> Any:
    return lambda x, rows, values: scatter(x, rows[:, None] % shaping.shape(x)[0], values)


@translates("NearestNeighbors")
def _nearest(points: Tensor, centers: Tensor, k: Tensor) -> list[Tensor]:
    """The places of the nearest centers, and the squares of their distances."""
    own, theirs = (reductions.reduce_sum(each * each, 1) for each in (points, centers))
    count = arithmetic.minimum(casts.cast(k, dtypes.int32), shaping.shape(centers)[0])
    scores, places = sorting.top_k(2 * matmul(points, centers, transpose_b=True) - theirs, count)
    return [casts.cast(places, dtypes.int64), own[:, None] - scores]


translate_all(
    {
        "ApproxTopK": lambda x, **attrs: list(sorting.approx_top_k(x, **attrs)),
        **{f"Batch{name}": renamed(name) for name in _ONCE_BATCHED.split()},
        "ApproximateEqual": lambda x, y, *, tolerance: abs(x - y) < tolerance,
        "BandedTriangularSolve": banded.banded_triangular_solve,
        "Bincount": lambda values, size, weights: call(
            "DenseBincount", shaping.reshape(values, [-1]), size, shaping.reshape(weights, [-1])
        ),
        "ConjugateTranspose": lambda x, order: layout.transpose(x, order, conjugate=True),
        "DataFormatDimMap": lambda x, *, src_format, dst_format: gathering.gather(
            constant(list(map(dst_format.index, src_format)), x.dtype), x % len(src_format)
        ),
        "Empty": lambda shape, *, dtype, init: creation.zeros(shape, dtype),
        "InplaceAdd": _rows(scattering.tensor_scatter_nd_add),
        "InplaceSub": _rows(scattering.tensor_scatter_nd_sub),
        "InplaceUpdate": _rows(scattering.tensor_scatter_nd_update),
        "MatrixDiag BatchMatrixDiag": lambda x: diagonals.diag(x),
        "MatrixDiagPart BatchMatrixDiagPart": lambda x: diagonals.diag_part(x),
        "MatrixSetDiag BatchMatrixSetDiag": lambda x, diagonal: diagonals.set_diag(x, diagonal),
        "MatrixDiagV2": lambda *inputs: diagonals.DIAG(*inputs, align=_OLD_ALIGNMENT),
        "MatrixDiagPartV2": lambda *inputs: diagonals.DIAG_PART(*inputs, align=_OLD_ALIGNMENT),
        "MatrixSetDiagV2": lambda *inputs: diagonals.SET_DIAG(*inputs, align=_OLD_ALIGNMENT),
        "MatrixSolveLs BatchMatrixSolveLs": lambda a, b, l2, *, fast: solvers.lstsq(
            a, b, casts.cast(l2, a.dtype) if fast else 0.0, fast
        ),
        "ParallelConcat": lambda values, *, shape: joining.concat(values, 0),
        "ScatterNdNonAliasingAdd": lambda *inputs: scattering.tensor_scatter_nd_add(*inputs),
        "SparseMatMul": lambda a, b, **attrs: matmul(
            casts.cast(a, dtypes.float32), casts.cast(b, dtypes.float32), **attrs
        ),
        "TridiagonalMatMul": lambda *inputs: banded.tridiagonal_matmul(
            joining.concat(inputs[:3], -2), inputs[3]
        ),
    }
)
