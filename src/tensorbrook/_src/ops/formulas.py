"""What the kernels of elementwise functions share. Like `elementwise`, it imports no family."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, extras, ir
from tensorbrook._src.core.op import Rule
from tensorbrook._src.ops.elementwise import Unary, unary

_FEWEST_BLENDED = 1 << 12


def select(mask: np.ndarray, x: Any, y: Any) -> np.ndarray:
    """`np.where`, which branches on each element and so is slow if a large mask has no pattern."""
    if mask.size < _FEWEST_BLENDED:
        return np.where(mask, x, y)
    dtype = np.result_type(x, y)
    if dtype.kind not in "fiu":
        return np.where(mask, x, y)
    first, second = (np.asarray(each, dtype).view(f"u{dtype.itemsize}") for each in (x, y))
    result = np.empty(np.broadcast(mask, first, second).shape, dtype)
    bits = np.multiply(first ^ second, mask, out=result.view(first.dtype))
    bits ^= second
    return result


def horner(coefficients: Sequence[Any], x: Any) -> Any:
    """A polynomial's value. The highest power's coefficient comes first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x
        total += coefficient
    return total


def in_float64(kernel: Rule) -> Rule:
    """Make a kernel compute in float64, and round once."""

    def widened(*arrays: np.ndarray) -> np.ndarray:
        result = kernel(*(each.astype(np.float64) for each in arrays))
        return np.asarray(result).astype(arrays[0].dtype)

    return widened


def numpy_apply(function: str, *operands: Any) -> Any:
    return getattr(np, function)(*operands)


def by_formula(name: str, doc: str, formula: Rule, gradient: Rule) -> Unary:
    """One formula, in float64, serves as both the kernel and the lowering.

    It takes x, a function that applies a scalar function by its name, and `where`.
    """
    kernel = in_float64(lambda x: formula(x, numpy_apply, select))
    return unary(
        name,
        doc,
        kernel,
        dtypes.FLOATS,
        gradient,
        lambda x: formula(ir.cast(x, dtypes.float64), ir.apply, ir.where),
        slow=True,
    )


def one_by_one(function: Rule) -> Rule:
    """The kernel that applies a function of Python floats to each element."""

    def kernel(x: np.ndarray) -> np.ndarray:
        results = np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size)
        return results.astype(x.dtype).reshape(x.shape)

    return kernel


def scipy_special() -> Any:
    return extras.require("scipy.special", "scipy")
