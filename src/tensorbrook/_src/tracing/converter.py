"""How called functions are converted just now. Ops that take callbacks ask here for AutoGraph."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

from tensorbrook._src.core.mode import executing_eagerly


def leave_alone(func: Any) -> Any:
    return func


# None outside any function that was traced with or without AutoGraph.
active = contextvars.ContextVar[Callable[[Any], Any] | None]("tensorbrook.converter", default=None)


def is_allowed() -> bool:
    """Whether nobody has switched conversion off."""
    return active.get() is not leave_alone


def convert(func: Any) -> Any:
    """What to call in place of `func`."""
    converter = active.get()
    return func if converter is None or executing_eagerly() else converter(func)
