"""The 64-bit hash functions whose values TensorFlow's files and models depend on."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Reader = Callable[[Any], Any]
Formula = Callable[[Any, Reader], Any]
_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_SEED, _FEWEST_TOGETHER = 81, 12
_MURMUR = 0xC6A4A7935BD1E995


def _rotate(word: int, bits: int) -> int:
    """Rotate right. Bits above the 64th are ignored here and left for the caller to mask."""
    word &= _MASK
    return word >> bits | word << (64 - bits)


def _mix(word: int) -> int:
    word &= _MASK
    return word ^ word >> 47


def _combine(u: int, v: int, multiplier: int) -> int:
    return _mix((v ^ _mix((u ^ v) * multiplier)) * multiplier) * multiplier & _MASK


# The formulas take a string's size, and a function that reads the 64 bits at an offset in it.
# Those may be ints, or uint64 vectors for many strings at once.


def _of_nothing(size: Any, word: Reader) -> Any:
    return _K2


def _up_to_3(size: Any, word: Reader) -> Any:
    first, middle, last = (word(offset) & 0xFF for offset in (0, size >> 1, size - 1))
    return _mix((first + (middle << 8)) * _K2 ^ (size + (last << 2)) * _K0) * _K2 & _MASK


def _up_to_7(size: Any, word: Reader) -> Any:
    first, last = word(0) & 0xFFFFFFFF, word(size - 4) & 0xFFFFFFFF
    return _combine(size + (first << 3), last, _K2 + 2 * size)


def _up_to_16(size: Any, word: Reader) -> Any:
    a, b, multiplier = word(0) + _K2, word(size - 8), _K2 + 2 * size
    c, d = _rotate(b, 37) * multiplier + a, (_rotate(a, 25) + b) * multiplier
    return _combine(c, d, multiplier)


def _up_to_64(size: Any, word: Reader, over_32: bool = False) -> Any:
    multiplier = _K2 + 2 * size
    a, b = word(0) * (_K2 if over_32 else _K1), word(8)
    c, d = word(size - 8) * multiplier, word(size - 16) * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _combine(y, a + _rotate(b + _K2, 18) + c, multiplier)
    if not over_32:
        return z
    e, f = word(16) * multiplier, word(24)
    g, h = (y + word(size - 32)) * multiplier, (z + word(size - 24)) * multiplier
    return _combine(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, multiplier)


# By the largest size that each is for.
_FORMULAS: dict[int, Formula] = {
    0: _of_nothing,
    3: _up_to_3,
    7: _up_to_7,
    16: _up_to_16,
    32: _up_to_64,
    64: functools.partial(_up_to_64, over_32=True),
}
_KINDS_BY_SIZE = np.searchsorted(list(_FORMULAS), np.arange(65))


def _absorb(words: list[int], a: int, b: int) -> tuple[int, int]:
    w, x, y, z = words
    start, a = a + w, a + w + x + y
    return (a + z) & _MASK, (_rotate(b + start + z, 21) + _rotate(a, 44) + start) & _MASK


def _over_64(size: Any, word: Reader, blocks: int) -> Any:
    """`blocks` of 64 bytes come before the last, which may overlap them and is weighted."""
    v0 = v1 = w0 = w1 = size * 0
    x, y = word(0) + (_SEED * _K2 & _MASK), v0 + (_SEED * _K1 + 113 & _MASK)
    z = _mix(y * _K2 + 113) * _K2 & _MASK
    multiplier, weight = _K1, 1
    for number in range(blocks + 1):
        start = 64 * number
        if number == blocks:
            start, multiplier, weight = size - 64, _K1 + ((z & 0xFF) << 1), 9
            w0 = w0 + ((size - 1) & 63)
            v0, w0 = v0 + w0, v0 + 2 * w0
        block = [word(start + offset) for offset in range(0, 64, 8)]
        x = _rotate(x + y + v0 + block[1], 37) * multiplier ^ w1 * weight
        y = _rotate(y + v1 + block[6], 42) * multiplier + v0 * weight + block[5]
        z = _rotate(z + w0, 33) * multiplier
        v0, v1 = _absorb(block[:4], v1 * multiplier, x + w0)
        w0, w1 = _absorb(block[4:], z + w1, y + block[2])
        x, z = z & _MASK, x & _MASK
    first = _combine(v0, w0, multiplier) + _mix(y) * _K0 + z
    return _combine(first, _combine(v1, w1, multiplier) + x, multiplier)


def _farm_formula(size: int) -> Formula:
    for largest, formula in _FORMULAS.items():
        if size <= largest:
            return formula
    return functools.partial(_over_64, blocks=(size - 1) // 64)


def _tail(size: Any, word: Reader) -> Any:
    """The bytes after the last whole word."""
    extra = size & 7
    return word(size - extra) & (1 << 8 * extra) - 1


def _murmur(size: Any, word: Reader, like: int) -> Any:
    state = 0xDECAFCAFFE ^ size * _MURMUR
    for offset in range(0, like - 7, 8):
        state = (state ^ _mix(word(offset) * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if like % 8:
        state = (state ^ _tail(size, word)) * _MURMUR
    return _mix(_mix(state) * _MURMUR)


def _sip_rounds(a: int, b: int, c: int, d: int, count: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b, c + d
        b, d = _rotate(b, 51) ^ a, _rotate(d, 48) ^ c
        a, c = _rotate(a, 32) + d, c + b
        b, d, c = _rotate(b, 47) ^ c, _rotate(d, 43) ^ a, _rotate(c, 32)
    return a & _MASK, b & _MASK, c & _MASK, d & _MASK


def _sip(size: Any, word: Reader, like: int, key: tuple[int, ...]) -> Any:
    key0, key1 = (size * 0 + (each & _MASK) for each in key)
    a, b = key0 ^ 0x736F6D6570736575, key1 ^ 0x646F72616E646F6D
    c, d = key0 ^ 0x6C7967656E657261, key1 ^ 0x7465646279746573
    for each in (*map(word, range(0, like - 7, 8)), _tail(size, word) | (size & 0xFF) << 56):
        a, b, c, d = _sip_rounds(a, b, c, d ^ each, 2)
        a ^= each
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    return a ^ b ^ c ^ d


class Hash(NamedTuple):
    """`formula` gives that for a size. `kinds` numbers sizes, alike where that is the same."""

    formula: Callable[[int], Formula]
    kinds: Callable[[np.ndarray], np.ndarray]

    def of(self, data: bytes) -> int:
        formula = self.formula(len(data))
        return formula(len(data), lambda at: int.from_bytes(data[at : at + 8], "little"))

    def of_all(self, texts: list[bytes]) -> np.ndarray:
        """The strings that share a formula are hashed together."""
        if len(texts) < _FEWEST_TOGETHER:
            return np.array(list(map(self.of, texts)), np.uint64)
        sizes, joined = np.fromiter(map(len, texts), np.int64), b"".join([*texts, bytes(8)])
        words = np.ndarray(len(joined) - 7, "<u8", joined, strides=(1,))
        starts, kinds = (sizes.cumsum() - sizes).astype(np.uint64), self.kinds(sizes)
        result = np.empty(len(texts), np.uint64)

        def reader(origins: np.ndarray) -> Reader:
            return lambda offset: words[origins + offset]

        for kind in np.bincount(kinds).nonzero()[0].tolist():
            chosen = (kinds == kind).nonzero()[0]
            if len(chosen) < _FEWEST_TOGETHER:
                result[chosen] = self.of_all([texts[index] for index in chosen])
            else:
                formula = self.formula(int(sizes[chosen[0]]))
                result[chosen] = formula(sizes[chosen].astype(np.uint64), reader(starts[chosen]))
        return result


# FarmHash's Fingerprint64, and MurmurHash64A.
FARM = Hash(_farm_formula, lambda n: _KINDS_BY_SIZE.take(n, mode="clip") + (n - 1).clip(0) // 64)
MURMUR = Hash(lambda size: functools.partial(_murmur, like=size), lambda n: n // 8 + (n + 7) // 8)


@functools.lru_cache(16)
def sip(*key: int) -> Hash:
    """SipHash-2-4 under a key of two numbers."""
    return Hash(lambda size: functools.partial(_sip, like=size, key=key), lambda n: n // 8)
