"""Contexts, which know the devices and place each op on one, and the scope `tf.device`."""

from __future__ import annotations

import contextvars
import enum
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import cancellation, dtypes, errors, log, mode
from tensorbrook._src.core.devices import device_names, device_set, forwarding
from tensorbrook._src.core.devices.device import HOST, Device, DeviceHandle, device_of, running
from tensorbrook._src.core.devices.device_set import DeviceSet, Provider
from tensorbrook._src.core.devices.executors import SYNC, Executor, pending_tensors, settled
from tensorbrook._src.core.mode import kernel_context
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import VariableStorage
from tensorbrook._src.core.tensor import Tensor

# Runs an op with bodies that may span devices, or returns None. `wiring.py` installs it.
run_in_parts: Callable[..., list[Tensor] | None] = NotImplemented
_COPYING_OPS = ("Identity", "IdentityN")


def add_provider(device_type: str, discover: Provider, needs: str = "") -> None:
    """Have each context call `discover` once, when it first needs devices of this type.

    The error for a missing device of the type says what it `needs`.
    """
    if needs:
        device_set.advice[device_type] = f". A device of type {device_type} needs {needs}"
    device_set.providers.append((device_type, discover))


class Policy(enum.IntEnum):
    """What happens when an op's input is on another device."""

    EXPLICIT = 0
    WARN = 1
    SILENT = 2
    SILENT_FOR_INT32 = 3


class _PerThread(threading.local):
    policy: Policy | None = None
    executor: Executor | None = None


