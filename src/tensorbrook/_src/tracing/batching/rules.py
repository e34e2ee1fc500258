"""The batching rules of the ordinary ops, by family."""

from __future__ import annotations

import string
from typing import Any

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices
from tensorbrook._src.core.op import Op, Rule
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    casts,
    creation,
    elementwise,
    joining,
    layout,
    matmul,
    reductions,
    selection,
    shaping,
)
from tensorbrook._src.tracing.batching.calls import (
    RULES,
    BatchedCall,
    Shared,
    Unbatchable,
    prefixed,
    rule_for,
    tensor_of,
)


def rule_of(op: Op) -> Rule | None:
    from_factory = getattr(op.shape, "__module__", None) == elementwise.__name__
    default = _broadcasting if from_factory and op.single_output else None
    return op.batch or RULES.get(op.name, default)


@rule_for("SelectV2 Complex BatchMatMulV2 BatchMatMulV3 MatrixTriangularSolve")
def _broadcasting(call: BatchedCall) -> Any:
    rank = max(map(call.rank, call.indices))
    return call(*(call.aligned(index, rank) for index in call.indices))


@rule_for("Equal NotEqual")
def _comparison(call: BatchedCall) -> Any:
    if not call.attrs["incompatible_shape_error"]:
        raise Unbatchable("its inputs may not broadcast")
    return _broadcasting(call)


@rule_for("""
    AddN Identity IdentityN StopGradient ZerosLike Cast Bitcast Real Imag Angle ComplexAbs Bucketize
    CheckNumerics Relu Relu6 LeakyRelu Elu Selu Softplus Softsign ReluGrad Relu6Grad LeakyReluGrad
    EluGrad SeluGrad SoftplusGrad SoftsignGrad Softmax LogSoftmax Cholesky MatrixInverse MatrixSolve
    MatrixDeterminant LogMatrixDeterminant Qr Cross FFT IFFT FFT2D IFFT2D FFT3D
    IFFT3D
""")
def _any_leading_axes(call: BatchedCall) -> Any:
    return call(*map(call.stacked, call.indices))


@rule_for("""
    TopKV2 MatrixBandPart MatrixDiagV3 MatrixDiagPartV3 RFFT IRFFT RFFT2D IRFFT2D RFFT3D IRFFT3D
""")
def _any_leading_axes_and_settings(call: BatchedCall) -> Any:
    return call(call.stacked(0), *call.shared_from(1))


@rule_for("Svd SelfAdjointEigV2 Eig")
def _spectrum(call: BatchedCall) -> Any:
    values, *vectors = call(call.stacked(0))
    computed = call.attrs.get("compute_uv") or call.attrs.get("compute_v")
    return [values, *(vectors if computed else map(Shared, vectors))]


@rule_for("MatrixSetDiagV3")
def _set_diagonal(call: BatchedCall) -> Any:
    return call(call.stacked(0), call.stacked(1), call.shared(2))


def _shifted(axes: Any) -> Any:
    """Negative axes count from the end, and so stay as they are."""
    return axes + (casts.cast(axes >= 0, axes.dtype) if isinstance(axes, Tensor) else axes >= 0)


@rule_for("""
    Sum Mean Prod Max Min All Any EuclideanNorm ArgMax ArgMin Cumsum Cumprod CumulativeLogsumexp
    ReverseV2 ExpandDims ConcatV2
""")
def _axes_last(call: BatchedCall) -> Any:
    return call(*map(call.stacked, call.indices[:-1]), _shifted(call.shared(-1)))


@rule_for("SplitV Roll")
def _amounts_then_axes(call: BatchedCall) -> Any:
    return call(call.stacked(0), call.shared(1), _shifted(call.shared(2)))


@rule_for("Split")
def _split(call: BatchedCall) -> Any:
    return call(_shifted(call.shared(0)), call.stacked(1))


@rule_for("Pack Unpack")
def _packing(call: BatchedCall) -> Any:
    return call(*map(call.stacked, call.indices), axis=_shifted(call.attrs["axis"]))


@rule_for("OneHot")
def _one_hot(call: BatchedCall) -> Any:
    return call(call.stacked(0), *call.shared_from(1), axis=_shifted(call.attrs["axis"]))


@rule_for("Squeeze")
def _squeeze(call: BatchedCall) -> Any:
    axes, dims = call.attrs["squeeze_dims"], call.operation.inputs[0].dims
    if not axes:
        if dims is None or None in dims:
            raise Unbatchable("the axes of size 1 are not known")
        axes = [axis for axis, size in enumerate(dims) if size == 1]
    return (
        call(call.stacked(0), squeeze_dims=list(map(_shifted, axes))) if axes else call.stacked(0)
    )


def _example_shape(call: BatchedCall, index: int = 0, dtype: Any = dtypes.int32) -> Tensor:
    dims = call.operation.inputs[index].dims
    if shapes.is_known(dims):
        return casts.cast(convert_to_indices(dims), dtype)
    return shaping.shape(call.stacked(index), dtype)[1:]


