"""Moving sums of products out of loops.

A recurrent layer's backward loop adds a shallow product to each weight's gradient in every turn.
Keeping the factors, and taking one deep product after the loop, is the same sum in another order:
it runs at full speed, and leaves the loop only work that threads can share by rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.compiler import rewriting
from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.ir.control import control_node

_DEEPEST, _MOST_KEPT_ELEMENTS = 256, 1 << 24


def sink_sums(program: ir.Program) -> ir.Program:
    liveness = rewriting.Liveness(program)
    if not any(whole.attrs[0].trips for whole in liveness.slots):
        return program
    return rewriting.rewrite(program, liveness, lambda old, args: None, _control)


def _factors(term: ir.Value) -> list[ir.Value] | None:
    """Matrices whose rows `term` sums over: two for a product, and one for a plain sum."""
    if term.primitive == "dot" and term.ndim == 2 and term.args[0].shape[1] <= _DEEPEST:
        return [ir.transpose(term.args[0], (1, 0)), term.args[1]]
    if term.primitive == "reduce" and term.attrs == "add" and term.shape[:-1] == (1,):
        return [term.args[0]] if term.shape[1] > 1 else None
    return None


def _control(
    primitive: str, operands: Sequence[ir.Value], regions: Sequence[ir.Region]
) -> list[ir.Value]:
    body, builder, starts = regions[0], ir.active_builder(), list(operands)
    if not body.trips or body.trips < 4:
        return control_node(primitive, starts, regions)
    outer, builder.region, trips, count = builder.region, body, body.trips, len(starts)

    def carry(start: ir.Value, advance: Callable[[ir.Value], ir.Value]) -> int:
        starts.append(start)
        body.parameters.append(builder.add_parameter(start.shape, start.dtype, body))
        body.results.append(advance(body.parameters[-1]))
        return len(starts) - 1

    sums = _sums(body)
    turn = body.parameters[carry(ir.constant(0, dtypes.int32), lambda turn: turn + 1)]
    slots: dict[ir.Value, int] = {}
    for slot, factors in sums.items():
        body.results[slot] = body.parameters[slot]
        for x in factors:
            if x not in slots and _rows_read(x, body, starts) is None:
                history = ir.uninitialized((trips, *x.shape), x.dtype)
                slots[x] = carry(history, lambda rows, x=x: ir.scatter(rows, turn, x))  # type: ignore[misc]
    builder.region = outer
    finals = control_node(primitive, starts, regions)
    for slot, factors in sums.items():
        kept = [finals[slots[x]] if x in slots else _rows_read(x, body, starts) for x in factors]
        *left, right = map(_stacked, kept, factors)
        total = (
            ir.dot(ir.transpose(left[0], (1, 0)), right) if left else ir.reduce("add", right, [0])
        )
        finals[slot] = starts[slot] + ir.reshape(total, starts[slot].shape)
    return finals[:count]


def _rows_read(x: ir.Value, body: ir.Region, starts: Sequence[ir.Value]) -> Any:
    """If `x` is a row of a table from outside, picked by a counter: those rows, turn after turn."""
    row = x.args[0] if x.primitive == "reshape" else x
    if row.primitive != "gather" or row.shape[:2] != (1, 1) or row.args[0].region is body:
        return None
    counter, sign, offset = _affine(row.args[1])
    if counter not in body.parameters:
        return None
    slot, table = body.parameters.index(counter), row.args[0]
    stepped, kept_sign, step = _affine(body.results[slot])
    if stepped is not counter or kept_sign != 1 or not step or starts[slot].known is None:
        return None
    first, step = sign * starts[slot].known.item() + offset, sign * step
    last = first + step * ((body.trips or 0) - 1)
    if not 0 <= min(first, last) <= max(first, last) < table.shape[1]:
        return None
    return ir.slice_axis(table, 1, first, last + step if last + step >= 0 else None, step)


def _affine(x: ir.Value) -> tuple[ir.Value, int, int]:
    """(y, sign, offset), where the scalar `x` is sign * y + offset."""
    sign, offset = 1, 0
    while x.primitive in ("add", "subtract", "reshape"):
        second = -1 if x.primitive == "subtract" else 1
        if x.primitive == "reshape":
            x = x.args[0]
        elif x.args[1].known is not None:
            x, offset = x.args[0], offset + sign * second * x.args[1].known.item()
        elif x.args[0].known is not None:
            x, sign, offset = x.args[1], sign * second, offset + sign * x.args[0].known.item()
        else:
            break
    return x, sign, offset


def _stacked(history: ir.Value, x: ir.Value) -> ir.Value:
    """All turns' rows, grouped as threads share the loop's rows, so each sums what it wrote."""
    groups = math.gcd(x.shape[0], 4)
    grouped = ir.reshape(history, (-1, groups, x.shape[0] // groups, x.shape[1]))
    return ir.reshape(ir.transpose(grouped, (1, 0, 2, 3)), (-1, x.shape[1]))


def _sums(body: ir.Region) -> dict[int, list[ir.Value]]:
    """The factors, by slot, of the carried values that only have a term added to them."""
    uses = [arg for value in ir.reachable(body.results, body) for arg in value.args] + body.results
    found = {}
    for slot, (total, result) in enumerate(zip(body.parameters, body.results)):
        if result.primitive == "add" and total in result.args and total.dtype.is_floating:
            term = result.args[result.args[0] is total]
            factors = _factors(term.args[0] if term.primitive == "reshape" else term)
            if factors and uses.count(total) == uses.count(result) == 1:
                found[slot] = factors
    # A plain sum is cheap enough where it is, unless its rows are kept anyway.
    kept = {x for factors in found.values() if len(factors) == 2 for x in factors}
    if sum(x.size for x in kept) * (body.trips or 0) > _MOST_KEPT_ELEMENTS:
        return {}
    return {slot: factors for slot, factors in found.items() if kept.issuperset(factors)}
