"""Running a composed op on its inputs' values, where a trace knows too little to compose it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.autodiff.tape import GradientTape
from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.ops import shaping

Run = Callable[[list[Tensor]], Sequence[Any]]


class NotConstant(Unsupported):
    """A composition depends on the value of an input."""


def may_help(error: Exception, inputs: Sequence[Any]) -> bool:
    """Whether what stopped a composition may be gone once the inputs are there."""
    if not all(isinstance(each, Tensor) and each.dtype.kind != "opaque" for each in inputs):
        return False
    return isinstance(error, NotConstant) or not all(shapes.is_known(x.dims) for x in inputs)


def dense_gradients(function: Callable[..., Any], inputs: list[Tensor], g: Any) -> list[Tensor]:
    """The gradients for `inputs`, if the outputs of `function` have the gradients `g`."""
    inputs = [shaping.identity(each) for each in inputs]  # One tensor may be several of them.
    with GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(inputs)
        outputs = function(*inputs)
    found = tape.gradient(outputs, inputs, g, unconnected_gradients="zero")
    return list(map(convert_to_tensor, found))


def _gradient(call: Call, *gradients: Tensor | None) -> list[Tensor | None]:
    run, count = call.attrs["run"], len(call.inputs)
    wanted = [i for i, x in enumerate(call.inputs) if x.dtype in dtypes.INEXACT]
    seeds = {i: g for i, g in enumerate(gradients) if g is not None and g.dtype in dtypes.INEXACT}

    def backward(inputs: list[Tensor]) -> list[Tensor]:
        def forward(*sources: Tensor) -> list[Tensor]:
            watched = dict(zip(wanted, sources))
            outputs = run([watched.get(i, x) for i, x in enumerate(inputs[:count])])
            return [outputs[i] for i in seeds]

        return dense_gradients(forward, [inputs[i] for i in wanted], inputs[count:])

    like = [call.inputs[i] for i in wanted]
    attrs: Any = {"Tout": [x.dtype for x in like], "dims": [x.dims for x in like], "run": backward}
    found = dict(zip(wanted, DEFERRED(*call.inputs, *seeds.values(), **attrs)))
    return [found.get(i) for i in range(count)]


def _kernel(*args: Any, Tout: Any, dims: Any, run: Run) -> list[Any]:
    return [convert_to_tensor(each).on_host() for each in run(list(map(wrap, args)))]  # type: ignore[attr-defined]


DEFERRED = Op(
    "Deferred(args: *Tin, *, Tout: list(type), dims: python, run: python) -> output: *Tout",
    kernel=_kernel,
    shape=lambda *args, Tout, dims, run: dims,
    gradient=_gradient,
    self_checking=True,
)
