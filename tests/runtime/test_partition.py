import numpy as np
import pytest

import tensorbrook as tf


def test_independent_chains_share_their_segments():
    def chain(x):
        return tf.reduce_sum(tf.unique(tf.where(x * 2 > 3)[:, 0] // 2)[0] + 1)

    x = tf.constant([1.0, 5.0, 2.0, 7.0])
    one = tf.function(chain)
    many = tf.function(lambda x: [chain(x + shift) for shift in range(12)])
    assert len(many.explain(x).parts) <= len(one.explain(x).parts) + 2
    assert [y.numpy() for y in many(x)] == [chain(x + shift).numpy() for shift in range(12)]


def test_reads_stay_on_their_side_of_a_write():
    v = tf.Variable([1, 1, 2])

    @tf.function
    def step(x):
        before, late = v.read_value(), tf.unique(tf.unique(x)[0] + 1)[0]
        v.assign_add(tf.fill([3], tf.reduce_sum(late)))
        return tf.unique(before)[0], tf.unique(v)[0], v + 0

    for first in (1, 10):
        step.explain(tf.constant([3, 4, 3]))
        v.assign([first, first, 2])
        results = [each.numpy().tolist() for each in step(tf.constant([3, 4, 3]))]
        assert results == [[first, 2], [first + 9, 11], [first + 9, first + 9, 11]]


def test_an_assertion_guards_what_follows_it():
    @tf.function
    def pick(x, index):
        distinct = tf.unique(tf.unique(x)[0] + 1)[0]
        tf.debugging.assert_less(index, tf.size(distinct), "too far")
        return tf.gather(x, index)

    x = tf.constant([1, 2, 3])
    pick.explain(x, tf.constant(1))
    with pytest.raises(tf.errors.InvalidArgumentError, match="too far"):
        pick(x, tf.constant(7))


def test_a_variable_is_not_copied_out_for_an_interpreted_op():
    v = tf.Variable(np.arange(6) // 2)
    report = tf.function(lambda x: (x + 1, tf.unique(v)[0] * x)).explain(tf.constant(2, tf.int64))
    assert [name for name, _ in report.interpreted] == ["ReadVariableOp", "Unique"]


def test_neighbouring_obstacles_run_together_and_keep_their_own_reasons():
    @tf.function
    def lengths(line):
        return tf.strings.length(tf.strings.split(tf.strings.lower(line)))

    report = lengths.explain(tf.constant("A bc"))
    assert len(report.parts) == 1
    assert dict(report.interpreted)["StringSplitV2"] == "it has no lowering"
    assert "Identity" not in dict(report.interpreted)
    assert lengths(tf.constant("Abc d ef")).numpy().tolist() == [3, 1, 2]
