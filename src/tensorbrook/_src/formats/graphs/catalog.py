"""Finding what runs a node: one of our ops, or a translation into several."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.op import OPS, Op
from tensorbrook._src.core.signature import Argument
from tensorbrook._src.formats.graphs.inventory import FIXED_ATTRS, HINT_ATTRS, load_homes
from tensorbrook._src.formats.graphs.nodes import Unsupported

# The nodes of saved graphs may have a few more attrs that our ops leave out.
_HINTS = HINT_ATTRS.union(
    """
    config config_proto executor_type output_shapes parallel_iterations use_cudnn_on_gpu
    use_node_name_sharing validate_shape
    """.split()
)
_FIXED = FIXED_ATTRS | {"Tshape": dtypes.int32}


class Translation(NamedTuple):
    """A function from a node's inputs and attrs to its outputs.

    `outputs` names them if there are several. Attrs that only repeat the types or the number of
    the inputs are passed if the function has such a parameter. Any other has to be one.
    """

    function: Callable[..., Any]
    outputs: tuple[str, ...] = ()
    # How many of the first inputs are variables to change, and not values.
    references: int = 0

    def __call__(self, inputs: list[Any], attrs: Mapping[str, Any]) -> Any:
        code = self.function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if not code.co_flags & _TAKES_ANY_KEYWORD:
            attrs = _only(attrs, names, _is_implied)
        return self.function(*inputs, **attrs)


_TAKES_ANY_KEYWORD = 0x08
TRANSLATIONS: dict[str, Translation] = {}


def translates(names: str, outputs: str = "", references: int = 0) -> Callable[[Any], Any]:
    """Decorate the function that stands for the ops of these names."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in names.split():
            TRANSLATIONS[name] = Translation(function, tuple(outputs.split()), references)
        return function

    return register


def _is_implied(name: str) -> bool:
    return name[0].isupper() or name in ("dtype", "element_dtype", "shape_type")


def _only(attrs: Mapping[str, Any], taken: Any, implied: Callable[[str], bool]) -> dict[str, Any]:
    for name, value in attrs.items():
        is_default = name in _FIXED and value == _FIXED[name]
        if not (name in taken or name in _HINTS or is_default or implied(name)):
            raise Unsupported.of(f"the attr {name} = {value!r:.60} is not supported")
    return {name: value for name, value in attrs.items() if name in taken}


def declared_attrs(op: Op, attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a node's attrs that `op` takes. The others must be safe to leave out."""
    implied = {name for each in op.signature.inputs for name in (each.type, each.count_name)}
    declared = _only(attrs, op.signature.attr_kinds, implied.__contains__)
    missing = op.signature.attr_kinds.keys() - declared.keys() - op.signature.defaults.keys()
    if missing:
        raise ValueError(f"the attr {min(missing)!r} is missing")
    return declared


def output_count(output: Argument, attrs: Mapping[str, Any]) -> int:
    if output.count_name is None:
        return 1
    return attrs[output.count_name] if output.count_name else len(attrs[output.type])


@functools.cache
def find(name: str) -> Translation | Op | None:
    """What runs the nodes of an op. A translation comes before an op of the same name."""
    for _ in load_homes():
        if name in TRANSLATIONS or name in OPS:
            return TRANSLATIONS.get(name) or OPS[name]
    return None


def call(name: str, *inputs: Any, **attrs: Any) -> Any:
    """Call an op, whose family may not have been imported yet, on the attrs of a node."""
    op: Any = OPS.get(name) or find(name)
    return op(*inputs, **declared_attrs(op, attrs))
