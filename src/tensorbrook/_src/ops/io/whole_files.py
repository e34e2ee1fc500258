"""Ops on whole files."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.files import compression, gfile
from tensorbrook._src.ops import asserts, scopes, shaping
from tensorbrook._src.ops.strings.items import apply, array_of, each_string, items


def as_paths(paths: Any) -> Tensor:
    """A string tensor, from anything that converts to one or from path-like objects."""

    def plain(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [plain(each) for each in value]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return convert_to_tensor(plain(paths), dtypes.string)


def _read_dims(filename: Tensor) -> shapes.Dims:
    return shapes.with_rank(filename.dims, 0, "the file name")


def _write(filename: np.ndarray, contents: np.ndarray) -> None:
    gfile.makedirs(gfile.dirname(filename.item()))
    gfile.write_bytes(filename.item(), contents.item())


def _write_dims(filename: Tensor, contents: Tensor) -> list[shapes.Dims]:
    _read_dims(filename)
    shapes.with_rank(contents.dims, 0, "the contents")
    return []


def _matching_dims(pattern: Tensor) -> shapes.Dims:
    if (pattern.ndim or 0) > 1:
        raise ValueError("the pattern must be a scalar or a vector")
    return (None,)


def _inflating(compression_type: str) -> Callable[[bytes], bytes]:
    bits = compression.window_bits(compression_type)
    if bits is None:
        return bytes
    return lambda data: compression.Inflater(io.BytesIO(data), bits, "a string").readall()


# Reads are stateful, so that they keep their place after writes and are never folded.
READ_FILE = Op(
    "ReadFile(filename: string) -> contents: string",
    kernel=lambda filename: np.array(gfile.read_bytes(filename.item()), object),
    shape=_read_dims,
    gradient=no_gradient,
    stateful=True,
)
WRITE_FILE = Op(
    "WriteFile(filename: string, contents: string)", kernel=_write, shape=_write_dims, stateful=True
)
MATCHING_FILES = Op(
    "MatchingFiles(pattern: string) -> filenames: string",
    kernel=lambda pattern: array_of(sorted(map(os.fsencode, gfile.glob(items(pattern))))),
    shape=_matching_dims,
    gradient=no_gradient,
    stateful=True,
)
DECODE_COMPRESSED = each_string(
    "DecodeCompressed(bytes: string, *, compression_type: string = '') -> output: string",
    _inflating,
)


def read_file(filename: Any, name: str | None = None) -> Tensor:
    """A file's bytes, as one string."""
    return READ_FILE(as_paths(filename), name=name)


def write_file(filename: Any, contents: Any, name: str | None = None) -> Any:
    """Write one string to a file, making its directory if there is none."""
    contents = convert_to_tensor(contents, dtypes.string)
    return scopes.call_for_effect(WRITE_FILE, as_paths(filename), contents, name=name)


def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    """The sorted paths that match a pattern, or any of a vector of them."""
    return MATCHING_FILES(as_paths(pattern), name=name)


def some_matching_files(pattern: Any) -> tuple[Tensor, Tensor]:
    """The matching paths and their number, which must not be zero."""
    pattern = as_paths(pattern)
    paths = matching_files(pattern)
    count = shaping.size(paths, out_type=dtypes.int64)
    asserts.Assert(count > 0, ["No files matched pattern:", pattern])
    return paths, count


def decode_compressed(bytes: Any, compression_type: str = "", name: str | None = None) -> Tensor:
    """Each string uncompressed: the type is '', 'GZIP' or 'ZLIB'."""
    return apply(DECODE_COMPRESSED, bytes, compression_type=compression_type, name=name)
