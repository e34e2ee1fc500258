import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tensorbrook as tb


@pytest.fixture(params=["eager", "inside", "through", "compiled"])
def gradient(request, tf):
    """`gradient(f, x, *variables)`, with the tape eager, inside a function, or around one."""

    def taped(f, x, *variables):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        return tape.gradient(y, [x, *variables])

    def run(f, x, *variables):
        x, options = tf.constant(x), {"autograph": False}
        if request.param == "eager":
            return taped(f, x, *variables)
        if request.param == "through":
            return taped(tf.function(f, **options), x, *variables)
        options["jit_compile"] = request.param == "compiled" and tf is tb
        return tf.function(lambda x: taped(f, x, *variables), **options)(x)

    return run


def test_the_rule_replaces_the_inner_gradient(tf, gradient):
    @tf.custom_gradient
    def softplus(x):
        e = tf.exp(x)
        return tf.math.log(1 + e), lambda g: g * (1 - 1 / (1 + e))

    assert_allclose(gradient(softplus, [0.0, 100.0]), [[0.5, 1]])


def test_several_arguments_and_results(tf, gradient):
    @tf.custom_gradient
    def pair(x, more, count):
        return (x + more["y"], x * 0), lambda g, unused: (g * 2 + unused, {"y": g * 30}, None)

    assert_allclose(gradient(lambda x: pair(x, {"y": x * 1}, 3)[0], 1.0), [32])


def test_variables(tf, gradient):
    w, frozen = tf.Variable(2.0), tf.Variable(1.0, trainable=False)

    @tf.custom_gradient
    def scale(x):
        def rule(g, variables):
            assert len(variables) == 1 and variables[0] is w
            return g * 10, [g * x * 100]

        return x * w * frozen, rule

    assert_allclose(gradient(scale, 3.0, w), [10, 300])


def test_a_method_and_a_variable_argument(tf, gradient):
    class Scaler:
        factor = 7.0

        @tf.custom_gradient
        def apply(self, x, w):
            return x * w, lambda g: (g * self.factor, -g)

    w = tf.Variable(2.0)
    assert_allclose(gradient(lambda x: Scaler().apply(x, w), 3.0, w), [7, -1])


def test_second_order_goes_through_the_rule(tf, gradient):
    @tf.custom_gradient
    def f(x):
        e = tf.exp(x)
        return x * 0, lambda g: g * e * x

    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        return tape.gradient(y, x)

    assert_allclose(gradient(slope, 1.0), [2 * np.e], rtol=1e-6)


def test_inner_ops_need_no_gradient(tf, gradient):
    f = tf.custom_gradient(lambda x: (tf.random.shuffle(x), lambda g: g * 4))
    assert_allclose(gradient(f, [1.0]), [[4]])


@pytest.mark.parametrize("tf", [tb])
def test_in_a_loop_and_a_branch(tf, gradient):
    f = tf.custom_gradient(lambda x: (x + 1, lambda g: g * x))

    def model(x):
        body = lambda i, y: (i + 1, tf.cond(y > 0, lambda: f(y), lambda: y))
        return tf.while_loop(lambda i, y: i < 3, body, (0, x))[1]

    assert_allclose(gradient(model, 2.0), [24])


def test_a_sparse_gradient_reaches_the_rule_as_it_is(tf):
    f = tf.custom_gradient(lambda x: (x * 1, lambda g: tf.IndexedSlices(g.values * 2, g.indices)))
    table = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        row = tf.gather(f(table), [1])
    assert_allclose(tape.gradient(row, table).values, [2])


def test_faulty_rules(tf):
    w = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = tf.custom_gradient(lambda x: (x * 1, lambda g: (g, g)))(w * 1)
        with pytest.raises(TypeError):
            tf.custom_gradient(lambda x: (x * w, lambda g: g))(y)
    with pytest.raises(ValueError):
        tape.gradient(y, w)


def test_grad_pass_through(tf, gradient):
    assert_allclose(gradient(lambda x: tf.grad_pass_through(tf.round)(x) * x, 2.25), [4.25])
    w = tf.Variable(0.0)
    assert_allclose(gradient(lambda x: tf.grad_pass_through(w.assign)(x * 3), 2.0), [3])


def test_recompute_grad(tf, gradient):
    w = tf.Variable(2.0)
    f = tf.recompute_grad(lambda x, y: tf.sin(x) * y * w)
    expected = [2 * (np.cos(1) + np.sin(1)), np.sin(1)]
    assert_allclose(gradient(lambda x: f(x, x * 1), 1.0, w), expected, rtol=1e-6)


def test_recompute_grad_keeps_no_intermediate_value():
    arrays, x = [], tb.constant([3.0])

    @tb.recompute_grad
    def f(x, y, power):
        middle = x * y
        arrays.append(weakref.ref(middle.storage))
        return middle**power

    with tb.GradientTape() as outer:
        outer.watch(x)
        with tb.GradientTape() as tape:
            tape.watch(x)
            y = f(x, x, 2)
        assert arrays[0]() is None
        slope = tape.gradient(y, x)
    assert_allclose([slope, outer.gradient(slope, x)], [[108], [108]])
