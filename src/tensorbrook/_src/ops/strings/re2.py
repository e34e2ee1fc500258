"""RE2's regular expressions, translated for Python's `re`."""

from __future__ import annotations

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator

from tensorbrook._src.ops.strings import scripts

Ranges = Iterable[tuple[int, int]]

# Each value is a run of pairs: the first and last character of a range.
_ASCII_CLASSES = {
    "alnum": "09AZaz", "alpha": "AZaz", "ascii": "\0\x7f", "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f", "digit": "09", "graph": "!~", "lower": "az", "print": " ~",
    "punct": "!/:@[`{~", "space": "\t\r  ", "upper": "AZ", "word": "09AZ__az",
    "xdigit": "09AFaf", "d": "09", "s": "\t\n\f\r  ", "w": "09AZ__az",
}  # fmt: skip
# Bytes that are not UTF-8 are decoded as these, and nothing but \C matches them.
_INVALID = "\udc80-\udcff"
_ASSERTIONS = {
    r"\A": r"\A",
    r"\z": r"\Z",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:(?!\b))",  # Python's own does not match in an empty text.
    r"\C": "(?s:.)",
}
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v"))
_NAMED_CLASS = r"\\[dswDSW]|\\[pP](?:\{[^}]*\}|.)"
_CHARACTER = r"\\x\{[^}]*\}|\\x..|\\0[0-7]{0,2}|\\[1-7][0-7]{1,2}|\\?."
_CLASS_ITEM = rf"(\[:\^?\w+:\]|{_NAMED_CLASS})|({_CHARACTER})(?:-({_CHARACTER}))?"
_TOKEN = (
    r"(?P<quoted>\\Q.*?(?:\\E|\Z))|(?P<set>\[\^?+\]?+(?:\[:\^?\w+:\]|\\.|[^\]])*+\])"
    rf"|(?P<named>{_NAMED_CLASS})|(?P<flags>\(\?[imsU]*(?:-[imsU]+)?[:)])"
    r"|(?P<open>\((?:\?P?<\w+>|(?!\?)))|(?P<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})\??)"
    rf"|{_CHARACTER}"
)


def _runs(code_points: Iterable[int]) -> Iterator[tuple[int, int]]:
    for _, run in itertools.groupby(enumerate(code_points), lambda pair: pair[1] - pair[0]):
        members = [code for _, code in run]
        yield members[0], members[-1]


@functools.cache
def _unicode_class(name: str) -> Ranges:
    if name == "Any":
        return [(0, sys.maxunicode)]
    if name in scripts.NAMES:
        starts, numbers = (array.tolist() for array in scripts.runs())
        runs = zip(starts, starts[1:], numbers)
        return [(start, stop - 1) for start, stop, n in runs if n == scripts.NAMES.index(name)]
    categories = enumerate(map(unicodedata.category, map(chr, range(sys.maxunicode + 1))))
    ranges = list(_runs(c for c, kind in categories if kind != "Cn" and name in (kind, kind[0])))
    if not ranges:
        raise re.error(f"unknown character class {name!r}")
    return ranges


def _named_class(token: str) -> Ranges:
    if token[1] in "pP":
        name = token[2:].strip("{}")
        ranges, negated = _unicode_class(name.lstrip("^")), (token[1] == "P") ^ ("^" in name)
    else:
        name = token.strip("[:^]") if token[0] == "[" else token[1].lower()
        if name not in _ASCII_CLASSES:
            raise re.error(f"unknown character class {token}")
        ends = list(map(ord, _ASCII_CLASSES[name]))
        ranges, negated = zip(ends[::2], ends[1::2]), "^" in token or token[1].isupper()
    if not negated:
        return ranges
    edges = [0, *(edge for low, high in ranges for edge in (low - 1, high + 1)), sys.maxunicode]
    return [(low, high) for low, high in zip(edges[::2], edges[1::2]) if low <= high]


