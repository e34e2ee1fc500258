"""The gamma function and its relatives. All but `lgamma` and its first derivatives need SciPy."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.dtypes import FLOATS
from tensorbrook._src.core.op import Call, Op, Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, reductions, special, transcendental
from tensorbrook._src.ops.elementwise import Unary, binary, unbroadcast
from tensorbrook._src.ops.formulas import (
    by_formula,
    horner,
    in_float64,
    numpy_apply,
    scipy_special,
    select,
)

# The asymptotic series are exact to float64 from here on; smaller arguments are shifted up.
_LARGE = 10
_BERNOULLI = {14: 7 / 6, 12: -691 / 2730, 10: 5 / 66, 8: -1 / 30, 6: 1 / 42, 4: -1 / 30, 2: 1 / 6}
# The orders of `polygamma` that have a formula here, as gradients of `digamma` need them.
_LOW_ORDERS = (1, 2, 3, 4)


def _lgamma(x: Any, apply: Rule, where: Rule) -> Any:
    """Stirling's series, reflected for negative x."""
    z = where(x < 0, 1 - x, x)
    rising = where(z < _LARGE, functools.reduce(operator.mul, (z + n for n in range(_LARGE))), 1)
    w = where(z < _LARGE, z + _LARGE, z)
    series = horner([b / (n * (n - 1)) for n, b in _BERNOULLI.items()], 1 / (w * w)) / w
    y = (w - 0.5) * (apply("log", w) - 1) + (math.log(2 * math.pi) - 1) / 2 + series
    y = where(apply("equal", z, 1) | apply("equal", z, 2), 0, y - apply("log", rising))
    sine = apply("abs", apply("sin", math.pi * (x - apply("round", x))))
    y = where(x < 0, apply("log", math.pi / sine) - y, y)
    return where(apply("abs", x) >= math.inf, math.inf, y)


def _digamma(x: Any, apply: Rule, where: Rule) -> Any:
    z = where(x < 0, 1 - x, x)
    steps = where(
        z < _LARGE, functools.reduce(operator.add, (1 / (z + n) for n in range(_LARGE))), 0
    )
    w = where(z < _LARGE, z + _LARGE, z)
    series = horner([b / n for n, b in _BERNOULLI.items()], 1 / (w * w)) / (w * w)
    y = apply("log", w) - 0.5 / w - series - steps
    fraction = x - apply("round", x)
    reflected = where(
        apply("equal", fraction, 0), math.nan, y - math.pi / apply("tan", math.pi * fraction)
    )
    return where(x <= 0, reflected, y)


lgamma = by_formula("Lgamma", "log |gamma(x)|.", _lgamma, lambda g, x, y: g * digamma(x))
digamma: Unary = by_formula(
    "Digamma", "The derivative of `lgamma`.", _digamma, lambda g, x, y: g * polygamma(1.0, x)
)


