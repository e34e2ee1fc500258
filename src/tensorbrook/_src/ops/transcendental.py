"""Exponentials, logarithms, trigonometric and hyperbolic functions, and the error function."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorbrook._src.core.dtypes import FLOATS, INEXACT
from tensorbrook._src.core.op import Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, casts
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.elementwise import Unary, binary, in_float32, unary
from tensorbrook._src.ops.formulas import horner, one_by_one

# NumPy has vector code for these on every common processor.
_VECTORIZED = "Exp", "Log", "Sin", "Cos"


def _analytic(name: str, doc: str, kernel: Rule, gradient: Rule) -> Unary:
    """`gradient` takes (g, x, y) as if they were real: x and y come conjugated."""
    return unary(
        name,
        doc,
        kernel,
        INEXACT,
        lambda g, x, y: gradient(g, casts.conj(x), casts.conj(y)),
        name.lower(),
        slow=name not in _VECTORIZED,
    )


exp = _analytic("Exp", "e to the power x.", np.exp, lambda g, x, y: g * y)
expm1 = _analytic("Expm1", "exp(x) - 1, accurate near 0.", np.expm1, lambda g, x, y: g * exp(x))
log = _analytic("Log", "The natural logarithm.", np.log, lambda g, x, y: g / x)
log1p = _analytic("Log1p", "log(1 + x), accurate near 0.", np.log1p, lambda g, x, y: g / (1.0 + x))
sin = _analytic("Sin", "The sine.", np.sin, lambda g, x, y: g * cos(x))
cos: Unary = _analytic("Cos", "The cosine.", np.cos, lambda g, x, y: -g * sin(x))
tan = _analytic("Tan", "The tangent.", np.tan, lambda g, x, y: g * (1.0 + y * y))
asin = _analytic(
    "Asin", "The inverse sine.", np.arcsin, lambda g, x, y: g / arithmetic.sqrt(1.0 - x * x)
)
acos = _analytic(
    "Acos", "The inverse cosine.", np.arccos, lambda g, x, y: -g / arithmetic.sqrt(1.0 - x * x)
)
atan = _analytic("Atan", "The inverse tangent.", np.arctan, lambda g, x, y: g / (1.0 + x * x))
sinh = _analytic("Sinh", "The hyperbolic sine.", np.sinh, lambda g, x, y: g * cosh(x))
cosh: Unary = _analytic("Cosh", "The hyperbolic cosine.", np.cosh, lambda g, x, y: g * sinh(x))
asinh = _analytic("Asinh", "The inverse of `sinh`.", np.arcsinh, lambda g, x, y: g / cosh(y))
acosh = _analytic("Acosh", "The inverse of `cosh`.", np.arccosh, lambda g, x, y: g / sinh(y))
atanh = _analytic("Atanh", "The inverse of `tanh`.", np.arctanh, lambda g, x, y: g / (1.0 - x * x))
_atan2 = binary(
    "Atan2",
    "",
    np.arctan2,
    FLOATS,
    gradient=(
        lambda g, y, x, z: x * (g / (x * x + y * y)),
        lambda g, y, x, z: -y * (g / (x * x + y * y)),
    ),
    lower="atan2",
    signature="(y: T, x: T) -> z: T",
)


@elementwise_in(2)
def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), from -pi to pi."""
    return _atan2(y, x, name)


def _saturating(name: str, doc: str, kernel: Rule, slope: Rule, slope_change: Rule) -> Unary:
    """A function whose derivative is `slope` of its output, with the op that applies it."""
    fused = binary(
        name + "Grad",
        "",
        in_float32(lambda y, dy: dy * slope(y.conj())),
        INEXACT,
        gradient=(
            lambda g, y, dy, z: casts.conj(g * slope_change(y)) * dy,
            lambda g, y, dy, z: fused(casts.conj(y), g),
        ),
        lower=lambda y, dy: dy * slope(y),
        signature="(y: T, dy: T) -> z: T",
    )
    return unary(name, doc, kernel, INEXACT, lambda g, x, y: fused(y, g), name.lower(), slow=True)


tanh = _saturating(
    "Tanh", "The hyperbolic tangent.", np.tanh, lambda y: 1.0 - y * y, lambda y: -2.0 * y
)
sigmoid = _saturating(
    "Sigmoid",
    "1 / (1 + exp(-x)).",
    in_float32(lambda x: np.reciprocal(np.exp(-x) + 1.0)),
    lambda y: y * (1.0 - y),
    lambda y: 1.0 - 2.0 * y,
)


# A fit of atanh(erf(x)) / x in powers of x squared, for |x| up to 4.
_ERF_FIT = (
    1.41924929e-07,
    -5.66954054e-06,
    8.76426893e-05,
    -0.000619795958,
    -0.000191821097,
    0.102769053,
    1.12837927,
)


@in_float32
def _erf_kernel(x: np.ndarray) -> Any:
    """Within 3e-7 of the true value in float32, relatively."""
    if x.itemsize == 8 or x.size < 256:
        return one_by_one(math.erf)(x)
    x = np.minimum(np.maximum(x, -4.0), 4.0)
    return np.tanh(x * horner(_ERF_FIT, x * x))


# A fit of erfc(x) * exp(x * x) / t, in t = 2 / (x + 2).
_ERFC_FIT = (
    0.018499546,
    -0.15536754,
    0.5002275,
    -0.75901085,
    0.48983,
    -0.13199706,
    0.23605356,
    0.2366417,
    0.28306797,
    0.28205517,
)


@in_float32
def _erfc_kernel(x: np.ndarray) -> Any:
    """Within 1e-6 of the true value in float32, relatively."""
    if x.itemsize == 8 or x.size < 256:
        return one_by_one(math.erfc)(x)
    size = np.minimum(np.abs(x), 11.0)
    t = 2 / (size + 2)
    tail = horner(_ERFC_FIT, t)
    tail *= t
    # The square of the first twelve bits is exact, which exp(-x * x) needs.
    head = (size.view(np.int32) & -4096).view(np.float32)
    tail *= np.exp((head - size) * (head + size))
    tail *= np.exp(head * -head)
    sign = np.copysign(np.float32(1), x)  # Far quicker than `where` on mixed signs.
    tail *= sign
    return tail + (1 - sign)


def _erf_gradient(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return g * (2 / math.sqrt(math.pi)) * exp(-(x * x))


erf = unary("Erf", "The error function.", _erf_kernel, FLOATS, _erf_gradient, "erf", slow=True)
erfc = unary(
    "Erfc",
    "1 - erf(x), accurate for large x.",
    _erfc_kernel,
    FLOATS,
    lambda g, x, y: _erf_gradient(-g, x, y),
    "erfc",
    slow=True,
)
