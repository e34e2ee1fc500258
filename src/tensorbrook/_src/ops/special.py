"""Special functions other than the gamma family. Bessel functions and integrals need SciPy."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, extras, ir, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.dtypes import FLOATS, INEXACT, DType
from tensorbrook._src.core.op import Op, Rule, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    comparisons,
    creation,
    selection,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.elementwise import Binary, Unary, binary, in_float32, unary
from tensorbrook._src.ops.formulas import by_formula, horner, in_float64, one_by_one, scipy_special
from tensorbrook._src.ops.nn import activations

# `erfinv` is a polynomial between each two of these. The last is that of the least normal float64.
_ROOT_DEPTHS, _DEGREE = (0.0, 1.5, 3.0, 6.0, 12.0, 26.6), 24


def _vanishing(
    name: str, doc: str, kernel: Rule, lower: Rule, gradient: tuple[Rule, Rule]
) -> Binary:
    """A function that is zero wherever x is, whatever y is."""
    return binary(
        name,
        doc + ", and 0 where x is 0.",
        in_float32(lambda x, y: np.where(x == 0, x, kernel(x, y))),
        INEXACT,
        (
            lambda g, x, y, z: g * casts.conj(gradient[0](x, y)),
            lambda g, x, y, z: g * casts.conj(gradient[1](x, y)),
        ),
        lambda x, y: ir.where(ir.equal(x, 0), x, lower(x, y)),
    )


def _is_nonzero(x: Tensor) -> Tensor:
    return casts.cast(comparisons.not_equal(x, 0.0), x.dtype)


xdivy: Binary = _vanishing(
    "Xdivy",
    "x / y",
    np.divide,
    lambda x, y: x / y,
    (lambda x, y: xdivy(_is_nonzero(x), y), lambda x, y: xdivy(-x, y * y)),
)
xlogy: Binary = _vanishing(
    "Xlogy",
    "x * log(y)",
    lambda x, y: x * np.log(y),
    lambda x, y: x * ir.log(y),
    (lambda x, y: xlogy(_is_nonzero(x), y), xdivy),
)
xlog1py: Binary = _vanishing(
    "Xlog1py",
    "x * log1p(y)",
    lambda x, y: x * np.log1p(y),
    lambda x, y: x * ir.apply("log1p", y),
    (lambda x, y: xlog1py(_is_nonzero(x), y), lambda x, y: xdivy(x, y + 1.0)),
)
_nextafter = binary(
    "NextAfter",
    "",
    np.nextafter,
    FLOATS,
    gradient=(lambda g, x, y, z: g, lambda g, x, y, z: creation.zeros_like(g)),
    signature="(x1: T, x2: T) -> output: T",
)


def nextafter(x1: Any, x2: Any, name: str | None = None) -> Tensor:
    """The next float after x1 in the direction of x2."""
    return _nextafter(x1, x2, name)


@elementwise_in(1)
def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), accurate for very negative x."""
    return arithmetic.negative(activations.softplus(arithmetic.negative(x)), name)


def polyval(coeffs: Any, x: Any, name: str | None = None) -> Tensor:
    """A polynomial's value at x. The list of coefficients starts with the highest power's."""
    if not isinstance(coeffs, list):
        raise ValueError(f"coeffs must be a list, not a {type(coeffs).__name__}")
    x, *coeffs = convert_alike([x, *coeffs])
    return shaping.identity(horner(coeffs, x) if coeffs else creation.zeros_like(x), name)


def _solve_erf(depth: np.ndarray) -> np.ndarray:
    """erfinv(x) / x, where `depth` is -log(1 - x * x), by Halley's method from a rough guess."""
    x, erf, erfc = np.sqrt(-np.expm1(-depth)), one_by_one(math.erf), one_by_one(math.erfc)
    tail, bend = np.exp(-depth) / (1 + x), 2 / (math.pi * 0.147) - depth / 2
    y = np.sqrt(np.maximum(np.sqrt(bend * bend + depth / 0.147) - bend, 0))  # Winitzki's estimate.
    for _ in range(4):
        miss = np.where(x < 0.5, erf(y) - x, tail - erfc(y))
        step = miss * np.exp(y * y) * (math.sqrt(math.pi) / 2)
        y = y - step / (1 + y * step)
    return y / x


@functools.cache
def _erf_fits() -> list[tuple[float, float, list[float]]]:
    """For each range of the root of the depth: its ends, and a polynomial on [-1, 1] for it."""
    fits = []
    for ends in itertools.pairwise(_ROOT_DEPTHS):
        fit = np.polynomial.Chebyshev.interpolate(lambda root: _solve_erf(root**2), _DEGREE, ends)
        fits.append((*ends, np.polynomial.chebyshev.cheb2poly(fit.coef)[::-1].tolist()))
    return fits


def _inverse_erf(x: Any, tail: Any, apply: Rule, where: Rule) -> Any:
    """`tail` is 1 - |x|, which may be more precise."""
    root = apply("sqrt", apply("abs", apply("log", tail * (2 - tail))))
    ratio = root
    for low, high, coefficients in _erf_fits():
        inside = root >= low
        if not isinstance(inside, ir.Value) and not inside.any():
            break
        ratio = where(inside, horner(coefficients, (2 * root - (low + high)) / (high - low)), ratio)
    return x * where(apply("equal", tail, 0), math.inf, ratio)


erfinv = by_formula(
    "Erfinv",
    "The inverse of `erf`.",
    lambda x, apply, where: _inverse_erf(x, 1 - apply("abs", x), apply, where),
    lambda g, x, y: g * (math.sqrt(math.pi) / 2) * transcendental.exp(y * y),
)
ndtri = by_formula(
    "Ndtri",
    "The quantiles of the standard normal distribution.",
    lambda p, apply, where: (
        math.sqrt(2) * _inverse_erf(2 * p - 1, 2 * apply("minimum", p, 1 - p), apply, where)
    ),
    lambda g, x, y: g * math.sqrt(2 * math.pi) * transcendental.exp(0.5 * y * y),
)


