"""tf.experimental.Optional: a value that may be missing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, mode
from tensorbrook._src.core.op import Call, Op, no_gradient
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tensorbrook._src.core.storage import Variant
from tensorbrook._src.core.tensor import Tensor, as_storage
from tensorbrook._src.data import structure
from tensorbrook._src.data.plans.plan import ELEMENT_ATTRS
from tensorbrook._src.data.plans.streams import Element
from tensorbrook._src.data.structure import Structure
from tensorbrook._src.ops import arithmetic, creation


class Maybe(Variant):
    """An element, or None. As a gradient, None stands for zeros."""

    __slots__ = ("element",)

    def __init__(self, element: Element | None) -> None:
        self.element = element

    def zeros_like(self) -> Maybe:
        return Maybe(None)

    def add(self, other: Maybe) -> Maybe:
        if self.element is None or other.element is None:
            return other if self.element is None else self
        pairs = zip(self.element, other.element)
        return Maybe(
            tuple(a.add(b) if isinstance(a, Variant) else as_storage(a + b) for a, b in pairs)
        )


def _get_value(optional: Maybe, output_types: Any, output_shapes: Any) -> Element:
    if optional.element is None:
        raise ValueError("the Optional is empty")
    found = [dtypes.OF_STORAGE[each.dtype] for each in optional.element]
    if found != list(output_types):
        raise ValueError(f"the Optional holds {found}, not {output_types}")
    return optional.element


def _from_value_gradient(call: Call, g: Tensor) -> list[Tensor]:
    zeros = FROM_VALUE(*map(creation.zeros_like, call.inputs))
    specs = [TensorSpec(each.shape, each.dtype) for each in call.inputs]
    return GET_VALUE(arithmetic.add_n([g, zeros]), **Structure(tuple(specs)).attrs)


NONE = Op(
    "OptionalNone() -> optional: variant",
    kernel=lambda: Maybe(None),
    shape=lambda: (),
    gradient=no_gradient,
)
FROM_VALUE = Op(
    "OptionalFromValue(components: *Toutput_types) -> optional: variant",
    kernel=lambda *components: Maybe(components),
    shape=lambda *components: (),
    gradient=_from_value_gradient,
)
HAS_VALUE = Op(
    "OptionalHasValue(optional: variant) -> has_value: bool",
    kernel=lambda optional: np.array(optional.element is not None),
    shape=lambda optional: (),
    gradient=no_gradient,
    self_checking=True,
)
GET_VALUE = Op(
    f"OptionalGetValue(optional: variant, *, {ELEMENT_ATTRS}) -> components: *output_types",
    kernel=_get_value,
    shape=lambda optional, output_types, output_shapes: output_shapes,
    gradient=lambda call, *gradients: [FROM_VALUE(*gradients)],
    self_checking=True,
)


class Optional(CompositeTensor):
    """An element of a dataset, or nothing."""

    def __init__(self, variant: Tensor, element_spec: Any, known: Structure | None = None) -> None:
        # Keras assigns to `_element_spec`, once it has learned what an empty Optional would hold.
        self._variant_tensor, self._element_spec, self._known = variant, element_spec, known

    @staticmethod
    def empty(element_spec: Any) -> Optional:
        """An Optional with no value."""
        return Optional(NONE(), element_spec)

    @staticmethod
    def from_value(value: Any) -> Optional:
        """An Optional that holds a nest of tensors and composites."""
        value = structure.normalize(value)
        known = Structure(structure.spec_of(value))
        return Optional(FROM_VALUE(*known.to_tensors(value)), known.spec, known)

    @property
    def element_spec(self) -> Any:
        return self._element_spec

    def has_value(self, name: str | None = None) -> Tensor:
        """A bool scalar."""
        return HAS_VALUE(self._variant_tensor, name=name)

    def get_value(self, name: str | None = None) -> Any:
        """The value. InvalidArgumentError if there is none."""
        known, variant = self._known, self._variant_tensor
        if known is None or known.spec is not self._element_spec:
            known = self._known = Structure(self._element_spec)
        elif mode.current() is mode.EAGER and (element := variant.contents.element) is not None:
            return known.from_storages(element)
        return known.from_tensors(GET_VALUE(variant, **known.attrs, name=name))

    @property
    def _type_spec(self) -> OptionalSpec:
        return OptionalSpec(self._element_spec)


class OptionalSpec(TypeSpec):
    """The type of an Optional. An element spec of None is not known yet, and fits any other."""

    def __init__(self, element_spec: Any) -> None:
        self._element_spec = element_spec

    @staticmethod
    def from_value(value: Optional) -> OptionalSpec:
        return value._type_spec

    @property
    def value_type(self) -> type:
        return Optional

    def _serialize(self) -> tuple[Any, ...]:
        return (self._element_spec,)

    @property
    def _component_specs(self) -> Any:
        return [structure.VARIANT_SPEC]

    def _to_components(self, value: Optional) -> Any:
        return [value._variant_tensor]

    def _from_components(self, components: Any) -> Optional:
        return Optional(components[0], self._element_spec)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        other = getattr(spec_or_value, "_type_spec", spec_or_value)
        if isinstance(other, OptionalSpec) and None in (self._element_spec, other._element_spec):
            return True
        return super().is_compatible_with(other)

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Any:
        known = [each for each in (self, *others) if each != OptionalSpec(None)] or [self]
        if not isinstance(known[0], OptionalSpec):
            return None
        return TypeSpec.most_specific_common_supertype(known[0], known[1:])
