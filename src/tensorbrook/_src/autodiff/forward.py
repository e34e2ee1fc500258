"""Forward-mode differentiation."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from tensorbrook._src.autodiff.backward import backward, run_rule, zeros_for
from tensorbrook._src.autodiff.sources import (
    UnconnectedGradients,
    pack_gradients,
    parts,
    source_tensors,
    tracked_tensor,
)
from tensorbrook._src.autodiff.trace import Trace, TraceId, add_recorder, remove_recorder, trace_id
from tensorbrook._src.core import mode, nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DIFFERENTIABLE, INEXACT
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, layout, shaping


def _output_tangents(call: Call, tangents: Sequence[Tensor | None]) -> list[Any]:
    """A gradient rule is linear in its gradients, so differentiating it for them transposes it."""
    call.needed = [tangent is not None for tangent in tangents]
    probes = [
        creation.ones_like(y) if y.dtype in INEXACT else zeros_for(y)
        for y in call.outputs
        if y.dtype in DIFFERENTIABLE
    ]
    trace, remaining = Trace(watch_variables=False), iter(probes)
    for probe in probes:
        trace.watch(probe)
    add_recorder(trace, first=True)
    try:
        given = [next(remaining) if y.dtype in DIFFERENTIABLE else None for y in call.outputs]
        pairs = [
            (convert_to_tensor(gradient), tangent)
            for gradient, tangent in zip(run_rule(call, given), tangents)
            if gradient is not None and tangent is not None
        ]
    finally:
        remove_recorder(trace)
    targets, seeds = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return backward(targets, seeds, probes, trace.producer, trace_id)


class ForwardAccumulator:
    """Computes, as each op runs, how its results move when `primals` move along `tangents`."""

    def __init__(self, primals: Any, tangents: Any) -> None:
        nest.assert_same_structure(primals, tangents)
        self._tangents: weakref.WeakKeyDictionary[TraceId, Tensor] = weakref.WeakKeyDictionary()
        self._recording = False
        for leaf, given in zip(nest.flatten(primals), nest.flatten(tangents)):
            for primal, tangent in zip(parts(leaf), parts(given), strict=True):
                self._watch(
                    tracked_tensor(primal), convert_to_tensor(tangent, primal.dtype), primal
                )

    def _watch(self, tensor: Tensor, tangent: Tensor, primal: Any) -> None:
        if trace_id(tensor) in self._tangents:
            raise ValueError(f"{primal!r:.80} is given twice as a primal")
        if not tangent.shape.is_compatible_with(primal.shape):
            tangent = layout.broadcast_to(tangent, shaping.shape(primal))
        if tensor.dtype in DIFFERENTIABLE:
            self._tangents[tensor.trace_id] = tangent

    def __enter__(self) -> ForwardAccumulator:
        if self._recording:
            raise ValueError("this accumulator is already recording")
        add_recorder(self, first=False)
        self._recording = True
        return self

    def __exit__(self, *exception: object) -> None:
        remove_recorder(self)
        self._recording = False

    def _tangent_of(self, tensor: Tensor) -> Tensor | None:
        return self._tangents.get(tensor.trace_id) if tensor.trace_id else None

    def record(
        self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any], outputs: Sequence[Tensor]
    ) -> None:
        tangents = [self._tangent_of(each) for each in inputs]
        moving = [each for each in outputs if each.dtype in DIFFERENTIABLE]
        if not moving or op.gradient is no_gradient or all(each is None for each in tangents):
            return
        current = mode.current()
        # Tapes and outer accumulators see this work; this one and the inner ones do not.
        outer = current.recorders[: current.recorders.index(self)]
        with mode.using(current._replace(recorders=outer)):
            found = _output_tangents(Call(op, inputs, attrs, list(outputs)), tangents)
            for output, tangent in zip(moving, found):
                if tangent is not None:
                    self._tangents[trace_id(output)] = convert_to_tensor(tangent)

    def jvp(self, primals: Any, unconnected_gradients: Any = UnconnectedGradients.NONE) -> Any:
        """The tangent of each tensor in `primals`: a product of its Jacobian with the tangents."""
        found = [self._tangent_of(each) for each in source_tensors(primals)]
        return pack_gradients(primals, found, unconnected_gradients)
