"""The Python values that a SavedModel stores: nests of specs, and lists of parameters."""

from __future__ import annotations

import collections
from inspect import Parameter, Signature
from typing import Any

from tensorbrook._src.core.indexed_slices import IndexedSlicesSpec
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import wrap
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.ops.extensions.types import SAVED_SPECS
from tensorbrook._src.ops.ragged.spec import RaggedTensorSpec
from tensorbrook._src.ops.sparse.tensor import SparseTensorSpec
from tensorbrook._src.ops.tensor_protos import array_from_proto, dtype_from_enum, shape_from_proto

_SPARSE, _INDEXED_SLICES, _RAGGED, _EXTENSION = 1, 2, 3, 13


def decode(proto: Any) -> Any:
    """The value of a StructuredValue."""
    kind = proto.WhichOneof("kind") or "none_value"
    value = getattr(proto, kind)
    match kind.removesuffix("_value"):
        case "none":
            return None
        case "list":
            return list(map(decode, value.values))
        case "tuple":
            return tuple(map(decode, value.values))
        case "dict":
            return {key: decode(value.fields[key]) for key in sorted(value.fields)}
        case "named_tuple":
            cls: Any = collections.namedtuple(value.name, [each.key for each in value.values])  # type: ignore[misc]
            return cls._make(decode(each.value) for each in value.values)
        case "tensor_shape":
            return TensorShape(shape_from_proto(value))
        case "tensor_dtype":
            return dtype_from_enum(value)
        case "tensor_spec" | "bounded_tensor_spec":
            dims, dtype = shape_from_proto(value.shape), dtype_from_enum(value.dtype)
            return TensorSpec(dims, dtype, value.name or None)
        case "type_spec":
            return type_spec(value)
        case "tensor":
            return wrap(array_from_proto(value))
        case "numpy":
            return array_from_proto(value)
    return value


def type_spec(proto: Any) -> Any:
    if proto.type_spec_class == _EXTENSION:
        if proto.type_spec_class_name not in SAVED_SPECS:
            raise Unsupported.of(f"define the ExtensionType of {proto.type_spec_class_name} first")
        return SAVED_SPECS[proto.type_spec_class_name]._deserialize(decode(proto.type_state))
    classes = {
        _SPARSE: SparseTensorSpec,
        _INDEXED_SLICES: IndexedSlicesSpec,
        _RAGGED: RaggedTensorSpec,
    }
    if proto.type_spec_class not in classes:
        raise Unsupported.of(
            f"a saved function with a {proto.type_spec_class_name} cannot be loaded"
        )
    return classes[proto.type_spec_class](*decode(proto.type_state))


def signature(function_spec: Any) -> Signature:
    """The parameters of the Python function that a FunctionSpec describes."""
    spec = decode(function_spec.fullargspec)
    names = list(spec.args or ())
    defaults = dict(zip(names[::-1], (spec.defaults or ())[::-1])) | (spec.kwonlydefaults or {})
    groups = {
        Parameter.POSITIONAL_OR_KEYWORD: names[function_spec.is_method :],
        Parameter.VAR_POSITIONAL: [spec.varargs],
        Parameter.KEYWORD_ONLY: spec.kwonlyargs or (),
        Parameter.VAR_KEYWORD: [spec.varkw],
    }
    return Signature(
        [
            Parameter(name, kind, default=defaults.get(name, Parameter.empty))
            for kind, group in groups.items()
            for name in filter(None, group)
        ]
    )
