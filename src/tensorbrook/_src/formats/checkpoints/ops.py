"""The ops with which graphs save and restore."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tensorbrook._src.core import errors, shapes
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.files import gfile
from tensorbrook._src.formats.checkpoints import paths, writing
from tensorbrook._src.formats.checkpoints.reading import CheckpointReader
from tensorbrook._src.formats.checkpoints.regions import Region
from tensorbrook._src.ops.strings.items import items


def _check_counts(count: int, *lists: Tensor) -> None:
    for each in lists:
        shapes.merge(each.dims, (count,))


def _save(prefix: np.ndarray, names: np.ndarray, slices: np.ndarray, *arrays: np.ndarray) -> None:
    regions = map(Region.parse, items(slices))
    writing.write_regions(prefix.item(), zip(items(names), regions, arrays))


def _save_shape(prefix: Tensor, names: Tensor, slices: Tensor, *tensors: Tensor) -> list[Any]:
    _check_counts(len(tensors), names, slices)
    return []


def _restore(
    prefix: np.ndarray, names: np.ndarray, slices: np.ndarray, *, dtypes: Sequence[DType]
) -> list[np.ndarray]:
    reader = CheckpointReader(prefix.item())
    for name, dtype in zip(items(names), dtypes):
        check_dtype(reader, name, dtype)
    return list(map(reader.read, items(names), map(Region.parse, items(slices))))


def check_dtype(reader: CheckpointReader, name: str | bytes, expected: DType) -> None:
    found, _ = reader.describe(name)
    if found is not expected:
        raise errors.InvalidArgumentError.of(
            f"{os.fsdecode(name)!r} is {found.name} in {reader.prefix}, not {expected.name}"
        )


def _restore_shape(
    prefix: Tensor, names: Tensor, slices: Tensor, *, dtypes: Sequence[DType]
) -> list[None]:
    _check_counts(len(dtypes), names, slices)
    return [None] * len(dtypes)


def _merge(
    prefixes: np.ndarray,
    destination: np.ndarray,
    *,
    delete_old_dirs: bool,
    allow_missing_files: bool,
) -> None:
    sources, prefix = list(map(paths.as_path, items(prefixes))), paths.as_path(destination.item())
    if allow_missing_files:
        sources = [source for source in sources if gfile.exists(paths.index_of(source))]
    if not sources:
        raise ValueError(f"there are no checkpoints to merge into {prefix}")
    writing.merge_bundles(sources, prefix)
    for folder in set(map(os.path.dirname, sources)) if delete_old_dirs else ():
        with suppress(errors.NotFoundError):
            if folder and not gfile.listdir(folder):
                gfile.rmtree(folder)


def _sharded_filename(basename: np.ndarray, shard: np.ndarray, count: np.ndarray) -> np.ndarray:
    return np.array(b"%s-%05d-of-%05d" % (basename.item(), shard.item(), count.item()), object)


SAVE = Op(
    "SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, tensors: *dtypes)",
    kernel=_save,
    shape=_save_shape,
    gradient=no_gradient,
    stateful=True,
)
RESTORE = Op(
    "RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string, *, "
    "dtypes: list(type)) -> tensors: *dtypes",
    kernel=_restore,
    shape=_restore_shape,
    gradient=no_gradient,
    stateful=True,
)
MERGE = Op(
    "MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string, *, "
    "delete_old_dirs: bool = True, allow_missing_files: bool = False)",
    kernel=_merge,
    shape=lambda prefixes, destination, **attrs: [],
    gradient=no_gradient,
    stateful=True,
)
SHARDED_FILENAME = Op(
    "ShardedFilename(basename: string, shard: int32, num_shards: int32) -> filename: string",
    kernel=_sharded_filename,
    shape=lambda basename, shard, num_shards: (),
    gradient=no_gradient,
)