@elementwise_in(1)
def erfcinv(x: Any, name: str | None = None) -> Tensor:
    """The inverse of `erfc`."""
    return arithmetic.multiply(ndtri(0.5 * convert_to_tensor(x)), -math.sqrt(0.5), name)


def _special(name: str, doc: str, kernel: str | Rule, slope: Rule) -> Unary:
    """`kernel` may be a name in `scipy.special`. `slope` gives the derivative from (x, y)."""
    compute = (lambda x: getattr(scipy_special(), kernel)(x)) if isinstance(kernel, str) else kernel
    return unary(name, doc, in_float64(compute), FLOATS, lambda g, x, y: g * slope(x, y))


def _ratio(y: Tensor, x: Tensor, limit: float) -> Tensor:
    """y / x, which tends to `limit` where x is 0."""
    return selection.where(comparisons.equal(x, 0.0), limit, arithmetic.divide_no_nan(y, x))


def _bessel(kind: str, slope: Rule, kernel: Rule | None = None) -> Unary:
    scaling = ", scaled by an exponential" if kind.endswith("e") else ""
    doc = f"The Bessel function {kind[:2]}{scaling}."
    return _special("Bessel" + kind, doc, kernel or kind.lower(), slope)


bessel_i0 = _bessel("I0", lambda x, y: bessel_i1(x), np.i0)
bessel_i0e = _bessel("I0e", lambda x, y: bessel_i1e(x) - arithmetic.sign(x) * y)
bessel_i1: Unary = _bessel("I1", lambda x, y: bessel_i0(x) - _ratio(y, x, 0.5))
bessel_i1e: Unary = _bessel(
    "I1e", lambda x, y: bessel_i0e(x) - _ratio(y, x, 0.5) - arithmetic.sign(x) * y
)
bessel_j0 = _bessel("J0", lambda x, y: -bessel_j1(x))
bessel_j1: Unary = _bessel("J1", lambda x, y: bessel_j0(x) - _ratio(y, x, 0.5))
bessel_k0 = _bessel("K0", lambda x, y: -bessel_k1(x))
bessel_k0e = _bessel("K0e", lambda x, y: y - bessel_k1e(x))
bessel_k1: Unary = _bessel("K1", lambda x, y: -bessel_k0(x) - y / x)
bessel_k1e: Unary = _bessel("K1e", lambda x, y: y - y / x - bessel_k0e(x))
bessel_y0 = _bessel("Y0", lambda x, y: -bessel_y1(x))
bessel_y1: Unary = _bessel("Y1", lambda x, y: bessel_y0(x) - y / x)
dawsn = _special("Dawsn", "Dawson's integral.", "dawsn", lambda x, y: 1.0 - 2.0 * x * y)
expint = _special(
    "Expint",
    "The exponential integral Ei, for x of 0 or more.",
    lambda x: np.where(x < 0, np.nan, scipy_special().expi(x)),
    lambda x, y: transcendental.exp(x) / x,
)
fresnel_sin = _special(
    "FresnelSin",
    "The integral of sin(pi t^2 / 2) from 0 to x.",
    lambda x: scipy_special().fresnel(x)[0],
    lambda x, y: transcendental.sin(math.pi / 2 * x * x),
)
fresnel_cos = _special(
    "FresnelCos",
    "The integral of cos(pi t^2 / 2) from 0 to x.",
    lambda x: scipy_special().fresnel(x)[1],
    lambda x, y: transcendental.cos(math.pi / 2 * x * x),
)
spence = _special(
    "Spence",
    "The integral of log(t) / (1 - t) from 1 to x.",
    "spence",
    lambda x, y: _ratio(transcendental.log(x), 1.0 - x, -1.0),
)


def _sobol_dims(dim: Tensor, count: Tensor, skip: Tensor, dtype: DType) -> Dims:
    for scalar in (dim, count, skip):
        shapes.with_rank(scalar.dims, 0, "each argument")
    (columns,), (rows,), _ = (static.dims(each) or (None,) for each in (dim, count, skip))
    if 0 in (rows, columns):
        raise ValueError(f"cannot give {rows} points in {columns} dimensions")
    return rows, columns


def _sobol_kernel(dim: np.ndarray, count: np.ndarray, skip: np.ndarray, dtype: DType) -> np.ndarray:
    """The sequence's first point, the origin, is never given."""
    sequence = extras.require("scipy.stats.qmc", "scipy").Sobol(int(dim), scramble=False)
    if int(skip) + int(count) >= sequence.maxn:
        raise ValueError(f"skip + num_results must be below {sequence.maxn}, not {skip} + {count}")
    sequence.random(1)
    return sequence.fast_forward(int(skip)).random(int(count)).astype(dtype.numpy)


SOBOL_SAMPLE = Op(
    "SobolSample(dim: int32, num_results: int32, skip: int32, *, dtype: type = float32) "
    "-> samples: dtype",
    kernel=_sobol_kernel,
    shape=_sobol_dims,
    gradient=no_gradient,
    types={"dtype": FLOATS},
)


def sobol_sample(
    dim: Any, num_results: Any, skip: Any = 0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """Points of Sobol's sequence, which fills the unit cube evenly. It needs SciPy."""
    inputs = map(convert_to_tensor, (dim, num_results, skip))
    return SOBOL_SAMPLE(*inputs, dtype=dtypes.as_dtype(dtype), name=name)
