"""Datasets, iterators and Optionals, eagerly and in traced functions."""

import numpy as np
import pytest

import tensorbrook as tb


def values(dataset):
    return [each.tolist() for each in dataset.as_numpy_iterator()]


def test_dataset_is_not_a_tensor(tf):
    dataset = tf.data.Dataset.range(1)
    assert not any(
        map(tf.is_tensor, [dataset, iter(dataset), iter(dataset).get_next_as_optional()])
    )


def test_iterator_ends(tf):
    iterator = iter(tf.data.Dataset.range(2))
    assert isinstance(iterator, tf.data.Iterator)
    assert [iterator.get_next(), iterator.get_next_as_optional().get_value()] == [0, 1]
    empty = iterator.get_next_as_optional()
    assert not empty.has_value()
    with pytest.raises(tf.errors.InvalidArgumentError):
        empty.get_value()
    with pytest.raises(tf.errors.OutOfRangeError):
        iterator.get_next()


def test_numpy_elements_cannot_change_the_dataset(tf):
    rows = np.zeros((2, 2))
    dataset = tf.data.Dataset.from_tensor_slices(rows)
    rows[0] = 1
    with pytest.raises(ValueError):
        next(dataset.as_numpy_iterator())[0] = 1
    assert values(dataset) == [[0, 0], [0, 0]]


def test_iterator_as_argument_and_captured(tf):
    first, second = iter(tf.data.Dataset.range(2)), iter(tf.data.Dataset.range(5, 9))
    step = tf.function(lambda iterator: next(iterator) + next(second))
    assert [step(first), step(first), step(second)] == [5, 7, 15]
    assert step.experimental_get_tracing_count() == 1
    with pytest.raises(tf.errors.OutOfRangeError):
        step(first)


def test_dataset_passed_built_and_returned(tf):
    @tf.function
    def scaled(dataset, rows):
        factor = dataset.reduce(np.int64(0), lambda total, n: total + n)
        return tf.data.Dataset.from_tensor_slices(rows).map(lambda x: x * factor).batch(factor)

    rows = tf.range(4, dtype=tf.int64)
    assert values(scaled(tf.data.Dataset.range(3), rows)) == [[0, 3, 6], [9]]
    assert values(scaled(tf.data.Dataset.range(2), rows)) == [[0], [1], [2], [3]]


def test_map_reads_and_changes_variables_as_it_goes(tf):
    counter = tf.Variable(0, dtype=tf.int64)
    dataset = tf.data.Dataset.range(2000).map(lambda n: counter.assign_add(n))
    assert values(dataset.take(3)) == [0, 1, 3]
    assert values(dataset.take(3)) == [3, 4, 6]


def test_several_steps_in_one_call_as_keras_runs_them(tf):
    @tf.function(autograph=False)
    def run(iterator):
        empty = tf.experimental.Optional.empty(None)

        def body(step, outputs, inputs):
            def compute():
                result = tf.experimental.Optional.from_value({"loss": inputs.get_value() * 2})
                empty._element_spec = result.element_spec
                return result

            def keep():
                outputs._element_spec = empty._element_spec
                return outputs

            following = tf.cond(step < 2, iterator.get_next_as_optional, lambda: inputs)
            return step + 1, tf.cond(inputs.has_value(), compute, keep), following

        state = [0, empty, iterator.get_next_as_optional()]
        _, outputs, _ = tf.while_loop(lambda step, _, x: (step < 3) & x.has_value(), body, state)
        outputs._element_spec = empty.element_spec
        return outputs

    iterator = iter(tf.data.Dataset.range(5))
    assert [run(iterator).get_value()["loss"] for _ in range(2)] == [4, 8]
    assert not run(iterator).has_value()


def test_gradient_through_an_optional(tf):
    x = tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.experimental.Optional.from_value((x, x * x)).get_value()[1]
    assert tape.gradient(y, x) == 6