def _code_point(token: str) -> int:
    if token[0] != "\\":
        return ord(token)
    body = token[1:]
    if re.fullmatch(r"x(\{[0-9a-fA-F]{1,6}\}|[0-9a-fA-F]{2})", body):
        return int(body[1:].strip("{}"), 16)
    if re.fullmatch("0|[0-7]{2,3}", body):
        return int(body, 8)
    if body not in _CONTROLS and not re.fullmatch(r"[\W_]", body, re.ASCII):
        raise re.error(f"invalid escape {token}")
    return ord(_CONTROLS.get(body, body))


def _character_set(ranges: Ranges, negated: bool = False) -> str:
    halves = (((low, min(high, 0xDC7F)), (max(low, 0xDD00), high)) for low, high in ranges)
    valid = [(low, high) for pair in halves for low, high in pair if low <= high]
    listed = "".join(rf"\U{low:08x}-\U{high:08x}" for low, high in valid)
    return f"[^{listed}{_INVALID}]" if negated else f"[{listed}]" if listed else "(?!)"


def _bracketed(token: str) -> str:
    negated = token[1] == "^"
    ranges: list[tuple[int, int]] = []
    for named, low, high in re.findall(_CLASS_ITEM, token[1 + negated : -1], re.DOTALL):
        ranges += _named_class(named) if named else [(_code_point(low), _code_point(high or low))]
    if any(low > high for low, high in ranges):
        raise re.error(f"a range of {token} runs backwards")
    return _character_set(ranges, negated)


def _atom(kind: str | None, token: str, flags: set[str]) -> str:
    if token == ".":
        return f"[^{_INVALID}]" if "s" in flags else f"[^\n{_INVALID}]"
    if token in ("^", "$"):
        return f"(?m:{token})" if "m" in flags else r"(?:\A)" if token == "^" else r"(?:\Z)"
    if token in ("|", *_ASSERTIONS):
        return _ASSERTIONS.get(token, token)
    if kind == "quoted":
        atom = re.escape(token[2:].removesuffix(r"\E"))
    elif kind:
        atom = _bracketed(token) if kind == "set" else _character_set(_named_class(token))
    elif token in "([":
        raise re.error(f"{token} is not closed, or starts something that RE2 does not support")
    else:
        atom = rf"\U{_code_point(token):08x}"
    return f"(?i:{atom})" if "i" in flags else atom


def _translated(pattern: str) -> Iterator[str]:
    scopes: list[set[str]] = [set()]  # The flags in force in each open group.
    previous = None
    for found in re.finditer(_TOKEN, pattern, re.DOTALL):
        kind, token = found.lastgroup, found[0]
        if kind == "open":
            scopes.append(scopes[-1])
            yield "("
        elif kind == "flags":
            on, _, off = token[2:-1].partition("-")
            flags = (scopes[-1] | set(on)) - set(off)
            scopes[-1:] = [scopes[-1], flags] if token[-1] == ":" else [flags]
            yield "(?:" if token[-1] == ":" else ""
        elif token == ")" and len(scopes) > 1:
            scopes.pop()
            yield ")"
        elif token == ")" or kind == previous == "repeat":
            raise re.error(f"unexpected {token}")
        elif kind == "repeat":
            lazy = len(token) > 1 and token[-1] == "?"
            yield token[: len(token) - lazy] + "?" * (lazy ^ ("U" in scopes[-1]))
        else:
            yield _atom(kind, token, scopes[-1])
        previous = kind


@functools.lru_cache(256)
def compile_(pattern: bytes) -> re.Pattern[str]:
    """A pattern for text that was decoded with "surrogateescape". ValueError if it is invalid."""
    try:
        return re.compile("".join(_translated(pattern.decode())))
    except re.error as error:
        raise ValueError(f"invalid pattern {pattern!r}: {error.msg}") from None


def may_match_nothing(compiled: re.Pattern[str]) -> bool:
    return "(?a:" in compiled.pattern or compiled.fullmatch("") is not None


def stops_at_invalid_bytes(compiled: re.Pattern[str]) -> bool:
    """Whether a byte that is not UTF-8 is just like the end of the text to it."""
    marks = r"\A", r"\Z", "(?m:", _ASSERTIONS[r"\C"], r"\U0000dc"
    return not any(mark in compiled.pattern.replace(r"\U0000dc7f", "") for mark in marks)
