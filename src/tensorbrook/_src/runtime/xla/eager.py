"""Eager ops on an XLA device: each is a graph of one op, compiled once for each set of shapes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorbrook._src.core import ir, nest
from tensorbrook._src.core.dtypes import DType, int64, resource
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import resource_variables, slicing
from tensorbrook._src.ops.random.streams import Stream
from tensorbrook._src.runtime.eager_kernels import graph_of
from tensorbrook._src.runtime.runner import Runner
from tensorbrook._src.runtime.xla.buffers import LOCK, OPS_ON_BUFFERS, Buffer, hold
from tensorbrook._src.runtime.xla.executable import Executable
from tensorbrook._src.runtime.xla.segment import DeviceSegment

if TYPE_CHECKING:
    from tensorbrook._src.runtime.xla.device import XlaDevice

_MOST_PROGRAMS = 4096


class _OneOp:
    """An op for inputs of given dtypes and shapes. One that `draws` numbers has its own stream."""

    def __init__(
        self,
        device: XlaDevice,
        op: Op,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        draws: bool,
    ) -> None:
        op.signature.bind([each.dtype for each in inputs], attrs)
        self._device, self._stream = device, Stream(0, 0) if draws else None
        graph = graph_of(op, inputs, attrs | {"stream": self._stream} if draws else attrs)
        self._runner = Runner(graph, True, functools.partial(DeviceSegment, device, None))
        # Code is made for particular variables, which the runner has to tell apart.
        self._takes_variables = any(each.dtype is resource for each in inputs)
        self.run: Callable[..., Sequence[Any]] = self._run_in_general

    def _run_in_general(self, *storages: Any) -> Sequence[Any]:
        results = self._runner(storages)
        if not self._takes_variables:
            self.run = self._runner.specialized(storages) or self.run
        return results

    def draw_from(self, given: Stream, storages: Sequence[Any]) -> Sequence[Any]:
        own: Any = self._stream
        with own.lock:
            hold(own, self._device.buffer_of(given))
            results = self.run(*storages)
            hold(given, self._device.buffer_of(own))
        return results


class EagerOps:
    def __init__(self, device: XlaDevice) -> None:
        self._device = device
        self._programs: dict[tuple[Any, ...], _OneOp] = {}
        self._slicer = functools.lru_cache(_MOST_PROGRAMS)(self._compile_slicer)
        # Each gives None for a case that it leaves to the general way.
        self._shortcuts: dict[str, Callable[..., Sequence[Any] | None]] = {
            "Identity": lambda x: [x],
            "ReadVariableOp": self._read,
            "AssignVariableOp": self._assign,
            "StridedSlice": self._strided_slice,
        }

    def run(
        self, op: Op, inputs: Sequence[Tensor], storages: list[Any], attrs: dict[str, Any]
    ) -> Sequence[Any]:
        shortcut = self._shortcuts.get(op.name)
        if shortcut is not None and (results := shortcut(*storages, **attrs)) is not None:
            return results
        if op in OPS_ON_BUFFERS:
            op.signature.bind([each.dtype for each in inputs], attrs)
            op.shape(*inputs, **attrs)
            return op.to_list(op.kernel(*storages, **attrs))
        # An op that draws numbers shares a program with all seeds, unless it has a counter to keep.
        given = attrs.get("stream")
        draws = "stream" in attrs and (given is not None or not (attrs["seed"] or attrs["seed2"]))
        if draws:
            attrs = attrs | {"seed": int(given is not None), "seed2": 0, "stream": None}
        parts: list[Any] = [op, repr(attrs) if attrs else ""]
        if op.has_bodies:  # Different graphs may print alike.
            parts += [x for x in nest.flatten(attrs) if isinstance(x, Graph)]
        for each in storages:
            is_variable = type(each) is not Buffer and isinstance(each, VariableStorage)
            parts += (each.dims, each.element_dtype) if is_variable else (each.dtype, each.shape)
        program = self._programs.get(key := tuple(parts))
        if program is None:
            if len(self._programs) >= _MOST_PROGRAMS:
                self._programs.clear()
            program = self._programs[key] = _OneOp(self._device, op, inputs, attrs, draws)
        return program.run(*storages) if given is None else program.draw_from(given, storages)

    def _read(self, variable: Any, dtype: DType) -> list[Any] | None:
        fits = isinstance(variable, VariableStorage) and variable.element_dtype is dtype
        return [self._device.buffer_of(variable)] if fits and dtype in ir.nodes.DTYPES else None

    def _assign(self, variable: Any, value: Any) -> list[Any] | None:
        value = self._device.as_buffer(value)
        if type(value) is not Buffer or not isinstance(variable, VariableStorage):
            return None
        resource_variables.check_fits(variable, value.shape, value.dtype)
        with LOCK:
            _ = value.value  # A variable takes its memory when it is made.
            hold(variable, value)
        return []

    def _strided_slice(self, x: Any, *bounds: Any, **masks: int) -> Sequence[Any] | None:
        """A loop over `x[i : i + n]` must not compile a program for each `i`."""
        if type(x) is not Buffer or x.known is not None or 0 in x.shape:
            return None
        begin, end, strides = map(np.asarray, bounds)
        with ir.Builder().activate():
            try:
                key = slicing.array_key(begin, end, strides, masks)
                shape = np.broadcast_to(0, x.shape)[key].shape
                known = ir.constant(begin), ir.constant(end), ir.constant(strides)
                picks, _ = slicing.lower_key(x.shape, *known, masks)
            except (ValueError, IndexError, TypeError, ir.Unsupported):
                return None
        runs = [range(size)[pick] for size, pick in zip(x.shape, picks)]
        if not all(runs):
            return None
        slicer = self._slicer(x.dtype, x.shape, tuple((len(r), r.step) for r in runs), shape)
        return slicer.run(x, np.array([each.start for each in runs], np.int64))

    def _compile_slicer(
        self, dtype: DType, whole: Any, runs: Sequence[tuple[int, int]], shape: Any
    ) -> Executable:
        with ir.Builder().activate() as builder:
            x, starts = parameters = [
                builder.add_parameter(whole, dtype, builder.root),
                builder.add_parameter((len(runs),), int64, builder.root),
            ]
            for axis, (length, step) in enumerate(runs):
                if (length, step) != (whole[axis], 1):
                    start = ir.slice_axis(starts, 0, axis, axis + 1)
                    x = ir.gather(x, start + ir.iota([length], 0, int64) * step, axis)
            program = ir.Program(parameters, [ir.reshape(x, shape)], [], None)

        def on_host(failure: int, arguments: Sequence[Any]) -> list[np.ndarray]:
            picks = [a + np.arange(n) * step for a, (n, step) in zip(arguments[1], runs)]
            return [arguments[0].resolve()[np.ix_(*picks)].reshape(shape)]

        return Executable(program, [True, True], [], on_host, self._device)
