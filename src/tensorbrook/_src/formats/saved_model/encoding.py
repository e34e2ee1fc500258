"""Python values as a SavedModel stores them. `structures.py` reads them back."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import nest
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.shapes import TensorShape
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import EagerTensor
from tensorbrook._src.ops.extensions.types import ExtensionTypeSpec
from tensorbrook._src.ops.tensor_protos import array_to_proto, shape_to_proto

_SPEC_CLASSES = {
    "SparseTensorSpec": "SPARSE_TENSOR_SPEC",
    "IndexedSlicesSpec": "INDEXED_SLICES_SPEC",
    "RaggedTensorSpec": "RAGGED_TENSOR_SPEC",
}


class NotEncodableError(ValueError):
    """A value has no form in a SavedModel."""


def encode(value: Any) -> Any:
    """A StructuredValue."""
    kind, contents = _kind_and_contents(value)
    return protos.StructuredValue(**{f"{kind}_value": contents})


def _kind_and_contents(value: Any) -> tuple[str, Any]:
    match value:
        case None:
            return "none", {}
        case bool():
            return "bool", value
        case int():
            return "int64", value
        case float():
            return "float64", value
        case str():
            return "string", value
        case DType():
            return "tensor_dtype", value.as_datatype_enum
        case TensorShape():
            return "tensor_shape", shape_to_proto(value.as_dims())
        case TensorSpec():
            shape, dtype = shape_to_proto(value.shape.as_dims()), value.dtype.as_datatype_enum
            return "tensor_spec", {"name": value.name, "shape": shape, "dtype": dtype}
        case TypeSpec() if type(value).__name__ in _SPEC_CLASSES:
            return "type_spec", type_spec(value)
        case ExtensionTypeSpec() if value._saved_name:
            return "type_spec", type_spec(value)
        case EagerTensor() if value.dtype.kind != "opaque":
            return "tensor", array_to_proto(value.on_host())
        case np.ndarray():
            return "numpy", array_to_proto(value)
        case tuple() if hasattr(value, "_fields"):
            pairs = [{"key": k, "value": encode(x)} for k, x in zip(value._fields, value)]
            return "named_tuple", {"name": type(value).__name__, "values": pairs}
        case tuple() | list():
            kind = "list" if isinstance(value, list) else "tuple"
            return kind, {"values": list(map(encode, value))}
        case Mapping() if all(isinstance(key, str) for key in value):
            return "dict", {"fields": {key: encode(item) for key, item in value.items()}}
    raise NotEncodableError(f"a SavedModel cannot hold {value!r:.100}")


def type_spec(spec: Any) -> Any:
    """A TypeSpecProto."""
    name = getattr(spec, "_saved_name", type(spec).__name__)
    return protos.TypeSpecProto(
        type_spec_class=_SPEC_CLASSES.get(name, "EXTENSION_TYPE_SPEC"),
        type_spec_class_name=name,
        type_state=encode(spec._serialize()),
        num_flat_components=len(nest.flatten(spec, expand_composites=True)),
    )


def _default(parameter: Parameter) -> Any:
    """A default that cannot be stored matches no saved trace, so None serves in its place."""
    try:
        encode(parameter.default)
    except NotEncodableError:
        return None
    return parameter.default


def function_spec(
    signature: inspect.Signature, input_signature: Any = None, jit_compile: bool | None = None
) -> Any:
    """A FunctionSpec."""

    def of_kind(*kinds: Any) -> list[Parameter]:
        return [each for each in signature.parameters.values() if each.kind in kinds]

    def defaults(parameters: list[Parameter]) -> dict[str, Any]:
        return {x.name: _default(x) for x in parameters if x.default is not Parameter.empty}

    positional = of_kind(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    keywords = of_kind(Parameter.KEYWORD_ONLY)
    described = inspect.FullArgSpec(
        args=[each.name for each in positional],
        varargs=next((each.name for each in of_kind(Parameter.VAR_POSITIONAL)), None),
        varkw=next((each.name for each in of_kind(Parameter.VAR_KEYWORD)), None),
        defaults=tuple(defaults(positional).values()) or None,
        kwonlyargs=[each.name for each in keywords],
        kwonlydefaults=defaults(keywords) or None,
        annotations={},
    )
    return protos.FunctionSpec(
        fullargspec=encode(described),
        input_signature=encode(input_signature),
        jit_compile="DEFAULT" if jit_compile is None else "ON" if jit_compile else "OFF",
    )
