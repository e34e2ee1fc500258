"""Python's operators on tensors and variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.core.tensor import Operators, Tensor
from tensorbrook._src.ops import arithmetic, matmul


def _reflected(function: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    return lambda y, x: function(x, y)


_ARITHMETIC: dict[str, Any] = {
    "add": arithmetic.add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "truediv": arithmetic.truediv,
    "matmul": matmul.matmul_operator,
}
_OTHERS: dict[str, Any] = {
    "neg": arithmetic.negative,
}


def install() -> None:
    for name, function in _ARITHMETIC.items():
        setattr(Operators, f"__{name}__", function)
        setattr(Operators, f"__r{name}__", _reflected(function))
    for name, function in _OTHERS.items():
        setattr(Operators, f"__{name}__", function)
