"""Matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.dtypes import OF_STORAGE
from tensorbrook._src.core.op import NATIVE_FROM, Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import EagerTensor, Operators, Tensor
from tensorbrook._src.ops import (
    casts,
    creation,
    gathering,
    joining,
    layout,
    reductions,
    selection,
    shaping,
)
from tensorbrook._src.ops.blas import array_product
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.elementwise import unbroadcast

_LONG_SIDE, _FEWEST_NATIVE_MULTIPLICATIONS = 512, 1 << 16


def _product_dims(a: Dims, b: Dims, flip_a: bool, flip_b: bool) -> Dims:
    shapes.with_rank_at_least(a, 2, "the left operand")
    shapes.with_rank_at_least(b, 2, "the right operand")
    if a is None or b is None:
        return None
    rows, depth = (a[-1], a[-2]) if flip_a else a[-2:]
    other_depth, columns = (b[-1], b[-2]) if flip_b else b[-2:]
    shapes.merge_dim(depth, other_depth, "Matrix size-incompatible: the inner sizes")
    return (*(shapes.broadcast(a[:-2], b[:-2]) or ()), rows, columns)


def _lower_product(a: ir.Value, b: ir.Value, flip_a: bool, flip_b: bool) -> ir.Value:
    return ir.dot(
        ir.move_axis(a, -1, -2) if flip_a else a, ir.move_axis(b, -1, -2) if flip_b else b
    )


def _beats_blas(a: np.ndarray, b: np.ndarray) -> bool:
    """BLAS repays its packing only if every side is long. It also reads a view without a copy."""
    if OF_STORAGE[a.dtype] in dtypes.HALVES:
        return True
    side = min(a.shape[-2:] + b.shape[-2:])
    suits = side < _LONG_SIDE and side * max(a.size, b.size) >= _FEWEST_NATIVE_MULTIPLICATIONS
    return suits and a.dtype.kind == "f" and a.flags.c_contiguous and b.flags.c_contiguous


def _matmul_kernel(
    a: np.ndarray, b: np.ndarray, transpose_a: bool, transpose_b: bool, grad_a: bool, grad_b: bool
) -> np.ndarray:
    if a.ndim != 2 or b.ndim != 2:
        raise ValueError("both operands must be matrices")
    return array_product(a.T if transpose_a else a, b.T if transpose_b else b)


def _matmul_dims(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool, **hints: bool) -> Dims:
    left = shapes.with_rank(a.dims, 2, "the left operand")
    right = shapes.with_rank(b.dims, 2, "the right operand")
    return _product_dims(left, right, transpose_a, transpose_b)


def _matmul_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    a, b = call.inputs
    if g.dtype.kind == "complex":
        a, b = casts.conj(a), casts.conj(b)
    flip_a, flip_b = call.attrs["transpose_a"], call.attrs["transpose_b"]
    for_a = for_b = None
    if call.needed[0]:
        for_a = (
            MATMUL(b, g, transpose_a=flip_b, transpose_b=True)
            if flip_a
            else MATMUL(g, b, transpose_b=not flip_b)
        )
    if call.needed[1]:
        for_b = (
            MATMUL(g, a, transpose_a=True, transpose_b=flip_a)
            if flip_b
            else MATMUL(a, g, transpose_a=not flip_a)
        )
    return [for_a, for_b]


# The `grad_` attrs of these ops only tell TensorFlow's compiler where a product came from.
MATMUL = Op(
    "MatMul(a: T, b: T, *, transpose_a: bool = False, transpose_b: bool = False, "
    "grad_a: bool = False, grad_b: bool = False) -> product: T",
    kernel=_matmul_kernel,
    shape=_matmul_dims,
    gradient=_matmul_gradient,
    lower=lambda a, b, transpose_a, transpose_b, **hints: _lower_product(
        a, b, transpose_a, transpose_b
    ),
    types=dtypes.NUMBERS,
    native_from=NATIVE_FROM,
    native_if=_beats_blas,
    self_checking=True,
)


def _adjoint_array(x: np.ndarray) -> np.ndarray:
    return (x.conj() if x.dtype.kind == "c" else x).swapaxes(-1, -2)


def _batch_kernel(x: np.ndarray, y: np.ndarray, adj_x: bool, adj_y: bool, **hints: Any) -> Any:
    if x.ndim < 2 or y.ndim < 2:
        raise ValueError("both operands must have rank 2 or more")
    return array_product(_adjoint_array(x) if adj_x else x, _adjoint_array(y) if adj_y else y)


def _batch_dims(x: Tensor, y: Tensor, adj_x: bool, adj_y: bool, **hints: Any) -> Dims:
    return _product_dims(x.dims, y.dims, adj_x, adj_y)


def _sum_over_broadcast_batch(g: Tensor, own: Tensor, other: Tensor) -> Tensor:
    if own.dims is not None and other.dims is not None:
        batch, other_batch = own.dims[:-2], other.dims[:-2]
        if not other_batch or (batch == other_batch and None not in batch):
            return g
    return unbroadcast(g, own, g)


def _batch_gradient(call: Call, g: Tensor) -> list[Tensor | None]:
    (x, y), adj_x, adj_y = call.inputs, call.attrs["adj_x"], call.attrs["adj_y"]
    x, y = casts.cast(x, g.dtype), casts.cast(y, g.dtype)
    for_x = for_y = None
    if call.needed[0]:
        for_x = (
            BATCH_MATMUL(y, g, adj_x=adj_y, adj_y=True)
            if adj_x
            else BATCH_MATMUL(g, y, adj_y=not adj_y)
        )
        for_x = casts.cast(_sum_over_broadcast_batch(for_x, x, y), call.inputs[0].dtype)
    if call.needed[1]:
        if y.dims is not None and len(y.dims) == 2 and all(y.dims) and not adj_x:
            # One matrix served the whole batch, so the batch's rows make one long contraction.
            depth, columns = y.dims[::-1] if adj_y else y.dims
            x, g = shaping.reshape(x, [-1, depth]), shaping.reshape(g, [-1, columns])
            left, right = (g, x) if adj_y else (x, g)
            for_y = MATMUL(casts.conj(left), right, transpose_a=True)
        else:
            for_y = (
                BATCH_MATMUL(g, x, adj_x=True, adj_y=adj_x)
                if adj_y
                else BATCH_MATMUL(x, g, adj_x=not adj_x)
            )
            for_y = _sum_over_broadcast_batch(for_y, y, x)
        for_y = casts.cast(for_y, call.inputs[1].dtype)
    return [for_x, for_y]


_BATCH_ATTRS = (
    "adj_x: bool = False, adj_y: bool = False, grad_x: bool = False, grad_y: bool = False"
)
BATCH_MATMUL = Op(
    f"BatchMatMulV2(x: T, y: T, *, {_BATCH_ATTRS}) -> output: T",
    kernel=_batch_kernel,
    shape=_batch_dims,
    gradient=_batch_gradient,
    lower=lambda x, y, adj_x, adj_y, **hints: _lower_product(x, y, adj_x, adj_y),
    types=dtypes.NUMBERS,
    native_from=NATIVE_FROM,
    native_if=_beats_blas,
    self_checking=True,
)
MIXED_BATCH_MATMUL = Op(
    f"BatchMatMulV3(x: Ta, y: Tb, *, Tout: type, {_BATCH_ATTRS}) -> output: Tout",
    kernel=lambda x, y, Tout, **attrs: _batch_kernel(
        x.astype(Tout.numpy), y.astype(Tout.numpy), **attrs
    ),
    shape=_batch_dims,
    gradient=_batch_gradient,
    lower=lambda x, y, Tout, adj_x, adj_y, **hints: _lower_product(
        ir.cast(x, Tout), ir.cast(y, Tout), adj_x, adj_y
    ),
    types=dict.fromkeys(("Ta", "Tb", "Tout"), dtypes.NUMBERS),
)


@overridable
def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: Any = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of the matrices in the last two axes. The other axes broadcast.

    The `_is_sparse` and `grad_` arguments are hints for speed, and do not change the method.
    """
    if type(a) is EagerTensor and isinstance(b, Operators):
        b = b.__tf_tensor__()
    else:
        a, b = convert_alike((a, b))
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("matmul: an operand can be transposed or adjoint, but not both")
    if (a_is_sparse or b_is_sparse) and {a.dtype, b.dtype} == {dtypes.bfloat16, dtypes.float32}:
        output_type = dtypes.float32
    flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    mixed = output_type is not None and not a.dtype == b.dtype == output_type
    if not mixed and a.ndim in (0, 1, 2) and b.ndim in (0, 1, 2):
        a, b = casts.conj(a) if adjoint_a else a, casts.conj(b) if adjoint_b else b
        return MATMUL(a, b, transpose_a=flip_a, transpose_b=flip_b, name=name)
    a, b = casts.conj(a) if transpose_a else a, casts.conj(b) if transpose_b else b
    if mixed:
        wanted = dtypes.as_dtype(output_type)
        return MIXED_BATCH_MATMUL(a, b, Tout=wanted, adj_x=flip_a, adj_y=flip_b, name=name)
    return BATCH_MATMUL(a, b, adj_x=flip_a, adj_y=flip_b, name=name)


