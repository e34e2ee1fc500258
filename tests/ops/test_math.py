"""What the records of the math families cannot show: mostly, where TensorFlow is wrong."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import tensorbrook as tb
from tests.ops.harness import floats


def gradient(function, at):
    x = tb.constant(at)
    with tb.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x).numpy()


def test_equality_with_none_and_with_another_shape(tf):
    x = tf.constant([1, 2])
    assert (x == None, x != None) == (False, True)  # noqa: E711
    assert (x == [1, 2, 3]).numpy().tolist() is False
    assert (x != [1, 2, 3]).numpy().tolist() is True


def test_operators_leave_other_classes_their_turn(tf):
    class Other:
        def __radd__(self, x):
            return "added"

    assert tf.constant(1.0) + Other() == "added"


def test_operators_of_variables_and_arrays(tf):
    v = tf.Variable([1.0, 4.0])
    assert_array_equal(np.float32([2, 2]) ** v % 3, [2, 1])
    assert_array_equal((abs(-v) > 2) | (v == 0), [False, True])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_halves_accumulate_in_float32(dtype):
    x = tb.cast(tb.fill([256, 512], 0.25), dtype)
    assert float(tb.reduce_mean(x)) == 0.25
    assert float(tb.reduce_sum(x)) == float(tb.cumsum(tb.reshape(x, [-1]))[-1]) == 32768
    assert float(tb.math.reduce_std(x)) == 0
    assert gradient(tb.reduce_mean, x)[0, 0] == 2.0**-17


def test_long_columns_are_summed_precisely():
    x = tb.fill([1009, 1001, 2], 0.1)
    assert_allclose(tb.reduce_mean(x, [1, -3], keepdims=True), [[[0.1, 0.1]]], 2e-5)
    assert_array_equal(tb.reduce_sum(tb.ones([70001, 2], "int32"), 0), [70001, 70001])


def test_nan_sorts_above_every_number():
    x = [4.0, math.nan, 1.0, math.inf]
    assert_array_equal(tb.sort(x), [1, 4, math.inf, math.nan])
    assert_array_equal(tb.argsort(x, direction="DESCENDING"), [1, 3, 0, 2])
    assert_array_equal(tb.math.top_k(x + [0.0] * 99, 2).indices, [1, 3])
    assert_array_equal(tb.math.approx_min_k(x, 2).indices, [2, 0])
    assert int(tb.argmax(x)) == 1


@pytest.mark.parametrize("order", ["euclidean", 1, 3, math.inf])
def test_a_norm_has_no_slope_at_the_origin(order):
    assert_array_equal(gradient(lambda x: tb.norm(x, order), [0.0, 0.0]), [0, 0])


def test_the_zeroth_power_has_no_slope_at_zero():
    assert_array_equal(gradient(lambda x: x ** [0.0, 1.0, 2.0], [0.0, 0.0, 0.0]), [0, 1, 0])


def test_the_gradient_of_a_singular_determinant_is_its_cofactors():
    assert_allclose(gradient(tb.linalg.det, np.float64([[2, 6], [1, 3]])), [[3, -1], [-6, 2]])


def test_indexed_slices_stay_sparse(tf):
    slices = tf.IndexedSlices(tf.constant([[3.0, 4.0]]), tf.constant([1]), tf.constant([3, 2]))
    assert_allclose(tf.clip_by_norm(slices, 1.0).values, [[0.6, 0.8]])
    assert_allclose(tf.clip_by_global_norm([slices], 1.0)[0][0].values, [[0.6, 0.8]])
    assert_allclose(tf.clip_by_value(slices, 0.0, 3.5).values, [[3, 3.5]])
    assert_allclose(tf.math.scalar_mul(2.0, slices).values, [[6, 8]])
    assert tf.cast(slices, tf.float64).values.dtype == tf.float64


@pytest.mark.parametrize(
    ("name", "reference", "points"),
    [
        ("lgamma", "gammaln", [1e-300, 0.3, 1, 2, 9.9, 1e4, 1e200, 0, -1, -2.5, -1e-9, math.inf]),
        ("digamma", "digamma", [1e-9, 0.3, 9.9, 1e4, 1e200, -1, -2.5, math.inf, math.nan]),
        ("erfinv", "erfinv", [0, 1e-200, 1e-9, 0.4, -0.6, 1 - 1e-15, 1, -1, 2]),
        ("ndtri", "ndtri", [0, 1e-300, 1e-9, 0.5, 0.7, 1, -1]),
    ],
)
def test_formulas_are_precise_in_float64(name, reference, points):
    x = np.float64(points)
    assert_allclose(getattr(tb.math, name)(x), getattr(scipy.special, reference)(x), 1e-13)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_low_orders_of_polygamma_are_precise_and_compile(order):
    x = np.float64([1e-9, 0.3, 1, 9.9, 1e4, 1e30, 0, -1, -0.3, -2.5, -7.9, math.inf, math.nan])
    function = tb.function(lambda x: tb.math.polygamma(np.full((2, 1), order, float), x))
    assert not function.explain(x).interpreted
    for result in (function(x), function.python_function(x)):
        assert_allclose(result, [scipy.special.polygamma(order, x)] * 2, 1e-12)


def test_the_gradients_of_digamma_compile():
    @tb.function
    def second(x):
        return tb.gradients(tb.gradients(tb.math.digamma(x), x), x)[0]

    x = np.float32([0.5, 3])
    assert not second.explain(x).interpreted
    assert_allclose(second(x), scipy.special.polygamma(2, x), 1e-6)


def test_a_matrix_that_is_not_positive_definite_has_nans_for_a_factor():
    factors = tb.linalg.cholesky([[[1.0, 2], [2, 1]], [[4, 0], [0, 1]]])
    assert_array_equal(factors, [[[math.nan, 0], [math.nan] * 2], [[2, 0], [0, 1]]])


def test_singular_and_nonfinite_matrices(tf):
    solution = tf.linalg.triangular_solve([[1.0, 0], [1, 0]], [[1.0], [2]])
    assert_array_equal(solution, [[1], [math.inf]])
    assert np.isnan(tf.linalg.svd([[math.nan, 1], [1, 1]])[0]).all()
    assert np.isnan(tf.linalg.sqrtm([[-1.0]])).all()


def test_the_exponential_of_matrices_of_very_different_sizes():
    a = floats(2, 4, 4, dtype=np.float64) * [[[1e-3]], [[20]]]
    assert_allclose(tb.linalg.expm(a), scipy.linalg.expm(a), 1e-11)


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_transforms_over_any_axes(name, norm):
    x = floats(3, 4, 5, dtype=np.float64 if name == "rfft" else np.complex128)
    ours, theirs = getattr(tb.signal, name + "nd"), getattr(np.fft, name + "n")
    assert_allclose(ours(x, norm=norm), theirs(x, norm=norm), atol=1e-12)
    assert_allclose(ours(x, [4, 6], [2, 0], norm), theirs(x, [4, 6], [2, 0], norm), atol=1e-12)


@pytest.mark.parametrize("direction", ["ASCENDING", "DESCENDING"])
def test_a_compiled_sort_keeps_the_order_of_ties_and_nans(direction):
    x = np.resize(np.float32([2, np.nan, -0.0, 0, np.inf, -1, 2]), (2, 20))
    compiled = tb.function(lambda x: tb.argsort(x, direction=direction), jit_compile=True)
    np.testing.assert_array_equal(compiled(x), tb.argsort(x, direction=direction))
    assert not compiled.explain(x).interpreted


@pytest.mark.parametrize("name", ["subtract", "less", "equal", "maximum"])
def test_a_number_that_does_not_fit_the_other_operand(tf, name):
    for operands in [(tf.constant(1), 1.5), ([1.5], tf.constant(1)), (tf.constant(1.0), "a")]:
        with pytest.raises(TypeError):
            getattr(tf, name)(*operands)
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.constant(1) + 1.5


@pytest.mark.parametrize(
    "call",
    [
        lambda tf: tf.norm(1.5, 2, (0, 1)),
        lambda tf: tf.linalg.lstsq([[1]], [[1]], fast=False),
        lambda tf: tf.signal.overlap_and_add([[1.0], [2.0]], 0),
        lambda tf: tf.nn.softmax_cross_entropy_with_logits(1.0, 1.0),
        lambda tf: tf.nn.ctc_beam_search_decoder(tf.ones([2, 1, 3]), [2], top_paths=2**31 - 1),
    ],
)
def test_senseless_arguments_are_refused_at_once(call):
    with pytest.raises(tb.errors.InvalidArgumentError):
        call(tb)


def test_small_gaussian_models_compile_whole():
    def fit(a, b):
        with tb.GradientTape() as tape:
            tape.watch(a)
            solution = tb.linalg.cholesky_solve(tb.linalg.cholesky(a), b)
        return solution, tape.gradient(solution, a)

    root, b = floats(3, 5, 5, dtype=np.float64), tb.constant(floats(5, 2, dtype=np.float64))
    a = tb.constant(root @ root.swapaxes(1, 2) + np.eye(5) * [[[1]], [[2]], [[-9]]])
    compiled = tb.function(fit, jit_compile=True)
    for actual, expected in zip(compiled(a, b), fit(a, b)):
        assert_allclose(actual, expected, 1e-9)
        assert np.isnan(actual[2]).all()
    assert not compiled.explain(a, b).interpreted


def test_a_size_cannot_be_a_float(tf):
    with pytest.raises(TypeError):
        tf.zeros([3 / 2, 2])


def test_clipping_zeros_by_their_global_norm_has_a_finite_gradient():
    x = tb.zeros([2])
    with tb.GradientTape() as tape:
        tape.watch(x)
        clipped, _ = tb.clip_by_global_norm([x], 1.0)
    assert tape.gradient(clipped, x).numpy().tolist() == [1, 1]


def test_transforms_over_given_axes_and_lengths_match_numpy():
    x, sizes, axes = np.arange(24, dtype=np.float32).reshape(2, 3, 4), [3, 6], [0, 2]
    spectrum, half = tb.fftnd(x, sizes, axes), tb.rfftnd(x, sizes, axes)
    np.testing.assert_allclose(spectrum, np.fft.fftn(x, sizes, axes), atol=1e-4)
    np.testing.assert_allclose(half, np.fft.rfftn(x, sizes, axes), atol=1e-4)
    for back in (tb.ifftnd(spectrum, sizes, axes), tb.irfftnd(half, sizes, axes)):
        np.testing.assert_allclose(back[:2, :, :4], x, atol=1e-4)
