"""The Unicode Script property, which Python's own tables lack."""

from __future__ import annotations

import functools
import os
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.composites import elementwise_in
from tensorbrook._src.ops.strings.items import itemwise

# The first scripts in ICU's numbering, by the names that regular expressions use.
NAMES = """Common Inherited Arabic Armenian Bengali Bopomofo Cherokee Coptic Cyrillic Deseret
Devanagari Ethiopic Georgian Gothic Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Kannada
Katakana Khmer Lao Latin Malayalam Mongolian Myanmar Ogham Old_Italic Oriya Runic Sinhala Syriac
Tamil Telugu Thaana Thai Tibetan Canadian_Aboriginal Yi""".split()


@functools.cache
def runs() -> tuple[np.ndarray, np.ndarray]:
    """The first code point of each run of one script, and that script's number."""
    with open(os.path.join(os.path.dirname(__file__), "scripts.txt")) as file:
        pairs = [pair.split(":") for line in file if line[0] != "#" for pair in line.split()]
    starts, scripts = np.array([(int(start, 16), int(code)) for start, code in pairs], np.int32).T
    return starts, scripts


def _script(code_points: np.ndarray) -> np.ndarray:
    starts, scripts = runs()
    # A negative code point gets the index -1: the last run, which is of those that are too large.
    return scripts[np.searchsorted(starts, code_points, "right") - 1]


UNICODE_SCRIPT = itemwise("UnicodeScript(input: int32) -> output: int32", _script)


@elementwise_in(1)
def unicode_script(input: Any, name: str | None = None) -> Tensor:
    """ICU's number for the script of each code point, or -1 for what is not a code point."""
    return UNICODE_SCRIPT(convert_to_tensor(input, dtypes.int32), name=name)
