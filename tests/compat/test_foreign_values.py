"""Objects of other libraries, where a tensor is expected."""

import numpy as np
import pytest


def test_an_image_keeps_its_dtype(tf):
    image = pytest.importorskip("PIL.Image").new("RGB", (2, 1), (0, 51, 255))
    scaled = tf.image.convert_image_dtype(image, tf.float32)
    np.testing.assert_allclose(scaled, [[[0, 0.2, 1]] * 2], rtol=1e-6)


def test_a_data_frame_is_a_tensor_to_a_function(tf):
    frame = pytest.importorskip("pandas").DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    total = tf.function(lambda x: tf.reduce_sum(x, 0))
    assert [total(x).numpy().tolist() for x in (frame, frame * 2)] == [[3, 7], [6, 14]]
