"""Flushing denormal numbers to zero, as TensorFlow does. They would stall an optimizer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tensorbrook._src.compiler.llvm.writer import Function


@contextmanager
def flushing_denormals(function: Function) -> Iterator[None]:
    """The caller's state is restored at the end."""
    if function.module.target.is_x86:
        saved, changed = function.let("alloca i32"), function.let("alloca i32")
        function.call("void", "llvm.x86.sse.stmxcsr", f"ptr {saved}")
        flags = function.let(f"or i32 {function.let(f'load i32, ptr {saved}')}, {0x8040}")
        function.do(f"store i32 {flags}, ptr {changed}")
        function.call("void", "llvm.x86.sse.ldmxcsr", f"ptr {changed}")
        yield
        function.call("void", "llvm.x86.sse.ldmxcsr", f"ptr {saved}")
    elif function.module.target.triple.startswith(("aarch64", "arm64")):
        saved = function.call("i64", "llvm.aarch64.get.fpcr")
        function.call(
            "void", "llvm.aarch64.set.fpcr", "i64 " + function.let(f"or i64 {saved}, {1 << 24}")
        )
        yield
        function.call("void", "llvm.aarch64.set.fpcr", f"i64 {saved}")
    else:
        yield
