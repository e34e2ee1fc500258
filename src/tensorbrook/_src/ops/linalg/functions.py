"""The exponential, square root and logarithm of a matrix. The last two need SciPy."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, extras
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, joining, shaping
from tensorbrook._src.ops.linalg import matrices, rules

# For a norm of at most 1, the next term is below float64's precision.
_TAYLOR_TERMS = 18


def _exponential(a: np.ndarray) -> np.ndarray:
    """Scale each matrix down by a power of two, sum the series, and square the result back up."""
    squarings = np.frexp(np.abs(a).sum(-2, keepdims=True).max(-1, keepdims=True))[1].clip(0)
    small, identity = a * 0.5**squarings, np.eye(a.shape[-1])
    result: Any = identity
    for order in range(_TAYLOR_TERMS, 0, -1):
        result = identity + small @ result / order
    for done in range(squarings.max()):
        result = np.where(done < squarings, result @ result, result)
    return result


def _by_scipy(function: str) -> Rule:
    def kernel(a: np.ndarray) -> np.ndarray:
        compute, result = getattr(extras.require("scipy.linalg", "scipy"), function), a.copy()
        with warnings.catch_warnings(action="ignore"):
            for index in np.ndindex(a.shape[:-2]):
                found = compute(a[index])
                result[index] = found if np.can_cast(found.dtype, a.dtype) else np.nan
        return result

    return kernel


def _matrix_function(name: str, compute: Rule, types: frozenset[DType]) -> Op:
    def kernel(a: np.ndarray) -> np.ndarray:
        a, bad = rules.without_nonfinite(a.astype(np.result_type(a, np.float64)))
        return np.where(bad, np.nan, compute(a)) if a.size else a

    def gradient(call: Call, g: Tensor) -> list[Tensor]:
        """The function of the block matrix [[A, E], [0, A]] holds its derivative along E."""
        a, size = matrices.adjoint(call.inputs[0]), shaping.size_along(g, -1)
        rows = [joining.concat(pair, -1) for pair in ([a, g], [creation.zeros_like(a), a])]
        return [op(joining.concat(rows, -2))[..., :size, size:]]

    op = Op(
        name + "(input: T) -> output: T",
        kernel=rules.lapack(kernel),
        shape=rules.square_dims,
        gradient=gradient,
        types=types,
    )
    return op


EXPONENTIAL = _matrix_function("MatrixExponential", _exponential, dtypes.INEXACT)
SQUARE_ROOT = _matrix_function("MatrixSquareRoot", _by_scipy("sqrtm"), dtypes.INEXACT)
LOGARITHM = _matrix_function("MatrixLogarithm", _by_scipy("logm"), dtypes.COMPLEX)


def expm(input: Any, name: str | None = None) -> Tensor:
    """The matrix exponential."""
    return EXPONENTIAL(convert_to_tensor(input), name=name)


def sqrtm(input: Any, name: str | None = None) -> Tensor:
    """The principal square root. A real matrix whose root is not real gives NaNs."""
    return SQUARE_ROOT(convert_to_tensor(input), name=name)


def logm(input: Any, name: str | None = None) -> Tensor:
    """The principal logarithm of a complex matrix."""
    return LOGARITHM(convert_to_tensor(input), name=name)
