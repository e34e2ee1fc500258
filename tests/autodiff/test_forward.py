import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tensorbrook as tb
from tests.ops.harness import assert_same, floats


def jvp(tf, f, x, tangent):
    with tf.autodiff.ForwardAccumulator(x, tangent) as accumulator:
        y = f(x)
    return accumulator.jvp(y)


def slope(tf, f, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
    return tape.gradient(y, x)


def test_basics(tf):
    x, w, other = tf.constant(3.0), tf.Variable(5.0, trainable=False), tf.constant([1.0])
    with tf.autodiff.ForwardAccumulator([x, w], [2, 1.0]) as accumulator:
        results = {"a": x * x, "b": x * w, "c": w}
        still = [other * 2, tf.floor(x), tf.cast(x, "int32"), tf.stop_gradient(x)]
        with pytest.raises(ValueError):
            accumulator.__enter__()
    assert accumulator.jvp(results) == {"a": 12, "b": 13, "c": 1}
    assert accumulator.jvp([*still, x * 2]) == [None] * 5
    assert_allclose(accumulator.jvp(other, unconnected_gradients="zero"), [0])
    for primals, tangents in [([x, x], [1.0, 1.0]), ([x], [1.0, 1.0])]:
        with pytest.raises(ValueError):
            tf.autodiff.ForwardAccumulator(primals, tangents)


MODELS = {
    "dense": lambda tf, x: tf.nn.softmax(tf.tanh(x @ tf.transpose(x) / 9)),
    "pieces": lambda tf, x: tf.split(tf.concat([x, tf.exp(x)], 1), 3, 1)[1] * x[0, 0],
    "gather": lambda tf, x: tf.reduce_max(tf.gather(x, [1, 1, 0]), 1),
    "complex": lambda tf, x: tf.math.conj(tf.exp(tf.complex(x, x * x))) * 1j,
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_matches_tensorflow_eagerly_and_in_functions(model, oracle):
    x, tangent = floats(2, 3), floats(2, 3, seed=1)
    expected = jvp(oracle, lambda x: model(oracle, x), oracle.constant(x), tangent).numpy()
    f, x = lambda x: model(tb, x), tb.constant(x)
    for found in (
        jvp(tb, f, x, tangent),
        jvp(tb, tb.function(f), x, tangent),
        tb.function(lambda x: jvp(tb, f, x, tangent))(x),
        tb.function(lambda x: jvp(tb, tb.function(f), x, tangent))(x),
    ):
        assert_same([found.numpy()], [expected])


@pytest.mark.parametrize("traced", ["nothing", "inner", "both"])
@pytest.mark.parametrize("order", ["ff", "fb", "bf", "fff", "fbf"])
def test_mixed_orders(order, traced):
    f = lambda x: tb.exp(2 * tb.identity(x)) + 0
    f = f if traced == "nothing" else tb.function(f)
    for kind in order:
        f = (lambda x, f=f: jvp(tb, f, x, 1.0)) if kind == "f" else (lambda x, f=f: slope(tb, f, x))
    f = tb.function(f, autograph=False) if traced == "both" else f
    assert_allclose(f(tb.constant(0.5)), 2 ** len(order) * np.e, rtol=1e-6)


def test_an_inner_accumulator_does_not_see_an_outer_one(tf):
    x = tf.constant(2.0)
    with (
        tf.autodiff.ForwardAccumulator(x, 1.0) as outer,
        tf.autodiff.ForwardAccumulator(x, 1.0) as inner,
    ):
        y = x * x * x
    assert outer.jvp(inner.jvp(y)) == 12 and inner.jvp(outer.jvp(y)) is None


@pytest.mark.parametrize("tf", [tb])
def test_a_tape_inside_sees_the_tangents(tf):
    x = tf.constant(2.0)
    with tf.autodiff.ForwardAccumulator(x, 1.0) as accumulator, tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.exp(x)
    assert tape.gradient(accumulator.jvp(y), x) == y


@pytest.mark.parametrize("tf", [tb])
def test_custom_gradients_and_control_flow(tf):
    f = tf.custom_gradient(lambda x: (x + 1, lambda g: g * 5))
    assert jvp(tf, f, tf.constant(1.0), 2.0) == 10

    @tf.function(autograph=False)
    def power(x):
        return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * x), (0, x))[1]

    assert jvp(tf, power, tf.constant(2.0), 1.0) == 12


def test_a_tangent_dies_with_its_tensor():
    x = tb.constant([1.0])
    with tb.autodiff.ForwardAccumulator(x, x) as accumulator:
        y = x * x
        tangent = weakref.ref(accumulator.jvp(y))
        assert tangent() is not None
        del y
        assert tangent() is None
