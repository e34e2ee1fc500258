"""tf.experimental.ExtensionType: an immutable record of tensors that is a composite tensor."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, ClassVar, Self

from tensorbrook._src.core import dtypes, nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import CompositeTensor, TensorSpec, TypeSpec, type_spec_from_value
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import comparisons, reductions, shaping
from tensorbrook._src.ops.extensions import fields

_TENSORS = (Tensor, CompositeTensor)
# The specs of the classes that set `__name__`, by the names under which they are saved.
SAVED_SPECS: dict[str, type[ExtensionTypeSpec]] = {}


class _Record:
    """What values and specs share. Fields can be set only in `__init__`, which converts them."""

    _record_type: ClassVar[type[ExtensionType]]
    _is_spec: ClassVar[bool]
    _under_construction = False

    @classmethod
    def _of(cls, values: dict[str, Any]) -> Self:
        """One with these fields, whatever its own constructor takes."""
        record = object.__new__(cls)
        vars(record).update(values)
        return record

    def _fields(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self._record_type._defaults}

    def _finish(self) -> None:
        for name, kind in self._record_type._field_types().items():
            if name not in vars(self):
                raise ValueError(f"the field {name!r} of {type(self).__qualname__} was not set")
            try:
                vars(self)[name] = fields.convert(vars(self)[name], kind, self._is_spec)
            except TypeError as error:
                raise TypeError(f"{type(self).__qualname__}.{name}: {error}") from None
        self.__validate__()

    def __validate__(self) -> None:
        """A subclass may check its fields here, after they have been converted."""

    def _check_changeable(self, name: str) -> None:
        if not (self._under_construction and name in self._record_type._defaults):
            raise AttributeError(f"cannot change {name!r}: only __init__ sets the declared fields")

    def __setattr__(self, name: str, value: Any) -> None:
        self._check_changeable(name)
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        self._check_changeable(name)
        del vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self._fields(),)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__qualname__}({listed})"


def _install_constructor(cls: Any, defaults: dict[str, Any]) -> None:
    """Wrap the class's own `__init__`, or one that takes the fields."""
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    empty, parameters = inspect.Parameter.empty, [inspect.Parameter("self", kind)]
    for name, default in defaults.items():
        if default is empty and parameters[-1].default is not empty:
            kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default))
    signature = inspect.Signature(parameters)

    def take_fields(*args: Any, **kwargs: Any) -> None:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        vars(bound.arguments.pop("self")).update(bound.arguments)

    vars(take_fields)["__signature__"] = signature
    own = vars(cls).get("__init__", take_fields)

    @functools.wraps(own)
    def construct(self: _Record, /, *args: Any, **kwargs: Any) -> None:
        if self._under_construction:  # A subclass's constructor is calling.
            return own(self, *args, **kwargs)
        vars(self)["_under_construction"] = True
        own(self, *args, **kwargs)
        del vars(self)["_under_construction"]
        self._finish()

    cls.__init__ = construct


def _replaced(structure: Any, kinds: Any, change: Callable[[Any], Any]) -> Any:
    """A nest with `change` applied to the leaves that are of these kinds."""
    return nest.map_structure(lambda x: change(x) if isinstance(x, kinds) else x, structure)


def _leaves(structure: Any, kinds: Any) -> tuple[Any, ...]:
    return tuple(leaf for leaf in nest.flatten(structure) if isinstance(leaf, kinds))


class ExtensionTypeSpec(_Record, TypeSpec):
    """The base of each ExtensionType's `Spec`, which has its fields with specs for tensors."""

    _is_spec = True
    _saved_name: ClassVar[str | None] = None

    @classmethod
    def from_value(cls, value: ExtensionType) -> Any:
        return value._type_spec

    @property
    def value_type(self) -> type:
        return self._record_type

    def _serialize(self) -> tuple[Any, ...]:
        return tuple(self._fields().items())

    @classmethod
    def _deserialize(cls, serialization: Any) -> Self:
        return cls._of(dict(serialization))

    # Components come in the order of the fields, not of their names.
    @property
    def _component_specs(self) -> Any:
        return _leaves([*self._fields().values()], TypeSpec)

    def _to_components(self, value: ExtensionType) -> Any:
        return _leaves([*value._fields().values()], (*_TENSORS, TypeSpec))

    def _from_components(self, components: Any) -> ExtensionType:
        remaining, own = iter(components), self._fields()
        filled = _replaced([*own.values()], TypeSpec, lambda spec: next(remaining))
        return self._record_type._of(dict(zip(own, filled)))


