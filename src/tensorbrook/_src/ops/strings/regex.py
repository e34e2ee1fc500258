"""Matching and replacing with regular expressions in RE2's syntax."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.strings import re2
from tensorbrook._src.ops.strings.items import apply, array_of, as_bytes, items, itemwise

_NOT_UTF8 = b"\xff"


def _scalar(value: Any) -> bytes:
    """A pattern or a rewrite, which is an attr of one op and an input of its twin."""
    if not isinstance(value, np.ndarray):
        return as_bytes(value)
    if value.ndim:
        raise ValueError(f"a pattern or rewrite must be a scalar, not of shape {list(value.shape)}")
    return value.item()


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _full_match(x: np.ndarray, pattern: Any) -> np.ndarray:
    texts = map(
        bytes.decode, items(x), itertools.repeat("utf8"), itertools.repeat("surrogateescape")
    )
    return array_of(map(re2.compile_(_scalar(pattern)).fullmatch, texts), x.shape, bool)


@functools.lru_cache(256)
def _replacer(compiled: re.Pattern[str], rewrite: bytes, count: int) -> Callable[[bytes], bytes]:
    # As in RE2, a rewrite ends at a bad escape, and one that names a missing group does nothing.
    valid = re.split(r"\\(?![\d\\])", _decoded(rewrite).replace("\\\\", "\ud800"))[0]
    pieces = [piece.replace("\ud800", "\\") for piece in re.split(r"\\(\d)", valid)]
    groups = [(int(group), text) for group, text in zip(pieces[1::2], pieces[2::2])]
    if any(group > compiled.groups for group, _ in groups):
        return bytes
    if not (groups or re2.may_match_nothing(compiled)):
        literal = pieces[0].replace("\\", "\\\\")
        return lambda text: _encoded(compiled.sub(literal, _decoded(text), count))

    def expand(found: re.Match[str]) -> str:
        result = pieces[0]
        for group, following in groups:
            result += (found[group] or "") + following
        return result

    if count or not re2.may_match_nothing(compiled):
        return lambda text: _encoded(compiled.sub(expand, _decoded(text), count))
    return lambda text: _encoded("".join(_rewritten(compiled, expand, _decoded(text))))


def _rewritten(
    compiled: re.Pattern[str], expand: Callable[[re.Match[str]], str], text: str
) -> Iterator[str]:
    """Unlike `sub`, RE2 skips an empty match just after a match, and moves on after any."""
    start, last_end = 0, None
    while start <= len(text) and (found := compiled.search(text, start)):
        first, end = found.span()
        yield text[start:first]
        if end != last_end:
            yield expand(found)
        start = last_end = end
        if first == end:
            yield text[end : end + 1]
            start += 1
    yield text[start:]


def _replace(x: np.ndarray, pattern: Any, rewrite: Any, replace_global: bool) -> np.ndarray:
    compiled, rewrite, texts = re2.compile_(_scalar(pattern)), _scalar(rewrite), items(x)
    replace = _replacer(compiled, rewrite, 0 if replace_global else 1)
    if replace_global and len(texts) > 1 and re2.stops_at_invalid_bytes(compiled):
        joined = _NOT_UTF8.join(texts)
        if joined.count(_NOT_UTF8) < len(texts) and _NOT_UTF8 not in rewrite:
            return array_of(replace(joined).split(_NOT_UTF8), x.shape)
    return array_of(map(replace, texts), x.shape)


REGEX_FULL_MATCH = itemwise(
    "RegexFullMatch(input: string, pattern: string) -> output: bool", _full_match
)
STATIC_REGEX_FULL_MATCH = itemwise(
    "StaticRegexFullMatch(input: string, *, pattern: string) -> output: bool", _full_match
)
REGEX_REPLACE = itemwise(
    "RegexReplace(input: string, pattern: string, rewrite: string, *, replace_global: bool = True)"
    " -> output: string",
    _replace,
)
STATIC_REGEX_REPLACE = itemwise(
    "StaticRegexReplace(input: string, *, pattern: string, rewrite: string, "
    "replace_global: bool = True) -> output: string",
    _replace,
)


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    """Whether the whole of each string matches `pattern`."""
    return apply(REGEX_FULL_MATCH, input, convert_to_tensor(pattern, dtypes.string), name=name)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    r"""Replace every match, or the first, by `rewrite`, in which \0 to \9 stand for groups."""
    texts = [convert_to_tensor(each, dtypes.string) for each in (pattern, rewrite)]
    return apply(REGEX_REPLACE, input, *texts, replace_global=replace_global, name=name)
