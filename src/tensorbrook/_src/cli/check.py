"""`tensorbrook check`: the tf names in a user's files that are not supported."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

import tensorbrook
from tensorbrook._src.cli import names, sources

_UNREADABLE = (OSError, SyntaxError, ValueError, LookupError, RecursionError, MemoryError)


@functools.cache
def _is_supported(name: names.Dotted) -> bool:
    try:
        functools.reduce(getattr, name, tensorbrook)
    except AttributeError:
        return False
    except ImportError:
        pass  # It is in tf.keras, which only needs its extra.
    return True


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class _Report:
    def __init__(self) -> None:
        self.files = self.failures = 0
        self.used: set[names.Dotted] = set()

    def check(self, file: Path) -> None:
        try:
            pieces = sources.read(file)
        except _UNREADABLE as error:
            return self.fail(str(file), error)
        self.files += 1
        finder = names.NameFinder()
        for place, text in pieces:
            try:
                uses = finder.uses_in(sources.parse(text))
            except _UNREADABLE as error:
                self.fail(place, error)
                continue
            self.used.update(use.name for use in uses if use.name)
            for line, name in uses:
                if not _is_supported(name):
                    print(f"{place}:{line}: tf.{'.'.join(name)} is not supported")

    def fail(self, place: str, error: BaseException) -> None:
        self.failures += 1
        reason = getattr(error, "strerror", None) or str(error) or "it is nested too deeply"
        if isinstance(error, SyntaxError):
            place, reason = f"{place}:{error.lineno or 1}", error.msg
        print(f"{place}: not checked: {reason}", file=sys.stderr)


def main(paths: Sequence[str]) -> int:
    """The status is 0 if all is supported, 1 if a name is not, and 2 if a file is unreadable."""
    report = _Report()
    for path in map(Path, paths):
        for file in sources.find(path, lambda error: report.fail(error.filename, error)):
            report.check(file)
    if not report.files:
        if not report.failures:
            print(f"No scripts or notebooks in {', '.join(paths)}", file=sys.stderr)
        return 2
    missing = sum(not _is_supported(name) for name in report.used)
    found = f"{_count(len(report.used), 'tf name')} in {_count(report.files, 'file')}"
    unread = f"; {report.failures} not checked" if report.failures else ""
    print(f"{found}, {missing or 'none'} unsupported{unread}")
    return 2 if report.failures else 1 if missing else 0
