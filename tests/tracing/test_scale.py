"""Work grows in proportion to the size of a program. Python calls are counted, not seconds."""

import gc
import sys

import pytest

import tensorbrook as tf


def calls_in(work, size):
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work(size)
    finally:
        sys.setprofile(None)
    return count


def long_chain(size):
    def slope(x):
        y = x
        for _ in range(size):
            y = tf.sin(y) + x
        return tf.gradients(y, x)[0]

    x = tf.zeros([2])
    concrete = tf.function(slope).get_concrete_function(x)
    assert concrete(x)[0] == size + 1
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(concrete.graph.as_graph_def(), name="")
        assert session.run(concrete.outputs[0].name, {"x:0": [0, 0]})[0] == size + 1


def many_loops(size):
    def slope(x):
        y = x
        for _ in range(size // 20):
            _, y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, tf.sin(y)), (0, y))
        return tf.gradients(y, x)

    tf.function(slope).get_concrete_function(tf.TensorSpec([]))


def many_lifted_variables(size):
    originals, copies = [tf.Variable(1.0) for _ in range(size)], []

    @tf.function
    def copy():
        if not copies:
            copies.extend(tf.Variable(each * 2) for each in originals)

    copy()
    assert copies[-1] == 2


def many_small_runs(size):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        for each in [tf.constant(1) + index for index in range(size // 2)]:
            session.run(each)
        for index in range(size // 2):
            assert session.run(tf.constant(index)) == index


@pytest.mark.parametrize("work", [long_chain, many_loops, many_lifted_variables, many_small_runs])
def test_four_times_the_size_is_about_four_times_the_work(work):
    work(20)
    assert calls_in(work, 400) < 4.4 * calls_in(work, 100)


def test_a_trace_for_a_new_shape_is_not_compared_with_all_the_others(monkeypatch):
    f = tf.function(lambda x: x)
    monkeypatch.setattr("tensorbrook._src.tracing.parameters.CallType.covers", None)
    assert [f(tf.zeros([size])).shape for size in range(4)] == [[0], [1], [2], [3]]


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_left_as_it_was(enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        long_chain(3)
        with pytest.raises(ValueError), tf.Graph().as_default():
            tf.import_graph_def(tf.compat.v1.GraphDef(node=[{"name": "a", "input": ["b"]}]))
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
