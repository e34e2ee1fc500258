import numpy as np
import pytest
from numpy.testing import assert_allclose

import tensorbrook as tb
from tests.ops.harness import assert_same, floats


def square_with_slope(factor):
    return tb.custom_gradient(lambda x: (x * x, lambda g: g * x * factor))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_jacobians_match_tensorflow(dtype, oracle):
    inputs = [floats(2, 3, dtype=dtype), floats(3, dtype=dtype), floats(dtype=dtype)]
    ours, theirs = (
        tf.nest.flatten(tf.test.compute_gradient(lambda x, y, _: tf.exp(x) * y[0], inputs))
        for tf in (tb, oracle)
    )
    assert_same(ours, theirs, tolerance=1e4)


def test_empty_inputs():
    jacobians = tb.test.compute_gradient(tb.add, [tb.zeros([0, 3]), tb.ones([3])])
    assert [each.shape for each in tb.nest.flatten(jacobians)] == [(0, 0), (0, 3)] * 2


def test_inputs_must_be_a_list(tf):
    with pytest.raises(ValueError):
        tf.test.compute_gradient(tf.square, tf.ones([2]))


@pytest.mark.parametrize("traced", [False, True])
def test_estimate(traced):
    a, b = np.float32([[1, 2], [3, 4]]), np.float32([[0.5, -1], [1, 1]])
    estimate = tb.test.estimate_gradient(lambda a, b: (a @ b, a), [a, b], 0, traced)
    assert estimate.dtype == tb.float32 and a.tolist() == [[1, 2], [3, 4]]
    assert_allclose(estimate, [[-0.5, 2], [-0.5, 2]], atol=1e-2)


def test_zeros_move_and_labels_are_skipped():
    model = lambda x, labels: tb.gather(tb.exp(x), labels)
    assert_allclose(tb.test.estimate_gradient(model, [np.zeros(2), [1, 1]], 0), [0, 2])
    tb.test.check_gradients(model, [np.zeros(2), [1, 1]], 1e-6)


def test_both_checkers_reject_a_slightly_wrong_rule():
    x = np.array([1.0, -2.0])
    right, wrong = square_with_slope(2.0), square_with_slope(2.001)
    assert_allclose(*tb.test.compute_gradient(right, [x]), atol=1e-6)
    assert not np.allclose(*tb.test.compute_gradient(wrong, [x]), atol=1e-6)
    tb.test.check_gradients(right, [x], 1e-6)
    with pytest.raises(AssertionError, match="input 0"):
        tb.test.check_gradients(wrong, [x], 1e-6)
