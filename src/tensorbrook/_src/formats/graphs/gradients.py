"""The custom gradients that a saved graph carries as functions."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core.op import OPS, Op
from tensorbrook._src.formats.graphs.nodes import Function, Node


def with_saved_rule(op: Op, node: Node, call: Callable[[Function, Sequence[Any]], list[Any]]) -> Op:
    """`op`, with the gradient that the node names in place of its own."""
    name = node.annotation("_gradient_op_type")
    if name is None:
        return op
    op = copy.copy(op)
    op.gradient, op.gradient_name = None, name
    return op
