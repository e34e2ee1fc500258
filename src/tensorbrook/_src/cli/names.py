"""Which of TensorFlow's names a program uses, under whatever aliases."""

from __future__ import annotations

import ast
from collections import ChainMap, deque
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

_PACKAGES = ("tensorflow", "tensorbrook")
# The attributes that lead from `tf` to something.
Dotted: TypeAlias = tuple[str, ...]
# What each variable stands for, with None for one that is not part of TensorFlow.
Scope: TypeAlias = ChainMap[str, Dotted | None]


class Use(NamedTuple):
    line: int
    name: Dotted


def _below_tf(module: str) -> Dotted | None:
    package, *rest = module.split(".")
    return tuple(rest) if package in _PACKAGES else None


class NameFinder(ast.NodeVisitor):
    """Reads one program, which may come in several pieces as a notebook does."""

    def __init__(self) -> None:
        self._scope: Scope = ChainMap()
        self._uses: list[Use] = []
        self._function_bodies: deque[tuple[Scope, Iterable[ast.AST]]] = deque()

    def uses_in(self, tree: ast.Module) -> list[Use]:
        """The uses in the next piece, in the order of their lines."""
        self._uses = []
        self.visit(tree)
        # A function sees its surroundings as they are when it is called, so it is read last.
        while self._function_bodies:
            self._visit_in(*self._function_bodies.popleft())
        return sorted(set(self._uses))

    def _visit_in(self, scope: Scope, nodes: Iterable[ast.AST]) -> None:
        outer, self._scope = self._scope, scope
        for node in nodes:
            self.visit(node)
        self._scope = outer

    def _resolve(self, node: ast.AST | None) -> Dotted | None:
        if isinstance(node, ast.Attribute):
            owner = self._resolve(node.value)
            return None if owner is None else (*owner, node.attr)
        return self._scope.get(node.id) if isinstance(node, ast.Name) else None

    def _note(self, line: int, name: Dotted | None) -> None:
        if name is not None:
            self._uses.append(Use(line, name))

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._note(alias.lineno, _below_tf(alias.name))
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self._scope[alias.asname or bound] = _below_tf(bound)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = None if node.level else _below_tf(node.module or "")
        for alias in node.names:
            name = module if module is None or alias.name == "*" else (*module, alias.name)
            self._note(alias.lineno, name)
            self._scope[alias.asname or alias.name] = name

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        # A fallback such as `tf = None` does not undo the import that was tried.
        before = {key: name for key, name in self._scope.maps[0].items() if name is not None}
        self.generic_visit(node)
        self._scope.update(before)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        name = self._resolve(node) if isinstance(node.ctx, ast.Load) else None
        if name is None:
            self.visit(node.value)
        self._note(node.lineno, name)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._note(node.lineno, self._resolve(node))
        else:
            self._scope[node.id] = None

    def visit_Assign(self, node: ast.Assign) -> None:
        name = self._resolve(node.value)
        self.visit(node.value)
        for target in node.targets:
            self.visit(target)
            if isinstance(target, ast.Name):
                self._scope[target.id] = name

    def _visit_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        self.visit(node.args)
        parameters = (each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg))
        scope = self._scope.new_child(dict.fromkeys(parameters))
        if isinstance(node, ast.Lambda):
            self._function_bodies.append((scope, [node.body]))
            return
        self._visit_in(self._scope, filter(None, [*node.decorator_list, node.returns]))
        self._function_bodies.append((scope, node.body))
        self._scope[node.name] = None

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _visit_function

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_in(self._scope, [*node.decorator_list, *node.bases, *node.keywords])
        scope = self._scope.new_child()
        self._visit_in(scope, node.body)
        scope.clear()  # Methods do not see their class's variables.
        self._scope[node.name] = None

    def _visit_comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        parts = [part for each in node.generators for part in (each.iter, each.target, *each.ifs)]
        parts += [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._visit_in(self._scope.new_child(), parts)

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension
