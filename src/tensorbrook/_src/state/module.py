"""Module: a named container of variables and other modules."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from tensorbrook._src.core import mode, nest
from tensorbrook._src.core.graph import name_prefix
from tensorbrook._src.core.specs import CompositeTensor
from tensorbrook._src.ops import scopes
from tensorbrook._src.state.trackable import DEPENDENCIES, AutoTrackable
from tensorbrook._src.state.variable import Variable

# An attribute's name, and then the keys that lead into its value.
_Path = tuple[Any, ...]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


class Module(AutoTrackable):
    """The base class of models and layers. It finds the variables that its attributes hold."""

    # The attributes that the search skips. Libraries add to it under this name.
    _TF_MODULE_IGNORED_PROPERTIES = frozenset({DEPENDENCIES})

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = _snake_case(type(self).__name__)
        elif not isinstance(name, str):
            raise TypeError(f"a module's name must be a string, not {name!r}")
        elif not (name.isidentifier() and name.isascii()):
            raise ValueError(f"a module's name must be an identifier, but is {name!r}")
        graph = mode.current().graph
        prefix = name_prefix.get() + name if graph is None else graph.unique_name(name)
        self._name, self._name_scope = name, scopes.name_scope(f"{prefix}/")

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> scopes.name_scope:
        """The scope in which the module was made, followed by its name."""
        return scopes.name_scope(self._name_scope.name)  # Threads cannot share one.

    @property
    def variables(self) -> tuple[Any, ...]:
        """Its own variables, by the names of their attributes, and then those of its submodules."""
        return tuple(self._flatten(predicate=_is_variable, expand_composites=True))

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        found = self._flatten(predicate=_is_variable, expand_composites=True)
        return tuple(each for each in found if each.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Any, ...]:
        found = self._flatten(predicate=_is_variable, expand_composites=True)
        return tuple(each for each in found if not each.trainable)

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
        self,
        recursive: bool = True,
        predicate: Callable[[Any], Any] | None = None,
        attribute_traversal_key: Callable[[str], Any] | None = None,
        with_path: bool = False,
        expand_composites: bool = False,
    ) -> Iterator[Any]:
        """The leaves of the attributes that satisfy `predicate`, each once.

        With `with_path`, there is a pair of a path and a leaf for each way to reach one.
        """
        seen = {id(self)}
        pending: list[tuple[Module, _Path, tuple[int, ...]]] = [(self, (), (id(self),))]
        while pending:
            (module, prefix, ancestors), submodules = pending.pop(), []
            for path, leaf in _leaves(module, attribute_traversal_key, expand_composites):
                if not with_path and id(leaf) in seen:
                    continue
                seen.add(id(leaf))
                if predicate is None or predicate(leaf):
                    yield (prefix + path, leaf) if with_path else leaf
                if recursive and isinstance(leaf, Module) and id(leaf) not in ancestors:
                    way = (prefix + path, (*ancestors, id(leaf))) if with_path else ((), ())
                    submodules.append((leaf, *way))
            pending += reversed(submodules)


def _is_variable(leaf: Any) -> bool:
    return isinstance(leaf, Variable)


def _leaves(module: Module, order: Any, expand: bool) -> Iterator[tuple[_Path, Any]]:
    ignored = module._TF_MODULE_IGNORED_PROPERTIES
    for name in sorted((name for name in vars(module) if name not in ignored), key=order):
        try:
            yield from _with_paths(vars(module)[name], (name,), expand)
        except TypeError as error:
            raise ValueError(f"cannot look into the attribute {name!r}: {error}") from None


def _with_paths(value: Any, path: _Path, expand: bool) -> Iterator[tuple[_Path, Any]]:
    children = nest.children_of(value, False)
    if children is not None:
        for key, child in zip(nest.keys_of(value, len(children)), children):
            yield from _with_paths(child, (*path, key), expand)
    elif expand and isinstance(value, CompositeTensor) and not _is_variable(value):
        yield from _with_paths(value._type_spec._to_components(value), path, expand)
    else:
        yield path, value
