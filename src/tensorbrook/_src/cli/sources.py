"""Finding a user's scripts and notebooks, and parsing them without running anything."""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_SUFFIXES = (".py", ".pyw", ".ipynb")
_OTHERS_FOLDERS = ("__pycache__", "node_modules", "site-packages")
# IPython's additions to Python. The first keeps the statement that it is given.
_TIMED_LINE = re.compile(r"(\s*)%(?:time|timeit|prun)\s+(?:-[nrp]\s*\d+\s+|-\w+\s+)*(.*)")
_MAGIC_LINE = re.compile(
    r"(\s*)(?:(?:[\w, ]+=\s*)?[%!?].*|[\w.*]+\?+\s*"
    r"|(?:cat|cd|conda|ls|mkdir|pip|pwd|rm)\s+[^\s=].*)"
)
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_PYTHON_CELL_MAGICS = ("capture", "prun", "python", "python3", "time", "timeit")


def find(path: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """The file itself, or those under a folder, less hidden folders and installed packages."""
    if not path.is_dir():
        yield path
        return
    for parent, folders, names in os.walk(path, onerror=on_error):
        folders[:] = sorted(name for name in folders if _is_users(Path(parent, name)))
        files = (Path(parent, name) for name in sorted(names))
        yield from (file for file in files if file.suffix.lower() in _SUFFIXES and file.is_file())


def _is_users(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists()
    return not (folder.name.startswith(".") or folder.name in _OTHERS_FOLDERS or is_environment)


def read(file: Path) -> list[tuple[str, str]]:
    """The place and the text of a script, or of each Python cell of a notebook.

    It raises OSError, SyntaxError or ValueError for a file that is neither.
    """
    data = file.read_bytes()
    if file.suffix.lower() != ".ipynb":
        return [(str(file), importlib.util.decode_source(data))]
    try:
        cells = [_python_of(cell) for cell in _cells(json.loads(data))]
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise ValueError("it is JSON, but not a notebook") from None
    return [(f"{file}:cell {number}", text) for number, text in enumerate(cells, 1) if text]


def _cells(notebook: Any) -> list[Any]:
    if "worksheets" in notebook:  # The format before version 4.
        return [cell for sheet in notebook["worksheets"] for cell in sheet["cells"]]
    return notebook["cells"]


def _python_of(cell: Any) -> str:
    if cell["cell_type"] != "code":
        return ""
    text = "".join(cell["source"] if "source" in cell else cell["input"])
    magic = _CELL_MAGIC.match(text)
    writes_script = re.match(r"\s*%%writefile\b.*\.py\b", text)
    return text if not magic or magic[1] in _PYTHON_CELL_MAGICS or writes_script else ""


def parse(text: str) -> ast.Module:
    """The syntax tree, with IPython's magics left out and every line keeping its number.

    A line is taken for a magic only when Python rejects it, so `% x` may continue an expression.
    """
    lines = re.split(r"\r\n?|\n", text)
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines))
        except SyntaxError as error:
            # A stray quote or bracket in a magic may be noticed only on a later line.
            suspects = reversed(range(min(error.lineno or 0, len(lines))))
            if not any(_drop_magic(lines, index) for index in suspects):
                raise


def _drop_magic(lines: list[str], index: int) -> bool:
    if timed := _TIMED_LINE.fullmatch(lines[index]):
        lines[index] = timed[1] + timed[2]
    elif magic := _MAGIC_LINE.fullmatch(lines[index]):
        last = index
        while lines[last].endswith("\\") and last + 1 < len(lines):
            last += 1
        lines[index : last + 1] = [magic[1] + "pass", *[""] * (last - index)]
    else:
        return False
    return True
