import numpy as np
import pytest

# The function, arguments that pass, and arguments of the same dtypes that fail.
VALUE_CHECKS = [
    ("assert_equal", ([[1, 1]], 1), ([[1, 2]], 1)),
    ("assert_equal", (["a"], ["a"]), (["a"], ["b"])),
    ("assert_none_equal", ([1, 2], 3), ([1, 3], 3)),
    ("assert_less", ([1.0], 2.0), ([2.0], 2.0)),
    ("assert_less_equal", ([2.0], 2.0), ([np.nan], 2.0)),
    ("assert_greater", (3, [1, 2]), (2, [1, 2])),
    ("assert_greater_equal", (2, [1, 2]), (1, [1, 2])),
    ("assert_positive", ([],), ([0.0],)),
    ("assert_negative", (-1,), (0,)),
    ("assert_non_negative", (0,), (-1,)),
    ("assert_non_positive", (0.0,), (1.0,)),
    ("assert_near", (1.0, 1.000001), (1.0, 1.0001)),
    ("assert_near", (1j, 1.05j, np.float64(0.1)), (1j, 1.2j, np.float64(0.1))),
    ("assert_all_finite", ([1.0],), ([np.inf],)),
    ("check_numerics", ([1.0],), ([np.nan],)),
]
SHAPE_CHECKS = [
    (lambda d, x: d.assert_rank(x, 1), (2,), (2, 1)),
    (lambda d, x: d.assert_rank_at_least(x, 1), (2, 1), ()),
    (lambda d, x: d.assert_rank_in(x, [0, 2]), (2, 1), (2,)),
    (lambda d, x: d.assert_shapes([(x, ("N", "N"))]), (2, 2), (2, 3)),
    (lambda d, x: d.assert_shapes([(x, (None, 3)), (x, None)]), (2, 3), (2, 3, 1)),
    (lambda d, x: d.assert_shapes([([1, 2], "N"), (x, "*N")]), (4, 3, 2), (2, 3)),
    (lambda d, x: d.assert_shapes([(x, ())]), (1,), (2,)),
    (lambda d, x: d.assert_shapes([(x, (1,))]), (), (1, 1)),
]


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(("name", "good", "bad"), VALUE_CHECKS)
def test_value_checks(tf, name, good, bad, traced):
    def check(*values):
        getattr(tf.debugging, name)(*values, message="my words")

    run = tf.function(check, autograph=False) if traced else check
    run(*map(tf.constant, good))
    with pytest.raises(tf.errors.InvalidArgumentError, match="my words"):
        run(*map(tf.constant, bad))


@pytest.mark.parametrize(("check", "good", "bad"), SHAPE_CHECKS)
def test_shape_checks_are_static_where_they_can_be(tf, check, good, bad):
    check(tf.debugging, tf.ones(good))
    with pytest.raises(ValueError):
        check(tf.debugging, tf.ones(bad))

    @tf.function(input_signature=[tf.TensorSpec(None)], autograph=False)
    def traced(x):
        check(tf.debugging, x)

    traced(tf.ones(good))
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(tf.ones(bad))


def test_a_constant_condition_fails_while_tracing(tf):
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.function(lambda: tf.debugging.assert_equal(1, 2)).get_concrete_function()


def test_assert_shows_its_data(tf):
    def check(condition):
        tf.Assert(condition, ["too big", tf.range(70, 80)], summarize=2)

    for run in (check, tf.function(check)):
        run(tf.constant(True))
        with pytest.raises(tf.errors.InvalidArgumentError, match="(?s)too big.*70,? 71") as caught:
            run(tf.constant(False))
        assert "71 72" not in caught.value.message


def test_a_failed_check_in_compiled_code_raises():
    import tensorbrook as tf

    @tf.function(jit_compile=True)
    def root(x):
        tf.debugging.assert_non_negative(x, "no real root")
        return tf.debugging.check_numerics(tf.sqrt(x), "root")

    assert root(tf.constant(4.0)) == 2
    for value, words in ((-1.0, "no real root x >= 0"), (np.inf, r"root: found \+Inf")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=words):
            root(tf.constant(value))


def test_check_numerics_checks_the_gradient(tf):
    x = tf.constant(0.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sqrt(tf.debugging.check_numerics(x, "x"))
    with pytest.raises(tf.errors.InvalidArgumentError):
        tape.gradient(y, x)


@pytest.mark.parametrize(
    ("error", "check"),
    [
        (TypeError, lambda d: d.assert_type(1, "float32")),
        (TypeError, lambda d: d.assert_integer(1.0)),
        (TypeError, lambda d: d.assert_proper_iterable("abc")),
        (TypeError, lambda d: d.assert_rank([1], 1.0)),
        (ValueError, lambda d: d.assert_rank([1], [1])),
        (ValueError, lambda d: d.assert_scalar([1])),
        (ValueError, lambda d: d.assert_near(1, 1)),
        (ValueError, lambda d: d.assert_shapes([([[1]], (1, "*"))])),
        (ValueError, lambda d: d.assert_shapes([([1], 1)])),
    ],
)
def test_static_errors(tf, error, check):
    with pytest.raises(error):
        check(tf.debugging)


def test_dtype_queries(tf):
    half, same = tf.ones([1], tf.float16), tf.debugging.assert_same_float_dtype
    assert (same(), same([half, None, half])) == (tf.float32, tf.float16)
    with pytest.raises(ValueError):
        same([half], tf.float32)
    assert [tf.debugging.is_numeric_tensor(x) for x in (half, half > 0, 1)] == [True, False, False]
