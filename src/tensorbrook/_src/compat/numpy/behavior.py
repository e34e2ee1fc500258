"""Makes every tensor act like a NumPy array, for a program that asks for it."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from tensorbrook._src.compat.numpy import axes, indexing, pointwise, products, promotion, reducing
from tensorbrook._src.compat.numpy.promotion import promoted
from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.tensor import Operators, Tensor
from tensorbrook._src.ops import casts

_OPERANDS = (Operators, np.ndarray, np.generic, int, float, complex, list, tuple)
_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul".split()
_COMPARISONS = "eq ne lt le gt ge".split()
_PRODUCTS = {"__matmul__": products.matmul, "__rmatmul__": lambda y, x: products.matmul(x, y)}
_OWN_MODULES = __name__.partition("._src.")[0] + "._src."


def _promoting(name: str) -> Rule:
    method = getattr(Operators, name)
    of_promoted = _PRODUCTS.get(name, method)

    def operator(x: Any, y: Any) -> Any:
        # Our own functions and gradients are written for TensorFlow's rules, and keep them.
        if (
            sys._getframe(1).f_globals.get("__name__", "").startswith(_OWN_MODULES)
            or x.dtype is dtypes.string
            or not isinstance(y, _OPERANDS)
        ):
            return method(x, y)
        return of_promoted(*promoted(x, y))

    return operator


def _reshape(a: Tensor, *newshape: Any, order: str = "C") -> Tensor:
    return axes.reshape(a, newshape[0] if len(newshape) == 1 else newshape, order)


@functools.cache
def _install() -> None:
    for name in (*_ARITHMETIC, *["r" + name for name in _ARITHMETIC], *_COMPARISONS):
        setattr(Operators, f"__{name}__", _promoting(f"__{name}__"))
    members = {
        "__getitem__": indexing.getitem,
        "__round__": pointwise.around,
        "T": property(axes.transpose),
        "size": property(axes.size),
        "data": property(lambda x: x),
        "astype": casts.cast,
        "clip": pointwise.clip,
        "flatten": axes.flatten,
        "max": reducing.amax,
        "mean": reducing.mean,
        "min": reducing.amin,
        "ravel": axes.ravel,
        "reshape": _reshape,
        "tolist": lambda x: x.numpy().tolist(),
        "transpose": axes.transpose,
    }
    for name, member in members.items():
        setattr(Tensor, name, member)


def experimental_enable_numpy_behavior(
    prefer_float32: bool = False, dtype_conversion_mode: str = "legacy"
) -> None:
    """From now on operators promote dtypes, and tensors take arrays as indices and have `T`,
    `astype`, `reshape` and the like. With `prefer_float32`, Python's floats count as float32.
    """
    if dtype_conversion_mode != "legacy":
        errors.reject(
            "experimental_enable_numpy_behavior", dtype_conversion_mode=dtype_conversion_mode
        )
    promotion.prefer_float32 = prefer_float32
    _install()
