"""Programs with control flow: their values and two orders of gradients, in every mode."""

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops.harness import assert_same, floats

PROGRAMS = []
program = PROGRAMS.append
INPUTS = [floats(4, 3, dtype=np.float64), floats(3, seed=1, dtype=np.float64)]


@program
def cond(tf, xs, w):
    first = tf.cond(w[0] > 0, lambda: tf.sin(xs * w), lambda: xs * xs)
    return first + tf.cond(w[0] < 0, lambda: tf.sin(xs * w), lambda: tf.exp(xs))


@program
def cond_of_nests(tf, xs, w):
    both = tf.cond(
        w[1] > w[0], lambda: {"a": xs * w, "b": (w, 1)}, lambda: {"a": tf.tanh(xs), "b": (w * w, 2)}
    )
    return both["a"] * both["b"][0] * tf.cast(both["b"][1], w.dtype)


@program
def cond_on_a_constant(tf, xs, w):
    return tf.cond(tf.constant(False), lambda: tf.sin(xs * w) * w, lambda: tf.tanh(xs * w) * xs)


@program
def switch_case(tf, xs, w):
    arms = [lambda: xs * w, lambda: tf.sin(xs) * w, lambda: tf.reshape(xs * xs, tf.shape(xs))]
    index = tf.cast(w[0] < 9, tf.int32)
    return tf.switch_case(index, arms) * tf.switch_case(index - 5, arms)


@program
def counted_loop(tf, xs, w):
    return tf.while_loop(lambda i, h: i < 4, lambda i, h: (i + 1, tf.tanh(h * w + xs[i])), (0, w))[
        1
    ]


@program
def loop_counting_down(tf, xs, w):
    return tf.while_loop(lambda i, h: i >= 0, lambda i, h: (i - 2, tf.sin(h) * xs[i]), (3, w))[1]


@program
def loop_that_never_runs(tf, xs, w):
    never = tf.while_loop(lambda h: h[0] > 99, lambda h: [tf.sin(h) * xs[0]], [w * w])[0]
    return never * tf.while_loop(lambda i, h: i < 0, lambda i, h: (i + 1, h * h), (0, xs))[1]


@program
def loop_longer_than_the_first_capacity(tf, xs, w):
    def body(total, h):
        return total + 0.1, h + 0.01 * tf.sin(h * w)

    return tf.while_loop(lambda total, h: total < 9 + w[0], body, (w[0], xs))[1]


@program
def loop_with_maximum_iterations(tf, xs, w):
    body = lambda a, b: (b * w, tf.sin(a) + b)
    return tf.while_loop(lambda a, b: a[0, 0] < 50, body, (xs, xs), maximum_iterations=3)[0]


@program
def loop_that_passes_a_variable_on(tf, xs, w):
    _, a, b = tf.while_loop(lambda i, a, b: i < 3, lambda i, a, b: (i + 1, a * b, b), (0, xs, w))
    return a * b


@program
def loop_with_shape_arithmetic(tf, xs, w):
    def body(i, h):
        flat = tf.reshape(h * w, [tf.size(h)])
        return i + 1, tf.ensure_shape(tf.reshape(tf.sin(flat), tf.shape(h)), h.shape)

    return tf.cond(
        w[0] < 9, lambda: tf.while_loop(lambda i, h: i < 2, body, (0, xs))[1], lambda: xs
    )


@program
def loop_with_gather(tf, xs, w):
    def body(i, h):
        return i + 1, tf.sin(h) * tf.ensure_shape(tf.gather(xs, [i, 0, i])[:, 1], h.shape)

    return tf.while_loop(lambda i, h: i < 3, body, (0, w))[1]


@program
def nested_loops(tf, xs, w):
    def outer(i, h):
        def inner(j, h):
            return j + 1, tf.cond(j > 0, lambda: tf.sin(h * w), lambda: h * xs[i])

        return i + 1, tf.while_loop(lambda j, h: j <= i, inner, (0, h))[1]

    return tf.while_loop(lambda i, h: i < 3, outer, (0, w))[1]


@program
def gradient_inside_a_loop(tf, xs, w):
    def descend(h, x):
        with tf.GradientTape() as tape:
            tape.watch(h)
            loss = tf.foldl(lambda a, row: tf.sin(a * row), xs, h * x)
        return h - 0.1 * tape.gradient(loss, h)

    return tf.foldl(descend, xs, w)


@program
def folds(tf, xs, w):
    step = lambda h, x: tf.tanh(h * w + x)
    return tf.foldl(step, xs, w) * tf.foldr(step, xs, w) + tf.foldl(step, xs) * tf.foldr(step, xs)


