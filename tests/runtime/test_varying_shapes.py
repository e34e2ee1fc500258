"""A loop is compiled once for many lengths, while the graph around it is interpreted."""

import numpy as np
import pytest

import tensorbrook as tf
from tensorbrook._src.runtime import segment

rng = np.random.default_rng(0)
WEIGHTS = tf.Variable(rng.normal(size=(3, 3)) / 2)
LENGTHS = [3, 5, 4, 7, 8, 1, 6, 9, 0, 16, 13, 2, 70, 11, 65]


@pytest.fixture
def compiled_loops(monkeypatch):
    """Loops compile as soon as they are set apart, and nothing else ever does."""
    compile_, loops = segment.Segment.compile, []

    def counted(self, *arguments):
        executable = compile_(self, *arguments)
        loops.append(self)
        return executable

    monkeypatch.setattr(segment.Segment, "compile", counted)
    monkeypatch.setattr(segment.Segment, "_loops_for_long", lambda *arguments: False)
    monkeypatch.setattr(segment.Segment, "_is_hot", lambda self, *arguments: self.roomy)
    return loops


def recurrence(rows):
    start = tf.zeros(tf.shape(rows)[1:], rows.dtype)
    return tf.scan(lambda state, row: tf.tanh(state @ WEIGHTS + row), rows, start)


def with_gradients(rows):
    with tf.GradientTape() as tape:
        tape.watch(rows)
        states = recurrence(rows)
        loss = tf.reduce_sum(states**2) + tf.reduce_sum(states[-1:])
    return states, *tape.gradient(loss, [rows, WEIGHTS], unconnected_gradients="zero")


def second_order(rows):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(with_gradients(rows)[2] ** 2)
    return tape.gradient(loss, [WEIGHTS], unconnected_gradients="zero")


def growing(rows):
    """It reads a list's size, and leaves a gap before each item that it appends."""
    items = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=())
    items = items.unstack(tf.ones(tf.shape(rows)[:1], tf.int32))
    for turn in tf.range(tf.shape(rows)[0]):
        items = items.write(items.size() + 1, turn)
    return [items.stack()]


def with_text(rows):
    text = tf.constant("")
    for row in rows:
        text += tf.strings.as_string(row[0, 0] > 0)
    return [tf.strings.length(text)]


def traced(function, batch=2):
    return tf.function(function, input_signature=[tf.TensorSpec([None, batch, 3], tf.float64)])


@pytest.mark.parametrize("batch", [2, None])
@pytest.mark.parametrize("function", [with_gradients, second_order, growing, with_text])
def test_every_length_gives_what_the_interpreter_does(function, batch, compiled_loops):
    varying = traced(function, batch)
    for length in LENGTHS:
        rows = rng.normal(size=(length, 2, 3))
        if length or batch:
            for found, expected in zip(varying(rows), traced(function, batch)(rows), strict=True):
                np.testing.assert_allclose(found, expected, 1e-9, 1e-12, strict=True)
    assert bool(compiled_loops) == (function is not with_text)


def test_similar_lengths_share_their_code(compiled_loops):
    function = traced(with_gradients)
    for length in range(9, 33):
        function(np.ones((length, 2, 3)))
    assert len(compiled_loops) == 2  # The loop, and its gradient.


def test_an_index_past_the_length_is_refused_though_there_is_room(compiled_loops):
    @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)])
    def total(values, count):
        items = tf.TensorArray(tf.float32, tf.size(values)).unstack(values)
        result = 0.0
        for index in tf.range(count):
            result += items.read(index)
        return result

    for length in range(1, 7):
        assert total(np.ones(length, np.float32), length) == length
    assert compiled_loops
    with pytest.raises(tf.errors.InvalidArgumentError, match="5"):
        total(np.ones(5, np.float32), 6)
