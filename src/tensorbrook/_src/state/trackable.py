"""Objects that know which other stateful objects they depend on, and by what names."""

from __future__ import annotations

import copy
import functools
from collections import OrderedDict, UserDict, UserList
from collections.abc import Callable, Iterable
from typing import Any

# Keras knows to skip the attribute of this name when it walks over a layer.
DEPENDENCIES = "_self_unconditional_dependency_names"


class Trackable:
    """Has named dependencies. It needs no call of `__init__`, so that any class can inherit it."""

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        """Depend on `trackable` under `name`, and return it."""
        if not isinstance(trackable, Trackable):
            raise TypeError(f"only a Trackable can be tracked, not {type(trackable).__name__}")
        dependencies = vars(self).setdefault(DEPENDENCIES, {})
        if not overwrite and dependencies.get(name, trackable) is not trackable:
            raise ValueError(f"another dependency is already named {name!r}")
        dependencies[name] = trackable
        return trackable

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return dict(vars(self).get(DEPENDENCIES, ()))

    def _lookup_dependency(self, name: str) -> Any:
        return self._trackable_children().get(name)


class AutoTrackable(Trackable):
    """Depends on whatever trackable is assigned to an attribute, also inside lists and dicts."""

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get("_self_setattr_tracking", True) and not name.startswith("_self_"):
            value = tracked(value)
            child = _as_child(value)
            if child is None:
                self._delete_tracking(name)
            else:
                self._track_trackable(child, name, overwrite=True)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._delete_tracking(name)
        super().__delattr__(name)

    def _delete_tracking(self, name: str) -> None:
        vars(self).get(DEPENDENCIES, {}).pop(name, None)


def no_automatic_dependency_tracking(method: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a method whose assignments to attributes are to be left as they are."""

    @functools.wraps(method)
    def untracked(self: Any, *args: Any, **kwargs: Any) -> Any:
        previous = vars(self).get("_self_setattr_tracking", True)
        vars(self)["_self_setattr_tracking"] = False
        try:
            return method(self, *args, **kwargs)
        finally:
            vars(self)["_self_setattr_tracking"] = previous

    return untracked


class NoDependency:
    """Wraps a value that is to be assigned to an attribute as it is, and not tracked."""

    def __init__(self, value: Any) -> None:
        self.value = value


def tracked(value: Any) -> Any:
    """`value`, with the plain lists and dicts in it wrapped."""
    kind = type(value)
    if kind is list:
        return ListWrapper(value)
    if kind is dict or kind is OrderedDict:
        return _DictWrapper(value)
    if kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_make")):
        items = [tracked(item) for item in value]
        if any(new is not old for new, old in zip(items, value)):
            return getattr(kind, "_make", tuple)(items)
    return value.value if kind is NoDependency else value


def _as_child(value: Any) -> Trackable | None:
    if isinstance(value, tuple) and _children_among(enumerate(value)):
        return ListWrapper(list(value))
    return value if isinstance(value, Trackable) else None


def _children_among(items: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    children = ((key, _as_child(tracked(value))) for key, value in items)
    return {str(key): child for key, child in children if child is not None}


class ListWrapper(Trackable, UserList[Any], list[Any]):
    """A trackable view of a list: a change to either shows in both."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self.data = values if type(values) is list else list(values)
        self.data[:] = map(tracked, self.data)

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return _children_among(enumerate(self.data))

    def append(self, item: Any) -> None:
        self.data.append(tracked(item))

    def insert(self, index: Any, item: Any) -> None:
        self.data.insert(index, tracked(item))

    def extend(self, items: Iterable[Any]) -> None:
        self.data.extend([tracked(item) for item in items])

    def copy(self) -> ListWrapper:
        return ListWrapper(self.data.copy())

    def __iadd__(self, items: Iterable[Any]) -> Any:  # type: ignore[misc]
        self.extend(items)
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = [*map(tracked, value)] if isinstance(key, slice) else tracked(value)

    def __getitem__(self, key: Any) -> Any:
        return self.data[key]

    def __iter__(self) -> Any:
        return iter(self.data)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __add__(self, other: Any) -> Any:
        return self.data + other

    def __radd__(self, other: Any) -> Any:
        return other + self.data

    def __mul__(self, count: Any) -> Any:
        return self.data * count

    __rmul__ = __mul__

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return ListWrapper, (), None, iter(self.data)

    def __repr__(self) -> str:
        return f"ListWrapper({self.data!r})"


class _DictWrapper(Trackable, UserDict[Any, Any]):
    """A trackable view of a dict: a change to either shows in both."""

    def __init__(self, value: Any = ()) -> None:
        self.data = (
            value if isinstance(value, dict) and type(value) is not type(self) else dict(value)
        )
        self.update(self.data)

    # It passes `isinstance(x, dict)`. C code would take a real subclass for an empty dict.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.data)

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return _children_among(self.data.items())

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = tracked(value)

    def __getitem__(self, key: Any) -> Any:
        return self.data[key]

    def __reversed__(self) -> Any:
        return reversed(self.data)

    def __getattr__(self, name: str) -> Any:
        """For the methods that only an OrderedDict has."""
        if name == "data" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.data, name)

    def popitem(self, *args: Any, **kwargs: Any) -> Any:
        return self.data.popitem(*args, **kwargs)

    def copy(self) -> _DictWrapper:
        return _DictWrapper(copy.copy(self.data))

    __copy__ = copy

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _DictWrapper, (type(self.data)(),), None, None, iter(self.data.items())

    def __repr__(self) -> str:
        return f"DictWrapper({self.data!r})"
