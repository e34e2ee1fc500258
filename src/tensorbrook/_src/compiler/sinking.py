"""Moving sums of products out of loops.

A recurrent layer's backward loop adds a shallow product to each weight's gradient in every turn.
Keeping the factors, and taking one deep product after the loop, is the same sum in another order:
it runs at full speed, and leaves the loop only work that threads can share by rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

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
            if x not in slots:
                history = ir.uninitialized((trips, *x.shape), x.dtype)
                slots[x] = carry(history, lambda rows, x=x: ir.scatter(rows, turn, x))  # type: ignore[misc]
    builder.region = outer
    finals = control_node(primitive, starts, regions)
    for slot, factors in sums.items():
        *left, right = (ir.reshape(finals[slots[x]], (-1, x.shape[1])) for x in factors)
        total = (
            ir.dot(ir.transpose(left[0], (1, 0)), right) if left else ir.reduce("add", right, [0])
        )
        finals[slot] = starts[slot] + ir.reshape(total, starts[slot].shape)
    return finals[:count]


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
