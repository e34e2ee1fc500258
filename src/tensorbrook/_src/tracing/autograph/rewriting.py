"""Turning a function's control flow and calls into calls of `operators.py`.

New nodes take the positions of those that they replace, so tracebacks show the user's lines.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from tensorbrook._src.tracing.autograph import syntax
from tensorbrook._src.tracing.autograph.jumps import remove_jumps
from tensorbrook._src.tracing.autograph.liveness import Liveness
from tensorbrook._src.tracing.autograph.syntax import (
    Definition,
    assigned_names,
    changed,
    load,
    read_names,
    walk_scope,
)

OPERATORS = "ag__"
_ITEM = "item__"
# These see the variables of the function that calls them.
_INSPECTORS = {"locals", "vars", "eval", "exec"}


def arguments(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def definition(name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    return ast.FunctionDef(name, parameters, body, [], None)


def _operator(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(load(OPERATORS), name, ast.Load()), list(args), [])


def _lazy(expression: ast.expr) -> ast.Lambda:
    return ast.Lambda(arguments(), expression)


def _constant(value: Any) -> ast.Constant:
    return ast.Constant(value)


def _binds(*expressions: ast.expr) -> bool:
    """Whether there is a `:=`, which would bind elsewhere if it were moved into a lambda."""
    return any(isinstance(node, ast.NamedExpr) for node in walk_scope(expressions))


def _is_path(node: ast.expr) -> bool:
    """Whether an expression only looks something up, so that it can be evaluated at any time."""
    if isinstance(node, ast.Subscript):
        return _is_path(node.value) and _is_path(node.slice)
    if isinstance(node, ast.Tuple):
        return all(map(_is_path, node.elts))
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.operand, ast.Constant)
    if isinstance(node, ast.Attribute):
        return _is_path(node.value)
    return isinstance(node, (ast.Name, ast.Constant))


def _loop_options(node: Any) -> ast.expr | None:
    """For a call of `set_loop_options`, a function that evaluates its arguments."""
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return None
    func = node.value.func
    if getattr(func, "attr", getattr(func, "id", None)) != "set_loop_options":
        return None
    return _lazy(changed(node.value, func=_operator("loop_options").func))


def rewrite(node: Definition, class_name: str) -> Definition:
    """A `def` or lambda with its body rewritten."""
    if isinstance(node, ast.Lambda):
        return changed(node, body=_Rewriter(node, [], class_name).visit(node.body))
    body = remove_jumps(node.body)
    rewriter = _Rewriter(node, body, class_name)
    docstring = body[:1] if ast.get_docstring(node, clean=False) and body[0] is node.body[0] else []
    statements = rewriter.block(body[len(docstring) :])
    return changed(node, body=[*docstring, *rewriter.declarations(), *statements])


class _Rewriter(ast.NodeVisitor):
    """Rewrites the body of one function, leaving the given tree as it is."""

    def __init__(self, function: Definition, body: list[ast.stmt], class_name: str) -> None:
        self._class_name = class_name
        self._parameters = syntax.parameter_names(function.args)
        self._globals = syntax.declared_names(body, ast.Global)
        self._nonlocals = syntax.declared_names(body, ast.Nonlocal)
        self._liveness = Liveness(body)
        nodes = list(walk_scope(body))
        # A nested function may read these at any later time. A lambda that is written as an
        # argument is taken to be used by that call.
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        passed = {x for call in calls for x in (*call.args, *(k.value for k in call.keywords))}
        self._enclosed = read_names({x for x in nodes if isinstance(x, syntax.SCOPES)} - passed)
        self._shared: set[str] = set()
        self._in_every_block: set[str] = set()
        if any(isinstance(node, ast.Name) and node.id in _INSPECTORS for node in nodes):
            self._in_every_block = {*self._parameters, *assigned_names(body)}

    def declarations(self) -> list[ast.stmt]:
        """What the function must start with, so that its blocks share its variables."""
        own = self._shared - self._globals - self._nonlocals - set(self._parameters)
        return self._declare(self._nonlocals | self._globals) + [
            ast.AnnAssign(ast.Name(name, ast.Store()), load("object"), None, 1)
            for name in sorted(own)
        ]

    def _declare(self, names: set[str]) -> list[ast.stmt]:
        groups = {ast.Global: names & self._globals, ast.Nonlocal: names - self._globals}
        return [kind(sorted(group)) for kind, group in groups.items() if group]

    def block(self, statements: Iterable[ast.stmt]) -> list[Any]:
        return self._visit_all(statements) or [ast.Pass()]

    def _visit_all(self, items: Iterable[Any]) -> list[Any]:
        results = []
        for item in items:
            result = self.visit(item) if isinstance(item, ast.AST) else item
            results += result if isinstance(result, list) else [result]
        return results

    def generic_visit(self, node: ast.AST) -> Any:
        fields = {}
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                fields[field] = self._visit_all(value)
            elif isinstance(value, ast.AST):
                fields[field] = self.visit(value)
        return changed(node, **fields)

    def _keep(self, node: ast.AST) -> ast.AST:
        return node

    visit_Name = visit_Constant = visit_Load = visit_Store = visit_arg = _keep
    visit_ClassDef = visit_AsyncFunctionDef = _keep

    def _hoisted(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    visit_Global = visit_Nonlocal = _hoisted

    def _nested_function(self, node: Definition) -> Definition:
        decorators = [ast.unparse(each) for each in getattr(node, "decorator_list", ())]
        body: Any = node.body if isinstance(node.body, list) else [node.body]
        yields = any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in walk_scope(body))
        if yields or any("do_not_convert" in each for each in decorators):
            return node
        try:
            return rewrite(node, self._class_name)
        except syntax.Unconvertible:
            return node

    visit_FunctionDef = visit_Lambda = _nested_function

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        # A name that is declared nonlocal cannot be annotated.
        if node.value is None:
            return ast.copy_location(ast.Pass(), node)
        return self.visit(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return self._hoisted(node) if _loop_options(node) else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        bare_super = getattr(node.func, "id", None) == "super" and not node.args
        if bare_super and self._class_name and self._parameters:
            return changed(node, args=[load("__class__"), load(self._parameters[0])])
        call = self.generic_visit(node)
        call.func = ast.copy_location(_operator("convert", call.func), node.func)
        return call

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if _binds(*node.values[1:]):
            return self.generic_visit(node)
        first, *rest = self._visit_all(node.values)
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return ast.copy_location(_operator(name, first, *map(_lazy, rest)), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return ast.copy_location(_operator("not_", self.visit(node.operand)), node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        if len(node.ops) == 1 or _binds(*node.comparators):
            return self.generic_visit(node)
        links = []
        for op, right in zip(node.ops, self._visit_all(node.comparators)):
            compare = ast.Lambda(arguments("a", "b"), ast.Compare(load("a"), [op], [load("b")]))
            links += [compare, _lazy(right)]
        return ast.copy_location(_operator("compare", self.visit(node.left), *links), node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        if _binds(node.body, node.orelse):
            return self.generic_visit(node)
        test, body, orelse = self._visit_all([node.test, node.body, node.orelse])
        return ast.copy_location(_operator("if_exp", test, _lazy(body), _lazy(orelse)), node)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        message = _lazy(self.visit(node.msg or _constant(ast.unparse(node.test))))
        return changed(node, test=_operator("assertion", self.visit(node.test), message))

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        names = assigned_names(node.body + node.orelse)
        blocks = [
            self._function("if_body__", names, self.block(node.body)),
            self._function("else_body__", names, self.block(node.orelse)),
        ]
        return self._call("if_", node, node.test, [self.visit(node.test)], blocks, names)

    def visit_While(self, node: Any) -> list[ast.stmt]:
        names = assigned_names([node])
        test: ast.stmt = ast.copy_location(ast.Return(self.visit(node.test)), node.test)
        blocks = [
            self._function("loop_test__", names, [test]),
            self._function("loop_body__", names, self.block(node.body)),
        ]
        return self._call("while_", node, node.test, [], blocks, names)

    def visit_For(self, node: Any) -> list[ast.stmt]:
        names = assigned_names([node.target, *node.body])
        bind = ast.copy_location(ast.Assign([node.target], load(_ITEM)), node.target)
        body = self._function("loop_body__", names, self.block([bind, *node.body]), _ITEM)
        return self._call("for_", node, node.iter, [self.visit(node.iter)], [body], names)

    def _function(
        self, name: str, names: set[str], body: list[ast.stmt], *parameters: str
    ) -> ast.FunctionDef:
        names = names | self._in_every_block
        self._shared |= names
        return definition(name, arguments(*parameters), self._declare(names) + body)

    def _call(
        self,
        name: str,
        node: Any,
        header: ast.expr,
        values: list[ast.expr],
        blocks: Sequence[ast.FunctionDef],
        names: set[str],
    ) -> list[ast.stmt]:
        """The blocks of a statement, and the call that runs them."""
        args = [*values, *(load(block.name) for block in blocks)]
        if name != "if_":
            args.append(_lazy(load(node.stop)) if node.stop else _constant(None))
            args.append(next(filter(None, map(_loop_options, node.body)), _constant(None)))
        call = _operator(name, *args, self._variables(node, names), self._members(node, names))
        statements: list[ast.stmt] = [*blocks, ast.Expr(call)]
        return [ast.copy_location(each, header) for each in statements]

    def _variables(self, node: ast.stmt, names: set[str]) -> ast.expr:
        """Each assigned variable with what needs it. See `state.py`."""
        uses = {
            "after": self._liveness.after[node] | self._globals | self._nonlocals,
            "iteration": self._liveness.carried.get(node, set()),
            "closure": self._enclosed,
        }
        return _constant(
            tuple(
                (self._mangled(name), next((use for use in uses if name in uses[use]), None))
                for name in sorted(names)
            )
        )

    def _members(self, node: Any, names: set[str]) -> ast.expr:
        """Each assigned attribute or item, with a function that finds its owner and key."""
        members: dict[str, ast.expr] = {}
        for each in walk_scope(node.body + node.orelse):
            stored = (
                isinstance(each, (ast.Attribute, ast.Subscript)) and type(each.ctx) is ast.Store
            )
            if stored and _is_path(each) and not read_names([each]) & names:
                is_item = isinstance(each, ast.Subscript)
                key = each.slice if is_item else _constant(self._mangled(each.attr))
                locate = _lazy(ast.Tuple([each.value, key], ast.Load()))
                text = ast.unparse(each)
                members[text] = ast.Tuple([_constant(text), _constant(is_item), locate], ast.Load())
        return ast.Tuple([members[text] for text in sorted(members)], ast.Load())

    def _mangled(self, name: str) -> str:
        prefix = self._class_name.lstrip("_")
        private = prefix and name.startswith("__") and not name.endswith("__")
        return f"_{prefix}{name}" if private else name
