"""TFRecord files. A record is its length, that length's checksum, its bytes, and their checksum."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Any

from tensorbrook._src.core import errors
from tensorbrook._src.files import compression, gfile
from tensorbrook._src.files.checksums import masked_crc32c

_HEADER = struct.Struct("<QI")


class TFRecordCompressionType:
    """The numbers that may stand for the names of the compression types."""

    NONE, ZLIB, GZIP = range(3)


class TFRecordOptions:
    """How a record file is compressed. The buffer sizes are only hints."""

    compression_type_map = {0: "", 1: "ZLIB", 2: "GZIP"}

    def __init__(
        self,
        compression_type: Any = None,
        flush_mode: int | None = None,
        input_buffer_size: int | None = None,
        output_buffer_size: int | None = None,
        window_bits: int | None = None,
        compression_level: int | None = None,
        compression_method: int | None = None,
        mem_level: int | None = None,
        compression_strategy: int | None = None,
    ) -> None:
        self.get_compression_type_string(compression_type)
        self.compression_type, self.flush_mode = compression_type, flush_mode
        self.input_buffer_size, self.output_buffer_size = input_buffer_size, output_buffer_size
        self.window_bits, self.compression_level = window_bits, compression_level
        self.compression_method, self.mem_level = compression_method, mem_level
        self.compression_strategy = compression_strategy

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        """'', 'ZLIB' or 'GZIP', from options, a TFRecordCompressionType or such a name."""
        if isinstance(options, TFRecordOptions):
            options = options.compression_type
        name = cls.compression_type_map.get(options, options) or ""
        compression.window_bits(name)
        return name

    def _compressor(self) -> Any:
        bits = compression.window_bits(self.get_compression_type_string(self))
        if bits is None:
            return None
        given = {
            "wbits": self.window_bits,
            "level": self.compression_level,
            "method": self.compression_method,
            "memLevel": self.mem_level,
            "strategy": self.compression_strategy,
        }
        settings: Any = {name: value for name, value in given.items() if value is not None}
        try:
            return zlib.compressobj(**{"wbits": bits} | settings)
        except (ValueError, zlib.error):
            raise errors.InvalidArgumentError.of(f"zlib refuses the settings {settings}") from None


def framed(record: bytes) -> bytes:
    header = _HEADER.pack(len(record), masked_crc32c(len(record).to_bytes(8, "little")))
    return b"".join([header, record, masked_crc32c(record).to_bytes(4, "little")])


class TFRecordWriter:
    """Writes records to a new file. `options` is a TFRecordOptions or a compression type."""

    _stream: Any = None

    def __init__(self, path: Any, options: Any = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        self._compressor, self._flush_mode = options._compressor(), options.flush_mode
        self._reporting = gfile.reporting(gfile.as_path(path))
        self._stream = gfile.open_stream(path, "wb")

    def _open_stream(self) -> Any:
        if self._stream is None:
            raise errors.FailedPreconditionError.of(f"{self._reporting.path} has been closed")
        return self._stream

    def write(self, record: Any) -> None:
        if not isinstance(record, (str, bytes, bytearray)):
            raise TypeError(f"a record must be bytes or a str, not {record!r:.80}")
        stream = self._open_stream()
        data = framed(record.encode() if isinstance(record, str) else bytes(record))
        if self._compressor:
            data = self._compressor.compress(data)
            if self._flush_mode in (zlib.Z_PARTIAL_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH):
                data += self._compressor.flush(self._flush_mode)
        with self._reporting:
            stream.write(data)

    def flush(self) -> None:
        stream = self._open_stream()
        with self._reporting:
            if self._compressor:
                stream.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            stream.flush()

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            with self._reporting, stream:
                if self._compressor:
                    stream.write(self._compressor.flush())

    __del__ = close

    def __enter__(self) -> TFRecordWriter:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()


def _damage(path: str, offset: int, problem: str) -> errors.OpError:
    hint = "" if offset else "; is it a TFRecord file, and is the compression type right?"
    return errors.DataLossError.of(f"{path}: the record at byte {offset} is {problem}{hint}")


def read_records(path: str, bits: int | None) -> Iterator[bytes]:
    with compression.reading(path, bits) as stream:
        offset = 0
        while header := stream.read(_HEADER.size):
            if len(header) < _HEADER.size:
                raise _damage(path, offset, "truncated")
            length, checksum = _HEADER.unpack(header)
            if checksum != masked_crc32c(header[:8]):
                raise _damage(path, offset, "corrupted")
            record, footer = compression.read_up_to(stream, length), stream.read(4)
            if len(footer) < 4:
                raise _damage(path, offset, "truncated")
            if int.from_bytes(footer, "little") != masked_crc32c(record):
                raise _damage(path, offset, "corrupted")
            yield record
            offset += _HEADER.size + length + len(footer)


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of a file. One that is truncated or corrupt is a DataLossError."""
    bits = compression.window_bits(TFRecordOptions.get_compression_type_string(options))
    gfile.stat(path)  # A missing file is an error at once.
    return read_records(gfile.as_path(path), bits)
