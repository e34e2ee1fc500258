"""Gradient rules that users register by name."""

from __future__ import annotations

from tensorbrook._src.core import op as op_module
from tensorbrook._src.core.op import OPS, Op, Rule

_REGISTERED: dict[str, Rule] = {}


def _find(name: str) -> Rule | None:
    return _REGISTERED.get(name) or (OPS[name].gradient if name in OPS else None)


def rule_for(op: Op) -> Rule:
    """The rule of an op that has none of its own."""
    rule = _find(op.gradient_name)
    if rule is None:
        raise LookupError(f"no gradient is defined for the op {op.gradient_name}")
    return rule


class RegisterGradient:
    """Decorate `function(op, *output_gradients)` to make it the gradient rule named `op_type`.

    The name is that of an op without a rule, or one for `Graph.gradient_override_map` to use.
    """

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError(f"op_type must be a string, not {op_type!r}")
        self._name = op_type

    def __call__(self, f: Rule) -> Rule:
        if _find(self._name) is not None:
            raise KeyError(f"{self._name} already has a gradient")
        _REGISTERED[self._name] = f
        return f


def no_gradient(op_type: str) -> None:
    """Declare that the gradient of an op is None, where it would be a LookupError."""
    RegisterGradient(op_type)(op_module.no_gradient)
