import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import tensorbrook as tb
from tests.ops.harness import ints

ROWS, COLUMNS = np.mgrid[:20, :27]
SMOOTH = np.stack([ROWS * 9, COLUMNS * 8, ROWS + COLUMNS, 255 - ROWS], -1).astype(np.uint8)


def saved(kind, mode, **options):
    file = io.BytesIO()
    Image.fromarray(SMOOTH).convert(mode).save(file, kind, **options)
    return file.getvalue()


def assert_same_pixels(oracle, function, *args, **kwargs):
    ours, theirs = (getattr(tf.image, function)(*args, **kwargs).numpy() for tf in (tb, oracle))
    assert_array_equal(ours, theirs, strict=True, err_msg=str(kwargs))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_decodes_as_in_tensorflow(oracle, mode):
    # TensorFlow gives a 1-bit image an alpha of 1, not 255.
    for channels in (0, 1, 3) if mode == "1" else (0, 1, 3, 4):
        assert_same_pixels(oracle, "decode_png", saved("PNG", mode), channels=channels)
    for dtype in ("uint16", "float32", "float64"):
        assert_same_pixels(oracle, "decode_image", saved("PNG", mode), dtype=dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_png_keeps_every_bit(tf, dtype, channels):
    images = ints(2, 3, 5, channels, low=0, high=np.iinfo(dtype).max, dtype=dtype)
    for image, file in zip(images, tb.io.encode_png(images).numpy(), strict=True):
        assert_array_equal(tf.io.decode_png(file, dtype=dtype).numpy(), image, strict=True)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_decodes_as_in_tensorflow(oracle, mode):
    file, exact = saved("JPEG", mode), {"dct_method": "INTEGER_ACCURATE"}
    for options in ({}, {"channels": 1}, {"channels": 3}, {"ratio": 2}, {"ratio": 8}):
        assert_same_pixels(oracle, "decode_jpeg", file, **options, **exact)
    assert_same_pixels(oracle, "decode_jpeg", file, fancy_upscaling=False)
    assert_same_pixels(oracle, "decode_and_crop_jpeg", file, [2, 0, 9, 27], **exact)
    assert_same_pixels(oracle, "extract_jpeg_shape", file)
    assert_same_pixels(oracle, "is_jpeg", file)
    assert_allclose(tb.io.decode_image(file).numpy(), oracle.io.decode_image(file).numpy(), atol=6)


def test_jpeg_survives_encoding(tf):
    image = SMOOTH[..., :3]
    file = tf.io.encode_jpeg(image, quality=98, chroma_downsampling=False, density_unit="cm")
    assert Image.open(io.BytesIO(file.numpy())).info["jfif_unit"] == 2
    assert_allclose(tf.io.decode_jpeg(file).numpy(), image, atol=6)
    changed = tf.image.stateless_random_jpeg_quality(image / np.float32(255), 70, 90, [1, 2])
    assert 0 < np.abs(changed.numpy() - image / 255).max() < 0.1


def test_other_formats_decode_as_in_tensorflow(oracle):
    frame = Image.fromarray(SMOOTH[::-1, :, :3])
    animation = saved("GIF", "RGB", save_all=True, append_images=[frame])
    assert_same_pixels(oracle, "decode_gif", animation)
    for expand in (True, False):
        assert_same_pixels(oracle, "decode_image", animation, expand_animations=expand)
    assert_same_pixels(oracle, "decode_webp", saved("WEBP", "RGBA", lossless=True))
    for mode in ("L", "RGB", "RGBA"):
        assert_same_pixels(oracle, "decode_bmp", saved("BMP", mode))
        assert_same_pixels(oracle, "decode_image", saved("BMP", mode), channels=3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP"])
def test_damaged_files_are_invalid_arguments(tf, kind):
    file = saved(kind, "RGB")
    for damaged in (b"", file[:12], file[: len(file) // 2], file[1:]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.io.decode_image(damaged)


def test_a_truncated_jpeg_can_be_recovered(tf):
    file = saved("JPEG", "RGB")[:-40]
    image = tf.io.decode_jpeg(file, try_recover_truncated=True, acceptable_fraction=0)
    assert image.shape == (20, 27, 3)


def test_traced_decoders_know_the_channels(tf):
    def shapes(file):
        still = tf.io.decode_image(file, 3, expand_animations=False)
        assert tf.io.decode_jpeg(file, 3).shape == still.shape == (None, None, 3)
        return tf.image.resize(still, [4, 4])

    assert tf.function(shapes, autograph=False)(tf.constant(saved("PNG", "L"))).shape == (4, 4, 3)
