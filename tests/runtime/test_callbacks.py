import numpy as np
import pytest


@pytest.fixture(params=["eager", "traced"])
def wrap(request, tf):
    return tf.function(autograph=False) if request.param == "traced" else lambda function: function


def test_py_function_gets_eager_tensors_and_converts_its_results(tf, wrap):
    def split(x, text):
        return float(x.numpy().sum()), text.numpy().decode().upper()

    total, text = wrap(lambda x: tf.py_function(split, [x, "é"], [tf.float64, tf.string]))(
        tf.ones([3])
    )
    assert (total.dtype, total.numpy(), text.numpy()) == (tf.float64, 3, "É".encode())


def test_callbacks_run_in_order_on_every_call(tf, wrap):
    seen = []

    @wrap
    def run(x):
        tf.py_function(lambda x: seen.append(int(x)), [x], [])
        tf.numpy_function(lambda x: seen.append(int(x) + 1), [x], [])

    run(tf.constant(1))
    run(tf.constant(3))
    assert seen == [1, 2, 3, 4]


def test_decorators(tf, wrap):
    double = tf.py_function(Tout=tf.int32)(lambda x: x * 2)
    negate = tf.numpy_function(Tout=tf.int32)(np.negative)
    assert wrap(lambda x: negate(double(x)))(tf.constant(2)) == -4
    with pytest.raises(TypeError):
        tf.py_function(abs, [1])


def test_py_function_is_differentiated_without_running_again(tf, wrap):
    calls = []

    def product(x, n, y, unused):
        calls.append(n)
        return x * x * y, n

    @wrap
    def gradients(x, y):
        with tf.GradientTape() as tape:
            tape.watch([x, y])
            z, _ = tf.py_function(product, [x, 1, y, y], [tf.float32, tf.int32])
        return tape.gradient(z, [x, y])

    assert [g.numpy() for g in gradients(tf.constant(3.0), tf.constant(5.0))] == [30, 9]
    assert len(calls) == 1


def test_py_function_has_higher_derivatives_through_a_call():
    import tensorbrook as tf

    cube = tf.function(lambda x: tf.py_function(lambda x: x * x * x, [x], tf.float32))
    x = tf.constant(2.0)
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = cube(x)
        first = inner.gradient(y, x)
    assert (first.numpy(), outer.gradient(first, x).numpy()) == (12, 12)


def test_py_function_is_differentiated_in_a_loop():
    import tensorbrook as tf

    def square(x):
        return [tf.ensure_shape(tf.py_function(tf.square, [x], tf.float32), [])]

    @tf.function
    def slope(x):
        return tf.gradients(tf.while_loop(lambda x: x < 10, square, [x]), x)[0]

    assert slope(tf.constant(2.0)) == 32


def test_numpy_function_gets_copies_and_is_held_to_its_dtypes(tf):
    def change(x, text):
        x = np.add(x, 1, out=x if tf.__name__ == "tensorbrook" else None)
        return x, text + b"\0"

    x = tf.ones([2])
    run = tf.function(lambda x, types: tf.numpy_function(change, [x, "a"], types))
    changed, text = run(x, [tf.float32, tf.string])
    assert (changed.numpy().tolist(), x.numpy().tolist()) == ([2, 2], [1, 1])
    assert text.numpy().startswith(b"a")
    for types in ([tf.float64, tf.string], [tf.float32]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            run(x, types)


@pytest.mark.parametrize(
    ("raised", "seen"),
    [
        (ValueError, "InvalidArgumentError"),
        (StopIteration, "OutOfRangeError"),
        (NotImplementedError, "UnimplementedError"),
        (ZeroDivisionError, "UnknownError"),
    ],
)
def test_exceptions_become_op_errors(tf, raised, seen):
    def fail():
        raise raised("my words")

    for run in (
        lambda: tf.py_function(fail, [], tf.int32),
        tf.function(lambda: tf.py_function(fail, [], tf.int32)),
        tf.function(lambda: tf.numpy_function(fail, [], tf.int32)),
    ):
        with pytest.raises(getattr(tf.errors, seen), match=f"{raised.__name__}: my words"):
            run()
    with pytest.raises(raised):
        tf.numpy_function(fail, [], tf.int32)
