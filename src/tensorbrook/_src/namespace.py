"""Lets a public namespace load its sub-namespaces on first use."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any


def lazy(namespace: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for the module named `namespace`."""
    module = sys.modules[namespace]

    def get(name: str) -> Any:
        child = f"{namespace}.{name}"
        if name.isidentifier() and "__path__" in vars(module) and importlib.util.find_spec(child):
            return importlib.import_module(child)
        raise AttributeError(f"tf.{child.partition('.')[2]} is not supported by tensorbrook")

    def names() -> list[str]:
        import pkgutil  # noqa: PLC0415 (slow to import, and rarely needed)

        children = pkgutil.iter_modules(vars(module).get("__path__", []))
        return sorted({*vars(module), *(child.name for child in children)})

    return get, names
