"""tf.debugging's checks of values and dtypes. What is known while tracing is checked then."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, ir, mode, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor, is_tensor
from tensorbrook._src.core.graph import Operation
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import arithmetic, comparisons, reductions, scopes
from tensorbrook._src.ops.composites import elementwise_in, overridable


def _summary(array: Any, count: int) -> str:
    """A scalar, or the first `count` items of an array. A negative count shows them all."""
    if not isinstance(array, np.ndarray):
        return f"<{type(array).__name__}>"
    items = array.ravel()[: None if count < 0 else count]
    texts = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in items]
    text = " ".join(texts + ["..."] * (len(items) < array.size))
    return f"[{text}]" if array.ndim else text


def _failure(data: Iterable[Any], summarize: int) -> str:
    return " ".join(["assertion failed:", *(_summary(each, summarize) for each in data)])


def _assert_kernel(condition: np.ndarray, *data: Any, summarize: int) -> None:
    if not condition:
        raise ValueError(_failure(data, summarize))


def _assert_shape(condition: Tensor, *data: Tensor, summarize: int) -> list[shapes.Dims]:
    if condition.ndim:
        raise ValueError(f"the condition must be a scalar, not of shape {condition.shape}")
    return []


ASSERT = Op(
    "Assert(condition: bool, data: *T, *, summarize: int = 3)",
    kernel=_assert_kernel,
    shape=_assert_shape,
    lower=lambda condition, *data, summarize: ir.check(condition),
    stateful=True,
)


def Assert(
    condition: Any, data: Iterable[Any], summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Unless `condition`, raise InvalidArgumentError with `summarize` items of each of `data`."""
    if mode.executing_eagerly():
        if condition:
            return None
        condition = False
    return scopes.call_for_effect(
        ASSERT,
        convert_to_tensor(condition, dtypes.bool_),
        *map(convert_to_tensor, data),
        summarize=3 if summarize is None else summarize,
        name=name,
    )


