"""Replacing `break`, `continue` and early `return` by flags, which may become tensors."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorbrook._src.tracing.autograph.syntax import (
    SCOPES,
    Unconvertible,
    assign,
    changed,
    load,
)

RESULT, _RETURNED = "result__", "returned__"
_LOOPS = (ast.For, ast.While)


def is_flag(name: str) -> bool:
    """Whether a variable says that a jump was taken."""
    return name == _RETURNED or (name.startswith(("skip_", "stop_")) and name.endswith("__"))


class _Loop(NamedTuple):
    skip: str  # The rest of this iteration is left out.
    stop: str  # There is no further iteration.


def _jumps_out(statements: Sequence[Any], kinds: tuple[type, ...]) -> bool:
    """Whether control may leave the statements by a jump of one of these kinds."""
    for node in statements:
        if isinstance(node, kinds):
            return True
        if isinstance(node, SCOPES):
            continue
        for field in ("body", "orelse", "handlers", "finalbody", "cases"):
            own = isinstance(node, _LOOPS) and field == "body"
            inner = tuple(kind for kind in kinds if kind is ast.Return) if own else kinds
            if _jumps_out(getattr(node, field, ()), inner):
                return True
    return False


def _may_jump(*statements: ast.stmt) -> bool:
    return _jumps_out(statements, (ast.Return, ast.Break, ast.Continue))


def _always_jumps(statements: Sequence[ast.stmt]) -> bool:
    for node in statements:
        if isinstance(node, (ast.Return, ast.Break, ast.Continue)):
            return True
        if isinstance(node, ast.If) and _always_jumps(node.body) and _always_jumps(node.orelse):
            return True
        endless = isinstance(node, ast.While) and getattr(node.test, "value", None) in (True,)
        if endless and not _jumps_out(node.body, (ast.Break,)):  # type: ignore[attr-defined]
            return True
    return False


def _set(flag: str, value: bool, place: ast.AST) -> ast.stmt:
    return assign(flag, ast.Constant(value), place)


def _unless(flag: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    if not statements:
        return []
    # Setting the flag again tells staging that it is true in that branch, even if it is a tensor.
    first = statements[0]
    return [ast.copy_location(ast.If(load(flag), [_set(flag, True, first)], statements), first)]


def remove_jumps(body: list[ast.stmt]) -> list[ast.stmt]:
    """A function's body with no jump but a last `return`.

    A loop that may stop early gets the name of its flag as the attribute `stop`.
    """
    last = body[-1]
    if not any(isinstance(node, _LOOPS) or hasattr(node, "body") for node in body):
        return body
    ending: Any = ast.copy_location(ast.Return(None), last)
    if not _jumps_out(body[:-1] if isinstance(last, ast.Return) else body, (ast.Return,)):
        if isinstance(last, ast.Return):
            return [*_block(body[:-1], ()), last]
        return _block(body, ())
    lowered = _block([*body, ending], ())
    return [_set(_RETURNED, False, body[0]), *lowered, changed(ending, value=load(RESULT))]


def _block(statements: Sequence[ast.stmt], loops: tuple[_Loop, ...]) -> list[ast.stmt]:
    lowered: list[ast.stmt] = []
    for index, node in enumerate(statements):
        if not _may_jump(node):
            lowered += _statement(node, loops)
            continue
        rest = statements[index + 1 :]
        if _always_jumps([node]):
            rest = []
        elif isinstance(node, ast.If) and _always_jumps(node.body):
            node, rest = changed(node, orelse=[*node.orelse, *rest]), []
        elif isinstance(node, ast.If) and _always_jumps(node.orelse):
            node, rest = changed(node, body=[*node.body, *rest]), []
        return lowered + _statement(node, loops) + _unless(_skip_flag(loops), _block(rest, loops))
    return lowered


def _skip_flag(loops: tuple[_Loop, ...]) -> str:
    return loops[-1].skip if loops else _RETURNED


def _all_flags(loops: tuple[_Loop, ...]) -> list[str]:
    return [_RETURNED, *(flag for loop in loops for flag in loop)]


def _statement(node: Any, loops: tuple[_Loop, ...]) -> list[ast.stmt]:
    if isinstance(node, ast.Return):
        result = assign(RESULT, node.value or ast.Constant(None), node)
        return [result, *(_set(flag, True, node) for flag in _all_flags(loops))]
    if isinstance(node, ast.Break):
        return [_set(flag, True, node) for flag in loops[-1]]
    if isinstance(node, ast.Continue):
        return [_set(loops[-1].skip, True, node)]
    if isinstance(node, _LOOPS):
        return _loop(node, loops)
    if isinstance(node, SCOPES) or not (hasattr(node, "body") or hasattr(node, "cases")):
        return [node]
    if _may_jump(*getattr(node, "finalbody", ())):
        raise Unconvertible("it jumps out of a `finally` block")
    fields: dict[str, Any] = {}
    for field, value in ast.iter_fields(node):
        if field in ("body", "orelse", "finalbody"):
            fields[field] = _block(value, loops)
        elif field in ("handlers", "cases"):
            fields[field] = [changed(each, body=_block(each.body, loops)) for each in value]
    if "handlers" in fields and _may_jump(*node.body):
        fields["orelse"] = _unless(_skip_flag(loops), fields["orelse"])
        for handler in fields["handlers"]:  # An exception cancels a jump that is under way.
            handler.body[:0] = [_set(flag, False, handler) for flag in _all_flags(loops)]
    return [changed(node, **fields)]


def _loop(node: ast.For | ast.While, loops: tuple[_Loop, ...]) -> list[ast.stmt]:
    loop = _Loop(f"skip_{len(loops)}__", f"stop_{len(loops)}__")
    body, orelse = _block(node.body, (*loops, loop)), _block(node.orelse, loops)
    if _may_jump(*node.body):
        body.insert(0, _set(loop.skip, False, node))
    if not _jumps_out(node.body, (ast.Break, ast.Return)):
        return [changed(node, body=body, orelse=[], stop=None), *orelse]
    lowered = changed(node, body=body, orelse=[], stop=loop.stop)
    return [_set(loop.stop, False, node), lowered, *_unless(loop.stop, orelse)]
