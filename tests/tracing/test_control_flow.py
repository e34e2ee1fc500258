"""The structures, shapes, state and errors of branches and loops."""

import collections

import numpy as np
import pytest

import tensorbrook as tb

Pair = collections.namedtuple("Pair", "first second")


def test_cond_keeps_structure(tf, run):
    one, yes = tf.constant(1), tf.constant(True)
    assert run(lambda: tf.cond(yes, lambda: [one], lambda: [-one])) == [1]
    assert run(lambda: tf.cond(yes, lambda: None, lambda: None)) is None
    nested = lambda x: lambda: {"a": Pair(x, None), "b": [x, x]}
    assert run(lambda: tf.cond(~yes, nested(one), nested(-one))) == {"a": (-1, None), "b": [-1, -1]}


def test_cond_takes_any_predicate_of_one_element(tf, run):
    pick = lambda pred: tf.cond(pred, lambda: tf.constant(1), lambda: tf.constant(2))
    assert run(lambda: [pick(tf.constant(x)) for x in (False, [True], [[False]])]) == [2, 1, 2]


def test_cond_knows_what_both_shapes_share(tf, trace):
    function = lambda x: tf.cond(x > 0, lambda: tf.ones([2, 3]), lambda: tf.ones([4, 3]))
    assert trace(function, []).structured_outputs.shape == [None, 3]


@pytest.mark.parametrize(
    ("first", "second", "error"), [(1, 1.0, TypeError), ((1, 2), (1, (2,)), TypeError)]
)
def test_branches_must_agree(tf, trace, first, second, error):
    with pytest.raises(error):
        trace(lambda x: tf.cond(x > 0, lambda: first, lambda: second), [])


def test_only_the_branch_taken_has_effects(tf, run):
    counter = tf.Variable(0)

    def function():
        for flag in (True, False, True):
            tf.cond(
                tf.constant(flag), lambda: counter.assign_add(1), lambda: counter.assign_add(10)
            )
        return counter.read_value()

    assert run(function) == 12


def test_case_picks_the_first_that_holds(tf, run):
    number = lambda n: lambda: tf.constant(n)
    pairs = lambda *flags: [(tf.constant(flag), number(n)) for n, flag in enumerate(flags)]
    assert run(lambda: tf.case(pairs(False, True, True), number(9))) == 1
    assert run(lambda: tf.case(pairs(False, False), number(9))) == 9
    case = lambda flags, **options: tf.case([(x, number(0)) for x in tf.unstack(flags)], **options)
    case = tf.function(case, autograph=False)
    with pytest.raises(tf.errors.InvalidArgumentError):
        case(tf.constant([False, False]))
    with pytest.raises(tf.errors.InvalidArgumentError):
        case(tf.constant([True, True]), default=number(9), exclusive=True)
    with pytest.raises(TypeError):
        case(tf.constant([1]), default=number(9))


def test_switch_case_falls_to_the_default_or_the_last(tf, run):
    first, second, other = (lambda n=n: tf.constant(n) for n in (10, 11, 12))
    switch = lambda index, *args: tf.switch_case(tf.constant(index), *args)
    assert run(lambda: [switch(i, [first, second]) for i in (0, 1, 2, -1)]) == [10, 11, 11, 11]
    assert run(lambda: [switch(i, {1: second, 0: first}, other) for i in (0, 2)]) == [10, 12]
    with pytest.raises(ValueError):
        run(lambda: switch(0, {0: first, 2: second}))


def test_while_loop_keeps_structure(tf, run):
    def body(i, state):
        return [i + 1, {"pair": Pair(state["pair"].second, sum(state["pair"]))}]

    loop = lambda: tf.while_loop(lambda i, _: i < 5, body, [0, {"pair": Pair(0, 1)}])
    assert run(loop) == [5, {"pair": Pair(5, 8)}]
    assert run(lambda: tf.while_loop(lambda i: i < 3, lambda i: (i + 2,), (0,))) == (4,)


def test_one_loop_variable_may_be_returned_bare(tf):
    loop = lambda: tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0])
    assert tf.function(loop, autograph=False)() == [3]
    assert tb.while_loop(lambda i: i < 3, lambda i: i + 1, [0]) == [3]


def test_maximum_iterations(tf, run):
    step = lambda a, b: (a + 1, b * 2)
    assert run(lambda: tf.while_loop(lambda a, b: True, step, (0, 1), maximum_iterations=3)) == (
        3,
        8,
    )


