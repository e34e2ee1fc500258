"""Values that have a part in each replica."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import nest, replication
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Operation
from tensorbrook._src.core.specs import CompositeTensor, TypeSpec, type_spec_from_value
from tensorbrook._src.core.tensor import Operators, Tensor
from tensorbrook._src.state.variable import Variable


class DistributedValues:
    """A value for each replica of this worker. `Strategy.run` gives each replica its own."""

    values: tuple[Any, ...]

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = tuple(values)

    def _text(self, render: Callable[[Any], str]) -> str:
        parts = ",\n".join(f"  {index}: {render(value)}" for index, value in enumerate(self.values))
        return f"{type(self).__name__}:{{\n{parts}\n}}"

    def __repr__(self) -> str:
        return self._text(repr)

    def __str__(self) -> str:
        return self._text(str)


class PerReplica(DistributedValues, replication.Parts, CompositeTensor):
    """Values that may differ between the replicas."""

    @property
    def _type_spec(self) -> PerReplicaSpec:
        return PerReplicaSpec(*map(type_spec_from_value, self.values))


class PerReplicaSpec(TypeSpec):
    """The type of a PerReplica: a spec for each replica."""

    def __init__(self, *value_specs: TypeSpec) -> None:
        self._value_specs = value_specs

    @property
    def value_type(self) -> type:
        return PerReplica

    def _serialize(self) -> tuple[Any, ...]:
        return self._value_specs

    @property
    def _component_specs(self) -> Any:
        return self._value_specs

    def _to_components(self, value: PerReplica) -> Any:
        return value.values

    def _from_components(self, components: Any) -> PerReplica:
        return PerReplica(components)


class Mirrored(DistributedValues, Operators):
    """Copies of one value, which can be used as that value."""

    def _local(self) -> Any:
        place = replication.current.get()
        return self.values[(place and place.copy or 0) % len(self.values)]

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return convert_to_tensor(self._local(), dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._local(), dtype)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._local())

    def __bool__(self) -> bool:
        return bool(self._local())

    def __int__(self) -> int:
        return int(self._local())

    def __float__(self) -> float:
        return float(self._local())

    def __getattr__(self, name: str) -> Any:
        if name == "values" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._local(), name)


def container_of(value: Any) -> Any:
    """The distributed variable that `value` is a copy of, or else `value`."""
    reference = getattr(value, "_distributed_container", None)
    container = None if reference is None else reference()
    is_copy = container is not None and any(each is value for each in container.values)
    return container if is_copy else value


def _children(value: Any) -> Sequence[Any] | None:
    return nest.children_of(value, False) if isinstance(value, (list, tuple, Mapping)) else None


def regroup(parts: Sequence[Any], wrap: Callable[[Sequence[Any]], Any] = PerReplica) -> Any:
    """One nest from a nest for each replica. A leaf that they all share is left as it is."""
    first = parts[0]
    if _children(first) is not None:
        rows: list[Any] = list(map(_children, parts))
        keys = [set(each) if isinstance(each, Mapping) else None for each in parts]
        if any(x is None or len(x) != len(rows[0]) or k != keys[0] for x, k in zip(rows, keys)):
            raise AssertionError(f"the replicas gave different structures: {parts!r:.400}")
        return nest.rebuild(first, [regroup(column, wrap) for column in zip(*rows)])
    if isinstance(first, Operation):
        return first  # A function runs its stateful operations whether or not it returns them.
    container = container_of(first)
    return container if all(container_of(each) is container for each in parts) else wrap(parts)


def _map_distributed(function: Callable[[Any], Any], value: Any) -> Any:
    """A container with nothing distributed in it stays the same object."""
    if isinstance(value, DistributedValues):
        return function(value)
    children = nest.children_of(value, False) or ()
    mapped = [_map_distributed(function, child) for child in children]
    return value if all(a is b for a, b in zip(mapped, children)) else nest.rebuild(value, mapped)


def select(index: int, structure: Any) -> Any:
    """One replica's part of a nest. Distributed variables know their replica by themselves."""

    def part(value: DistributedValues) -> Any:
        if isinstance(value, Mirrored):
            return value.values[index % len(value.values)]
        return value if isinstance(value, Variable) else value.values[index]

    return _map_distributed(part, structure)


def local_results(structure: Any) -> tuple[Any, ...]:
    """Each replica's part of a nest, or only the nest if nothing in it is distributed."""
    counts = [len(x.values) for x in nest.flatten(structure) if isinstance(x, DistributedValues)]
    return tuple(
        _map_distributed(lambda value: value.values[index], structure)  # noqa: B023
        for index in range(min(counts, default=1))
    )
