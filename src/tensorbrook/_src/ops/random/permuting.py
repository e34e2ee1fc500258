"""Single items of a random permutation that is never stored.

A small Simon cipher (Beaulieu et al., 2013) permutes the numbers of some width in bits, and is
applied again until the result is in range (Black and Rogaway, 2002).
"""

from __future__ import annotations

import collections
import functools
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_alike, convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import creation, joining

_LEAST_HALF_WIDTH = 8
_SIMON_CONSTANT, _SIMON_SEQUENCE = 0xFFFFFFFC, 0x7369F885192C0EF5
# TensorFlow's choice, for the word that a seed of two lacks.
_FIRST_SEED_WORD = 498247692
# Below this, few of the cipher's results are in range, and a table is quicker than walking.
_TABULATED_BELOW = 4096
_MOST_ROUNDS = 1 << 12
_TYPES = dtypes.INDICES | {dtypes.uint32, dtypes.uint64}


class _Cipher:
    """A permutation of the numbers below `size`, which is at least `largest`."""

    def __init__(self, seed: tuple[int, ...], largest: int, rounds: int) -> None:
        self._half = max(((largest - 1).bit_length() + 1) // 2, _LEAST_HALF_WIDTH)
        self._mask, self.size = 2**self._half - 1, 4**self._half
        keys = [word & self._mask for word in seed]
        for step in range(rounds - len(seed)):
            constant = _SIMON_CONSTANT ^ (_SIMON_SEQUENCE & self._mask) >> step & 1
            mixed = self._rotated(keys[-1], -3) ^ self._rotated(keys[-1], -4)
            keys.append((constant ^ keys[-3] ^ mixed) & self._mask)
        self._keys = keys

    def _rotated(self, word: Any, left: int) -> Any:
        left %= self._half
        return (word << left | word >> (self._half - left)) & self._mask

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        high, low = numbers >> self._half, numbers & self._mask
        for key in self._keys:
            mixed = self._rotated(low, 1) & self._rotated(low, 8) ^ self._rotated(low, 2)
            high, low = low, high ^ mixed ^ key
        return high << self._half | low


@functools.lru_cache(16)
def _table(seed: tuple[int, ...], largest: int, rounds: int) -> np.ndarray:
    cipher = _Cipher(seed, largest, rounds)
    steps = cipher(np.arange(cipher.size, dtype=np.uint32))
    while steps[: largest + 1].max() > largest:
        steps = np.where(steps > largest, steps[steps], steps)
    return steps[: largest + 1].copy()


def _permuted(indices: np.ndarray, seed: tuple[int, ...], largest: int, rounds: int) -> np.ndarray:
    if indices.min() < 0 or indices.max() > largest:
        raise ValueError(f"indices from {indices.min()} to {indices.max()} leave [0, {largest}]")
    if largest < _TABULATED_BELOW:
        return _table(seed, largest, rounds)[indices]
    cipher, result = _Cipher(seed, largest, rounds), indices.astype(np.uint64)
    # The largest index may be just too wide for the cipher. It then keeps its place.
    pending = np.flatnonzero(result <= cipher.size - 1)
    while pending.size:
        result[pending] = cipher(result[pending])
        pending = pending[result[pending] > largest]
    return result


def _kernel(index: np.ndarray, seed: np.ndarray, largest: np.ndarray, rounds: int) -> np.ndarray:
    shape = np.broadcast_shapes(index.shape, seed.shape[:-1], largest.shape)
    indices, result = np.broadcast_to(index, shape).ravel(), np.empty(shape, index.dtype).ravel()
    places: dict[Any, Any] = collections.defaultdict(list)
    if seed.ndim == 1 and largest.ndim == 0 and indices.size:
        places[tuple(seed.tolist()), largest.item()] = slice(None)
    else:
        seeds = np.broadcast_to(seed, (indices.size, 3)).tolist()
        for place, limit in enumerate(np.broadcast_to(largest, indices.size).tolist()):
            places[tuple(seeds[place]), limit].append(place)
    for (words, limit), alike in places.items():
        result[alike] = _permuted(indices[alike], words, limit, rounds)
    return result.reshape(shape)


def _dims(index: Tensor, seed: Tensor, largest: Tensor, rounds: int) -> Dims:
    if not 4 <= rounds <= _MOST_ROUNDS or rounds % 2:
        raise ValueError(f"rounds must be even and from 4 to {_MOST_ROUNDS}, not {rounds}")
    if seed.dims is not None and seed.dims[-1:] not in ((3,), (None,)):
        raise ValueError(f"a seed must have 3 items, but the shape is {seed.shape}")
    seeds = None if seed.dims is None else seed.dims[:-1]
    dims = functools.reduce(shapes.broadcast, (index.dims, seeds, largest.dims))
    if dims is not None and len(dims) > 1:
        raise ValueError(f"the result must be a scalar or a vector, not {shapes.show(dims)}")
    return dims


INDEX_SHUFFLE = Op(
    "RandomIndexShuffle(index: dtype, seed: Tseed, max_index: dtype, *, rounds: int = 4) "
    "-> output: dtype",
    kernel=_kernel,
    shape=_dims,
    gradient=no_gradient,
    types={"dtype": _TYPES, "Tseed": _TYPES},
)


def random_index_shuffle(
    index: Any, seed: Any, max_index: Any, rounds: int = 4, name: str | None = None
) -> Tensor:
    """Where `index` goes in a shuffle of 0 to `max_index`, by a seed of three integers."""
    index, largest = convert_alike((index, max_index))
    return INDEX_SHUFFLE(index, convert_to_tensor(seed), largest, rounds=int(rounds), name=name)


def index_shuffle(index: Any, seed: Any, max_index: Any) -> Tensor:
    """Where `index` goes in a shuffle of 0 to `max_index`, by a seed of two integers."""
    seed = convert_to_tensor(seed)
    first = creation.ones_like(seed[..., :1]) * _FIRST_SEED_WORD
    return random_index_shuffle(index, joining.concat([first, seed], -1), max_index)