def test_options_merge_along_the_pipeline(tf):
    first, second = tf.data.Options(), tf.data.Options()
    first.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    first.deterministic, second.experimental_deterministic = True, False
    options = tf.data.Dataset.range(1).with_options(first).batch(1).with_options(second).options()
    assert options.experimental_distribute.auto_shard_policy == 2
    assert (options.deterministic, options.threading.private_threadpool_size) == (False, None)


@pytest.mark.parametrize("initial_dist", [None, [0.8, 0.2]])
def test_rejection_resample_reaches_the_target(initial_dist):
    labels = tb.data.Dataset.from_tensor_slices([0, 0, 1, 0, 0]).repeat(200)
    pairs = labels.rejection_resample(lambda label: label, [0.5, 0.5], initial_dist, seed=1)
    assert np.mean([label for label, _ in pairs]) == pytest.approx(0.5, abs=0.07)


def test_python_loop_in_a_trace_does_not_hang():
    with pytest.raises(tb.errors.OperatorNotAllowedInGraphError):
        tb.function(lambda: list(tb.data.Dataset.range(1)), autograph=False)()


def test_keras_can_recognize_a_dataset():
    classes = {each.__name__: each.__module__ for each in tb.data.Dataset.__mro__}
    assert "tensorflow.python.data" in classes["DatasetV2"]


def test_for_statements_in_a_function(tf):
    @tf.function
    def total(items, limit):
        result = tf.constant(0, tf.int64)
        for index, n in items:
            if n > limit:
                break
            result += index * n
        return result

    dataset = tf.data.Dataset.range(3, 9).enumerate()
    assert total(dataset, 99) == 100
    iterator = iter(dataset)
    assert total(iterator, 5) == 14
    assert next(iterator)[1] == 7


def test_mapped_functions_are_converted(tf):
    def collatz(n):
        if n % 2 == 0:
            return n // 2
        return 3 * n + 1

    assert values(tf.data.Dataset.range(4).map(collatz)) == [0, 4, 1, 10]


def test_hot_maps_give_the_same_on_blocks_and_on_elements():
    rows = np.arange(40_000, dtype=np.float32).reshape(-1, 2)
    source, one = tb.data.Dataset.from_tensor_slices(rows).shard(2, 1), tb.Variable(1.0)
    for function in (lambda x: x[::-1] + 1, lambda x: x[::-1] + one):
        found = source.map(function).batch(len(rows)).get_single_element()
        np.testing.assert_array_equal(found, rows[1::2, ::-1] + 1)


def test_each_element_gets_its_own_random_numbers():
    noise = tb.data.Dataset.range(50).map(lambda n: tb.random.normal((), dtype=tb.float64))
    assert len({*values(noise), *values(noise)}) == 100


def test_traced_loop_over_a_dataset_may_change_shapes(tf):
    @tf.function
    def collect(dataset):
        rows, total = tf.zeros([0, 2], tf.int32), tf.constant(0)
        for row in dataset:
            rows = tf.concat([rows, tf.reshape(row, [1, 2])], 0)
            total += row
        return rows, total

    rows, total = collect(tf.data.Dataset.from_generator(lambda: [[1, 2], [3, 4]], tf.int32))
    assert (rows.numpy().tolist(), total.numpy().tolist()) == ([[1, 2], [3, 4]], [4, 6])


def test_debug_mode_runs_functions_eagerly(monkeypatch):
    monkeypatch.setattr("tensorbrook._src.data.traced._in_debug_mode", False)
    tb.data.experimental.enable_debug_mode()
    seen = []

    def widen(x):
        seen.append(int(x) if tb.executing_eagerly() else "traced")
        return {"twice": [x, x], "ragged": tb.ragged.range(x)}

    dataset = tb.data.Dataset.range(3).filter(lambda x: x > 0).map(widen)
    assert [each["ragged"].to_list() for each in dataset] == [[[0]], [[0, 1]]]
    assert seen == ["traced", 1, 2]
