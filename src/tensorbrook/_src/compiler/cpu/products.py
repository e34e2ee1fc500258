"""Preparing a matrix product for its kernel: the width of a tile, and what to pack."""

from __future__ import annotations

import math
from collections.abc import Callable

from tensorbrook._src.compiler.cpu.expressions import Buffer, Expressions
from tensorbrook._src.compiler.cpu.indexing import VIEWS, Index, Loop
from tensorbrook._src.compiler.cpu.kernels import Packing, Tiling, contraction_accesses
from tensorbrook._src.compiler.cpu.machine import CACHE_LINE, LEVEL_1_BYTES, LEVEL_2_BYTES, Machine
from tensorbrook._src.core import ir
from tensorbrook._src.core.ir.nodes import node

Reduce = Callable[[str, ir.Value, list[int]], ir.Value]
# Each row of a tile may need a pointer, and x86 has few registers for those.
MOST_TILE_ROWS = 8


def divisor_near(number: int, most: int) -> int:
    return max(each for each in range(1, max(1, min(number, most)) + 1) if number % each == 0)


def tile_cycles(rows: int, height: int, vectors: int) -> float:
    """For one step of depth over `rows`. Loads, multipliers or their latency set a tile's pace."""
    return math.ceil(rows / height) * (
        max(height * vectors / 2, (height + vectors) / 1.7, 4.4) + 0.02 * (height + vectors)
    )


