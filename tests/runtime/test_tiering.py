"""When a function is compiled, how it is cut up, and what it does when something fails."""

import gc
import weakref

import numpy as np
import pytest

import tensorbrook as tf
from tensorbrook._src.compiler.llvm import target
from tensorbrook._src.core import settings
from tensorbrook._src.runtime import eager_kernels, segment


def jit(function, **options):
    return tf.function(function, jit_compile=True, autograph=False, **options)


def is_native(function, *tensors):
    runner = function.get_concrete_function(*tensors).runner
    return runner.specialized([each.storage for each in tensors]) is not None


def calls_until_native(size):
    function, x = tf.function(lambda x: tf.exp(x) * x + 1), tf.ones([size])
    for count in range(1, 10_000):
        function(x)
        if is_native(function, x):
            return count


def test_promotion_follows_counted_work():
    small, large = calls_until_native(4), calls_until_native(4_000_000)
    assert large == 2
    assert 100 < small == calls_until_native(4)


@pytest.mark.parametrize(("turns", "native"), [(3, False), (100_000, True), (None, True)])
def test_a_long_loop_is_compiled_for_its_first_call(turns, native):
    def count(limit):
        start = (0, limit)
        return tf.while_loop(lambda i, x: i < (turns or limit), lambda i, x: (i + 1, x ^ 1), start)

    function, limit = tf.function(count), tf.constant(5)
    assert function(limit)[0].numpy() == (turns or 5)
    assert is_native(function, limit) == native


def test_variants_are_capped_and_a_hot_shape_evicts_a_cold_one(monkeypatch):
    monkeypatch.setattr(segment.Segment, "most_variants", 2)
    function = jit(lambda x: x * 2, input_signature=[tf.TensorSpec([None])])
    runner = function.get_concrete_function().runner
    arrays = [np.ones(size, np.float32) for size in (1, 2, 4_000_000)]
    for array in arrays:
        runner([array])
    assert [runner.specialized([each]) is not None for each in arrays] == [True, True, False]
    for _ in range(20):
        runner([arrays[2]])
    assert [runner.specialized([each]) is not None for each in arrays] == [False, True, True]


@pytest.mark.parametrize(("room", "kept"), [(1 << 20, 3), (1 << 10, 2)])
def test_large_constants_leave_room_for_fewer_variants(monkeypatch, room, kept):
    monkeypatch.setattr(segment, "_BYTES_FOR_CONSTANTS", room)
    monkeypatch.setattr(segment, "_FEWEST_VARIANTS", 2)
    weights = tf.ones([32, 32])
    function = jit(lambda x: x @ weights, input_signature=[tf.TensorSpec([None, 32])])
    batches = [tf.ones([size, 32]) for size in (1, 2, 3)]
    assert [function(each)[0, 0] for each in batches] == [32] * 3
    assert sum(is_native(function, each) for each in batches) == kept


@pytest.mark.parametrize(("sizes", "native"), [(1, True), (40, False)])
def test_convolutions_wait_longer_among_many_shapes(sizes, native):
    weights = tf.ones([3, 3, 8, 8])
    spec = tf.TensorSpec([1, None, None, 8])
    function = tf.function(lambda x: tf.nn.conv2d(x, weights, 1, "SAME"), [spec])
    for size in range(sizes):
        function(tf.ones([1, size + 1, 3, 8]))
    for _ in range(8):
        function(image := tf.ones([1, 100, 100, 8]))
    assert is_native(function, image) == native


def test_ops_without_a_lowering_split_the_graph():
    def function(x):
        text = tf.strings.as_string(tf.cast(x * 10, tf.int32))
        return tf.strings.to_number(text) + x

    x = tf.constant([1.25, 2.5])
    report = jit(function).explain(x)
    assert [name for name, _ in report.interpreted] == ["AsString", "StringToNumber"]
    assert [part.reason is None for part in report.parts] == [True, False, True]
    assert __file__ in repr(report) and " us " in repr(report)
    assert jit(function)(x).numpy().tolist() == [13.25, 27.5]


def test_the_reason_for_interpreting_a_body_names_the_op_in_it():
    function = jit(lambda x: tf.cond(x > 0, lambda: tf.strings.length(tf.as_string(x)), lambda: x))
    [(_, reason)] = function.explain(tf.constant(1)).interpreted
    assert "AsString" in reason


def test_a_variable_argument_is_updated_and_not_kept_alive():
    function, variable = jit(lambda v: v.assign_add(1.0) * 2), tf.Variable(1.0)
    assert float(function(tf.Variable(5.0))) == 12  # The trace holds the one that it was made with.
    assert [float(function(variable)) for _ in range(3)] == [4, 6, 8]
    storage = weakref.ref(variable.handle.storage)
    del variable
    gc.collect()
    assert storage() is None


