"""The TraceType protocol, for values that are their own type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any


class Literal:
    """A value that holds no tensors, so a trace sees it just as it is."""

    __slots__ = ()

    def is_subtype_of(self, other: Any) -> bool:
        return self == other

    def most_specific_common_supertype(self, types: Sequence[Any]) -> Any:
        return self if all(self == each for each in types) else None

    def placeholder_value(self, placeholder_context: Any) -> Any:
        return self

    def from_tensors(self, tensors: Iterator[Any]) -> Any:
        return self

    def to_tensors(self, value: Any) -> list[Any]:
        return []

    def flatten(self) -> list[Any]:
        return []

    def cast(self, value: Any, cast_context: Any) -> Any:
        if not self.is_subtype_of(value):
            raise AssertionError(f"{value!r} cannot stand for {self!r}")
        return value
