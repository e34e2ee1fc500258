"""Between encoded strings and Unicode code points."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, shaping
from tensorbrook._src.ops.ragged.tensor import RaggedTensor, as_ragged_or_tensor
from tensorbrook._src.ops.strings import rows
from tensorbrook._src.ops.strings.items import (
    apply,
    array_of,
    as_bytes,
    each_string,
    items,
    one_of,
    row_splits,
    rows_between,
)

REPLACEMENT = 0xFFFD
_ERROR_ATTRS = f"errors: string = 'replace', replacement_char: int = {REPLACEMENT}"
_INPUT_ATTRS = f"input_encoding: string, {_ERROR_ATTRS}, replace_control_characters: bool = False"


def _substitute(errors: str, replacement_char: int) -> str | None:
    """What stands for an invalid character, or None if that is an error."""
    policy = one_of("errors", errors, "strict", "replace", "ignore")
    return {"strict": None, "replace": chr(replacement_char), "ignore": ""}[policy]


class _Decoder:
    def __init__(
        self,
        input_encoding: str,
        errors: str,
        replacement_char: int,
        replace_control_characters: bool,
    ) -> None:
        try:
            self._codec = codecs.lookup(as_bytes(input_encoding).decode()).name
            "".encode(self._codec)
        except LookupError:
            raise ValueError(f"{input_encoding!r} is not a text encoding") from None
        self._invalid = _substitute(errors, replacement_char)
        control = chr(replacement_char) if self._invalid is None else self._invalid
        self._controls = dict.fromkeys(range(0x20), control) if replace_control_characters else {}

    def _codec_and_start(self, data: bytes) -> tuple[str, int]:
        if self._codec not in ("utf-16", "utf-32"):
            return self._codec, 0
        for codec in (f"{self._codec}-le", f"{self._codec}-be"):
            if data.startswith(mark := "\ufeff".encode(codec)):
                return codec, len(mark)
        return f"{self._codec}-be", 0

    def _runs(self, data: bytes) -> Iterator[tuple[int, str, str | None]]:
        """The offset and the text of each valid run, with its codec, and of each substitute."""
        codec, start = self._codec_and_start(data)
        view = memoryview(data)
        while start < len(data):
            try:
                yield start, str(view[start:], codec), codec
                return
            except UnicodeDecodeError as error:
                if self._invalid is None:
                    raise ValueError(f"{data!r:.80} is not valid {self._codec}") from None
                yield start, str(view[start : start + error.start], codec), codec
                yield start + error.start, self._invalid, None
                start += error.end

    def text(self, data: bytes) -> str:
        text = "".join([text for _, text, _ in self._runs(data)])
        return text.translate(self._controls) if self._controls else text

    def offsets(self, data: bytes) -> Iterator[int]:
        mark = self._codec_and_start(data)[1]
        for start, text, codec in self._runs(data):
            for character in text:
                if character.translate(self._controls):
                    yield 0 if start == mark else start
                start += len(character.encode(codec)) if codec else 0


def _decode_op(name: str, with_offsets: bool) -> Op:
    def kernel(x: np.ndarray, Tsplits: dtypes.DType, **attrs: Any) -> list[np.ndarray]:
        decoder = _Decoder(**attrs)
        texts = list(map(decoder.text, items(x)))
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
        results = [row_splits(texts, Tsplits.numpy), codes.astype(np.int32)]
        if with_offsets:
            offsets = itertools.chain.from_iterable(map(decoder.offsets, items(x)))
            results.append(array_of(offsets, dtype=np.int64))
        return results

    def shape(x: Tensor, **attrs: Any) -> list[Dims]:
        count = shapes.element_count(x.dims)
        return [(None if count is None else count + 1,), *[(None,)] * (1 + with_offsets)]

    return Op(
        f"{name}(input: string, *, {_INPUT_ATTRS}, Tsplits: type = int64) -> row_splits: Tsplits, "
        "char_values: int32" + ", char_to_byte_starts: int64" * with_offsets,
        kernel=kernel,
        shape=shape,
        gradient=no_gradient,
        types={"Tsplits": dtypes.INDICES},
    )


def _output_codec(output_encoding: str) -> str:
    return one_of("output_encoding", output_encoding, "UTF-8", "UTF-16-BE", "UTF-32-BE")


def _encode(
    codes: np.ndarray, splits: np.ndarray, output_encoding: str, **on_error: Any
) -> np.ndarray:
    codec, substitute = _output_codec(output_encoding), _substitute(**on_error)

    def character(code: int) -> str:
        if 0 <= code < 0xD800 or 0xE000 <= code < 0x110000:
            return chr(code)
        if substitute is None:
            raise ValueError(f"{code} is not the code point of a character")
        return substitute

    try:
        text: Any = codes.astype("<i4", copy=False).tobytes().decode("utf-32-le")
    except UnicodeDecodeError:
        rows = rows_between(codes, splits)
        return array_of("".join(map(character, row)).encode(codec) for row in rows)
    if not np.array_equal(splits, np.arange(len(text) + 1)):
        text = rows_between(text, splits)
    return array_of(map(str.encode, text, itertools.repeat(codec)))


def _encoded_dims(codes: Tensor, splits: Tensor, **attrs: Any) -> Dims:
    (count,) = shapes.with_rank(splits.dims, 1, "the splits")
    return (count - 1 if count else None,)


def _transcoder(output_encoding: str, **attrs: Any) -> Callable[[bytes], bytes]:
    decode, codec = _Decoder(**attrs).text, _output_codec(output_encoding)
    return lambda data: decode(data).encode(codec)


UNICODE_DECODE = _decode_op("UnicodeDecode", with_offsets=False)
UNICODE_DECODE_WITH_OFFSETS = _decode_op("UnicodeDecodeWithOffsets", with_offsets=True)
UNICODE_ENCODE = Op(
    f"UnicodeEncode(input_values: int32, input_splits: Tsplits, *, {_ERROR_ATTRS}, "
    "output_encoding: string) -> output: string",
    kernel=_encode,
    shape=_encoded_dims,
    gradient=no_gradient,
    types={"Tsplits": dtypes.INDICES},
)
UNICODE_TRANSCODE = each_string(
    f"UnicodeTranscode(input: string, *, output_encoding: string, {_INPUT_ATTRS})"
    " -> output: string",
    _transcoder,
)


def _attrs(encoding: str, errors: str, replacement: int, controls: bool, name: Any) -> Any:
    return {
        "input_encoding": encoding,
        "errors": errors,
        "replacement_char": replacement,
        "replace_control_characters": controls,
        "name": name,
    }


def _decode(op: Op, strings: Any, attrs: dict[str, Any], as_strings: bool = False) -> list[Any]:
    strings = as_ragged_or_tensor(strings, dtypes.string)
    if strings.shape.rank is None:
        raise ValueError("the rank of the strings to decode must be known")

    def of_vector(vector: Tensor) -> list[Tensor]:
        splits, values, *offsets = op(vector, **attrs)
        if as_strings:
            singles = creation.range_(shaping.size(values) + 1)
            values = UNICODE_ENCODE(values, singles, output_encoding=attrs["input_encoding"])
        return [splits, values, *offsets]

    return rows.expand(strings, of_vector)


def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each string, along a new ragged axis."""
    attrs = _attrs(input_encoding, errors, replacement_char, replace_control_characters, name)
    return _decode(UNICODE_DECODE, input, attrs)[0]


