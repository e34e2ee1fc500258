import numpy as np
import pytest

import tensorbrook as tf


@pytest.fixture(autouse=True)
def checking():
    tf.debugging.enable_check_numerics()
    yield
    tf.debugging.disable_check_numerics()


def logarithm(x):
    return tf.exp(tf.math.log(x * 2))


def root(x):
    return tf.sqrt(x) * 2


def slope(function):
    def differentiate(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    return differentiate


def line_of(function):
    return f"test_numerics.py:{function.__code__.co_firstlineno + 1}"


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function, tf.function(jit_compile=True)])
def test_the_first_op_and_its_line_are_named(wrap):
    run = wrap(logarithm)
    assert run(tf.constant(0.5)) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"Log.*-Inf.*{line_of(logarithm)}"):
        run(tf.constant(0.0))


@pytest.mark.parametrize(
    "make",
    [lambda: slope(root), lambda: tf.function(slope(root)), lambda: slope(tf.function(root))],
)
def test_a_backward_fault_names_the_forward_op_and_its_line(make):
    run = make()
    assert run(tf.constant(1.0)) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"of Sqrt at .*{line_of(root)}"):
        run(tf.constant(0.0))


def test_a_fault_in_the_gradient_of_a_loop():
    loop = tf.function(lambda x: tf.while_loop(lambda x: x < 1, lambda x: [root(x) + 1], [x])[0])
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"of Sqrt at .*{line_of(root)}"):
        slope(loop)(tf.constant(0.0))


def test_an_infinite_mask_may_be_moved_about():
    assert tf.reduce_max(tf.where([True, False], 1.0, tf.fill([2], -np.inf))) == 1


def test_disabling():
    tf.debugging.disable_check_numerics()
    assert tf.math.log(0.0) == -np.inf
