"""Lets a public namespace load each of its names on first use.

A namespace lists its names as imports under `if TYPE_CHECKING`, for editors and type checkers.
Those same lines are read here, so a program pays only for the parts that it uses.
"""

from __future__ import annotations

import functools
import importlib
import os
import re
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

_IMPORT = re.compile(r"from ([\w.]+) import (\([^)]*\)|.*)")
_NAME = re.compile(r"(\w+) as (\w+)")
# These belong to Keras. `dir` leaves them out, since loading one installs the `tensorflow` alias.
_IN_KERAS = {
    f"tensorbrook.{name}" for name in "keras initializers losses metrics optimizers".split()
}


class _KerasFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if ".".join(name.split(".")[:2]) not in _IN_KERAS:
            return None
        return importlib.import_module("tensorbrook._src.compat.alias").keras_spec(name)


sys.meta_path.insert(0, _KerasFinder())


def _name_after_its_home(function: FunctionType, home: str, name: str) -> None:
    """Pickle and Keras store a function by its name, and one from a factory has none that works."""
    if getattr(sys.modules[function.__module__], function.__qualname__, None) is not function:
        function.__module__, function.__qualname__ = home, name
        function.__name__ = name.rstrip("_")


def lazy(namespace: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for the module named `namespace`."""
    module = sys.modules[namespace]

    @functools.cache
    def exports() -> dict[str, tuple[str, str]]:
        with open(os.fspath(module.__file__ or ""), encoding="utf-8") as source:
            listed = source.read().partition("TYPE_CHECKING:")[2]
        return {
            public: (home, own)
            for home, names in _IMPORT.findall(listed)
            for own, public in _NAME.findall(names)
        }

    def get(name: str) -> Any:
        if name == "__all__":
            return [each for each in exports() if not each.startswith("_")]
        if (namespace, name) == ("tensorbrook.compat.v1", "keras"):
            return importlib.import_module("tensorbrook.keras")
        if f"{namespace}.{name}" in _IN_KERAS:
            return importlib.import_module(f"{namespace}.{name}")
        if name not in exports():
            path = f"{namespace}.{name}".partition(".")[2]
            raise AttributeError(f"tf.{path} is not supported by tensorbrook")
        home, own = exports()[name]
        if home in (namespace, "tensorbrook"):
            return importlib.import_module(f"{home}.{own}")
        value = vars(module)[name] = getattr(importlib.import_module(home), own)
        if isinstance(value, FunctionType):
            _name_after_its_home(value, home, own)
        return value

    return get, lambda: sorted({*vars(module), *exports()})
