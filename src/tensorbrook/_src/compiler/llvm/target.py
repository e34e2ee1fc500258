"""The processor that code is generated for."""

from __future__ import annotations

import functools
import importlib.util
import os
import sysconfig
from typing import Any, NamedTuple

from tensorbrook._src.compiler.cpu.machine import Machine
from tensorbrook._src.core import settings

# The x86-64 levels that TENSORBROOK_CPU may name, by the features that matter here.
_LEVELS = {"x86-64": "+sse2", "x86-64-v2": "+sse4.2", "x86-64-v3": "+avx2,+fma,+f16c"}


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has("avx512f") else 32 if self.has("avx2") else 16

    def machine(self) -> Machine:
        registers = 16 if self.is_x86 and not self.has("avx512f") else 32
        return Machine(self.vector_bytes, registers, settings.thread_count())


@functools.cache
def obstacle() -> str | None:
    """Why nothing can be compiled in this process, if that is so."""
    if importlib.util.find_spec("llvmlite") is None:
        return "llvmlite is not installed"
    if os.name != "posix" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "native code needs a POSIX system and a Python with the GIL"
    return None


@functools.cache
def binding() -> Any:
    from llvmlite import binding  # noqa: PLC0415

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@functools.cache
def this_processor() -> Target:
    llvm = binding()
    features = llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def host() -> Target:
    """This processor, or the lower x86-64 level that TENSORBROOK_CPU asks for."""
    own, level = this_processor(), os.environ.get("TENSORBROOK_CPU")
    if not level:
        return own
    if level not in _LEVELS or not all(own.has(each[1:]) for each in _LEVELS[level].split(",")):
        raise ValueError(
            f"TENSORBROOK_CPU is {level!r}; it must be a level that this CPU can run, "
            f"out of {', '.join(_LEVELS)}"
        )
    return Target(own.triple, level, _LEVELS[level])
