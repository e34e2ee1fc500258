"""Which variables may still be read, at each branch and loop of a body without jumps."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from tensorbrook._src.tracing.autograph.syntax import assigned_names, read_names


class Liveness:
    """`after[node]` has the names that are live after a statement, and `carried[loop]` those that
    are live between two iterations."""

    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.after: dict[ast.stmt, set[str]] = {}
        self.carried: dict[ast.stmt, set[str]] = {}
        self._read_first: dict[ast.stmt, set[str]] = {}
        self._before_block(body, set())

    def _before_block(self, statements: Sequence[ast.stmt], live: set[str]) -> set[str]:
        for node in reversed(statements):
            self.after[node] = live
            live = self._before(node, live)
        return live

    def _before(self, node: Any, live: set[str]) -> set[str]:
        block = self._before_block
        if isinstance(node, ast.If):
            return read_names([node.test]) | block(node.body, live) | block(node.orelse, live)
        if isinstance(node, (ast.For, ast.While)):
            return self._before_loop(node, live)
        if isinstance(node, ast.With):
            return read_names(node.items) | (block(node.body, live) - assigned_names(node.items))
        if isinstance(node, (ast.Try, ast.TryStar)):
            live = block(node.finalbody, live)
            handled = set[str]().union(
                *(block(each.body, live) - {each.name} for each in node.handlers),
                read_names(each.type for each in node.handlers if each.type),
            )
            return block(node.body, block(node.orelse, live) | handled) | handled
        if isinstance(node, ast.Match):
            return live.union(read_names([node]), *(block(case.body, live) for case in node.cases))
        if isinstance(node, ast.AnnAssign) and node.value is None:
            return live
        return read_names([node]) | (live - assigned_names([node]))

    def _before_loop(self, node: Any, live: set[str]) -> set[str]:
        is_for = isinstance(node, ast.For)
        if node not in self._read_first:
            first = self._before_block(node.body, set())
            header = node.target if is_for else node.test
            first = read_names([header]) | (first - assigned_names([header]))
            self._read_first[node] = first | ({node.stop} - {None})
        carried = self.carried[node] = live | self._read_first[node]
        self._before_block(node.body, carried)
        return carried | read_names([node.iter] if is_for else [])