def lbeta(x: Any, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate beta function, over the last axis."""
    x = convert_to_tensor(x)
    total = lgamma(reductions.reduce_sum(x, -1))
    return arithmetic.subtract(reductions.reduce_sum(lgamma(x), -1), total, name)


def _low_polygamma(order: int, x: Any, apply: Rule, where: Rule) -> Any:
    """The first terms of Hurwitz's sum and a series for the rest, reflected for negative x."""
    z, terms = where(x <= 0, 1 - x, x), _LARGE + 2 * (order - 1)

    def power(base: Any, exponent: int) -> Any:
        return functools.reduce(operator.mul, [base] * exponent)

    first = functools.reduce(operator.add, (power(1 / (z + n), order + 1) for n in range(terms)))
    step = 1 / (z + terms)
    weights = [b * math.comb(n + order - 1, n) / order for n, b in _BERNOULLI.items()]
    rest = (horner([*weights, 1 / order], step * step) + 0.5 * step) * power(step, order)
    size = math.factorial(order) * (first + rest)
    # Each derivative of pi * cot(pi * x) is a polynomial in that cotangent.
    derivative = np.array([math.pi, 0])
    for _ in range(order):
        derivative = -math.pi * np.convolve(np.polyder(derivative), [1, 0, 1])
    fraction = x - apply("round", x)
    is_half = apply("equal", apply("abs", fraction), 0.5)
    cotangent = where(is_half, 0, 1 / apply("tan", math.pi * fraction))
    reflected = -size - horner(derivative.tolist(), cotangent)
    return where(x <= 0, reflected, size if order % 2 else -size)


def _low_order(a: np.ndarray | None) -> int | None:
    """The order, if all elements have the same low one."""
    if a is None or not a.size or (order := float(a.flat[0])) not in _LOW_ORDERS:
        return None
    return int(order) if (a == order).all() else None


def _polygamma_kernel(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    if order := _low_order(a):
        return _low_polygamma(order, np.broadcast_arrays(a, x)[1], numpy_apply, select)
    return np.where((a >= 0) & (a == np.floor(a)), scipy_special().polygamma(a, x), np.nan)


def _lower_polygamma(a: ir.Value, x: ir.Value) -> ir.Value:
    if not (order := _low_order(a.known)):
        raise ir.Unsupported(f"its order is not a constant from 1 to {_LOW_ORDERS[-1]}")
    y = _low_polygamma(order, ir.cast(x, dtypes.float64), ir.apply, ir.where)
    return ir.broadcast(y, np.broadcast_shapes(a.shape, x.shape))


def _zeta_kernel(x: np.ndarray, q: np.ndarray) -> np.ndarray:
    """At a pole, only an even power has one limit from both sides."""
    pole = (q <= 0) & (q == np.floor(q)) & (x != 1)
    return np.where(pole & (x % 2 != 0), np.nan, scipy_special().zeta(x, q))


def _igamma_grad_a_kernel(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A five-point difference, of whichever tail is the smaller and so the more precise."""
    step = 1e-3 * np.minimum(a, np.sqrt(a))

    def rise(steps: int) -> np.ndarray:
        above, below, functions = a + steps * step, a - steps * step, scipy_special()
        upper = functions.gammaincc(below, x) - functions.gammaincc(above, x)
        return np.where(x > a, upper, functions.gammainc(above, x) - functions.gammainc(below, x))

    return (8 * rise(1) - rise(2)) / (12 * step)


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return transcendental.exp(special.xlogy(a - 1.0, x) - x - lgamma(a))


def _of_two(
    name: str, kernel: Rule, gradient: Any, inputs: str = "a: T, x: T", lower: Rule | None = None
) -> Rule:
    return binary(name, "", in_float64(kernel), FLOATS, gradient, lower, f"({inputs}) -> z: T")


_polygamma = _of_two(
    "Polygamma",
    _polygamma_kernel,
    (None, lambda g, a, x, z: g * polygamma(a + 1.0, x)),
    lower=_lower_polygamma,
)
_zeta = _of_two(
    "Zeta", _zeta_kernel, (None, lambda g, x, q, z: -g * x * zeta(x + 1.0, q)), "x: T, q: T"
)
IGAMMA_GRAD_A = Op(
    "IgammaGradA(a: T, x: T) -> z: T",
    kernel=in_float64(_igamma_grad_a_kernel),
    shape=lambda a, x: shapes.broadcast(a.dims, x.dims),
    types=FLOATS,
)
_igamma = _of_two(
    "Igamma",
    lambda a, x: np.where(x == 0, 0, scipy_special().gammainc(np.where(a > 0, a, np.nan), x)),
    (lambda g, a, x, z: g * IGAMMA_GRAD_A(a, x), lambda g, a, x, z: g * _gamma_density(a, x)),
)
_igammac = _of_two(
    "Igammac",
    lambda a, x: scipy_special().gammaincc(np.where(a > 0, a, np.nan), x),
    (lambda g, a, x, z: -g * IGAMMA_GRAD_A(a, x), lambda g, a, x, z: -g * _gamma_density(a, x)),
)


def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The a-th derivative of `digamma`."""
    return _polygamma(a, x, name)


def zeta(x: Any, q: Any, name: str | None = None) -> Tensor:
    """Hurwitz's zeta function: the sum of (q + n) ** -x over n from 0."""
    return _zeta(x, q, name)


def igamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The regularized lower incomplete gamma function."""
    return _igamma(a, x, name)


def igammac(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The regularized upper incomplete gamma function."""
    return _igammac(a, x, name)


def _betainc_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    a, b, x = call.inputs
    log_beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    density = transcendental.exp(
        special.xlogy(a - 1.0, x) + special.xlog1py(b - 1.0, -x) - log_beta
    )
    return [None, None, unbroadcast(g * density, x, g)]


BETAINC = Op(
    "Betainc(a: T, b: T, x: T) -> z: T",
    kernel=in_float64(
        lambda a, b, x: np.where((a > 0) & (b > 0), scipy_special().betainc(a, b, x), np.nan)
    ),
    shape=lambda *inputs: functools.reduce(shapes.broadcast, [each.dims for each in inputs]),
    gradient=_betainc_gradient,
    types=FLOATS,
)


def betainc(a: Any, b: Any, x: Any, name: str | None = None) -> Tensor:
    """The regularized incomplete beta function. Only x has a gradient."""
    return BETAINC(*convert_alike((a, b, x)), name=name)
