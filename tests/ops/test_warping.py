import numpy as np
import pytest

import tensorbrook as tf


@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
@pytest.mark.parametrize("fill_mode", ["CONSTANT", "REFLECT", "WRAP", "NEAREST"])
def test_compiled_transform_matches_eager(interpolation, fill_mode):
    def transform(images, transforms):
        return tf.raw_ops.ImageProjectiveTransformV3(
            images=images,
            transforms=transforms,
            output_shape=[6, 7],
            fill_value=9.0,
            interpolation=interpolation,
            fill_mode=fill_mode,
        )

    images = tf.constant(np.random.default_rng(0).random((3, 4, 5, 2), np.float32))
    transforms = tf.constant(
        [[2, 0.25, -9, 0.5, 3, -5, 0, 0], [1, 0, 0.5, 0, 1, 0.25, -0.25, 0], [np.nan] * 8]
    )
    compiled = tf.function(transform, jit_compile=True)
    assert not compiled.explain(images, transforms).interpreted
    expected = transform(images, transforms)
    np.testing.assert_allclose(compiled(images, transforms), expected, atol=1e-5)
