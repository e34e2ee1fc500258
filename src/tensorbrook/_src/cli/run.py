"""`tensorbrook run`: start a program as Python itself would, with the alias installed."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any

from tensorbrook._src.compat import alias

# What `python -m` itself calls. The public `run_module` takes `__main__` away again when the
# module's body ends, while threads and exit handlers may still need it.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def main(program: str, arguments: Sequence[str], is_module: bool) -> int:
    """Run a script, a folder or archive with a `__main__.py`, or a module."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __annotations__={})
    if "__mp_main__" in sys.modules:  # The name by which multiprocessing's children know it.
        sys.modules["__mp_main__"] = module
    alias.install()
    sys.argv = ["-m" if is_module else program, *arguments]
    path = os.path.join(os.getcwd(), program)
    try:
        if is_module:
            _search_first(os.getcwd())
            _run_module_as_main(program)
        elif pkgutil.get_importer(path) is not None:
            _search_first(path, even_if_unsafe=True)
            _run_module_as_main("__main__", alter_argv=False)
        else:
            return _run_script(path, vars(module))
    except BaseException as error:
        _hide_own_frames(error)
        raise
    return 0


def _run_script(path: str, namespace: dict[str, Any]) -> int:
    loader = SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        print(f"tensorbrook run: cannot open {path}: {error.strerror}", file=sys.stderr)
        return 2
    _search_first(os.path.dirname(os.path.realpath(path)))
    namespace.update(__file__=path, __cached__=None, __loader__=loader)
    exec(compile(source, path, "exec", dont_inherit=True), namespace)
    return 0


def _search_first(folder: str, even_if_unsafe: bool = False) -> None:
    """Put `folder` where Python put the folder of this command, unless it was told to add none."""
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif even_if_unsafe:
        sys.path.insert(0, folder)


def _hide_own_frames(error: BaseException) -> None:
    """Have the interpreter report `error` from the program's outermost frame down."""
    frames: TracebackType | None = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    report = sys.excepthook
    sys.excepthook = lambda kind, value, _: report(kind, value.with_traceback(frames), frames)
