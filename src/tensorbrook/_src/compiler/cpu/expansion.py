"""Rewriting a program into the primitives that have CPU kernels.

Three primitives exist only after this pass: "multiply_add", "tiled_dot", and "stored", which is its
argument laid out in memory.
"""

from __future__ import annotations

import functools
import math
import operator

from tensorbrook._src.compiler import rewriting
from tensorbrook._src.compiler.cpu import convolutions, products
from tensorbrook._src.compiler.cpu.machine import Machine
from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.ir.elementwise import FUNCTIONS
from tensorbrook._src.core.ir.nodes import node

# A reduction of this many elements to few takes two steps, so that threads can share the first.
_LARGE_REDUCTION = 1 << 14


def expand(program: ir.Program, machine: Machine) -> ir.Program:
    liveness = rewriting.Liveness(program)

    def dot(a: ir.Value, b: ir.Value) -> ir.Value:
        return products.tile(a, b, machine, _reduce_in_steps)

    def rule(old: ir.Value, args: list[ir.Value]) -> ir.Value | None:
        match old.primitive:
            case "dot":
                return dot(*args)
            case "convolve" | "convolve_to_image" | "convolve_to_filters":
                expander = convolutions.Expander(dot, _reduce_in_steps, machine.lanes(old.dtype))
                return getattr(expander, old.primitive)(*args, old.attrs, old.shape)
            case "overlap_add":
                return convolutions.overlap_add(args[0], old.shape, *old.attrs)
            case "reduce":
                axes = [axis for axis, size in enumerate(old.shape) if size == 1]
                return _reduce_in_steps(old.attrs, args[0], axes)
            case "where" | "cast" | "bitcast":
                return None
        if old.primitive in FUNCTIONS and args[0].dtype in dtypes.HALVES:
            return ir.cast(ir.apply(old.primitive, *map(ir.widen, args)), old.dtype)
        if old.primitive == "pow":
            return _small_power(*args)
        if old.primitive in ("add", "subtract") and old.dtype.is_floating:
            return _multiply_add(old, args, liveness)
        return None

    return rewriting.rewrite(program, liveness, rule)


def _multiply_add(
    old: ir.Value, args: list[ir.Value], liveness: rewriting.Liveness
) -> ir.Value | None:
    """Only a product with no other user is contracted, so all its readers see the same bits."""
    for side in (0, 1):
        product, other = args[side], args[1 - side]
        alone = liveness.users[old.args[side]] == 1 and old.args[side].primitive == "multiply"
        if alone and product.primitive == "multiply" and product.region.depth >= other.region.depth:
            left, right = product.args
            if old.primitive == "subtract":
                left, other = (left, -other) if side == 0 else (-left, other)
            return node("multiply_add", [left, right, other], None, old.shape, old.dtype)
    return None


def _small_power(base: ir.Value, exponent: ir.Value) -> ir.Value | None:
    """A multiple of a half, up to 4 in size, needs only products, a root and a quotient."""
    repeated = exponent.known is not None and (exponent.primitive == "broadcast" or base.size == 1)
    power = float(exponent.known.flat[0]) if repeated else 0
    if not 0 < abs(power) <= 4 or power % 0.5:
        return None
    if power % 1:  # Unlike a root, such a power ignores the sign of a zero or an infinity.
        base = ir.where(ir.equal(base, -math.inf), math.inf, base + 0)
    factor, root = (1 / x if power < 0 else x for x in (base, ir.sqrt(base)))
    square = factor * factor
    factors = [[], [factor], [square], [square, factor], [square, square]][int(abs(power))]
    return functools.reduce(operator.mul, factors + [root] * bool(power % 1))


def _reduce_in_steps(combiner: str, x: ir.Value, axes: list[int]) -> ir.Value:
    """Keeps the reduced axes. How it is cut depends on the shape alone, and so does the result."""
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    lead = next((axis for axis, size in enumerate(x.shape) if size > 1), 0)
    count = x.size // math.prod(kept)
    if x.size < _LARGE_REDUCTION or lead not in axes or count < 128:
        return ir.reduce(combiner, x, axes, keepdims=True)
    length, rest = x.shape[lead], x.shape[lead + 1 :]
    most = min(count // 32, max(16, x.size >> 14))
    parts = length if length <= min(count // 16, 4 * most) else products.divisor_near(length, most)
    inner = [axis - lead + 1 for axis in axes if axis >= lead]
    if parts * 4 < most:
        parts = min(most, length)
    used = length // parts * parts
    body = ir.reshape(ir.slice_axis(x, lead, 0, used), (parts, used // parts, *rest))
    partial = ir.reduce(combiner, body, inner, keepdims=True)
    total = ir.reshape(ir.reduce(combiner, partial, [0]), kept)
    if used == length:
        return total
    return ir.apply(
        combiner, total, ir.reduce(combiner, ir.slice_axis(x, lead, used, None), axes, True)
    )
