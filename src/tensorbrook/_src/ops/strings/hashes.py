"""The 64-bit hash functions whose values TensorFlow's files and models depend on."""

from __future__ import annotations

import struct

_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR = 0xC6A4A7935BD1E995


def _words(data: bytes, start: int, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count}Q", data, start)


def _rotate(word: int, bits: int) -> int:
    """Rotate right. Bits above the 64th are ignored here and left for the caller to mask."""
    word &= _MASK
    return word >> bits | word << (64 - bits)


def _mix(word: int) -> int:
    word &= _MASK
    return word ^ word >> 47


def _combine(u: int, v: int, multiplier: int) -> int:
    return _mix((v ^ _mix((u ^ v) * multiplier)) * multiplier) * multiplier & _MASK


def _fingerprint_short(data: bytes) -> int:
    size = len(data)
    multiplier = _K2 + 2 * size
    if size >= 8:
        a, b = int.from_bytes(data[:8], "little") + _K2, int.from_bytes(data[-8:], "little")
        c, d = _rotate(b, 37) * multiplier + a, (_rotate(a, 25) + b) * multiplier
        return _combine(c, d, multiplier)
    if size >= 4:
        first, last = int.from_bytes(data[:4], "little"), int.from_bytes(data[-4:], "little")
        return _combine(size + (first << 3), last, multiplier)
    if size:
        y, z = data[0] + (data[size >> 1] << 8), size + (data[-1] << 2)
        return _mix(y * _K2 ^ z * _K0) * _K2 & _MASK
    return _K2


def _fingerprint_medium(data: bytes) -> int:
    size = len(data)
    multiplier = _K2 + 2 * size
    (a, b), (d, c) = _words(data, 0, 2), _words(data, size - 16, 2)
    a, c, d = a * (_K1 if size <= 32 else _K2), c * multiplier, d * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _combine(y, a + _rotate(b + _K2, 18) + c, multiplier)
    if size <= 32:
        return z
    (e, f), (g, h) = _words(data, 16, 2), _words(data, size - 32, 2)
    e, g, h = e * multiplier, (y + g) * multiplier, (z + h) * multiplier
    return _combine(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, multiplier)


def _absorb(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    w, x, y, z = words
    start, a = a + w, a + w + x + y
    return (a + z) & _MASK, (_rotate(b + start + z, 21) + _rotate(a, 44) + start) & _MASK


def _fingerprint_long(data: bytes) -> int:
    size, seed = len(data), 81
    x, y = seed * _K2 + _words(data, 0, 1)[0], seed * _K1 + 113
    z = _mix(y * _K2 + 113) * _K2 & _MASK
    v0 = v1 = w0 = w1 = 0
    multiplier, weight = _K1, 1
    for start in (*range(0, size - 64, 64), size - 64):
        if start == size - 64:  # The last block may overlap the one before, and is weighted.
            multiplier, weight = _K1 + ((z & 0xFF) << 1), 9
            w0 += (size - 1) & 63
            v0 += w0
            w0 += v0
        block = _words(data, start, 8)
        x = _rotate(x + y + v0 + block[1], 37) * multiplier ^ w1 * weight
        y = _rotate(y + v1 + block[6], 42) * multiplier + v0 * weight + block[5]
        z = _rotate(z + w0, 33) * multiplier
        v0, v1 = _absorb(block[:4], v1 * multiplier, x + w0)
        w0, w1 = _absorb(block[4:], z + w1, y + block[2])
        x, z = z & _MASK, x & _MASK
    first = _combine(v0, w0, multiplier) + _mix(y) * _K0 + z
    return _combine(first, _combine(v1, w1, multiplier) + x, multiplier)


def fingerprint64(data: bytes) -> int:
    """FarmHash's Fingerprint64."""
    if len(data) <= 16:
        return _fingerprint_short(data)
    return _fingerprint_medium(data) if len(data) <= 64 else _fingerprint_long(data)


def fingerprint_cat64(first: int, second: int) -> int:
    """One fingerprint for an ordered pair of them."""
    result = (first ^ _MURMUR ^ _mix(second * _MURMUR) * _MURMUR) * _MURMUR
    return _mix(_mix(result) * _MURMUR)


def murmur64(data: bytes, seed: int = 0xDECAFCAFFE) -> int:
    """MurmurHash64A."""
    whole, extra = divmod(len(data), 8)
    state = seed ^ len(data) * _MURMUR
    for word in _words(data, 0, whole):
        state = (state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if extra:
        state = (state ^ int.from_bytes(data[-extra:], "little")) * _MURMUR
    return _mix(_mix(state) * _MURMUR)


def _sip_rounds(a: int, b: int, c: int, d: int, count: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b, c + d
        b, d = _rotate(b, 51) ^ a, _rotate(d, 48) ^ c
        a, c = _rotate(a, 32) + d, c + b
        b, d, c = _rotate(b, 47) ^ c, _rotate(d, 43) ^ a, _rotate(c, 32)
    return a & _MASK, b & _MASK, c & _MASK, d & _MASK


def siphash(data: bytes, key0: int, key1: int) -> int:
    """SipHash-2-4."""
    a, b = key0 ^ 0x736F6D6570736575, key1 ^ 0x646F72616E646F6D
    c, d = key0 ^ 0x6C7967656E657261, key1 ^ 0x7465646279746573
    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) & 0xFF])
    for word in _words(padded, 0, len(padded) // 8):
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a ^= word
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    return a ^ b ^ c ^ d
