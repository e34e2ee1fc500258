"""Static descriptions of tensors, and of values made of several tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.tensor import Tensor


class CompositeTensor:
    """A value made of tensors, which its `_type_spec` takes apart and puts together again."""

    @property
    def _type_spec(self) -> TypeSpec:
        raise NotImplementedError


class TypeSpec:
    """The static type of a tensor-like value.

    A subclass gives `_serialize`, the arguments of its constructor. Comparison derives from that:
    shapes and specs in it may be more or less specific, and all else must be equal. The underscored
    names are the protocol that TensorFlow's users implement.
    """

    __slots__ = ()

    @property
    def value_type(self) -> type:
        raise NotImplementedError

    def _serialize(self) -> tuple[Any, ...]:
        raise NotImplementedError

    @property
    def _component_specs(self) -> Any:
        """A nest of specs that matches `_to_components`."""
        raise NotImplementedError

    def _to_components(self, value: Any) -> Any:
        raise NotImplementedError

    def _from_components(self, components: Any) -> Any:
        raise NotImplementedError

    @classmethod
    def _deserialize(cls, serialization: Sequence[Any]) -> Any:
        return cls(*serialization)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        other = spec_or_value
        if not isinstance(other, TypeSpec):
            other = type_spec_from_value(other)
        return type(self) is type(other) and _compatible(self._serialize(), other._serialize())

    def is_subtype_of(self, other: Any) -> bool:
        return isinstance(other, TypeSpec) and other.most_specific_common_supertype([self]) == other

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Any:
        fields = self._serialize()
        for other in others:
            if type(other) is not type(self):
                return None
            try:
                fields = _common(fields, other._serialize())
            except ValueError:
                return None
        return self._deserialize(fields)

    def most_specific_compatible_type(self, other: TypeSpec) -> Any:
        result = self.most_specific_common_supertype([other])
        if result is None:
            raise ValueError(f"no type covers both {self} and {other}")
        return result

    def __eq__(self, other: object) -> bool:
        same_type = isinstance(other, TypeSpec) and type(self) is type(other)
        return same_type and self._serialize() == other._serialize()  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((type(self), _hashable(self._serialize())))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._serialize()

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._serialize()!r}"


def _paired(a: Any, b: Any) -> list[tuple[Any, Any]] | None:
    """The matching items of two containers of the same form."""
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return [(a[key], b[key]) for key in a]
    if isinstance(a, (tuple, list)) and type(a) is type(b) and len(a) == len(b):
        return list(zip(a, b))
    return None


def _compatible(a: Any, b: Any) -> bool:
    if isinstance(a, (TensorShape, TypeSpec)):
        return type(a) is type(b) and a.is_compatible_with(b)
    pairs = _paired(a, b)
    return a == b if pairs is None else all(_compatible(*pair) for pair in pairs)


def _common(a: Any, b: Any) -> Any:
    if isinstance(a, (TensorShape, TypeSpec)):
        result = a.most_specific_common_supertype([b])
        if result is not None:
            return result
    elif (pairs := _paired(a, b)) is not None:
        items = [_common(*pair) for pair in pairs]
        if isinstance(a, dict):
            return dict(zip(a, items))
        return type(a)(*items) if hasattr(a, "_fields") else type(a)(items)
    elif a == b:
        return a
    raise ValueError(f"{a} and {b} differ")


def _hashable(field: Any) -> Any:
    if isinstance(field, dict):
        return frozenset((key, _hashable(item)) for key, item in field.items())
    return tuple(map(_hashable, field)) if isinstance(field, (tuple, list)) else field


class TensorSpec(TypeSpec):
    """The shape and dtype of a tensor. The name only labels it."""

    __slots__ = ("dtype", "name", "shape")

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        self.shape, self.dtype, self.name = TensorShape(shape), dtypes.as_dtype(dtype), name

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> TensorSpec:
        return cls(spec.shape, spec.dtype, name or spec.name)

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> TensorSpec:
        if not isinstance(tensor, Tensor):
            raise ValueError(f"expected a tensor, not {tensor!r}")
        return cls(
            tensor.shape, tensor.dtype, name or (hasattr(tensor, "op") and tensor.op.name) or None
        )

    @property
    def value_type(self) -> type:
        return Tensor

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.name

    @property
    def _component_specs(self) -> Any:
        return self

    def _to_components(self, value: Any) -> Any:
        return value

    def _from_components(self, components: Any) -> Any:
        return components

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        other = spec_or_tensor
        dense = isinstance(other, TensorSpec) or not isinstance(other, (TypeSpec, CompositeTensor))
        dense = dense and hasattr(other, "dtype")
        return dense and self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Any:
        if any(not isinstance(each, TensorSpec) or each.dtype is not self.dtype for each in others):
            return None
        shape = self.shape.most_specific_common_supertype([each.shape for each in others])
        name = self.name if all(each.name == self.name for each in others) else None
        return TensorSpec(shape, self.dtype, name)

    def is_subtype_of(self, other: Any) -> bool:
        if not isinstance(other, TensorSpec) or (self.name and other.name not in (None, self.name)):
            return False
        return self.dtype is other.dtype and self.shape.is_subtype_of(other.shape)

    # The rest of the TraceType protocol, for users' types that are made of specs.

    def flatten(self) -> list[TensorSpec]:
        return [self]

    def to_tensors(self, value: Tensor) -> list[Tensor]:
        return [value]

    def from_tensors(self, tensors: Iterator[Tensor]) -> Tensor:
        return next(tensors)

    def placeholder_value(self, placeholder_context: Any) -> Tensor:
        return self.from_tensors(placeholder_context)

    def cast(self, value: Any, casting_context: Any) -> Tensor:
        tensor = convert_to_tensor(value, self.dtype)
        if not self.shape.is_compatible_with(tensor.shape):
            raise TypeError(f"a tensor of shape {tensor.shape} cannot stand for {self}")
        return tensor

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
        )


def type_spec_from_value(value: Any) -> TypeSpec:
    """The most specific TypeSpec of a tensor, a composite, or anything convertible to a tensor."""
    if hasattr(type(value), "_type_spec"):
        return value._type_spec
    if isinstance(value, Tensor):
        return TensorSpec(value.shape, value.dtype)
    try:
        return type_spec_from_value(convert_to_tensor(value))
    except ValueError as error:
        raise TypeError(f"{value!r:.80} has no TypeSpec: {error}") from None
