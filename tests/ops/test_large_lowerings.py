"""The algorithms that lowerings keep for large or special inputs, against the ops' kernels."""

import numpy as np
import pytest

import tensorbrook as tf

ODD = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.0]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(function, *arrays, tolerance=0):
    inputs, compiled = list(map(tf.constant, arrays)), tf.function(function, jit_compile=True)
    assert compiled.explain(*inputs).interpreted == []
    for got, wanted in zip(*(tf.nest.flatten(f(*inputs)) for f in (compiled, function))):
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "uint32", "int8"])
def test_top_k_is_a_stable_sort(rng, dtype):
    x = (rng.integers(0, [[1], [6], [256]], (3, 300)) - [[128], [3], [128]]).astype(dtype)
    if x.dtype.kind == "f":
        x[0], x[1:, rng.integers(0, 300, 18)] = -np.inf, ODD * 3
    cases = [(300, 2), (40, 4), (100, 70), (300, 300)]
    check(lambda x: [tf.math.top_k(x[:, :length], k) for length, k in cases], x)


@pytest.mark.parametrize(("shape", "axis"), [((1100,), 0), ((3, 33), -1), ((2, 70, 9), 1)])
def test_scans_in_blocks(rng, shape, axis):
    def scans(x):
        return [tf.cumsum(x, axis), tf.cumsum(x, axis, exclusive=True, reverse=True)]

    check(scans, rng.integers(-99, 99, shape))


def test_a_long_scan_keeps_infinities_to_their_side(rng):
    x = rng.normal(size=(2, 40))
    x[0, 21], x[1, :11] = np.inf, -np.inf
    check(lambda x: [tf.math.cumulative_logsumexp(x, 1), tf.cumsum(x, 1)], x, tolerance=1e-12)


@pytest.mark.parametrize("count", [1, 50])
def test_draws_from_many_classes(rng, count):
    check(lambda x: tf.random.stateless_categorical(x, count, [1, 2]), rng.normal(size=(3, 1500)))


@pytest.mark.parametrize("shape", [(1, 1), (20, 20), (2, 3, 7, 7), (19, 3, 3), (2, 0, 0)])
def test_elimination_pivots(rng, shape):
    def results(a, b):
        solved = tf.linalg.solve(a, b, adjoint=True)
        return solved, tf.linalg.inv(a), tf.linalg.det(a), tf.linalg.slogdet(a)

    a = rng.normal(size=shape) * (1 - np.eye(shape[-1]) * (shape[-1] > 1))
    check(results, a, rng.normal(size=(*shape[:-1], 2)), tolerance=1e-9)


def test_triangular_systems_in_a_wide_batch(rng):
    def solved(a, b):
        factor = tf.linalg.cholesky(a @ tf.linalg.matrix_transpose(a) + tf.eye(3, dtype=a.dtype))
        return tf.linalg.cholesky_solve(factor, b)

    check(solved, rng.normal(size=(5, 1, 3, 3)), rng.normal(size=(4, 3, 2)), tolerance=1e-9)


def test_a_determinant_keeps_a_nan():
    a = np.float32([[[np.nan, 1], [1, 1]], [[0, np.nan], [0, 1]], [[2, 0], [0, 1]]])
    np.testing.assert_array_equal(tf.linalg.det(a), [np.nan, np.nan, 2])
    check(lambda a: (tf.linalg.det(a), tf.linalg.slogdet(a)), a, tolerance=1e-6)


def test_singular_matrices():
    a = np.float32([[[0, 1], [0, 2]], [[1, 3], [2, 6]], [[0, 0], [0, 0]], [[0, 1], [1, 0]]])
    check(lambda a: (tf.linalg.det(a), tf.linalg.slogdet(a)), a)
    inverse = tf.function(tf.linalg.inv, jit_compile=True)
    for bad in (*a[:3], np.float32([[1, np.nan], [0, 1]])):
        with pytest.raises(tf.errors.InvalidArgumentError, match="not invertible"):
            inverse(tf.constant(bad))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_powers_by_halves(dtype):
    x = np.array([*ODD, -2.5, -1, 1, 0.3, 7, 1e-9, 1e9], dtype)
    powers = [-4, -3, -1.5, -1, -0.5, 0.5, 2.5, 3]
    compiled = tf.function(lambda x: [x**power for power in powers], jit_compile=True)
    for power, got in zip(powers, compiled(tf.constant(x))):
        with np.errstate(all="ignore"):
            wanted = np.power(x, np.full_like(x, power))
        np.testing.assert_allclose(got, wanted, 4 * np.finfo(dtype).eps)
        assert (np.signbit(got) == np.signbit(wanted))[~np.isnan(wanted)].all()


def with_gradients(function):
    def both(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            y = function(*inputs)
        return y, tape.gradient(y, inputs, y)

    return both


@pytest.mark.parametrize(
    ("channels", "multiplier", "stride", "dilation"), [(3, 1, 1, 2), (2, 3, 1, 1), (9, 2, 2, 1)]
)
def test_depthwise_convolutions(rng, channels, multiplier, stride, dilation):
    def convolve(x, w):
        return tf.nn.depthwise_conv2d(x, w, [1, stride, stride, 1], "SAME", None, [dilation] * 2)

    shapes = (2, 7, 10, channels), (3, 2, channels, multiplier)
    arrays = [rng.integers(-3, 4, shape).astype("f") for shape in shapes]
    check(with_gradients(convolve), *arrays)


@pytest.mark.parametrize("outputs", [2, 3])
def test_narrow_products(rng, outputs):
    def layers(x, w, v):
        y = tf.nn.conv2d(tf.nn.depth_to_space(x, 2), w, 1, "VALID")
        return tf.reshape(y, [4, -1])[:, :70] @ v

    shapes = (2, 9, 10, 44), (3, 3, 11, outputs), (70, outputs)
    arrays = [rng.integers(-1, 2, shape).astype("f") for shape in shapes]
    check(with_gradients(layers), *arrays)
