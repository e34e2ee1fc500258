"""The same elements, along other axes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tensorbrook._src.compat.numpy.promotion import as_shape, asarray, axes_of, known_rank
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, layout, rearranging, shaping
from tensorbrook._src.ops.linalg import diagonals


def shape(a: Any) -> Any:
    """A TensorShape if all of it is known, and otherwise a tensor."""
    a = asarray(a)
    return a.shape if a.shape.is_fully_defined() else shaping.shape(a)


def ndim(a: Any) -> Any:
    return shaping.rank_of(asarray(a))


def size(x: Any, axis: Any = None) -> Any:
    x = asarray(x)
    if axis is not None:
        return shaping.size_along(x, axis)
    return x.shape.num_elements() if x.shape.is_fully_defined() else shaping.size(x)


def isscalar(num: Any) -> Any:
    return ndim(num) == 0


def reshape(a: Any, newshape: Any, order: str = "C") -> Tensor:
    if order not in ("C", "F"):
        raise ValueError(f"the order must be 'C' or 'F', not {order!r}")
    if order == "F":
        return transpose(shaping.reshape(transpose(a), as_shape(newshape)[::-1]))
    return shaping.reshape(asarray(a), as_shape(newshape))


def ravel(a: Any) -> Tensor:
    return reshape(a, -1)


def flatten(a: Any, order: str = "C") -> Tensor:
    return reshape(a, -1, "C" if order in ("A", "K") else order)


def expand_dims(a: Any, axis: Any) -> Tensor:
    return shaping.expand_dims(asarray(a), axis)


def squeeze(a: Any, axis: Any = None) -> Tensor:
    return shaping.squeeze(asarray(a), axis)


def transpose(a: Any, axes: Any = None) -> Tensor:
    return layout.transpose(asarray(a), axes)


def swapaxes(a: Any, axis1: int, axis2: int) -> Tensor:
    a = asarray(a)
    first, second = axes_of(a, [axis1, axis2])
    order = list(range(a.ndim))
    order[first], order[second] = second, first
    return layout.transpose(a, order)


def moveaxis(a: Any, source: Any, destination: Any) -> Tensor:
    a = asarray(a)
    moved, places = axes_of(a, source), axes_of(a, destination)
    if not len(moved) == len(places) == len({*moved}) == len({*places}):
        raise ValueError(f"the axes {source} and {destination} must pair up, and not repeat")
    order = [axis for axis in range(a.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved)):
        order.insert(place, axis)
    return layout.transpose(a, order)


def _at_least(*keys: Any) -> Callable[..., Any]:
    """A function that indexes an array of too low a rank with the key for that rank."""

    def function(*arys: Any) -> Any:
        arrays = [x[keys[x.ndim]] if known_rank(x) < len(keys) else x for x in map(asarray, arys)]
        return arrays[0] if len(arrays) == 1 else arrays

    return function


atleast_1d = _at_least(None)
atleast_2d = _at_least((None, None), None)
atleast_3d = _at_least((None, None, None), (None, ..., None), (..., None))


def broadcast_to(array: Any, shape: Any) -> Tensor:
    return layout.broadcast_to(asarray(array), as_shape(shape))


def broadcast_arrays(*args: Any) -> list[Tensor]:
    arrays = [asarray(each) for each in args]
    common = functools.reduce(
        shaping.broadcast_dynamic_shape,
        map(shaping.shape, arrays),
        creation.zeros([0], dtypes.int32),
    )
    return [layout.broadcast_to(each, common) for each in arrays]


def flip(m: Any, axis: Any = None) -> Tensor:
    m = asarray(m)
    return layout.reverse(m, creation.range_(shaping.rank(m)) if axis is None else as_shape(axis))


def flipud(m: Any) -> Tensor:
    return flip(m, 0)


def fliplr(m: Any) -> Tensor:
    return flip(m, 1)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Tensor:
    """Turned `k` times from the first of the axes towards the second."""
    m = asarray(m)
    for _ in range(k % 4):
        m = swapaxes(flip(m, axes[1]), *axes)
    return m


def roll(a: Any, shift: Any, axis: Any = None) -> Tensor:
    a = asarray(a)
    if axis is None:
        return shaping.reshape(roll(ravel(a), shift, 0), shaping.shape(a))
    shift, axis = broadcast_arrays(shift, axis)
    return rearranging.roll(a, shift, axis)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A diagonal of two axes, as the last axis."""
    a = moveaxis(a, [axis1, axis2], [-2, -1])
    return diagonals.diag_part(a[..., offset:] if offset >= 0 else a[..., -offset:, :])
