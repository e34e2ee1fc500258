"""Matching and replacing with regular expressions in RE2's syntax."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.strings import re2
from tensorbrook._src.ops.strings.items import apply, as_bytes, each_string


def _scalar(value: Any) -> bytes:
    """A pattern or a rewrite, which is an attr of one op and an input of its twin."""
    if not isinstance(value, np.ndarray):
        return as_bytes(value)
    if value.ndim:
        raise ValueError(f"a pattern or rewrite must be a scalar, not of shape {list(value.shape)}")
    return value.item()


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _matcher(pattern: Any) -> Callable[[bytes], bool]:
    matches = re2.compile_(_scalar(pattern)).fullmatch
    return lambda text: matches(_decoded(text)) is not None


def _replacer(pattern: Any, rewrite: Any, replace_global: bool) -> Callable[[bytes], bytes]:
    compiled = re2.compile_(_scalar(pattern))
    # As in RE2, a rewrite ends at a bad escape, and one that names a missing group does nothing.
    valid = re.split(r"\\(?![\d\\])", _decoded(_scalar(rewrite)).replace("\\\\", "\ud800"))[0]
    pieces = [piece.replace("\ud800", "\\") for piece in re.split(r"\\(\d)", valid)]
    groups = [(int(group), text) for group, text in zip(pieces[1::2], pieces[2::2])]
    if any(group > compiled.groups for group, _ in groups):
        return bytes

    def replace(text: bytes) -> bytes:
        last_end = -1

        def expand(found: re.Match[str]) -> str:
            nonlocal last_end
            if found.end() == last_end:  # Python, unlike RE2, matches nothing right after a match.
                return ""
            last_end, result = found.end(), pieces[0]
            for group, following in groups:
                result += (found[group] or "") + following
            return result

        replaced = compiled.sub(expand, _decoded(text), 0 if replace_global else 1)
        return replaced.encode(errors="surrogateescape")

    return replace


REGEX_FULL_MATCH = each_string(
    "RegexFullMatch(input: string, pattern: string) -> output: bool", _matcher, bool
)
STATIC_REGEX_FULL_MATCH = each_string(
    "StaticRegexFullMatch(input: string, *, pattern: string) -> output: bool", _matcher, bool
)
REGEX_REPLACE = each_string(
    "RegexReplace(input: string, pattern: string, rewrite: string, *, replace_global: bool = True)"
    " -> output: string",
    _replacer,
)
STATIC_REGEX_REPLACE = each_string(
    "StaticRegexReplace(input: string, *, pattern: string, rewrite: string, "
    "replace_global: bool = True) -> output: string",
    _replacer,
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
