"""The variables, attributes and items that the blocks of a statement assign."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.tracing.autograph.jumps import RESULT, is_flag

UNDEFINED: Any = type("Undefined", (), {"__repr__": lambda self: "undefined"})()


class Slot:
    """A place that holds a value.

    `use` says what may read it: "after" the statement, the next "iteration" of a loop, a "closure"
    at some unknown time, or None for nothing.
    """

    def __init__(
        self, name: str, use: str | None, is_item: bool, locate: Callable[[], tuple[Any, Any]]
    ) -> None:
        self.name, self.use, self._is_item, self._locate = name, use, is_item, locate

    def get(self) -> Any:
        try:
            owner, key = self._locate()
            return owner[key] if self._is_item else getattr(owner, key)
        except (AttributeError, LookupError, NameError, TypeError, ValueError):
            return UNDEFINED

    def set(self, value: Any) -> None:
        if value is self.get():
            return
        owner, key = self._locate()
        if not self._is_item:
            delattr(owner, key) if value is UNDEFINED else setattr(owner, key, value)
        elif value is UNDEFINED:
            del owner[key]
        else:
            owner[key] = value

    def __str__(self) -> str:
        return "the return value" if self.name == RESULT else f"'{self.name}'"


class State:
    """The slots of one statement, from the descriptions that `rewriting.py` made."""

    def __init__(self, block: Any, variables: Sequence[Any] = (), members: Sequence[Any] = ()):
        cells = dict(zip(block.__code__.co_freevars, block.__closure__ or ()))

        def variable(name: str, use: str | None) -> Slot:
            place = (cells[name], "cell_contents") if name in cells else (block.__globals__, name)
            return Slot(name, use, name not in cells, lambda: place)

        self.slots = [variable(*each) for each in variables]
        self.slots += [Slot(name, "after", is_item, locate) for name, is_item, locate in members]

    def get(self) -> list[Any]:
        return [slot.get() for slot in self.slots]

    def set(self, values: Sequence[Any]) -> None:
        for slot, value in zip(self.slots, values, strict=True):
            slot.set(value)

    def may_have_jumped(self, values: Sequence[Any]) -> bool:
        """Whether the block that left these values may have ended in a jump."""
        flags = [value for slot, value in zip(self.slots, values) if is_flag(slot.name)]
        return any(flag is not False and flag is not UNDEFINED for flag in flags)
