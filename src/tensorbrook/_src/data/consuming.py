"""The ops that read a whole dataset, or ask about it."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.data.plans.functions import ElementFunction
from tensorbrook._src.data.plans.plan import ELEMENT_ATTRS, Plan
from tensorbrook._src.data.plans.streams import Element, checked


def _single_element(plan: Plan, **attrs: Any) -> Element:
    found = list(map(checked, itertools.islice(plan.start(), 2)))
    if len(found) != 1:
        raise ValueError(f"the dataset {'has more than one element' if found else 'is empty'}")
    return found[0]


def _reduce(plan: Plan, *rest: Any, f: Graph, Tstate: list[Any], **attrs: Any) -> Element:
    state, call = rest[: len(Tstate)], ElementFunction(f, rest[len(Tstate) :]).call
    for item in plan.start():
        state = checked(call(state + checked(item)))
    return state


def _reading_op(name: str, parameters: str, kernel: Any) -> Op:
    return Op(
        f"{name}({parameters}, {ELEMENT_ATTRS}) -> components: *output_types",
        kernel=kernel,
        shape=lambda *inputs, output_shapes, **attrs: output_shapes,
        gradient=no_gradient,
        stateful=True,
    )


SINGLE_ELEMENT = _reading_op("DatasetToSingleElement", "dataset: variant, *", _single_element)
REDUCE = _reading_op(
    "ReduceDataset",
    "input_dataset: variant, initial_state: *Tstate, other_arguments: *Targuments, *, f: func, "
    "Tstate: list(type)",
    _reduce,
)
CARDINALITY = Op(
    "DatasetCardinality(input_dataset: variant) -> cardinality: int64",
    kernel=lambda plan: np.array(plan.cardinality(), np.int64),
    shape=lambda dataset: (),
    gradient=no_gradient,
)
