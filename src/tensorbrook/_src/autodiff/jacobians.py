"""Jacobians and Hessians: one backward pass, mapped over the elements of its target."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.autodiff.backward import Gradient
from tensorbrook._src.core import mode, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, joining, layout, shaping

# From a gradient for the target to those for the sources.
Backward = Callable[[Tensor], Sequence[Gradient | None]]
# `(function, rows, vectorize)` to the stacked results. `wiring.py` installs it.
map_rows: Callable[[Callable[[Tensor], Any], Tensor, bool], Any]


def _stacked_gradients(
    backward: Backward, seed: Callable[[Tensor], Tensor], count: Any, vectorize: bool
) -> list[Tensor | None]:
    def row(index: Tensor) -> list[Tensor | None]:
        return [None if g is None else convert_to_tensor(g) for g in backward(seed(index))]

    indices = creation.range_(count)
    if vectorize or not mode.executing_eagerly() or not len(indices):
        return map_rows(row, indices, vectorize)  # noqa: F821
    columns = zip(*map(row, indices))
    return [None if column[0] is None else joining.stack(column) for column in columns]


def _joined_shape(first: Tensor, second: Tensor) -> Tensor:
    return joining.concat([first, second], 0)


def jacobians(backward: Backward, target: Tensor, vectorize: bool = True) -> list[Tensor | None]:
    """For each source, the gradients of all elements of `target`: its shape, then the source's."""
    shape, count = shaping.shape_of(target), shaping.size_between(target, 0, None)

    def seed(index: Tensor) -> Tensor:
        return shaping.reshape(creation.one_hot(index, count, dtype=target.dtype), shape)

    return [
        None
        if rows is None
        else shaping.reshape(rows, _joined_shape(shape, shaping.shape(rows)[1:]))
        for rows in _stacked_gradients(backward, seed, count, vectorize)
    ]


def batch_jacobian(backward: Backward, target: Tensor, source: Tensor, vectorize: bool) -> Tensor:
    """The Jacobian of each row of `target` for its own row of the one source."""
    for tensor in (target, source):
        shapes.with_rank_at_least(tensor.dims, 2, "each of the target and the source")
    if target.dims and source.dims:
        shapes.merge_dim(target.dims[0], source.dims[0], "the first sizes of target and source")
    shape, count = shaping.shape_of(target), shaping.size_between(target, 1, None)

    def seed(index: Tensor) -> Tensor:
        row = shaping.reshape(creation.one_hot(index, count, dtype=target.dtype), shape[1:])
        return layout.broadcast_to(row, shape)

    (rows,) = _stacked_gradients(backward, seed, count, vectorize)
    result_shape = _joined_shape(shape, shaping.shape_of(source)[1:])
    if rows is None:
        return creation.zeros(result_shape, source.dtype)
    flat = shaping.reshape(rows, [count, shape[0], shaping.size_between(source, 1, None)])
    return shaping.reshape(layout.transpose(flat, [1, 0, 2]), result_shape)
