"""Picking elements by arrays of indices and by masks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.compat.numpy import axes, making
from tensorbrook._src.compat.numpy.promotion import (
    along,
    asarray,
    axes_of,
    known_rank,
    promoted,
    sizes,
)
from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, clipping, gathering, joining, selection, shaping, subscripts

_BASIC = (slice, type(None), type(...))


def nonzero(a: Any) -> list[Tensor]:
    """For each axis, the indices of the elements that are not zero."""
    a = axes.atleast_1d(asarray(a, bool))
    return joining.unstack(selection.where(a), a.ndim, axis=1)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("where needs both x and y, or neither")
    x, y = promoted(x, y)
    return selection.where(asarray(condition, bool), x, y)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Tensor:
    """At each position, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            f"select needs as many choices as conditions, and at least one, not "
            f"{len(choicelist)} and {len(condlist)}"
        )
    *choices, result = promoted(*choicelist, default)
    for condition, choice in reversed([*zip(condlist, choices)]):
        result = where(condition, choice, result)
    return result


def compress(condition: Any, a: Any, axis: Any = None) -> Tensor:
    a, axis = along(a, axis)
    return gathering.gather(a, nonzero(condition)[0], axis=axis)


def take(a: Any, indices: Any, axis: Any = None, out: None = None, mode: str = "clip") -> Tensor:
    """An index out of range is clipped, or with `mode="wrap"` wraps around."""
    errors.reject("take", out=out)
    if mode not in ("clip", "wrap"):
        raise ValueError(f"the mode must be 'clip' or 'wrap', not {mode!r}")
    a, axis = along(a, axis)
    indices, size = asarray(indices, int), asarray(shaping.size_along(a, axis), int)
    inside = indices % size if mode == "wrap" else clipping.clip_by_value(indices, 0, size - 1)
    return gathering.gather(a, inside, axis=axis)


def take_along_axis(arr: Any, indices: Any, axis: Any) -> Tensor:
    arr, axis = along(arr, axis)
    key = making.ix_(*map(making.arange, sizes(arr)))
    key[axis] = shaping.ensure_shape(asarray(indices), [None] * len(key))
    return getitem(arr, tuple(key))


def _is_array(item: Any) -> bool:
    """An index of unknown rank is taken for a scalar, as it is by TensorFlow's rules."""
    shape = getattr(item, "shape", ())
    return isinstance(item, (list, tuple, range)) or bool(getattr(shape, "rank", shape))


def _without_masks(x: Tensor, items: list[Any]) -> list[Any]:
    """The items of a key, with a tensor of indices for each axis that a number or array takes."""
    items = [item if isinstance(item, _BASIC) else asarray(item) for item in items]
    widths = [
        known_rank(item) if _is_mask(item) else int(item is not None and item is not ...)
        for item in items
    ]
    axis = 0
    expanded: list[Any] = []
    for item, width in zip(items, widths):
        if _is_mask(item):
            if not width:
                raise IndexError("a single boolean cannot be combined with arrays of indices")
            if not item.shape.is_compatible_with(x.shape[axis : axis + width]):
                raise IndexError(
                    f"a mask of shape {item.shape} does not fit {x.shape} at axis {axis}"
                )
            expanded += nonzero(item)
        elif isinstance(item, _BASIC):
            expanded.append(item)
        elif item.dtype.is_integer or item.shape.num_elements() == 0:
            expanded.append(casts.cast(item, dtypes.int64))
        else:
            raise IndexError(f"indices must be integers or booleans, not {item.dtype.name}")
        axis += known_rank(x) - sum(widths) if item is ... else width
    return expanded


def _is_mask(item: Any) -> bool:
    return isinstance(item, Tensor) and item.dtype.is_bool


def getitem(x: Any, key: Any) -> Tensor:
    """`x[key]` by NumPy's rules, under which arrays of indices are broadcast together."""
    is_whole = isinstance(key, tuple) or (
        isinstance(key, list) and any(isinstance(item, _BASIC) for item in key)
    )
    items = list(key) if is_whole else [key]
    if not any(map(_is_array, items)):
        return subscripts.getitem(x, key)
    x = asarray(x)
    items = _without_masks(x, items)
    places = [place for place, item in enumerate(items) if isinstance(item, Tensor)]
    x = subscripts.getitem(
        x, tuple(slice(None) if isinstance(item, Tensor) else item for item in items)
    )
    # What comes after an ellipsis counts from the last axis.
    ellipsis = next((place for place, item in enumerate(items) if item is ...), len(items))
    taken = axes_of(x, [place if place < ellipsis else place - len(items) for place in places])
    x = axes.moveaxis(x, taken, range(len(taken)))
    indices = joining.stack(axes.broadcast_arrays(*[items[place] for place in places]), -1)
    limits = shaping.shape(x, dtypes.int64)[: len(taken)]
    picked = gathering.gather_nd(x, selection.where(indices < 0, indices + limits, indices))
    if places[-1] - places[0] >= len(places):
        return picked
    count = known_rank(indices) - 1
    return axes.moveaxis(picked, range(count), range(taken[0], taken[0] + count))