@rule_for("Shape")
def _shape(call: BatchedCall) -> Any:
    return Shared(_example_shape(call, 0, call.attrs["out_type"]))


@rule_for("Size")
def _size(call: BatchedCall) -> Any:
    return Shared(reductions.reduce_prod(_example_shape(call, 0, call.attrs["out_type"])))


@rule_for("Rank")
def _rank(call: BatchedCall) -> Any:
    return Shared(shaping.rank(call.stacked(0)) - 1)


@rule_for("EnsureShape")
def _ensure_shape(call: BatchedCall) -> Any:
    dims = call.attrs["shape"]
    return call(call.stacked(0), shape=None if dims is None else (None, *dims))


@rule_for("Reshape")
def _reshape(call: BatchedCall) -> Any:
    dims, shape = call.operation.outputs[0].dims, call.shared(1)
    shape = convert_to_indices(dims) if shapes.is_known(dims) else shaping.reshape(shape, [-1])
    return call(call.stacked(0), prefixed(call.size, shape))


@rule_for("BroadcastTo Fill")
def _broadcast_to(call: BatchedCall) -> Any:
    value, shape = (1, 0) if call.operation.type == "Fill" else (0, 1)
    rank = call.operation.outputs[0].ndim
    if rank is None:
        raise Unbatchable("the rank of its output is not known")
    return layout.broadcast_to(call.aligned(value, rank), prefixed(call.size, call.shared(shape)))


@rule_for("Transpose ConjugateTranspose")
def _transpose(call: BatchedCall) -> Any:
    return call(call.stacked(0), prefixed(0, _shifted(call.shared(1))))


@rule_for("Tile")
def _tile(call: BatchedCall) -> Any:
    return call(call.stacked(0), prefixed(1, call.shared(1)))


@rule_for("Pad PadV2 MirrorPad MirrorPadGrad")
def _pad(call: BatchedCall) -> Any:
    return call(call.stacked(0), prefixed([0, 0], call.shared(1)), *call.shared_from(2))


@rule_for("Slice")
def _slice(call: BatchedCall) -> Any:
    return call(call.stacked(0), prefixed(0, call.shared(1)), prefixed(-1, call.shared(2)))


def _whole_first_axis(call: BatchedCall) -> tuple[list[Tensor], dict[str, int]]:
    masks = {
        name: mask << 1 | (name in ("begin_mask", "end_mask")) for name, mask in call.attrs.items()
    }
    return [prefixed(first, call.shared(i)) for i, first in enumerate((0, 0, 1), start=1)], masks


@rule_for("StridedSlice")
def _strided_slice(call: BatchedCall) -> Any:
    bounds, masks = _whole_first_axis(call)
    return call(call.stacked(0), *bounds, **masks)


@rule_for("StridedSliceGrad")
def _strided_slice_gradient(call: BatchedCall) -> Any:
    bounds, masks = _whole_first_axis(call)
    return call(prefixed(call.size, call.shared(0)), *bounds, call.stacked(4), **masks)


@rule_for("GatherV2")
def _gather(call: BatchedCall) -> Any:
    axis, batch_dims = call.shared(2), call.attrs["batch_dims"]
    if not batch_dims and not call.varies(1):
        return call(call.stacked(0), call.shared(1), _shifted(axis))
    if not batch_dims and not call.varies(0) and static.ints(axis) == (0,):
        return call(call.shared(0), call.stacked(1), axis)
    if batch_dims and static.ints(axis) == (0,):
        axis = convert_to_indices(batch_dims)
    return call(call.stacked(0), call.stacked(1), _shifted(axis), batch_dims=_shifted(batch_dims))


@rule_for("GatherNd")
def _gather_nd(call: BatchedCall) -> Any:
    if not call.varies(0):
        return call(call.shared(0), call.stacked(1))
    return call(call.stacked(0), _with_example_numbers(call, 1))


def _example_numbers(call: BatchedCall, dtype: Any, rank: int) -> Tensor:
    numbers = casts.cast(creation.range_(call.size), dtype)
    return shaping.reshape(numbers, [call.size] + [1] * rank)


def _with_example_numbers(call: BatchedCall, index: int) -> Tensor:
    """Indices into one example, as indices into all of them."""
    indices = call.stacked(index)
    if not call.rank(index):
        raise Unbatchable("its indices are a scalar")
    numbers = _example_numbers(call, indices.dtype, call.rank(index))
    shape = joining.concat([shaping.shape_of(indices)[:-1], [1]], 0)
    return joining.concat([layout.broadcast_to(numbers, shape), indices], -1)


def _scatter_indices(call: BatchedCall, index: int) -> Tensor:
    if call.rank(index) < 2:
        raise Unbatchable("its indices are not a matrix")
    return _with_example_numbers(call, index)


@rule_for("ScatterNd")
def _scatter_nd(call: BatchedCall) -> Any:
    return call(_scatter_indices(call, 0), call.stacked(1), prefixed(call.size, call.shared(2)))


