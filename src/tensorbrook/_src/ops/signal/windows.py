"""Window functions. They are computed in float64, and rounded once."""

from __future__ import annotations

import math
from typing import Any

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    casts,
    creation,
    joining,
    scans,
    selection,
    special,
    transcendental,
)


def _positions(window_length: Any, dtype: Any) -> tuple[Tensor, Tensor]:
    """The numbers below the length, and the length, as floats."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"a window holds floats, not {dtypes.as_dtype(dtype).name}")
    length = convert_to_tensor(window_length, dtypes.int32)
    shapes.with_rank(length.dims, 0, "the window's length")
    return casts.cast(creation.range_(length), dtypes.float64), casts.cast(length, dtypes.float64)


def _raised_cosine(window_length: Any, periodic: Any, dtype: Any, mean: float, name: Any) -> Tensor:
    """As in TensorFlow, only a window of even length can be periodic."""
    places, length = _positions(window_length, dtype)
    period = length - 1.0 + casts.cast(periodic, length.dtype) * (1.0 - length % 2.0)
    window = mean - (1 - mean) * transcendental.cos(2 * math.pi * places / period)
    return casts.cast(selection.where(length == 1, 1.0, window), dtype, name)


def hann_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that starts at zero."""
    return _raised_cosine(window_length, periodic, dtype, 0.5, name)


def hamming_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that starts at 0.08."""
    return _raised_cosine(window_length, periodic, dtype, 0.54, name)


def kaiser_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """Kaiser's window, which narrows as `beta` grows."""
    places, length = _positions(window_length, dtype)
    beta = casts.cast(convert_to_tensor(beta, dtype_hint=length.dtype), length.dtype)
    offsets = arithmetic.divide_no_nan(2.0 * places - (length - 1.0), length - 1.0)
    heights = special.bessel_i0(beta * arithmetic.sqrt(1.0 - offsets * offsets))
    return casts.cast(heights / special.bessel_i0(beta), dtype, name)


def kaiser_bessel_derived_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A window for `mdct`, built from the running sum of Kaiser's."""
    half_length = convert_to_tensor(window_length, dtypes.int32) // 2
    sums = scans.cumsum(kaiser_window(half_length + 1, beta, dtype))
    rising = arithmetic.sqrt(sums[:-1] / sums[-1])
    return joining.concat([rising, rising[::-1]], 0, name or "kaiser_bessel_derived_window")


def vorbis_window(
    window_length: Any, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """The Vorbis codec's window for `mdct`."""
    places, length = _positions(window_length, dtype)
    sine = transcendental.sin(math.pi * (places + 0.5) / length)
    return casts.cast(transcendental.sin(math.pi / 2 * sine * sine), dtype, name)