def tile_heights(vectors: int, machine: Machine) -> range:
    """The sums, a row of the right operand and one element of the left must fit in registers."""
    return range(1, max(1, min(MOST_TILE_ROWS, (machine.vector_registers - 1) // vectors - 1)) + 1)


def _panel_vectors(rows: int, vectors: int, machine: Machine) -> int:
    def cycles(width: int) -> float:
        return (
            min(tile_cycles(rows, height, width) for height in tile_heights(width, machine))
            if width
            else 0
        )

    widths = range(1, min(vectors, 8 if rows == 1 else 4) + 1)
    return min(
        widths, key=lambda width: vectors // width * cycles(width) + 1.02 * cycles(vectors % width)
    )


def tile(a: ir.Value, b: ir.Value, machine: Machine, reduce: Reduce) -> ir.Value:
    shape = (*a.shape[:-1], b.shape[-1])
    rows, depth, columns = *a.shape[-2:], b.shape[-1]
    batch = a.size // (rows * depth)
    a, b = ir.reshape(a, (batch, rows, depth)), ir.reshape(b, (batch, depth, columns))
    if depth == 1 or columns == 1:
        terms = ir.reshape(a, (batch, rows, depth, 1)) * ir.reshape(b, (batch, 1, depth, columns))
        return (
            ir.reshape(reduce("add", terms, [2]), shape)
            if batch > 1
            else _single(a, b, reduce, shape)
        )
    lanes = machine.lanes(a.dtype)
    panel = lanes * _panel_vectors(rows, math.ceil(columns / lanes), machine)
    tiling = Tiling(batch, rows, depth, columns, panel)
    loops, ((left, left_at), (right, right_at)) = contraction_accesses(
        a, b, tiling, Expressions(_any_buffer)
    )
    depth_loops = [loop for loop in loops if columns <= loop.pitch < depth * columns]
    # Packing is free if it happens once for many products, and otherwise pays with enough rows.
    free = right.primitive == "constant" or right.region.depth < left.region.depth
    contiguous = _is_strided(right, right_at, loops) and right_at.stride(Loop(1, columns)) == 1
    on_the_way = contiguous and not free and _is_read_about_once(tiling, b)
    if not contiguous and not free and rows <= 16 and columns >= 8 * rows:
        # The left operand is read where it lies, so the large one had better be the left.
        return ir.reshape(_swapped(a, b, machine, reduce), shape)
    narrow = 2 * columns <= lanes and _is_strided(left, left_at, loops)
    if narrow and _suits_sums(left_at, depth_loops[-1], columns, lanes):
        lines = ir.reshape(stored(transposed(b)), (batch, 1, columns, depth))
        return ir.reshape(reduce("add", ir.reshape(a, (batch, rows, 1, depth)) * lines, [3]), shape)
    if batch == 1 and not (free or on_the_way) and (parts := _depth_parts(tiling, depth_loops)) > 1:
        a = ir.transpose(ir.reshape(a, (rows, parts, -1)), (1, 0, 2))
        partial = tile(a, ir.reshape(b, (parts, -1, columns)), machine, reduce)
        return ir.reshape(ir.reduce("add", partial, [0]), shape)
    run = next((loop for loop in loops if loop.pitch == depth * columns), None)
    if narrow and rows > 1 and run and left_at.stride(run) == 1 and run.extent >= lanes:
        # Runs of the left operand's rows fill vectors, which the few columns do not.
        runs = rows // run.extent
        a = ir.reshape(a, (batch * runs, run.extent, depth))
        b = ir.broadcast(ir.reshape(b, (batch, 1, depth, columns)), (batch, runs, depth, columns))
        return ir.reshape(_swapped(a, ir.reshape(b, (-1, depth, columns)), machine, reduce), shape)
    if not _is_strided(left, left_at, loops):
        a = stored(a)
    elif (
        rows % 8 == 0
        and columns >= 4 * panel
        and depth >= 64
        and _thrashes(left_at.stride(depth_loops[-1]), a)
    ):
        a = _rows_in_panels(a)
    large = depth * columns * b.dtype.size > LEVEL_1_BYTES and columns > panel
    crowded = rows >= 16 and contiguous and _crowds_the_second_cache(right_at, depth_loops, b)
    if on_the_way:
        tiling = tiling._replace(packing=Packing.ON_THE_WAY)
    elif not contiguous or (large and (free or crowded or rows >= 256)):
        b, tiling = _packed(b, panel), tiling._replace(packing=Packing.BEFOREHAND)
    return node("tiled_dot", [a, b], tiling, shape, a.dtype)


def transposed(x: ir.Value) -> ir.Value:
    return ir.transpose(x, (0, 2, 1))


def _swapped(a: ir.Value, b: ir.Value, machine: Machine, reduce: Reduce) -> ir.Value:
    return transposed(tile(transposed(b), transposed(a), machine, reduce))


def _suits_sums(left_at: Index, innermost: Loop, columns: int, lanes: int) -> bool:
    """Whether vectors along the depth, summed across at the end, beat nearly empty ones."""
    vectors = columns * (math.ceil(innermost.extent / lanes) + 2)
    return left_at.stride(innermost) == 1 and vectors < 0.8 * innermost.extent


def _single(a: ir.Value, b: ir.Value, reduce: Reduce, shape: tuple[int, ...]) -> ir.Value:
    """A matrix times a vector, or an outer product, with the matrix read in its own order."""
    rows, depth = a.shape[1:]
    if depth == 1:
        return ir.reshape(a * b, shape)
    matrix, vector = ir.reshape(a, (rows, depth)), ir.reshape(b, (depth,))
    if matrix.primitive == "transpose":
        return ir.reshape(
            reduce("add", matrix.args[0] * ir.reshape(vector, (depth, 1)), [0]), shape
        )
    return ir.reshape(reduce("add", matrix * vector, [1]), shape)


def _is_read_about_once(tiling: Tiling, b: ir.Value) -> bool:
    """Whether the right operand is too large for the cache, and few rows meet each of its parts."""
    batch, rows, depth, columns, panel, _ = tiling
    large = depth * columns * b.dtype.size > LEVEL_2_BYTES // 2
    return batch == 1 and large and 8 <= rows <= min(columns, 384) and columns >= 8 * panel


def _depth_parts(tiling: Tiling, depth_loops: list[Loop]) -> int:
    """A small product of great depth, such as a weight's gradient, is summed from parts."""
    _, rows, depth, columns = tiling[:4]
    most = min(depth // 128, depth * (rows + columns) // (2 * rows * columns))
    if most < 4 or depth < 4 * rows:
        return 1
    outermost = depth_loops[0].extent
    parts = divisor_near(outermost, min(most, 16 if rows * columns > 2048 else 64))
    return parts if parts >= 4 else outermost if 4 <= outermost <= 3 * most else 1


def _rows_in_panels(a: ir.Value) -> ir.Value:
    """The same matrices, stored so that a tile reads its steps of depth one after another."""
    batch, rows, depth = a.shape
    panels = ir.transpose(ir.reshape(a, (batch, rows // 8, 8, depth)), (0, 1, 3, 2))
    return ir.reshape(ir.transpose(stored(panels), (0, 1, 3, 2)), a.shape)


def _thrashes(stride: int | None, x: ir.Value) -> bool:
    """At such a stride, all of a column falls in a few sets of the cache."""
    return bool(stride) and (stride or 0) * x.dtype.size % 1024 == 0


def _crowds_the_second_cache(index: Index, depth_loops: list[Loop], x: ir.Value) -> bool:
    """Whether a block of depth falls in so few sets that its rows evict each other."""
    offsets = [0]
    for loop in reversed(depth_loops):
        steps = range(min(loop.extent, math.ceil(256 / len(offsets))))
        offsets = [each + step * (index.stride(loop) or 0) for step in steps for each in offsets]
    sets = {offset * x.dtype.size % (LEVEL_2_BYTES // 8) // CACHE_LINE for offset in offsets}
    return len(offsets) > 6 * len(sets)


def _any_buffer(value: ir.Value) -> Buffer | None:
    """What is stored is not decided yet, but all that a product reads through views will be."""
    return None if value.primitive in VIEWS else Buffer(value.size, value.dtype)


def _is_strided(base: ir.Value, index: Index, loops: list[Loop]) -> bool:
    in_memory = base.primitive not in ("iota", "uninitialized") and base.size > 1
    return in_memory and all(index.stride(loop) is not None for loop in loops)


def stored(x: ir.Value) -> ir.Value:
    """The same value, laid out in memory."""
    return node("stored", [x], None, x.shape, x.dtype)


def _packed(b: ir.Value, panel: int) -> ir.Value:
    batch, depth, columns = b.shape
    whole = columns // panel * panel
    panels = ir.reshape(ir.slice_axis(b, 2, 0, whole), (batch, depth, whole // panel, panel))
    parts = [ir.transpose(panels, (0, 2, 1, 3)), ir.slice_axis(b, 2, whole, None)]
    flat = [ir.reshape(part, (batch, -1)) for part in parts if part.size]
    return ir.reshape(ir.concat(flat, 1) if flat[1:] else stored(flat[0]), b.shape)
