"""Softmax, and the cross-entropies that are fused with it."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, ir, shapes, static
from tensorbrook._src.core.conversion import convert_to_indices, convert_to_tensor
from tensorbrook._src.core.op import NATIVE_FROM, Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    casts,
    creation,
    joining,
    layout,
    reductions,
    selection,
    shaping,
    transcendental,
)
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.elementwise import unbroadcast
from tensorbrook._src.ops.folding import fold


def _exponentials(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The logits less each row's largest, their exponentials, and each row's sum of those."""
    if logits.itemsize == 2:
        logits = logits.astype(np.float32)
    if not logits.ndim:
        raise ValueError("the logits must not be a scalar")
    shifted = logits - fold(np.maximum, logits, -1, True) if logits.size else logits
    powers = np.exp(shifted)
    return shifted, powers, fold(np.add, powers, -1, True)


def _lower_exponentials(logits: ir.Value) -> tuple[ir.Value, ir.Value, ir.Value]:
    logits = ir.widen(logits)
    shifted = logits - ir.reduce("maximum", logits, [-1], keepdims=True)
    powers = ir.exp(shifted)
    return shifted, powers, ir.reduce("add", powers, [-1], keepdims=True)


def _softmax_kernel(logits: np.ndarray) -> np.ndarray:
    _, powers, total = _exponentials(logits)
    powers *= np.reciprocal(total)
    return powers.astype(logits.dtype, copy=False)


def _lower_softmax(logits: ir.Value) -> ir.Value:
    _, powers, total = _lower_exponentials(logits)
    return ir.cast(powers * (1 / total), logits.dtype)


def _log_softmax_kernel(logits: np.ndarray) -> np.ndarray:
    shifted, _, total = _exponentials(logits)
    shifted -= np.log(total)
    return shifted.astype(logits.dtype, copy=False)


def _lower_log_softmax(logits: ir.Value) -> ir.Value:
    shifted, _, total = _lower_exponentials(logits)
    return ir.cast(shifted - ir.log(total), logits.dtype)


def _row_sums(x: Tensor) -> Tensor:
    return reductions.reduce_sum(x, -1, keepdims=True)


def _through_softmax(g: Tensor, probabilities: Tensor) -> Tensor:
    return (g - _row_sums(g * probabilities)) * probabilities


SOFTMAX = Op(
    "Softmax(logits: T) -> softmax: T",
    kernel=_softmax_kernel,
    shape=lambda logits: shapes.with_rank_at_least(logits.dims, 1, "the logits"),
    gradient=lambda call, g: [_through_softmax(g, call.outputs[0])],
    lower=_lower_softmax,
    types=dtypes.FLOATS,
    self_checking=True,
    native_from=NATIVE_FROM,
)
LOG_SOFTMAX = Op(
    "LogSoftmax(logits: T) -> logsoftmax: T",
    kernel=_log_softmax_kernel,
    shape=SOFTMAX.shape,
    gradient=lambda call, g: [g - _row_sums(g) * transcendental.exp(call.outputs[0])],
    lower=_lower_log_softmax,
    types=dtypes.FLOATS,
    self_checking=True,
    native_from=NATIVE_FROM,
)


def _is_last(axis: Any, x: Tensor) -> bool:
    return axis is None or (type(axis) is int and axis in (-1, (x.ndim or 0) - 1))


def _shifted_along(x: Tensor, axis: Any) -> Tensor:
    x = casts.widen(x)
    return x - shaping.stop_gradient(reductions.reduce_max(x, axis, keepdims=True))


@overridable
def softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """exp(logits), scaled to sum to 1 along `axis`, which is by default the last."""
    x = convert_to_tensor(logits)
    if _is_last(axis, x):
        return SOFTMAX(x, name=name)
    powers = transcendental.exp(_shifted_along(x, axis))
    return casts.cast(powers / reductions.reduce_sum(powers, axis, keepdims=True), x.dtype, name)


