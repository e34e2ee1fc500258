"""Hash tables, and the ops that reach one through its handle."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, shapes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.storage import Resource
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.files import gfile
from tensorbrook._src.ops import creation
from tensorbrook._src.ops.strings import hashes
from tensorbrook._src.ops.strings.items import as_bytes

LINE_NUMBER, WHOLE_LINE = -1, -2
_NOT_INITIALIZED = "the table is not initialized: run its initializer first"
_TABLE_ATTRS = (
    "container: string = '', shared_name: string = '', key_dtype: type, value_dtype: type"
)


class Table(Resource):
    """A dict of Python values: numbers, bytes, or flat tuples of them."""

    def __init__(
        self,
        key_dtype: DType,
        value_dtype: DType,
        value_shape: Any = (),
        reserved: tuple[np.ndarray, ...] = (),
        mutable: bool = True,
    ) -> None:
        self.key_dtype, self.value_dtype, self.mutable = key_dtype, value_dtype, mutable
        self.key_dims = reserved[0].shape if reserved else ()
        self.value_dims = tuple(value_shape)
        self.entries: dict[Any, Any] = {}
        self.is_initialized = mutable
        self._direct: tuple[np.ndarray, np.ndarray] | None = None
        self.empty_key: Any = reserved[0] if reserved else None
        self.reserved = {key for array in reserved for key in _rows(array, self.key_dims)}
        if len(self.reserved) < len(reserved) or any(x.shape != self.key_dims for x in reserved):
            raise ValueError("empty_key and deleted_key must differ, and have the same shape")

    def result_dims(self, keys: Dims) -> Dims:
        """The shape of the values for keys of this shape."""
        if keys is None:
            return None
        outer = len(keys) - len(self.key_dims)
        shapes.merge(keys[max(outer, 0) :], self.key_dims)
        return keys[:outer] + self.value_dims

    def _keys(self, keys: np.ndarray) -> list[Any]:
        _check_dtype("keys", keys, self.key_dtype)
        self.result_dims(keys.shape)
        rows = _rows(keys, self.key_dims)
        if self.reserved and not self.reserved.isdisjoint(rows):
            raise ValueError("the empty_key and the deleted_key cannot be used as keys")
        return rows

    def _pairs(self, keys: np.ndarray, values: np.ndarray) -> Iterable[tuple[Any, Any]]:
        _check_dtype("values", values, self.value_dtype)
        shapes.merge(values.shape, self.result_dims(keys.shape))
        return zip(self._keys(keys), _rows(values, self.value_dims))

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        if not self.is_initialized:
            raise errors.FailedPreconditionError.of(_NOT_INITIALIZED)
        _check_dtype("default values", default, self.value_dtype)
        dims = self.result_dims(keys.shape) or ()
        if default.shape not in (self.value_dims, dims):
            raise ValueError(
                f"the default must have shape {list(self.value_dims)} or {list(dims)}, "
                f"not {list(default.shape)}"
            )
        if not default.ndim and self._direct is not None:
            _check_dtype("keys", keys, self.key_dtype)
            values, is_known = self._direct
            # Flat, because a string taken alone would lose the zero bytes at its end.
            unsigned = keys.ravel().view(f"u{keys.itemsize}")
            places = np.minimum(unsigned, len(values) - 1).astype(np.intp)
            return np.where(is_known.take(places), values.take(places), default).reshape(dims)
        defaults = itertools.cycle(_rows(default, self.value_dims))
        found, dtype = map(self.entries.get, self._keys(keys), defaults), self.value_dtype.numpy
        values = (
            np.array(list(found), dtype)
            if self.value_dims
            else np.fromiter(found, dtype, math.prod(dims))
        )
        return values.reshape(dims)

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._check_mutable()
        self.entries.update(self._pairs(keys, values))

    def remove(self, keys: np.ndarray) -> None:
        self._check_mutable()
        for key in self._keys(keys):
            self.entries.pop(key, None)

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        if self.reserved:
            keys, values = self._without_vacancies(keys, values)
        entries: dict[Any, Any] = {}
        for key, value in self._pairs(keys, values):
            if not self.mutable and key in entries and entries[key] != value:
                raise errors.FailedPreconditionError.of(
                    f"the key {key!r} is given two values: {entries[key]!r} and {value!r}"
                )
            entries[key] = value
        if not self.mutable and self.entries and self.entries != entries:
            raise errors.FailedPreconditionError.of("the table is initialized already")
        self.entries, self.is_initialized = entries, True
        if entries and self.key_dtype in dtypes.INDICES and not self.mutable:
            self._direct = _by_position(keys.ravel(), values.ravel())

    def export(self) -> list[np.ndarray]:
        if not self.is_initialized:
            raise errors.AbortedError.of(_NOT_INITIALIZED)
        if self.reserved:
            return self._buckets()
        entries = self.entries.copy()
        keys = np.array(list(entries), self.key_dtype.numpy)
        values = np.array(list(entries.values()), self.value_dtype.numpy)
        return [keys.reshape(-1, *self.key_dims), values.reshape(len(keys), *self.value_dims)]

    def _buckets(self) -> list[np.ndarray]:
        """A dense table as TensorFlow lays it out, and so expects to find it in a checkpoint."""
        count = max(4, 2 ** (2 * len(self.entries)).bit_length())
        keys = np.tile(np.ravel(self.empty_key), (count, 1))
        values = np.full((count, math.prod(self.value_dims)), creation.zero_of(self.value_dtype))
        taken = set()
        for key, value in self.entries.copy().items():
            bucket, steps = _hash(key) % count, itertools.count(1)
            while bucket in taken:
                bucket = (bucket + next(steps)) % count
            taken.add(bucket)
            keys[bucket], values[bucket] = np.array(key, keys.dtype), np.array(value, values.dtype)
        return [keys, values]

    def _without_vacancies(self, keys: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        used = np.array([key not in self.reserved for key in _rows(keys, self.key_dims)], bool)
        pairs = (keys, self.key_dims), (values, self.value_dims)
        return [array.reshape(len(used), *dims)[used] for array, dims in pairs]

    def _check_mutable(self) -> None:
        if not self.mutable:
            raise errors.UnimplementedError.of("a static table cannot be changed")


def _by_position(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """If the keys are small numbers: the values at those places, and which places have one."""
    size = int(keys.max()) + 2  # The last place is for all the keys that are out of range.
    if keys.min() < 0 or size > 8 * len(keys) + 1024:
        return None
    table, is_known = values[:1].repeat(size), np.zeros(size, bool)
    table[keys], is_known[keys] = values, True
    return table, is_known


def _hash(key: Any) -> int:
    parts = key if isinstance(key, tuple) else (key,)
    words = [hashes.MURMUR.of(x) if isinstance(x, bytes) else x % 2**64 for x in parts]
    if len(words) == 1:
        return words[0]
    result = 0
    for word in words:
        result ^= (word + 0x9E3779B97F4A7800 + (result << 10) + (result >> 4)) % 2**64
    return result


def _rows(array: np.ndarray, dims: tuple[int, ...]) -> list[Any]:
    if not dims:
        return array.ravel().tolist()
    count = math.prod(array.shape[: array.ndim - len(dims)])
    return list(map(tuple, array.reshape(count, math.prod(dims)).tolist()))


def _check_dtype(what: str, array: np.ndarray, expected: DType) -> None:
    dtype = dtypes.OF_STORAGE[array.dtype]
    if dtype is not expected:
        raise ValueError(f"the table's {what} are {expected.name}, not {dtype.name}")


def _table_op(signature: str, kernel: Any, shape: Any = lambda *inputs, **attrs: []) -> Op:
    return Op(
        signature,
        kernel=kernel,
        shape=shape,
        gradient=no_gradient,
        stateful=True,
        self_checking=True,
    )


def _creation_op(name: str, inputs: str = "", attrs: str = "", mutable: bool = True) -> Op:
    def create(*reserved: np.ndarray, key_dtype: DType, value_dtype: DType, **rest: Any) -> Table:
        return Table(key_dtype, value_dtype, rest.get("value_shape", ()), reserved, mutable)

    signature = f"{name}({inputs}*, {_TABLE_ATTRS}{attrs}) -> table_handle: resource"
    return _table_op(signature, create, lambda *inputs, **attrs: ())


HASH_TABLE = _creation_op("HashTableV2", mutable=False)
MUTABLE_HASH_TABLE = _creation_op("MutableHashTableV2")
MUTABLE_HASH_TABLE_OF_TENSORS = _creation_op(
    "MutableHashTableOfTensorsV2", attrs=", value_shape: shape = ()"
)
MUTABLE_DENSE_HASH_TABLE = _creation_op(
    "MutableDenseHashTableV2",
    "empty_key: key_dtype, deleted_key: key_dtype, ",
    ", value_shape: shape = (), initial_num_buckets: int = 131072, max_load_factor: float = 0.8",
)


def _exported_dims(handle: Tensor, **types: DType) -> list[Dims]:
    table = handle.contents
    if table is None or table.reserved:
        return [None, None]
    return [(None, *table.key_dims), (None, *table.value_dims)]


FIND = _table_op(
    "LookupTableFindV2(table_handle: resource, keys: Tin, default_value: Tout) -> values: Tout",
    Table.find,
    lambda handle, keys, default: handle.contents and handle.contents.result_dims(keys.dims),
)
INSERT = _table_op(
    "LookupTableInsertV2(table_handle: resource, keys: Tin, values: Tout)", Table.insert
)
REMOVE = _table_op("LookupTableRemoveV2(table_handle: resource, keys: Tin)", Table.remove)
IMPORT = _table_op(
    "LookupTableImportV2(table_handle: resource, keys: Tin, values: Tout)", Table.load
)
EXPORT = _table_op(
    "LookupTableExportV2(table_handle: resource, *, Tkeys: type, Tvalues: type)"
    " -> keys: Tkeys, values: Tvalues",
    lambda table, Tkeys, Tvalues: table.export(),
    _exported_dims,
)
SIZE = _table_op(
    "LookupTableSizeV2(table_handle: resource) -> size: int64",
    lambda table: np.array(len(table.entries), np.int64),
    lambda handle: (),
)


def _read_lines(filename: bytes) -> list[bytes]:
    data = gfile.read_bytes(filename)
    if not data:
        raise errors.OutOfRangeError.of(f"{os.fsdecode(filename)} is empty")
    return [line.removesuffix(b"\r") for line in data.removesuffix(b"\n").split(b"\n")]


def _column(lines: list[bytes], index: int, dtype: DType, delimiter: bytes, offset: int) -> Any:
    if index == LINE_NUMBER:
        return np.arange(offset, offset + len(lines), dtype=dtype.numpy)
    if index != WHOLE_LINE:
        rows = [line.split(delimiter) for line in lines]
        for number, row in enumerate(rows, 1):
            if index >= len(row):
                raise ValueError(f"line {number} has {len(row)} columns, so no column {index}")
        lines = [row[index] for row in rows]
    if dtype is dtypes.string:
        return np.array(lines, object)
    return np.array(list(map(int if dtype.is_integer else float, lines)), dtype.numpy)


def _load_text(
    table: Table,
    filename: np.ndarray,
    key_index: int,
    value_index: int,
    vocab_size: int,
    delimiter: str,
    offset: int,
) -> None:
    lines = _read_lines(filename.item())
    if vocab_size > len(lines):
        raise ValueError(f"vocab_size is {vocab_size}, but the file has {len(lines)} lines")
    lines = lines[:vocab_size] if vocab_size > 0 else lines
    if b"" in lines:
        raise ValueError(f"line {lines.index(b'') + 1} of {os.fsdecode(filename.item())} is empty")
    columns = (key_index, table.key_dtype), (value_index, table.value_dtype)
    table.load(*(_column(lines, *each, as_bytes(delimiter), offset) for each in columns))


INITIALIZE_FROM_TEXT_FILE = _table_op(
    "InitializeTableFromTextFileV2(table_handle: resource, filename: string, *, key_index: int, "
    "value_index: int, vocab_size: int = -1, delimiter: string = '\\t', offset: int = 0)",
    _load_text,
)
