"""Which values get memory, and the statements that fill it. The rest are fused into users."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tensorbrook._src.compiler.cpu import indexing
from tensorbrook._src.compiler.cpu.expressions import Access, Buffer, Expressions, cost_of
from tensorbrook._src.compiler.cpu.indexing import VIEWS, Index, Layout, base_of
from tensorbrook._src.core import ir
from tensorbrook._src.core.ir.elementwise import FUNCTIONS
from tensorbrook._src.core.ir.nodes import node

MAPS = FUNCTIONS | {"multiply_add"}
_NEVER_STORED = frozenset({"iota", "uninitialized", "loop", "branch"})
# In instructions: the most that is computed twice sooner than stored, and that is fused at all.
_CHEAP, _LARGEST_TREE = 6, 240


def choose_stored(values: Sequence[ir.Value], roots: Sequence[ir.Value]) -> set[ir.Value]:
    """`values` is the whole program, in order."""
    reads: Counter[ir.Value] = Counter()
    for root in roots:
        reads[root] += root.size
    forced, repeated = set(), set()
    overwritten = {base_of(value.args[0]) for value in values if value.primitive == "scatter"}
    for value in reversed(values):
        args = set(value.args)
        if value.primitive in VIEWS:
            source, args = value.args[0], set(value.args[1:])
            reads[source] += reads[value]
            if value in repeated or value.size > source.size > 1:
                repeated.add(source)
            # Read later, a row would have to outlive the scatter, which would then copy the table.
            if value.primitive == "gather" and base_of(source) in overwritten:
                forced.add(value)
        elif value.primitive == "tiled_dot":
            forced.update(map(base_of, args))
        elif value.primitive in ("loop", "branch"):
            own = len(value.attrs[0].parameters) or 1
            forced.update(base_of(borrowed) for borrowed in value.args[own:])
            args.update(result for region in value.attrs for result in region.results)
        for arg in args:
            reads[arg] += arg.size
    stored: set[ir.Value] = set()
    # For a value that is not stored: its cost, and the full-size buffers that it reads.
    trees: dict[ir.Value, tuple[int, frozenset[ir.Value]]] = {}
    for value in values:
        if value.primitive in _NEVER_STORED or (value.primitive == "constant" and value.size == 1):
            trees[value] = 0, frozenset()
            continue
        if value.primitive in MAPS or value.primitive in VIEWS:
            parts = [trees.get(arg) or (0, frozenset({arg})) for arg in set(value.args)]
            cost = sum(part[0] for part in parts) + cost_of(value.primitive) * (
                value.primitive in MAPS
            )
            sources = frozenset().union(*(part[1] for part in parts))
            if value.primitive == "broadcast":
                sources = frozenset()
            cheap = (
                cost <= _CHEAP and (len(sources) <= 1 or value.size == 1) and value not in repeated
            )
            reused = value.primitive in MAPS and reads[value] > value.size and not cheap
            if not (reused or value in forced or cost > _LARGEST_TREE):
                trees[value] = cost, sources
                continue
        stored.add(value)
    return stored


class Statement:
    """A step that fills a buffer, before fusion. `after` must run first; `rather_after` should."""

    # The buffer that this step only copies to the one that it writes, if that is all it does.
    source: Buffer | None = None

    def __init__(self, reads: Sequence[Access], writes: Sequence[Access]) -> None:
        self.reads, self.writes = list(reads), list(writes)
        self.after: set[Statement] = set()
        self.rather_after: set[Statement] = set()


class Store(Statement):
    """For each position in `value`: put that element at its place in `buffer`.

    A "reduce" combines all the elements that share a place, and an "update" combines each of them,
    in order, with what the buffer holds. With `rows`, the place is looked up as a scatter's is.
    """

    def __init__(
        self,
        buffers: dict[ir.Value, Buffer],
        buffer: Buffer,
        value: ir.Value,
        layout: Layout | None = None,
        mode: str = "store",
        combiner: str | None = None,
        rows: ir.Value | None = None,
    ) -> None:
        self.buffer, self.value, self.layout, self.size = buffer, value, layout, value.size
        self.mode, self.combiner, self.rows = mode, combiner, rows
        self._computes = buffers.get(value) is buffer
        line = Expressions(buffers.get)
        whole = indexing.position(indexing.loops_between({1, self.size}))
        _, place = self.emit(line, whole)
        super().__init__(line.loads(), [Access(buffer, place)])
        plain = mode == "store" and place == whole and len(line.instructions) == 1
        copies = plain and self.reads and self.reads[0].at == whole
        self.source = self.reads[0].buffer if copies else None
        if self.source is not None and not self.source.size == buffer.size == self.size:
            self.source = None

    def pitches(self) -> list[int]:
        """Where loops must part, so that it is plain which of them revisit a place."""
        if self.rows is not None:
            return [self.size // self.rows.size]
        if self.layout is None or self.mode == "store":
            return []
        return indexing.row_major_strides([size for size, _ in self.layout.axes])

    def emit(self, line: Expressions, index: Index) -> tuple[int, Index]:
        """The instruction for the element at `index`, and the element's place."""
        number = line.element(self.value, index, self._computes)
        if self.rows is not None:
            inner = self.size // self.rows.size
            shape = (1, self.rows.size, inner)
            return number, line.row_lookup(index, self.rows, shape, self.buffer.size // inner)
        return number, index if self.layout is None else self.layout.at(index)


def stores_for(value: ir.Value, buffers: dict[ir.Value, Buffer]) -> list[Store]:
    """The statements that fill the buffer of `value`, which is no contraction or control flow."""
    buffer, first = buffers[value], value.args[0]

    def store(source: ir.Value, *how: Any, **more: Any) -> Store:
        return Store(buffers, buffer, source, *how, **more)

    def piece(source: ir.Value, starts: Sequence[int], steps: Sequence[int] | None = None) -> Store:
        steps = steps or [1] * value.ndim
        return store(source, indexing.stepping(source.shape, value.shape, starts, steps))

    match value.primitive:
        case "stored":
            return [store(first)]
        case "reduce":
            return [
                store(first, indexing.repeating(first.shape, value.shape), "reduce", value.attrs)
            ]
        case "concat":
            stores, starts = [], [0] * value.ndim
            for part in value.args:
                stores.append(piece(part, starts))
                starts[value.attrs] += part.shape[value.attrs]
            return stores
        case "pad":
            starts, steps = value.attrs
            inside = piece(first, starts, steps)
            if max(steps) > 1:
                return _in_order(store(_filled(value.args[1], value.shape)), inside)
            margins = [piece(_filled(value.args[1], shape), at) for shape, at in _margins(value)]
            for margin in margins:
                margin.after.add(inside)  # Or the buffer would be live from the start.
            return [inside, *margins]
        case "overlap_add":
            layout = indexing.windowing(first.shape, value.shape, *value.attrs)
            zeros = store(_filled(ir.constant(0, value.dtype), value.shape))
            return _in_order(zeros, store(first, layout, "update", "add"))
        case "scatter":
            _, rows, updates = value.args
            mode = "store" if rows.size == 1 and not value.attrs else "update"
            update = store(updates, None, mode, value.attrs, rows=rows)
            return (
                [update] if first.primitive == "uninitialized" else _in_order(store(first), update)
            )
    return [store(value)]


def _in_order(first: Store, second: Store) -> list[Store]:
    second.after.add(first)
    return [first, second]


def _filled(fill: ir.Value, shape: Sequence[int]) -> ir.Value:
    # Built bare, so that no simplification looks past a `fill` that is stored.
    one = node("reshape", [fill], None, [1] * len(shape), fill.dtype)
    return node("broadcast", [one], None, shape, fill.dtype)


def _margins(padded: ir.Value) -> list[tuple[list[int], list[int]]]:
    """The shape and corner of each box of the padding."""
    inner, (befores, _), boxes = padded.args[0].shape, padded.attrs, []
    for axis, (size, before, whole) in enumerate(zip(inner, befores, padded.shape)):
        for start, stop in ((0, before), (before + size, whole)):
            if stop > start:
                shape = [*inner[:axis], stop - start, *padded.shape[axis + 1 :]]
                boxes.append((shape, [*befores[:axis], start, *[0] * (padded.ndim - axis - 1)]))
    return boxes
