"""Writing LLVM IR as text: modules, functions, loops and conditions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tensorbrook._src.compiler.llvm.target import Target


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.declarations: dict[str, None] = {}
        self._names: dict[str, str] = {}

    def define(self, function: Function, name: str | None = None) -> str:
        """The function's name. Without `name`, identical functions are defined once."""
        text = function.text()
        return self._names.setdefault(text, name or f"kernel{len(self._names)}")

    def text(self) -> str:
        functions = [
            "define " + "internal " * name.startswith("kernel") + text.replace("self", name, 1)
            for text, name in self._names.items()
        ]
        # Without these, LLVM splits AVX-512 vectors in two.
        width = self.target.vector_bytes * 8
        shared = f'nounwind "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
        return "\n".join([*self.declarations, *functions, f"attributes #0 = {{ {shared} }}"])


class Repetition:
    """Inside `Function.loop`: the counter, and the values to replace before the next turn."""

    def __init__(self, counter: Any, carried: list[Any]) -> None:
        self.counter, self.carried = counter, carried


class Function:
    def __init__(self, module: Module, parameters: Sequence[str], returns: str = "void") -> None:
        """Parameter i, of type `parameters[i]`, is named `arguments[i]`."""
        self.module, self.attributes = module, ""
        self.arguments = [f"%a{index}" for index in range(len(parameters))]
        self._header = (
            f"{returns} @self({', '.join(map(' '.join, zip(parameters, self.arguments)))})"
        )
        self._lines, self._numbers, self.block = ["entry:"], itertools.count(), "entry"

    def text(self) -> str:
        return f"{self._header} {self.attributes} #0 {{\n" + "\n".join(self._lines) + "\n}"

    def do(self, line: str) -> None:
        self._lines.append(line)

    def let(self, expression: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {expression}")
        return name

    def call(self, returns: str, name: str, *arguments: str, declare: bool = True) -> str:
        """Each argument is a type, a space and a value."""
        if declare:
            types = [
                each[: each.index(">") + 1] if each[0] == "<" else each.split()[0]
                for each in arguments
            ]
            self.module.declarations[f"declare {returns} @{name}({', '.join(types)})"] = None
        line = f"call {returns} @{name}({', '.join(arguments)})"
        if returns != "void":
            return self.let(line)
        self.do(line)
        return ""

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def start(self, label: str) -> None:
        self.block = label
        self.do(f"{label}:")

    def add(self, a: Any, b: Any) -> Any:
        """This and the next three work on i64 names and Python ints."""
        if type(a) is int is type(b):
            return a + b
        return b if a == 0 else a if b == 0 else self.let(f"add nsw i64 {a}, {b}")

    def scale(self, a: Any, factor: int) -> Any:
        if type(a) is int:
            return a * factor
        return 0 if factor == 0 else a if factor == 1 else self.let(f"mul nsw i64 {a}, {factor}")

    def least(self, a: Any, b: Any) -> Any:
        if type(a) is int is type(b):
            return min(a, b)
        return self.call("i64", "llvm.smin.i64", f"i64 {a}", f"i64 {b}")

    def digits(self, number: Any, extents: Sequence[int]) -> list[Any]:
        """`number` in the mixed radix of `extents`, most significant first."""
        digits = []
        for extent in reversed(extents[1:]):
            digits.append(self.let(f"urem i64 {number}, {extent}"))
            number = self.let(f"udiv i64 {number}, {extent}")
        return [number, *reversed(digits)][: len(extents)]

    def offset(self, pointer: str, count: Any, element: str = "i8") -> str:
        return (
            pointer
            if count == 0
            else self.let(f"getelementptr {element}, ptr {pointer}, i64 {count}")
        )

    @contextmanager
    def loop(
        self, start: Any, stop: Any, step: int = 1, carried: Sequence[Any] = ()
    ) -> Iterator[Repetition]:
        """Runs at least once. `carried` holds Vectors."""
        if type(start) is int is type(stop) and start + step >= stop:
            yield Repetition(start, list(carried))
            return
        before, top, after = self.block, self.label(), self.label()
        self.do(f"br label %{top}")
        self.start(top)
        place = len(self._lines)
        names = [f"%v{next(self._numbers)}" for _ in range(len(carried) + 1)]
        turn = Repetition(names[0], [each.renamed(name) for each, name in zip(carried, names[1:])])
        yield turn
        following = self.add(names[0], step)
        phis = [(names[0], "i64", start, following)]
        for name, first, later in zip(names[1:], carried, turn.carried, strict=True):
            phis.append((name, first.type, first.name, later.name))
        self._lines[place:place] = [
            f"{name} = phi {type_} [{first}, %{before}], [{later}, %{self.block}]"
            for name, type_, first, later in phis
        ]
        self.do(
            f"br i1 {self.let(f'icmp slt i64 {following}, {stop}')}, label %{top}, label %{after}"
        )
        self.start(after)

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """`condition` is an instruction that gives an i1."""
        inside, after = self.label(), self.label()
        self.do(f"br i1 {self.let(condition)}, label %{inside}, label %{after}")
        self.start(inside)
        yield
        self.do(f"br label %{after}")
        self.start(after)
