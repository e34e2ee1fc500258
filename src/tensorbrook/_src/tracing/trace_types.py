"""The types of a function's arguments, which decide whether a trace can be reused."""

from __future__ import annotations

import types
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, nest, replication, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import SymbolicTensor
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import shaping
from tensorbrook._src.tracing.trace_protocol import TraceType

PLAIN_TYPES = frozenset({bool, int, float, complex, str, bytes, range, type(None), dtypes.DType})


class ValueType:
    """A set of values that one trace serves. By default, those with an equal `key`."""

    __slots__ = ("key",)
    key: Any

    def covers(self, other: ValueType) -> bool:
        return self.key == other.key

    def join(self, other: ValueType) -> ValueType | None:
        """The narrowest type that covers both."""
        return self if self.key == other.key else None

    def leaves(self) -> Iterator[ValueType]:
        yield self

    def is_exact(self) -> bool:
        """Whether, of the leaves that say so, it covers only those with its own key."""
        return True

    def specs(self) -> list[TensorSpec]:
        """One for each tensor that a value is made of."""
        return []

    def take_apart(self, value: Any, tensors: list[Tensor]) -> None:
        """Append the tensors of `value`, converting it if need be, or raise TypeError."""
        if not self.covers(type_of(value)):
            raise TypeError(f"expected {self}, not {value!r:.80}")

    def build(self, tensors: Iterator[Tensor]) -> Any:
        """The value that is made of the next tensors."""
        raise NotImplementedError

    def describe(self, name: str | None) -> Any:
        """The value, with specs in place of tensors. Any `name` labels them."""
        return self.build(iter(()))


