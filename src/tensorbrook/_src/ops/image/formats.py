"""Image files to arrays and back. Pillow does the decompression and the JPEG coding."""

from __future__ import annotations

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tensorbrook._src.core import extras

_PNG_START = b"\x89PNG\r\n\x1a\n"
_STARTS = {
    "JPEG": b"\xff\xd8\xff",
    "PNG": _PNG_START,
    "GIF": b"GIF8",
    "BMP": b"BM",
    "WEBP": b"RIFF....WEBP",
}
# libpng's weights for red, green and blue, in 15 bits.
_LUMA = np.array([9797, 19234, 3737], np.uint32)


def format_of(data: bytes) -> str:
    for name, start in _STARTS.items():
        if re.match(start, data, re.DOTALL):
            return name
    raise ValueError("Unknown image file format: it is none of JPEG, PNG, GIF, BMP and WebP")


def _pillow() -> Any:
    return extras.require("PIL.Image", "images")


@contextmanager
def opened(data: bytes, kind: str) -> Iterator[Any]:
    pillow = _pillow()
    try:
        with pillow.open(io.BytesIO(data), formats=[kind]) as image:
            yield image
    except (OSError, SyntaxError, EOFError, struct.error, pillow.DecompressionBombError) as error:
        raise ValueError(f"the {kind} data is not valid: {error}") from None


def _pixels(image: Any, mode: str) -> np.ndarray:
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def _with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Convert among gray, gray with alpha, RGB and RGBA. 0 keeps what there is."""
    own = pixels.shape[-1]
    if channels in (0, own):
        return pixels
    color = pixels[..., : 1 if own < 3 else 3]
    if own < 3 <= channels:
        color = color.repeat(3, -1)
    elif channels < 3 <= own:
        color = (color @ _LUMA >> 15)[..., None].astype(pixels.dtype)
    if channels % 2:
        return color
    opaque = np.full_like(pixels[..., :1], np.iinfo(pixels.dtype).max)
    return np.concatenate([color, opaque if own % 2 else pixels[..., -1:]], -1)


def read_jpeg(
    data: bytes, channels: int, ratio: int = 1, fancy_upscaling: bool = True
) -> np.ndarray:
    if channels not in (0, 1, 3) or ratio not in (1, 2, 4, 8):
        raise ValueError(f"a JPEG cannot be read with {channels} channels at the ratio {ratio}")
    with opened(data, "JPEG") as image:
        mode = "L" if channels == 1 or (not channels and image.mode == "L") else "RGB"
        image.draft(mode, tuple(max(size // ratio, 1) for size in image.size))
        if not fancy_upscaling:
            image.decoderconfig = image.decoderconfig[0], 1
        return _pixels(image, mode)


def _low_bytes(data: bytes, mode: str) -> np.ndarray:
    """Pillow keeps one byte of a 16-bit colour. Told the wrong byte order, it keeps the other."""
    with opened(data, "PNG") as image:
        image.tile = [type(tile)(*tile[:3], f"{mode};16L") for tile in image.tile]
        return _pixels(image, mode)


def read_png(data: bytes, channels: int, wide: bool) -> np.ndarray:
    """As uint16 if `wide`, and otherwise as uint8."""
    with opened(data, "PNG") as image:
        depth, color_type = data[24:26]
        mode = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}.get(color_type, "RGB")
        if "transparency" in image.info and mode in ("L", "RGB") and (channels or color_type == 3):
            mode += "A"
        pixels = _pixels(image, image.mode if (depth, color_type) == (16, 0) else mode)
    if depth == 16 and color_type == 0:
        pixels = pixels.astype(np.uint16) if wide else (pixels >> 8).astype(np.uint8)
    elif wide:
        low = _low_bytes(data, mode) if depth == 16 and color_type != 4 else pixels
        pixels = pixels.astype(np.uint16) << 8 | low
    return _with_channels(pixels, channels)


def read_frames(data: bytes, kind: str, channels: int, most: int | None = None) -> np.ndarray:
    """The first frames of a GIF or WebP file, which may be an animation."""
    if channels not in (0, 3, 4) or (kind, channels) == ("GIF", 4):
        raise ValueError(f"a {kind} image cannot be read with {channels} channels")
    with opened(data, kind) as image:
        channels = channels or (4 if kind == "WEBP" and image.mode == "RGBA" else 3)
        frames = []
        for index in range(most or image.n_frames):
            image.seek(index)
            pixels = _pixels(image, "RGBA")
            frames.append(pixels * (pixels[..., 3:] > 0) if kind == "GIF" else pixels)
    return np.stack(frames)[..., :channels]


def read_bmp(data: bytes, channels: int) -> np.ndarray:
    """Uncompressed pixels of 8, 24 or 32 bits. As in TensorFlow, no palette is applied."""
    if len(data) < 30:
        raise ValueError("the BMP data ends inside its header")
    offset, width, height, bits = struct.unpack_from("<I4xii2xH", data, 10)
    own, row = bits // 8, (bits * width + 31) // 32 * 4
    if own not in (1, 3, 4) or width <= 0 or len(data) < offset + row * abs(height):
        raise ValueError(
            f"the BMP data does not hold {width} x {abs(height)} pixels of {bits} bits"
        )
    rows = np.frombuffer(data, np.uint8, row * abs(height), offset).reshape(abs(height), row)
    pixels = rows[:: -1 if height > 0 else 1, : width * own].reshape(abs(height), width, own)
    return _with_channels(pixels[..., [2, 1, 0, 3][:own] if own > 1 else [0]], channels)


def write_png(pixels: np.ndarray, compression: int) -> bytes:
    height, width, channels = pixels.shape
    rows = pixels.astype(f">u{pixels.itemsize}", order="C").view(np.uint8).reshape(height, -1)
    # Filter 2 stores each byte as its difference from the one above.
    filtered = np.insert(np.diff(rows, axis=0, prepend=np.uint8(0)), 0, 2, axis=1)
    color_type = (0, 4, 2, 6)[channels - 1]
    chunks = (
        b"IHDR" + struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, color_type),
        b"IDAT" + zlib.compress(filtered.tobytes(), compression),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return _PNG_START + b"".join(framed)


def write_jpeg(
    pixels: np.ndarray,
    quality: int,
    format: str = "",
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
) -> bytes:
    channels = pixels.shape[-1]
    if channels not in {"": (1, 3), "grayscale": (1,), "rgb": (3,)}.get(format, ()):
        raise ValueError(f"{channels} channels cannot be written in the JPEG format {format!r}")
    if not 0 <= quality <= 100 or density_unit not in ("in", "cm"):
        raise ValueError(f"the quality {quality} or the density unit {density_unit!r} is not valid")
    file = io.BytesIO()
    _pillow().fromarray(pixels[..., 0] if channels == 1 else pixels).save(
        file,
        "JPEG",
        quality=max(quality, 1),
        progressive=progressive,
        optimize=optimize_size,
        subsampling=2 if chroma_downsampling and channels == 3 else 0,
        dpi=(x_density, y_density),
        xmp=xmp_metadata.encode(),
    )
    data = file.getvalue()
    return data[:13] + b"\2" + data[14:] if density_unit == "cm" else data
