"""Objects that know which other stateful objects they depend on, and by what names."""

from __future__ import annotations

import copy
import functools
from collections import ChainMap, OrderedDict, UserDict, UserList
from collections.abc import Callable, Iterable
from typing import Any

# Keras knows to skip the attribute of this name when it walks over a layer.
DEPENDENCIES = "_self_unconditional_dependency_names"
_WATCHERS = "_self_watchers"

# Is told the name of a new dependency and the dependency. Returns whether it wants to hear of more.
Watcher = Callable[[Any, Any], bool]


class _Watchers:
    """The restores that wait for an object's future dependencies. A copy of it waits for none."""

    def __init__(self) -> None:
        self.waiting: list[Watcher] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _Watchers, ()


def watch(trackable: Trackable, watcher: Watcher) -> None:
    vars(trackable).setdefault(_WATCHERS, _Watchers()).waiting.append(watcher)


def announce(trackable: Trackable, items: Iterable[tuple[Any, Any]]) -> None:
    """Tell the watchers of `trackable`, the oldest first, about values that it has just gained."""
    watchers = vars(trackable).get(_WATCHERS)
    if watchers is None or not watchers.waiting:
        return
    for name, child in children_among(items).items():
        finished = [watcher for watcher in tuple(watchers.waiting) if not watcher(name, child)]
        watchers.waiting = [watcher for watcher in watchers.waiting if watcher not in finished]


def slot_key(name: str, variable: Any) -> str:
    """The name under which an optimizer announces a new slot for `variable`."""
    return f"{name} of {id(variable)}"


class Trackable:
    """Has named dependencies. It needs no call of `__init__`, so that any class can inherit it."""

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        """Depend on `trackable` under `name`, and return it."""
        if not isinstance(trackable, Trackable):
            raise TypeError(f"only a Trackable can be tracked, not {type(trackable).__name__}")
        dependencies = vars(self).setdefault(DEPENDENCIES, {})
        if not overwrite and dependencies.get(name, trackable) is not trackable:
            raise ValueError(f"another dependency is already named {name!r}")
        if dependencies.get(name) is not trackable:
            dependencies[name] = trackable
            announce(self, [(name, trackable)])
        return trackable

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return dict(vars(self).get(DEPENDENCIES, ()))

    def _lookup_dependency(self, name: str) -> Any:
        return self._trackable_children().get(name)

    def _restore_slot_variable(self, slot_name: str, variable: Any, slot_variable: Any) -> None:
        """An optimizer calls this for each slot that it makes, in case a restore waits for it."""
        announce(self, [(slot_key(slot_name, variable), slot_variable)])

    def _serialize_to_tensors(self) -> dict[str, Any]:
        """What a checkpoint keeps of the object itself, apart from its dependencies."""
        return {}

    def _restore_from_tensors(self, restored_tensors: dict[str, Any]) -> Any:
        """Take back what `_serialize_to_tensors` gave."""
        raise NotImplementedError(f"{type(self).__name__} must define _restore_from_tensors")


class AutoTrackable(Trackable):
    """Depends on whatever trackable is assigned to an attribute, also inside lists and dicts."""

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get("_self_setattr_tracking", True) and not name.startswith("_self_"):
            value = tracked(value)
            child = as_child(value)
            if child is None:
                self._delete_tracking(name)
            else:
                self._track_trackable(child, name, overwrite=True)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._delete_tracking(name)
        super().__delattr__(name)

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """A SavedModel also keeps the tf.functions among the attributes and methods."""
        children = super()._trackable_children(save_type, **kwargs)
        if save_type == "savedmodel":
            attributes = ChainMap(vars(self), *map(dict, map(vars, type(self).__mro__)))
            names = [
                name for name, x in attributes.items() if hasattr(type(x), "_is_saved_function")
            ]
            children |= {name: getattr(self, name) for name in names}
        return children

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


def as_child(value: Any) -> Trackable | None:
    """What stands for `value` among an object's dependencies, if anything does."""
    if isinstance(value, tuple) and children_among(enumerate(value)):
        names = getattr(value, "_fields", ())
        return _DictWrapper({**dict(zip(names, value)), **{str(i): x for i, x in enumerate(value)}})
    return value if isinstance(value, Trackable) else None


def children_among(items: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    children = ((key, as_child(tracked(value))) for key, value in items)
    return {str(key): child for key, child in children if child is not None}


class ListWrapper(Trackable, UserList[Any], list[Any]):
    """A trackable view of a list: a change to either shows in both."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self.data = values if type(values) is list else list(values)
        self.data[:] = map(tracked, self.data)

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return children_among(enumerate(self.data))

    def append(self, item: Any) -> None:
        self.data.append(item := tracked(item))
        announce(self, [(len(self.data) - 1, item)])

    def insert(self, index: Any, item: Any) -> None:
        self.data.insert(index, tracked(item))
        announce(self, enumerate(self.data))

    def extend(self, items: Iterable[Any]) -> None:
        self.data.extend([tracked(item) for item in items])
        announce(self, enumerate(self.data))

    def copy(self) -> ListWrapper:
        return ListWrapper(self.data.copy())

    def __iadd__(self, items: Iterable[Any]) -> Any:  # type: ignore[misc]
        self.extend(items)
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = [*map(tracked, value)] if isinstance(key, slice) else tracked(value)
        announce(self, enumerate(self.data))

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
        for key, value in self.data.items():
            if not isinstance(key, str) and as_child(value) is not None:
                raise ValueError(f"a dict that is saved needs strings as keys, not {key!r}")
        return children_among(self.data.items())

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = value = tracked(value)
        announce(self, [(key, value)])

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