def test_a_shape_may_vary_only_within_its_invariant(tf, trace):
    def grow(x, invariant=None):
        body = lambda x: [tf.concat([x, x], 0)]
        return tf.while_loop(lambda x: tf.shape(x)[0] < 5, body, [x], invariant)[0]

    with pytest.raises(ValueError):
        trace(grow, [1, 2])
    for invariant in (tf.TensorShape([None, 2]), tf.TensorSpec([None, 2])):
        concrete = trace(lambda x: grow(x, [invariant]), [1, 2])
        assert concrete.structured_outputs.shape == [None, 2]
        x = tf.ones([1, 2])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = concrete(x)
        assert y.shape == [8, 2]
        assert tape.gradient(y, x).numpy().tolist() == [[8, 8]]


@pytest.mark.parametrize(
    ("body", "loop_vars", "error"),
    [
        (lambda x: (x, x), [0], ValueError),
        (lambda x: [], [0], ValueError),
        (None, [0], TypeError),
    ],
)
def test_bad_loops(tf, run, body, loop_vars, error):
    with pytest.raises(error):
        run(lambda: tf.while_loop(lambda *_: True, body, loop_vars))


def test_a_loop_carries_strings_and_composites(tf, run):
    def function():
        slices = tf.IndexedSlices(tf.ones([1, 2]), tf.constant([0]), tf.constant([3, 2]))
        step = lambda text, s: (
            text + "a",
            tf.IndexedSlices(s.values * 2, s.indices, s.dense_shape),
        )
        start = tf.constant(""), slices
        text, slices = tf.while_loop(lambda *_: True, step, start, maximum_iterations=np.int64(2))
        return text, slices.values

    assert run(function) == (b"aa", [[4, 4]])


@pytest.mark.parametrize("jit_compile", [False, True])
def test_gradients_see_a_variable_as_each_iteration_did(jit_compile):
    scale, fixed = tb.Variable(2.0), tb.Variable(5.0)

    def step(h, _):
        scale.assign_add(1.0)
        return h * scale * fixed

    @tb.function(autograph=False, jit_compile=jit_compile)
    def function(x):
        with tb.GradientTape() as tape:
            tape.watch(x)
            y = tb.foldl(step, tb.zeros([2]), x)
        fixed.assign(0.0)
        return tape.gradient(y, [x, scale, fixed])

    assert [each.numpy() for each in function(tb.constant(1.0))] == [300, 175, 120]
    assert scale.numpy() == 4


def test_a_gradient_does_not_repeat_effects_or_draws(tf):
    calls = tf.Variable(0)

    @tf.function(autograph=False)
    def noisy(x):
        calls.assign_add(1)
        return tf.map_fn(lambda each: each * tf.random.uniform([]), x)

    x = tf.ones([3])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = noisy(x)
    np.testing.assert_array_equal(tape.gradient(y, x), y)
    assert calls.numpy() == 1


def test_a_persistent_tape_differentiates_its_own_gradients_of_a_call(tf, run):
    power = tf.function(lambda x: tf.square(x * x), autograph=False)

    def function():
        x = tf.constant(2.0)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            third = tape.gradient(tape.gradient(tape.gradient(power(x), x), x), x)
        return third

    assert run(function) == 48


def test_a_gradient_stays_sparse_through_a_call(tf):
    table = tf.Variable(tf.ones([5, 2]))
    with tf.GradientTape() as tape:
        rows = tf.function(lambda: tf.gather(table, [3]), autograph=False)()
    assert tape.gradient(rows, table).indices.numpy().tolist() == [3]


def test_back_prop_false_stops_gradients(tf, trace):
    def function(x):
        return tf.gradients(tf.scan(lambda a, b: a * b, x, back_prop=False), x)

    assert trace(function, [3]).structured_outputs == [None]


def test_map_fn_follows_its_signature(tf, run):
    def function():
        elems = {"x": tf.constant([1, 2]), "y": tf.constant([[1.0], [2.0]])}
        signature = (tf.string, tf.TensorSpec([1]))
        fn = lambda row: (tf.strings.as_string(row["x"]), -row["y"])
        return tf.map_fn(fn, elems, fn_output_signature=signature)

    assert run(function) == ([b"1", b"2"], [[-1], [-2]])


def test_loops_over_rows_know_their_shapes(tf, trace):
    function = lambda x: [tf.map_fn(tf.transpose, x), tf.scan(tf.add, x), tf.foldr(tf.add, x)]
    for first in (None, 4, 0):
        found = [y.shape for y in trace(function, [first, 2, 3]).structured_outputs]
        assert found == [[first, 3, 2], [first, 2, 3], [2, 3]]
    mapped = trace(lambda x: tf.map_fn(tf.transpose, x), [None, 2, 3])
    assert mapped(tf.zeros([0, 2, 3])).shape == [0, 3, 2]