def log_softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    x = convert_to_tensor(logits)
    if _is_last(axis, x):
        return LOG_SOFTMAX(x, name=name)
    shifted = _shifted_along(x, axis)
    total = reductions.reduce_sum(transcendental.exp(shifted), axis, keepdims=True)
    return casts.cast(shifted - transcendental.log(total), x.dtype, name)


def _logits_gradient(call: Call, g: Tensor | None, for_backprop: Tensor | None) -> Tensor:
    """The second output is the loss's derivative, so only higher orders give it a gradient."""
    terms = [] if g is None else [shaping.expand_dims(g, -1) * call.outputs[1]]
    if for_backprop is not None:
        logits = call.inputs[0]
        if call.definition is CROSS_ENTROPY:
            logits = layout.broadcast_to(logits, shaping.shape_of(for_backprop))
        terms.append(_through_softmax(for_backprop, SOFTMAX(logits)))
    return sum(terms[1:], terms[0])


def _dense_kernel(logits: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    dtype = logits.dtype
    if logits.shape != labels.shape:
        logits, labels = np.broadcast_arrays(logits, labels)
    shifted, powers, total = _exponentials(logits)
    labels = labels.astype(shifted.dtype, copy=False)
    loss = fold(np.add, labels * (np.log(total) - shifted), -1)
    return [each.astype(dtype, copy=False) for each in (loss, powers / total - labels)]


def _lower_dense(logits: ir.Value, labels: ir.Value) -> list[ir.Value]:
    shape = np.broadcast_shapes(logits.shape, labels.shape)
    shifted, powers, total = _lower_exponentials(ir.broadcast(logits, shape))
    loss = ir.reduce("add", ir.widen(labels) * (ir.log(total) - shifted), [-1])
    return [ir.cast(each, logits.dtype) for each in (loss, powers * (1 / total) - ir.widen(labels))]


def _dense_dims(logits: Tensor, labels: Tensor) -> list[Dims]:
    dims = shapes.with_rank(shapes.broadcast(logits.dims, labels.dims), 2, "logits and labels")
    return [dims[:1], dims]


def _dense_gradient(call: Call, g: Tensor, for_backprop: Tensor | None) -> list[Tensor | None]:
    logits, labels = call.inputs
    for_logits = for_labels = None
    if call.needed[0]:
        for_logits = unbroadcast(_logits_gradient(call, g, for_backprop), logits, labels)
    if call.needed[1]:
        full = layout.broadcast_to(logits, shaping.shape_of(call.outputs[1]))
        for_labels = shaping.expand_dims(-g, -1) * LOG_SOFTMAX(full)
        if for_backprop is not None:
            for_labels -= for_backprop
        for_labels = unbroadcast(for_labels, labels, logits)
    return [for_logits, for_labels]


CROSS_ENTROPY = Op(
    "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> loss: T, backprop: T",
    kernel=_dense_kernel,
    shape=_dense_dims,
    gradient=_dense_gradient,
    lower=_lower_dense,
    types=dtypes.FLOATS,
    optional_gradients=[1],
    native_from=0,
)


def _sparse_kernel(logits: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    rows, classes = logits.shape
    if labels.shape != (rows,) or not classes:
        raise ValueError("there must be one label for each row of logits")
    # Seen as unsigned, a negative label is too large as well.
    if rows and np.maximum.reduce(labels.view(f"u{labels.itemsize}")) >= classes:
        bad = labels[(labels < 0) | (labels >= classes)][0]
        raise ValueError(f"the label value of {bad} is outside the valid range of [0, {classes})")
    shifted, powers, total = _exponentials(logits)
    chosen = np.arange(rows), labels
    loss = np.log(total[:, 0]) - shifted[chosen]
    powers /= total
    powers[chosen] -= 1
    return [loss.astype(logits.dtype, copy=False), powers.astype(logits.dtype, copy=False)]


def _lower_sparse(logits: ir.Value, labels: ir.Value) -> list[ir.Value]:
    rows, classes = logits.shape
    ir.check_range(labels, classes)
    shifted, powers, total = _lower_exponentials(logits)
    column = ir.reshape(ir.cast(labels, dtypes.int32), (rows, 1))
    chosen = ir.equal(ir.iota(logits.shape, 1, dtypes.int32), column)
    loss = ir.log(total) - ir.reduce("add", ir.where(chosen, shifted, 0), [1], keepdims=True)
    backprop = powers * (1 / total) - ir.cast(chosen, powers.dtype)
    return [ir.cast(each, logits.dtype) for each in (ir.reshape(loss, [rows]), backprop)]


def _sparse_dims(logits: Tensor, labels: Tensor) -> list[Dims]:
    rows, classes = shapes.with_rank(logits.dims, 2, "the logits")
    (count,) = shapes.with_rank(labels.dims, 1, "the labels")
    rows = shapes.merge_dim(rows, count, "the numbers of rows of logits and of labels")
    if classes == 0:
        raise ValueError("there must be at least one class")
    return [(rows,), (rows, classes)]


SPARSE_CROSS_ENTROPY = Op(
    "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> loss: T, backprop: T",
    kernel=_sparse_kernel,
    shape=_sparse_dims,
    gradient=lambda call, g, for_backprop: [_logits_gradient(call, g, for_backprop), None],
    lower=_lower_sparse,
    types={"T": dtypes.FLOATS, "Tlabels": dtypes.INDICES},
    self_checking=True,
    optional_gradients=[0, 1],
    native_from=0,
)


def _as_rows(x: Tensor) -> Tensor:
    return x if x.ndim == 2 else shaping.reshape(x, [-1, shaping.size_along(x, -1)])


def _one_for_each_row(loss: Tensor, logits: Tensor, name: str | None) -> Tensor:
    if logits.ndim == 2:
        return loss
    return shaping.reshape(loss, shaping.shape_of(logits)[:-1], name)


def _move_to_end(x: Tensor, axis: Any) -> Tensor:
    known = static.value(convert_to_indices(axis))
    if x.ndim is not None and known is not None:
        axis = shapes.normalize_axis(known, x.ndim)
        return layout.transpose(x, [*range(axis), *range(axis + 1, x.ndim), axis])
    rank = shaping.rank(x)
    order = creation.range_(rank)
    moved = order == axis % rank
    parts = [selection.boolean_mask(order, mask) for mask in (~moved, moved)]
    return layout.transpose(x, joining.concat(parts, 0))


def softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, axis: Any = -1, name: str | None = None
) -> Tensor:
    """The cross-entropy from each distribution in `labels` to the softmax of `logits`."""
    logits = convert_to_tensor(logits)
    labels = casts.cast(convert_to_tensor(labels, dtype_hint=logits.dtype), logits.dtype)
    if not _is_last(axis, logits):
        logits, labels = _move_to_end(logits, axis), _move_to_end(labels, axis)
    loss = CROSS_ENTROPY(_as_rows(logits), _as_rows(labels), name=name)[0]
    return _one_for_each_row(loss, logits, name)


def sparse_softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, name: str | None = None
) -> Tensor:
    """Minus the log-probability that the softmax of `logits` gives to each class in `labels`."""
    labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
    dims = logits.dims
    if dims is not None and not (dims and shapes.compatible(labels.dims, dims[:-1])):
        raise ValueError(
            f"the labels must have the shape of the logits less its last axis, but the shapes "
            f"are {shapes.show(labels.dims)} and {shapes.show(dims)}"
        )
    if logits.ndim == 2:
        return SPARSE_CROSS_ENTROPY(logits, labels, name=name)[0]
    loss = SPARSE_CROSS_ENTROPY(_as_rows(logits), shaping.reshape(labels, [-1]))[0]
    loss = shaping.reshape(loss, shaping.shape_of(labels), name)
    loss.set_shape(dims and dims[:-1])
    return loss