def test_data_dependent_shapes_start_a_new_segment():
    function = jit(lambda x: tf.ones([tf.reduce_sum(tf.cast(x > 0, tf.int32))]) * 3)
    for values, count in (([1.0, -1.0, 2.0], 2), ([1.0, 1.0, 2.0], 3), ([0.0, 0.0, 0.0], 0)):
        assert function(tf.constant(values)).numpy().tolist() == [3] * count


def test_code_is_specialized_to_a_shape_that_is_an_argument():
    function, x = jit(tf.reshape), tf.range(6.0)
    for shape in ([2, 3], [3, 2], [2, 3]):
        assert function(x, tf.constant(shape)).shape == shape
    assert function.explain(x, tf.constant([6, 1])).interpreted == []


def test_values_that_are_not_numeric_pass_through():
    function = jit(lambda text, x: (text, x + 1, tf.constant("fixed")))
    results = function(tf.constant("given"), tf.constant(1))
    assert [each.numpy() for each in results] == [b"given", 2, b"fixed"]


@pytest.mark.parametrize("failing", [lambda x, i: tf.gather(x, i), lambda x, i: x // (i - 7)])
def test_a_failed_check_raises_as_eager_does_with_earlier_effects_only(failing):
    before, after = tf.Variable(0), tf.Variable(0)

    def step(x, i):
        before.assign_add(1)
        after.assign_add(tf.reduce_sum(failing(x, i)) * 0 + 1)

    function, x = jit(step), tf.range(3)
    function(x, tf.constant(1))
    with pytest.raises(tf.errors.InvalidArgumentError, match="test_tiering.py"):
        function(x, tf.constant(7))
    function(x, tf.constant(2))
    assert (before.numpy(), after.numpy()) == (3, 2)


def test_shapes_that_do_not_fit_raise_and_leave_other_shapes_compiled():
    spec = tf.TensorSpec([None])
    function = jit(tf.add, input_signature=[spec, spec])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2\] and \[3\]"):
        function(tf.ones(2), tf.ones(3))
    assert function.explain(tf.ones(2), tf.ones(2)).interpreted == []


def test_memory_that_cannot_be_had_is_resource_exhausted():
    with pytest.raises(tf.errors.ResourceExhaustedError):
        jit(lambda x: tf.broadcast_to(x, [2**24, 2**24]) + tf.range(2.0**24))(tf.constant(1.0))


def test_everything_runs_without_llvmlite(monkeypatch):
    monkeypatch.setattr(target, "obstacle", lambda: "llvmlite is not installed")
    function = jit(lambda x: x + 1)
    assert function(tf.constant(1)).numpy() == 2
    assert function.explain(tf.constant(1)).interpreted[0] == ("AddV2", "llvmlite is not installed")


def test_hot_eager_convolutions_use_generated_kernels():
    eager_kernels._runners.clear()
    image, filters = tf.ones([8, 64, 64, 16]), tf.ones([3, 3, 16, 16])
    results = [tf.nn.conv2d(image, filters, 1, "SAME").numpy() for _ in range(3)]
    [runner] = eager_kernels._runners.values()
    assert runner.specialized([image.storage, filters.storage]) is not None
    np.testing.assert_array_equal(results[0], results[2])


@pytest.mark.parametrize("traced", [False, True])
def test_op_determinism_keeps_every_bit_from_call_to_call(monkeypatch, traced):
    monkeypatch.setattr(settings, "op_determinism", True)
    x, w = tf.random.normal([2048, 300]), tf.Variable(tf.random.normal([300, 200]) / 17)

    def step():
        with tf.GradientTape() as tape:
            y = tf.tanh(x @ w)
        return y, tape.gradient(y, w)

    step = tf.function(step) if traced else step
    assert len({b"".join(each.numpy().tobytes() for each in step()) for _ in range(40)}) == 1


def test_op_determinism_compiles_only_the_first_shapes(monkeypatch):
    monkeypatch.setattr(settings, "op_determinism", True)
    monkeypatch.setattr(segment, "_DETERMINISTIC_SHAPES", 2)
    function = tf.function(tf.exp, input_signature=[tf.TensorSpec([None])])
    inputs = [tf.ones([size]) for size in (3, 4, 1 << 20)]
    for x in inputs * 30:
        function(x)
    assert [is_native(function, x) for x in inputs] == [True, True, False]


def test_long_graphs_need_no_recursion():
    def chain(x):
        for _ in range(3000):
            x = x + 1
        return x

    assert jit(chain)(tf.zeros([3])).numpy().tolist() == [3000] * 3
