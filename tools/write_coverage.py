"""Writes docs/coverage.md: which of TensorFlow's public names exist here, by namespace.

Run it where the real TensorFlow is installed, as it is in the environment of `make test`.
"""

import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow

import tensorbrook

PAGE = Path(__file__).parent.parent / "docs" / "coverage.md"
# Keras is a package of its own, and tf.compat.v2 is `tf` again.
LEFT_OUT = {"keras", "losses", "metrics", "optimizers", "initializers", "compat.v2"}
# Too long to list name by name, or to go into.
ONLY_COUNTED = {"tf.raw_ops", "tf.compat.v1"}


def namespaces(theirs: Any, ours: Any, path: str = "tf") -> Iterator[tuple[str, dict[str, bool]]]:
    """Each namespace, with whether we have each of its functions, classes and constants."""
    names, children = {}, []
    for name in dir(theirs):
        if name.startswith("_") or f"{path}.{name}".removeprefix("tf.") in LEFT_OUT:
            continue
        value = getattr(theirs, name)
        if not inspect.ismodule(value):
            names[name] = ours is not None and hasattr(ours, name)
        elif "_api/v2/" in Path(getattr(value, "__file__", None) or "").as_posix():
            children.append((value, getattr(ours, name, None), f"{path}.{name}"))
    if names:
        yield path, names
    if path not in ONLY_COUNTED:
        for child in children:
            yield from namespaces(*child)


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def page() -> str:
    found = dict(namespaces(tensorflow, tensorbrook))
    started = {path: names for path, names in found.items() if any(names.values())}
    rows = [
        f"| `{path}` | {sum(names.values())} | {len(names)} | "
        f"{sum(names.values()) / len(names):.0%} |"
        for path, names in started.items()
    ]
    absent = ", ".join(f"`{path}`" for path in found if path not in started)
    missing = [
        paragraph(f"**{path}:** " + ", ".join(f"`{name}`" for name in names if not names[name]))
        for path, names in started.items()
        if not all(names.values()) and path not in ONLY_COUNTED
    ]
    sections = [
        "# Coverage",
        paragraph(
            f"The public functions, classes and constants of TensorFlow {tensorflow.__version__} "
            "that tensorbrook has. An alias counts in each namespace that has it; Keras is not "
            "counted. To see what your own program lacks, run `tensorbrook check PATH`. "
            "`python tools/write_coverage.py` writes this page."
        ),
        "\n".join(["| namespace | here | in TensorFlow | share |", "|---|--:|--:|--:|", *rows]),
        "## Namespaces that are absent",
        paragraph(absent),
        "## Names that are missing from the others",
        *missing,
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