def matmul_operator(a: Any, b: Any, name: str) -> Tensor:
    """`a @ b`."""
    if type(a) is EagerTensor and isinstance(b, Operators):
        b = b.__tf_tensor__()
    else:
        a, b = convert_alike((a, b))
    if len(a.dims or ()) == 2 == len(b.dims or ()):
        return MATMUL(a, b, name=name)
    return matmul(a, b, name=name)


@overridable
def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of the matrices in `a` and the vectors in `b`."""
    a, b = convert_alike((a, b))
    column = shaping.expand_dims(b, -1)
    product = matmul(a, column, transpose_a, False, adjoint_a, False, a_is_sparse, b_is_sparse)
    return shaping.squeeze(product, -1, name)


def _contracted_axes(a: Tensor, axes: Any) -> Sequence[Any]:
    """The axes of each operand that `tensordot` sums over: lists where they are known."""
    if isinstance(axes, (int, np.integer)):
        if axes < 0 or (a.ndim is not None and axes > a.ndim):
            raise ValueError(f"tensordot cannot sum over {axes} axes of shape {a.shape}")
        return list(range(-axes, 0)), list(range(axes))
    if not isinstance(axes, (list, tuple)):
        axes = convert_to_indices(axes)
        axes = axes[0], axes[1]
    if len(axes) != 2:
        raise ValueError(f"tensordot: axes must be a number or a pair, not {axes!r}")
    pair: list[Any] = []
    for each in map(convert_to_indices, axes):
        known = static.value(each)
        pair.append(shaping.reshape(each, [-1]) if known is None else known.ravel().tolist())
    if all(isinstance(each, list) for each in pair) and len(pair[0]) != len(pair[1]):
        raise ValueError(f"tensordot: the axes {pair[0]} and {pair[1]} differ in number")
    return pair


def _as_matrix(x: Tensor, axes: Any, summed_first: bool) -> tuple[Tensor, Any, Dims]:
    """`x` with `axes` merged into one and the rest into another; the rest's sizes; their Dims."""
    dims, rest_dims = x.dims, None
    rest: Any
    if dims is not None and isinstance(axes, list):
        axes = [range(len(dims))[axis] for axis in axes]
        rest = [axis for axis in range(len(dims)) if axis not in axes]
        rest_dims = tuple(dims[axis] for axis in rest)
        order: Any = axes + rest if summed_first else rest + axes
    else:
        rank = shaping.rank(x)
        axes = casts.cast(convert_to_indices(axes), dtypes.int32) % rank
        every = creation.range_(rank)
        summed = reductions.reduce_any(shaping.expand_dims(every, 1) == axes, 1)
        rest = selection.boolean_mask(every, ~summed)
        order = joining.concat([axes, rest] if summed_first else [rest, axes], 0)
    if dims is not None and None not in dims and rest_dims is not None:
        rest_sizes: Any = rest_dims
        sizes: list[Any] = [math.prod(rest_dims), math.prod(dims[axis] for axis in axes)]
    else:
        shape = shaping.shape(x)
        rest_sizes, summed_sizes = (
            gathering.gather(shape, convert_to_indices(each)) for each in (rest, axes)
        )
        sizes = [reductions.reduce_prod(rest_sizes), reductions.reduce_prod(summed_sizes)]
    if not isinstance(order, list) or order != sorted(order):
        x = layout.transpose(x, order)
    return shaping.reshape(x, sizes[::-1] if summed_first else sizes), rest_sizes, rest_dims


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """Sum products over pairs of axes, or over the last `axes` of `a` and the first of `b`."""
    a, b = convert_to_tensor(a), convert_to_tensor(b)
    axes_a, axes_b = _contracted_axes(a, axes)
    left, sizes_a, dims_a = _as_matrix(a, axes_a, summed_first=False)
    right, sizes_b, dims_b = _as_matrix(b, axes_b, summed_first=True)
    if isinstance(sizes_a, tuple) and isinstance(sizes_b, tuple):
        return shaping.reshape(MATMUL(left, right), sizes_a + sizes_b, name)
    sizes = joining.concat([convert_to_indices(sizes_a), convert_to_indices(sizes_b)], 0)
    result = shaping.reshape(MATMUL(left, right), sizes, name)
    if dims_a is not None and dims_b is not None:
        result.set_shape(dims_a + dims_b)
    return result