class _BatchableSpec(ExtensionTypeSpec):
    def _reshaped(self, change: Callable[[TensorShape], Any]) -> Self:
        def reshape(leaf: Any) -> Any:
            if isinstance(leaf, _BatchableSpec):
                return leaf._reshaped(change)
            if isinstance(leaf, TensorShape):
                return leaf if leaf.rank is None else change(leaf)
            if isinstance(leaf, TensorSpec):
                return TensorSpec(reshape(leaf.shape), leaf.dtype)
            raise NotImplementedError(f"an ExtensionType that holds a {leaf} cannot be batched")

        return self._of(_replaced(self._fields(), (TypeSpec, TensorShape), reshape))

    def _batch(self, batch_size: int | None) -> Self:
        return self._reshaped(TensorShape([batch_size]).concatenate)

    def _unbatch(self) -> Self:
        return self._reshaped(lambda shape: shape.with_rank_at_least(1)[1:])


class ExtensionType(_Record, CompositeTensor):
    """A subclass declares its fields by annotations, and gets a constructor and a `Spec`.

    A nested class named `Spec` adds its methods to that. To be an argument or a result of a saved
    function, the class must set `__name__`.
    """

    _is_spec = False
    _defaults: ClassVar[dict[str, Any]] = {}  # Of every field, in order.
    _spec_base: ClassVar[type[ExtensionTypeSpec]] = ExtensionTypeSpec
    _resolved: ClassVar[dict[str, Any]]
    Spec: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            return
        if "__batch_encoder__" in vars(cls):
            raise NotImplementedError("an ExtensionType cannot have its own __batch_encoder__")
        cls._record_type = cls
        defaults: dict[str, Any] = {}
        for base in reversed(cls.__bases__):
            defaults |= getattr(base, "_defaults", {})
        for name, kind in inspect.get_annotations(cls).items():
            if hasattr(ExtensionType, name) or name in ("self", "Spec"):
                raise ValueError(f"a field of an ExtensionType cannot be named {name!r}")
            fields.check_annotation(kind)
            defaults[name] = vars(cls).get(name, inspect.Parameter.empty)
        cls._defaults = defaults
        _install_constructor(cls, defaults)

        added = dict(vars(cls.Spec)) if "Spec" in vars(cls) else {}
        if clashes := added.keys() & defaults:
            raise ValueError(f"{cls.__name__}.Spec redefines the fields {sorted(clashes)}")
        added = {name: x for name, x in added.items() if name not in ("__dict__", "__weakref__")}
        added |= {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Spec"}
        cls.Spec = type(f"{cls.__name__}.Spec", (cls._spec_base,), added | {"_record_type": cls})
        _install_constructor(cls.Spec, dict.fromkeys(defaults, inspect.Parameter.empty))
        if "__name__" in vars(cls):
            cls.Spec._saved_name = f"{vars(cls)['__name__']}.Spec"
            SAVED_SPECS[cls.Spec._saved_name] = cls.Spec

    @classmethod
    def _field_types(cls) -> dict[str, Any]:
        """They are resolved on first use, so that an annotation can name its own class."""
        if "_resolved" not in vars(cls):
            hints = typing.get_type_hints(cls, localns={cls.__name__: cls})
            for name in cls._defaults:
                fields.check_annotation(hints[name])
            cls._resolved = {name: hints[name] for name in cls._defaults}
        return cls._resolved

    @functools.cached_property
    def _type_spec(self) -> Any:
        return self.Spec._of(_replaced(self._fields(), _TENSORS, type_spec_from_value))

    def __eq__(self, other: Any) -> Any:
        """Whether all the fields are equal: a scalar tensor, unless the specs tell already."""
        if type(self) is not type(other) or self._type_spec != other._type_spec:
            return False
        same = convert_to_tensor(True)
        for a, b in zip(nest.flatten(self, True), nest.flatten(other, True)):
            for pair in ((shaping.shape(a), shaping.shape(b)), (a, b)):
                same &= reductions.reduce_all(
                    comparisons.EQUAL(*pair, incompatible_shape_error=False)
                )
        return same

    def __ne__(self, other: Any) -> Any:
        same = self == other
        return ~same if getattr(same, "dtype", None) is dtypes.bool_ else not same


class BatchableExtensionType(ExtensionType):
    """An ExtensionType whose tensors and shapes share leading axes, so datasets can batch it."""

    _spec_base = _BatchableSpec


def as_dict(value: ExtensionType) -> dict[str, Any]:
    """The fields by name."""
    return value._fields()
