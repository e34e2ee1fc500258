"""Strings as raw bytes: base64, and reading numbers out of them."""

from __future__ import annotations

import binascii
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.strings.items import apply, each_string, items

_TO_WEB_SAFE, _FROM_WEB_SAFE = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")
_BASE64 = rb"(?:[\w-]{4})*+(?:[\w-]{2}(?:==)?|[\w-]{3}=?)?"


def _encoder(pad: bool) -> Callable[[bytes], bytes]:
    dropped = b"\n" if pad else b"\n="
    return lambda data: binascii.b2a_base64(data).translate(_TO_WEB_SAFE, dropped)


def _decode(text: bytes) -> bytes:
    if not re.fullmatch(_BASE64, text):
        raise ValueError(f"{text!r:.80} is not web-safe base64")
    return binascii.a2b_base64(text.translate(_FROM_WEB_SAFE) + b"==")


ENCODE_BASE64 = each_string(
    "EncodeBase64(input: string, *, pad: bool = False) -> output: string", _encoder
)
DECODE_BASE64 = each_string("DecodeBase64(input: string) -> output: string", lambda: _decode)


def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Tensor:
    """Each string in web-safe base64, which has - and _ for + and /."""
    return apply(ENCODE_BASE64, input, pad=pad, name=name)


def decode_base64(input: Any, name: str | None = None) -> Tensor:
    """The bytes of each web-safe base64 string, which may be padded or not."""
    return apply(DECODE_BASE64, input, name=name)


def _item_count(size: int, dtype: DType) -> int:
    if size % dtype.size:
        raise ValueError(f"{size} bytes are not a whole number of {dtype.name} values")
    return size // dtype.size


def _numbers(
    strings: list[bytes], shape: tuple[int, ...], dtype: DType, little_endian: bool
) -> np.ndarray:
    values = np.frombuffer(bytearray().join(strings), dtype.numpy).reshape(shape)
    return values if little_endian else values.byteswap()


def _decode_raw(x: np.ndarray, out_type: DType, little_endian: bool) -> np.ndarray:
    sizes = {*map(len, items(x))}
    if len(sizes) > 1:
        raise ValueError(f"the strings must be equally long, but have {sorted(sizes)[:5]} bytes")
    shape = (*x.shape, _item_count(max(sizes, default=0), out_type))
    values = _numbers(items(x), shape, out_type, little_endian)
    return values.view(np.uint8) != 0 if out_type.is_bool else values


def _padded_dims(x: Tensor, fixed_length: Tensor, out_type: DType, little_endian: bool) -> Dims:
    shapes.with_rank(fixed_length.dims, 0, "fixed_length")
    size = static.value(fixed_length)
    if size is not None and size <= 0:
        raise ValueError(f"fixed_length must be positive, not {size}")
    count = None if size is None else _item_count(int(size), out_type)
    return None if x.dims is None else (*x.dims, count)


def _decode_padded_raw(
    x: np.ndarray, fixed_length: np.ndarray, out_type: DType, little_endian: bool
) -> np.ndarray:
    size = int(fixed_length)
    padded = [text[:size].ljust(size, b"\0") for text in items(x)]
    return _numbers(padded, (*x.shape, size // out_type.size), out_type, little_endian)


DECODE_RAW = Op(
    "DecodeRaw(bytes: string, *, out_type: type, little_endian: bool = True) -> output: out_type",
    kernel=_decode_raw,
    shape=lambda x, **attrs: None if x.dims is None else (*x.dims, None),
    gradient=no_gradient,
    types={"out_type": dtypes.NUMBERS | dtypes.BOOL},
)
DECODE_PADDED_RAW = Op(
    "DecodePaddedRaw(input_bytes: string, fixed_length: int32, *, out_type: type, "
    "little_endian: bool = True) -> output: out_type",
    kernel=_decode_padded_raw,
    shape=_padded_dims,
    gradient=no_gradient,
    types={"out_type": dtypes.REALS},
)


def decode_raw(
    input_bytes: Any,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: Any = None,
    name: str | None = None,
) -> Tensor:
    """Read each string as a vector of numbers, after cutting or padding it to `fixed_length`."""
    x = convert_to_tensor(input_bytes, dtype_hint=dtypes.string)
    attrs: Any = {"out_type": dtypes.as_dtype(out_type), "little_endian": little_endian}
    if fixed_length is None:
        return DECODE_RAW(x, **attrs, name=name)
    return DECODE_PADDED_RAW(x, convert_to_tensor(fixed_length, dtypes.int32), **attrs, name=name)
