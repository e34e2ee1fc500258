"""TensorFlow's dataset ops, where ours have other inputs, or take functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import constant, convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import Resource
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.data.plans import boxes
from tensorbrook._src.formats.graphs.catalog import call, translate_all, translates
from tensorbrook._src.formats.graphs.composed.sparse import parts
from tensorbrook._src.formats.graphs.replay import Body
from tensorbrook._src.ops import joining, shaping
from tensorbrook._src.ops.sparse import reshaping, serializing
from tensorbrook._src.ops.sparse.tensor import SparseTensor
from tensorbrook._src.tracing.function import Function
from tensorbrook._src.tracing.tensor_lists.lists import zero_list

# They tune how a pipeline runs, and change none of its elements.
_TUNING = """
    FinalizeDataset MaxIntraOpParallelismDataset ModelDataset OptimizeDataset OptimizeDatasetV2
    OptionsDataset PrivateThreadPoolDataset UnwrapDatasetVariant WrapDatasetVariant
"""


def _graph(body: Body, captured: Sequence[Tensor]) -> Graph:
    """A saved function of an element, whose last arguments are given already."""
    specs = body.specs[: len(body.specs) - len(captured)]
    function = Function(lambda *element: body(*element, *captured), autograph=False)
    return function.get_concrete_function(*specs).graph


def _with_function(name: str, attr: str = "f") -> Any:
    def apply(source: Tensor, *lists: Any, output_shapes: Any, **attrs: Any) -> Any:
        *states, captured = [each for each in lists if isinstance(each, (list, tuple))]
        graph, state = _graph(attrs[attr], captured), [x for each in states for x in each]
        taken = {"output_types": attrs["output_types"], "output_shapes": output_shapes, attr: graph}
        taken |= {"Tstate": [each.dtype for each in state]} if states else {}
        return call(name, source, *state, *graph.captured, **taken)

    return apply


def _datasets_from(source: Tensor, captured: Sequence[Tensor], f: Body) -> Tensor:
    element = {"output_types": [dtypes.variant], "output_shapes": [()]}
    return _with_function("MapDataset")(source, captured, f=f, **element)


@translates("FlatMapDataset")
def _flat_map(source: Tensor, captured: Any, *, f: Body, output_shapes: Any, **attrs: Any) -> Any:
    return call(
        "FlattenDataset", _datasets_from(source, captured, f), output_shapes=output_shapes, **attrs
    )


@translates("InterleaveDataset ParallelInterleaveDatasetV2 ParallelInterleaveDatasetV3")
@translates("ParallelInterleaveDatasetV4")
def _interleave(
    source: Tensor, captured: Any, *sizes: Tensor, f: Body, output_shapes: Any, **attrs: Any
) -> Tensor:
    inputs = _datasets_from(source, captured, f), *sizes[:2], constant(1, dtypes.int64)
    return call(
        "CycleDataset", *inputs, output_types=attrs["output_types"], output_shapes=output_shapes
    )


def _of_components(name: str) -> Any:
    def apply(components: list[Tensor], *, output_shapes: Any) -> Tensor:
        types = [each.dtype for each in components]
        return call(name, *components, output_types=types, output_shapes=output_shapes)

    return apply


@translates("PaddedBatchDataset PaddedBatchDatasetV2")
def _padded_batch(
    source: Tensor,
    size: Tensor,
    sizes: Any,
    padding: Any,
    drops: Any = False,
    *,
    output_shapes: Any,
) -> Tensor:
    inputs = source, size, *sizes, *padding, convert_to_tensor(drops)
    types = [each.dtype for each in padding]
    return call("PaddedBatchDatasetV2", *inputs, output_types=types, output_shapes=output_shapes)


@translates("ParallelBatchDataset")
def _batch(
    source: Tensor, size: Tensor, calls: Tensor, drops: Tensor, *, output_shapes: Any, **attrs: Any
) -> Tensor:
    element = {"output_types": attrs["output_types"], "output_shapes": output_shapes}
    return call("BatchDatasetV2", source, size, drops, **element)


def _lines(name: str, *more: bytes) -> Any:
    element = {"output_types": [dtypes.string], "output_shapes": [()]}
    return lambda *inputs: call(name, *inputs, *map(constant, more), **element)


@translates("InitializeTableFromDataset")
def _fill_table(table: Tensor, pairs: Tensor) -> None:
    types = [table.contents.key_dtype, table.contents.value_dtype]
    element = {"output_types": types, "output_shapes": [(None,)] * 2}
    whole = call("BatchDatasetV2", pairs, constant(2**40, dtypes.int64), constant(False), **element)
    call("LookupTableImportV2", table, *call("DatasetToSingleElement", whole, **element))


def _box_sparse(as_strings: Op) -> Any:
    def apply(*inputs: Tensor, out_type: DType) -> Tensor:
        boxed = out_type is dtypes.variant
        return boxes.BOX(*inputs, kind="sparse") if boxed else as_strings(*inputs)

    return apply


def _parse_sparse(serialized: Tensor, dtype: DType) -> list[Tensor]:
    """The axes of `serialized`, but for its last, come first in the result."""
    rows = shaping.reshape(serialized, [-1, 3])
    stacked = SparseTensor(*serializing.DESERIALIZE_MANY(rows, dtype=dtype))
    outer = shaping.shape(serialized, dtypes.int64)[:-1]
    return parts(reshaping.reshape(stacked, joining.concat([outer, stacked.dense_shape[1:]], 0)))


@translates("DeserializeSparse")
def _unbox_sparse(box: Tensor, *, dtype: DType) -> list[Tensor]:
    if box.dtype is not dtypes.variant:
        return _parse_sparse(box, dtype)
    types, dims = [dtypes.int64, dtype, dtypes.int64], [(None, None), (None,), (None,)]
    return boxes.UNBOX(box, output_types=types, output_shapes=dims)


def _adapted(name: str, count: int, *constants: Any) -> Any:
    """One of our ops on the first `count` inputs of a node, and then some constants."""

    def apply(*inputs: Tensor, output_shapes: Any, **attrs: Any) -> Any:
        more = map(constant, constants)
        return call(name, *inputs[:count], *more, output_shapes=output_shapes, **attrs)

    return apply


translate_all(
    {
        "SerializeManySparse": _box_sparse(serializing.SERIALIZE_MANY),
        "SerializeSparse": _box_sparse(serializing.SERIALIZE),
        _TUNING: lambda dataset, *inputs, **attrs: dataset,
        "AnonymousIterator": _adapted("AnonymousIteratorV3", 0),
        "AnonymousIteratorV2": lambda *, output_types, output_shapes: [
            call("AnonymousIteratorV3", output_types=output_types, output_shapes=output_shapes),
            zero_list(),
        ],
        "BatchDataset": _adapted("BatchDatasetV2", 2, False),
        "CacheDataset CacheDatasetV2": _adapted("CacheDataset", 1),
        "DeleteIterator": lambda *inputs: None,
        "DummyMemoryCache DummySeedGenerator": lambda: wrap(Resource()),
        "FilterDataset": _with_function("FilterDataset", "predicate"),
        "FixedLengthRecordDataset": _lines("FixedLengthRecordDatasetV2", b""),
        "FixedLengthRecordDatasetV2": _lines("FixedLengthRecordDatasetV2"),
        "IteratorGetNextSync": _adapted("IteratorGetNext", 1),
        "MapDataset ParallelMapDataset ParallelMapDatasetV2": _with_function("MapDataset"),
        "ReduceDataset": _with_function("ReduceDataset"),
        "ScanDataset": _with_function("ScanDataset"),
        "ShuffleDatasetV3": _adapted("ShuffleDataset", 4),
        "TFRecordDataset": _lines("TFRecordDataset"),
        "TakeWhileDataset": _with_function("TakeWhileDataset", "predicate"),
        "TensorDataset": _of_components("TensorDataset"),
        "TensorSliceDataset": _of_components("TensorSliceDataset"),
        "TextLineDataset": _lines("TextLineDataset"),
    }
)
