"""Binding a call's arguments to a Python function's parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from inspect import Parameter
from typing import Any

from tensorbrook._src.core import dtypes, nest
from tensorbrook._src.core.specs import TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.tracing.trace_types import Object, ValueType, VariableType, type_of

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_ANYTHING = inspect.Signature(
    [Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)]
)
# An argument's label is its position if it is passed by position, and else its name.
Label = int | str


def _signature(func: Callable[..., Any]) -> inspect.Signature:
    """A decorator may have parameters of its own. If not, it has those of what it wraps."""
    own = inspect.signature(func, follow_wrapped=False)
    kinds = [each.kind for each in own.parameters.values()]
    passes_all_on = kinds == [Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD]
    return inspect.signature(func) if passes_all_on else own


class Parameters:
    """The parameters of a Python function."""

    def __init__(self, func: Callable[..., Any]) -> None:
        try:
            self.signature = _signature(func)
        except ValueError:
            self.signature = _ANYTHING
        listed = self.signature.parameters.values()
        self.positional = [each.name for each in listed if each.kind in _POSITIONAL]
        self._all_positional = len(self.positional) == len(listed)
        rest = [each.name for each in listed if each.kind is Parameter.VAR_POSITIONAL]
        self._rest = rest[0] if rest else None
        self._rank = {
            each.name: rank
            for rank, each in enumerate(listed)
            if each.kind is Parameter.POSITIONAL_OR_KEYWORD
        }

    def in_order(self, keywords: dict[str, Any]) -> list[str]:
        """The keywords in the order that `bind` gives to their values."""
        if len(keywords) == 1:
            return [*keywords]
        rank, last = self._rank, len(self.positional)
        return sorted(keywords, key=lambda name: (rank.get(name, last), name))

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[Label, Any]:
        """Every argument, defaults included: the positional ones, then the rest by name."""
        if self._all_positional and not kwargs and len(args) == len(self.positional):
            return dict(enumerate(args))
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return dict([*enumerate(bound.args), *sorted(bound.kwargs.items())])

    def bind_given(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[Label, Any]:
        """Only the arguments that were given, under the labels that `bind` uses."""
        given: dict[Label, Any] = dict(enumerate(args))
        for name, value in kwargs.items():
            label = self._rank.get(name, name)
            if label in given:
                raise TypeError(f"argument {name!r} was given twice")
            given[label] = value
        return given

    def name_of(self, label: Label) -> str:
        if isinstance(label, str):
            return label
        extra = label - len(self.positional)
        return self.positional[label] if extra < 0 else f"{self._rest or 'args'}_{extra}"

    def kind_of(self, label: Label) -> Any:
        if isinstance(label, str):
            return Parameter.KEYWORD_ONLY
        by_keyword = self.name_of(label) in self._rank and self._rest is None
        return Parameter.POSITIONAL_OR_KEYWORD if by_keyword else Parameter.POSITIONAL_ONLY


def split(arguments: dict[Label, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Bound arguments as `args` and `kwargs`."""
    args = tuple(value for label, value in arguments.items() if isinstance(label, int))
    return args, {label: value for label, value in arguments.items() if isinstance(label, str)}


def check_input_signature(input_signature: Any) -> tuple[Any, ...]:
    if not isinstance(input_signature, (list, tuple)):
        raise TypeError(f"input_signature must be a list or a tuple, not {input_signature!r}")
    for spec in nest.flatten(input_signature):
        if not isinstance(spec, TypeSpec):
            raise TypeError(f"input_signature must hold only specs, but has {spec!r}")
    return tuple(input_signature)


def _first_places(items: Iterable[Any]) -> tuple[int, ...]:
    """Where each item occurs for the first time."""
    seen: dict[Any, int] = {}
    return tuple(seen.setdefault(item, place) for place, item in enumerate(items))


class CallType:
    """The types of all the arguments of a call."""

    __slots__ = ("_is_exact", "aliases", "key", "parameters", "types")

    def __init__(self, parameters: Parameters, types: dict[Label, ValueType]) -> None:
        self.parameters, self.types = parameters, types
        # Which of the variables among the arguments are the same one.
        self.aliases = _first_places(
            leaf.handle_id for leaf in self._leaves() if isinstance(leaf, VariableType)
        )
        self.key = (self.aliases, *types, *[each.key for each in types.values()])
        self._is_exact: bool | None = None

    @classmethod
    def of(cls, parameters: Parameters, arguments: dict[Label, Any]) -> CallType:
        return cls(parameters, {label: type_of(value) for label, value in arguments.items()})

    @property
    def is_exact(self) -> bool:
        """Of two exact types, one covers the other only if their keys are equal."""
        if self._is_exact is None:
            self._is_exact = all(leaf.is_exact() for leaf in self._leaves())
        return self._is_exact

    def covers(self, other: CallType) -> bool:
        if self.types.keys() != other.types.keys() or self.aliases != other.aliases:
            return False
        return all(each.covers(other.types[label]) for label, each in self.types.items())

    def join(self, other: CallType) -> CallType | None:
        if self.types.keys() != other.types.keys() or self.aliases != other.aliases:
            return None
        types: Any = {label: each.join(other.types[label]) for label, each in self.types.items()}
        return None if None in types.values() else CallType(self.parameters, types)

    def named(self) -> Iterator[tuple[str, ValueType]]:
        return ((self.parameters.name_of(label), each) for label, each in self.types.items())

    def _leaves(self) -> list[ValueType]:
        return [leaf for each in self.types.values() for leaf in each.leaves()]

    def objects(self) -> list[Any]:
        """The objects that the types refer to weakly."""
        return [leaf.reference() for leaf in self._leaves() if isinstance(leaf, Object)]

    def take_apart(self, arguments: dict[Label, Any]) -> list[Tensor]:
        """The graph's inputs. Arguments with no tensors in them may be left out."""
        tensors: list[Tensor] = []
        label: Label = 0
        try:
            for label in arguments:
                if label not in self.types:
                    raise TypeError("there is no such parameter")
            for label, each in self.types.items():
                if label in arguments:
                    each.take_apart(arguments[label], tensors)
                elif each.specs():
                    raise TypeError("it is missing")
        except TypeError as error:
            raise TypeError(f"argument {self.parameters.name_of(label)!r}: {error}") from None
        if self.aliases:
            handles = [each for each in tensors if each.dtype is dtypes.resource]
            if any(each is not handles[first] for each, first in zip(handles, self.aliases)):
                raise TypeError("arguments that were one variable in the trace must be one again")
        return tensors

    def changes_from(self, earlier: CallType) -> list[str]:
        """In words, each argument that keeps the trace for `earlier` from serving this call."""
        return [
            f"argument {self.parameters.name_of(label)!r} was "
            f"{earlier.types.get(label, 'absent')} and is now {self.types.get(label, 'absent')}"
            for label in self.types | earlier.types
            if label not in self.types.keys() & earlier.types.keys()
            or not earlier.types[label].covers(self.types[label])
        ]
