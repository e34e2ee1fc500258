"""What records cannot check: seeded stateful ops, and inputs too large for a sample."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tensorbrook as tb
from tests.ops.harness import floats

IMAGES = floats(4, 5, 6, 3, low=0, high=1)
TABLE = floats(50, 3), floats(50), [[1], [7]], floats(2, 3), 5, 50
SEEDED = {
    "dropout": lambda tf: tf.nn.dropout(IMAGES, 0.3),
    "dropout at a tensor rate": lambda tf: tf.nn.dropout(IMAGES, tf.constant(0.5), [4, 1, 1, None]),
    "general_dropout": lambda tf: tf.nn.experimental.general_dropout(
        IMAGES, 0.3, tf.random.uniform
    ),
    "nce_loss": lambda tf: tf.nn.nce_loss(*map(tf.constant, TABLE[:4]), *TABLE[4:]),
    "random_flip_left_right": lambda tf: tf.image.random_flip_left_right(IMAGES),
    "random_flip_up_down": lambda tf: tf.image.random_flip_up_down(IMAGES[0]),
    "random_crop": lambda tf: tf.image.random_crop(IMAGES, [2, 2, 2, 3]),
    "random_brightness": lambda tf: tf.image.random_brightness(IMAGES, 0.2),
    "random_contrast": lambda tf: tf.image.random_contrast(IMAGES, 0.2, 2),
    "random_hue": lambda tf: tf.image.random_hue(IMAGES, 0.2),
    "random_saturation": lambda tf: tf.image.random_saturation(IMAGES, 0.2, 2, seed=3),
    "sample_distorted_bounding_box": lambda tf: (
        tf.image.sample_distorted_bounding_box([50, 60, 3], [[[0.0, 0, 1, 1]]], seed=5).bboxes
    ),
}


@pytest.mark.parametrize("name", SEEDED)
def test_seeded_results_are_tensorflows(oracle, name):
    results = []
    for tf in (tb, oracle):
        tf.random.set_seed(11)
        results.append([SEEDED[name](tf).numpy() for _ in range(3)])
        tf.random.set_seed(None)
    assert_allclose(*results, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 20, 20, 8), (1, 100, 100, 8)])
def test_convolution_in_several_blocks(oracle, shape):
    x, w = floats(*shape), floats(3, 3, 8, 2)
    results = []
    for tf in (tb, oracle):
        filters = tf.Variable(w)
        with tf.GradientTape() as tape:
            y = tf.nn.conv2d(x, filters, 1, "SAME")
        results.append([y.numpy(), tape.gradient(y, filters).numpy()])
    for ours, theirs in zip(*results):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-2)


def test_resizing_keeps_a_flat_image_flat(tf):
    resized = tf.image.resize(np.full((7, 9, 3), 255, np.uint8), [30, 4])
    assert_array_equal(resized.numpy(), 255)


def test_an_embedding_has_a_sparse_gradient(tf):
    table = tf.Variable(floats(9, 2))
    with tf.GradientTape() as tape:
        rows = tf.nn.embedding_lookup(table, [3, 3, 1])
    assert_array_equal(tape.gradient(rows, table).indices.numpy(), [3, 3, 1])


def test_dense_labels_that_cannot_fit_have_a_finite_ctc_loss(tf):
    assert 700 < tf.nn.ctc_loss([[1, 2, 2]], floats(3, 1, 5), [3], [3]).numpy()[0] < 720


def test_tracing_refuses_a_window_that_does_not_fit(tf):
    pool = tf.function(lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"), autograph=False)
    with pytest.raises(ValueError):
        pool.get_concrete_function(tf.TensorSpec([None, 1, 1, 1]))


def test_arrays_take_the_default_dtype_of_their_op(tf):
    doubles = IMAGES.astype(np.float64)
    results = (
        tf.nn.max_pool(doubles, 2, 2, "SAME"),
        tf.image.rgb_to_hsv(doubles),
        tf.nn.lrn(doubles),
    )
    assert [each.dtype for each in results] == [tf.float32] * 3


def test_average_pooling_wider_than_its_input_has_the_right_gradient():
    x = tb.ones([1, 1, 5, 1])
    with tb.GradientTape() as tape:
        tape.watch(x)
        first = tb.nn.avg_pool2d(x, [1, 7], 1, "SAME")[0, 0, 0]
    assert_array_equal(tape.gradient(first, x).numpy().ravel(), [0.25, 0.25, 0.25, 0.25, 0])


@pytest.mark.parametrize("noise", ["uniform", "gaussian"])
def test_a_glimpse_has_noise_in_the_images_range_outside_it(tf, noise):
    image = floats(1, 4, 5, 2) + 10
    glimpse = tf.image.extract_glimpse(image, [5, 5], [[-1, 0]], False, False, noise).numpy()
    np.testing.assert_array_equal(glimpse[:, 1:], image)
    assert glimpse[0, 0].std() > 0 and image.min() <= glimpse.min() <= glimpse.max() <= image.max()


def test_boxes_without_colors_are_drawn_in_the_default_ones(tf):
    drawn = tf.image.draw_bounding_boxes(tf.zeros([1, 2, 2, 3]), [[[0, 0, 1, 1]]], tf.zeros([0, 3]))
    assert drawn[0, 0, 0].numpy().tolist() == [1, 1, 0]


@pytest.mark.parametrize("pool", ["max_pool2d", "avg_pool2d"])
@pytest.mark.parametrize("stride", [1, 2, 2**20])
def test_a_huge_window_is_one_that_covers_the_image(pool, stride):
    x = tb.constant(np.random.default_rng(0).normal(size=(1, 3, 4, 2)))

    def pooled(size):
        with tb.GradientTape() as tape:
            tape.watch(x)
            y = getattr(tb.nn, pool)(x, size, stride, "SAME")
        return y, tape.gradient(y, x)

    whole = (np.max if pool == "max_pool2d" else np.mean)(x, (1, 2), keepdims=True)
    for y, g in (pooled(2**30), tb.function(pooled, jit_compile=True)(2**30)):
        np.testing.assert_allclose(y, np.broadcast_to(whole, y.shape))
        np.testing.assert_allclose(np.sum(g), np.size(y))


@pytest.mark.parametrize("size", [5, 6, 7])
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_windows_that_are_wider_than_the_image(oracle, size, stride):
    x = np.random.default_rng(0).normal(size=(1, 3, 4, 2)).astype("f")
    for pool in ("max_pool2d", "avg_pool2d"):
        ours, theirs = (getattr(tf.nn, pool)(x, size, stride, "SAME") for tf in (tb, oracle))
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