@rule_for("TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin")
def _tensor_scatter(call: BatchedCall) -> Any:
    return call(call.stacked(0), _scatter_indices(call, 1), call.stacked(2))


@rule_for("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")
def _segments(call: BatchedCall) -> Any:
    ids, count = call.stacked(1), casts.cast(call.shared(2), dtypes.int32)
    width = casts.cast(count, ids.dtype)
    shifted = ids + _example_numbers(call, ids.dtype, call.rank(1)) * width
    # Negative ids are dropped and large ones are errors, and both must stay so.
    outside = selection.where(ids < 0, ids, width * casts.cast(call.size, ids.dtype))
    flat = call(
        call.stacked(0),
        selection.where((ids < 0) | (ids >= width), outside, shifted),
        count * call.size,
    )
    return shaping.reshape(flat, prefixed(call.size, prefixed(count, shaping.shape_of(flat)[1:])))


@rule_for("MatMul")
def _matmul(call: BatchedCall) -> Any:
    flips = {name: call.attrs[name] for name in ("transpose_a", "transpose_b")}
    a, b = map(tensor_of, call.inputs)
    return matmul.matmul(a, b, **flips)


@rule_for("Einsum")
def _einsum(call: BatchedCall) -> Any:
    equation = call.attrs["equation"]
    letter = next(each for each in string.ascii_letters if each not in equation)
    operands, result = equation.split("->")
    terms = [letter * call.varies(index) + term for index, term in enumerate(operands.split(","))]
    return call(*map(tensor_of, call.inputs), equation=f"{','.join(terms)}->{letter}{result}")


def _channel_axis(call: BatchedCall) -> int:
    return 1 if call.attrs["data_format"].startswith("NC") else call.rank(0) - 1


@rule_for("BiasAdd")
def _bias_add(call: BatchedCall) -> Any:
    bias = call.aligned(1, _channel_axis(call) + 1)
    for _ in range(call.rank(0) - 1 - _channel_axis(call)):
        bias = shaping.expand_dims(bias, -1)
    return tensor_of(call.inputs[0]) + bias


@rule_for("BiasAddGrad")
def _bias_add_gradient(call: BatchedCall) -> Any:
    axes = [axis + 1 for axis in range(call.rank(0)) if axis != _channel_axis(call)]
    return reductions.reduce_sum(call.stacked(0), axes)


def _as_one_batch(names: str, roles: str) -> None:
    """For ops that have a batch axis of their own. Each input is a batch, its shape, or fixed."""

    @rule_for(names)
    def rule(call: BatchedCall) -> Any:
        inputs, shape = [], _example_shape(call, roles.split().index("batch"))
        rows = shape[0]
        for index, role in enumerate(roles.split()):
            if role == "batch":
                merged = prefixed(call.size * rows, _example_shape(call, index)[1:])
                inputs.append(shaping.reshape(call.stacked(index), merged))
            elif role == "shape":
                inputs.append(prefixed(call.size * rows, call.shared(index)[1:]))
            else:
                inputs.append(call.shared(index))
        op = call.operation.definition
        outputs = [
            shaping.reshape(y, prefixed(call.size, prefixed(rows, shaping.shape_of(y)[1:])))
            for y in op.to_list(call(*inputs))
        ]
        return op.from_list(outputs)


_as_one_batch("MaxPool MaxPool3D AvgPool AvgPool3D DepthToSpace SpaceToDepth", "batch")
_as_one_batch("Conv2D Conv3D DepthwiseConv2dNative", "batch fixed")
_as_one_batch("ResizeBilinear ResizeBicubic ResizeNearestNeighbor", "batch fixed")
_as_one_batch("SparseSoftmaxCrossEntropyWithLogits LowerBound UpperBound", "batch batch")
_as_one_batch("SoftmaxCrossEntropyWithLogits ResizeBilinearGrad ResizeBicubicGrad", "batch batch")
_as_one_batch("MaxPoolGrad MaxPool3DGrad MaxPoolGradGrad MaxPool3DGradGrad", "batch batch batch")
_as_one_batch("AvgPoolGrad AvgPool3DGrad", "shape batch")
_as_one_batch(
    "Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
    "shape fixed batch",
)


@rule_for("RandomUniform RandomStandardNormal TruncatedNormal RandomUniformInt")
def _random(call: BatchedCall) -> Any:
    return call(prefixed(call.size, call.shared(0)), *call.shared_from(1))


@rule_for("ReadVariableOp VarIsInitializedOp VariableShape")
def _read(call: BatchedCall) -> Any:
    return Shared(call(call.shared(0)))


@rule_for("ResourceGather")
def _read_rows(call: BatchedCall) -> Any:
    rows = call(call.shared(0), tensor_of(call.inputs[1]))
    return rows if call.varies(1) else Shared(rows)


@rule_for("Assert")
def _assert(call: BatchedCall) -> Any:
    condition, *data = map(tensor_of, call.inputs)
    return call(reductions.reduce_all(condition), *data)
