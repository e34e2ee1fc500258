"""Segments that are compiled for an XLA device, and that leave to the host what cannot be."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tensorbrook._src.core import errors, mode
from tensorbrook._src.core.devices.device_names import DeviceSpec
from tensorbrook._src.core.graph import Operation, SymbolicTensor
from tensorbrook._src.core.tensor import wrap
from tensorbrook._src.runtime import runner
from tensorbrook._src.runtime.interpreter import Interpreter, Meter
from tensorbrook._src.runtime.segment import Segment, Variant
from tensorbrook._src.runtime.translation import with_bodies
from tensorbrook._src.runtime.xla.buffers import OPS_ON_BUFFERS, Buffer, on_host
from tensorbrook._src.runtime.xla.executable import Executable

if TYPE_CHECKING:
    from tensorbrook._src.runtime.xla.device import XlaDevice


class DeviceSegment(Segment):
    """It takes and gives Buffers as well as the host's storages. Each shape is compiled at once."""

    most_variants = 1024

    def __init__(
        self,
        device: XlaDevice,
        name: str | None,
        operations: Sequence[Operation],
        inputs: Sequence[SymbolicTensor],
        outputs: Sequence[SymbolicTensor],
        bound: Mapping[int, Any],
        reason: str | None = None,
    ) -> None:
        super().__init__(operations, inputs, outputs, bound, reason)
        self._device, self._name, self.place = device, name, device.name

    def piece(self, *arguments: Any) -> Segment:
        return DeviceSegment(self._device, self._name, *arguments)

    def refusal(self, operation: Operation) -> str | None:
        asked = {each.device for each in with_bodies([operation])} - {""}
        on_cpu = any(DeviceSpec.from_string(name).device_type == "CPU" for name in asked)
        return "it is placed on the CPU" if on_cpu else None

    def _is_hot(self, variant: Variant, at_once: bool) -> bool:
        return variant.work >= 0

    def _executable(self, *arguments: Any) -> Executable:
        program, passed, variables, on_failure, _ = arguments
        return Executable(program, passed, variables, on_failure, self._device, self._name)

    @functools.cached_property
    def _steps(self) -> list[tuple[Operation, Sequence[SymbolicTensor], Interpreter | None]]:
        """Calls, branches, loops and collectives stay on the device, so have no interpreter."""
        steps: list[Any] = []
        for each in self.operations:
            inputs = list({id(x): x for x in each.inputs}.values())
            op = each.definition
            if op in OPS_ON_BUFFERS or (each.has_bodies and op.lower is not None):
                steps.append((each, each.inputs, None))
            else:
                steps.append((each, inputs, Interpreter([each], inputs, each.outputs, {})))
        return steps

    def _interpret(self, arguments: Sequence[Any], meter: Meter) -> list[Any]:
        values = dict(zip(map(id, self.inputs), arguments))

        def storages(tensors: Sequence[SymbolicTensor]) -> list[Any]:
            return [values[key] if key in values else self.bound[key] for key in map(id, tensors)]

        for operation, inputs, interpreter in self._steps:
            if interpreter is None:
                results = mode.kernel_context().run(self._control, operation, storages(inputs))
            else:
                results = interpreter.run(on_host(storages(inputs)), meter)
            values.update(zip(map(id, operation.outputs), results))
        return storages(self.outputs)

    def _control(self, operation: Operation, arguments: list[Any]) -> list[Any]:
        runner.elsewhere.set(self._device.runner)
        op, attrs = operation.definition, operation.attrs
        try:
            return op.to_list(op.kernel(*arguments, **attrs))
        except Exception as error:
            if isinstance(error, errors.OpError) and error.located:
                raise
            inputs = [
                self._device.as_tensor(x) if type(x) is Buffer else wrap(x) for x in arguments
            ]
            raise op.explain(error, inputs, attrs, operation.line) from error.__cause__