class Context(DeviceSet):
    """Devices, and the rules by which ops are placed and run.

    A thread may override the `policy` in `thread.policy`, and the executor with `set_executor`.
    """

    def __init__(
        self, cpu_count: int = 1, policy: Policy = Policy.SILENT, is_async: bool = False
    ) -> None:
        super().__init__(cpu_count)
        self.policy, self.thread, self.log_placement = policy, _PerThread(), False
        self.default_executor = Executor(is_async)

    def place(
        self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any], requested: str = ""
    ) -> Device:
        """The device for an op: the first of these that there is.

        1. The custom device that it asks for or, if it asks for none, that holds an input.
        2. That of a resource among its inputs. A function that asks for a device goes there.
        3. The one that it asks for, or else the default one, if that supports the op.
        4. The host.
        """
        device = self.find(requested)
        if device.is_custom:
            return device
        if not requested and (custom := _custom_device(op, inputs)) is not None:
            return custom
        homes = [device_of(each) for each in inputs if each.dtype is dtypes.resource]
        homes = [each for each in homes if not each.is_custom]
        if homes and not op.has_bodies:
            return homes[0]
        if not requested:
            device = next((each for each in homes if not each.in_host_memory), device)
        if device.supports(op, inputs, attrs):
            return device
        if requested and not self.soft_placement:
            raise errors.InvalidArgumentError.of(f"{op.name} cannot run on {device.name}")
        return HOST

    def execute(
        self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any], requested: str = ""
    ) -> list[Tensor]:
        """Run an op, with all its attrs given, where `place` says. No tape sees it."""
        device = self.find(requested)
        if device.handle_type and not self.sees_every_op() and device.has_all_for(op, inputs):
            return kernel_context().run(device.execute, op, inputs, attrs)
        return self._submit(op, list(inputs), attrs, requested, self.executor.is_async())

    def execute_taking(
        self, op: Op, inputs: list[Tensor], attrs: dict[str, Any], requested: str = ""
    ) -> list[Tensor]:
        """As `execute`, but it empties `inputs`. One that nothing else holds may be overwritten."""
        taken = inputs.copy()
        inputs.clear()
        return self._submit(op, taken, attrs, requested, True)

    def _submit(
        self, op: Op, inputs: list[Tensor], attrs: dict[str, Any], requested: str, forward: bool
    ) -> list[Tensor]:
        op.check_in_scope(inputs)
        device, executor = self.place(op, inputs, attrs, requested), self.executor
        if self.log_placement:
            log.get_logger().warning("Executing op %s in device %s", op.name, device.name)
        if device.is_custom:
            executor.wait()
            return kernel_context().run(self._run_custom, device, op, inputs, attrs, requested)
        policy = self.current_policy()
        if policy is not Policy.SILENT:
            _check_copies(policy, op, inputs, device)
        if not executor.is_async():
            return kernel_context().run(self._run, device, op, inputs, attrs, forward)
        types = op.output_types(inputs, attrs)
        work = functools.partial(self._run, device, op, inputs, attrs, forward)
        return pending_tensors(executor.submit(work), device, types)

    def _run(
        self, device: Device, op: Op, inputs: list[Any], attrs: dict[str, Any], forward: bool
    ) -> list[Tensor]:
        inputs[:] = map(settled, inputs)
        if op.has_bodies:
            cancellation.check(op.name)
            outputs = run_in_parts(self, device, op, inputs, attrs)
            if outputs is not None:
                return _distinct(outputs, inputs)
        if forward and device is HOST:
            return forwarding.run(op, inputs, attrs)
        return run_on(device, op, inputs, attrs)

    def _run_custom(
        self, device: Any, op: Op, inputs: list[Tensor], attrs: dict[str, Any], requested: str
    ) -> list[Tensor]:
        inputs = list(map(settled, inputs))
        with self.underneath():
            outputs = (device.execute if requested else device.execute_unplaced)(op, inputs, attrs)
        if not isinstance(outputs, list | tuple) or not all(isinstance(y, Tensor) for y in outputs):
            raise errors.InternalError.of(
                f"{device.name} must return a list of tensors for {op.name}, not {outputs!r:.80}"
            )
        return _distinct(outputs, inputs)

    @property
    def executor(self) -> Executor:
        """This thread's executor."""
        return self.thread.executor or self.default_executor

    def set_executor(self, executor: Executor | None) -> None:
        """Change the executor for this thread alone. With None it is the default one again."""
        self.thread.executor = executor
        refresh()

    @contextmanager
    def using_executor(self, executor: Executor) -> Iterator[None]:
        outer = self.thread.executor
        self.set_executor(executor)
        try:
            yield
        finally:
            self.set_executor(outer)

    @contextmanager
    def underneath(self) -> Iterator[None]:
        """A scope for carrying out an op with others: synchronous, unplaced and unseen by tapes."""
        with mode.using(mode.EAGER), self.as_current(), self.using_executor(SYNC):
            yield

    def synchronize(self) -> None:
        """Wait for this thread's pending ops and for the devices. An error is raised only once."""
        executor = self.executor
        executor.drain()
        try:
            executor.check()
        finally:
            executor.clear_error()
        for device in self._devices.values():
            device.synchronize()

    def sees_every_op(self) -> bool:
        """Whether this thread's ops must all pass through `execute`, and take no short cut."""
        return self.log_placement or self.executor.is_async()

    def current_policy(self) -> Policy:
        return self.policy if self.thread.policy is None else self.thread.policy

    def copy(self, tensor: Any, name: str) -> Tensor:
        """A new tensor with the same value on the named device, whatever the policy."""
        device = self.find(name, soft=False)
        with self.underneath():
            return kernel_context().run(device.copy_in, settled(tensor))

    @contextmanager
    def as_current(self, requested: str = "") -> Iterator[None]:
        """A scope whose eager ops this context places."""
        outer = current_scope()
        try:
            _use(Scope(self, requested))
            yield
        finally:
            _use(outer)

    def close(self) -> None:
        """Finish the pending ops, and let go of the devices."""
        self.default_executor.close()
        super().close()


def run_on(device: Device, op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Tensor]:
    """Bring the inputs, none of which is pending, to a device, and run an op there."""
    if not device.in_host_memory:
        inputs = [
            each
            if each.dtype is dtypes.resource or device_of(each) is device
            else device.admit(each)
            for each in inputs
        ]
    outer, running.device = running.device, device
    try:
        return device.execute(op, inputs, attrs)
    finally:
        running.device = outer


def _distinct(outputs: Sequence[Any], inputs: Sequence[Tensor]) -> list[Tensor]:
    """Tapes tell tensors apart by identity, so an output cannot be an input, or appear twice."""
    seen, result = set(map(id, inputs)), list(outputs)
    for index, each in enumerate(outputs):
        if id(each) in seen:
            result[index] = each.alias()
        seen.add(id(each))
    return result


