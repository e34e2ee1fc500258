"""Datasets of the records in files."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.data.base import int64
from tensorbrook._src.data.dataset import Dataset
from tensorbrook._src.data.plans import reading
from tensorbrook._src.ops import shaping
from tensorbrook._src.ops.io import csv
from tensorbrook._src.ops.io.whole_files import as_paths

_RECORD = TensorSpec((), dtypes.string)


def _given(value: Any, default: Any, dtype: dtypes.DType) -> Tensor:
    return convert_to_tensor(default if value is None else value, dtype)


def _file_inputs(compression_type: Any, buffer_size: Any) -> list[Tensor]:
    return [_given(compression_type, "", dtypes.string), _given(buffer_size, 0, dtypes.int64)]


class _FileDataset(Dataset):
    def __repr__(self) -> str:
        return f"<{type(self).__name__} element_spec={self.element_spec!r}>"

    def _read(
        self, plan: Any, spec: Any, filenames: Any, inputs: Any, parallel: Any = None
    ) -> None:
        """Become the records of `filenames`: in turn, or one each from `parallel` files."""

        def read(paths: Tensor) -> Dataset:
            if spec is _RECORD:
                return Dataset.of(plan.op(paths, *inputs), spec)
            return Dataset._make(plan, spec, (), paths, *inputs)

        if not isinstance(filenames, Dataset):
            filenames = shaping.reshape(as_paths(filenames), [-1])
            if parallel is None:
                return vars(self).update(vars(read(filenames)))
            filenames = Dataset.from_tensor_slices(filenames)
        if not _RECORD.is_compatible_with(filenames.element_spec):
            raise TypeError(f"file names must be scalar strings, not {filenames.element_spec}")
        records = (
            filenames.flat_map(read) if parallel is None else filenames.interleave(read, parallel)
        )
        vars(self).update(vars(records))


class TFRecordDataset(_FileDataset):
    """The records of TFRecord files. A truncated or corrupt one is a DataLossError."""

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        inputs = _file_inputs(compression_type, buffer_size)
        self._read(reading.TFRecord, _RECORD, filenames, inputs, num_parallel_reads)


class TextLineDataset(_FileDataset):
    """The lines of text files, without newlines and carriage returns."""

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        inputs = _file_inputs(compression_type, buffer_size)
        self._read(reading.TextLine, _RECORD, filenames, inputs, num_parallel_reads)


class FixedLengthRecordDataset(_FileDataset):
    """Each run of `record_bytes` bytes between the header and the footer of binary files."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        header, footer = (_given(size, 0, dtypes.int64) for size in (header_bytes, footer_bytes))
        kind, buffer = _file_inputs(compression_type, buffer_size)
        inputs = header, *int64(record_bytes), footer, buffer, kind
        self._read(reading.FixedLengthRecord, _RECORD, filenames, inputs, num_parallel_reads)


class CsvDataset(_FileDataset):
    """A tuple of scalars for each record of CSV files. A dtype as a default requires its field."""

    def __init__(
        self,
        filenames: Any,
        record_defaults: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        header: Any = False,
        field_delim: Any = ",",
        use_quote_delim: Any = True,
        na_value: Any = "",
        select_cols: Any = None,
        exclude_cols: Any = None,
    ) -> None:
        defaults = csv.as_defaults(record_defaults)
        inputs = [
            *_file_inputs(compression_type, buffer_size),
            convert_to_tensor(header, dtypes.bool_),
            convert_to_tensor(field_delim, dtypes.string),
            convert_to_tensor(use_quote_delim, dtypes.bool_),
            convert_to_tensor(na_value, dtypes.string),
            _given(select_cols, [], dtypes.int64),
            *defaults,
            _given(exclude_cols, [], dtypes.int64),
        ]
        spec = tuple(TensorSpec((), default.dtype) for default in defaults)
        self._read(reading.Csv, spec, filenames, inputs)
