"""Builds the functions of tf.raw_ops from the ops' signatures."""

from __future__ import annotations

import collections
import inspect
import keyword
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from tensorbrook._src.compat import helpers
from tensorbrook._src.core import conversion, dtypes, errors, shapes
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.signature import Argument, Signature
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import catalog, inventory
from tensorbrook._src.formats.graphs.inventory import FIXED_ATTRS, HINT_ATTRS
from tensorbrook._src.formats.graphs.nodes import string_attr
from tensorbrook._src.ops import scopes

# Inputs and attrs that have another name in Python than in a saved graph.
_RENAMED = {
    **dict.fromkeys(
        "All Any EuclideanNorm Max Mean Min Prod Sum".split(), {"reduction_indices": "axis"}
    ),
    "ExpandDims": {"dim": "axis"},
    "Select": {"t": "x", "e": "y"},
    **dict.fromkeys(("Split", "SplitV"), {"split_dim": "axis"}),
    "Squeeze": {"squeeze_dims": "axis"},
    "Where": {"input": "condition"},
}


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"expected True or False, not {value!r}")
    return value


def _no_function(value: Any) -> Any:
    raise NotImplementedError("tf.raw_ops does not support attrs that are functions")


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "string": lambda value: string_attr(helpers.as_bytes(value)),
    "int": operator.index,
    "float": float,
    "bool": _boolean,
    "type": dtypes.as_dtype,
    "shape": shapes.as_dims,
    "tensor": conversion.to_array,
}


def convert_attr(name: str, kind: str, value: Any) -> Any:
    convert = _CONVERTERS.get(kind.removeprefix("list(").removesuffix(")"), _no_function)
    try:
        return [convert(item) for item in value] if kind.startswith("list") else convert(value)
    except TypeError as error:
        raise TypeError(f"the attr {name!r} must be of kind {kind}: {error}") from None


def _as_list(argument: Argument, value: Any) -> Sequence[Any]:
    if argument.count_name is None:
        return [value]
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"the input {argument.name!r} must be a list, not {value!r:.80}")
    return value


def _convert_inputs(signature: Signature, given: Mapping[str, Any]) -> list[list[Tensor]]:
    """The tensors of each input. A plain value takes the dtype of a tensor that shares its type."""
    groups = [(argument, _as_list(argument, given[argument.name])) for argument in signature.inputs]
    types = dict(dtypes.BY_NAME)
    for argument, values in groups:
        for tensor in filter(conversion.is_tensor, values):
            types.setdefault(argument.type, dtypes.as_dtype(tensor.dtype))

    def convert(argument: Argument, value: Any) -> Tensor:
        hint = None if argument.count_name == "" else types.get(argument.type)
        if hint is dtypes.resource:
            value = value if isinstance(value, Tensor) else getattr(value, "handle", value)
        if hint is None and signature.types.get(argument.type) == dtypes.INDICES:
            tensor = conversion.convert_to_indices(value)
        else:
            tensor = conversion.convert_to_tensor(value, dtype_hint=hint)
        types.setdefault(argument.type, tensor.dtype)
        return tensor

    return [[convert(argument, value) for value in values] for argument, values in groups]


def _implied_attrs(signature: Signature, inputs: Sequence[Sequence[Tensor]]) -> dict[str, Any]:
    """The values that the inputs give to attrs that the op declares."""
    implied: dict[Any, Any] = {}
    for argument, tensors in zip(signature.inputs, inputs):
        types = [tensor.dtype for tensor in tensors]
        implied[argument.type] = types if argument.count_name == "" else next(iter(types), None)
        implied[argument.count_name] = len(tensors)
    return {name: implied[name] for name in signature.attr_kinds if name in implied}


def _group_outputs(
    signature: Signature, outputs: list[Tensor], bound: Mapping[str, Any]
) -> list[Any]:
    """A tensor or a list of them for each declared output."""
    remaining = iter(outputs)
    groups: list[Any] = []
    for argument in signature.outputs:
        if argument.count_name is None:
            groups.append(next(remaining))
        else:
            count = bound[argument.count_name] if argument.count_name else len(bound[argument.type])
            groups.append([next(remaining) for _ in range(count)])
    return groups


