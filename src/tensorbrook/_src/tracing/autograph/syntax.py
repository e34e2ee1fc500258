"""Finding a function's syntax tree, and asking what names a part of it uses."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any, TypeVar

Definition = ast.FunctionDef | ast.Lambda
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_Node = TypeVar("_Node", bound=ast.AST)


class Unconvertible(Exception):
    """A function has to run as it is."""


def changed(node: _Node, **fields: Any) -> _Node:
    """A copy with other fields. Parsed trees are cached, so nothing may change them."""
    copy = type(node).__new__(type(node))
    vars(copy).update(vars(node), **fields)
    return copy


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr, place: ast.AST) -> ast.Assign:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), place)


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise Unconvertible(f"its file does not parse: {error}") from None


def _first_line(node: Any) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _definitions_at(node: Any, line: int, class_name: str) -> Iterator[tuple[Definition, str]]:
    """Those that start on a line, outer ones first, each with the class that it is in."""
    if hasattr(node, "lineno") and not _first_line(node) <= line <= node.end_lineno:
        return
    if isinstance(node, Definition) and _first_line(node) == line:
        yield node, class_name
    for child in ast.iter_child_nodes(node):
        inner = node.name if isinstance(node, ast.ClassDef) else class_name
        yield from _definitions_at(child, line, inner)


def _holds(body: Any, code: CodeType) -> bool:
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c or d]
    return bool(spans) and all(start <= first and last <= end for first, last in spans)


def find_definition(code: CodeType, namespace: dict[str, Any]) -> tuple[Definition, str]:
    """The `def` or lambda that `code` was compiled from, and the name of its class, if any."""
    tree = _parse("".join(linecache.getlines(code.co_filename, namespace)))
    found = [
        (node, class_name)
        for node, class_name in _definitions_at(tree, code.co_firstlineno, "")
        if getattr(node, "name", "<lambda>") == code.co_name
    ]
    if len(found) > 1:
        found = [each for each in found if _holds(each[0].body, code)]
    if not found:
        raise Unconvertible("its source is not available")
    return found[-1]


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[Any]:
    """The nodes and their descendants, but for the insides of nested functions and classes."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):  # Its target is its own.
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, (ast.Name, ast.Constant, *SCOPES)):
            pending += ast.iter_child_nodes(node)


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that are bound or deleted."""
    names = set()
    for node in walk_scope(nodes):
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.MatchMapping):
            names.add(node.rest or "")
        elif isinstance(node, (*SCOPES, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
            names.add(getattr(node, "name", None) or "")
    return names - {""}


def declared_names(body: Iterable[ast.AST], kind: Any) -> set[str]:
    return {name for node in walk_scope(body) if isinstance(node, kind) for name in node.names}


def parameter_names(arguments: ast.arguments) -> list[str]:
    listed = [*arguments.posonlyargs, *arguments.args, arguments.vararg]
    return [each.arg for each in (*listed, *arguments.kwonlyargs, arguments.kwarg) if each]


def read_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names whose values are needed, by nested functions too."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Store):
                names.add(node.id)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            body: Any = node.body if isinstance(node.body, list) else [node.body]
            own = {*parameter_names(node.args), *assigned_names(body)}
            names |= read_names(body) - (own - declared_names(body, ast.Nonlocal))
            names |= read_names([node.args, *getattr(node, "decorator_list", ())])
        elif hasattr(node, "generators"):
            own = assigned_names(each.target for each in node.generators)
            names |= read_names(ast.iter_child_nodes(node)) - own
            names |= read_names([node.generators[0].iter])
        else:
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                names.add(node.target.id)
            names |= read_names(ast.iter_child_nodes(node))
    return names
