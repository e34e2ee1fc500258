"""Index arithmetic in lowerings: `x[i * n : (i + 1) * n]` has a fixed size, whatever `i` is."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, ir

# A sum of run-time scalars, each with its factor. The key None holds the constant term.
_Form = dict[ir.Value | None, int]
_DEEPEST = 12


def _element(x: ir.Value, position: int) -> ir.Value:
    return ir.scalar(ir.slice_axis(ir.reshape(x, [-1]), 0, position, position + 1))


def _combined(first: _Form, second: _Form, factor: int) -> _Form:
    total = {term: first.get(term, 0) + factor * second.get(term, 0) for term in first | second}
    return {term: weight for term, weight in total.items() if weight}


def _constant(form: _Form) -> int | None:
    return form.get(None, 0) if form.keys() <= {None} else None


def _form(x: ir.Value, position: int, depth: int = 0) -> _Form:
    """The element of an integer array at a flat `position`."""
    if x.known is not None:
        return {None: int(x.known.flat[position])}
    kind = x.primitive if depth < _DEEPEST else None
    widens = kind == "cast" and (x.args[0].dtype, x.dtype) == (dtypes.int32, dtypes.int64)
    if kind == "reshape" or widens:
        return _form(x.args[0], position, depth + 1)
    if kind == "broadcast" and x.args[0].size == 1:
        return _form(x.args[0], 0, depth + 1)
    if kind == "concat" and x.attrs == 0:
        for piece in x.args:
            if position < piece.size:
                return _form(piece, position, depth + 1)
            position -= piece.size
    if kind in ("add", "subtract", "multiply"):
        left, right = (_form(arg, position, depth + 1) for arg in x.args)
        if kind != "multiply":
            return _combined(left, right, 1 if kind == "add" else -1)
        for form, factor in ((left, _constant(right)), (right, _constant(left))):
            if factor is not None:
                return _combined({}, form, factor)
    return {_element(x, position): 1}


def items(x: ir.Value) -> list[Any]:
    """Each element of an integer array: an int where it is known, and otherwise a scalar Value."""
    known = [_constant(_form(x, position)) for position in range(x.size)]
    return [_element(x, position) if each is None else each for position, each in enumerate(known)]


def distance(start: ir.Value, stop: ir.Value, position: int = 0) -> int:
    """`stop - start` at a flat `position`. NotStatic if that depends on run-time data."""
    difference = _constant(_combined(_form(stop, position), _form(start, position), -1))
    if difference is None:
        raise ir.NotStatic(start if start.known is None else stop)
    return difference
