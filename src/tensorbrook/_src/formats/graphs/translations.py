"""Older versions of our ops, and ops that are a line or two of others."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import tensor_arrays  # noqa: F401 (it adds translations)
from tensorbrook._src.formats.graphs.catalog import call, translates
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.formats.graphs.state import Reference
from tensorbrook._src.ops import (
    arithmetic,
    clipping,
    creation,
    gathering,
    joining,
    resource_variables as variables,
    selection,
    shaping,
)

# The newer op that takes the same inputs and attrs, and gives one output or none.
_SUCCESSORS = {
    "Add": "AddV2",
    "BatchMatMul": "BatchMatMulV2",
    "BiasAddV1": "BiasAdd",
    "InitializeTable": "LookupTableImportV2",
    "InitializeTableV2": "LookupTableImportV2",
    "InitializeTableFromTextFile": "InitializeTableFromTextFileV2",
    "Inv": "Reciprocal",
    "LookupTableFind": "LookupTableFindV2",
    "LookupTableImport": "LookupTableImportV2",
    "LookupTableInsert": "LookupTableInsertV2",
    "LookupTableSize": "LookupTableSizeV2",
    "Mod": "TruncateMod",
    "ParallelDynamicStitch": "DynamicStitch",
    "PreventGradient": "StopGradient",
}


def _add_successor(old: str, new: str) -> None:
    def function(*inputs: Tensor, message: str = "", **attrs: Any) -> Any:
        return call(new, *inputs, **{name: x for name, x in attrs.items() if name[0].islower()})

    translates(old)(function)


for _old, _new in _SUCCESSORS.items():
    _add_successor(_old, _new)

_ONE_LINERS: dict[str, Any] = {
    "Identity Snapshot DeepCopy GuaranteeConst LoopCond NextIteration": lambda x: x,
    "PlaceholderWithDefault": lambda x, *, shape=None: x,
    "NoOp ControlTrigger DisableCopyOnRead": lambda *inputs: None,
    "AccumulateNV2": lambda *terms, shape: arithmetic.add_n(terms),
    "ClipByValue": lambda x, low, high: clipping.clip_by_value(x, low, high),
    "Concat": lambda axis, *values: joining.concat(values, axis),
    "Div": lambda x, y: call("TruncateDiv" if x.dtype.is_integer else "RealDiv", x, y),
    "Gather": lambda params, indices: gathering.gather(params, indices),
    "InTopK": lambda scores, ids, *, k: call("InTopKV2", scores, ids, constant(k, ids.dtype)),
    "LinSpace": lambda start, stop, count: creation.linspace(start, stop, count),
    "NonMaxSuppression": lambda *inputs, iou_threshold=0.5: call(
        "NonMaxSuppressionV3", *inputs, constant(iou_threshold), constant(-np.inf)
    ),
    "NonMaxSuppressionV2": lambda *inputs: call(
        "NonMaxSuppressionV3", *inputs, constant(-np.inf, inputs[-1].dtype)
    ),
    "OnesLike": lambda x: creation.ones_like(x),
    "ShapeN": lambda *values, out_type=dtypes.int32: shaping.shape_n(values, out_type),
}
for _names, _function in _ONE_LINERS.items():
    translates(_names)(_function)


@translates("TopK", "values indices")
def _top_k(x: Tensor, *, k: int, sorted: bool = True) -> list[Tensor]:
    return call("TopKV2", x, constant(k), sorted=sorted)


@translates("Select")
def select(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """A vector of conditions picks whole rows."""
    rank = y.ndim if x.ndim is None else x.ndim
    if condition.ndim is None or (condition.ndim == 1 and rank != 1):
        ones = creation.ones([shaping.rank(x) - shaping.rank(condition)], dtypes.int32)
        condition = shaping.reshape(condition, joining.concat([shaping.shape(condition), ones], 0))
    return selection.where(condition, x, y)


@translates("ConcatOffset")
def _concat_offset(axis: Tensor, *all_sizes: Tensor) -> list[Tensor]:
    rank = shaping.size(all_sizes[0])
    mask, offsets = creation.one_hot(axis % rank, rank, dtype=all_sizes[0].dtype), []
    total = creation.zeros_like(mask)
    for sizes in all_sizes:
        offsets.append(total)
        total = total + sizes * mask
    return offsets


def handle_of(variable: Reference | Tensor) -> Tensor:
    if not isinstance(variable, Reference) and variable.dtype is not dtypes.resource:
        raise Unsupported.of("its first input must come straight from a variable")
    return variable.handle if isinstance(variable, Reference) else variable


@translates("Assign", references=1)
def _assign(variable: Reference, value: Tensor, *, validate_shape: bool = True) -> Reference:
    storage = handle_of(variable).contents
    if not validate_shape:
        storage.dims = shapes.common(storage.dims, value.dims)
    variables.ASSIGN_VARIABLE(variable.handle, value)
    return variable


def _add_update(name: str, op: Any) -> None:
    def update(variable: Reference, *inputs: Tensor) -> Reference:
        op(handle_of(variable), *inputs)
        return variable

    translates(name, references=1)(update)


_add_update("AssignAdd", variables.ASSIGN_ADD_VARIABLE)
_add_update("AssignSub", variables.ASSIGN_SUB_VARIABLE)
for _kind, _op in variables.SCATTERS.items():
    _add_update(f"Scatter{_kind}", _op)
for _kind, _op in variables.ND_SCATTERS.items():
    _add_update(f"ScatterNd{_kind}", _op)


@translates("IsVariableInitialized", references=1)
def _is_initialized(variable: Reference) -> Tensor:
    return variables.VARIABLE_IS_INITIALIZED(handle_of(variable))


@translates("ResourceGatherNd")
def _resource_gather_nd(handle: Tensor, indices: Tensor, *, dtype: dtypes.DType) -> Tensor:
    return gathering.gather_nd(variables.READ_VARIABLE(handle, dtype=dtype), indices)


@translates("ParseExample", "sparse_indices sparse_values sparse_shapes dense_values")
def _parse_example(
    serialized: Tensor,
    names: Tensor,
    *rest: Tensor,
    Nsparse: int,
    Ndense: int,
    sparse_types: list[dtypes.DType],
    dense_shapes: list[shapes.Dims],
) -> list[list[Tensor]]:
    sparse, dense, defaults = rest[:Nsparse], rest[Nsparse:][:Ndense], rest[Nsparse + Ndense :]
    keys = [joining.stack(x) if x else constant([], dtypes.string) for x in (sparse, dense, ())]
    outputs = call(
        "ParseExampleV2",
        *(serialized, names, *keys, *defaults),
        Tdense=[each.dtype for each in defaults],
        num_sparse=Nsparse,
        sparse_types=sparse_types,
        dense_shapes=dense_shapes,
        ragged_value_types=[],
        ragged_split_types=[],
    )
    return [*(outputs[i * Nsparse :][:Nsparse] for i in range(3)), outputs[3 * Nsparse :]]
