"""Joining, splitting and repeating arrays."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from tensorbrook._src.compat.numpy import axes, making
from tensorbrook._src.compat.numpy.promotion import along, asarray, axes_of, known_rank, promoted
from tensorbrook._src.core import dtypes
from tensorbrook._src.core.tensor import Operators, Tensor
from tensorbrook._src.ops import joining, layout, rearranging


def _items(arrays: Any) -> list[Tensor]:
    return joining.unstack(arrays) if isinstance(arrays, Operators) else promoted(*arrays)


def concatenate(arys: Any, axis: Any = 0) -> Tensor:
    if axis is None:
        return concatenate([axes.ravel(each) for each in _items(arys)])
    return joining.concat(_items(arys), axis)


def append(arr: Any, values: Any, axis: Any = None) -> Tensor:
    return concatenate([arr, values], axis)


def stack(arrays: Any, axis: int = 0) -> Tensor:
    return joining.stack(_items(arrays), axis)


def hstack(tup: Any) -> Tensor:
    arrays = [axes.atleast_1d(each) for each in tup]
    return concatenate(arrays, 0 if all(each.ndim == 1 for each in arrays) else 1)


def vstack(tup: Any) -> Tensor:
    return concatenate([axes.atleast_2d(each) for each in tup])


def dstack(tup: Any) -> Tensor:
    return concatenate([axes.atleast_3d(each) for each in tup], 2)


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """A number of equal parts, or the parts between the given indices."""
    ary = asarray(ary)
    is_scalar = getattr(indices_or_sections, "ndim", None) == 0
    if is_scalar or isinstance(indices_or_sections, numbers.Integral):
        return joining.split(ary, int(indices_or_sections), axis)
    before, edges = (slice(None),) * axes_of(ary, axis)[0], list(indices_or_sections)
    return [ary[(*before, slice(*ends))] for ends in zip([None, *edges], [*edges, None])]


def vsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    return split(ary, indices_or_sections, 0 if axes.ndim(ary) == 1 else 1)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    return split(ary, indices_or_sections, 2)


def tile(a: Any, reps: Any) -> Tensor:
    counts = axes.ravel(asarray(reps, np.int32))
    a = making.array(a, copy=False, ndmin=len(counts))
    return layout.tile(a, layout.pad(counts, [[known_rank(a) - len(counts), 0]], constant_values=1))


def repeat(a: Any, repeats: Any, axis: Any = None) -> Tensor:
    a, axis = along(a, axis)
    return rearranging.repeat(a, asarray(repeats), axis)


def pad(array: Any, pad_width: Any, mode: str, constant_values: Any = 0) -> Tensor:
    """`mode` is "constant", "reflect" or "symmetric"."""
    array = asarray(array)
    widths = layout.broadcast_to(asarray(pad_width, np.int32), [known_rank(array), 2])
    if array.dtype is not dtypes.string:
        constant_values = asarray(constant_values, array.dtype)
    return layout.pad(array, widths, mode, constant_values)
