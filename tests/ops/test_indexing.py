"""Brackets against NumPy and Python lists, and run-time indices in compiled code."""

import itertools
import random

import numpy as np
import pytest

import tensorbrook as tf

X = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
BOUNDS = [None, -7, -3, -1, 0, 1, 2, 7]


def random_keys(count):
    choose = random.Random(0).choice

    def item():
        bounded = slice(choose(BOUNDS), choose(BOUNDS), choose([None, 1, 2, -1, -3]))
        return choose([bounded, bounded, choose([-3, -1, 0, 2]), None])

    for _ in range(count):
        key = [item() for _ in range(choose([1, 2, 3]))]
        place = choose(range(len(key) + 3))
        yield (*key[:place], ..., *key[place:]) if place <= len(key) else tuple(key)


def picked_and_gradient(x, key):
    with tf.GradientTape() as tape:
        tape.watch(x)
        picked = x[key]
    return picked, tape.gradient(picked, x, picked + 1)


def expected(key):
    gradient = np.zeros_like(X)
    gradient[key] = X[key] + 1
    return X[key], gradient


def test_eager_paths_match_numpy():
    x = tf.constant(X)
    for key in random_keys(300):
        np.testing.assert_array_equal(x[key].numpy(), X[key], strict=True)
        for ours, theirs in zip(picked_and_gradient(x, key), expected(key)):
            np.testing.assert_array_equal(ours.numpy(), theirs, strict=True)


def test_compiled_matches_numpy():
    keys = list(random_keys(12))
    compiled = tf.function(lambda x: [picked_and_gradient(x, k) for k in keys], jit_compile=True)
    for key, results in zip(keys, compiled(tf.constant(X))):
        for ours, theirs in zip(results, expected(key)):
            np.testing.assert_array_equal(ours.numpy(), theirs, strict=True)


def test_a_compiled_run_time_slice_is_still_clipped_wrapped_and_checked():
    window = tf.function(lambda x, i: x[i : i + 2], jit_compile=True)
    row = tf.function(lambda x, i: x[i], jit_compile=True)
    x = tf.constant(X)
    assert window.explain(x, tf.constant(0)).interpreted == []
    for i in range(-4, 5):
        np.testing.assert_array_equal(window(x, tf.constant(i)).numpy(), X[i : i + 2], strict=True)
        if -3 <= i < 3:
            np.testing.assert_array_equal(row(x, tf.constant(i)), X[i])
        else:
            with pytest.raises(tf.errors.InvalidArgumentError, match="out of bounds"):
                row(x, tf.constant(i))


@pytest.mark.parametrize("bad", [-1, 3])
def test_compiled_gathers_and_scatters_check_their_indices(bad):
    for call in (
        lambda x, i: tf.gather(x, i),
        lambda x, i: tf.gather_nd(x, [[i, 0]]),
        lambda x, i: tf.tensor_scatter_nd_update(x, [[i, 0, 0]], [1.0]),
        lambda x, i: tf.reverse(x, [i, 2]),
        lambda x, i: tf.slice(x, [i, 0, 0], [1, 1, 1]),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.function(call, autograph=False, jit_compile=True)(tf.constant(X), tf.constant(bad))


def test_ragged_slices_match_lists():
    rows = [[1, 2, 3, 4], [], [5], [6, 7]]
    x = tf.ragged.constant(rows)
    for key in itertools.starmap(slice, itertools.product(BOUNDS, BOUNDS, [None, 2, -1])):
        assert x[:, key].to_list() == [row[key] for row in rows]
        assert x[key].to_list() == rows[key]


def test_the_gradient_of_a_gather_of_rows_stays_sparse(tf):
    table = tf.Variable(np.ones((4, 2), np.float32))
    with tf.GradientTape() as tape:
        rows = tf.gather(tf.identity(table), [[3], [1]])
    gradient = tape.gradient(rows, table)
    assert isinstance(gradient, tf.IndexedSlices)
    assert (gradient.indices.numpy().tolist(), gradient.values.shape) == ([3, 1], (2, 2))


def test_static_values(tf):
    def look(x):

        found.extend([tf.get_static_value(each) for each in (x, tf.rank(x), tf.constant(2))])
        found.append(tf.zeros(tf.concat([tf.shape(x)[:-1], [7]], 0)).shape.as_list())

    found = []
    tf.function(look, autograph=False).get_concrete_function(tf.TensorSpec([None, 3, 4]))
    assert found == [None, 3, 2, [None, 3, 7]]
    assert tf.broadcast_static_shape(tf.TensorShape([None, 1]), tf.TensorShape([3])) == (None, 3)
