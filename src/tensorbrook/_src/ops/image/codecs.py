"""The ops that decode and encode image files."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.op import Op, Rule, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts
from tensorbrook._src.ops.image import color, formats
from tensorbrook._src.ops.strings import text

_DECODED_TYPES = frozenset({dtypes.uint8, dtypes.uint16, dtypes.float32})


def _decode(
    contents: np.ndarray,
    channels: int = 0,
    dtype: DType = dtypes.uint8,
    frames: int | None = 1,
    **for_jpeg: Any,
) -> np.ndarray:
    """Any format. `frames` is 1 for a still image, or None to give an animation its own axis."""
    data = contents.item()
    kind = formats.format_of(data)
    if kind == "JPEG":
        pixels = formats.read_jpeg(data, channels, **for_jpeg)
    elif kind == "PNG":
        pixels = formats.read_png(data, channels, wide=dtype is not dtypes.uint8)
    elif kind == "BMP":
        pixels = formats.read_bmp(data, channels)
    else:
        pixels = formats.read_frames(data, kind, channels, frames)
        pixels = pixels[0] if frames else pixels
    if dtype is dtypes.float32:
        return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)
    if dtype.size > pixels.itemsize:
        return pixels.astype(np.uint16) << 8
    return np.ascontiguousarray(pixels)


def _decode_jpeg(
    contents: np.ndarray,
    try_recover_truncated: bool,
    acceptable_fraction: float,
    dct_method: str,
    **attrs: Any,
) -> np.ndarray:
    if dct_method not in ("", "INTEGER_FAST", "INTEGER_ACCURATE"):
        raise ValueError(f"dct_method must be INTEGER_FAST or INTEGER_ACCURATE, not {dct_method!r}")
    try:
        return _decode(contents, **attrs)
    except ValueError:
        recovers = try_recover_truncated and acceptable_fraction < 1
        if not recovers or formats.format_of(contents.item()) != "JPEG":
            raise
    if acceptable_fraction > 0 and not contents.item().endswith(b"\xff\xd9"):
        raise errors.UnimplementedError.of("a truncated JPEG is read only at acceptable_fraction=0")
    return _decode(np.array(contents.item() + b"\xff\xd9", object), **attrs)


def _decode_and_crop(contents: np.ndarray, window: np.ndarray, **attrs: Any) -> np.ndarray:
    pixels, (top, left, height, width) = _decode_jpeg(contents, **attrs), window.tolist()
    part = pixels[top : top + height, left : left + width]
    if min(top, left, height - 1, width - 1) < 0 or part.shape[:2] != (height, width):
        raise ValueError(f"the crop window {window.tolist()} does not fit in {pixels.shape[:2]}")
    return part.copy()


def _decode_frames(contents: np.ndarray, **attrs: Any) -> np.ndarray:
    pixels = _decode(contents, frames=None, **attrs)
    return pixels if pixels.ndim == 4 else pixels[None]


def _still_dims(contents: Tensor, *window: Tensor, channels: int = 0, **attrs: Any) -> Any:
    shapes.with_rank(contents.dims, 0, "the contents")
    if channels not in (0, 1, 3, 4):
        raise ValueError(f"channels must be 0, 1, 3 or 4, not {channels}")
    size = shapes.with_rank(static.ints(window[0]), 4, "the window")[2:] if window else (None, None)
    return (*size, channels or None)


def _any_dims(contents: Tensor, expand_animations: bool, **attrs: Any) -> Dims:
    dims = _still_dims(contents, **attrs)
    return None if expand_animations else dims


def _decoder(signature: str, kernel: Rule, shape: Rule = _still_dims) -> Op:
    return Op(
        signature, kernel=kernel, shape=shape, gradient=no_gradient, types={"dtype": _DECODED_TYPES}
    )


_JPEG_ATTRS = (
    "*, channels: int = 0, ratio: int = 1, fancy_upscaling: bool = True, "
    "try_recover_truncated: bool = False, acceptable_fraction: float = 1.0, "
    "dct_method: string = '') -> image: uint8"
)
_TYPED = "contents: string, *, channels: int = 0, dtype: type = uint8"
_DECODE_JPEG = _decoder(f"DecodeJpeg(contents: string, {_JPEG_ATTRS}", _decode_jpeg)
_DECODE_AND_CROP = _decoder(
    f"DecodeAndCropJpeg(contents: string, crop_window: int32, {_JPEG_ATTRS}", _decode_and_crop
)
_DECODE_PNG = _decoder(f"DecodePng({_TYPED}) -> image: dtype", _decode)
_DECODE_BMP = _decoder("DecodeBmp(contents: string, *, channels: int = 0) -> image: uint8", _decode)
_DECODE_GIF = _decoder(
    "DecodeGif(contents: string) -> image: uint8",
    lambda contents: _decode_frames(contents, channels=3),
    lambda contents: (None, *_still_dims(contents, channels=3)),
)
_DECODE_WEBP = _decoder(
    f"DecodeWebP({_TYPED}) -> image: dtype",
    _decode_frames,
    lambda contents, **attrs: (None, *_still_dims(contents, **attrs)),
)
_DECODE_IMAGE = _decoder(
    f"DecodeImage({_TYPED}, expand_animations: bool = True) -> image: dtype",
    lambda contents, expand_animations, **attrs: _decode(
        contents, frames=None if expand_animations else 1, **attrs
    ),
    _any_dims,
)


def _jpeg_shape(contents: np.ndarray, output_type: DType) -> np.ndarray:
    with formats.opened(contents.item(), "JPEG") as image:
        return np.array([image.height, image.width, len(image.getbands())], output_type.numpy)


_JPEG_SHAPE = _decoder(
    "ExtractJpegShape(contents: string, *, output_type: type = int32) -> image_shape: output_type",
    _jpeg_shape,
    lambda contents, output_type: (len(_still_dims(contents)),),
)


def _encoded_dims(
    image: Tensor, *quality: Tensor, compression: int | None = None, **attrs: Any
) -> Dims:
    """Only PNG, which has a `compression`, takes batches."""
    dims = image.dims if compression is not None else shapes.with_rank(image.dims, 3, "the image")
    if dims is None:
        return None
    if len(dims) < 3 or 0 in dims[-3:] or (dims[-1] or 1) > 4:
        raise ValueError(f"an image of shape {shapes.show(dims)} cannot be encoded")
    if not -1 <= (compression or 0) <= 9:
        raise ValueError(f"compression must be in [-1, 9], not {compression}")
    return dims[:-3]


def _encode_png(images: np.ndarray, compression: int) -> np.ndarray:
    files = np.empty(images.shape[:-3], object)
    for index in np.ndindex(files.shape):
        files[index] = formats.write_png(images[index], compression)
    return files


_ENCODE_PNG = Op(
    "EncodePng(image: T, *, compression: int = -1) -> contents: string",
    kernel=_encode_png,
    shape=_encoded_dims,
    gradient=no_gradient,
    types=frozenset({dtypes.uint8, dtypes.uint16}),
)
_ENCODE_JPEG = Op(
    "EncodeJpeg(image: uint8, *, format: string = '', quality: int = 95, "
    "progressive: bool = False, optimize_size: bool = False, chroma_downsampling: bool = True, "
    "density_unit: string = 'in', x_density: int = 300, y_density: int = 300, "
    "xmp_metadata: string = '') -> contents: string",
    kernel=formats.write_jpeg,
    shape=_encoded_dims,
    gradient=no_gradient,
)
_ENCODE_JPEG_AT = Op(
    "EncodeJpegVariableQuality(images: uint8, quality: int32) -> contents: string",
    kernel=lambda image, quality: formats.write_jpeg(image, quality.item()),
    shape=_encoded_dims,
    gradient=no_gradient,
)


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a JPEG, PNG, GIF, BMP or WebP file. GIF and WebP give frames."""
    dtype = dtypes.as_dtype(dtype)
    image = _DECODE_IMAGE(
        convert_to_tensor(contents),
        channels=channels or 0,
        dtype=dtype if dtype in _DECODED_TYPES else dtypes.uint16,
        expand_animations=bool(expand_animations),
        name=name,
    )
    return color.convert_image_dtype(image, dtype)


