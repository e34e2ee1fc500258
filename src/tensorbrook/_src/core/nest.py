"""Nested lists, tuples, dicts and attrs classes, with tensors or anything else at the leaves."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Operators


def children_of(node: Any, expand: bool) -> Sequence[Any] | None:
    """The children in flattening order, or None for a leaf."""
    kind = type(node)
    if kind is list or kind is tuple:
        return node
    if isinstance(node, (Operators, str, bytes, range)):
        return None
    if isinstance(node, Mapping):
        return [node[key] for key in _sorted_keys(node)]
    if isinstance(node, (Sequence, MappingView)):
        return list(node)  # type: ignore[arg-type]
    if hasattr(kind, "__attrs_attrs__"):
        return [getattr(node, field.name) for field in node.__attrs_attrs__]
    if hasattr(kind, "__tf_flatten__"):
        return node.__tf_flatten__()[1]
    if expand and isinstance(node, CompositeTensor):
        return [node._type_spec._to_components(node)]
    if expand and isinstance(node, TypeSpec) and not isinstance(node, TensorSpec):
        return [node._component_specs]
    return None


def keys_of(node: Any, count: int) -> Sequence[Any]:
    """The key, field or position of each of a container's `count` children."""
    if isinstance(node, Mapping):
        return _sorted_keys(node)
    if hasattr(type(node), "__attrs_attrs__"):
        return [field.name for field in node.__attrs_attrs__]
    return getattr(node, "_fields", range(count))


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError(f"the keys of a nested dict must be sortable: {list(mapping)}") from None


def rebuild(like: Any, children: list[Any]) -> Any:
    kind = type(like)
    if kind is list or isinstance(like, MappingView):
        return children
    if isinstance(like, Mapping):
        by_key = dict(zip(_sorted_keys(like), children))
        ordered = {key: by_key[key] for key in like}
        return ordered if kind is dict else _mapping_like(like, ordered)
    if isinstance(like, CompositeTensor):
        return like._type_spec._from_components(children[0])
    if isinstance(like, TypeSpec):
        return like._from_components(children[0])
    if hasattr(kind, "__tf_unflatten__"):
        return kind.__tf_unflatten__(like.__tf_flatten__()[0], tuple(children))
    if hasattr(kind, "_fields") or hasattr(kind, "__attrs_attrs__"):
        return kind(*children)
    return kind(children)


def _mapping_like(like: Any, items: dict[Any, Any]) -> Any:
    """A subclass's constructor may take something else than items, so they are set afterwards."""
    kind = type(like)
    try:
        result = kind(like.default_factory) if isinstance(like, collections.defaultdict) else kind()
        for key, item in items.items():
            result[key] = item
    except (TypeError, NotImplementedError):  # It needs its items, or is frozen.
        return kind(items)
    return result


def is_nested(seq: Any) -> bool:
    """Whether `seq` is a container that the other functions here look into."""
    return children_of(seq, False) is not None


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves, depth first. A dict's values come in the order of its sorted keys."""
    children = children_of(structure, expand_composites)
    if children is None:
        return [structure]
    leaves = []
    for child in children:
        if isinstance(child, Operators):
            leaves.append(child)
        else:
            leaves += flatten(child, expand_composites)
    return leaves


def _fill(structure: Any, leaves: Iterator[Any], expand: bool) -> Any:
    children = children_of(structure, expand)
    if children is None:
        return next(leaves)
    return rebuild(structure, [_fill(child, leaves, expand) for child in children])


def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    """A nest shaped like `structure`, with the items of `flat_sequence` as its leaves."""
    if not (is_nested(flat_sequence) or isinstance(flat_sequence, range)):
        raise TypeError(f"flat_sequence must be a sequence, not {type(flat_sequence).__name__}")
    count = len(flatten(structure, expand_composites))
    if count != len(flat_sequence):
        raise ValueError(f"the structure has {count} leaves, but {len(flat_sequence)} were given")
    return _fill(structure, iter(flat_sequence), expand_composites)


def map_structure(func: Callable[..., Any], *structure: Any, **kwargs: Any) -> Any:
    """Apply `func` to the matching leaves of one or more nests of the same structure."""
    check_types, expand = kwargs.pop("check_types", True), kwargs.pop("expand_composites", False)
    if kwargs:
        raise ValueError(f"map_structure has no argument named {next(iter(kwargs))!r}")
    if not callable(func):
        raise TypeError(f"func must be callable, not {func!r}")
    if not structure:
        raise ValueError("map_structure needs at least one structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand)
    results = [func(*leaves) for leaves in zip(*(flatten(each, expand) for each in structure))]
    return _fill(structure[0], iter(results), expand)


def dict_keys(structure: Any) -> list[tuple[Any, ...]]:
    """For each leaf, the keys of the dicts on the way to it."""
    children = children_of(structure, False)
    if children is None:
        return [()]
    keys = [(key,) for key in _sorted_keys(structure)] if isinstance(structure, Mapping) else None
    return [
        (keys[place] if keys else ()) + path
        for place, child in enumerate(children)
        for path in dict_keys(child)
    ]


def _container_type(node: Any) -> Any:
    if isinstance(node, (CompositeTensor, TypeSpec)):
        return type(getattr(node, "_type_spec", node))
    if hasattr(node, "_fields"):
        return type(node).__name__, node._fields
    return next((kind for kind in (list, Mapping) if isinstance(node, kind)), type(node))


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raise ValueError if two nests differ in form, and TypeError if they differ in containers."""
    first, second = children_of(nest1, expand_composites), children_of(nest2, expand_composites)
    if first is None and second is None:
        return
    error: type[Exception] = ValueError
    if first is None or second is None:
        problem = "only one of them is a container"
    elif check_types and _container_type(nest1) != _container_type(nest2):
        error, problem = TypeError, "their types differ"
    elif len(first) != len(second):
        problem = "their lengths differ"
    elif check_types and isinstance(nest1, Mapping) and set(nest1) != set(nest2):
        problem = "their keys differ"
    else:
        for pair in zip(first, second):
            assert_same_structure(*pair, check_types, expand_composites)
        return
    raise error(f"{nest1!r:.200} and {nest2!r:.200} do not have the same structure: {problem}")
