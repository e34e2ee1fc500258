"""Hash buckets and fingerprints."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.strings import hashes
from tensorbrook._src.ops.strings.items import apply, items, itemwise, one_of

_MOST_REMEMBERED, _MOST_LEARNT_AT_ONCE, _LONGEST_REMEMBERED = 1 << 16, 1024, 64


@functools.lru_cache(8)
def _remembered(function: hashes.Hash) -> dict[bytes, int]:
    return {}


def _hashed(function: hashes.Hash, texts: list[bytes]) -> np.ndarray:
    """Words and category names come again and again, and a hash is sooner found than made."""
    known = _remembered(function)
    result = np.fromiter(map(known.get, texts, itertools.repeat(0)), np.uint64, len(texts))
    if np.count_nonzero(result) < len(texts):
        is_new = result == 0
        new = list(itertools.compress(texts, is_new.tobytes()))
        result[is_new] = found = function.of_all(new)
        if len(known) >= _MOST_REMEMBERED:
            known.clear()
        pairs = zip(new, found[:_MOST_LEARNT_AT_ONCE].tolist())
        known.update({text: value for text, value in pairs if len(text) <= _LONGEST_REMEMBERED})
    return result


def _buckets(function: hashes.Hash, x: np.ndarray, num_buckets: int) -> np.ndarray:
    if num_buckets < 1:
        raise ValueError(f"num_buckets must be at least 1, not {num_buckets}")
    return (_hashed(function, items(x)) % int(num_buckets)).view(np.int64).reshape(x.shape)


def _keyed_buckets(x: np.ndarray, num_buckets: int, key: list[int]) -> np.ndarray:
    if len(key) != 2:
        raise ValueError(f"the key must have 2 numbers, not {len(key)}")
    return _buckets(hashes.sip(*map(int, key)), x, num_buckets)


STRING_TO_HASH_BUCKET = itemwise(
    "StringToHashBucket(string_tensor: string, *, num_buckets: int) -> output: int64",
    functools.partial(_buckets, hashes.MURMUR),
)
STRING_TO_HASH_BUCKET_FAST = itemwise(
    "StringToHashBucketFast(input: string, *, num_buckets: int) -> output: int64",
    functools.partial(_buckets, hashes.FARM),
)
STRING_TO_HASH_BUCKET_STRONG = itemwise(
    "StringToHashBucketStrong(input: string, *, num_buckets: int, key: list(int)) -> output: int64",
    _keyed_buckets,
)


def to_hash_bucket(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's MurmurHash64A, modulo `num_buckets`."""
    return apply(STRING_TO_HASH_BUCKET, input, num_buckets=num_buckets, name=name)


def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's FarmHash fingerprint, modulo `num_buckets`."""
    return apply(STRING_TO_HASH_BUCKET_FAST, input, num_buckets=num_buckets, name=name)


def to_hash_bucket_strong(
    input: Any, num_buckets: int, key: Any, name: str | None = None
) -> Tensor:
    """Each string's SipHash under a key of two integers, modulo `num_buckets`."""
    op = STRING_TO_HASH_BUCKET_STRONG
    return apply(op, input, num_buckets=num_buckets, key=list(key), name=name)


def _fingerprint_dims(data: Tensor, method: Tensor) -> Dims:
    shapes.with_rank(method.dims, 0, "the method")
    return (shapes.with_rank_at_least(data.dims, 1, "the data") or (None,))[0], 8


def _fingerprint(data: np.ndarray, method: np.ndarray) -> np.ndarray:
    one_of("method", method.item(), "farmhash64")
    rows = data.reshape(len(data), math.prod(data.shape[1:]))
    if data.dtype.hasobject:  # A row of several strings is hashed by way of their hashes.
        rows = _hashed(hashes.FARM, items(rows)).astype("<u8").reshape(rows.shape)
    if not data.dtype.hasobject or rows.shape[1] != 1:
        rows = hashes.FARM.of_all([row.tobytes() for row in rows]).astype("<u8")[:, None]
    return rows.view(np.uint8)


FINGERPRINT = Op(
    "Fingerprint(data: T, method: string) -> fingerprint: uint8",
    kernel=_fingerprint,
    shape=_fingerprint_dims,
    gradient=no_gradient,
)


def fingerprint(data: Any, method: Any = "farmhash64", name: str | None = None) -> Tensor:
    """Eight bytes for each row of `data`."""
    return FINGERPRINT(convert_to_tensor(data), convert_to_tensor(method, dtypes.string), name=name)
