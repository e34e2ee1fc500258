"""Older versions of the commonest ops, and ops that only pass a value on."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import constant
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.formats.graphs.catalog import call, renamed, translate_all, translates
from tensorbrook._src.formats.graphs.nodes import Unsupported
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    clipping,
    creation,
    gathering,
    joining,
    selection,
    shaping,
)

_PASSING = """
    Identity Snapshot DeepCopy GuaranteeConst LoopCond NextIteration DebugGradientIdentity
    _EagerConst
"""


def _unwatched(x: Tensor, *, debug_urls: list[str], **labels: Any) -> Tensor:
    if debug_urls:
        raise Unsupported.of(f"values cannot be sent to the debugger at {debug_urls}")
    return x


translate_all(
    {
        "Add": renamed("AddV2"),
        "BatchMatMul": renamed("BatchMatMulV2"),
        "BiasAddV1": renamed("BiasAdd"),
        "InitializeTableV2": renamed("LookupTableImportV2"),
        "Inv": renamed("Reciprocal"),
        "Mod": renamed("TruncateMod"),
        _PASSING: lambda x: x,
        "PlaceholderWithDefault": lambda x, *, shape=None: x,
        "Copy CopyHost": lambda x, *, tensor_name, debug_ops_spec: x,
        "DebugIdentity DebugIdentityV3": _unwatched,
        "NoOp ControlTrigger DisableCopyOnRead": lambda *inputs: None,
        "HostConst": lambda *, value: wrap(value),
        "AccumulateNV2": lambda terms, *, shape: arithmetic.add_n(terms),
        "Concat": lambda axis, values: joining.concat(values, axis),
        "DeviceIndex": lambda *, device_names: constant([*device_names, "CPU"].index("CPU")),
        "Div": lambda x, y: call("TruncateDiv" if x.dtype.is_integer else "RealDiv", x, y),
        "Gather": lambda params, indices: gathering.gather(params, indices),
        "InTopK": lambda scores, ids, *, k: call("InTopKV2", scores, ids, constant(k, ids.dtype)),
        "LinSpace": lambda start, stop, count: creation.linspace(start, stop, count),
        "OnesLike": lambda x: creation.ones_like(x),
        "ParallelDynamicStitch": lambda indices, data: call("DynamicStitch", *indices, *data),
        "PreventGradient": lambda x, *, message: shaping.stop_gradient(x),
        "ShapeN": lambda values, *, out_type: shaping.shape_n(values, out_type),
        "TopK": lambda x, *, k, sorted: call("TopKV2", x, constant(k), sorted=sorted),
    }
)


@translates("Select")
def select(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """A vector of conditions picks whole rows."""
    rank = y.ndim if x.ndim is None else x.ndim
    if condition.ndim is None or (condition.ndim == 1 and rank != 1):
        ones = creation.ones([shaping.rank(x) - shaping.rank(condition)], dtypes.int32)
        condition = shaping.reshape(condition, joining.concat([shaping.shape(condition), ones], 0))
    return selection.where(condition, x, y)


@translates("ClipByValue")
def _clip(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    if x.dtype.is_complex:
        real, imag = (_clip(part(x), part(low), part(high)) for part in (casts.real, casts.imag))
        return casts.complex_(real, imag)
    return clipping.clip_by_value(x, low, high)


@translates("ConcatOffset")
def _concat_offset(axis: Tensor, all_sizes: list[Tensor]) -> list[Any]:
    rank = shaping.size(all_sizes[0])
    mask, offsets = creation.one_hot(axis % rank, rank, dtype=all_sizes[0].dtype), []
    total = creation.zeros_like(mask)
    for sizes in all_sizes:
        offsets.append(total)
        total = total + sizes * mask
    return offsets
