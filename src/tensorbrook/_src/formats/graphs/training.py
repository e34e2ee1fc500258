"""The ops with which TensorFlow's optimizers update a variable and its slots."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.catalog import translates
from tensorbrook._src.formats.graphs.state import Reference
from tensorbrook._src.formats.graphs.translations import handle_of
from tensorbrook._src.ops import arithmetic, resource_variables as variables

# From the values of a variable and its slots, and the op's other inputs, to their new values.
Rule = Callable[..., list[Tensor]]


def gradient_descent(x: Tensor, rate: Tensor, g: Tensor) -> list[Tensor]:
    return [x - rate * g]


def momentum(
    x: Tensor, total: Tensor, rate: Tensor, g: Tensor, decay: Tensor, use_nesterov: bool = False
) -> list[Tensor]:
    total = total * decay + g
    return [x - (g * rate + total * decay * rate if use_nesterov else total * rate), total]


def keras_momentum(
    x: Tensor, total: Tensor, rate: Tensor, g: Tensor, decay: Tensor, use_nesterov: bool = False
) -> list[Tensor]:
    total = total * decay - g * rate
    return [x + (total * decay - g * rate if use_nesterov else total), total]


def adagrad(
    x: Tensor, total: Tensor, rate: Tensor, g: Tensor, update_slots: bool = True
) -> list[Tensor]:
    total = total + g * g if update_slots else total
    return [x - g * rate * arithmetic.rsqrt(total), total]


def rms_prop(x: Tensor, square: Tensor, step: Tensor, *inputs: Tensor) -> list[Tensor]:
    rate, decay, carried, epsilon, g = inputs
    square = square + (g * g - square) * (1 - decay)
    step = step * carried + g * rate / arithmetic.sqrt(square + epsilon)
    return [x - step, square, step]


def adam(
    x: Tensor, m: Tensor, v: Tensor, *inputs: Tensor, use_nesterov: bool = False
) -> list[Tensor]:
    power1, power2, rate, beta1, beta2, epsilon, g = inputs
    rate = rate * arithmetic.sqrt(1 - power2) / (1 - power1)
    m, v = m + (g - m) * (1 - beta1), v + (g * g - v) * (1 - beta2)
    direction = g * (1 - beta1) + beta1 * m if use_nesterov else m
    return [x - direction * rate / (arithmetic.sqrt(v) + epsilon), m, v]


def _add(name: str, rule: Rule, count: int) -> None:
    def apply(*inputs: Any, T: Any, use_locking: bool = False, **attrs: Any) -> Any:
        handles = list(map(handle_of, inputs[:count]))
        old = [variables.READ_VARIABLE(handle, dtype=T) for handle in handles]
        for handle, value in zip(handles, rule(*old, *inputs[count:], **attrs)):
            variables.ASSIGN_VARIABLE(handle, value)
        return inputs[0] if isinstance(inputs[0], Reference) else None

    translates(f"Apply{name} ResourceApply{name}", references=count)(apply)


_add("GradientDescent", gradient_descent, 1)
_add("Momentum", momentum, 2)
_add("KerasMomentum", keras_momentum, 2)
_add("Adagrad", adagrad, 2)
_add("RMSProp", rms_prop, 3)
_add("Adam", adam, 3)