def unicode_decode_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[Any, ...]:
    """The code points of each string, and the byte at which each begins."""
    attrs = _attrs(input_encoding, errors, replacement_char, replace_control_characters, name)
    return tuple(_decode(UNICODE_DECODE_WITH_OFFSETS, input, attrs))


def unicode_split(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    name: str | None = None,
) -> Any:
    """The characters of each string, as strings along a new ragged axis."""
    attrs = _attrs(input_encoding, errors, replacement_char, False, name)
    return _decode(UNICODE_DECODE, input, attrs, as_strings=True)[0]


def unicode_split_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    name: str | None = None,
) -> tuple[Any, ...]:
    """The characters of each string, and the byte at which each begins."""
    attrs = _attrs(input_encoding, errors, replacement_char, False, name)
    return tuple(_decode(UNICODE_DECODE_WITH_OFFSETS, input, attrs, as_strings=True))


def unicode_encode(
    input: Any,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    name: str | None = None,
) -> Any:
    """A string for each row of code points along the last axis."""
    x = as_ragged_or_tensor(input, dtypes.int32)
    if x.shape.rank in (None, 0):
        raise ValueError(f"code points must have a known rank of at least 1, not shape {x.shape}")
    options = output_encoding, errors, replacement_char, name
    if not isinstance(x, RaggedTensor):
        ragged = unicode_encode(RaggedTensor.from_tensor(x[None], ragged_rank=x.ndim), *options)
        flat = ragged.flat_values if isinstance(ragged, RaggedTensor) else ragged
        return shaping.reshape(flat, shaping.shape(x)[:-1])
    if x.shape.rank > 2:
        return x.with_values(unicode_encode(x.values, *options))
    attrs: Any = {"errors": errors, "replacement_char": replacement_char, "name": name}
    return UNICODE_ENCODE(x.values, x.row_splits, output_encoding=output_encoding, **attrs)


def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Tensor:
    """Each string in another encoding."""
    attrs = _attrs(input_encoding, errors, replacement_char, replace_control_characters, name)
    return apply(UNICODE_TRANSCODE, input, output_encoding=output_encoding, **attrs)
