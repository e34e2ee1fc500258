"""Module: a named container of variables and other modules."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from tensorbrook._src.core import nest
from tensorbrook._src.core.graph import name_prefix
from tensorbrook._src.ops import scopes
from tensorbrook._src.state.trackable import DEPENDENCIES, AutoTrackable
from tensorbrook._src.state.variable import Variable


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


class Module(AutoTrackable):
    """The base class of models and layers. It finds the variables that its attributes hold."""

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = _snake_case(type(self).__name__)
        elif not (name.isidentifier() and name.isascii()):
            raise ValueError(f"a module's name must be an identifier, but is {name!r}")
        self._name, self._name_scope = name, scopes.name_scope(f"{name_prefix.get()}{name}/")

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> scopes.name_scope:
        """The scope in which the module was made, followed by its name."""
        return self._name_scope

    @property
    def variables(self) -> tuple[Any, ...]:
        """Its own variables, by the names of their attributes, and then those of its submodules."""
        return tuple(self._flatten(predicate=lambda leaf: isinstance(leaf, Variable)))

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return tuple(self._flatten(predicate=lambda x: isinstance(x, Variable) and x.trainable))

    @property
    def non_trainable_variables(self) -> tuple[Any, ...]:
        return tuple(self._flatten(predicate=lambda x: isinstance(x, Variable) and not x.trainable))

    @property
    def submodules(self) -> tuple[Any, ...]:
        """The modules that it holds, at any depth."""
        return tuple(self._flatten(predicate=lambda leaf: isinstance(leaf, Module)))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorate a method so that it runs in its module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    def _flatten(
        self, recursive: bool = True, predicate: Callable[[Any], Any] | None = None
    ) -> Iterator[Any]:
        """The leaves of the attributes that satisfy `predicate`, each once."""
        seen, pending = {id(self)}, [self]
        while pending:
            submodules = []
            for leaf in _leaves(pending.pop()):
                if id(leaf) in seen:
                    continue
                seen.add(id(leaf))
                if predicate is None or predicate(leaf):
                    yield leaf
                if recursive and isinstance(leaf, Module):
                    submodules.append(leaf)
            pending += reversed(submodules)


def _leaves(module: Module) -> Iterator[Any]:
    for name, value in sorted(vars(module).items()):
        if name != DEPENDENCIES:
            try:
                yield from nest.flatten(value)
            except TypeError as error:
                raise ValueError(f"cannot look into the attribute {name!r}: {error}") from None