@program
def scans(tf, xs, w):
    pair = tf.scan(lambda s, x: (s[1] * x[0], tf.sin(s[0] + x[1])), (xs, xs * xs), (w, w))
    return pair[0] * pair[1] + tf.scan(lambda h, x: tf.tanh(h * x), xs, reverse=True)


@program
def nested_maps(tf, xs, w):
    return tf.map_fn(lambda x: tf.map_fn(lambda v: tf.sin(v * w[0]), x * w) * x, xs)


@program
def array_read_back_in_a_loop(tf, xs, w):
    def body(i, array):
        return i + 1, array.write(i, tf.sin(array.read(i - 1) * xs[i]) + array.read(0))

    start = tf.TensorArray(w.dtype, 5, clear_after_read=False).write(0, w)
    return tf.while_loop(lambda i, _: i < 4, body, (1, start))[1].stack()


@program
def growing_array(tf, xs, w):
    def body(i, array):
        return i + 1, array.write(i, tf.sin(xs[i] * w))

    start = tf.TensorArray(w.dtype, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i < 4, body, (0, start))[1].stack()


@program
def array_appended_to(tf, xs, w):
    append = lambda array, x: array.write(array.size(), tf.sin(x * w))
    body = lambda i, array: (i + 1, append(append(array, xs[i]), xs[0]))
    start = tf.TensorArray(w.dtype, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i < 2, body, (0, start))[1].stack()


@program
def array_stacked_in_a_loop(tf, xs, w):
    body = lambda i, array: (i + 1, array.write(i, tf.sin(tf.reduce_sum(array.stack(), 0) * w)))
    start = tf.TensorArray(w.dtype, 4).unstack(xs)
    return tf.while_loop(lambda i, _: i < 3, body, (0, start))[1].stack()


@program
def array_written_in_a_branch(tf, xs, w):
    def step(array, i):
        return tf.cond(i % 2 > 0, lambda: array.write(i, tf.sin(xs[i] * w)), lambda: array)

    start = tf.TensorArray(w.dtype, 4, element_shape=[3])
    return tf.while_loop(lambda i, _: i < 4, lambda i, a: (i + 1, step(a, i)), (0, start))[
        1
    ].stack()


@program
def array_in_bulk(tf, xs, w):
    array = tf.TensorArray(w.dtype, 4).unstack(tf.sin(xs)).scatter([3, 1], xs[:2] * w)
    pieces = tf.TensorArray(w.dtype, 2).split(array.gather([1, 1, 0, 3]), [2, 2])
    return tf.square(pieces.write(0, xs[2:] * xs[:2]).concat()) * array.stack()


@program
def calls(tf, xs, w):
    cell = tf.function(lambda h, x: tf.tanh(h * x), autograph=False)
    run = tf.function(lambda h: tf.foldl(cell, xs, h), autograph=False)
    return run(run(w)) * cell(w, w)


def derivatives(tf, function, inputs):
    with tf.GradientTape() as outer:
        outer.watch(inputs)
        with tf.GradientTape() as inner:
            inner.watch(inputs)
            y = function(*inputs)
            loss = tf.sin(y)
        first = inner.gradient(loss, inputs, unconnected_gradients="zero")
        first = [tf.convert_to_tensor(each) for each in first]
        loss = tf.add_n([tf.reduce_sum(tf.sin(each)) for each in first])
    second = outer.gradient(loss, inputs, unconnected_gradients="zero")
    return [y, *first, *map(tf.convert_to_tensor, second)]


def symbolic_derivatives(function, inputs):
    y = function(*inputs)
    first = tb.gradients(tb.sin(y), list(inputs), unconnected_gradients="zero")
    losses = [tb.sin(each) for each in first]
    second = tb.gradients(losses, list(inputs), unconnected_gradients="zero")
    return [y, *map(tb.convert_to_tensor, first + second)]


def traced(function, **options):
    return tb.function(function, autograph=False, **options)


def compiled(function, inputs):
    """With sizes that are not known until the function is lowered."""
    signature = [tb.TensorSpec([None] * each.ndim, each.dtype) for each in inputs]
    native = traced(
        lambda *xs: symbolic_derivatives(function, xs), input_signature=signature, jit_compile=True
    )
    assert native.explain(*inputs).interpreted == []
    return native(*inputs)


