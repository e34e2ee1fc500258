"""The names of a checkpoint's files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.files import gfile


def as_path(path: Any) -> str:
    return gfile.as_path(path.numpy() if isinstance(path, Tensor) else path)


def index_of(prefix: str) -> str:
    return f"{prefix}.index"


def shards_of(prefix: str, count: int) -> list[str]:
    return [shard_of(prefix, number, count) for number in range(count)]


def shard_of(prefix: str, number: int, count: int) -> str:
    return f"{prefix}.data-{number:05}-of-{count:05}"


def existing_shards(prefix: str) -> list[str]:
    """Found by listing, since a prefix may hold characters that a pattern would misread."""
    folder, start = gfile.dirname(prefix) or ".", os.path.basename(f"{prefix}.data-")
    names = gfile.listdir(folder) if gfile.isdir(folder) else []
    return [
        f"{prefix}.data-{rest}"
        for rest in (name[len(start) :] for name in names if name.startswith(start))
        if rest.replace("-of-", "", 1).isdigit()
    ]


def discard(*paths: str) -> None:
    for path in paths:
        if gfile.exists(path):
            gfile.remove(path)


@contextmanager
def temporary(prefix: str) -> Iterator[str]:
    """An unused name beside `prefix`. Whatever still has it at the end is removed."""
    path = f"{prefix}.tmp-{os.urandom(8).hex()}"
    try:
        yield path
    finally:
        discard(path)
