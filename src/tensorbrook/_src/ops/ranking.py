"""Lowerings that find the positions of the largest elements of each row, in order."""

from __future__ import annotations

import math

import numpy as np

from tensorbrook._src.core import dtypes, ir

_LONGEST_PASSED_OVER, _MOST_PASSES, _LONGEST_COMPARED = 64, 16, 256
# Past this many results, sorting most of each row is worth leaving native code for.
_MOST_DRAWN = 4096


def lower_largest(rows: ir.Value, k: int) -> ir.Value:
    """int32 [len(rows), k]. Ties go to the first."""
    count, length = rows.shape
    if not count * k:
        return ir.full((count, k), 0, dtypes.int32)
    if rows.size >= 2**30:
        raise ir.Unsupported("there are too many elements")
    keys = _as_ordered_integers(rows)
    if k <= 2 or (k <= _MOST_PASSES and length <= _LONGEST_PASSED_OVER):
        return _by_passes(keys, k)
    if length <= _LONGEST_COMPARED and k > length // 4:
        return ir.slice_axis(_by_comparing_all(keys), 1, 0, k)
    if count * k > _MOST_DRAWN and k > length // 4:
        raise ir.Unsupported("it sorts most of each row, and the rows are long")
    return _by_tournament(keys, k)


def _as_ordered_integers(x: ir.Value) -> ir.Value:
    """The two zeros become equal, and so do all NaNs, which come after infinity."""
    if not x.dtype.is_floating:
        return x
    x = ir.widen(x)
    integer = dtypes.int32 if x.dtype.size == 4 else dtypes.int64
    bits, infinity = ir.bitcast(x, integer), np.array(np.inf, x.dtype.numpy).view(integer.numpy)
    size = bits & integer.max
    return ir.where(size > infinity, integer.max, ir.where(bits < 0, -size, size))


def _best(keys: ir.Value, places: ir.Value, eligible: ir.Value) -> list[ir.Value]:
    """Along the last axis: the greatest eligible key and its first place, or the greatest int32."""
    best = ir.reduce("maximum", ir.where(eligible, keys, keys.dtype.min), [-1], True)
    found = ir.where(eligible & ir.equal(keys, best), places, dtypes.int32.max)
    return [best, ir.reduce("minimum", found, [-1], True)]


def _next_best(keys: ir.Value, places: ir.Value, key: ir.Value, place: ir.Value) -> list[ir.Value]:
    return _best(keys, places, (keys < key) | ir.equal(keys, key) & (places > place))


def _by_passes(keys: ir.Value, k: int) -> ir.Value:
    places = ir.iota(keys.shape, 1, dtypes.int32)
    found = [_best(keys, places, ir.constant(True))]
    while len(found) < k:
        found.append(_next_best(keys, places, *found[-1]))
    return ir.concat([place for _, place in found], 1)


def _by_comparing_all(keys: ir.Value) -> ir.Value:
    """An element's place in the order is the number of those that come before it."""
    count, length = keys.shape
    own, other = ir.reshape(keys, (count, 1, length)), ir.reshape(keys, (count, length, 1))
    pairs = count, length, length
    earlier = ir.iota(pairs, 1, dtypes.int32) < ir.iota(pairs, 2, dtypes.int32)
    before = (other > own) | ir.equal(other, own) & earlier
    ranks = ir.reduce("add", ir.cast(before, dtypes.int32), [1])
    starts, places = (ir.iota(keys.shape, axis, dtypes.int32) for axis in (0, 1))
    order = ir.scatter(ir.full([keys.size], 0, dtypes.int32), starts * length + ranks, places)
    return ir.reshape(order, keys.shape)


def _by_tournament(keys: ir.Value, k: int) -> ir.Value:
    """Each part of a row puts up its best element, and only the winner's part is searched again."""
    count, length = keys.shape
    width = 2 ** math.isqrt(length).bit_length()
    parts = math.ceil(length / width)
    padded = ir.pad(keys, [(0, 0), (0, parts * width - length)], keys.dtype.min)
    table = ir.reshape(padded, (count * parts, width))
    places = ir.reshape(ir.iota(padded.shape, 1, dtypes.int32), table.shape)
    first_parts = ir.iota([count], 0, dtypes.int32) * parts

    def draw(turn: ir.Value, order: ir.Value, *entrants: ir.Value) -> list[ir.Value]:
        by_row = [ir.reshape(each, (count, parts)) for each in entrants]
        key, place = _best(by_row[0], by_row[1], ir.constant(True))
        part = place / width
        chosen = first_parts + ir.reshape(part, [count])
        own_places = part * width + ir.iota((1, width), 1, dtypes.int32)
        successors = _next_best(ir.gather(table, chosen), own_places, key, place)
        return [
            ir.scatter(order, turn, ir.reshape(place, [count])),
            *(ir.scatter(old, chosen, new) for old, new in zip(entrants, successors)),
        ]

    start = [ir.uninitialized((k, count), dtypes.int32), *_best(table, places, ir.constant(True))]
    return ir.transpose(ir.repeat(k, start, draw)[0], (1, 0))
