"""What a tensor list is while a program is lowered: one dense array with a row for each item."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.storage import Flat, Resource, Variant
from tensorbrook._src.tracing.tensor_lists import list_storage, ranges

_LARGEST_SHAPE = 8
_LEAST_ROOM, _ROOM_GROWTH = 8, 4


class Blank(enum.Enum):
    """Stands for a value of any form, until it meets one whose form is known."""

    UNDEFINED = "is never read"
    ZERO = "is all zeros"

    def zeros_like(self) -> Blank:
        return ZERO

    def add(self, other: Any) -> Any:
        return as_list(self).add(other)

    def as_results(self) -> Any:
        return as_list(self).as_results()


UNDEFINED, ZERO = Blank.UNDEFINED, Blank.ZERO


class LoweredList(NamedTuple):
    """A list as compiled code holds it.

    Attributes:
        length: An int32 scalar. It is ZERO for a gradient, which goes on with zeros for ever, and
            UNDEFINED for a loop's history, of which only rows that were written are read.
        items: An item with one more leading axis on each of its arrays, or a Blank before the first
            write. Rows that it lacks are zeros. Rows that are all the same are one row, broadcast.
    """

    length: Any
    items: Any

    def zeros_like(self) -> Blank:
        return ZERO

    def add(self, other: Any) -> LoweredList:
        terms = [each for each in (self.items, as_list(other).items) if type(each) is not Blank]
        if len(terms) < 2:
            return LoweredList(ZERO, terms[0] if terms else ZERO)
        if isinstance(terms[0], ir.Value):
            for total, term in (terms, terms[::-1]):
                if _is_one_row(term) and term.shape[0] <= total.shape[0]:
                    _, index, row = term.args
                    row = ir.reshape(row, index.shape + total.shape[1:])
                    return LoweredList(ZERO, ir.scatter(total, index, row, "add"))
        return LoweredList(ZERO, combine(lambda _, a, b: a + b, terms, depth=1))

    def as_results(self) -> tuple[list[ir.Value], Callable[..., Any]] | None:
        """The arrays in which it can leave compiled code, and what makes a list of those."""
        (length, items), stored = self, list_storage.TensorList
        if not isinstance(length, ir.Value) and type(items) is Blank:
            return [], lambda: stored(None)
        if not isinstance(items, ir.Value):
            return None
        if length is ZERO:
            return [items], lambda rows: stored(None, None, rows)
        if length is UNDEFINED:
            # The history of a weight, which is the same in every turn, leaves as one row.
            row, shape = _common_row(items), items.shape
            history = partial(stored, None, None, is_history=True)
            if row is None:
                return [items], history
            return [row], lambda row: history(np.broadcast_to(row, shape))
        return [items, length], lambda rows, size: stored(int(size), None, rows[: int(size)])

    def get(self, index: ir.Value) -> Any:
        """The item, or a Blank if nothing has been written."""
        bounded = isinstance(self.length, ir.Value)
        if bounded:
            ranges.check_index(index, self.length)
        last = min(ranges.of(index).high, ranges.of(self.length).high - 1 if bounded else math.inf)

        def row(_: Any, rows: ir.Value) -> ir.Value:
            found = _common_row(rows)
            found = ir.gather(rows, index) if found is None else found
            if self.length is UNDEFINED or last < rows.shape[0]:
                return found
            return ir.where(index < rows.shape[0], found, 0)

        return combine(row, [self.items])

    def set(self, index: ir.Value, item: Any, grow: bool = False) -> LoweredList:
        """With a vector of indices, `item` has a row for each."""
        length, needed = self.length, ranges.of(index).high + 1
        if isinstance(length, ir.Value):
            ranges.check_index(index, None if grow else length)
            if grow:
                end = ir.reduce("maximum", index, range(index.ndim)) + 1
                end = ir.constant(needed, end.dtype) if index.known is not None else end
                length = ranges.folded(end if index is length else ir.maximum(length, end))
            elif ranges.of(length).high < math.inf:
                needed = ranges.of(length).high
        count = max(1, ir.active_builder().capacity if needed == math.inf else needed)
        count = max([count, *(each.shape[0] for each in leaves(self.items))])
        if needed == math.inf:
            ir.check(index < count, ir.Failure.CAPACITY)
        if index.ndim:
            blank = ir.full((count, *item.shape[1:]), 0, item.dtype)
            rows, _ = _padded_alike([self.items, blank], depth=1)
            return LoweredList(
                length, ir.scatter(blank if rows is UNDEFINED else rows, index, item)
            )

        def write(_: Any, rows: Any, repeated: Any) -> Any:
            if rows is UNDEFINED or repeated is UNDEFINED or rows is repeated:
                return repeated if rows is UNDEFINED else rows
            row = _common_row(repeated)
            return ir.scatter(rows, index, ir.gather(repeated, index) if row is None else row)

        repeated = combine(lambda _, x: ir.broadcast(x, (count, *x.shape)), [item])
        return LoweredList(length, combine(write, [self.items, repeated], depth=1))


def as_list(value: Any) -> LoweredList:
    if type(value) is Blank:
        return LoweredList(value, value)
    if not isinstance(value, LoweredList):
        raise ir.Unsupported("its list was made outside compiled code")
    return value


def _is_one_row(rows: ir.Value) -> bool:
    """Whether `rows` is zeros into which one row was written."""
    if rows.primitive != "scatter" or rows.args[1].size != 1 or rows.args[0].known is None:
        return False
    return rows.attrs is None and not rows.args[0].known.any()


def _common_row(rows: ir.Value) -> ir.Value | None:
    source = rows.args[0] if rows.primitive == "broadcast" else rows
    if source.shape[0] != 1:
        return None
    return ir.broadcast(ir.reshape(source, source.shape[1:]), rows.shape[1:])


def with_rows(rows: ir.Value, count: int) -> ir.Value:
    """Cut or padded with zeros."""
    return ir.pad(rows, [(0, count - rows.shape[0])] + [(0, 0)] * (rows.ndim - 1))


def _padded_alike(arrays: Sequence[Any], depth: int) -> list[Any]:
    """The first `depth` axes count the rows of lists, and only they may differ."""
    real = [each for each in arrays if type(each) is not Blank]
    if len({(each.dtype, each.shape[depth:]) for each in real}) > 1:
        raise ir.Unsupported("a shape differs between branches, iterations or the items of a list")
    shape = tuple(map(max, zip(*(each.shape for each in real))))
    padded = []
    for each in arrays:
        if each is ZERO:
            each = ir.full(shape, 0, real[0].dtype)
        elif each is not UNDEFINED and each.shape != shape:
            each = ir.pad(each, [(0, wide - size) for wide, size in zip(shape, each.shape)])
        padded.append(each)
    return padded


def combine(
    function: Callable[..., Any], values: Sequence[Any], depth: int = 0, key: Any = ()
) -> Any:
    """Bring lowered values to one form, and map `function(key, *arrays)` over their arrays.

    Some of the arrays may be UNDEFINED. The key names their place in the form.
    """
    real = [each for each in values if type(each) is not Blank]
    if not real:
        return ZERO if any(each is ZERO for each in values) else UNDEFINED
    if all(isinstance(each, ir.Value) for each in real):
        return function(key, *_padded_alike(values, depth))
    if all(isinstance(each, LoweredList) for each in real):
        lengths, items = zip(*map(as_list, values))
        endless = any(each is ZERO for each in lengths)
        return LoweredList(
            ZERO if endless else combine(function, lengths, depth, (*key, "length")),
            combine(function, items, depth + 1, (*key, "items")),
        )
    fixed = isinstance(real[0], (Resource, Variant, np.ndarray))
    if not fixed or any(each is not real[0] for each in real):
        raise ir.Unsupported("a value that is not numeric differs between branches or iterations")
    return real[0]


def leaves(value: Any) -> list[ir.Value]:
    found: list[ir.Value] = []
    combine(lambda _, array: found.append(array), [value])
    return found


def hoisted(value: ir.Value, region: ir.Region) -> ir.Value | None:
    """`value` as a value of `region`, if the regions within that do nothing but repeat it."""
    if value.region.depth <= region.depth:
        return value
    if value.primitive in ("reshape", "broadcast"):
        source = hoisted(value.args[0], region)
        if source is not None:
            return (ir.reshape if value.primitive == "reshape" else ir.broadcast)(
                source, value.shape
            )
    return None


def form_of(value: Any) -> Any:
    """All that is fixed about a lowered value, for comparing."""
    if isinstance(value, LoweredList):
        return form_of(value.length), form_of(value.items)
    return value.shape if isinstance(value, ir.Value) else id(value)


def _room_for(count: int) -> int:
    room = count and _LEAST_ROOM
    while room < count:
        room *= _ROOM_GROWTH
    return room


def _flat_list(stored: list_storage.TensorList, rows: np.ndarray, roomy: bool) -> Flat:
    """A list that enters compiled code. Roomy code is for its sizes rounded up."""
    length, endless = stored.length, UNDEFINED if stored.is_history else ZERO
    most = _room_for(length) if roomy and length else length
    shape = (_room_for(len(rows)), *rows.shape[1:]) if roomy else rows.shape
    array, known = rows if len(rows) else None, None
    if array is not None and (length is None or not roomy):
        if rows.dtype.kind == "i" and rows[0].size <= _LARGEST_SHAPE and (rows == rows[0]).all():
            array, known = None, np.array(rows[0])  # A shape, which a gradient has to know.
        elif rows.strides[0] == 0 and shape == rows.shape:
            array = rows[:1]
    if array is rows and shape != rows.shape:
        array = np.zeros(shape, rows.dtype)
        array[: len(rows)] = rows

    def lower(items: Any, size: Any) -> LoweredList:
        items = items if known is None else ir.constant(known)
        if size is not None:
            ranges.declare(size, ranges.Range(0, most))
        else:
            size = endless if length is None else ir.constant(length, dtypes.int32)
        return LoweredList(size, ZERO if items is None else ir.broadcast(items, shape))

    contents = getattr(array, "shape", ()) if known is None else known.tobytes()
    key = most, endless, shape, rows.dtype, contents
    size = np.array(length, np.int32) if roomy and length else None
    return Flat(key, array, lower, size, max(most or 0, shape[0]) if roomy else 0)


list_storage.flat_list = _flat_list
