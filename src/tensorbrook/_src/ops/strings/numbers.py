"""Numbers and whole tensors as text, and text as numbers."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor, is_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.composites import overridable
from tensorbrook._src.ops.strings.items import apply, array_of, as_bytes, items, itemwise, one_of

_ESCAPES = {ord(plain): "\\" + letter for plain, letter in zip("\n\r\t\"'\\", "nrt\"'\\")}


def _texts(
    x: np.ndarray, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> Iterable[bytes]:
    dtype, values = dtypes.OF_STORAGE[x.dtype], items(x)
    flag = one_of("fill", fill, "", " ", "+", "-", "0", "#")
    if dtype not in dtypes.INEXACT and (scientific or shortest or precision >= 0):
        raise ValueError(f"precision, scientific and shortest do not apply to {dtype.name}")
    if scientific and shortest:
        raise ValueError("only one of scientific and shortest may be set")
    if dtype.is_bool:
        return map((b"false", b"true").__getitem__, values)
    letter = "g" if shortest else "e" if scientific else "f"
    letter = letter if dtype in dtypes.INEXACT else "d" if dtype.is_integer else "s"
    size = (str(width) if width > 0 else "") + (f".{precision}" if precision >= 0 else "")
    pattern = f"%{flag}{size}{letter}".encode()
    if dtype is dtypes.string:
        return map(pattern.__mod__, values)
    if not dtype.is_complex and (flag != "0" or np.isfinite(x).all()):
        return ((pattern + b",") * len(values) % tuple(values)).split(b",")[:-1]
    unfilled = f"%{flag.strip('0')}{size}{letter}".encode()

    def real(value: float) -> bytes:
        return (pattern if math.isfinite(value) else unfilled) % value

    if dtype.is_complex:
        return (b"(%s,%s)" % (real(z.real), real(z.imag)) for z in values)
    return map(real, values)


AS_STRING = itemwise(
    "AsString(input: T, *, precision: int = -1, scientific: bool = False, shortest: bool = False, "
    "width: int = -1, fill: string = '') -> output: string",
    lambda x, **options: array_of(_texts(x, **options), x.shape),
    types=dtypes.NUMBERS | dtypes.BOOL | dtypes.STRING,
)


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each element as text, in the manner of C's printf."""
    options = {"precision": precision, "scientific": scientific, "shortest": shortest}
    return apply(AS_STRING, input, **options, width=width, fill=fill, name=name)


def _parse_float(text: bytes) -> float:
    if b"x" not in text and b"X" not in text:
        return float(text)
    return float.fromhex(text.decode())


def _to_number(x: np.ndarray, out_type: DType) -> np.ndarray:
    texts, parse = items(x), int if out_type.is_integer else _parse_float
    if b"_" not in b"".join(texts):
        with contextlib.suppress(ValueError):  # Hexadecimal floats and errors take the long way.
            plain = int if out_type.is_integer else float
            return array_of(map(plain, texts), x.shape, out_type.numpy)

    def checked(text: bytes) -> Any:
        try:
            if b"_" not in text:  # Only Python allows it between digits.
                return parse(text)
        except ValueError:
            pass
        raise ValueError(f"could not convert the string {text!r} to {out_type.name}")

    return array_of(map(checked, texts), x.shape, out_type.numpy)


STRING_TO_NUMBER = itemwise(
    "StringToNumber(string_tensor: string, *, out_type: type = float32) -> output: out_type",
    _to_number,
    types={
        "out_type": dtypes.INDICES | {dtypes.float32, dtypes.float64, dtypes.uint32, dtypes.uint64}
    },
)


def to_number(input: Any, out_type: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """Parse each string as a number."""
    return apply(STRING_TO_NUMBER, input, out_type=dtypes.as_dtype(out_type), name=name)


def _quoted(text: bytes) -> str:
    escaped = text.decode(errors="surrogateescape").translate(_ESCAPES)
    return '"' + re.sub("[\0-\x1f\x7f]", lambda found: f"\\{ord(found[0]):03o}", escaped) + '"'


def _show_item(item: Any, dtype: DType) -> str:
    if dtype is dtypes.string:
        return _quoted(item)
    if dtype.is_complex:
        return (
            f"({_show_item(item.real, dtype.real_dtype)},{_show_item(item.imag, dtype.real_dtype)})"
        )
    if not dtype.is_floating:
        return str(int(item))
    kind, short, exact = (float, 15, 17) if dtype is dtypes.float64 else (np.float32, 6, 9)
    text = f"{float(item):.{short}g}"
    return text if kind(text) == kind(item) else f"{float(item):.{exact}g}"


def summarized(x: Any, edge: int) -> str:
    """A tensor's storage as `tf.print` shows it: `edge` items at each end of an axis, or all."""
    dtype = dtypes.OF_STORAGE[x.dtype]
    if dtype.kind == "opaque":
        return f"<{type(x).__name__}>"

    def show(part: Any, depth: int) -> str:
        if depth == x.ndim:
            return _show_item(part, dtype)
        if 0 <= edge < len(part) / 2:
            rows = [show(row, depth + 1) for row in (*part[:edge], *part[len(part) - edge :])]
            rows.insert(edge, "...")
        else:
            rows = [show(row, depth + 1) for row in part]
        below = x.ndim - depth - 1
        return "[" + ("\n" * below + " " * (depth + 1) if below else " ").join(rows) + "]"

    return show(x if x.ndim else x[()], 0)


def template_pieces(template: str, placeholder: str, count: int) -> list[bytes]:
    pieces = as_bytes(template).split(as_bytes(placeholder))
    if len(pieces) != count + 1:
        raise ValueError(f"the template has {len(pieces) - 1} placeholders for {count} tensors")
    return pieces


def _format(*inputs: Any, template: str, placeholder: str, summarize: int) -> bytes:
    texts = [summarized(x, summarize).encode(errors="surrogateescape") for x in inputs]
    pieces = template_pieces(template, placeholder, len(inputs))
    return b"".join(piece + text for piece, text in zip(pieces, [*texts, b""]))


STRING_FORMAT = Op(
    "StringFormat(inputs: *T, *, template: string = '%s', placeholder: string = '%s', "
    "summarize: int = 3) -> output: string",
    kernel=_format,
    shape=lambda *inputs, **attrs: (),
    gradient=no_gradient,
)


@overridable
def format_(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """One string: `template` with a summary of a tensor in place of each placeholder."""
    inputs = [inputs] if is_tensor(inputs) else inputs
    template_pieces(template, placeholder, len(inputs))
    attrs = {"template": template, "placeholder": placeholder, "summarize": summarize}
    return STRING_FORMAT(*map(convert_to_tensor, inputs), **attrs, name=name)
