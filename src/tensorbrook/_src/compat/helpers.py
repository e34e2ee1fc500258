"""The small conversions and constants of tf.compat, and tf.newaxis."""

from __future__ import annotations

import numbers
import os
import sys
from typing import Any

import numpy as np

from tensorbrook._src.core.shapes import TensorShape

# There is only the second version of the API, so tf.compat.v2 is the package itself.
v2 = sys.modules["tensorbrook"]
newaxis = None

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral, np.integer)
real_types = (numbers.Real, np.integer, np.floating)
complex_types = (numbers.Complex, np.number)


def as_bytes(bytes_or_text: Any, encoding: str = "utf-8") -> bytes:
    """Text encoded, or bytes as they are."""
    if isinstance(bytes_or_text, (bytes, bytearray)):
        return bytes(bytes_or_text)
    return as_text(bytes_or_text).encode(encoding)


def as_text(bytes_or_text: Any, encoding: str = "utf-8") -> str:
    """Bytes decoded, or text as it is."""
    if not isinstance(bytes_or_text, bytes_or_text_types):
        raise TypeError(f"expected bytes or text, not {bytes_or_text!r}")
    return bytes_or_text if isinstance(bytes_or_text, str) else bytes_or_text.decode(encoding)


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    """Bytes decoded, or `str` of anything else."""
    return value.decode(encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """A path object as text, or anything else as it is."""
    return as_str_any(os.fspath(path)) if isinstance(path, os.PathLike) else path


def dimension_value(dimension: Any) -> int | None:
    """One size of a shape as an int, or None if it is unknown."""
    return getattr(dimension, "value", dimension)


def dimension_at_index(shape: TensorShape, index: int) -> int | None:
    """One size of a shape, or None if it or the rank is unknown."""
    return None if shape.rank is None else shape[index]