def require(
    holds: Any,
    data: Sequence[Any],
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Check all of `holds`: now if its value is known, and otherwise when the graph runs."""
    holds = convert_to_tensor(holds)
    known = static.value(holds)
    if known is not None and known.all():
        return scopes.no_op(name)
    data = data if message is None else [message, *data]
    if known is not None:
        arrays = [static.value(convert_to_tensor(each)) for each in data]
        if all(array is not None for array in arrays):
            index = f", first at {np.argwhere(~known)[0].tolist()}" if known.ndim else ""
            failure = _failure(arrays, 3 if summarize is None else summarize)
            raise errors.InvalidArgumentError.of(f"{failure}{index} (at {errors.user_line()})")
    return Assert(reductions.reduce_all(holds), data, summarize, name)


def _compare(
    symbol: str, holds: Callable[[Tensor, Tensor], Any], x: Any, y: Any, *options: Any
) -> Operation | None:
    x, y = convert_to_tensor(x), convert_to_tensor(y)
    return require(holds(x, y), [f"x {symbol} y does not hold for x =", x, "and y =", y], *options)


def _pair_check(function_name: str, symbol: str, holds: Callable[..., Any]) -> Callable[..., Any]:
    def check(
        x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> Operation | None:
        return _compare(symbol, holds, x, y, message, summarize, name)

    return overridable(_named(check, function_name, f"x {symbol} y"))


def _sign_check(function_name: str, symbol: str, holds: Callable[..., Any]) -> Callable[..., Any]:
    def check(
        x: Any, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> Operation | None:
        x = convert_to_tensor(x)
        data = [f"x {symbol} 0 does not hold for x =", x]
        return require(holds(x, 0), data, message, summarize, name)

    return _named(check, function_name, f"x {symbol} 0")


def _named(check: Callable[..., Any], name: str, claim: str) -> Callable[..., Any]:
    check.__name__ = check.__qualname__ = name
    check.__doc__ = f"Raise InvalidArgumentError unless {claim} for every element."
    return check


assert_equal = _pair_check("assert_equal", "==", lambda x, y: comparisons.equal(x, y))
assert_less = _pair_check("assert_less", "<", lambda x, y: comparisons.less(x, y))
assert_less_equal = _pair_check(
    "assert_less_equal", "<=", lambda x, y: comparisons.less_equal(x, y)
)
assert_greater = _pair_check("assert_greater", ">", lambda x, y: comparisons.greater(x, y))
assert_greater_equal = _pair_check(
    "assert_greater_equal", ">=", lambda x, y: comparisons.greater_equal(x, y)
)
assert_positive = _sign_check("assert_positive", ">", operator.gt)
assert_negative = _sign_check("assert_negative", "<", operator.lt)
assert_non_negative = _sign_check("assert_non_negative", ">=", operator.ge)
assert_non_positive = _sign_check("assert_non_positive", "<=", operator.le)


@overridable
def assert_none_equal(
    x: Any, y: Any, summarize: int | None = None, message: Any = None, name: str | None = None
) -> Operation | None:
    """Raise InvalidArgumentError unless x != y for every element."""
    return _compare("!=", comparisons.not_equal, x, y, message, summarize, name)


@overridable
def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Check that |x - y| < atol + rtol * |y|. Each tolerance defaults to ten times epsilon."""
    x = convert_to_tensor(x)
    y = convert_to_tensor(y, x.dtype)
    if x.dtype not in dtypes.INEXACT:
        raise ValueError(f"assert_near needs floating-point or complex values, not {x.dtype.name}")
    real = x.dtype.real_dtype
    default = 10 * float(real.info.eps)
    rtol, atol = (convert_to_tensor(default if t is None else t, real) for t in (rtol, atol))
    near = arithmetic.abs_(x - y) < atol + rtol * arithmetic.abs_(y)
    data = ["x =", x, "and y =", y, "are not within rtol =", rtol, "and atol =", atol]
    return require(near, data, message, summarize, name)


def with_message(message: Any, problem: str) -> str:
    return f"{message}: {problem}" if isinstance(message, Tensor) or message else problem


def _dtype_of(value: Any) -> dtypes.DType:
    has_dtype = is_tensor(value) or isinstance(getattr(value, "dtype", None), dtypes.DType)
    return dtypes.as_dtype((value if has_dtype else convert_to_tensor(value)).dtype)


def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> None:
    """Raise TypeError unless the dtype is `tf_type`."""
    actual, expected = _dtype_of(tensor), dtypes.as_dtype(tf_type)
    if actual is not expected:
        raise TypeError(with_message(message, f"expected {expected.name}, not {actual.name}"))


def assert_integer(x: Any, message: Any = None, name: str | None = None) -> None:
    """Raise TypeError unless the dtype is an integer one."""
    dtype = _dtype_of(x)
    if not dtype.is_integer:
        raise TypeError(with_message(message, f"expected an integer dtype, not {dtype.name}"))


def assert_same_float_dtype(tensors: Any = None, dtype: Any = None) -> dtypes.DType:
    """The floating-point dtype that `tensors` and `dtype` share, or float32 if there are none."""
    found = {_dtype_of(tensor) for tensor in tensors or () if tensor is not None}
    found |= {dtypes.as_dtype(dtype)} if dtype else set()
    if len(found) > 1 or not found <= dtypes.FLOATS:
        names = " and ".join(sorted(each.name for each in found))
        raise ValueError(f"expected one floating-point dtype, not {names}")
    return found.pop() if found else dtypes.float32


def assert_proper_iterable(values: Any) -> None:
    """Raise TypeError unless `values` is an iterable other than a tensor, an array or a string."""
    single = is_tensor(values) or isinstance(values, (np.ndarray, str, bytes))
    if single or not isinstance(values, Iterable):
        raise TypeError(f"expected a collection of values, not a {type(values).__name__}")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether it is a tensor of numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype.kind not in ("bool", "string", "opaque")


def non_finite_kinds(array: np.ndarray) -> str:
    """Which of NaN, -Inf and +Inf the array holds, in words. It is empty if there are none."""
    if np.isfinite(array).all():
        return ""
    found = {"NaN": np.isnan(array), "-Inf": array == -np.inf, "+Inf": array == np.inf}
    return " and ".join(kind for kind, places in found.items() if places.any())


def _check_numerics_kernel(tensor: np.ndarray, message: str) -> np.ndarray:
    if kinds := non_finite_kinds(tensor):
        raise ValueError(with_message(message, f"found {kinds} values"))
    return tensor


def _lower_check_numerics(tensor: ir.Value, message: str) -> ir.Value:
    ir.check(ir.apply("abs", ir.widen(tensor)) < np.inf)
    return tensor


def _check_numerics_gradient(call: Call, g: Tensor) -> Tensor:
    return call.definition(g, message=f"the gradient of {call.attrs['message']}")


def _check_numerics_op(name: str) -> Op:
    return Op(
        f"{name}(tensor: T, *, message: string) -> output: T",
        kernel=_check_numerics_kernel,
        shape=lambda tensor, message: tensor.dims,
        gradient=_check_numerics_gradient,
        lower=_lower_check_numerics,
        types=dtypes.FLOATS,
        stateful=True,
        self_checking=True,
    )


CHECK_NUMERICS = _check_numerics_op("CheckNumerics")
CHECK_NUMERICS_V2 = _check_numerics_op("CheckNumericsV2")


@elementwise_in(1)
def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """`tensor`, or an InvalidArgumentError if it or its gradient holds a NaN or an infinity."""
    return CHECK_NUMERICS(convert_to_tensor(tensor), message=message, name=name)


def assert_all_finite(x: Any, message: str, name: str | None = None) -> Tensor:
    """`x`, or an InvalidArgumentError if it holds a NaN or an infinity."""
    x = convert_to_tensor(x)
    check_numerics(x, message, name)
    return x
