"""Object code on disk, by what it was compiled from. A missing or damaged entry is rebuilt."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Entry = tuple[bytes, dict[str, Any]]
# Past this many entries, the older half is deleted.
_MOST_ENTRIES = 4000


def folder() -> Path:
    chosen = os.environ.get("TENSORBROOK_CACHE_DIR")
    if chosen:
        return Path(chosen)
    import platformdirs  # noqa: PLC0415

    return platformdirs.user_cache_path("tensorbrook")


@functools.cache
def _compiler_digest() -> bytes:
    """Any change to the compiler, its IR or its LLVM makes new keys."""
    import llvmlite  # noqa: PLC0415

    here = Path(__file__).parent
    sources = sorted([*here.rglob("*.py"), *(here.parent / "core" / "ir").glob("*.py")])
    versions = f"{llvmlite.__version__} {sys.version}".encode()
    return hashlib.sha256(b"".join([versions, *map(Path.read_bytes, sources)])).digest()


def fetch(key: object, build: Callable[[], Entry]) -> Entry:
    """Code and its description, for a key whose `repr` says all that they depend on."""
    name = hashlib.sha256(_compiler_digest() + repr(key).encode()).hexdigest()
    path = folder() / f"{name}.code"
    with contextlib.suppress(OSError):
        if _is_private(path.parent):
            data = path.read_bytes()
            if data[:32] == hashlib.sha256(name.encode() + data[32:]).digest():
                description, _, code = data[32:].partition(b"\n")
                return code, json.loads(description)
    code, facts = build()
    body = json.dumps(facts).encode() + b"\n" + code
    with contextlib.suppress(OSError):
        _write(path, hashlib.sha256(name.encode() + body).digest() + body)
    return code, facts


def _is_private(directory: Path) -> bool:
    """The entries are run, so a folder that others may write to is not used."""
    status = directory.stat()
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not _is_private(path.parent):
        return
    partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
    partial.write_bytes(data)
    partial.replace(path)
    # Listing the folder is slow, so only one write in 256 does it.
    if path.name.startswith("00"):
        entries = sorted(path.parent.glob("*.code"), key=lambda entry: entry.stat().st_mtime)
        for entry in entries[: len(entries) // 2 * (len(entries) > _MOST_ENTRIES)]:
            entry.unlink()
