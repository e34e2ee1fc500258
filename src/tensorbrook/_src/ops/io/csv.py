"""Records of delimited text, as RFC 4180 describes them."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.strings import numbers
from tensorbrook._src.ops.strings.items import as_bytes, items

COLUMN_TYPES = (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64, dtypes.string)


class Dialect:
    def __init__(self, delimiter: bytes, quoting: bool) -> None:
        if len(delimiter) != 1:
            raise ValueError(f"field_delim must be one byte, not {delimiter!r}")
        self._delimiter = delimiter
        self._quoting = quoting
        self._is_special = re.compile(b'["\r\n]' if quoting else b"[\r\n]").search
        stop, inside = re.escape(delimiter), b'(?:[^"]|"")*+'
        field = b'(?:"(%s)"|([^"\r\n%s]*+))' % (inside, stop)
        self._field = re.compile(rb"%s(%s|\Z)" % (field, stop)).match
        self._is_unfinished = re.compile(b'(?:%s%s)*+"%s' % (field, stop, inside)).fullmatch

    def fields(self, record: bytes) -> list[bytes]:
        if not self._is_special(record):
            return record.split(self._delimiter)
        fields, position = [], 0
        while self._quoting and (found := self._field(record, position)):
            quoted, plain, stop = found.groups()
            fields.append(plain if quoted is None else quoted.replace(b'""', b'"'))
            if not stop:
                return fields
            position = found.end()
        raise ValueError(
            f"the record {record!r:.200} has a quote or a line break outside a quoted field, "
            "or a quote that is not closed"
        )

    def plain_fields(self, records: list[bytes], count: int) -> list[bytes] | None:
        """The fields of all the records, if each has `count` and none is quoted."""
        joined, stops = self._delimiter.join(records), itertools.repeat(self._delimiter)
        is_even = all(records) and {*map(bytes.count, records, stops)} == {count - 1}
        return joined.split(self._delimiter) if is_even and not self._is_special(joined) else None

    def records(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """The records of a file, without line ends. A quoted field may span lines."""
        lines = (part for line in lines for part in line.splitlines(keepends=True))
        for line in lines:
            if self._quoting and b'"' in line and self._is_unfinished(line):
                parts, quotes = [line], 1
                while quotes % 2 and (line := next(lines, b"")):
                    parts.append(line)
                    quotes += line.count(b'"')
                line = b"".join(parts)
            yield line.rstrip(b"\r\n")


dialect = functools.lru_cache(Dialect)


def check_defaults(defaults: Sequence[Any], selected: Sequence[int]) -> None:
    """`defaults` are arrays or tensors."""
    for index, default in enumerate(defaults):
        dims = default.shape if isinstance(default, np.ndarray) else default.dims
        if dims and (len(dims) > 1 or (dims[0] or 0) > 1):
            raise ValueError(f"column {index} may have one default or none, not {list(dims)}")
        if dtypes.as_dtype(default.dtype) not in COLUMN_TYPES:
            raise TypeError(f"a column cannot be {dtypes.as_dtype(default.dtype).name}")
    if selected and (selected[0] < 0 or list(selected) != sorted({*selected})):
        raise ValueError(f"the selected columns must rise from 0 or more, not {selected}")
    if selected and len(selected) != len(defaults):
        raise ValueError(f"{len(selected)} columns are selected, with {len(defaults)} defaults")


def select(fields: list[bytes], selected: Sequence[int]) -> list[bytes]:
    return [fields[index] for index in selected if index < len(fields)] if selected else fields


def to_columns(rows: Sequence[list[bytes]], defaults: Sequence[Any], na_value: bytes) -> list[Any]:
    """An array for each column. Where a field is empty or `na_value`, it has the default."""
    for row in rows:
        if len(row) != len(defaults):
            raise ValueError(f"expected {len(defaults)} fields but have {len(row)}: {row!s:.200}")
    return _from_fields(list(itertools.chain.from_iterable(rows)), defaults, na_value)


def _from_fields(fields: list[bytes], defaults: Sequence[Any], na_value: bytes) -> list[Any]:
    """`fields` are those of one record after another."""
    columns, blanks = [], {b"", na_value}
    for index, default in enumerate(defaults):
        texts = fields[index :: len(defaults)]
        if all(texts) and not (na_value and na_value in texts):
            columns.append(_converted(texts, default.dtype, index))
            continue
        if not default.size:
            raise ValueError(f"field {index} is required but is missing from a record")
        given = [text not in blanks for text in texts]
        columns.append(default.repeat(len(texts)))
        columns[-1][given] = _converted(itertools.compress(texts, given), default.dtype, index)
    return columns


def _converted(fields: Iterable[bytes], numpy_type: Any, index: int) -> np.ndarray:
    texts = np.fromiter(fields, object)
    if numpy_type.hasobject:
        return texts
    try:
        return numbers.STRING_TO_NUMBER.kernel(texts, out_type=dtypes.OF_STORAGE[numpy_type])
    except (ValueError, OverflowError) as error:
        raise ValueError(f"in field {index}, {error}") from None


def _decode(
    records: np.ndarray,
    *defaults: np.ndarray,
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: Sequence[int],
) -> list[np.ndarray]:
    syntax, texts = dialect(as_bytes(field_delim), use_quote_delim), items(records)
    if not select_cols and (fields := syntax.plain_fields(texts, len(defaults))):
        columns = _from_fields(fields, defaults, as_bytes(na_value))
    else:
        rows = [select(syntax.fields(text), select_cols) if text else [] for text in texts]
        columns = to_columns(rows, defaults, as_bytes(na_value))
    return [x.reshape(records.shape) for x in columns]


def _decoded_dims(records: Tensor, *defaults: Tensor, **attrs: Any) -> list[Dims]:
    check_defaults(defaults, attrs["select_cols"])
    return [records.dims] * len(defaults)


DECODE_CSV = Op(
    "DecodeCSV(records: string, record_defaults: *OUT_TYPE, *, field_delim: string = ',', "
    "use_quote_delim: bool = True, na_value: string = '', select_cols: list(int) = []) "
    "-> output: *OUT_TYPE",
    kernel=_decode,
    shape=_decoded_dims,
    gradient=no_gradient,
    batch=lambda call: call(call.stacked(0), *call.shared_from(1)),
)


def as_defaults(record_defaults: Iterable[Any]) -> list[Tensor]:
    """A tensor for each column. A dtype stands for an empty one, so that its column is required."""
    return [
        convert_to_tensor([], each) if isinstance(each, DType) else convert_to_tensor(each)
        for each in record_defaults
    ]


def decode_csv(
    records: Any,
    record_defaults: Any,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Any = None,
    name: str | None = None,
) -> list[Tensor]:
    """A tensor for each column of the CSV `records`, with the dtype of that column's default."""
    defaults = as_defaults(record_defaults)
    selected = [] if select_cols is None else [int(each) for each in select_cols]
    if selected:
        check_defaults(defaults, selected)
    return DECODE_CSV(
        convert_to_tensor(records, dtype_hint=dtypes.string),
        *defaults,
        field_delim=field_delim,
        use_quote_delim=use_quote_delim,
        na_value=na_value,
        select_cols=selected,
        name=name,
    )