MODES = {
    "eager": lambda f, inputs: derivatives(tb, f, inputs),
    "tape_outside": lambda f, inputs: derivatives(tb, traced(f), inputs),
    "tape_inside": lambda f, inputs: traced(lambda *xs: derivatives(tb, f, xs))(*inputs),
    "compiled": compiled,
}


def run(mode, function):
    return [each.numpy() for each in MODES[mode](function, list(map(tb.constant, INPUTS)))]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda each: each.__name__)
def test_matches_tensorflow(program, oracle):
    inputs = list(map(oracle.constant, INPUTS))
    expected = derivatives(oracle, lambda *xs: program(oracle, *xs), inputs)
    for mode in MODES:
        found = run(mode, lambda *xs: program(tb, *xs))
        assert_same(found, [each.numpy() for each in expected], 1000, mode)


def test_a_loop_and_its_gradient_compile_after_an_op_that_does_not():
    def function(xs, w):
        w = tb.ensure_shape(tb.numpy_function(np.sin, [w], w.dtype), w.shape)
        return tb.gradients(tb.foldl(lambda h, x: tb.tanh(h * x), xs, w), w)

    report = traced(function).explain(*map(tb.constant, INPUTS))
    assert [name for name, _ in report.interpreted] == ["PyFunc"]


def random_step(rng, depth):
    """A function of (state, xs, w) that keeps the state's shape."""
    kind = rng.integers(8) if depth else rng.integers(8, 11)
    if kind >= 8:
        return [
            lambda h, xs, w: tb.sin(h * w),
            lambda h, xs, w: tb.tanh(h + xs[1]) * w,
            lambda h, xs, w: h,
        ][kind - 8]
    a, b, count = random_step(rng, depth - 1), random_step(rng, depth - 1), int(rng.integers(4))

    def loop(limit):
        return lambda h, xs, w: tb.while_loop(
            lambda i, h: i < limit(h), lambda i, h: (i + 1, a(h, xs, w)), (0, h)
        )[1]

    return [
        lambda h, xs, w: b(a(h, xs, w), xs, w) + h,
        lambda h, xs, w: tb.cond(h[0] > h[1], lambda: a(h, xs, w), lambda: b(h, xs, w)),
        lambda h, xs, w: tb.switch_case(
            tb.argmax(h, output_type=tb.int32),
            [lambda: a(h, xs, w), lambda: h, lambda: b(w, xs, h)],
        ),
        loop(lambda h: count),
        loop(lambda h: count - tb.cast(h[0] > 0, tb.int32)),
        lambda h, xs, w: tb.foldr(lambda h, x: a(h, xs, x), xs[:2], h),
        lambda h, xs, w: tb.reduce_mean(tb.scan(lambda h, x: a(h, xs, w) * x, xs[:3], h), 0),
        lambda h, xs, w: traced(a)(h, xs, w),
    ][kind]


@pytest.mark.parametrize("seed", range(6))
def test_random_nested_control_flow_matches_eager(seed):
    step = random_step(np.random.default_rng(seed), 3)
    function = lambda xs, w: step(w * xs[0], xs, w)
    expected = run("eager", function)
    for mode in ("tape_outside", "compiled"):
        assert_same(run(mode, function), expected, 1000, mode)


def forward_over_backward(function, inputs):
    with tb.autodiff.ForwardAccumulator(inputs, [tb.ones_like(x) for x in inputs]) as accumulator:
        with tb.GradientTape() as tape:
            tape.watch(inputs)
            y = tb.sin(function(*inputs))
        gradient = tb.convert_to_tensor(tape.gradient(y, inputs[1]))
    return accumulator.jvp([y, gradient])


def gradient_of_jacobian(function, inputs):
    with tb.GradientTape() as outer:
        outer.watch(inputs)
        with tb.GradientTape() as inner:
            inner.watch(inputs)
            y = tb.sin(function(*inputs))
        jacobian = inner.jacobian(y, inputs[1])
    return [jacobian, outer.gradient(jacobian, inputs[1])]


@pytest.mark.parametrize("transform", [forward_over_backward, gradient_of_jacobian])
@pytest.mark.parametrize("name", ["switch_case", "scans", "calls"])
def test_other_transforms_match_eager(transform, name):
    function = lambda *xs: next(each for each in PROGRAMS if each.__name__ == name)(tb, *xs)
    inputs = list(map(tb.constant, INPUTS))
    expected = [each.numpy() for each in transform(function, inputs)]
    inside = traced(lambda inputs: transform(function, inputs))(inputs)
    for found in (inside, transform(traced(function), inputs)):
        assert_same([each.numpy() for each in found], expected, 1000)