class Literal(ValueType):
    """One Python value."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        # Equality alone would confuse 1 with 1.0 and 0.0 with -0.0, and tell NaN from NaN.
        self.value, self.key = value, (type(value), repr(value) if type(value) is float else value)

    def build(self, tensors: Iterator[Tensor]) -> Any:
        return self.value

    def __repr__(self) -> str:
        return f"Literal[{self.value!r}]"


class Object(ValueType):
    """One object, or those equal to it. The trace does not keep it alive."""

    __slots__ = ("by_identity", "reference")

    def __init__(self, value: Any, by_identity: bool) -> None:
        self.reference, self.by_identity = self.weakly(value), by_identity
        self.key = (Object, id(value)) if by_identity else self.reference

    @staticmethod
    def weakly(value: Any, on_death: Callable[[Any], None] | None = None) -> weakref.ref[Any]:
        kind = weakref.WeakMethod if type(value) is types.MethodType else weakref.ref
        return kind(value, on_death)

    def covers(self, other: ValueType) -> bool:
        return self.key == other.key and self.reference() is not None

    def build(self, tensors: Iterator[Tensor]) -> Any:
        return self.reference()

    def __repr__(self) -> str:
        value = self.reference()
        return f"<{type(value).__name__} at {id(value):#x}>"


class TensorType(ValueType):
    __slots__ = ("dims", "dtype", "name")

    def __init__(self, dtype: dtypes.DType, dims: shapes.Dims, name: str | None = None) -> None:
        self.dtype, self.dims, self.name, self.key = dtype, dims, name, (dtype, dims, name)

    def covers(self, other: ValueType) -> bool:
        if not isinstance(other, TensorType) or other.dtype is not self.dtype:
            return False
        names_agree = self.name == other.name or None in (self.name, other.name)
        return names_agree and shapes.common(self.dims, other.dims) == self.dims

    def join(self, other: ValueType) -> TensorType | None:
        if not isinstance(other, TensorType) or other.dtype is not self.dtype:
            return None
        name = self.name if self.name == other.name else None
        return TensorType(self.dtype, shapes.common(self.dims, other.dims), name)

    def is_exact(self) -> bool:
        return self.name is None and shapes.is_known(self.dims)

    def specs(self) -> list[TensorSpec]:
        return [TensorSpec(self.dims, self.dtype, self.name)]

    def take_apart(self, value: Any, tensors: list[Tensor]) -> None:
        try:
            tensor = value if isinstance(value, Tensor) else convert_to_tensor(value, self.dtype)
        except ValueError as error:
            raise TypeError(f"expected {self}: {error}") from None
        dims = tensor.dims
        if tensor.dtype is not self.dtype or not (
            dims == self.dims or shapes.compatible(dims, self.dims)
        ):
            raise TypeError(f"expected {self}, not {TensorType(tensor.dtype, dims)}")
        if isinstance(tensor, SymbolicTensor) and shapes.merge(dims, self.dims) != dims:
            tensor = shaping.ensure_shape(tensor, self.dims)
        tensors.append(tensor)

    def build(self, tensors: Iterator[Tensor]) -> Any:
        return next(tensors)

    def describe(self, name: str | None) -> Any:
        return TensorSpec(self.dims, self.dtype, self.name or name)

    def __repr__(self) -> str:
        return repr(self.specs()[0])


class VariableType(ValueType):
    """Variables of one dtype, shape and trainability. The graph takes the handle as an input."""

    __slots__ = ("handle_id", "reference")

    def __init__(self, variable: Any) -> None:
        state = variable.handle.contents
        self.key = (VariableType, state.element_dtype, state.dims, state.trainable)
        self.handle_id, self.reference = id(variable.handle), weakref.ref(variable)

    def covers(self, other: ValueType) -> bool:
        if not isinstance(other, VariableType):
            return False
        _, dtype, dims, trainable = self.key
        _, other_dtype, other_dims, other_trainable = other.key
        alike = dtype is other_dtype and trainable == other_trainable
        return alike and shapes.common(dims, other_dims) == dims

    def is_exact(self) -> bool:
        return shapes.is_known(self.key[2])

    def specs(self) -> list[TensorSpec]:
        return [TensorSpec((), dtypes.resource)]

    def take_apart(self, value: Any, tensors: list[Tensor]) -> None:
        # Trainability shapes a trace, but a concrete function does not insist on it.
        state = value.handle.contents if stands_for_a_variable(value) else None
        _, dtype, dims, _ = self.key
        if (
            state is None
            or state.element_dtype is not dtype
            or not shapes.compatible(state.dims, dims)
        ):
            raise TypeError(f"expected {self}, not {value!r:.80}")
        tensors.append(value.handle)

    def build(self, tensors: Iterator[Any]) -> Any:
        """The traced function gets the variable itself, with all of its attributes."""
        placeholder, variable = next(tensors), self.reference()
        assert variable is not None
        placeholder.contents = variable.handle.contents
        placeholder.graph.substitute(variable.handle, placeholder)
        return variable

    def describe(self, name: str | None) -> Any:
        return self

    def __repr__(self) -> str:
        _, dtype, dims, trainable = self.key
        return f"VariableSpec(shape={shapes.TensorShape.of(dims)}, dtype={dtype!r}, {trainable=})"


class _SelfComparing(ValueType):
    """A type whose `key` knows its own subtypes and supertypes."""

    __slots__ = ()

    def __init__(self, key: Any) -> None:
        self.key = key

    def covers(self, other: ValueType) -> bool:
        return type(other) is type(self) and other.key.is_subtype_of(self.key)

    def join(self, other: ValueType) -> ValueType | None:
        if type(other) is not type(self):
            return None
        joined = self.key.most_specific_common_supertype([other.key])
        return None if joined is None else type(self)(joined)

    def is_exact(self) -> bool:
        return False

    def __repr__(self) -> str:
        return repr(self.key)


class CompositeType(_SelfComparing):
    __slots__ = ()
    key: TypeSpec

    def specs(self) -> list[TensorSpec]:
        return nest.flatten(self.key, expand_composites=True)

    def take_apart(self, value: Any, tensors: list[Tensor]) -> None:
        if not (hasattr(type(value), "_type_spec") and self.key.is_compatible_with(value)):
            raise TypeError(f"expected {self}, not {value!r:.200}")
        components = nest.flatten(self.key._to_components(value), expand_composites=True)
        tensors += map(convert_to_tensor, components)

    def build(self, tensors: Iterator[Tensor]) -> Any:
        components = [next(tensors) for _ in self.specs()]
        return nest.pack_sequence_as(self.key, components, expand_composites=True)

    def describe(self, name: str | None) -> Any:
        return self.key


class CustomType(_SelfComparing):
    """The TraceType that an object gave for itself."""

    __slots__ = ()
    key: TraceType

    def specs(self) -> list[TensorSpec]:
        return self.key.flatten()

    def take_apart(self, value: Any, tensors: list[Tensor]) -> None:
        super().take_apart(value, tensors)
        tensors += self.key.to_tensors(value)

    def build(self, tensors: Iterator[Tensor]) -> Any:
        return self.key.from_tensors(tensors)

    def describe(self, name: str | None) -> Any:
        return self.key if self.specs() else super().describe(name)


def _form(container: Any) -> Any:
    """All that matters of a container but its items."""
    if type(container) is tuple or isinstance(container, list):
        return tuple if type(container) is tuple else list
    if isinstance(container, Mapping):
        return dict, tuple(sorted(container))
    if hasattr(container, "_fields"):
        return type(container).__name__, container._fields
    if hasattr(container, "__tf_flatten__"):
        return type(container), container.__tf_flatten__()[0]
    return type(container)


class NestType(ValueType):
    __slots__ = ("form", "items", "like")

    def __init__(self, like: Any, items: list[ValueType]) -> None:
        self.like, self.items, self.form = like, items, _form(like)
        self.key = (self.form, *[item.key for item in items])

    def _matches(self, other: ValueType) -> bool:
        same_form = isinstance(other, NestType) and self.form == other.form
        return same_form and len(self.key) == len(other.key)

    def covers(self, other: Any) -> bool:
        return self._matches(other) and all(a.covers(b) for a, b in zip(self.items, other.items))

    def join(self, other: Any) -> ValueType | None:
        if not self._matches(other):
            return None
        items: list[Any] = [a.join(b) for a, b in zip(self.items, other.items)]
        return None if None in items else NestType(self.like, items)

    def leaves(self) -> Iterator[ValueType]:
        for item in self.items:
            yield from item.leaves()

    def specs(self) -> list[TensorSpec]:
        return [spec for item in self.items for spec in item.specs()]

    def take_apart(self, value: Any, tensors: list[Tensor]) -> None:
        children = nest.children_of(value, False)
        fits = isinstance(value, tuple) if self.form is tuple else _form(value) == self.form
        if children is None or not fits or len(children) != len(self.items):
            raise TypeError(f"expected {self}, not {value!r:.200}")
        for item, child in zip(self.items, children):
            item.take_apart(child, tensors)

    def build(self, tensors: Iterator[Tensor]) -> Any:
        return nest.rebuild(self.like, [item.build(tensors) for item in self.items])

    def _labels(self) -> Sequence[Any]:
        return nest.keys_of(self.like, len(self.items))

    def describe(self, name: str | None) -> Any:
        labelled = zip(self._labels(), self.items)
        return nest.rebuild(
            self.like, [item.describe(name and f"{name}_{key}") for key, item in labelled]
        )

    def __repr__(self) -> str:
        if isinstance(self.like, Mapping):
            return f"Dict{[list(pair) for pair in zip(self._labels(), self.items)]}"
        title = {list: "List", tuple: "Tuple"}.get(self.form, type(self.like).__name__)
        return f"{title}{self.items}"


def _is_array(value: Any) -> bool:
    is_instance = hasattr(type(value), "__array__") and hasattr(value, "shape")
    return is_instance and isinstance(getattr(value, "dtype", None), np.dtype)


def stands_for_a_variable(value: Any) -> bool:
    return hasattr(type(value), "_should_act_as_resource_variable")


def _type_of_spec(spec: Any) -> ValueType:
    if isinstance(spec, TensorSpec):
        return TensorType(spec.dtype, spec.shape.as_dims(), spec.name)
    return CompositeType(spec) if isinstance(spec, TypeSpec) else CustomType(spec)


def type_of_nest(value: Any, children: Sequence[Any], items: list[ValueType]) -> NestType:
    # The type must not keep the first call's tensors alive. A class may insist on real items.
    blanks = [None] * len(children)
    if issubclass(type(value), tuple) and hasattr(value, "_fields"):
        return NestType(tuple.__new__(type(value), blanks), items)  # Its constructor may too.
    plain = isinstance(value, (list, tuple, Mapping))
    return NestType(nest.rebuild(value, blanks) if plain else value, items)


def type_of(value: Any) -> ValueType:
    """The narrowest type of an argument. A spec stands for the values that it describes."""
    kind = type(value)
    if isinstance(value, Tensor):
        if value.dtype is dtypes.resource:
            return Object(value, by_identity=True)
        return TensorType(value.dtype, value.dims)
    if kind in PLAIN_TYPES or isinstance(value, np.character):
        return Literal(value)
    if stands_for_a_variable(value):
        distributed = replication.distributed_variable(value) is not None
        return Object(value, by_identity=True) if distributed else VariableType(value)
    if isinstance(value, TypeSpec):
        return _type_of_spec(value)
    if hasattr(kind, "__tf_tracing_type__"):
        return _type_of_spec(value.__tf_tracing_type__(None))
    if hasattr(kind, "_type_spec"):
        if any(map(stands_for_a_variable, nest.flatten(value, expand_composites=True))):
            return Object(value, by_identity=True)
        return _type_of_spec(value._type_spec)
    if _is_array(value):
        is_text = value.dtype.kind in "OSUT"
        return TensorType(dtypes.string if is_text else dtypes.as_dtype(value.dtype), value.shape)
    if isinstance(value, (list, tuple, Mapping)) or not isinstance(value, Sequence):
        children = nest.children_of(value, False)
        if children is not None:
            return type_of_nest(value, children, [type_of(child) for child in children])
    if kind.__hash__ is None:
        if hasattr(kind, "__array__"):  # A DataFrame, which has a dtype only as an array.
            return type_of(np.asarray(value))
        raise TypeError(
            f"a {kind.__name__} is not hashable, so it cannot be an argument of a tf.function; "
            "give its class __hash__ or __tf_tracing_type__"
        )
    try:
        return Object(value, by_identity=kind.__eq__ is object.__eq__)
    except TypeError:  # It takes no weak reference.
        return Literal(value)
