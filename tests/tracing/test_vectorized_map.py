"""vectorized_map, and the Jacobians that are built on it."""

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops.harness import assert_same, floats

IMAGES, FILTERS = floats(3, 2, 6, 6, 2), floats(3, 3, 2, 4)


def vectorized(function, elems):
    return tb.vectorized_map(function, elems, fallback_to_while_loop=False)


def classifier_gradient(x):
    with tb.GradientTape() as tape:
        tape.watch(x)
        maps = tb.nn.relu(tb.nn.bias_add(tb.nn.conv2d(x, FILTERS, 1, "SAME"), floats(4)))
        logits = tb.reshape(tb.nn.max_pool2d(maps, 2, 2, "VALID"), [2, -1]) @ floats(36, 5)
        loss = tb.nn.sparse_softmax_cross_entropy_with_logits([0, 3], logits)
    return tape.gradient(loss, x)


def rearranging(x):
    a, b = tb.split(tb.pad(tb.transpose(x[0, ::2, :, 1]), [[1, 1], [0, 1]]), 2)
    picked = tb.gather(tb.concat([a, tb.tile(b, [2, 1])], 0), tb.argmax(a, -1))
    return tb.einsum("ij,kj->ik", tb.cumsum(picked, 1), tb.stack([b[0], b[1]]))


def shared_control_flow(x):
    body = lambda i, h, g: (i + 1, tb.cond(i > 0, lambda: tb.sin(g), lambda: h), g + x)
    return tb.while_loop(lambda i, *_: i < 3, body, (0, tb.ones_like(x), tb.zeros_like(x)))[1]


@pytest.mark.parametrize("function", [classifier_gradient, rearranging, shared_control_flow])
def test_common_functions_need_no_loop(function):
    expected = np.stack([function(tb.constant(each)) for each in IMAGES])
    unknown = tb.function(
        lambda xs: vectorized(function, xs), input_signature=[tb.TensorSpec([None, 2, 6, 6, 2])]
    )
    for found in (vectorized(function, IMAGES), unknown(IMAGES)):
        assert_same([found.numpy()], [expected], 4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tb.cond(x[0] > 0, lambda: x * 2, lambda: -x),
        lambda x: tb.while_loop(lambda h: h[1] < 9, lambda h: [h + 1], [x])[0],
        lambda x: tb.reduce_sum(tb.boolean_mask(x, x > 0)),
        lambda x: tb.scan(tb.multiply, x),
    ],
)
def test_the_rest_runs_in_a_loop(function, caplog):
    xs = tb.constant([[1.0, 2.0], [-3.0, 4.0]])
    np.testing.assert_array_equal(tb.vectorized_map(function, xs), [function(x) for x in xs])
    assert "uses a loop" in caplog.text
    with pytest.raises(ValueError, match="needs a loop"):
        vectorized(function, xs)


def test_nests_and_rows_that_broadcast(tf, run):
    elems = {"x": tf.constant([1, 2, 3]), "y": tf.constant([[10, 20]])}
    found = run(lambda: tf.vectorized_map(lambda e: (e["x"] + e["y"], tf.constant(7)), elems))
    assert found == ([[11, 21], [12, 22], [13, 23]], [7, 7, 7])


def test_each_example_draws_its_own_numbers(tf, run):
    assert (
        len(set(run(lambda: tf.vectorized_map(lambda x: tf.random.normal([]), tf.zeros(5))))) == 5
    )


def test_effects_happen_once_for_each_example():
    total = tb.Variable(0.0)
    found = tb.vectorized_map(lambda x: total.assign_add(x) + 0, tb.range(4.0), warn=False)
    assert found.numpy().tolist() == [0, 1, 3, 6]


def test_gradients_for_each_example(tf, run):
    weight = tf.Variable([1.0, 2.0])

    def gradient(x):
        with tf.GradientTape() as tape:
            loss = tf.square(tf.reduce_sum(weight * x))
        return tape.gradient(loss, weight)

    assert run(lambda: tf.vectorized_map(gradient, tf.eye(2))) == [[2, 0], [0, 4]]


def test_a_custom_gradient_survives():
    doubling = tb.custom_gradient(lambda x: (x + 1, lambda g: g * x * 2))
    xs = tb.constant([1.0, 3.0])
    with tb.GradientTape() as tape:
        tape.watch(xs)
        ys = tb.vectorized_map(doubling, xs, warn=False)
    assert tape.gradient(ys, xs).numpy().tolist() == [2, 6]


@pytest.mark.parametrize("vectorize", [True, False])
def test_jacobians(tf, run, vectorize):
    scale = tf.Variable(3.0)

    def function():
        x, unused = tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.ones([2, 1])
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x, unused])
            y = scale * x * x[:, :1]
        options = {"experimental_use_pfor": vectorize}
        return (
            tape.jacobian(y, {"scale": scale, "unused": unused}, **options),
            tf.shape(tape.jacobian(y, unused, "zero", **options)),
            tape.jacobian(y, x, **options)[1, 1],
            tape.batch_jacobian(y, x, **options),
            tape.batch_jacobian(y, unused, **options),
        )

    assert run(function) == (
        {"scale": [[1, 2], [9, 12]], "unused": None},
        [2, 2, 2, 1],
        [[0, 0], [12, 9]],
        [[[6, 0], [6, 3]], [[18, 0], [12, 9]]],
        [[[0], [0]], [[0], [0]]],
    )


def test_a_jacobian_uses_up_a_tape_that_is_not_persistent(tf):
    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        y = x * x
    with pytest.raises(RuntimeError):
        tape.jacobian(y, x, experimental_use_pfor=False)
    with tf.GradientTape() as tape:
        y = x * x
        assert tape.jacobian(y, x).numpy().tolist() == [[2, 0], [0, 4]]
    with pytest.raises(RuntimeError):
        tape.jacobian(y, x)


def test_a_batch_jacobian_needs_matching_batches(tf):
    x = tf.Variable(tf.ones([2, 3]))
    with tf.GradientTape(persistent=True) as tape:
        targets = tf.reduce_sum(x, 1), tf.transpose(x)
    for y in targets:
        with pytest.raises(ValueError):
            tape.batch_jacobian(y, x)


def test_jacobians_of_unknown_sizes(tf, trace):
    def function(x):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            y = tf.reduce_sum(x * x, 1, keepdims=True)
        return tape.jacobian(y, x), tape.batch_jacobian(y, x), tf.hessians(y, x)[0]

    concrete = trace(function, [None, 2])
    assert [y.shape for y in concrete.structured_outputs[:2]] == [[None, 1, None, 2], [None, 1, 2]]
    whole, batch, hessian = concrete(tf.constant([[1.0, 2.0]]))
    assert (whole.numpy().tolist(), batch.numpy().tolist()) == ([[[[2, 4]]]], [[[2, 4]]])
    assert hessian.numpy().tolist() == [[[[2, 0]], [[0, 2]]]]
