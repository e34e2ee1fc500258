"""From IR text to object code, and from object code to addresses in this process."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from tensorbrook._src.compiler.llvm.target import Target, binding

_library_numbers = itertools.count()


@functools.cache
def _target_machine(target: Target) -> Any:
    family = binding().Target.from_triple(target.triple)
    return family.create_target_machine(
        target.cpu, target.features, opt=2, reloc="pic", codemodel="small"
    )


def assemble(text: str, target: Target) -> bytes:
    """No optimization passes run: the IR is written in its final form, which is much quicker."""
    with binding().parse_assembly(text) as module:
        module.triple = target.triple
        module.verify()
        return _target_machine(target).emit_object(module)


@functools.cache
def _linker() -> Any:
    linker = binding().create_lljit_compiler(use_jit_link=True)
    linker._owned = True  # Never freed: the pool's threads run its code until the process ends.
    return linker


def link(code: bytes, exports: Iterable[str], imports: Mapping[str, int]) -> Any:
    """A mapping from the exported names to addresses. The code is unloaded when it is dropped."""
    builder = binding().JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_linker(), f"library{next(_library_numbers)}")