def test_rows_must_exist_and_agree(tf, run):
    with pytest.raises(ValueError):
        run(lambda: tf.map_fn(tf.negative, tf.constant(1)))
    with pytest.raises(ValueError):
        run(lambda: tf.map_fn(lambda pair: pair, (tf.ones([2]), tf.ones([3]))))


def test_tf_gradients(tf, trace):
    weight = tf.Variable(3.0)

    def function(x, unused):
        square = x * x
        y = square * weight + x
        return (
            tf.gradients(y, [x, weight, unused]),
            tf.gradients([y, y], x, [2.0, None], stop_gradients=square),
            tf.gradients(y, unused, unconnected_gradients="zero"),
        )

    found = trace(function, [], [])(tf.constant(2.0), tf.constant(0.0))
    assert found == ([13, 4, None], [3], [0])
    with pytest.raises(RuntimeError):
        tf.gradients(tf.constant(1.0), weight)


def test_map_fn_of_ragged_rows(tf, run):
    def function():
        flat, deep = tf.ragged.constant([[1, 2], [], [3]]), tf.ragged.constant([[[1], [2, 3]], []])
        lengths = tf.RaggedTensorSpec([None], tf.int32)
        results = [
            tf.map_fn(lambda row: row[::-1], flat),
            tf.map_fn(lambda row: row + 1, deep),
            tf.map_fn(tf.range, tf.constant([2, 0, 1]), fn_output_signature=lengths),
        ]
        sums = tf.map_fn(tf.reduce_sum, flat, fn_output_signature=tf.int32)
        return sums, [each.to_tensor(-1) for each in results]

    sums, (reverse, deep, ranges) = run(function)
    assert (sums, reverse) == ([3, 0, 3], [[2, 1], [-1, -1], [3, -1]])
    assert deep == [[[2, -1], [3, 4]], [[-1, -1], [-1, -1]]]
    assert ranges == [[0, 1], [-1, -1], [0, -1]]


def test_map_fn_of_sparse_rows(tf, run):
    def function():
        rows = tf.sparse.from_dense([[0, 2, 0], [0, 0, 0], [3, 0, 4]])
        return tf.sparse.to_dense(tf.map_fn(lambda row: row.with_values(-row.values), rows))

    assert run(function) == [[0, -2, 0], [0, 0, 0], [-3, 0, -4]]


def test_a_custom_gradient_may_use_the_values_of_each_iteration(tf, run):
    @tf.function(autograph=False)
    def function(x):
        outside = x + 1

        @tf.custom_gradient
        def step(h):
            inside = h * 2
            return h + outside * 0 + 1, lambda g: g * inside

        return tf.foldl(lambda h, _: tf.cond(h > 0, lambda: step(h), lambda: h), tf.zeros([3]), x)

    def gradient():
        x = tf.constant(1.0)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    assert run(gradient) == 2 * 4 * 6


def test_smart_cond_traces_only_a_branch_that_is_known_to_run(tf, trace):
    smart_cond = tf.__internal__.smart_cond.smart_cond
    unreachable = lambda: pytest.fail("this branch was traced")

    def function(x):
        known = smart_cond(tf.constant(2) > 1, lambda: x + 1, unreachable)
        return smart_cond(False, unreachable, lambda: smart_cond(x > 0, lambda: known, lambda: x))

    assert [trace(function, [])(tf.constant(x)) for x in (1.0, -1.0)] == [2, -1]


def test_branches_may_return_slices_with_different_index_dtypes(tf):
    def slices(index, dtype):
        return lambda: tf.IndexedSlices(tf.ones([1]), tf.constant([index], dtype), tf.constant([2]))

    choose = tf.function(lambda pred: tf.cond(pred, slices(0, tf.int32), slices(1, tf.int64)))
    result = choose(tf.constant(True))
    assert result.indices.dtype == tf.int64 and result.indices.numpy().tolist() == [0]


@pytest.mark.parametrize("traced", [False, True])
def test_map_fn_takes_and_gives_batchable_extension_types(tf, traced):
    class Span(tf.experimental.BatchableExtensionType):
        start: tf.Tensor
        steps: tf.Tensor

    def run(spans):
        moved = tf.map_fn(lambda span: Span(span.start + 1, span.steps * span.start), spans)
        return moved, tf.map_fn(lambda x: x.start, spans, fn_output_signature=tf.int32)

    moved, starts = (tf.function(run) if traced else run)(Span([2, 3], [[1, 2], [3, 4]]))
    assert (moved.start.numpy().tolist(), starts.numpy().tolist()) == ([3, 4], [2, 3])
    assert moved.steps.numpy().tolist() == [[2, 4], [9, 12]]