def _jpeg_attrs(*values: Any) -> dict[str, Any]:
    given = zip(_DECODE_JPEG.signature.attr_kinds, values, strict=True)
    return {name: value for name, value in given if value is not None}


def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The pixels of a JPEG file, shrunk by `ratio`. Other formats are read too."""
    attrs = _jpeg_attrs(
        channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    )
    return _DECODE_JPEG(convert_to_tensor(contents), name=name, **attrs)


def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The part of `decode_jpeg` in the window (top, left, height, width)."""
    attrs = _jpeg_attrs(
        channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    )
    window = convert_to_tensor(crop_window, dtypes.int32)
    return _DECODE_AND_CROP(convert_to_tensor(contents), window, name=name, **attrs)


def decode_png(
    contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    """The pixels of a PNG file. Other formats are read too."""
    attrs = {"channels": channels or 0, "dtype": dtypes.as_dtype(dtype)}
    return _DECODE_PNG(convert_to_tensor(contents), name=name, **attrs)


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    """The pixels of a BMP file."""
    return _DECODE_BMP(convert_to_tensor(contents), channels=channels or 0, name=name)


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """The frames of a GIF file, in RGB."""
    return _DECODE_GIF(convert_to_tensor(contents), name=name)


def decode_webp(
    contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    """The frames of a WebP file."""
    attrs = {"channels": channels or 0, "dtype": dtypes.as_dtype(dtype)}
    return _DECODE_WEBP(convert_to_tensor(contents), name=name, **attrs)


def extract_jpeg_shape(
    contents: Any, output_type: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """The height, width and channels that a JPEG file's header gives."""
    wanted = dtypes.as_dtype(output_type)
    return _JPEG_SHAPE(convert_to_tensor(contents), output_type=wanted, name=name)


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    """Whether the bytes start as a JPEG file does."""
    return text.substr(contents, 0, 3) == b"\xff\xd8\xff"


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """A PNG file for each image of uint8 or uint16."""
    image = convert_to_tensor(image, dtype_hint=None if hasattr(image, "dtype") else dtypes.uint8)
    return _ENCODE_PNG(image, compression=compression, name=name)


def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    """A JPEG file, from one or three channels of uint8."""
    return _ENCODE_JPEG(
        convert_to_tensor(image, dtype_hint=dtypes.uint8),
        format=format,
        quality=int(quality),
        progressive=progressive,
        optimize_size=optimize_size,
        chroma_downsampling=chroma_downsampling,
        density_unit=density_unit,
        x_density=x_density,
        y_density=y_density,
        xmp_metadata=xmp_metadata,
        name=name,
    )


def adjust_jpeg_quality(
    image: Any, jpeg_quality: Any, dct_method: str = "", name: str | None = None
) -> Tensor:
    """The image after it is saved as a JPEG of that quality and read again."""
    x = convert_to_tensor(image)
    pixels = color.convert_image_dtype(x, dtypes.uint8, saturate=True)
    file = _ENCODE_JPEG_AT(pixels, casts.cast(jpeg_quality, dtypes.int32))
    decoded = decode_jpeg(file, x.shape[-1] or 0, dct_method=dct_method)
    return color.convert_image_dtype(decoded, x.dtype, saturate=True, name=name)