def _custom_device(op: Op, inputs: Sequence[Tensor]) -> Device | None:
    found: list[Any] = [*dict.fromkeys(each for each in map(device_of, inputs) if each.is_custom)]
    if found[1:]:
        raise errors.InvalidArgumentError.of(
            f"{op.name} has inputs on two custom devices, {found[0].name} and {found[1].name}"
        )
    return found[0] if found and found[0].attracts(op) else None


def _check_copies(policy: Policy, op: Op, inputs: Sequence[Tensor], device: Device) -> None:
    if op.has_bodies or op.name in _COPYING_OPS:
        return
    for index, tensor in enumerate(inputs):
        if device_of(tensor) is device or tensor.dtype is dtypes.resource:
            continue
        problem = f"{op.name} runs on {device.name}, but its input {index} is on {tensor.device}"
        if policy is Policy.WARN:
            log.get_logger().warning("%s, and is copied", problem)
        elif policy is Policy.EXPLICIT or tensor.dtype is not dtypes.int32:
            raise errors.InvalidArgumentError.of(f"{problem}; copy it with tf.identity")


class Scope(NamedTuple):
    """Where eager ops go for now. It is the Mode's executor, unless they simply run on the host."""

    context: Context
    requested: str = ""

    def execute(self, op: Op, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
        return self.context.execute(op, inputs, attrs, self.requested)

    def constant(self, array: np.ndarray) -> Tensor:
        return self._create("constant", array)

    def new_variable(self, storage: VariableStorage) -> Tensor:
        return self._create("new_variable", storage)

    def _create(self, method: str, source: Any) -> Tensor:
        device = self.context.find(self.requested)
        if not device.is_custom:
            return kernel_context().run(getattr(device, method), source)
        with self.context.underneath():
            return getattr(device, method)(source)

    def drain(self) -> None:
        self.context.executor.drain()

    def is_plain(self) -> bool:
        context = self.context
        if context.sees_every_op():
            return False
        if not self.requested and context.default_is_pending():
            return False
        try:
            return context.find(self.requested) is HOST
        except errors.InvalidArgumentError:
            return False  # It is for the first op to say so.


DEFAULT = Context()
_scope = contextvars.ContextVar("tensorbrook.scope", default=Scope(DEFAULT))  # noqa: B039
current_scope = _scope.get
DeviceHandle.dispatch = lambda op, inputs, attrs: current_scope().execute(op, inputs, attrs)


def current() -> Context:
    """The context that places this thread's ops."""
    return current_scope().context


def _use_executor(executor: Any) -> None:
    now = mode.current()
    if now.graph is None and now.executor is not executor:
        mode.switch(now._replace(executor=executor))


def refresh() -> None:
    """Send this thread's ops through its scope, or past it, after a change to the context."""
    scope = current_scope()
    _use_executor(None if scope.is_plain() else scope)


def _use(scope: Scope) -> None:
    _scope.set(scope)
    refresh()


def set_default_device(name: str) -> None:
    """Send the ops that ask for no device to this one, if it is found when the first op runs.

    In threads other than the caller's, ops whose inputs are all on the host stay there.
    """
    current().default_device = device_names.merge("", name)
    refresh()


def requested_device() -> str:
    """What the enclosing `tf.device` scopes ask for, eagerly or in the graph being traced."""
    graph = mode.current().graph
    return current_scope().requested if graph is None else graph.requested_device


def device(device_name: Any) -> AbstractContextManager[None]:
    """A scope whose ops run on the named device. The parts left out come from outer scopes."""
    graph = mode.current().graph
    if graph is not None:
        return graph.device(device_name)
    return _DeviceScope(device_name)


class _DeviceScope:
    """It can be entered any number of times, and merges with the scopes around each entry."""

    def __init__(self, name: Any) -> None:
        device_names.merge("", name)
        self._device_name, self._outer = name, list[Scope]()  # Programs read the name.

    def __enter__(self) -> None:
        self._outer.append(outer := current_scope())
        _use(Scope(outer.context, device_names.merge(outer.requested, self._device_name)))

    def __exit__(self, *error: Any) -> None:
        _use(self._outer.pop())