def _python_name(op_name: str, name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else _RENAMED.get(op_name, {}).get(name, name)


def _parameters(signature: Signature) -> dict[str, inspect.Parameter]:
    """The function's parameters, under their names in the op's signature."""
    implied = {name for each in signature.inputs for name in (each.type, each.count_name)}
    attrs = [n for n, kind in signature.attr_kinds.items() if kind != "state" and n not in implied]
    attrs.sort(key=lambda name: name in signature.defaults)
    defaults = signature.defaults | {"name": None}
    return {
        name: inspect.Parameter(
            _python_name(signature.name, name),
            inspect.Parameter.KEYWORD_ONLY,
            default=defaults.get(name, inspect.Parameter.empty),
        )
        for name in (*(argument.name for argument in signature.inputs), *attrs, "name")
    }


def _drop_left_out_attrs(op_name: str, kwargs: dict[str, Any], declared: Iterable[str]) -> None:
    for name in (kwargs.keys() - declared) & (HINT_ATTRS | FIXED_ATTRS.keys()):
        value = kwargs.pop(name)
        if name in FIXED_ATTRS and value != FIXED_ATTRS[name]:
            errors.reject(f"tf.raw_ops.{op_name}", **{name: value})


def composed_names() -> list[str]:
    """The composed ops that take and give plain tensors. The others run only in saved graphs."""
    return [
        name
        for name, each in inventory.composed_ops().items()
        if not (
            name.startswith(("_", "HostConst", "TensorArray"))
            or re.search("&|: func", each.signature)
        )
    ]


def all_names() -> list[str]:
    return sorted({*inventory.all_ops(), *composed_names()})


def _without_cudnn(**arguments: Any) -> NoReturn:
    # Keras tries this op whenever a GPU is listed. On this error it runs its own loop.
    raise errors.NotFoundError.of("tf.raw_ops.CudnnRNNV3 is not supported by tensorbrook")


def function_for(op_name: str) -> Callable[..., Any]:
    """The function that calls an op. It raises AttributeError if there is no such op."""
    if op_name == "CudnnRNNV3":
        return _without_cudnn
    op: Any = inventory.find_op(op_name) if op_name[:1].isupper() else None
    if op is None and op_name in composed_names():
        op = catalog.find(op_name)
    if op is None:
        raise AttributeError(f"tf.raw_ops.{op_name} is not supported by tensorbrook")
    signature, parameters = op.signature, _parameters(op.signature)
    python_signature = inspect.Signature(list(parameters.values()))
    fields = [_python_name(op_name, argument.name) for argument in signature.outputs]
    results = collections.namedtuple(op_name, fields)  # type: ignore[misc]

    def function(*args: Any, **kwargs: Any) -> Any:
        if args:
            raise TypeError(f"{op_name}{python_signature} takes only keyword arguments")
        _drop_left_out_attrs(op_name, kwargs, python_signature.parameters)
        python_signature.bind(**kwargs)
        given = {name: kwargs.get(parameter.name) for name, parameter in parameters.items()}
        attrs = signature.defaults | {
            name: convert_attr(name, kind, given[name])
            for name, kind in signature.attr_kinds.items()
            if name in given and (given[name] is not None or name not in signature.defaults)
        }
        grouped = _convert_inputs(signature, given)
        attrs |= _implied_attrs(signature, grouped)
        inputs = [tensor for group in grouped for tensor in group]
        if not isinstance(op, Op):
            result = op.apply(grouped, attrs)
            return results(*result) if fields[1:] else result
        if not fields:
            return scopes.call_for_effect(op, *inputs, **attrs, name=given["name"])
        outputs = op.to_list(op(*inputs, **attrs, name=given["name"]))
        bound = signature.bind([tensor.dtype for tensor in inputs], attrs)
        groups = _group_outputs(signature, outputs, bound)
        return groups[0] if len(groups) == 1 else results(*groups)

    function.__name__ = function.__qualname__ = op_name
    function.__module__, function.__doc__ = "tensorbrook.raw_ops", f"Call the op {op_name}."
    function.__signature__ = python_signature  # type: ignore[attr-defined]
    return function
