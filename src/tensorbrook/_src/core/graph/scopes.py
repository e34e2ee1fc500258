"""The scopes that say how the operations that are added to a graph are named, placed and run."""

from __future__ import annotations

import contextvars
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from tensorbrook._src.core.devices import device_names
from tensorbrook._src.core.graph.operation import Operation

# The prefix that `tf.name_scope` puts before the names of operations and variables.
name_prefix = contextvars.ContextVar("tensorbrook.name_prefix", default="")
VALID_NAME = r"[A-Za-z0-9.][\w.\\/>-]*"
_VALID_INNER_NAME = r"[\w.\\/>-]*"
_SETTINGS = (
    "control_inputs",
    "requested_device",
    "colocation",
    "resource_container",
    "_device_functions",
    "_gradient_names",
)


class Scopes:
    """Each setting is replaced while a scope lasts, and never changed."""

    control_inputs: list[Operation] = []
    requested_device = ""
    colocation: tuple[str, ...] = ()
    resource_container = ""
    # All the device scopes, from the outermost, if a function is among them.
    _device_functions: tuple[Any, ...] = ()
    _gradient_names: dict[str, str] = {}
    _name_counts: dict[str, int]

    @contextmanager
    def _with(self, **settings: Any) -> Iterator[None]:
        outer = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        try:
            yield
        finally:
            vars(self).update(outer)

    def scopes_as_now(self) -> Callable[[], AbstractContextManager[None]]:
        """What brings back the present scopes for a while, for threads that take turns here."""
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return lambda: self._with(**settings)

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        base = name = name_prefix.get() + name
        count = self._name_counts.get(base, 0)
        while name in self._name_counts:
            count += 1
            name = f"{base}_{count}"
        if mark_as_used:
            self._name_counts[base], self._name_counts[name] = count, 0
        return name

    def scope_prefix(self, name: str) -> str:
        """The prefix of a new name scope. A name that ends in a slash is one already."""
        pattern = _VALID_INNER_NAME if name_prefix.get() else VALID_NAME
        if name and not re.fullmatch(pattern, name, re.ASCII):
            raise ValueError(f"{name!r} is not a valid scope name in a graph")
        return name if not name or name.endswith("/") else self.unique_name(name) + "/"

    @contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Prefix the names of this scope's operations. None and "" lift the outer scopes."""
        token = name_prefix.set(prefix := self.scope_prefix(name or ""))
        try:
            yield prefix
        finally:
            name_prefix.reset(token)

    def get_name_scope(self) -> str:
        return name_prefix.get().rstrip("/")

    def gradient_override_map(self, op_type_map: dict[str, str]) -> AbstractContextManager[None]:
        """Give the ops of some types that are added in this scope the gradients of other names."""
        names = [*op_type_map, *op_type_map.values()] if isinstance(op_type_map, dict) else [None]
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"op_type_map must be a dict of strings, not {op_type_map!r}")
        return self._with(_gradient_names=self._gradient_names | op_type_map)

    def control_dependencies(
        self, control_inputs: Iterable[Any] | None
    ) -> AbstractContextManager[None]:
        """Have the operations of this scope wait for others. None lifts the outer scopes' waits."""
        if control_inputs is None:
            return self._with(control_inputs=[])
        added = [getattr(each, "op", each) for each in control_inputs]
        own = [each for each in added if isinstance(each, Operation) and each.graph is self]
        return self._with(control_inputs=[*dict.fromkeys(self.control_inputs + own)])

    def device(self, device_name_or_function: Any) -> AbstractContextManager[None]:
        """Have the operations of this scope ask for a device, or for what a function says."""
        given, scopes = device_name_or_function, self._device_functions
        if callable(given):
            return self._with(_device_functions=(*(scopes or [self.requested_device]), given))
        return self._with(
            requested_device=device_names.merge(self.requested_device, given),
            _device_functions=(*scopes, given) if scopes and given is not None else (),
        )

    def _place(self, operation: Operation) -> None:
        """Each scope, from the innermost, sees what those inside it have chosen."""
        operation.device = ""
        for scope in reversed(self._device_functions):
            outer = "" if callable(scope) else device_names.merge("", scope)
            inner = scope(operation) if callable(scope) else operation.device
            operation.device = device_names.merge(outer, inner or "")

    def colocate_with(self, op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
        """Have the operations of this scope ask for the device of another."""
        if op is None and not ignore_existing:
            raise ValueError("colocation can be lifted only with ignore_existing=True")
        groups, op = () if ignore_existing else self.colocation, getattr(op, "op", op)
        if op is not None:
            groups = (*dict.fromkeys(groups + (op.colocation or (op.name,))),)
        device = "" if op is None else op.device
        return self._with(colocation=groups, requested_device=device, _device_functions=())

    @contextmanager
    def container(self, container_name: str) -> Iterator[str]:
        """Have the variables of this scope say that they are in a named container."""
        with self._with(resource_container=container_name):
            yield container_name
