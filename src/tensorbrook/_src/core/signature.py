"""The one-line signature that an op is declared with.

    ConcatV2(values: N*T, axis: Tidx) -> output: T
    Shape(input: T, *, out_type: type = int32) -> output: out_type
    IdentityN(input: *T) -> output: *T

Tensors come before the star and attrs after it. A tensor's type is a dtype's name, or a variable
that is read from the inputs unless it is declared as an attr. `N*T` is a list of N tensors of one
type, and `*T` a list with a type for each. An attr's kind is one of TensorFlow's: string, int,
float, bool, type, shape, tensor, func, or list(kind).
"""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.dtypes import DType

_WHOLE = re.compile(r"(\w+)\((.*?)\)(?: -> (.*))?")
_BETWEEN_ITEMS = re.compile(r", (?=\w+: |\*, )")
_FIXED_TYPES = dtypes.BY_NAME
# Type variables that mean "an index" wherever they appear.
_INDEX_VARIABLES = "Tidx Tindices Tshape Tperm Tdim Taxis Index Tpaddings Tmultiples Tnumsegments"


class Argument(NamedTuple):
    name: str
    type: str
    # None for one tensor, the count's name for `N*T`, and "" for `*T`.
    count_name: str | None


def _argument(text: str) -> Argument:
    name, type_ = text.split(": ")
    count, star, type_ = type_.rpartition("*")
    return Argument(name, type_, count if star else None)


class Signature:
    def __init__(self, text: str, types: Mapping[str, frozenset[DType]]) -> None:
        whole = _WHOLE.fullmatch(text)
        assert whole, text
        self.name, parameters, results = whole.groups()
        items = _BETWEEN_ITEMS.split(parameters) if parameters else []
        star = items.index("*") if "*" in items else len(items)
        self.inputs = [_argument(item) for item in items[:star]]
        self.outputs = [_argument(item) for item in results.split(", ")] if results else []
        self.types = dict.fromkeys(_INDEX_VARIABLES.split(), dtypes.INDICES) | dict(types)
        self.attr_kinds: dict[str, str] = {}
        self.defaults: dict[str, Any] = {}
        for item in items[star + 1 :]:
            declaration, _, default = item.partition(" = ")
            name, kind = declaration.split(": ")
            self.attr_kinds[name] = kind
            if default:
                self.defaults[name] = _FIXED_TYPES.get(default) or ast.literal_eval(default)

    def group_inputs(self, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Sequence[Any]]:
        """The flat inputs, cut into one run for each declared input.

        Lists whose length no attr gives share what is left over equally.
        """
        counts = [self._declared_count(argument, attrs) for argument in self.inputs]
        spare = len(inputs) - sum(count for count in counts if count is not None)
        lists = counts.count(None)
        if spare < 0 or (spare % lists if lists else spare):
            names = ", ".join(argument.name for argument in self.inputs)
            raise TypeError(f"{len(inputs)} inputs do not fit ({names})")
        groups, start = [], 0
        for count in counts:
            stop = start + (spare // lists if count is None else count)
            groups.append(inputs[start:stop])
            start = stop
        return groups

    @staticmethod
    def _declared_count(argument: Argument, attrs: Mapping[str, Any]) -> int | None:
        if argument.count_name is None:
            return 1
        if argument.count_name:
            return attrs.get(argument.count_name)
        return len(attrs[argument.type]) if argument.type in attrs else None

    def bind(self, types: Sequence[DType], attrs: Mapping[str, Any]) -> dict[str, Any]:
        """`attrs`, with the types and counts that the inputs imply. TypeError if they conflict."""
        bound = dict(attrs)
        for argument, group in zip(self.inputs, self.group_inputs(types, attrs)):
            if argument.count_name == "":
                bound[argument.type] = list(group)
                continue
            if argument.count_name:
                bound[argument.count_name] = len(group)
            for dtype in group:
                expected = _FIXED_TYPES.get(argument.type) or bound.setdefault(argument.type, dtype)
                if dtype is not expected:
                    raise TypeError(
                        f"input '{argument.name}' was expected to be {expected.name} "
                        f"but is {dtype.name}"
                    )
                self._check_allowed(argument, dtype)
        return bound

    def output_types(self, bound: Mapping[str, Any]) -> list[DType]:
        types: list[DType] = []
        for argument in self.outputs:
            if argument.count_name == "":
                types += bound[argument.type]
                continue
            dtype = _FIXED_TYPES.get(argument.type) or bound[argument.type]
            self._check_allowed(argument, dtype)
            types += [dtype] * (bound[argument.count_name] if argument.count_name else 1)
        return types

    def _check_allowed(self, argument: Argument, dtype: DType) -> None:
        allowed = self.types.get(argument.type)
        if allowed is not None and dtype not in allowed:
            names = ", ".join(sorted(each.name for each in allowed))
            raise TypeError(f"'{argument.name}' cannot be {dtype.name}; it may be {names}")
